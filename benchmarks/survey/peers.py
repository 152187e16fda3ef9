"""The peers, and the same inputs in their own forms. Making these is never timed."""

from importlib import import_module

import numpy as np

import sepset as ss
from benchmarks.survey.inputs import made
from sepset.formats import to_pgmpy, to_pyagrum


@made
def gum():
    module = import_module("pyagrum")
    module.setNumberOfThreads(1)
    return module


@made
def nx():
    return import_module("networkx")


@made
def pbn():
    return import_module("pybnesian")


@made
def pd():
    return import_module("pandas")


@made
def digraph(nx, dag):
    graph = nx.DiGraph(dag.arcs)
    graph.add_nodes_from(dag.nodes)
    return graph


@made
def gum_net(gum, net):
    return to_pyagrum(net)


@made
def gum_engine(gum, gum_net):
    return gum.LazyPropagation(gum_net)


@made
def pgmpy_net(net):
    return to_pgmpy(net)


@made
def pandas_frame(pd, frame):
    """PyBNesian reads categories only if they are Python strings."""
    columns = frame.to_pandas().items()
    return pd.DataFrame({name: one.cat.rename_categories(one.cat.categories.astype(object)) for name, one in columns})


@made
def pandas_measurements(measurements):
    return measurements.to_pandas()


@made
def pbn_net(pbn, dag, pandas_frame):
    return pbn_fitted(pbn.DiscreteBN, dag, pandas_frame)


@made
def pbn_gaussian(pbn, dag, pandas_measurements):
    return pbn_fitted(pbn.GaussianNetwork, dag, pandas_measurements)


def pbn_fitted(kind, dag: ss.DAG, data):
    network = kind(list(dag.nodes), list(dag.arcs))
    network.fit(data)
    return network


def informed(engine, findings):
    """Return a pyAgrum engine with these findings and no others."""
    engine.setEvidence(findings)
    return engine


def axes(tensor, *names: str) -> np.ndarray:
    """Return a pyAgrum tensor as an array with its axes in this order."""
    return tensor.toarray().transpose([tensor.names[::-1].index(name) for name in names])


def gum_edited(gum, network, edit, *arguments):
    """Our edits leave the original as it was, so the peer's work on a copy."""
    getattr(copy := gum.BayesNet(network), edit)(*arguments)
    return copy


def gum_arcs(found) -> set[tuple[str, str]]:
    return {(found.variable(tail).name(), found.variable(head).name()) for tail, head in found.arcs()}
