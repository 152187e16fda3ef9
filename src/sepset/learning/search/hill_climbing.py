"""Hill climbing and tabu search: add, remove or reverse one arc at a time."""

import copy
import math
from functools import partial
from typing import NamedTuple

import numpy as np

from sepset.graph.orders import children_of
from sepset.learning.scores.scorer import Families, Scorer
from sepset.learning.search.constraints import Constraints, Parents, arc_matrix
from sepset.learning.search.spreading import searches_travel
from sepset.runtime.arrays import Floats, Ints
from sepset.runtime.executors import THREADS, Held, current_executor
from sepset.runtime.kernels import kernel, subroutine
from sepset.runtime.progress import Advance, progress

TABU_MEMORY = 100  # Graphs that may not be visited again.
TABU_PATIENCE = 100  # Steps without a new best graph.
NO_GRAPHS = np.zeros(0, np.int64)
MOST_CACHED = 2**23  # Scores.
WORD = 32  # Variables in one number of a bitset; few enough that no shift overflows.


def hill_climb(
    scorer: Scorer, constraints: Constraints, start: Parents | None = None, *, restarts: int = 0, seed: int = 0
) -> Parents:
    """Take the best move until none gains, even after a step sideways to an equivalent graph.

    Each restart makes random moves from the best graph, and climbs again.
    """
    return _search(Climber(scorer, constraints, start, 0.0), 0, restarts, seed)


def tabu_search(
    scorer: Scorer, constraints: Constraints, start: Parents | None = None, *, restarts: int = 0, seed: int = 0
) -> Parents:
    """Climb, then go on with the least bad moves that lead to no recent graph. Return the best graph seen."""
    return _search(Climber(scorer, constraints, start, math.inf), TABU_PATIENCE, restarts, seed)


def _search(climber: "Climber", patience: int, restarts: int, seed: int) -> Parents:
    with progress("Climbing") as advance:
        best = _climb(climber, patience, Peak(list(climber.graph), climber.score), advance)
    if not restarts:
        return best.graph
    travel = searches_travel(climber.scorer)
    held, done = (current_executor() if travel else THREADS).share(climber), 0
    with progress("Restarting", restarts) as advance:
        while done < restarts:
            # A cluster works ahead, on the guess that no restart gains. If one does, those after it are done again.
            restart = partial(_restart, held, patience, best, seed)
            for found in (current_executor().map if travel else map)(restart, range(done, restarts)):
                done += 1
                advance(1)
                if found.score > best.score:
                    best = found
                    break
    return best.graph


class Peak(NamedTuple):
    """The best graph so far."""

    graph: Parents
    score: float


def _restart(held: Held["Climber"], patience: int, best: Peak, seed: int, number: int) -> Peak:
    climber = held.get().twin()
    climber.go_to(best.graph)
    climber.wander(np.random.default_rng([seed, number]))
    return _climb(climber, patience, best, lambda done: None)


def _climb(climber: "Climber", patience: int, best: Peak, advance: Advance) -> Peak:
    recent, steps, waited = np.full(TABU_MEMORY if patience else 0, -1), 0, 0
    while True:
        if patience:
            recent[steps % TABU_MEMORY] = climber.fingerprint
        if gained := (score := climber.score) > best.score + climber.scorer.tolerance:
            best = Peak(list(climber.graph), score)
        steps, waited = steps + 1, 0 if gained else waited + 1
        floor = -math.inf if patience and waited <= patience else climber.scorer.tolerance
        if not (climber.step(floor, recent) or (not patience and climber.sidestep())):
            return best
        advance(1)


class Moves(NamedTuple):
    """A graph, and what each change to it would gain."""

    parents: Ints  # [child, place]
    widths: Ints  # [child]: its number of parents.
    gains: Floats  # [child, variable]: from adding or removing that parent; -inf if that is not allowed.
    best_gains: Floats  # [child]
    keys: Ints  # [2, variable]: a graph's fingerprint is the XOR over its arcs of keys[0, child] * keys[1, parent].


class _Family(NamedTuple):
    """What is remembered of a variable with some parents."""

    score: float
    gains: Floats
    best_gain: float
    fingerprint: int


class Climber:
    """A graph that changes an arc at a time. Only the families that change are scored again."""

    def __init__(self, scorer: Scorer, constraints: Constraints, start: Parents | None, margin: float) -> None:
        size = scorer.size
        self.scorer = scorer
        self.graph: Parents = [(-1,)] * size  # No real family, so that all are scored below.
        self._free = constraints.allowed & ~constraints.required
        self._most_parents, self._margin = constraints.max_parents, margin
        self._own, self._fingerprints, self.fingerprint = [0.0] * size, [0] * size, 0
        self._cache: dict[tuple[int, tuple[int, ...]], _Family] = {}
        self._ancestors = np.empty((size, -(-size // WORD)), np.int64)
        keys = np.array([hash((key, key)) % 2**31 for key in range(2 * size)], np.int64).reshape(2, size)
        self._keys: list[list[int]] = keys.tolist()
        places = np.zeros((size, size), np.int64)
        self._moves = Moves(places, np.zeros(size, np.int64), np.empty((size, size)), np.empty(size), keys)
        self.go_to(constraints.smallest_graph() if start is None else start)

    @property
    def score(self) -> float:
        return math.fsum(self._own)

    def twin(self) -> "Climber":
        """Return a climber that moves apart from this one, and shares with it the scores that either finds."""
        twin = copy.copy(self)
        twin.graph, twin._own, twin._ancestors = list(self.graph), list(self._own), self._ancestors.copy()
        twin._moves, twin._fingerprints = Moves._make(map(np.copy, self._moves)), list(self._fingerprints)
        return twin

    def go_to(self, graph: Parents) -> None:
        self._set([(child, parents) for child, parents in enumerate(graph) if parents != self.graph[child]])

    def step(self, floor: float, recent: Ints) -> bool:
        """Make the best move that gains more than `floor` and leads to no `recent` graph, if there is one."""
        return self._take(self._moves, floor, recent)

    def sidestep(self) -> bool:
        """Look for a move that gains from a graph of the same class and score, and make it. Say if there was one.

        An arc can turn round within the class if its ends have the same other parents. Turning one frees those
        below it, so this walks down them depth first, and turns each back on the way up.
        """
        tolerance, floor = self.scorer.tolerance, self.score - self.scorer.tolerance / 4
        below, turned = children_of(self.graph), set()
        stack = [(parent, child, False) for child, parents in enumerate(self.graph) for parent in parents]
        while stack:
            parent, child, back = stack.pop()
            if back:
                self._toggle((child, parent), (parent, child))
            elif (parent, child) not in turned and self._can_turn(parent, child):
                turned.add((parent, child))
                self._toggle((child, parent), (parent, child))
                stack.append((parent, child, True))
                if self.score >= floor:
                    if self.step(tolerance, NO_GRAPHS):
                        return True
                    stack += [(child, lower, False) for lower in below[child]]
        return False

    def _can_turn(self, parent: int, child: int) -> bool:
        covered = set(self.graph[child]) == {parent, *self.graph[parent]}
        return bool(covered and self._free[child, parent] and self._free[parent, child])

    def _toggle(self, *pairs: tuple[int, int]) -> None:
        """For each (child, parent), add that arc or remove it."""
        self._set([(one, tuple(sorted({other}.symmetric_difference(self.graph[one])))) for one, other in pairs])

    def wander(self, rng: np.random.Generator) -> None:
        """Remove or reverse a few arcs at random."""
        size = self.scorer.size
        for _ in range(2 + int(rng.integers(2 * math.isqrt(size)))):
            arcs = arc_matrix(self.graph)
            draws = np.where((arcs | arcs.T) & self._free, rng.random((size, size)) + arcs - 0.8, -math.inf)
            draws[~arcs & (self._moves.gains == -math.inf)] = -math.inf
            if not self._take(self._moves._replace(gains=draws, best_gains=draws.max(axis=1)), -math.inf, NO_GRAPHS):
                return

    def _take(self, moves: Moves, floor: float, recent: Ints) -> bool:
        size, limits = self.scorer.size, (floor, self.scorer.tolerance, self.fingerprint, recent)
        if (move := int(_best_move.sized(size**2)(*moves, self._ancestors, *limits))) < 0:
            return False
        reverse, child, parent = move // size // size, move // size % size, move % size
        self._toggle((child, parent), *[(parent, child)] * reverse)
        return True

    def _set(self, families: list[tuple[int, tuple[int, ...]]]) -> None:
        cache, moves = self._cache, self._moves
        if len(cache) * self.scorer.size > MOST_CACHED:
            cache.clear()
        known = {family: found for family in families if (found := cache.get(family))}  # A twin may clear it.
        if new := [family for family in families if family not in known]:
            batch = Families.of(*zip(*new, strict=True))
            wanted = self._free[batch.children]
            for row, (_, parents) in enumerate(new):
                if len(parents) >= self._most_parents:
                    wanted[row] &= batch.part(slice(row, row + 1)).members(self.scorer.size)[0]
            own, toggled = self.scorer.around(batch, wanted, self._margin)
            toggled -= own[:, None]
            for family, score, gains, best in zip(
                new, own.tolist(), toggled, toggled.max(axis=1).tolist(), strict=True
            ):
                fingerprint = 0
                for parent in family[1]:
                    fingerprint ^= self._keys[0][family[0]] * self._keys[1][parent]
                known[family] = cache[family] = _Family(score, gains, best, fingerprint)
        for child, parents in families:
            self._own[child], moves.gains[child], moves.best_gains[child], fingerprint = known[child, parents]
            self.fingerprint ^= self._fingerprints[child] ^ fingerprint
            self._fingerprints[child] = fingerprint
            self.graph[child], moves.widths[child] = parents, len(parents)
            moves.parents[child, : len(parents)] = parents


@subroutine
def _fill_ancestors(parents: Ints, widths: Ints, ancestors: Ints) -> None:
    """Make `ancestors[child]` the bitset of the variables from which a path runs to the child."""
    size = len(widths)
    waiting, order, done = np.empty(size, np.int64), np.empty(size, np.int64), 0
    for child in range(size):
        waiting[child] = 0
    for child in range(size):
        for place in range(widths[child]):
            waiting[parents[child, place]] += 1
    for child in range(size):
        if waiting[child] == 0:
            order[done] = child
            done += 1
    for index in range(size):  # Children before their parents.
        for place in range(widths[order[index]]):
            parent = parents[order[index], place]
            waiting[parent] -= 1
            if waiting[parent] == 0:
                order[done] = parent
                done += 1
    for index in range(size - 1, -1, -1):
        child = order[index]
        mine = ancestors[child]
        for word in range(len(mine)):
            mine[word] = 0
        for place in range(widths[child]):
            parent = parents[child, place]
            for word in range(len(mine)):
                mine[word] |= ancestors[parent, word]
            mine[parent // WORD] |= 1 << parent % WORD


@subroutine(allocates=False)
def _descends(ancestors: Ints, variable: int, ancestor: int) -> bool:
    return bool(ancestors[variable, ancestor // WORD] >> ancestor % WORD & 1)


@kernel
def _best_move(
    parents: Ints,
    widths: Ints,
    gains: Floats,
    best_gains: Floats,
    keys: Ints,
    ancestors: Ints,
    floor: float,
    tolerance: float,
    fingerprint: int,
    recent: Ints,
) -> int:
    """Return a place in [whether to reverse the arc, child, parent], or -1 if no move gains more than `floor`.

    Of moves that gain the same, the first wins. `Moves` comes in pieces, which Numba takes in far sooner.
    """
    size = len(widths)
    _fill_ancestors(parents, widths, ancestors)
    best = -1
    for reverse in range(2):
        for child in range(size):
            if not reverse and best_gains[child] <= floor:
                continue
            for index in range(widths[child] if reverse else size):
                parent = parents[child, index] if reverse else index
                gain = gains[child, parent] + gains[parent, child] if reverse else gains[child, parent]
                if not gain > floor:
                    continue
                blocked, after = _descends(ancestors, parent, child), fingerprint ^ keys[0, child] * keys[1, parent]
                if reverse:
                    after ^= keys[0, parent] * keys[1, child]
                    for place in range(widths[child]):
                        blocked |= _descends(ancestors, parents[child, place], parent)
                for seen in recent:
                    blocked |= seen == after
                if not blocked:
                    floor, best = gain + tolerance, (reverse * size + child) * size + parent
    return best
