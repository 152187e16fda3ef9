"""Making a table of a header and the grid below it. A row or column goes only on proof, or as the caller says."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import polars as pl

from sepset.data.parts import Table
from sepset.data.readers.grid import Grid, GridPart, Parsed, Piece
from sepset.data.readers.layout import Opening, reading_with
from sepset.data.readers.stray_rows import HEADING, Stray, footnotes, repeated_headers, units
from sepset.data.readers.summary_rows import subtotals, summaries
from sepset.data.readers.text_cells import Cells
from sepset.data.source import Dialect, check_headers
from sepset.errors import DataError, listing
from sepset.runtime.notices import notice

ROW_ID = "row id"
_LABELLED_ROWS = 10_000  # So many cells of an unnamed first column are looked at.


def grid_table(
    header: Sequence[str], grid: Grid, pieces: Sequence[Piece], opening: Opening, dialect: Dialect, aside: str = ""
) -> Table:
    """`pieces` will give the rows of `grid` again. The column `aside` is kept only among the cells as written."""
    grid = grid.without(opening.skipped)
    columns = _named_columns(header, grid)
    check_headers(list(columns.values()), opening.path)
    grid = replace(grid.with_columns(columns), unnamed=[name for at, name in columns.items() if not header[at]])
    sums = partial(subtotals, decimal=dialect.decimal), partial(summaries, decimal=dialect.decimal)
    for find in repeated_headers, units, footnotes, *sums:
        if stray := find(grid, opening):
            grid = grid.without(_settled(stray, opening))

    def table(columns: dict[int, str]) -> Table:
        parts = [GridPart(piece, grid.with_columns(columns).trim, opening.path, dialect) for piece in pieces]
        in_memory = isinstance(pieces[0], Parsed)
        return Table.of(parts[0].read()) if in_memory else Table(list(columns.values()), parts, opening.path, dialect)

    if not grid.unnamed and aside not in grid.names:
        return table(columns)
    used, first = {at: name for at, name in columns.items() if name != aside}, min(columns)
    if not header[first] and len(columns) > 1 and ROW_ID not in header:
        labels = _texts(grid.with_columns({first: ROW_ID}).head(_LABELLED_ROWS), 0)
        if _count_rows(labels):
            del used[first]
        elif labels.n_unique() == len(labels) and not labels.str.contains(r"^[-+]?\d*[.,]\d+$").all():
            used[first] = ROW_ID
    for at in (at for at in used if not header[at]):
        notice(f"Column {at + 1} of {opening.path} has no name, and is called {used[at]!r}.")
    return replace(table(used), written=table(columns | {first: header[first]}))


def _texts(cells: Cells, index: int) -> pl.Series:
    return cells.column(cells.names[index]).str.strip_chars().replace("", None)


def _is_filled(cells: Cells, index: int) -> bool:
    """Say whether a column holds anything. Mostly its first cell does."""
    first = cells.row(0)[index] if cells.lines else None
    return bool((first and first.strip()) or _texts(cells, index).count())


def _named_columns(header: Sequence[str], grid: Grid) -> dict[int, str]:
    """Return by position the names of the columns that have a name or a cell."""
    empty = {index for index, name in enumerate(header) if not name}
    unnamed = list(empty)
    if unnamed:
        for filled in grid.each(lambda cells: [at for at in unnamed if _is_filled(cells, at)]):
            empty.difference_update(filled)
            if not empty:
                break
    return {index: name or f"column {index + 1}" for index, name in enumerate(header) if index not in empty}


def _count_rows(labels: pl.Series) -> bool:
    """Say whether cells only count from 0 or 1, perhaps anew for each of several files."""
    numbers = labels.cast(pl.Int64, strict=False)
    if numbers.null_count() or numbers.first() not in (0, 1):
        return False
    anew = numbers == numbers[0]
    return bool((anew | (numbers.diff() == 1)).all() and 10 * (anew.sum() - 1) < len(numbers))


def _settled(stray: Stray, opening: Opening) -> list[int]:
    """Return the lines to leave out, or ask about them."""
    skip, keep = list(opening.options.skip_lines or ()), list(opening.options.keep_lines or ())
    if not (lines := [line for line in stray.lines if line not in keep]):
        return []
    place = f"Line {lines[0]} of {opening.path}" + (f" (and {len(lines) - 1:,} more)" if lines[1:] else "")
    cells = listing(cell[:40] for cell in stray.cells)
    if stray.proven:
        notice(f"{place} was left out as {stray.kind}: {cells}.")
    elif not set(lines).issubset(skip):
        raise DataError(f"{place} may be a case, or {stray.kind}: {cells}.").offering(
            reading_with("To keep it as a case", "keep_lines", keep + lines),
            reading_with("To leave it out", "skip_lines", skip + lines),
            *[reading_with("To take it as the header", "header_line", lines[0])] * (stray.kind == HEADING),
        )
    return lines
