"""The mean of a monomial in one variable that follows a distribution, out to probabilities of 1e-280.

A tail that is still not spent there is taken to go on as a power of its probability, which may make the mean infinite.

>>> from sepset.model.equations.syntax import parse
>>> round(Quadrature(parse("Pareto(2.01, 1)")).mean("x", frozenset([(parse("x"), 2)]))[0])
201
"""

import math
from collections.abc import Callable, Iterable

import numpy as np

from sepset.inference.intervals.monomials import Monomial, signs_and_logs
from sepset.model.equations.evaluation import Rows, law_of, parameters
from sepset.model.equations.functions import special
from sepset.model.equations.syntax import Term
from sepset.runtime.arrays import Floats, Ints

SCORES = np.linspace(-36, 36, 289)
PARTS = 48  # Of the stretch between two scores.
FARTHEST, NEAREST = 1e140, 1e-140
SYMMETRIC = 1e-7  # A mean below this share of the mean size is rounding.
FLAT = 1e-6  # What a tail adds must fall at least as this power of its probability.
MOST_UNEVEN = 0.2  # A monomial that changes more within the intervals, as a share of its mean size, has a pole.


class Quadrature:
    """Thousands of intervals of a distribution whose parameters are numbers, with their probabilities.

    Findings weigh the values by a `log_likelihood`, which may jump at the `breaks`.
    """

    @np.errstate(all="ignore")
    def __init__(
        self, term: Term, log_likelihood: Callable[[Floats], Floats] = np.zeros_like, breaks: Iterable[float] = ()
    ) -> None:
        self._law, self._numbers = law_of(term), [np.atleast_1d(own) for own in parameters(term, Rows({}, 1))]
        marks = np.append(self._quantiles(), [*breaks])
        marks = np.unique(marks[(np.abs(marks) < FARTHEST) & (np.abs(marks) > NEAREST)])
        points = np.append(_within(marks, np.arange(2 * PARTS) / (2 * PARTS)), marks[-1])
        self._cuts, self._middles = points[::2], points[1::2]
        scores = self._scores(self._cuts)
        self._tails = special().ndtr([scores, -scores[::-1]])
        """The probability beyond each cut, from the lower end inwards, and from the upper."""
        below, above = np.diff(self._tails)
        self._masses = np.where(scores[1:] < 0, below, above[::-1]).clip(0)
        logs = log_likelihood(points)
        self._log_likelihoods = logs - np.max(logs[1::2] + np.log(self._masses))
        self._total = self._integral("", frozenset())[0]

    @np.errstate(all="ignore")
    def mean(self, name: str, monomial: Monomial) -> tuple[float, float]:
        """Return the mean of a monomial in the variable `name`, and of its size; NaN if they cannot be told."""
        mean, size = self._integral(name, monomial)
        return mean / self._total, size / self._total

    def _integral(self, name: str, monomial: Monomial) -> tuple[float, float]:
        def at(values: Floats, log_likelihoods: Floats) -> tuple[Floats, Floats]:
            signs, logs = signs_and_logs(monomial, Rows({name: values}, len(values), lenient=True))
            return signs * (log_likelihoods > -math.inf), logs + log_likelihoods

        signs, logs = at(self._middles, self._log_likelihoods[1::2])
        cut_signs, cut_logs = at(self._cuts, self._log_likelihoods[::2])
        log_masses = np.log(self._masses)
        parts = signs * np.exp(logs + log_masses)
        ends = [self._beyond(self._tails[side], cut_signs[::way], cut_logs[::way]) for side, way in enumerate((1, -1))]
        steps = np.abs(cut_signs[1:] * np.exp(cut_logs[1:] + log_masses) - parts)
        if math.isfinite(sum(ends)) and not steps.sum() <= MOST_UNEVEN * np.abs(parts).sum() < math.inf:
            return math.nan, math.nan
        mean, size = float(parts.sum() + sum(ends)), float(np.abs(parts).sum() + np.abs(ends).sum())
        return 0.0 if abs(mean) < SYMMETRIC * size else mean, size

    @staticmethod
    def _beyond(tails: Floats, signs: Floats, logs: Floats) -> float:
        """Return what lies beyond the first cut, given the monomial at the cuts from there inwards."""
        inner = min(4 * PARTS, len(tails) // 4)
        if tails[0] == 0 or logs[0] == -math.inf:
            return 0.0
        rate = 1 - max(logs[0] - logs[inner], 0) / np.log(tails[inner] / tails[0]) if signs[inner] else 1.0
        return float(signs[0] * (np.exp(logs[0] + np.log(tails[0])) / rate if rate > FLAT else math.inf))

    def _scores(self, values: Floats) -> Floats:
        return np.ravel(self._law.score(values[:, None], *self._numbers))

    def _quantiles(self) -> Floats:
        """Return the values at the `SCORES`, by bisection on the floats in their order."""

        def values(places: Ints) -> Floats:
            return np.asarray(np.copysign(np.abs(places).view(np.float64), places))

        highs = np.full(len(SCORES), FARTHEST).view(np.int64)
        lows = -highs
        for _ in range(64):
            middles = (lows >> 1) + (highs >> 1)
            is_below = self._scores(values(middles)) < SCORES
            lows, highs = np.where(is_below, middles, lows), np.where(is_below, highs, middles)
        return values(highs)


def _within(marks: Floats, shares: Floats) -> Floats:
    """Return points between each mark and the next: at even ratios, or at even steps round zero."""
    starts, ends = marks[:-1, None], marks[1:, None]
    by_ratio = starts * np.abs(ends / starts) ** shares
    is_round_zero = np.convolve(np.diff(marks > 0), np.ones(3))[1:-1, None] > 0
    return np.where(is_round_zero, starts + (ends - starts) * shares, by_ratio).ravel()
