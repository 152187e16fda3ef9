"""Interventions, adjustment sets and identification."""

import numpy as np

import sepset as ss
from benchmarks.survey.entries import NODES, VARIABLES, Entry, Peer, by_variables
from benchmarks.survey.inputs import fresh, labels, made
from benchmarks.survey.peers import axes
from sepset import causal
from sepset.graph.named import names_at


@made
def confounded(net, names, first, last, rng):
    """The network with a cause of both its ends."""
    wider = net.updated({"U": ss.Table(labels(2), [0.4, 0.6])}).with_arc("U", first).with_arc("U", last)
    tables = {
        name: rng.dirichlet(np.ones(len(net.states(name))), wider.table(name).shape[:-1]) for name in (first, last)
    }
    return wider.updated({name: ss.Table(net.states(name), rows, wider.parents(name)) for name, rows in tables.items()})


@made
def mechanism(size):
    """A chain in which each link copies the last unless its own noise turns it over."""
    nodes = {"x0": ss.Table(labels(2), [0.5, 0.5])}
    for link in range(1, size.variables // 2):
        nodes[f"u{link}"] = ss.Table(labels(2), [0.99, 0.01])
        nodes[f"x{link}"] = ss.Deterministic(labels(2), lambda x, u: f"s{int(x != u)}", [f"x{link - 1}", f"u{link}"])
    return ss.Network(nodes)


@made
def gum_causal(gum, gum_net):
    return gum.CausalModel(gum_net)


@made
def adjusted(dag, middle):
    return dag.parents(middle)


@made
def pgmpy_causal(pgmpy_net):
    from pgmpy.inference import CausalInference

    return CausalInference(pgmpy_net)


@fresh
def intervention(net, middle):
    return causal.do(net, {middle: "s0"})


@made
def pag(confounded):
    return ss.PAG.of(confounded.dag, "U")


def _gum_arms(gum, gum_net, middle, last):
    cut = (gum.mutilateBN(gum_net, {middle: [arm]})[0] for arm in ("s0", "s1"))
    return np.array([gum.getPosterior(network, target=last)[0] for network in cut])


ENTRIES = [
    Entry(
        "causal.do", VARIABLES, lambda net, middle, findings, last: causal.do(net, {middle: "s0"}, after=findings)[last]
    ),
    Entry("Intervention.marginals", VARIABLES, lambda intervention: intervention.marginals()),
    Entry("Intervention.joint", VARIABLES, lambda intervention, first, last: intervention.joint(first, last)),
    Entry("Intervention.probability", VARIABLES, lambda intervention, last: intervention.probability(f"{last}=s0")),
    Entry(
        "causal.counterfactual",
        VARIABLES,
        lambda mechanism: causal.counterfactual(
            mechanism, mechanism.variables[-1], had={"x0": "s1"}, given={"x0": "s0", mechanism.variables[-1]: "s0"}
        ),
    ),
    Entry(
        "causal.probabilities_of_causation",
        VARIABLES,
        lambda mechanism: causal.probabilities_of_causation(mechanism, "x0", mechanism.variables[-1]),
    ),
    Entry(
        "causal.average_effect",
        VARIABLES,
        lambda net, middle, last: causal.average_effect(net, middle, last, treated="s0", control="s1", measure="s0"),
        Peer(
            "pyAgrum",
            lambda gum, gum_causal, middle, last: gum.causalImpact(gum_causal, on=last, doing=middle)[1],
            lambda found, middle, last: axes(found, middle, last)[:2, 0],
            small_only=True,
        ),
        Peer("pyAgrum", _gum_arms),
        answer=lambda found: np.array([found.treated, found.control]),
    ),
    Entry(
        "causal.selection_bias",
        VARIABLES,
        lambda net, first, middle, last: causal.selection_bias(
            net, first, middle, selected={last: "s0"}, treated="s0", control="s1", measure="s0"
        ),
    ),
    Entry(
        "causal.backdoor_sets",
        VARIABLES,
        lambda dag, middle, last: causal.backdoor_sets(dag, middle, last, k=1),
        Peer(
            "pyAgrum",
            lambda gum_causal, middle, last: gum_causal.backDoor(middle, last),
            lambda found, dag, middle, last: causal.is_backdoor_set(dag, middle, last, names_at(dag, found)),
            small_only=True,
        ),
        answer=bool,
    ),
    Entry(
        "causal.is_backdoor_set",
        VARIABLES,
        lambda dag, middle, last, adjusted: causal.is_backdoor_set(dag, middle, last, adjusted),
        Peer(
            "pgmpy",
            lambda pgmpy_causal, middle, last, adjusted: pgmpy_causal.is_valid_backdoor_adjustment_set(
                middle, last, list(adjusted)
            ),
        ),
    ),
    Entry(
        "causal.frontdoor_sets",
        NODES,
        lambda confounded, first, last: causal.frontdoor_sets(confounded, first, last, hidden="U", k=1),
    ),
    Entry(
        "causal.is_frontdoor_set",
        NODES,
        lambda confounded, dag, first, last: causal.is_frontdoor_set(confounded, first, last, dag.children(first)),
    ),
    Entry(
        "causal.identify", NODES, lambda confounded, first, last: causal.identify(confounded, first, last, hidden="U")
    ),
    Entry(
        "Identification.evaluate",
        VARIABLES,
        lambda net, middle, last: causal.identify(net, middle, last).evaluate(net, {middle: "s0"}),
        Peer(
            "pyAgrum",
            lambda gum, gum_causal, middle, last: gum.causalImpact(gum_causal, on=last, doing=middle)[1],
            lambda found, middle, last: axes(found, middle, last)[0],
            small_only=True,
        ),
        answer=np.asarray,
    ),
    Entry("causal.effect_strategy", NODES, lambda dag, middle, last: causal.effect_strategy(dag, middle, last)),
    Entry(
        "causal.counterfactual, Gaussian",
        VARIABLES,
        lambda gaussian, first, last, readings: causal.counterfactual(gaussian, last, had={first: 1}, given=readings),
    ),
    Entry("PAG.of", by_variables(15), lambda confounded: ss.PAG.of(confounded.dag, "U"), needs=100),
    Entry("PAG.to_dag", by_variables(15), lambda pag: pag.to_dag()),
    Entry("PAG.identified_effects", by_variables(15), lambda pag: pag.identified_effects(), needs=100),
    Entry("PAG.adjustment_set", by_variables(15), lambda pag, middle, last: pag.adjustment_set(middle, last)),
]
