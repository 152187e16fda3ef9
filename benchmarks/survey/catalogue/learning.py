"""Fitting, scoring and searching, with complete rows and with holes."""

import numpy as np

import sepset as ss
from benchmarks.survey.entries import COLUMNS, FEW_ROWS, ROWS, VARIABLES, Entry, Peer, by_rows, by_variables
from benchmarks.survey.inputs import fresh, made
from benchmarks.survey.peers import pbn_fitted
from sepset import learning
from sepset.learning import Dirichlet
from sepset.learning.structure.knowledge import constraints_of

FEWER = by_rows(500, small=100, variables=5)


@made
def fitted(dag, frame):
    return ss.fit(dag, frame)


@made
def hiding(frame, first):
    """The rows without the remotest cause."""
    return frame.drop(first)


@fresh
def average(frame):
    return ss.average_models(frame, "bootstrap", replicates=10)


@made
def tiers(names):
    return ss.Knowledge(tiers=[names[: len(names) // 2], names[len(names) // 2 :]])


def _pbn_chances(found, first, rows, pandas_frame):
    return float(found.cpd(first).slogl(pandas_frame))


def _our_chances(found, first, frame):
    return float(np.log(found.table(first)[frame[first].to_physical().to_numpy()]).sum())


def _fit(name, scale):
    return Entry(
        name,
        scale,
        lambda dag, frame: ss.fit(dag, frame, prior=None),
        Peer("PyBNesian", lambda pbn, dag, pandas_frame: pbn_fitted(pbn.DiscreteBN, dag, pandas_frame), _pbn_chances),
        answer=_our_chances,
    )


def _least_squares(name, scale, **options):
    return Entry(
        name,
        scale,
        lambda dag, measurements: ss.fit(dag, measurements, **options),
        Peer(
            "PyBNesian",
            lambda pbn, dag, pandas_measurements: pbn_fitted(pbn.GaussianNetwork, dag, pandas_measurements),
            lambda found, last: found.cpd(last).beta[0],
        ),
        answer=lambda found, last: found.distribution(last).intercepts.item(),
    )


def _search(method, *peers, scale=COLUMNS):
    return Entry(
        f"learn_structure, {method}", scale, lambda frame: ss.learn_structure(frame, method), *peers, needs=100
    )


_CLIMBER = Peer(
    "PyBNesian",
    lambda pbn, pandas_frame: pbn.hc(pandas_frame, bn_type=pbn.DiscreteBNType(), score="bic", operators=["arcs"]),
    None,
)
ENTRIES = [
    _fit("fit", ROWS),
    _fit("fit, wider", VARIABLES),
    _least_squares("fit, least squares", ROWS, prior=None),
    _least_squares("fit, least squares, wider", VARIABLES, prior=None),
    _least_squares("fit, measurements with no options", ROWS),
    Entry("fit, 5 steps of EM", ROWS, lambda net, holey: ss.fit(net, holey, max_iterations=5, tolerance=0)),
    Entry("fit, 5 steps of EM, wider", COLUMNS, lambda net, holey: ss.fit(net, holey, max_iterations=5, tolerance=0)),
    Entry("learning.update", ROWS, lambda fitted, frame: learning.update(fitted, frame)),
    Entry(
        "learning.credible_intervals",
        VARIABLES,
        lambda fitted, last: learning.credible_intervals(fitted, last),
        needs=1,
    ),
    Entry(
        "learning.marginal_intervals",
        VARIABLES,
        lambda fitted, findings: learning.marginal_intervals(fitted.given(findings)),
    ),
    Entry(
        "score",
        ROWS,
        lambda dag, frame: ss.score(dag, frame),
        Peer("PyBNesian", lambda pbn, pbn_net, pandas_frame: pbn.BIC(pandas_frame).score(pbn_net)),
    ),
    Entry(
        "score, BDeu, wider",
        VARIABLES,
        lambda dag, frame: ss.score(dag, frame, ss.BDeu(1)),
        Peer("PyBNesian", lambda pbn, pbn_net, pandas_frame: pbn.BDe(pandas_frame, 1).score(pbn_net)),
    ),
    Entry(
        "score, BGe",
        ROWS,
        lambda dag, measurements: ss.score(dag, measurements, "bge"),
        Peer(
            "PyBNesian",
            lambda pbn, pbn_gaussian, pandas_measurements: pbn.BGe(pandas_measurements).score(pbn_gaussian),
            None,
        ),
    ),
    Entry("learning.family_scores", VARIABLES, lambda dag, frame: learning.family_scores(dag, frame)),
    Entry("learn", ROWS, lambda frame: ss.learn(frame)),
    Entry("learn, hill-climb", ROWS, lambda frame: ss.learn(frame, "hill-climb"), _CLIMBER),
    Entry("learn, with holes", FEW_ROWS, lambda holey: ss.learn(holey)),
    Entry(
        "learn, Gaussian",
        COLUMNS,
        lambda measurements: ss.learn(measurements, "hill-climb"),
        Peer(
            "PyBNesian",
            lambda pbn, pandas_measurements: pbn.hc(pandas_measurements, pbn.GaussianNetworkType(), score="bic"),
            None,
        ),
        needs=100,
    ),
    _search("auto", scale=by_variables(10)),
    _search("hill-climb", _CLIMBER),
    _search("tabu"),
    _search("order", scale=by_variables(10)),
    _search("ges"),
    _search("pc", Peer("PyBNesian", lambda pbn, pandas_frame: pbn.PC().estimate(pbn.ChiSquare(pandas_frame)), None)),
    _search("mmhc"),
    Entry("learn_structure, exact", by_rows(2000, variables=10), lambda frame: ss.learn_structure(frame, "exact")),
    Entry("Knowledge.check", VARIABLES, lambda tiers, dag: tiers.check(dag)),
    Entry("constraints_of", VARIABLES, lambda tiers, names: constraints_of(tiers, names), needs=100),
    Entry("markov_boundary", VARIABLES, lambda frame, middle: ss.markov_boundary(frame, middle)),
    Entry(
        "learning.independence_test",
        ROWS,
        lambda frame, first, middle, last: learning.independence_test(frame, first, last, [middle], test="chi-squared"),
        Peer(
            "PyBNesian",
            lambda pbn, pandas_frame, first, middle, last: pbn.ChiSquare(pandas_frame).pvalue(first, last, middle),
            lambda found: bool(found < 0.001),
        ),
        # Where counts are small our p-value is not the chi-squared law's, so the verdicts are compared.
        answer=lambda found: found.p_value < 0.001,
    ),
    Entry("average_models", by_rows(2000, variables=8), lambda frame: ss.average_models(frame)),
    Entry(
        "average_models, bootstrap",
        by_variables(6, small=4),
        lambda frame: ss.average_models(frame, "bootstrap", replicates=10),
        needs=100,
    ),
    Entry("ModelAverage.consensus", by_variables(6, small=4), lambda average: average.consensus(), needs=100),
    Entry("ModelAverage.network", by_variables(6, small=4), lambda average: average.network(), needs=100),
    Entry(
        "ModelAverage.given", by_variables(6, small=4), lambda average, findings, last: average.given(findings)[last]
    ),
    Entry("ModelAverage.predict", FEW_ROWS, lambda average, holey, last: average.predict(holey, [last])),
    Entry("learning.impute", ROWS, lambda net, holey: learning.impute(net, holey)),
    Entry("learning.marginal_likelihood", FEWER, lambda dag, holey: learning.marginal_likelihood(dag, holey)),
    Entry(
        "learning.parameter_posterior",
        FEWER,
        lambda dag, holey: learning.parameter_posterior(dag, holey, prior=Dirichlet(1), samples=200),
    ),
    Entry(
        "learning.choose_hidden_states",
        FEWER,
        lambda dag, hiding, first: learning.choose_hidden_states(dag, hiding, first, [2, 3]),
    ),
    Entry("learning.propose_hidden", FEWER, lambda hiding: learning.propose_hidden(None, hiding, max_hidden=1)),
]
