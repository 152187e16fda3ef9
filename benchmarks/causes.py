"""Causal effects beside pyAgrum, and troubleshooting and displays beside plain loops."""

import functools
import itertools
import sys
from functools import partial

import numpy as np

import sepset as ss
from benchmarks.harness import Table, figure, process_cost, ratio, seconds
from sepset.causal import backdoor_sets, identify
from sepset.diagnosis import Display, Question, Repair, Troubleshooter


def _network(arcs: list[tuple[str, str]]) -> ss.Network:
    dag, rng = ss.DAG(arcs), np.random.default_rng(0)
    rows = {name: rng.dirichlet([2, 2], 2 ** len(dag.parents(name))) for name in dag.nodes}
    return ss.Network({name: ss.Table(["a", "b"], rows[name], dag.parents(name)) for name in dag.nodes})


def _chain(length: int) -> list[tuple[str, str]]:
    """Return a chain from X to Y in which every fourth variable is confounded with the next but one."""
    names = ["X", *(f"V{place}" for place in range(1, length)), "Y"]
    hidden = [(f"U{place}", names[place + step]) for place in range(0, length, 4) for step in (0, 2)]
    return [*itertools.pairwise(names), *hidden]


def _pairs(text: str) -> list[tuple[str, str]]:
    return [(arc[0], arc[1]) for arc in text.split()]


GRAPHS = {
    "back door": _pairs("ZX ZA AY XY UA UY"),
    "front door": _pairs("XZ ZY UX UY"),
    "napkin": [*_pairs("WZ ZX XY UW UX"), ("U2", "W"), ("U2", "Y")],
    "confounded chain of 12": _chain(12),
    "confounded chain of 120": _chain(120),
}


def _effect(net: ss.Network, observed: ss.Network, hidden: list[str]) -> list[np.ndarray]:
    found = identify(net.dag, "X", "Y", hidden=hidden)
    return [np.asarray(found.evaluate(observed, {"X": state})) for state in "ab"]


def _observed(net: ss.Network, hidden: list[str]) -> ss.Network:
    """Return the observed variables' distribution. In these graphs, three predecessors screen off the rest."""
    order = [name for name in net.dag.topological_order() if name not in hidden]
    tables = {}
    for place, name in enumerate(order):
        parents = order[max(0, place - 3) : place]
        joint = np.asarray(net.given().joint(*parents, name))
        tables[name] = ss.Table(["a", "b"], joint / joint.sum(-1, keepdims=True), parents)
    return ss.Network(tables)


def _effects() -> Table:
    import pyagrum as gum

    from sepset.formats import to_pyagrum

    table = Table(
        "Causal effects with hidden variables",
        "Identify P(Y | do(X)) and compute it for both states of X. We read a network of the observed variables; "
        "pyAgrum's `causalImpact` reads the same one, told which arcs are not causal. Each answer is "
        "checked against the full model.",
        ["Graph", "sepset, ms", "pyAgrum, ms", "Ratio", "pyAgrum's answer"],
    )
    for name, arcs in GRAPHS.items():
        net = _network(arcs)
        hidden = [variable for variable in net.variables if variable.startswith("U")]
        observed = _observed(net, hidden)
        truth = [np.asarray(net.do({"X": state}).given()["Y"]) for state in "ab"]
        assert np.allclose(_effect(net, observed, hidden), truth)
        ours = seconds(partial(_effect, net, observed, hidden), most=99)
        peer = to_pyagrum(observed)
        model = gum.CausalModel(peer, [(cause, list(net.children(cause))) for cause in hidden], True)
        for arc in set(observed.dag.arcs) - set(net.dag.arcs):
            model.assumeSpurious(*arc)
        impact = partial(gum.causalImpact, model, on="Y", doing="X")
        theirs, answer = seconds(impact, most=99), impact()[1]
        # Its table may keep axes on which the effect does not depend.
        right = all(
            np.allclose(answer[{"X": x, "Y": y}], truth[row][column], atol=1e-6)
            for (row, x), (column, y) in itertools.product(enumerate("ab"), repeat=2)
        )
        table.add(name, figure(ours * 1e3), figure(theirs * 1e3), ratio(theirs / ours), "right" if right else "differs")
    return table


def _doors() -> Table:
    import pyagrum as gum

    from sepset.formats import to_pyagrum

    table = Table(
        "Finding a back-door set",
        "X and Y share some causes, each acting through a chain of two. The peer is pyAgrum's `backDoor`.",
        ["Variables", "sepset, ms", "pyAgrum, ms", "Ratio"],
    )
    for causes in (2, 6):
        rungs = [[(f"A{i}", "X"), (f"A{i}", f"B{i}"), (f"B{i}", "Y")] for i in range(causes)]
        net = _network([("X", "Y"), *itertools.chain(*rungs)])
        model = gum.CausalModel(to_pyagrum(net))
        assert len(backdoor_sets(net, "X", "Y", k=1)[0]) == len(model.backDoor("X", "Y")) == causes
        ours = seconds(partial(backdoor_sets, net, "X", "Y", k=1), most=99)
        theirs = seconds(partial(model.backDoor, "X", "Y"), most=99)
        table.add(str(len(net.variables)), figure(ours * 1e3), figure(theirs * 1e3), ratio(theirs / ours))
    return table


def _device(n_repairs: int, n_questions: int) -> tuple[Troubleshooter, np.ndarray, list]:
    rng = np.random.default_rng(n_repairs)
    faults, prior = [f"f{i}" for i in range(n_repairs)], rng.dirichlet(np.ones(n_repairs))
    fixes = np.maximum(0.9 * np.eye(n_repairs), 0.5 * (rng.random((n_repairs, n_repairs)) < 1.5 / n_repairs))
    costs, yeses = rng.uniform(1, 20, n_repairs), rng.choice([0.05, 0.9], (n_questions, n_repairs))
    repairs = {f"r{i}": Repair(costs[i], dict(zip(faults, row, strict=True))) for i, row in enumerate(fixes)}
    questions = {f"q{i}": Question(1, dict(zip(faults, row, strict=True))) for i, row in enumerate(yeses)}
    steps = [(cost, [1 - row]) for cost, row in zip(costs, fixes, strict=True)] + [(1, [y, 1 - y]) for y in yeses]
    return Troubleshooter(dict(zip(faults, prior, strict=True)), repairs, questions, service_cost=200), prior, steps


def _by_recursion(prior: np.ndarray, steps: list) -> float:
    @functools.cache
    def value(done: frozenset) -> float:
        weights = functools.reduce(np.multiply, (steps[step][1][outcome] for step, outcome in done), prior)
        chance, taken = weights.sum(), {step for step, _ in done}
        later = (
            cost * chance + sum(value(done | {(step, outcome)}) for outcome in range(len(outcomes)))
            for step, (cost, outcomes) in enumerate(steps)
            if step not in taken
        )
        return min([200 * chance, *later])

    return value(frozenset())


def _peak(code: str) -> str:
    return figure(process_cost([sys.executable, "-c", f"from benchmarks.causes import *; {code}"])[1])


def first_step(n_repairs: int, n_questions: int) -> str | None:
    return _device(n_repairs, n_questions)[0].solve().step


def _troubleshooting() -> Table:
    table = Table(
        "Troubleshooting",
        "Solve a random device and give the first step. None of our peers has a troubleshooter, so the baseline is "
        "a memoised recursion over NumPy arrays. The last column is the cost of the look-ahead strategy over the best.",
        ["Repairs, questions", "Method", "sepset, ms", "Baseline, ms", "Ratio", "Peak MB", "Look-ahead's excess"],
    )
    for size in [(6, 2), (10, 3), (14, 3), (16, 5), (20, 8), (200, 8)]:
        problem, prior, steps = _device(*size)
        best = problem.solve()
        ours, baseline = seconds(lambda problem=problem: problem.solve().step), ["not run", ""]
        if size[0] <= 10:
            assert np.isclose(_by_recursion(prior, steps), best.expected_cost)
            theirs = seconds(partial(_by_recursion, prior, steps))
            baseline = [figure(theirs * 1e3), ratio(theirs / ours)]
        excess = (
            f"{problem.solve(method='look-ahead').expected_cost / best.expected_cost - 1:.2%}" if best.exact else ""
        )
        table.add(
            f"{size[0]}, {size[1]}", best.method, figure(ours * 1e3), *baseline, _peak(f"first_step{size}"), excess
        )
    return table


WORTH = np.array([[100, 0, 100], [60, 80, 60]])


def _console(size: int) -> tuple[ss.Network, dict[str, str]]:
    alarms = np.random.default_rng(size).uniform([0.1, 0.3, 0.1], [0.3, 0.6, 0.5], (size, 3))
    gauges = {f"G{i}": ss.Table(["on", "off"], np.stack([p, 1 - p], 1), ["H"]) for i, p in enumerate(alarms)}
    return ss.Network({"H": ss.Table(["ok", "leak", "sensor"], [0.9, 0.04, 0.06]), **gauges}), dict.fromkeys(
        gauges, "on"
    )


def best_screen(net: ss.Network, readings: dict[str, str]):
    return Display(net, "H", {"go": WORTH[0], "stop": WORTH[1]}, delay=0.1).given(readings).best()


def _by_loop(engine, readings: dict[str, str]) -> float:
    def posterior(shown):
        engine.setEvidence({name: readings[name] for name in shown})
        return engine.posterior("H").toarray()

    truth = WORTH @ posterior(readings)
    subsets = (shown for size in range(len(readings) + 1) for shown in itertools.combinations(readings, size))
    return max(truth[np.argmax(WORTH @ posterior(shown))] - 0.1 * len(shown) for shown in subsets)


def screen_of(size: int):
    return best_screen(*_console(size))


def _displays() -> Table:
    import pyagrum as gum

    from sepset.formats import to_pyagrum

    table = Table(
        "The best screen",
        "Choose the readings to show. The baseline asks pyAgrum's junction tree about each subset.",
        ["Readings", "Sure to be best", "sepset, ms", "Baseline, ms", "Ratio", "Peak MB"],
    )
    for size in (6, 12, 20, 120):
        net, readings = _console(size)
        best = best_screen(net, readings)
        ours, baseline = seconds(partial(best_screen, net, readings)), ["not run", ""]
        if size <= 12:
            peer = to_pyagrum(net)
            loop = partial(_by_loop, gum.LazyPropagation(peer), readings)
            assert np.isclose(loop(), best.value)
            theirs = seconds(loop)
            baseline = [figure(theirs * 1e3), ratio(theirs / ours)]
        table.add(str(size), "yes" if best.exact else "no", figure(ours * 1e3), *baseline, _peak(f"screen_of({size})"))
    return table


def run() -> list[Table]:
    import pyagrum as gum

    gum.setNumberOfThreads(1)
    return [_effects(), _doors(), _troubleshooting(), _displays()]
