"""What `estimate_effect` returns: plain data that prints as a report."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

from sepset.causal.estimation.strategies import Strategy
from sepset.runtime.terminal import harmlessly


@dataclass(frozen=True)
class Interval:
    """An estimated difference, with its standard error and its confidence interval."""

    difference: float
    standard_error: float
    interval: tuple[float, float]


@dataclass(frozen=True)
class Overlap:
    """How well the cases that got each treatment can stand for the others."""

    scarce: float
    """The share of cases that had hardly any chance of one of the two treatments. Their effect is extrapolated."""
    propensities: tuple[float, float] | None = None
    """The least and the greatest chance of being treated. None for a continuous treatment, as is the next."""
    effective_cases: tuple[float, float] | None = None
    """What the treated and the controls are worth after weighting, in cases of equal weight."""


@dataclass(frozen=True)
class Balance:
    """How far a variable goes with the treatment, before and after adjusting. Below 0.1 is usually called balanced.

    It is the gap between the arms' means in standard deviations, or for a continuous treatment the correlation.
    For a discrete variable it is that of the state which differs most.
    """

    before: float
    after: float


@dataclass(frozen=True)
class Robustness:
    """How strong a hidden common cause would have to be to explain the effect away."""

    to_zero: float
    """The share that it must explain of what is left of the variation, in both the treatment and the outcome."""
    to_interval: float
    """The share at which the interval would reach zero."""
    e_value: float | None = None
    """For the probability of a state: the risk ratio that it must have with both."""


@dataclass(frozen=True, repr=False, kw_only=True)
class EstimatedEffect(Interval):
    """An effect estimated from data. What does not apply to its method or its question is None, or empty."""

    question: str
    level: float
    strategy: Strategy
    assumptions: tuple[str, ...]
    cases: int = 0
    treated: float | None = None
    """The mean outcome if all were treated, for a discrete treatment."""
    control: float | None = None
    association: float | None = None
    """The difference that is seen with no adjustment."""
    groups: Mapping[str, Interval] = field(default_factory=dict)
    """The effect in each group that `by` makes."""
    direct: Interval | None = None
    """The natural direct effect: that of the treatment, were the mediators as they are under the control."""
    indirect: Interval | None = None
    """The rest of the effect, which goes `through` the mediators."""
    overlap: Overlap | None = None
    balance: Mapping[str, Balance] = field(default_factory=dict)
    robustness: Robustness | None = None
    instrument_strength: float | None = None
    """The first stage's F statistic, robust to unequal variances."""

    def to_dict(self) -> dict[str, Any]:
        """Return all of this as numbers, text, tuples and dicts, ready for JSON."""
        return asdict(self)

    @harmlessly
    def __repr__(self) -> str:
        parts = {"difference": self, "direct": self.direct, "indirect": self.indirect, **self.groups}
        level = f"{100 * self.level:g}% interval"
        rows = {
            label: f"{part.difference:<10.4g}  {level} {part.interval[0]:.4g} to {part.interval[1]:.4g}"
            for label, part in parts.items()
            if part is not None
        }
        numbers = {"treated": self.treated, "control": self.control, "unadjusted difference": self.association}
        rows |= {label: f"{number:.4g}" for label, number in numbers.items() if number is not None}
        width = max(map(len, rows))
        lines = [f"Effect of {self.question}", *(f"  {label:<{width}}  {text}" for label, text in rows.items())]
        lines.append(f"{self.strategy!r}, on {self.cases:,} cases." if self.cases else f"{self.strategy!r}.")
        return "\n".join([*lines, *self._checks(), "Assumed:", *(f"  {one}" for one in self.assumptions)])

    def _checks(self) -> list[str]:
        lines = []
        if (overlap := self.overlap) and self.strategy.adjusted:
            span = "propensities from {:.2g} to {:.2g}; ".format(*overlap.propensities) if overlap.propensities else ""
            lines.append(f"  Overlap: {span}{overlap.scarce:.1%} of cases are extrapolated.")
        if self.balance:
            name, worst = max(self.balance.items(), key=lambda pair: pair[1].after)
            before = max(one.before for one in self.balance.values())
            lines.append(f"  Balance: the worst gap was {before:.2f}, and is now {worst.after:.2f} ({name}).")
        if robustness := self.robustness:
            e_value = f" The E-value is {robustness.e_value:.3g}." if robustness.e_value else ""
            lines.append(
                f"  To undo it, a hidden cause must explain {robustness.to_zero:.0%} of the residual variance of both "
                f"treatment and outcome; to take the interval to zero, {robustness.to_interval:.0%}.{e_value}"
            )
        if self.instrument_strength is not None:
            lines.append(f"  Strength of the instrument: F = {self.instrument_strength:.3g}.")
        return lines
