"""The sum of a number of independent losses, as a distribution whose parameter is that number.

Sums are convolved from their halves, and kept as their quantiles at fixed normal scores. Only a few counts in each
doubling are worked out. Between those, positive quantiles follow a power of the count. Others, less a usual loss for
each count, are linear in its square root.
"""

from collections.abc import Callable
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from sepset.inference.intervals.cells import Cells
from sepset.inference.intervals.histogram import Histogram
from sepset.inference.intervals.kernels import spread_ranges
from sepset.model.equations.distributions import Law
from sepset.model.equations.functions import special
from sepset.model.equations.syntax import NUMBER, OVER, Term
from sepset.runtime.arrays import Floats

SCORES = np.concatenate([np.arange(-6, -3, 0.25), np.arange(-3, 7.51, 0.0625)])
LAYERS = np.searchsorted(SCORES, [-6, 2.5, 4, 5.5, 7.5])
LEADING_BITS, MOST_COUNTED = 3, 4096
# Which parameter of a distribution stretches it, and which moves it.
SCALES = {
    "Exponential": 0,
    "Gamma": 1,
    "Gumbel": 1,
    "Logistic": 1,
    "Normal": 1,
    "Pareto": 1,
    "StudentT": 2,
    "Weibull": 0,
}
PLACES = {"Gumbel": 0, "Logistic": 0, "Lognormal": 0, "Normal": 0, "StudentT": 1}


class Losses(NamedTuple):
    """The `share` of the losses that are not 0, and the `law` of the sum of a number of those, or their one value."""

    share: float
    law: Law | None
    only_value: float = 0.0


def losses_of(cells: Cells, masses: Floats, moments: tuple[float, float] | None) -> Losses:
    """Return what a sum needs to know of a loss with these intervals. A heavy tail has its mean and variance given."""
    is_zero = cells.is_point & (cells.ranges[1] == 0)
    if not (rest := np.where(is_zero, 0, masses)).any():
        return Losses(1.0, None)
    loss, share = Histogram("", cells, rest), min(float(rest.sum()), 1.0) if masses[is_zero].any() else 1.0
    if loss.lows[0] == loss.highs[-1]:
        return Losses(share, None, float(loss.lows[0]))
    if moments:
        mean, variance = moments
        moments = mean / share, (variance + mean**2) / share - (mean / share) ** 2
    return Losses(share, Sums(loss).law._replace(per_unit=moments))


def factored(loss: Term, is_unknown: Callable[[Term], bool]) -> tuple[Term | None, Term, Term | None]:
    """Write a loss as scale * rest + shift, so that the rest mentions no unknown number, where that can be done.

    >>> from sepset.model.equations.syntax import parse
    >>> scale, rest, shift = factored(parse("Lognormal(m, 2)"), lambda term: "'m'" in repr(term))
    >>> scale.kind, [part.value for part in rest.parts], shift
    ('Exp', [0.0, 2.0], None)
    """
    kind, parts, zero, one = loss.kind, list(loss.parts), Term(NUMBER, value=0.0), Term(NUMBER, value=1.0)
    if not is_unknown(loss):
        return None, loss, None
    if not loss.is_random:
        return None, zero, loss
    scale = shift = None
    if kind in ("*", "+"):
        drawn, shared = [own for own in parts if own.is_random], [own for own in parts if not own.is_random]
        if len(drawn) == 1 and drawn[0].kind != OVER:
            scale, rest, shift = factored(drawn[0], is_unknown)
        else:
            rest = Term(kind, (one, *drawn) if kind == "*" else tuple(drawn))
        if kind == "+":
            return scale, rest, Term("+", (zero, *shared, shift or zero))
        return Term("*", (scale or one, *shared)), rest, shift and Term("*", (shift, *shared))
    if any(own.is_random for own in parts):
        return None, loss, None
    if kind in SCALES and len(parts) > (place := SCALES[kind]):
        scale, parts[place] = parts[place], one
        scale = Term("*", (one, Term(OVER, (scale,)))) if kind == "Exponential" else scale
    if kind in PLACES and len(parts) > (place := PLACES[kind]):
        shift, parts[place] = parts[place], zero
    if kind == "Lognormal":
        scale, shift = Term("Exp", (loss.parts[0],)), None
    return scale, Term(kind, tuple(parts)), shift


class _Sum(NamedTuple):
    lows: Floats
    highs: Floats
    masses: Floats
    quantiles: Floats


class Sums:
    """The sums of one or more losses."""

    def __init__(self, loss: Histogram) -> None:
        self._below = special().ndtr(SCORES)
        self._masses = np.diff(np.where(SCORES > 0, -special().ndtr(-SCORES), self._below)) + np.diff(SCORES > 0)
        self._known = {1: _Sum(loss.lows, loss.highs, loss.masses, loss.quantile(self._below))}
        self._counted: dict[int, Floats] = {}
        if loss.is_whole and (span := loss.highs[-1] - loss.lows[0]) < MOST_COUNTED:
            self._counted[1] = np.diff(loss.cdf(loss.lows[0] + np.arange(-1, span + 1)))
        self._loss = loss

    @property
    def law(self) -> Law:
        """A count of 0 is not allowed: its sum is a point."""
        functions = self._draw, self._log_density, self._score, self._ends
        return Law(1, 1, "", lambda count: count > 0, *functions, counts=self._loss.is_whole)

    def _ends(self, counts: Floats) -> tuple[Any, Any]:
        return counts * self._loss.lows[0], counts * self._loss.highs[-1]

    def _draw(self, random: Any, rows: int, counts: Floats) -> Floats:
        values, scores = np.empty(rows), random.standard_normal(rows)
        for count in np.unique(counts):
            values[counts == count] = np.interp(scores[counts == count], SCORES, self._quantiles(int(count)))
        return values

    def _score(self, values: Floats, counts: Floats) -> Floats:
        values = np.broadcast_to(values, np.broadcast_shapes(np.shape(values), counts.shape))
        scores = np.empty(values.shape)
        for at, count in enumerate(counts.tolist()):
            if self._counted and len(self._counted[1]) * count < MOST_COUNTED:
                masses = self._whole_sum(int(count))
                below, above = np.append(0, np.cumsum(masses)), np.append(np.cumsum(masses[::-1])[::-1], 0)
                places = (np.floor(values[..., at]) - int(count) * self._loss.lows[0] + 1).clip(0, len(masses))
                own = np.where(below < 0.5, special().ndtri(below), -special().ndtri(above))
                scores[..., at] = own[places.astype(np.int64)]
            else:
                scores[..., at] = np.interp(values[..., at], self._quantiles(int(count)), SCORES, -np.inf, np.inf)
        return scores

    def _whole_sum(self, count: int) -> Floats:
        """Return the probability of each value of a short sum of whole numbers, from the lowest."""
        if count not in self._counted:
            self._counted[count] = np.convolve(self._whole_sum(count // 2), self._whole_sum(count - count // 2))
        return self._counted[count]

    def _log_density(self, values: Floats, counts: Floats) -> Floats:
        reach = 1e-7 * np.abs(values) + 1e-300
        low, high = self._score(values - reach, counts), self._score(values + reach, counts)
        return np.asarray(
            np.nan_to_num(np.log((high - low) / (2 * reach)) - (low**2 + np.log(2 * np.pi)) / 2, nan=-np.inf)
        )

    def _quantiles(self, count: int) -> Floats:
        step = 1 << max(count.bit_length() - LEADING_BITS, 0)
        below = count // step * step
        if below == count:
            return self._sum(count).quantiles
        near, far = (self._sum(own).quantiles for own in (below, below + step))
        if near[0] > 0:  # Under a heavy tail they grow as a high power of the count.
            return np.asarray(near * (far / near) ** (np.log(count / below) / np.log1p(step / below)))
        along = (count**0.5 - below**0.5) / ((below + step) ** 0.5 - below**0.5)
        usual = np.interp(0, SCORES, near) / below
        near, far = near - below * usual, far - (below + step) * usual
        return np.asarray(count * usual + near + along * (far - near))

    def _sum(self, count: int) -> _Sum:
        if count not in self._known:
            last = count & -count
            part = count // 2 if last == count else last
            self._known[count] = self._added(self._sum(part), self._sum(count - part))
        return self._known[count]

    def _added(self, first: _Sum, second: _Sum) -> _Sum:
        corners = [np.add.outer(one, other).ravel() for one in first[:2] for other in second[:2]]
        weights, middles = np.outer(first.masses, second.masses).ravel(), (corners[0] + corners[3]) / 2
        order = np.argsort(middles)
        rough = np.interp(self._below, np.cumsum(weights[order]), middles[order])
        cuts = np.unique([corners[0].min(), *rough, corners[3].max()])
        masses = np.zeros(len(cuts) + 1)
        spread_ranges(np.column_stack(corners), weights, cuts, masses, np.zeros(len(weights), np.int64))
        below, above = np.cumsum(masses)[:-1], np.cumsum(masses[::-1])[-2::-1]
        scores = np.where(below < 0.5, special().ndtri(below), -special().ndtri(above)).clip(-9, 9)
        quantiles = np.interp(SCORES, scores, cuts)
        # Even intervals overstate a falling tail, and each doubling would add to that. The mean is known, layer by
        # layer: one correction for all would make the body pay for the error of a heavy tail.
        found = _Sum(quantiles[:-1], quantiles[1:], self._masses, quantiles)
        for high, low in pairwise(quantiles[LAYERS][::-1]):
            layer = quantiles.clip(low, high) - low
            mean, wanted = self._masses @ (layer[:-1] + layer[1:]) / 2, weights @ (middles.clip(low, high) - low)
            quantiles -= layer * (1 - wanted / mean if mean else 0)
        return found
