"""The rounds of dynamic discretisation: answer, recut, and double the intervals until the answers stop moving."""

import math
from collections.abc import Callable, Container, Iterable, Mapping
from typing import NamedTuple

import numpy as np

from sepset.errors import ImpossibleEvidenceError, TooLargeError
from sepset.inference.hybrid.discretisation import LARGEST
from sepset.inference.intervals.cells import Cells
from sepset.inference.intervals.histogram import Histogram
from sepset.inference.intervals.pieces import Piece
from sepset.inference.intervals.splitting import MOST_PARTS, graded, halved, mergers, needs, new_cuts
from sepset.inference.intervals.stage import Problem, Stage
from sepset.model.distributions.distribution import Column
from sepset.model.equations.distributions import LAWS
from sepset.model.equations.evaluation import Rows, evaluate
from sepset.runtime.arrays import Floats
from sepset.runtime.progress import progress

FIRST_SHARES = np.array([0, 0.02, 0.1, 0.3, 0.5, 0.7, 0.9, 0.98, 1])
CHECKED_SHARES = np.array([0.001, 0.025, 0.25, 0.5, 0.75, 0.975, 0.999])
FEWEST_INTERVALS, FIRST_INTERVALS, MOST_SCOUTING = 4, 20, 64
MOST_CLIQUE_CELLS, MOST_TOTAL_CELLS = 2**22, 2**25
DISTRIBUTION_PRICE = 6  # A cell of a distribution's table takes as long as this many of a sum's.
MOST_FIRST_ROUNDS, MOST_LATER_ROUNDS, MOST_SEARCHES = 24, 3, 6
SETTLED = 4  # The cuts fit the posterior once no interval needs more parts than this.
TAIL_LEEWAY = 10  # A small probability may move by this many times the precision, as a share of itself.
SPREAD_LEEWAY, PINNED = 3, 1e-5

Change = Callable[[Stage, Stage], tuple[float, str]]


class Refined(NamedTuple):
    """The last stage, the one with half its intervals, the most that an answer moved, and whose that was."""

    stage: Stage
    rough: Stage
    change: float
    variable: str
    rounds: int


def refined(
    problem: Problem, change_between: Change, most: Mapping[str, int], precision: float, draws: int, work: float
) -> Refined:
    """Refine until the change between two stages is within `precision`, or the variables have the `most` intervals."""
    with np.errstate(all="ignore"), progress("Refining intervals") as advance:
        cuts = _first_cuts(problem, draws)
        stage = _possible_stage(problem, cuts)
        most = _affordable(stage, most, work)
        doublings = max(int(math.log2(min(most.values(), default=1) / FIRST_INTERVALS)), 1)
        rounds = 0

        def settle(intervals: Mapping[str, float], most_rounds: int) -> None:
            nonlocal stage, rounds
            for turn in range(most_rounds):
                recut, most_needed = _recut(stage, intervals)
                if turn and most_needed < SETTLED:
                    break
                stage, rounds = Stage(problem, cuts | recut, most), rounds + 1
                advance(1)

        # Finding where the posterior lies may take many rounds, so that is done with few intervals.
        settle({name: min(own / 2**doublings, MOST_SCOUTING) for name, own in most.items()}, MOST_FIRST_ROUNDS)
        if any(own / 2**doublings > MOST_SCOUTING for own in most.values()):
            settle({name: own / 2**doublings for name, own in most.items()}, MOST_LATER_ROUNDS)
        for left in reversed(range(doublings)):
            settle({name: own / 2**left for name, own in most.items()}, MOST_LATER_ROUNDS)
            # An earlier stage would not do: it may have had just the intervals that matter.
            rough = Stage(problem, cuts | {name: halved(*_known(stage, name)) for name in most}, most)
            change, variable = change_between(stage, rough)
            if change <= precision:
                break
    return Refined(stage, rough, change, variable, rounds)


@np.errstate(all="ignore")
def largest_change(shown: Iterable[str], fine: Stage, rough: Stage, known: Container[str] = ()) -> tuple[float, str]:
    """Return the most that an answer about the `shown` variables moves between two stages, and whose that is.

    Where the mean and the variance are `known`, those of the intervals do not count.
    """
    return max(((_change(name, fine, rough, name in known), name) for name in shown), default=(0.0, ""))


def _known(stage: Stage, name: str) -> tuple[Cells, Floats, Floats]:
    return stage.cells[name], stage.posteriors[name], stage.priors[name]


def _recut(stage: Stage, intervals: Mapping[str, float]) -> tuple[dict[str, Floats], float]:
    """Return cuts that share out these numbers of intervals, and the most parts that a present interval needs."""
    cuts, most, weights = {}, 0.0, stage.importances()
    for name, count in intervals.items():
        known = _known(stage, name)
        needed = needs(*known, weights[name], count)
        cuts[name] = graded(new_cuts(known[0], needed, mergers(*known, weights[name], needed)), *known[:2])
        most = max(most, needed.max())
    return cuts, most


def _first_cuts(problem: Problem, draws: int) -> dict[str, Floats]:
    """Return a few quantiles of draws, in half of which every state of a discrete variable is equally likely."""
    random, observed = np.random.default_rng(problem.seed), problem.findings.numbers
    columns, cuts = dict[str, Column](), {}
    for name, piece in problem.pieces.items():
        if piece.term is not None:
            values = np.full(draws, evaluate(piece.term, Rows(columns, draws, random, lenient=True)))
        else:
            assert piece.local is not None
            values = piece.local.draw([columns[parent] for parent in piece.local.parents], draws, random)
        if piece.local is not None and piece.states:
            values[::2] = random.integers(piece.states, size=len(values[::2]))
        else:
            known = values[np.abs(values) < LARGEST]
            known = known if len(known) else np.zeros(1)
            values = np.where(np.abs(values) < LARGEST, np.rint(values) if piece.whole else values, known[0])
            cuts[name] = np.quantile(np.unique(known), FIRST_SHARES)
            for rare in _rare_values(piece, known):
                values[random.integers(draws, size=max(draws // 100, 1))] = rare
        columns[name] = np.full(draws, observed[name]) if name in observed else values
    return cuts


def _rare_values(piece: Piece, drawn: Floats) -> list[float]:
    """Return values that no draw came upon, and that may switch on a huge loss below: a first event, or a far side."""
    low, high, median = float(drawn.min()), float(drawn.max()), float(np.median(drawn))
    if piece.whole and low == high and (piece.inputs or piece.term is None or piece.term.is_random):
        return [low - 1 if low else 1.0]
    beyond = [at + (at - median) / 4 for at in piece.breaks if not low <= at < high]
    return [round(at + math.copysign(0.6, at - median)) for at in beyond] if piece.whole else beyond


def _possible_stage(problem: Problem, cuts: dict[str, Floats]) -> Stage:
    """Return the first stage, with its tails and zeros opened up as far as the findings need to be possible."""
    intervals = dict.fromkeys(cuts, FIRST_INTERVALS)
    for search in range(MOST_SEARCHES + 1):
        stage = Stage(problem, cuts, intervals)
        try:
            stage.solver.log_weight()
        except ImpossibleEvidenceError:
            if search == MOST_SEARCHES:
                raise
        else:
            break
        for name, cells in stage.cells.items():
            if name in cuts:
                is_edge = (np.abs(cells.starts) < 1e-300) | (np.abs(cells.ends) < 1e-300)
                is_edge[[0, -1]] = True
                cuts[name] = new_cuts(
                    cells, np.where(is_edge & ~cells.is_point, MOST_PARTS / 2, 0), np.zeros(cells.size, np.bool_)
                )
        intervals = {name: 2 * own for name, own in intervals.items()}
    return stage


def _affordable(stage: Stage, most: Mapping[str, int], work: float) -> dict[str, int]:
    """Return the most intervals that each variable can have, for the cliques and the tables that it is in."""
    pieces, sizes = stage.problem.pieces, {name: cells.size for name, cells in stage.cells.items()}
    # A variable that has only a few points will never have more.
    growing = {name for name in most if not stage.cells[name].is_point.all() or any(stage.cells[name].is_open)}
    groups = [(clique.variables, 1) for clique in stage.solver.plan(None).cliques]
    groups += [
        ((name, *piece.inputs), _price(piece)) for name, piece in pieces.items() if name in stage.cells or piece.term
    ]
    large = sum(len(growing.intersection(names)) > 1 for names, _ in groups)
    cells = min(MOST_CLIQUE_CELLS, min(MOST_TOTAL_CELLS, work) * 2 / max(large, 1))
    found = dict(most)
    for names, price in groups:
        if free := growing.intersection(names):
            rest = price * math.prod(sizes.get(name, 2) for name in names if name not in free)
            each = int((cells / rest) ** (1 / len(free)))
            if each < FEWEST_INTERVALS:
                raise TooLargeError(
                    f"Intervals for these {len(free)} numbers at once would be too coarse: {sorted(free)[:5]}.", rest
                )
            found |= {name: min(found[name], each) for name in free}
    return found


def _price(piece: Piece) -> int:
    is_dear = piece.term is None or any(part.kind in LAWS for part in piece.term.walk())
    return DISTRIBUTION_PRICE if is_dear else 1


def _change(name: str, fine: Stage, rough: Stage, knows_moments: bool) -> float:
    """Return the most that a variable's answers differ between two stages, each on the scale of the precision."""
    piece = fine.problem.pieces[name]
    if piece.states:
        return _of_probabilities(fine.posteriors[name], rough.posteriors[name])
    new, old = fine.histogram(name), rough.histogram(name)
    size = float(new.masses @ (np.abs(new.lows) + np.abs(new.highs))) / 2
    # A finding may pin a value, whose spread is then only that of its last interval.
    prior_sd = Histogram(name, fine.cells[name], fine.priors[name]).sd
    least = PINNED * min(size, prior_sd)
    if not (sd := max(new.sd, old.sd, least)):
        return float(new.mean != old.mean)
    marks = new.quantile(CHECKED_SHARES)
    size *= TAIL_LEEWAY if marks[1] == marks[-2] and size < sd / 100 else 1  # Such a mean turns on a small probability.
    # Where a density jumps a quantile is the steadier measure, and where there is a gap a probability is.
    scales = np.ptp(marks[2:-2]) + np.abs(marks - marks[3]) + least
    moved = np.abs(marks - old.quantile(CHECKED_SHARES)) / scales / SPREAD_LEEWAY
    tails = np.abs(new.cdf(marks) - old.cdf(marks)) / np.minimum(CHECKED_SHARES, 1 - CHECKED_SHARES) / TAIL_LEEWAY
    mean, spread = abs(new.mean - old.mean) / min(sd, size or sd), abs(new.sd - old.sd) / sd / SPREAD_LEEWAY
    if math.isinf(new.mean) and abs(old.mean - marks[3]) > 1000 * np.ptp(marks):
        mean = 0  # Both have lost their means to the tail.
    # What the endless intervals add to the variance is a sign of what lies beyond them.
    outermost = (new.masses * ((new.lows + new.highs) / 2 - new.mean) ** 2)[[0, -1]] @ new.open_ends / sd**2
    spread = max(spread, outermost)
    if new.has_heavy_tail or old.has_heavy_tail:  # It is still sought, but is judged apart from the other answers.
        spread = min(spread, max(0.02, spread / TAIL_LEEWAY))
    # Both stages may share one interval that holds most of the posterior, and then agree for no good reason.
    crowded = (new.highs - new.lows)[new.masses > 0.5] / max(prior_sd, sd)
    return float(np.fmax.reduce([0, *(() if knows_moments else (mean, spread)), *crowded, *np.fmin(moved, tails)]))


def _of_probabilities(new: Floats, old: Floats) -> float:
    return float((np.abs(new - old) / np.minimum(TAIL_LEEWAY * (np.maximum(new, old) + 1e-12), 1)).max())
