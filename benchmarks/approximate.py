"""`approximate` on wide models, samplers and loopy propagation beside pyAgrum's, and how every method scales."""

import os
import sys
import time
import tracemalloc
from collections.abc import Callable
from contextlib import nullcontext
from typing import Any
from unittest.mock import patch

import numpy as np
import pyagrum

import sepset as ss
from benchmarks.harness import SHARED, Table, figure, geometric_mean, process_cost, ratio, seconds
from benchmarks.networks import generated, random_findings, unpacked

NETWORKS = ["alarm", "insurance", "hepar2", "water", "andes"]
WIDE = ["Grids_15", "Grids_17", "DBN_13", "linkage_14", "Promedus_19", "relational_4"]
BUDGET = {"seconds": 3, "max_memory": 2**25}
CASES = 6
PEER_SECONDS = 0.5
SCALED = {
    "polytree": {},
    "rejection-sampling": {},
    "likelihood-weighting": {},
    "adaptive-importance-sampling": {},
    "gibbs": {},
    "loopy-belief-propagation": {},
    "search": {"terms": 100},
    "reduction": {},
}
Findings = dict[str, str]


def run() -> list[Table]:
    pyagrum.setNumberOfThreads(1)
    pyagrum.initRandom(1)
    small_blocks = "`block_cells=1`, so that only the variables of one table with zeros share a block"
    return [
        wide(),
        samplers("Likelihood weighting", pyagrum.WeightedSampling, [("", {"method": "likelihood-weighting"})]),
        samplers(
            "Gibbs sampling",
            pyagrum.GibbsSampling,
            [("", {"method": "gibbs"}), (small_blocks, {"method": "gibbs", "block_cells": 1})],
        ),
        loopy(),
        scaling(),
    ]


def wide() -> Table:
    table = Table(
        "One estimate for wide models",
        "The mean total variation from the exact marginals, after 3 s on one thread. `approximate` has 32 MB. Where it "
        "is exact, it is run again with the exact engine switched off; the later columns describe that estimate. "
        "Memory is the peak of a further run. relational_4 has no known answer.",
        ["Model", "Gibbs", "`approximate`", "Its estimate", "Reliable", "Worst error, in standard errors", "s", "MB"],
    )
    means = []
    with patch.dict(os.environ, SEPSET_THREADS="1"):
        for name in WIDE:
            field = ss.load(SHARED / "wide" / f"{name}.uai.gz")
            offered, _ = timed_case(field, estimating=False)
            case, spent = timed_case(field, estimating=True)
            tracemalloc.start()
            timed_case(field, estimating=True)
            peak = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
            distances, worst = ["", "", ""], ""
            if name != "relational_4":
                exact = field.given(field.annotations.findings)
                gibbs = exact.given(method="gibbs", seconds=BUDGET["seconds"])
                means.append([mean_distance(own, exact) for own in (gibbs, offered, case)])
                distances = [f"{distance:.4f}" for distance in means[-1]]
                distances[1] = "exact" if offered.exact else distances[1]
                worst = f"{worst_score(case, exact):.1f}"
            reliable = "yes" if case.accuracy.reliable else "no"
            table.add(name, *distances, reliable, worst, f"{spent:.2f}", f"{peak / 2**20:.0f}")
    table.summary = "Means: {:.4f} for Gibbs, {:.4f} for `approximate`, and {:.4f} for its estimate alone.".format(
        *np.mean(means, axis=0)
    )
    return table


def timed_case(field: ss.MarkovField, estimating: bool) -> tuple[ss.Case, float]:
    """Return a case whose marginals `approximate` has found, and the seconds that this took."""
    refusing = patch("sepset.engine.junction_tree.engine.JunctionTree.answer", side_effect=ss.TooLargeError("Off."))
    with refusing if estimating else nullcontext():
        start = time.perf_counter()
        case = field.given(field.annotations.findings, method="approximate", **BUDGET)
        case.marginals()
        return case, time.perf_counter() - start


def mean_distance(case: ss.Case, exact: ss.Case) -> float:
    truth = exact.marginals()
    return float(np.mean([marginal.distance(truth[name]) for name, marginal in case.marginals().items()]))


def worst_score(case: ss.Case, exact: ss.Case) -> float:
    truth = exact.marginals()
    return max(
        abs(marginal[state] - truth[name][state]) / error
        for name, marginal in case.marginals().items()
        for state, error in marginal.standard_errors.items()
        if error
    )


def ours(net: ss.Network, findings: Findings, **options: Any) -> np.ndarray:
    marginals = net.given(findings, **options).marginals()
    return np.concatenate([np.asarray(marginals[name]) for name in net.variables if name not in findings])


def theirs(engine: Any, net: ss.Network, findings: Findings) -> np.ndarray:
    engine.setEvidence({name: net.states(name).index(state) for name, state in findings.items()})
    engine.makeInference()
    return np.concatenate([engine.posterior(name).toarray() for name in net.variables if name not in findings])


def measured(net: ss.Network, answer: Callable[[Findings], np.ndarray]) -> tuple[float, float]:
    """Return the mean seconds of an answer, and its root mean square error against the exact marginals."""
    spent, squares = 0.0, []
    for findings in random_findings(net, CASES):
        start = time.perf_counter()
        found = answer(findings)
        spent += time.perf_counter() - start
        squares.append(np.mean((found - ours(net, findings)) ** 2))
    return spent / CASES, float(np.sqrt(np.mean(squares)))


def samplers(title: str, peer_kind: Any, variants: list[tuple[str, dict[str, Any]]]) -> Table:
    table = Table(
        title,
        f"All marginals, for {CASES} cases with a fifth of the variables observed. pyAgrum samples for "
        f"{PEER_SECONDS} s a case. sepset's samples double, from 1,000, until its root mean square error is no "
        "larger; its time includes all setting up."
        + "".join(f" Rows marked * have {note}." for note, _ in variants if note),
        ["Network", "pyAgrum, ms", "pyAgrum, error", "sepset, ms", "sepset, error", "sepset, samples", "Ratio"],
    )
    ratios: dict[str, list[float]] = {note: [] for note, _ in variants}
    for name in NETWORKS:
        net, peer = ss.load(unpacked(name)), pyagrum.loadBN(str(unpacked(name)))

        def peer_answer(findings: Findings, net: ss.Network = net, peer: Any = peer) -> np.ndarray:
            engine = peer_kind(peer)
            engine.setEpsilon(1e-300)
            engine.setMinEpsilonRate(1e-300)
            engine.setMaxTime(PEER_SECONDS)
            return theirs(engine, net, findings)

        peer_time, peer_error = measured(net, peer_answer)
        for note, options in variants:
            ours(net, random_findings(net, 1)[0], **options, samples=100)
            for samples in (1000 * 2**power for power in range(11)):
                spent, error = measured(net, lambda found, n=net, s=samples, o=options: ours(n, found, samples=s, **o))
                if error <= peer_error:
                    break
            else:
                raise AssertionError(f"{title} on {name} stays less accurate than pyAgrum's.")
            ratios[note].append(peer_time / spent)
            times = figure(peer_time * 1e3), figure(peer_error), figure(spent * 1e3), figure(error)
            table.add(name + " *" * bool(note), *times, f"{samples:,}", ratio(peer_time / spent))
    means = [f"{ratio(geometric_mean(own))}{' for rows marked *' * bool(note)}" for note, own in ratios.items()]
    table.summary = f"Geometric mean: {'; '.join(means)}. The target is 10x."
    return table


def loopy() -> Table:
    table = Table(
        "Loopy belief propagation",
        "The same cases, with each library's default rule for stopping. Errors are against the exact marginals.",
        ["Network", "pyAgrum, ms", "pyAgrum, error", "sepset, ms", "sepset, error", "Ratio"],
    )
    ratios = []
    for name in NETWORKS:
        net, peer = ss.load(unpacked(name)), pyagrum.loadBN(str(unpacked(name)))
        ours(net, {}, method="loopy-belief-propagation")
        peer_time, peer_error = measured(net, lambda e, n=net, p=peer: theirs(pyagrum.LoopyBeliefPropagation(p), n, e))
        spent, error = measured(net, lambda e, n=net: ours(n, e, method="loopy-belief-propagation"))
        ratios.append(peer_time / spent)
        table.add(name, *map(figure, (peer_time * 1e3, peer_error, spent * 1e3, error)), ratio(ratios[-1]))
    table.summary = f"Geometric mean: {ratio(geometric_mean(ratios))}."
    return table


def problem(method: str, size: int) -> Callable[[], object]:
    """Return a run of a method on a generated network with five findings."""
    net = generated("chain" if method == "polytree" else "ladder", size)
    findings = {f"V{size * fifth // 5 - 1}": "a" for fifth in range(1, 6)}
    return lambda: net.given(findings, method=method, **SCALED[method]).marginals()


def scaling() -> Table:
    table = Table(
        "Size, memory and threads",
        "All marginals of a generated network with five findings: a ladder, or a chain for `polytree`. Options are the "
        "defaults, except 100 terms for `search`. Memory is the peak of the whole process at the larger size. The gain "
        "from a second thread is for samplers, with 200,000 samples at the smaller size.",
        ["Method", "1,000 variables, ms", "10,000 variables, ms", "Growth", "MB", "Two threads"],
    )
    for method in SCALED:
        problem(method, 10)()
        small, large = (seconds(problem(method, size)) for size in (1000, 10_000))
        script = f"from benchmarks.approximate import problem; problem({method!r}, 10_000)()"
        gain = ""
        if "sampling" in method or method in ("likelihood-weighting", "gibbs"):
            times = []
            for threads in ("1", "2"):
                with patch.dict(os.environ, SEPSET_THREADS=threads), patch.dict(SCALED[method], samples=200_000):
                    times.append(seconds(problem(method, 1000), budget=0.5))
            gain = ratio(times[0] / times[1])
        peak = process_cost([sys.executable, "-c", script])[1]
        table.add(f"`{method}`", figure(small * 1e3), figure(large * 1e3), ratio(large / small), f"{peak:,.0f}", gain)
    return table
