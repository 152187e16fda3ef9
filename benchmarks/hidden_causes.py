"""FCI beside causal-learn, LiNGAM beside the `lingam` package, and the growth of the non-linear test."""

import contextlib
import io
import logging
from functools import partial
from importlib.util import find_spec
from itertools import combinations

from benchmarks.harness import Table, figure, ratio, seconds, warm_seconds, warm_timed

MARKS = {-1: "tail", 1: "arrow", 2: "circle"}  # causal-learn's codes.


def _model(variables, rows, noise, hidden=0, seed=0):
    """Return a random DAG of mean degree 3 with some hidden common causes, and rows of a linear model on it."""
    import numpy as np

    import sepset as ss
    from tests.support.ancestral import linear_rows

    random = np.random.default_rng(seed)
    names = [f"V{number:03}" for number in range(variables)]
    arcs = [pair for pair in combinations(random.permutation(names).tolist(), 2) if random.random() < 3 / variables]
    causes = [f"H{number}" for number in range(hidden)]
    arcs += [(cause, end) for cause in causes for end in random.choice(names, 2, replace=False).tolist()]
    dag = ss.DAG(arcs, names, hidden=causes)
    return dag, linear_rows(dag, rows, seed, noise)


def _their_fci(rows, test):
    from causallearn.search.ConstraintBased.FCI import fci

    with contextlib.redirect_stdout(io.StringIO()):
        return fci(rows, test, 0.01, show_progress=False)[0].graph


def fci() -> Table:
    import polars as pl

    import sepset as ss

    table = Table(
        "FCI",
        "From a frame to the graph, at the level 0.01. A fifth as many hidden causes as columns, mean degree 3. Errors "
        "are pairs whose edge or marks differ from the true partial ancestral graph's.",
        ["Table", "sepset, ms", "causal-learn takes", "Errors: sepset", "causal-learn"],
    )
    cases = {
        f"{size} measurements, {rows:,} rows": _model(size, rows, "normal", size // 5)
        for size, rows in [(10, 1000), (30, 2000), (100, 5000)]
    }
    network = ss.learning.random_network(18, seed=1)
    hidden = network.dag.topological_order()[:3]
    cases["15 discrete columns, 5,000 rows"] = (
        ss.DAG(network.dag.arcs, network.variables, hidden=hidden),
        network.sample(5000, seed=0).drop(hidden),
    )
    for name, (dag, rows) in cases.items():
        names, truth, is_discrete = rows.columns, ss.PAG.of(dag), "discrete" in name
        ours = partial(ss.learn_structure, rows, method="fci", alpha=0.01)
        array = rows.select(pl.all().to_physical()).to_numpy()
        theirs = partial(_their_fci, array, "gsq" if is_discrete else "fisherz")
        (found, own), (matrix, peer) = warm_timed(ours), warm_timed(theirs)
        pairs = list(combinations(enumerate(names), 2))
        true = [(truth.mark(x, y), truth.mark(y, x)) for (_, x), (_, y) in pairs]
        our_marks = [(found.mark(x, y), found.mark(y, x)) for (_, x), (_, y) in pairs]
        their_marks = [(MARKS.get(matrix[j, i]), MARKS.get(matrix[i, j])) for (i, _), (j, _) in pairs]
        errors = [str(sum(map(tuple.__ne__, true, marks))) for marks in (our_marks, their_marks)]
        table.add(name, figure(own * 1000), ratio(peer / own), *errors)
    return table


def lingam() -> Table:
    import numpy as np
    from lingam import DirectLiNGAM

    import sepset as ss

    table = Table(
        "LiNGAM",
        "From a frame to the graph, beside the `lingam` package's DirectLiNGAM. That holds SciPy back, so install it "
        "with `--no-deps`. Errors are missing, extra and reversed arcs, over three random graphs of mean degree 3.",
        ["Table", "sepset, ms", "lingam takes", "Errors: sepset", "lingam"],
    )
    for size, count, noise in [
        (5, 500, "uniform"),
        (20, 1000, "laplace"),
        (30, 2000, "uniform"),
        (10, 30_000, "gumbel"),
    ]:
        errors = np.zeros(2, int)
        for seed in range(3):
            dag, rows = _model(size, count, noise, seed=seed)
            ours = partial(ss.learn_structure, rows, method="lingam")
            theirs = partial(DirectLiNGAM().fit, rows.to_numpy())
            arcs = np.array(rows.columns)[np.argwhere(theirs().adjacency_matrix_.T)].tolist()
            for side, graph in enumerate([ours(), ss.DAG(arcs, rows.columns)]):
                found = ss.learning.compare_graphs(dag, graph)
                errors[side] += len(found.missing + found.extra + found.reversed)
        own = seconds(ours)
        name = f"{size} columns, {count:,} rows, {noise} noise"
        table.add(name, figure(own * 1000), ratio(seconds(theirs) / own), *map(str, errors))
    return table


def nonlinear() -> Table:
    from causallearn.utils.cit import CIT

    import sepset as ss

    table = Table(
        "The non-linear test",
        "One test given two measurements, from a frame, beside causal-learn's kernel test, whose time is cubic.",
        ["Rows", "sepset, ms", "KCI takes"],
    )
    for count in (1000, 10_000, 100_000, 1_000_000):
        rows = _model(4, count, "normal")[1]
        x, y, *given = rows.columns
        ours = partial(ss.learning.independence_test, rows, x, y, given, test="nonlinear")
        own = warm_seconds(ours)
        theirs = seconds(lambda rows=rows: CIT(rows.to_numpy(), "kci")(0, 1, [2, 3])) if count <= 1000 else None
        table.add(f"{count:,}", figure(own * 1000), ratio(theirs / own) if theirs else "not run")
    return table


def run() -> list[Table]:
    logging.getLogger("sepset").setLevel(logging.ERROR)
    return [fci(), *([lingam()] if find_spec("lingam") else []), nonlinear()]
