import itertools
import math

import numpy as np
import pytest

import sepset as ss
from sepset.diagnosis import Question, Repair, Troubleshooter
from tests.support.networks import full_joint, random_network

FAULTS = {"f1": 0.4, "f2": 0.3, "f3": 0.2, "f4": 0.1}


def four_repairs(chances=(1, 1, 1, 1)):
    return {
        str(i): Repair(cost, {f"f{i}": p}) for i, cost, p in zip(range(1, 5), (10, 3, 4, 0.5), chances, strict=True)
    }


def order(strategy):
    steps = [strategy.step]
    while "failed" in strategy.outcomes:
        steps.append((strategy := strategy.after("failed")).step)
    return steps


def test_sure_repairs_go_by_probability_for_cost():
    problem = Troubleshooter(FAULTS, four_repairs())
    assert order(problem.solve()) == ["4", "2", "3", "1"]
    assert problem.solve().expected_cost == pytest.approx(9.6)
    assert problem.cost_of(["1", "2", "3", "4"]) == pytest.approx(13.05)


def test_repairs_that_may_fail_change_the_order():
    problem = Troubleshooter(FAULTS, four_repairs((1, 0.9, 0.5, 0.8)))
    assert order(problem.solve()) == ["4", "2", "1", "3", None]
    assert problem.solve().expected_cost == pytest.approx(10.76)
    assert problem.cost_of(["4", "2", "3", "1"]) == pytest.approx(11.36)


@pytest.mark.parametrize("method", ["exact", "look-ahead"])
def test_a_question_waits_for_a_cheap_repair(method):
    problem = Troubleshooter(FAULTS, four_repairs(), {"q": Question(1, {"f1": 0.9}, otherwise=0.1)})
    strategy = problem.solve(method=method)
    asking = strategy.after("failed")
    assert (strategy.step, strategy.kind, asking.step, asking.kind) == ("4", "repair", "q", "question")
    assert (order(asking.after("yes")), order(asking.after("no"))) == (["1", "2", "3"], ["2", "3", "1"])
    assert (strategy.expected_cost, strategy.options["q"]) == pytest.approx((8.48, 8.5))
    assert strategy.exact == (method == "exact") != ("perhaps not the best" in repr(strategy))
    assert problem.solve({"q": "no", "4": "failed"}).faults == pytest.approx(asking.after("no").faults)
    assert (strategy.after("fixed").step, strategy.after("fixed").expected_cost) == (None, 0)


def test_overlapping_repairs_defeat_the_greedy_order():
    repairs = {"a": Repair(1, ["1", "2"]), "b": Repair(1, ["2", "3"]), "c": Repair(1, ["3", "4"])}
    problem = Troubleshooter({"1": 0.2, "2": 0.25, "3": 0.4, "4": 0.15}, repairs)
    assert order(problem.solve()) == ["c", "a"]
    assert (problem.solve().expected_cost, problem.cost_of(["b", "a", "c"])) == pytest.approx((1.45, 1.5))


def every_strategy_cost(weights, repairs, questions, service):
    """List the cost of every strategy. A step is its cost and, for each outcome that goes on, a chance by world."""
    helpful = any((weights * (1 - fails)).any() for _, (fails,) in repairs)
    costs = [service * weights.sum()] if service is not None else [] if helpful else [0.0]
    for step in [*repairs, *questions] if helpful else []:
        rest = [[other for other in steps if other is not step] for steps in (repairs, questions)]
        later = [every_strategy_cost(weights * chance, *rest, service) for chance in step[1]]
        costs += [step[0] * weights.sum() + sum(branches) for branches in itertools.product(*later)]
    return costs


def followed_cost(strategy, weights, steps, service):
    if strategy.step is None or strategy.kind == "service":
        return (service or 0) * weights.sum()
    cost, outcomes = steps[strategy.step]
    later = {outcome: weights * chance for outcome, chance in outcomes.items() if (weights * chance).any()}
    return cost * weights.sum() + sum(followed_cost(strategy.after(o), w, steps, service) for o, w in later.items())


def random_problem(seed, n_repairs, n_questions, n_faults=4):
    rng = np.random.default_rng(seed)
    faults, prior = [f"f{i}" for i in range(n_faults)], rng.dirichlet(np.ones(n_faults))
    repairs, questions, steps = {}, {}, {}
    for name in (f"r{i}" for i in range(n_repairs)):
        chances = rng.choice([0, 0, 0, 1, 0.3, 0.8], n_faults)
        repairs[name] = Repair(int(rng.integers(10)), dict(zip(faults, chances, strict=True)))
        steps[name] = repairs[name].cost, {"failed": 1 - chances}
    for name in (f"q{i}" for i in range(n_questions)):
        yes = rng.choice([0, 1, 0.1, 0.85], n_faults)
        questions[name] = Question(rng.random(), dict(zip(faults, yes, strict=True)))
        steps[name] = questions[name].cost, {"yes": yes, "no": 1 - yes}
    service = rng.random() * 40 if seed % 2 else None
    problem = Troubleshooter(dict(zip(faults, prior, strict=True)), repairs, questions, service_cost=service)
    return problem, prior, steps, service


def least_listed(problem, prior, steps, service):
    kinds = [
        [(steps[n][0], list(steps[n][1].values())) for n in names] for names in (problem.repairs, problem.questions)
    ]
    return min(every_strategy_cost(prior, *kinds, service))


@pytest.mark.parametrize("seed", range(60))
def test_the_exact_strategy_is_the_best_of_all_listed(seed):
    problem, *plain = random_problem(seed, *[(3, 1), (2, 2), (5, 0)][seed % 3])
    strategy = problem.solve()
    assert strategy.exact
    assert strategy.expected_cost == pytest.approx(least_listed(problem, *plain))
    assert strategy.expected_cost == pytest.approx(followed_cost(strategy, *plain))


@pytest.mark.parametrize("seed", range(30))
def test_look_ahead_costs_what_it_says_and_keeps_its_bound(seed):
    problem, *plain = random_problem(seed, 6, 3, 7)
    strategy = problem.solve(method="look-ahead", look_ahead=1 + seed % 3)
    assert strategy.expected_cost == pytest.approx(followed_cost(strategy, *plain))
    assert problem.solve().expected_cost - 1e-9 <= strategy.expected_cost <= strategy.cost_bound + 1e-9


@pytest.mark.parametrize("seed", range(30))
def test_answers_follow_a_model_however_they_are_linked(seed):
    net, rng = random_network(seed, size=6, max_states=2, zeros=0.1), np.random.default_rng(seed)
    fault, *asked, soft = map(str, rng.permutation(net.variables)[:4])
    evidence = {soft: ss.Likelihood({state: rng.random() for state in net.states(soft)})}
    joint = full_joint(net, evidence)
    codes = dict(zip(net.variables, np.indices(joint.shape), strict=True))
    repairs = {state: Repair(5 + 3 * code, {state: 0.9}) for code, state in enumerate(net.states(fault))}
    steps = {s: (r.cost, {"failed": 1 - 0.9 * (codes[fault] == code)}) for code, (s, r) in enumerate(repairs.items())}
    steps |= {name: (0.05, {s: codes[name] == code for code, s in enumerate(net.states(name))}) for name in asked}
    problem = Troubleshooter.from_model(net.given(evidence), fault, repairs, dict.fromkeys(asked, 0.05))
    assert problem.solve().expected_cost == pytest.approx(least_listed(problem, joint / joint.sum(), steps, None))


def test_a_copy_of_an_answer_is_not_asked_for():
    net = ss.Network(
        {
            "Fault": ss.Table(["a", "b"], [0.5, 0.5]),
            "Test": ss.Table(["yes", "no"], [[0.8, 0.2], [0.2, 0.8]], ["Fault"]),
            "Copy": ss.Table(["yes", "no"], [[1, 0], [0, 1]], ["Test"]),
        }
    )
    repairs = {"a": Repair(100, "a"), "b": Repair(100, "b")}
    strategy = Troubleshooter.from_model(net, "Fault", repairs, {"Test": 1, "Copy": 2}).solve()
    assert strategy.expected_cost == pytest.approx(121)


def test_many_separate_repairs_are_still_exact():
    rng = np.random.default_rng(0)
    chances, costs = rng.dirichlet(np.ones(200)), rng.random(200)
    names = list(map(str, range(200)))
    problem = Troubleshooter(dict(zip(names, chances, strict=True)), {n: Repair(costs[int(n)], n) for n in names})
    strategy, expected = problem.solve(method="exact"), [names[i] for i in np.argsort(costs / chances)]
    assert (strategy.exact, order(strategy)) == (True, expected)
    assert strategy.expected_cost == pytest.approx(problem.cost_of(expected))


def test_the_printer_needs_look_ahead_until_some_steps_are_done():
    problem = ss.examples.laser_printer_troubleshooter()
    strategy = problem.solve()
    assert not strategy.exact
    assert strategy.cost_bound < problem.cost_of(list(problem.repairs)) / 2
    assert "made up" in ss.examples.laser_printer().annotations.description
    with pytest.raises(ss.TooLargeError, match="look-ahead"):
        problem.solve(method="exact")
    with pytest.raises(ss.TooLargeError, match="smaller look_ahead"):
        problem.solve(look_ahead=9)
    done = dict.fromkeys(problem.questions[:6], "no") | dict.fromkeys(problem.repairs[:8], "failed")
    best, near = problem.solve(done), problem.solve(done, method="look-ahead")
    assert best.exact
    assert best.expected_cost - 1e-9 <= near.expected_cost <= 1.02 * best.expected_cost


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"repairs": {"swap": Repair(-1, "f1")}}, "cost of 'swap' must be a finite number from 0 up, not -1"),
        ({"repairs": {"swap": Repair(math.nan, "f1")}}, "cost of 'swap'"),
        ({"repairs": {"swap": Repair(1, "F1")}}, "Did you mean 'f1'"),
        ({"repairs": {"swap": Repair(1, {"f1": 90})}}, "chance that 'swap' fixes 'f1'"),
        ({"repairs": {"swap": 3}}, "must be a Repair"),
        ({"repairs": [Repair(1, "f1")]}, "mapping from their names"),
        ({"repairs": {}}, "at least one repair"),
        ({"faults": {"f1": 0.5, "f2": 0.1}}, "sum to 1, not 0.6"),
        ({"questions": {"q": Question(-2, {}, 0.5)}}, "cost of 'q'"),
        ({"questions": {"q": Question(1, {"f1": 0.5})}}, "no answers for 'f2', 'f3', 'f4'"),
        ({"questions": {"q": Question(1, {}, {"red": 0.5})}}, "answers to 'q' under 'f1'"),
        ({"questions": {"1": Question(1, {}, 0.5)}}, "'1' is listed twice"),
        ({"service_cost": -5}, "cost of service"),
    ],
)
def test_a_bad_problem_is_named(arguments, message):
    with pytest.raises(ss.SepsetError, match=message):
        Troubleshooter(**{"faults": FAULTS, "repairs": four_repairs(), **arguments})


def test_a_bad_history_is_named():
    problem = Troubleshooter(FAULTS, four_repairs())
    with pytest.raises(ss.ImpossibleEvidenceError, match="'failed' of '4' is impossible"):
        problem.solve(dict.fromkeys("1234", "failed"))
    with pytest.raises(ss.UnknownStateError, match="'failed', 'fixed'"):
        problem.solve().after("no")
    with pytest.raises(ss.QueryError, match="no repair or question '9'"):
        problem.solve({"9": "failed"})
    with pytest.raises(ss.QueryError, match="work is over"):
        problem.solve({"1": "fixed", "2": "failed"}).after("failed")
