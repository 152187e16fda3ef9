"""From the statistics of a family to its regressions, and between standardised units and the user's."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from sepset.errors import TooLargeError, amount, listing
from sepset.learning.parameters.normal_wishart import Wishart
from sepset.learning.statistics.group_moments import CONSTANT, LEAST_SHARE, Groups, merged
from sepset.learning.statistics.moments import Moments
from sepset.model.distributions.gaussian import Gaussian
from sepset.model.distributions.node import MOST_TABLE_CELLS
from sepset.runtime.arrays import Codes, Flags, Floats, Ints

FEW_CASES = 30


class Estimates(NamedTuple):
    """The regressions of one variable, and where the data fell short."""

    regressions: Floats  # [configuration, (intercept, variance, *slopes)]
    thin: Flags  # [configuration]: it had too few cases, so kept its regression or took that of all the cases.
    exact: Flags  # [configuration]: no noise was left, and the variance is a floor.
    redundant: bool  # Some parent was constant, or a linear function of others, and its slope was not fitted.
    statistics: tuple[Floats, Floats, Floats] | None = None  # The counts, means and products of complete rows.


class Regressor:
    """Estimates the regressions of the continuous variable `child`, in the units of `moments`.

    With a prior, the variance is its posterior mean or, if `mode`, its posterior mode. If it `has_floor`, a
    configuration with n cases, up to `FEW_CASES`, gets at least 1 / n² of the mean variance: a few may agree by chance.
    """

    def __init__(
        self,
        moments: Moments,
        child: int,
        parents: Sequence[int],
        prior: Wishart | None = None,
        mode: bool = False,
        has_floor: bool = False,
    ) -> None:
        self._has_floor = has_floor
        self.name, self.parents = moments.names[child], list(map(moments.names.__getitem__, parents))
        self.parent_states = tuple(map(moments.states.__getitem__, parents))
        self._measured = [moments.names[parent] for parent in parents if not moments.states[parent]]
        self.switches, self.columns = moments.split([*parents, child])
        self.shape = list(filter(None, map(len, self.parent_states)))
        self.configurations, self.constant = math.prod(self.shape), moments.sizes.item(child) == 1
        if (cells := self.configurations * (len(self.columns) + 1) ** 2) > MOST_TABLE_CELLS:
            raise TooLargeError(
                f"The regressions of {self.name!r} on {listing(self.parents)} would need {amount(cells)} numbers; "
                f"the limit is {amount(MOST_TABLE_CELLS)}. Give it fewer discrete parents.",
                cells,
            )
        self.shifts, self.scales = moments.shifts.take(self.columns), moments.scales.take(self.columns)
        self.prior = prior and prior._replace(ridges=prior.ridges[self.columns])
        self._prior_cases = prior.spare_degrees + len(self.columns) + (2 if mode else -2) if prior else 0.0
        self.given: Gaussian | None = None
        self.held = np.zeros((self.configurations, len(self.columns) + 1), bool)
        """Which numbers of the regressions stay as they were given."""
        self.holds = self.keeps_slopes = self._too_few = False
        self.pseudo_cases = 0.0
        """How many cases each given regression counts for, with standard normal parents."""

    def guide(self, given: Gaussian, held: Flags | None, keeps_untold: bool, cases: float) -> None:
        """Keep the numbers `held` of the `given` distribution and, if asked, any that so many `cases` cannot tell."""
        self.given, self.holds = given, held is not None and bool(held.any())
        self.held = self.held if held is None else held
        self.keeps_slopes, self._too_few = keeps_untold, cases <= len(self.columns)
        self.constant = self.constant and not (self.holds or (self._too_few and self.keeps_thin))

    @property
    def keeps_thin(self) -> bool:
        """Whether a configuration with too few cases keeps its given regression. A mere placeholder gives way."""
        if self.given is None or self.holds or not self.keeps_slopes:
            return self.holds
        numbers = self.given.regressions
        blank = not numbers[:, 2:].any() and (numbers[:, :2] == (0, 1)).all()
        poolable = len(numbers) > 1 and not self._too_few and not np.ptp(numbers, axis=0).any()
        return not blank and not poolable

    def configuration_of(self, codes: Codes) -> Ints:
        """Return the configuration of the discrete parents in each row."""
        found = np.zeros(codes.shape[1], np.int64)
        for switch, size in zip(self.switches, self.shape, strict=True):
            found = found * size + codes[switch]
        return found

    def estimate(self, groups: Groups) -> Estimates:
        """`groups` has tabulated statistics of `columns`, for every configuration."""
        found = self._estimate(groups)
        if self._has_floor and self.configurations > 1 and not self.pseudo_cases and groups.counts.any():
            variances, counts = found.regressions[:, 1], groups.counts
            floors = np.average(variances, weights=counts) / np.maximum(counts, 2) ** 2
            raised = (variances < floors) & (counts <= FEW_CASES) & ~found.thin & ~self.held[:, 1]
            if not found.exact[counts > 0].all():
                variances[raised], found.exact[raised] = floors[raised], False
        return found

    def _estimate(self, groups: Groups) -> Estimates:
        counts, means, products = self._with_pseudo_cases(*groups[:3])
        if prior := self.prior:
            shrunk = counts / (counts + prior.mean_cases)
            pulled = (prior.mean_cases * shrunk)[:, None, None] * means[:, :, None] * means[:, None, :]
            products = products + pulled + np.diag(prior.ridges)
            means, behind_means = means * shrunk[:, None], counts + prior.mean_cases
            return self._solved(counts + self._prior_cases, behind_means, means, products, self.held)
        thin = counts <= len(self.columns)
        if self.holds:
            coefficients = len(self.columns) - self.held[:, 0] - self.held[:, 2:].sum(axis=1)
            thin = np.where(self.held[:, 1], counts < coefficients, counts <= coefficients)
        own = self._solved(counts, counts, means, products, self.held, ~thin)
        if own.redundant and self.keeps_slopes:
            passed_over = (own.regressions == 0) & (np.arange(len(self.columns) + 1) >= 2)
            own = self._solved(counts, counts, means, products, self.held | passed_over, ~thin)._replace(redundant=True)
        if not thin.any():
            return own
        if self.keeps_thin and self.given is not None:
            own.regressions[thin] = self.standardised(self.given.regressions)[thin]
            return own._replace(thin=thin)
        counts, means, products = merged(groups, np.zeros(len(counts), np.int64))[:3]
        if counts[0] <= len(self.columns):  # Too few for any slope: the column's own mean and variance.
            own.regressions[thin] = np.eye(len(self.columns) + 1)[1]
        else:
            own.regressions[thin] = solved(counts, means, products).regressions
        return own._replace(thin=thin)

    def _with_pseudo_cases(self, counts: Floats, means: Floats, products: Floats) -> tuple[Floats, Floats, Floats]:
        if not self.pseudo_cases or self.given is None:
            return counts, means, products
        given, total = self.standardised(self.given.regressions), counts + self.pseudo_cases
        factor = np.tile(np.eye(len(self.columns)), (len(counts), 1, 1))
        factor[:, -1, :-1], factor[:, -1, -1] = given[:, 2:], np.sqrt(given[:, 1])
        apart = -means
        apart[:, -1] += given[:, 0]
        between = (counts / total)[:, None, None] * apart[:, :, None] * apart[:, None, :]
        products = products + self.pseudo_cases * (factor @ factor.transpose(0, 2, 1) + between)
        return total, means + apart * (self.pseudo_cases / total)[:, None], products

    def _solved(
        self,
        counts: Floats,
        behind_means: Floats,
        means: Floats,
        products: Floats,
        held: Flags,
        used: Flags | bool = True,
    ) -> Estimates:
        """Return least squares for the numbers that are not `held`."""
        if self.given is None or not held.any():
            return solved(counts, means, products, used)
        given, width = self.standardised(self.given.regressions), len(self.columns)
        # A line with a held intercept passes through a known point, so products are taken around that.
        apart = (means - self._axis_crossings(self.given)) * held[:, :1]
        products = products + behind_means[:, None, None] * apart[:, :, None] * apart[:, None, :]
        # Held slopes come off the child, and their parents give way to columns that explain nothing.
        slopes, parents = given[:, 2:] * held[:, 2:], np.arange(width - 1)
        change = np.tile(np.eye(width), (len(counts), 1, 1))
        change[:, -1, :-1], change[:, parents, parents] = -slopes, ~held[:, 2:]
        products = change @ products @ change.transpose(0, 2, 1)
        products[:, parents, parents] += held[:, 2:] * counts[:, None]
        found = solved(counts, np.einsum("gij,gj->gi", change, means - apart), products, used)
        found.regressions[:, 2:] += slopes
        found.regressions[held[:, 1], 1] = given[held[:, 1], 1]
        return found._replace(exact=found.exact & ~held[:, 1])

    def _axis_crossings(self, given: Gaussian) -> Floats:
        """Return [configuration, column]: the point of each given line at which all the parents are zero."""
        points = np.zeros((self.configurations, len(self.columns)))
        points[:, -1] = given.intercepts
        points -= self.shifts
        points /= self.scales
        return points

    def restore_held(self, regressions: Floats) -> None:
        """Put the held numbers back."""
        if self.holds and self.given is not None:
            np.copyto(regressions, self.standardised(self.given.regressions), where=self.held)
            points = self._axis_crossings(self.given)
            intercepts = points[:, -1] - (regressions[:, 2:] * points[:, :-1]).sum(axis=1)
            np.copyto(regressions[:, 0], intercepts, where=self.held[:, 0])

    def orient(self, regressions: Floats) -> None:
        """Give slopes the signs that they were given, so that a hidden parent is not turned upside down."""
        if self.given is not None:
            slopes = self.given.regressions[:, 2:]
            np.copysign(regressions[:, 2:], slopes, out=regressions[:, 2:], where=slopes != 0)

    def log_prior(self, regressions: Floats) -> float:
        """Return the prior's part of what `estimate` maximises."""
        if self.pseudo_cases and self.given is not None:
            given = self.standardised(self.given.regressions)
            squares = given[:, 1] + np.square(np.delete(regressions - given, 1, axis=1)).sum(axis=1)
            return -self.pseudo_cases * float((np.log(regressions[:, 1]) + squares / regressions[:, 1]).sum()) / 2
        if not (prior := self.prior):
            return 0.0
        intercepts, variances, slopes = regressions[:, 0], regressions[:, 1], regressions[:, 2:]
        squares = prior.ridges[-1] + slopes**2 @ prior.ridges[:-1] + prior.mean_cases * intercepts**2
        return -float((self._prior_cases * np.log(variances) + squares / variances).sum()) / 2

    def gaussian(self, regressions: Floats) -> Gaussian:
        """Return the distribution, in the user's units. A constant has no variance."""
        regressions = regressions * 0 if self.constant else regressions
        numbers = self.unstandardised(regressions)
        if self.given is not None and (self.holds or self._too_few or len(regressions) > 1):
            given = self.given.regressions  # What was kept comes back to the last bit.
            kept = self.held | (regressions == self.standardised(given)).all(axis=1, keepdims=True)
            numbers = np.where(kept, given, numbers)
        parts: list[Any] = numbers[0].tolist() if len(numbers) == 1 else list(numbers.T)  # Floats are checked sooner.
        by_parent = dict(zip(self._measured, parts[2:], strict=True))
        return Gaussian(parts[0], parts[1], by_parent, self.parents).bind(self.name, self.parent_states)

    def unstandardised(self, regressions: Floats) -> Floats:
        """Return regressions in the user's units."""
        scale, numbers = self.scales[-1], np.empty(regressions.shape)
        numbers[:, 2:] = slopes = regressions[:, 2:] * (scale / self.scales[:-1])
        numbers[:, 0] = self.shifts[-1] + scale * regressions[:, 0] - slopes @ self.shifts[:-1]
        numbers[:, 1] = regressions[:, 1] * scale**2
        return numbers

    def standardised(self, own: Floats) -> Floats:
        """Undo `unstandardised`."""
        scale = self.scales[-1]
        intercepts = (own[:, 0] + own[:, 2:] @ self.shifts[:-1] - self.shifts[-1]) / scale
        variances = np.maximum(own[:, 1] / scale**2, LEAST_SHARE)
        return np.column_stack([intercepts, variances, own[:, 2:] * (self.scales[:-1] / scale)])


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
