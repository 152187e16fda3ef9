"""The interface algorithm: exact inference over time for discrete hidden variables.

The interface I_t is the hidden variables that later steps refer to. It separates the past from the future, so

    P(I_t, y_0..t) = sum over I_t-1 and the rest of step t of  P(I_t-1, y_0..t-1) P(step t | I_t-1)

is all that need be carried on. `stages` plans that sum once, as a junction tree, and this file puts runs of rows
through the loops of `forward_backward`, `viterbi` and `hmm`. See Murphy (2002), "Dynamic Bayesian networks:
representation, inference and learning".

>>> from sepset.examples import umbrella
>>> round(umbrella().filter({"Umbrella": ["yes", "yes"]})["Rain=yes"][-1], 3)
0.883
"""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from sepset.engine.temporal.forward_backward import Results, backward, forward
from sepset.engine.temporal.hmm import SMALL, as_hmm, hmm_backward, hmm_forward, shape_for
from sepset.engine.temporal.rows import POSSIBLE, WHOLE_SEQUENCE, ImpossibleRow, Rows
from sepset.engine.temporal.stages import Numbers, Program, Shelf, SliceStructure, plan
from sepset.engine.temporal.viterbi import hmm_maxima, hmm_trace, trace
from sepset.errors import Remedy, TooLargeError, amount
from sepset.runtime.arrays import Codes, Floats
from sepset.runtime.progress import progress
from sepset.runtime.threads import chunks

RUN_CELLS = 2**18  # The results of a run of rows stay in the processor's cache.
HMM_RUN = 2**26  # Products between chances to stop.
MOST_KEPT = 2**28
WORTH_COMPILING = 200
NO_COUNTS = np.zeros(0)


class InterfaceAlgorithm:
    """A plan. It holds no numbers, so it serves any tables of the same shapes."""

    def __init__(self, slices: SliceStructure, counting: bool = False) -> None:
        self.slices, self.counting = slices, counting
        self.shelf = Shelf(slices)
        self.hmm = as_hmm(slices, self.shelf)
        if self.hmm is None:
            self.program  # noqa: B018 - a model that is too wide is refused at once.

    @cached_property
    def program(self) -> Program:
        return plan(self.slices, self.shelf, self.counting)

    @cached_property
    def cells(self) -> int:
        """How many cells the results of one step take."""
        return int((self.program.steps["start"] + self.program.steps["size"]).max())

    def numbers(self, tables: Sequence[Floats]) -> Numbers:
        """Lay out these tables. Streams are added with `_replace`."""
        flat = self.shelf.stocked(tables)
        with np.errstate(divide="ignore"):
            return Numbers(flat, np.log(flat), np.zeros((0, 0)))

    def start(self) -> Floats:
        """Return the message that a sequence begins with."""
        return np.zeros(np.diff(self.program.exit_start).max() + 1)

    def weigh(self, numbers: Numbers, rows: Rows, first: int = 0, message: Floats | None = None) -> Floats:
        """Return the log probability of each row from `first` on, given those before. `message` is carried through."""
        if message is None:
            found = self._hmm_forward(numbers, rows, keep=False)
            if found is not None:
                return _log_weights(*found[1:])
        log_weights, results = np.zeros(len(rows.ages)), self._results(1)
        message = self.start() if message is None else message
        for begin, stop in self._runs(first, len(rows.ages), 16 * RUN_CELLS // self.cells, "Weighing the steps"):
            self._forward(numbers, rows, begin, stop, False, message, results, log_weights)
        return log_weights

    def posteriors(
        self,
        numbers: Numbers,
        rows: Rows,
        lag: int,
        first: int = 0,
        message: Floats | None = None,
        counts: Floats = NO_COUNTS,
    ) -> tuple[Floats, Floats]:
        """Return the outputs [cell, row] and each row's log probability, and add to any `counts`.

        Each posterior is given the rows up to `lag` further on. `message` sums up the rows before `first`.
        """
        total = len(rows.ages)
        if message is None and lag <= 0:
            found = self.hmm_posteriors(numbers, rows, lag, counts)
            if found is not None:
                return found
        message = self.start() if message is None else message
        outputs, log_weights = np.zeros((self.slices.n_outputs, total)), np.zeros(total)
        posterior, derivatives = np.zeros(len(message)), np.empty(self.cells)
        back = backward.sized(6 * self.cells * (total - first) * (1 + max(lag, 0)))
        if lag == WHOLE_SEQUENCE:
            runs = self._backwards(numbers, rows, first, False, message, log_weights)
        else:
            runs = self._onwards(numbers, rows, first, lag, message, log_weights)
        for begin, stop, results in runs:
            back(self.program, rows, begin, stop, lag, results, posterior, derivatives, outputs, counts)
        return outputs, log_weights

    def path(self, numbers: Numbers, rows: Rows) -> tuple[Codes, Floats]:
        """Return the jointly likeliest states of the wanted variables, [variable, row], and the log weight
        of each sequence's best path.
        """
        total, firsts = len(rows.ages), (rows.ages == 0).nonzero()[0]
        path = np.zeros((len(self.slices.sinks), total), np.int16)
        hmm = self.hmm
        if hmm and total * hmm.states <= MOST_KEPT:
            shape, best, scores = shape_for(hmm, total), np.empty(hmm.states), np.empty((total, hmm.states))
            for begin, stop in self._runs(0, total, HMM_RUN // hmm.states**2, "Finding the likeliest path"):
                run = hmm_maxima.sized(total * (40 + 2 * hmm.states**2))
                run(hmm, shape, numbers, rows, begin, stop, best, scores)
            tops = scores[np.concatenate([firsts[1:], firsts[:1]]) - 1].max(axis=1)
            if -np.inf in tops:  # No path outlives an impossible row, so the last rows tell.
                raise ImpossibleRow(int((scores > -np.inf).any(axis=1).argmin()))
            for line in path:
                hmm_trace.sized(total * (20 + hmm.states))(hmm, shape, numbers, rows, scores, line)
            return path, tops
        chosen = np.zeros(np.diff(self.program.stage_start).max() + 1, np.int64)
        log_weights = np.zeros(total)
        for begin, stop, results in self._backwards(numbers, rows, 0, True, self.start(), log_weights):
            trace.sized(total * self.cells)(self.program, rows, begin, stop, results, chosen, path)
        return path, np.add.reduceat(log_weights, firsts)

    def _forward(
        self,
        numbers: Numbers,
        rows: Rows,
        begin: int,
        stop: int,
        maximise: bool,
        message: Floats,
        results: Results,
        log_weights: Floats,
    ) -> None:
        run = forward.sized(6 * self.cells * (len(rows.ages) - begin))
        row = run(self.program, numbers, rows, begin, stop, maximise, message, results, log_weights)
        if row != POSSIBLE:
            raise ImpossibleRow(row)

    def _results(self, length: int) -> Results:
        self._check_kept(length * self.cells)
        return Results(np.empty((length, self.cells)), np.zeros(length, np.bool_))

    def _onwards(
        self, numbers: Numbers, rows: Rows, first: int, lag: int, message: Floats, log_weights: Floats
    ) -> Iterator[tuple[int, int, Results]]:
        """Yield runs of rows in order, each with results that reach `lag` rows past its end."""
        total = len(rows.ages)
        length = max(RUN_CELLS // self.cells, lag, 1)
        results = self._results(min(length + lag, total - first))
        for begin, stop in self._runs(first, total, length, "Filtering"):
            self._forward(numbers, rows, begin, stop, False, message, results, log_weights)
            if lag and stop < total:
                beyond = Results(results.values[length:], results.in_logs[length:])
                self._forward(numbers, rows, stop, min(stop + lag, total), False, message.copy(), beyond, log_weights)
            yield begin, stop, results

    def _backwards(
        self, numbers: Numbers, rows: Rows, first: int, maximise: bool, message: Floats, log_weights: Floats
    ) -> Iterator[tuple[int, int, Results]]:
        """Yield runs of rows, last first. Only the message before each run is kept, and its results are made again."""
        total = len(rows.ages)
        length = max(RUN_CELLS // self.cells, int(((total - first) * len(message) / self.cells) ** 0.5), 1)
        self._check_kept((total - first) // length * len(message))
        results, kept = self._results(min(length, total - first)), []
        for begin, stop in self._runs(first, total, length, "Passing forward"):
            kept.append((begin, stop, message.copy()))
            self._forward(numbers, rows, begin, stop, maximise, message, results, log_weights)
        with progress("Passing back", total - first) as done:
            for begin, stop, before in reversed(kept):
                if stop < total:
                    self._forward(numbers, rows, begin, stop, maximise, before, results, log_weights)
                yield begin, stop, results
                done(stop - begin)

    def _hmm_forward(self, numbers: Numbers, rows: Rows, keep: bool) -> tuple[Floats, Floats, Floats] | None:
        """Return the filtered beliefs, totals and scales; None if the general loops are needed."""
        hmm, total = self.hmm, len(rows.ages)
        if hmm is None or (keep and total * hmm.states > MOST_KEPT):
            return None
        if total * hmm.states**2 < WORTH_COMPILING:  # The general loops can run uncompiled.
            return None
        own, least = [numbers.tables[span] for span in self._own_tables], 0.0
        if any(table[table.argmin()] < SMALL for table in own):  # On a few cells, `min` takes far longer.
            if any(((table > 0) & (table < SMALL)).any() for table in own):
                return None
            least = 0.0 if own[1].all() else SMALL**2
        shape, belief, carried = shape_for(hmm, total), np.empty(hmm.states), np.empty(hmm.states)
        by_state = keep and len(shape) > 1  # Then each state's column needs no copying.
        filtered = np.empty((total if keep else 2, hmm.states), order="F" if by_state else "C")
        totals, scales = np.empty(total), np.empty(total if numbers.streams.size else 0)
        for begin, stop in self._runs(0, total, HMM_RUN // hmm.states**2, "Passing forward"):
            row = hmm_forward(hmm, shape, numbers, rows, begin, stop, least, belief, carried, filtered, totals, scales)
            if row != POSSIBLE:
                return None
        return filtered, totals, scales

    def hmm_posteriors(self, numbers: Numbers, rows: Rows, lag: int, counts: Floats) -> tuple[Floats, Floats] | None:
        """Do as `posteriors` with the dense loops, or return None if the general ones are needed."""
        hmm, found = self.hmm, self._hmm_forward(numbers, rows, keep=True)
        if hmm is None or found is None:
            return None
        beliefs, totals, scales = found
        if lag == WHOLE_SEQUENCE:
            shape, ratio, weighed = shape_for(hmm, len(totals)), np.empty(hmm.states), np.empty(hmm.states)
            for begin, stop in reversed(chunks(len(totals), max(HMM_RUN // hmm.states**2, 1))):
                hmm_backward(hmm, shape, numbers, rows, begin, stop, ratio, weighed, beliefs, totals, counts)
        # Every wanted term is over the one hidden variable.
        copies = self.slices.n_outputs // hmm.states
        outputs = beliefs.T[: self.slices.n_outputs] if copies <= 1 else np.tile(beliefs.T, (copies, 1))
        return outputs, _log_weights(totals, scales)

    @cached_property
    def _own_tables(self) -> list[slice]:
        """Where the model's first table and its table of transitions are kept."""
        assert self.hmm is not None
        bounds = [*self.shelf.bases.values(), self.shelf.size]
        bases = self.hmm.roles["base"][self.hmm.stage_start[:2]].tolist()
        return [slice(base, bounds[bounds.index(base) + 1]) for base in bases]

    @staticmethod
    def _check_kept(cells: int) -> None:
        if cells > MOST_KEPT:
            raise TooLargeError(
                f"Smoothing this sequence would keep {amount(cells)} cells; the limit is {amount(MOST_KEPT)}. "
                "Filtering keeps none.",
                cells,
            ).offering(Remedy("To smooth over only a few later steps", "lag"))

    @staticmethod
    def _runs(first: int, total: int, length: int, task: str) -> Iterator[tuple[int, int]]:
        length = max(length, 1)
        if total - first <= length:
            yield first, total
            return
        with progress(task, total - first) as done:
            for begin, stop in chunks(total - first, length):
                yield first + begin, first + stop
                done(stop - begin)


def _log_weights(totals: Floats, scales: Floats) -> Floats:
    """Turn the dense loops' totals into each row's log probability, in place."""
    np.log(totals, out=totals)
    if len(scales):
        totals += scales
    return totals
