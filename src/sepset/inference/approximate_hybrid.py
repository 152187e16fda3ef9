"""The method `approximate` for continuous variables and evaluated nodes: exact, else by intervals or samples."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, TypeVar

from sepset.engine.approximate.budget import Budget, OutOfTimeError
from sepset.engine.approximate.engine import EXACT_BY, ExactOrEstimate
from sepset.engine.interface import Accuracy
from sepset.engine.junction_tree.engine import MAX_MEMORY
from sepset.errors import ImpossibleEvidenceError, QueryError, SepsetError, TooLargeError
from sepset.inference.discrete import DiscreteSolver
from sepset.inference.hybrid.conditional_gaussian import ConditionalGaussian
from sepset.inference.hybrid.likelihood_weighting import MOST_KEPT, LikelihoodWeighting
from sepset.inference.hybrid.posteriors import ContinuousJoint
from sepset.inference.intervals.pieces import follows_equations
from sepset.inference.intervals.solver import Discretised
from sepset.inference.posteriors import Explanation, Joint, Marginals
from sepset.inference.solver import Names, NoAgreementError, Predictions, Solver, notice_if_unreliable
from sepset.model.distributions.distribution import Column
from sepset.model.statements import Wording
from sepset.runtime.notices import holding_notices

if TYPE_CHECKING:
    from sepset.data import CodedTable
    from sepset.inference.particles.solver import Particles
    from sepset.inference.reports import PlanReport
    from sepset.model.network import Network

T = TypeVar("T")

SAMPLING_SHARE = 0.6  # Of the budget. The rest is for checking the samples, and for discretising if they fail.
DRAW_PRICE, DRAW_BYTES = 40, 24  # For one variable of one sample, copies included.
FEWEST_SAMPLES = 1000
INTERVALS_BY = 0.8  # The share of the time after which unfinished intervals are given up.


@dataclass(eq=False, repr=False)
class ApproximateHybrid(Solver):
    """Each question is exact if it can be. The others share one estimate."""

    model: "Network"
    seconds: float | None = None
    max_memory: float = MAX_MEMORY
    max_work: float | None = None
    seed: int | None = 0

    def __post_init__(self) -> None:
        self._options = ExactOrEstimate(self.seconds, self.max_memory, self.max_work, self.seed)
        limits = self._options.budget().exact_engine()
        self._exact = ConditionalGaussian(self.model, self.findings, limits.max_memory, limits.max_work)
        self._sampler: Solver | None = None
        self._grid: Discretised | None = None
        self._estimator: Solver | None = None
        self._answered = self._estimated = self._has_no_intervals = False

    @property
    def exact(self) -> bool:
        """Whether every answer so far was exact or, before the first, whether all the marginals would be."""
        if self._answered:
            return not self._estimated
        try:
            return self._exact.plan(None).feasible
        except SepsetError as error:
            return not _wants_estimate(error) or bool(self._particles and not self._particles.plan(None).estimated)

    def marginals(self, names: Names | None) -> Marginals:
        return self._ask(lambda solver: solver.marginals(names), about=names)

    def log_partition(self) -> float:
        return self._ask(lambda solver: solver.log_partition())

    def joints(self, groups: Sequence[Names]) -> Sequence[Joint | ContinuousJoint]:
        is_mixed = any(self.model.is_continuous(name) for group in groups for name in group)
        return self._ask(lambda solver: solver.joints(groups), self._samples if is_mixed else None)

    def probability(self, statement: Wording) -> float:
        return self._ask(lambda solver: solver.probability(statement))

    def explanations(self, over: Names, k: int) -> list[Explanation]:
        return self._ask(lambda solver: solver.explanations(over, k), self._intervals)

    def sample(self, rows: int, seed: int) -> Iterable[Column]:
        try:
            return self._exact.sample(rows, seed)
        except SepsetError as error:
            if not _wants_estimate(error):
                raise
            if self._particles is None:
                raise QueryError(f"{error.cause} With these nodes, rows are drawn only exactly.") from None
        return self._by_particles(self._particles, lambda own: own.sample(rows, seed), self._options.budget(), False)

    def discrete_part(self, needed: Iterable[str] = ()) -> DiscreteSolver:
        return self._exact.discrete_part(needed)

    def plan(self, names: Names | None) -> "PlanReport":
        if self._particles and not self._exact.reaches((*(names or self.model.variables), *dict(self.findings))):
            return self._particles.plan(names)
        return self._exact.plan(names)

    def accuracy(self) -> Accuracy | None:
        if not self._answered:
            self.marginals(None)
        return self._best(self._options.budget()).accuracy() if self._estimated else None

    def predict(self, table: "CodedTable", targets: Names, weighed: bool) -> Predictions:
        found, is_gaussian = None, self._exact.reaches((*targets, *table.names, *table.numeric))
        if is_gaussian or not self.model.has_evaluated_nodes:
            try:
                found = self._exact.predict(table, targets, weighed)
            except SepsetError as error:
                if not _wants_estimate(error):
                    raise
        found = found or super().predict(table, targets, weighed)
        self._answered, self._estimated = True, found.estimated
        return found

    def predict_batches(self, table: "CodedTable", targets: Names, weighed: bool, found: Predictions) -> Iterable[int]:
        return self._particles.predict_batches(table, targets, weighed, found) if self._particles else ()

    @cached_property
    def _particles(self) -> "Particles | None":
        """The solver for evaluated nodes, if it takes this model and these findings."""
        if not self.model.has_evaluated_nodes:
            return None
        from sepset.inference.particles.solver import Particles

        particles = Particles(self.model, self.findings, self._options.seed, self._options.budget())
        return particles if particles.applies else None

    def _ask(
        self,
        question: Callable[[Solver], T],
        estimator: Callable[[Budget], Solver] | None = None,
        about: Names | None = None,
    ) -> T:
        """Answer exactly, else by reliable intervals, else by particles, else by the `estimator` or the best one."""
        budget = self._options.budget()
        try:
            with budget.stopping_at(EXACT_BY):
                answer = question(self._exact)
        except (SepsetError, OutOfTimeError) as error:
            if isinstance(error, SepsetError) and not _wants_estimate(error):
                raise
        else:
            self._answered = True
            return answer
        self._answered = True
        budget.start_estimate()
        if estimator is None and self._suits_intervals(about) and self._tries_intervals(budget):
            return question(self._use(self._intervals(budget)))
        if self._particles:
            may_discretise = estimator != self._samples and not self.model.has_predictive_nodes  # Those are too wide.
            return self._by_particles(self._particles, question, budget, may_discretise)
        self._estimated = True
        return question((estimator or self._best)(budget))

    def _suits_intervals(self, names: Names | None) -> bool:
        """Intervals come first where the numbers follow equations, unless a sum over a few states is exact."""
        if not self.model.has_evaluated_nodes or not follows_equations(self.model):
            return False
        return self._particles is None or self._particles.plan(names).estimated

    def _by_particles(
        self, particles: "Particles", question: Callable[[Solver], T], budget: Budget, may_discretise: bool
    ) -> T:
        """Return the particles' answer, unless it is unreliable and that of intervals is not."""
        try:
            answer = question(particles)
        except NoAgreementError:
            if not (may_discretise and self._tries_intervals(budget) is not None):
                raise
            return question(self._use(self._intervals(budget)))
        if may_discretise and not _verdict(particles) and self._tries_intervals(budget):
            return question(self._use(self._intervals(budget)))
        if not particles.exact:
            self._use(particles)
        return answer

    def _tries_intervals(self, budget: Budget) -> bool | None:
        """Say whether the estimate from intervals is reliable, far tails apart; None if there is none."""
        if not self._has_no_intervals:
            with holding_notices(), suppress(TooLargeError, OutOfTimeError), budget.stopping_at(INTERVALS_BY):
                if _verdict(intervals := self._intervals(budget)) is not None:
                    return intervals.is_settled  # Samples would see still less of a far tail.
        self._has_no_intervals = True
        return None

    def _use(self, estimator: Solver) -> Solver:
        self._estimator, self._estimated = estimator, True
        notice_if_unreliable(estimator.accuracy())
        return estimator

    def _best(self, budget: Budget) -> Solver:
        """Return the samples if they are reliable, and else the intervals if those are or if no sample was of use."""
        if self._estimator is not None:
            return self._estimator
        with holding_notices():
            verdict = _verdict(self._samples(budget))
        other = None if verdict else self._tries_intervals(budget)
        discretise = other or (verdict is None and other is not None)
        return self._use(self._intervals(budget) if discretise else self._samples(budget))

    def _samples(self, budget: Budget) -> Solver:
        if self._sampler is None:
            width = len(self.model.variables) + 4
            most = min(budget.memory / DRAW_BYTES, SAMPLING_SHARE * budget.work / DRAW_PRICE, MOST_KEPT) / width
            seconds = None if self.seconds is None else SAMPLING_SHARE * budget.seconds
            samples = max(int(most), FEWEST_SAMPLES)
            self._sampler = LikelihoodWeighting(self.model, self.findings, samples, seconds, seed=self._options.seed)
        return self._sampler

    def _intervals(self, budget: Budget) -> Discretised:
        if self._grid is None:
            self._grid = Discretised(
                self.model, self.findings, seed=self._options.seed, max_memory=budget.memory, max_work=budget.work
            )
        return self._grid


def _wants_estimate(error: SepsetError) -> bool:
    """Say whether an exact answer was refused for its size, or for want of a method."""
    return isinstance(error, TooLargeError) or any(remedy.option == "method" for remedy in error.remedies)


def _verdict(solver: Solver) -> bool | None:
    """Say whether a solver's estimate is reliable; None if it has none."""
    try:
        accuracy = solver.accuracy()
    except ImpossibleEvidenceError:
        raise
    except QueryError:
        return None
    return accuracy is None or accuracy.reliable
