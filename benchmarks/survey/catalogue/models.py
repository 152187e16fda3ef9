"""Building and editing models, and checking tables of probabilities."""

import numpy as np

import sepset as ss
from benchmarks.survey.entries import VARIABLES, Entry, Peer, by_rows, by_variables
from benchmarks.survey.inputs import labels, made, random_table
from benchmarks.survey.peers import axes, gum_arcs, gum_edited

CELLS = by_rows(10_000, small=30, variables=4, unit="cells")
PARENTS = by_variables(40, small=3, unit="parents")
STATEMENTS = by_rows(4, small=2, variables=5, unit="statements")


@made
def causes(size):
    return {f"c{index}": random_table(np.random.default_rng(index), 2, [], 1) for index in range(size.variables)}


@made
def sensors(size):
    return {f"c{index}": ss.Gaussian(index, 1) for index in range(size.variables)}


@made
def cells(rows, rng):
    """Three axes, with about so many cells in all."""
    found = rng.random((3, 3, rows // 9 + 1))
    return found / found.sum()


@made
def cell_states(cells):
    return dict(zip("ABC", map(labels, cells.shape), strict=True))


@made
def joint_table(cell_states, cells):
    return ss.JointTable(cell_states, cells)


@made
def few_states(size, rng):
    """A chain of three variables, whose joint table has about so many cells."""
    count = max(size.rows // 9, 2)
    tables = {"A": (count, [], 1), "B": (3, ["A"], count), "C": (3, ["B"], 3)}
    return ss.Network({name: random_table(rng, *table) for name, table in tables.items()})


@made
def few_states_joint(few_states):
    return ss.JointTable.from_model(few_states)


@made
def claims(net, names, rows, rng):
    """Intervals around what the network says, and so consistent."""
    pairs = [rng.choice(names, 2, replace=False).tolist() for _ in range(rows)]
    chances = [net.given({other: "s0"})[one]["s0"] for one, other in pairs]
    return [
        ss.Assessment(f"{one}=s0", (round(0.9 * chance, 3), round(0.1 + 0.9 * chance, 3)), given=f"{other}=s0")
        for (one, other), chance in zip(pairs, chances, strict=True)
    ]


@made
def states(net):
    return {name: net.states(name) for name in net.variables}


@made
def factors(arrays):
    return [([*parents, name], table) for name, (_, table, parents) in arrays.items()]


def _gum_build(gum, arrays):
    network = gum.BayesNet()
    for name, (states, table, parents) in arrays.items():
        network.add(gum.LabelizedVariable(name, "", states))
        for parent in reversed(parents):
            network.addArc(parent, name)
        network.cpt(name).fillWith(table.ravel().tolist())
    return network


def _arcs(found):
    return set(found.dag.arcs)


def _effect(causes, distribution):
    """A distribution checks its numbers when a network binds it, so the network is part of the job."""
    return ss.Network({**causes, "effect": distribution})


ENTRIES = [
    Entry(
        "Network",
        VARIABLES,
        lambda arrays: ss.Network({name: ss.Table(*parts) for name, parts in arrays.items()}),
        Peer("pyAgrum", _gum_build, lambda found, net, last: axes(found.cpt(last), *net.parents(last), last)),
        answer=lambda found, last: found.table(last),
    ),
    Entry(
        "Network.do",
        VARIABLES,
        lambda net, middle: net.do({middle: "s0"}),
        Peer("pyAgrum", lambda gum, gum_net, middle: gum.mutilateBN(gum_net, {middle: ["s0"]})[0], gum_arcs),
        # It goes on to take the variable out.
        answer=lambda found, middle: set(found.dag.without_nodes(middle).arcs),
    ),
    Entry(
        "Network.with_arc",
        VARIABLES,
        lambda net, first, last: net.with_arc(first, last),
        Peer("pyAgrum", lambda gum, gum_net, first, last: gum_edited(gum, gum_net, "addArc", first, last), gum_arcs),
        answer=_arcs,
    ),
    Entry(
        "Network.without",
        VARIABLES,
        lambda net, last: net.without(last),
        Peer("pyAgrum", lambda gum, gum_net, last: gum_edited(gum, gum_net, "erase", last), gum_arcs),
        answer=_arcs,
    ),
    Entry(
        "Network.renamed",
        VARIABLES,
        lambda net, middle: net.renamed({middle: "new"}),
        Peer(
            "pyAgrum",
            lambda gum, gum_net, middle: gum_edited(gum, gum_net, "changeVariableName", middle, "new"),
            gum_arcs,
        ),
        answer=_arcs,
    ),
    Entry("Network.updated", VARIABLES, lambda net, arrays, last: net.updated({last: ss.Table(*arrays[last])})),
    Entry("Network.annotated", VARIABLES, lambda net, last: net.annotated(ss.Annotations(notes={last: ss.Note("A")}))),
    Entry("Network.to_field", VARIABLES, lambda net: net.to_field()),
    Entry(
        "MarkovField",
        VARIABLES,
        lambda states, factors: ss.MarkovField(states, [ss.Factor(*factor) for factor in factors]),
    ),
    Entry(
        "Table", CELLS, lambda few_states: few_states.updated({"C": ss.Table(labels(3), few_states.table("B"), ["A"])})
    ),
    Entry("NoisyOr", PARENTS, lambda causes: _effect(causes, ss.NoisyOr(dict.fromkeys(causes, ("s0", 0.1)), 0.01))),
    Entry(
        "NoisyMax",
        PARENTS,
        lambda causes: _effect(causes, ss.NoisyMax(labels(3), {name: {"s0": [0.2, 0.3, 0.5]} for name in causes})),
    ),
    Entry("Gate", PARENTS, lambda causes: _effect(causes, ss.Gate("or", dict.fromkeys(causes, "s0")))),
    Entry(
        "Deterministic",
        CELLS,
        lambda few_states: few_states.updated({"D": ss.Deterministic(labels(3), lambda a, b: b, ["A", "B"])}),
    ),
    Entry("Gaussian", PARENTS, lambda sensors: _effect(sensors, ss.Gaussian(0, 1, dict.fromkeys(sensors, 0.5)))),
    Entry("Equation", PARENTS, lambda sensors: _effect(sensors, ss.Equation(f"Normal({' + '.join(sensors)}, 1)"))),
    Entry(
        "Softmax",
        PARENTS,
        lambda sensors: _effect(sensors, ss.Softmax(labels(2), [0, 1], {name: [0, 0.1] for name in sensors})),
    ),
    Entry(
        "Threshold",
        by_variables(40, small=3, unit="cuts"),
        lambda size: _effect(
            {"x": ss.Gaussian(0, 1)}, ss.Threshold(labels(size.variables + 1), {"x": list(range(size.variables))})
        ),
    ),
    Entry("discretise", by_variables(6, small=4), lambda gaussian: ss.discretise(gaussian, 4)),
    Entry("JointTable", CELLS, lambda cell_states, cells: ss.JointTable(cell_states, cells)),
    Entry("JointTable.from_counts", CELLS, lambda cell_states, cells: ss.JointTable.from_counts(cell_states, cells)),
    Entry("JointTable.from_model", CELLS, lambda few_states: ss.JointTable.from_model(few_states)),
    Entry("JointTable.given", CELLS, lambda joint_table: joint_table.given("A=s0 or B=s1")),
    Entry("JointTable.marginal", CELLS, lambda joint_table: joint_table.marginal("A", "C")),
    Entry("JointTable.probability", CELLS, lambda joint_table: joint_table.probability("A=s0", "B=s1 or C=s0")),
    Entry("JointTable.to_network", CELLS, lambda few_states_joint: few_states_joint.to_network()),
    Entry("independent", CELLS, lambda few_states_joint: ss.independent(few_states_joint, "A", "C", "B")),
    Entry("independences", CELLS, lambda few_states_joint: ss.independences(few_states_joint)),
    Entry(
        "check_markov", CELLS, lambda few_states_joint, few_states: ss.check_markov(few_states_joint, few_states.dag)
    ),
    Entry(
        "check_faithful",
        CELLS,
        lambda few_states_joint, few_states: ss.check_faithful(few_states_joint, few_states.dag),
    ),
    Entry("Assessments", STATEMENTS, lambda states, claims: ss.Assessments(states, claims)),
    Entry(
        "Assessments.is_consistent",
        STATEMENTS,
        lambda states, claims: ss.Assessments(states, claims).is_consistent(),
        needs=100,
    ),
    Entry(
        "Assessments.bounds",
        STATEMENTS,
        lambda states, claims, last: ss.Assessments(states, claims).bounds(f"{last}=s0"),
        needs=100,
    ),
    Entry(
        "Assessments.clash",
        STATEMENTS,
        lambda states, claims: ss.Assessments(
            states, [*claims, ss.Assessment(claims[0].statement, 0, claims[0].given)]
        ).clash(),
        needs=100,
    ),
]
