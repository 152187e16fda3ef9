"""Automatic layout of numbered boxes. The engine and its effort depend on counts, never on the clock."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sepset.drawing.graphviz import POINTS_PER_INCH, laid_out
from sepset.drawing.layers import Pair, downhill, layers_of, neighbours_in
from sepset.drawing.spacing import spread
from sepset.errors import TooLargeError, amount
from sepset.graph.walks import components
from sepset.runtime.arrays import Floats

MOST_NODES = 5_000
MOST_LINKS = 20_000
DIRECTIONS = {"down": "TB", "right": "LR"}

NODE_GAP, LAYER_GAP = 24, 40
MOST_FITTED = 8
MOST_SPRUNG = 300  # Spring layouts take time that grows with the square of the nodes.
# A layered layout's cost grows with the number of layers that links pass through, summed over the links.
THOROUGH_SPAN, MOST_SPAN = 1_500, 10_000


def check_size(nodes: int, links: int, way_out: str = "Choose a part of it.") -> None:
    """Refuse a graph that is too large to lay out."""
    if nodes > MOST_NODES or links > MOST_LINKS:
        raise TooLargeError(
            f"This has {amount(nodes)} nodes and {amount(links)} links, and a picture holds up to "
            f"{amount(MOST_NODES)} nodes and {amount(MOST_LINKS)} links. {way_out}"
        )


def arranged(sizes: Floats, arcs: Sequence[Pair], edges: Sequence[Pair], direction: str) -> Floats:
    """Return the centres of boxes with these widths and heights, none overlapping."""
    if not len(sizes):
        return np.empty((0, 2))
    boxes = 'node[shape=box,fixedsize=true,label=""];' + "".join(
        f"{node}[width={width:.4f},height={height:.4f}];"
        for node, (width, height) in enumerate((sizes / POINTS_PER_INCH).tolist())
    )
    if is_sprung(len(sizes), arcs, edges):
        length = (math.hypot(*sizes.mean(axis=0)) + NODE_GAP) / POINTS_PER_INCH
        links = "".join(f"{one}--{other};" for one, other in edges)
        settings = f"{_packing(len(sizes), edges)}start=1;edge[len={length:.3f}];"
        source = f"graph{{splines=none;{settings}{boxes}{links}}}"
        return spread(np.array(laid_out(source, "neato")[0])[:, :2], sizes)
    plan = layered_plan(sizes, arcs, edges, direction)
    links = "".join(
        f"{tail}->{head}[minlen={least}];"
        for (tail, head), least in zip(plan.links, plan.lengths, strict=True)
        if least
    )
    return np.array(laid_out(f"digraph{{splines=none;{plan.settings}{boxes}{links}}}", "dot")[0])[:, :2]


def is_sprung(count: int, arcs: Sequence[Pair], edges: Sequence[Pair]) -> bool:
    """Say whether a graph is laid out by springs, which suit small undirected ones, rather than in layers."""
    return bool(edges) and not arcs and count <= MOST_SPRUNG


class LayeredPlan(NamedTuple):
    """What to ask of Graphviz's `dot`."""

    settings: str
    links: list[Pair]
    """The arcs and then the edges, each from its upper end."""
    lengths: list[int]
    """The fewest layers that each link must span; 0 for one that the layout should ignore."""
    is_thorough: bool


def layered_plan(sizes: Floats, arcs: Sequence[Pair], edges: Sequence[Pair], direction: str) -> LayeredPlan:
    """Plan a layered layout whose effort suits the graph's size."""
    links = downhill(len(sizes), arcs, edges)
    extents = (sizes if direction == "down" else sizes[:, ::-1]) + (NODE_GAP, LAYER_GAP)
    layer, folded = layers_of(extents.tolist(), links)
    spans = np.array([layer[head] - layer[tail] for tail, head in links], dtype=np.int64)
    is_thorough = bool(spans.sum() <= THOROUGH_SPAN)
    shortest_first = np.argsort(spans, kind="stable")
    ignored = shortest_first[np.cumsum(spans[shortest_first]) > MOST_SPAN]
    lengths = spans if folded or len(ignored) else np.ones_like(spans)
    lengths[ignored] = 0
    settings = (
        f"rankdir={DIRECTIONS[direction]};{_packing(len(sizes), links)}"
        f"nodesep={NODE_GAP / POINTS_PER_INCH:.3f};ranksep={LAYER_GAP / POINTS_PER_INCH:.3f};"
    )
    effort = "" if is_thorough else "nslimit=1;nslimit1=1;mclimit=0.2;"
    return LayeredPlan(settings + effort, links, lengths.tolist(), is_thorough)


def _packing(count: int, links: Sequence[Pair]) -> str:
    """Fit a few unconnected parts around each other. That is slow for many, which go in a grid."""
    parts = sum(1 for _ in components(neighbours_in(count, links)))
    return f"pack={NODE_GAP // 2};" if parts <= MOST_FITTED else f"pack={NODE_GAP};packmode=array;"
