"""Independence tests and what rests on them, beside R's bnlearn, PyBNesian and pyAgrum."""

import logging
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyagrum
import pybnesian
from sklearn.naive_bayes import CategoricalNB

import sepset as ss
from benchmarks.harness import Table, figure, geometric_mean, process_cost, ratio, seconds, timed, warm_seconds
from benchmarks.learning import network, sample
from sepset.graph import PDAG
from sepset.learning.evaluation import arc_strengths, compare_graphs, cross_validate, evaluate, kl_divergence
from sepset.learning.independence import independence_test
from sepset.sklearn import NetworkClassifier
from tests.support.boundaries import PLANTED, planted

SCRIPT = """
library(bnlearn)
arguments <- commandArgs(TRUE)
columns <- length(strsplit(readLines(arguments[1], 1), ",")[[1]])
data <- read.csv(arguments[1], colClasses = rep("factor", columns), check.names = FALSE, na.strings = "")
for (line in readLines(arguments[2])) {
  call <- parse(text = line)
  runs <- 0
  start <- Sys.time()
  repeat {
    found <- suppressWarnings(eval(call))
    runs <- runs + 1
    if ((taken <- as.numeric(Sys.time() - start, units = "secs")) > 0.3) break
  }
  cat(taken / runs, format(found, digits = 15, trim = TRUE, justify = "none"), "\\n")
}
"""


def bnlearn(frame, *calls):
    """Return the seconds and the words printed for each R call on `data`. Reading the table is not timed."""
    with tempfile.TemporaryDirectory() as folder:
        (script := Path(folder, "run.R")).write_text(SCRIPT)
        (frame if isinstance(frame, pl.DataFrame) else pl.from_pandas(frame)).write_csv(path := Path(folder, "t.csv"))
        (listed := Path(folder, "calls.R")).write_text("".join(f"{call}\n" for call in calls))
        lines = subprocess.run(["Rscript", script, path, listed], capture_output=True, text=True, check=True).stdout
    return [(float(taken), words) for taken, *words in map(str.split, lines.splitlines())]


def class_of(arcs, nodes):
    """Read arcs as a class, in which an undirected edge is listed both ways. A peer's may hold a cycle."""
    places = {name: place for place, name in enumerate(nodes)}
    pairs = {(places[parent], places[child]) for parent, child in arcs}
    edges = [pair for pair in pairs if pair[::-1] in pairs and pair[0] < pair[1]]
    return PDAG.from_ids(ss.DAG(nodes=nodes), [pair for pair in pairs if pair[::-1] not in pairs], edges)


def searches() -> list[Table]:
    pc = Table(
        "PC-stable",
        "Level 0.05, from a pandas frame of 20,000 sampled rows. Errors are structural Hamming distances from the "
        "true class. On andes bnlearn is timed for the skeleton alone, since directing it takes minutes, and its "
        "errors are only the missing and extra links.",
        [
            *("Network", "sepset, ms", "bnlearn, ms", "Ratio", "PyBNesian, ms", "Ratio"),
            *("Errors: sepset", "bnlearn", "PyBNesian"),
        ],
    )
    mmhc = Table(
        "Max-min hill climbing",
        "The same tables.",
        ["Network", "sepset, ms", "bnlearn, ms", "Ratio", "Errors: sepset", "bnlearn"],
    )
    ratios = []
    for name in ("alarm", "hepar2", "andes"):
        frame, skeleton = sample(net := network(name), 20_000), name == "andes"
        truth, nodes = net.dag.subgraph(list(frame)), list(frame)
        (peer, ends), (climb, climbed) = bnlearn(
            frame, f"t(arcs(pc.stable(data, undirected = {str(skeleton).upper()})))", "t(arcs(mmhc(data)))"
        )
        theirs = compare_graphs(truth, class_of(zip(ends[::2], ends[1::2], strict=True), nodes))
        other, other_time = timed(lambda frame=frame: pybnesian.PC().estimate(pybnesian.ChiSquare(frame)))
        both_ways = [*other.arcs(), *other.edges(), *(edge[::-1] for edge in other.edges())]
        own = warm_seconds(work := partial(ss.learn_structure, frame, "pc"))
        ratios.append(peer / own)
        pc.add(
            *(name, figure(own * 1e3), figure(peer * 1e3), ratio(peer / own)),
            *(figure(other_time * 1e3), ratio(other_time / own), str(compare_graphs(truth, work()).shd)),
            str(len(theirs.missing) + len(theirs.extra) if skeleton else theirs.shd),
            str(compare_graphs(truth, class_of(both_ways, nodes)).shd),
        )
        own = warm_seconds(work := partial(ss.learn_structure, frame, "mmhc"))
        graphs = work(), ss.DAG(zip(climbed[::2], climbed[1::2], strict=True), nodes)
        errors = (str(compare_graphs(truth, graph).shd) for graph in graphs)
        mmhc.add(name, figure(own * 1e3), figure(climb * 1e3), ratio(climb / own), *errors)
    pc.summary = f"Geometric mean: {ratio(geometric_mean(ratios))} bnlearn."
    return [pc, mmhc]


def boundary() -> Table:
    table = Table(
        "Markov boundary among 10,000 columns",
        "4,000 rows of binary columns: two parents, two children, a spouse, three noisy copies of each, and noise. "
        "The default method, against bnlearn's IAMB on a frame of factors. Ours is exactly right in every line.",
        ["Table", "sepset, ms", "bnlearn, ms", "Ratio", "Columns that bnlearn got wrong"],
    )
    columns = planted(10_000, 4000, seed=0)
    numbers = pl.DataFrame(columns)
    ((peer, found),) = bnlearn(numbers, 'learn.mb(data, "target", "iamb")')
    frames = {
        "pandas categories": pd.DataFrame(columns).astype("category"),
        "polars Enums": numbers.cast(pl.String).cast(pl.Enum(["0", "1"])),
        "polars integers": numbers,
        "polars text": numbers.cast(pl.String),
    }
    for kind, frame in frames.items():
        assert ss.markov_boundary(frame, "target") == PLANTED
        own = seconds(partial(ss.markov_boundary, frame, "target"))
        table.add(kind, figure(own * 1e3), figure(peer * 1e3), ratio(peer / own), str(len(set(found) ^ set(PLANTED))))
    return table


def judging() -> Table:
    table = Table(
        "Tests, judging and classifying",
        "20,000 rows of alarm in a pandas frame, and its true graph; the divergence is on sachs, as pyAgrum lists the "
        "full joint. Naive Bayes is on an array of state numbers. Answers agree, but for what depends on the folds.",
        ["Job", "sepset, ms", "Peer", "Peer, ms", "Ratio"],
    )

    def add(job, work, name, peer):
        own = warm_seconds(work)
        table.add(job, figure(own * 1e3), name, figure(peer * 1e3), ratio(peer / own))

    frame = sample(net := network("alarm"), 20_000)
    fitted, features, labels = ss.fit(net.dag, frame, prior=None), frame.drop(columns="HR"), frame["HR"]
    graph = "".join(f"[{name}{'|' * bool(net.parents(name))}{':'.join(net.parents(name))}]" for name in net.variables)
    _, test, likelihood, folds, strength, tree = bnlearn(
        frame,
        f'graph <- model2network("{graph}"); fitted <- bn.fit(graph, data); 0',
        'ci.test("HR", "BP", c("CO", "TPR"), data)$statistic',
        "logLik(fitted, data)",
        # bn.cv aborts R on this table, so these are its steps.
        "folds <- split(sample(20000), 1:10); -sum(sapply(folds, function(held) "
        'logLik(bn.fit(graph, data[-held, ], method = "bayes"), data[held, ]))) / 20000',
        'min(arc.strength(graph, data, "bic")$strength)',
        'mean(predict(bn.fit(tree.bayes(data, "HR"), data, method = "bayes"), data) == data$HR)',
    )
    coded, states = features.apply(lambda column: column.cat.codes).to_numpy(), labels.cat.codes.to_numpy()
    jobs = {
        "One test, given two": (lambda: independence_test(frame, "HR", "BP", ["CO", "TPR"]).statistic, test, 1e-9),
        "Log likelihood": (lambda: evaluate(fitted, frame).log_likelihood, likelihood, 1e-9),
        "Ten-fold likelihood": (lambda: -cross_validate(net.dag, frame).mean_log_likelihood, folds, 1e-3),
        "Arc strengths": (lambda: -max(arc_strengths(net.dag, frame).values()).gain, strength, 1e-9),
        "Tree-augmented fit and predict": (
            lambda: np.mean(NetworkClassifier("tan").fit(features, labels).predict(features) == labels.to_numpy()),
            tree,
            1e-2,
        ),
    }
    for job, (work, (peer, (answer,)), tolerance) in jobs.items():
        assert np.isclose(work(), float(answer), rtol=tolerance), job
        add(job, work, "bnlearn", peer)
    peer = warm_seconds(theirs := lambda: CategoricalNB().fit(coded, states).predict_proba(coded))
    add(
        "Naive Bayes fit and predict",
        ours := lambda: NetworkClassifier("naive").fit(coded, states).predict_proba(coded),
        *("scikit-learn", peer),
    )
    assert np.allclose(ours(), theirs(), atol=1e-3)

    truth = network("sachs")
    models = truth, ss.fit(truth, truth.sample(1000, seed=0))
    with tempfile.TemporaryDirectory() as folder:
        for index, model in enumerate(models):
            ss.save(model, f"{folder}/{index}.bif")
        pair = [pyagrum.loadBN(f"{folder}/{index}.bif") for index in range(2)]
    found, peer = timed(lambda: pyagrum.ExactBNdistance(*pair).compute())
    assert np.isclose(kl_divergence(*models), found["klPQ"] * np.log(2), rtol=1e-3)
    add("KL divergence", partial(kl_divergence, *models), "pyAgrum", peer)
    return table


def growth() -> Table:
    table = Table(
        "Constraint-based learning at ten times the size",
        "The whole command, start-up and reading a Parquet file included.",
        ["Command", "Table", "Seconds", "Peak MB"],
    )
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.parquet")

        def add(frame, *arguments):
            frame.write_parquet(path)
            taken, peak = process_cost([Path(sys.executable).with_name("sepset"), arguments[0], path, *arguments[1:]])
            table.add(" ".join(arguments), f"{frame.height:,} x {frame.width:,}", figure(taken), figure(peak))

        for rows in (20_000, 200_000):
            add(network("alarm").sample(rows, seed=0), "learn", "--method", "pc")
        for columns, rows in ((1000, 4000), (10_000, 4000), (1000, 40_000)):
            add(pl.DataFrame(planted(columns, rows, seed=0)), "select", "--target", "target")
    return table


def run() -> list[Table]:
    logging.getLogger("sepset").setLevel(logging.ERROR)
    return [*searches(), boundary(), judging(), growth()]
