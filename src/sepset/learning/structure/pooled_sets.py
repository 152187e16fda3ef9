"""Parent sets from a pool that was scored beforehand: in an order, each variable takes the best one that fits."""

from typing import NamedTuple

import numpy as np

from sepset.learning.structure.order_state import CHILD, CHOICE, NOBODY, PLACE, WITH, WITHOUT
from sepset.learning.structure.parent_sets import ParentSets
from sepset.runtime.arrays import Codes, Flags, Ints
from sepset.runtime.kernels import subroutine


class PooledSets(NamedTuple):
    """A pool, and for each variable the sets that hold it: a *link* for each child that has any."""

    pool: ParentSets
    parents: Codes  # Those of the pool, narrow enough to stay in the cache, and with at least two places.
    first_links: Ints  # [variable]
    linked: Ints  # [link]: its child.
    first_mentions: Ints  # [link]
    mentions: Ints  # Sets, in the order of the pool.
    close: Flags  # [set]: whether the graph that was found uses it, or would after one move.

    @classmethod
    def of(cls, pool: ParentSets) -> "PooledSets":
        parents = np.full((len(pool.parents), max(pool.parents.shape[1], 2)), -1, np.int16)
        parents[:, : pool.parents.shape[1]] = pool.parents
        entries = np.flatnonzero(parents >= 0)
        sets, variables = entries // parents.shape[1], parents.ravel()[entries]
        order = np.argsort(variables, kind="stable")
        variables, sets = variables[order], sets[order]
        children = pool.children[sets]
        firsts = np.flatnonzero(np.diff(variables, prepend=-1) | np.diff(children, prepend=-1))
        first_links = np.searchsorted(variables[firsts], np.arange(len(pool.starts)))
        return cls(pool, parents, first_links, children[firsts], np.append(firsts, len(sets)), sets, np.zeros(0, bool))


@subroutine
def _fits(parents: Codes, candidate: int, state: Ints, place: int, exempt: int, banned: int) -> bool:
    """Say whether the members of a set, `exempt` aside, all come before `place`, and none is `banned`."""
    for index in range(parents.shape[1]):
        member = parents[np.uint64(candidate), index]
        if member < 0 or member == banned or (state[PLACE, np.uint64(member)] >= place and member != exempt):
            break
    return member < 0  # type: ignore[no-any-return]


@subroutine
def _own_sets(parents: Codes, starts: Ints, state: Ints, variable: int, own: Ints) -> int:
    """Set `own[place]` wherever a better set for `variable` comes to fit. Return the first such place."""
    here, low = state[PLACE, variable], len(own)
    for candidate in range(starts[variable], starts[variable + 1]):
        first, second = parents[np.uint64(candidate), 0], parents[np.uint64(candidate), 1]
        if first >= 0:  # Two parents rule out nearly every set, by one branch that the processor can foresee.
            other = max(state[PLACE, np.uint64(first)], state[PLACE, np.uint64(max(first, second))])
            if other + (other < here) >= low:
                continue
        need = index = 0
        while parents[candidate, index] >= 0:
            other = state[PLACE, parents[candidate, index]]
            need = max(need, other + (other < here))
            index += 1
        if need < low:
            low, own[need] = need, candidate
    return low


@subroutine
def _takers(sets: PooledSets, state: Ints, variable: int, takers: Ints) -> tuple[int, int]:
    """List the children that take `variable` as a parent if it comes before them.

    Return their number, and the last place that leaves it before the children that require it.
    """
    parents, starts = sets.parents, sets.pool.starts
    here, count, high = state[PLACE, variable], 0, state.shape[1] - 1
    for link in range(sets.first_links[variable], sets.first_links[variable + 1]):
        child = sets.linked[np.uint64(link)]
        there, without = state[PLACE, np.uint64(child)], state[CHOICE, np.uint64(child)]
        candidate = without + 1
        for mention in range(sets.first_mentions[np.uint64(link)], sets.first_mentions[np.uint64(link + 1)]):
            held = sets.mentions[np.uint64(mention)]
            if held >= without or (here > there and _fits(parents, held, state, there, variable, NOBODY)):
                candidate = held
                break
        if candidate > without:
            continue
        if candidate == without:
            while without < starts[child + 1] and not _fits(parents, without, state, there, NOBODY, variable):
                without += 1
        if without == starts[child + 1]:
            high = min(high, there - 1)
        else:
            takers[CHILD, count], takers[WITH, count], takers[WITHOUT, count] = child, candidate, without
            count += 1
    return count, high


@subroutine
def best_fitting(sets: PooledSets, state: Ints, child: int) -> int:
    """Return the best set of variables that come before `child`."""
    choice = sets.pool.starts[child]
    while not _fits(sets.parents, choice, state, state[PLACE, child], NOBODY, NOBODY):
        choice += 1
    return choice  # type: ignore[no-any-return]


@subroutine
def sweep_pooled(sets: PooledSets, state: Ints, variable: int, own: Ints, takers: Ints) -> tuple[int, int, int]:
    """Look up the sets for every place of `variable`. `order_moves.py` says what this fills in."""
    low = _own_sets(sets.parents, sets.pool.starts, state, variable, own)
    count, high = _takers(sets, state, variable, takers)
    return count, low, high
