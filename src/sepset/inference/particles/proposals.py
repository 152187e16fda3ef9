"""Where to draw an unknown number, as learned from an earlier run of its row (adaptive importance sampling).

A dew point and a humidity leave the temperature a degree or so, where few draws from its own distribution fall. So most
are drawn from a Student's t with 2 degrees of freedom round the earlier posterior, and weighed to match. Findings often
tie two unknown numbers together instead, so the centre may be a line in one that was drawn before.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sepset.runtime.arrays import Flags, Floats, Ints

FIELDS = 4
"""A proposal is a partner's number, a slope, an intercept and a spread. All are NaN where there is none."""
TIED = 0.7  # A squared correlation.
FEWEST_FITTED = 8  # So many of the heaviest particles count alike. One or two would show no spread, and no line.
WIDENING = 1.5  # Of the variance.
ONE_IN = 4  # Of so many particles, one is still drawn from the variable's own distribution.
NARROW, FINEST = 0.3, 16  # A proposal's scale is below this share of the prior's, and above so many over the particles.


def fitted_proposals(variables: Ints, values: Floats, log_weights: Floats) -> Floats:
    """Return [field, variable] for one group's numbers, given as [variable, particle] in the order of drawing."""
    logs = log_weights.clip(min=-1e300)
    weights = np.exp(np.minimum(logs - np.partition(logs, -FEWEST_FITTED)[-FEWEST_FITTED], 0))
    weights /= weights.sum()
    means = values @ weights
    offsets = values - means[:, None]
    covariances = (offsets * weights) @ offsets.T
    variances, own = np.diag(covariances), np.arange(len(variables))
    explained = np.tril(covariances**2 / (variances + 1e-300), -1)
    partners = explained.argmax(axis=1)
    is_tied = explained[own, partners] > TIED * variances
    slopes = is_tied * covariances[own, partners] / (variances[partners] + 1e-300)
    spreads = np.sqrt((variances - slopes * covariances[own, partners]).clip(0) * WIDENING)
    return np.array([variables[np.where(is_tied, partners, own)], slopes, means - slopes * means[partners], spreads])


def stacked(by_row: Sequence[Floats | None], variables: int) -> Floats | None:
    """Return [field, variable, row], unless no row has proposals."""
    if all(own is None for own in by_row):
        return None
    return np.stack([np.full((FIELDS, variables), np.nan) if own is None else own for own in by_row], axis=2)


class Proposals(NamedTuple):
    """Those of one variable in some rows. Each number is [row, 1]."""

    rows: Ints
    partners: Ints
    slopes: Floats
    intercepts: Floats
    scales: Floats
    prior_scales: Floats

    @classmethod
    def worth_using(cls, rows: Ints, fitted: Floats, drawn: Floats) -> tuple[Flags, "Proposals"]:
        """Choose the rows whose posterior is narrow beside the values `drawn` [row, particle] from the prior.

        Values that repeat have probabilities of their own, which no density can stand for.
        """
        partners, slopes, intercepts, spreads = fitted
        prior_scales = drawn.std(axis=1)
        scales = np.hypot(spreads, prior_scales * FINEST / drawn.shape[1])
        chosen = scales < NARROW * prior_scales
        chosen[chosen] = np.diff(np.sort(drawn[chosen], axis=1), axis=1).all(axis=1)
        numbers = (own[chosen, None] for own in (slopes, intercepts, scales, prior_scales))
        return chosen, cls(rows[chosen], partners[chosen].astype(np.int64), *numbers)

    def only(self, kept: Flags) -> "Proposals":
        return Proposals(self.rows[kept], self.partners[kept], *(own[kept] for own in self[2:]))

    def quantiles(self, shares: Floats, partners: Floats) -> Floats:
        scores = (2 * shares - 1) / np.sqrt(2 * shares * (1 - shares))
        return np.asarray(self.intercepts + self.slopes * partners + self.scales * scores)

    def log_mixture(self, values: Floats, partners: Floats, log_priors: Floats) -> Floats:
        """Return the log density of all the draws, given that of the variable's own distribution."""
        scores = (values - self.intercepts - self.slopes * partners) / self.scales
        logs = np.log((ONE_IN - 1) / self.scales) - 1.5 * np.log(2 + scores**2)
        return np.asarray(np.logaddexp(logs, log_priors) - np.log(ONE_IN))

    def log_lookahead(self, values: Floats, partners: Floats) -> Floats:
        """Return a stand-in for the findings that are still to be weighed, so that resampling keeps the new draws."""
        return self.log_mixture(values, partners, -np.log(2.5 * self.prior_scales))
