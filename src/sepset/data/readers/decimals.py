"""Working out a file's decimal mark, which decides whether 1,234 and 1.234 are about one or about a thousand."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

from sepset.data.cells.spelling import decimal_marks, number, spell
from sepset.data.cells.units import split_unit
from sepset.data.readers.layout import Opening, reading_with
from sepset.data.readers.text_cells import Cells
from sepset.errors import DataError

_WITH_ANY_UNIT = r"^\s*[-+(]?(?:[A-Z]{0,3}\p{Sc}|[A-Z]{3} )?\s*-?%s\s*(?:[\p{L}%%°\p{Sc}]\D{0,20})?\)?\s*$"
TWO_WAYS = _WITH_ANY_UNIT % "[1-9][0-9]{0,2}[.,][0-9]{3}"
_HUNDREDS = _WITH_ANY_UNIT % "[1-9][0-9]{2}"
MOST_CELLS = 200  # So many of a column are looked at for proof.


def find_decimal(pieces: Iterable[Cells], names: Sequence[str], separator: str | None, opening: Opening) -> str | None:
    """Return the mark that some cell proves, or else the usual one where nothing speaks against it.

    The `separator` is None for the text in a workbook.
    """
    doubts: dict[int, tuple[int, str]] = {}
    telling: defaultdict[int, list[str]] = defaultdict(list)
    with_hundreds, not_round = set[int](), set[int]()
    for cells in pieces:
        for index, text in enumerate(cells.body):
            if (doubtful := text.str.contains(TWO_WAYS)).any():
                row = doubtful.arg_true()[0]
                doubts.setdefault(index, (cells.lines[row], text[row].strip()))
                if text.filter(doubtful).str.contains(r"^[^$£€]*[1-9]\D*$").any():
                    not_round.add(index)
            if text.str.contains(_HUNDREDS).any():
                with_hundreds.add(index)
            if room := MOST_CELLS - len(telling[index]):
                others = text.filter(text.str.contains(r"\d[.,]\d") & ~doubtful)
                telling[index] += [split_unit(cell.strip())[0] for cell in others.head(room)]
    proofs = {index: decimal_marks(texts) for index, texts in telling.items()}
    marks = [mark for own in proofs.values() for mark in own]
    proven = marks[0] if len(set(marks)) == 1 else None
    if separator == "," and proven == "," and all(_may_be_list(cell) for own in telling.values() for cell in own):
        proven = None
    doubts = {at: one for at, one in doubts.items() if not (proofs[at] or opening.is_state(names[at], one[1]))}
    if not doubts:
        return "." if separator == "," else max(".,", key=marks.count) if marks else None
    usual = "," if separator == ";" else "."
    for index, (line, cell) in sorted(doubts.items()):
        digits = split_unit(cell)[0]
        if math.isnan(number(digits)):
            continue  # The letters after it are no unit.
        if separator == "," and "." in digits:
            sure = proven != ","
        elif usual in digits:  # Beside 850, a number such as 1.250 is more likely to be the larger.
            sure = bool(proven) or (separator is not None and index not in with_hundreds)
        else:
            # Round numbers and prices such as $1,234 are in thousands, where the point is the usual mark.
            grouped = separator in (",", None) and not marks and (index in with_hundreds or index not in not_round)
            sure = bool(proven) or grouped
        if not sure and (opening.count_variables([names[index]]) or not opening.count_variables(names)):
            raise DataError(
                f"Nothing in {opening.path} shows whether the {'comma' if ',' in digits else 'point'} in {cell!r} "
                f"marks decimals or thousands (line {line}, column {names[index]!r})."
            ).offering(
                *(reading_with(f"To read it as {spell(number(digits, mark))}", "decimal", mark) for mark in ".,")
            )
    return proven or usual


def _may_be_list(cell: str) -> bool:
    """Between commas, a cell such as 1,3 is as often the numbers of the boxes that someone ticked."""
    listed = re.fullmatch(r"([1-9]\d?),([1-9]\d?)", cell)
    return not decimal_marks([cell]) or bool(listed and int(listed[1]) < int(listed[2]))
