"""The posterior of a continuous variable, as weighted values."""

import math
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from sepset.engine.interface import Estimate
from sepset.engine.sampling.shares import estimated_shares
from sepset.errors import TooLargeError, UnknownStateError, amount, listing
from sepset.inference.hybrid.findings import no_statement_about
from sepset.inference.hybrid.posteriors import ContinuousJoint, ContinuousMarginal, Mixing, checked_range
from sepset.inference.posteriors import Approximation, Joint, approximation
from sepset.model.distributions.distribution import Column
from sepset.model.statements import Statement, Wording, parse_statement, truth
from sepset.model.variables import all_states
from sepset.runtime.arrays import Floats, frozen

if TYPE_CHECKING:
    from sepset.model.network import Network

MOST_JOINT_CELLS = 2**24
MOST_SD_ERROR = 0.1  # As a share of itself. About 25 draws then carry the whole variance.


class WeightedValues(ContinuousMarginal):
    """A posterior made of `values` with `weights` that sum to 1."""

    __slots__ = ("_ranking", "values", "weights")

    def __init__(self, variable: str, values: Floats, weights: Floats) -> None:
        self.values, self.weights = frozen(values), frozen(weights)
        self._ranking: tuple[Floats, Floats] | None = None
        offsets = values - values[0]  # A large mean would cost the spread its digits.
        shift = float(np.einsum("i,i", weights, offsets))
        offsets -= shift
        super().__init__(variable, float(values[0]) + shift, float(np.einsum("i,i,i", weights, offsets, offsets)))

    def _cdf(self, values: Floats) -> Floats:
        ranked, below = self._ranked()
        return below[np.searchsorted(ranked, values, "right")]

    def _quantiles(self, shares: Floats) -> Floats:
        ranked, below = self._ranked()
        return ranked[np.searchsorted(below[1:], shares)]

    def _density(self, values: Floats) -> Floats:
        """Return the probability of a narrow window round each value, over its width; infinite where draws repeat."""
        ranked = self._ranked()[0]
        spread = min(self.sd, np.diff(self.quantile([0.25, 0.75]))[0] / 1.34 or self.sd)
        reach = 1.5 * spread * float(self.weights @ self.weights) ** 0.2 or 1.0
        repeats = np.searchsorted(ranked, values, "right") - np.searchsorted(ranked, values)
        smooth = (self._cdf(values + reach) - self._cdf(values - reach)) / (2 * reach) * (self.variance > 0)
        return np.where(repeats > 1, np.inf, smooth)

    def _ranked(self) -> tuple[Floats, Floats]:
        """Return the values in rising order, and the weight before each and after the last."""
        if self._ranking is None:
            order = np.argsort(self.values)
            below = np.concatenate([[0.0], np.cumsum(self.weights[order])])
            self._ranking = self.values[order], below / below[-1]
        return self._ranking


class SampledMarginal(WeightedValues):
    """A posterior from independent weighted draws, which also tell how far off it may be."""

    __slots__ = ()

    @property
    def standard_errors(self) -> dict[str, float]:
        """The standard errors of the `mean`, the `sd` and the `variance`."""
        if not self.variance:
            return {"mean": 0.0, "sd": 0.0, "variance": 0.0}
        scores = (self.values - self.mean) / self.sd
        parts = self.weights * scores  # Weighed first, or a far draw of little weight would overflow.
        mean, spread = float(np.linalg.norm(parts)), float(np.linalg.norm(parts * scores - self.weights))
        return {"mean": mean * self.sd, "sd": spread * self.sd / 2, "variance": spread * self.variance}

    @property
    def has_doubtful_sd(self) -> bool:
        """Whether the variance rests on a few far draws. Few draws in all are no such sign."""
        least = max(MOST_SD_ERROR, 2 * math.sqrt(self.weights @ self.weights))
        return self.standard_errors["sd"] > least * self.sd

    def probability(self, low: float = -math.inf, high: float = math.inf) -> float:
        low, high = checked_range(low, high)
        return sampled_probability((self.values >= low) & (self.values <= high), self.weights)

    def summary(self, level: float = 0.95) -> list[tuple[str, str]]:
        return with_errors(super().summary(level), self.standard_errors)


def with_errors(summary: list[tuple[str, str]], errors: Mapping[str, float]) -> list[tuple[str, str]]:
    """Return labelled figures, each followed by its standard error if it has one."""
    return [(label, f"{text} ± {errors[label]:.2g}" if errors.get(label) else text) for label, text in summary]


def far_tail_remark(names: list[str]) -> str:
    """Return why the moments of some variables are not reliable."""
    return f"The standard deviation of {listing(names)} turns on a far tail, and may be far off. Use quantiles."


def sampled_joint(
    network: "Network", columns: Mapping[str, Column], weights: Floats, shares_of: Callable[[Any, int], Estimate]
) -> Joint | ContinuousJoint:
    """Return the joint posterior of some columns of weighted draws. `shares_of` takes outcomes and their number."""
    names = tuple(columns)
    axes = [(name, network.states(name)) for name in names if not network.is_continuous(name)]
    if (cells := math.prod(len(states) for _, states in axes)) > MOST_JOINT_CELLS:
        raise TooLargeError(f"This joint has {amount(cells)} cells; the limit is {MOST_JOINT_CELLS:,}.", cells)
    outcomes = np.zeros(len(weights), np.int64)
    for name, states in axes:
        outcomes = outcomes * len(states) + columns[name]
    if not (continuous := [name for name in names if network.is_continuous(name)]):
        return Joint([*map(network.place, names)], shares_of(outcomes, cells))
    values = np.array([columns[name] for name in continuous])
    shares: Any = np.bincount(outcomes, weights)
    seen, shares = np.flatnonzero(shares), np.where(shares > 0, shares, 1)

    def averages(numbers: Floats) -> Any:
        return np.bincount(outcomes, weights * numbers) / shares

    means = np.array([own[0] + averages(own - own[0]) for own in values])
    offsets = values - means[:, outcomes]
    covariances = np.array([[averages(one * other)[seen] for one in offsets] for other in offsets])
    return ContinuousJoint(names, continuous, Mixing(axes, seen, shares[seen]), means.T[seen], covariances.T)


def statement_tree(network: "Network", statement: Wording) -> Statement:
    """Parse a statement about the discrete variables of a network."""
    try:
        return parse_statement(statement, all_states(network))
    except UnknownStateError as error:
        raise (error if error.states else no_statement_about(error.variable)) from None


def statement_holds(network: "Network", tree: Statement, columns: Mapping[str, Column]) -> Any:
    """Say for each draw whether a statement holds."""
    return truth(tree, lambda leaf: columns[leaf.variable] == network.state_index(leaf.variable, leaf.state))


def sampled_shares(outcomes: Any, count: int, weights: Floats) -> Estimate:
    """Return the share of the weight, which sums to 1, on each of `count` outcomes."""
    sums = np.array([np.bincount(outcomes, own, count) for own in (weights, weights**2)])
    heaviest = weights.max()
    return estimated_shares(sums / [[heaviest], [heaviest**2]], sums[0].sum() / heaviest, sums[1].sum() / heaviest**2)


def sampled_probability(holds: Any, weights: Floats) -> Approximation:
    """Return the share of the weight on the draws where something holds."""
    shares = sampled_shares(holds, 2, weights)
    return approximation(Estimate(shares.values[1], shares.standard_errors[1]))
