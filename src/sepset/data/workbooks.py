"""Reading a sheet of an Excel or OpenDocument workbook."""

import io
import zipfile
import zlib

import fastexcel
import polars as pl

from sepset.data.grid import Cells, Grid, Parsed
from sepset.data.layout import HEAD_ROWS, FileOptions, find_header, grid_table
from sepset.data.numbers import column_mark
from sepset.data.parts import Table
from sepset.data.separators import POINT_OR_THOUSANDS, settle_points
from sepset.data.sheet_layout import SheetLayout, sheet_layouts
from sepset.data.source import Dialect
from sepset.data.unpacking import unpacking_limit
from sepset.errors import DataError, listing, suggestion
from sepset.runtime.notices import notice


def workbook_table(data: bytes, path: str, options: FileOptions) -> Table:
    """Read the chosen sheet, or else the first visible one that is not a mere cover beside the largest."""
    try:
        _check_size(data, path)
        book = fastexcel.read_excel(data)
        name, grid, layout = _first_grid(book, data, path, options.sheet)
        grid, decimal = _with_one_decimal_mark(grid, book, name, path, options.decimal)
        grid = layout.spread_merged(grid)
    except (fastexcel.FastExcelError, zipfile.BadZipFile, zlib.error, pl.exceptions.PanicException) as error:
        raise DataError(f"{path} cannot be read as a workbook: {str(error).splitlines()[0]}") from None
    if options.sheet is None and len(book.sheet_names) > 1:
        notice(f"Of the sheets of {path}, {listing(book.sheet_names)}, only {name!r} was read.")
    at = options.header_line - 1 if options.header_line else find_header(grid.head(HEAD_ROWS).rows(), path)
    if at >= grid.height or not any(grid.row(at)):
        raise DataError(f"Line {at + 1} of {path} is empty, so it cannot be the header.")
    pieces = [Parsed(Cells(grid[at + 1 :], range(at + 2, grid.height + 1)))]
    return grid_table(grid.row(at), Grid(pieces), pieces, path, decimal)


def _check_size(data: bytes, path: str) -> None:
    if data.startswith(b"PK"):
        size = sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(data)).infolist())
        if size > unpacking_limit(len(data)):
            raise DataError(f"{path} unpacks to {size / 2**20:,.0f} MiB, too much for its size. Save it as CSV.")


def _first_grid(
    book: fastexcel.ExcelReader, data: bytes, path: str, chosen: str | int | None
) -> tuple[str, pl.DataFrame, SheetLayout]:
    names = book.sheet_names
    if isinstance(chosen, int) and 1 <= chosen <= len(names):
        chosen = names[chosen - 1]
    if chosen is not None and chosen not in names:
        raise DataError(f"{path} has no sheet {chosen!r}.{suggestion(chosen, names)} Its sheets are {listing(names)}.")
    names = names if chosen is None else [str(chosen)]
    layouts, sizes = sheet_layouts(data, names, path), {}
    for name in names:
        sheet = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
        if sheet.width and sheet.height and (chosen is not None or sheet.visible == "visible"):
            sizes[sheet] = sheet.width * sheet.height
    if not sizes:
        raise DataError(f"{path} is empty: it has no header and no rows.")
    sheet = next(sheet for sheet, size in sizes.items() if 10 * size >= max(sizes.values()))
    numbers = book.load_sheet(sheet.name, header_row=None, skip_rows=0, dtypes="float").to_polars()
    grid = pl.DataFrame(list(map(_exact_text, sheet.to_polars(), numbers)))
    return sheet.name, grid, layouts.get(sheet.name, SheetLayout())


def _with_one_decimal_mark(
    grid: pl.DataFrame, book: fastexcel.ExcelReader, sheet: str, path: str, decimal: str | None
) -> tuple[pl.DataFrame, str]:
    """Find the decimal mark of numbers stored as text, and spell true numbers with it, lest 2.125 become 2125."""
    doubtful = [text for text in grid if decimal == "," or text.str.contains(rf"\d,\d|{POINT_OR_THOUSANDS}").any()]
    if not doubtful:
        return grid, "."
    # Only a cell that holds a number or a truth value can be read as a truth value.
    truths = book.load_sheet(sheet, header_row=None, skip_rows=0, dtypes="boolean").to_polars()
    texts = pl.DataFrame([text.set(truths[text.name].is_not_null(), None) for text in grid])
    decimal = decimal or settle_points([texts], path) or "."
    for text in grid if decimal == "," else doubtful:
        if column_mark(texts[text.name].drop_nulls().unique().to_list(), Dialect(True, decimal)) == ",":
            with_commas = text.str.replace(".", ",", literal=True)
            grid = grid.with_columns(with_commas.zip_with(texts[text.name].is_null(), text))
    return grid, decimal


def _exact_text(text: pl.Series, numbers: pl.Series) -> pl.Series:
    """Restore the digits that fastexcel drops when it spells a number. Spell a date or a time without the other."""
    rounded = (text.cast(pl.Float64, strict=False) != numbers).fill_null(False)
    if rounded.any():
        text = numbers.cast(pl.String).zip_with(rounded, text)
    return text.str.replace(r"^(\d{4}-\d\d-\d\d) 00:00:00$|^1899-12-31 (\d\d:\d\d:\d\d)$", "${1}${2}")
