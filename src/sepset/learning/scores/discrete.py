"""The scorer of discrete families. `bic.py` and `bde.py` state the formulas that it computes."""

import math
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property

import numpy as np

from sepset.data.equal_rows import merge_equal_rows
from sepset.learning.scores.discrete_kernels import LIKELIHOOD, MARGINAL, MIXTURE, Formula, Scratch, score_families
from sepset.learning.scores.scorer import Families, Scorer
from sepset.learning.scores.sparse import MOST_TABULATED_COUNTS, rising_logs
from sepset.learning.statistics.bitsets import without_bitsets
from sepset.learning.statistics.counting import Columns
from sepset.learning.statistics.counts import Counts
from sepset.runtime.arrays import Flags, Floats
from sepset.runtime.threads import chunks, parallel_map

CHUNK_MICROSECONDS = 1500
MERGING_ROWS = 2**17  # With so many rows,
MERGING_SCORES = 150  # and after so many scores for each variable, merging equal rows repays its sort.
MOST_SPARE_ROWS = 2**17


# Kept between calls: dask's workers give freed memory back at once, and fresh pages would double a search's time.
_spare: list[Scratch] = []


def rounding(cases: float) -> float:
    """Return how far rounding may move the score of a family over so many cases and pseudo-counts."""
    return 1e-13 * (cases + 1e3) * math.log(cases + 1e3)


class DiscreteScorer(Scorer):
    """Penalised likelihood, marginal likelihood and leave-one-out scores.

    Each is a sum of one term for each cell that has data, less one for each such configuration of the parents.
    """

    def __init__(self, counts: Counts, formula: Formula) -> None:
        self.counts, self.formula = counts, formula
        self.size = len(counts.names)
        self.tolerance = rounding(counts.total + formula.per_cell * 100 + formula.per_table)
        self.cost = 0.3 + counts.rows / 4000
        self.equivalent = formula.kind == LIKELIHOOD or (formula.kind == MARGINAL and not formula.per_cell)
        self.portable = counts.portable
        self._scored = 0

    @property
    def _terms(self) -> Floats:
        if self.formula.kind != MIXTURE:
            return self.counts.terms
        counts = min(int(self.counts.total) + 1, MOST_TABULATED_COUNTS)
        return rising_logs(frozenset(self.counts.sizes.tolist()), counts, self.formula.copies)

    @cached_property
    def _merged(self) -> Columns:
        """The rows with equal ones merged, if that halves them. The bitsets stay, and give the same counts."""
        data = self.counts.columns
        codes, weights = merge_equal_rows(data.codes, data.weights, data.sizes.tolist(), len(data.weights) // 2)
        return data._replace(codes=codes, weights=weights)

    def around(self, families: Families, wanted: Flags, margin: float = math.inf) -> tuple[Floats, Floats]:
        if self.counts.plain_columns is None:
            return self._around_in_passes(families, wanted, margin)
        return self._around_fused(self.counts.plain_columns, families, wanted, margin)

    def _around_fused(self, plain: Columns, families: Families, wanted: Flags, margin: float) -> tuple[Floats, Floats]:
        """Count and score in one kernel. For a table in memory, hill climbing is 23 times slower without this."""
        count, asked = len(families.children), np.count_nonzero(wanted)
        own, toggled = np.empty(count), np.full(wanted.shape, -math.inf)
        wanted, terms = np.ascontiguousarray(wanted), self._terms
        rows, width = len(plain.weights), families.parents.shape[1]
        compute = score_families.sized((count * (width + 4) + asked * 2) * (rows + 30) / 3)
        data = plain if compute is score_families.python else self.counts.columns
        self._scored += count + int(asked)
        if len(data.live) and rows >= MERGING_ROWS and self._scored > MERGING_SCORES * self.size:
            data = self._merged
        spare = _spare if rows <= MOST_SPARE_ROWS else []

        def run(span: tuple[int, int]) -> None:
            scratch, part = Scratch.taken(spare, data), slice(*span)
            some = families.part(part)
            compute(data, scratch, self.formula, terms, *some, wanted[part], margin, own[part], toggled[part])
            spare.append(scratch)

        step = int(CHUNK_MICROSECONDS * count / (self.cost * (count + asked) + 1)) + 1
        if step >= count:
            run((0, count))
        else:
            list(parallel_map(run, chunks(count, step)))
        if (postponed := np.isnan(toggled)).any():  # Too many states to tabulate beside the cells of the family.
            which, variables = postponed.nonzero()
            toggled[which, variables] = self.scores(families.toggled(which, variables))
        return own, toggled

    def _around_in_passes(self, families: Families, wanted: Flags, margin: float) -> tuple[Floats, Floats]:
        listed, sizes = families.listed(), self.counts.sizes
        own = self._scores_in_passes([(child, (*parents, child)) for child, parents in listed])
        toggled, asked, places = np.full(wanted.shape, -math.inf), [], []
        if not wanted.size:
            return own, toggled
        for row, (child, parents) in enumerate(listed):
            # As in `fill_scores`: no parent can gain more than the whole log likelihood.
            penalty = self.formula.penalty * math.prod(map(float, sizes[list(parents)])) * (sizes[child] - 1)
            max_states = (margin - own[row]) / penalty if penalty > 0 else math.inf
            variables = np.flatnonzero(wanted[row]).tolist()
            removals = [one for one in variables if one in parents]
            additions = [one for one in variables if one not in (*parents, child) and sizes[one] < max_states]
            asked += [(child, (*(other for other in parents if other != one), child)) for one in removals]
            asked += [(child, (*parents, child, one)) for one in additions]
            places += [row * wanted.shape[1] + one for one in (*removals, *additions)]
        toggled.flat[places] = self._scores_in_passes(asked)
        return own, toggled

    def _scores_in_passes(self, asked: list[tuple[int, tuple[int, ...]]]) -> Floats:
        """Score each child, given with all the members of its family, from the cells that occur."""
        scores, waiting = np.empty(len(asked)), defaultdict(list)
        for place, (child, family) in enumerate(asked):
            waiting[frozenset(family)].append((place, child))
        none_wanted, no_scores = np.zeros((1, 0), bool), np.zeros((1, 0))
        for members, (codes, weights) in self.counts.cells([family for _, family in asked]):
            rising = sorted(members)
            data = without_bitsets(codes, self.counts.sizes[rising], weights)
            fixed = data, Scratch.of(data), self.formula, self._terms
            for place, child in waiting[members]:
                at = rising.index(child)
                parents = np.array([[one for one in range(len(rising)) if one != at]], np.int64)
                score_families(*fixed, np.array([at]), parents, none_wanted, math.inf, scores[place:], no_scores)
        return scores

    @property
    def suits_kernels(self) -> bool:
        """Whether a search's kernel may call `fill_scores` itself: it is compiled, and threads would not help."""
        quick = self.counts.rows < MERGING_ROWS and self.cost * self.size < CHUNK_MICROSECONDS
        return quick and self.counts.plain_columns is not None and score_families.sized(0) is not score_families.python

    @contextmanager
    def for_kernels(self) -> Iterator[tuple[Columns, Scratch, Formula, Floats]]:
        """Lend the first arguments of `fill_scores`."""
        scratch = Scratch.taken(_spare, self.counts.columns)
        yield self.counts.columns, scratch, self.formula, self._terms
        _spare.append(scratch)

    def most_useful_parents(self, child: int) -> int:
        sizes, penalty = self.counts.sizes, self.formula.penalty
        if not penalty or sizes[child] == 1:
            return self.size - 1
        # Parents can gain no more than the child's entropy, and cost at least what those with fewest states do.
        others = np.sort(np.delete(sizes, child))
        affordable = 1 + self.counts.total * math.log(sizes[child]) / (penalty * (sizes[child] - 1))
        return int((np.cumsum(np.log(others[others > 1])) <= math.log(affordable)).sum())
