"""Reading what a spreadsheet puts on the clipboard into the cells of a sheet."""

import math
from collections import Counter
from typing import Any, NamedTuple

from sepset.editing.cells import cell_number, hundredths, proven_mark
from sepset.editing.clipboard import Grid, split_cells
from sepset.editing.draft import AnyModel
from sepset.editing.entries import enter_rows
from sepset.editing.placing import place, sum_to
from sepset.editing.sheets import Sheet, sheet_of
from sepset.errors import ModelError, listing
from sepset.runtime.notices import notice


class Pasted(NamedTuple):
    """The cells, as `enter_rows` takes them, and what had to be assumed. A cell that is no number stays text."""

    cells: dict[int, dict[int, str | float]]
    remarks: tuple[str, ...]


def paste_table(model: AnyModel, variable: str, text: str, *, step: int | None = None) -> Any:
    r"""Return the model with numbers that were copied from a spreadsheet: see `read_pasted`.

    >>> from sepset.examples import asia
    >>> paste_table(asia(), "lung", "smoke\tno\tyes\r\nyes\t87,5%\t12,5%\r\n").table("lung")[0].tolist()
    [0.125, 0.875]
    """
    sheet = sheet_of(model, variable, step)
    cells, remarks = read_pasted(sheet, text)
    entered = enter_rows(model, variable, cells, step=step)
    for fault in entered.faults:
        labels = ", ".join(map("=".join, zip(sheet.headings, sheet.labels(fault.row), strict=True)))
        raise ModelError(
            f"In the table of {variable!r}{labels and f', row ({labels})'}: {fault.message}", variable, fault.row
        )
    for remark in remarks:
        notice(remark)
    return entered.model


def read_pasted(sheet: Sheet, text: str, row: int = 0, column: int = 0) -> Pasted:
    """Place pasted cells in a sheet: by their headings and labels, or else in order from `row` and `column`.

    A table with the states down the side is turned, if its labels, its shape or its sums show that it must be.
    """
    grid = split_cells(text)
    if aliases := {label: name for label, name in sheet.aliases.items() if math.isnan(cell_number(label))}:
        grid = [[aliases.get(cell.strip(), cell) for cell in cells] for cells in grid]
    mark = proven_mark(cell for cells in grid for cell in cells)
    readings = {cell: cell_number(cell, mark) for cell in {cell for cells in grid for cell in cells}}
    texts = {cell for cell, value in readings.items() if math.isnan(value) and cell.strip()}
    body, rows, columns, remarks = place(sheet, grid, texts, readings, row, column)
    if len(set(rows)) < len(rows):
        twice = next(own for own, count in Counter(rows).items() if count > 1)
        raise ModelError(f"The pasted table has the row {listing(sheet.labels(twice))} twice.", sheet.name, twice)
    if sheet.rule == "distribution" and len(columns) == len(sheet.columns) and _are_percentages(body, readings):
        readings = {cell: hundredths(value) for cell, value in readings.items()}
        remarks += ("The pasted rows sum to 100, so they were read as percentages.",)
    entries = {cell: cell if math.isnan(value) else value for cell, value in readings.items()}
    cells = {
        at: dict(zip(columns, map(entries.__getitem__, own), strict=True)) for at, own in zip(rows, body, strict=True)
    }
    return Pasted(cells, remarks)


def _are_percentages(body: Grid, readings: dict[str, float]) -> bool:
    """Say whether rows sum to 100 and not to 1, but for slips."""
    if any(sum_to(1, [cells], readings) or "%" in "".join(cells) for cells in body):
        return False
    return 2 * sum(sum_to(100, [cells], readings) for cells in body) >= len(body)
