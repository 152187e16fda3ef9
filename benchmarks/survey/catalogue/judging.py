"""Judging a learned model, and the scikit-learn estimators."""

from importlib import import_module

import numpy as np

import sepset as ss
from benchmarks.survey.entries import FEW_ROWS, NODES, ROWS, VARIABLES, Entry, Peer, by_rows
from benchmarks.survey.inputs import made
from sepset import learning
from sepset.learning.evaluation import Evaluation, perturbed
from sepset.learning.evaluation.calibration import calibration_of


@made
def likeliest(dag, frame):
    return ss.fit(dag, frame, prior=None)


@made
def least_squares(dag, measurements):
    return ss.fit(dag, measurements)


@made
def mistaken(dag):
    return perturbed(dag, 0.2, 0)


@made
def evaluation(net, frame, middle):
    return learning.evaluate(net, frame, middle)


@made
def forecasts(rows, rng):
    chances = rng.random(rows)
    return chances, rng.random(rows) < chances


@made
def features(frame, middle):
    return np.column_stack([column.to_physical() for column in frame.drop(middle)]).astype(np.int64)


@made
def classes(frame, middle):
    return frame[middle].to_physical().to_numpy().astype(np.int64)


@made
def estimators():
    return import_module("sepset.sklearn")


@made
def naive_bayes():
    return import_module("sklearn.naive_bayes").CategoricalNB


@made
def calibration_curve():
    return import_module("sklearn.calibration").calibration_curve


@made
def classifier(estimators, features, classes):
    return estimators.NetworkClassifier("naive").fit(features, classes)


@made
def their_classifier(naive_bayes, features, classes):
    return naive_bayes().fit(features, classes)


def _held_out(name, scale):
    return Entry(
        name,
        scale,
        lambda likeliest, frame: learning.evaluate(likeliest, frame),
        Peer("PyBNesian", lambda pbn_net, pandas_frame: pbn_net.slogl(pandas_frame)),
        answer=lambda found: found.log_likelihood,
    )


def _classify(method):
    """The two smooth the class's own frequencies differently, so only the shapes are compared."""
    return Entry(
        f"NetworkClassifier.{method}",
        ROWS,
        lambda classifier, features: getattr(classifier, method)(features),
        Peer("scikit-learn", lambda their_classifier, features: getattr(their_classifier, method)(features), np.shape),
        answer=np.shape,
    )


ENTRIES = [
    _held_out("learning.evaluate", ROWS),
    _held_out("learning.evaluate, wider", VARIABLES),
    Entry(
        "learning.evaluate, Gaussian",
        ROWS,
        lambda least_squares, measurements: learning.evaluate(least_squares, measurements),
        # It divides a variance by the degrees of freedom, where we divide by the rows.
        Peer("PyBNesian", lambda pbn_gaussian, pandas_measurements: pbn_gaussian.slogl(pandas_measurements), None),
    ),
    Entry("learning.evaluate, a target", ROWS, lambda net, holey, middle: repr(learning.evaluate(net, holey, middle))),
    Entry("Evaluation.calibration", ROWS, lambda evaluation: evaluation.calibration()),
    Entry("Evaluation.confusion", ROWS, lambda evaluation: evaluation.confusion),
    Entry("Evaluation.pooled", ROWS, lambda evaluation: Evaluation.pooled([evaluation] * 5)),
    Entry(
        "calibration_of",
        ROWS,
        lambda forecasts: calibration_of(*forecasts, np.ones(len(forecasts[0])), 10),
        Peer(
            "scikit-learn",
            lambda calibration_curve, forecasts: calibration_curve(*forecasts[::-1], n_bins=10),
            lambda found: found[0],
        ),
        answer=lambda found: np.array([band[-1] for band in found.bands]),
    ),
    Entry(
        "learning.cross_validate", ROWS, lambda dag, frame, middle: learning.cross_validate(dag, frame, middle, folds=5)
    ),
    Entry("learning.arc_strengths", VARIABLES, lambda dag, frame: learning.arc_strengths(dag, frame)),
    Entry("learning.compare_graphs", NODES, lambda mistaken, dag: learning.compare_graphs(dag, mistaken)),
    Entry("learning.kl_divergence", VARIABLES, lambda net, fitted: learning.kl_divergence(net, fitted)),
    Entry(
        "learning.random_network", NODES, lambda size: learning.random_network(size.variables, 3, 2 / size.variables)
    ),
    Entry("learning.perturbed", NODES, lambda dag, size: perturbed(dag, 0.3, 1 / size.variables), needs=100),
    Entry("learning.gold_experiment", by_rows(5000), lambda rows: learning.gold_experiment(rows=[rows])),
    Entry(
        "NetworkClassifier.fit",
        ROWS,
        lambda estimators, features, classes: estimators.NetworkClassifier("naive").fit(features, classes),
        Peer(
            "scikit-learn",
            lambda naive_bayes, features, classes: naive_bayes().fit(features, classes),
            lambda found: found.classes_,
        ),
        answer=lambda found: found.classes_,
    ),
    *map(_classify, ["predict", "predict_proba", "predict_log_proba"]),
    Entry(
        "MarkovBoundarySelector.fit",
        FEW_ROWS,
        lambda estimators, features, classes: estimators.MarkovBoundarySelector().fit(features, classes),
    ),
    Entry("Evaluation.curves", ROWS, lambda evaluation: evaluation.curves("s0").roc_auc),
]
