"""Splitting pasted text into cells."""

import csv
import io
import math
from collections.abc import Sequence

from sepset.editing.cells import cell_number
from sepset.errors import DataError, TooLargeError, amount

MAX_CHARACTERS = 2**24

Grid = list[list[str]]


def split_cells(text: str) -> Grid:
    """Return rows of equal length, without the empty rows and columns that follow the last cell."""
    if len(text) > MAX_CHARACTERS:
        raise TooLargeError(f"This paste has {amount(len(text))} characters; the limit is {amount(MAX_CHARACTERS)}.")
    text = text.lstrip("\ufeff")
    separator = _separator(text)
    try:
        reader = csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=separator in ", ")
        grid = list(reader)
    except csv.Error as error:
        raise DataError(f"The pasted text is not a table: {error}.") from None
    while grid and is_empty(grid[-1]):
        grid.pop()
    if not grid:
        raise DataError("There is nothing to paste. Copy some cells first.")
    width = max(map(len, grid))
    if width * len(grid) > MAX_CHARACTERS:
        raise DataError("The pasted text is not a table: its rows differ too much in length.")
    while all(is_empty(cells[width - 1 : width]) for cells in grid):
        width -= 1
    return [cells if len(cells) == width else (cells + [""] * width)[:width] for cells in grid]


def is_empty(cells: Sequence[str]) -> bool:
    return not any(map(str.strip, cells))


def turned(grid: Grid) -> Grid:
    return [list(cells) for cells in zip(*grid, strict=True)]


def _separator(text: str) -> str:
    """A spreadsheet gives tabs. Text from elsewhere may have semicolons, commas or spaces."""
    for mark in "\t;":
        if mark in text:
            return mark
    lines = [line.strip() for line in text.splitlines() if line.strip()]
    numbers = sum(any(math.isfinite(cell_number(line, mark)) for mark in ".,") for line in lines[:50])
    if numbers or not any(" " in line or "," in line for line in lines):
        return "\t"  # One column, in which commas and spaces belong to the numbers.
    return "," if ", " in lines[-1] or " " not in lines[-1] else " "
