"""Exact answers on wide models of the UAI competitions: beside the last release and cotengra, and on two threads."""

import io
import json
import math
import multiprocessing
import os
import subprocess
import sys
import tarfile
import tempfile
import time
from pathlib import Path

import numpy as np

import sepset as ss
from benchmarks.hard_models import spin_glass
from benchmarks.harness import SHARED, Table, figure, geometric_mean, ratio
from sepset.engine.junction_tree.plan import flags
from sepset.engine.pruning import reduce

RELEASE = "45d58cd"
LOG10_Z = {
    "Grids_15": 291.7327,
    "linkage_14": -30.7614,
    "DBN_13": 66.5538,
    "ObjectDetection_13": -70.3557,
    "Promedus_19": -4.3446,
    "linkage_13": -76.0389,
    "linkage_12": -69.7017,
    "linkage_20": -64.2292,
}
COTENGRA_TRIES, COTENGRA_SECONDS = 8, 5
# The small grid loads the compiled code. `getrusage` would report the parent's peak, so the peak is read from /proc.
ALL_MARGINALS = """
import json, re, sys, time, sepset as ss
def grid(side):
    pairs = [(v, v + step) for v in range(side**2) for step in (1, side) if v + step < side**2]
    factors = [ss.Factor([str(a), str(b)], [[2, 1], [1, 3]]) for a, b in pairs]
    return ss.MarkovField({str(v): ["0", "1"] for v in range(side**2)}, factors)
grid(17).given().marginals()
model = ss.load(sys.argv[1])
start = time.perf_counter()
try:
    case = model.given(model.annotations.findings)
    case.marginals()
except ss.TooLargeError:
    sys.exit(print("null"))
seconds = time.perf_counter() - start
peak = int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) / 1024
print(json.dumps([seconds, peak, case.log_partition]))
"""


def run() -> list[Table]:
    spin_glass(23, 1).given().marginals()  # Compiles every kernel.
    return [all_marginals(), weight_of_evidence(), two_threads()]


def path_of(name: str) -> Path:
    return SHARED / "wide" / f"{name}.uai.gz"


def check(name: str, log_weight: float) -> None:
    np.testing.assert_allclose(log_weight / math.log(10), LOG10_Z[name], rtol=0, atol=1e-4)


def in_a_process(name: str, **environment: str) -> tuple[float, float] | None:
    """Return the seconds and the peak MB of all marginals, or None if they are refused."""
    command = [sys.executable, "-c", ALL_MARGINALS, str(path_of(name))]
    found = json.loads(subprocess.check_output(command, env=os.environ | environment))
    if found is None:
        return None
    check(name, found[2])
    return found[0], found[1]


def all_marginals() -> Table:
    table = Table(
        "All marginals of wide models",
        "Seconds for every marginal under the model's findings, planning included, and the peak memory of the whole "
        f"process. The release {RELEASE} runs beside it, from this repository's history. Both have the default limits.",
        ["Model", "sepset, s", f"{RELEASE}, s", "Ratio", "sepset, MB", f"{RELEASE}, MB"],
    )
    faster, smaller = [], []
    with tempfile.TemporaryDirectory() as folder:
        archive = subprocess.check_output(["git", "archive", RELEASE, "src"], cwd=Path(__file__).parent.parent)
        with tarfile.open(fileobj=io.BytesIO(archive)) as files:
            files.extractall(folder, filter="data")
        release = os.pathsep.join(filter(None, [str(Path(folder, "src")), os.environ.get("PYTHONPATH")]))
        in_a_process("Promedus_19", PYTHONPATH=release)
        for name in LOG10_Z:
            (seconds, peak), before = in_a_process(name), in_a_process(name, PYTHONPATH=release)
            if before is None:
                table.add(name, figure(seconds), "refused", "", figure(peak), "")
                continue
            faster.append(before[0] / seconds)
            smaller.append(before[1] / peak)
            table.add(name, figure(seconds), figure(before[0]), ratio(faster[-1]), figure(peak), figure(before[1]))
    table.summary = (
        f"Geometric mean where both answer: **{ratio(geometric_mean(faster))}** as fast, "
        f"in {ratio(geometric_mean(smaller))} less memory (least {ratio(min(smaller))})."
    )
    return table


def load_cotengra() -> None:
    import cotengra  # noqa: F401


def cotengra_seconds(name: str) -> tuple[float, float]:
    """Return the time that cotengra takes to plan, and to contract, the factors that arc consistency leaves."""
    import cotengra

    model = ss.load(path_of(name))
    graph, places = model.factor_graph, {variable: place for place, variable in enumerate(model.variables)}
    first_state = graph.structure.first_state
    evidence = graph.observing(
        [first_state[places[variable]] + int(state) for variable, state in model.annotations.findings.items()]
    )
    problem = reduce(graph, evidence, flags(graph, None))
    live = [problem.live[first : first + count] for first, count in zip(first_state, problem.counts, strict=False)]
    inputs, arrays, constant = [], [], 0.0
    for factor, scope in enumerate(graph.scopes):
        table = graph.table(factor).reshape(graph.structure.sizes[list(scope)])[np.ix_(*(live[v] for v in scope))]
        if table.size == 1:
            constant += math.log(table.item())
        else:
            inputs.append([cotengra.get_symbol(variable) for variable in scope if len(live[variable]) > 1])
            arrays.append(table.squeeze())
    sizes = {cotengra.get_symbol(variable): len(states) for variable, states in enumerate(live) if len(states) > 1}
    start = time.perf_counter()
    planner = cotengra.HyperOptimizer(
        methods=["greedy", "kahypar"],
        max_repeats=COTENGRA_TRIES,
        minimize="combo",
        reconf_opts={},
        slicing_opts={"target_size": 2**26},
        parallel=False,
    )
    tree = planner.search(inputs, [], sizes)
    planned = time.perf_counter()
    mantissa, exponent = tree.contract(arrays, strip_exponent=True)
    done = time.perf_counter()
    check(name, constant + math.log(mantissa) + exponent * math.log(10))
    return planned - start, done - planned


def weight_of_evidence() -> Table:
    table = Table(
        "The weight of evidence",
        f"Seconds for `case.log_partition`, planning included. cotengra plans with {COTENGRA_TRIES} tries of greedy "
        "and KaHyPar, with subtrees reconfigured and slices of 2²⁶ cells, on the factors that arc consistency leaves. "
        f"It then contracts with NumPy, and is stopped after {COTENGRA_SECONDS} s in all.",
        ["Model", "sepset", "cotengra, planning", "cotengra, contracting", "Ratio to both"],
    )
    ratios = []
    for name in LOG10_Z:
        model = ss.load(path_of(name))
        start = time.perf_counter()
        check(name, model.given(model.annotations.findings).log_partition)
        seconds = time.perf_counter() - start
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            pool.apply(load_cotengra)
            try:
                planning, contracting = pool.apply_async(cotengra_seconds, [name]).get(COTENGRA_SECONDS + 1)
            except multiprocessing.TimeoutError:  # The further second was for loading the model.
                ratios.append(COTENGRA_SECONDS / seconds)
                table.add(name, figure(seconds), "stopped", "", f"over {ratio(ratios[-1])}")
                continue
        ratios.append((planning + contracting) / seconds)
        table.add(name, figure(seconds), figure(planning), figure(contracting), ratio(ratios[-1]))
    table.summary = f"Geometric mean: over **{ratio(geometric_mean(ratios))}** cotengra (least {ratio(min(ratios))})."
    return table


def two_threads() -> Table:
    table = Table(
        "Two threads",
        "Seconds for all marginals, planning included: the best of two runs. The answers are equal to the last bit.",
        ["Model", "One thread", "Two threads", "Ratio"],
    )
    models = {
        "Grid of 24 by 24": spin_glass(24, 1),
        "Grid of 25 by 25": spin_glass(25, 1),
        "pdb1gdv": ss.load(path_of("pdb1gdv")),
    }
    for name, model in models.items():
        times, answers = {"1": [], "2": []}, set()
        for threads in "1212":
            os.environ["SEPSET_THREADS"] = threads
            start = time.perf_counter()
            marginals = model.given().marginals()
            times[threads].append(time.perf_counter() - start)
            answers.add(np.concatenate([np.asarray(marginal) for marginal in marginals.values()]).tobytes())
        assert len(answers) == 1
        one, two = min(times["1"]), min(times["2"])
        table.add(name, figure(one), figure(two), ratio(one / two))
    os.environ["SEPSET_THREADS"] = "1"
    return table
