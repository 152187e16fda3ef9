"""Rows of text with the lines on which they start: in a polars frame, or as the kernel has split them."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np
import polars as pl

from sepset.data.cells.split_text import SplitColumn, SplitColumns, SplitText
from sepset.data.readers.frames import polars_source
from sepset.data.readers.layout import Row
from sepset.data.source import Dialect, Origin, Source
from sepset.runtime.arrays import Flags


class Cells(ABC):
    """`row` and `texts` are for a glance at a few rows. There an empty cell may be None or an empty text."""

    lines: Sequence[int]
    names: Sequence[str]

    @property
    @abstractmethod
    def body(self) -> pl.DataFrame: ...
    @abstractmethod
    def row(self, row: int) -> Row: ...
    @abstractmethod
    def texts(self, name: str) -> Row: ...
    @abstractmethod
    def column(self, name: str) -> pl.Series: ...
    @abstractmethod
    def rows(self, rows: slice) -> "Cells": ...
    @abstractmethod
    def named(self, columns: Mapping[int, str]) -> "Cells":
        """Return the columns at these positions, under these names."""

    def only(self, kept: Flags) -> "Cells":
        return FrameCells(self.body.filter(kept), np.compress(kept, self.lines).tolist())

    def source(self, origin: Origin, dialect: Dialect) -> Source:
        return polars_source(self.body, origin, dialect)


class FrameCells(Cells):
    def __init__(self, body: pl.DataFrame, lines: Sequence[int]) -> None:
        self._body, self.lines, self.names = body, lines, body.columns

    @property
    def body(self) -> pl.DataFrame:
        return self._body

    def row(self, row: int) -> Row:
        return self._body.row(row)

    def texts(self, name: str) -> Row:
        return self.column(name).to_list()

    def column(self, name: str) -> pl.Series:
        return self._body.get_column(name)

    def rows(self, rows: slice) -> Cells:
        return FrameCells(self._body[rows], self.lines[rows])

    def named(self, columns: Mapping[int, str]) -> Cells:
        body = self._body[:, list(columns)] if len(columns) < len(self.names) else self._body.clone()
        body.columns = list(columns.values())
        return FrameCells(body, self.lines)


class SplitCells(Cells):
    """Some rows of a split text, and its columns at some `positions`."""

    def __init__(
        self, text: SplitText, lines: Sequence[int], rows: range, positions: Sequence[int], names: Sequence[str]
    ) -> None:
        self._text, self.lines, self._rows, self._positions, self.names = text, lines, rows, positions, names

    @classmethod
    def of(cls, text: SplitText, lines: Sequence[int]) -> "SplitCells":
        positions = range(len(text.facts))
        return cls(text, lines, range(len(lines)), positions, [f"c{at}" for at in positions])

    @cached_property
    def _position_of(self) -> dict[str, int]:
        return dict(zip(self.names, self._positions, strict=True))

    @property
    def body(self) -> pl.DataFrame:
        return pl.DataFrame(list(map(self.column, self.names)))

    def row(self, row: int) -> Row:
        (cells,) = self._text.rows(self._rows[row], self._rows[row] + 1)
        return cells if len(cells) == len(self._positions) else [cells[at] for at in self._positions]

    def texts(self, name: str) -> Row:
        return self._text.cells(self._position_of[name], self._rows.start, self._rows.stop)

    def column(self, name: str) -> pl.Series:
        return self._text.series(self._position_of[name]).slice(self._rows.start, len(self._rows)).alias(name)

    def rows(self, rows: slice) -> Cells:
        return SplitCells(self._text, self.lines[rows], self._rows[rows], self._positions, self.names)

    def named(self, columns: Mapping[int, str]) -> Cells:
        positions = [self._positions[at] for at in columns]
        return SplitCells(self._text, self.lines, self._rows, positions, list(columns.values()))

    def only(self, kept: Flags) -> Cells:
        """Split the rows that are left anew, lest the cells of the others count among a column's values."""
        bounds = np.flatnonzero(np.diff(kept, prepend=False, append=False)) + self._rows.start
        data = b"".join(self._text.lines(start, stop) for start, stop in bounds.reshape(-1, 2).tolist())
        if (text := SplitText.of(data, self._text.separator, len(self._text.facts))) is None:
            return super().only(kept)
        lines = np.compress(kept, self.lines).tolist()
        return SplitCells(text, lines, range(len(lines)), self._positions, self.names)

    def source(self, origin: Origin, dialect: Dialect) -> Source:
        text, positions = self._text, self._positions
        if len(self._rows) < len(text.line_ends):
            return super().source(origin, dialect)
        columns = SplitColumns(lambda at: SplitColumn([(text, positions[at])]), text)
        return Source(self.names, len(self.lines), columns, origin, dialect)
