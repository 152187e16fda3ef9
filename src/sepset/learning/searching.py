"""Searching a table that has been read for its graph: directly, or inside structural EM."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from sepset.errors import ModelError, QueryError, Remedy, TooLargeError
from sepset.graph.dag import DAG, PDAG
from sepset.learning.em.expectation import fitted_network
from sepset.learning.em.graph_search import named_graph, search_with_missing
from sepset.learning.remedies import FEWER_COLUMNS
from sepset.learning.scores.bic import Penalised
from sepset.learning.scores.choices import Score
from sepset.learning.scores.for_cases import scorer_for
from sepset.learning.scores.sparse import Sparse
from sepset.learning.scores.structure_priors import StructurePrior
from sepset.learning.statistics.cases import Cases
from sepset.learning.statistics.continuous_cases import refuse_numbers_above_states
from sepset.learning.structure.constraints import Constraints, Parents
from sepset.learning.structure.copies import with_copies_as_leaves
from sepset.learning.structure.found import Found
from sepset.learning.structure.ges import class_of
from sepset.learning.structure.knowledge import Knowledge, constraints_of
from sepset.learning.structure.methods import run_method
from sepset.model.kinds import graph_of
from sepset.model.network import Network

MOST_VARIABLES = 5000  # Searches keep a few numbers for each pair.
MOST_UNPENALISED_PARENTS = 8
MANY_VARIABLES = 12  # From here on, BIC takes some arcs that fit only by chance.
CASES_PER_PARENT = 5  # As parents near the number of cases, any continuous column can be fitted perfectly.


class Searched(NamedTuple):
    """The table as it was read, the graph, the facts for the report, and any network that structural EM fitted."""

    cases: Cases
    dag: DAG
    facts: dict[str, Any]
    fitted: Network | None


def suits_sparse_score(cases: Cases, method: str) -> bool:
    """Say whether the default score is "sparse". BIC stays for few columns, hidden ones, and classic searches."""
    return not cases.rows.hidden and len(cases.order) >= MANY_VARIABLES and method in ("auto", "order", "lingam")


def search_cases(
    cases: Cases,
    method: str,
    score: Score,
    knowledge: Knowledge,
    seed: int,
    structure_prior: StructurePrior | None = None,
    **given: Any,
) -> Searched:
    """Search a table that has been read. `given` are the method's options."""
    constraints = constraints_for(cases, knowledge)
    if score == Penalised(0) and method != "pc" and constraints.max_parents > MOST_UNPENALISED_PARENTS:
        raise QueryError(
            "Every arc raises the log likelihood, so a search by it would link everything. "
            f"It needs a limit of at most {MOST_UNPENALISED_PARENTS} parents."
        ).offering(
            Remedy("To set one", "max_parents", 2, "pass knowledge=Knowledge(max_parents=2)"),
            Remedy("To make arcs pay their way", "score", "bic"),
        )
    if method == "lingam" and not cases.complete:
        raise QueryError("The method 'lingam' needs a value in every cell, and no hidden variable.").offering(
            Remedy("To test on the rows that have the values", "method", "pc")
        )
    if "start" in given:
        given["start"] = starting_graph(given["start"], cases, knowledge, constraints)
    fitted, total, progress = None, None, dict[str, Any]()
    if cases.complete:
        scorer = scorer_for(cases, score, structure_prior)
        is_free = method == "auto" and not (structure_prior or cases.observed or "start" in given)
        narrowed = with_copies_as_leaves(cases.counts, constraints) if is_free and score == Sparse() else constraints
        method, found = run_method(method, cases, scorer, narrowed, seed, given)
        total = scorer.total(found.graph)
    elif method == "pc" and not cases.rows.hidden and not cases.set_in_cases:
        from sepset.learning.independence.missing_values import Testable
        from sepset.learning.structure.pc import pc_stable

        filled, incomplete = Testable.of(cases)
        found = pc_stable(filled.counts, constraints, incomplete=incomplete, **given)  # No EM, and so no score.
    else:
        method, outcome = search_with_missing(cases, method, score, structure_prior, constraints, seed, given)
        (found, fit, total), progress = outcome.best, {"rounds": outcome.rounds, "converged": outcome.converged}
        fitted = None if cases.has_numbers else fitted_network(fit)
    facts = {"method": method, "score_name": score_name(repr(score), structure_prior), "score": total}
    return searched(cases, found, constraints, facts | progress)._replace(fitted=fitted)


def score_name(score: str, structure_prior: StructurePrior | None) -> str:
    """Return the report's words for a score."""
    return f"{score} and a prior over graphs" if structure_prior else score


def searched(cases: Cases, found: Found, constraints: Constraints, facts: dict[str, Any]) -> Searched:
    """Return what a search found, by name, with more `facts` for the report."""
    names = cases.counts.names
    dag = named_graph(found.graph, names, cases.order)
    own = {
        "equivalence_class": _class(dag, found, cases, constraints),
        "conflicts": tuple((names[first], names[second]) for first, second in found.conflicts),
        "tests": found.tests,
    }
    return Searched(cases, dag, facts | own, None)


def constraints_for(cases: Cases, knowledge: Knowledge, *, plain: bool = True) -> Constraints:
    """Return the arcs that the knowledge allows. Among `plain` tables and Gaussians, no number causes a state."""
    names, varies = cases.counts.names, cases.counts.sizes > 1
    check_width(names)
    constraints = constraints_of(knowledge, names).within(np.outer(varies, varies))
    if not cases.has_numbers:
        return constraints
    if plain:
        refuse_numbers_above_states(named_graph(constraints.smallest_graph(), names, names), cases.rows)
        continuous = np.array([not states for states in cases.counts.states])
        constraints = constraints.within(~np.outer(~continuous, continuous))
    most = max(int(cases.counts.total // CASES_PER_PARENT), 1, int(constraints.required.sum(axis=1).max()))
    return constraints._replace(max_parents=min(constraints.max_parents, most))


def check_width(names: Sequence[str]) -> None:
    """Refuse more variables than a search can take."""
    if len(names) > MOST_VARIABLES:
        raise TooLargeError(
            f"A graph can be learned over at most {MOST_VARIABLES:,} variables, and here are {len(names):,}. "
            "A Markov boundary holds those that matter for one target.",
            len(names) ** 2,
        ).offering(FEWER_COLUMNS)


def starting_graph(model: DAG | Network, cases: Cases, knowledge: Knowledge, constraints: Constraints) -> Parents:
    """Return the allowed arcs of `model`, with the required ones."""
    start = graph_of(model, "start=")
    try:
        start = DAG([*start.arcs, *knowledge.required], start.nodes)
        positions = cases.positions(start.nodes)
    except ModelError as error:
        with_required = " with the required arcs" if knowledge.required else ""
        raise ModelError(f"In the starting graph{with_required}: {error.cause}", error.variable) from None
    knowledge.check(start, "the starting graph")
    graph: Parents = [()] * len(cases.order)
    for name, child in positions.items():
        parents = sorted(positions[parent] for parent in start.parents(name))
        graph[child] = tuple(parent for parent in parents if constraints.allowed[child, parent])
    return graph


def _class(dag: DAG, found: Found, cases: Cases, constraints: Constraints) -> PDAG:
    edges = found.undirected
    if edges is None:
        edges = tuple(class_of(found.graph, constraints, cases.told_apart).edges())
    places = [dag.index(name) for name in cases.counts.names]
    open_ = {frozenset((places[first], places[second])) for first, second in edges}
    links = [(parent, child) for child, parents in enumerate(dag.parent_ids) for parent in parents]
    arcs = [link for link in links if frozenset(link) not in open_]
    return PDAG.from_ids(dag, arcs, [link for link in links if frozenset(link) in open_])
