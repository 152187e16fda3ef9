import pickle

import pytest

import sepset as ss
from sepset import Decision, DynamicDecisionNetwork, Table, Utility, WeightedSum, previous
from tests.support.planning import Worlds, lesson, random_parts

FIRST_ACTIONS = {1: (41.8, 42.8), 2: (61.12, 53.758), 3: (71.768, 65.15)}


@pytest.mark.parametrize(("horizon", "values"), FIRST_ACTIONS.items())
def test_the_first_action_of_a_lesson_has_its_known_worth(horizon, values):
    expected = pytest.approx(dict(zip(["explain", "practise"], values, strict=True)))
    assert lesson().solve(horizon).options() == expected
    assert lesson().controller(horizon).options() == expected


def test_the_plan_depends_on_answers_yet_to_come():
    strategy = lesson().solve(3).strategy
    assert [strategy[name].choose() for name in ("Action@0", "Action@2")] == ["explain", "practise"]
    assert [strategy["Action@1"].choose({"Answer@0": a}) for a in ("right", "wrong")] == ["practise", "explain"]
    assert lesson(observed=()).solve(3).expected_utility == pytest.approx(68.768)


def test_random_models_match_the_best_of_every_policy():
    listed = 0
    for seed in range(120):
        model = DynamicDecisionNetwork(**random_parts(seed, decisions=1 + seed % 2))
        if (worlds := Worlds(model, 2)).policy_count() <= 1024:
            listed += 1
            assert model.solve(2).expected_utility == pytest.approx(worlds.best_of_every_policy()), seed
    assert listed > 60


@pytest.mark.parametrize("seed", range(20))
def test_random_models_match_a_decision_tree(seed):
    model = DynamicDecisionNetwork(**random_parts(seed))
    assert model.solve(3).expected_utility == pytest.approx(Worlds(model, 3).best_from({}, 0))


def test_a_discounted_income_is_a_geometric_sum():
    nodes = {"Work": Decision(["no", "yes"]), "Pay": Utility([0, 3], ["Work"])}
    model = DynamicDecisionNetwork(nodes, final={"Pension": Utility(10)}, discount=0.9)
    assert model.solve(200).expected_utility == pytest.approx(30 * (1 - 0.9**200) + 10 * 0.9**200)
    assert model.controller(50).expected_utility == pytest.approx(30 * (1 - 0.9**50) + 10 * 0.9**50)


def test_a_final_sum_takes_in_every_step():
    nodes = {"Work": Decision(["no", "yes"]), "Pay": Utility([0, 3], ["Work"])}
    model = DynamicDecisionNetwork(nodes, final={"Net": WeightedSum({"Pay": 0.5})})
    assert model.solve(4).expected_utility == 6
    controller = model.controller(2)
    controller.act()
    controller.update()
    assert controller.expected_utility == 3


def test_decisions_are_made_as_listed_unless_arcs_say_otherwise():
    nodes = {"C": Decision(["0", "1"], ["B"]), "B": Decision(["0", "1"]), "A": Decision(["0", "1"])}
    model = DynamicDecisionNetwork(nodes)
    assert model.decisions == ("B", "C", "A")
    assert model.solve(2).remaining == ("B@0", "C@0", "A@0", "B@1", "C@1", "A@1")


@pytest.mark.parametrize(("horizon", "limit"), [(14, {"max_memory": 1e8}), (30, {}), (10**12, {})])
def test_a_horizon_too_large_is_refused_with_its_size(horizon, limit):
    """The first is so near its limit that the planner looks for a better order before it gives up."""
    model = lesson()
    for search in (lambda steps: model.solve(steps, **limit), lambda steps: model.controller(steps, **limit).decide()):
        with pytest.raises(ss.TooLargeError, match=r"A horizon of .* too large to search: it needs \w+ \S+ cells") as e:
            search(horizon)
        assert e.value.size > 2**28


def test_a_horizon_too_long_to_unroll_is_refused_though_nothing_is_hidden():
    with pytest.raises(ss.TooLargeError, match="A horizon of 1,000,000,000 is too large: it has 4,000,000,000 nodes"):
        lesson(observed=()).unroll(10**9)


COIN = Table(["heads", "tails"], [0.5, 0.5])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"later": {"Bet": Decision(["a", "b"], [previous("Con")])}}, "'Bet' refers to a missing variable.*'Coin'"),
        ({"later": {"Bet": Decision(["a", "b"], ["Coin[t+1]"])}}, "'Coin' in the future"),
        ({"later": {"Bet": Decision(["b", "a"])}}, "'Bet' is a decision among 'a', 'b' in the first slice, but"),
        ({"later": {"Bet": Table(["a", "b"], [1, 0])}}, "but is a chance variable over 'a', 'b' later"),
        ({"later": {"Win": Utility([1, 2, 3], [previous("Bet")])}}, "The utility 'Win' has shape"),
        ({"later": {"Bet": Decision(["a", "b"], [previous("Win")])}}, "cannot be a parent of 'Bet'"),
        ({"later": {"Bet": "a"}}, "In `later`, 'Bet' needs a distribution"),
        ({"observed": "Con"}, "Did you mean 'Coin'"),
        ({"discount": 1.5}, "from 0 to 1"),
        ({"discount": float("nan")}, "from 0 to 1"),
        ({"static": {"Size": ss.Gaussian(0, 1)}}, "'Size' is continuous"),
    ],
)
def test_a_faulty_model_is_named(arguments, message):
    with pytest.raises(ss.ModelError, match=message):
        DynamicDecisionNetwork({"Coin": COIN, "Bet": Decision(["a", "b"]), "Win": Utility(1)}, **arguments)


@pytest.mark.parametrize("horizon", [0, -1, 2.5, "3", True, None])
def test_a_horizon_is_a_whole_number(horizon):
    with pytest.raises(ss.QueryError):
        lesson().solve(horizon)


def test_a_model_is_rebuilt_from_its_parts_and_can_be_sent_to_a_process():
    model = lesson(discount=0.5)
    model.controller(2).decide()
    parts = {"static": model.static, "final": model.final}
    assert DynamicDecisionNetwork(model.first, model.later, **parts, discount=0.5) == model != lesson()
    assert pickle.loads(pickle.dumps(model)) == model
