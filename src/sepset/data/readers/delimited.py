"""Opening CSV, TSV and whitespace-separated text: its separator and header, and where to cut it."""

import codecs
import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

import numpy as np

from sepset.data import parts
from sepset.data.cells.quoting import Quoting, quotes_all_text, quoting_of
from sepset.data.cells.searching import holds, stretches
from sepset.data.cells.spelling import decimal_marks
from sepset.data.cells.split_text import splitting_pays
from sepset.data.readers.cutting import LONGEST_ROW, cut_rows
from sepset.data.readers.decimals import MOST_CELLS, find_decimal
from sepset.data.readers.decoding import in_utf8, not_text
from sepset.data.readers.grid import Grid, Parsed
from sepset.data.readers.header import find_header
from sepset.data.readers.layout import HEAD_ROWS, Opening
from sepset.data.readers.records import (
    TextFormat,
    TextPiece,
    length_of_lines,
    lines_of,
    prepared,
    records,
    single_spaced,
)
from sepset.data.readers.separators import SPACES, find_separator
from sepset.data.readers.spans import Span
from sepset.data.readers.trimming import grid_table
from sepset.data.scratch import ScratchFile
from sepset.data.source import Dialect
from sepset.errors import DataError
from sepset.runtime.progress import progress

_HEAD_CHARACTERS = 100_000
_SMALL_SHARE = 32  # A file this much smaller than a part is sooner copied than opened again.
_FIRST_GLANCE = 2**15
_NARROW = 64  # A wider table has larger parts, since each column of each part has a fixed price.
_DIGITS_AS_ZERO = bytes.maketrans(b"123456789", b"0" * 9)
_QUOTED_COMMA = re.compile(rb',(?<=[0-9],)[0-9]++[^",\n]{0,5}"')
_NETICA_COMMENT = re.compile(rb"(?s)(?<!\S)//[^\r\n]*|/\*.*?\*/")


class _Head(NamedTuple):
    separator: str
    decimal: str | None
    header: list[str]
    body_start: int  # In bytes.
    body_line: int
    quotes_text: bool


def text_table(span: Span, opening: Opening, scratch: ScratchFile) -> parts.Table:
    """Open a text file. If it stands alone and makes just one part, it is parsed once and for all."""
    if opening.alone and span.size <= parts.PART_BYTES // _SMALL_SHARE:
        span = span.in_memory()
    span = in_utf8(span, opening.path, opening.options.encoding, scratch)
    netica = re.search(r"(?i)\.cas(\.\w+)?$", opening.path) or b"~->[CASE-1]->~" in span.read(0, 200)
    if netica:
        bare = _NETICA_COMMENT.sub(lambda comment: b"\n" * comment[0].count(b"\n"), span.read())
        span = Span.copied([bare], scratch)
    size = _FIRST_GLANCE
    while (head := _read_head(span, size, opening)) is None:
        if (size := 4 * size) > 4 * LONGEST_ROW:
            limit = LONGEST_ROW // 2**20
            raise DataError(f"{opening.path} has no header and rows in its first {limit} MiB. Is it a table?")
    pieces, unclear = _surveyed(span, head, opening)
    grid, decimal = Grid.of(pieces), head.decimal or ("." if head.separator == "," else None)
    if unclear:
        cells = grid.without(opening.skipped).each(lambda cells: cells)
        decimal = find_decimal(cells, head.header, head.separator, opening)
    netica = netica or {"IDnum", "NumCases"}.issubset(head.header)
    own = {name.lower(): name for name in head.header} if netica else {}
    dialect = Dialect(True, decimal, own.get("numcases"), head.quotes_text, bool(netica))
    kept = [Parsed(grid.pieces[0].cells())] if opening.alone and len(pieces) == 1 else pieces
    return grid_table(head.header, grid, kept, opening, dialect, aside=own.get("idnum", ""))


def _surveyed(span: Span, head: _Head, opening: Opening) -> tuple[list[TextPiece], bool]:
    """Go through the text once, without parsing it, to cut it and to see if any number may be read two ways."""
    separator, width = head.separator, len(head.header)
    body = _without_last_blanks(span.within(head.body_start), b"\r\n \t" if separator == SPACES else b"\r\n")
    needles = sorted((max(name.encode().split(b'"'), key=len) for name in head.header), key=len, reverse=True)[:4]

    def quoting_in(data: bytes) -> Quoting:
        if b'"' not in data:
            return Quoting.NEEDED
        return quoting_of(single_spaced(data.decode()) if separator == SPACES else data.decode(), separator)

    quoting, unclear, quoted_na, found = quoting_in(span.read(0, head.body_start)), False, False, []
    size = parts.PART_BYTES * min(max(width // _NARROW, 1), 8)
    if opening.alone and body.size <= size:
        body = body.in_memory()
    with progress("Looking through", body.size) as advance:
        for place, line, data in cut_rows(body, head.body_line, separator, size, opening.path):
            if quoting < Quoting.HABIT:
                quoting = max(quoting, quoting_in(data))
            if head.decimal is None and not unclear:
                unclear = _quotes_a_comma(data) if separator == "," else _has_three_decimals(data)
            quoted_na = quoted_na or (head.quotes_text and holds(data, b'"NA"'))
            found.append((place, line, all(holds(data, needle) for needle in needles)))
            advance(len(data))
    bare = re.compile(rb"NA(?<![^%b\r\n]NA)(?![^%b\r\n])" % (2 * (re.escape(separator).encode(),)))
    bare_na = quoted_na and any(bare.search(place.read()) for place, _, _ in found)
    named = max(index for index, name in enumerate(head.header) if name) + 1
    verbatim, by_kernel = quoting == Quoting.VERBATIM, splitting_pays(body.size)
    form = TextFormat(opening.path, separator, width, named, verbatim, bare_na, opening.skipped, by_kernel)
    return [TextPiece(place, line, form, hinted) for place, line, hinted in found], unclear


def _has_three_decimals(data: bytes) -> bool:
    shapes = data.translate(_DIGITS_AS_ZERO) if b"," in data or b"." in data else b""
    return holds(shapes, b".000") or holds(shapes, b",000")


def _quotes_a_comma(data: bytes) -> bool:
    """Say whether a quoted cell ends as 1,5 or 1,500 € does. `re` is slow, so it comes last."""
    if b'"' not in data:
        return False
    lasts = (text[:-1] * (text[1:] == ord('"')).view(np.uint8) for text in stretches(data, overlap=1))
    may_end_so = any(last.max() > 127 or (last - ord("0")).min() < 10 for last in lasts)
    return may_end_so and bool(_QUOTED_COMMA.search(data))


def _without_last_blanks(body: Span, blanks: bytes) -> Span:
    while end := body.read(max(body.size - 4096, 0)):
        kept = end.rstrip(blanks)
        body = replace(body, size=body.size - len(end) + len(kept))
        if kept:
            break
    return body


def _read_head(span: Span, size: int, opening: Opening) -> _Head | None:
    """Work out the layout from the first `size` bytes, or return None if they are too few."""
    whole, path, options = size >= span.size, opening.path, opening.options
    start = codecs.getincrementaldecoder("utf_8")().decode(span.read(0, size), final=whole)
    if "\0" in start[:200] and start.count("\0", 0, 200) > min(len(start), 200) // 4:
        raise not_text(path)
    separator = options.separator
    if told := re.match(r'"?sep=([\t ,;|:^~])"?[,;\t]*(?:\r\n?|\n)', start):  # Excel's way to name the separator.
        separator = separator or told[1]
    first_line = options.header_line or 1 + bool(told)
    text = start[length_of_lines(start, first_line - 1) :]
    head_lines = _head_lines(text)
    if not whole and (not head_lines or 2 * sum(map(len, head_lines)) > len(text)):
        return None
    if not head_lines:
        where = f" from line {first_line} on" if first_line > 1 else ""
        raise DataError(f"{path} is empty{where}: it has no header and no rows.")
    wanted = [line for at, line in enumerate(head_lines, first_line) if at not in opening.skipped]
    separator = separator or find_separator(wanted or head_lines, opening)
    text = prepared(text, separator, verbatim='"' in text and quoting_of(text, separator) == Quoting.VERBATIM)
    head = list(islice(records(text, separator, first_line, path, strict=False), len(head_lines)))
    header_line, header = find_header([(line, fields) for line, _, fields in head], opening)
    body_line = next((after for line, after, _ in head if line == header_line), first_line)
    if header_line:  # A quote that is never closed would make all that follows part of the last name.
        next(records(text[length_of_lines(text, header_line - first_line) :], separator, header_line, path))
    below = [fields for line, _, fields in head if line >= body_line and fields]
    telling = (row for row in below if separator != "," and ("," in (joined := "".join(row)) or "." in joined))
    marked = (cell.strip() for row in telling for cell in row if "," in cell or "." in cell)
    marks = set(decimal_marks(set(islice(marked, MOST_CELLS))))
    return _Head(
        separator,
        options.decimal or (marks.pop() if len(marks) == 1 else None),
        ["", *header] if _has_row_labels(header, below, separator) else header,
        len(start[: length_of_lines(start, body_line - 1)].encode()),
        body_line,
        quotes_all_text("".join(head_lines[max(header_line - first_line, 0) :])),
    )


def _head_lines(text: str) -> list[str]:
    """Return the first lines, enough to show the layout, or nothing if all lines are blank."""
    lines, size, filled = [], 0, 0
    for line in lines_of(text):
        lines.append(line)
        size, filled = size + len(line), filled + bool(line.strip(" \t\r\n,;"))
        if filled >= HEAD_ROWS or (filled >= 6 and size > _HEAD_CHARACTERS):
            break
    return lines if filled else []


def _has_row_labels(header: list[str], below: Sequence[list[str]], separator: str) -> bool:
    """R writes no field over its row names, so that each row is one longer than the header."""
    longer = all(len(fields) == len(header) + 1 for fields in below) and any(fields[-1].strip() for fields in below)
    labels = [fields[0].lstrip(" ") for fields in below]
    counted = labels == [str(row + 1) for row in range(len(labels))]
    return longer and len(set(labels)) == len(labels) > 1 and (counted or separator in "\t ")
