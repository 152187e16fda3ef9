"""The average effect of one treatment against another, beside the association that mere observation shows."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from sepset.causal.identification import Identification, identify
from sepset.causal.interventions import Intervention, do
from sepset.causal.questions import checked_question
from sepset.errors import ImpossibleEvidenceError, QueryError, Remedy, listing
from sepset.graph.named import Names, id_set, names_at
from sepset.model.base import Model
from sepset.model.evidence import Pairs, as_pairs, describe
from sepset.model.findings import Findings
from sepset.model.hidden import noting_hidden
from sepset.model.kinds import checked_network
from sepset.model.network import Network
from sepset.runtime.arrays import Floats
from sepset.runtime.terminal import harmlessly

Measure = str | Mapping[str, float] | None
"""The state of the outcome whose probability is compared, or a number for each state."""
ARMS = (Remedy("To say what the treated get", "treated"), Remedy("To say what the others get", "control"))
STATE_MEASURED = (Remedy("To choose the state whose probability is compared", "measure"),)
MEASURED = (Remedy("To choose a state, or give a number for each", "measure"),)


class EffectSource(NamedTuple):
    """How an effect was found, so that `credible_intervals` can find it again under other parameters."""

    model: Network
    outcome: str
    values: Floats
    """What each state of the outcome counts for. A continuous one has just a 1, for its mean."""
    interventions: tuple[Intervention, ...]
    by_formula: Callable[[Network], list[float]] | None
    """With hidden variables there are no `interventions`, and this gives the mean outcome of each arm."""


@dataclass(frozen=True, repr=False)
class AverageEffect:
    """The mean outcome if all are `treated`, and if all get the `control`.

    `association` is the difference that is seen without intervening, or None if one of the groups is empty.
    """

    question: str
    treated: float
    control: float
    association: float | None
    source: EffectSource = field(compare=False)

    @property
    def difference(self) -> float:
        return self.treated - self.control

    @property
    def ratio(self) -> float:
        """`treated` over `control`: the risk ratio, if they are probabilities."""
        with np.errstate(all="ignore"):
            return float(np.divide(self.treated, self.control))

    @harmlessly
    def __repr__(self) -> str:
        rows = {"treated": self.treated, "control": self.control, "difference": self.difference}
        return tabled(f"Effect of {self.question}", rows | {"unadjusted difference": self.association})


def average_effect(
    model: Network,
    treatment: str,
    outcome: str,
    *,
    treated: Any = None,
    control: Any = None,
    measure: Measure = None,
    among: Findings | None = None,
    hidden: Names = (),
) -> AverageEffect:
    """Return the effect on `outcome` of setting `treatment` to `treated` rather than `control`.

    A treatment with two states needs neither: "yes", "true", "1" or else the first state is the treated one.
    A continuous one needs both numbers. `measure` is a state of the outcome, chosen likewise, or a number for each
    state; a continuous outcome is measured by its mean. `among` picks a group by findings made before the
    treatment; the treatment's own state gives the effect on the treated. With `hidden`, the effect is computed from
    the other variables alone, or refused. So is an effect that turns on a variable which was fitted as hidden.

    Examples
    --------
    >>> import sepset as ss
    >>> average_effect(ss.examples.sprinkler(), "Sprinkler", "Wet")
    Effect of Sprinkler=yes against Sprinkler=no on P(Wet=yes)
      treated                0.945
      control                0.45
      difference             0.495
      unadjusted difference  0.399857
    """
    contrast, group = Contrast(model, treatment, outcome, treated, control, measure), as_pairs(among)
    unseen = names_at(model.dag, id_set(model.dag, hidden))
    interventions: tuple[Intervention, ...] = ()
    arms_in: Callable[[Network], list[float]] | None = None
    if unseen and not model.continuous:
        known = dict(group)
        if later := [name for name in (treatment, *model.dag.descendants(treatment)) if name in known]:
            raise QueryError(
                f"With hidden variables, pick a group by what the treatment cannot change, not {listing(later)}."
            )
        if len(known) < len(group):
            raise QueryError("With hidden variables, a group is picked by one state for each variable.")
        found = identify(model, treatment, outcome, given=list(known), hidden=unseen)
        arms_in = partial(_by_formula, contrast, found, [{**known, treatment: arm} for arm in contrast.arms])
        first, second = arms_in(model)
    else:
        noted = model.annotated(noting_hidden(model.annotations, unseen)) if unseen else model
        interventions = tuple(do(noted, {treatment: arm}, before=group) for arm in contrast.arms)
        first, second = (contrast.mean(one[outcome]) for one in interventions)
    question = contrast.question + (f", among {describe(group)}" if group else "")
    source = EffectSource(model, outcome, contrast.values, interventions, arms_in)
    return AverageEffect(question, first, second, contrast.association(group), source)


def _by_formula(contrast: "Contrast", found: Identification, arms: list[dict[str, Any]], model: Network) -> list[float]:
    return [contrast.mean(found.evaluate(model, arm)) for arm in arms]


class Contrast:
    """Two states of a treatment, and the number by which their outcomes are compared."""

    def __init__(
        self, model: Network, treatment: str, outcome: str, treated: Any, control: Any, measure: Measure
    ) -> None:
        if not isinstance(treatment, str) or not isinstance(outcome, str):
            raise QueryError("An average effect takes one treatment and one outcome, by name. For several, use do().")
        checked_question(checked_network(model, "A causal question"), treatment, outcome)
        self._model, self._treatment, self._outcome = model, treatment, outcome
        self.arms: tuple[Any, Any] = (
            _two_numbers(model, treatment, treated, control)
            if model.is_continuous(treatment)
            else two_states(model, treatment, treated, control, ARMS)
        )
        self._values, measured = measured_by(model, outcome, measure)
        self.question = f"{treatment}={self.arms[0]} against {treatment}={self.arms[1]} on {measured}"

    @property
    def values(self) -> Floats:
        return np.ones(1) if self._values is None else self._values

    def mean(self, outcome: Any) -> float:
        return float(outcome.mean if self._values is None else np.asarray(outcome) @ self._values)

    def seen(self, findings: Pairs) -> list[float]:
        """Return the mean outcome of each arm's observed cases."""
        cases = (self._model.given([*findings, (self._treatment, arm)]) for arm in self.arms)
        return [self.mean(case[self._outcome]) for case in cases]

    def association(self, findings: Pairs) -> float | None:
        """Return the difference between the arms' observed cases, if there are some in both."""
        try:
            first, second = self.seen(findings)
        except ImpossibleEvidenceError:
            return None
        return first - second


def two_states(model: Model, variable: str, first: Any, second: Any, choices: Sequence[Remedy]) -> tuple[str, str]:
    """Return two different states of `variable`, filling in those that having only two leaves no doubt about."""
    states = model.states(variable)
    named = [None if state is None else states[model.state_index(variable, state)] for state in (first, second)]
    if None in named and len(states) != 2:
        raise QueryError(f"{variable!r} has the states {listing(states)}.").offering(*choices)
    usual = sorted(states, key=lambda state: state.casefold() not in ("yes", "true", "1"))
    one = named[0] if named[0] is not None else next(state for state in usual if state != named[1])
    other = named[1] if named[1] is not None else next(state for state in usual if state != one)
    if one == other:
        raise QueryError(f"Compare two different states of {variable!r}, not {one!r} with itself.")
    return one, other


def _two_numbers(model: Network, variable: str, treated: Any, control: Any) -> tuple[float, float]:
    if treated is None or control is None:
        raise QueryError(f"{variable!r} is continuous, so two numbers must be given to compare.").offering(*ARMS)
    return model.number(variable, treated), model.number(variable, control)


def measured_by(model: Model, outcome: str, measure: Measure) -> tuple[Floats | None, str]:
    """Return the number for each state of the outcome, or None if it has none; and what is measured, in words."""
    if model.is_continuous(outcome):
        if measure is not None:
            raise QueryError(f"{outcome!r} is continuous, so it is measured by its mean, and takes no other measure.")
        return None, f"the mean of {outcome}"
    states = model.states(outcome)
    values = np.zeros(len(states))
    if not isinstance(measure, Mapping):
        if measure is None:
            measure = two_states(model, outcome, None, None, MEASURED)[0]
        code = model.state_index(outcome, measure)
        values[code] = 1
        return values, f"P({outcome}={states[code]})"
    codes = [model.state_index(outcome, state) for state in measure]
    if len(set(codes)) < len(states) or not all(isinstance(v, Real) and math.isfinite(v) for v in measure.values()):
        raise QueryError(f"The measure needs a finite number for each state of {outcome!r}: {listing(states)}.")
    values[codes] = list(measure.values())
    return values, f"the mean of {outcome}"


def tabled(heading: str, rows: Mapping[str, float | None]) -> str:
    """Write labelled numbers under a heading. Those that are None are left out, and rounding dust shows as 0."""
    shown = {label: number for label, number in rows.items() if number is not None}
    width, dust = max(map(len, shown)), 1e-13 * max(map(abs, shown.values()))
    lines = [f"  {label:<{width}}  {number if abs(number) > dust else 0:.6g}" for label, number in shown.items()]
    return "\n".join([heading, *lines])
