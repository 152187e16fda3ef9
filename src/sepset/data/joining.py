"""Putting the parts of a table end to end: where each row stands, and whole columns."""

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate

import numpy as np
import polars as pl

from sepset.data.cells.distinct import all_values
from sepset.data.cells.split_text import SplitColumn, SplitColumns, column_to_scan
from sepset.data.parts import Loaded, Part, Table
from sepset.data.source import Column, Distinct, Kind, Origin, Source
from sepset.runtime.threads import parallel_map


@dataclass(frozen=True)
class _PartsOrigin(Origin):
    """A row's line is found by reading its part again, so that nothing is kept for each row."""

    parts: Sequence[Part] = ()
    starts: Sequence[int] = ()

    def __reduce__(self) -> tuple[type[Origin], tuple[str | None]]:
        return Origin, (self.path,)  # The parts may be out of reach elsewhere.

    def place(self, row: int) -> str:
        at = first = bisect_right(self.starts, row) - 1
        while first and self.parts[first - 1].path == self.parts[at].path:
            first -= 1
        line, skipped = self.parts[at].read().origin.line, self.starts[at] - self.starts[first]
        origin = Origin(self.parts[at].path, line and (lambda row: line(row - skipped)))
        return origin.place(row - self.starts[first])


def origin_of(table: Table, sizes: Sequence[int]) -> Origin:
    """Return where the rows of a table stand, given how many each part has."""
    if callable(table.parts):
        return Origin()
    if isinstance(first := table.parts[0], Loaded):
        return first.source.origin
    if table.path is None:
        return Origin()
    return _PartsOrigin(table.path, None, table.parts, [0, *accumulate(sizes[:-1])])


def shared_kind(kinds: Iterable[Kind]) -> Kind:
    """Return the kind of a column whose parts that hold anything are of these kinds."""
    different = set(kinds)
    return different.pop() if len(different) == 1 else "text"


def whole_source(table: Table, briefly: bool = False) -> Source:
    """Read every part into memory. A source that is needed only `briefly` may go back to its file for odd cells."""

    def read(part: Part) -> Source:
        source = part.read()
        if briefly and not isinstance(part, Loaded) and isinstance(source.column, SplitColumns) and source.column.text:
            source.column.text.let_go()
        return source

    sources = list(parallel_map(read, table.each_part()))
    if len(sources) == 1:
        return sources[0]
    sizes = [source.rows for source in sources]
    filled = [source for source in sources if source.rows] or sources[:1]
    origin = origin_of(table, sizes)
    column = SplitColumns(lambda at: _joined([column_to_scan(one, at) for one in filled]))
    return Source(table.names, sum(sizes), column, origin, table.dialect)


def _joined(parts: Sequence["Column | SplitColumn"]) -> "Column | SplitColumn":
    if len(split := [one for one in parts if isinstance(one, SplitColumn)]) == len(parts):
        return SplitColumn([part for one in split for part in one.parts])
    columns = [one.series() if isinstance(one, SplitColumn) else one for one in parts]
    if all(isinstance(column, pl.Series) for column in columns):
        return pl.concat(columns)  # type: ignore[type-var]
    if all(isinstance(column, np.ndarray) for column in columns):
        return np.concatenate(columns)  # type: ignore[arg-type]
    found = list(map(all_values, columns))
    values = dict.fromkeys(value for one in found for value in one.values)
    places = {value: place for place, value in enumerate(values)}
    codes = [np.array([*map(places.__getitem__, one.values), -1], np.int32)[one.codes] for one in found]
    return Distinct(np.concatenate(codes), tuple(values), shared_kind(one.kind for one in found if any(one.values)))
