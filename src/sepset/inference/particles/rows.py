"""Posteriors and completions for the rows of a table, whatever their patterns of missing values.

Rows that need about as many particles go through together. One whose weights degenerate, or whose answer
is noisy, is run again with more.
"""

from collections.abc import Callable, Iterator
from copy import copy
from functools import partial
from typing import TYPE_CHECKING, NamedTuple, TypeVar

import numpy as np

from sepset.inference.particles.averages import averages
from sepset.inference.particles.population import STREAMS, Population
from sepset.inference.particles.proposals import stacked
from sepset.inference.particles.relevance import Families, Query, Relevance, families, relevance
from sepset.model.distributions.distribution import Column
from sepset.runtime.arrays import Flags, Floats, Ints
from sepset.runtime.threads import chunks, parallel_map

if TYPE_CHECKING:
    from sepset.data import CodedTable
    from sepset.model.network import Network

T = TypeVar("T")

MOST_ENUMERATED = 256
SIZES = (64, 256, 512, 1024, 2048, 4096)
"""The particles of a sampled group, at the first attempt and at later ones."""
DRAWN_SHARE = 0.75
"""A target with unknown parents is evaluated on this share of as many."""
PROBABILITY_ERROR, MEAN_ERROR = 0.05, 0.075
"""A row whose error may be greater is run again, with as many more particles as should bring it within these."""
ENOUGH_EFFECTIVE, AMPLE_EFFECTIVE, TOLERANCE = 8, 24, 0.05
"""A row is run again below the first effective sample size; or the second, if its error may pass the tolerance."""
WEAK_SHARE = 0.25  # Particles that are worth less than this share of their number give the next run its proposals.
GROWTH, COMPLETING_GROWTH = 4, 8  # Of the particles of such a row. Completions have no proposals to help them.
FEWEST_EFFECTIVE, MOST_SHORTFALL = 4, 4
BATCH_PARTICLES, BATCH_CELLS = 2**17, 2**23
PORTION = 2**15


class RowAnswers(NamedTuple):
    """The posteriors of targets in many rows."""

    posteriors: Floats
    """[output, row]: each target's probabilities, or its mean and standard deviation."""
    logs: Floats
    errors: Floats
    """About the largest standard error of a probability, or of a mean in standard deviations; NaN if exact."""
    shortfalls: Floats
    """How many times the particles would bring every error within its limit."""
    reliable: Flags


class Completions(NamedTuple):
    """Rows with their missing values filled in, each in several weighted ways."""

    rows: Ints
    """The row that each completion is of, in rising order."""
    columns: list[Column]
    weights: Floats
    """Those of a row sum to 1."""
    logs: Floats
    """The log probability of each row."""


class _Portion(NamedTuple):
    values: Floats
    needs: Relevance
    streams: Ints
    proposals: dict[int, Floats]
    """For some rows, what their last weak run has learned."""


def values_of(network: "Network", table: "CodedTable") -> Floats:
    """Return a table as [variable, row]: the numbers of states, or numbers, and NaN where they are unknown."""
    values = np.full((len(network.variables), table.rows), np.nan)
    for name, codes in zip(table.names, table.codes, strict=True):
        np.copyto(values[network.index(name)], codes, where=codes >= 0)
    for name, numbers in zip(table.numeric, table.numbers if table.numeric else (), strict=True):
        values[network.index(name)] = numbers
    return values


def with_constants(network: Families, values: Floats) -> Floats:
    """Return the values with those filled in that an intervention has set."""
    if network.constants:
        values = values.copy()
        for variable, constant in network.constants.items():
            values[variable, np.isnan(values[variable])] = constant
    return values


def row_posteriors(network: "Network", values: Floats, query: Query, seed: int = 0, effort: int = 1) -> RowAnswers:
    """Return the posteriors of the targets in each row of `values`. `effort` multiplies the particles."""
    own = families(network)
    values, rows = with_constants(own, values), values.shape[1]
    heights = [int(own.sizes[target]) or 2 for target in query.targets]
    spans = dict(zip(query.targets, map(slice, np.cumsum([0, *heights]), np.cumsum(heights)), strict=False))

    def read(particles: Population, pooled: bool, size: int) -> RowAnswers:
        count = particles.values.shape[1]
        posteriors, errors = np.empty((sum(heights), count)), np.where(particles.estimated & query.weighed, 0.0, np.nan)
        for target, span in spans.items():  # Where a target is known, it is certain.
            known = particles.values[target]
            posteriors[span] = (
                known == np.arange(own.sizes[target])[:, None] if own.sizes[target] else [known, 0 * known]
            )
        noise, shortfalls, draws = 1 / np.maximum(particles.effective, 1), np.zeros(count), int(DRAWN_SHARE * size)
        for average in averages(particles, None if pooled else draws):
            at, limit = average.at.rows, PROBABILITY_ERROR if own.sizes[average.target] else MEAN_ERROR
            posteriors[spans[average.target], at] = average.values.T
            variances = np.where(average.estimated, average.spreads * (noise[at] + average.is_barren / draws), np.nan)
            errors[at] = np.fmax(errors[at], np.sqrt(variances))
            shortfalls[at] = np.fmax(shortfalls[at], variances / limit**2)
        posteriors[:, particles.log_evidence == -np.inf] = np.nan
        reliable = (particles.effective >= FEWEST_EFFECTIVE) & (shortfalls <= MOST_SHORTFALL)
        return RowAnswers(posteriors, particles.log_evidence, errors, shortfalls, reliable)

    found = RowAnswers(np.empty((sum(heights), rows)), *(np.empty(rows, kind) for kind in (float, float, float, bool)))
    for at, answers in _run(own, values, query, MOST_ENUMERATED * effort, seed, effort, read):
        for whole, part in zip(found, answers, strict=True):
            whole[..., at] = part
    return found


def completions(
    network: "Network", values: Floats, draws: int = 8, seed: int = 0, streams: Ints | None = None
) -> Completions:
    """Return weighted completions of the rows of `values` [variable, row], in which NaN is missing.

    A row with at most `draws` completions gets them all, with their posterior probabilities. Any other gets that many
    stratified draws from its posterior. Rows with the same gaps share their random numbers, unless `streams` differ.

    >>> import sepset as ss
    >>> found = completions(ss.examples.asia(), np.array([[0, 0, 0, 0, np.nan, 0, 0, 0]]).T)
    >>> found.rows.tolist(), found.weights.round(3).tolist()
    ([0, 0], [0.659, 0.341])
    """
    own, variables = families(network), range(len(network.variables))

    def read(particles: Population, pooled: bool, _size: int) -> tuple[Ints, list[Column], Floats, Floats]:
        if not pooled:
            particles.combine(draws)
        at = particles.select(np.arange(len(particles.main)), particles.main)
        return at.counts, particles.columns(variables, at), particles.weights(at), particles.log_evidence

    query, logs = Query(variables, weighed=True, jointly=True), np.empty(values.shape[1])
    attempts: list[list[Column]] = []
    latest = np.zeros(values.shape[1], np.int64)
    runs = _run(own, with_constants(own, values), query, draws, seed, 1, read, streams)
    for at, (counts, columns, weights, own_logs) in runs:
        logs[at], latest[at] = own_logs, len(attempts)
        attempts.append([np.repeat(at, counts), np.full(len(weights), len(attempts)), weights, *columns])
    if not attempts:
        return Completions(latest, [np.zeros(0, np.int16 if size else float) for size in own.sizes], logs, logs)
    rows, attempt, weights, *columns = map(np.concatenate, zip(*attempts, strict=True))
    kept = np.flatnonzero(attempt == latest[rows])
    kept = kept[np.argsort(rows[kept], kind="stable")]
    return Completions(rows[kept], [column[kept] for column in columns], weights[kept], logs)


def _run(
    network: Families,
    values: Floats,
    query: Query,
    most_pooled: int,
    seed: int,
    effort: int,
    read: Callable[[Population, bool, int], T],
    streams: Ints | None = None,
) -> Iterator[tuple[Ints, T]]:
    """Yield rows and what is `read` from their particles. A row that is yielded again has a better answer."""

    def run(portion: _Portion, size: int, batch: tuple[Ints, int]) -> tuple[Ints, Floats, T]:
        """Return the rows, how many times the particles each wants, and what is read."""
        (rows, room), needs = batch, portion.needs.of_rows(batch[0])
        known, own_streams = portion.values[:, rows], portion.streams[rows]
        fitted = stacked([*map(portion.proposals.get, rows.tolist())], len(values))
        particles = Population(network, known, query, needs, room, own_streams, seed, fitted)
        found = read(copy(particles), bool(needs.pooled[0]), size)  # Reading may combine the groups.
        if not isinstance(found, RowAnswers):
            return rows, COMPLETING_GROWTH * ((particles.effective < AMPLE_EFFECTIVE) & ~particles.ruled_out), found
        enough = np.where((found.errors < TOLERANCE) & (not query.weighed), ENOUGH_EFFECTIVE, AMPLE_EFFECTIVE) * effort
        growths = (
            np.where(particles.effective < enough, GROWTH, found.shortfalls.clip(max=GROWTH)) * ~particles.ruled_out
        )
        for place in np.flatnonzero((growths > 1) & (particles.effective < WEAK_SHARE * size)).tolist():
            portion.proposals[int(rows[place])] = particles.proposals(place)
        return rows, growths, found

    for first, stop in chunks(values.shape[1], PORTION):
        own = values[:, first:stop]
        # A row's stream follows from its pattern of missing values, so its answer moves smoothly with its numbers.
        by_gaps = (np.array(network.keys) % STREAMS) @ np.isnan(own) % STREAMS
        needs = relevance(network, own, query, most_pooled)
        portion = _Portion(own, needs, by_gaps if streams is None else streams[first:stop], {})
        attempts = np.zeros(stop - first, np.int64)
        for attempt, size in enumerate(SIZES):
            batches = _batches(needs, np.flatnonzero(attempts == attempt), size * effort, most_pooled, len(values))
            for rows, growths, found in parallel_map(partial(run, portion, size * effort), batches):
                attempts[rows] = np.searchsorted(SIZES[:-1], size * growths)
                yield first + rows, found


def _batches(needs: Relevance, rows: Ints, size: int, most_pooled: int, variables: int) -> Iterator[tuple[Ints, int]]:
    """Yield rows that go together, and the room that each of their groups needs."""
    widths, pooled = needs.widths[rows], needs.pooled[rows]
    enumerated = 4 ** np.ceil(np.log2(np.minimum(widths, 2**30)) / 2).astype(np.int64)
    rooms = np.where(widths <= max(most_pooled, size), enumerated, np.maximum(size, most_pooled * pooled))
    for room in np.unique(rooms).tolist():
        for is_pooled in (True, False):
            own = rows[(rooms == room) & (pooled == is_pooled)]
            width = room if is_pooled else max(room, int(DRAWN_SHARE * size))
            for start, stop in chunks(len(own), max(min(BATCH_PARTICLES, BATCH_CELLS // variables) // width, 1)):
                yield own[start:stop], room
