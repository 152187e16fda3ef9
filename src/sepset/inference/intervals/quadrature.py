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
from sepset.model.equations.evaluation import Rows, evaluate, law_of, parameters
from sepset.model.equations.functions import COMPARISONS, special
from sepset.model.equations.syntax import Term
from sepset.runtime.arrays import Floats, Ints

SCORES = np.linspace(-36, 36, 289)
PARTS = 48  # Of the stretch between two scores.
FARTHEST, NEAREST = 1e140, 1e-140
SYMMETRIC = 1e-7  # A mean below this share of the mean size is rounding.
FLAT = 1e-6  # What a tail adds must fall at least as this power of its probability.
MOST_BENT = 0.002  # A monomial that bends more within the intervals, as a share of its mean size, has a pole or a jump.
NEAR_END, FAR_SCORE = 1e-9, 4  # So near an end of the range, the distance from it has few digits left.


class Quadrature:
    """Thousands of intervals of a distribution whose parameters are numbers, with their probabilities.

    Findings weigh the values by a `log_likelihood`, which may jump at the `breaks`.
    """

    @np.errstate(all="ignore")
    def __init__(
        self, term: Term, log_likelihood: Callable[[Floats], Floats] = np.zeros_like, breaks: Iterable[float] = ()
    ) -> None:
        self._term, self._log_likelihood, self._breaks = term, log_likelihood, [*breaks]
        self._law, self._numbers = law_of(term), [np.atleast_1d(own) for own in parameters(term, Rows({}, 1))]
        marks, (low, high) = self._quantiles(), self._law.ends(*self._numbers)
        is_at_end = np.minimum(marks - low, high - marks) < NEAR_END * np.abs(marks)
        marks = np.append(marks[~is_at_end | (np.abs(SCORES) < FAR_SCORE)], self._breaks)
        marks = np.unique(marks[(np.abs(marks) < FARTHEST) & (np.abs(marks) > NEAREST)])
        self._points = np.append(_within(marks, np.arange(4 * PARTS) / (4 * PARTS)), marks[-1])
        """Each cut, and the quarters of the interval after it."""
        self._cuts = self._points[::4]
        scores = self._scores(self._cuts)
        self._tails = special().ndtr([scores, -scores[::-1]])
        """The probability beyond each cut, from the lower end inwards, and from the upper."""
        below, above = np.diff(self._tails)
        self._masses = np.where(scores[1:] < 0, below, above[::-1]).clip(0)
        logs = log_likelihood(self._points)
        self._log_likelihoods = logs - np.max(logs[2::4] + np.log(self._masses))
        self._total = self._integral("", frozenset())[0]

    @np.errstate(all="ignore")
    def mean(self, name: str, monomial: Monomial) -> tuple[float, float]:
        """Return the mean of a monomial in the variable `name`, and of its size; NaN if they cannot be told."""
        jumps = self._jumps(name, monomial)
        own = Quadrature(self._term, self._log_likelihood, self._breaks + jumps) if jumps else self
        mean, size = own._integral(name, monomial)
        return mean / own._total, size / own._total

    def _jumps(self, name: str, monomial: Monomial) -> list[float]:
        """Return the values at which a comparison turns. Two may lie within one interval."""
        rows, found = Rows({name: self._cuts}, len(self._cuts), lenient=True), []
        for test in (part for term, _ in monomial for part in term.walk() if part.kind in COMPARISONS):
            gaps = np.broadcast_to(evaluate(test.parts[0], rows) - evaluate(test.parts[1], rows), rows.count)
            at = np.flatnonzero(np.diff(gaps > 0))
            found += (self._cuts[at] - gaps[at] * np.diff(self._cuts)[at] / np.diff(gaps)[at]).tolist()
        return found if len(found) <= len(SCORES) else []

    def _integral(self, name: str, monomial: Monomial) -> tuple[float, float]:
        signs, logs = signs_and_logs(monomial, Rows({name: self._points}, len(self._points), lenient=True))
        signs, logs = signs * (self._log_likelihoods > -math.inf), logs + self._log_likelihoods
        before, parts, after = (signs[at::4] * np.exp(logs[at::4] + np.log(self._masses)) for at in (1, 2, 3))
        ends = [self._beyond(self._tails[side], signs[::step], logs[::step]) for side, step in enumerate((4, -4))]
        bends = np.abs((before + after) / 2 - parts).sum()
        if math.isfinite(sum(ends)) and not bends <= MOST_BENT * np.abs(parts).sum() < math.inf:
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
