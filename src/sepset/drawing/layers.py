"""Which layer each node goes in, so that Graphviz's layered layout is neither very wide nor very slow."""

import math
from collections import defaultdict
from collections.abc import Sequence

from sepset.graph.orders import children_of, first_order
from sepset.graph.walks import components

Pair = tuple[int, int]

NARROW = 1100  # Points. A layer up to this wide is never folded.
ASPECT = 4  # A part may be this many times wider than a square of its boxes.


def neighbours_in(count: int, pairs: Sequence[Pair]) -> list[list[int]]:
    """Return each node's neighbours, whichever way the links point."""
    neighbours: list[list[int]] = [[] for _ in range(count)]
    for one, other in pairs:
        neighbours[one].append(other)
        neighbours[other].append(one)
    return neighbours


def downhill(count: int, arcs: Sequence[Pair], edges: Sequence[Pair]) -> list[Pair]:
    """Return the arcs and then the edges, each turned so that together they have no cycle.

    Arcs keep their direction unless they make a cycle themselves. Edges point away from the rim of the graph.
    """
    sweep = _breadth_first(neighbours_in(count, [*arcs, *edges]))
    place = {node: position for position, node in enumerate(sweep)}
    parents: list[list[int]] = [[] for _ in range(count)]
    for tail, head in arcs:
        parents[place[head]].append(place[tail])
    order = first_order(parents, children_of(parents))
    if len(order) < count:
        order = _ancestors_first(parents)
    rank = {sweep[position]: turn for turn, position in enumerate(order)}
    return [(one, other) if rank[one] < rank[other] else (other, one) for one, other in (*arcs, *edges)]


def _ancestors_first(parents: Sequence[Sequence[int]]) -> list[int]:
    """Put each node after its parents, but for those that lead round a cycle back to it."""
    seen: set[int] = set()
    order, stack = [], [(-1, iter(range(len(parents))))]
    while stack:
        if (parent := next((one for one in stack[-1][1] if one not in seen), None)) is None:
            order.append(stack.pop()[0])
        else:
            seen.add(parent)
            stack.append((parent, iter(parents[parent])))
    return order[:-1]


def _breadth_first(neighbours: Sequence[Sequence[int]]) -> list[int]:
    seen: set[int] = set()
    order: list[int] = []
    for start in sorted(range(len(neighbours)), key=lambda node: len(neighbours[node])):
        if start not in seen:
            seen.add(start)
            queue = [start]
            for node in queue:
                fresh = [other for other in dict.fromkeys(neighbours[node]) if other not in seen]
                seen.update(fresh)
                queue += fresh
            order += queue
    return order


def layers_of(sizes: Sequence[tuple[float, float]], arcs: Sequence[Pair]) -> tuple[list[int], bool]:
    """Return each node's layer, and whether any layer was too wide and has been folded into several.

    A size is a box's extent along its layer, then across it.
    """
    parents: list[list[int]] = [[] for _ in sizes]
    for tail, head in arcs:
        parents[head].append(tail)
    children = children_of(parents)
    order, layer = first_order(parents, children), [0] * len(sizes)
    for node in order:
        layer[node] = max((layer[parent] + 1 for parent in parents[node]), default=0)
    for node in reversed(order):
        if len(children[node]) > len(parents[node]):
            layer[node] = min(layer[child] for child in children[node]) - 1

    folded = False
    for part in components(neighbours_in(len(sizes), arcs)):
        widest = max(NARROW, math.sqrt(ASPECT * sum(sizes[node][0] * sizes[node][1] for node in part)))
        members: dict[int, list[int]] = defaultdict(list)
        for node in sorted(part):
            members[layer[node]].append(node)
        top = 0
        for _, nodes in sorted(members.items()):
            folds = min(len(nodes), math.ceil(sum(sizes[node][0] for node in nodes) / widest)) or 1
            # Siblings are dealt out in turn, so that each family stays in one place.
            for turn, node in enumerate(sorted(nodes, key=lambda node: (parents[node], children[node]))):
                layer[node] = top + turn % folds
            top, folded = top + folds, folded or folds > 1
    return layer, folded
