"""Means and sums of products within groups of rows, and regression on them by Cholesky's method."""

import math
from typing import NamedTuple

import numpy as np

from sepset.data.equal_rows import runs
from sepset.runtime.arrays import Floats, Ints
from sepset.runtime.kernels import subroutine

LEAST_SHARE = 1e-12
"""A variable is a linear function of others if they leave less than this share of its variance."""
CONSTANT = 1e-28
"""A variance below this, in a standardised column, is rounding."""
CENTRED = 1e-8
"""A mean below this is nothing beside a variance above it."""
MOST_PRODUCTS = 2**22


class Groups(NamedTuple):
    """Sufficient statistics. A table too wide to keep all its products keeps its rows instead."""

    counts: Floats  # [group]
    means: Floats  # [group, column]
    products: Floats  # [group, column, column]: of deviations from the means; or empty.
    deviations: Floats  # [column, row]: times the root of the row's weight; empty if there are products.
    starts: Ints  # [group]: its first row. One more entry ends the last.


def gather(numbers: Floats, weights: Floats, cells: Ints | None = None, *, tabulate: bool | None = None) -> Groups:
    """Return the statistics of `numbers[column, row]` in each cell that has weight."""
    width, has_weight = len(numbers), weights != 0
    if not (rows := int(np.count_nonzero(has_weight))):
        nothing = np.zeros((0, width, width))
        return Groups(np.zeros(0), np.zeros((0, width)), nothing, np.zeros((0, 0)), np.zeros(1, np.int64))
    starts = np.array([0, rows])
    if cells is not None or rows < len(weights):
        kept = np.flatnonzero(has_weight)
        if cells is not None:
            order, starts = runs(cells[kept])
            kept = kept[order]
        numbers, weights = numbers.take(kept, 1), weights[kept]
    firsts, plain = starts[:-1], bool((weights == 1).all())
    counts = np.add.reduceat(weights, firsts)
    means = np.add.reduceat(numbers if plain else numbers * weights, firsts, axis=1) / counts
    if tabulate is None:
        tabulate = len(counts) * width * width <= max(MOST_PRODUCTS, 2 * numbers.size) and len(counts) * 8 <= rows
    if tabulate and plain and len(counts) == 1 and (np.abs(means) < CENTRED).all():
        # Standardised columns need no copy: their means can be taken off the products without losing digits.
        products = numbers @ numbers.T
        if (products.diagonal() >= CENTRED * rows).all():
            return Groups(counts, means.T.copy(), (products - rows * (means * means.T))[None], np.zeros((0, 0)), starts)
    deviations = numbers - (means if len(counts) == 1 else means.repeat(np.diff(starts), axis=1))
    if not plain:
        deviations *= np.sqrt(weights)
    if not tabulate:
        return Groups(counts, means.T.copy(), np.zeros((0, 0, 0)), np.ascontiguousarray(deviations), starts)
    products = np.empty((len(counts), width, width))
    for own, start, stop in zip(products, firsts.tolist(), starts[1:].tolist(), strict=True):
        np.matmul(deviations[:, start:stop], deviations[:, start:stop].T, out=own)
    return Groups(counts, means.T.copy(), products, np.zeros((0, 0)), starts)


def merged(fine: Groups, cells: Ints) -> Groups:
    """Return the statistics of the unions of tabulated groups that share a cell number."""
    order, starts = runs(cells)
    firsts, weights, means = starts[:-1], fine.counts[order], fine.means[order]
    counts = np.add.reduceat(weights, firsts)
    centres = np.add.reduceat(means * weights[:, None], firsts) / np.maximum(counts, 1e-300)[:, None]
    apart = means - centres.repeat(np.diff(starts), axis=0)
    products = fine.products[order] + weights[:, None, None] * apart[:, :, None] * apart[:, None, :]
    return Groups(counts, centres, np.add.reduceat(products, firsts), fine.deviations, starts)


class Factor(NamedTuple):
    """A Cholesky factor that passes over columns which the earlier ones determine."""

    lower: Floats  # [place, earlier place]
    inverses: Floats  # [place]: of the diagonal, or zero for a column that was passed over.
    left: Floats  # [place]: the sum of squares that the earlier columns leave.
    whole: Floats  # [place]: the sum of squares.


def empty_factor(width: int) -> Factor:
    return Factor(np.empty((width, width)), np.empty(width), np.empty(width), np.empty(width))


@subroutine(allocates=False)
def factorise(
    groups: Groups, group: int, members: Ints, done: int, width: int, pull: float, ridges: Floats, factor: Factor
) -> None:
    """Fill places `done:width` of the factor of the columns `members`. A prior adds `ridges`, and `pull` to zero."""
    counts, means, products, deviations, starts = groups
    lower, inverses, left, whole = factor
    for place in range(done, width):
        one = members[place]
        for earlier in range(place + 1):
            other = members[earlier]
            value = pull * means[group, one] * means[group, other]
            if len(products):
                value += products[group, one, other]
            else:
                for row in range(starts[group], starts[group + 1]):
                    value += deviations[one, row] * deviations[other, row]
            if earlier == place:
                value += ridges[one]
                whole[place] = value
            for step in range(earlier):
                value -= lower[place, step] * lower[earlier, step]
            if earlier < place:
                lower[place, earlier] = value * inverses[earlier]
            else:
                alive = value > LEAST_SHARE * whole[place] and whole[place] > CONSTANT * counts[group]
                left[place], inverses[place] = value, 1 / math.sqrt(value) if alive else 0.0
