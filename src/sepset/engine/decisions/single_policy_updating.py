"""Diagrams in which a decision sees only its parents: improve one policy at a time (Lauritzen and Nilsson).

That finds the best strategy if the decisions can be ordered so that none relies on an earlier one. Otherwise small
diagrams are searched in full, and larger ones from several starts.
"""

import graphlib
import itertools
import math
import operator
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache, reduce
from typing import NamedTuple

import numpy as np

from sepset.engine.decisions.elimination import (
    TIE,
    Choice,
    DecisionGraph,
    DecisionPlan,
    Narrowing,
    OversizeError,
    turns_of,
)
from sepset.engine.decisions.policy_tree import PolicyTree
from sepset.engine.decisions.relevance import bounce
from sepset.engine.factors import FactorGraph
from sepset.engine.interface import Scope
from sepset.runtime.arrays import Ints

STARTS = 8
MANY_DECISIONS, CELLS_FOR_A_DECISION = 16, 50
"""With fewer decisions, or larger cliques, a compiled plan for each decision is faster than one tree for all."""
RUN_COST = 5_000  # In visits to a cell: the price of a run, however small.
FEW_DECISIONS = 10
"""With no more than these, planning to forget nothing is cheap, and is tried first."""
MOST_SEARCH = 2**26
"""Every strategy is tried if that costs no more than this."""


class Strategy(NamedTuple):
    """A choice for each decision, and whether no strategy is better."""

    utility: float
    choices: Mapping[int, Choice]
    optimal: bool


def best_strategy(
    diagram: DecisionGraph,
    evidence: Narrowing,
    sees: Mapping[int, Sequence[int]],
    max_memory: float,
    forgets: bool,
    situations: int,
) -> Strategy:
    """Find policies for the decisions in `sees`, which lists them with causes before effects.

    Forgetting nothing can only do better, so a strategy that does as well is the best. That is not tried if there is
    no room for the `situations` that the last decision would then tell apart. Unless some decision `forgets` what
    matters to it, the two are the same.
    """

    @cache
    def remembering() -> DecisionPlan | None:
        if 8 * situations <= max_memory / 16:
            with suppress(OversizeError):
                return DecisionPlan(diagram, evidence, turns_of(list(sees), sees), max_memory / 16)
        return None

    @cache
    def ceiling() -> float | None:
        return plan.run(diagram.graph.tables)[0] if (plan := remembering()) else None

    def is_unbeatable(utility: float) -> bool:
        return (most := ceiling()) is not None and not _exceeds(most, utility)

    plan = remembering() if len(sees) <= FEW_DECISIONS or not forgets else None
    if plan and all(set(plan.parents(decision)) <= set(seen) for decision, seen in sees.items()):
        utility, values = plan.run(diagram.graph.tables)
        return Strategy(utility, {decision: plan.choice(decision, values) for decision in sees}, True)
    reduced, order = _reduced(diagram, evidence, sees)
    if len(sees) >= MANY_DECISIONS:
        tree = PolicyTree(diagram, evidence, reduced)
        if tree.cells <= min(CELLS_FOR_A_DECISION * len(sees) ** 2, max_memory / (64 * STARTS)):
            return _on_one_tree(tree, list(sees), order, is_unbeatable)
    search = _Search(diagram, evidence, reduced, max_memory)
    if order is not None:
        for decision in order:
            utility = search.improve(decision)
        return Strategy(utility, search.choices(), True)
    if (exact := search.try_all()) is not None:
        return Strategy(exact, search.choices(), True)
    best, random = Strategy(-math.inf, {}, False), np.random.default_rng(0)
    for _ in range(STARTS):
        if _exceeds(utility := search.climb(), best.utility):
            best = Strategy(utility, search.choices(), is_unbeatable(utility))
        if best.optimal:
            break
        search.scatter(random)
    return best


def _exceeds(utility: float, other: float) -> bool:
    return utility - TIE * abs(utility) > other


def _on_one_tree(
    tree: PolicyTree, decisions: list[int], order: list[int] | None, is_unbeatable: Callable[[float], bool]
) -> Strategy:
    tree.start(1 if order else STARTS)
    utilities = tree.sweep(order) if order else tree.climb(decisions[::-1])
    utility = float(utilities[best := int(Choice((), utilities).best().argmax())])
    return Strategy(utility, tree.choices(best), bool(order) or is_unbeatable(utility))


def _reduced(
    diagram: DecisionGraph, evidence: Narrowing, sees: Mapping[int, Sequence[int]]
) -> tuple[dict[int, Scope], list[int] | None]:
    """Return the parents that can matter to each decision, and any order in which none relies on a later policy."""
    kept = {decision: tuple(v for v in seen if v not in evidence.fixed) for decision, seen in sees.items()}
    bits, hinted = {d: 1 << place for place, d in enumerate(sees)}, evidence.found - evidence.fixed - kept.keys()
    families = {node: kept.get(node, own) for node, own in enumerate(diagram.parents)}
    downwards, before = list(graphlib.TopologicalSorter(families).static_order()), None
    while kept != before:
        known = [-(node in evidence.fixed) for node in families]
        for decision, seen in kept.items():
            for node in (*seen, decision):
                known[node] |= bits[decision]
        balls = bounce([*(families | kept).values()], downwards, diagram.utilities, bits, known, hinted)
        before, kept = kept, {d: tuple(v for v in seen if balls.visited[v] & bits[d]) for d, seen in kept.items()}
    order, waiting = list[int](), {d: balls.risen[d] & ~bits[d] for d in reversed(kept)}
    while waiting:
        reliant = reduce(operator.or_, waiting.values())
        if not (free := [decision for decision in waiting if not reliant & bits[decision]]):
            return kept, None
        order += free
        for decision in free:
            del waiting[decision]
    return kept, order


class _Search:
    """The diagram with each policy as a table, at first uniform, and a plan that frees each decision alone."""

    def __init__(self, diagram: DecisionGraph, evidence: Narrowing, sees: Mapping[int, Scope], memory: float) -> None:
        graph, sizes = diagram.graph, diagram.graph.structure.sizes.tolist()
        scopes, tables = list(graph.scopes), [graph.table(factor) for factor in range(graph.n_variables)]
        self.sees, self.options = sees, {}
        for decision, seen in sees.items():
            shape = [sizes[variable] for variable in (*seen, decision)]
            if 32 * math.prod(shape) * len(sees) > memory:
                raise OversizeError(decision, 4 * math.prod(shape) * len(sees), False)
            allowed = evidence.log_weights[graph.states_of(decision)] == 0
            self.options[decision] = np.flatnonzero(allowed)
            scopes[decision], tables[decision] = (*seen, decision), np.broadcast_to(allowed / allowed.sum(), shape)
        following = DecisionGraph(FactorGraph(sizes, scopes, tables, directed=True), diagram.utilities)
        self.tables = following.graph.tables
        self.policies = {d: following.graph.table(d).reshape(tables[d].shape) for d in sees}
        self.plans = {d: DecisionPlan(following, evidence, [(d, seen)], memory) for d, seen in sees.items()}

    def improve(self, decision: int, beyond: float = -math.inf) -> float:
        """Return the utility of the best reply to the other policies, and adopt it if that is `beyond` the given."""
        utility, values = self.plans[decision].run(self.tables)
        if _exceeds(utility, beyond):
            choice, seen = self.plans[decision].choice(decision, values), self.sees[decision]
            picks = choice.best().argmax(axis=-1).transpose(np.argsort([*map(seen.index, choice.parents)]))
            picks = np.expand_dims(picks, [axis for axis, v in enumerate(seen) if v not in choice.parents])
            self._adopt(decision, picks)
        return utility

    def climb(self) -> float:
        """Change one policy at a time until none gains."""
        for decision in reversed(list(self.sees)):
            utility = self.improve(decision)
        idle = 0
        for decision in itertools.cycle(reversed(list(self.sees))):
            if _exceeds(better := self.improve(decision, utility), utility):
                utility, idle = better, 0
            elif (idle := idle + 1) == len(self.sees):
                break
        return utility

    def scatter(self, random: np.random.Generator) -> None:
        """Start again from random policies."""
        for decision, policy in self.policies.items():
            self._adopt(decision, random.choice(self.options[decision], policy.shape[:-1]))

    def try_all(self) -> float | None:
        """Find the best reply of one decision to every combination of the others' policies, if that is cheap."""
        rows = {decision: math.prod(policy.shape[:-1]) for decision, policy in self.policies.items()}
        bits = {decision: rows[decision] * math.log2(len(self.options[decision])) for decision in rows}
        *others, free = sorted(bits, key=bits.__getitem__)
        price = math.log2(self.plans[free].schedule.tree.work + RUN_COST)
        if sum(bits[decision] for decision in others) + price > math.log2(MOST_SEARCH):
            return None
        best, kept = -math.inf, self.tables
        for _ in self._adopting_each(others):
            if _exceeds(utility := self.improve(free, best), best):
                best, kept = utility, self.tables.copy()
        self.tables[:] = kept
        return best

    def _adopting_each(self, decisions: list[int]) -> Iterator[None]:
        """Yield with each combination of these decisions' policies in place. Only those that change are written."""
        if not decisions:
            yield
            return
        shape = self.policies[decisions[0]].shape[:-1]
        for picks in itertools.product(self.options[decisions[0]].tolist(), repeat=math.prod(shape)):
            self._adopt(decisions[0], np.array(picks).reshape(shape))
            yield from self._adopting_each(decisions[1:])

    def choices(self) -> dict[int, Choice]:
        """Return the policies as they stand."""
        return {decision: Choice(self.sees[decision], policy.copy()) for decision, policy in self.policies.items()}

    def _adopt(self, decision: int, picks: Ints) -> None:
        policy = self.policies[decision]
        policy[...] = picks[..., None] == np.arange(np.size(policy, -1))
