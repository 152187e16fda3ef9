"""The score of a graph on rows with missing values, from its fit by EM.

A penalised likelihood is that of what was observed. For a prior or the sparse score, Cheeseman and Stutz's
approximation takes the score of the expected statistics, and exchanges their likelihood for that of the observations.
"""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from sepset.errors import QueryError, Remedy, listing
from sepset.graph.dag import DAG
from sepset.learning.em.driver import Fit, Settings, fit_step
from sepset.learning.em.expectation import RowStep, TableFit
from sepset.learning.em.gaussian_expectation import MixedStep
from sepset.learning.em.mixed_layout import Estimator
from sepset.learning.em.problems import step_of
from sepset.learning.parameters.dirichlet import Dirichlet, Prior, pseudo_counts_of
from sepset.learning.parameters.least_squares import moments_of
from sepset.learning.parameters.tables import log_likelihood
from sepset.learning.parameters.weighted_rows import self_fitting
from sepset.learning.scores.bic import Penalised
from sepset.learning.scores.choices import LeaveOneOut, Score
from sepset.learning.scores.for_cases import graph_ids, scorer_for
from sepset.learning.scores.gaussian import refuse_discrete_score
from sepset.learning.scores.sparse import FEW, MANY, SOME, Sparse, arc_penalty, log_mean
from sepset.learning.statistics.cases import Cases
from sepset.model.kinds import graph_of
from sepset.model.network import Network


def prior_of(score: Score) -> Prior | None:
    """Return the prior under which to fit for `score`."""
    if isinstance(score, LeaveOneOut):
        raise QueryError(
            "The leave-one-out score needs complete rows. With missing values, use 'sparse', 'bic', 'aic' or a prior."
        )
    if isinstance(score, Sparse):
        return Dirichlet(SOME)
    return None if isinstance(score, Penalised) else score


def fitted_and_scored(
    model: DAG | Network, cases: Cases, score: Score, settings: Settings
) -> tuple[Fit[RowStep | MixedStep], float]:
    """Fit every variable of `model` by EM, and return the fit with its score."""
    dag, prior = graph_of(model), prior_of(score)
    own_kind = self_fitting(model, dag.nodes)
    if own_kind:
        penalty_for_nodes(score, own_kind, cases.total)
    if cases.has_numbers and isinstance(score, Sparse):  # Beside numbers, tables go by BIC too.
        fit, total = fitted_and_scored(dag, cases, Penalised(), settings)
        return fit, total - arc_penalty(len(dag.nodes)) * len(dag.arcs)
    if cases.has_numbers:
        refuse_discrete_score(moments_of(cases), score)
    if cases.has_numbers and not own_kind:
        model = dag  # The network's numbers would only be a second start.
    step = step_of(model, cases, Estimator(pseudo_counts_of(prior), prior), dag.nodes, kept=own_kind)
    fit = fit_step(step, settings)
    if isinstance(step, RowStep):
        return fit, score_of(Fit(step, fit.run, fit.limits), score)
    if isinstance(score, Penalised):
        return fit, _penalised(fit, score)
    whole, graph = expected_cases(Fit(step, fit.run, fit.limits), cases), graph_ids(dag, cases)
    marginal, likelihood = (scorer_for(whole, one).total(graph) for one in (score, Penalised(0)))
    return fit, fit.run.point.log_likelihood + marginal - likelihood


def penalty_for_nodes(score: Score, nodes: Collection[str], cases: float) -> float:
    """Return the price of each free parameter of these nodes, which fit themselves. No prior covers them."""
    if not isinstance(score, Penalised):
        raise QueryError(
            f"{score!r} scores tables and Gaussians, and not the kind of node that {listing(nodes)} has."
        ).offering(Remedy("To take a penalised likelihood", "score", "bic"))
    return score.penalty(cases)


def expected_cases(fit: Fit[MixedStep], cases: Cases) -> Cases:
    """Return complete cases whose statistics are those expected under the fit."""
    moments, observed = fit.step.completed(fit.parameters)
    return replace(cases, counts=moments, complete=True, observed=observed)


def score_of(fit: TableFit, score: Score) -> float:
    """Return the score of a discrete graph that was fitted under `prior_of(score)`."""
    if isinstance(score, Sparse):
        return _sparse(fit)
    return _penalised(fit, score) if isinstance(score, Penalised) else cheeseman_stutz(fit)


def cheeseman_stutz(fit: TableFit) -> float:
    """Return the marginal likelihood of the expected counts, less what completing the rows cost in likelihood."""
    point, tables = fit.run.point, fit.step.tables
    completed = float(tables.log_marginal(point.statistics, tables.pseudo_counts))
    return completed + point.log_likelihood - log_likelihood(point.statistics, point.parameters)


def _sparse(fit: TableFit) -> float:
    """Return Cheeseman and Stutz's approximation, with the sparse score as that of the expected counts."""
    point, tables = fit.run.point, fit.step.tables
    firsts = sorted(table.place.start for own in tables.tables.values() for table in own)
    rows = [tables.row_log_marginals(point.statistics, np.full(tables.size, each)) for each in (FEW, SOME, MANY)]
    families = log_mean(np.add.reduceat(rows, np.searchsorted(tables.firsts, firsts), axis=1))
    completed = float(families.sum()) - arc_penalty(len(tables.states)) * sum(map(len, tables.parents.values()))
    return completed + point.log_likelihood - log_likelihood(point.statistics, point.parameters)


def _penalised(fit: Fit[RowStep | MixedStep], score: Penalised) -> float:
    return fit.run.point.log_likelihood - score.penalty(fit.step.cases) * fit.step.layout.free_parameters
