"""Cut a model down before planning: drop what cannot matter, and the states that zeros and evidence rule out."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sepset.engine.factors import FactorGraph, Structure, flattened, starts
from sepset.runtime.arrays import Flags, Floats, Ints
from sepset.runtime.kernels import kernel, subroutine

WORD = 62  # States for each word of a bit set, leaving the sign alone.
JOINT = -1  # In place of a factor's number: a term of ones, there to keep some variables together.


class Problem(NamedTuple):
    """What is left to sum over: the free variables, and terms that are factors less their fixed variables."""

    counts: Ints
    """How many states of each variable are still possible."""
    live: Ints
    """Those states, at the start of each variable's place among all states."""
    free: Ints
    term_start: Ints
    term_variables: Ints
    term_factor: Ints


class Zeros(NamedTuple):
    """For each factor that has a zero, a bit set for each row: where along the last axis it is positive."""

    start: Ints
    bits: Ints
    widest: int


def reduce(
    graph: FactorGraph,
    log_weights: Floats,
    wanted: Flags,
    joints: Sequence[Sequence[int]] = (),
    weighed: bool = True,
) -> Problem | None:
    """Return the problem of finding the `wanted` variables and the `joints`; None if the evidence is impossible.

    Unless the total weight is asked for, parts that are cut off from those variables are dropped, provided that
    they have no zero which could make the evidence impossible.
    """
    structure = graph.structure
    zeros, possible = _before_evidence(graph)
    used = relevant(graph, log_weights, wanted)
    live = possible & (log_weights > -np.inf)
    if not _enforce_support.sized(4 * len(zeros.bits) + graph.n_states)(structure, zeros, used, possible, live):
        return None
    joint_start, joint_variables = flattened(joints) if joints else _NO_JOINTS
    return _terms.sized(4 * graph.n_states)(structure, zeros, used, live, wanted, weighed, joint_start, joint_variables)


_NO_JOINTS = flattened([])


def relevant(graph: FactorGraph, log_weights: Floats, wanted: Flags) -> Flags:
    """Flag the factors that can matter. In a network, those of the wanted or observed variables' ancestors."""
    return _ancestral.sized(graph.n_states)(graph.structure, log_weights, wanted, graph.directed)


def fixing(problem: Problem, variables: Sequence[int]) -> Problem:
    """Return the problem with these variables held at their first live state, and nothing else pruned."""
    counts = problem.counts.copy()
    counts[list(variables)] = 1
    stays = counts[problem.term_variables] > 1
    return problem._replace(
        counts=counts,
        free=problem.free[counts[problem.free] > 1],
        term_start=starts(stays)[problem.term_start],
        term_variables=problem.term_variables[stays],
    )


def _before_evidence(graph: FactorGraph) -> tuple[Zeros, Flags]:
    if "zeros" not in graph.derived:
        zeros = _find_zeros.sized(len(graph.tables) / 2)(graph.structure, graph.tables)
        possible, used = np.ones(graph.n_states, np.bool_), np.ones(len(graph.scopes), np.bool_)
        # Claiming that no state was possible before makes every variable look changed.
        if not _enforce_support.sized(4 * len(zeros.bits))(graph.structure, zeros, used, ~possible, possible):
            possible[:] = False
        graph.derived["zeros"] = zeros, possible
    return graph.derived["zeros"]  # type: ignore[no-any-return]


@kernel
def _find_zeros(structure: Structure, tables: Floats) -> Zeros:
    factors = len(structure.scope_start) - 1
    start = np.zeros(factors + 1, np.int64)
    bits = np.zeros(len(tables), np.int64)
    widest = 1
    for factor in range(factors):
        first, stop = structure.table_start[factor], structure.table_start[factor + 1]
        start[factor + 1] = start[factor]
        positive = 0
        for cell in range(first, stop):
            positive += tables[cell] > 0
        if positive == stop - first:
            continue
        size = 1
        if structure.scope_start[factor + 1] > structure.scope_start[factor]:
            size = structure.sizes[structure.scopes[structure.scope_start[factor + 1] - 1]]
        rows = (stop - first) // size
        for row in range(rows):
            for state in range(size):
                if tables[first + row * size + state] > 0:
                    bits[start[factor] + state // WORD * rows + row] |= 1 << state % WORD
        start[factor + 1] += rows * ((size + WORD - 1) // WORD)
        widest = max(widest, rows)
    return Zeros(start, bits[: start[factors]].copy(), widest)


@kernel
def _ancestral(structure: Structure, log_weights: Floats, wanted: Flags, directed: bool) -> Flags:
    used = np.zeros(len(structure.scope_start) - 1, np.bool_)
    if not directed:
        used.fill(True)
        return used
    stack, depth = np.empty(len(wanted), np.int64), 0
    for variable in range(len(wanted)):
        used[variable] = wanted[variable]
        for state in range(structure.first_state[variable], structure.first_state[variable + 1]):
            used[variable] |= log_weights[state] != 0
        stack[depth] = variable
        depth += used[variable]
    while depth:
        depth -= 1
        child = stack[depth]
        for place in range(structure.scope_start[child], structure.scope_start[child + 1] - 1):
            parent = structure.scopes[place]
            if not used[parent]:
                used[parent] = True
                stack[depth] = parent
                depth += 1
    return used


@kernel
def _enforce_support(structure: Structure, zeros: Zeros, used: Flags, before: Flags, live: Flags) -> bool:
    """Clear each state of `live` that some factor gives zero weight in all live cells (arc consistency).

    `before` is already consistent. Returns False if a variable has no state left.
    """
    factors = len(used)
    queue, queued = np.empty(factors + 1, np.int64), np.zeros(factors, np.bool_)
    changed = np.empty(len(structure.sizes), np.int64)
    rows, supported = np.empty(zeros.widest, np.int64), np.empty(zeros.widest, np.bool_)
    head = tail = n_changed = 0
    for variable in range(len(structure.sizes)):
        differs = alive = False
        for state in range(structure.first_state[variable], structure.first_state[variable + 1]):
            differs |= live[state] != before[state]
            alive |= live[state]
        if not alive:
            return False
        changed[n_changed] = variable
        n_changed += differs
    revised = -1
    while True:
        for index in range(n_changed):
            for place in range(structure.touch_start[changed[index]], structure.touch_start[changed[index] + 1]):
                factor = structure.touches[place]
                has_zero = zeros.start[factor + 1] > zeros.start[factor]
                if has_zero and used[factor] and not queued[factor] and factor != revised:
                    queued[factor] = True
                    queue[tail] = factor
                    tail = tail + 1 if tail < factors else 0
        if head == tail:
            return True
        revised = queue[head]
        head = head + 1 if head < factors else 0
        queued[revised] = False
        n_changed = _revise(structure, zeros, revised, live, rows, supported, changed)
        if n_changed < 0:
            return False


@subroutine(allocates=False)
def _revise(
    structure: Structure, zeros: Zeros, factor: int, live: Flags, rows: Ints, supported: Flags, changed: Ints
) -> int:
    """Clear the states that `factor` does not support. Lists and counts the variables changed; -1 for a wipe-out."""
    first, last = structure.scope_start[factor], structure.scope_start[factor + 1] - 1
    rows[0] = 0
    n_rows = stride = 1
    for place in range(last - 1, first - 1, -1):  # List the live rows, the first variable slowest.
        variable = structure.scopes[place]
        length, previous = 0, -1
        for state in range(structure.sizes[variable]):
            if live[structure.first_state[variable] + state]:
                source = max(length - n_rows, 0)
                shift = (state - max(previous, 0)) * stride
                for row in range(n_rows):
                    rows[length + row] = rows[source + row] + shift
                length, previous = length + n_rows, state
        n_rows, stride = length, stride * structure.sizes[variable]

    variable, n_changed, lost, any_left = structure.scopes[last], 0, False, False
    for row in range(n_rows):
        supported[row] = False
    for low in range(0, structure.sizes[variable], WORD):
        states, width = structure.first_state[variable] + low, min(WORD, structure.sizes[variable] - low)
        allowed = reached = 0
        for bit in range(width):
            allowed |= (1 if live[states + bit] else 0) << bit
        words = zeros.start[factor] + low // WORD * stride
        for row in range(n_rows):
            hits = zeros.bits[np.uint64(words + rows[row])] & allowed
            supported[row] |= hits != 0
            reached |= hits
        for bit in range(width):
            live[states + bit] = (reached >> bit) & 1
        lost, any_left = lost or reached != allowed, any_left or reached != 0
    if not any_left:
        return -1
    changed[0] = variable
    n_changed += lost
    everywhere = True
    for row in range(n_rows):
        everywhere &= supported[row]
    if everywhere:  # Every live row has support, so the other variables lose nothing.
        return n_changed

    for place in range(first, last):  # Fold the slowest axis away, noting which of its states had support.
        variable, count, seen, lost = structure.scopes[place], 0, 0, False
        for state in range(structure.first_state[variable], structure.first_state[variable + 1]):
            count += live[state]
        n_rows //= count
        for state in range(structure.first_state[variable], structure.first_state[variable + 1]):
            if live[state]:
                found = False
                for row in range(n_rows):
                    found |= supported[seen + row]
                    supported[row] |= supported[seen + row]
                live[state], lost, seen = found, lost or not found, seen + n_rows
        if lost:
            changed[n_changed] = variable
            n_changed += 1
    return n_changed


@kernel
def _terms(
    structure: Structure,
    zeros: Zeros,
    used: Flags,
    live: Flags,
    wanted: Flags,
    weighed: bool,
    joint_start: Ints,
    joint_variables: Ints,
) -> Problem:
    variables, joints = len(structure.sizes), len(joint_start) - 1
    counts, states = np.zeros(variables, np.int64), np.zeros(len(live), np.int64)
    for variable in range(variables):
        first = structure.first_state[variable]
        for state in range(structure.sizes[variable]):
            states[first + counts[variable]] = state
            counts[variable] += live[first + state]

    # Spread from the variables that must be kept, through the factors in use, stopping at fixed variables.
    free, is_free, n_free = np.empty(variables, np.int64), np.zeros(variables, np.bool_), 0
    for variable in range(variables):
        keep = wanted[variable] or (weighed and structure.touch_start[variable] == structure.touch_start[variable + 1])
        for place in range(structure.touch_start[variable], structure.touch_start[variable + 1]):
            factor = structure.touches[place]
            keep |= used[factor] and (weighed or zeros.start[factor + 1] > zeros.start[factor])
        if keep and counts[variable] > 1:
            free[n_free], is_free[variable] = variable, True
            n_free += 1
    reached = 0
    while reached < n_free and not weighed:
        for place in range(structure.touch_start[free[reached]], structure.touch_start[free[reached] + 1]):
            factor = structure.touches[place]
            for member in range(structure.scope_start[factor], structure.scope_start[factor + 1]):
                other = structure.scopes[member]
                if used[factor] and counts[other] > 1 and not is_free[other]:
                    free[n_free], is_free[other] = other, True
                    n_free += 1
        reached += 1

    start, factors = np.zeros(joints + len(used) + 1, np.int64), np.empty(joints + len(used), np.int64)
    members = np.empty(len(joint_variables) + len(structure.scopes), np.int64)
    n_terms = n_members = 0
    for term in range(-joints, len(used)):
        if term >= 0 and not used[term]:
            continue
        bounds, scopes = (structure.scope_start, structure.scopes) if term >= 0 else (joint_start, joint_variables)
        index = term if term >= 0 else term + joints
        for place in range(bounds[index], bounds[index + 1]):
            members[n_members] = scopes[place]
            n_members += is_free[scopes[place]]
        # A factor with no free variable is a constant, unless it belongs to a part that was dropped.
        if term < 0 or n_members > start[n_terms] or weighed or bounds[index] == bounds[index + 1]:
            factors[n_terms] = max(term, JOINT)
            n_terms += 1
            start[n_terms] = n_members
    return Problem(counts, states, free[:n_free], start[: n_terms + 1], members[:n_members], factors[:n_terms])
