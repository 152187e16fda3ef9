"""The sufficient statistics of a table with continuous variables: counts, means and sums of products."""

import copy
import math
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, partial
from typing import Self

import numpy as np

from sepset.data.equal_rows import examples, row_numbers
from sepset.data.kept import Kept
from sepset.errors import DataError, TooLargeError, amount
from sepset.learning.remedies import FEWER_COLUMNS
from sepset.learning.statistics.condensing import condensed
from sepset.learning.statistics.counts import Counts
from sepset.learning.statistics.group_moments import MOST_PRODUCTS, Groups, gather, merged
from sepset.learning.statistics.interface import Statistics
from sepset.learning.statistics.rows import MixedRows, RowsPart, joined, shrunk_together
from sepset.model.distributions.distribution import States
from sepset.runtime.arrays import Codes, Flags, Floats, Ints

LARGEST = 1e140  # Beyond this, or with a spread below its inverse, no float holds a sum of squares.
MOST_CACHED = 2**25  # Numbers.
MOST_CELLS_AT_ONCE = 2**28
MOST_CONDENSED_BYTES = 2**24
WORTH_PREFETCHING = 2**13


class Moments(Statistics):
    """The statistics of rows in which some variables are continuous: those whose `states` are empty.

    In its `parts`, `codes` has a line for each discrete variable and `numbers` one for each continuous one; `places`
    says which. Numbers are standardised, so that units decide nothing: the user's are `shifts + scales * numbers`.

    Examples
    --------
    >>> numbers = np.tile([[1.0, 3, 1, 3], [0, 0, 4, 4]], 2)
    >>> moments = Moments.of(["X", "Y"], [(), ()], np.zeros((0, 8), np.int16), numbers)
    >>> moments.shifts.tolist(), moments.scales.tolist(), moments.groups().products.tolist()
    ([2.0, 2.0], [1.0, 2.0], [[[8.0, 0.0], [0.0, 8.0]]])
    """

    def __init__(self, names: Sequence[str], states: Sequence[States], parts: Kept[RowsPart], count: int) -> None:
        """The `codes` of these `parts` have a line for every variable, as those of `Observations` do."""
        super().__init__(names, states, parts, count)
        self.is_continuous = self.sizes == 0
        self.places = np.where(self.is_continuous, np.cumsum(self.is_continuous), np.cumsum(~self.is_continuous)) - 1
        self.covariances: Floats | None = None
        """If each row is the mean of a cell's cases, [cell, column, column] the products of their deviations."""

        parts = parts.derived(partial(_working_copy, ~self.is_continuous, parts.at_hand))
        lows, highs, incomplete, totals, seen, sums = zip(*parts.map(_first_look), strict=True)
        low, high = np.fmin.reduce(lows), np.fmax.reduce(highs)
        self._note_range(low, high)
        self.total = math.fsum(totals)
        self.incomplete = np.empty(len(self.names), bool)
        """Whether each variable is missing in some row."""
        self.incomplete[np.argsort(self.is_continuous, kind="stable")] = np.any(incomplete, axis=0)
        cases = np.maximum(np.sum(seen, axis=0), 1e-300)
        self.shifts = np.where(high == low, low, np.sum(sums, axis=0) / cases)
        parts = parts.derived(partial(_in_place, np.subtract, self.shifts))
        squares = sum(parts.map(partial(_squares, self.has_missing)))
        self.scales = np.where(high > low, np.sqrt(squares / cases), 1.0)
        self.parts = parts.derived(partial(_in_place, np.multiply, 1 / self.scales))

    @classmethod
    def of(
        cls,
        names: Sequence[str],
        states: Sequence[States],
        codes: Codes,
        numbers: Sequence[Floats] | Floats,
        weights: Floats | None = None,
    ) -> Self:
        """Return the moments of rows in memory. `codes` has a line for each discrete variable."""
        every = np.zeros((len(names), codes.shape[1]), np.int16)
        every[[bool(labels) for labels in states]] = codes
        return cls(names, states, Kept.of(RowsPart(every, weights, numbers)), codes.shape[1])

    def _note_range(self, low: Floats, high: Floats) -> None:
        names = [name for name, states in zip(self.names, self.states, strict=True) if not states]
        ends = zip(names, low.tolist(), high.tolist(), strict=True)
        self.ranges = {name: (least, greatest) for name, least, greatest in ends if least <= greatest}
        """The least and the greatest value of each continuous variable that has any."""
        self.magnitudes = np.fmax(np.maximum(-low, high), 0.0)
        varies = high > low
        for place in np.flatnonzero((self.magnitudes > LARGEST) | (varies & (high / 2 - low / 2 < 1 / LARGEST))):
            raise DataError(
                f"Column {self.names[np.flatnonzero(self.is_continuous)[place]]!r} runs from {low[place]:g} to "
                f"{high[place]:g}. Its variance needs finite numbers below {LARGEST:g} in size, and a spread above "
                f"{1 / LARGEST:g}: correct it, or change its unit."
            )
        self.sizes[self.is_continuous] = np.where(high == low, 1, 2)  # As for states, 1 means constant.

    @property
    def has_missing(self) -> bool:
        return bool(self.incomplete.any())

    def all_rows(self) -> MixedRows:
        """Return the standardised rows themselves, for a method that no statistics suffice for."""
        if (cells := self.count * len(self.names)) > MOST_CELLS_AT_ONCE:
            raise TooLargeError(
                f"This method holds all the rows in memory: {amount(cells)} cells, and the limit is "
                f"{amount(MOST_CELLS_AT_ONCE)}. Use a sample of the rows.",
                cells,
            ).offering(FEWER_COLUMNS)
        return joined([MixedRows(part.codes, np.asarray(part.numbers), part.cases) for part in self.parts])

    def split(self, variables: Sequence[int] | Ints) -> tuple[list[int], list[int]]:
        """Return the lines of `codes` and of `numbers` that hold these variables."""
        lines: tuple[list[int], list[int]] = [], []
        for one in variables:
            lines[not self.states[one]].append(self.places.item(one))
        return lines

    @cached_property
    def discrete(self) -> Counts:
        """The counts of the discrete variables, numbered as in `codes`."""
        kept = np.flatnonzero(~self.is_continuous).tolist()
        parts = self.parts.derived(lambda part: RowsPart(part.codes, part.weights))
        return Counts([self.names[one] for one in kept], [self.states[one] for one in kept], parts, self.count)

    def tables(self, families: Iterable[Sequence[int]]) -> Iterator[Floats]:
        return self.discrete.tables(self.places[list(family)].tolist() for family in families)

    def groups(self, discrete: tuple[int, ...] = ()) -> Groups:
        """Return the statistics of all numbers, for each configuration of these lines of `codes` that has data."""
        if (found := self._known.get(discrete)) is not None:
            return found
        if self._finest is None:
            codes, numbers, weights = self.reduced(discrete)
            found = gather(numbers, weights, row_numbers(codes[list(discrete)]))
        else:
            finest, states = self._finest
            found = merged(finest, row_numbers(states[list(discrete)])) if len(states) else finest
        room = MOST_CACHED if self.summary else MOST_CACHED // 8
        if (found.products.size + found.deviations.size) * len(self._known) >= room:
            self._known.clear()
        self._known[discrete] = found
        return found

    def reduced(self, discrete: Sequence[int], incomplete: Sequence[int] = ()) -> MixedRows:
        """Return rows in memory with the same statistics for each configuration of these lines of `codes`.

        Of the numbers that have missing values, only those in the lines `incomplete` need be right.
        """
        return self.summary or self._condensed(discrete, incomplete, math.inf)

    @cached_property
    def summary(self) -> MixedRows | None:
        """Rows in memory that give every statistic: the table's own, or else a few for each configuration of the
        discrete variables. None if those are too many.
        """
        if self.parts.at_hand:
            (part,) = self.parts
            return MixedRows(part.codes, np.asarray(part.numbers), part.cases)
        discrete, numeric = self.split(range(len(self.names)))
        try:
            return self._condensed(
                discrete, numeric, MOST_CONDENSED_BYTES if discrete or self.has_missing else math.inf
            )
        except OverflowError:
            return None

    def _condensed(self, discrete: Sequence[int], incomplete: Sequence[int], most_bytes: float) -> MixedRows:
        ignored = self.incomplete[self.is_continuous]
        ignored[list(incomplete)] = False
        rows = shrunk_together(self.parts.map(partial(_condensed_part, list(discrete), ignored)), condensed, most_bytes)
        codes = np.zeros((np.count_nonzero(~self.is_continuous), len(rows.weights)), np.int16)
        codes[list(discrete)] = rows.codes
        return rows._replace(codes=codes)

    @cached_property
    def _finest(self) -> tuple[Groups, Codes] | None:
        """The statistics and states of each configuration of all discrete variables, if they are less than the rows."""
        if self.summary is None:
            return None
        codes, numbers, weights = self.summary
        kept, tabulate = weights > 0, None if self.covariances is None else True
        if not len(codes):
            finest, present = gather(numbers, weights, tabulate=tabulate), np.array([0])
        else:
            cells = row_numbers(codes)
            rows = np.flatnonzero(kept)[examples(cells[kept])]
            size = len(rows) * len(numbers) ** 2
            if not len(rows) or (not tabulate and size > min(numbers.size, MOST_PRODUCTS)):
                return None
            finest, present, codes = gather(numbers, weights, cells, tabulate=True), cells[rows], codes[:, rows]
        if self.covariances is not None:
            finest = finest._replace(products=finest.products + self.covariances[present])
        return finest, codes

    def without_regimes(self, regimes: Sequence[int]) -> Self:
        return self._with_parts(self.parts.derived(partial(RowsPart.without_regimes, regimes=regimes)))

    def with_rows(self, codes: Codes, numbers: Floats, weights: Floats, covariances: Floats | None = None) -> Self:
        """Return other rows of the same variables, which are complete and in these units already."""
        other = self._with_parts(Kept.of(RowsPart(codes, weights, numbers)))
        other.count, other.covariances, other.incomplete = len(weights), covariances, np.zeros_like(self.incomplete)
        return other

    def without_rows(self, shifts: Floats, scales: Floats) -> Self:
        """Return these variables in other units, with no rows until `with_rows` gives them some."""
        codes = np.zeros((np.count_nonzero(~self.is_continuous), 0), np.int16)
        other = self.with_rows(codes, np.zeros((len(shifts), 0)), np.zeros(0))
        other.shifts, other.scales = shifts, scales
        return other

    def _with_parts(self, parts: Kept[RowsPart]) -> Self:
        other = copy.copy(self)
        for cached in ("discrete", "summary", "_finest", "_known"):
            vars(other).pop(cached, None)
        other.parts, other.total = parts, math.fsum(parts.map(lambda part: part.cases.sum()))
        return other

    @cached_property
    def _known(self) -> dict[tuple[int, ...], Groups]:
        return {}


def _working_copy(discrete: Flags, in_order: bool, part: RowsPart) -> RowsPart:
    """Copy the rows that have weight. A whole table is put `in_order`, so that the order it came in changes no bit."""
    codes, weights = part.codes[discrete], part.cases
    rows = _canonical_order(codes, part.numbers, weights) if in_order else np.flatnonzero(weights)
    numbers = np.empty((len(part.numbers), len(rows)))
    for column, out in zip(part.numbers, numbers, strict=True):
        if len(rows) >= WORTH_PREFETCHING:
            column.max()  # One pass in order fills the cache, and then the jumps below are three times as quick.
        column.take(rows, out=out, mode="clip")  # Any other mode goes through a buffer.
    return RowsPart(codes.take(rows, 1), weights[rows], numbers, None if part.regimes is None else part.regimes[rows])


def _canonical_order(codes: Codes, numbers: Sequence[Floats] | Floats, weights: Floats) -> Ints:
    """Return the rows that have weight, in an order that follows from their values."""
    order = np.argsort(numbers[0])
    first = numbers[0][order]
    if not (first[1:] > first[:-1]).all():
        keys = np.zeros(len(weights), np.uint64)
        for column in (*codes, *numbers, weights):
            keys ^= np.ascontiguousarray(column, np.float64).view(np.uint64)
            keys ^= keys >> np.uint64(32)
            keys *= np.uint64(0x9E3779B97F4A7C15)
        order = np.argsort(keys)
    return order if np.count_nonzero(weights) == len(weights) else order[weights[order] > 0]


def _first_look(part: RowsPart) -> tuple[Floats, Floats, Flags, float, Floats, Floats]:
    """Return each number's range; which lines have missing values; the cases; and each number's cases and sum."""
    numbers, weights = np.asarray(part.numbers), part.cases
    total, low, high = float(weights.sum()), numbers.min(axis=1, initial=np.inf), numbers.max(axis=1, initial=-np.inf)
    incomplete = np.append(part.codes.min(axis=1, initial=0) < 0, np.isnan(low))
    seen = np.full(len(numbers), total)
    if incomplete.any() or not len(weights):
        low, high = (end.reduce(numbers, axis=1, initial=np.nan) for end in (np.fmin, np.fmax))
        seen, numbers = ~np.isnan(numbers) @ weights, np.nan_to_num(numbers)
    with np.errstate(over="ignore", invalid="ignore"):  # Numbers that are too large are refused by their range.
        return low, high, incomplete, total, seen, numbers @ weights


def _in_place(operation: np.ufunc, by: Floats, part: RowsPart) -> RowsPart:
    operation(part.numbers, by[:, None], out=np.asarray(part.numbers))
    return part


def _squares(has_missing: bool, part: RowsPart) -> Floats:
    numbers, weights = np.nan_to_num(part.numbers) if has_missing else np.asarray(part.numbers), part.cases
    return np.einsum("ij,ij->i", numbers, numbers if (weights == 1).all() else numbers * weights)  # type: ignore[no-any-return]


def _condensed_part(discrete: list[int], ignored: Flags, part: RowsPart) -> MixedRows:
    kept = np.flatnonzero(part.cases)
    numbers = np.take(part.numbers, kept, axis=1)
    numbers[ignored] = 0.0
    return condensed(MixedRows(part.codes[discrete].take(kept, 1), numbers, part.cases[kept]))
