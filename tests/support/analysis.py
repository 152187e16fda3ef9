"""Models, tables and waiting, for the tests of the workbench's Learn, Diagnose, Decide and Time views."""

import time

import sepset as ss

QUICK = {"validate": False, "confidence": "none"}
AWKWARD = ["<script>alert(1)</script>", "__proto__", "constructor", "=1+1", 'a@0, "b" & <i>c']


def lesson():
    """A tutor explains or sets practice, a student's hidden knowledge moves, and the student answers."""
    levels = ["low", "mid", "high"]
    moves = [[[0.4, 0.6, 0], [0, 0.9, 0.1], [0, 0, 1]], [[0.9, 0.1, 0], [0, 0.4, 0.6], [0, 0, 1]]]
    answers = [[[0.2, 0.8], [0.7, 0.3], [0.9, 0.1]], [[0.1, 0.9], [0.6, 0.4], [0.9, 0.1]]]
    return ss.DynamicDecisionNetwork(
        static={"Start": ss.Table(levels, [0.5, 0.3, 0.2])},
        first={
            "Action": ss.Decision(["explain", "practise"]),
            "Knowledge": ss.Table(levels, moves, ["Action", "Start"]),
            "Answer": ss.Table(["right", "wrong"], answers, ["Action", "Knowledge"]),
            "Cost": ss.Utility([-4, -2], ["Action"]),
        },
        later={"Knowledge": ss.Table(levels, moves, ["Action", ss.previous("Knowledge")])},
        final={"Mastery": ss.Utility([0, 40, 100], ["Knowledge"])},
        observed=["Answer"],
    )


def tank():
    return ss.DynamicNetwork(
        first={"Level": ss.Gaussian(0, 4), "Gauge": ss.Gaussian(0, 4, {"Level": 1})},
        later={"Level": ss.Gaussian(0, 2, {ss.previous("Level"): 1})},
    )


def awkward():
    """One cause and its signs, with names that are markup, formulas or the members of a JavaScript object."""
    cause, *signs = AWKWARD
    nodes = {cause: ss.Table(AWKWARD[:2], [0.3, 0.7])}
    nodes |= {sign: ss.Table([AWKWARD[0], "=cmd()"], [[0.9, 0.1], [0.2, 0.8]], [cause]) for sign in signs}
    return ss.Network(nodes)


def table_of(model, path, rows=2000, seed=0):
    ss.write_table(model.sample(rows, seed=seed), path)
    return path


def until(ask, holds, patience=300):
    """Ask until the answer holds. The patience is for a first run, which compiles."""
    deadline = time.monotonic() + patience
    while not holds(answer := ask()):
        assert time.monotonic() < deadline, answer
        time.sleep(0.05)
    return answer


def ended(api, action="learn.progress"):
    return until(lambda: api(action), lambda status: status["state"] != "running")
