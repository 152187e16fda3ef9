"""The method `discretise`."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from sepset.engine.interface import Accuracy, Estimate, checked_seed
from sepset.engine.junction_tree.engine import MAX_MEMORY, MAX_WORK, JunctionTree
from sepset.errors import ImpossibleEvidenceError, QueryError, Remedy, SepsetError, TooLargeError
from sepset.inference.hybrid.discretisation import (
    BINS,
    SAMPLES,
    BinsByVariable,
    check_grid,
    checked_bins,
    choice_for,
)
from sepset.inference.hybrid.findings import MixedFindings, by_state_names
from sepset.inference.hybrid.posteriors import GaussianMixture
from sepset.inference.hybrid.sampled import far_tail_remark
from sepset.inference.intervals.compound import Losses, losses_of
from sepset.inference.intervals.faults import posterior_fault, prior_fault
from sepset.inference.intervals.histogram import Histogram, Moments
from sepset.inference.intervals.moments import TailMoments
from sepset.inference.intervals.pieces import Piece, pieces_of
from sepset.inference.intervals.power_tails import without_variance
from sepset.inference.intervals.refinement import Refined, largest_change, refined
from sepset.inference.intervals.stage import Problem, Stage
from sepset.inference.posteriors import Explanation, Joint, Marginal, Marginals, approximation
from sepset.inference.solver import Names, Predictions, Solver, notice_if_unreliable
from sepset.model.distributions.threshold import checked_cuts
from sepset.model.evidence import describe, named_clash
from sepset.model.statements import Is, Wording
from sepset.runtime.arrays import frozen
from sepset.runtime.options import proper_fraction

if TYPE_CHECKING:
    from sepset.data import CodedTable
    from sepset.model.network import Network

MOST_INTERVALS, LOSS_INTERVALS, PRECISION, FIRST_DRAWS = 640, 200, 0.01, 4000
MOST_CHANGE = 0.03  # An answer that moves further with half the intervals is not reliable. Its error is about a third.
NO_VARIANCE = Moments(None, math.inf, math.nan, math.nan)


class _Result(NamedTuple):
    stage: Stage
    rough: Stage
    histograms: dict[str, Histogram]
    is_settled: bool
    accuracy: Accuracy


@dataclass(eq=False, repr=False)
class Discretised(Solver):
    """Intervals are doubled until no answer moves by `precision`, or they number `bins`, or their tables are dear."""

    model: "Network"
    bins: BinsByVariable | None = None
    precision: float | None = None
    samples: int | None = None
    seed: int | None = 0
    max_memory: float = MAX_MEMORY
    max_work: float = MAX_WORK

    def __post_init__(self) -> None:
        self._by_kind = MixedFindings(self.model, self.findings)
        self._engine, self._seed = JunctionTree(self.max_memory, self.max_work), checked_seed(self.seed)
        self._precision = proper_fraction("precision", PRECISION if self.precision is None else self.precision)
        self._most_change = max(MOST_CHANGE, self._precision)
        self._unobserved = [name for name in self.model.variables if name not in self._by_kind.numbers]
        self._draws = check_grid(self.model, self.bins or BINS, FIRST_DRAWS if self.samples is None else self.samples)

    def marginals(self, names: Names | None) -> Marginals:
        stage, rough, observed = self.stage, self._result.rough, self._by_kind.numbers
        found: dict[str, Any] = {}
        for name in self.model.variables if names is None else names:
            if name in observed:
                found[name] = GaussianMixture(name, observed[name], 0.0)
            elif self.model.is_continuous(name):
                found[name] = self._result.histograms[name]
            else:
                masses, before = frozen(stage.posteriors[name]), rough.posteriors[name]
                found[name] = Marginal(self.model.place(name), Estimate(masses, np.abs(masses - before)))
        return Marginals(found)

    def log_partition(self) -> float:
        return self._with_error(lambda stage: stage.log_evidence() - stage.log_width)

    def joints(self, groups: Sequence[Names]) -> list[Joint]:
        return self.stage.solver.joints(groups)

    def probability(self, statement: Wording) -> float:
        if isinstance(statement, Is) and not self.model.is_continuous(name := statement.variable):
            state = self.model.state_index(name, statement.state)
            return self._with_error(lambda stage: float(stage.posteriors[name][state]))
        return self._with_error(lambda stage: stage.solver.probability(statement))

    def explanations(self, over: Names, k: int) -> list[Explanation]:
        return self.stage.solver.explanations(over, k)

    def accuracy(self) -> Accuracy:
        return self._result.accuracy

    def predict_batches(self, table: "CodedTable", targets: Names, weighed: bool, found: Predictions) -> Iterable[int]:
        from sepset.inference.hybrid.discretised_rows import binned_rows

        if table.rows > 1 and targets and not weighed:
            bins, samples = self.bins or BINS, self.samples or SAMPLES
            found.posteriors, settled = binned_rows(self.model, table, targets, bins, samples, self._seed)
            found.logs[settled] = 0.0
            yield int(settled.sum())

    def change_between(self, fine: Stage, rough: Stage) -> tuple[float, str]:
        """Return how far the answers move between two stages, on the scale of the precision, and whose move most."""
        return largest_change(self._unobserved, fine, rough)

    def _with_error(self, number_of: Callable[[Stage], float]) -> float:
        fine, rough = number_of(self.stage), number_of(self._result.rough)
        return approximation(Estimate(fine, abs(fine - rough)))

    def _sums_of(self, pieces: dict[str, Piece]) -> Losses:
        problem, name = Problem(pieces, MixedFindings(self.model, ()), self._engine, self._seed), list(pieces)[-1]
        most = dict.fromkeys(pieces, LOSS_INTERVALS)
        found = refined(problem, partial(largest_change, [name]), most, 0, self._draws, self.max_work)
        cells, masses = found.stage.cells[name], found.stage.posteriors[name]
        known = TailMoments(found.stage, found.rough).of(name)
        if not math.isfinite((loss := Histogram(name, cells, masses, known=known)).mean):
            raise TooLargeError(f"The losses that {name!r} sums have no finite mean.")
        moments = loss.mean, math.nan if loss.has_doubtful_sd else loss.variance
        return losses_of(cells, masses, moments if known or loss.has_heavy_tail else None)

    @property
    def stage(self) -> Stage:
        """The last and finest discrete network."""
        return self._result.stage

    @property
    def is_settled(self) -> bool:
        """Whether every answer is reliable, but perhaps for a standard deviation that turns on a far tail."""
        return self._result.is_settled

    @cached_property
    def _result(self) -> _Result:
        stage, rough, change, variable, rounds = self._refine()
        fault, known = self._fault_of_intervals(stage), self._tail_moments(stage, rough)
        if known and change > self._most_change:
            whole = [name for name, own in known.items() if own.mean is not None]
            change, variable = largest_change(self._unobserved, stage, rough, whole)
        histograms = {
            name: Histogram(name, stage.cells[name], stage.posteriors[name], rough.histogram(name), known.get(name))
            for name in filter(self.model.is_continuous, self._unobserved)
        }
        remarks = []
        if fault:
            remarks.append(fault.cause.splitlines()[0])
        elif change > self._most_change:
            remarks.append(f"With half the intervals an answer about {variable!r} moves by {change:.2g}.")
        is_settled = not remarks
        if doubtful := [name for name, own in histograms.items() if own.has_doubtful_sd]:
            remarks.append(far_tail_remark(doubtful))
        most = max((cells.size for cells in stage.cells.values()), default=0)
        facts = {"change_with_half_the_bins": change, "most_intervals": most, "rounds": rounds}
        notice_if_unreliable(accuracy := Accuracy(not remarks, tuple(remarks), facts))
        return _Result(stage, rough, histograms, is_settled, accuracy)

    def _tail_moments(self, stage: Stage, rough: Stage) -> dict[str, Moments]:
        """Return the moments that the equations give, of the variables that heavy tails reach."""
        tails, numbers = TailMoments(stage, rough), filter(self.model.is_continuous, self._unobserved)
        endless = dict.fromkeys(without_variance(self.model, stage), NO_VARIANCE)
        return endless | {name: own for name in numbers if (own := tails.of(name))}

    def _refine(self) -> Refined:
        observed = self._by_kind.numbers
        if self._by_kind.twice:
            raise named_clash(self.findings, lambda some: MixedFindings(self.model, some).twice)
        if not self.findings:
            self._refuse_prior_fault()
        pieces = pieces_of(self.model, observed, self._sums_of)
        free = [piece for name, piece in pieces.items() if name not in observed and not (piece.local and piece.states)]
        most = {piece.name: self._most_intervals(piece) for piece in free}
        named = MixedFindings(self.model, by_state_names(self.model, self.findings))
        problem = Problem(pieces, named, self._engine, self._seed)
        try:
            return refined(problem, self.change_between, most, self._precision, self._draws, self.max_work)
        except ImpossibleEvidenceError:
            self._refuse_prior_fault()
            raise self._no_intervals_agree() from None

    def _fault_of_intervals(self, stage: Stage) -> SepsetError | None:
        """Return a fault of the posterior that may come of the intervals alone. Raise one that the prior has too."""
        fault = posterior_fault(self.model, stage, self._draws) if self.findings else None
        if fault and prior_fault(self.model, self._by_kind.numbers, self._draws, self._seed):
            raise fault
        return fault

    def _refuse_prior_fault(self) -> None:
        if fault := prior_fault(self.model, self._by_kind.numbers, self._draws, self._seed):
            raise fault from None

    def _most_intervals(self, piece: Piece) -> int:
        """Cut points that the user gave are kept, and others may join them."""
        if self.bins is None or (isinstance(self.bins, Mapping) and piece.name not in self.bins):
            return MOST_INTERVALS
        if isinstance(choice := choice_for(piece.name, self.bins), list):
            piece.breaks.update(np.nextafter(checked_cuts(piece.name, choice), -np.inf).tolist())
            return MOST_INTERVALS
        return checked_bins(choice)

    def _no_intervals_agree(self) -> QueryError:
        cause = f"No intervals agree with {describe(self.findings)}, which is impossible or rarer than 1e-300."
        return QueryError(cause).offering(Remedy("To find out by sampling", "method", "likelihood-weighting"))
