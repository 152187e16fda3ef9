"""The text cells below a header, in pieces that are parsed when they are needed."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple, Protocol, TypeVar

import numpy as np
import polars as pl

from sepset.data.readers.text_cells import Cells, FrameCells
from sepset.data.source import Dialect, Origin, Source
from sepset.errors import DataError
from sepset.runtime.threads import parallel_map

R = TypeVar("R")


class Piece(Protocol):
    @property
    def hinted(self) -> bool:
        """Whether a glance at its bytes says that it may hold the header again."""

    def cells(self) -> Cells: ...


@dataclass(frozen=True, eq=False)
class Parsed:
    """A piece that is in memory."""

    held: Cells
    hinted: bool = True

    def cells(self) -> Cells:
        return self.held


class Trim(NamedTuple):
    """Which cells of a grid belong to its table: the columns by position, with their names, but for some lines."""

    columns: Mapping[int, str] | None = None
    skipped: frozenset[int] = frozenset()

    def of(self, cells: Cells) -> Cells:
        lines = cells.lines
        if lines and any(lines[0] <= line <= lines[-1] for line in self.skipped):
            cells = cells.only(np.isin(lines, list(self.skipped), invert=True))
        return cells if self.columns is None else cells.named(self.columns)


@dataclass(frozen=True, eq=False)
class GridPart:
    """A part of a text file or a sheet."""

    piece: Piece
    trim: Trim
    path: str
    dialect: Dialect

    def read(self) -> Source:
        cells = self.trim.of(self.piece.cells())
        return cells.source(Origin(self.path, cells.lines.__getitem__), self.dialect)


class _Remembered:
    def __init__(self, piece: Piece) -> None:
        self.hinted, self._piece = piece.hinted, piece

    @cached_property
    def _cells(self) -> Cells:
        return self._piece.cells()

    def cells(self) -> Cells:
        return self._cells


@dataclass(frozen=True, eq=False)
class Grid:
    """Answers questions about the rows of all pieces, whose results do not depend on where those were cut."""

    pieces: Sequence[Piece]
    trim: Trim = field(default_factory=Trim)
    unnamed: Sequence[str] = ()
    """The names that the header does not give."""

    @classmethod
    def of(cls, pieces: Sequence[Piece]) -> "Grid":
        """Return a grid that parses its first and last pieces only once."""
        return cls([_Remembered(one) if one is pieces[0] or one is pieces[-1] else one for one in pieces])

    @property
    def names(self) -> list[str]:
        return list((self.trim.columns or {}).values())

    def with_columns(self, columns: Mapping[int, str]) -> "Grid":
        return replace(self, trim=Trim(columns, self.trim.skipped))

    def without(self, lines: Iterable[int]) -> "Grid":
        return replace(self, trim=Trim(self.trim.columns, self.trim.skipped.union(lines)))

    def each(self, function: Callable[[Cells], R], hinted: bool = False) -> Iterator[R]:
        """Yield `function` of each piece in turn, or of those that are `hinted`."""
        chosen = [piece for piece in self.pieces if piece.hinted or not hinted]
        return self._in_order(parallel_map(lambda piece: function(self.trim.of(piece.cells())), chosen))

    def holds(self, texts: Mapping[str, str]) -> bool:
        """Say whether any of these columns has its text in some row."""
        return any(self.each(lambda cells: any(texts[name] in cells.column(name).str.strip_chars() for name in texts)))

    def head(self, rows: int) -> Cells:
        return self._end(rows, slice(rows), 1)

    def tail(self, rows: int) -> Cells:
        return self._end(rows, slice(-rows, None), -1)

    def _end(self, rows: int, end: slice, step: int) -> Cells:
        found = []
        for cells in self._in_order(self.trim.of(piece.cells()) for piece in self.pieces[::step]):
            found.append(cells.rows(end))
            if (rows := rows - len(cells.lines)) <= 0:
                break
        if len(found) == 1:
            return found[0]
        lines = [line for some in found[::step] for line in some.lines]
        return FrameCells(pl.concat(some.body for some in found[::step]), lines).rows(end)

    def _in_order(self, results: Iterable[R]) -> Iterator[R]:
        """Pass results on. If a piece has a bad row, name the first of the whole grid."""
        try:
            yield from results
        except DataError:
            for _ in parallel_map(lambda piece: len(piece.cells().lines), self.pieces):
                continue
            raise
