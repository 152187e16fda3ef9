"""Parsing a stretch of delimited text that starts and ends between rows."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice

import polars as pl

from sepset.data.cells.quoting import with_verbatim_marks
from sepset.data.cells.searching import count_of, holds
from sepset.data.cells.split_text import SplitText
from sepset.data.readers.layout import reading_with
from sepset.data.readers.separators import SPACES
from sepset.data.readers.spans import Span
from sepset.data.readers.stray_rows import NOTE
from sepset.data.readers.text_cells import Cells, FrameCells, SplitCells
from sepset.errors import DataError, Remedy

_LINE = re.compile(r"[^\r\n]*+(?:\r\n?|\n)|[^\r\n]++")
_COMMENT = re.compile(r"#(?!\d)|//")
_PLAIN_START = re.compile(rb"[-0-9A-Za-w]")  # zlib starts with x.
_CELLS_AT_ONCE = 200_000

Record = tuple[int, int, list[str]]  # The line on which a row starts, the line after it, and its fields.


@dataclass(frozen=True)
class TextFormat:
    """What the parts of one text file share."""

    path: str
    separator: str
    width: int
    named: int
    """How many fields a row needs to reach the last column that has a name."""
    verbatim: bool
    """Whether quotes mean "as it stands": see `with_verbatim_marks`."""
    bare_na: bool
    """Whether a missing cell is a bare NA among quoted text, so that a quoted one is a label."""
    skipped: frozenset[int]
    by_kernel: bool = False


@dataclass(frozen=True, eq=False)
class TextPiece:
    """Whole rows of a text file, in UTF-8."""

    span: Span
    first_line: int
    format: TextFormat
    hinted: bool

    def cells(self) -> Cells:
        """Parse the rows. The kernel or polars does if they are all regular; otherwise they are walked one by one."""
        data, form = self._text(), self.format
        if form.by_kernel and (split := SplitText.of(data, form.separator, form.width, self._text)):
            return SplitCells.of(split, range(self.first_line, self.first_line + len(split.line_ends)))
        if (body := _regular_body(data, form.separator, form.width)) is not None:
            return FrameCells(body, range(self.first_line, self.first_line + body.height))
        return _walked_body(records(data.decode(), form.separator, self.first_line, form.path, form.skipped), form)

    def _text(self) -> bytes:
        data, form = self.span.read(), self.format
        if form.separator == SPACES or (b'"' in data and (form.verbatim or _pads_a_quote(data, form.separator))):
            data = prepared(data.decode(), form.separator, form.verbatim).encode()
        if form.bare_na and holds(data, b'"NA"'):
            data = with_verbatim_marks(data.decode(), form.separator, {"NA"}).encode()
        return data


def _pads_a_quote(data: bytes, separator: str) -> bool:
    """Say whether spaces may stand between the start of a field and its opening quote."""
    return holds(data, b' "') and bool(re.search(rb'"(?<= ")(?<![^%b\r\n ] ")' % re.escape(separator).encode(), data))


def lines_of(text: str) -> Iterator[str]:
    return io.StringIO(text, newline="")


def length_of_lines(text: str, count: int) -> int:
    return sum(len(line[0]) for line in islice(_LINE.finditer(text), count))


def prepared(text: str, separator: str, verbatim: bool) -> str:
    """Return text with the same lines that polars and the csv module cut into the same fields."""
    if separator == SPACES:
        text = single_spaced(text)
    if verbatim:
        text = with_verbatim_marks(text, separator)
    padded = ' "' in text and (text[0] == " " or any(f"{edge} " in text for edge in (separator, "\r", "\n")))
    if separator != SPACES and padded:  # Spaces may come before an opening quote.
        text = re.sub(rf'(?<![^{re.escape(separator)}\r\n]) *+("(?:[^"]++|"")*+(?:"|\Z))', r"\1", text)
    return text


def single_spaced(text: str) -> str:
    """Leave one space between fields, and none at the ends of lines."""
    pieces = f"\n{text}\n".split('"')
    outside = '"'.join(pieces[::2]).replace("\t", " ")
    while "  " in outside:
        outside = outside.replace("  ", " ")
    for end in "\r\n":
        outside = outside.replace(f" {end}", end).replace(f"{end} ", end)
    pieces[::2] = outside.split('"')
    return '"'.join(pieces)[1:-1]


def records(
    text: str | Iterable[str],
    separator: str,
    first_line: int,
    path: str,
    skipped: frozenset[int] = frozenset(),
    strict: bool = True,
) -> Iterator[Record]:
    """Yield the rows of a text, or of lines as they arrive. In a text, a `skipped` line may have wrong quotes."""
    lines = lines_of(text) if isinstance(text, str) else text
    reader, line = csv.reader(lines, delimiter=separator, strict=strict), first_line
    try:
        for fields in reader:
            yield line, first_line + reader.line_num, fields
            line = first_line + reader.line_num
    except csv.Error as error:
        if line not in skipped or not isinstance(text, str):
            raise quote_error(path, line, unclosed="limit" in str(error)).offering(_skipping(skipped, line)) from None
        yield from records(text[length_of_lines(text, line + 1 - first_line) :], separator, line + 1, path, skipped)


def _skipping(skipped: frozenset[int], line: int) -> Remedy:
    return reading_with("To leave it out", "skip_lines", sorted({*skipped, line}))


def quote_error(path: str, line: int, unclosed: bool) -> DataError:
    cause = "a field is too long, or a quote is never closed" if unclosed else "a quote is out of place"
    return DataError(
        f'{path}, line {line}: {cause}. A field that starts with " must end with one, and double any inside it.'
    )


def _regular_body(data: bytes, separator: str, width: int) -> pl.DataFrame | None:
    """Parse the rows if each is one line of `width` fields."""
    if width == 1:
        return None
    if b"\r" in data:
        data = data.replace(b"\r\n", b"\n")
        if b"\r" in data:
            return None
    # A first line of our own keeps polars from taking the first bytes for a byte-order mark, or for compressed data.
    names = [f"{'' if separator.isalpha() else 'c'}{index}" for index in range(width)]
    headed = not (_PLAIN_START.match(data) and data.endswith(b"\n"))  # Most text is spared the copy.
    if headed:
        data = b"".join([separator.join(names).encode(), b"\n", data, b"" if data[-1:] in b"\n" else b"\n"])
    try:
        grid = pl.read_csv(data, separator=separator, infer_schema=False, has_header=headed)
    except pl.exceptions.PolarsError:
        return None
    if grid.shape != (count_of(data, "\n") - headed, width):
        return None
    grid.columns = names
    if grid.to_series(-1).has_nulls():  # Polars refuses a long row, but pads a short one.
        quoted = pl.concat(grid.get_columns()).str.count_matches(separator, literal=True).sum() if b'"' in data else 0
        if count_of(data, separator) != quoted + (width - 1) * (grid.height + headed):
            return None
    return grid


def regular_rows(found: Iterator[Record], form: TextFormat) -> Iterator[tuple[int, list[str]]]:
    """Yield each row with its line. Pass over blank lines and comments, and refuse too few or too many fields."""
    width, named = form.width, form.named
    for line, _, fields in found:
        if len(fields) != width or width == 1:
            first = fields[0].strip() if fields else ""
            blank = len(fields) <= 1 and not first
            if (blank and width > 1) or first.startswith("```"):  # In a table of one column a blank line is a row.
                continue
            if line in form.skipped or (len(fields) < named and (_COMMENT.match(first) or NOTE.match(first))):
                continue
            if any(map(str.strip, fields[width:])) or (len(fields) < named and any(map(str.strip, fields))):
                raise _width_error(form, line, len(fields))
        yield line, fields if len(fields) == width else (fields + [""] * width)[:width]


def _walked_body(found: Iterator[Record], form: TextFormat) -> Cells:
    """Gather rows one by one."""
    width = form.width
    schema = {f"c{index}": pl.String for index in range(width)}
    blocks, lines = [], []
    rows: list[list[str]] = []
    for line, fields in regular_rows(found, form):
        rows.append(fields)
        lines.append(line)
        if len(rows) * width >= _CELLS_AT_ONCE:
            blocks.append(pl.DataFrame(rows, schema, orient="row"))
            rows = []
    return FrameCells(pl.concat([*blocks, pl.DataFrame(rows, schema, orient="row")]), lines)


def _width_error(form: TextFormat, line: int, fields: int) -> DataError:
    advice = f"Quote any text that holds {form.separator!r}." if fields > form.width else "Is the row cut short?"
    count = "1 field" if fields == 1 else f"{fields:,} fields"
    error = DataError(f"{form.path}, line {line}: the row has {count}, but the header has {form.width:,}. {advice}")
    return error.offering(_skipping(form.skipped, line))
