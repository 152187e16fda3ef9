"""The text cells below a header, in pieces that are parsed when they are needed."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Protocol, TypeVar

import polars as pl

from sepset.data.frames import polars_source
from sepset.data.source import Dialect, Origin, Source
from sepset.errors import DataError
from sepset.runtime.threads import parallel_map

R = TypeVar("R")

# What a glance at a piece's bytes says that it may hold. Only such pieces are parsed to look for it.
COMMENTS, POINTS, NAMES, LONGEST_NAME = HINTS = "comments", "points", "names", "longest name"


class Cells(NamedTuple):
    """Rows of text, the line on which each starts, and the lines of comments that were passed over."""

    body: pl.DataFrame
    lines: Sequence[int]
    comments: Sequence[int] = ()

    def rows(self, start: int | None, stop: int | None = None) -> "Cells":
        return Cells(self.body[start:stop], self.lines[start:stop])

    @classmethod
    def joined(cls, some: Sequence["Cells"]) -> "Cells":
        if len(some) == 1:
            return some[0]
        return cls(pl.concat([one.body for one in some]), [line for one in some for line in one.lines])


class Piece(Protocol):
    @property
    def hints(self) -> frozenset[str]: ...
    def cells(self) -> Cells: ...


@dataclass(frozen=True, eq=False)
class Parsed:
    """A piece that is in memory."""

    held: Cells
    hints: frozenset[str] = frozenset(HINTS)

    def cells(self) -> Cells:
        return self.held


@dataclass(frozen=True)
class Trim:
    """Which cells of a grid belong to its table."""

    columns: Mapping[int, str] | None = None
    """The positions of those that are kept, with their names."""
    without_repeats: bool = False
    first_line: int = 0
    end_line: int | None = None

    def of(self, cells: Cells) -> Cells:
        body, lines, _ = cells
        if self.columns is not None:
            body = body[:, list(self.columns)] if len(self.columns) < body.width else body.clone()
            body.columns = list(self.columns.values())
        if self.without_repeats:
            kept = ~body.to_series(0).eq_missing(body.columns[0])
            body, lines = body.filter(kept), [lines[row] for row in kept.arg_true()]
        start = bisect_left(lines, self.first_line)
        stop = len(lines) if self.end_line is None else bisect_left(lines, self.end_line)
        return Cells(body, lines) if stop - start == len(lines) else Cells(body, lines).rows(start, stop)


@dataclass(frozen=True, eq=False)
class GridPart:
    """A part of a text file or a sheet."""

    piece: Piece
    trim: Trim
    path: str
    dialect: Dialect

    def read(self) -> Source:
        body, lines, _ = self.trim.of(self.piece.cells())
        return polars_source(body, Origin(self.path, lines.__getitem__), self.dialect)


class _Remembered:
    def __init__(self, piece: Piece) -> None:
        self.hints, self._piece = piece.hints, piece

    @cached_property
    def _cells(self) -> Cells:
        return self._piece.cells()

    def cells(self) -> Cells:
        return self._cells


@dataclass(frozen=True, eq=False)
class Grid:
    """Answers questions about the rows of all pieces, whose results do not depend on where those were cut."""

    pieces: Sequence[Piece]
    trim: Trim = Trim()

    @classmethod
    def of(cls, pieces: Sequence[Piece]) -> "Grid":
        """Return a grid that parses its first and last pieces only once."""
        return cls([_Remembered(one) if one is pieces[0] or one is pieces[-1] else one for one in pieces])

    def trimmed(self, **changes: object) -> "Grid":
        return Grid(self.pieces, replace(self.trim, **changes))  # type: ignore[arg-type]

    def may_hold(self, hint: str) -> bool:
        return any(hint in piece.hints for piece in self.pieces)

    def each(self, function: Callable[[Cells], R], hint: str | None = None) -> Iterator[R]:
        """Yield `function` of each piece in turn, or of those with the `hint`."""
        chosen = [piece for piece in self.pieces if hint is None or hint in piece.hints]
        return self._in_order(parallel_map(lambda piece: function(self._cells(piece)), chosen))

    def head(self, rows: int) -> Cells:
        return Cells.joined(self._enough(self.pieces, rows, slice(rows))).rows(0, rows)

    def tail(self, rows: int) -> Cells:
        return Cells.joined(self._enough(self.pieces[::-1], rows, slice(-rows, None))[::-1]).rows(-rows)

    def _cells(self, piece: Piece) -> Cells:
        cells = piece.cells()
        return self.trim.of(cells)._replace(comments=cells.comments)

    def _enough(self, pieces: Sequence[Piece], rows: int, end: slice) -> list[Cells]:
        found = []
        for cells in self._in_order(map(self._cells, pieces)):
            found.append(cells.rows(end.start, end.stop))
            if (rows := rows - cells.body.height) <= 0:
                break
        return found

    def _in_order(self, results: Iterable[R]) -> Iterator[R]:
        """Pass results on. If a piece has a bad row, name the first of the whole grid."""
        try:
            yield from results
        except DataError:
            for _ in parallel_map(lambda piece: piece.cells().body.height, self.pieces):
                continue
            raise
