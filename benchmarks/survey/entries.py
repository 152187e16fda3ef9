"""What the catalogue is made of. An entry's functions get their arguments by name, from `inputs`."""

from collections.abc import Callable, Mapping
from numbers import Real
from typing import Any, NamedTuple

import numpy as np


class Size(NamedTuple):
    """What the inputs are made to measure. `shape` names a generator of networks, or a shared file."""

    variables: int
    rows: int
    shape: str = "random"
    states: int = 0  # Of every variable. By default each has from two to four.


class Scale(NamedTuple):
    """A small input, a usual one, and one with ten times as many of `unit`."""

    unit: str
    sizes: tuple[Size, Size, Size]
    usual: int


def by_variables(usual: int, *, small: int = 8, rows: int = 2000, unit: str = "variables") -> Scale:
    return Scale(unit, (Size(small, 300), Size(usual, rows), Size(10 * usual, rows)), usual)


def by_rows(usual: int, *, small: int = 300, variables: int = 20, unit: str = "rows") -> Scale:
    return Scale(unit, (Size(min(8, variables), small), Size(variables, usual), Size(variables, 10 * usual)), usual)


NODES, VARIABLES, COLUMNS = by_variables(300), by_variables(60), by_variables(15)
ROWS, FEW_ROWS = by_rows(10_000), by_rows(1000, small=100, variables=10)


def _itself(found: Any) -> Any:
    return found


class Peer(NamedTuple):
    """Another library at the same job. `answer` puts its result in the form of the entry's; None if it is random."""

    name: str
    work: Callable[..., Any]
    answer: Callable[..., Any] | None = _itself
    small_only: bool = False  # Its time explodes, in compiled code that cannot be interrupted.


class Entry:
    """One row. `name` is a public name or a command, then perhaps a comma and a variant.

    `needs` is how many times longer the job itself takes at ten times the size.
    """

    def __init__(
        self,
        name: str,
        scale: Scale,
        work: Callable[..., Any],
        *peers: Peer,
        answer: Callable[..., Any] = _itself,
        needs: int = 10,
    ) -> None:
        self.name, self.scale, self.work, self.peers, self.answer, self.needs = name, scale, work, peers, answer, needs


def agree(ours: Any, theirs: Any) -> bool:
    """Compare two answers. Numbers need only the digits that pyAgrum keeps of a file's."""
    if isinstance(ours, Mapping):
        return ours.keys() == theirs.keys() and all(agree(ours[key], theirs[key]) for key in ours)
    if isinstance(ours, Real | np.ndarray):
        return np.shape(ours) == np.shape(theirs) and bool(np.allclose(ours, theirs, rtol=1e-5, atol=1e-6))
    return bool(ours == theirs)
