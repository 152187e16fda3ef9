"""Posteriors, explanations, predictions and samples."""

import math

import numpy as np

import sepset as ss
from benchmarks.survey.entries import ROWS, VARIABLES, Entry, Peer, by_variables
from benchmarks.survey.inputs import SEED, fresh, made
from benchmarks.survey.peers import axes, informed

SAMPLES = 2000


@made
def field(net):
    return net.to_field()


@made
def readings(gaussian, given):
    row = gaussian.sample(1, seed=SEED).row(0, named=True)
    return {name: row[name] for name in given}


@made
def tree(families, net, rng):
    """The same variables, each with its last parent alone."""
    return ss.Network(
        {
            name: ss.Table(
                net.states(name),
                net.table(name).reshape(-1, *net.table(name).shape[-2:])[0] if parents else net.table(name),
                parents[-1:],
            )
            for name, parents in families.items()
        }
    )


@fresh
def later_case(case, last):
    return case.given({last: "s0"})


@made
def some_rows(holey, first):
    return [{k: v for k, v in row.items() if v is not None} for row in holey.drop(first).to_dicts()]


def _gum_marginals(engine, names):
    engine.makeInference()
    return {name: engine.posterior(name) for name in names}


def _gum_joint(engine, findings, *names):
    informed(engine, findings).addJointTarget(set(names))
    return engine.jointPosterior(set(names))


def _arrays(found):
    return {name: np.asarray(found[name]) for name in found}


def _gum_predict(gum, gum_net, some_rows, first):
    (engine := gum.LazyPropagation(gum_net)).setTargets({first})
    return [informed(engine, row).posterior(first).toarray() for row in some_rows]


def _gum_sampling(engine, findings, names):
    engine.setMaxIter(SAMPLES)
    engine.setEpsilon(1e-12)
    engine.setMinEpsilonRate(1e-12)
    return _gum_marginals(informed(engine, findings), names)


def _method(name, scale=VARIABLES, *peers, needs=10, **options):
    return Entry(
        f"Network.given, {name}",
        scale,
        lambda case: case.given(method=name, **options).marginals(),
        *peers,
        needs=needs,
    )


ENTRIES = [
    Entry(
        "Network.given, one posterior",
        VARIABLES,
        lambda net, findings, middle: net.given(findings)[middle],
        Peer(
            "pyAgrum",
            lambda gum, gum_net, findings, middle: informed(gum.VariableElimination(gum_net), findings).posterior(
                middle
            ),
            lambda found, middle: axes(found, middle),
        ),
        answer=np.asarray,
    ),
    Entry(
        "Case.marginals",
        VARIABLES,
        lambda net, findings: net.given(findings).marginals(),
        Peer(
            "pyAgrum",
            lambda gum_engine, findings, names: _gum_marginals(informed(gum_engine, findings), names),
            lambda found: {name: tensor.toarray() for name, tensor in found.items()},
        ),
        answer=_arrays,
    ),
    Entry("Case.marginals, field", VARIABLES, lambda field, findings: field.given(findings).marginals()),
    Entry("Case.marginals, Gaussian", VARIABLES, lambda gaussian, readings: gaussian.given(readings).marginals()),
    Entry(
        "Case.marginals, Jeffrey's rule",
        VARIABLES,
        lambda case, net, first, last: case.given(
            {name: ss.Belief(dict.fromkeys(net.states(name), 1 / len(net.states(name)))) for name in (first, last)}
        ).marginals(),
    ),
    Entry(
        "Case.log_evidence",
        VARIABLES,
        lambda net, findings: net.given(findings).log_evidence,
        Peer("pyAgrum", lambda gum_engine, findings: math.log(informed(gum_engine, findings).evidenceProbability())),
    ),
    Entry(
        "Case.joint",
        VARIABLES,
        lambda net, findings, first, last: net.given(findings).joint(first, last),
        Peer(
            "pyAgrum",
            lambda gum, gum_net, findings, first, last: _gum_joint(gum.LazyPropagation(gum_net), findings, first, last),
            lambda found, first, last: axes(found, first, last),
        ),
        answer=np.asarray,
    ),
    Entry("Case.joints", VARIABLES, lambda case, arcs: case.joints(*arcs)),
    Entry("Case.probability", VARIABLES, lambda case, first, last: case.probability(f"{first}=s0 or not {last}=s1")),
    Entry("Case.explanations", VARIABLES, lambda case: case.explanations()),
    Entry("Case.explanations, best 10", VARIABLES, lambda case: case.explanations(k=10)),
    Entry(
        "Case.explanations, of 3", VARIABLES, lambda case, first, middle, last: case.explanations([first, middle, last])
    ),
    Entry("Case.given", VARIABLES, lambda case, last: case.given({last: "s0"})),
    Entry("Case.retract", VARIABLES, lambda case, given: case.retract(given[0])),
    Entry("Case.changes", VARIABLES, lambda later_case, case: later_case.changes(case)),
    Entry("Case.plan", VARIABLES, lambda case: case.plan()),
    Entry("Case.sample", ROWS, lambda case, rows: case.sample(rows, seed=1)),
    _method("variable-elimination", by_variables(15), needs=100),
    _method("pairwise-factoring", by_variables(15), needs=100),
    Entry(
        "Network.given, cutset-conditioning",
        VARIABLES,
        lambda tree: tree.given(method="cutset-conditioning").marginals(),
    ),
    Entry(
        "Network.given, polytree", VARIABLES, lambda tree, findings: tree.given(findings, method="polytree").marginals()
    ),
    Entry(
        "Network.given, rejection-sampling",
        VARIABLES,
        lambda net, last: net.given({last: "s0"}, method="rejection-sampling", samples=SAMPLES).marginals(),
    ),
    _method(
        "likelihood-weighting",
        VARIABLES,
        Peer(
            "pyAgrum",
            lambda gum, gum_net, findings, names: _gum_sampling(gum.WeightedSampling(gum_net), findings, names),
            None,
        ),
        samples=SAMPLES,
    ),
    _method("adaptive-importance-sampling", samples=SAMPLES),
    _method("gibbs", samples=SAMPLES),
    _method(
        "loopy-belief-propagation",
        VARIABLES,
        Peer(
            "pyAgrum",
            lambda gum, gum_net, findings, names: _gum_marginals(
                informed(gum.LoopyBeliefPropagation(gum_net), findings), names
            ),
            None,
        ),
    ),
    _method("search", terms=100),
    _method("reduction"),
    _method("approximate"),
    Entry(
        "Network.predict",
        ROWS,
        lambda net, holey, first: net.predict(holey, [first]),
        Peer("pyAgrum", _gum_predict, np.array),
        answer=lambda found: found.to_numpy(),
    ),
    Entry("Network.predict, wider", VARIABLES, lambda net, holey, first: net.predict(holey, [first])),
    Entry(
        "Network.predict, Gaussian", ROWS, lambda gaussian, measurements, first: gaussian.predict(measurements, [first])
    ),
    Entry(
        "Network.sample",
        ROWS,
        lambda net, rows: net.sample(rows, seed=1),
        Peer("PyBNesian", lambda pbn_net, rows: pbn_net.sample(rows, 1), len),
        answer=len,
    ),
    Entry(
        "Network.sample, wider",
        VARIABLES,
        lambda net, rows: net.sample(rows, seed=1),
        Peer("PyBNesian", lambda pbn_net, rows: pbn_net.sample(rows, 1), len),
        answer=len,
    ),
    Entry(
        "Network.sample, Gaussian",
        ROWS,
        lambda gaussian, rows: gaussian.sample(rows, seed=1),
        Peer("PyBNesian", lambda pbn_gaussian, rows: pbn_gaussian.sample(rows, 1), len),
        answer=len,
    ),
]
