"""Files of other tools: AgenaRisk's and OpenMarkov's networks, and dagitty's and Tetrad's graphs."""

import json

import sepset as ss
from benchmarks.survey.entries import NODES, VARIABLES, Entry
from benchmarks.survey.inputs import made


@made
def cmpx_file(net, folder):
    def node(name):
        table = {"type": "Manual", "probabilities": net.distribution(name).rows.T.tolist()}
        return {"id": name, "configuration": {"type": "Labelled", "states": net.states(name), "table": table}}

    links = [{"parent": parent, "child": name} for name in net.variables for parent in net.parents(name)]
    network = {"id": "n", "nodes": [*map(node, net.variables)], "links": links}
    (path := folder / "model.cmpx").write_text(json.dumps({"model": {"networks": [network]}}))
    return path


@made
def pgmx_file(net, folder):
    def each(tag, names):
        return "".join(f'<{tag} name="{name}"/>' for name in names)

    variables = "".join(
        f'<Variable name="{name}" type="finiteStates" role="chance">'
        f"<States>{each('State', net.states(name))}</States></Variable>"
        for name in net.variables
    )
    links = "".join(f'<Link directed="true">{each("Variable", arc)}</Link>' for arc in net.dag.arcs)
    potentials = "".join(
        '<Potential type="Table" role="conditionalProbability">'
        f"<Variables>{each('Variable', [name, *net.parents(name)[::-1]])}</Variables>"
        f"<Values>{' '.join(map(str, net.table(name).ravel().tolist()))}</Values></Potential>"
        for name in net.variables
    )
    (path := folder / "model.pgmx").write_text(
        f'<ProbModelXML formatVersion="0.2.0"><ProbNet type="BayesianNetwork"><Variables>{variables}</Variables>'
        f"<Links>{links}</Links><Potentials>{potentials}</Potentials></ProbNet></ProbModelXML>"
    )
    return path


@made
def graph_files(dag, folder):
    paths = {kind: folder / f"graph.{kind}" for kind in ("dagitty", "tetrad")}
    for path in paths.values():
        ss.save_graph(dag, path)
    return paths


def _graph_entries(kind):
    yield Entry(f"load_graph, {kind}", NODES, lambda graph_files: ss.load_graph(graph_files[kind]))
    yield Entry(f"save_graph, {kind}", NODES, lambda dag, folder: ss.save_graph(dag, folder / f"saved.{kind}"))


ENTRIES = [
    Entry("load, cmpx", VARIABLES, lambda cmpx_file: ss.load(cmpx_file)),
    Entry("load, pgmx", VARIABLES, lambda pgmx_file: ss.load(pgmx_file)),
    Entry("formats.losses", VARIABLES, lambda net: ss.formats.losses(net, "model.net")),
    *_graph_entries("dagitty"),
    *_graph_entries("tetrad"),
]
