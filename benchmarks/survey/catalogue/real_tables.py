"""Learning with no options from tables of labels and measurements, whose links are not all straight."""

import numpy as np
import polars as pl

import sepset as ss
from benchmarks.survey.entries import Entry, by_rows, by_variables
from benchmarks.survey.inputs import made
from sepset import causal, learning

CASES = by_rows(1000, variables=10)
FEW_COLUMNS = by_variables(6, small=4, rows=500, unit="columns")
GRAPHED = by_variables(15, unit="columns")


@made
def skewed(families, rows, rng):
    """Rows of a linear model whose noise is not normal."""
    columns = {}
    for name, parents in families.items():
        columns[name] = rng.laplace(size=rows) + sum(rng.uniform(0.3, 0.7) * columns[parent] for parent in parents)
    return pl.DataFrame(columns)


@made
def mixed(skewed, middle, last, rng):
    """The same, with `middle` and every third column as noisy labels, and every other third bent."""
    labelled = {middle, *skewed.columns[1::3]} - {last}
    bent = set(skewed.columns[2::3]) - labelled
    return skewed.with_columns(
        *(
            pl.Series(name, np.where(skewed[name].to_numpy() > rng.normal(0, 4, len(skewed)), "s0", "s1"))
            for name in sorted(labelled)
        ),
        *((pl.col(name) / 3).exp() for name in bent),
    )


@made
def mixed_holey(mixed, rng):
    return pl.DataFrame([one.scatter(np.flatnonzero(rng.random(len(one)) < 0.1), None) for one in mixed.clone()])


@made
def mixed_file(mixed, folder):
    mixed.write_csv(path := folder / "mixed.csv")
    return path


@made
def aimed(mixed, middle):
    return ss.learn(mixed, target=middle)


@made
def one_case(mixed, middle):
    """Every other cell of a row."""
    return dict(list(mixed.drop(middle).row(0, named=True).items())[::2])


@made
def regressor(estimators, skewed, last):
    return estimators.NetworkRegressor().fit(skewed.drop(last), skewed[last])


@made
def study(names, middle, last):
    """Every other column confounds `middle` and `last`."""
    others = [name for name in names if name not in (middle, last)]
    return ss.DAG([(middle, last), *((name, end) for name in others for end in (middle, last))])


@made
def study_file(study, folder):
    ss.save_graph(study, path := folder / "study.txt")
    return path


def _search(method, scale, variant=""):
    return Entry(
        f"learn_structure, {method}{variant}",
        scale,
        lambda skewed: ss.learn_structure(skewed, method),
        needs=100 if scale is GRAPHED else 10,
    )


ENTRIES = [
    Entry("learn, mixed", CASES, lambda mixed: ss.learn(mixed)),
    Entry("learn, mixed, wider", FEW_COLUMNS, lambda mixed: ss.learn(mixed), needs=100),
    Entry("learn, mixed, with holes", CASES, lambda mixed_holey: ss.learn(mixed_holey)),
    Entry("learn, for a label", CASES, lambda mixed, middle: ss.learn(mixed, target=middle)),
    Entry("learn, for a label, wider", FEW_COLUMNS, lambda mixed, middle: ss.learn(mixed, target=middle), needs=100),
    Entry("learn, for a number", CASES, lambda mixed, last: ss.learn(mixed, target=last)),
    Entry("learn, naive-bayes", CASES, lambda mixed, middle: ss.learn(mixed, "naive-bayes", target=middle)),
    Entry("learn, tree-augmented", CASES, lambda mixed, middle: ss.learn(mixed, "tree-augmented", target=middle)),
    Entry("fit, mixed", CASES, lambda dag, mixed: ss.fit(dag, mixed)),
    Entry("Network.predict, learned", CASES, lambda aimed, mixed, middle: aimed.predict(mixed, [middle])),
    Entry(
        "Network.predict, learned, with holes",
        CASES,
        lambda aimed, mixed_holey, middle: aimed.predict(mixed_holey, [middle]),
    ),
    Entry("Case.marginals, learned", FEW_COLUMNS, lambda aimed, one_case: aimed.given(one_case).marginals()),
    Entry("Network.sample, learned", CASES, lambda aimed, rows: aimed.sample(rows, seed=1)),
    Entry("learning.evaluate, learned", CASES, lambda aimed, mixed, middle: learning.evaluate(aimed, mixed, middle)),
    Entry("learning.impute, learned", CASES, lambda aimed, mixed_holey: learning.impute(aimed, mixed_holey)),
    Entry(
        "learning.credible_intervals, learned",
        CASES,
        lambda aimed, one_case, middle: learning.credible_intervals(aimed.given(one_case), middle),
        needs=1,
    ),
    Entry("save, learned", CASES, lambda aimed, folder: ss.save(aimed, folder / "aimed.json")),
    Entry(
        "NetworkRegressor.fit",
        CASES,
        lambda estimators, skewed, last: estimators.NetworkRegressor().fit(skewed.drop(last), skewed[last]),
    ),
    Entry("NetworkRegressor.predict", CASES, lambda regressor, skewed, last: regressor.predict(skewed.drop(last))),
    _search("auto", GRAPHED, ", measurements"),
    _search("fci", GRAPHED),
    _search("fci", CASES, ", longer"),
    _search("lingam", GRAPHED),
    _search("lingam", CASES, ", longer"),
    Entry(
        "learn_structure, pc, non-linear",
        FEW_COLUMNS,
        lambda mixed: ss.learn_structure(mixed, "pc", test="nonlinear"),
        needs=100,
    ),
    Entry(
        "learning.independence_test, non-linear",
        CASES,
        lambda skewed, first, middle, last: learning.independence_test(skewed, first, last, [middle], test="nonlinear"),
    ),
    Entry("learning.check_graph", GRAPHED, lambda dag, frame: learning.check_graph(dag, frame), needs=100),
    Entry("learning.check_graph, mixed", CASES, lambda dag, mixed: learning.check_graph(dag, mixed)),
    Entry(
        "causal.estimate_effect",
        CASES,
        lambda mixed, study, middle, last: causal.estimate_effect(mixed, study, middle, last),
    ),
    Entry(
        "causal.estimate_effect, of a dose",
        CASES,
        lambda skewed, study, middle, last: causal.estimate_effect(skewed, study, middle, last),
    ),
]
