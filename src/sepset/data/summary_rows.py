"""Recognising the rows of totals, means and the like that people put below a table."""

import math
import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sepset.data.grid import Cells, Grid
from sepset.data.spelling import number, tidy

_LABELS = {
    "total": r"(?:grand )?(?:totals?|sum|summe|gesamt|totale|totaal)",
    "mean": r"means?|averages?|avg|mittelwert|durchschnitt|moyenne|media|promedio|gemiddelde",
    "median": r"median",
    "deviation": r"s\.?d|st(?:d|andard)?\.? ?dev(?:iation)?|std",
    "least": r"min(?:imum)?",
    "most": r"max(?:imum)?",
    "count": r"n|count",
}
_LABEL = re.compile(rf"(?i)(?:{'|'.join(f'(?P<{kind}>{words})' for kind, words in _LABELS.items())})\.?:?")
# The other labels are also names of people and places, and count only beside one of these.
PLAINLY_SUMMARIES = frozenset({"total", "mean", "median"})
FEWEST_SUMMED = 5  # Among fewer rows, a case may well be the sum of the others.


class SummaryRow(NamedTuple):
    """A row that may sum up those above it: what it would hold, its label by column, and its figures by column."""

    kind: str
    label: dict[int, str]
    figures: dict[int, str]


def summary_row(cells: Sequence[str]) -> SummaryRow | None:
    """Read a row that has a label such as "Mean", and after it only numbers or a spreadsheet's errors."""
    (position, label), *others = [(index, cell) for index, cell in enumerate(cells) if cell]
    figures = {index: cell for index, cell in others if not cell.startswith("#")}
    if (named := _LABEL.fullmatch(label)) and all(map(_readings, figures.values())):
        return SummaryRow(str(named.lastgroup), {position: label}, figures)
    return None


def bare_totals(rows: Sequence[Sequence[str]]) -> SummaryRow | None:
    """Read the last of `rows` as totals if it alone lacks a first cell, and its numbers are above all the others."""
    *above, last = rows
    figures = {index: cell for index, cell in enumerate(last) if cell}
    if last[0] or len(above) < FEWEST_SUMMED or not all(row[0] for row in above):
        return None
    for index, cell in figures.items():
        others = [min(found) for row in above if (found := _readings(row[index]))]
        if not others or max(_readings(cell), default=-math.inf) <= max(others):
            return None
    return SummaryRow("total", {}, figures)


def sums_up(row: SummaryRow, above: Grid, decimal: str | None) -> bool:
    """Say whether the row's figures are those of the rows `above`: most of them, or one if it is labelled a total."""
    needed = 1 if row.kind == "total" and row.label else len(row.figures) // 2 + 1
    return any(
        sum(_agrees(row.kind, cell, _Column.of(above, index, mark), mark) for index, cell in row.figures.items())
        >= needed
        for mark in decimal or ".,"
    )


class _Column(NamedTuple):
    size: float
    total: float
    squares: float
    least: float
    most: float

    @classmethod
    def of(cls, grid: Grid, index: int, mark: str) -> "_Column":
        def of_part(cells: Cells) -> list[float]:
            texts, counts = cells.body.to_series(index).drop_nulls().rename("text").value_counts().get_columns()
            values = np.array([number(tidy(text), mark) for text in texts])
            values, times = values[finite := np.isfinite(values)], counts.to_numpy()[finite]
            ends = values.min(initial=np.inf), values.max(initial=-np.inf)
            with np.errstate(all="ignore"):
                return [times.sum(), times @ values, times @ values**2, *ends]

        sizes, totals, squares, least, most = np.array([[0, 0, 0, np.inf, -np.inf], *grid.each(of_part)]).T.tolist()
        return cls(sum(sizes), sum(totals), sum(squares), min(least), max(most))


def _agrees(kind: str, cell: str, column: _Column, mark: str) -> bool:
    figure, (size, total, squares, least, most) = number(cell, mark), column
    if not size or kind == "median":
        return least <= figure <= most
    scatter = max(squares - total * total / size, 0)
    deviations = [math.sqrt(scatter / size), math.sqrt(scatter / max(size - 1, 1))]
    exact = {"total": total, "mean": total / size, "least": least, "most": most, "count": size}
    rounding = 0.5 * 10.0 ** -len(cell.partition(mark)[2])
    return any(
        math.isclose(figure, value, rel_tol=1e-3, abs_tol=rounding * 1.001)
        for value in ([exact[kind]] if kind in exact else deviations)
    )


def _readings(cell: str) -> list[float]:
    return [found for mark in ".," if not math.isnan(found := number(cell, mark))]
