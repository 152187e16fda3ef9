"""Fitting a graph with a local model chosen for each family.

Tables and Gaussians are fitted from their statistics, over all the rows and by exact EM. Every other kind is fitted to
a bounded sample of the rows and, where values are missing, by Monte Carlo EM.
"""

import math
from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from typing import Any, cast

import numpy as np

from sepset.errors import ModelError, Remedy, TooLargeError
from sepset.graph.dag import DAG
from sepset.learning.em.driver import Settings
from sepset.learning.em.monte_carlo_em import MOST_ROUNDS, Completed, IncompleteRows, monte_carlo_em
from sepset.learning.em.problems import states_of, unseen_in
from sepset.learning.estimation import Estimated, Fitted, estimate_kind, estimated, fitted_table
from sepset.learning.parameters.dirichlet import pseudo_counts_of
from sepset.learning.parameters.local_choice import LocalChoice
from sepset.learning.parameters.named_kinds import is_learned, local_of_kind
from sepset.learning.parameters.selection import Effort
from sepset.learning.parameters.weighted_rows import FamilyRows, fits_itself
from sepset.learning.report import MODE, Report
from sepset.learning.statistics.cases import Cases
from sepset.learning.statistics.sample import sample_of
from sepset.model.distributions.density import Density
from sepset.model.distributions.distribution import Distribution
from sepset.model.distributions.gaussian import Gaussian
from sepset.model.distributions.table import Table
from sepset.model.kinds import graph_of
from sepset.model.network import Network
from sepset.runtime.progress import progress

MOST_THIN_CELLS = 2**16  # A larger table, with fewer cases than cells, competes with the other kinds.
MOST_STARTING_ROWS = 5000
ROUNDS_AFTER_CHOICE = 3
ROWS_FOR_A_NUMBER = 20
FEWEST_AVAILABLE = 0.5  # As a share of the rows that show the variable. With fewer, a start fills in the parents.
MOST_LISTED_WAYS = 2**20  # Beside numbers, exact EM lists the ways to fill each row's states.


def fit_local_models(
    model: DAG | Network,
    cases: Cases,
    choice: LocalChoice,
    *,
    free: Sequence[str] | None = None,
    settings: Settings | None = None,
    thorough: Collection[str] = (),
    most_rows: int | None = None,
    start: Network | None = None,
    **facts: Any,
) -> Network:
    """Fit the variables `free`, by default all, to a table that has been read. `facts` go into the report.

    More kinds are tried for those that are `thorough`; any other that needs rows gets at most `most_rows` of them.
    If all are tables, EM begins with those of `start`.
    """
    fit = _LocalFit(model, cases, choice, free or graph_of(model).nodes, settings or Settings(), thorough, most_rows)
    return fit.run(start).network(model, cases, facts, asked=[name for name in fit.free if fit.kinds[name]])


def has_chosen_models(model: Network) -> bool:
    """Say whether a network has kinds of node, or shrunk tables, that only `fit_local_models` keeps."""
    return bool(_leaning_in(model)) or any(map(is_learned, model.distributions.values()))


def _leaning_in(model: DAG | Network) -> set[str]:
    if isinstance(model, Network) and isinstance(model.report, Report):
        return {name for name, behind in model.report.experience.items() if behind.counts is not None}
    return set()


class _LocalFit:
    """One fit. A variable whose entry in `kinds` is None keeps the kind that the network gives it."""

    def __init__(
        self,
        model: DAG | Network,
        cases: Cases,
        choice: LocalChoice,
        free: Sequence[str],
        settings: Settings,
        thorough: Collection[str],
        most_rows: int | None,
    ) -> None:
        self.model, self.dag, self.cases, self.choice = model, graph_of(model), cases, choice
        self.free, self.settings, self.thorough, self.most_rows = free, settings, thorough, most_rows
        self.estimate = estimate_kind(choice.prior, choice.estimate)
        self.given = model.distributions if isinstance(model, Network) else {}
        self.states = states_of(cases.rows) | {name: node.states for name, node in self.given.items()}
        for name in choice.named:
            self.dag.index(name)
            if name not in free:
                raise ModelError(f"{name!r} is not being fitted, so it cannot be given a local model.", name)
        general = choice.general or (None if self.given else "auto")
        self.kinds: dict[str, str | None] = {name: choice.named.get(name, general) for name in free}
        self.tables = {name for name in free if self._is_table(name)}
        self.gaussians = {name for name, kind in self.kinds.items() if kind == "plain" and not self.states[name]}
        shrunk = _leaning_in(model)
        self.leaning = {
            name for name, kind in self.kinds.items() if choice.leans and (kind != "table" if kind else name in shrunk)
        }
        self.fitted: dict[str, Fitted] = {}
        self.provisional: set[str] = set()
        """The nodes whose kind is to be chosen again, once their rows are completed."""
        self.straight: set[str] = set()
        """Those of them that begin as linear, since the rows that show their families are a biased sample."""

    def _is_table(self, name: str) -> bool:
        if (kind := self.kinds[name]) is None:
            return self.given[name].has_table and not fits_itself(self.given[name])
        if kind != "table" and not self.states[name]:
            return False
        family = (*self.dag.parents(name), name)
        cells = math.prod(len(self.states[one]) for one in family)
        if kind == "table" and not cells:
            numeric = [one for one in family if not self.states[one]]
            raise ModelError(f"{name!r} cannot have a table, since {numeric[0]!r} is continuous.", name).offering(
                Remedy("To cut it into bins", "bins", dict.fromkeys(numeric, 4))
            )
        is_small = kind == "auto" and cells <= max(MOST_THIN_CELLS, self.cases.total)
        return cells > 0 and (kind in ("table", "plain") or is_small or len(family) == 1)

    @cached_property
    def rows(self) -> IncompleteRows:
        sample = sample_of(self.cases.rows, self.settings.seed).widened(self.states)
        return IncompleteRows(sample, self.dag, self.settings.seed)

    def run(self, start: Network | None) -> Estimated:
        if self.tables.union(self.gaussians).issuperset(self.free) and not any(map(is_learned, self.given.values())):
            return self._from_statistics((), start)
        unseen = unseen_in(self.model, self.cases)
        rounds = {name: 0 if self.cases.complete else self.rows.rounds_for(name) for name in self.dag.nodes}
        around_hidden = {name for name in self.free if unseen.intersection((name, *self.dag.parents(name)))}
        flexible = [name for name in self.free if name not in around_hidden | self.tables]
        for name in flexible:
            if rounds[name] and self.kinds[name] == "auto" and self.rows.is_selective(name):
                family = (name, *self.dag.parents(name))
                self.straight |= {
                    one for one in family if rounds[one] and one in flexible and self.kinds[one] == "auto"
                }
        rounds |= dict.fromkeys(self.straight, MOST_ROUNDS + ROUNDS_AFTER_CHOICE)
        self._start(flexible, rounds)
        self.provisional |= {name for name in around_hidden if self.kinds[name] and not self._may_be_plain(name)}

        others = self._others() | (self.provisional & around_hidden)
        if not self.straight and (found := self._if_exact(others, rounds, bool(unseen))):
            return found
        if around_hidden and not self.given:
            first = self._from_statistics(others).fitted
            self.fitted |= {name: first[name] for name in around_hidden}
        self._start([name for name in self.free if name in self.tables - around_hidden], rounds)
        found = self._by_completions({name: rounds[name] for name in self.free})
        return (None if unseen else self._if_exact(self._others(), rounds, False)) or found

    def _nodes(self) -> dict[str, Distribution]:
        return self.given | {name: one.distribution for name, one in self.fitted.items()}

    def _others(self) -> set[str]:
        """Return the variables whose nodes, as they stand, cannot be fitted from counts or moments."""
        return {name for name, node in self._nodes().items() if fits_itself(node) and name not in self.tables}

    def _if_exact(self, others: set[str], rounds: Mapping[str, int], has_hidden: bool) -> Estimated | None:
        """Return the exact fit, if no missing value depends on the `others` and EM has room."""
        if any(rounds[name] for name in others) or not (has_hidden or self._can_list_states()):
            return None
        try:
            return self._exactly(others.intersection(self.free))
        except TooLargeError:
            if self.cases.complete or has_hidden:
                raise
            return None

    def _may_be_plain(self, name: str) -> bool:
        """Beside a hidden variable, a flexible node could take over its part, so tables and Gaussians are preferred."""
        return name in self.tables or (not self.states[name] and self.kinds[name] in ("auto", "linear", "plain"))

    def _can_list_states(self) -> bool:
        if self.cases.complete or not self.cases.has_numbers:
            return True
        sizes = np.log2([len(states) or 1 for states in self.rows.sample.states])
        ways = np.exp2(np.minimum(sizes @ self.rows.missing, 64))
        return bool(ways.sum() <= max(MOST_LISTED_WAYS, 8 * len(ways)))

    def _start(self, names: Sequence[str], rounds: dict[str, int]) -> None:
        """Fit these nodes to the rows that show their families. That is final for one that needs no `rounds`."""
        with progress("Choosing local models", len(names)) as advance:
            for name in names:
                if self.kinds[name] or not rounds[name]:
                    rows = self.rows.available(name)
                    if rounds[name]:
                        rows = self._starting_rows(name, rows, rounds)
                    self.fitted[name] = self._fit(name, rows, anew=bool(self.kinds[name]))
                advance(1)

    def _starting_rows(self, name: str, rows: FamilyRows, rounds: dict[str, int]) -> FamilyRows:
        shown = np.count_nonzero(~self.rows.missing[self.rows.places[name]])
        if len(rows.weights) < FEWEST_AVAILABLE * shown:
            rows, rounds[name] = self.rows.filled(name), max(rounds[name], 2)
            self.provisional.add(name)
        if len(rows.weights) > MOST_STARTING_ROWS and name not in self.tables:
            rows = rows.at_most(MOST_STARTING_ROWS, self.settings.seed)
            self.provisional.add(name)
        return rows

    def _fit(self, name: str, rows: FamilyRows, anew: bool) -> Fitted:
        """Fit one node to complete rows: `anew`, or as the kind that it has."""
        parents = self.dag.parents(name)
        if name not in self.tables:
            whole = rows
            if self.most_rows and name not in self.thorough:
                rows = rows.at_most(self.most_rows, self.settings.seed)
            if anew and (name in self.gaussians or (name in self.straight and self._has_room_for_gaussian(name, rows))):
                node = rows.fitted(self._bound(name, self._plain(name, False)))
            elif anew:
                effort: Effort = "thorough" if name in self.thorough else "quick"
                kind, seed = self.kinds[name] or "auto", self.settings.seed
                kind = "linear" if kind == "plain" or name in self.straight else kind
                node = local_of_kind(kind, name, parents, self.states, rows, effort, seed)
            else:
                node = rows.fitted(self.fitted[name].distribution if name in self.fitted else self.given[name])
            if not isinstance(node, Table):
                return Fitted(node)
            rows = whole
        family = (*parents, name)
        counts = rows.counts([self.states[one] for one in family]) * self.rows.sample.scale
        pseudo_counts = pseudo_counts_of(self.choice.prior, self.estimate == MODE)
        keeping = self.given[name] if self.kinds[name] is None and self.choice.leans else None
        found = fitted_table(family, self.states, counts, pseudo_counts, name in self.leaning, keeping)
        return found._replace(distribution=self._bound(name, found.distribution))

    def _has_room_for_gaussian(self, name: str, rows: FamilyRows) -> bool:
        sizes = [len(self.states[parent]) for parent in self.dag.parents(name)]
        numbers = math.prod(filter(None, sizes)) * (2 + sizes.count(0))
        return not self.states[name] and ROWS_FOR_A_NUMBER * numbers <= len(rows.weights)

    def _from_statistics(self, others: Collection[str], start: Network | None = None) -> Estimated:
        """Fit tables and Gaussians. The `others` are cut off from their parents, and get one of those as a stand-in."""
        model: DAG | Network = self.dag
        if self.given:
            model = Network(self.given | {name: self._plain(name, name in others) for name in self._changed(others)})
        elif others:
            kept = {name: () if name in others else self.dag.parents(name) for name in self.dag.nodes}
            model = DAG([(parent, name) for name, parents in kept.items() for parent in parents], self.dag.nodes)
        if self.given and not self._changed(others):
            model = self.model
        prior, settings = self.choice.prior, self.settings
        return estimated(
            model, self.cases, prior, self.estimate, self.free, settings=settings, start=start, leaning=self.leaning
        )

    def _changed(self, others: Collection[str]) -> list[str]:
        return [name for name in self.free if name in others or self.kinds[name]]

    def _plain(self, name: str, is_root: bool) -> Distribution:
        """Return a table or a Gaussian to be fitted in the place of a network's node."""
        states, parents = self.states[name], () if is_root else self.dag.parents(name)
        if not is_root and isinstance(self.given.get(name), Table | Gaussian):
            return self.given[name]
        if not states:
            return Gaussian(0, 1, {parent: 0.0 for parent in parents if not self.states[parent]}, parents)
        shape = [len(self.states[one]) for one in (*parents, name)]
        return Table(states, np.full(shape, 1 / len(states)), parents)

    def _exactly(self, others: Collection[str]) -> Estimated:
        """Finish a fit in which no missing value depends on the `others`."""
        found = self._from_statistics(others)
        fitted, scale, gain = dict(found.fitted), self.rows.sample.scale, 0.0
        floored = {name for name in self.fitted if self._has_floor(name, fitted[name].distribution)}
        if not others and not floored:
            return found
        for name in sorted(floored.union(others)):
            rows, node = self.rows.available(name), self.fitted[name].distribution
            stand_in = self._bound(name, fitted[name].distribution)
            seen = rows if stand_in.parents else rows._replace(columns=rows.columns[-1:])
            fitted[name] = Fitted(node, None, scale * rows.log_likelihood(node))
            gain += fitted[name].log_likelihood - scale * seen.log_likelihood(stand_in)
        facts = {name: fact for name, fact in found.facts.items() if name not in ("free_parameters", "trace")}
        if "log_likelihood" in facts:
            facts["log_likelihood"] += gain
        return found._replace(fitted=fitted, facts=facts | self._facts())

    def _has_floor(self, name: str, least_squares: Distribution) -> bool:
        """Say whether the chosen Gaussian keeps a variance where a run of equal values leaves least squares none."""
        chosen = self.fitted[name].distribution
        if self.kinds[name] != "auto" or not isinstance(chosen, Gaussian) or not isinstance(least_squares, Gaussian):
            return False
        spent = cast(Gaussian, self._bound(name, least_squares)).variances < 1e-3 * chosen.variances
        return bool(spent.any() and not spent.all())

    def _by_completions(self, rounds: dict[str, int]) -> Estimated:
        def refit(name: str, completed: Completed, left: int) -> Distribution:
            if name in self.straight and left <= ROUNDS_AFTER_CHOICE:
                self.straight.remove(name)
                self.provisional.discard(name)
                self.fitted[name] = self._fit(name, self.rows.family_rows(name, completed, one_each=True), True)
                return self.fitted[name].distribution
            lacks_parents = name in self.fitted and self.fitted[name].distribution.parents != self.dag.parents(name)
            is_new = name not in self.fitted and bool(self.kinds[name])
            anew = name in self.provisional and name not in self.tables and (left == 1 or lacks_parents or is_new)
            if is_new and not anew:
                self.fitted[name] = Fitted(self._bound(name, self._plain(name, False)))
            # Among many light completions, a density would take each value that was really seen for a heap.
            one_each = anew or isinstance(self._nodes()[name], Density)
            self.fitted[name] = self._fit(name, self.rows.family_rows(name, completed, one_each), anew)
            return self.fitted[name].distribution

        self.fitted = {
            name: one._replace(distribution=self._bound(name, one.distribution)) for name, one in self.fitted.items()
        }
        most = self.settings.limits.max_iterations
        nodes = monte_carlo_em(self.rows, self._nodes(), {name: min(own, most) for name, own in rounds.items()}, refit)
        facts: dict[str, Any] = {"iterations": min(max(rounds.values()), most), "by_completions": True}
        facts["log_likelihood"] = self.rows.sample.scale * self.rows.log_likelihood(nodes)
        fitted = {name: self.fitted.get(name, Fitted(nodes[name])) for name in self.free}
        return Estimated(fitted, 0, facts | self._facts())

    def _bound(self, name: str, node: Distribution) -> Distribution:
        return node.bind(name, tuple(self.states[parent] for parent in node.parents))

    def _facts(self) -> dict[str, Any]:
        prior, sample = self.choice.prior, self.rows.sample
        has_tables = bool(self.tables) or any(one.experience for one in self.fitted.values())
        sampled = None if sample.is_whole else self.cases.total / sample.scale
        return {"estimate": self.estimate, "prior": repr(prior) if prior and has_tables else None, "sampled": sampled}
