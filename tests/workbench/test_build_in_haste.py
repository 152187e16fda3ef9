"""The Build view under hands that do not wait: replies take 600 ms or are held, and double clicks are 120 ms apart."""

import pytest

import sepset as ss
from sepset import editing
from tests.support.building import (
    MIDDLE,
    add_parent,
    cell,
    choose,
    click_cell,
    fill,
    hurry,
    keys,
    press,
    put_on_clipboard,
    replies_held,
    side,
)
from tests.support.clipboard import alarm, noisy_alarm
from tests.support.hybrids import greenhouse
from tests.support.models import clinic

PAIN = ss.Network({"Pain": ss.Table(["severe", "some", "mild", "none"], [0.1, 0.2, 0.3, 0.4])})


def start(bench, model, name=None, delay=600):
    bench.open(model, "build")
    if name:
        choose(bench, name)
    bench.delay_replies(delay)


def button(bench, name):
    return bench.page.get_by_role("button", name=name, exact=True)


def test_ctrl_z_undoes_each_edit_wherever_that_left_the_focus_and_brings_no_old_text_back(bench):
    start(bench, alarm(), "Alarm", delay=0)
    fill(bench, "Alarm", 0.95, 0.94, 0.29, 0.001)
    typed = bench.model
    for name in "Delete arc from Storm", "Reverse arc from Storm", "Add state", "Delete state no", "Move no up":
        press(bench, name)
        assert bench.model != typed
        keys(bench, "Control+z")
        assert bench.model == typed, name
    for row in 3, 0, 1:
        click_cell(bench, row, 0)
    keys(bench, "0.7", "Control+z", "Enter")
    assert bench.model == typed


@pytest.mark.parametrize("delay", [0, 600])
def test_a_double_click_edits_once(bench, delay):
    net = editing.add_state(editing.add_state(alarm(), "Alarm", "faint"), "Alarm", "loud")
    start(bench, net, "Alarm", delay)
    for name, edit, *arguments in [
        ("Delete state no", editing.delete_state, "Alarm", "no"),
        ("Move loud up", editing.reorder_states, "Alarm", ["yes", "loud", "faint"]),
        ("Add state", editing.add_state, "Alarm", "state 4"),
        ("Delete arc from Burglary", editing.remove_arc, "Burglary", "Alarm"),
        ("Add arc", editing.add_arc, "Burglary", "Alarm"),
        ("Reverse arc from Earthquake", editing.reverse_arc, "Earthquake", "Alarm"),
        ("Delete node", editing.delete_nodes, "Alarm"),
        ("Add chance node", editing.add_node, "Node 1"),
    ]:
        if name == "Add arc":
            side(bench).get_by_label("New parent").select_option(label="Burglary")
        bench.double_click(button(bench, name))
        bench.settle()
        net = edit(net, *arguments)
        assert bench.model == net, name


def test_a_double_click_starts_a_model_and_mends_or_discards_a_row_once(bench):
    start(bench, None)
    bench.double_click(button(bench, "Add the first node"))
    keys(bench, "Flu", "Enter")
    assert bench.model.variables == ("Flu",)
    start(bench, ss.examples.asia(), "dysp")
    click_cell(bench, 0, 0)
    keys(bench, "70", "Enter", "80", "Enter", "0.5", "Tab", "0.6", "Enter")
    click_cell(bench, 2, 0)
    for name, left in ("Set no to 0.5", 2), ("Discard row", 1):
        bench.double_click(button(bench, name))
        bench.settle()
        assert bench.page.locator(".build-row.faulty").count() == left
    assert bench.model.table("dysp")[1, 0].tolist() == [0.5, 0.5]


def test_a_double_click_reverses_the_selected_arc_once(bench):
    start(bench, alarm())
    bench.page.mouse.click(*bench.page.locator("[data-from=Storm] .arc-line").evaluate(MIDDLE))
    bench.double_click(button(bench, "Reverse arc"))
    bench.settle()
    assert bench.model == editing.reverse_arc(alarm(), "Storm", "Alarm")


def test_states_that_are_clicked_before_the_list_is_redrawn_are_the_ones_edited(bench):
    start(bench, PAIN, "Pain", delay=0)
    with replies_held(bench):
        for name in "Delete state severe", "Delete state mild", "Delete state mild", "Move none up":
            button(bench, name).dispatch_event("click")
        side(bench).get_by_label("Name of state 2").fill("any")
        hurry(bench, "Enter")
    assert (bench.model.states("Pain"), bench.page.get_by_role("alert").count()) == (("none", "any"), 0)


def test_a_network_is_built_by_typing_without_a_pause(bench):
    start(bench, None)
    bench.page.locator(".surface").focus()
    hurry(
        bench,
        "n",
        "Burglary",
        "Enter",
        "n",
        "Alarm",
        "Enter",
        "[",
        "a",
        "]",
        "Enter",
        "t",
        "0.9",
        "Enter",
        "0.01",
        "Enter",
    )
    bench.settle()
    bench.node("Alarm").locator("[data-probability^='0.45']").wait_for()
    assert bench.model.table("Alarm").tolist() == [[0.9, 0.1], [0.01, 0.99]]


def test_a_name_typed_at_once_reaches_a_new_node_or_state_though_the_next_click_comes_first(bench):
    start(bench, PAIN, "Pain")
    button(bench, "Add state").click()
    keys(bench, "unknown", "Enter")
    button(bench, "Add chance node").click()
    hurry(bench, "Alarm")
    choose(bench, "Pain")
    assert (bench.model.variables, bench.model.states("Pain")[-1]) == (("Pain", "Alarm"), "unknown")


@pytest.mark.parametrize("typed", [0, 1, 3])
def test_a_number_typed_after_moving_a_state_goes_to_the_state_that_was_clicked(bench, typed):
    start(bench, ss.examples.asia(), "lung", delay=0)
    strokes = ["0.", "25", "Enter"]
    with replies_held(bench):
        button(bench, "Move no up").click()
        click_cell(bench, 0, 0)
        hurry(bench, *strokes[:typed])
    hurry(bench, *strokes[typed:])
    assert bench.belief("lung", "yes") == pytest.approx(0.13)
    assert bench.model.states("lung") == ("no", "yes")


def test_a_number_typed_after_renaming_and_undoing_finds_its_cell(bench):
    start(bench, ss.examples.asia(), "lung")
    side(bench).get_by_label("Name", exact=True).fill("Cancer")
    side(bench).get_by_label("Name of state 1").fill("ill")
    click_cell(bench, 0, 0)
    keys(bench, "0.25", "Enter", "0.5", "Enter", "Control+z")
    assert (bench.model.states("Cancer")[0], bench.model.table("Cancer")[:, 0].tolist()) == ("ill", [0.25, 0.01])
    assert cell(bench, 1, 0).inner_text() == "0.01"


def test_a_paste_straight_after_choosing_a_node_is_not_lost(bench):
    start(bench, ss.examples.asia())
    put_on_clipboard(bench, "0.2\n0.3")
    bench.node("lung").locator(".node-header").click()
    keys(bench, "Control+v")
    bench.settle()
    assert bench.model.table("lung")[:, 0].tolist() == [0.2, 0.3]


def test_quick_ticks_in_a_gate_all_count(bench):
    start(bench, clinic(), "Both")
    boxes = bench.page.get_by_role("group", name="Fever").get_by_role("checkbox")
    were_on = clinic().distribution("Both").on_states[1]
    for box in boxes.all():
        box.click()
    bench.page.get_by_label("Rule").select_option("or")
    bench.settle()
    gate = bench.model.distribution("Both")
    assert (gate.rule, set(gate.on_states[1])) == ("or", set(clinic().states("Fever")) - set(were_on))


def test_kinds_texts_and_cut_points_are_changed_in_a_row(bench):
    start(bench, greenhouse(), "Alarm")
    name = side(bench).get_by_label("Name", exact=True)
    for text in "Siren", "Alarm", "Bell":
        name.fill(text)
        hurry(bench, "Enter")
    bench.page.get_by_label("Split").fill("20; 30")
    side(bench).get_by_label("Label", exact=True).fill("The bell")
    side(bench).get_by_label("Description").fill("It rings.")
    side(bench).get_by_label("Kind").select_option("table")
    keys(bench, "Tab")
    note = bench.model.annotations.notes["Bell"]
    assert (note.label, note.description) == ("The bell", "It rings.")
    assert bench.model.distribution("Bell").cuts["Heat"] == (20, 30)


def test_plain_numbers_are_not_pasted_into_columns_that_have_moved_unseen(bench):
    start(bench, ss.examples.asia(), "lung", delay=0)
    with replies_held(bench):
        button(bench, "Move no up").click()
        click_cell(bench, 0, 0)
        put_on_clipboard(bench, "0.2\t0.8\r\n0.3\t0.7\r\n")
        hurry(bench, "Control+v")
    assert "Nothing was pasted" in bench.page.get_by_role("alert").inner_text()
    assert bench.model == editing.reorder_states(ss.examples.asia(), "lung", ["no", "yes"])
    keys(bench, "Control+v")
    assert bench.model.table("lung").tolist() == [[0.2, 0.8], [0.3, 0.7]]


def test_the_controls_of_the_model_and_of_time_act_once(bench):
    start(bench, ss.Network({"Flu": ss.Table(["yes", "no"], [0.1, 0.9])}))
    side(bench).get_by_label("Title").fill("Ward")
    bench.double_click(button(bench, "Repeat over time"))
    bench.settle()
    choose(bench, "Flu")
    side(bench).get_by_label("Step of the new parent").select_option("1")
    add_parent(bench, "Flu")
    click_cell(bench, 1, 0)
    hurry(bench, "0.25")
    bench.double_click(button(bench, "First step"))
    bench.settle()
    assert [editing.sheet_of(bench.model, "Flu", step).values[:, 0].tolist() for step in (0, 1)] == [[0.1], [0.1, 0.25]]
    for name, kind in ("Sex", "Unchanging node"), ("Cure", "Final node"):
        bench.page.locator(".surface").press("Escape")
        bench.double_click(button(bench, kind))
        keys(bench, name, "Enter")
    assert (bench.model.annotations.name, bench.model.variables) == ("Ward", ("Sex", "Flu", "Cure"))
    bench.page.locator(".surface").press("Escape")
    requests = []
    bench.listen("request", lambda request: requests.append(request.url))
    bench.double_click(button(bench, "New model"))
    bench.settle()
    assert (sum("documents.new" in url for url in requests), bench.model.variables) == (1, ())


def test_labels_and_cut_points_go_to_the_states_that_were_shown(bench):
    start(bench, editing.describe(PAIN, "Pain", state_labels={"none": "No pain"}), "Pain", delay=0)
    with replies_held(bench):
        button(bench, "Move some up").click()
        side(bench).get_by_label("Label of state 1").fill("Awful")
        bench.double_click(side(bench).get_by_text("Ranges of a number"))
        side(bench).get_by_label("Cut points").fill("1,5,8")
        hurry(bench, "Enter")
    assert bench.model.annotations.notes["Pain"].state_labels == ("", "Awful", "", "No pain")
    assert side(bench).get_by_label("Cut points").input_value() == "1; 5; 8"


def test_rows_that_come_or_go_do_not_take_a_number_that_was_typed_elsewhere(bench):
    start(bench, noisy_alarm(), "Alarm", delay=0)
    with replies_held(bench):
        bench.double_click(bench.page.get_by_text("Every state"))
        click_cell(bench, 1, 0)
        hurry(bench, "0.")
    keys(bench, "3", "Enter")
    with replies_held(bench):
        button(bench, "Delete arc from Burglary").click()
        click_cell(bench, 0, 0)
        hurry(bench, "0.9", "Enter")
    assert "in it: 0.9" in bench.page.get_by_role("alert").inner_text()
    bench.double_click(button(bench, "Discard them"))
    bench.settle()
    assert editing.sheet_of(bench.model, "Alarm").values[:, 0].tolist() == [0.3, 0, 0, 0, 0]
    assert bench.page.get_by_role("alert").count() == 0


def test_half_a_number_is_not_entered_when_a_question_about_a_paste_interrupts_it(bench):
    start(bench, ss.examples.asia(), "lung", delay=0)
    click_cell(bench, 0, 0)
    put_on_clipboard(bench, "Smoker\tyes\nyes\t0.2")
    with replies_held(bench):
        hurry(bench, "Control+v", "ArrowDown", "0.")
    press(bench, "Cancel")
    assert bench.model == ss.examples.asia()
    assert "half typed" in bench.page.get_by_role("alert").inner_text()
