"""Pictures of graphs and of posteriors, beside pyAgrum's, rendered by the same Graphviz."""

import re
import sys
import tempfile
from pathlib import Path

import sepset as ss
from benchmarks.harness import Table, figure, process_cost, ratio, seconds
from benchmarks.networks import generated, random_findings, unpacked
from sepset.drawing import layout


def rendered(dot: str) -> str:
    """Do in this process what the peers start Graphviz's program for."""
    import pygraphviz

    return pygraphviz.AGraph().from_string(dot).draw(format="svg", prog="dot").decode()


def graphs() -> Table:
    import pyagrum as gum

    table = Table(
        "A network's graph",
        "Milliseconds from a loaded model to SVG. pyAgrum writes DOT for Graphviz's program; here the same Graphviz "
        "as ours renders it in this process, which spares pyAgrum a start-up. Both pictures have the same arcs.",
        ["Network", "Nodes", "Layout alone", "sepset", "pyAgrum", "Ratio"],
        summary="Small graphs take about as long either way, since both wait for the same layout program.",
    )
    for name in ("asia", "alarm", "hepar2", "pathfinder", "andes", "pigs", "link"):
        net, theirs = ss.load(unpacked(name)), gum.loadBN(str(unpacked(name)))
        works = [lambda net=net: ss.draw(net).svg, lambda theirs=theirs: rendered(theirs.toDot())]
        for work in works[: 1 + (len(net.variables) < 300)]:
            assert work().count('class="edge"') == len(net.dag.arcs) == theirs.sizeArcs()
        placing, ours, peer = (seconds(work, 0.2) for work in (lambda net=net: layout(net), *works))
        table.add(
            name, f"{len(net.variables):,}", *(figure(1e3 * t) for t in (placing, ours, peer)), ratio(peer / ours)
        )
    return table


def cases() -> Table:
    import matplotlib

    matplotlib.use("agg")
    import pyagrum as gum
    from pyagrum.lib.bn2graph import BNinference2dot

    table = Table(
        "Posterior bars",
        "Milliseconds for inference and a picture, with a fifth of the variables observed. pyAgrum's time is only to "
        "its DOT text and the bar charts that it refers to; ours is to the finished SVG.",
        ["Network", "sepset", "pyAgrum", "Ratio"],
    )
    for name in ("asia", "alarm"):
        net, theirs = ss.load(unpacked(name)), gum.loadBN(str(unpacked(name)))
        (findings,) = random_findings(net, 1)
        target = next(variable for variable in net.variables if variable not in findings)
        shown = re.search(rf">{target}</text>.*?>([\d.]+)%", ss.draw(net.given(findings)).svg, re.DOTALL)
        assert abs(float(shown[1]) / 100 - gum.getPosterior(theirs, evs=findings, target=target)[0]) < 1e-3
        BNinference2dot(gum.fastBN("a->b"))
        ours = seconds(lambda net=net, findings=findings: ss.draw(net.given(findings)).svg, 0.2)
        peer = seconds(lambda theirs=theirs, findings=findings: BNinference2dot(theirs, evs=findings), 0.2)
        table.add(name, figure(1e3 * ours), figure(1e3 * peer), ratio(peer / ours))
    return table


def commands() -> Table:
    table = Table(
        "The command, at ten times the size",
        "`sepset draw` in a new process, from a model file to a picture.",
        ["Model", "Picture", "Seconds", "Peak MB"],
    )
    with tempfile.TemporaryDirectory() as folder:
        models = {"alarm": unpacked("alarm"), "munin2": unpacked("munin2")}
        for size in (500, 5000):
            ss.save(generated("ladder", size), path := Path(folder) / f"{size}.json")
            models[f"ladder of {size:,}"] = path
        for name, path in models.items():
            for kind in ("svg", "png")[: 1 + (name == "alarm")]:
                command = [sys.executable, "-m", "sepset", "draw", path, "-o", Path(folder) / f"out.{kind}"]
                table.add(name, kind.upper(), *map(figure, process_cost(command)))
    return table


def run() -> list[Table]:
    return [graphs(), cases(), commands()]
