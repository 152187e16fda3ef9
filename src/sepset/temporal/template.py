"""The pattern that repeats over time: which node stands for each variable at each step. It knows no numbers."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import pairwise
from numbers import Integral
from typing import Any, Generic, Protocol, Self, TypeVar

from sepset.errors import ModelError, TooLargeError, UnknownVariableError, amount, listing
from sepset.graph.dag import check_name
from sepset.runtime.options import whole_number
from sepset.temporal.recent import Recent

LONGEST_LAG = 1000
MOST_UNROLLED = 2_000_000

_SHIFTED = re.compile(r"(.*)\[t([-+][1-9][0-9]{0,17})\]", re.DOTALL)
_STEPPED = re.compile(r"(.*)@(?:0|[1-9][0-9]*)", re.DOTALL)


class Node(Protocol):
    @property
    def parents(self) -> tuple[str, ...]: ...
    @property
    def states(self) -> tuple[str, ...]: ...
    def with_parent_names(self, names: Mapping[str, str]) -> Self: ...


N = TypeVar("N", bound=Node)


def previous(variable: str, lag: int = 1) -> str:
    """Name `variable` as it was `lag` steps ago, for use as a parent.

    >>> previous("Rain"), previous("Sales", 7)
    ('Rain[t-1]', 'Sales[t-7]')
    """
    check_name(variable)
    if isinstance(lag, bool) or not isinstance(lag, Integral) or lag < 1:
        raise ModelError(
            f"The lag of {variable!r} must be a whole number from 1 up, not {lag!r}. "
            "A parent cannot lie in the future, and one in the same step is just its name.",
            variable,
        )
    return f"{variable}[t-{lag}]"


def shifted(name: str) -> tuple[str, int]:
    """Undo `previous`: return the variable and the lag, which is 0 for a plain name."""
    found = _SHIFTED.fullmatch(name)
    return (found[1], -int(found[2])) if found else (name, 0)


def at_step(variable: str, step: int) -> str:
    """Name `variable` at one step of an unrolled model.

    >>> at_step("Rain", 0)
    'Rain@0'
    """
    return f"{variable}@{step}"


class Template(Generic[N]):
    """Nodes of any kind, arranged in time, with every reference checked.

    A repeating variable has one or more versions. The first serves step 0, and each other one takes over at
    the step where all its parents exist.
    """

    def __init__(
        self,
        first: Mapping[str, N],
        later: Mapping[str, N | Sequence[N]],
        static: Mapping[str, N],
        final: Mapping[str, N],
    ) -> None:
        self.static, self.final = dict(static), dict(final)
        self.versions: dict[str, tuple[N, ...]] = {name: (node,) for name, node in first.items()}
        for name, nodes in later.items():
            own = tuple(nodes) if isinstance(nodes, Sequence) else (nodes,)
            if not own:
                raise ModelError(f"`later` lists no distribution for {name!r}.", name)
            self.versions[name] = self.versions.get(name, ()) + own
        if not self.versions:
            raise ModelError("A dynamic model needs at least one variable that repeats.")
        self._check_names()
        self.starts = {name: self._checked_starts(name) for name in self.versions}
        """For each repeating variable, the step at which each version takes over."""
        self.longest_lag = max(1, *(starts[-1] for starts in self.starts.values()))
        """The step from which nothing changes any more."""
        self._check_once_only()

    @cached_property
    def plans(self) -> Recent:
        """What has been prepared for earlier questions. A copy starts without."""
        return Recent()

    def copy(self) -> Self:
        """Return a copy whose repeating and static nodes may be swapped for others."""
        other = object.__new__(type(self))
        vars(other).update(self.__getstate__(), versions=dict(self.versions), static=dict(self.static))
        return other

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in self.__dict__.items() if name != "plans"}

    def source(self, parent: str) -> tuple[str, int]:
        """Return the variable that a parent's name refers to, and how many steps ago."""
        if parent in self.versions or parent in self.static or parent in self.final:
            return parent, 0
        return shifted(parent)

    def version(self, variable: str, step: int) -> int:
        """Return which version of a repeating variable serves `step`."""
        return sum(start <= step for start in self.starts[variable]) - 1

    def slice(self, step: int) -> dict[str, N]:
        """Return the node of each repeating variable at `step`."""
        return {name: nodes[self.version(name, step)] for name, nodes in self.versions.items()}

    def nodes(self) -> Iterator[tuple[str, N]]:
        """Yield every node, with its variable."""
        yield from self.static.items()
        yield from ((name, node) for name, nodes in self.versions.items() for node in nodes)
        yield from self.final.items()

    def unrolled(self, steps: int) -> dict[str, N]:
        """Return the nodes of `steps` steps, named as in `Rain@0`. Static and final ones keep their names."""
        if (size := whole_number("steps", steps, 1) * len(self.versions)) > MOST_UNROLLED:
            raise TooLargeError(
                f"Unrolling {amount(steps)} steps would make {amount(size)} variables; the limit is "
                f"{amount(MOST_UNROLLED)}. filter, smooth and forecast need no unrolling.",
                size,
            )
        nodes, current = dict(self.static), self.slice(0)
        for step in range(steps):
            current = self.slice(step) if step <= self.longest_lag else current
            nodes.update({at_step(name, step): self._placed(node, step) for name, node in current.items()})
        return nodes | {name: self._placed(node, steps - 1) for name, node in self.final.items()}

    def _placed(self, node: N, step: int) -> N:
        sources = zip(node.parents, map(self.source, node.parents), strict=True)
        return node.with_parent_names(
            {parent: at_step(name, step - lag) for parent, (name, lag) in sources if name in self.versions}
        )

    def _check_names(self) -> None:
        seen: set[str] = set()
        for name in (*self.static, *self.versions, *self.final):
            check_name(name)
            if name in seen:
                raise ModelError(f"{name!r} can be only one of static, repeating (`first`, `later`) and final.", name)
            seen.add(name)
            clash = _SHIFTED.fullmatch(name) or (name not in self.versions and _STEPPED.fullmatch(name))
            if clash and clash[1] in self.versions:
                raise ModelError(f"The name {name!r} already means {clash[1]!r} at another step. Rename it.", name)

    def _reach(self, variable: str, node: N) -> int:
        """Check a node's parents, and return their longest lag."""
        known, longest = (*self.static, *self.versions, *(self.final if variable in self.final else ())), 0
        for name, lag in map(self.source, node.parents):
            if lag < 0 or (name in self.final and variable not in self.final):
                problem = f"{name!r} in the future. A parent is in the same step or an earlier one."
            elif name not in self.versions and name not in known:
                problem = f"a missing variable. {UnknownVariableError(name, known)}"
            elif lag and name not in self.versions:
                problem = f"an earlier value of {name!r}, which does not change. Use its plain name."
            elif lag > LONGEST_LAG:
                problem = f"{name!r} {lag:,} steps back; the limit is {LONGEST_LAG:,}."
            else:
                longest = max(longest, lag)
                continue
            raise ModelError(f"{variable!r} refers to {problem}", variable)
        return longest

    def _checked_starts(self, variable: str) -> tuple[int, ...]:
        opening, *others = (self._reach(variable, node) for node in self.versions[variable])
        if opening:
            raise ModelError(
                f"At step 0 there is no earlier step, so {variable!r} needs a first distribution that has no "
                "parent in an earlier step.",
                variable,
            )
        starts = (0, *(max(1, lag) for lag in others))
        if not all(a < b for a, b in pairwise(starts)):
            raise ModelError(
                f"Each later distribution of {variable!r} must reach further back than the one before it, "
                f"but their longest lags are {listing(others)}.",
                variable,
            )
        return starts

    def _check_once_only(self) -> None:
        for name, node in self.static.items():
            self._reach(name, node)
            if changing := [parent for parent in node.parents if parent not in self.static]:
                raise ModelError(
                    f"{name!r} is static, so its parents must be too, and {listing(changing)} can change.", name
                )
        for name, node in self.final.items():
            if self._reach(name, node):
                raise ModelError(f"{name!r} is final, so its parents must be in the last step, not before it.", name)
