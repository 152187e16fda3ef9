"""Quick tests of whether a table of measurements is linear Gaussian, or at least linear.

If it is, each column is normal, and what a straight line in one column leaves of another is independent of the first.
So two kinds of statistic are standard normal: the means of sin(t x) and cos(t x) of each standardised column, less
their normal values; and the partial correlations of x² and x³ with every other column, given x. The table fails if
any is beyond Bonferroni's limit for them all.

Whatever the shape of its noise, in a linear model what a variable's parents leave of it is independent of all that it
does not cause. That is tested in the same way, for the residual and its size against a cubic in each such variable.

>>> x, noise = np.random.default_rng(0).normal(size=(2, 500))
>>> no_states = np.zeros((0, 500), np.int16)
>>> [is_linear_gaussian(Moments.of("XY", [(), ()], no_states, [x, y + noise])) for y in (2 * x, x * x)]
[True, False]
"""

import math
from collections.abc import Iterator, Sequence
from statistics import NormalDist

import numpy as np

from sepset.learning.statistics.moments import Moments
from sepset.learning.statistics.rows import spaced_rows
from sepset.runtime.arrays import Flags, Floats
from sepset.runtime.threads import chunks

FALSE_ALARMS = 1e-4  # The share of linear Gaussian tables that may fail each kind of statistic.
FREQUENCY = 1.5  # The t above.
MOST_CELLS, MOST_PRODUCTS = 2**18, 2**25  # The tests see so large a sample,
FEWEST_ROWS = 400  # but at least this many rows.
CLIPPED_AT = 2.5  # Standard deviations. Long tails would make the statistics far from normal.
MOST_PAIRED = 256  # In a wider table, columns are paired within groups of this many.
CELLS_IN_CACHE = 2**15


def is_linear_gaussian(moments: Moments) -> bool:
    """Say whether all variables are continuous, and the rows give no proof against a joint normal distribution."""
    if not moments.is_continuous.all():
        return False
    size, (numbers, weights) = len(moments.names), _some_rows(moments)
    # With nothing missing, one line of shares serves every column.
    seen = ~np.isnan(numbers) * weights if moments.has_missing else weights[None]
    shares = seen / np.maximum(seen.sum(axis=1, keepdims=True), 1e-300)
    values = np.nan_to_num(numbers, copy=False) if moments.has_missing else numbers
    for some, own in _in_blocks(values, shares):
        values[some] = _standardised(values[some], own)
    varies = values.any(axis=1)
    if not varies.all():
        values, shares = values[varies], shares[varies] if len(shares) > 1 else shares
    limit = _limit(2 * size)
    if any(_marginal_statistics(values[some], own).max() > limit for some, own in _in_blocks(values, shares)):
        return False
    groups = [slice(first, first + MOST_PAIRED) for first in range(0, len(values), MOST_PAIRED)]
    limit = _limit(2 * size * min(size, MOST_PAIRED))
    return all(_curvature(values[group], shares[group] if len(shares) > 1 else shares) <= limit for group in groups)


def with_dependent_noise(moments: Moments, graph: Sequence[Sequence[int]], unaffected: Flags) -> Flags:
    """Return for each child whether a straight line in its parents leaves noise that depends on `unaffected[child]`.

    The table must be complete, and all numbers.
    """
    numbers, weights = _some_rows(moments)
    shares = weights[None] / weights.sum()
    values = _standardised(numbers, shares)
    products, noise = (values * shares) @ values.T, values.copy()
    for child, parents in enumerate(map(list, graph)):
        noise[child] -= (
            np.linalg.lstsq(products[np.ix_(parents, parents)], products[parents, child])[0] @ values[parents]
        )
    noise, values = (one.clip(-CLIPPED_AT, CLIPPED_AT) for one in (_standardised(noise, shares), values))
    sides = [_standardised(one, shares) * shares for one in (noise, abs(noise))]
    limit = _limit(6 * max(int(unaffected.sum()), 1)) * math.sqrt(shares[0] @ shares[0])
    curves = _cubic(_standardised(values, shares), shares)
    failed = [((abs(side @ curve.T) > limit) & unaffected).any(axis=1) for side in sides for curve in curves]
    return np.any(failed, axis=0)  # type: ignore[no-any-return]


def _some_rows(moments: Moments) -> tuple[Floats, Floats]:
    """Return a copy of the numbers, and the weights, of as many rows as the tests see."""
    size = len(moments.names)
    rows = max(min(MOST_CELLS // size, MOST_PRODUCTS // (size * min(size, MOST_PAIRED))), FEWEST_ROWS)
    _, numbers, weights = spaced_rows(moments.parts, moments.count, rows)
    # Copies of a row are no further evidence. In a table in memory they are adjacent.
    firsts = np.flatnonzero(np.diff((np.nansum if moments.has_missing else np.sum)(numbers, axis=0), prepend=np.inf))
    return (numbers[:, firsts], np.add.reduceat(weights, firsts)) if len(firsts) < len(weights) else (numbers, weights)


def _in_blocks(values: Floats, shares: Floats) -> Iterator[tuple[slice, Floats]]:
    """Yield a few columns at a time, with their shares, so that what is worked out from them stays in the cache."""
    for start, stop in chunks(len(values), max(CELLS_IN_CACHE // max(values.shape[1], 1), 1)):
        yield slice(start, stop), shares[start:stop] if len(shares) > 1 else shares


def _cubic(values: Floats, shares: Floats) -> list[Floats]:
    """Return standardised values, and the standardised parts of their squares and cubes that lower powers leave."""
    curves, power = [values], values
    for _ in range(2):
        curve = power = power * values
        for earlier in curves:
            part = earlier * -_mean_products(curve, earlier, shares)
            curve = np.add(part, curve, out=part)
        curves.append(_standardised(curve, shares))
    return curves


def _limit(tests: int) -> float:
    return -NormalDist().inv_cdf(FALSE_ALARMS / tests / 2)


def _means(values: Floats, shares: Floats) -> Floats:
    return values @ shares.T if len(shares) == 1 else np.einsum("ij,ij->i", values, shares)[:, None]


def _mean_products(one: Floats, other: Floats, shares: Floats) -> Floats:
    if len(shares) == 1 and shares.min() == shares.max():
        return np.asarray(np.einsum("ij,ij->i", one, other)[:, None] * shares[0, 0])
    return _means(one * other, shares)


def _standardised(values: Floats, shares: Floats) -> Floats:
    """Give each line the mean 0 and the variance 1. A constant, and a missing value, become 0."""
    values = values - _means(values, shares)
    if not shares.all():
        values *= shares > 0
    variances = _mean_products(values, values, shares)
    values *= np.where(variances > 1e-12, 1 / np.sqrt(variances + 1e-300), 0.0)
    return values


def _marginal_statistics(values: Floats, shares: Floats) -> Floats:
    """The variances allow for the estimated mean and spread of each column."""
    square, angles = FREQUENCY**2, (FREQUENCY * values).astype(np.float32)
    fading = math.exp(-square)
    odd = _means(np.sin(angles), shares) / math.sqrt((1 - fading**2) / 2 - square * fading)
    even = _means(np.cos(angles), shares) - math.sqrt(fading)
    even /= math.sqrt((1 + fading**2) / 2 - fading - square**2 * fading / 2)
    return np.maximum(abs(odd), abs(even)) / np.sqrt(_means(shares, shares))


def _curvature(values: Floats, shares: Floats) -> float:
    """Return the largest statistic, over all pairs, for the square or the cube of one column in another's mean."""
    sums, squares = np.empty((3, len(values), len(values))), np.empty((3, len(values), 1))  # [degree - 1, x, y]
    for some, own in _in_blocks(values, shares):
        weighted = np.array(_cubic(values[some], own))
        weighted *= own
        sums[:, some] = (weighted.reshape(-1, values.shape[1]) @ values.T).reshape(3, -1, len(values))
        squares[:, some, 0] = np.einsum("dij,dij->di", weighted, weighted)
    seen, linear = shares > 0, sums[0]  # The slope of y, which is 0 where it is missing.
    left = np.maximum((shares @ (values * values).T if not seen.all() else 1.0) - linear**2, 0)
    # Where y is missing, its 0 is off the line by the line's own height, which adds noise that grows with x.
    slack = (1 - seen.mean(axis=1)) * linear**2
    variances = (left + 4 * np.array([2, 3])[:, None, None] * slack + 1e-9) * squares[1:]
    return float((abs(sums[1:]) / np.sqrt(variances + 1e-300)).max())
