"""The partial ancestral graph, which stands for all the causal graphs that the observed variables fit alike."""

from collections.abc import Iterable
from functools import cache, cached_property
from itertools import combinations, count
from typing import Any

from sepset.errors import ModelError, QueryError, listing
from sepset.graph.ancestral.identification import (
    adjustment_candidate,
    first_steps,
    identified_outcomes,
    is_identified,
    possible_ancestors,
)
from sepset.graph.ancestral.marks import ARROW, CIRCLE, TAIL, Mark, Marks, is_open
from sepset.graph.ancestral.orientation import apply_zhang_rules, orient_colliders
from sepset.graph.d_separation import connected_ids
from sepset.graph.dag import DAG
from sepset.graph.named import Arc, NamedGraph, Names, counted, id_set, names_at, question_ids
from sepset.graph.patterns import extension_of
from sepset.graph.walks import reached
from sepset.runtime.terminal import harmlessly

Link = tuple[str, str, str]
"""Two names, with the sign of their edge between them."""
_LEFT: dict[Mark, str] = {TAIL: "-", CIRCLE: "o", ARROW: "<"}
_RIGHT: dict[Mark, str] = {TAIL: "-", CIRCLE: "o", ARROW: ">"}
SIGNS = {f"{left}-{right}": (first, second) for first, left in _LEFT.items() for second, right in _RIGHT.items()}
"""For each sign, such as "o->", the marks at its two ends."""


class PAG(NamedGraph):
    """An immutable graph whose edges have an arrow, a tail or a circle at each end.

    An arrow at B says that B is no cause of A, and a tail at A that A is a cause of B, directly or not. A circle leaves
    that open. So A <-> B is a hidden common cause. A --- B, and A --o B, come only of cases having been selected.

    Examples
    --------
    >>> truth = DAG([("Gene", "Tar"), ("Smoke", "Tar"), ("Tar", "Cancer")])
    >>> print(PAG.of(truth))
    Gene o-> Tar
    Smoke o-> Tar
    Tar --> Cancer
    >>> PAG.of(truth).identified_effects()
    (('Tar', 'Cancer'),)
    """

    _marks: Marks
    report: Any = None
    """How a learned graph was made; None for any other."""

    def __init__(self, links: Iterable[Link] = (), nodes: Names = (), *, report: Any = None) -> None:
        super().__init__(nodes)
        links = list(links)
        for link in links:
            if not isinstance(link, tuple | list) or len(link) != 3 or link[1] not in tuple(SIGNS):
                raise ModelError(f"A link is a name, a sign and a name, not {link!r}. The signs are {listing(SIGNS)}.")
        pairs = self._number_edges([(first, second) for first, _, second in links])
        marks: Marks = [{} for _ in self.nodes]
        for (first, second), (name, sign, other) in zip(pairs, links, strict=True):
            if second in marks[first] and (marks[second][first], marks[first][second]) != SIGNS[sign]:
                raise ModelError(f"{name!r} and {other!r} are joined by two different edges. Keep one.", other)
            marks[second][first], marks[first][second] = SIGNS[sign]
        self.__dict__.update(_marks=marks, report=report)

    @classmethod
    def of(cls, dag: DAG, hidden: Names = (), selected: Names = ()) -> "PAG":
        """Return what tests without error would find of `dag`, besides whose own `hidden` variables these are too.

        `selected` variables are hidden as well, and have one value in all cases.
        """
        chosen = id_set(dag, selected)
        unseen = id_set(dag, hidden) | id_set(dag, dag.hidden) | chosen
        seen = [node for node in range(len(dag.nodes)) if node not in unseen]
        places = {node: place for place, node in enumerate(seen)}

        @cache
        def separator(first: int, second: int) -> set[int]:
            """If any set separates two variables, their observed ancestors do."""
            ancestors = reached(dag.parent_ids, [seen[first], seen[second], *chosen])
            return {places[node] for node in ancestors - unseen} - {first, second}

        marks: Marks = [{} for _ in seen]
        for first, second in combinations(range(len(seen)), 2):
            given = chosen.union(seen[place] for place in separator(first, second))
            if seen[second] in connected_ids(dag.parent_ids, dag.child_ids, [seen[first]], given):
                marks[first][second] = marks[second][first] = CIRCLE
        orient_colliders(marks, separator)
        apply_zhang_rules(marks, separator)
        names = names_at(dag, seen)
        return cls(links_of(marks, names), names)

    @cached_property
    def links(self) -> tuple[Link, ...]:
        """The edges, in node order. One with a single arrow points to the right."""
        return links_of(self._marks, self.nodes)

    def mark(self, first: str, second: str) -> Mark | None:
        """Return the mark at `second`'s end of their edge: "arrow", "tail" or "circle"; None if there is no edge."""
        return self._marks[self.index(first)].get(self.index(second))

    def neighbours(self, node: str) -> tuple[str, ...]:
        """Return the nodes that share an edge with `node`."""
        return names_at(self, sorted(self._marks[self.index(node)]))

    def possible_causes(self, node: str) -> tuple[str, ...]:
        """Return the nodes with a path to `node` that may be directed. No other has any effect on it."""
        own = {self.index(node)}
        return names_at(self, sorted(possible_ancestors(self._marks, own, set(range(len(self.nodes)))) - own))

    def identifies(self, treatment: Names, outcome: Names) -> bool:
        """Tell whether observation determines this effect, whichever member is true. With selection it never does."""
        treatments, outcomes, _ = question_ids(self, treatment, outcome, ())
        return not self._selection and is_identified(self._marks, treatments, outcomes)

    def identified_effects(self) -> tuple[Arc, ...]:
        """Return each (treatment, outcome) whose effect may be other than none, and is identified."""
        causes = () if self._selection else range(len(self.nodes))
        pairs = sorted((outcome, cause) for cause in causes for outcome in identified_outcomes(self._marks, cause))
        return tuple((self.nodes[cause], self.nodes[outcome]) for outcome, cause in pairs)

    def adjustment_set(self, treatment: str, outcome: str) -> tuple[str, ...] | None:
        """Return a set that removes all confounding when adjusted for, in every member; None if there is none."""
        question_ids(self, treatment, outcome, ())
        cause, effect = self.index(treatment), self.index(outcome)
        candidate = None if self._selection else adjustment_candidate(self._marks, cause, effect)
        if candidate is None:
            return None
        backdoor = self.to_dag()
        for first in names_at(self, first_steps(self._marks, cause, effect)):
            if first not in backdoor.children(treatment):
                return None
            backdoor = backdoor.without_arc(treatment, first)
        names = names_at(self, sorted(candidate))
        return names if backdoor.d_separated(treatment, outcome, names) else None

    def to_dag(self) -> DAG:
        """Return one member, always the same one, with a hidden parent for the ends of each <-> edge."""
        if self._selection:
            first, sign, second = self._selection[0]
            raise QueryError(f"{first!r} {sign} {second!r} shows that the cases were selected, which no DAG can.")
        marks = self._marks
        parents = [
            [other for other, mark in around.items() if mark != ARROW and marks[other][node] == ARROW]
            for node, around in enumerate(marks)
        ]
        pairs = [(node, other) for node, around in enumerate(marks) for other in around if node < other]
        directed = extension_of([[] for _ in marks], [pair for pair in pairs if is_open(marks, *pair)])
        if directed is None:
            raise ModelError("No DAG fits this graph: every way to direct its o-o edges makes a cycle or a collider.")
        parents = [sure + chosen for sure, chosen in zip(parents, directed, strict=True)]
        ancestors = [reached(parents, [node]) for node in range(len(marks))]
        arcs: list[tuple[str, str]] = []
        confounded = [(first, second) for first, sign, second in self.links if sign == "<->"]
        for head, tail in ((head, tail) for head, tails in enumerate(parents) for tail in tails):
            # Marks from a sample can close a cycle, where a hidden cause is the reading that remains.
            closes_cycle = head in ancestors[tail] and marks[head][tail] == CIRCLE
            (confounded if closes_cycle else arcs).append((self.nodes[tail], self.nodes[head]))
        return with_hidden_causes(arcs, confounded, self.nodes)

    @cached_property
    def _selection(self) -> list[Link]:
        return [link for link in self.links if link[1] in ("---", "--o")]

    def _links(self) -> object:
        return frozenset(
            frozenset(zip((first, second), SIGNS[sign], strict=True)) for first, sign, second in self.links
        )

    @harmlessly
    def __str__(self) -> str:
        return "\n".join(map(" ".join, self.links)) or repr(self)

    def __repr__(self) -> str:
        return f"<PAG of {counted(len(self.nodes), 'node')} and {counted(len(self.links), 'edge')}>"


def links_of(marks: Marks, names: tuple[str, ...]) -> tuple[Link, ...]:
    """Return the edges by name. The end that is nearer to being a cause comes first."""
    rank, links = [TAIL, CIRCLE, ARROW].index, []
    for node, around in enumerate(marks):
        for other in sorted(other for other in around if other > node):
            first, second = (node, other) if rank(marks[other][node]) <= rank(around[other]) else (other, node)
            links.append((names[first], f"{_LEFT[marks[second][first]]}-{_RIGHT[marks[first][second]]}", names[second]))
    return tuple(links)


def with_hidden_causes(arcs: list[Arc], confounded: list[Arc], nodes: tuple[str, ...], hidden: Names = ()) -> DAG:
    """Return the DAG of `arcs` in which each `confounded` pair has a new hidden parent: U1, U2 and so on."""
    taken = set(nodes)
    free = (f"U{number}" for number in count(1) if f"U{number}" not in taken)
    causes = dict(zip(free, confounded, strict=False))
    added = [(cause, end) for cause, pair in causes.items() for end in pair]
    return DAG([*arcs, *added], nodes, hidden=(*hidden, *causes))
