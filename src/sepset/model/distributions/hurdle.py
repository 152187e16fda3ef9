"""A number that is mostly one value, such as zero: one model for whether it is, another for what it is otherwise."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, Self

import numpy as np

from sepset.errors import ModelError
from sepset.model.distributions.checks import checked_states
from sepset.model.distributions.density import with_outliers
from sepset.model.distributions.distribution import Column, Distribution
from sepset.model.distributions.entries import Entry, required, value
from sepset.model.distributions.node import REGISTRY, Marginal, Node, Parents, States, Summary
from sepset.model.distributions.predictors.arrays import LARGEST, floats
from sepset.runtime.arrays import Floats

CHANCE_STATES = ("other", "usual")
SHOWN_EFFECTS = 5


class Hurdle(Distribution, kind="hurdle"):
    """A continuous variable that equals `value` when `chance` takes its second state, and otherwise follows `rest`.

    `chance` is a distribution over two states, `rest` is a continuous one, and they list the same parents. In
    `log_density`, the probability of the value is spread over an interval as wide as `resolution`.

    Examples
    --------
    >>> import sepset as ss
    >>> claims = ss.Logistic(["some", "none"], 1, {"Age": 0.02})
    >>> Hurdle(claims, ss.Regression(7, {"Age": -0.01}, family="gamma"))
    <Hurdle given 'Age'>
    """

    takes_numbers = is_predictive = True
    has_states = False

    chance: Distribution
    rest: Distribution
    value: float
    resolution: float
    below: float
    """About what share of `rest` lies below the value, which is where `quantiles` puts it."""

    def __init__(
        self, chance: Distribution, rest: Distribution, value: float = 0.0, resolution: float = 1.0, below: float = 0.0
    ) -> None:
        are_nodes = isinstance(chance, Distribution) and isinstance(rest, Distribution)
        if not are_nodes or len(chance.states) != 2 or rest.states or isinstance(rest, Hurdle):
            raise ModelError("A hurdle needs a distribution over two states, and a continuous one that is no hurdle.")
        if chance.parents != rest.parents:
            raise ModelError("The two parts of a hurdle must list the same parents, in the same order.")
        super().__init__(None, rest.parents)
        given = {"value": value, "resolution": resolution, "below": below}
        self._set(chance=chance, rest=rest, value=float(floats(given, "value")))
        self._set(resolution=float(floats(given, "resolution", least=1 / LARGEST)))
        self._set(below=min(float(floats(given, "below", least=0)), 1.0))

    def bind(self, variable: str, parent_states: tuple[States, ...]) -> Self:
        if not self.chance.takes_numbers and not all(parent_states):
            raise ModelError(f"The chance of the usual value of {variable!r} needs discrete parents.", variable)
        chance, rest = self.chance.bind(variable, parent_states), self.rest.bind(variable, parent_states)
        return self._with(chance=chance, rest=rest, parent_states=parent_states)

    @property
    def description(self) -> str:
        return f"point mass at {self.value:g} by {self.chance.description}, and otherwise {self.rest.description}"

    @property
    def free_parameters(self) -> int:
        return self.chance.free_parameters + self.rest.free_parameters

    @property
    def has_quantiles(self) -> bool:
        return self.rest.has_quantiles

    def log_density(self, values: Column, parents: Sequence[Column]) -> Floats:
        is_usual = self._is_usual(values)
        logs = self.chance.log_density(is_usual.astype(np.int16), parents)
        of_rest = with_outliers(self.rest.log_density(values, parents), values - self.value, self.resolution)
        return logs + np.where(is_usual, -np.log(self.resolution), of_rest)

    def moments(self, parents: Sequence[Column]) -> tuple[Floats, Floats]:
        (other, usual), (means, variances) = self.chance.probabilities(parents).T, self.rest.moments(parents)
        gaps = means - self.value
        return self.value + other * gaps, other * (variances + usual * gaps**2)

    def quantiles(self, shares: Floats, parents: Sequence[Column]) -> Floats:
        other, usual = self.chance.probabilities(parents).T
        start = other * self.below
        is_other = (shares < start) | (shares >= start + usual)
        own = (np.where(shares < start, shares, shares - usual) / other.clip(min=1e-300)).clip(1e-16, 1 - 1e-16)
        found = np.full(len(shares), self.value)
        if is_other.any():
            found[is_other] = self.rest.quantiles(own[is_other], _among(parents, is_other))
        return found

    def draw(self, parents: Sequence[Column], rows: int, random: "np.random.Generator") -> Floats:
        is_other, found = self.chance.draw(parents, rows, random) == 0, np.full(rows, self.value)
        if is_other.any():
            found[is_other] = self.rest.draw(_among(parents, is_other), int(is_other.sum()), random)
        return found

    def fitted(self, values: Column, parents: Sequence[Column], weights: Floats | None = None) -> Self:
        return self._trained(lambda part: part.fitted, values, parents, weights)  # type: ignore[return-value]

    def updated(
        self, values: Column, parents: Sequence[Column], weights: Floats | None = None, cases: float = np.inf
    ) -> Self | None:
        share = float(np.average(~self._is_usual(values), weights=weights)) if len(values) else 1.0
        behind = {self.chance.states: cases, (): cases * max(share, 1e-3)}
        return self._trained(lambda part: partial(part.updated, cases=behind[part.states]), values, parents, weights)

    def faded(self, kept: float) -> Self:
        return self._with(chance=self.chance.faded(kept), rest=self.rest.faded(kept))

    def drawn(self, random: "np.random.Generator", spread: float = 1.0) -> Self | None:
        return self._of(self.chance.drawn(random, spread), self.rest.drawn(random, spread))

    def to_entry(self) -> Entry:
        chance = {"kind": self.chance.kind, "states": list(self.chance.states), **self.chance.to_entry()}
        parts = {"chance": chance, "rest": {"kind": self.rest.kind, **self.rest.to_entry()}}
        return {"value": self.value, "resolution": self.resolution, "below": self.below} | parts

    @classmethod
    def from_entry(cls, entry: Entry, states: States, parents: Parents) -> "Hurdle":
        parts: list[Any] = []
        for key, has_states in ("chance", True), ("rest", False):
            own = value(entry, key, dict)
            kind = REGISTRY.get(value(own, "kind", str))
            if kind is None or kind is cls or not issubclass(kind, Distribution) or kind.has_states != has_states:
                raise ModelError(f'"{key}" cannot be of the kind {own["kind"]!r}.')
            parts.append(
                kind.from_entry(own, checked_states(value(own, "states", list)) if has_states else (), parents)
            )
        return cls(*parts, *(required(entry, key) for key in ("value", "resolution", "below")))

    def summary(self, most_rows: int) -> Summary:
        if self.parent_states is None:
            return super().summary(most_rows)
        summary = self.rest.summary(most_rows)
        note = f"This is for when it is not {self.value:g}. Whether it is follows `chance`: {self.chance.description}."
        notes, chance = [*summary.notes, note], self.chance.summary(SHOWN_EFFECTS)
        if "term" in chance.axes:
            listed = "; ".join(
                f"{term}: {row[0]:.3g}" for term, row in zip(chance.axes["term"], chance.cells, strict=False)
            )
            more = "; ..." * (len(chance.axes["term"]) > SHOWN_EFFECTS)
            notes.append(f"Log odds of {self.value:g}: {listed}{more}.")
        return summary._replace(notes=notes)

    def with_parent(self, parent: str, states: States) -> Node | None:
        return self._edited(lambda part: part.with_parent(parent, states) if states or part.takes_numbers else None)

    def without_parent(self, variable: str, parent: str, marginal: Marginal) -> Node | None:
        return self._edited(lambda part: part.without_parent(variable, parent, marginal))

    def with_parent_names(self, names: Mapping[str, str]) -> Self:
        renamed = super().with_parent_names(names)
        return renamed._with(chance=self.chance.with_parent_names(names), rest=self.rest.with_parent_names(names))

    def with_parent_states(self, variable: str, parent: str, states: States, sources: Sequence[int]) -> Node | None:
        return self._edited(lambda part: part.with_parent_states(variable, parent, states, sources))

    def _is_usual(self, values: Column) -> Column:
        return np.abs(values - self.value) <= self.resolution / 2

    def _of(self, chance: Distribution | None, rest: Distribution | None) -> Self | None:
        return None if chance is None or rest is None else self._with(chance=chance, rest=rest)

    def _trained(
        self, method: Callable[[Distribution], Any], values: Column, parents: Sequence[Column], weights: Floats | None
    ) -> Self | None:
        is_usual, weights = self._is_usual(values), np.ones(len(values)) if weights is None else weights
        chance = method(self.chance)(is_usual.astype(np.int16), parents, weights)
        return self._of(chance, method(self.rest)(values[~is_usual], _among(parents, ~is_usual), weights[~is_usual]))

    def _edited(self, edit: Callable[[Distribution], Any]) -> Node | None:
        chance, rest = edit(self.chance), edit(self.rest)
        return None if chance is None or rest is None else Hurdle(chance, rest, self.value, self.resolution, self.below)


def _among(parents: Sequence[Column], chosen: Column) -> list[Column]:
    return [column[chosen] for column in parents]
