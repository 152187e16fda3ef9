"""How true a graph the default search finds, and how soon: beside FLOP, pyAgrum's MIIC and bnlearn's tabu search."""

import logging
from functools import partial

import flopsearch
import numpy as np
import polars as pl
import pyagrum

import sepset as ss
from benchmarks.harness import SHARED, Table, figure, ratio, seconds, timed, warm_seconds
from benchmarks.independence import bnlearn, class_of
from benchmarks.learning import network, sample
from sepset.learning.evaluation import compare_graphs
from tests.support.linear_graphs import linear_table

# Columns, mean degree, rows, whether scale-free, the noise, graphs, and FLOP's restarts.
LINEAR = [
    (20, 4, 1000, False, "normal", 10, 20),
    (50, 4, 1000, False, "normal", 10, 20),
    (50, 8, 1000, False, "normal", 10, 20),
    (50, 8, 1000, True, "normal", 5, 20),
    (50, 4, 1000, False, "uniform", 5, 20),
    (50, 8, 1000, False, "exponential", 5, 20),
    (100, 8, 1000, False, "normal", 3, 20),
    (500, 4, 2000, False, "normal", 1, 0),
]
NETWORKS = ("child", "insurance", "water", "alarm", "hailfinder", "hepar2")


def flop(frame, restarts):
    """Return FLOP's class of graphs, with the penalty that its authors advise, and its seconds."""
    marks, taken = timed(partial(flopsearch.flop, frame.to_numpy(), 2.0, restarts=restarts))
    names = frame.columns
    return class_of([(names[tail], names[head]) for tail, head in np.argwhere(marks)], names), taken


def miic(frame):
    learner = pyagrum.BNLearner(frame)
    learner.useMIIC()
    learner.setNumberOfThreads(1)
    graph, taken = timed(learner.learnDAG)
    return ss.DAG([tuple(map(learner.nameFromId, arc)) for arc in graph.arcs()], list(frame)), taken


def tabu(frame):
    ((taken, ends),) = bnlearn(frame, "t(arcs(tabu(data)))")
    return ss.DAG(zip(ends[::2], ends[1::2], strict=True), list(frame)), taken


def shuffled_sample(net, rows, seed):
    frame = sample(net, rows, seed)
    return frame[np.random.default_rng(seed).permutation(list(frame))]


def measurements() -> Table:
    table = Table(
        "The default search on measurements",
        "Random linear graphs with weights of 0.25 to 1 in size, standardised and shuffled, from a polars "
        "frame. Errors are structural Hamming distances between equivalence classes, as means over the graphs.",
        ["Graphs", "Rows", "Errors: sepset", "FLOP", "FLOP's restarts", "sepset, ms", "FLOP, ms", "Ratio"],
    )
    ss.learn_structure(linear_table(30, 4, 1000, 0)[1])
    for size, degree, rows, scale_free, noise, graphs, restarts in LINEAR:
        results = []
        for seed in range(graphs):
            truth, frame = linear_table(size, degree, rows, seed, scale_free=scale_free, noise=noise)
            (ours, own), (theirs, peer) = timed(partial(ss.learn_structure, frame)), flop(frame, restarts)
            results.append([compare_graphs(truth, ours).shd, compare_graphs(truth, theirs).shd, own, peer])
        errors, peer_errors, own, peer = np.mean(results, axis=0)
        table.add(
            f"{graphs} of {size} columns, degree {degree}{', scale-free' * scale_free}, {noise} noise",
            *(f"{rows:,}", f"{errors:.1f}", f"{peer_errors:.1f}", str(restarts)),
            *(figure(own * 1e3), figure(peer * 1e3), ratio(peer / own)),
        )
    return table


def discrete() -> Table:
    table = Table(
        "The default search on discrete networks",
        "10,000 sampled rows with shuffled columns, from a pandas frame. Errors are as above.",
        ["Network", "Errors: sepset", "MIIC", "tabu", "sepset, ms", "MIIC, ms", "tabu, ms"],
    )
    totals = np.zeros(3, int)
    for name in NETWORKS:
        net = ss.load(SHARED / "corpus/dsl/hailfinder.dsl") if name == "hailfinder" else network(name)
        frame = shuffled_sample(net, 10_000, 0)
        ours = partial(ss.learn_structure, frame)
        graphs, times = zip((ours(), seconds(ours)), miic(frame), tabu(frame), strict=True)
        errors = [compare_graphs(net.dag.subgraph(list(frame)), graph).shd for graph in graphs]
        totals += errors
        table.add(name, *map(str, errors), *(figure(taken * 1e3) for taken in times))
    table.summary = "In all: {} errors, to MIIC's {} and tabu's {}.".format(*totals)
    return table


def awkward() -> Table:
    table = Table("Short, wide and collinear tables", "Every option is at its default.", ["Job", "Table", "Seconds"])
    rng, colon = np.random.default_rng(0), pl.read_csv(SHARED / "data/colon-alon.csv.gz").select(pl.selectors.float())
    jobs = [
        (ss.learn_structure, "colon-alon", colon[:, :100]),
        (ss.learn_structure, "colon-alon", colon),
        (ss.learn_structure, "rank 10", pl.DataFrame(rng.normal(size=(1000, 10)) @ rng.normal(size=(10, 200)))),
        (ss.average_models, "noise", pl.DataFrame(rng.normal(size=(8, 60)))),
        (ss.average_models, "coins", pl.DataFrame(rng.random((8, 60)) < 0.5)),
    ]
    for job, name, frame in jobs:
        taken = warm_seconds(partial(job, frame))
        table.add(job.__name__, f"{name}, {frame.height:,} x {frame.width:,}", figure(taken))
    return table


def run() -> list[Table]:
    logging.getLogger("sepset").setLevel(logging.ERROR)
    return [measurements(), discrete(), awkward()]
