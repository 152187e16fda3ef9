"""How often credible intervals hold the truth, and what intervals and curves cost.

`python -m benchmarks.intervals TRIALS [WORD ...]` runs only the studies of coverage whose names have one of the words.
"""

import logging
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import polars as pl

import sepset as ss
from benchmarks.harness import Table, all_cores, figure, ratio, share_held
from benchmarks.networks import unpacked
from sepset.learning import credible_intervals, evaluate, marginal_intervals, random_network

Random = np.random.Generator
QUICK = ("Tables", "Asia")  # These studies get four times the trials.
DRAWS = 79  # The 2nd and the 78th of these hold 95% on average. More draws only make the ends steadier.
YES_NO = ["yes", "no"]


def tables(random: Random) -> ss.Network:
    return random_network(7, max_states=3, arc_probability=0.35, seed=int(random.integers(2**31)))


def gaussians(random: Random) -> ss.Network:
    nodes: dict[str, Any] = {"S": ss.Table(YES_NO, random.dirichlet([5, 5]))}
    for name in "ABCD":
        slopes = {parent: random.normal() for parent in list(nodes)[1:] if random.random() < 0.6}
        switched = random.random() < 0.4
        nodes[name] = ss.Gaussian(
            random.normal(size=2 if switched else None), random.uniform(0.5, 2), slopes, ["S"] * switched
        )
    return ss.Network(nodes)


def regressions(random: Random) -> ss.Network:
    """Return a number that causes a state, and both a further number, with a bend or a skew."""
    bend = dict(zip((-3, 0, 3), random.normal(0, 0.7, 3).tolist(), strict=True))
    family: Any = str(random.choice(["normal", "gamma"]))
    return ss.Network(
        {
            "X": ss.Gaussian(0, 1),
            "T": ss.Softmax(YES_NO, [0, random.normal(0, 0.5)], {"X": [0, random.normal()]}),
            "Y": ss.Regression(1, {"X": bend, "T": {"yes": random.normal(0, 0.5)}}, spread=0.5, family=family),
        }
    )


def latent_classes(random: Random) -> ss.Network:
    signs = {name: ss.Table(YES_NO, [random.dirichlet([16, 4]), random.dirichlet([4, 16])], ["H"]) for name in "ABCD"}
    return ss.Network({"H": ss.Table(YES_NO, random.dirichlet([10, 10])), **signs})


def noisy_or(random: Random) -> ss.Network:
    causes = {name: ss.Table(YES_NO, random.dirichlet([4, 6])) for name in "ABC"}
    return ss.Network(causes | {"D": ss.NoisyOr({name: ("yes", random.uniform(0.2, 0.8)) for name in causes}, 0.1)})


def with_holes(rows: pl.DataFrame, share: float, random: Random) -> pl.DataFrame:
    return rows.with_columns(pl.when(pl.Series(random.random(len(rows)) >= share)).then(name) for name in rows.columns)


def trial(
    make: Callable[[Random], ss.Network], rows: int, holes: float, keeps_kinds: bool, seed: int
) -> Iterator[tuple[str, bool]]:
    """Fit a network to its own sample, and say whether the intervals of a posterior and an effect hold the truth."""
    random = np.random.default_rng([seed, rows])
    truth = make(random)
    seen = [name for name in truth.variables if name != "H"]
    table, row = (truth.sample(count, seed=int(random.integers(2**31))).select(seen) for count in (rows, 1))
    fitted = ss.fit(truth if keeps_kinds else truth.dag, with_holes(table, holes, random) if holes else table)
    target, *others = random.permutation(seen).tolist()
    findings = {name: row[name][0] for name in others[: random.integers(3)]}
    low, high = credible_intervals(fitted.given(findings), target, draws=DRAWS)
    answer: Any = truth.given(findings)[target]
    state = None if truth.is_continuous(target) else str(random.choice(truth.states(target)))
    yield "posterior", low <= answer.mean <= high if state is None else low[state] <= answer[state] <= high[state]
    if arcs := [arc for arc in truth.dag.arcs if "H" not in arc]:
        cause, outcome = arcs[random.integers(len(arcs))]
        arms = (0.5, -0.5) if truth.is_continuous(cause) else truth.states(cause)[:2]
        first, second = (
            np.ravel(getattr(own, "mean", own))[0] for own in (truth.do({cause: arm}).given()[outcome] for arm in arms)
        )
        treated, control = (fitted.do({cause: arm}).given() for arm in arms)
        low, high = credible_intervals(treated, outcome, against=control, draws=DRAWS)
        if not truth.is_continuous(outcome):
            low, high = low[truth.states(outcome)[0]], high[truth.states(outcome)[0]]
        if abs(first - second) > 1e-9:
            yield "effect", low <= first - second <= high


STUDIES = {
    **{f"Tables, {rows:,} rows": partial(trial, tables, rows, 0, False) for rows in (30, 100, 1000, 10_000)},
    "Tables, 300 rows, 10% missing": partial(trial, tables, 300, 0.1, False),
    "Tables, 1,000 rows, 30% missing": partial(trial, tables, 1000, 0.3, False),
    **{f"Asia, {rows:,} rows": partial(trial, lambda _: ss.examples.asia(), rows, 0, False) for rows in (200, 5000)},
    **{f"Gaussians, {rows:,} rows": partial(trial, gaussians, rows, 0, True) for rows in (25, 500)},
    "Gaussians, 300 rows, 20% missing": partial(trial, gaussians, 300, 0.2, True),
    **{f"Chosen models, {rows:,} rows": partial(trial, regressions, rows, 0, False) for rows in (100, 1000)},
    "Chosen models, 500 rows, 20% missing": partial(trial, regressions, 500, 0.2, False),
    "A hidden class, 1,000 rows": partial(trial, latent_classes, 1000, 0, True),
    "Noisy-OR, 300 rows": partial(trial, noisy_or, 300, 0, True),
}


def _trial_of(name: str, seed: int) -> list[tuple[str, bool]]:
    return list(STUDIES[name](seed))


def coverage(trials: int, words: tuple[str, ...] = ("",)) -> Table:
    table = Table(
        "Credible intervals",
        "Each trial draws a network, fits its graph to a sample, and asks for one posterior given up to two findings "
        "and for the effect along one arc. The target is 92 to 98%. After ± stands the standard error of a share.",
        ["Networks", "Trials", "Posteriors", "Effects"],
    )
    everything: dict[str, list[bool]] = {"posterior": [], "effect": []}
    with all_cores() as pool:
        for name in (name for name in STUDIES if any(word in name for word in words)):
            count = trials * (4 if name.startswith(QUICK) else 1)
            found = [pair for pairs in pool.map(partial(_trial_of, name), range(count)) for pair in pairs]
            held = {own: [holds for kind, holds in found if kind == own] for own in everything}
            table.add(name, f"{count:,}", *map(share_held, held.values()))
            everything = {kind: everything[kind] + held[kind] for kind in held}
    table.summary = "In all, {} for posteriors and {} for effects.".format(*map(share_held, everything.values()))
    return table


def cpu_seconds(work: Callable[[], object]) -> float:
    work()
    start = time.process_time()
    work()
    return time.process_time() - start


def speed() -> Table:
    from sklearn import metrics

    table = Table(
        "Time for intervals and curves",
        "CPU seconds. Intervals of every variable given two findings are set beside a bootstrap that fits and asks 200 "
        "times, and curves beside scikit-learn's ROC area and average precision.",
        ["Task", "sepset", "Baseline", "Ratio"],
    )

    def bootstrap(net: ss.Network, rows: pl.DataFrame, findings: dict[str, str]) -> None:
        for seed in range(20):
            ss.fit(net, rows.sample(len(rows), with_replacement=True, seed=seed)).given(findings).marginals()

    for name in ("asia", "alarm", "hepar2", "andes"):
        net: Any = ss.load(unpacked(name))
        rows = net.sample(5000, seed=0)
        findings = {one: rows[one][0] for one in net.variables[-2:]}
        ours = cpu_seconds(partial(marginal_intervals, ss.fit(net, rows).given(findings)))
        theirs = 10 * cpu_seconds(partial(bootstrap, net, rows, findings))
        table.add(f"Intervals, {name}", figure(ours), figure(theirs), ratio(theirs / ours))
    net = regressions(np.random.default_rng(0))
    for count in (100_000, 1_000_000):
        found = evaluate(net, net.sample(count, seed=0), "T")
        assert found.forecasts is not None
        pair = found.forecasts.actual == 0, found.forecasts.probabilities[0]
        ours = cpu_seconds(lambda found=found: ((own := found.curves()).roc_auc, own.average_precision))  # type: ignore[misc]
        theirs = sum(
            cpu_seconds(partial(one, *pair)) for one in (metrics.roc_auc_score, metrics.average_precision_score)
        )
        table.add(f"Curves, {count:,} rows", figure(ours), figure(theirs), ratio(theirs / ours))
    return table


def run() -> list[Table]:
    logging.disable()
    return [speed()]


if __name__ == "__main__":
    coverage(int(sys.argv[1]), tuple(sys.argv[2:]) or ("",))
