"""The rows of a dataset as learners see them: some of its columns, hidden variables, and what experiments set."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial, reduce
from itertools import chain
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from sepset.data.dataset import CodedPart, Dataset
from sepset.data.kept import Kept
from sepset.learning.statistics.row_blocks import RowBlocks, Shard, blocks_of
from sepset.learning.statistics.rows import RowsPart, is_among
from sepset.model.distributions.distribution import States
from sepset.runtime.arrays import Codes, Flags, Floats, Ints


class Census(NamedTuple):
    """Where values are missing."""

    missing: Ints  # [variable]: the number of rows in which it has no value.
    seen: Flags  # [variable]: whether a row with weight has a value.
    first_missing: tuple[int, int] | None  # Its variable and row.

    def joined(self, later: "Census") -> "Census":
        return Census(self.missing + later.missing, self.seen | later.seen, self.first_missing or later.first_missing)


@dataclass(frozen=True, eq=False)
class Observations:
    """The variables `names` of a dataset. One that it lacks is hidden, and one without states is continuous."""

    table: Dataset
    names: tuple[str, ...]
    states: tuple[States, ...]
    setting: Mapping[int, Sequence[int]] = field(default_factory=dict)
    """For each variable that some experiment set, the regimes that did."""

    @cached_property
    def parts(self) -> Kept[RowsPart]:
        """The rows. The codes of a continuous variable are 0, or -1 where it is missing."""
        coded, numeric = ({name: at for at, name in enumerate(own)} for own in (self.table.names, self.table.numeric))
        selection = _Selection(
            [coded.get(name, -1) for name in self.names],
            {at: numeric.get(name) for at, name in enumerate(self.names) if not self.states[at]},
            self.setting,
            self.table.starts,
        )
        return self.table.parts.derived(selection.rows_of)

    def family_rows(self, family: Sequence[int]) -> Iterator[tuple[list[Codes | Floats], Floats]]:
        """Yield a family's columns and the weights of their rows, a block at a time, for a model without statistics.

        Numbers are in the user's units. Rows in which an experiment set the last variable are left out.
        """
        continuous = [one for one, states in enumerate(self.states) if not states]
        return chain.from_iterable(self.blocks.shards.map(partial(_family_rows, family, continuous)))

    @cached_property
    def blocks(self) -> RowBlocks:
        """The rows that have weight, merged and sorted, so that their order in the table decides nothing."""
        return blocks_of(self.parts, self.count, sorted(self.setting), self.states)

    @property
    def count(self) -> int:
        """The number of rows."""
        return self.table.rows

    @cached_property
    def total(self) -> float:
        """The number of cases, to the last bit however the parts were cut."""
        if not self.table.weighted:
            return float(self.count)
        return math.fsum(term for terms in self.table.parts.map(_exact_sum, attrgetter("weights")) for term in terms)

    @cached_property
    def census(self) -> Census:
        return reduce(Census.joined, self.parts.map(_census))

    @cached_property
    def hidden(self) -> tuple[int, ...]:
        """The variables that no row shows."""
        return tuple(np.flatnonzero(~self.census.seen).tolist())

    @cached_property
    def regime_cases(self) -> dict[int, float]:
        """The number of cases from each experiment."""
        count = len(self.table.regime_labels)
        found = self.table.parts.map(partial(_regime_cases, count), attrgetter("regimes", "weights"))
        return dict(enumerate(np.sum(list(found), axis=0).tolist(), -1))

    def place(self, row: int) -> str:
        """Name a row for a message."""
        return self.table.place(row)

    def with_hidden(self, name: str, states: States) -> "Observations":
        """Return these rows with one more hidden variable, which comes last, or with other states for one."""
        known = dict(zip(self.names, self.states, strict=True)) | {name: states}
        return replace(self, names=tuple(known), states=tuple(known.values()))


class _Selection(NamedTuple):
    """Where each variable is in a coded part. Unlike the dataset, this can be sent to a worker."""

    coded: list[int]  # [variable]: its line of codes, or -1.
    numeric: Mapping[int, int | None]  # For each continuous variable, its line of numbers, if it has one.
    setting: Mapping[int, Sequence[int]]
    starts: Sequence[int]

    def rows_of(self, part: CodedPart) -> RowsPart:
        codes, rows = part.codes, part.codes.shape[1]
        numbers = [np.full(rows, np.nan) if line is None else part.numbers[line] for line in self.numeric.values()]
        if self.coded != list(range(len(codes))):
            codes = codes[self.coded] if len(codes) else np.empty((len(self.coded), rows), np.int16)
            codes[[one for one, line in enumerate(self.coded) if line < 0 and one not in self.numeric]] = -1
            for variable, column in zip(self.numeric, numbers, strict=True):
                np.negative(np.isnan(column).view(np.int8), out=codes[variable])
        first = self.starts[part.number]
        if part.regimes is None or not self.setting:
            return RowsPart(codes, part.weights, numbers, first=first)
        set_in = {variable: is_among(part.regimes, regimes) for variable, regimes in self.setting.items()}
        return RowsPart(codes, part.weights, numbers, part.regimes, set_in, first)


def _family_rows(
    family: Sequence[int], continuous: list[int], shard: Shard
) -> list[tuple[list[Codes | Floats], Floats]]:
    pieces = []
    for regime in (regime for block in shard for regime in block.regimes):
        numbers = dict(zip(continuous, regime.numbers, strict=True))
        kept = slice(0 if family[-1] in regime.set_ones else None)
        pieces.append(([numbers.get(one, regime.codes[one])[kept] for one in family], regime.weights[kept]))
    return pieces


def _exact_sum(weights: Floats) -> tuple[float, float]:
    """Return the rounded sum, and what rounding left out."""
    terms = weights.tolist()
    total = math.fsum(terms)
    return total, math.fsum([*terms, -total])


def _census(part: RowsPart) -> Census:
    codes, weights = part.codes, part.weights
    if codes.min(initial=0) >= 0:
        has_cases = codes.shape[1] > 0 if weights is None else weights.any()
        return Census(np.zeros(len(codes), np.int64), np.full(len(codes), has_cases), None)
    missing = codes < 0
    row = int(missing.any(axis=0).argmax())
    seen = np.asarray(~missing.all(axis=1, where=True if weights is None else weights > 0))
    counts = np.array([np.count_nonzero(column) for column in missing])
    return Census(counts, seen, (int(missing[:, row].argmax()), part.first + row))


def _regime_cases(count: int, part: tuple[Codes, Floats | None]) -> Floats:
    regimes, weights = part
    return np.bincount(regimes + 1, weights, count + 1).astype(np.float64)
