"""Learning from tables with holes, beside pyAgrum's EM and bnlearn's structural EM."""

import logging
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import pyagrum

import sepset as ss
from benchmarks.harness import SHARED, Table, figure, process_cost, ratio, seconds
from sepset.data import code_table
from sepset.inference.predict import posteriors
from sepset.learning import Dirichlet

ITERATIONS = 10
FOLDS = 5
REAL_TABLES = (
    "house-votes-84.csv",
    "soybean.csv",
    "credit-approval.tsv",
    "adult.tsv.gz",
    "myocardial-infarction.tsv.gz",
)

STRUCTURAL_EM = """
library(bnlearn)
data <- read.csv(commandArgs(TRUE), colClasses = "factor", check.names = FALSE, na.strings = "")
set.seed(0)
taken <- system.time(found <- structural.em(data))[["elapsed"]]
cat(taken, t(arcs(found)), "\\n")
"""


def network_path(name):
    return SHARED / "networks" / f"{name}.bif.gz"


def with_holes(network, rows, share=0.2, seed=1):
    frame, rng = network.sample(rows, seed=seed), np.random.default_rng(seed)
    return frame.select(pl.when(pl.Series(rng.random(rows) >= share)).then(name).alias(name) for name in frame.columns)


def plain_em(network, frame, iterations=ITERATIONS):
    return ss.fit(network, frame, prior=Dirichlet(1), max_iterations=iterations, tolerance=0)


def pyagrum_em(network, frame, folder):
    """Return pyAgrum's seconds for each row and iteration, having checked its first iteration against ours."""
    ss.save(network, model := Path(folder, "model.bif"))
    frame.write_csv(table := Path(folder, "rows.csv"), null_value="?")
    start = pyagrum.loadBN(str(model))
    learner = pyagrum.BNLearner(str(table), start, ["?"])
    learner.setNumberOfThreads(1)
    learner.useSmoothingPrior(1)
    learner.useEMWithDiffCriterion(1e-12, 0.0)
    learner.EMsetMaxIter(1)
    began = time.perf_counter()
    fitted = learner.learnParameters(start)
    taken, iterations = time.perf_counter() - began, learner.EMnbrIterations()
    ours, root = (
        plain_em(network, frame, iterations),
        next(name for name in network.variables if not network.parents(name)),
    )
    np.testing.assert_allclose(fitted.cpt(root).toarray(), ours.table(root), atol=1e-5)
    return taken / iterations / len(frame)


def blended(network):
    """Return other numbers to start from, with no zeros."""
    return network.updated(
        {
            name: ss.Table(local.states, 0.8 * local.rows + 0.2 / len(local.states), local.parents)
            for name, local in network.distributions.items()
        }
    )


def em_speed() -> Table:
    table = Table(
        "EM",
        f"Microseconds for each row and iteration, with 20% of cells missing. Ours is a whole call of `fit` for "
        f"{ITERATIONS} plain iterations, reading and planning included. pyAgrum's is one call on the first rows.",
        ["Network", "Rows", "sepset", "pyAgrum", "pyAgrum's rows", "Ratio"],
    )
    for name, rows, peer_rows in (
        ("asia", 200, 200),
        ("alarm", 20_000, 400),
        ("hepar2", 20_000, 50),
        ("andes", 200, 10),
    ):
        truth = ss.load(network_path(name))
        start, frame = blended(truth), with_holes(truth, rows)
        plain_em(start, frame, 1)
        ours = seconds(lambda start=start, frame=frame: plain_em(start, frame)) / ITERATIONS / rows
        with tempfile.TemporaryDirectory() as folder:
            peer = pyagrum_em(start, frame.head(peer_rows), folder)
        table.add(name, f"{rows:,}", figure(ours * 1e6), figure(peer * 1e6), f"{peer_rows:,}", ratio(peer / ours))
    return table


def held_out(model, coded):
    return float(posteriors(model, coded, ())[1].mean())


def structural_em() -> Table:
    table = Table(
        "Structural EM",
        "`learn` against bnlearn's `structural.em`, each with its defaults, with 20% of cells missing. The held-out "
        "log likelihood is for each of 10,000 complete rows. bnlearn's graph is given tables by our EM, as ours is.",
        ["Network", "Rows", "sepset, s", "bnlearn, s", "Ratio", "Held out: sepset", "bnlearn", "the truth"],
    )
    for name, rows in (("child", 300), ("alarm", 1000)):
        truth = ss.load(network_path(name))
        frame, test = with_holes(truth, rows), code_table(truth.sample(10_000, seed=2), model=truth)
        ours, taken = ss.learn(frame), seconds(lambda frame=frame: ss.learn(frame))
        with tempfile.TemporaryDirectory() as folder:
            (script := Path(folder, "em.R")).write_text(STRUCTURAL_EM)
            frame.write_csv(path := Path(folder, "rows.csv"))
            peer, *ends = subprocess.run(
                ["Rscript", script, path], capture_output=True, text=True, check=True
            ).stdout.split()
        theirs = ss.fit(ss.DAG(zip(ends[::2], ends[1::2], strict=True), frame.columns), frame)
        scores = (f"{held_out(model, test):.3f}" for model in (ours, theirs, truth))
        table.add(name, f"{rows:,}", figure(taken), figure(float(peer)), ratio(float(peer) / taken), *scores)
    return table


def real_tables() -> Table:
    table = Table(
        "Using every row of real tables",
        f"The mean log probability of what a held-out row shows, over {FOLDS} folds. `learn` runs with no options, on "
        "all other rows or on the complete ones among them. Both use the states and bins of the whole table.",
        ["Table", "Rows", "Complete", "`learn`, s", "Every row", "Complete rows only"],
    )
    for name in REAL_TABLES:
        whole = code_table(SHARED / "data" / name)
        complete, fold = whole.codes.min(axis=0) >= 0, np.random.default_rng(0).permutation(whole.rows) % FOLDS

        def part(rows, whole=whole):
            return replace(whole, codes=np.ascontiguousarray(whole.codes[:, rows]), source_rows=None)

        def cross_validated(usable, fold=fold, part=part):
            models = [ss.learn(part(usable & (fold != one))) for one in range(FOLDS)]
            scores = [held_out(model, part(fold == one)) for one, model in enumerate(models)]
            return f"{np.mean(scores):.3f}"

        scores = cross_validated(True), cross_validated(complete) if complete.any() else "no row is left"
        taken = seconds(lambda name=name: ss.learn(SHARED / "data" / name), 0.5)
        table.add(name.partition(".")[0], f"{whole.rows:,}", f"{complete.sum():,}", figure(taken), *scores)
    return table


def growth() -> Table:
    table = Table(
        "Commands on tables with holes",
        "Whole processes, on a CSV file of alarm with 20% of cells missing, run to convergence.",
        ["Rows", "`sepset fit`, s", "Peak, MB", "`sepset learn`, s", "Peak, MB"],
    )
    command, model = Path(sys.executable).with_name("sepset"), network_path("alarm")
    with tempfile.TemporaryDirectory() as folder:
        for rows in (10_000, 100_000):
            with_holes(ss.load(model), rows).write_csv(path := Path(folder, "rows.csv"))
            output = ("-o", Path(folder, "model.json"))
            costs = (
                *process_cost([command, "fit", model, path, *output]),
                *process_cost([command, "learn", path, *output]),
            )
            table.add(f"{rows:,}", *map(figure, costs))
    return table


def run() -> list[Table]:
    logging.getLogger("sepset").setLevel(logging.ERROR)
    return [em_speed(), structural_em(), real_tables(), growth()]
