"""Sequential importance sampling with resampling, for many rows side by side.

Each group of a row's unknown variables has its own weighted particles, starting from one that is empty. The variables
join parents first. A discrete one branches every particle into its states, and a continuous one is drawn from
stratified quantiles. As soon as the last unknown parent of a finding e has joined,

    w ← w p(e | parents of e)        and in the end        Σ w estimates p(the group's findings)

While the branches fit in the room that there is, this is enumeration, and exact. The groups are then combined at
random, and barren variables are drawn forwards in a Latin hypercube.

A number that an earlier run found to be narrowly placed is drawn mostly from there: see `proposals`.

Random numbers depend on the seed, the variable and the row's stream alone, so no row's answer depends on another's.

>>> import sepset as ss
>>> from sepset.inference.particles.relevance import families, relevance
>>> net = families(ss.Network({"X": ss.Gaussian(0, 1), "Y": ss.Gaussian(0, 1, {"X": 1})}))
>>> row, query = np.array([[np.nan], [3.0]]), Query([0], weighed=True)
>>> particles = Population(net, row, query, relevance(net, row, query), 512, np.zeros(1, int), seed=0)
>>> round(float(particles.log_evidence[0]), 1)  # The density of N(0, 2) at 3.
-3.5
"""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from sepset.inference.particles.proposals import FIELDS, ONE_IN, Proposals, fitted_proposals
from sepset.inference.particles.relevance import BARREN, Families, Query, Relevance
from sepset.inference.particles.resampling import branch, systematic
from sepset.model.distributions.distribution import Column, states_at
from sepset.runtime.arrays import Flags, Floats, Ints

STREAMS = 16
CHOOSING, DRAWING, COMBINING = range(3)  # Each variable has random numbers for each of these.
NEAR_ONE = 1 - 2**-53


class Selection(NamedTuple):
    """One group in each of some rows. Its particles are listed row after row."""

    rows: Ints
    groups: Ints
    counts: Ints
    alive: Any
    """[row, slot]: which slots hold a particle."""

    def sums(self, numbers: Floats) -> Floats:
        """Add up numbers [particle, ...] within each row."""
        return np.add.reduceat(numbers, np.cumsum(self.counts) - self.counts, axis=0)


class Population:
    """The particles of some rows, `size` at most in each group. `values` is [variable, row], with NaN for unknown.

    `fitted` is [field, variable, row]: the `proposals` of an earlier run.
    """

    def __init__(
        self,
        network: Families,
        values: Floats,
        query: Query,
        needs: Relevance,
        size: int,
        streams: Ints,
        seed: int,
        fitted: Floats | None = None,
    ) -> None:
        self.network, self.values, self.query, self.size = network, values, query, size
        self._streams, self._seed = streams, seed
        variables, rows = values.shape
        self._fitted, self._looking_ahead = fitted, dict[int, Proposals]()
        self.unknown, self._barren = np.isnan(values), needs.groups == BARREN

        used = np.zeros((rows, variables + 1), bool)
        members, owners = np.nonzero(needs.groups >= 0)
        used[owners, needs.groups[members, owners]] = used[:, variables] = True
        numbers = np.cumsum(used).reshape(used.shape) - 1
        self.groups = np.full(values.shape, -1)
        """[variable, row]: the group, numbered through all the rows, that a variable or a finding belongs to."""
        self.groups[members, owners] = numbers[owners, needs.groups[members, owners]]
        self.main: Ints = numbers[:, variables]
        """Each row's group that holds all that bears on the targets, if it is pooled or has been combined."""
        self._firsts = np.concatenate([[0], self.main[:-1] + 1])
        self._row_of = np.nonzero(used)[0]

        count = len(self._row_of)
        self._counts, self._logs = np.ones(count, np.int64), np.full((count, size), -np.inf)
        self._logs[:, 0] = 0.0
        self._by_chance = np.zeros((count, size), bool)
        self.sampled = np.zeros(count, bool)
        """For each group, whether its sum is an estimate."""
        self._effective = np.full(count, np.inf)

        held = self.unknown & ((self.groups >= 0) | self._barren)
        self._cells = np.where(held, np.cumsum(held).reshape(held.shape) - 1, -1)
        self._cell_groups, self._store = self.groups[held], np.zeros((int(held.sum()), size))

        self.log_evidence: Floats = self._weigh_whole_families()
        """The log probability of each row, if the query is weighed. In any case it is -inf for an impossible row."""
        self._sum_groups()
        totals = _normalised(self._logs)[1]
        exactly_zero = np.logical_or.reduceat((totals == -np.inf) & ~self.sampled, self._firsts)
        self.ruled_out = exactly_zero | (self.log_evidence == -np.inf)
        """Whether a row is proved impossible. Another may have no weight just because no particle agreed with it."""
        self.log_evidence += np.add.reduceat(totals, self._firsts)
        self.effective: Floats = np.minimum.reduceat(self._effective, self._firsts)
        """The fewest independent draws that any of a row's groups was worth, at any step; infinite if exact."""
        self.estimated = np.logical_or.reduceat(self.sampled, self._firsts)

    def select(self, rows: Ints, groups: Ints) -> Selection:
        counts = self._counts[groups]
        return Selection(rows, groups, counts, np.arange(self.size) < counts[:, None])

    def weights(self, at: Selection) -> Floats:
        """Return the weight of each particle. Those of a row sum to 1."""
        return _normalised(self._logs[at.groups])[0][at.alive]  # type: ignore[no-any-return]

    def columns(self, variables: Iterable[int], at: Selection) -> list[Column]:
        """Return the value of each variable in each particle."""
        columns = []
        for variable in variables:
            column, cells = np.repeat(self.values[variable, at.rows], at.counts), self._cells[variable, at.rows]
            held = cells >= 0
            if held.any():
                column[np.repeat(held, at.counts)] = self._store[cells[held]][at.alive[held]]
            columns.append(column.astype(np.int16) if self.network.sizes[variable] else column)
        return columns

    def probabilities(self, variable: int, at: Selection) -> Floats:
        """Return [particle, state]: the distribution of a discrete variable given its parents and any soft evidence."""
        found = self.network.locals[variable].probabilities(self.columns(self.network.parents[variable], at))
        if variable in self.query.likelihoods:
            found = found * np.exp(self.query.likelihoods[variable])
        return np.broadcast_to(found, (int(at.counts.sum()), found.shape[1]))

    def proposals(self, row: int) -> Floats:
        """Return [field, variable]: where another run of a row should draw its numbers. Ask before `combine`."""
        found, order = np.full((FIELDS, len(self.values)), np.nan), np.array(self.network.order)
        numbers = order[(self.unknown[:, row] & (self.groups[:, row] >= 0) & (self.network.sizes == 0))[order]]
        for group in np.unique(self.groups[numbers, row]):
            own = numbers[self.groups[numbers, row] == group]
            found[:, own] = fitted_proposals(own, self._store[self._cells[own, row]], self._logs[group])
        return found

    def combine(self, size: int) -> None:
        """Turn each row's groups into one of `size` equal particles, and draw its barren variables."""
        rows, streams = self.values.shape[1], self._streams
        weights, store = _normalised(self._logs)[0], np.zeros((len(self._store), size))
        chosen, done = np.zeros((len(weights), size), np.int64), np.zeros(len(weights), bool)
        for variable in self.network.order:  # A group takes the random numbers of its first variable.
            groups = self.groups[variable, self.unknown[variable] & (self.groups[variable] >= 0)]
            groups = groups[~done[groups]]
            if len(groups):
                strata, offsets = self._strata(variable, COMBINING, size, streams[self._row_of[groups]])
                chosen[groups] = np.take_along_axis(systematic(weights[groups], size, offsets), strata, axis=1)
                done[groups] = True
        summed = np.flatnonzero(self._cell_groups >= 0)
        store[summed] = self._store[summed[:, None], chosen[self._cell_groups[summed]]]
        self.size, self._store, self.main = size, store, np.arange(rows)
        self._counts, self._logs = np.full(rows, size), np.zeros((rows, size))
        for variable in self.network.order:
            own = np.flatnonzero(self._barren[variable])
            if len(own):
                self._draw_forwards(variable, self.select(own, own))

    def _weigh_whole_families(self) -> Floats:
        """Return the log probability of the findings whose parents are all observed."""
        network, logs = self.network, np.zeros(self.values.shape[1])
        for variable in network.order:
            if (self.query.weighed or network.rules_out[variable]) and variable not in network.constants:
                rows = np.flatnonzero(~self.unknown[[variable, *network.parents[variable]]].any(axis=0))
                if len(rows):
                    logs[rows] += self._log_likelihoods(variable, self.select(rows, self.main[rows]))
        return logs

    def _log_likelihoods(self, variable: int, at: Selection) -> Floats:
        values, *parents = self.columns([variable, *self.network.parents[variable]], at)
        return self.network.locals[variable].log_density(values, parents)

    def _sum_groups(self) -> None:
        network, grouped = self.network, self.groups >= 0
        if not grouped.any():
            return
        waiting = np.array([self.unknown[list(parents)].sum(axis=0) for parents in network.parents])
        for variable in network.order:
            rows = np.flatnonzero(self.unknown[variable] & grouped[variable])
            if not len(rows):
                continue
            groups = self.groups[variable, rows]
            if network.sizes[variable]:
                self._branch(variable, self.select(rows, groups))
            else:
                self._draw(variable, rows, groups)
            for child in network.children[variable]:
                waiting[child, rows] -= 1
                ready = (waiting[child, rows] == 0) & ~self.unknown[child, rows]
                if ready.any():
                    at = self.select(rows[ready], groups[ready])
                    logs = self._logs[at.groups]
                    logs[at.alive] += self._log_likelihoods(child, at)
                    self._logs[at.groups] = logs
            self._stop_looking_ahead(waiting)
            self._measure(groups[self.sampled[groups]])

    def _branch(self, variable: int, at: Selection) -> None:
        probabilities, counts = np.array(self.probabilities(variable, at), order="C"), at.counts.copy()
        offsets = self._offsets(variable, at.rows)
        shape = at.alive.shape
        ancestors, states, logs = np.zeros(shape, np.int64), np.zeros(shape), np.full(shape, -np.inf)
        by_chance = np.zeros(shape, bool)
        branch(probabilities, self._logs[at.groups], counts, offsets, ancestors, states, logs, by_chance)
        self._inherit(variable, at, ancestors)
        self._by_chance[at.groups] = by_chance | np.take_along_axis(self._by_chance[at.groups], ancestors, axis=1)
        self.sampled[at.groups] |= by_chance.any(axis=1)
        self._store[self._cells[variable, at.rows]], self._logs[at.groups], self._counts[at.groups] = (
            states,
            logs,
            counts,
        )

    def _draw(self, variable: int, rows: Ints, groups: Ints) -> None:
        """Resample, and give each particle a value from a stratum of its own."""
        strata, offsets = self._strata(variable, DRAWING, self.size, self._streams[rows])
        weights, totals = _normalised(self._logs[groups])
        ancestors = systematic(weights, self.size, self._offsets(variable, rows))
        self._inherit(variable, self.select(rows, groups), ancestors)
        self._counts[groups], self._by_chance[groups], self.sampled[groups] = self.size, True, True
        edges = strata_edges(self.size)
        widths = np.diff(edges)
        self._logs[groups] = totals[:, None] + np.log(widths)[strata]
        shares = edges[strata] + widths[strata] * offsets[:, None]
        self._set_quantiles(variable, self.select(rows, groups), shares)
        if self._fitted is not None and variable not in self.network.without_density | self.network.with_point_masses:
            drawn = self._store[self._cells[variable, rows]]
            chosen, proposals = Proposals.worth_using(rows, self._fitted[:, variable, rows], drawn)
            if chosen.any():
                # By chance, so that no stratum is always left out of the variable's own draws.
                turns = (offsets[chosen, None] * 2**20).astype(np.int64)
                self._draw_from(proposals, variable, shares[chosen], (strata[chosen] + turns) % ONE_IN > 0)

    def _draw_from(self, proposals: Proposals, variable: int, shares: Floats, is_replaced: Flags) -> None:
        at = self.select(proposals.rows, self.groups[variable, proposals.rows])
        (drawn, partners), cells = self._with_partners(variable, proposals), self._cells[variable, at.rows]
        values = np.where(is_replaced, proposals.quantiles(shares.clip(1 - NEAR_ONE, NEAR_ONE), partners), drawn)
        self._store[cells] = values
        priors = self._log_likelihoods(variable, at).reshape(values.shape)
        logs = priors - proposals.log_mixture(values, partners, priors) + proposals.log_lookahead(values, partners)
        self._logs[at.groups] += logs
        self._store[cells] = np.where(priors > -np.inf, values, drawn)  # No child is given an impossible value.
        self._looking_ahead[variable] = proposals

    def _stop_looking_ahead(self, waiting: Ints) -> None:
        """Take the stand-ins out of the weights where a variable's findings have been weighed."""
        for variable, proposals in self._looking_ahead.items():
            within = np.ix_(np.array(self.network.children[variable], np.int64), proposals.rows)
            if (is_done := (self.unknown[within] | (waiting[within] == 0)).all(axis=0)).any():
                done, self._looking_ahead[variable] = proposals.only(is_done), proposals.only(~is_done)
                self._logs[self.groups[variable, done.rows]] -= done.log_lookahead(*self._with_partners(variable, done))

    def _with_partners(self, variable: int, proposals: Proposals) -> tuple[Floats, Floats]:
        """Return [row, particle]: the values of a variable, and those of its partners."""
        rows = proposals.rows
        return self._store[self._cells[variable, rows]], self._store[self._cells[proposals.partners, rows]]

    def _draw_forwards(self, variable: int, at: Selection) -> None:
        strata, offsets = self._strata(variable, COMBINING, self.size, self._streams[at.rows])
        shares = (strata + offsets[:, None]) / self.size
        if self.network.sizes[variable]:
            states = states_at(self.probabilities(variable, at), slice(None), shares.ravel())
            self._store[self._cells[variable, at.rows]] = states.reshape(shares.shape)
        else:
            self._set_quantiles(variable, at, shares)

    def _set_quantiles(self, variable: int, at: Selection, shares: Floats) -> None:
        parents = self.columns(self.network.parents[variable], at)
        values = self.network.locals[variable].quantiles(np.minimum(shares.ravel(), NEAR_ONE), parents)
        self._store[self._cells[variable, at.rows]] = values.reshape(shares.shape)

    def _inherit(self, variable: int, at: Selection, ancestors: Ints) -> None:
        """Give the new particles of some groups their ancestors' values of the variables that joined earlier."""
        earlier = self.network.order[: self.network.order.index(variable)]
        within = np.ix_(np.array(earlier, np.int64), at.rows)
        which, place = np.nonzero((self.groups[within] == at.groups) & self.unknown[within])
        cells = self._cells[within][which, place]
        self._store[cells] = self._store[cells[:, None], ancestors[place]]

    def _measure(self, groups: Ints) -> None:
        """Note the effective sample size, to which particles that were never left to chance add no noise."""
        weights, totals = _normalised(self._logs[groups])
        with np.errstate(divide="ignore", over="ignore"):
            effective = 1 / np.square(weights * self._by_chance[groups]).sum(axis=1)
        self._effective[groups] = np.minimum(self._effective[groups], np.where(totals > -np.inf, effective, 0))

    def _random(self, variable: int, purpose: int) -> np.random.Generator:
        return np.random.default_rng([self._seed, self.network.keys[variable], purpose])

    def _offsets(self, variable: int, rows: Ints) -> Floats:
        return _uniforms(self._random(variable, CHOOSING), self._streams[rows])

    def _strata(self, variable: int, purpose: int, size: int, streams: Ints) -> tuple[Ints, Floats]:
        """Return, for rows with these streams, the numbers up to `size` shuffled, and an offset between 0 and 1."""
        random = self._random(variable, purpose)
        offsets, turns = _uniforms(random, streams), streams // STREAMS * random.integers(2**20)
        orders = random.permuted(np.tile(np.arange(size), (min(streams.max() + 1, STREAMS), 1)), axis=1)
        strata = orders[streams % STREAMS]
        return (strata + turns[:, None]) % size if turns.any() else strata, offsets


def _uniforms(random: np.random.Generator, streams: Ints) -> Floats:
    """Return a number between 0 and 1 for each stream. Later streams follow from the first few by a random step."""
    return (random.random(STREAMS)[streams % STREAMS] + streams // STREAMS * random.random()) % 1


def strata_edges(count: int) -> Floats:
    """Return edges from 0 to 1 that crowd towards both ends, since a finding may point far into a tail."""
    steps = np.linspace(0, 1, count + 1)
    edges: Floats = steps**2 * (3 - 2 * steps)
    return edges


def _normalised(logs: Floats) -> tuple[Floats, Floats]:
    """Return weights that sum to 1 in each row, and the log of what they summed to. If to 0, the first has it all."""
    tops = logs.max(axis=1)
    impossible = ~(tops > -np.inf)
    weights = np.exp(logs - np.where(impossible, 0, tops)[:, None])
    weights[impossible] = np.arange(logs.shape[1]) == 0
    sums = weights.sum(axis=1)
    weights /= sums[:, None]
    return weights, np.where(impossible, -np.inf, tops + np.log(sums))
