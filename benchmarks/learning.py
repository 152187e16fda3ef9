"""Learning from complete tables, beside PyBNesian and R's bnlearn."""

import logging
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pybnesian

import sepset as ss
from benchmarks.harness import SHARED, Table, figure, geometric_mean, process_cost, ratio, seconds, timed

QUALITY_NETWORKS = ("child", "insurance", "water", "alarm", "hepar2")
SEEDS = (1, 2, 3)

TABU = """
library(bnlearn)
for (path in commandArgs(TRUE)) {
  data <- read.csv(path, colClasses = "factor", check.names = FALSE, na.strings = "")
  taken <- system.time(found <- tabu(data))[["elapsed"]]
  cat(taken, format(score(found, data), digits = 15), t(arcs(found)), "\\n")
}
"""


def network(name):
    return ss.load(SHARED / "networks" / f"{name}.bif.gz")


def sample(net, rows, seed=0):
    """Return a pandas frame of categories. Unseen states and constant columns go, since the peers refuse some."""
    frame = net.sample(rows, seed=seed).to_pandas().apply(lambda column: column.cat.remove_unused_categories())
    frame = frame.apply(lambda column: column.cat.set_categories(column.cat.categories.astype(object), ordered=False))
    return frame.loc[:, frame.nunique() > 1]


def peer_climb(frame):
    return pybnesian.hc(frame, bn_type=pybnesian.DiscreteBNType(), score="bic", operators=["arcs"])


def peer_bic(found, frame):
    return ss.score(ss.DAG(found.arcs(), found.nodes()), frame)


def hill_climbing() -> Table:
    table = Table(
        "Hill climbing",
        "BIC, from a pandas frame of 20,000 sampled rows whose columns are sorted by name. The last column is our BIC "
        "less PyBNesian's: the first arcs tie, and each library breaks ties in its own way.",
        ["Network", "sepset, ms", "PyBNesian, ms", "Ratio", "BIC gained"],
    )
    ratios = []
    for name in ("alarm", "hepar2", "andes"):
        frame = sample(network(name), 20_000).sort_index(axis=1)
        ours, (theirs, peer) = ss.learn_structure(frame, "hill-climb"), timed(lambda frame=frame: peer_climb(frame))
        if peer < 1:
            peer = seconds(lambda frame=frame: peer_climb(frame))
        assert np.isclose(peer_bic(theirs, frame), pybnesian.BIC(frame).score(theirs), rtol=1e-9)
        own = seconds(lambda frame=frame: ss.learn_structure(frame, "hill-climb"))
        ratios.append(peer / own)
        gained = ours.report.score - peer_bic(theirs, frame)
        table.add(name, figure(own * 1e3), figure(peer * 1e3), ratio(ratios[-1]), f"{gained:+,.0f}")
    table.summary = f"Geometric mean: {ratio(geometric_mean(ratios))} PyBNesian."
    return table


def errors(found, true):
    """The structural Hamming distance between two classes."""

    def marks(dag):
        pattern = dag.cpdag()
        return {frozenset(arc): arc for arc in pattern.arcs} | dict.fromkeys(map(frozenset, pattern.edges), "open")

    first, second = marks(found), marks(true)
    return sum(first.get(pair) != second.get(pair) for pair in first.keys() | second.keys())


def bnlearn_tabu(frames):
    """Return the seconds, BIC and graph of bnlearn's tabu search on each frame."""
    with tempfile.TemporaryDirectory() as folder:
        (script := Path(folder, "tabu.R")).write_text(TABU)
        paths = [Path(folder, f"{index}.csv") for index in range(len(frames))]
        for frame, path in zip(frames, paths, strict=True):
            frame.to_csv(path, index=False)
        lines = subprocess.run(["Rscript", script, *paths], capture_output=True, text=True, check=True).stdout
    return [
        (float(taken), float(bic), ss.DAG(zip(ends[::2], ends[1::2], strict=True), frame.columns))
        for frame, (taken, bic, *ends) in zip(frames, map(str.split, lines.splitlines()), strict=True)
    ]


def quality() -> Table:
    table = Table(
        "The default search against bnlearn's tabu search",
        "Both go by BIC. "
        f"10,000 sampled rows, {len(SEEDS)} seeds. Errors are structural Hamming distances between classes, summed "
        "over the seeds. Tabu breaks ties by column order, and a network's file lists most causes before their "
        "effects, so it runs on that order and on a shuffled one. 'From the truth' is hill climbing from the true "
        "graph. 'BIC gained' is the least by which the default beat either run of tabu.",
        [
            *("Network", "sepset, ms", "tabu, ms", "Ratio", "BIC gained"),
            *("Errors: sepset", "tabu, file order", "tabu, shuffled", "from the truth"),
        ],
    )
    totals = np.zeros(6)
    for name in QUALITY_NETWORKS:
        net, sums, gained = network(name), np.zeros(6), []
        frames = [sample(net, 10_000, seed) for seed in SEEDS]
        shuffled = [frame.sample(frac=1, axis=1, random_state=seed) for frame, seed in zip(frames, SEEDS, strict=True)]
        for frame, *runs in zip(frames, bnlearn_tabu(frames), bnlearn_tabu(shuffled), strict=True):
            ours = ss.learn_structure(frame, score="bic")
            assert all(np.isclose(ss.score(found, frame), bic, rtol=1e-12) for _, bic, found in runs)
            gained += [ours.report.score - bic for _, bic, _ in runs]
            anchored = ss.learn_structure(frame, "hill-climb", start=net.dag.subgraph(frame.columns))
            graphs = (ours, runs[0][2], runs[1][2], anchored)
            own = seconds(lambda frame=frame: ss.learn_structure(frame, score="bic"), most=3)
            sums += [own, min(runs[0][0], runs[1][0]), *(errors(found, net.dag) for found in graphs)]
        totals += sums
        times = [figure(value * 1e3 / len(SEEDS)) for value in sums[:2]]
        least = f"{round(min(gained), 3) + 0:+,.0f}"
        table.add(name, *times, ratio(sums[1] / sums[0]), least, *(f"{value:.0f}" for value in sums[2:]))
    table.summary = (
        f"In all, the default took {totals[0] / totals[1]:.2f} of tabu's time. It made {totals[2] / totals[3]:.2f} of "
        f"tabu's errors with columns in file order, and {totals[2] / totals[4]:.2f} with them shuffled."
    )
    return table


def fitting_and_scoring() -> Table:
    table = Table(
        "Fitting and scoring a given graph",
        "Maximum likelihood and BIC, from a pandas frame.",
        ["Job", "Rows", "sepset, ms", "PyBNesian, ms", "Ratio"],
    )
    for name, rows in (("alarm", 20_000), ("alarm", 200_000), ("andes", 20_000)):
        net = network(name)
        frame = sample(net, rows)
        dag = net.dag.subgraph(frame.columns)

        def peer_model(dag=dag):
            return pybnesian.DiscreteBN(list(dag.nodes), list(dag.arcs))

        fitted = peer_model()
        fitted.fit(frame)
        assert np.isclose(ss.fit(dag, frame, prior=None).report.log_likelihood, fitted.slogl(frame), rtol=1e-9)
        assert np.isclose(ss.score(dag, frame), pybnesian.BIC(frame).score(fitted), rtol=1e-9)
        for job, ours, theirs in (
            ("fit", lambda d=dag, f=frame: ss.fit(d, f, prior=None), lambda f=frame, m=peer_model: m().fit(f)),
            ("score", lambda d=dag, f=frame: ss.score(d, f), lambda f=frame, m=fitted: pybnesian.BIC(f).score(m)),
        ):
            own, peer = seconds(ours), seconds(theirs)
            table.add(f"{job} {name}", f"{rows:,}", figure(own * 1e3), figure(peer * 1e3), ratio(peer / own))
    return table


def whole_commands() -> Table:
    table = Table(
        "`sepset learn` from start to end",
        "A new process that reads a CSV file, runs the default search, fits the tables and saves the model.",
        ["Network", "Variables", "Rows", "Seconds", "Peak memory, MB"],
    )
    jobs = (("asia", 1000), ("alarm", 100_000), ("alarm", 1_000_000), ("munin2", 5000))
    with tempfile.TemporaryDirectory() as folder:
        data, model = Path(folder, "data.csv"), Path(folder, "model.json")
        for name, rows in jobs:
            (frame := network(name).sample(rows, seed=0)).write_csv(data)
            # Some of these networks have a state called NA.
            command = [Path(sys.executable).with_name("sepset"), "learn", data, "--missing", "", "-o", model]
            taken, peak = process_cost(command)
            table.add(name, f"{frame.width:,}", f"{rows:,}", figure(taken), figure(peak))
    return table


def many_variables() -> Table:
    frame = sample(network("munin2"), 5000)
    table = Table(
        "A thousand variables",
        f"5,000 rows of munin2, from a pandas frame of the {frame.shape[1]:,} columns that vary. The default "
        "search goes by the sparse score, and the others by BIC.",
        ["Search", "Seconds", "BIC"],
    )
    for label, method in (("sepset, default", "auto"), ("sepset, hill climbing", "hill-climb")):
        found, taken = timed(lambda method=method: ss.learn_structure(frame, method))
        table.add(label, figure(taken), f"{ss.score(found, frame):,.0f}")
    found, taken = timed(lambda: peer_climb(frame))
    table.add("PyBNesian, hill climbing", figure(taken), f"{peer_bic(found, frame):,.0f}")
    return table


def run() -> list[Table]:
    logging.getLogger("sepset").setLevel(logging.ERROR)
    return [hill_climbing(), quality(), fitting_and_scoring(), many_variables(), whole_commands()]
