"""Explore and the shell, with replies 600 ms late and with double clicks 120 ms apart."""

import time

import numpy as np
import pytest
from playwright.sync_api import expect

import sepset as ss

FAULTS = [f"fault {number}" for number in range(63)]


def many_states():
    """Fault is like Pathfinder's: 63 states, of which the likeliest are scattered among the rest."""
    weights = np.array([1 + 37 * number % 63 for number in range(63)])
    signs = [[share := (1 + number) / 64, 1 - share] for number in range(63)]
    return ss.Network(
        {"Fault": ss.Table(FAULTS, weights / weights.sum()), "Sign": ss.Table(["yes", "no"], signs, ["Fault"])}
    )


def select(bench, name, way=None):
    bench.node(name).locator(".node-header").click()
    panel = bench.page.get_by_role("region", name=name, exact=True)
    if way:
        panel.get_by_role("button", name=way, exact=True).click()
    bench.settle()
    return panel


def button(bench, name):
    return bench.page.get_by_role("button", name=name, exact=True)


def listed(within):
    return within.locator("[data-state]").evaluate_all("rows => rows.map((row) => row.dataset.state)")


def rule_out_four(bench, name):
    panel, states = select(bench, name, "Rule out"), bench.model.states(name)[:4]
    bench.delay_replies()
    for place in range(4):
        panel.locator("[data-state]").nth(place).click()
    bench.settle()
    assert bench.snapshot.findings[name] == ss.Not(states)


def test_states_that_are_ruled_out_faster_than_the_replies_are_all_kept(bench):
    bench.open(many_states())
    rule_out_four(bench, "Fault")


def test_a_second_click_at_one_place_clears_the_state_that_the_first_entered(bench):
    bench.open(many_states())
    rows = listed(bench.node("Fault"))
    place = bench.middle(bench.state("Fault", rows[2]))
    for wanted in ({"Fault": rows[2]}, {}):
        bench.click_at(place)
        bench.settle()
        bench.page.mouse.move(0, 0)
        assert (bench.snapshot.findings, listed(bench.node("Fault"))) == (wanted, rows)


@pytest.mark.parametrize("in_panel", [False, True])
def test_ranked_rows_wait_until_the_pointer_has_left(bench, in_panel):
    bench.open(many_states())
    panel = select(bench, "Fault", "Rule out")
    if in_panel:
        panel.get_by_label("Sort the states").select_option("likeliest")
    within = panel if in_panel else bench.node("Fault")
    rows = listed(within)
    within.locator("[data-state]").nth(1).click()
    bench.settle()
    assert (bench.snapshot.findings, listed(within)) == ({"Fault": ss.Not([rows[1]])}, rows)
    bench.page.mouse.move(0, 0)
    bench.settle()
    assert rows[1] not in listed(within)[:7]


def test_a_click_on_the_node_goes_the_way_that_is_chosen(bench):
    bench.open(ss.examples.asia())
    bench.delay_replies()
    select(bench, "lung", "Intervene")
    bench.state("lung", "yes").click()
    select(bench, "tub", "Rule out")
    bench.state("tub", "yes").click()
    bench.state("xray", "yes").click()
    bench.settle()
    assert bench.snapshot.interventions == {"lung": "yes"}
    assert bench.snapshot.findings == {"tub": ss.Not(["yes"]), "xray": "yes"}
    for state in ("yes", "no"):  # Clearing the finding does not change the way.
        bench.state("tub", state).click()
    bench.settle()
    assert bench.snapshot.findings["tub"] == ss.Not(["no"])


@pytest.mark.parametrize("delay", [0, 600])
def test_a_double_click_acts_once(bench, delay):
    bench.open(ss.examples.asia())
    bench.delay_replies(delay)
    for name in ("smoke", "dysp", "xray"):
        bench.double_click(bench.state(name, "yes"))
    bench.settle()
    assert list(bench.snapshot.findings) == ["smoke", "dysp", "xray"]
    bench.double_click(button(bench, "Clear smoke"))  # The next finding's button slides under the pointer.
    bench.settle()
    assert list(bench.snapshot.findings) == ["dysp", "xray"]
    for name in ("Lay out", "Clear all"):
        bench.double_click(button(bench, name))
        bench.settle()
    assert bench.revision == 6


def test_a_second_tap_that_the_browser_does_not_count_misses_what_slid_under_it(bench):
    bench.open(ss.examples.asia())
    for name in ("smoke", "dysp"):
        bench.state(name, "yes").click()
    bench.settle()
    place, start = bench.middle(button(bench, "Clear smoke")), time.time()
    for gap in (0, 0.12):
        bench.click_at(place, at=start + gap)
        bench.settle()
    assert bench.snapshot.findings == {"dysp": "yes"}


def test_a_hand_may_switch_a_finding_on_and_off_while_the_browser_goes_on_counting(bench):
    bench.open(ss.examples.asia())
    bench.double_click(bench.state("smoke", "yes"), gap=300, counts=(1, 2, 3, 3, 3))
    bench.settle()
    assert (bench.revision, bench.snapshot.findings) == (5, {"smoke": "yes"})


def test_a_hand_may_clear_a_list_from_one_place_and_only_its_second_click_is_a_double_click(bench):
    bench.open(ss.examples.asia())
    for name in ("smoke", "dysp", "xray", "asia"):
        bench.state(name, "yes").click()
    bench.settle()
    place, start = bench.middle(button(bench, "Clear smoke")), time.time()
    for turn, count in enumerate((1, 2, 3, 3)):
        bench.click_at(place, count, start + 0.3 * turn)
        bench.settle()
    assert bench.snapshot.findings == {"asia": "yes"}


def test_a_script_that_never_pauses_loses_no_click(bench):
    bench.open(ss.examples.asia())
    names = ("smoke", "dysp", "xray", "asia")
    for name in ("lung", "lung", *names):
        bench.state(name, "yes").click()
    bench.settle()
    # The first click is dated ahead, so that the next comes too soon after it however busy the machine.
    bench.click_at(bench.middle(button(bench, "Clear smoke")), at=time.time() + 1)
    button(bench, "Clear smoke").wait_for(state="detached")
    button(bench, "Clear dysp").click()
    bench.settle()
    assert (bench.revision, list(bench.snapshot.findings)) == (8, ["xray", "asia"])


def test_the_second_click_on_a_closing_dialog_does_not_reach_the_canvas(bench):
    bench.open(view="build")
    button(bench, "Save").click()
    bench.double_click(button(bench, "Cancel"))
    bench.settle()
    assert bench.revision == 0


def test_a_double_click_on_an_example_opens_it_once(bench):
    bench.visit()
    bench.delay_replies()
    opened = []
    bench.listen("request", lambda request: "open_example" in request.url and opened.append(request))
    bench.double_click(bench.page.get_by_role("button", name="Asia"))
    bench.node("lung").wait_for()
    assert len(opened) == 1


def test_undo_and_steppers_count_every_click(bench):
    bench.open(ss.examples.umbrella())
    bench.delay_replies()
    bench.double_click(button(bench, "One step more"))
    bench.settle()
    assert bench.snapshot.steps == 5
    bench.double_click(button(bench, "Undo"))
    bench.settle()
    assert bench.snapshot.steps == 3


def test_undo_and_redo_take_a_click_before_their_step_is_drawn(bench):
    bench.open(ss.examples.asia())
    controls = bench.state("smoke", "yes"), button(bench, "Undo"), button(bench, "Redo")
    places = [bench.middle(control) for control in controls]
    bench.delay_replies()
    for place in places:
        bench.click_at(place)
    bench.settle()
    assert (bench.revision, bench.snapshot.findings) == (3, {"smoke": "yes"})


def test_a_refusal_outlasts_the_clicks_that_were_waiting_behind_it(bench):
    bench.open(ss.examples.asia())
    clicks = {"tub": "yes", "either": "no", "smoke": "yes"}
    places = [bench.middle(bench.state(name, state)) for name, state in clicks.items()]
    bench.delay_replies()
    for place in places:
        bench.click_at(place)
    bench.settle()
    expect(bench.page.get_by_role("alert")).to_contain_text("cannot hold together")
    bench.state("dysp", "yes").click()
    expect(bench.page.get_by_role("alert")).to_have_count(0)


def test_clear_all_takes_findings_that_are_not_drawn_yet(bench):
    bench.open(ss.examples.asia())
    bench.state("smoke", "yes").click()
    bench.settle()
    bench.delay_replies()
    bench.state("dysp", "yes").click()
    button(bench, "Clear all").click()
    bench.settle()
    assert bench.snapshot.findings == {}


def test_a_click_follows_a_renaming_that_was_under_way(bench):
    bench.open(ss.examples.asia(), "build")
    bench.node("lung").locator(".node-header").click()
    bench.page.locator(".build-name").fill("Cancer")
    bench.delay_replies(1500)
    bench.page.keyboard.press("Enter")
    button(bench, "Explore").click()
    bench.page.locator(".enterable .node.selected [data-state=yes]").click()
    bench.settle()
    assert bench.snapshot.findings == {"Cancer": "yes"}


def test_control_z_takes_back_what_is_being_typed_and_then_the_documents_steps(bench):
    bench.open(ss.Network({"X": ss.Gaussian(0, 1), "Y": ss.Gaussian(0, 1, {"X": 1})}))
    box = select(bench, "Y").get_by_label("Number")
    for text in ("2\n", "5\n"):
        box.press_sequentially(text)
        bench.settle()
    box.press("7")
    for shown, findings in [("25", {"Y": 25}), ("2", {"Y": 2}), ("", {})]:
        bench.page.keyboard.press("Control+z")
        bench.settle()
        expect(box).to_have_value(shown)
        assert bench.snapshot.findings == findings


def test_many_states_are_sorted_filtered_and_ruled_out_together(bench):
    bench.open(model := many_states())
    panel, prior = select(bench, "Fault", "Rule out"), model.given()["Fault"]
    panel.get_by_label("Sort the states").select_option("likeliest")
    assert listed(panel) == sorted(FAULTS, key=prior.get, reverse=True)
    panel.get_by_label("Sort the states").select_option("name")
    panel.get_by_label("Find a state").fill("FAULT 0")
    assert listed(panel) == (tens := FAULTS[::10])
    button(bench, "Rule out these 7 states").click()
    bench.settle()
    assert bench.snapshot.findings == {"Fault": ss.Not(tens)}


def test_weights_that_are_typed_outlast_another_node_a_renaming_and_a_reload(bench):
    bench.open(many_states())
    panel = select(bench, "Fault", "Unsure")
    panel.get_by_label("fault 1", exact=True).fill("4")
    select(bench, "Sign")
    bench.view("Build")
    bench.node("Fault").locator(".node-header").click()
    bench.page.get_by_label("Name of state 2", exact=True).fill("leak")
    bench.page.keyboard.press("Enter")
    bench.view("Explore")
    select(bench, "Fault", "Unsure").get_by_label("fault 2", exact=True).fill("3")
    bench.reload()
    panel = select(bench, "Fault", "Unsure")
    expect(panel).to_contain_text("not entered yet")
    panel.get_by_label("Find a state").fill("62")
    button(bench, "Enter").click()
    bench.settle()
    weights = dict.fromkeys(bench.model.states("Fault"), 1) | {"leak": 4, "fault 2": 3}
    assert (bench.snapshot.findings, bench.snapshot.typed.values) == ({"Fault": ss.Likelihood(weights)}, {})
