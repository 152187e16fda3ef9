"""Partially directed graphs on node positions: what structure learners work on.

>>> pattern = cpdag_ids([[], [], [0, 1], [2], [0]])
>>> pattern.arcs(), pattern.edges()
([(0, 2), (1, 2), (2, 3)], [(0, 4)])
>>> extension_ids(pattern)
[[], [], [0, 1], [2], [0]]
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from itertools import combinations
from typing import Any

from sepset.graph.named import IdLists
from sepset.graph.named import Pair as Pair
from sepset.graph.orders import children_of, first_order


class Pattern:
    """A changeable graph of arcs and undirected edges. Nothing is checked: a pair has at most one link."""

    def __init__(self, size: int, arcs: Iterable[Pair] = (), edges: Iterable[Pair] = ()) -> None:
        self.parents: list[set[int]] = [set() for _ in range(size)]
        self.children: list[set[int]] = [set() for _ in range(size)]
        self.neighbours: list[set[int]] = [set() for _ in range(size)]
        """The nodes joined to each by an undirected edge."""
        self.adjacent: list[set[int]] = [set() for _ in range(size)]
        """The nodes joined to each in any way."""
        for parent, child in arcs:
            self.add_arc(parent, child)
        for first, second in edges:
            self.add_edge(first, second)

    def add_arc(self, parent: int, child: int) -> None:
        self.parents[child].add(parent)
        self.children[parent].add(child)
        self.adjacent[child].add(parent)
        self.adjacent[parent].add(child)

    def add_edge(self, first: int, second: int) -> None:
        for links in (self.neighbours, self.adjacent):
            links[first].add(second)
            links[second].add(first)

    def remove(self, first: int, second: int) -> None:
        """Remove whatever joins two nodes."""
        for links in (self.parents, self.children, self.neighbours, self.adjacent):
            links[first].discard(second)
            links[second].discard(first)

    def orient(self, parent: int, child: int) -> None:
        """Turn an undirected edge into an arc."""
        self.neighbours[parent].remove(child)
        self.neighbours[child].remove(parent)
        self.parents[child].add(parent)
        self.children[parent].add(child)

    def arcs(self) -> list[Pair]:
        """Return the (parent, child) pairs, grouped by child."""
        return [(parent, child) for child, parents in enumerate(self.parents) for parent in sorted(parents)]

    def edges(self) -> list[Pair]:
        """Return the undirected edges, each with its lower node first."""
        return [(low, high) for low, others in enumerate(self.neighbours) for high in sorted(others) if low < high]

    def copy(self) -> "Pattern":
        copied = Pattern(0)
        vars(copied).update({kind: [set(others) for others in links] for kind, links in vars(self).items()})
        return copied

    def __len__(self) -> int:
        return len(self.parents)


def split_arcs(parent_ids: IdLists, order: Sequence[int] | None = None) -> tuple[list[Pair], list[Pair]]:
    """Return the arcs of a DAG that all equivalent DAGs share, and then the others.

    `order` is a topological order, if one is at hand. The time is linear.
    """
    order = first_order(parent_ids, children_of(parent_ids)) if order is None else order
    rank = [0] * len(parent_ids)
    for position, node in enumerate(order):
        rank[node] = position
    families = [frozenset(parents) for parents in parent_ids]
    compelled = families.copy()
    shared: list[Pair] = []
    reversible: list[Pair] = []
    for child in order:
        if not (parents := parent_ids[child]):
            continue
        last, family = parents[0] if len(parents) == 1 else max(parents, key=rank.__getitem__), families[child]
        if compelled[last] <= family and len(family - families[last]) == 1:
            compelled[child] = compelled[last]
        fixed = compelled[child]
        for parent in parents:
            (shared if parent in fixed else reversible).append((parent, child))
    return shared, reversible


def cpdag_ids(parent_ids: IdLists, order: Sequence[int] | None = None) -> Pattern:
    """Return the pattern of a DAG's equivalence class. `order` is a topological order, if one is at hand."""
    return Pattern(len(parent_ids), *split_arcs(parent_ids, order))


def apply_meek_rules(
    pattern: Pattern, since: Iterable[Pair] | None = None, allowed: Callable[[int, int], bool] | None = None
) -> list[Pair]:
    """Orient, in place, every edge that the arcs force, by all four of Meek's rules. Return the new arcs.

    If the pattern was closed under the rules before the arcs `since` were oriented, only their
    surroundings are examined. `allowed(parent, child)` may veto an arc: a pattern estimated from data can
    have no consistent extension, and the rules can then close a cycle.
    """
    oriented: list[Pair] = []
    unsettled = range(len(pattern)) if since is None else _surroundings(pattern, since)
    while unsettled:
        known = len(oriented)
        for node in unsettled:
            for other in sorted(pattern.neighbours[node]):
                for arc in ((node, other), (other, node)):
                    if is_forced(pattern, *arc) and (allowed is None or allowed(*arc)):
                        pattern.orient(*arc)
                        oriented.append(arc)
                        break
        unsettled = _surroundings(pattern, oriented[known:])
    return oriented


def is_forced(pattern: Pattern, tail: int, head: int) -> bool:
    """Tell whether one of Meek's rules turns the undirected edge between `tail` and `head` towards `head`."""
    parents, adjacent = pattern.parents, pattern.adjacent
    if not parents[tail] <= adjacent[head] or not pattern.children[tail].isdisjoint(parents[head]):
        return True
    sides = pattern.neighbours[tail] & parents[head]
    if any(second not in adjacent[first] for first, second in combinations(sides, 2)):
        return True
    return any(
        not parents[middle] & pattern.neighbours[tail] <= adjacent[head] for middle in parents[head] & adjacent[tail]
    )


def _surroundings(pattern: Pattern, arcs: Iterable[Pair]) -> Sequence[int]:
    """Return nodes that between them touch every edge which these new arcs may force."""
    heads = {head for _, head in arcs}
    return sorted(heads.union(*(pattern.children[head] for head in heads)))


def extension_ids(pattern: Pattern) -> list[list[int]] | None:
    """Return the parents in a DAG that keeps the arcs and adds no v-structure, or None."""
    return extension_of(pattern.parents, pattern.edges())


def extension_of(parent_ids: Sequence[Collection[int]], edges: Iterable[Pair]) -> list[list[int]] | None:
    """Direct `edges` by taking away, one at a time, a node with no child whose neighbours touch all around it."""
    children_left = [0] * len(parent_ids)
    for parents in parent_ids:
        for parent in parents:
            children_left[parent] += 1
    neighbours: dict[int, set[int]] = defaultdict(set)
    for first, second in edges:
        neighbours[first].add(second)
        neighbours[second].add(first)
    adjacent = {node: {node, *others, *parent_ids[node]} for node, others in neighbours.items()}
    for child, parents in enumerate(parent_ids):
        for parent in parents:
            if parent in adjacent:
                adjacent[parent].add(child)
    found: list[Any] = [None] * len(parent_ids)
    # A queue, not a stack: a hub is looked at again only once its many neighbours have had their turn.
    queue, queued = list(reversed(range(len(parent_ids)))), [True] * len(parent_ids)
    for node in queue:
        queued[node] = False
        if children_left[node]:
            continue
        parents = parent_ids[node]
        if others := neighbours.get(node):
            if not all(others <= adjacent[other] and adjacent[other].issuperset(parents) for other in others):
                continue
            for other in others:
                neighbours[other].remove(node)
        for parent in parents:
            children_left[parent] -= 1
        found[node] = around = sorted([*parents, *others] if others else parents)
        for parent in reversed(around):
            if not queued[parent]:
                queued[parent] = True
                queue.append(parent)
    return None if None in found else found


def member_ids(pattern: Pattern) -> Iterator[list[list[int]]]:
    """Yield the parents in each consistent extension of `pattern`, one at a time."""
    if extension_ids(pattern) is None:
        return
    pattern = pattern.copy()
    apply_meek_rules(pattern)
    # Meek's rules are complete: an edge that they leave open can go either way, so no branch is a dead end.
    edges = pattern.edges()
    trail: list[Pair] = []
    branches: list[tuple[int, int]] = []
    position, reverse = 0, False
    while True:
        if position < len(edges):
            low, high = edges[position]
            if high in pattern.neighbours[low]:
                if not reverse:
                    branches.append((position, len(trail)))
                arc = (high, low) if reverse else (low, high)
                pattern.orient(*arc)
                trail += [arc, *apply_meek_rules(pattern, [arc])]
            position, reverse = position + 1, False
            continue
        yield [sorted(parents) for parents in pattern.parents]
        if not branches:
            return
        (position, kept), reverse = branches.pop(), True
        for arc in trail[kept:]:
            pattern.remove(*arc)
            pattern.add_edge(*arc)
        del trail[kept:]
