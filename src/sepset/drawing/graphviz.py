"""The only calls into Graphviz, which comes inside pygraphviz's wheel."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

POINTS_PER_INCH = 72

_lock = threading.Lock()  # Graphviz keeps its parser and layouts in global variables.


class Box(NamedTuple):
    """A node's centre and size in points, with y growing downwards."""

    x: float
    y: float
    width: float
    height: float


@contextmanager
def _parsed(source: str) -> Iterator[Any]:
    import pygraphviz

    with _lock:
        graph = pygraphviz.AGraph().from_string(source)
        try:
            yield graph
        finally:
            graph.close()


def _output(graph: Any, engine: str, kind: str) -> bytes:
    # Laying out first spares the warning that `draw` prints when it is given an engine and over 1,000 nodes.
    if engine == "nop2":
        graph.has_layout = True
    else:
        graph.layout(engine)
    return bytes(graph.draw(format=kind))


def rendered(source: str, kind: str) -> bytes:
    """Return a picture of DOT text in which every node has a position."""
    with _parsed(source) as graph:
        return _output(graph, "nop2", kind)


def laid_out(source: str, engine: str) -> tuple[list[Box], list[str]]:
    """Run an engine on DOT text whose nodes are named 0, 1, 2 and so on.

    Return the nodes' boxes, and the route of each link as Graphviz writes it, in the order of their `id`.
    """
    with _parsed(source) as graph:
        graph.layout(engine)
        boxes = {int(node): _box(node.attr) for node in graph.nodes_iter()}
        routes = {int(link.attr["id"]): link.attr["pos"] for link in graph.edges_iter() if link.attr["id"]}
    return [boxes[node] for node in range(len(boxes))], [routes[link] for link in sorted(routes)]


def _box(attributes: Any) -> Box:
    x, y = map(float, attributes["pos"].split(","))
    return Box(x, -y, float(attributes["width"]) * POINTS_PER_INCH, float(attributes["height"]) * POINTS_PER_INCH)
