"""Working out how a text file marks its fields and decimals."""

import csv
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain, islice

import polars as pl

from sepset.data.layout import is_numeric
from sepset.data.spelling import decimal_marks
from sepset.errors import DataError
from sepset.runtime.notices import notice

SPACES = " "
POINT_OR_THOUSANDS = r"^\s*[-+]?[1-9][0-9]{0,2}\.[0-9]{3}\s*$"
_WHOLE = r"^\s*[-+]?[1-9][0-9]{0,2}\s*$"
_MOST_CELLS = 500  # So many are looked at for their decimal mark.
_CANDIDATES = "\t;,|"  # Of two that fit equally well, the earlier is less likely to be part of the text.


def find_separator(lines: Sequence[str]) -> str:
    """Return the character that cuts most of the first lines into one number of fields.

    >>> find_separator(["Weight, kg;Sex", "61,5;f", "80;m"]), find_separator(["a  b", "1  2"])
    (';', ' ')
    """
    lines = [line for line in lines if line.strip(" \r\n") and not line.startswith(("```", "# "))] or lines
    fits = {mark: _fit(lines, mark) for mark in _CANDIDATES if any(mark in line for line in lines)}
    best = max(fits, key=fits.__getitem__, default=",")
    fit = fits.get(best, 0)
    if fit < 1 and best in "\t,":
        spaced = _fit([" ".join(line.split()) for line in lines], SPACES)
        cells = [cell for line in lines[-3:] for cell in line.split()]
        only_decimals = all(is_numeric(cell) for cell in cells if "," in cell)
        if len(lines) > 1 and only_decimals and spaced > max(fit, 0.8) and (not fit or best == "," or spaced == 1):
            return SPACES
    if best == "," and "," not in lines[0] and all(is_numeric(line.strip()) for line in lines[1:]):
        return ";"  # One column, with decimal commas.
    return best if fit else ","


def _fit(lines: Sequence[str], mark: str) -> float:
    """Return the share of rows that have the usual number of fields, or 0 if this mark makes no columns."""
    try:
        widths = [len(row) for row in csv.reader(lines, delimiter=mark, skipinitialspace=True)]
    except csv.Error:
        return 0
    usual = Counter(width for width in widths if width > 1).most_common(1)
    if not usual or (widths[0] == 1 and 2 * widths.count(1) > len(widths) and widths[-2:] != [usual[0][0]] * 2):
        return 0
    short_header = mark == SPACES and 1 < widths[0] == usual[0][0] - 1  # R puts no name over its row names.
    return (usual[0][1] + short_header) / len(widths)


def find_decimal(rows: Sequence[Sequence[str]], separator: str) -> str | None:
    """Return the decimal mark that the first rows show, or None if they leave it open."""
    if separator == ",":
        return "."
    cells = list(islice((cell.strip() for cell in chain(*rows) if "," in cell or "." in cell), _MOST_CELLS))
    marks = decimal_marks(cells)
    if marks:
        return max(".,", key=marks.count)
    return "," if separator == ";" and any("," in cell and is_numeric(cell) for cell in cells) else None


def settle_points(bodies: Iterable[pl.DataFrame], path: str, points_are_usual: bool = False) -> str | None:
    """Return the decimal mark of text that holds a number such as 1.500, from any cell that shows it.

    Where `points_are_usual`, such a number is unclear only in a column that also holds some such as 850.
    """
    with_whole = set[int]()
    doubts: dict[int, str] = {}
    telling: defaultdict[int, list[str]] = defaultdict(list)
    for body in bodies:
        for index, text in enumerate(body):
            doubtful = text.str.contains(POINT_OR_THOUSANDS)
            if doubtful.any():
                doubts.setdefault(index, text.filter(doubtful)[0])
            if points_are_usual and text.str.contains(_WHOLE).any():
                with_whole.add(index)
            if room := _MOST_CELLS - len(telling[index]):
                telling[index] += text.filter(text.str.contains(r"\d[.,]\d") & ~doubtful).head(room).to_list()
    if not doubts:
        return None
    if mark := next(filter(None, (find_decimal([cells], SPACES) for cells in telling.values())), None):
        return mark
    mixed = with_whole.intersection(doubts)
    unclear = doubts[min(mixed or doubts)].strip()
    doubt = f"Nothing in {path} shows whether the point in {unclear!r} marks decimals or thousands."
    if mixed or not points_are_usual:
        raise DataError(f"{doubt} Read it with decimal='.' for decimals, or decimal=',' for thousands.")
    notice(f"{doubt} It was taken for decimals; decimal=',' takes it for thousands.")
    return "."
