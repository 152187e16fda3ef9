"""Recognising the rows of totals, means and the like that people put below a table, or below each of its groups."""

import math
import re
from collections.abc import Callable, Mapping
from functools import cache, partial
from itertools import islice
from typing import Any

import numpy as np
import polars as pl

from sepset.data.cells.spelling import number, tidy
from sepset.data.cells.units import split_unit
from sepset.data.readers.grid import Grid
from sepset.data.readers.layout import HEAD_ROWS, Opening, texts_of
from sepset.data.readers.stray_rows import Stray
from sepset.data.readers.text_cells import Cells
from sepset.runtime.arrays import Floats

_TOTALS = r"\b(?:(?:sub)?(?:tota(?:ls?|le|al)|sum)|(?:zwischen)?summe|gesamt\w*|ergebnis|итого?|всего|[合小总][计計])\b"
_STATISTICS: dict[str, list[Callable[[Floats], Any]]] = {
    rf".*{_TOTALS}.*|all|overall": [np.sum, len],
    r"means?|averages?|avg|mittelwert|durchschnitt|moyenne|media|promedio|gemiddelde": [np.mean],
    r"median": [np.median],
    r"s\.?d|st(?:d|andard)?\.? ?dev(?:iation)?|std": [np.std, lambda values: np.std(values, ddof=len(values) > 1)],
    r"min(?:imum)?": [np.min],
    r"max(?:imum)?": [np.max],
    r"n|count": [len],
}
_LABEL = re.compile(rf"(?i)(?:{'|'.join(f'({words})' for words in _STATISTICS)})\.?:?")
_TOTAL, _LAST_SURE = 1, 3  # Later labels are also names of people and places, and count only beside an earlier one.
# How rarely a case would match the statistics by chance: for proof, and for doubt. A label is evidence too.
_LABELLED, _UNLABELLED = (0.005, 1.0), (0.0005, 0.02)
_COMMON = 0.15  # A figure that this share of the cases have too shows nothing.


def summaries(grid: Grid, opening: Opening, decimal: str | None) -> Stray | None:
    """Find last rows whose figures are statistics of the rows above, more closely than a case's would be."""
    tail = grid.tail(HEAD_ROWS)
    lines = tail.lines
    block: list[tuple[int, dict[str, str]]] = []
    first = 0  # Empty rows between the cases and their summaries go with the summaries.
    for first in reversed(range(1, len(lines))):
        cells = zip(grid.names, texts_of(tail.row(first)), strict=True)
        row = {name: cell for name, cell in cells if cell.strip("-–") and not cell.startswith("#")}
        row = {name: cell for name, cell in row.items() if not (name in grid.unnamed and cell.isdecimal())}
        row = {name: cell for at, (name, cell) in enumerate(row.items()) if not (at and cell.lower() == "all")}
        if row and not (_kind(row) or (not block and _exceeds_all(row, tail.rows(slice(first))))):
            break
        block = [(first, row), *block] if row else block
    for start, (first, row) in enumerate(block):
        above, rows = grid.without(lines[first:]), [row for _, row in block[start:]]
        labels = [next(iter(row.items())) for row in rows if _kind(row)]
        states = [opening.is_state(*cell) for row in rows for cell in row.items()]
        if any(opening.is_state(*label) for label in labels) or (True in states and False not in states):
            continue
        if min(map(_kind, rows)) > _LAST_SURE or any(above.holds(dict([label])) for label in labels):
            continue
        column = cache(partial(_numbers, above, decimal))
        chances = [_chance(row, column, decimal) for row in rows]
        proof, doubt = _LABELLED if labels else _UNLABELLED
        chance = math.prod(chances)
        if chance < doubt or (labels and len(rows) > 1 and chance <= 1):
            while not any(texts_of(tail.row(first - 1))) and first > 1:
                first -= 1
            return Stray(lines[first:], "totals or means", list(row.values()), chance <= proof or False in states)
    return None


def subtotals(grid: Grid, opening: Opening, decimal: str | None) -> Stray | None:
    """Find rows that add up the groups above them. The last group has one too, so other tables cost just a glance."""
    tail = grid.tail(5)
    above = filter(any, (texts_of(tail.row(row)) for row in reversed(range(len(tail.lines)))))
    last = next(above, [])
    labelled = next((at for at, cell in enumerate(last[:3]) if re.search(_TOTALS, cell, re.IGNORECASE)), None)
    if not last or (labelled is None and last[0]):
        return None
    # With no label, only a figure as large as two rows together is worth a look at the whole table.
    floor_rows, names = list(islice(above, 2)) if labelled is None else [], grid.names
    ends = {at: _read(last[at], decimal) for at in [at for at, cell in enumerate(last) if cell][-10:]}
    large = [at for at, end in ends.items() if end > 0 and not end < sum(_read(row[at], decimal) for row in floor_rows)]
    figures = [names[at] for at in large[-2:]]
    if not figures or (labelled is not None and opening.is_state(names[labelled], last[labelled])):
        return None

    def of_part(cells: Cells) -> pl.DataFrame:
        mark = pl.first().fill_null("") == "" if labelled is None else pl.all().str.contains(f"(?i){_TOTALS}")
        firsts = cells.named(dict(enumerate(names[:3]))).body
        marked = firsts.select(pl.any_horizontal(mark).fill_null(False)).to_series()
        values = [_values(cells.column(name), decimal) for name in figures]
        return pl.DataFrame([np.array(cells.lines, np.int64), marked.to_numpy(), *values], orient="col")

    lines, marked, *columns = (column.to_numpy() for column in pl.concat(grid.each(of_part)))
    filled = np.isfinite(columns).any(axis=0)
    values, marked, lines = np.nan_to_num(columns, posinf=0, neginf=0)[:, filled], marked[filled], lines[filled]
    own, running = values[:, marked], np.cumsum(values * ~marked, axis=1)[:, marked]
    of_group = np.isclose(own, np.diff(running, prepend=0), rtol=1e-4).any(axis=0, where=own != 0)
    sums = of_group | np.isclose(own, running, rtol=1e-4).any(axis=0, where=own != 0)
    # Small counts, and a figure that only repeats the row above, often match by chance.
    telling = of_group & (own.max(axis=0, initial=0) >= 10) & (np.diff(np.flatnonzero(marked), prepend=-1) > 2)
    if telling.sum() < 2 or 2 * sums.sum() <= len(sums):
        return None
    return Stray(lines[marked].tolist(), "subtotals", last, bool(sums.all()) and "" in last and labelled is not None)


def _kind(row: Mapping[str, str]) -> int:
    """Return the number, from 1, of the statistic that heads a row of figures, or 0."""
    label, *figures = row.values()
    named = _LABEL.fullmatch(label)
    return (named.lastindex or 0) if named and all(map(_is_figure, figures)) else 0


def _exceeds_all(row: Mapping[str, str], above: Cells) -> bool:
    """Say whether a row without a label could be totals. Among few rows, a case may well be the sum of the others."""

    def exceeds(name: str, cell: str) -> bool:
        figure = _read(cell)
        return not (math.isnan(figure) or any(_read(texts_of([other])[0]) >= figure for other in above.texts(name)))

    return len(above.lines) >= 5 and len(above.names) > 1 and all(map(exceeds, row, row.values()))


def _is_figure(cell: str) -> bool:
    return not math.isnan(_read(cell))


def _read(cell: str, decimal: str | None = None) -> float:
    digits = split_unit(cell)[0]
    return number(digits, decimal) if decimal and not math.isnan(number(digits, decimal)) else number(digits, None)


def _values(column: pl.Series, decimal: str | None) -> Floats:
    """Return cells as numbers, with NaN for words and empty cells."""
    plain = column.cast(pl.Float64, strict=False)
    if plain.null_count() == column.null_count() and decimal != ",":
        return plain.to_numpy()
    texts = column.drop_nulls().unique()
    values = pl.Series([_read(tidy(text), decimal) for text in texts], dtype=pl.Float64)
    return column.replace_strict(texts, values, default=math.nan, return_dtype=pl.Float64).to_numpy()


def _numbers(grid: Grid, decimal: str | None, name: str) -> Floats:
    """Return the filled cells of a column as numbers."""
    return np.concatenate(
        list(grid.each(lambda cells: _values(cells.column(name).replace("", None).drop_nulls(), decimal)))
    )


def _chance(row: Mapping[str, str], column: Callable[[str], Floats], decimal: str | None) -> float:
    """Return roughly how likely a case is to match the statistics so well, or infinity if the row does not."""
    kind = _kind(row)
    figures = dict(list(row.items())[bool(kind) :])
    statistics = list(_STATISTICS.values())[kind - 1] if kind else [np.sum]
    chances, misses, outsize = [], 0, kind == _TOTAL and not figures and " " not in "".join(row.values())
    for name, cell in figures.items():
        figure, values = _read(cell, decimal), column(name)[np.isfinite(column(name))]
        if not math.isfinite(figure):
            return math.inf
        if not len(values):  # Labels can only be counted.
            chances.append(1 / max(figure, 1) if kind and figure == len(column(name)) else 1)
            misses += chances[-1] == 1
            continue
        digits = next((n for n in range(9) if math.isclose(round(figure, n), figure)), 9)
        step = max(10.0**-digits, abs(figure) * 1e-4)
        if not any(abs(figure - statistic(values)) <= step * 0.501 for statistic in statistics):
            misses += 1
            outsize |= kind == _TOTAL and figure > 2 * values.max() > 0 and figure > 0.49 * values.sum()
        elif np.mean(values == figure) < _COMMON:
            spread = np.ptp([values.min(), values.max(), figure]) + step
            chances.append(step / spread * (np.ptp(values) + step) / spread)
    if 2 * misses < len(figures) or (kind == _TOTAL and math.prod(chances) < 1):
        return math.prod(chances)
    return 0.5 if outsize else math.inf
