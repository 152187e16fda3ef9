"""The rounds of structural EM on a table.

Discrete rows are completed by random draws, several for each row of a small table, which keeps the dependence between
any variables and lets every search count as it does on complete data. With continuous variables, the search gets the
expected moments themselves.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from sepset.errors import QueryError, TooLargeError, listing
from sepset.graph.dag import DAG
from sepset.graph.walks import reached
from sepset.learning.em.completions import drawn_rows
from sepset.learning.em.driver import Fit, Settings, fit_step
from sepset.learning.em.em import Limits
from sepset.learning.em.expectation import RowStep, TableFit
from sepset.learning.em.hidden_placement import ranked_placements
from sepset.learning.em.observed_scores import expected_cases, fitted_and_scored, prior_of, score_of
from sepset.learning.em.pairwise_restart import with_overlooked_links
from sepset.learning.em.problems import step_for
from sepset.learning.em.structural_em import MOST_ROUNDS, Outcome, Scored, structural_em
from sepset.learning.parameters.dirichlet import DEFAULT_PRIOR
from sepset.learning.remedies import BINNING
from sepset.learning.scores.bic import Penalised
from sepset.learning.scores.choices import Score
from sepset.learning.scores.for_cases import log_structure_prior, scorer_for, with_structure_prior
from sepset.learning.scores.scorer import Families, Scorer
from sepset.learning.scores.sparse import Sparse
from sepset.learning.scores.structure_priors import StructurePrior
from sepset.learning.statistics.cases import Cases
from sepset.learning.structure.constraints import Constraints, Parents
from sepset.learning.structure.found import Found
from sepset.learning.structure.methods import OPTIONS, run_method
from sepset.runtime.arrays import Flags, Floats
from sepset.runtime.notices import notice

QUICK, QUICK_WITH_NUMBERS = Limits(100, 2e-6), Limits(200, 1e-6)
ENOUGH_ROWS, MOST_COPIES = 10_000, 8
MOST_EXPANDED = 200_000  # Weighted rows are spelled out as cases, up to this many.
MOST_WORK, MOST_ROW_WORK = 2**30, 2**16  # An E step may visit that many cells in all, or so many for each row.

Search = Callable[[Cases, Scorer, Constraints, Parents | None], Found]
"""A search on complete rows. It may start from the graph that it is given."""


ScoredTables = Scored[Found, TableFit]


def search_with_missing(
    cases: Cases,
    method: str,
    score: Score,
    structure_prior: StructurePrior | None,
    constraints: Constraints,
    seed: int,
    options: Mapping[str, Any],
) -> tuple[str, Outcome[Found, Any]]:
    """Run `method` inside structural EM. Return the method that ran, which "auto" chooses, and the result."""
    ran, tests, start = method, "test" in OPTIONS[method], options.get("start")

    def search(completed: Cases, scorer: Scorer, rules: Constraints, start: Parents | None) -> Found:
        nonlocal ran
        given = {**options, "start": start} if "start" in OPTIONS[method] else options
        ran, found = run_method(method, completed, scorer, rules, seed, given)
        return found

    def search_expected(present: Scored[Found, Fit[Any]]) -> Found:
        whole = expected_cases(present.fit, cases)
        # Tests must not take expectations for data, so they see the rows as they were observed.
        return search(cases if tests else whole, scorer_for(whole, score, structure_prior), constraints, start)

    def fit_mixed(found: Found) -> Scored[Found, Fit[Any]]:
        dag = named_graph(found.graph, cases.rows.names, cases.rows.names)
        fit, total = fitted_and_scored(dag, cases, score, Settings(QUICK_WITH_NUMBERS))
        return Scored(found, fit, total + log_structure_prior(structure_prior, cases, found.graph))

    if not cases.has_numbers:
        rounds = TableRounds(cases, score, structure_prior, seed, copies=not tests)
        outcome = rounds.run(search, constraints, start)
        return ran, outcome._replace(best=rounds.polished(outcome.best))
    if cases.rows.hidden:
        raise QueryError(
            f"No row has a value for {listing(cases.rows.names[one] for one in cases.rows.hidden)}, and a search with "
            "continuous variables cannot place hidden ones. A graph that is given can be fitted."
        ).offering(BINNING)
    first = fit_mixed(Found(start or constraints.smallest_graph()))._replace(score=-math.inf)
    mixed = structural_em(first, search_expected, fit_mixed, cases.total, lambda found: tuple(found.graph))
    return ran, mixed


def named_graph(graph: Parents, names: Sequence[str], order: Sequence[str]) -> DAG:
    """Return a search's graph over the variables `names` as a DAG that lists them in `order`."""
    return DAG([(names[parent], names[child]) for child, parents in enumerate(graph) for parent in parents], order)


class TableRounds:
    """The search on one discrete table. With `copies` false, a case is completed once, as tests need."""

    def __init__(
        self, cases: Cases, score: Score, structure_prior: StructurePrior | None, seed: int, copies: bool = True
    ) -> None:
        self._cases, self._score, self._structure_prior = cases, score, structure_prior
        self._prior = prior_of(score) or DEFAULT_PRIOR  # A draw must not rule out what was merely never seen.
        self._rng, self._settings = np.random.default_rng(seed), Settings(QUICK, None, seed)
        total, rows = cases.rows.total, cases.rows.count
        self._copies = min(max(ENOUGH_ROWS // total, 1), MOST_COPIES if copies else 1, max(rows, MOST_EXPANDED) / total)
        self._most_work = max(MOST_WORK, MOST_ROW_WORK * rows)

    def run(
        self, search: Search, constraints: Constraints, start: Parents | None = None, fit: TableFit | None = None
    ) -> Outcome[Found, TableFit]:
        """Return the best graph of all rounds. `fit` is that of `start`, if it is at hand."""
        graph, rows = start or constraints.smallest_graph(), self._cases.rows
        idle = [one for one in rows.hidden if not any(one in parents for parents in graph)]
        if fit or not idle:
            return self._looked_over(self._climb(search, constraints, graph, fit), search, constraints)
        # A hidden variable with no child can learn nothing, and rounds seldom move one far. So try two beginnings:
        # as a cause of everything, and as the cause of the best group in the graph that is learned without it.
        outcomes, seen = [], ~np.isin(np.arange(len(graph)), idle)
        with suppress(TooLargeError):
            outcomes.append(self._climb(search, constraints, _causing_all(graph, idle, constraints)))
        among_seen = constraints.within(np.outer(seen, seen))
        graph = self._looked_over(self._climb(search, among_seen, graph), search, among_seen).best.found.graph
        for one in idle:
            graph = [*ranked_placements(rows, graph, one, constraints, self._score, self._settings.seed), graph][0]
        return max([*outcomes, self._climb(search, constraints, graph)], key=lambda outcome: outcome.best.score)

    def _looked_over(
        self, outcome: Outcome[Found, TableFit], search: Search, constraints: Constraints
    ) -> Outcome[Found, TableFit]:
        """Climb again, for as long as it gains, from the best graph plus the links that its own completions hid."""
        rows = self._cases.rows
        while outcome.rounds < MOST_ROUNDS:
            graph = with_overlooked_links(rows, outcome.best.found.graph, constraints, self._score)
            if list(graph) == list(outcome.best.found.graph):
                break
            try:
                step = step_for(rows, graph, self._prior)
            except TooLargeError:
                break
            if step.work > self._most_work:
                break
            again = self._climb(search, constraints, graph, fit_step(step, self._settings))
            if again.best.score <= outcome.best.score:
                break
            outcome = again._replace(rounds=outcome.rounds + again.rounds)
        return outcome

    def _climb(
        self, search: Search, constraints: Constraints, graph: Parents, fit: TableFit | None = None
    ) -> Outcome[Found, TableFit]:
        rows = self._cases.rows
        start = Scored(Found(graph), fit or fit_step(step_for(rows, graph, self._prior), self._settings), -math.inf)
        cases: Cases  # Those of the latest round, and the E step of the graph that was found on them.
        step: RowStep

        def propose(present: ScoredTables) -> Found:
            nonlocal cases, step, constraints
            # Draws that ignore all dependence blur it. Many such rows would call for needless arcs, slow to fit.
            caution = max(1, rows.total / ENOUGH_ROWS) if present is start and not any(graph) else 1
            cases, scorer = self.completed(present.fit, caution)
            found, step, constraints = self._narrow_enough(search, cases, scorer, constraints, present.found.graph)
            return found

        def fit_found(found: Found) -> ScoredTables:
            fit = fit_step(step, self._settings, step.tables.maximise(family_counts(cases, found.graph)))
            belief = log_structure_prior(self._structure_prior, cases, found.graph)
            return Scored(found, fit, score_of(fit, self._score) + belief)

        return structural_em(start, propose, fit_found, rows.total)

    def completed(self, fit: TableFit, caution: float = 1) -> tuple[Cases, Scorer]:
        """Return complete rows drawn under `fit`, and a scorer that takes them for the expected counts.

        With `caution` above 1, that is a penalised likelihood whose parameters cost so many times more.
        """
        score = self._score if caution == 1 or isinstance(self._score, Penalised) else Penalised()
        if isinstance(score, Sparse):
            score = Sparse(copies=math.ceil(self._copies))
        # These two scores allow for the copies themselves, so their rows can keep weight 1 and bitsets.
        scale = self._copies if isinstance(score, Penalised) else score.copies if isinstance(score, Sparse) else 1
        rows = self._cases.rows
        counts, observed = drawn_rows(fit.step, fit.parameters, self._copies, scale, self._rng)
        cases = replace(self._cases, counts=counts, observed=observed, complete=True)
        if not isinstance(score, Penalised):
            return cases, scorer_for(cases, score)
        return cases, _Scaled(scorer_for(cases, Penalised(score.penalty(rows.total) * scale * caution)), scale)

    def _narrow_enough(
        self, search: Search, cases: Cases, scorer: Scorer, constraints: Constraints, start: Parents
    ) -> tuple[Found, RowStep, Constraints]:
        """Search, with ever fewer parents while the graph that comes out is too wide for the E step."""
        fewest = max(1, int(constraints.required.sum(axis=1).max()))
        scorer = with_structure_prior(scorer, self._structure_prior, cases)
        while True:
            found = search(cases, scorer, constraints, start if constraints.admit(start) else None)
            widest = max(map(len, found.graph))
            try:
                step = step_for(cases.rows, found.graph, self._prior)
                if step.work <= self._most_work or widest <= fewest:
                    return found, step, constraints
            except TooLargeError:
                if widest <= fewest:
                    raise
            constraints = constraints._replace(max_parents=widest - 1)
            notice(
                f"The best graph is too wide to sum over the missing values, so no variable gets over {widest - 1} "
                "parents."
            )

    def polished(self, best: ScoredTables) -> ScoredTables:
        """Return a graph with the score that a full run of EM gives it, under the score's own prior."""
        step = step_for(self._cases.rows, best.found.graph, prior_of(self._score))
        fit = fit_step(step, Settings(), best.fit.parameters)
        return best._replace(score=best.score + score_of(fit, self._score) - score_of(best.fit, self._score))


class _Scaled(Scorer):
    """A score that was computed on `scale` times the cases."""

    def __init__(self, inner: Scorer, scale: float) -> None:
        self._inner, self._scale = inner, scale
        self.size, self.cost, self.equivalent = inner.size, inner.cost, inner.equivalent
        self.tolerance, self.portable = inner.tolerance / scale, inner.portable

    def around(self, families: Families, wanted: Flags, margin: float = math.inf) -> tuple[Floats, Floats]:
        own, toggled = self._inner.around(families, wanted, margin * self._scale)
        return own / self._scale, toggled / self._scale

    def most_useful_parents(self, child: int) -> int:
        return self._inner.most_useful_parents(child)


def family_counts(cases: Cases, graph: Parents) -> Floats:
    """Return the counts of complete cases, laid out as the tables of `graph`."""
    return np.concatenate(
        [cases.counts_for(one).table([*parents, one]) for one, parents in enumerate(graph)], axis=None
    )


def _causing_all(graph: Parents, hidden: list[int], constraints: Constraints) -> Parents:
    """Make each of `hidden` a parent of all that it may be."""
    graph = list(graph)
    for one in hidden:
        above = reached(graph, [one])
        for child in np.flatnonzero(constraints.allowed[:, one]).tolist():
            if child not in above and child not in hidden and len(graph[child]) < constraints.max_parents:
                graph[child] = tuple(sorted((*graph[child], one)))
    return graph
