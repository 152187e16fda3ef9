"""The nodes and links of any kind of model or graph, without its numbers."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from sepset.errors import wrong_kind
from sepset.graph.dag import DAG
from sepset.graph.named import Arc
from sepset.graph.pdag import PDAG
from sepset.graph.undirected import UndirectedGraph
from sepset.model.annotations import Note
from sepset.model.case import Case
from sepset.model.field import MarkovField


class Outline(NamedTuple):
    """Names, directed arcs, undirected edges, and what the model says about presenting each name."""

    nodes: tuple[str, ...]
    arcs: tuple[Arc, ...]
    edges: tuple[Arc, ...]
    notes: Mapping[str, Note]


def outline_of(thing: Any, what: str) -> Outline:
    """Return the outline of a model, case or graph. That of a dynamic model is one step, once all lags exist."""
    if isinstance(thing, Case):
        thing = thing.model
    notes = thing.annotations.notes if hasattr(thing, "annotations") else {}
    if hasattr(thing, "template"):
        template = thing.template
        families = template.static | template.slice(template.longest_lag) | template.final
        arcs = [(parent, child) for child, node in families.items() for parent in node.parents if parent in families]
        return Outline(tuple(families), tuple(arcs), (), notes)
    graph = thing.graph if isinstance(thing, MarkovField) else getattr(thing, "dag", thing)
    if not isinstance(graph, DAG | PDAG | UndirectedGraph):
        raise wrong_kind(what, "a model, a case or a graph", thing)
    return Outline(graph.nodes, getattr(graph, "arcs", ()), getattr(graph, "edges", ()), notes)
