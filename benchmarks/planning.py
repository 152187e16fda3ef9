"""Planning over time: a controller's turn beside pyAgrum, how it grows, and the tutor."""

import math
import sys
import tempfile
import time
import tracemalloc

import numpy as np

import sepset as ss
from benchmarks.decisions import peer_solver
from benchmarks.harness import Table, all_cores, figure, geometric_mean, process_cost, ratio, seconds
from examples.tutor.model import tutor_model
from examples.tutor.problems import PROBLEMS
from examples.tutor.trial import CLASSES, TURNS, compare

STUDENTS = 400


def machines(count: int, states: int) -> ss.DynamicDecisionNetwork:
    """Random hidden chains under one decision. One reading a step depends on them all."""
    random, levels = np.random.default_rng(0), [f"s{state}" for state in range(states)]
    chains = [f"M{number}" for number in range(count)]
    first, later = {"Act": ss.Decision(["a", "b", "c"])}, {}
    for name in chains:
        first[name] = ss.Table(levels, random.dirichlet(np.ones(states), 3), ["Act"])
        later[name] = ss.Table(levels, random.dirichlet(np.ones(states) / 2, (3, states)), ["Act", ss.previous(name)])
        first[f"U{name}"] = ss.Utility(random.normal(size=(3, states)), ["Act", name])
    first["Reading"] = ss.Table(["lo", "hi"], random.dirichlet([1, 1], states**count), chains)
    return ss.DynamicDecisionNetwork(first, later, observed="Reading", discount=0.95)


def turns(controller: ss.temporal.Controller, count: int) -> None:
    for reading in np.random.default_rng(controller.step).choice(["lo", "hi"], count).tolist():
        controller.act()
        controller.update({"Reading": reading})


def beside_pyagrum() -> Table:
    table = Table(
        "Looking ahead",
        "Milliseconds. A turn is decide, act, observe and update, in a running controller. pyAgrum has no dynamic "
        "decision networks, so it only solves the same horizon, from a diagram unrolled for it; the utilities agree "
        "to 1e-5. The last column is `solve(horizon)`, which also unrolls and plans.",
        ["Model", "Horizon", "A turn", "pyAgrum", "Ratio", "Unroll and solve"],
    )
    ratios = []
    for count, states, horizon in ((1, 3, 2), (1, 3, 4), (1, 30, 3), (3, 3, 3), (5, 2, 4), (1, 3, 6)):
        model = machines(count, states)
        with tempfile.TemporaryDirectory() as folder:
            peer = peer_solver(model.unroll(horizon), folder)
        controller = model.controller(horizon)
        assert math.isclose(peer(), controller.expected_utility, rel_tol=1e-5, abs_tol=1e-5)
        turns(controller, 4)
        ours, theirs = seconds(lambda c=controller: turns(c, 20), 0.3) / 20, seconds(peer, 0.3, 49)
        whole = seconds(lambda model=model, horizon=horizon: model.solve(horizon), 0.2)
        ratios.append(theirs / ours)
        times = figure(1e3 * ours), figure(1e3 * theirs), ratio(ratios[-1]), figure(1e3 * whole)
        table.add(f"{count} hidden, of {states} states", str(horizon), *times)
    table.summary = f"Geometric mean: {ratio(geometric_mean(ratios))} pyAgrum; the least is {ratio(min(ratios))}."
    return table


def growth() -> Table:
    table = Table(
        "A controller as it runs",
        "Three hidden variables of three states, a horizon of 3, and the peak memory of the whole process.",
        ["Turns", "ms a turn", "Peak MB"],
    )
    for count in (300, 3000):
        code = f"from benchmarks.planning import *; turns(machines(3, 3).controller(3), {count})"
        turns(controller := machines(3, 3).controller(3), 4)
        start = time.perf_counter()
        turns(controller, count)
        elapsed = time.perf_counter() - start
        table.add(f"{count:,}", figure(1e3 * elapsed / count), figure(process_cost([sys.executable, "-c", code])[1]))
    return table


def tutor_turns() -> Table:
    table = Table(
        "The tutor's turn",
        "Milliseconds to decide, act, observe and update, over a lesson in which each step is first answered wrongly. "
        "The first lesson also makes the plans, which later ones use again.",
        [
            "Problem",
            "Horizon",
            "First lesson, slowest turn",
            "Later lessons, mean",
            "Later lessons, slowest",
            "First search, MB",
        ],
    )
    for name, horizon in (("calculus", 1), ("calculus", 2), ("calculus", 3), ("reading", 2), ("reading", 4)):
        problem = PROBLEMS[name]
        model, lessons = tutor_model(problem), []
        for _ in range(2):
            tutor, times = model.controller(horizon), []
            for action in (f"{outcome}: {step}" for step in problem.steps for outcome in ("wrong", "right")):
                start = time.perf_counter()
                tutor.act()
                tutor.update({"Student": action})
                times.append(1e3 * (time.perf_counter() - start))
            lessons.append(times)
        tracemalloc.start()
        model.controller(horizon).decide()
        peak = tracemalloc.get_traced_memory()[1] / 2**20
        tracemalloc.stop()
        table.add(name, str(horizon), *map(figure, (max(lessons[0]), np.mean(lessons[1]), max(lessons[1]), peak)))
    return table


def _trial(name: str, population: str) -> list[str]:
    results = compare(PROBLEMS[name], STUDENTS, seed=1, population=CLASSES[population])
    return [name, population, *map(str, (results["tutor"].utility, results["fixed"].lead, results["random"].lead))]


def tutor_trial() -> Table:
    table = Table(
        "The tutor on simulated students",
        f"Total utility over {TURNS} turns with a horizon of 2, for {STUDENTS} students, with 95% intervals. "
        "Leads are paired, student by student. The weaker class is not as the tutor believes. All numbers in the "
        "students and the utilities are made up, so this says nothing of real learning.",
        ["Problem", "Students", "Tutor", "Lead over fixed", "Lead over random"],
    )
    trials = [(name, population) for name in PROBLEMS for population in ("as modelled", "weaker")]
    with all_cores() as pool:
        for cells in pool.map(_trial, *zip(*trials, strict=True)):
            table.add(*cells)
    return table


def run() -> list[Table]:
    return [beside_pyagrum(), growth(), tutor_turns(), tutor_trial()]
