"""Effects from data: the coverage of the intervals, published studies beside DoWhy, and growth with the rows.

DoWhy holds SciPy back, so DOWHY_PYTHON may name the Python of another environment that has it.
"""

import json
import logging
import os
import subprocess
import sys
import time
import tracemalloc
from functools import partial
from pathlib import Path

import numpy as np

import sepset as ss
from benchmarks.harness import SHARED, Table, all_cores, figure, ratio, seconds, share_held
from tests.support.studies import STUDIES, curves

ROWS = 1000
DOWHY = """
import json, logging, sys, time, warnings
import networkx, pandas
from dowhy import CausalModel
warnings.simplefilter("ignore"); logging.disable()
path, arcs, treatment, outcome, method = json.loads(sys.argv[1])
rows, start = pandas.read_csv(path), time.process_time()
model = CausalModel(rows, treatment, outcome, graph=networkx.DiGraph(arcs))
estimand = model.identify_effect()
found = model.estimate_effect(estimand, method_name=method, confidence_intervals=True, effect_modifiers=[])
print(json.dumps([float(found.value), time.process_time() - start]))
"""


def _cpu_seconds(work):
    work()
    start = time.process_time()
    return work(), time.process_time() - start


def _trial_of(simulate, seed):
    """Return whether the interval holds the truth, the estimate's error, and its standard error."""
    study = simulate(np.random.default_rng(seed), ROWS)
    found = study.estimate()
    return found.interval[0] <= study.truth <= found.interval[1], found.difference - study.truth, found.standard_error


def coverage(trials: int) -> Table:
    table = Table(
        "Confidence intervals of effects",
        f"{trials} simulated studies of {ROWS:,} rows each, with non-linear confounding (`tests/support/studies.py`). "
        "The target is 92 to 98%.",
        ["Study", "95% intervals cover", "Bias", "Standard deviation", "Mean standard error"],
    )
    everything = []
    with all_cores() as pool:
        for simulate in STUDIES:
            found = pool.map(partial(_trial_of, simulate), range(1000, 1000 + trials))
            holds, errors, standard_errors = zip(*found, strict=True)
            figures = np.mean(errors), np.std(errors), np.mean(standard_errors)
            table.add(simulate.__name__.replace("_", " "), share_held(holds), *(f"{one:.3f}" for one in figures))
            everything += holds
    table.summary = f"In all, {share_held(everything)}."
    return table


def published(folder: Path) -> Table:
    table = Table(
        "Published studies",
        "CPU time from a frame and a graph to an estimate with its interval. DoWhy's models are linear. Its intervals "
        "are bootstrapped, as by default, but for plain regression, which has a formula and is not doubly robust.",
        ["Study", "sepset", "ms", "DoWhy's method", "DoWhy", "DoWhy takes"],
    )
    adjusting = ["backdoor.doubly_robust", "backdoor.propensity_score_weighting", "backdoor.linear_regression"]
    for name, treatment, outcome, methods in [
        ("nhefs.csv", "qsmk", "wt82_71", adjusting),
        ("lalonde-trial.csv", "treat", "re78", adjusting),
        ("card-schooling.csv", "educ", "lwage", ["iv.instrumental_variable"]),
    ]:
        rows = ss.read_table(folder / name)
        causes = rows.drop(treatment, outcome).columns if methods is adjusting else ["U"]
        arcs = [(treatment, outcome), *((cause, end) for cause in causes for end in (treatment, outcome))]
        arcs += [] if methods is adjusting else [("nearc4", treatment)]
        asked = rows, ss.DAG(arcs), treatment, outcome
        found, own = _cpu_seconds(lambda asked=asked: ss.causal.estimate_effect(*asked))
        ours = "{:.4g} ({:.4g} to {:.4g})".format(found.difference, *found.interval)
        for method in methods:
            job = json.dumps([str(folder / name), arcs, treatment, outcome, method])
            output = subprocess.check_output([os.environ.get("DOWHY_PYTHON", sys.executable), "-c", DOWHY, job])
            value, theirs = json.loads(output.splitlines()[-1])
            table.add(name, ours, figure(own * 1000), method.partition(".")[2], f"{value:.4g}", ratio(theirs / own))
    return table


def growth() -> Table:
    table = Table("Growth", "Four continuous confounders.", ["Rows", "Seconds", "Peak MB", "Error, in standard errors"])
    for rows in 10_000, 100_000, 1_000_000:
        study = curves(np.random.default_rng(0), rows)
        tracemalloc.start()
        start, found = time.process_time(), study.estimate()
        taken, peak = time.process_time() - start, tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        if rows < 1_000_000:  # Tracing slows a short call, and hardly a long one.
            taken = seconds(study.estimate, most=1)
        error = (found.difference - study.truth) / found.standard_error
        table.add(f"{rows:,}", figure(taken), figure(peak / 1e6), f"{error:.1f}")
    return table


def run() -> list[Table]:
    logging.getLogger("sepset").setLevel(logging.ERROR)
    return [published(SHARED / "data"), growth()]
