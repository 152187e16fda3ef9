"""Descriptions for people: the plan of an exact answer, and the accuracy of an approximate one."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any, NamedTuple

from sepset.engine.factors import FactorGraph
from sepset.engine.interface import Accuracy, Question
from sepset.engine.junction_tree.engine import JunctionTree
from sepset.engine.junction_tree.plan import Plan
from sepset.errors import amount
from sepset.graph.named import counted
from sepset.inference.posteriors import MOST_PRINTED
from sepset.runtime.arrays import Floats
from sepset.runtime.display import Shown
from sepset.runtime.terminal import harmlessly


class Clique(NamedTuple):
    """A node of a junction tree. `parent` is the position of the clique with which it shares `separator`."""

    variables: tuple[str, ...]
    cells: int
    parent: int | None
    separator: tuple[str, ...]


@dataclass(frozen=True, repr=False)
class PlanReport(Shown):
    """The junction tree for a question. Observed variables and states ruled out are gone from it.

    `work` counts visits to a cell, `memory` is the peak in bytes, and `cutset` lists the variables that are
    held at each of their states in turn. A plan that is hopelessly wide is not `complete`: it stops there.
    """

    cliques: tuple[Clique, ...]
    work: float
    memory: float
    cutset: tuple[str, ...]
    feasible: bool
    complete: bool
    estimated: bool = False
    """Whether some of the `cliques` are groups of variables that are sampled. Their `cells` are then samples."""

    @property
    def cells(self) -> int:
        return sum(clique.cells for clique in self.cliques)

    @property
    def summary(self) -> str:
        """The size of the plan, in one line."""
        widest = max((len(clique.variables) for clique in self.cliques), default=0)
        return (
            f"{'' if self.complete else 'over '}{counted(len(self.cliques), 'clique')} "
            f"of up to {counted(widest, 'variable')}, "
            f"{amount(self.cells)} cells, {amount(self.memory)} bytes"
            + (f", conditioning on {', '.join(self.cutset)}" if self.cutset else "")
            + (": estimated by sampling" if self.estimated else "")
            + ("" if self.feasible else ": too large to run")
        )

    @harmlessly
    def __repr__(self) -> str:
        lines = [f"{'Sums' if self.estimated else 'Junction tree'}: {self.summary}"]
        for number, clique in enumerate(self.cliques[:MOST_PRINTED]):
            link = "" if clique.parent is None else f", joined to {clique.parent} by {{{', '.join(clique.separator)}}}"
            lines.append(f"  {number}: {{{', '.join(clique.variables)}}}, {amount(clique.cells)} cells{link}")
        if len(self.cliques) > MOST_PRINTED:
            lines.append(f"  and {len(self.cliques) - MOST_PRINTED:,} more, in .cliques")
        return "\n".join(lines)


def plan_report(
    graph: FactorGraph, log_weights: Floats, engine: JunctionTree, variables: Sequence[str], question: Question
) -> PlanReport:
    """Plan a question as `engine` would, and put names to the plan."""
    jobs = engine.jobs(graph, log_weights, question)
    cliques: list[Clique] = []
    for job in jobs:
        cliques += _maximal_cliques(job.plan, variables, len(cliques))
    return PlanReport(
        tuple(cliques),
        work=sum(job.work for job in jobs),
        memory=max(job.plan.memory for job in jobs),
        cutset=tuple(dict.fromkeys(_name(variables, number) for job in jobs for number in job.cutset)),
        feasible=engine.fits(jobs),
        complete=all(job.plan.elimination.complete for job in jobs),
    )


def _name(variables: Sequence[str], number: int) -> str:
    """Those past the model's own variables are the links of a wide node's chain."""
    return variables[number] if number < len(variables) else f"(link {number - len(variables) + 1})"


def _maximal_cliques(plan: Plan, names: Sequence[str], offset: int) -> list[Clique]:
    """Walk the order backwards. A variable whose neighbours are a whole clique joins it; any other starts one."""
    elimination, counts = plan.elimination, plan.problem.counts.tolist()
    order, bounds = elimination.order.tolist(), list(pairwise(elimination.start.tolist()))
    turn = {variable: position for position, variable in enumerate(order)}
    members: list[list[int]] = []
    links: list[tuple[int | None, list[int]]] = []
    home: dict[int, int] = {}
    for variable in reversed(order):
        neighbours = elimination.neighbours[slice(*bounds[turn[variable]])].tolist()
        parent = home.get(min(neighbours, key=lambda other: turn.get(other, math.inf))) if neighbours else None
        if parent is not None and len(members[parent]) == len(neighbours):
            members[parent].append(variable)
            home[variable] = parent
        else:
            home[variable] = len(members)
            members.append([*neighbours, variable])
            links.append((None if parent is None else parent + offset, neighbours))

    def named(variables: list[int]) -> tuple[str, ...]:
        return tuple(_name(names, variable) for variable in sorted(variables))

    return [
        Clique(named(clique), math.prod(counts[variable] for variable in clique), parent, named(separator))
        for clique, (parent, separator) in zip(members, links, strict=True)
    ]


@dataclass(frozen=True, repr=False)
class AccuracyReport:
    """What a method says of its own answer. `facts` are figures of the run, such as the samples drawn."""

    method: str
    exact: bool
    reliable: bool = True
    remarks: tuple[str, ...] = ()
    facts: Mapping[str, Any] = field(default_factory=dict)
    dropped_arcs: tuple[tuple[str, str], ...] = ()
    dropped_variables: tuple[str, ...] = ()

    @harmlessly
    def __repr__(self) -> str:
        verdict = "Exact" if self.exact else "Approximate" if self.reliable else "Approximate and unreliable"
        lines = [f"{verdict}{by_method(self.method)}.", *self.remarks]
        for fact, value in self.facts.items():
            shown = value if not isinstance(value, float) else f"{value:,.0f}" if value >= 1000 else f"{value:.4g}"
            lines.append(f"  {fact.replace('_', ' ')}: {shown}")
        for kind, dropped in (("arcs", map(" -> ".join, self.dropped_arcs)), ("variables", self.dropped_variables)):
            if items := list(dropped):
                rest = f" and {len(items) - MOST_PRINTED:,} more" if len(items) > MOST_PRINTED else ""
                lines.append(f"  dropped {kind}: {', '.join(items[:MOST_PRINTED])}{rest}")
        return "\n".join(lines)


def by_method(method: str) -> str:
    """Return the words that follow "Approximate" to name a method, unless that would only repeat the word."""
    return "" if method == "approximate" else f", by {method}"


def accuracy_report(names: Sequence[str], method: str, accuracy: Accuracy | None) -> AccuracyReport:
    """Put names to a method's account of a run; None stands for an exact one."""
    if accuracy is None:
        return AccuracyReport(method, exact=True)
    return AccuracyReport(
        method,
        exact=False,
        reliable=accuracy.reliable,
        remarks=accuracy.remarks,
        facts=dict(accuracy.facts),
        dropped_arcs=tuple((_name(names, parent), _name(names, child)) for parent, child in accuracy.dropped_arcs),
        dropped_variables=tuple(_name(names, variable) for variable in accuracy.dropped_variables),
    )
