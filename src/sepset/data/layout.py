"""Finding the table in a grid of cells as people save it: under titles, beside empty columns, above totals."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral

import polars as pl

from sepset.data.grid import LONGEST_NAME, NAMES, Cells, Grid, GridPart, Parsed, Piece
from sepset.data.parts import Table
from sepset.data.source import Dialect, check_headers
from sepset.data.spelling import USUAL_MARKERS, number, saved_text, tidy
from sepset.data.summary_rows import PLAINLY_SUMMARIES, SummaryRow, bare_totals, summary_row, sums_up
from sepset.errors import DataError, QueryError, listing
from sepset.runtime.notices import notice

HEAD_ROWS = 60  # How many rows are looked at to work out a file's layout.
LABELLED_ROWS = 10_000  # An unnamed first column labels the rows if so many of its cells all differ.
Row = Sequence[str | None]

_COUNT = re.compile(r"(?i)# of ")
_FOOTNOTE = re.compile(r"\w:\s+\S|\S+\s+\S+\s+\S+\s+\S")
_BRACKETED = re.compile(r"\([^\d,]*\d?\)|\[[^\d,]*\d?\]")


@dataclass(frozen=True)
class FileOptions:
    """What the caller says about a file. Whatever is None is worked out."""

    sheet: str | int | None = None
    separator: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    header_line: int | None = None

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise QueryError(f"`decimal` must be '.' or ',', not {self.decimal!r}.")
        if (mark := self.separator) is not None and (len(mark) != 1 or not mark.isascii() or mark in '"\r\n'):
            raise QueryError(f"`separator` must be one character, such as ';', or ' ' for any spaces, not {mark!r}.")
        if (line := self.header_line) is not None and not (isinstance(line, Integral) and line >= 1):
            raise QueryError(f"`header_line` counts from 1, so it cannot be {line!r}.")


def _cells(row: Row) -> list[str]:
    return [tidy(cell) if cell else "" for cell in row]


def _filled(row: Sequence[str]) -> int:
    return len(row) - row.count("")


def is_numeric(cell: str) -> bool:
    return not (math.isnan(number(cell)) and math.isnan(number(cell, ",")))


def find_header(head: Sequence[Row], path: str) -> int:
    """Return the position of the row of column names, passing over titles, notes and names of column groups."""
    if head and all(first := _cells(head[0])) and len(first) == max(map(len, head)) > 0 and first[0][0] not in "#`":
        return 0
    rows = [(index, cells) for index, cells in enumerate(map(_cells, head)) if any(cells)]
    if not rows:
        raise DataError(f"{path} is empty: it has no header and no rows.")
    grid = [cells for _, cells in rows]
    widest = max(map(_filled, grid))

    def names_columns(at: int) -> bool:
        """Names are words, and do not come again further down their columns."""
        return at + 1 < len(grid) and not any(
            is_numeric(cell) or any(row[column : column + 1] == [cell] for row in grid[at + 1 :])
            for column, cell in enumerate(grid[at])
            if cell
        )

    def is_title(at: int) -> bool:
        row, filled = grid[at], _filled(grid[at])
        if row[0].startswith("```"):
            return True
        if row[0].startswith("# ") and not (_COUNT.match(row[0]) and filled == widest) and at + 1 < len(grid):
            return filled < widest or grid[at + 1][0].startswith("# ") or names_columns(at + 1)
        if filled == widest or (filled == widest - 1 >= 2 and (not row[0] or len(row) == filled)):
            return False  # Frames are often saved with no name over their row labels.
        fuller = next((below for below in range(at + 1, len(grid)) if _filled(grid[below]) > filled), None)
        if fuller is None:
            return False
        sparse = 2 * filled <= widest
        return (filled == 1 and widest > 2) or ((sparse or fuller == at + 1) and names_columns(fuller))

    at = next((at for at in range(len(grid)) if not is_title(at)), 0)
    if titles := [" ".join(filter(None, row))[:40] for row in grid[:at] if not row[0].startswith("```")]:
        notice(f"Text above the header of {path} was passed over: {listing(titles)}.")
    return rows[at][0]


def grid_table(header: Row, grid: Grid, pieces: Sequence[Piece], path: str, decimal: str | None) -> Table:
    """Make a table of a header and the grid of text below it, whose rows `pieces` will give again."""
    columns = _named_columns(header, grid, path)
    grid, names = grid.trimmed(columns=columns), list(columns.values())
    if (line := _first_repeat(grid, names)) is not None:
        notice(f"The header of {path} comes again on line {line}. Every such line was left out.")
        grid = grid.trimmed(without_repeats=True)
    head = grid.head(HEAD_ROWS)
    if head.body.height > 2 and _holds_units(head.body, below := grid.trimmed(first_line=head.lines[1])):
        units = listing(filter(None, head.body.row(0)))
        notice(f"Line {head.lines[0]} of {path} was left out as a row of units: {units}.")
        grid = below
    tail = grid.tail(HEAD_ROWS + 1)
    if (end := _footnotes_start(tail, grid)) is not None:
        notes = [cell for row in tail.body[end:].rows() for cell in _cells(row) if cell]
        notice(f"Text below the table of {path} was passed over: {listing(note[:40] for note in notes)}.")
        grid = grid.trimmed(end_line=tail.lines[end])
        tail = grid.tail(HEAD_ROWS + 1)
    if (line := _summaries_line(tail, grid, decimal)) is not None:
        notice(f"Line {line} of {path}, and any below it, was left out as totals, means or the like.")
        grid = grid.trimmed(end_line=line)
    if head.body.height and _header_looks_like_data(grid, names):
        notice(f"The header of {path} looks like data: {listing(names)}. The first row must name the columns.")
    dialect = Dialect(saved=True, decimal=decimal)
    parts = [GridPart(piece, grid.trim, path, dialect) for piece in pieces]
    return Table.of(parts[0].read()) if isinstance(pieces[0], Parsed) else Table(names, parts, path, dialect)


def _named_columns(header: Row, grid: Grid, path: str) -> dict[int, str]:
    """Return the positions of the columns to keep, with their names."""
    names = [saved_text(cell or "")[0] for cell in header]
    unnamed, filled = [index for index, name in enumerate(names) if not name], set[int]()

    def texts(cells: Cells, index: int) -> pl.Series:
        return cells.body.to_series(index).str.strip_chars().replace("", None)

    for found in grid.each(lambda cells: [at for at in unnamed if texts(cells, at).count()]) if unnamed else ():
        filled.update(found)
        if len(filled) == len(unnamed):
            break
    columns: dict[int, str] = {}
    for index, name in enumerate(names):
        if name:
            columns[index] = name
        elif index in filled:
            if not columns and (labels := texts(grid.head(LABELLED_ROWS), index)).n_unique() == len(labels):
                notice(f"Column {index + 1} of {path} has no name, and was left out as the labels of the rows.")
            else:
                columns[index] = f"column {index + 1}"
                notice(f"Column {index + 1} of {path} has no name, and is called {columns[index]!r}.")
    check_headers(list(columns.values()), path)
    return columns


def _first_repeat(grid: Grid, names: Sequence[str]) -> int | None:
    """Return the first line that repeats the header, as in files joined end to end, if its names are in no other."""

    def repeats(cells: Cells) -> tuple[int, int, list[int], bool]:
        flags, *others = (column.eq_missing(column.name) for column in cells.body)
        first = [cells.lines[row] for row in flags.arg_true()[:1]]
        return len(flags), int(flags.sum()), first, all(map(flags.equals, others))

    if len(names) < 2 or any(map(is_numeric, names)) or not _occurs(grid, {0: names[0]}, NAMES):
        return None
    rows, count, firsts = 0, 0, list[int]()
    for size, found, first, only_whole in grid.each(repeats):
        if not only_whole:
            return None
        rows, count, firsts = rows + size, count + found, firsts or first
    return firsts[0] if 5 * count <= rows else None


def _occurs(grid: Grid, texts: Mapping[int, str], hint: str | None = None) -> bool:
    """Say whether any of these columns has its text in some row."""
    return any(grid.each(lambda cells: any((cells.body.to_series(at) == texts[at]).any() for at in texts), hint))


def _holds_units(head: pl.DataFrame, rest: Grid) -> bool:
    """Say whether the first row has only words that stand over numbers, or that are in brackets."""
    first = {index: cell for index, cell in enumerate(_cells(head.row(0))) if cell}
    for index, cell in first.items():
        if cell in USUAL_MARKERS or is_numeric(cell) or re.match(r"[<>=≤≥\s]*\d", cell):
            return False
        below = [text for text in _cells(head.to_series(index)[1:].to_list()) if text]
        over_numbers = below and all(is_numeric(text) or text in USUAL_MARKERS for text in below)
        if not (over_numbers or (_BRACKETED.fullmatch(cell) and not any(map(_BRACKETED.fullmatch, below)))):
            return False
    return bool(first) and head.width > 1 and not _occurs(rest, first)


def _footnotes_start(tail: Cells, grid: Grid) -> int | None:
    """Return where in `tail` the table ends, if a gap follows it and then only new sentences in the first column."""
    body, lines, _ = tail
    end = body.height
    notes: list[str] = []
    while end > max(body.height - HEAD_ROWS, 0) and body.width > 1:
        first, *others = _cells(body.row(end - 1))
        if any(others) or (first and not _FOOTNOTE.search(first)):
            break
        end, notes = end - 1, [*notes, first] if first else notes
    if not notes or not end or (_cells(body.row(end))[0] and lines[end] == lines[end - 1] + 1):
        return None
    above = grid.trimmed(end_line=lines[end])
    return None if any(above.each(lambda cells: cells.body.to_series(0).str.strip_chars().is_in(notes).any())) else end


def _summaries_line(tail: Cells, grid: Grid, decimal: str | None) -> int | None:
    """Return the line from which the last rows hold only totals, means and the like of the rows above."""
    if not tail.body.height or ((last := _cells(tail.body.row(-1)))[0] and summary_row(last) is None):
        return None  # As nearly always; the other rows need not be looked at.
    filled = [(line, _cells(row)) for line, row in zip(tail.lines, tail.body.rows(), strict=True) if any(_cells(row))]
    block: list[tuple[int, SummaryRow]] = []
    for line, cells in reversed(filled[1:]):
        if (row := summary_row(cells)) is None:
            break
        block.insert(0, (line, row))
    if not block and filled and (row := bare_totals([cells for _, cells in filled])):
        block = [(filled[-1][0], row)]

    def is_summary(row: SummaryRow, above: Grid) -> bool:
        if row.label and _occurs(above, row.label):
            return False
        gapped = row.kind == "total" and bool(row.label) and len(row.figures) + 1 < tail.body.width
        return gapped or sums_up(row, above, decimal)

    for start, (line, _) in enumerate(block):
        rows, above = [row for _, row in block[start:]], grid.trimmed(end_line=line)
        if any(row.kind in PLAINLY_SUMMARIES for row in rows) and all(is_summary(row, above) for row in rows):
            return line
    return None


def _header_looks_like_data(grid: Grid, names: Sequence[str]) -> bool:
    if all(map(is_numeric, names)):
        return not all(name.isdecimal() for name in names)  # Variables of UAI models are named by number.
    if not grid.may_hold(LONGEST_NAME):
        return False
    head = grid.head(1000).body
    return all(is_numeric(name) or (head.to_series(index) == name).any() for index, name in enumerate(names))
