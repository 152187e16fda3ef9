"""The scorer that stands for a user's choice of score, on some statistics or on a whole table of cases."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from sepset.errors import QueryError
from sepset.graph.dag import DAG
from sepset.learning.parameters.dirichlet import BDeu, Dirichlet
from sepset.learning.scores.bde import BDeScorer
from sepset.learning.scores.bic import Penalised
from sepset.learning.scores.choices import LeaveOneOut, Score, chosen_score
from sepset.learning.scores.discrete import DiscreteScorer
from sepset.learning.scores.discrete_kernels import LEAVE_ONE_OUT, LIKELIHOOD, MARGINAL, MIXTURE, Formula
from sepset.learning.scores.gaussian import MixedScorer, refuse_discrete_score
from sepset.learning.scores.regressions import MOST_SAMPLED_PRODUCTS, Regressions
from sepset.learning.scores.scorer import Families, Scorer
from sepset.learning.scores.sparse import Sparse, arc_penalty
from sepset.learning.scores.structure_priors import ScorerWithArcPenalty, ScorerWithPrior, StructurePrior
from sepset.learning.statistics.cases import Cases
from sepset.learning.statistics.counts import Counts
from sepset.learning.statistics.interface import Statistics
from sepset.learning.statistics.moments import Moments
from sepset.runtime.arrays import Flags, Floats


def make_scorer(score: Score | str, statistics: Statistics, cases: float | None = None) -> Scorer:
    """Return the scorer of `score`. `cases` is BIC's N, if the statistics are only of a part of the data."""
    score = chosen_score(score)
    if isinstance(score, Sparse):
        mixture = isinstance(statistics, Counts) and DiscreteScorer(statistics, Formula(MIXTURE, copies=score.copies))
        size, scorer = len(statistics.names), mixture or make_scorer(Penalised(), statistics, cases)
        return ScorerWithArcPenalty(scorer, arc_penalty(size))
    if isinstance(statistics, Moments):
        refuse_discrete_score(statistics, score)
        tables = None if statistics.is_continuous.all() else make_scorer(score, statistics.discrete, cases)
        return MixedScorer(statistics, score, tables, cases)
    assert isinstance(statistics, Counts)
    if isinstance(score, Penalised):
        return DiscreteScorer(statistics, Formula(LIKELIHOOD, score.penalty(cases or statistics.total)))
    kind, prior = (LEAVE_ONE_OUT, score.prior) if isinstance(score, LeaveOneOut) else (MARGINAL, score)
    if isinstance(prior, Dirichlet):
        return DiscreteScorer(statistics, Formula(kind, per_cell=float(prior.pseudo_count)))
    if isinstance(prior, BDeu):
        return DiscreteScorer(statistics, Formula(kind, per_table=float(prior.sample_size)))
    return BDeScorer(statistics, prior)


def graph_ids(dag: DAG, cases: Cases) -> list[tuple[int, ...]]:
    """Return a graph over all the variables of `cases`, as searches take it."""
    positions = cases.positions(dag.nodes)
    return [tuple(sorted(positions[parent] for parent in dag.parents(name))) for name in cases.rows.names]


def log_structure_prior(structure_prior: StructurePrior | None, cases: Cases, graph: Sequence[Sequence[int]]) -> float:
    """Return what `structure_prior` adds to the score of a graph."""
    if structure_prior is None:
        return 0.0
    return structure_prior_scorer(structure_prior, cases).total(graph)


def structure_prior_scorer(structure_prior: StructurePrior | None, cases: Cases) -> Scorer:
    """Return the scorer of a prior over graphs alone."""
    return with_structure_prior(_Nothing(len(cases.rows.names)), structure_prior, cases)


class _Nothing(Scorer):
    def __init__(self, size: int) -> None:
        self.size, self.tolerance, self.cost, self.equivalent = size, 0.0, 0.0, True

    def around(self, families: Families, wanted: Flags, margin: float = math.inf) -> tuple[Floats, Floats]:
        return np.zeros(len(wanted)), np.where(wanted, 0.0, -math.inf)


def scorer_for(cases: Cases, score: Score | str, structure_prior: StructurePrior | None = None) -> Scorer:
    """Return the scorer that searches ask: `score` on these cases, with their interventions and a prior."""
    scorer = make_scorer(score, cases.counts)
    if cases.observed:
        own = {child: make_scorer(score, rest, cases.counts.total) for child, rest in cases.observed.items()}
        scorer = ScorerByChild(scorer, own)
    return with_structure_prior(scorer, structure_prior, cases)


def with_structure_prior(scorer: Scorer, structure_prior: StructurePrior | None, cases: Cases) -> Scorer:
    """Return `scorer` with the log of a prior over graphs added."""
    if structure_prior is None:
        return scorer
    if not isinstance(structure_prior, StructurePrior):
        raise QueryError(f"structure_prior must be an ArcPrior, a NearGraph or None, not {structure_prior!r}.")
    return ScorerWithPrior(scorer, structure_prior, cases.counts.names)


class ScorerByChild(Scorer):
    """Scores the families of some children with scorers of their own."""

    def __init__(self, usual: Scorer, own: Mapping[int, Scorer]) -> None:
        self._scorers = [usual, *own.values()]
        self._scorer_of = np.zeros(usual.size, np.int64)
        self._scorer_of[list(own)] = np.arange(1, len(own) + 1)
        self.size, self.tolerance, self.cost, self.equivalent = usual.size, usual.tolerance, usual.cost, False
        self.portable = usual.portable

    def around(self, families: Families, wanted: Flags, margin: float = math.inf) -> tuple[Floats, Floats]:
        own, toggled, numbers = np.empty(len(wanted)), np.empty(wanted.shape), self._scorer_of[families.children]
        for number in sorted(set(numbers.tolist())):
            part = numbers == number
            own[part], toggled[part] = self._scorers[number].around(families.part(part), wanted[part], margin)
        return own, toggled

    def regressions(self) -> Regressions | None:
        if len(self._scorers) * self.size**2 > MOST_SAMPLED_PRODUCTS:
            return None
        samples = [fits for scorer in self._scorers if (fits := scorer.regressions()) is not None]
        if len(samples) < len(self._scorers):
            return None
        products, cases = (
            np.concatenate([one.products for one in samples]),
            np.concatenate([one.cases for one in samples]),
        )
        return Regressions(products, cases, self._scorer_of, samples[0].penalties)

    def most_useful_parents(self, child: int) -> int:
        return self._scorers[int(self._scorer_of[child])].most_useful_parents(child)
