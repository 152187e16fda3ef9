import itertools

import numpy as np
import pytest
from scipy.optimize import linprog

import sepset as ss
from sepset.model import exact_simplex
from sepset.model.assessments import Assessment, Assessments

STATES = dict.fromkeys("abcd", ("y", "n"))


def stated(*claims):
    return Assessments(STATES, [Assessment(*claim) for claim in claims])


def test_three_innocent_numbers_clash():
    claims = stated(("a=y", 0.7, "b=y"), ("c=y", 0.2, "a=y"), ("b=y", 0.3, "a=y"), ("d=y", 0.1), ("b=y", 0.5))
    assert not claims.is_consistent()
    assert list(map(str, claims.clash())) == ["P(a=y | b=y) = 0.7", "P(b=y | a=y) = 0.3", "P(b=y) = 0.5"]
    with pytest.raises(ss.ModelError, match="cannot all be true"):
        claims.bounds("d=y")
    assert stated(("a=y", 0.7, "b=y"), ("b=y", 0.3, "a=y")).bounds("b=y") == (0, 30 / 79)


@pytest.mark.parametrize("seed", range(20))
def test_a_clash_is_what_remains_when_spare_assessments_are_dropped_last_first(seed):
    rng = np.random.default_rng(seed)
    spare = [(f"{one}=y", (0.01, 0.99), f"{other}=n") for one, other in itertools.permutations("abc", 2)]
    claims = [*spare, ("a=y", 0.7, "b=y"), ("b=y", 0.3, "a=y"), ("b=y", 0.5), ("b=n", 0.4), ("a=n", 0.9)]
    needed = claims = [claims[place] for place in rng.permutation(len(claims))]
    for claim in reversed(claims):
        if not stated(*(rest := [other for other in needed if other != claim])).is_consistent():
            needed = rest
    assert stated(*claims).clash() == stated(*needed).assessments


def test_bounds_match_closed_forms():
    claims = stated(("a=y", 0.7), ("b=y", (0.5, 0.6)))
    assert claims.clash() == ()
    assert claims.bounds("a=y and b=y") == (0.2, 0.6)
    assert claims.bounds("a=y", given="b=y") == (0.4, 1)
    assert claims.bounds("c=y") == stated().bounds("c=y") == (0, 1)
    dice = Assessments({"die": list("123456")}, [Assessment("die=1", 1 / 6), Assessment("die=2", 1 / 6)])
    assert dice.bounds("die=3 or die=1") == (1 / 6, 5 / 6)


def test_a_stated_condition_must_be_possible():
    assert not stated(("a=y", 0.7, "b=y"), ("a=y", 0.3, "b=y")).is_consistent()
    assert len(stated(("a=y", 1 / 3), ("a=y and b=y", 1 / 3), ("c=y", 0.3, "a=y and b=n")).clash()) == 3
    assert len(stated(("a=y", (0, 1), "b=y and b=n")).clash()) == 1
    with pytest.raises(ss.ImpossibleEvidenceError, match="'b=y' has probability 0"):
        stated(("b=y", 0)).bounds("a=y", given="b=y")


def test_rounding_by_the_computer_is_no_clash_but_a_tiny_difference_is():
    assert stated(("a=y", 0.1 + 0.2), ("a=n", 0.7), ("b=y", 2**-0.5), ("b=n", 1 - 2**-0.5)).is_consistent()
    assert not stated(("a=y", 1e-20), ("a=y", 1.001e-20)).is_consistent()


@pytest.mark.parametrize("rarest", [1, 6, 30])
@pytest.mark.parametrize("seed", range(3))
def test_full_tables_fix_every_answer_however_rare_the_events(seed, rarest):
    rng, joint, claims = np.random.default_rng(seed), np.ones([2] * 4), []
    for position, name in enumerate(STATES):
        for codes in itertools.product((0, 1), repeat=position):
            chance = 0.9 * 10 ** (-rarest * rng.random())
            condition = " and ".join(f"{other}={'yn'[code]}" for other, code in zip(STATES, codes, strict=False))
            claims.append((f"{name}=y", chance, condition or None))
            joint[*codes, 0] *= chance
            joint[*codes, 1] *= 1 - chance
    truth = joint[0, :, :, 0].sum() / joint[..., 0].sum()
    assert stated(*claims).bounds("a=y", "d=y") == pytest.approx((truth, truth), rel=1e-8, abs=0)
    assert stated(*claims, ("a=y", truth, "d=y")).is_consistent()
    assert not stated(*claims, ("a=y", truth * 0.999, "d=y")).is_consistent()


@pytest.mark.parametrize("seed", range(60))
def test_random_assessments_agree_with_another_solver(seed):
    rng, cells = np.random.default_rng(seed), np.indices([2] * 4).reshape(4, -1)
    claims, rows, conditions = [], [], []
    for _ in range(5):
        event, condition = rng.permutation(4)[:2]
        low = rng.integers(0, 9)
        low, high = low / 10, (low + rng.integers(0, 3)) / 10
        claims.append((f"{'abcd'[event]}=y", (low, high), f"{'abcd'[condition]}=y"))
        conditions.append(where := 1 - cells[condition])
        rows += [where * (low - (cells[event] == 0)), where * ((cells[event] == 0) - high)]
    solved = linprog(np.zeros(16), [*rows, *-np.array(conditions)], [0] * 10 + [-1] * 5)
    assert stated(*claims).is_consistent() == solved.success
    if solved.success:
        low, high = (linprog(sign * (cells[:2].sum(0) == 0), rows, [0] * 10, [[1] * 16], [1]).fun for sign in (1, -1))
        assert stated(*claims).bounds("a=y and b=y") == pytest.approx((low, -high), abs=1e-9)
    else:
        clash = stated(*claims).clash()
        assert not Assessments(STATES, clash).is_consistent()
        assert all(Assessments(STATES, rest).is_consistent() for rest in itertools.combinations(clash, len(clash) - 1))


def test_only_linked_variables_count_towards_the_limit():
    states = {f"v{index}": ("y", "n") for index in range(100)}
    separate = Assessments(states, [Assessment(f"{name}=y", 0.9) for name in states])
    assert separate.bounds("v1=y and v2=y") == (0.8, 0.9)
    with pytest.raises(ss.TooLargeError, match="link 100 variables"):
        separate.bounds(" or ".join(f"{name}=y" for name in states))


def test_work_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(exact_simplex, "MOST_STEPS", 5)
    with pytest.raises(ss.TooLargeError, match="Check fewer"):
        stated(("a=y", 0.5), ("b=y", 0.5, "a=y")).is_consistent()


@pytest.mark.parametrize("probability", [70, -0.1, float("nan"), (0.6, 0.5), "0.5", (0.1, 0.2, 0.3)])
def test_a_bad_probability_names_its_statement(probability):
    with pytest.raises(ss.ModelError, match=r"P\(a=y\) needs a number from 0 to 1"):
        Assessment("a=y", probability)
