"""Deciding which rows and columns of a sheet some pasted cells belong in."""

from collections.abc import Sequence
from typing import NamedTuple

from sepset.data.spelling import fold
from sepset.editing.clipboard import Grid, is_empty, turned
from sepset.editing.labels import Names, knows_any_label, named_columns, named_rows
from sepset.editing.sheets import Sheet
from sepset.errors import ModelError, listing
from sepset.graph.named import counted
from sepset.model.distribution import ROUNDING


class Placed(NamedTuple):
    body: Grid
    rows: Sequence[int]
    columns: Sequence[int]
    remarks: tuple[str, ...] = ()


def _trimmed(sheet: Sheet, grid: Grid, texts: set[str]) -> Grid:
    """Drop totals, and the empty rows and columns that only space a table out."""
    height, width = sheet.values.shape
    rows = [cells for cells in grid if not is_empty(cells)]
    if len(rows) < len(grid) and not texts and len(rows) != height:
        raise ModelError("The pasted numbers have an empty row. Fill it in, or paste the parts one by one.", sheet.name)
    if not texts and len(rows[0]) <= width:
        return rows  # An empty column keeps the others in their places.
    own = set(map(fold, (*sheet.columns, *(label for labels in sheet.axes for label in labels))))
    totals = {"total", "sum", "σ"} - own
    columns = [cells for cells in turned(rows) if not is_empty(cells)]
    if columns[1:] and fold(columns[-1][0]) in totals:
        columns.pop()
    rows = turned(columns)
    return rows[:-1] if rows[1:] and fold(rows[-1][0]) in totals else rows


def place(sheet: Sheet, grid: Grid, texts: set[str], readings: dict[str, float], row: int, column: int) -> Placed:
    """Place cells, of which `texts` are no numbers and `readings` gives the values, from a cell of the sheet."""
    grid, (height, width) = _trimmed(sheet, grid, texts), sheet.values.shape
    shape = len(grid), len(grid[0])
    fits = row + shape[0] <= height and column + shape[1] <= width
    is_labelled = texts or not (fits or shape in ((height, width), (width, height)))
    if is_labelled and (ways := [way for own in (grid, turned(grid)) if (way := _by_names(sheet, own, texts, row))]):
        # If a parent has the same states as its child, the labels fit either way round. The table is read as it
        # stands, unless only its other reading is a whole table.
        return max(ways, key=lambda way: len(way.rows) == height and _is_whole(way.body, readings))
    top = next((at for at, cells in enumerate(grid) if not _is_heading(cells, texts)), 0)
    left = next((at for at, cells in enumerate(turned(grid[top:])) if not _is_heading(cells, texts)), 0)
    body = [cells[left:] for cells in grid[top:]]
    if top or left:
        _check_unknown(sheet, [cells[left:] for cells in grid[:top]] + [cells[:left] for cells in grid[top:]])
        if shape == (height, width) or (len(body) != height and (len(body), len(body[0])) != (width, height)):
            # Such text may be a spoilt number, like #DIV/0!. Skipping it would shift the others.
            return _in_order(sheet, grid, readings, row, column)
    placed = _in_order(sheet, body, readings, row, column)
    told = ("The pasted labels are not those of this table, so the numbers were taken in order.",)
    return placed._replace(remarks=(told if top or left else ()) + placed.remarks)


def _by_names(sheet: Sheet, grid: Grid, texts: set[str], row: int) -> Placed | None:
    """Place a table whose headings name the sheet's columns, or whose labels name its rows."""
    height, width = sheet.values.shape
    for top, heading in enumerate(grid[: min(len(grid) - 1, 3)], 1):
        columns = named_columns(sheet, heading)
        if columns is None or _is_heading(grid[top][-len(columns) :], texts):
            continue
        left = len(heading) - len(columns)
        labels, body = [cells[:left] for cells in grid[top:]], [cells[left:] for cells in grid[top:]]
        if rows := named_rows(sheet, labels, heading[:left]):
            return Placed(body, rows, columns)
        first = 0 if len(body) == height else row
        if first + len(body) <= height and (not left or (height == 1 and _is_heading(labels[0], texts))):
            return Placed(body, range(first, first + len(body)), columns)
        if len(body) == height and len(columns) == width and not knows_any_label(sheet, labels):
            remark = "The pasted row labels are not those of this table, so the rows were taken in order."
            return Placed(body, range(height), columns, (remark,))
        return None
    left, top = len(sheet.headings), int(_is_heading(grid[0][len(sheet.headings) :], texts))
    given = len(grid[0]) - left
    if (given == width or (given, width, sheet.rule) == (1, 2, "distribution")) and grid[top:]:
        if top and any(Names(sheet.columns, sheet.name).find(cell) is not None for cell in grid[0][left:]):
            return None
        if rows := named_rows(sheet, [cells[:left] for cells in grid[top:]], grid[0][:left] if top else []):
            remarks = ("The pasted headings are not those of this table, so the columns were taken in order.",)
            if given < width:
                remarks = (f"The pasted column was taken as the probability of {sheet.columns[0]!r}.",)
            is_assumed = given < width or (top and width > 1)
            return Placed([cells[left:] for cells in grid[top:]], rows, range(given), remarks if is_assumed else ())
    return None


def _in_order(sheet: Sheet, body: Grid, readings: dict[str, float], row: int, column: int) -> Placed:
    (height, width), shape = sheet.values.shape, (len(body), len(body[0]))
    if shape == (width, height):
        sideways = turned(body)
        sums_down = _is_whole(sideways, readings) and not _is_whole(body, readings)
        if height != width or (sheet.rule == "distribution" and sums_down):
            return Placed(sideways, range(height), range(width), ("The pasted table lay on its side, and was turned.",))
    row, column = row * (shape[0] != height), column * (shape[1] != width)
    if row + shape[0] > height or column + shape[1] > width:
        raise ModelError(
            f"The pasted numbers take {counted(shape[0], 'row')} and {counted(shape[1], 'column')}, but from this "
            f"cell on the table of {sheet.name!r} has {counted(height - row, 'row')} and "
            f"{counted(width - column, 'column')}.",
            sheet.name,
        )
    return Placed(body, range(row, row + shape[0]), range(column, column + shape[1]))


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
        if not unknown and sheet.headings:
            problem += f", which are told apart by {listing(sheet.headings)}"
        raise ModelError(
            f"The pasted labels do not fit the table of {sheet.name!r}: {problem}. "
            "Correct the labels, or paste the numbers alone.",
            sheet.name,
        )


def _is_heading(cells: Sequence[str], texts: set[str]) -> bool:
    """Say whether cells hold text and no number."""
    return any(cell in texts for cell in cells) and all(cell in texts or not cell.strip() for cell in cells)


def _is_whole(body: Grid, readings: dict[str, float]) -> bool:
    return sum_to(1, body, readings) or sum_to(100, body, readings)


def sum_to(total: float, body: Grid, readings: dict[str, float]) -> bool:
    return all(abs(sum(map(readings.__getitem__, cells)) - total) <= total * ROUNDING for cells in body)
