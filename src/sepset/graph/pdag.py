"""The partially directed graph, which stands for a set of DAGs."""

from collections.abc import Iterable, Iterator
from functools import cached_property

from sepset.errors import ModelError
from sepset.graph.class_sizes import count_member_ids
from sepset.graph.dag import DAG
from sepset.graph.named import Arc, NamedGraph, Names, Pair, checked_pairs, counted
from sepset.graph.patterns import Pattern, apply_meek_rules, extension_of, member_ids


class PDAG(NamedGraph):
    """An immutable graph of arcs and undirected edges.

    Its members are the DAGs that keep its arcs, direct its edges and add no v-structure. `dag.cpdag()`
    gives the one whose members are the DAGs equivalent to `dag`.

    Examples
    --------
    >>> fork = DAG([("Colour", "Value"), ("Colour", "Form")]).cpdag()
    >>> fork.edges, fork.count_members()
    ((('Colour', 'Value'), ('Colour', 'Form')), 3)
    >>> fork.oriented([("Value", "Colour")]).arcs
    (('Value', 'Colour'), ('Colour', 'Form'))
    """

    _arc_ids: list[Pair]
    _edge_ids: list[Pair]

    def __init__(self, arcs: Iterable[Arc] = (), edges: Iterable[Arc] = (), nodes: Names = ()) -> None:
        super().__init__(nodes)
        directed, undirected = (list(dict.fromkeys(pairs)) for pairs in (self._number(arcs), self._number_edges(edges)))
        self.__dict__.update(_arc_ids=directed, _edge_ids=undirected)
        DAG.from_ids(self, self._parent_ids())  # Names any cycle.
        both = set(directed) & {*undirected, *(edge[::-1] for edge in undirected)}
        for parent, child in sorted(map(self.named, both)):
            raise ModelError(f"{parent!r} and {child!r} are joined by both an arc and an edge. Keep one.", child)

    def _parent_ids(self) -> list[list[int]]:
        parent_ids: list[list[int]] = [[] for _ in self.nodes]
        for parent, child in self._arc_ids:
            parent_ids[child].append(parent)
        return parent_ids

    @classmethod
    def from_ids(cls, graph: NamedGraph, arcs: list[Pair], edges: list[Pair]) -> "PDAG":
        """Return the graph with the nodes of `graph` and these links between their positions, unchecked."""
        made = object.__new__(cls)
        made.__dict__.update(nodes=graph.nodes, _ids=graph._ids, _arc_ids=arcs, _edge_ids=edges)
        return made

    def pattern(self) -> Pattern:
        """Return a changeable copy on node positions."""
        return Pattern(len(self.nodes), self._arc_ids, self._edge_ids)

    @cached_property
    def arcs(self) -> tuple[Arc, ...]:
        """The (parent, child) pairs, in node order."""
        names = self.nodes
        pairs = sorted([(child, parent) for parent, child in self._arc_ids])
        return tuple([(names[parent], names[child]) for child, parent in pairs])

    @cached_property
    def edges(self) -> tuple[Arc, ...]:
        """The undirected edges, in node order."""
        names = self.nodes
        pairs = sorted({(one, other) if one < other else (other, one) for one, other in self._edge_ids})
        return tuple([(names[low], names[high]) for low, high in pairs])

    def parents(self, node: str) -> tuple[str, ...]:
        """Return the nodes with an arc into `node`."""
        return self.named(sorted(self._pattern.parents[self.index(node)]))

    def children(self, node: str) -> tuple[str, ...]:
        """Return the nodes with an arc from `node`."""
        return self.named(sorted(self._pattern.children[self.index(node)]))

    def neighbours(self, node: str) -> tuple[str, ...]:
        """Return the nodes joined to `node` by an undirected edge."""
        return self.named(sorted(self._pattern.neighbours[self.index(node)]))

    def oriented(self, arcs: Iterable[Arc] = ()) -> "PDAG":
        """Return the graph with these edges directed, and all that then follow by Meek's rules (1995)."""
        self.to_dag()
        pattern = self.pattern()
        apply_meek_rules(pattern)
        for parent, child in checked_pairs(arcs):
            tail, head = self.index(parent), self.index(child)
            if head not in pattern.adjacent[tail]:
                raise ModelError(f"There is no edge between {parent!r} and {child!r} to direct.", child)
            if head in pattern.parents[tail]:
                raise ModelError(
                    f"{parent!r} -> {child!r} is not possible: the other arcs force {child!r} -> {parent!r}.", child
                )
            if head in pattern.neighbours[tail]:
                pattern.orient(tail, head)
                apply_meek_rules(pattern, [(tail, head)])
        return PDAG.from_ids(self, pattern.arcs(), pattern.edges())

    def to_dag(self) -> DAG:
        """Return one member, always the same one."""
        if (parent_ids := extension_of(self._parent_ids(), self._edge_ids)) is None:
            raise ModelError("No DAG fits this graph: every way to direct its edges makes a cycle or a v-structure.")
        return DAG.from_ids(self, parent_ids)

    def members(self) -> Iterator[DAG]:
        """Yield every member, one at a time."""
        return (DAG.from_ids(self, parent_ids) for parent_ids in member_ids(self._pattern))

    def count_members(self) -> int:
        """Return the exact number of members."""
        return count_member_ids(self._pattern)

    @cached_property
    def _pattern(self) -> Pattern:
        return self.pattern()

    def _links(self) -> object:
        return frozenset(self.arcs), frozenset(map(frozenset, self.edges))

    def __repr__(self) -> str:
        links = f"{counted(len(self.arcs), 'arc')} and {counted(len(self.edges), 'undirected edge')}"
        return f"<PDAG of {counted(len(self.nodes), 'node')}, {links}>"
