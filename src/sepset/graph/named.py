"""What every kind of graph shares: nodes with names outside and positions inside."""

from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Any

from sepset.errors import ModelError, QueryError, UnknownVariableError
from sepset.runtime.display import Shown

Arc = tuple[str, str]
Names = str | Iterable[str]
"""One name, or any number of them."""
IdLists = Sequence[Sequence[int]]
"""For each node, the positions of some others: its parents, say."""


class NamedGraph(Shown):
    """An immutable graph whose nodes keep the order of `nodes`, then of first mention in the links."""

    nodes: tuple[str, ...]
    _ids: dict[str, int]

    def __init__(self, nodes: Names, links: Iterable[Arc]) -> None:
        names = [nodes] if isinstance(nodes, str) else list(nodes)
        for name in names:
            check_name(name)
        unique = tuple(dict.fromkeys(chain(names, chain.from_iterable(links))))
        self.__dict__.update(nodes=unique, _ids={name: node for node, name in enumerate(unique)})

    def index(self, node: str) -> int:
        """Return the position of `node` in `nodes`."""
        try:
            return self._ids[node]
        except (KeyError, TypeError):
            raise UnknownVariableError(node, self.nodes) from None

    def id_set(self, nodes: Names) -> set[int]:
        """Return the positions of one node or several."""
        ids = self._ids
        try:
            return {ids[nodes]} if isinstance(nodes, str) else set(map(ids.__getitem__, nodes))
        except KeyError as error:
            raise UnknownVariableError(error.args[0], self.nodes) from None
        except TypeError:
            raise QueryError(f"Expected a name or a list of names, not {nodes!r}.") from None

    def question_ids(self, x: Names, y: Names, given: Names) -> tuple[set[int], set[int], set[int]]:
        """Return the three sets of a question of independence as positions, having checked that none overlap."""
        if isinstance(given, dict) and not all(isinstance(state, str | int | float) for state in given.values()):
            raise QueryError("An uncertain finding blocks no path. List such variables in `uncertain`, by name.")
        first, second, known = self.id_set(x), self.id_set(y), self.id_set(given)
        if not first.isdisjoint(second):
            raise QueryError(f"{self.nodes[min(first & second)]!r} is on both sides of the question. Name it once.")
        if not (known.isdisjoint(first) and known.isdisjoint(second)):
            name = self.nodes[min(known & (first | second))]
            raise QueryError(f"{name!r} is both asked about and given. Name it once.")
        return first, second, known

    def named(self, ids: Iterable[int]) -> tuple[str, ...]:
        """Return the names at these positions."""
        names = self.nodes
        return tuple([names[node] for node in ids])

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"This {type(self).__name__} is immutable; its edits return a new one.")

    def __delattr__(self, name: str) -> None:
        self.__setattr__(name, None)

    def __contains__(self, node: object) -> bool:
        return node in self._ids

    def _links(self) -> object:
        """Return the links by name, in a hashable form that ignores their order."""
        raise NotImplementedError

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, NamedGraph) or type(other) is not type(self):
            return NotImplemented
        return self._ids.keys() == other._ids.keys() and self._links() == other._links()

    def __hash__(self) -> int:
        return hash((frozenset(self.nodes), self._links()))


def check_name(name: object) -> None:
    """Refuse a variable's name that is not text."""
    if not isinstance(name, str):
        raise ModelError(f"A variable's name must be text, not {name!r}. Try {str(name)!r}.")


def checked_pairs(links: Iterable[Any], rule: str = "An arc must be a (parent, child) pair") -> list[Arc]:
    """Return the distinct pairs of names in `links`, in order. `rule` starts the message about anything else."""
    pairs: dict[Arc, None] = {}
    for link in links:
        if not isinstance(link, (tuple, list)) or len(link) != 2:
            raise ModelError(f"{rule}, not {link!r}.")
        first, second = link
        if not (isinstance(first, str) and isinstance(second, str)):
            check_name(first)
            check_name(second)
        pairs[first, second] = None
    return list(pairs)


def checked_edges(edges: Iterable[Any]) -> list[Arc]:
    """Return undirected edges as pairs of two different names."""
    pairs = checked_pairs(edges, "An edge must be a pair of names")
    for first, second in pairs:
        if first == second:
            raise ModelError(f"An edge joins two nodes, and cannot join {first!r} to itself.", first)
    return pairs


def counted(count: int, noun: str) -> str:
    """Write "1 arc" or "2 arcs"."""
    return f"{count:,} {noun}{'s' * (count != 1)}"
