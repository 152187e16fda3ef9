"""A piece's distribution given each cell of its inputs, ready to be laid over any intervals."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from functools import reduce
from typing import Any

import numpy as np

from sepset.errors import TooLargeError
from sepset.inference.hybrid.discretisation import LARGEST
from sepset.inference.intervals.cells import OFF_POLE, Cells, Corners, product_of
from sepset.inference.intervals.kernels import mean_normal_densities, spread_ranges, spread_scores
from sepset.inference.intervals.pieces import Piece, names_in
from sepset.model.distributions.distribution import Column, Distribution
from sepset.model.equations.distributions import LAWS
from sepset.model.equations.evaluation import Rows, allowed_rows, branches, evaluate, law_of, parameters
from sepset.model.equations.functions import CHOICES
from sepset.model.equations.syntax import NAME, NUMBER, OVER, Term
from sepset.runtime.arrays import Floats

LINEAR = (NAME, NUMBER, "+", "-", "*")
FARTHEST_SCORE = 37.0
PLACING_DRAWS, FEWEST_SPARSE = 8, 2**16
MOST_DRAWS, FEWEST_POINTS, MOST_POINTS = 2**21, 16, 2**15


class Spread(ABC):
    """Its arrays have a row for each cell of the `inputs`. A row is all zero where the piece has no value."""

    inputs: tuple[str, ...]
    ends: tuple[float, float] = (-math.inf, math.inf)
    """The lowest and the highest value."""

    @abstractmethod
    def masses(self, cuts: Floats) -> Floats:
        """Return [cell, interval]: the probability of each interval that the cuts make."""

    def table(self, cuts: Floats) -> Any:
        """Return the `masses`, in a sparse array if they are many and mostly zero."""
        return self.masses(cuts)

    def likelihoods(self, low: float, high: float, whole: bool) -> Floats:
        """Return the probability of an interval, which is very narrow unless it holds a `whole` number."""
        return self.masses(np.array([low, high]))[:, 1]

    def atoms(self, prior: Mapping[str, Floats]) -> tuple[Floats, Floats]:
        """Return values that have a probability of their own, and roughly what that is. A value may recur."""
        return np.empty(0), np.empty(0)


def spread_of(piece: Piece, cells: Mapping[str, Cells], observed: Mapping[str, float], seed: int) -> Spread:
    """Return the distribution of a continuous piece over these intervals of its inputs."""
    if piece.local is not None:
        return Drawn(piece.local, cells, observed, seed)
    assert piece.term is not None
    return _spread_of(piece.term, cells, seed)


def _spread_of(term: Term, cells: Mapping[str, Cells], seed: int) -> Spread:
    if term.kind in CHOICES and term.is_random:
        return Mixed(term, cells, seed)
    return Scored(term, cells, seed) if term.kind in LAWS else Ranged(term, cells)


class Ranged(Spread):
    """An expression with no noise, by its range over each cell."""

    def __init__(self, term: Term, cells: Mapping[str, Cells]) -> None:
        self.inputs = names_in(term)
        divisors = names_in(*(part for part in term.walk() if part.kind == OVER and part.parts[0].kind == NAME))
        cells = {
            name: cells[name]._replace(off_zero=OFF_POLE) if name in divisors else cells[name] for name in self.inputs
        }
        self._values = _at_corners(term, Corners(self.inputs, cells))
        is_missing = np.isnan(self._values)
        if len(known := self._values[~is_missing.any(axis=1)] if is_missing.any() else self._values):
            self.ends = float(known.min()), float(known.max())
        if any(cells[name].whole for name in self.inputs) and all(part.kind in LINEAR for part in term.walk()):
            self._values = _at_corners(term, Corners(self.inputs, cells, abutting=True))

    def masses(self, cuts: Floats) -> Floats:
        masses = np.zeros((len(self._values), len(cuts) + 1))
        spread_ranges(
            self._values, np.ones(len(masses)), cuts, masses.ravel(), np.arange(0, masses.size, len(cuts) + 1)
        )
        return masses

    def table(self, cuts: Floats) -> Any:
        count, corners = len(self._values), self._values.T
        if count * len(cuts) < FEWEST_SPARSE:
            return self.masses(cuts)
        from scipy.sparse import csr_array

        firsts, lasts = (np.searchsorted(cuts, reduce(extreme, corners)) for extreme in (np.minimum, np.maximum))
        starts = np.append(0, np.cumsum(lasts - firsts + 1))
        masses, rows = np.zeros(starts[-1]), starts[:-1] - firsts
        spread_ranges(self._values, np.ones(count), cuts, masses, rows)
        columns = np.arange(len(masses)) - np.repeat(rows, np.diff(starts))
        return csr_array((masses, columns, starts), shape=(count, len(cuts) + 1))

    def atoms(self, prior: Mapping[str, Floats]) -> tuple[Floats, Floats]:
        first, *others = self._values.T
        is_flat = reduce(np.logical_and, [first == other for other in others])
        return self._values[is_flat, 0], product_of([prior[name] for name in self.inputs])[is_flat]


def _at_corners(term: Term, corners: Corners) -> Floats:
    """Return [cell, corner] at four corners."""
    if corners.places.shape[1] > 4:
        raise TooLargeError("An expression could not be broken into pairs of numbers.")
    values = np.broadcast_to(evaluate(term, corners.rows), corners.rows.count).clip(-LARGEST, LARGEST)
    return np.asarray(np.repeat(values[corners.places], 4 // corners.places.shape[1], axis=1) + 0.0)


class Scored(Spread):
    """A distribution, by the normal scores of the cuts at each cell's corners."""

    def __init__(self, term: Term, cells: Mapping[str, Cells], seed: int) -> None:
        self.inputs, self._term, self._law, self._seed = names_in(term), term, law_of(term), seed
        self._corners = Corners(self.inputs, cells)
        numbers, count = parameters(term, self._corners.rows), self._corners.rows.count
        self._allowed = allowed_rows(self._law, numbers, count)
        self._numbers = [np.broadcast_to(own, count)[self._allowed] for own in numbers]
        if self._allowed.any():
            lows, highs = self._law.ends(*self._numbers)
            self.ends = float(np.min(lows)), float(np.max(highs))

    def masses(self, cuts: Floats) -> Floats:
        masses = np.zeros((len(self._corners.places), len(cuts) + 1))
        spread_scores(self._everywhere(self._scores(cuts)[0]), self._corners.places, masses)
        return masses

    def likelihoods(self, low: float, high: float, whole: bool) -> Floats:
        if whole:
            return super().likelihoods(low, high, whole)
        # The density is that of the score, times the rate at which the score rises with the value.
        value, places = (low + high) / 2, self._corners.places
        scores, widths = self._scores(np.array([value]))
        inverse_rates = np.exp(-(scores[:, 0] ** 2 + math.log(2 * math.pi)) / 2 - self._log_densities(value))
        inverse_rates = np.where(np.abs(scores[:, 0]) < FARTHEST_SCORE, inverse_rates, widths)
        densities = np.empty(len(places))
        mean_normal_densities(self._everywhere(scores), places, densities)
        densities /= self._everywhere(inverse_rates)[places].mean(axis=1)
        # At an end of its range a distribution has no score, but may well have a density.
        if value in self.ends:
            densities = self._everywhere(np.exp(self._log_densities(value)))[places].mean(axis=1)
        return np.nan_to_num(densities * (high - low)).clip(0, 1)

    def corner_scores(self, value: float) -> Floats:
        """Return [cell, corner]: the normal scores of a value."""
        return self._everywhere(self._scores(np.array([value]))[0])[:, 0][self._corners.places]

    def log_densities_in(self, rows: Rows, value: float) -> Floats:
        """Return the log density of a value at any points of the inputs."""
        return log_densities(self._term, rows, value)

    def _log_densities(self, value: float) -> Any:
        return self._law.log_density(np.full(len(self._numbers[0]), value), *self._numbers)

    def _scores(self, cuts: Floats) -> tuple[Floats, Floats]:
        """Return the scores [point, cut] and, where some are too far out to have one, each point's rough spread."""
        count = len(self._numbers[0])
        scores = np.array(np.broadcast_to(self._law.score(cuts[:, None], *self._numbers), (len(cuts), count)).T)
        if not count or not (np.abs(scores) < FARTHEST_SCORE).all():
            # The distance from a few draws stands in, so that a score still moves evenly across a wide cell.
            repeated = [np.tile(own, PLACING_DRAWS) for own in self._numbers]
            drawn = self._law.draw(np.random.default_rng(self._seed), count * PLACING_DRAWS, *repeated)
            drawn = np.reshape(drawn, (PLACING_DRAWS, count)).astype(np.float64).clip(-LARGEST, LARGEST)
            centres = drawn.mean(axis=0)
            widths = np.maximum(drawn.std(axis=0), 1e-14 * np.abs(centres) + (0.5 if self._law.counts else 1e-150))
            distances = (cuts - centres[:, None]) / widths[:, None]
            far = np.abs(distances).clip(FARTHEST_SCORE + 2, LARGEST)
            far = np.copysign(far, np.where(np.isnan(scores), distances, scores))
            return np.where(np.abs(scores) < LARGEST, scores, far), widths
        return scores, np.ones(count)

    def _everywhere(self, numbers: Floats) -> Floats:
        """Put NaN at the points whose parameters are not allowed."""
        whole = np.full((len(self._allowed), *numbers.shape[1:]), np.nan)
        whole[self._allowed] = numbers
        return whole


def log_densities(term: Term, rows: Rows, value: float) -> Floats:
    """Return the log density of a value under a distribution, in each row of its inputs."""
    law, numbers = law_of(term), parameters(term, rows)
    logs = law.log_density(np.full(rows.count, value), *numbers)
    return np.where(allowed_rows(law, numbers, rows.count) & np.isfinite(logs), logs, -np.inf)


class Mixed(Spread):
    """A choice among other spreads, which is the same throughout each cell."""

    def __init__(self, term: Term, cells: Mapping[str, Cells], seed: int) -> None:
        self.inputs = names_in(term)
        shape = tuple(cells[name].size for name in self.inputs)
        self._count = math.prod(shape)
        codes = dict(zip(self.inputs, np.indices(shape).reshape(len(shape), self._count), strict=True))
        rows = Rows({name: cells[name].corners[1][own] for name, own in codes.items()}, self._count, lenient=True)
        self._parts: list[tuple[Spread, Any, Any]] = []
        """Each spread, the cells that choose it, and its own cell for each of those."""
        for places, branch in branches(term, rows):
            part, own = _spread_of(branch, cells, seed), np.zeros(len(places), np.int64)
            for name in part.inputs:
                own = own * cells[name].size + codes[name][places]
            self._parts.append((part, places, own))
        self.ends = min(part.ends[0] for part, *_ in self._parts), max(part.ends[1] for part, *_ in self._parts)

    def masses(self, cuts: Floats) -> Floats:
        masses = np.empty((self._count, len(cuts) + 1))
        for part, places, own in self._parts:
            masses[places] = part.masses(cuts)[own]
        return masses

    def likelihoods(self, low: float, high: float, whole: bool) -> Floats:
        likelihoods = np.empty(self._count)
        for part, places, own in self._parts:
            likelihoods[places] = part.likelihoods(low, high, whole)[own]
        return likelihoods

    def atoms(self, prior: Mapping[str, Floats]) -> tuple[Floats, Floats]:
        values, masses = zip(*(part.atoms(prior) for part, *_ in self._parts), strict=True)
        return np.concatenate(values), np.concatenate(masses)


class Drawn(Spread):
    """A kind of node that is no expression, by counting its draws at points spread through each cell."""

    def __init__(self, local: Distribution, cells: Mapping[str, Cells], observed: Mapping[str, float], seed: int):
        self.inputs = tuple(parent for parent in local.parents if parent not in observed)
        self._count = math.prod(cells[name].size for name in self.inputs)
        self._local, self._random = local, np.random.default_rng(seed)
        points = min(max(MOST_DRAWS // self._count, FEWEST_POINTS), MOST_POINTS)
        shares = {name: (self._random.permutation(points) + 0.5) / points for name in self.inputs}
        self._parents = columns_in_cells(local, cells, observed, shares, points)
        self._values = local.draw(self._parents, self._count * points, self._random).reshape(self._count, points)
        self.ends = float(self._values.min()), float(self._values.max())

    def masses(self, cuts: Floats) -> Floats:
        places = np.searchsorted(cuts, self._values) + (len(cuts) + 1) * np.arange(self._count)[:, None]
        counts = np.bincount(places.ravel(), minlength=self._count * (len(cuts) + 1))
        return counts.reshape(self._count, -1) / np.float64(self._values.shape[1])

    def likelihoods(self, low: float, high: float, whole: bool) -> Floats:
        logs, dense = self._local.weigh(np.full(self._values.size, (low + high) / 2), self._parents, self._random)
        weights: Floats = np.exp(logs) * np.where(dense, high - low, 1)
        return np.asarray(np.minimum(weights.reshape(self._values.shape).mean(axis=1), 1))

    def atoms(self, prior: Mapping[str, Floats]) -> tuple[Floats, Floats]:
        values, counts = np.unique(self._values[:, :FEWEST_POINTS], return_counts=True)
        return values[counts > 2], counts[counts > 2] / np.float64(self._count * FEWEST_POINTS)


def state_masses(local: Distribution, cells: Mapping[str, Cells], observed: Mapping[str, float]) -> Floats:
    """Return [cell, state] for a discrete node with continuous parents, by Gauss's rule along each that is smooth."""
    smooth = [name for name in local.continuous_parents if name not in observed and name not in local.cuts]
    nodes, weights = np.polynomial.legendre.leggauss({1: 4, 2: 2}.get(len(smooth), 1))
    grids = np.meshgrid(*[(nodes + 1) / 2] * len(smooth), indexing="ij")
    weights = product_of([weights / 2] * len(smooth))
    shares = {name: np.full(len(weights), 0.5) for name in local.parents}
    shares |= {name: grid.ravel() for name, grid in zip(smooth, grids, strict=True)}
    chances = local.probabilities(columns_in_cells(local, cells, observed, shares, len(weights)))
    masses: Floats = weights @ chances.reshape(-1, len(weights), len(local.states))
    return masses


def columns_in_cells(
    local: Distribution, cells: Mapping[str, Cells], observed: Mapping[str, float], shares: Mapping[str, Any], each: int
) -> list[Column]:
    """Return the parents' values at `each` points in every cell, which lie at these shares of the way through it."""
    inputs = [name for name in local.parents if name not in observed]
    shape = [cells[name].size for name in inputs]
    codes = dict(zip(inputs, np.indices(shape).reshape(len(shape), math.prod(shape)), strict=True))
    columns: list[Column] = []
    for name, states in zip(local.parents, local.bound_states, strict=True):
        if name in observed:
            columns.append(np.full(math.prod(shape) * each, observed[name]))
        elif states:
            columns.append(np.repeat(codes[name], each))
        else:
            columns.append(cells[name].points(shares[name])[codes[name]].ravel())
    return columns
