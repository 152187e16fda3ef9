"""Edits of random models, checked against the joint distribution by enumeration."""

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import sepset as ss
from sepset import editing
from tests.support.diagrams import random_diagram
from tests.support.dynamic import random_dynamic
from tests.support.networks import full_joint, random_field, random_network, summed_to

seeds = st.integers(0, 10**6)
quick = settings(max_examples=60)


def mixed_network(seed):
    """A random network in which some tables have become noisy nodes, gates and deterministic nodes."""
    net, random, nodes = random_network(seed, size=6), np.random.default_rng(seed), {}
    for name in net.variables:
        states, parents, kind = net.states(name), net.parents(name), random.integers(5)
        if kind == 0 and len(states) > 1:
            rows = {p: {s: random.dirichlet(np.ones(len(states))) for s in net.states(p)[:-1]} for p in parents}
            nodes[name] = ss.NoisyMax(states, rows, random.dirichlet(np.ones(len(states))))
        elif kind == 1 and len(states) == 2:
            nodes[name] = ss.NoisyOr({p: (net.states(p)[0], random.random()) for p in parents}, 0.1, states)
        elif kind == 2 and len(states) == 2 and parents:
            nodes[name] = ss.Gate(random.choice(["or", "and", "xor"]), {p: net.states(p)[0] for p in parents}, states)
        elif kind == 3:
            nodes[name] = ss.Deterministic(
                states, random.choice(states, net.distribution(name).configurations), parents
            )
    return net.updated(nodes)


def pick(seed, options):
    options = list(options)
    assume(options)
    return options[seed % len(options)]


def free_pairs(model):
    dag = model.dag
    return [
        (a, b) for a in dag.nodes for b in dag.nodes if a != b and (a, b) not in dag.arcs and b not in dag.ancestors(a)
    ]


def is_ordered(model, name):
    return editing.kind_of(model, name) in ("gate", "noisy-or", "noisy-max")


@quick
@given(seeds)
def test_a_new_arc_changes_no_answer_and_its_removal_gives_the_original(seed):
    net = mixed_network(seed)
    parent, child = pick(seed, free_pairs(net))
    joined = editing.add_arc(net, parent, child)
    assert joined.parents(child) == (*net.parents(child), parent)
    np.testing.assert_allclose(full_joint(joined), full_joint(net), atol=1e-14)
    assert editing.remove_arc(joined, parent, child) == net


@quick
@given(seeds)
def test_removing_an_arc_averages_by_the_parents_marginal(seed):
    net = mixed_network(seed)
    parent, child = pick(seed, [arc for arc in net.dag.arcs if editing.kind_of(net, arc[1]) != "gate"])
    weights = summed_to(net, full_joint(net), parent)
    expected = np.tensordot(weights, net.table(child), (0, net.parents(child).index(parent)))
    np.testing.assert_allclose(editing.remove_arc(net, parent, child).table(child), expected, atol=1e-12)


@quick
@given(seeds)
def test_deleting_a_root_with_one_child_keeps_the_joint_of_the_rest(seed):
    net = mixed_network(seed)
    lone = [name for name in net.variables if not net.parents(name) and len(net.children(name)) == 1]
    name = pick(seed, [name for name in lone if editing.kind_of(net, net.children(name)[0]) != "gate"])
    rest = editing.delete_nodes(net, name)
    np.testing.assert_allclose(full_joint(rest), full_joint(net).sum(axis=net.index(name)), atol=1e-13)


@quick
@given(seeds)
def test_reversing_an_arc_keeps_the_joint_or_names_the_cycle(seed):
    net = mixed_network(seed)
    parent, child = pick(seed, net.dag.arcs)
    if child in net.dag.without_arc(parent, child).descendants(parent):
        with pytest.raises(ss.ModelError, match="cycle"):
            editing.reverse_arc(net, parent, child)
        return
    assume(not any(getattr(net.distribution(name), "is_wide", False) for name in (parent, child)))
    turned = editing.reverse_arc(net, parent, child)
    assert child in turned.parents(parent)
    np.testing.assert_allclose(full_joint(turned), full_joint(net), atol=1e-13)


@quick
@given(seeds)
def test_renaming_changes_no_number(seed):
    net = mixed_network(seed)
    name = pick(seed, net.variables)
    state = pick(seed // 7, net.states(name))
    renamed = editing.rename_state(editing.rename_node(net, name, "__proto__"), "__proto__", state, "<b>")
    assert "<b>" in renamed.states("__proto__")
    np.testing.assert_allclose(full_joint(renamed), full_joint(net), atol=1e-15)
    assert editing.rename_node(editing.rename_state(renamed, "__proto__", "<b>", state), "__proto__", name) == net


@quick
@given(seeds, st.booleans())
def test_numbers_follow_reordered_states(seed, as_field):
    model = random_field(seed, size=5) if as_field else mixed_network(seed)
    name = pick(seed, [name for name in model.variables if as_field or not is_ordered(model, name)])
    order = np.random.default_rng(seed).permutation(len(model.states(name)))
    reordered = editing.reorder_states(model, name, [model.states(name)[place] for place in order])
    np.testing.assert_allclose(full_joint(reordered), full_joint(model).take(order, model.index(name)), atol=1e-14)


@quick
@given(seeds)
def test_a_new_state_is_impossible_and_its_deletion_gives_the_original_numbers(seed):
    net = mixed_network(seed)
    name = pick(seed, [name for name in net.variables if editing.kind_of(net, name) != "gate"])
    grown = editing.add_state(net, name, "new", at=seed % len(net.states(name)))
    others = np.delete(full_joint(grown), grown.states(name).index("new"), net.index(name))
    np.testing.assert_allclose(others, full_joint(net), atol=1e-14)
    back = editing.delete_state(grown, name, "new")
    for variable in net.variables:
        np.testing.assert_allclose(back.table(variable), net.table(variable), atol=1e-15)


@quick
@given(seeds)
def test_deleting_a_state_of_a_root_is_ruling_it_out(seed):
    net = mixed_network(seed)
    roots = [name for name in net.variables if not net.parents(name) and not is_ordered(net, name)]
    name = pick(seed, [name for name in roots if net.table(name)[0] < 1])
    expected = np.delete(full_joint(net), 0, net.index(name))
    shrunk = editing.delete_state(net, name, net.states(name)[0])
    np.testing.assert_allclose(full_joint(shrunk), expected / expected.sum(), atol=1e-13)


@quick
@given(seeds)
def test_a_noisy_node_survives_a_trip_through_a_table(seed):
    net = mixed_network(seed)
    name = pick(seed, [name for name in net.variables if editing.kind_of(net, name).startswith("noisy")])
    table = editing.change_kind(net, name, "table")
    back = editing.change_kind(table, name, editing.kind_of(net, name))
    assert (editing.kind_of(table, name), editing.kind_of(back, name)) == ("table", editing.kind_of(net, name))
    np.testing.assert_allclose(full_joint(back), full_joint(net), atol=1e-12)


@settings(max_examples=25)
@given(seeds)
def test_a_diagram_keeps_its_expected_utility(seed):
    diagram, order = random_diagram(seed)
    best = diagram.solve(order=order).expected_utility
    pairs = [(a, b) for a, b in free_pairs(diagram) if a not in diagram.utilities and b in diagram.utilities]
    parent, child = pick(seed, [pair for pair in pairs if editing.kind_of(diagram, pair[1]) == "utility"])
    edited = editing.add_arc(diagram, parent, child)
    assert editing.remove_arc(edited, parent, child) == diagram
    edited = editing.reorder_states(editing.add_state(edited, parent, "new"), parent, ["new", *diagram.states(parent)])
    if parent in diagram.decisions:
        edited = editing.delete_state(edited, parent, "new")
    assert edited.solve(order=order).expected_utility == pytest.approx(best)


def beliefs(model, steps=4):
    plain = model.unroll(steps)
    return [np.asarray(marginal) for marginal in plain.given().marginals().values()]


def assert_same_beliefs(edited, model):
    for new, old in zip(beliefs(edited), beliefs(model), strict=True):
        np.testing.assert_allclose(new, old, atol=1e-12)


@settings(max_examples=40)
@given(seeds, st.integers(1, 3))
def test_an_arc_over_time_changes_no_answer_at_any_step(seed, lag):
    model = random_dynamic(seed)
    source, child = pick(seed, model.first), pick(seed // 5, model.first)
    parent = ss.previous(source, lag)
    assume(all(parent not in node.parents for node in model.template.versions[child]))
    joined = editing.add_arc(model, parent, child)
    assert [parent in joined.parents(child, step) for step in range(5)] == [step >= lag for step in range(5)]
    assert_same_beliefs(joined, model)
    assert_same_beliefs(editing.remove_arc(joined, parent, child), model)


@settings(max_examples=40)
@given(seeds)
def test_renames_and_reversals_hold_at_every_step(seed):
    model = random_dynamic(seed)
    name = pick(seed, model.variables)
    renamed = editing.rename_state(editing.rename_node(model, name, "a [t-1] b"), "a [t-1] b", "s0", "other")
    assert_same_beliefs(renamed, model)
    child = pick(seed, model.first)
    parent = pick(seed, [parent for parent in model.parents(child) if parent in model.first])
    try:
        turned = editing.reverse_arc(model, parent, child)
    except ss.ModelError as error:
        assume("cycle" not in str(error) and "full table" not in str(error))
        raise
    assert child in turned.parents(parent)
    assert_same_beliefs(turned, model)


def moments(net):
    """The means and covariances of Gaussian nodes without discrete parents, from the linear equations."""
    slopes = np.array([[net.distribution(a).slopes.get(b, [0])[0] for b in net.variables] for a in net.variables])
    spread = np.linalg.inv(np.eye(len(slopes)) - slopes)
    own = np.array([net.distribution(name).regressions[0, :2] for name in net.variables])
    return np.vstack([spread @ own[:, 0], spread @ np.diag(own[:, 1]) @ spread.T])


@quick
@given(seeds)
def test_reversing_a_gaussian_arc_keeps_means_and_covariances(seed):
    a, b, c, d, e, f = np.random.default_rng(seed).normal(size=6)
    net = ss.Network(
        {
            "U": ss.Gaussian(a, 2),
            "W": ss.Gaussian(b, 1),
            "X": ss.Gaussian(c, seed % 3, {"U": d}),
            "Y": ss.Gaussian(1, seed % 2, {"W": e, "X": f, "U": 0.5}),
        }
    )
    np.testing.assert_allclose(moments(editing.reverse_arc(net, "X", "Y")), moments(net), atol=1e-7, rtol=1e-7)
