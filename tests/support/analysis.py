"""Models, tables and waiting, for the tests of the workbench's Learn, Diagnose, Decide and Time views."""

import time

import pytest

import sepset as ss
from sepset.editing import rename_node, rename_state
from sepset.workbench.calls import Call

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


def edit(tab, change, name, *arguments):
    """Edit the open model as Build would, and let a tab or a client catch up."""
    document = tab.server.workspace.document(tab.id)
    call = Call(tab.server.workspace, tab.id, document.current().head.revision)
    renamed = {name: arguments[0]} if change is rename_node else None
    states = {name: dict([arguments])} if change is rename_state else None
    call.commit(change(call.model, name, *arguments), "Edit", renamed=renamed, renamed_states=states)
    tab.reload() if hasattr(tab, "page") else tab("documents.state")


def near(expected):
    return pytest.approx(expected, rel=1e-5, abs=1e-11)


def press(bench, name, group=None):
    within = bench.page.get_by_role("group", name=group) if group else bench.page.get_by_role("main")
    within.get_by_role("button", name=name, exact=not group).click()
    bench.settle()


def numbers(bench, label, attribute):
    """Return the floats behind the items of a list or the cells of a table."""
    bench.settle()
    found = bench.page.locator(f'[aria-label="{label}"] [data-{attribute}]')
    return list(map(float, found.evaluate_all("(items, name) => items.map((item) => item.dataset[name])", attribute)))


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
