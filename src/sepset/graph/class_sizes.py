"""How many DAGs a partially directed graph stands for, mostly without listing them."""

import math
from collections import Counter
from itertools import islice

from sepset.errors import TooLargeError
from sepset.graph.patterns import Pattern, apply_meek_rules, extension_ids, member_ids
from sepset.graph.walks import components

MOST_STEPS = 5_000_000
"""The nodes and links that counting one tangle of undirected edges may visit: some seconds of work."""
_STEPS_PER_LISTED_LINK = 5

Part = frozenset[int]
Links = dict[int, set[int]]


def count_member_ids(pattern: Pattern) -> int:
    """Return the number of consistent extensions of `pattern`."""
    if extension_ids(pattern) is None:
        return 0
    pattern = pattern.copy()
    apply_meek_rules(pattern)
    # What the rules leave undirected falls into parts that are oriented independently.
    counts: Counter[int] = Counter()
    for part in map(set, components(pattern.neighbours)):
        if all(pattern.parents[node].isdisjoint(part) for node in part):
            counts[_count_chordal(pattern.neighbours, frozenset(part))] += 1
        else:
            counts[_count_by_listing(pattern, part)] += 1
    return math.prod(count**times for count, times in counts.items())


def _count_by_listing(pattern: Pattern, part: set[int]) -> int:
    """Count a part with arcs inside it. Only background knowledge makes these."""
    ids = {node: position for position, node in enumerate(sorted(part))}
    arcs = [(ids[parent], ids[node]) for node in part for parent in pattern.parents[node] & part]
    edges = [(ids[other], ids[node]) for node in part for other in pattern.neighbours[node] if other < node]
    most = MOST_STEPS // (_STEPS_PER_LISTED_LINK * (len(arcs) + len(edges)))
    count = sum(1 for _ in islice(member_ids(Pattern(len(ids), arcs, edges)), most + 1))
    if count > most:
        raise _too_tangled(len(part))
    return count


def _count_chordal(neighbours: list[set[int]], whole: Part) -> int:
    """Count by clique picking.

    Each DAG has a topological order that starts with a maximal clique, and fixing that clique leaves
    smaller independent parts.
    """
    counts: dict[Part, int] = {}
    terms: dict[Part, list[tuple[int, list[Part]]]] = {}
    waiting, steps = [whole], 0
    while waiting:
        part = waiting.pop()
        if part in counts or part in terms:
            continue
        links = {node: neighbours[node] & part for node in part}
        ends = sum(map(len, links.values()))
        if ends == 2 * (len(part) - 1):  # A tree: each choice of root gives one DAG.
            counts[part] = len(part)
            continue
        cliques = _clique_tree(links)
        if (steps := steps + len(cliques) * (len(part) + ends)) > MOST_STEPS:
            raise _too_tangled(len(whole))
        terms[part] = [
            (_fresh_orders(cliques, position), _parts_after(links, clique))
            for position, (clique, _) in enumerate(cliques)
        ]
        waiting += {smaller for _, parts in terms[part] for smaller in parts}
    for part in sorted(terms, key=len):
        counts[part] = sum(orders * math.prod(counts[smaller] for smaller in parts) for orders, parts in terms[part])
    return counts[whole]


class _CardinalitySearch:
    """Visits next the node with the most visited neighbours."""

    def __init__(self, links: Links) -> None:
        self.links = links
        self.weights = dict.fromkeys(links, 0)
        """For each node not yet visited, how many of its neighbours have been."""
        self._buckets = [list(links)]

    def best(self) -> int:
        while True:
            if not self._buckets[-1]:
                self._buckets.pop()
            elif (node := self._buckets[-1].pop()) in self.weights:
                return node

    def visit(self, node: int) -> None:
        weights, buckets = self.weights, self._buckets
        del weights[node]
        for other in self.links[node]:
            if other in weights:
                weights[other] = weight = weights[other] + 1
                if weight == len(buckets):
                    buckets.append([])
                buckets[weight].append(other)


def _clique_tree(links: Links) -> list[tuple[set[int], int]]:
    """Return the maximal cliques of a connected chordal graph, each with its parent's position or -1."""
    search = _CardinalitySearch(links)
    cliques: list[tuple[set[int], int]] = []
    home: dict[int, int] = {}
    while search.weights:
        node = search.best()
        earlier = {other for other in links[node] if other in home}
        if not cliques or earlier != cliques[-1][0]:
            cliques.append((earlier, max((home[other] for other in earlier), default=-1)))
        cliques[-1][0].add(node)
        home[node] = len(cliques) - 1
        search.visit(node)
    return cliques


def _fresh_orders(cliques: list[tuple[set[int], int]], position: int) -> int:
    """Count the orders of a clique that do not start with a separator above it; those count further up."""
    clique = cliques[position][0]
    sizes = {len(clique)}
    below, above = cliques[position]
    while above >= 0 and not below.isdisjoint(clique):
        if (separator := below & cliques[above][0]) <= clique:
            sizes.add(len(separator))
        below, above = cliques[above]
    fresh: dict[int, int] = {}
    for size in sorted(sizes):
        fresh[size] = math.factorial(size) - sum(math.factorial(size - start) * fresh[start] for start in fresh)
    return fresh[len(clique)]


def _parts_after(links: Links, clique: set[int]) -> list[Part]:
    """Return the parts of two or more nodes that stay undirected when `clique` comes first."""
    search = _CardinalitySearch(links)
    for node in clique:
        search.visit(node)
    parts, placed, weights = [], set(), search.weights
    while weights:
        if (node := search.best()) not in placed:
            part = [node]
            placed.add(node)
            for member in part:
                for other in links[member]:
                    if other not in placed and weights.get(other) == weights[node]:
                        placed.add(other)
                        part.append(other)
            if len(part) > 1:
                parts.append(frozenset(part))
        search.visit(node)
    return parts


def _too_tangled(size: int) -> TooLargeError:
    return TooLargeError(
        f"Counting the ways to orient a tangle of {size:,} nodes would take over {MOST_STEPS:,} steps. "
        "members() still yields them one at a time."
    )
