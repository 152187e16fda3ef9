"""A table as state numbers. A `Dataset` is a sequence of parts, in memory, on disk or on a cluster.

A `CodedTable` is the same table as whole arrays, and a dataset of one part.

>>> table = CodedTable(("Sky",), (("rain", "sun"),), np.array([[1, 0, 1]], np.int16))
>>> dataset = Dataset.of(table)
>>> list(dataset.parts.map(lambda part: int(part.codes.sum())))
[2]
>>> dataset.whole().codes.tolist()
[[1, 0, 1]]
"""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, fields
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np

from sepset.data.kept import Kept, keep_here
from sepset.data.source import Origin
from sepset.runtime.arrays import Codes, Floats, Ints

# A job that draws at random takes a table of up to so many cells whole, and a larger one in blocks. A number counts as
# four cells. Changing any of this changes what a seed gives.
MOST_WHOLE_CELLS, BLOCK_CELLS, FEWEST_BLOCK_ROWS = 2**24, 2**21, 2**10


@dataclass(frozen=True, eq=False)
class TableFacts:
    """The variables of a coded table, and how it was read."""

    names: tuple[str, ...]
    states: tuple[tuple[str, ...], ...]
    _: KW_ONLY
    cuts: Mapping[str, tuple[float, ...]] = field(default_factory=dict)
    """For each binned column, rising cut points. A number equal to a cut belongs to the state above it."""
    bin_moments: Mapping[str, tuple[tuple[float, ...], tuple[float, ...]]] = field(default_factory=dict, repr=False)
    """For each column that was cut with no bin left empty, the bins' means and their standard deviations."""
    units: Mapping[str, str] = field(default_factory=dict)
    """For each column of measurements that is written with one, its unit."""
    read_as_missing: Mapping[str, int] = field(default_factory=dict)
    """For each column that has any, the number of cells that are not empty but were taken as missing."""
    merged: Mapping[str, tuple[tuple[str, ...], ...]] = field(default_factory=dict)
    """For each column that has any, the sets of spellings that were taken as one state."""
    identifiers: tuple[str, ...] = ()
    """Columns that tell rows apart and nothing more. They are left out unless asked for by name."""
    constants: tuple[str, ...] = ()
    """Columns with one state."""
    empty_columns: tuple[str, ...] = ()
    """Columns left out because they hold no value."""
    empty_rows: int = 0
    """The number of rows left out because they hold no value."""
    origin: Origin = field(default_factory=Origin, repr=False)
    numeric: tuple[str, ...] = ()
    """The columns that were kept as numbers. They are not among `names`."""
    regime_labels: tuple[str, ...] = ()
    """The values of the column of interventions, if one was asked for."""

    @property
    def cells_in_a_row(self) -> int:
        """The room that a row takes, in codes."""
        return max(len(self.names) + 4 * len(self.numeric), 1)


_FACTS = [one.name for one in fields(TableFacts)]
_facts = attrgetter(*_FACTS)


def _facts_of(table: TableFacts) -> dict[str, Any]:
    return dict(zip(_FACTS, _facts(table), strict=True))


@dataclass(frozen=True, eq=False)
class CodedTable(TableFacts):
    """Columns of state numbers. `codes` is int16[variable, row], with -1 for a missing value."""

    codes: Codes
    weights: Floats | None = None
    _: KW_ONLY
    numbers: Floats = field(default_factory=lambda: np.zeros((0, 0)), repr=False)
    """The columns `numeric`, as float64[variable, row], with NaN for a missing value."""
    regimes: Codes | None = field(default=None, repr=False)
    """The code of each row among `regime_labels`."""
    source_rows: Ints | None = field(default=None, repr=False)
    """If rows were left out, the position in the source of each row that was kept."""

    @property
    def rows(self) -> int:
        return int(self.codes.shape[1])

    def some_rows(self, rows: slice) -> "CodedTable":
        """Return the codes and numbers of a run of rows, without the other facts of this table."""
        codes, numbers = np.ascontiguousarray(self.codes[:, rows]), np.ascontiguousarray(self.numbers[:, rows])
        return CodedTable(self.names, self.states, codes, cuts=self.cuts, numeric=self.numeric, numbers=numbers)

    def place(self, row: int) -> str:
        """Name a row, given from 0, for a message: counted from 1, with its file and line if it has them."""
        return self.origin.place(int(row if self.source_rows is None else self.source_rows[row]))


class CodedPart(NamedTuple):
    """The arrays of a `CodedTable`, for one part. Its `source_rows` count from the start of the part."""

    number: int
    codes: Codes
    numbers: Floats | list[Floats]
    """A list of its lines, if they were borrowed from the source."""
    weights: Floats | None
    regimes: Codes | None
    source_rows: Ints | None
    findings: Any = None
    """What its coding came across."""


def _between(numbers: Floats | list[Floats], rows: slice) -> Floats:
    return np.array([line[rows] for line in numbers]) if isinstance(numbers, list) else numbers[:, rows]


@dataclass(frozen=True, eq=False, repr=False)
class Dataset(TableFacts):
    """A coded table in parts. A pass maps a function over `parts`; only `whole` brings them all into memory."""

    parts: Kept[CodedPart]
    starts: Sequence[int]
    """The first row of each part, and then the number of rows."""
    source_starts: Sequence[int]
    """The same in the source, which may have had empty rows."""
    weighted: bool

    @classmethod
    def of(cls, table: CodedTable) -> "Dataset":
        """Return a table in memory as a dataset of one part. Nothing is copied."""
        part = CodedPart(0, table.codes, table.numbers, table.weights, table.regimes, table.source_rows)
        starts, weighted = (0, table.rows), table.weights is not None
        return cls(parts=Kept.of(part), starts=starts, source_starts=starts, weighted=weighted, **_facts_of(table))

    @classmethod
    def joining(cls, tables: Iterable[CodedTable]) -> "Dataset":
        """Return tables with the same variables end to end, on disk if they are large. There is at least one."""
        facts: dict[str, Any] = {}
        starts = [0]

        def parts() -> Iterator[CodedPart]:
            for table in tables:
                facts.update(_facts_of(table), weighted=table.weights is not None, origin=Origin(), empty_rows=0)
                starts.append(starts[-1] + table.rows)
                yield CodedPart(len(starts) - 2, table.codes, table.numbers, table.weights, None, None)

        kept = keep_here(parts())
        return cls(parts=kept, starts=starts, source_starts=starts, **facts)

    def __repr__(self) -> str:
        return f"<Dataset of {self.rows:,} rows in {len(self.parts):,} parts>"

    @property
    def rows(self) -> int:
        return self.starts[-1]

    def place(self, row: int) -> str:
        """As in `CodedTable`."""
        at = bisect_right(self.starts, row) - 1
        kept, row = self.parts.parts[at].get().source_rows, row - self.starts[at]
        return self.origin.place(int(self.source_starts[at] + (row if kept is None else kept[row])))

    def some_rows(self, rows: slice) -> CodedTable:
        """As in `CodedTable`, for rows within one part."""
        at = bisect_right(self.starts, rows.start) - 1
        part, rows = self.parts.parts[at].get(), slice(rows.start - self.starts[at], rows.stop - self.starts[at])
        codes, numbers = np.ascontiguousarray(part.codes[:, rows]), np.ascontiguousarray(_between(part.numbers, rows))
        return CodedTable(self.names, self.states, codes, cuts=self.cuts, numeric=self.numeric, numbers=numbers)

    def tables(self) -> Kept[CodedTable]:
        """Return each part as a table of its own, whose rows count from its start."""
        facts: dict[str, Any] = _facts_of(self) | {"origin": Origin()}
        return self.parts.then(lambda part: CodedTable(**facts, codes=part.codes, numbers=np.asarray(part.numbers)))

    def is_large(self, cells_in_a_row: int | None = None) -> bool:
        """Say whether a job whose rows take so much room, by default that of the table's own, is to go in blocks."""
        return self.rows * (cells_in_a_row or self.cells_in_a_row) > MOST_WHOLE_CELLS

    def blocks(self, cells_in_a_row: int | None = None) -> Iterator[CodedTable]:
        """Yield the rows in order, as one table unless it `is_large`. How the parts were cut changes no block."""
        if not self.is_large(cells_in_a_row):
            yield self.whole()
            return
        size = max(BLOCK_CELLS // (cells_in_a_row or self.cells_in_a_row), FEWEST_BLOCK_ROWS)
        waiting: list[dict[str, Any]] = []
        for part, start, source_start in zip(self.parts, self.starts, self.source_starts, strict=False):
            arrays = {"codes": part.codes, "weights": part.weights}
            first, count = 0, part.codes.shape[1]
            while first < count:
                stop = min(first + size - (start + first) % size, count)
                piece = {name: array[..., first:stop] for name, array in arrays.items() if array is not None}
                if self.numeric:
                    piece["numbers"] = _between(part.numbers, slice(first, stop))
                kept = np.arange(first, stop) if part.source_rows is None else part.source_rows[first:stop]
                waiting.append(piece | {"source_rows": source_start + kept})
                if (start + stop) % size == 0 or start + stop == self.rows:
                    whole = _facts_of(self)
                    whole.update({name: np.concatenate([one[name] for one in waiting], -1) for name in waiting[0]})
                    waiting = []
                    yield CodedTable(**whole)
                first = stop

    def whole(self) -> CodedTable:
        """Return the table with all its rows in memory."""
        arrays: dict[str, Any] = {}
        for part, start, source_start in zip(self.parts, self.starts, self.source_starts, strict=False):
            own = {name: getattr(part, name) for name in ("codes", "numbers", "weights", "regimes", "source_rows")}
            if len(self.parts) == 1:
                arrays = own | {"numbers": np.asarray(part.numbers)}
                break
            if self.empty_rows:
                kept = np.arange(part.codes.shape[1]) if part.source_rows is None else part.source_rows
                own["source_rows"] = source_start + kept
            for name, array in own.items():
                if array is not None:
                    if name not in arrays:
                        arrays[name] = np.empty((*array.shape[:-1], self.rows), array.dtype)
                    arrays[name][..., start : start + array.shape[-1]] = array
        if not self.numeric:
            del arrays["numbers"]
        return CodedTable(**_facts_of(self), **arrays)
