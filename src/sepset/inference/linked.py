"""Linked networks, for every method: each is answered on its own findings, and hands its posteriors on.

>>> import sepset as ss
>>> model = ss.Network({
...     "Monday": ss.Table(["dry", "wet"], [0.7, 0.3]),
...     "Tuesday": ss.LinkedStates(["dry", "wet"], "Monday"),
... })
>>> model.given({"Monday": "wet"})["Tuesday"]["wet"], model.given({"Tuesday": "wet"})["Monday"]["wet"]
(1.0, 0.3)
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from typing import TYPE_CHECKING, Any, NoReturn, Self, cast

import numpy as np

from sepset.engine.interface import Accuracy
from sepset.errors import ModelError, QueryError
from sepset.inference.hybrid.sampled import far_tail_remark
from sepset.inference.intervals.histogram import Histogram
from sepset.inference.posteriors import Explanation, Marginal, Marginals
from sepset.inference.ranges import SolverOf
from sepset.inference.solver import Names, Solver
from sepset.model.annotations import Annotations
from sepset.model.distributions.distribution import Column, Distribution
from sepset.model.distributions.links import Link
from sepset.model.distributions.table import Table
from sepset.model.equations.equation import Equation
from sepset.model.equations.functions import special
from sepset.model.evidence import Pairs
from sepset.model.statements import Wording
from sepset.runtime.arrays import Floats

if TYPE_CHECKING:
    from sepset.inference.reports import PlanReport
    from sepset.model.network import Network

SCORES = np.linspace(-6, 6, 301)  # A posterior that is no histogram is handed on by its quantiles at these.


@dataclass(eq=False, repr=False)
class Linked(Solver):
    """A network is here a part of the model that arcs hold together, without those into links."""

    model: "Network"
    solver_of: SolverOf

    def __post_init__(self) -> None:
        self._links = {name: own for name, own in self.model.distributions.items() if isinstance(own, Link)}
        self._home = _homes(self.model, self._links)
        self._members: dict[str, list[str]] = {}
        self._sources: dict[str, list[str]] = {home: [] for home in self._home.values()}
        for name, home in self._home.items():
            self._members.setdefault(home, []).append(name)
        for name, link in self._links.items():
            self._sources[self._home[name]].append(self._home[link.source])
        try:
            self._order = list(TopologicalSorter(self._sources).static_order())
        except CycleError as error:
            name = next(name for name in self._links if self._home[name] in error.args[1])
            raise ModelError(f"The link {name!r} leads round into the network that it comes from.", name) from None
        for name, _ in self.findings:
            self.model.index(name)
        self._solvers: dict[str, Solver] = {}
        self._priors: dict[str, Distribution] = {}
        self._solver(self._order[0])  # It checks the method and its options.

    @property
    def exact(self) -> bool:
        is_handed_roughly = any(not own.states and own.passes == "posterior" for own in self._links.values())
        return not is_handed_roughly and all(self._solver(home).exact for home in self._order)

    def given(self, findings: Pairs) -> Self:
        return cast(Self, self.solver_of(self.model, findings))

    def marginals(self, names: Names | None) -> Marginals:
        wanted: dict[str, list[str]] = {}
        for name in (names := self.model.variables if names is None else names):
            wanted.setdefault(self._home[name], []).append(name)
        found = {home: self._solver(home).marginals(tuple(own)) for home, own in wanted.items()}
        return Marginals({name: found[self._home[name]][name] for name in names})

    def log_partition(self) -> float:
        observed = dict.fromkeys(self._home[name] for name, _ in self.findings)
        return sum((self._solver(home).log_partition() for home in observed), 0.0)

    def joints(self, groups: Sequence[Names]) -> Any:
        homes = {self._home[name] for group in groups for name in group}
        return (self._solver(homes.pop()) if len(homes) == 1 else self._side_by_side).joints(groups)

    def probability(self, statement: Wording) -> float:
        return self._side_by_side.probability(statement)

    def explanations(self, over: Names, k: int) -> list[Explanation]:
        return self._side_by_side.explanations(over, k)

    def sample(self, rows: int, seed: int) -> Iterable[Column]:
        return self._side_by_side.sample(rows, seed)

    def discrete_part(self, needed: Iterable[str] = ()) -> NoReturn:
        raise next(iter(self._links.values())).no_distribution()

    def plan(self, names: Names | None) -> "PlanReport | None":
        return self._side_by_side.plan(names)

    def accuracy(self) -> Accuracy | None:
        found = [own for home in self._order if (own := self._solver(home).accuracy()) is not None]
        if not found and self.exact:
            return None
        remarks = tuple(remark for own in found for remark in own.remarks)
        if cut_short := list(filter(self._loses_a_far_tail, self._links)):
            remarks += (far_tail_remark(cut_short),)
        is_reliable = all(own.reliable for own in found) and not cut_short
        return Accuracy(is_reliable, remarks, {"networks": len(self._order)})

    def _loses_a_far_tail(self, name: str) -> bool:
        """Only the intervals are handed on. That changes the moments, unless findings below tame the tail."""
        link, observed = self._links[name], {self._home[one] for one, _ in self.findings}
        if link.states or link.passes != "posterior" or self._home[name] in observed:
            return False
        source = self.marginals((link.source,))[link.source]
        return isinstance(source, Histogram) and not source.holds_its_moments

    @cached_property
    def _side_by_side(self) -> Solver:
        """The solver of all the networks at once, which their inputs' priors make independent."""
        return self.solver_of(self.model.updated({name: self._prior(name) for name in self._links}), self.findings)

    def _solver(self, home: str) -> Solver:
        if home not in self._solvers:
            needed = {home}
            for own in reversed(self._order):
                needed.update(self._sources[own] if own in needed and own not in self._solvers else ())
            for own in self._order:
                if own in needed and own not in self._solvers:
                    self._solvers[own] = self.solver_of(*self.network_of(own))
        return self._solvers[home]

    def network_of(self, variable: str) -> tuple["Network", Pairs]:
        """Return a variable's own network, whose links have what is handed to them as priors, and its findings."""
        model, notes, members = self.model, self.model.annotations.notes, self.members_beside(variable)
        nodes = {name: self._prior(name) if name in self._links else model.distribution(name) for name in members}
        network = type(model)(
            nodes,
            annotations=Annotations(notes={name: notes[name] for name in members if name in notes}),
            cuts={name: model.cuts[name] for name in members if name in model.cuts},
        )
        return network, tuple(pair for pair in self.findings if pair[0] in nodes)

    def members_beside(self, variable: str) -> list[str]:
        """Return the variables of the network that this one is in."""
        return self._members[self._home[variable]]

    def _prior(self, name: str) -> Distribution:
        if name not in self._priors:
            link = self._links[name]
            posterior = self._solver(self._home[link.source]).marginal(link.source)
            if link.states:
                self._priors[name] = Table(link.states, np.asarray(posterior))
            elif link.passes == "posterior":
                self._priors[name] = Equation(_as_equation(posterior))
            else:
                self._priors[name] = Equation(repr(self._figure(name, posterior)))
        return self._priors[name]

    def _figure(self, name: str, posterior: Any) -> float:
        link = self._links[name]
        if link.passes == "probability":
            return float(posterior[link.of])
        if isinstance(posterior, Marginal):
            note = self.model.annotations.notes.get(link.source)
            figure = np.asarray(posterior) @ note.state_values if note and note.state_values else np.nan
        else:
            figure = posterior.quantile(link.of) if link.passes == "quantile" else getattr(posterior, link.passes)
        if not np.isfinite(figure):
            raise QueryError(f"{link.source!r} has no finite {link.passes} to hand to {name!r}.")
        return float(figure)


def _homes(model: "Network", links: dict[str, Link]) -> dict[str, str]:
    """Return, for each variable in order, the first variable of its network."""
    homes: dict[str, str] = {}
    for first in model.variables:
        waiting = [first]
        while waiting:
            if (name := waiting.pop()) not in homes:
                homes[name] = first
                waiting += [child for child in model.children(name) if child not in links]
                waiting += () if name in links else model.parents(name)
    return {name: homes[name] for name in model.variables}


def _as_equation(posterior: Any) -> str:
    """Spell a continuous posterior as steps, beside any values that have a probability of their own."""
    if isinstance(posterior, Histogram):
        lows, highs, masses = posterior.lows, posterior.highs, posterior.masses
    else:
        shares = special().ndtr(SCORES)
        marks = posterior.quantile(shares)
        if np.allclose(marks, posterior.mean + posterior.sd * SCORES, rtol=0, atol=1e-5 * posterior.sd):
            return f"Normal({float(posterior.mean)!r}, {float(posterior.sd)!r})"
        lows, highs, masses = marks[:-1], marks[1:], np.diff(shares)
    if getattr(posterior, "is_whole", False):
        return f"Round({_steps(lows - 0.5, highs + 0.5, masses)})"
    is_wide = lows < highs
    points, places = np.unique(lows[~is_wide], return_inverse=True)
    options, weights = list(map(repr, points.tolist())), np.bincount(places, masses[~is_wide]).tolist()
    if is_wide.any():
        options.append(_steps(lows[is_wide], highs[is_wide], masses[is_wide]))
        weights.append(masses[is_wide].sum())
    edges: Floats = np.arange(len(options), dtype=np.float64) - 0.5
    chosen = f"Round({_steps(edges, edges + 1, np.array(weights))})"
    return options[0] if len(options) == 1 else f"Choose({chosen}, {', '.join(options)})"


def _steps(lows: Floats, highs: Floats, masses: Floats) -> str:
    edges = np.union1d(lows, highs)
    heights = np.zeros(len(edges) - 1)
    heights[np.searchsorted(edges, lows)] = masses / (highs - lows)
    return f"Steps({', '.join(map(repr, [*edges.tolist(), *heights.tolist()]))})"
