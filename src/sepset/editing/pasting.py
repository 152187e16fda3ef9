"""Reading what a spreadsheet puts on the clipboard into the cells of a sheet."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from sepset.editing.cells import cell_number, hundredths, proven_mark
from sepset.editing.clipboard import Grid, split_cells, turned
from sepset.editing.draft import AnyModel
from sepset.editing.entries import enter_rows
from sepset.editing.labels import Names, knows_any_label, named_columns, named_rows
from sepset.editing.sheets import Sheet, sheet_of
from sepset.errors import ModelError, listing
from sepset.graph.named import counted
from sepset.model.distribution import ROUNDING
from sepset.runtime.notices import notice


class Pasted(NamedTuple):
    """The cells, as `enter_rows` takes them, and what had to be assumed. A cell that is no number stays text."""

    cells: dict[int, dict[int, str | float]]
    remarks: tuple[str, ...]


class _Placed(NamedTuple):
    body: Grid
    rows: Sequence[int]
    columns: Sequence[int]
    remarks: tuple[str, ...] = ()


def paste_table(model: AnyModel, name: str, text: str, *, step: int | None = None) -> Any:
    r"""Return the model with numbers that were copied from a spreadsheet: see `read_pasted`.

    >>> from sepset.examples import asia
    >>> paste_table(asia(), "lung", "smoke\tno\tyes\r\nyes\t87,5%\t12,5%\r\n").table("lung")[0].tolist()
    [0.125, 0.875]
    """
    sheet = sheet_of(model, name, step)
    cells, remarks = read_pasted(sheet, text)
    entered = enter_rows(model, name, cells, step=step)
    for fault in entered.faults:
        labels = ", ".join(map("=".join, zip(sheet.headings, sheet.labels(fault.row), strict=True)))
        raise ModelError(f"In the table of {name!r}{labels and f', row ({labels})'}: {fault.message}", name, fault.row)
    for remark in remarks:
        notice(remark)
    return entered.model


def read_pasted(sheet: Sheet, text: str, row: int = 0, column: int = 0) -> Pasted:
    """Place pasted cells in a sheet: by their headings and labels, or else in order from `row` and `column`.

    A table with the states down the side is turned, if its labels, its shape or its sums show that it must be.
    """
    grid = split_cells(text)
    mark = proven_mark(cell for cells in grid for cell in cells)
    readings = {cell: cell_number(cell, mark) for cell in {cell for cells in grid for cell in cells}}
    texts = {cell for cell, value in readings.items() if math.isnan(value) and cell.strip()}
    body, rows, columns, remarks = _place(sheet, grid, texts, readings, row, column)
    if len(set(rows)) < len(rows):
        twice = next(own for place, own in enumerate(rows) if own in rows[:place])
        raise ModelError(f"The pasted table has the row {listing(sheet.labels(twice))} twice.", sheet.name, twice)
    if sheet.rule == "distribution" and len(columns) == len(sheet.columns) and _sum_to(100, body, readings):
        readings = {cell: hundredths(value) for cell, value in readings.items()}
        remarks += ("The pasted rows sum to 100, so they were read as percentages.",)
    entries = {cell: cell if math.isnan(value) else value for cell, value in readings.items()}
    cells = {
        at: dict(zip(columns, map(entries.__getitem__, own), strict=True)) for at, own in zip(rows, body, strict=True)
    }
    return Pasted(cells, remarks)


def _place(sheet: Sheet, grid: Grid, texts: set[str], readings: dict[str, float], row: int, column: int) -> _Placed:
    height, width = sheet.values.shape
    shape = len(grid), len(grid[0])
    fits = row + shape[0] <= height and column + shape[1] <= width
    is_labelled = texts or not (fits or shape in ((height, width), (width, height)))
    if is_labelled and (ways := [way for own in (grid, turned(grid)) if (way := _by_names(sheet, own, texts, row))]):
        # If a parent has the same states as its child, the labels fit either way round, and the sums decide.
        return max(ways, key=lambda way: any(_sum_to(total, way.body, readings) for total in (1, 100)))
    top = next((at for at, cells in enumerate(grid) if not _is_heading(cells, texts)), 0)
    left = next((at for at, cells in enumerate(turned(grid[top:])) if not _is_heading(cells, texts)), 0)
    body = [cells[left:] for cells in grid[top:]]
    if top or left:
        _check_unknown(sheet, [cells[left:] for cells in grid[:top]] + [cells[:left] for cells in grid[top:]])
    placed = _in_order(sheet, body, readings, row, column)
    told = ("The pasted labels are not those of this table, so the numbers were taken in order.",)
    return placed._replace(remarks=(told if top or left else ()) + placed.remarks)


def _by_names(sheet: Sheet, grid: Grid, texts: set[str], row: int) -> _Placed | None:
    """Place a table whose headings name the sheet's columns, or whose labels name its rows."""
    height, width = sheet.values.shape
    for top, heading in enumerate(grid[: min(len(grid) - 1, 3)], 1):
        columns = named_columns(sheet, heading)
        if columns is None or _is_heading(grid[top][-len(columns) :], texts):
            continue
        left = len(heading) - len(columns)
        labels, body = [cells[:left] for cells in grid[top:]], [cells[left:] for cells in grid[top:]]
        if rows := named_rows(sheet, labels, heading[:left]):
            return _Placed(body, rows, columns)
        first = 0 if len(body) == height else row
        if first + len(body) <= height and (not left or (height == 1 and _is_heading(labels[0], texts))):
            return _Placed(body, range(first, first + len(body)), columns)
        if len(body) == height and len(columns) == width and not knows_any_label(sheet, labels):
            remark = "The pasted row labels are not those of this table, so the rows were taken in order."
            return _Placed(body, range(height), columns, (remark,))
        return None
    left, top = len(sheet.headings), int(_is_heading(grid[0][len(sheet.headings) :], texts))
    if len(grid[0]) == left + width and grid[top:]:
        if top and any(Names(sheet.columns, sheet.name).find(cell) is not None for cell in grid[0][left:]):
            return None
        if rows := named_rows(sheet, [cells[:left] for cells in grid[top:]], grid[0][:left] if top else []):
            remarks = ("The pasted headings are not those of this table, so the columns were taken in order.",)
            return _Placed([cells[left:] for cells in grid[top:]], rows, range(width), remarks[: top * (width > 1)])
    return None


def _in_order(sheet: Sheet, body: Grid, readings: dict[str, float], row: int, column: int) -> _Placed:
    (height, width), shape = sheet.values.shape, (len(body), len(body[0]))
    if shape == (width, height):
        sideways = turned(body)
        sums_down = any(_sum_to(total, sideways, readings) and not _sum_to(total, body, readings) for total in (1, 100))
        if height != width or (sheet.rule == "distribution" and sums_down):
            return _Placed(
                sideways, range(height), range(width), ("The pasted table lay on its side, and was turned.",)
            )
    row, column = row * (shape[0] != height), column * (shape[1] != width)
    if row + shape[0] > height or column + shape[1] > width:
        raise ModelError(
            f"The pasted numbers take {counted(shape[0], 'row')} and {counted(shape[1], 'column')}, but from this "
            f"cell on the table of {sheet.name!r} has {counted(height - row, 'row')} and "
            f"{counted(width - column, 'column')}.",
            sheet.name,
        )
    return _Placed(body, range(row, row + shape[0]), range(column, column + shape[1]))


def _check_unknown(sheet: Sheet, labels: Grid) -> None:
    """Refuse labels of which only some are the sheet's: taking the numbers in order could swap them unseen."""
    columns = Names(sheet.columns, sheet.name)
    cells = [cell for own in labels for cell in own if cell.strip()]
    known = [
        cell for cell in dict.fromkeys(cells) if columns.find(cell) is not None or knows_any_label(sheet, [[cell]])
    ]
    if known:
        unknown = [cell for cell in dict.fromkeys(cells) if cell not in known and cell not in sheet.headings]
        problem = f"it has no {listing(unknown)}" if unknown else "they do not name whole rows"
        raise ModelError(
            f"The pasted labels do not fit the table of {sheet.name!r}: {problem}. "
            "Correct the labels, or paste the numbers alone.",
            sheet.name,
        )


def _is_heading(cells: Sequence[str], texts: set[str]) -> bool:
    """Say whether cells hold text and no number."""
    return any(cell in texts for cell in cells) and all(cell in texts or not cell.strip() for cell in cells)


def _sum_to(total: float, body: Grid, readings: dict[str, float]) -> bool:
    return all(abs(sum(map(readings.__getitem__, cells)) - total) <= total * ROUNDING for cells in body)
