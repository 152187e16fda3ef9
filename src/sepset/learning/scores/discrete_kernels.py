"""Counting discrete families and scoring them, in one compiled loop."""

import math
from contextlib import suppress
from typing import NamedTuple, cast

import numpy as np

from sepset.learning.scores.sparse import mixture_score
from sepset.learning.statistics.counting import (
    MASK_WORK,
    Columns,
    Words,
    count_masks,
    count_rows,
    likelihood_term,
    mask_space,
    masks_pay,
    number_cells,
    split_masks,
)
from sepset.runtime.arrays import Flags, Floats, Ints
from sepset.runtime.kernels import kernel, subroutine

LIKELIHOOD, MARGINAL, LEAVE_ONE_OUT, MIXTURE = range(4)
ONE = cast(int, np.int64(1))  # Numba would compile a subroutine again for a literal.
SMALLEST_PSEUDO_COUNT = 1e-300


class Formula(NamedTuple):
    """Which score to compute."""

    kind: int
    penalty: float = 0.0  # For each free parameter.
    per_cell: float = 0.0  # Pseudo-counts in each cell,
    per_table: float = 0.0  # and spread over each table.
    copies: int = 1  # The rows that stand for one case, in a mixture.


class Scratch(NamedTuple):
    """Room for `score_families`. With many rows, fresh memory for each family would cost as much as counting it."""

    masks: Words
    cell_of: Ints
    totals: Floats
    groups: Ints
    table: Floats

    @classmethod
    def of(cls, data: Columns) -> "Scratch":
        rows = len(data.weights)
        totals, groups = np.empty(rows + MASK_WORK), np.empty(rows + MASK_WORK, np.int64)
        table = np.empty(min(16 * rows, 2**22) + 2 * MASK_WORK)
        return cls(mask_space(data), np.empty(rows, np.int64), totals, groups, table)

    @classmethod
    def taken(cls, spare: list["Scratch"], data: Columns) -> "Scratch":
        """Return room from `spare` if the last there fits, and otherwise fresh room."""
        with suppress(IndexError):
            if (len((last := spare.pop()).cell_of), last.masks.shape[-1]) == (len(data.weights), len(data.live)):
                return last
        return cls.of(data)


@subroutine
def _dirichlet_term(kind: int, count: float, prior: float, log_gamma_of_prior: float) -> float:
    if count <= 0:
        return 0.0
    if kind == MARGINAL:
        return math.lgamma(count + prior) - log_gamma_of_prior
    return count * math.log(max(count - 1, 0.0) + prior)


@subroutine
def _table_score(
    formula: Formula, terms: Floats, table: Floats, groups: Ints, cells: int, size: int, rows: float, states: int
) -> float:
    """Score `table[cell * size + state]`: the cells of a family, split by one more parent with `size` states.

    With that parent, the child's full table would have `rows` rows of `states` entries.
    """
    kind, total = formula.kind, 0.0
    if kind == MIXTURE:
        return mixture_score(terms, formula.copies, table, groups, cells, size, states)
    in_cell = max(formula.per_cell + formula.per_table / rows / states, SMALLEST_PSEUDO_COUNT)
    in_row, cell_offset, row_offset = in_cell * states, 0.0, 0.0
    if kind == MARGINAL:
        cell_offset, row_offset = math.lgamma(in_cell), math.lgamma(in_row)
    first = 0
    while first < cells:
        stop = first + 1
        while stop < cells and groups[stop] == groups[first]:
            stop += 1
        if kind != LIKELIHOOD:
            for state in range(size):
                row = 0.0
                for cell in range(first, stop):
                    row += table[cell * size + state]
                    total += _dirichlet_term(kind, table[cell * size + state], in_cell, cell_offset)
                total -= _dirichlet_term(kind, row, in_row, row_offset)
        elif stop > first + 1:  # Where the child is certain, the terms cancel.
            for state in range(size):
                row = part = 0.0
                for cell in range(first, stop):
                    count = table[np.uint64(cell * size + state)]
                    row += count
                    part += likelihood_term(count, terms)
                total += part - likelihood_term(row, terms)
        first = stop
    return total - formula.penalty * rows * (states - 1) if formula.penalty and states > 1 else total


@subroutine
def fill_scores(
    data: Columns,
    scratch: Scratch,
    formula: Formula,
    terms: Floats,
    children: Ints,
    parents: Ints,
    wanted: Flags,
    margin: float,
    own: Floats,
    toggled: Floats,
) -> None:
    """Fill `own` and `toggled` as `Scorer.around` describes. NaN marks an addition to ask for as a family."""
    sizes = data.sizes
    masks, cell_of, totals, groups, table = scratch
    members, queue = np.empty(parents.shape[1] + 1, np.int64), np.empty(len(sizes), np.int64)
    for index in range(len(children)):
        child, width = children[index], 0
        while width < parents.shape[1] and parents[index, width] >= 0:
            width += 1
        for dropped in range(width + 1):  # Each parent in turn, then none.
            if dropped < width and not (wanted.shape[1] and wanted[index, parents[index, dropped]]):
                continue
            kept, rows = 0, 1.0
            for place in range(width):
                if place != dropped:
                    members[kept] = parents[index, place]
                    rows *= float(sizes[members[kept]])
                    kept += 1
            members[kept] = child
            family = members[: kept + 1]
            cells = split_masks(data, family, masks, totals, groups)
            masked = cells >= 0
            if not masked:
                cells = number_cells(data, family, cell_of, totals, groups)
            own[index] = _table_score(formula, terms, totals, groups, cells, ONE, rows, sizes[child])
            if dropped < width:
                toggled[index, parents[index, dropped]] = own[index]

        # A parent gains at most the whole log likelihood, which further parents only bring nearer to zero.
        penalty, max_states = formula.penalty * rows * (sizes[child] - 1), np.inf
        if penalty > 0:
            max_states = (margin - own[index]) / penalty
        waiting = place = 0
        for variable in range(wanted.shape[1]):
            if place < width and parents[index, place] == variable:
                place += 1
            elif wanted[index, variable] and variable != child and sizes[variable] < max_states:
                if masked and masks_pay(data, cells, variable):
                    size, first = sizes[variable], data.first_bits[variable]
                    count_masks(masks[len(family) & 1], totals, cells, data.bits, first, size, table)
                    toggled[index, variable] = _table_score(
                        formula, terms, table, groups, cells, size, rows * size, sizes[child]
                    )
                else:
                    queue[waiting] = variable
                    waiting += 1
        if waiting and masked:
            cells = number_cells(data, family, cell_of, totals, groups)
        for variable in queue[:waiting]:
            size, value = sizes[variable], np.nan
            if cells * size <= len(table):
                count_rows(data, cell_of, cells, variable, table)
                value = _table_score(formula, terms, table, groups, cells, size, rows * size, sizes[child])
            toggled[index, variable] = value


score_families = kernel(fill_scores)
