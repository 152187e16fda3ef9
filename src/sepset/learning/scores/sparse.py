"""The sparse score, which aims at the true graph among many columns: the default there.

Each arc has the prior odds 1 : n among n variables, since the more there are to pick from, the more fit by chance.
Regressions are scored by BIC. A table is scored by the mean of three marginal likelihoods (see `bde.py`), with few,
some and many pseudo-counts in each cell. So a table that is nearly deterministic pays little for its many zeros, where
BIC charges it for every cell, and then drops true parents or reverses arcs to make it smaller.

Equivalent graphs of discrete variables do not score exactly alike.

>>> import sepset as ss
>>> coin = ss.score(ss.DAG(nodes=["Coin"]), {"Coin": list("ht")}, "sparse")
>>> math.isclose(math.exp(coin), np.mean([a * a / (2 * a * (2 * a + 1)) for a in (FEW, SOME, MANY)]))
True
"""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from sepset.runtime.arrays import Floats, Ints
from sepset.runtime.kernels import subroutine

FEW, SOME, MANY = 0.03, 0.3, 1.5
TABULATED_STATES, MOST_TABULATED_COUNTS = 24, 10_001


@dataclass(frozen=True)
class Sparse:
    """A prior that favours few arcs, with BIC for regressions and a mixture of Dirichlet priors for tables."""

    copies: int = 1
    """How many discrete rows stand for one case, as when its missing values are drawn several times."""

    def __repr__(self) -> str:
        return "sparse score"


def arc_penalty(variables: int) -> float:
    """Return what each arc costs among so many variables."""
    return math.log(variables)


def log_mean(logs: Floats) -> Floats:
    """Return the logarithm of the mean of the marginal likelihoods, from theirs: `logs[prior, ...]`."""
    return np.logaddexp.reduce(logs) - math.log(len(logs))  # type: ignore[no-any-return]


@lru_cache(maxsize=4)
def rising_logs(sizes: frozenset[int], counts: int, copies: int) -> Floats:
    """Return ln G(a + count / copies) - ln G(a), where a is `states` pseudo-counts, as a flat
    [states - 1, count, prior]. It is filled in for one state, and for the `sizes` of the variables.
    """
    cases = -(-counts // copies)
    logs = np.zeros((TABULATED_STATES, cases * copies, 3))
    for states in (size for size in sizes | {1} if size <= TABULATED_STATES):
        priors = states * np.array([FEW, SOME, MANY])
        starts = priors + np.arange(copies)[:, None] / copies
        first = np.array([[math.lgamma(start) for start in row] for row in starts.tolist()])
        steps = np.log(starts + np.arange(cases - 1)[:, None, None])
        logs[states - 1] = np.concatenate([[first - first[0]], steps]).cumsum(axis=0).reshape(-1, 3)
    return logs.ravel()


@subroutine
def _rising(count: float, states: int, terms: Floats, tabulated: int, copies: int) -> tuple[float, float, float]:
    if count < tabulated and states <= TABULATED_STATES and count == int(count):
        at = 3 * ((states - 1) * tabulated + int(count))
        return terms[np.uint64(at)], terms[np.uint64(at + 1)], terms[np.uint64(at + 2)]
    few, some, many, cases = FEW * states, SOME * states, MANY * states, count / copies
    return (
        math.lgamma(cases + few) - math.lgamma(few),
        math.lgamma(cases + some) - math.lgamma(some),
        math.lgamma(cases + many) - math.lgamma(many),
    )


@subroutine
def mixture_score(terms: Floats, copies: int, table: Floats, groups: Ints, cells: int, size: int, states: int) -> float:
    """Score a table that is laid out as in `discrete_kernels.py`. `terms` are the `rising_logs`."""
    few = some = many = 0.0
    first, tabulated = 0, len(terms) // (3 * TABULATED_STATES)
    while first < cells:
        stop = first + 1
        while stop < cells and groups[stop] == groups[first]:
            stop += 1
        for state in range(size):
            row = 0.0
            for cell in range(first, stop):
                count = table[np.uint64(cell * size + state)]
                logs = _rising(count, np.int64(1), terms, tabulated, copies)  # type: ignore[arg-type]
                row, few, some, many = row + count, few + logs[0], some + logs[1], many + logs[2]
            logs = _rising(row, states, terms, tabulated, copies)
            few, some, many = few - logs[0], some - logs[1], many - logs[2]
        first = stop
    best = max(few, some, many)
    return best + math.log((math.exp(few - best) + math.exp(some - best) + math.exp(many - best)) / 3)
