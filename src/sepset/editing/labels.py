"""Finding the rows and columns of a sheet that pasted headings and labels name."""

import re
from collections.abc import Sequence

from sepset.data.spelling import fold, saved_text
from sepset.editing.sheets import Sheet

_WRAPPED = re.compile(r"pr?\((.*?)(?:\|.*)?\)", re.DOTALL)


class Names:
    """Finds a name as it stands; or else without letter case and spaces, or written as in P(Rain = yes)."""

    def __init__(self, names: Sequence[str], owner: str = "") -> None:
        self.exact = {name: place for place, name in enumerate(names)}
        self.loose: dict[str, int | None] = {}
        for place, name in enumerate(names):
            for spelling in fold(name), fold(f"{owner}={name}"):
                self.loose[spelling] = place if self.loose.get(spelling, place) == place else None
        self.found: dict[str, int | None] = {}

    def find(self, cell: str) -> int | None:
        if cell not in self.found:
            text = saved_text(cell)[0]
            wrapped = _WRAPPED.fullmatch(folded := fold(text))
            places = (
                self.exact.get(cell),
                self.exact.get(text),
                self.loose.get(folded),
                wrapped and self.loose.get(wrapped[1]),
            )
            self.found[cell] = next((place for place in places if place is not None), None)
        return self.found[cell]


def named_columns(sheet: Sheet, cells: Sequence[str]) -> list[int] | None:
    """Return the sheet's columns that the last cells of a row name, each once, if any do."""
    names, columns = Names(sheet.columns, sheet.name), dict[int, None]()
    for cell in reversed(cells):
        if (column := names.find(cell)) is None or column in columns:
            break
        columns[column] = None
    return list(reversed(columns)) or None


def named_rows(sheet: Sheet, labels: Sequence[Sequence[str]], headings: Sequence[str]) -> list[int] | None:
    """Return the sheet's row for each row of labels, if all are known. An empty label repeats the one above it."""
    if not sheet.headings or len(labels[0]) != len(sheet.headings):
        return None
    axes = sheet.axes or [list(dict.fromkeys(column)) for column in zip(*sheet.listed, strict=True)]
    finders = [Names(axis, heading) for axis, heading in zip(axes, sheet.headings, strict=True)]
    order = list(map(Names(sheet.headings).find, headings))
    if None in order or len(set(order)) != len(axes):
        order = _order_by_labels(finders, labels)
    listed = {own: row for row, own in enumerate(sheet.listed)}
    rows, places = [], list[int | None]([None] * len(axes))
    for cells in labels:
        for axis, cell in zip(order, cells, strict=True):
            if axis is not None and cell.strip():
                places[axis] = finders[axis].find(cell)
        known, row = [place for place in places if place is not None], 0
        if len(known) < len(axes):
            return None
        for axis_labels, place in zip(axes, known, strict=True):
            row = row * len(axis_labels) + place
        rows.append(listed.get(tuple(own[at] for own, at in zip(axes, known, strict=True)), -1) if listed else row)
    return None if -1 in rows else rows


def knows_any_label(sheet: Sheet, labels: Sequence[Sequence[str]]) -> bool:
    """Say whether some pasted label is one of the sheet's."""
    names = Names([label for own in sheet.axes or sheet.listed for label in own])
    return any(fold(cell) in names.loose for cells in labels for cell in cells if cell.strip())


def _order_by_labels(finders: list[Names], labels: Sequence[Sequence[str]]) -> list[int | None]:
    """Give each column of labels the first free parent that knows them all."""
    order: list[int | None] = []
    for column in zip(*labels, strict=True):
        cells = {cell for cell in column if cell.strip()}
        free = (axis for axis in range(len(finders)) if axis not in order)
        order.append(next((axis for axis in free if all(finders[axis].find(cell) is not None for cell in cells)), None))
    return order
