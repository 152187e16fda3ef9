"""A causal question, checked once against its graph."""

from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from sepset.errors import QueryError
from sepset.graph.dag import DAG
from sepset.graph.named import Names
from sepset.graph.separation import connected_ids
from sepset.model.kinds import graph_of
from sepset.model.network import Network


class NotIdentifiableError(QueryError):
    """What is known does not determine the answer to a causal question. `variables` are where it falls short."""

    def __init__(self, message: str, variables: Sequence[str] = ()) -> None:
        super().__init__(message, tuple(variables))
        self.variables = tuple(variables)


class Question(NamedTuple):
    """The effect of `treatments` on `outcomes`, as positions in `dag`."""

    dag: DAG
    treatments: set[int]
    outcomes: set[int]
    given: set[int]
    hidden: set[int]


def checked_question(
    graph: DAG | Network, treatment: Names, outcome: Names, given: Names = (), hidden: Names = ()
) -> Question:
    """Return the question if its parts are distinct and can be observed."""
    dag = graph_of(graph, "A causal question")
    treatments, outcomes, known = dag.question_ids(treatment, outcome, given)
    if not treatments or not outcomes:
        raise QueryError("A causal question needs at least one treatment and one outcome.")
    unseen = dag.id_set(hidden)
    if both := unseen & (treatments | outcomes | known):
        raise QueryError(f"{dag.nodes[min(both)]!r} is hidden, so it cannot be a treatment, an outcome or given.")
    return Question(dag, treatments, outcomes, known, unseen)


class Cut:
    """The links of a DAG without the arcs `into` some nodes and `out_of` others."""

    def __init__(self, dag: DAG, into: Collection[int] = (), out_of: Collection[int] = ()) -> None:
        self.parents: list[Sequence[int]] = list(dag.parent_ids)
        self.children: list[Sequence[int]] = list(dag.child_ids)
        self.sever_into(into)
        _sever(self.children, self.parents, out_of)

    def sever_into(self, nodes: Collection[int]) -> None:
        _sever(self.parents, self.children, nodes)

    def connected(self, sources: Iterable[int], given: Collection[int] = (), until: Collection[int] = ()) -> set[int]:
        """Return `sources` and the nodes with a path from them that `given` leaves open, stopping at one of `until`."""
        return connected_ids(self.parents, self.children, sources, given, (), until)


def _sever(links: list[Sequence[int]], back: list[Sequence[int]], nodes: Collection[int]) -> None:
    for other in {other for node in nodes for other in links[node]}:
        back[other] = [node for node in back[other] if node not in nodes]
    for node in nodes:
        links[node] = ()
