"""Compiled search over variable orders. In an order, each variable takes a good set of earlier parents.

The one move takes a variable out and puts it back elsewhere. A *sweep* prices all its places at once. It sets
`own[place]` wherever the variable's own set changes, lists the *takers*, whose sets depend on whether it comes before
them, and returns their number and the first and last place that it may go to. The sets come from a pool
(`pooled_sets.py`), or are grown as they are needed (`grow_shrink.py`).
"""

import numpy as np

from sepset.learning.structure.grow_shrink import GrownSets, must_stop, set_of, settled, sweep_grown
from sepset.learning.structure.order_state import (
    CHILD,
    CHOICE,
    NO_CHANGE,
    NOBODY,
    ORDER,
    OTHERS_CHANGE,
    PLACE,
    WITH,
    WITHOUT,
)
from sepset.learning.structure.pooled_sets import PooledSets, best_fitting, sweep_pooled
from sepset.runtime.arrays import Floats, Ints
from sepset.runtime.kernels import kernel, subroutine

QUEUED, IS_QUEUED = range(2)  # The rows of a queue: the variables in it, and a flag for each variable.
FIRST, SET = range(2)  # The rows of a list of stretches: the first place, and the set taken there.
MOST_KICKED = 6
SIDEWAYS = 12  # Moves to an equally good graph that one repair follows up.
MODULUS = 2**31 - 1


@subroutine
def _draw(random: Ints, below: int) -> int:
    """A Lehmer generator, which needs no overflow and so runs the same uncompiled."""
    random[0] = random[0] * 48271 % MODULUS
    return random[0] * below >> 31  # type: ignore[no-any-return]


@subroutine
def _price_stretches(
    scores: Floats, own: Ints, losses: Floats, low: int, high: int, stretches: Ints, worth: Floats
) -> int:
    """Cut the places `low` to `high` into stretches in which no family changes; return their number.

    `worth[stretch]` is the total score, less a constant, with the variable there. `own` and `losses` are wiped.
    """
    found, lost, choice = 0, 0.0, 0
    for place in range(len(own)):
        if own[np.uint64(place)] != NO_CHANGE:
            lost += losses[place]
            choice = choice if own[place] == OTHERS_CHANGE else own[place]
            own[place], losses[place] = NO_CHANGE, 0.0
            if low <= place <= high:
                stretches[FIRST, found], stretches[SET, found], worth[found] = place, choice, scores[choice] - lost
                found += 1
    stretches[FIRST, found] = high + 1
    return found


@subroutine
def _stretch_at(stretches: Ints, place: int) -> int:
    stretch = 0
    while stretches[FIRST, stretch + 1] <= place:
        stretch += 1
    return stretch


@subroutine
def _best_place(stretches: Ints, worth: Floats, found: int, tolerance: float, random: Ints) -> int:
    """Draw one of the best places. Ties are what lets the search drift among equivalent graphs."""
    best, ties, target = -np.inf, 0, 0
    for stretch in range(found):
        best = max(best, worth[stretch])
    for stretch in range(found):
        if worth[stretch] >= best - tolerance:
            width = stretches[FIRST, stretch + 1] - stretches[FIRST, stretch]
            ties += width
            drawn = _draw(random, ties)
            if drawn < width:
                target = stretches[FIRST, stretch] + drawn
    return target


@subroutine
def _move(
    members: Ints,
    firsts: Ints,
    state: Ints,
    variable: int,
    target: int,
    takers: Ints,
    count: int,
    queue: Ints,
    waiting: int,
) -> int:
    """Move `variable`, and give `takers` their new sets. Unless `waiting` is -1, add all members of the families
    that change to those in `queue`, and return their number.
    """
    here = state[PLACE, variable]
    step = 1 if target > here else -1
    for place in range(here, target, step):
        passed = state[ORDER, np.uint64(place + step)]
        state[ORDER, np.uint64(place)], state[PLACE, np.uint64(passed)] = passed, place
    state[ORDER, target], state[PLACE, variable] = variable, target
    for index in range(count):
        child = takers[CHILD, index]
        before, after = state[CHOICE, child], takers[WITH if state[PLACE, child] > target else WITHOUT, index]
        state[CHOICE, child] = after
        if waiting < 0 or before == after:
            continue
        for candidate in (after, before):
            member, entry = child, firsts[candidate]
            while member >= 0:
                if not queue[IS_QUEUED, member]:
                    queue[IS_QUEUED, member], queue[QUEUED, waiting] = 1, member
                    waiting += 1
                member = members[entry]
                entry += 1
    return waiting


@kernel
def search_orders(
    pooled: PooledSets | None,
    grown: GrownSets | None,
    members: Ints,
    firsts: Ints,
    scores: Floats,
    graph: Ints,
    order: Ints,
    trials: int,
    seed: int,
    tolerance: float,
) -> Ints:
    """Improve `order`, which must respect required arcs, in place. Return the set that each variable then takes.

    First variables move until none gains. In each of `trials`, one is then kicked: it and a few variables that this
    disturbs go to random places, the order is repaired around them, and the result is kept unless it is worse.
    A last pass moves every variable again.

    Either `pooled` or `grown` is None, and Numba compiles only the other's lines. A set has its parents in `members`,
    from `firsts[set]` to the next -1. Grown sets start from the parents in `graph`.
    """
    size = len(order)
    state, saved = np.empty((3, size), np.int64), np.empty((3, size), np.int64)
    takers, queue = np.empty((3, size), np.int64), np.empty((2, size), np.int64)
    own, losses = np.empty(size, np.int64), np.empty(size)  # By place: what changes if a variable gets that far.
    stretches, worth, random = np.empty((2, size + 1), np.int64), np.empty(size), np.empty(1, np.int64)
    random[0] = seed % (MODULUS - 1) + 1
    for place in range(size):
        state[ORDER, place], state[PLACE, order[place]] = order[place], place
        own[place], losses[place] = NO_CHANGE, 0.0
    if pooled is not None:
        for child in range(size):
            state[CHOICE, child] = best_fitting(pooled, state, child)
    if grown is not None:
        for child in range(size):
            state[CHOICE, child] = set_of(grown, child, graph)
        for child in range(size):
            if not must_stop(grown):
                state[CHOICE, child] = settled(
                    grown, state, child, state[CHOICE, child], state[PLACE, child], NOBODY, NOBODY
                )

    stopped = False
    for trial in range(-1, trials + 1):
        full_pass = trial < 0 or trial == trials
        for variable in range(size):
            queue[QUEUED, variable], queue[IS_QUEUED, variable] = variable, full_pass
            for row in range(3):
                saved[row, variable] = state[row, variable]
        waiting, kicks = (size, 0) if full_pass else (0, 1 + _draw(random, min(MOST_KICKED, size)))
        variable = kicked = (trial + seed * (trials < size)) % size
        gained, sideways = 0.0, SIDEWAYS
        held = not full_pass  # The first variable kicked stays put until the others have made the best of that.
        if held:
            queue[IS_QUEUED, kicked] = 1
        while kicks or waiting or held:
            if not (kicks or waiting):
                variable, held = kicked, False
            elif not kicks:
                index = _draw(random, waiting)
                waiting -= 1
                variable, queue[QUEUED, index] = queue[QUEUED, index], queue[QUEUED, waiting]
            here = state[PLACE, variable]
            if pooled is not None:
                count, low, high = sweep_pooled(pooled, state, variable, own, takers)
            if grown is not None:
                count, low, high = sweep_grown(grown, state, variable, own, takers)
                stopped = must_stop(grown)
            if stopped:
                break
            for index in range(count):
                there = state[PLACE, takers[CHILD, index]]
                there += there < here
                losses[there] += scores[takers[WITH, index]] - scores[takers[WITHOUT, index]]
                own[there] = max(own[there], OTHERS_CHANGE)
            found = _price_stretches(scores, own, losses, low, high, stretches, worth)
            if kicks:  # To either end a third of the time each: that changes most.
                width = high - low + 1
                target = min(max(low - width + _draw(random, 3 * width), low), high)
            else:
                target = _best_place(stretches, worth, found, tolerance, random)
            if pooled is not None and trial == trials:
                for stretch in range(found):
                    pooled.close[stretches[SET, stretch]] = True
                for index in range(count):
                    pooled.close[takers[WITH, index]] = pooled.close[takers[WITHOUT, index]] = True

            before, after = _stretch_at(stretches, here), _stretch_at(stretches, target)
            change, choice = worth[after] - worth[before], stretches[SET, after]
            gained += change
            wake = kicks > 0 or change > 2 * tolerance
            if not wake and choice != stretches[SET, before] and sideways:
                wake, sideways = True, sideways - 1
            takers[CHILD, count], takers[WITH, count], takers[WITHOUT, count] = variable, choice, choice
            queued = _move(
                members, firsts, state, variable, target, takers, count + 1, queue, waiting if wake else NOBODY
            )
            waiting = max(waiting, queued)
            if kicks:
                kicks -= 1
                variable = queue[QUEUED, _draw(random, waiting)] if waiting else variable
            else:
                queue[IS_QUEUED, variable] = 0
        if gained < -tolerance and not full_pass:
            for variable in range(size):
                for row in range(3):
                    state[row, variable] = saved[row, variable]
        if stopped:
            break

    for place in range(size):
        order[place] = state[ORDER, place]
    return state[CHOICE]  # type: ignore[no-any-return]
