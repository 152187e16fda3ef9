"""Reading a sheet of an Excel or OpenDocument workbook."""

import io
import re
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import fastexcel
import polars as pl

from sepset.data.cells.numbers import column_mark
from sepset.data.parts import Table
from sepset.data.readers.decimals import TWO_WAYS, find_decimal
from sepset.data.readers.grid import Grid, Parsed
from sepset.data.readers.header import find_header
from sepset.data.readers.layout import HEAD_ROWS, Opening, reading_with, texts_of
from sepset.data.readers.sheet_layout import SheetLayout, sheet_layouts
from sepset.data.readers.text_cells import FrameCells
from sepset.data.readers.trimming import grid_table
from sepset.data.readers.unpacking import unpacking_limit
from sepset.data.source import Dialect
from sepset.errors import DataError, listing, suggestion
from sepset.runtime.notices import notice

_ABOUT_THE_DATA = re.compile(
    r"(?i)notes?|read ?me|cover|about|info(rmation)?|contents|legend|key|code ?book|(data )?dictionary|meta ?data"
    r"|instructions|description|variables|summary"
)


def workbook_table(data: bytes, opening: Opening) -> Table:
    """Read the chosen sheet, or else the only one that holds cases."""
    with opened_workbook(data, opening.path) as book:
        names = _sheets_to_try(book.sheet_names, opening)
        layouts = sheet_layouts(data, names, opening.path)
        sheets = (book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string") for name in names)
        grids = {
            one.name: one.to_polars() for one in sheets if one.height and (one.visible == "visible" or names[1:] == [])
        }
        name = _sheet_of_cases(grids, opening)
        numbers = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="float").to_polars()
        grid = pl.DataFrame(list(map(_exact_text, grids[name], numbers)))
        layout = layouts.get(name, SheetLayout())
        head = layout.spread_merged(grid.head(max(opening.options.header_line or 0, HEAD_ROWS)))
        line, header = find_header(list(enumerate(head.rows(), 1)), opening)
        grid, decimal = _with_one_decimal_mark(grid, book, name, line, header, opening)
    if len(names) > 1:
        notice(f"Of the sheets of {opening.path}, {listing(names)}, the one that holds cases is {name!r}.")
    pieces = [Parsed(FrameCells(layout.spread_merged(grid)[line:], range(line + 1, grid.height + 1)))]
    return grid_table(header, Grid(pieces), pieces, opening, Dialect(True, decimal))


@contextmanager
def opened_workbook(data: bytes, path: str) -> Iterator[fastexcel.ExcelReader]:
    try:
        parts = zipfile.ZipFile(io.BytesIO(data)).infolist() if data.startswith(b"PK") else []
        if (size := sum(part.file_size for part in parts)) > unpacking_limit(len(data)):
            raise DataError(f"{path} unpacks to {size / 2**20:,.0f} MiB, too much for its size. Save it as CSV.")
        yield fastexcel.read_excel(data)
    except (fastexcel.FastExcelError, zipfile.BadZipFile, zlib.error, pl.exceptions.PanicException) as error:
        raise DataError(f"{path} cannot be read as a workbook: {str(error).splitlines()[0]}") from None


def _sheets_to_try(names: list[str], opening: Opening) -> list[str]:
    chosen = opening.options.sheet
    if chosen is None or chosen in names:
        return names if chosen is None else [str(chosen)]
    if str(chosen).isdecimal() and 1 <= int(chosen) <= len(names):
        return [names[int(chosen) - 1]]
    hint = suggestion(chosen, names)
    raise DataError(f"{opening.path} has no sheet {chosen!r}.{hint} Its sheets are {listing(names)}.")


def _sheet_of_cases(grids: Mapping[str, pl.DataFrame], opening: Opening) -> str:
    """Rule out sheets without the model's variables, codebooks, covers and notes, as long as another is left."""
    if not (names := list(grids)):
        raise DataError(f"{opening.path} is empty: it has no header and no rows.")
    heads = {name: list(map(texts_of, grid.head(10).rows())) for name, grid in grids.items()} if names[1:] else {}
    headers = {name: set(max(head, key=lambda row: len(row) - row.count(""))) - {""} for name, head in heads.items()}

    def is_codebook(name: str) -> bool:
        counts = [Counter(map(str.casefold, texts_of(column.to_list()))) for column in grids[name][:, :2]]
        listed = [{cell for cell, count in column.items() if count == 1} for column in counts]
        others = [set(map(str.casefold, header)) for other, header in headers.items() if other != name]
        return any(2 * len(header & cells) > max(len(header), 2) for header in others for cells in listed)

    def is_cover(name: str) -> bool:
        return grids[name].height < 2 or (
            len(headers[name]) < 2 and len(set(grids[name].rows()[:50])) == grids[name].height
        )

    for ruled_out in (
        lambda name: not opening.count_variables(list(headers[name])),
        is_codebook,
        is_cover,
        lambda name: _ABOUT_THE_DATA.fullmatch(name) and grids[name].height < max(map(len, grids.values())),
    ):
        names = [name for name in names if names[1:] and not ruled_out(name)] or names
    if names[1:]:
        error = DataError(f"{opening.path} has several sheets that may hold the cases: {listing(names)}.")
        raise error.offering(*(reading_with(f"To read {name!r}", "sheet", name) for name in names[:3]))
    return names[0]


def _with_one_decimal_mark(
    grid: pl.DataFrame, book: fastexcel.ExcelReader, sheet: str, line: int, header: list[str], opening: Opening
) -> tuple[pl.DataFrame, str]:
    """Find the decimal mark of numbers stored as text, and spell true numbers with it, lest 2.125 become 2125."""
    decimal = opening.options.decimal
    doubtful = [text for text in grid if decimal == "," or text.str.contains(rf"\d,\d|{TWO_WAYS}").any()]
    if not doubtful:
        return grid, "."
    # Only a cell that holds a number or a truth value can be read as a truth value.
    truths = book.load_sheet(sheet, header_row=None, skip_rows=0, dtypes="boolean").to_polars()
    texts = pl.DataFrame([text.set(truths[text.name].is_not_null(), None) for text in grid])
    body = FrameCells(texts[line:], range(line + 1, grid.height + 1))
    if decimal is None and any(text.str.contains(TWO_WAYS).any() for text in body.body):
        decimal = find_decimal([body], header, None, opening)
    for text in grid if decimal == "," else doubtful:
        if column_mark(texts[text.name].drop_nulls().unique().to_list(), Dialect(True, decimal or ".")) == ",":
            with_commas = text.str.replace(".", ",", literal=True)
            grid = grid.with_columns(with_commas.zip_with(texts[text.name].is_null(), text))
    return grid, decimal or "."


def _exact_text(text: pl.Series, numbers: pl.Series) -> pl.Series:
    """Restore the digits that fastexcel drops when it spells a number. Spell a date or a time without the other."""
    rounded = (text.cast(pl.Float64, strict=False) != numbers).fill_null(False)
    if rounded.any():
        text = numbers.cast(pl.String).zip_with(rounded, text)
    return text.str.replace(r"^(\d{4}-\d\d-\d\d) 00:00:00$|^1899-12-31 (\d\d:\d\d:\d\d)$", "${1}${2}")
