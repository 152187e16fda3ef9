"""Cutting delimited text between rows, though a quoted field may hold line ends."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sepset.data.cells.searching import count_of
from sepset.data.readers.records import quote_error
from sepset.data.readers.spans import Span
from sepset.runtime.kernels import kernel

LONGEST_ROW = 2**26
EDGE_SHARE = 64  # The first and last rows are looked at before the rest, so their blocks are this much smaller.
_NEAR = 2**14
_TAB, _NEW_LINE, _RETURN, _SPACE, _QUOTE = b'\t\n\r "'


class TextBlock(NamedTuple):
    span: Span
    first_line: int
    data: bytes


def cut_rows(body: Span, first_line: int, separator: str, size: int, path: str) -> Iterator[TextBlock]:
    """Yield blocks of whole rows, of about `size` bytes. There is at least one."""
    if body.size <= size:
        yield TextBlock(body, first_line, body.read())
        return
    start, line, edge = 0, first_line, size // EDGE_SHARE + 1
    while left := body.size - start:
        wanted = edge if not start else min(size, left - edge) if left > 2 * edge else left
        if _NEAR < wanted < left:  # Stopping at a line's end mostly spares a copy of the block.
            wanted -= max(body.read(start + wanted - _NEAR, _NEAR)[::-1].find(b"\n"), 0)
        data = body.read(start, wanted)
        while not (end := left if len(data) == left else _end_of_rows(data, separator)):
            if len(data) > LONGEST_ROW:
                raise quote_error(path, line, unclosed=True)
            data = body.read(start, 2 * len(data))
        data = data[:end]
        yield TextBlock(body.within(start, end), line, data)
        start, line = start + end, line + _line_ends(data)


def _line_ends(data: bytes) -> int:
    count = count_of(data, "\n")
    if b"\r" not in data:
        return count
    text = np.frombuffer(data, np.uint8)
    return count + int(np.count_nonzero((text[:-1] == _RETURN) & (text[1:] != _NEW_LINE))) + data.endswith(b"\r")


def _end_of_rows(data: bytes, separator: str) -> int:
    """Return where the last whole row ends, or 0. A last carriage return may be half of a line end."""
    if b'"' not in data:
        return max(data.rfind(b"\n"), data.rfind(b"\r", 0, -1)) + 1
    return int(_end_outside_quotes.sized(len(data))(np.frombuffer(data, np.uint8), ord(separator)))


@kernel
def _end_outside_quotes(text: NDArray[np.uint8], separator: int) -> int:
    """A quote opens a field only at its start, or doubles the one just before it."""
    end, inside, may_open, fresh = 0, False, True, True
    for at in range(len(text)):
        byte = text[at]
        if inside:
            inside, may_open, fresh = byte != _QUOTE, True, False
        elif byte == _QUOTE:
            inside = may_open
        else:
            if byte == _NEW_LINE or (byte == _RETURN and at + 1 < len(text) and text[at + 1] != _NEW_LINE):
                end = at + 1
            divides = (byte == separator) | (byte == _NEW_LINE) | (byte == _RETURN)
            fresh = divides or (fresh and byte == _SPACE) or (separator == _SPACE and byte == _TAB)
            may_open = fresh
    return end
