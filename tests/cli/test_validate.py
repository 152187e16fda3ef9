import json

import pytest

import sepset as ss


@pytest.fixture
def table(tmp_path):
    (path := tmp_path / "days.csv").write_text("Rain,Wet,Days\nyes,yes,30\nyes,no,10\nno,yes,15\nno,no,45\n")
    return path


def test_cross_validation_beats_the_commonest_state(run, table):
    found = json.loads(run("validate", table, "-t", "Wet", "--weights", "Days", "--folds", 5, "--json").out)
    assert (found["cases"], found["accuracy"], found["baseline_accuracy"]) == (100, 0.75, 0.55)


def test_knowledge_holds_in_every_fold(run, table):
    apart = ["--forbid", "Rain", "Wet", "--forbid", "Wet", "Rain"]
    assert "Accuracy           0.5500" in run("validate", table, "-t", "Wet", "--weights", "Days", *apart).out


def test_a_model_is_judged_as_it_is_unless_there_are_folds(run, table, tmp_path):
    states = ["yes", "no"]
    contrary = ss.Network({"Rain": ss.Table(states, [0.5, 0.5]), "Wet": ss.Table(states, [[0, 1], [1, 0]], ["Rain"])})
    ss.save(contrary, model := tmp_path / "contrary.json")
    command = ["validate", table, "--model", model, "-t", "Wet", "--weights", "Days", "--json"]
    found = json.loads(run(*command).out)
    assert (found["accuracy"], found["impossible"], found["log_likelihood"]) == (0.25, 75, None)
    assert json.loads(run(*command, "--folds", 5).out)["accuracy"] == 0.75
    assert "Add --folds" in run(*command, "--prior", "none").err
    assert "its own graph" in run(*command, "--method", "tabu").err


@pytest.mark.parametrize("score", ["aic", "dirichlet", "bdeu:5"])
def test_it_takes_the_scores_that_learn_takes(run, table, score):
    found = json.loads(run("validate", table, "-t", "Wet", "--weights", "Days", "--score", score, "--json").out)
    assert found["accuracy"] == 0.75
