"""Growing a pool of parent sets around a graph, so that only sets that could matter are ever scored."""

import numpy as np

from sepset.learning.scores.scorer import Families, Scorer
from sepset.learning.structure.constraints import Constraints, Parents
from sepset.learning.structure.parent_sets import ParentSets
from sepset.runtime.arrays import Flags, Floats, Ints
from sepset.runtime.threads import chunks

FIRST_KEPT = 40  # Single parents for each child.
KEPT = 30  # Extensions of any other set.
PROBED = 120  # Scores per variable, for each of the two parts of a probe.
NEAR_MISS = 60.0  # The most that a parent may lose by itself, to be tried with a second.
LINKS_EXTENDED = 200_000  # Scores in one round.
ROUND_SCORES = 2000  # For each variable, by candidates.
MOST_AT_ONCE = 2**21  # Scores.
EVERY_VARIABLE, NEVER, FINISHED = -2, -1, np.iinfo(np.int16).max


class Explorer:
    """A pool, and a record of which of its sets have been extended by which variables.

    A child's *candidates* are the variables that have improved one of its sets, or have been in its Markov
    blanket. Sets are usually extended by candidates alone, and again as more turn up.
    """

    def __init__(self, scorer: Scorer, constraints: Constraints, start: Parents | None) -> None:
        size = scorer.size
        self.pool = ParentSets.empty(size)
        self.scored = 0
        """The scores asked for so far. One with many parents counts as several."""
        self._scorer, self._most_parents, self._round = scorer, constraints.max_parents, 0
        self._free = constraints.allowed & ~constraints.required
        self._candidate_since = np.full((size, size), NEVER, np.int16)  # [child, variable]: a round.
        self._extended_in = np.zeros(0, np.int64)  # [set]: the last round.
        smallest = Families.of(range(size), constraints.smallest_graph())
        first = smallest if start is None else Families.joined([smallest, Families.of(range(size), start)])
        self._offer(
            [(first, scorer.scores(first)), *self._extended(smallest, np.full(size, EVERY_VARIABLE), FIRST_KEPT)]
        )
        self._extended_in[self.pool.starts[1:] - 1] = FINISHED

    def explore(self, choice: Ints, order: Ints, close: Flags, *, thoroughly: bool) -> None:
        """Extend the sets that are `close` to the graph `choice`; if `thoroughly`, its own by every variable."""
        self._round = min(self._round + 1, FINISHED - 2)
        pool, graph = self.pool, self.pool.families(choice)
        members = np.column_stack([graph.children, graph.parents])
        one, other = (side.ravel() for side in np.broadcast_arrays(members[:, :, None], members[:, None, :]))
        self._name_candidates(one[(one >= 0) & (other >= 0)], other[(one >= 0) & (other >= 0)], self._round)

        done = self._extended_in.copy()
        due = close & (done < self._candidate_since.max(axis=1)[pool.children])
        listed = np.flatnonzero(due)
        weights = _weights(pool.families(listed)) * (self._candidate_since != NEVER).sum(axis=1)[pool.children[listed]]
        if weights.sum() > (most := ROUND_SCORES * self._scorer.size):  # Those nearest to the sets in use go first.
            ranked = np.argsort(np.abs(pool.scores[listed] - pool.scores[choice[pool.children[listed]]]), kind="stable")
            due[listed[ranked[weights[ranked].cumsum() > most]]] = False
        self._extended_in[due] = self._round
        if thoroughly:
            fully = np.concatenate([choice, self._single_links(graph, done != FINISHED)])
            fully = fully[done[fully] != FINISHED]
            due[fully], done[fully], self._extended_in[fully] = True, EVERY_VARIABLE, FINISHED
        if due.any():
            self._offer(self._extended(pool.families(np.flatnonzero(due)), done[due], KEPT, np.argsort(order)))

    def _single_links(self, graph: Families, among: Flags) -> Ints:
        """Return sets that hold just one parent or child of their variable. Extending them finds joint causes."""
        children, parents, _, _ = self.pool
        size = self._scorer.size
        arcs, single = graph.members(size), among & ((parents >= 0).sum(axis=1) == 1)
        linked = arcs[children, parents[:, 0]] | arcs[parents[:, 0], children]
        return np.flatnonzero(single & linked)[: LINKS_EXTENDED // size]

    def probe(self, choice: Ints, close: Flags) -> None:
        """Look for pairs of parents of which neither helps alone, as far as a small budget goes.

        This extends, by every variable, the graph's families plus one parent that only just fails to help, and the
        smallest of the sets in the pool, starting with those that are `close`.
        """
        size, pool, graph = self._scorer.size, self.pool, self.pool.families(choice)
        if not (each := min(PROBED // size, size)):
            return
        members = graph.members(size)
        room = members.sum(axis=1, keepdims=True) + 1 < self._most_parents
        own, toggled = self._scorer.around(graph, self._free & ~members & room, 0.0)
        children, variables = np.arange(size).repeat(each), _highest(toggled, each).ravel()
        scored = toggled[children, variables] > own[children] - NEAR_MISS
        unfinished = np.flatnonzero(self._extended_in != FINISHED)
        small = unfinished[np.lexsort(((pool.parents[unfinished] >= 0).sum(axis=1), ~close[unfinished]))[:PROBED]]
        self._extended_in[small] = FINISHED
        families = Families.joined([graph.toggled(children[scored], variables[scored]), pool.families(small)])
        if len(families.children):
            self._offer(self._extended(families, np.full(len(families.children), EVERY_VARIABLE), KEPT))

    def _extended(
        self, families: Families, done: Ints, kept: int, places: Ints | None = None
    ) -> list[tuple[Families, Floats]]:
        """Return scored subsets, and the best extensions by the candidates named after the rounds `done`."""
        size, found = self._scorer.size, []
        for start, stop in chunks(len(done), MOST_AT_ONCE // size):
            some, after = families.part(slice(start, stop)), done[start:stop, None]
            children, members = some.children, some.members(size)
            room = members.sum(axis=1, keepdims=True) < self._most_parents
            wanted = self._free[children] & np.where(
                members, after < 0, room & (self._candidate_since[children] > after)
            )
            own, toggled = self._scorer.around(some, wanted, 0.0)
            self.scored += int(wanted.sum(axis=1) @ _weights(some))
            which, variables = _where((toggled > own[:, None] + self._scorer.tolerance) & ~members)
            ranked = np.lexsort((-toggled[which, variables], which))
            which, variables = which[ranked], variables[ranked]
            chosen = _ranks(which) < kept
            if places is not None:  # Also the best that the present order could use at once.
                usable = np.flatnonzero(places[variables] < places[children[which]])
                chosen[usable[_ranks(which[usable]) == 0]] = True
            which, variables = which[chosen], variables[chosen]
            self._name_candidates(children[which], variables, self._round + 1)
            offered = members & wanted
            offered[which, variables] = True
            which, variables = _where(offered)
            found.append((some.toggled(which, variables), toggled[which, variables]))
        return found

    def _name_candidates(self, children: Ints, variables: Ints, since: int) -> None:
        new = self._candidate_since[children, variables] == NEVER
        self._candidate_since[children[new], variables[new]] = since

    def _offer(self, scored: list[tuple[Families, Floats]]) -> None:
        families, scores = zip(*scored, strict=True)
        self.pool, origins = self.pool.merged(Families.joined(families), np.concatenate(scores), self._scorer.tolerance)
        self._extended_in = np.append(self._extended_in, NEVER)[origins]


def _weights(families: Families) -> Ints:
    """Return how many plain scores each family counts as."""
    weights: Ints = 1 + (families.parents >= 0).sum(axis=1) ** 2 // 12
    return weights


def _where(flags: Flags) -> tuple[Ints, Ints]:
    """Return `flags.nonzero()`, which is many times slower on two axes."""
    return np.divmod(np.flatnonzero(flags), flags.shape[1])


def _ranks(groups: Ints) -> Ints:
    """Return the place of each entry among its equals in the rising list `groups`."""
    return np.arange(len(groups)) - np.searchsorted(groups, groups)


def _highest(values: Floats, count: int) -> Ints:
    """Return where each row's `count` highest values are. Of equal ones, the first: on any machine."""
    cut = np.partition(values, -count, axis=1)[:, -count, None]
    return np.argsort((values <= cut).view(np.int8) + (values < cut), axis=1, kind="stable")[:, :count]
