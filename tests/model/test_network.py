"""Building and editing models."""

import itertools
import pickle

import numpy as np
import pytest

import sepset as ss
from tests.support.networks import full_joint, random_network, summed_to

YES_NO = ["yes", "no"]
RAIN = ss.Table(YES_NO, [0.2, 0.8])


def lawn(rows, parents=("Rain",)):
    return ss.Network({"Rain": RAIN, "Wet": ss.Table(YES_NO, rows, parents)})


def test_a_table_is_the_same_however_it_is_given():
    wind = ss.Table(["calm", "breeze", "gale"], {"gale": 0.1, "calm": 0.9})
    array = np.random.default_rng(0).dirichlet([1, 1], (2, 3))
    labels = list(itertools.product(YES_NO, wind.states))
    rows = array.reshape(6, 2)
    forms = [array, rows.tolist(), dict(reversed(list(zip(labels, rows, strict=True))))]
    forms.append({label: {"no": row[1], "yes": row[0]} for label, row in zip(labels, rows, strict=True)})
    for form in forms:
        net = ss.Network({"Sail": ss.Table(YES_NO, form, ["Rain", "Wind"]), "Rain": RAIN, "Wind": wind})
        np.testing.assert_array_equal(net.table("Sail"), array)
        assert net.table("Wind").tolist() == [0.9, 0, 0.1]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([[0.9, 0.1], [0.5, 0.2]], r"'Wet', the row \(Rain=no\) sums to 0.7"),
        ([[1.1, -0.1], [0.5, 0.5]], r"'Wet', the row \(Rain=yes\) holds the negative number -0.1"),
        ([[0.9, 0.1], [np.nan, 1]], r"'Wet', the row \(Rain=no\) holds nan"),
        ([[0.9, 0.1], [np.inf, -np.inf]], r"'Wet', the row \(Rain=no\) holds inf"),
        ([0.9, 0.1], r"'Wet' has shape \(2,\). It needs shape \(2, 2\)"),
        ([[0.9, 0.1], [1]], "'Wet' must hold only numbers, in rows of equal length"),
        ("heavy", "'Wet' must hold only numbers"),
        ({"yes": [0.9, 0.1]}, r"'Wet' lacks the row \(Rain=no\)"),
        ({"yes": [0.9, 0.1], "No": [0.5, 0.5]}, "'Rain' has no state 'No'. Did you mean 'no'"),
        ({("yes", "no"): [0.9, 0.1]}, "needs one state for each of its parents"),
        ({"yes": {"maybe": 1}, "no": [0, 1]}, "'Wet' has no state 'maybe'"),
    ],
)
def test_a_bad_table_names_its_variable_and_row(rows, message):
    with pytest.raises(ss.ModelError, match=message):
        lawn(rows)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: lawn([[1, 0], [0, 1]], ["Rian"]), "A parent of 'Wet' is missing.*Did you mean 'Rain'"),
        (lambda: lawn([[1, 0], [0, 1]], ["Wet"]), "cycle: 'Wet' -> 'Wet'"),
        (lambda: lawn([[1, 0], [0, 1]]).with_arc("Wet", "Rain"), "cycle: 'Rain' -> 'Wet' -> 'Rain'"),
        (lambda: lawn([[1, 0], [0, 1]]).without("Rain"), "'Rain' is a parent of 'Wet'"),
        (lambda: lawn([[1, 0], [0, 1]]).renamed({"Rain": "Wet"}), "'Wet' is listed twice"),
        (lambda: ss.Table(["a", "a"], [0.5, 0.5]), "'a' is listed twice"),
        (lambda: ss.Table([], []), "from 1 to"),
        (lambda: ss.Table("ab", [0.5, 0.5]), "list of names"),
        (lambda: ss.Table([0, 1], [0.5, 0.5]), "must be text"),
        (lambda: ss.Network({"A": [0.5, 0.5]}), "'A' needs a distribution"),
        (lambda: ss.Network({"A": RAIN}, cuts={"A": [1, 2]}), "needs 1 finite"),
        (lambda: ss.NoisyOr({"A": ("yes", 1.5)}), "A=yes must be a probability"),
        (lambda: ss.NoisyOr({"A": 0.5}), r"needs \(state, probability\)"),
        (lambda: ss.Network({"A": RAIN, "B": ss.NoisyOr({"A": ("on", 0.5)})}), "causes of 'B'.*no state 'on'"),
        (lambda: ss.Gate("at-least", {"A": "yes"}, threshold=2), "threshold from 1 to 1"),
        (lambda: ss.Network({"A": RAIN, "B": ss.Deterministic(YES_NO, ["yes", "?"], ["A"])}), r"row \(A=no\)"),
        (lambda: ss.MarkovField({"A": YES_NO}, [ss.Factor("A", [1, 2, 3])]), r"shape \(3,\), not \(2,\)"),
        (lambda: ss.Factor("A", [1, -2]), "holds -2"),
    ],
)
def test_a_bad_model_is_refused_when_built(build, message):
    with pytest.raises(ss.ModelError, match=message):
        build()


def test_nothing_that_a_caller_holds_can_change_a_model():
    rows = np.array([[0.9, 0.1], [0.1, 0.9]])
    net = lawn(rows)
    rows[:] = 0.5
    case = net.given()
    np.array(case["Wet"])[:] = 0
    with pytest.raises(ValueError, match="read-only"):
        np.asarray(case["Wet"])[:] = 0
    net.distributions.clear()
    with pytest.raises(ValueError, match="read-only"):
        net.table("Wet")[0, 0] = 0
    for immutable in (net, net.dag, net.distribution("Wet"), case):
        with pytest.raises(AttributeError):
            immutable.variables = ()
    assert case["Wet"]["yes"] == pytest.approx(0.26)


def test_edits_keep_numbers_and_annotations_with_their_labels():
    notes = ss.Annotations(notes={"Rain": ss.Note("Rainfall")}, findings={"Rain": "no"})
    net = lawn([[0.9, 0.1], [0.1, 0.9]]).annotated(notes)
    swapped = net.updated({"Rain": ss.Table(["no", "yes"], [0.8, 0.2])})
    assert swapped.given()["Wet"] == pytest.approx(dict(net.given()["Wet"]))
    renamed = net.renamed({"Rain": "Wet", "Wet": "Rain"})
    assert (renamed.parents("Rain"), renamed.annotations.notes["Wet"].label) == (("Wet",), "Rainfall")
    assert renamed.annotations.findings == {"Wet": "no"}
    assert net.without("Wet").variables == ("Rain",)
    assert net == lawn([[0.9, 0.1], [0.1, 0.9]]) != lawn([[0.8, 0.2], [0.1, 0.9]])


def test_models_cases_and_errors_can_be_sent_to_another_process():
    case = ss.examples.asia().given({"xray": ss.Likelihood({"yes": 4, "no": 1}), "tub": ss.Not("yes")})
    assert case.marginals() == pickle.loads(pickle.dumps(case)).marginals()
    for error in (
        ss.UnknownStateError("A", "x", ("a",)),
        ss.UnknownVariableError("A", ("B",)),
        ss.TooLargeError("m", 1),
    ):
        assert str(pickle.loads(pickle.dumps(error))) == str(error)


def with_effect(effect, parents=7):
    rng = np.random.default_rng(0)
    tables = {"P0": ss.Table(["a", "b", "c"], rng.dirichlet([2, 2, 2]))}
    for index in range(1, parents):
        tables[f"P{index}"] = ss.Table(["a", "b", "c"], rng.dirichlet([2, 2, 2], 3), [f"P{index // 2}"])
    return ss.Network(tables | {"Effect": effect})


INPUTS = {f"P{index}": ["a"] if index % 2 else ["b", "c"] for index in range(7)}
GRADES = {
    name: {on: np.random.default_rng(i).dirichlet([1, 1, 3]) for on in INPUTS[name]} for i, name in enumerate(INPUTS)
}


def gate_row(rule):
    def row(*states):
        outcome = rule(sum(state in on for state, on in zip(states, INPUTS.values(), strict=True)))
        return [outcome, not outcome] if isinstance(outcome, bool) else np.eye(8)[outcome]

    return row


def noisy_max_row(*states):
    rows = [
        [0.01, 0.04, 0.95],
        *(own[state] for state, own in zip(states, GRADES.values(), strict=True) if state in own),
    ]
    no_stronger_than = np.prod([np.cumsum(row[::-1]) for row in rows], axis=0)
    return np.diff(no_stronger_than, prepend=0)[::-1]


def noisy_or_row(*states):
    silent = 0.9 * 0.7 ** states.count("a")
    return [1 - silent, silent]


@pytest.mark.parametrize(
    ("effect", "row"),
    [
        (ss.Gate("or", INPUTS), gate_row(lambda on: on > 0)),
        (ss.Gate("and", INPUTS), gate_row(lambda on: on == 7)),
        (ss.Gate("xor", INPUTS), gate_row(lambda on: on % 2 == 1)),
        (ss.Gate("at-least", INPUTS, threshold=3), gate_row(lambda on: on >= 3)),
        (ss.Gate("count", INPUTS), gate_row(lambda on: on)),
        (ss.NoisyMax(["high", "mild", "none"], GRADES, [0.01, 0.04, 0.95]), noisy_max_row),
        (ss.NoisyOr(dict.fromkeys(INPUTS, ("a", 0.3)), leak=0.1), noisy_or_row),
        (ss.Deterministic(["a", "b", "c"], max, INPUTS), lambda *states: np.eye(3)["abc".index(max(states))]),
    ],
    ids=["or", "and", "xor", "at-least", "count", "noisy-max", "noisy-or", "function"],
)
def test_compact_nodes_answer_as_their_definitions_do(effect, row):
    net = with_effect(effect)
    spelled = with_effect(ss.Table(effect.states, [row(*s) for s in itertools.product("abc", repeat=7)], INPUTS))
    np.testing.assert_allclose(net.table("Effect"), spelled.table("Effect"), atol=1e-14)
    evidence = {"Effect": effect.states[1 if len(effect.states) > 2 else 0], "P3": "a"}
    case, joint = net.given(evidence), full_joint(spelled, evidence)
    for name, marginal in case.marginals().items():
        assert np.asarray(marginal) == pytest.approx(summed_to(net, joint, name), abs=1e-12)
    best = np.sort(joint.ravel())[::-1][:4] / joint.sum()
    assert [e.probability for e in case.explanations(k=4)] == pytest.approx(best)
    assert case.sample(3, seed=0).columns == list(net.variables)


def test_a_gate_of_three_hundred_inputs_has_the_binomial_tail():
    pumps = {f"Pump{index}": ss.Table(YES_NO, [0.01, 0.99]) for index in range(300)}
    net = ss.Network(pumps | {"Down": ss.Gate("at-least", dict.fromkeys(pumps, "yes"), threshold=2)})
    assert net.given()["Down"]["no"] == pytest.approx(0.99**300 + 300 * 0.01 * 0.99**299)
    assert list(net.given({"Down": "yes"}).explanations()[0].states.values()).count("yes") == 2


def test_a_network_converts_to_a_field_with_the_same_answers():
    net = random_network(3)
    field, evidence = net.to_field(), {"V6": net.sample(1, seed=0)["V6"][0]}
    assert field.log_partition == pytest.approx(0, abs=1e-12)
    assert field.given(evidence).log_evidence == pytest.approx(net.given(evidence).log_evidence)
    assert field.graph == net.dag.moral_graph()


def test_a_field_has_a_partition_function_beyond_the_range_of_floats_and_separation():
    names = [f"X{index}" for index in range(400)]
    coupling = np.array([[3e200, 1e200], [1e200, 3e200]])
    field = ss.MarkovField(
        dict.fromkeys(names, YES_NO), [ss.Factor(pair, coupling) for pair in itertools.pairwise(names)]
    )
    assert field.log_partition == pytest.approx(np.log(2) + 399 * np.log(4e200))
    assert field.given({"X0": "yes"})["X2"]["yes"] == pytest.approx(10 / 16)
    assert field.graph.separated("X0", "X9", given=["X4"])
    assert not field.graph.separated("X0", "X9")


def test_a_field_with_no_possible_state_says_so():
    field = ss.MarkovField({"A": YES_NO}, [ss.Factor("A", [1, 0]), ss.Factor("A", [0, 1])])
    with pytest.raises(ss.ImpossibleEvidenceError, match="even with no findings"):
        field.given().marginals()


def test_replacing_a_table_gives_what_building_afresh_would():
    net = lawn([[0.9, 0.1], [0.1, 0.9]]).annotated(ss.Annotations("Lawn", findings={"Rain": "no"}))
    net.given().marginals()  # What it has worked out must not reach the new network.
    edits = {"Rain": ss.Table(YES_NO, [[0.6, 0.4], [0.3, 0.7]], ["Wet"]), "Wet": ss.Table(YES_NO, [0.5, 0.5])}
    for edit in (edits, {"Rain": ss.Table(YES_NO, [0.7, 0.3])}):
        afresh, updated = ss.Network(net.distributions | edit, annotations=net.annotations), net.updated(edit)
        assert {name: getattr(updated, name) for name in vars(afresh)} == vars(afresh)
        assert updated.dag.order_ids == afresh.dag.order_ids
        assert updated.given()["Rain"] == afresh.given()["Rain"]


@pytest.mark.parametrize(
    ("parents", "message"), [(["Wet"], "cycle"), (["Wind"], "A parent of 'Rain' is missing"), ([], "has shape")]
)
def test_a_replaced_table_is_checked(parents, message):
    with pytest.raises(ss.ModelError, match=message):
        lawn([[0.9, 0.1], [0.1, 0.9]]).updated({"Rain": ss.Table(YES_NO, np.eye(2), parents)})


@pytest.mark.parametrize("repeats", [1, 50])
@pytest.mark.parametrize("row", [[1.5, -0.5], [np.nan, 1], [1, np.nan], [np.inf, -np.inf], [0.5, 0.6]])
def test_a_bad_row_is_found_in_a_table_of_any_size(row, repeats):
    states = [f"s{state}" for state in range(repeats + 1)]
    tables = {"A": ss.Table(states, np.eye(len(states))[0]), "B": ss.Table(YES_NO, [[1, 0]] * repeats + [row], "A")}
    with pytest.raises(ss.ModelError, match=f"A=s{repeats}"):
        ss.Network(tables)
