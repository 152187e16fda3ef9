"""Solving a diagram with continuous variables on intervals, which are refined until its expected utilities settle.

The intervals are those of dynamic discretisation for the network in which every option is equally likely, and each term
of a utility is one more variable. So they are fine wherever some option has much to gain or lose. Each stage gives a
discrete diagram, which is solved exactly. At the end, the cut at which a policy changes is moved to where the two
options are worth the same.
"""

import itertools
import math
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from sepset.decision.nodes import Utility
from sepset.engine.decisions.elimination import Choice
from sepset.errors import ModelError, QueryError
from sepset.inference.intervals.cells import Cells, product_of
from sepset.inference.intervals.solver import Discretised
from sepset.inference.intervals.stage import Stage
from sepset.inference.ranges import with_indicators
from sepset.model.equations.evaluation import Rows, evaluate
from sepset.model.evidence import Pairs
from sepset.runtime.arrays import Floats

if TYPE_CHECKING:
    from sepset.decision.diagram import InfluenceDiagram

PRECISION = 0.003
"""The share of itself by which an expected utility may move with half the intervals. Its error is about a third."""
GAUSS_POINTS, MOST_CROSSINGS, ROUNDING = 4, 64, 0.03
OPTIONS = ("bins", "precision", "samples", "seed")
FEW_INTERVALS, BLURRED = 80, 0.1
Stages = tuple[Stage, Stage, Stage]
"""A stage, and those with a half and a quarter of its intervals."""


class Intervals(Discretised):
    """The stages of a diagram, up to the first in which `change_of` finds little change."""

    def __init__(
        self,
        diagram: "InfluenceDiagram",
        findings: Pairs,
        options: Mapping[str, Any],
        change_of: Callable[[Stages], float],
    ) -> None:
        self._diagram, self._change_of, self._roughest = diagram, change_of, list[Stage]()
        network = diagram.chance_network.updated({**diagram.expansion.chances, **diagram.expansion.integrands})
        chosen: dict[str, Any] = {"precision": PRECISION}
        chosen |= {name: options[name] for name in OPTIONS if options.get(name) is not None}
        super().__init__(*with_indicators(network, findings), **chosen)

    def change_between(self, fine: Stage, rough: Stage) -> tuple[float, str]:
        self._roughest = [*self._roughest[-1:], rough]
        return self._change_of((fine, rough, self._roughest[0])) if len(self._roughest) > 1 else math.inf, ""

    def last_stages(self) -> Stages:
        """Return the finest stage and the two before it. If there were only two, the second comes twice."""
        owners = self._diagram.expansion.owners
        try:
            fine, rough, *_ = self._refine()
            self._fault_of_intervals(fine)
        except ModelError as error:
            if error.variable not in owners:
                raise
            problem = error.cause.partition("\n")[0].partition(": ")[2]  # Its place is in a term that nobody wrote.
            raise ModelError(f"In the utility {owners[error.variable]!r}: {problem}", owners[error.variable]) from None
        for name in self._diagram.expansion.integrands:
            if not math.isfinite(fine.histogram(name).mean):
                raise QueryError(
                    f"The utility {owners[name]!r} has no finite expected value: its tail is too heavy. "
                    "Bound it, as with Min or Max."
                )
        return fine, rough, self._roughest[0]


def discrete_diagram(diagram: "InfluenceDiagram", stage: Stage) -> "InfluenceDiagram":
    """Return the diagram whose continuous variables have the intervals of a stage as their states."""
    nodes: dict[str, Any] = stage.solver.model.distributions  # type: ignore[attr-defined]
    nodes |= {name: diagram.node(name) for name in diagram.decisions}
    nodes |= {name: _means_in_cells(stage, name) for name in diagram.expansion.integrands}
    return type(diagram)(nodes | diagram.expansion.utilities, **diagram.facts_of(diagram.chance_network.variables))


def _means_in_cells(stage: Stage, name: str) -> Utility:
    """Return the mean of a term over each cell of its inputs, by Gauss's rule."""
    piece, (nodes, weights) = stage.problem.pieces[name], np.polynomial.legendre.leggauss(GAUSS_POINTS)
    rules = [([0.0], [2.0]) if stage.cells[one].is_point.all() else (nodes, weights) for one in piece.inputs]
    points = [stage.cells[one].points(np.add(rule[0], 1) / 2) for one, rule in zip(piece.inputs, rules, strict=True)]
    shape = [*(len(own) for own in points), *(own.shape[1] for own in points)]
    places = np.indices(shape, sparse=True)
    columns = {
        one: np.broadcast_to(points[axis][places[axis], places[axis + len(points)]], shape).ravel()
        for axis, one in enumerate(piece.inputs)
    }
    assert piece.term is not None
    shares, rows = product_of([np.divide(rule[1], 2) for rule in rules]), Rows(columns, math.prod(shape), lenient=True)
    with np.errstate(all="ignore"):
        # An input's far intervals are wide, and their probability lies at the near end. Averaging a steep term over one
        # would swamp all else, so it is held within its own intervals, whose endless ones count as error.
        lows, highs = stage.cells[name].ranges
        values = np.full(rows.count, evaluate(piece.term, rows))
        values = np.where(np.isfinite(values), values.clip(lows[0], highs[-1]), np.nan)
        means = values.reshape(-1, len(shares)) @ shares
    if not (finite := np.abs(means) < 1e150).all():  # Far out, where no draw went, the term may have no value.
        means = np.where(finite, means, (stage.table(name) @ _middles(stage.cells[name])).ravel())
    return Utility(means, piece.inputs)


def spread_and_unseen(diagram: "InfluenceDiagram", stages: Stages, weights: Mapping[str, float]) -> tuple[float, float]:
    """Return the mean deviation of the terms in continuous variables, and an error that their means need not show.

    That is what lies in the endless intervals, the usual error of intervals that are too few for three stages, and a
    deviation that still moves: the difference of two close numbers is blurred until their intervals are narrower.
    """
    (spread, tail), (before, _) = (_spread_and_tail(diagram, stage, weights) for stage in stages[:2])
    fewest, moved = min(stages[0].intervals.values(), default=FEW_INTERVALS), abs(spread - before)
    return spread, tail + 2 * spread / fewest**2 * (fewest < FEW_INTERVALS) + moved * (moved > BLURRED * spread)


def _spread_and_tail(diagram: "InfluenceDiagram", stage: Stage, weights: Mapping[str, float]) -> tuple[float, float]:
    spread = tail = 0.0
    for name in diagram.expansion.integrands:
        masses, middles = stage.posteriors[name], _middles(stage.cells[name])
        deviations = abs(weights[name]) * masses * np.abs(middles - masses @ middles)
        spread, tail = spread + deviations.sum(), tail + float(deviations[[0, -1]] @ stage.cells[name].is_open)
    return float(spread), float(tail)


def crossings(cells: Cells, choice: Choice, axis: int) -> tuple[Floats, Floats]:
    """Return the cuts across which the best option changes, and where a straight line puts the changes."""
    worths = np.moveaxis(choice.worths, axis, 0).reshape(cells.size, -1, choice.worths.shape[-1])
    best, middles = worths.argmax(axis=-1), _middles(cells)
    is_smooth = (cells.ends[:-1] == cells.starts[1:]) & ~cells.is_point[:-1] & ~cells.is_point[1:]
    cell, row = np.nonzero((best[:-1] != best[1:]) & (is_smooth & ~np.isin(cells.ends[:-1], cells.fixed))[:, None])
    old, new = best[cell, row], best[cell + 1, row]
    lead, lag = (worths[at, row, old] - worths[at, row, new] for at in (cell, cell + 1))
    is_clear = (lead > 0) & (lag < 0) & (len(cell) <= MOST_CROSSINGS)
    cell, lead, lag = cell[is_clear], lead[is_clear], lag[is_clear]
    return cells.ends[cell], middles[cell] + (middles[cell + 1] - middles[cell]) * lead / (lead - lag)


def without_gaps(choice: Choice, axis: int) -> Choice:
    """Give the intervals that have no probability, and so no worths, those of a neighbour along `axis`.

    Such a one may still be seen: a reading that is 0 when no test is made can also be exactly 0 when one is.
    """
    worths = np.moveaxis(choice.worths, axis, 0).copy()
    for ordered in (worths, worths[::-1]):
        for before, own in itertools.pairwise(ordered[:, None]):
            is_blank = ((own == 0) | (own == -np.inf)).all(axis=-1)
            own[is_blank] = before[is_blank]
    return choice._replace(worths=np.moveaxis(worths, 0, axis))


def cut_points(cells: Cells, places: Sequence[int]) -> list[float]:
    """Return a short number for the cut below each of some intervals. A value equal to it lies above."""
    (lows, highs), is_point, cuts = cells.ranges, cells.is_point, []
    for place in places:
        below, above = math.nextafter(highs[place - 1], math.inf), float(lows[place])
        if cells.whole or is_point[place]:
            cuts.append(above)
        elif is_point[place - 1]:
            cuts.append(_shortest(below, max(above, below)))
        else:
            room = ROUNDING * min(highs[place - 1 : place + 1] - lows[place - 1 : place + 1])
            room = 4 * math.ulp(above) if cells.ends[place - 1] in cells.fixed else room
            cuts.append(_shortest(below - room, above + room))
    return cuts


def _shortest(low: float, high: float) -> float:
    near = (float(f"{(low + high) / 2:.{digits}g}") for digits in range(1, 18))
    return 0.0 if low <= 0 <= high else next((number for number in near if low <= number <= high), high)


def _middles(cells: Cells) -> Floats:
    return np.asarray(np.mean(cells.ranges, axis=0))
