"""Learning Gaussian and mixed networks, beside PyBNesian and R's bnlearn."""

import logging
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pybnesian

import sepset as ss
from benchmarks.harness import SHARED, Table, figure, process_cost, ratio, warm_seconds

ROWS = 10_000

BNLEARN = """
suppressMessages(library(bnlearn))
given <- commandArgs(TRUE)
data <- read.csv(given[1], check.names = FALSE, stringsAsFactors = TRUE)
for (job in given[-1]) {
  taken <- system.time(result <- switch(job,
    hc = found <- hc(data), fit = bn.fit(found, data), bge = score(found, data, type = "bge"),
    pc = pc.stable(data[1:20], undirected = TRUE), boundary = learn.mb(data, names(data)[1], "inter.iamb", alpha = 0.01)
  ))[["elapsed"]]
  cat(max(taken, 0.001), switch(job, hc = t(arcs(result)), bge = format(result, digits = 15)), "\\n")
}
"""


def sample(name, rows=ROWS):
    return ss.load(SHARED / "corpus" / "gaussian" / f"{name}.json").sample(rows, seed=0)


def bnlearn(frame, folder, *jobs):
    """Return the seconds that each job took, and the words of its answer."""
    frame.write_csv(path := Path(folder) / "rows.csv")
    (script := Path(folder) / "peer.R").write_text(BNLEARN)
    lines = subprocess.run(["Rscript", script, path, *jobs], capture_output=True, text=True, check=True).stdout
    return {
        job: (float(words[0]), words[1:]) for job, words in zip(jobs, map(str.split, lines.splitlines()), strict=True)
    }


def graph(words, frame):
    return ss.DAG(list(zip(words[::2], words[1::2], strict=True)), frame.columns)


def climb(frame):
    return ss.learn_structure(frame, "hill-climb", continuous="gaussian")


def climbing(frames, theirs):
    table = Table(
        "Gaussian hill climbing",
        f"BIC on {ROWS:,} rows in memory, in seconds. The last column is our BIC less the better peer's.",
        ["Network", "sepset", "PyBNesian", "bnlearn", "Lead", "BIC gain"],
    )
    for name, frame in frames.items():
        rows, start = frame.to_pandas(), time.perf_counter()
        found = pybnesian.hc(rows, bn_type=pybnesian.GaussianNetworkType(), score="bic", operators=["arcs"])
        taken, (in_r, words), ours = time.perf_counter() - start, theirs[name]["hc"], warm_seconds(lambda: climb(frame))  # noqa: B023
        best = max(ss.score(dag, frame) for dag in (ss.DAG(found.arcs(), frame.columns), graph(words, frame)))
        gain = f"{climb(frame).report.score - best:+,.0f}"
        table.add(name, figure(ours), figure(taken), figure(in_r), ratio(min(taken, in_r) / ours), gain)
    return table


def other_jobs(frame, theirs, folder):
    table = Table(
        "Other continuous learning",
        f"On {ROWS:,} rows of ecoli70 unless named, in seconds. The BGe scores agree to nine digits.",
        ["Job", "sepset", "bnlearn", "Lead"],
    )
    dag, mixed = graph(theirs["hc"][1], frame), ss.read_table(SHARED / "data" / "bnlearn-clgaussian.test.csv.gz")
    assert abs(ss.score(dag, frame, "bge") / float(theirs["bge"][1][0]) - 1) < 1e-9
    for label, work, (taken, _) in (
        ("Least squares", lambda: ss.fit(dag, frame, prior=None), theirs["fit"]),
        ("`fit` with no options, which also tests linearity", lambda: ss.fit(dag, frame), theirs["fit"]),
        ("BGe of a graph", lambda: ss.score(dag, frame, "bge"), theirs["bge"]),
        ("PC on 20 columns (bnlearn: no directions)", lambda: ss.learn_structure(frame[:, :20], "pc"), theirs["pc"]),
        ("Markov boundary", lambda: ss.markov_boundary(frame, frame.columns[0], "iamb"), theirs["boundary"]),
        ("Hill climbing, clgaussian.test", lambda: climb(mixed), bnlearn(mixed, folder, "hc")["hc"]),
    ):
        table.add(label, figure(ours := warm_seconds(work)), figure(taken), ratio(taken / ours))
    return table


def growth(folder):
    table = Table(
        "Continuous learning at ten times the rows",
        "ecoli70. EM fits the true graph with 10% of cells missing. The command reads Parquet and saves a model.",
        ["Rows", "Hill climbing, s", "Default search, s", "EM, s", "`sepset learn`, s", "Its peak MB"],
    )
    dag = ss.load(SHARED / "corpus" / "gaussian" / "ecoli70.json").dag
    for rows in (ROWS, 10 * ROWS):
        frame, rng = sample("ecoli70", rows), np.random.default_rng(0)
        holey = {column.name: np.where(rng.random(rows) < 0.1, np.nan, column) for column in frame}
        frame.write_parquet(path := Path(folder) / "rows.parquet")
        jobs = (lambda: climb(frame), lambda: ss.learn_structure(frame), lambda: ss.fit(dag, holey))  # noqa: B023
        times = list(map(warm_seconds, jobs))
        cost = process_cost([Path(sys.executable).with_name("sepset"), "learn", path, "-o", path.with_suffix(".json")])
        table.add(f"{rows:,}", *map(figure, (*times, *cost)))
    return table


def run():
    logging.getLogger("sepset").setLevel(logging.ERROR)
    frames = {name: sample(name) for name in ("ecoli70", "arth150")}
    with tempfile.TemporaryDirectory() as folder:
        theirs = {
            "ecoli70": bnlearn(frames["ecoli70"], folder, "hc", "fit", "bge", "pc", "boundary"),
            "arth150": bnlearn(frames["arth150"], folder, "hc"),
        }
        return [climbing(frames, theirs), other_jobs(frames["ecoli70"], theirs["ecoli70"], folder), growth(folder)]
