"""From the statistics of a family to its regressions, and between standardised units and the user's."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from sepset.errors import TooLargeError, amount, listing
from sepset.learning.continuous.groups import CONSTANT, LEAST_SHARE, Groups, merged
from sepset.learning.continuous.moments import Moments
from sepset.learning.continuous.prior import Wishart
from sepset.model.distribution import MOST_TABLE_CELLS
from sepset.model.gaussian import Gaussian
from sepset.runtime.arrays import Codes, Flags, Floats, Ints


class Estimates(NamedTuple):
    """The regressions of one variable, and where the data fell short."""

    regressions: Floats  # [configuration, (intercept, variance, *slopes)]
    thin: Flags  # [configuration]: it had too few cases, and took the regression of all the cases together.
    exact: Flags  # [configuration]: no noise was left, and the variance is a floor.
    redundant: bool  # Some parent was constant, or a linear function of others, and has no slope.


class Regressor:
    """Estimates the regressions of the continuous variable `child`, in the units of `moments`.

    With a prior, the variance is its posterior mean or, if `mode`, its posterior mode.
    """

    def __init__(
        self, moments: Moments, child: int, parents: Sequence[int], prior: Wishart | None = None, mode: bool = False
    ) -> None:
        self.name, self._parents = moments.names[child], [moments.names[parent] for parent in parents]
        self._parent_states = tuple(moments.states[parent] for parent in parents)
        self._measured = [moments.names[parent] for parent in parents if moments.is_continuous[parent]]
        self.switches, self.columns = moments.split([*parents, child])
        self.shape = [len(moments.states[parent]) for parent in parents if moments.states[parent]]
        self.configurations, self.constant = math.prod(self.shape), bool(moments.sizes[child] == 1)
        if (cells := self.configurations * (len(self.columns) + 1) ** 2) > MOST_TABLE_CELLS:
            raise TooLargeError(
                f"The regressions of {self.name!r} on {listing(self._parents)} would need {amount(cells)} numbers; "
                f"the limit is {amount(MOST_TABLE_CELLS)}. Give it fewer discrete parents.",
                cells,
            )
        self._shifts, self._scales = moments.shifts[self.columns], moments.scales[self.columns]
        self._prior = prior and prior._replace(ridges=prior.ridges[self.columns])
        self.has_prior = prior is not None
        self._imagined = prior.spare_degrees + len(self.columns) + (2 if mode else -2) if prior else 0.0

    def configuration_of(self, codes: Codes) -> Ints:
        """Return the configuration of the discrete parents in each row."""
        found = np.zeros(codes.shape[1], np.int64)
        for switch, size in zip(self.switches, self.shape, strict=True):
            found = found * size + codes[switch]
        return found

    def estimate(self, groups: Groups) -> Estimates:
        """`groups` has tabulated statistics of `columns`, for every configuration."""
        counts, means, products = groups[:3]
        if prior := self._prior:
            shrunk = counts / (counts + prior.mean_cases)
            pulled = (prior.mean_cases * shrunk)[:, None, None] * means[:, :, None] * means[:, None, :]
            products = products + pulled + np.diag(prior.ridges)
            return solved(counts + self._imagined, means * shrunk[:, None], products)
        thin = counts <= len(self.columns)
        own = solved(counts, means, products, ~thin)
        if not thin.any():
            return own
        counts, means, products = merged(groups, np.zeros(len(counts), np.int64))[:3]
        if counts[0] <= len(self.columns):  # Too few for any slope: the column's own mean and variance.
            own.regressions[thin] = np.eye(len(self.columns) + 1)[1]
        else:
            own.regressions[thin] = solved(counts, means, products).regressions
        return own._replace(thin=thin)

    def log_prior(self, regressions: Floats) -> float:
        """Return the prior's part of what `estimate` maximises."""
        if not (prior := self._prior):
            return 0.0
        intercepts, variances, slopes = regressions[:, 0], regressions[:, 1], regressions[:, 2:]
        squares = prior.ridges[-1] + slopes**2 @ prior.ridges[:-1] + prior.mean_cases * intercepts**2
        return -float((self._imagined * np.log(variances) + squares / variances).sum()) / 2

    def gaussian(self, regressions: Floats) -> Gaussian:
        """Return the distribution, in the user's units. A constant has no variance."""
        regressions = regressions * (not self.constant)
        scale = self._scales[-1]
        slopes = regressions[:, 2:] * (scale / self._scales[:-1])
        intercepts = self._shifts[-1] + scale * regressions[:, 0] - slopes @ self._shifts[:-1]
        parts: list[Any] = [intercepts, regressions[:, 1] * scale**2, *slopes.T]
        if len(regressions) == 1:  # Plain numbers are much quicker to check.
            parts = [part.item() for part in parts]
        by_parent = dict(zip(self._measured, parts[2:], strict=True))
        return Gaussian(parts[0], parts[1], by_parent, self._parents).bind(self.name, self._parent_states)

    def standardised(self, gaussian: Gaussian) -> Floats:
        """Undo `gaussian`."""
        own, scale = gaussian.regressions, self._scales[-1]
        intercepts = (own[:, 0] + own[:, 2:] @ self._shifts[:-1] - self._shifts[-1]) / scale
        variances = np.maximum(own[:, 1] / scale**2, LEAST_SHARE)
        return np.column_stack([intercepts, variances, own[:, 2:] * (self._scales[:-1] / scale)])


def solved(counts: Floats, means: Floats, products: Floats, used: Flags | bool = True) -> Estimates:
    """Regress the last column on the others by Gauss-Jordan elimination, in all groups at once."""
    swept, redundant, counts = products.copy(), False, np.maximum(counts, 1e-100)
    for place in range(products.shape[1] - 1):
        pivot, whole = swept[:, place, place], products[:, place, place]
        alive = (pivot > LEAST_SHARE * whole) & (whole > CONSTANT * counts)
        row = swept[:, place] * (alive / np.where(alive, pivot, 1))[:, None]
        swept -= swept[:, :, place, None] * row[:, None, :]
        swept[:, place], redundant = row, redundant or bool((~alive & used).any())
    slopes, left, whole = swept[:, :-1, -1], swept[:, -1, -1], products[:, -1, -1]
    least = LEAST_SHARE * np.where(whole > CONSTANT * counts, whole, counts)
    intercepts = means[:, -1] - (slopes * means[:, :-1]).sum(axis=1)
    regressions = np.column_stack([intercepts, np.maximum(left, least) / counts, slopes])
    return Estimates(regressions, np.zeros(len(counts), bool), (left <= least) & used, redundant)
