"""Exact inference: all marginals, the first answer of a fresh process, and growth with size."""

import os
import statistics
import sys
import tempfile
import time
import tracemalloc
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import pyagrum

import sepset as ss
from benchmarks.circuits import COMPILE_SECONDS, RETRY, TOO_LARGE, circuit_seconds
from benchmarks.harness import Table, figure, geometric_mean, process_cost, ratio, seconds, timed
from benchmarks.networks import generated, random_findings, unpacked

NETWORKS = "alarm hepar2 pathfinder andes pigs water mildew barley diabetes link munin1 munin2".split()  # noqa: SIM905
QUERIES = 200
PEER_SECONDS = 1.5
PYAGRUM_SCRIPT = """
import sys, pyagrum
net = pyagrum.loadBN(sys.argv[1])
engine = pyagrum.LazyPropagation(net)
engine.setEvidence(dict(finding.split("=") for finding in sys.argv[2:]))
engine.makeInference()
print({name: engine.posterior(name).tolist() for name in net.names()}, engine.evidenceProbability())
"""


def run() -> list[Table]:
    pyagrum.setNumberOfThreads(1)
    return [all_marginals(), first_answer(), growth()]


def ours(net: ss.Network, findings: dict[str, str]) -> list[np.ndarray]:
    marginals = net.given(findings).marginals()
    return [np.asarray(marginals[name]) for name in net.variables]


def theirs(engine, names: Sequence[str], findings: dict[str, str]) -> list:
    engine.setEvidence(findings)
    engine.makeInference()
    return [engine.posterior(name) for name in names]


def mean_seconds(answer: Callable, queries: Sequence, budget: float = PEER_SECONDS) -> tuple[float, int]:
    """Return the mean time over as many of the queries as fit the budget, and their number."""
    start, done = time.perf_counter(), 0
    while done < len(queries) and time.perf_counter() - start <= budget:
        answer(queries[done])
        done += 1
    return (time.perf_counter() - start) / done, done


def peak_megabytes(work: Callable[[], object]) -> float:
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1] / 1e6
    finally:
        tracemalloc.stop()


def all_marginals() -> Table:
    table = Table(
        "All marginals",
        "Mean milliseconds for `net.given(findings).marginals()` and reading every marginal as an array, with another "
        f"random fifth of the variables observed each time. pyAgrum's is the faster of its two engines, on as many of "
        f"the {QUERIES} queries as it answers in {PEER_SECONDS} s; the ratio to it is over those same queries. "
        f"compiled-knowledge runs LLVM circuits, and gets {COMPILE_SECONDS} s to compile them. Where it is not run, "
        f"version 4.2.7 ran out of that time when last tried; `{RETRY}=1` tries again. "
        "Memory is sepset's peak for one query.",
        ["Network", "sepset", "pyAgrum", "Ratio", "compiled-knowledge", "Ratio", "sepset, MB"],
    )
    to_agrum, to_circuits = [], []
    for name in NETWORKS:
        net, peer = ss.load(unpacked(name)), pyagrum.loadBN(str(unpacked(name)))
        queries = random_findings(net, QUERIES)
        expected = np.concatenate(ours(net, queries[0]))
        timings = []
        for kind in (pyagrum.LazyPropagation, pyagrum.ShaferShenoyInference):
            answer = partial(theirs, kind(peer), net.variables)
            np.testing.assert_allclose(np.concatenate([p.toarray() for p in answer(queries[0])]), expected, atol=1e-5)
            timings.append(mean_seconds(answer, queries[1:]))
        agrum, done = min(timings)
        same, mine = (
            statistics.median(mean_seconds(partial(ours, net), some)[0] for _ in range(3))
            for some in (queries[1 : done + 1], queries)
        )
        to_agrum.append(agrum / same)
        if name in TOO_LARGE and not os.environ.get(RETRY):
            compiled = ["not run", ""]
        elif sys.version_info < (3, 12):
            compiled = ["needs Python 3.12", ""]
        elif (found := circuit_seconds(net, queries)) is None:
            compiled = ["out of time", ""]
        else:
            np.testing.assert_allclose(found[1], expected, atol=1e-9)
            to_circuits.append(found[0] / mine)
            compiled = [figure(found[0] * 1e3), ratio(to_circuits[-1])]
        memory = peak_megabytes(partial(ours, net, queries[0]))
        table.add(name, figure(mine * 1e3), figure(agrum * 1e3), ratio(to_agrum[-1]), *compiled, figure(memory))
    table.summary = f"Geometric mean: **{ratio(geometric_mean(to_agrum))}** pyAgrum (least {ratio(min(to_agrum))})"
    table.summary += (
        f" and **{ratio(geometric_mean(to_circuits))}** compiled-knowledge, where it ran." if to_circuits else "."
    )
    return table


def first_answer() -> Table:
    table = Table(
        "First answer",
        "A whole process that loads a network, enters two findings and prints every marginal: `sepset query`, beside a "
        "pyAgrum script. Small questions run uncompiled. Larger ones compile once, and load that code from then on.",
        ["Network", "Compile cache", "sepset, s", "pyAgrum, s", "Time against pyAgrum", "sepset, MB", "pyAgrum, MB"],
    )
    command = Path(sys.executable).with_name("sepset")
    for name, cold in (("alarm", True), ("hepar2", True), ("munin2", True), ("munin2", False), ("barley", False)):
        findings = [f"{k}={v}" for k, v in list(random_findings(ss.load(unpacked(name)), 1)[0].items())[:2]]
        query = [command, "query", unpacked(name), *(f"--given={finding}" for finding in findings)]
        runs = []
        while len(runs) < 5 and sum(run[0] for run in runs) < 5:
            with tempfile.TemporaryDirectory() as empty:
                runs.append(process_cost(query, **({"NUMBA_CACHE_DIR": empty} if cold else {})))
        script = [sys.executable, "-c", PYAGRUM_SCRIPT, unpacked(name), *findings]
        mine, peer = statistics.median_low(runs), statistics.median_low(process_cost(script) for _ in range(5))
        cells = [figure(mine[0]), figure(peer[0]), ratio(mine[0] / peer[0]), figure(mine[1]), figure(peer[1])]
        table.add(name, "empty" if cold else "filled", *cells)
    return table


def growth() -> Table:
    table = Table(
        "Growth with size",
        "Generated networks with a fifth of the variables observed: the first query, which plans, and a later one.",
        ["Shape", "Variables", "Building, ms", "First query, ms", "Later query, ms", "First query, MB"],
    )
    for shape in ("chain", "star", "ladder"):
        for size in (10_000, 100_000):
            tables = generated(shape, size).distributions
            fresh = {name: ss.Table(local.states, local.rows, local.parents) for name, local in tables.items()}
            net, building = timed(partial(ss.Network, fresh))
            findings = dict.fromkeys(net.variables[1::5], "a")
            first, later = (seconds(partial(ours, net, findings), most=most) for most in (1, 5))
            memory = peak_megabytes(partial(ours, ss.Network(tables), findings))
            table.add(shape, f"{size:,}", *(figure(time * 1e3) for time in (building, first, later)), figure(memory))
    return table
