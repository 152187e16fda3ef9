"""Choosing how numbers become states, and naming those states."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from types import EllipsisType
from typing import Any, TypeAlias

import numpy as np

from sepset.data.cells.spelling import is_number, spell
from sepset.data.source import MOST_STATES
from sepset.errors import QueryError, listing, suggestion
from sepset.runtime.arrays import Codes, Floats
from sepset.runtime.options import whole_number

METHODS = ("quantiles", "width", "mdl", "hartemink", "adaptive", "categories")


@dataclass(frozen=True)
class Bins:
    """A way to cut a column of numbers into states.

    Parameters
    ----------
    method
        "quantiles" (equally full bins), "width" (equally wide ones), "mdl" (the cuts that tell most about
        `target`), "hartemink" (those that keep most information about all other columns), "adaptive" (the same, but
        reaching into the tails, and as many as pay for themselves), or "categories" (each number is a state).
    count
        The number of bins; by default 4, or 3 for fewer than 500 values. For "mdl" and "adaptive", the most.
    target
        For "mdl", the column to be predicted.
    """

    method: str = "quantiles"
    count: int | None = None
    target: str | None = None

    def __post_init__(self) -> None:
        if self.method not in METHODS:
            hint = suggestion(self.method, METHODS)
            raise QueryError(f"There is no binning method {self.method!r}.{hint} The methods are {listing(METHODS)}.")
        if self.count is not None:
            object.__setattr__(self, "count", whole_number("The number of bins", self.count, 2, MOST_STATES))
        if (self.method == "mdl") != (self.target is not None):
            raise QueryError("The method 'mdl', and no other, needs a target: Bins('mdl', target='the column').")


Rule: TypeAlias = Bins | tuple[float, ...]
_Choice: TypeAlias = Bins | int | str | Sequence[float] | None
BinsChoice: TypeAlias = _Choice | Mapping[str, _Choice] | Mapping[str | EllipsisType, _Choice]
"""A count, a method, a `Bins` or cut points; or one of those for each column, with `...` for the rest."""


_USUAL = Bins()


def bin_rules(bins: BinsChoice) -> tuple[Rule, dict[str, Rule]]:
    """Return the rule for columns of measurements in general, and those for columns by name."""
    if bins is None:
        return _USUAL, {}
    choices: dict[Any, Any] = dict(bins) if isinstance(bins, Mapping) else {...: bins}
    return _rule(choices.pop(..., None)), {name: _rule(choice) for name, choice in choices.items()}


def _rule(choice: Any) -> Rule:
    if choice is None or isinstance(choice, Bins):
        return choice or _USUAL
    if isinstance(choice, str):
        return Bins(choice)
    if not isinstance(choice, Iterable):
        return Bins(count=choice)
    cuts = tuple(choice)
    rising = all(map(is_number, cuts)) and all(a < b for a, b in pairwise((-math.inf, *cuts, math.inf)))
    if not rising or len(cuts) >= MOST_STATES:
        raise QueryError(f"Cut points must be finite, rising numbers, fewer than {MOST_STATES:,}, not {listing(cuts)}.")
    return tuple(map(float, cuts))


def bin_names(cuts: Sequence[float]) -> tuple[str, ...]:
    """Name the states that `cuts` make.

    >>> bin_names([2.5, 10.0])
    ('<2.5', '2.5..10', '>=10')
    """
    points = list(map(spell, cuts))
    return (f"<{points[0]}", *map("..".join, pairwise(points)), f">={points[-1]}") if points else ("any",)


def apply_cuts(values: Floats, cuts: Sequence[float], out: Codes) -> None:
    """Write the bin of each value to `out`, and -1 for NaN."""
    if len(cuts) > 16:
        out[:] = np.searchsorted(cuts, values, "right")
    else:  # A few vectorised comparisons beat a search for each value.
        out.fill(0)
        for cut in cuts:
            out += values >= cut
    out[np.isnan(values)] = -1
