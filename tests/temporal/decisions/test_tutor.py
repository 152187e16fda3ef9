import io
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from examples.tutor.__main__ import main
from examples.tutor.model import tutor_model
from examples.tutor.play import understood
from examples.tutor.problems import CALCULUS, READING, Step
from examples.tutor.trial import Interval, compare


@pytest.mark.parametrize(("problem", "students"), [(CALCULUS, 100), (READING, 250)], ids=["calculus", "reading"])
def test_the_tutor_beats_a_fixed_and_a_random_policy(problem, students):
    results = compare(problem, students, horizon=2, seed=0)
    for rival in ("fixed", "random"):
        assert results[rival].lead.mean > results[rival].lead.margin > 0


def test_an_interval_is_that_of_students_t():
    assert Interval.of(np.array([1.0, 2, 3, 4, 5])) == pytest.approx((3, 2.776445 * 0.5**0.5))


def test_calculus_has_two_decisions_a_turn_and_reading_one():
    assert tutor_model(CALCULUS).decisions == ("Topic", "Kind")
    assert tutor_model(READING).decisions == ("Topic",)


def test_a_turn_matches_solving_the_whole_history():
    model, history = tutor_model(READING), {}
    tutor = model.controller(2)
    for step, (action, done) in enumerate([("wrong: Kate", "{}"), ("right: Kate", "{Kate}"), ("silent", "{Kate}")]):
        seen = tutor.act() | {"Student": action, "Progress": done}
        tutor.update({"Student": action})
        history |= {f"{name}@{step}": state for name, state in seen.items()}
    whole, ahead = model.solve(5, history).options(), tutor.options()
    assert np.ptp([whole[topic] - ahead[topic] for topic in whole]) < 1e-9  # They differ by what is already spent.


def test_the_tutor_answers_a_call_for_help_and_lowers_its_estimate():
    tutor = tutor_model(CALCULUS).controller(2)
    tutor.act({"Topic": "nothing", "Kind": "prompt"})
    tutor.update({"Student": "asks: dx/dt"})
    assert tutor["Knows slope of a line"]["yes"] < 0.3
    choice = tutor.decide()
    assert choice["Topic"] == "dx/dt"
    assert choice["Kind"] in ("hint", "teach")


@pytest.mark.parametrize(
    ("text", "action"),
    [
        (" 3*X**2 ", "right: dV/dx"),
        ("5", "right: x"),
        ("x: 2", "wrong: x"),
        ("150", "wrong: dx/dt"),
        ("?", "asks: dx/dt"),
        ("dv/dx: help", "asks: dV/dx"),
        ("", "silent"),
    ],
)
def test_typed_lines_are_understood(text, action):
    assert understood(CALCULUS, text, "dx/dt", ["dV/dx", "dx/dt", "x"]) == action


@pytest.mark.parametrize(
    ("problem", "lines"),
    [("calculus", "?\n7\n5\n\n2\n3x^2\n6x^2\n150\n"), ("reading", "kat\nkayt\n?\nmyt\nmayk\nlyt\nkayks\n")],
)
def test_a_lesson_can_be_played_to_its_end(problem, lines, monkeypatch, capsys):
    monkeypatch.setattr(sys, "stdin", io.StringIO(lines))
    main([problem, "--think-aloud"])
    said = capsys.readouterr().out
    assert (said.count("Right ("), said.count("Not quite")) == (5, 1)
    assert "made up" in said
    assert said.endswith("Well done.\n")


def test_it_runs_as_a_program_and_ends_with_its_input():
    command = [sys.executable, "-m", "examples.tutor", "reading"]
    done = subprocess.run(command, input="", capture_output=True, text=True, cwd=Path(__file__).parents[3], check=True)
    assert done.stdout.endswith("Goodbye.\n")


def test_a_trial_prints_intervals_and_a_long_horizon_is_refused(capsys):
    main(["reading", "--simulate", "3", "--students", "weaker"])
    assert capsys.readouterr().out.count("±") == 5
    with pytest.raises(SystemExit, match="A horizon of 9 is too large"):
        main(["calculus", "--horizon", "9"])


@pytest.mark.parametrize(
    ("step", "message"),
    [(Step("ough", "", "", ("",)), "needs the rule 'ough'"), (Step("igh", "", "", ("",), ("sky",)), "after 'sky'")],
)
def test_a_faulty_description_is_named(step, message):
    with pytest.raises(ValueError, match=message):
        replace(READING, steps={"high": step})
