"""Search over variable orders: the default beyond a few variables. `order_moves.py` has its moves.

Linear regressions are scored as the moves need them. The search starts from an order in which each variable is the one
that the earlier ones explain best, and kicks every variable in turn until that stops gaining.

Any other score is asked in batches. Each round finds a good order for the parent sets scored so far, from the best
order and from random ones. Then the sets that it uses, or would use after one move, are extended by further parents.

Either way the work has a limit, which is counted and not timed: the same table and seed give the same graph.
"""

import math
from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

import numpy as np

from sepset.graph.orders import children_of
from sepset.graph.walks import reached
from sepset.learning.scores.regressions import Regressions, best_explained_first
from sepset.learning.scores.scorer import Families, Scorer
from sepset.learning.structure.candidate_parents import Explorer
from sepset.learning.structure.constraints import Constraints, Parents
from sepset.learning.structure.grow_shrink import FIRST, GrownSets
from sepset.learning.structure.order_moves import search_orders
from sepset.learning.structure.parent_sets import ParentSets
from sepset.learning.structure.pooled_sets import PooledSets
from sepset.runtime.arrays import Flags, Floats, Ints
from sepset.runtime.executors import THREADS, current_executor
from sepset.runtime.progress import progress

FRESH_STARTS = 3  # In a round that follows a fruitless one. While there are gains, one.
# A wide pool is crowded when searching it costs about as much as extending the graph's sets by every variable. Only
# that extension then gains much, so it follows any round with a slow gain, and fresh starts are kept few.
WIDE, PAIRS_FOR_A_SET = 500, 20
SLOW_GAIN = 10.0  # For each variable.
MOST_ROUNDS = 60
SEEDS = 2**31
FEWEST_KICKS, MOST_KICKS = (
    50,
    250,
)  # In a round among regressions. Two fruitless rounds end the search, or more if wide.
FEW_PARENTS = 8  # A set that is full cannot grow, so under such a limit a pool goes on to exchange parents.
FURTHER = 5.0  # After a fruitless round, moves cross barriers so many times as high.
STEPS_FOR_A_VARIABLE, MOST_STEPS, STEPS_FOR_A_PAIR = 4e7, 1e10, 1e4  # Multiplications: some 5e9 take a second.
SETS_FOR_A_VARIABLE, MOST_SETS = 40_000, 10**7  # Each time that a set in a pool is scored or searched counts.
NEAR_TIE = (
    0.04  # For each variable. Rounds that gain less trade one graph for another that the data cannot tell from it.
)


def order_search(
    scorer: Scorer, constraints: Constraints, start: Parents | None = None, *, restarts: int = 0, seed: int = 0
) -> Parents:
    """Return the best graph found. Each of `restarts` adds as much patience, and as much work, again."""
    fits, rng = scorer.regressions(), np.random.default_rng(seed)
    if fits is not None:
        start = _search_regressions(fits, constraints, start, restarts + 1, rng, scorer.tolerance)
        if constraints.max_parents > min(max(map(len, start)), FEW_PARENTS):
            return start
    return _search_pool(scorer, constraints, start, restarts + 1, rng)


def _search_regressions(
    fits: Regressions,
    constraints: Constraints,
    start: Parents | None,
    effort: int,
    rng: np.random.Generator,
    tolerance: float,
) -> Parents:
    size, graph = len(fits.sample_of), start or constraints.smallest_graph()
    sets = GrownSets.empty(fits, constraints, graph)
    order = np.array(_depth_first(graph, best_explained_first(fits)), np.int64)
    search = search_orders.sized(3000 * size**2)
    steps = effort * (min(STEPS_FOR_A_VARIABLE * size, MOST_STEPS) + STEPS_FOR_A_PAIR * size**2)
    best, waited, kicks = -math.inf, 0, min(max(size, FEWEST_KICKS), MOST_KICKS)
    with progress("Searching orders") as advance:
        while waited < effort * max(size, 2 * kicks) and sets.steps < steps:
            sets.make_room(steps)
            parents, seed = Families.of(range(size), graph).parents, int(rng.integers(SEEDS))
            known: tuple[Any, Ints, Floats] = sets.entries, sets.facts[:, FIRST], sets.scores
            reaching = sets._replace(barrier=sets.barrier * FURTHER) if waited else sets
            choice = search(None, reaching, *known, parents, order, kicks, seed, tolerance)
            graph, score = sets.graph(choice), math.fsum(sets.scores[choice].tolist())
            best, waited = (score, 0) if score > best + _least_gain(size, tolerance, effort) else (best, waited + kicks)
            advance(1)
    return graph


def _search_pool(
    scorer: Scorer, constraints: Constraints, start: Parents | None, effort: int, rng: np.random.Generator
) -> Parents:
    size, smallest = scorer.size, constraints.smallest_graph()
    most_sets = effort * min(SETS_FOR_A_VARIABLE * size, MOST_SETS + 3 * size**2)
    executor = current_executor() if effort > 1 else THREADS  # A plain search is over before a cluster could help.

    def random_order(graph: Parents) -> tuple[Ints, int]:
        return np.array(_depth_first(graph, rng.permutation(size).tolist()), np.int64), int(rng.integers(SEEDS))

    with progress("Searching orders") as advance:
        explorer, graph, best, waited = Explorer(scorer, constraints, start), start or smallest, -math.inf, 0
        searched, probes, probed = 0, effort, False
        for _ in range(MOST_ROUNDS * effort):
            pool = explorer.pool
            improved = partial(_improved, PooledSets.of(pool), scorer.tolerance)
            is_crowded = effort == 1 and size > WIDE and len(pool.scores) * PAIRS_FOR_A_SET > size**2
            fresh = min(waited, 1) if is_crowded else FRESH_STARTS if waited else 1
            starts = [random_order(graph), *(random_order(smallest) for _ in range(fresh))]
            (choice, order, close), *others = executor.map(improved, starts)
            for other, *_ in others:
                choice = _recombined(pool, choice, other, scorer.tolerance)
            if others:
                choice, order, close = improved(random_order(_graph(pool, choice)))
            graph, score = _graph(pool, choice), math.fsum(pool.scores[choice].tolist())
            is_slow = is_crowded and score < best + SLOW_GAIN * size
            best, waited = (
                (score, 0) if score > best + _least_gain(size, scorer.tolerance, effort) else (best, waited + 1)
            )
            searched += (fresh + 1 + bool(others)) * len(pool.scores)
            if waited >= _patience(size) * effort or searched + explorer.scored > most_sets:
                break
            probes += probed and not waited  # They are slow, so only one that gains earns another.
            probed = waited % 3 == 2 and probes > 0
            if probed:
                explorer.probe(choice, close)
                probes -= 1
            else:
                explorer.explore(choice, order, close, thoroughly=waited > 0 or is_slow)
            advance(1)
    return graph


def _least_gain(size: int, tolerance: float, effort: int) -> float:
    """Return the gain that renews a search's patience. Whoever asks for restarts wants the last fraction too."""
    return size * max(tolerance, NEAR_TIE if effort == 1 else 0)


def _patience(size: int) -> int:
    """Return how many fruitless rounds end the search. Larger graphs hide more; the largest make rounds slow."""
    return 5 if 100 < size <= WIDE else 4


def _improved(sets: PooledSets, tolerance: float, start: tuple[Ints, int]) -> tuple[Ints, Ints, Flags]:
    (order, seed), (_, parents, scores, _) = start, sets.pool
    size, sets = len(order), sets._replace(close=np.zeros(len(scores), bool))
    search = search_orders.sized(50 * (10 * size**2 + len(sets.mentions)))
    known = parents.ravel(), np.arange(len(scores)) * parents.shape[1], scores
    return search(sets, None, *known, parents, order, size, seed, tolerance), order, sets.close


def _graph(pool: ParentSets, choice: Ints) -> Parents:
    return [tuple(parents[: parents.index(-1)]) for parents in pool.parents[choice].tolist()]


def _recombined(pool: ParentSets, ours: Ints, theirs: Ints, tolerance: float) -> Ints:
    """Return the best of two graphs, part by part.

    A cycle among the arcs of both stays within one strongly connected part of their union. So each part can take
    its families from either graph, and the result is acyclic.
    """
    if np.array_equal(ours, theirs):
        return ours
    union = [one + other for one, other in zip(_graph(pool, ours), _graph(pool, theirs), strict=True)]
    onward, placed = children_of(union), set[int]()
    gains, choice = (pool.scores[theirs] - pool.scores[ours]).tolist(), ours.copy()
    for node in reversed(_depth_first(union, range(len(union)))):  # Kosaraju's algorithm.
        if node not in placed:
            part = sorted(reached(onward, [node], placed))
            placed.update(part)
            if math.fsum(gains[member] for member in part) > tolerance:
                choice[part] = theirs[part]
    return choice


def _depth_first(parents: Sequence[Sequence[int]], starts: Iterable[int]) -> list[int]:
    """List nodes as a search along `parents` finishes with them: in a DAG, each comes after its ancestors."""
    order: list[int] = []
    entered, stack = [False] * len(parents), [(-1, iter(starts))]
    while stack:
        for node in stack[-1][1]:
            if not entered[node]:
                entered[node] = True
                stack.append((node, iter(parents[node])))
                break
        else:
            order.append(stack.pop()[0])
    return order[:-1]
