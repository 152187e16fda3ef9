"""Edits that leave the original as it was, beside pyAgrum's copy and edit; and pasting a long table."""

import sys
from collections.abc import Callable

import numpy as np
import pyagrum as gum

import sepset as ss
from benchmarks.harness import Table, figure, geometric_mean, process_cost, ratio, seconds
from benchmarks.networks import unpacked

NETWORKS = ["alarm", "pathfinder", "munin2"]
PASTE = (
    "import sys, sepset as ss; from sepset import editing; rows = int(sys.argv[1]);"
    "net = editing.add_node(ss.Network({}), 'A', map(str, range(rows // 100)));"
    "net = editing.add_node(net, 'B', map(str, range(100)));"
    "net = editing.add_arc(editing.add_arc(editing.add_node(net, 'X'), 'A', 'X'), 'B', 'X');"
    "text = ''.join(f'{row / rows:.7f}\\t{1 - row / rows:.7f}\\r\\n' for row in range(rows)).replace('.', ',');"
    "assert abs(editing.paste_table(net, 'X', text).table('X')[1, 0, 0] - 100 / rows) < 1e-7"
)


def _add_arc(bn: gum.BayesNet, parent: str, child: str) -> None:
    """pyAgrum leaves the new rows at zero, so the old ones are copied into them."""
    rows = bn.cpt(child).toarray()
    bn.addArc(parent, child)
    bn.cpt(child).fillWith(np.tile(rows.ravel(), bn.variable(parent).domainSize()))


def _edits(net: ss.Network) -> dict[str, tuple[Callable[[], ss.Network], Callable[[gum.BayesNet], object], str]]:
    """Return each edit in both libraries, and the variable whose table it makes."""
    order = net.dag.topological_order()
    root, leaf = next((a, b) for b in reversed(order) for a in order if a not in (b, *net.parents(b)))
    parent, child = next(arc for arc in net.dag.arcs if net.parents(arc[1]) == arc[:1])
    return {
        "rename": (
            lambda: ss.editing.rename_node(net, root, "New"),
            lambda bn: bn.changeVariableName(root, "New"),
            "New",
        ),
        "add arc": (lambda: ss.editing.add_arc(net, root, leaf), lambda bn: _add_arc(bn, root, leaf), leaf),
        "reverse arc": (
            lambda: ss.editing.reverse_arc(net, parent, child),
            lambda bn: bn.reverseArc(parent, child),
            child,
        ),
    }


def _compared() -> Table:
    table = Table(
        "One edit",
        "The original must survive for undo, so pyAgrum, which edits in place, copies it first.",
        ["Network, edit", "sepset, ms", "pyAgrum, ms", "Ratio"],
    )
    ratios = []
    for name in NETWORKS:
        net, peer = ss.load(unpacked(name)), gum.loadBN(str(unpacked(name)))
        for label, (ours, theirs, variable) in _edits(net).items():
            edited, copy = ours(), gum.BayesNet(peer)
            theirs(copy)
            made = copy.cpt(variable).reorganize([variable, *reversed(edited.parents(variable))]).toarray()
            assert np.allclose(made, edited.table(variable), atol=1e-5), (name, label)
            own, other = seconds(ours, 0.2), seconds(lambda theirs=theirs, peer=peer: theirs(gum.BayesNet(peer)), 0.2)
            ratios.append(other / own)
            table.add(f"{name}, {label}", figure(own * 1e3), figure(other * 1e3), ratio(ratios[-1]))
    table.summary = f"Geometric mean: {ratio(geometric_mean(ratios))}."
    return table


def _pasted() -> Table:
    table = Table(
        "Pasting a table",
        "A whole process that pastes two columns with decimal commas. No peer reads a paste.",
        ["Rows", "Seconds", "Peak MB"],
    )
    for rows in 10_000, 100_000:
        elapsed, peak = process_cost([sys.executable, "-c", PASTE, rows])
        table.add(f"{rows:,}", figure(elapsed), figure(peak))
    return table


def run() -> list[Table]:
    return [_compared(), _pasted()]
