"""The posterior of a continuous variable as the probabilities of intervals, even within each."""

import math
from typing import NamedTuple, Self

import numpy as np

from sepset.inference.hybrid.posteriors import ContinuousMarginal, checked_range, mixed_moments
from sepset.inference.hybrid.sampled import with_errors
from sepset.inference.intervals.cells import Cells
from sepset.inference.intervals.splitting import shares_of, sides_without_mean
from sepset.runtime.arrays import Floats, frozen
from sepset.runtime.options import proper_fraction

FAR_TAIL, POWER_LEEWAY = 1e-9, 0.02  # A moment is infinite if, this far out, the tail falls too slowly for it.
STEADY = 1.07
MEAN_LEEWAY = 0.015  # Intervals that miss the mean by more have not measured their far tail.
LOST_TAIL = 1e-18  # A tail that stops after so little has only outrun its parents' intervals.
HEAVY_TAIL, MOST_BEYOND = 1e-5, 0.05  # A tail is heavy if more of the variance lies beyond this probability.
UNSEEN_TAIL, MOST_UNSEEN = 1e-8, 0.05  # And intervals cannot give the variance if more lies beyond this one,
MOST_FAR = 0.4  # or this much beyond the first;
WIDE_SPAN = 50  # unless it is all from distances within this ratio, as that of a rare event is.


class Moments(NamedTuple):
    """A mean and a variance that were found without the far intervals. The mean is None if it was not."""

    mean: float | None
    variance: float
    mean_error: float
    sd_error: float


class Histogram(ContinuousMarginal):
    """Intervals from `lows` to `highs`, with their `masses`. A value with a probability of its own has no width."""

    __slots__ = (
        "_excess", "_step", "has_doubtful_sd", "has_heavy_tail", "highs", "holds_its_moments", "lows", "masses",
        "open_ends", "standard_errors",
    )  # fmt: skip

    def __init__(
        self,
        variable: str,
        cells: Cells,
        masses: Floats,
        rough: Self | None = None,
        known: Moments | None = None,
    ) -> None:
        """Its `standard_errors` are how far the `mean` and the `sd` lie from those of a `rough` one."""
        kept = masses > 0
        self.lows, self.highs = (frozen(ends[kept]) for ends in cells.ranges)
        self.masses = frozen(masses[kept] / masses.sum())
        self._step = float(cells.whole)
        spreads = ((self.highs - self.lows + self._step) ** 2 - self._step) / 12
        mean, variance = mixed_moments(self.masses, (self.lows + self.highs) / 2, spreads)
        super().__init__(variable, float(mean), float(variance))
        self.open_ends = (cells.is_open & kept[[0, -1]]) | (self.masses[[0, -1]] < LOST_TAIL)
        """Whether its first and its last interval stand for an endless tail."""
        self._excess = 0.0
        has_no_mean = dict(zip((-1, 1), sides_without_mean(cells, masses), strict=True))
        for sign in np.array([-1, 1])[self.open_ends | list(has_no_mean.values())].tolist():
            more_mean, more_variance = (math.inf, math.inf) if has_no_mean[sign] else self._beyond_the_end(sign)
            self.mean, self.variance = self.mean + sign * more_mean, self.variance + more_variance
            self._excess = more_mean if sign > 0 else 0.0
        moves = {} if rough is None else {"mean": abs(self.mean - rough.mean), "sd": abs(self.sd - rough.sd)}
        far, unseen, has_long_tail = self._sources_of_variance()
        self.has_heavy_tail = far > MOST_BEYOND
        is_unresolved = self.variance == math.inf or (has_long_tail and (unseen > MOST_UNSEEN or far > MOST_FAR))
        self.has_doubtful_sd = not known and is_unresolved and not self._surely_lacks_variance()
        """Whether the standard deviation turns on a part of the tail that the intervals hardly reach."""
        if known:
            self.variance, moves["sd"] = known.variance, known.sd_error
            if known.mean is not None:
                if not math.isclose(self.mean, known.mean, rel_tol=MEAN_LEEWAY) and self._leans_upwards():
                    self._excess = known.mean - float(mean)
                self.mean, moves["mean"] = known.mean, known.mean_error
        elif moves and self.has_heavy_tail:  # Both histograms may miss the same far part.
            moves["sd"] += self.sd * unseen
        self.holds_its_moments = math.isclose(variance, self.variance, rel_tol=MOST_BEYOND)
        """Whether the intervals alone have its mean and variance, with no tail beyond them."""
        self.standard_errors = {label: move for label, move in moves.items() if math.isfinite(move)}

    @property
    def is_whole(self) -> bool:
        """Whether its values are whole numbers."""
        return bool(self._step)

    def summary(self, level: float = 0.95) -> list[tuple[str, str]]:
        return with_errors(super().summary(level), self.standard_errors)

    def mean_beyond(self, share: float) -> float:
        tail = 1 - proper_fraction("share", share)
        inside = np.clip(tail - (np.cumsum(self.masses[::-1])[::-1] - self.masses), 0, self.masses)
        means = self.highs - (self.highs - self.lows) * inside / self.masses / 2
        return math.inf if self.mean == math.inf else float((means @ inside + self._excess) / tail)

    def _sources_of_variance(self) -> tuple[float, float, bool]:
        """Return the variance's shares in the far and the unseen tails, and whether a tail with no near end has it."""
        distances = np.abs((self.lows + self.highs) / 2 - self.quantile(0.5))
        shares, order = shares_of(self.masses * distances**2), np.argsort(distances)
        tails = np.minimum(np.cumsum(self.masses), np.cumsum(self.masses[::-1])[::-1])
        far, unseen = (float(shares[tails < own].sum()) for own in (HEAVY_TAIL, UNSEEN_TAIL))
        nearest, farthest = np.interp([0.01, 0.99], np.cumsum(shares[order]), distances[order])
        is_spread = shares[self.lows < self.highs].sum() > MOST_BEYOND and farthest > WIDE_SPAN * nearest > 0
        goes_on = self.masses[order[-1]] < UNSEEN_TAIL or self.open_ends[int(order[-1] > 0)]
        return far, unseen, bool(is_spread and goes_on)

    def _leans_upwards(self) -> bool:
        """Say whether the far tail is on the upper side alone, and holds much of the mean."""
        parts = self.masses * np.abs((self.lows + self.highs) / 2 - self.quantile(0.5))
        lower, upper = (parts[::way] @ (np.cumsum(self.masses[::way]) < HEAVY_TAIL) for way in (1, -1))
        is_unexplored = self.open_ends[0] and self.masses[0] > UNSEEN_TAIL
        return bool(not is_unexplored and upper > 100 * lower and upper > MOST_BEYOND * parts.sum())

    def _surely_lacks_variance(self) -> bool:
        powers = (self._steady_power(sign) or math.inf for sign in (-1, 1))
        return self.variance == math.inf and (not math.isfinite(self.mean) or min(powers) < 2 - POWER_LEEWAY)

    def _beyond_the_end(self, sign: int) -> tuple[float, float]:
        """Return what an endless tail adds to the mean and the variance, if it goes on falling as a power."""
        if (power := self._tail_power(sign)) == math.inf:
            return 0.0, 0.0
        end, median = -(sign > 0), self.quantile(0.5)
        near, far = sorted(abs(float(edges[end]) - median) for edges in (self.lows, self.highs))
        extra = [
            near**order * power / (power - order) - ((near + far) / 2) ** order
            if power >= order + POWER_LEEWAY
            else math.inf
            for order in (1, 2)
        ]
        return float(self.masses[end] * max(extra[0], 0)), float(self.masses[end] * max(extra[1], 0))

    def _tail_power(self, sign: int) -> float:
        """Return the power of the distance by which the probability falls, far out on one side."""
        # A steady power is believed where the intervals are still fine. Otherwise two far stretches must both fall
        # slowly: one alone may show only a parent's last interval, or the gap before a rare branch.
        if power := self._steady_power(sign):
            return power
        if (last := self.masses[-(sign > 0)]) > FAR_TAIL:
            return math.inf
        near = max(100 * last, FAR_TAIL)
        return float(self._powers(sign, FAR_TAIL / 1e4, near, 1000 * near).max())

    def _steady_power(self, sign: int) -> float | None:
        early = self._powers(sign, 1e-8, 1e-6, 1e-4)
        return float(early[0]) if early.max() < STEADY * early.min() else None

    def _powers(self, sign: int, *tails: float) -> Floats:
        """Return the powers over the two stretches between three tail probabilities."""
        beyond, inner = np.cumsum(self.masses[::-sign]), (self.lows if sign > 0 else self.highs)[::-sign]
        places = (np.searchsorted(beyond, tails) - [1, 0, 0]).clip(0, len(beyond) - 1)
        distances = np.abs(inner[places] - self.quantile(0.5))
        if beyond[0] > tails[1] or not distances[0] > 2 * distances[1] > 4 * distances[2] > 0:
            return np.full(2, math.inf)
        return np.asarray(np.diff(np.log(beyond[places])) / -np.diff(np.log(distances)))

    def probability(self, low: float = -math.inf, high: float = math.inf) -> float:
        low, high = checked_range(low, high)
        shares = self._shares(np.array([math.nextafter(low, -math.inf), high]))
        return float((shares[1] - shares[0]) @ self.masses)

    def _shares(self, values: Floats) -> Floats:
        """Return [value, interval]: the share of each interval that is at most each value."""
        values, widths = (np.floor(values) if self._step else values)[..., None], self.highs - self.lows + self._step
        with np.errstate(all="ignore"):
            return np.where(values >= self.highs, 1.0, np.fmax((values - self.lows + self._step) / widths, 0))

    def _cdf(self, values: Floats) -> Floats:
        return np.asarray(np.minimum(self._shares(values) @ self.masses, 1))

    def _density(self, values: Floats) -> Floats:
        inside = (values[..., None] >= self.lows) & (values[..., None] <= self.highs)
        if self._step:
            return np.where(inside.any(axis=-1) & (values == np.floor(values)), np.inf, 0.0)
        with np.errstate(divide="ignore"):
            return np.asarray(np.where(inside, self.masses / (self.highs - self.lows), 0).max(axis=-1))

    def _quantiles(self, shares: Floats) -> Floats:
        below = np.cumsum(self.masses)
        at = np.where(shares < 1, np.searchsorted(below, shares), len(below)).clip(max=len(below) - 1)
        along = np.where(shares < 1, 1 - (below[at] - shares) / self.masses[at], 1).clip(0, 1)
        values = self.lows[at] + along * (self.highs[at] - self.lows[at] + self._step)
        return np.asarray(np.maximum(np.ceil(values - 1), self.lows[at]) if self._step else values)
