"""Costs, worths and tipping points in a browser: what is typed belongs to the document, however slow the replies."""

import pytest
from playwright.sync_api import expect

import sepset as ss
from sepset import editing
from sepset.editing import describe, rename_node, rename_state, set_roles
from tests.support.analysis import edit, near, numbers, press, until

WORTHS = {"treat": {"yes": 70, "no": 85}, "wait": {"yes": 0, "no": 100}}
FAULTS = [f"Fault of the hydraulic circuit on the left side, number {number}" for number in range(63)]


def clinic():
    return set_roles(ss.examples.asia(), ["lung"], ["xray", "smoke", "dysp"])


def workshop(tests=40):
    """One of 63 faults, and tests of which each tells less than the one before."""
    nodes = {"Fault": ss.Table(FAULTS, [(number + 1) / 2016 for number in range(63)])}
    for test in range(tests):
        lean = 0.45 / (test + 1)
        rows = [[0.5 + lean, 0.5 - lean][:: 1 if number % 2 else -1] for number in range(63)]
        nodes[f"T{test}"] = ss.Table(["yes", "no"], rows, ["Fault"])
    return ss.Network(nodes)


def note(bench, name):
    bench.settle()
    return bench.model.annotations.notes[name]


def type_in(bench, label, text, key="Enter"):
    bench.page.get_by_label(label, exact=True).fill(text)
    bench.page.keyboard.press(key)


def tick(bench, group, name):
    return bench.page.get_by_role("dialog").get_by_role("group", name=group).get_by_role("checkbox", name=name)


def leave_dialog(bench):
    bench.page.get_by_role("dialog").get_by_role("button").last.click()
    bench.settle()


def price(bench, **costs):
    press(bench, "Choose…")
    for name, cost in costs.items():
        type_in(bench, f"Cost of {name}", str(cost), "Tab")
    leave_dialog(bench)


def weigh(bench):
    press(bench, "Weigh actions…")
    for action, row in WORTHS.items():
        for state, worth in row.items():
            type_in(bench, f"Worth of {action} if {state}", str(worth), "Tab")
    leave_dialog(bench)


def advice(bench):
    return numbers(bench, "Tests", "net"), numbers(bench, "Actions", "utility")


def test_the_advice_from_typed_costs_and_worths_outlasts_each_renaming_and_a_saved_file(bench):
    bench.open(clinic(), "diagnose")
    price(bench, xray=2)
    weigh(bench)
    advised, saved = advice(bench), bench.saved()
    assert advised[1] == near([84.175, 94.5])
    for change in (rename_node, "xray", "scan"), (rename_state, "lung", "yes", "ill"), (rename_node, "lung", "cancer"):
        edit(bench, *change)
        assert advice(bench) == advised, change
    bench.open(ss.load(saved), "diagnose")
    assert advice(bench) == advised


def test_save_says_that_the_file_will_not_know_that_weighing_is_off(bench):
    bench.open(editing.set_worths(clinic(), "lung", WORTHS), "diagnose")
    press(bench, "Weigh actions…")
    bench.page.get_by_label("Rank tests by these").uncheck()
    leave_dialog(bench)
    bench.page.keyboard.press("Control+s")
    expect(bench.page.get_by_role("dialog").get_by_role("listitem")).to_contain_text("not to rank tests by the worths")


def test_costs_from_a_genie_file_are_shown(bench, tmp_path):
    ss.save(editing.set_costs(clinic(), {"xray": 1250}), path := tmp_path / "clinic.xdsl")
    bench.open(ss.load(path), "diagnose")
    expect(bench.page.get_by_role("list", name="Tests with a cost")).to_contain_text("Costs 1,250")


def test_a_guessed_diagnosis_is_still_weighed_under_a_name_that_would_not_be_guessed(bench):
    bench.open(rename_node(ss.examples.asia(), "smoke", "Condition"), "diagnose")
    press(bench, "Weigh actions…")
    for label in ("treat if yes", "treat if no", "wait if yes", "wait if no"):
        type_in(bench, f"Worth of {label}", "1")
    press(bench, "Done")
    edit(bench, rename_node, "Condition", "Habit")
    assert numbers(bench, "Actions", "utility") == [1, 1]


def test_an_unticked_test_keeps_its_cost(bench):
    bench.open(clinic(), "diagnose")
    price(bench, xray=5)
    for _ in ("off", "on"):
        press(bench, "Choose…")
        tick(bench, "Tests and costs", "xray").click()
        leave_dialog(bench)
    assert "Costs 5" in bench.page.get_by_role("main").inner_text()


def test_undo_takes_back_a_cost_before_a_finding(bench):
    bench.open(clinic(), "diagnose")
    price(bench, xray=5)
    bench.state("dysp", "yes").click()
    bench.delay_replies()
    price(bench, xray=8)
    bench.page.keyboard.press("Control+z")
    bench.settle()
    assert bench.snapshot.findings == {"dysp": "yes"}
    assert "Costs 5" in bench.page.get_by_role("main").inner_text()


def test_ticks_and_undo_in_the_dialog_keep_their_order_ahead_of_slow_replies(bench):
    bench.open(editing.set_costs(clinic(), {"xray": 5}), "diagnose")
    press(bench, "Choose…")
    bench.delay_replies()
    tick(bench, "Tests and costs", "xray").uncheck()
    tick(bench, "Tests and costs", "xray").check()
    bench.double_click(tick(bench, "Tests and costs", "smoke"))
    type_in(bench, "Cost of xray", "8")
    bench.page.keyboard.press("Control+z")
    assert (note(bench, "xray").cost, note(bench, "xray").role, note(bench, "smoke").role) == (5, "observation", "")
    expect(bench.page.get_by_label("Cost of xray")).to_have_value("5")


def test_worths_typed_ahead_of_slow_replies_land_under_their_own_actions(bench):
    bench.open(editing.set_worths(clinic(), "lung", {"treat": {}, "wait": {}, "refer": {"no": 3}}), "diagnose")
    press(bench, "Weigh actions…")
    bench.delay_replies()
    type_in(bench, "Action 1", "operate")
    type_in(bench, "Action 2", "operate")  # It is refused.
    cells = bench.page.get_by_role("dialog").locator("tbody input")
    for place, text in ((0, "-$70,000.50"), (1, "2"), (0, "9"), (3, "4")):
        cells.nth(place).fill(text)
    bench.double_click(bench.page.get_by_role("button", name="Add an action"))
    expected = {"operate": {"yes": 9, "no": 4}, "wait": {"yes": 2}, "refer": {"no": 3}, "action 4": {}}
    assert note(bench, "lung").worths == expected
    bench.double_click(bench.page.get_by_role("button", name="Remove operate"))
    assert list(note(bench, "lung").worths) == ["wait", "refer", "action 4"]
    assert [box.input_value() for box in bench.page.get_by_role("dialog").locator("thead input").all()] == [
        "wait",
        "refer",
        "action 4",
    ]


def test_a_worth_typed_right_after_choosing_another_diagnosis_is_for_that_one(bench):
    bench.open(editing.set_worths(set_roles(ss.examples.asia(), ["lung", "bronc"]), "lung", WORTHS), "diagnose")
    press(bench, "Weigh actions…")
    bench.delay_replies()
    bench.page.get_by_label("The diagnosis to act on").select_option(label="Bronchitis (bronc)")
    type_in(bench, "Worth of treat if yes", "5")
    assert (note(bench, "lung").worths, note(bench, "bronc").worths["treat"]) == (WORTHS, {"yes": 5})
    leave_dialog(bench)
    bench.page.keyboard.press("Control+s")
    expect(bench.page.get_by_role("dialog").get_by_role("listitem")).to_contain_text("bronc as the diagnosis to act on")


def test_what_is_being_typed_outlasts_escape_and_a_closed_tab_and_a_typo_is_reported(bench, new_tab):
    bench.open(clinic(), "diagnose")
    press(bench, "Weigh actions…")
    type_in(bench, "Worth of treat if yes", "70", "Escape")
    press(bench, "Weigh actions…")
    expect(bench.page.get_by_label("Worth of treat if yes")).to_have_value("70")
    expect(bench.page.get_by_text("Actions are not weighed yet: 3 boxes are empty")).to_be_visible()
    type_in(bench, "Worth of treat if no", "8s", "Escape")
    expect(bench.page.get_by_text("“8s” is not one clear number")).to_be_visible()
    press(bench, "Weigh actions…")
    bench.page.get_by_label("Worth of wait if no").fill("100")
    bench.close()
    until(lambda: bench.model.annotations.notes["lung"].worths["wait"], bool, 30)
    (other := new_tab()).visit(f"#{bench.id}/diagnose")
    assert note(other, "lung").worths == {"treat": {"yes": 70}, "wait": {"no": 100}}


def test_a_refused_worth_is_reported_on_closing_though_later_ones_went_in(bench):
    bench.open(editing.set_worths(clinic(), "lung", WORTHS), "diagnose")
    press(bench, "Weigh actions…")
    type_in(bench, "Worth of treat if yes", "6o")
    type_in(bench, "Worth of treat if no", "80")
    bench.settle()
    leave_dialog(bench)
    expect(bench.page.get_by_text("“6o” is not one clear number")).to_be_visible()


def test_a_cost_from_a_tab_that_is_behind_never_undoes_another(bench, api):
    bench.open(clinic(), "diagnose")
    press(bench, "Choose…")
    api.switch(bench.id)
    api("diagnose.price", variable="smoke", text="3")
    type_in(bench, "Cost of xray", "2")
    assert note(bench, "smoke").cost == 3
    expect(bench.page.get_by_label("Cost of smoke")).to_have_value("3")
    expect(bench.page.get_by_label("Cost of xray")).to_have_value("2")
    if note(bench, "xray").cost is None:  # It was refused, and Enter sends it again.
        expect(bench.page.get_by_role("dialog").get_by_role("alert")).to_contain_text("another tab")
        bench.page.keyboard.press("Enter")
    assert (note(bench, "xray").cost, note(bench, "smoke").cost) == (2, 3)


def test_the_best_tests_stay_in_sight_when_only_they_have_costs(bench):
    bench.open(workshop(), "diagnose")
    price(bench, T0=50, T1=1)
    assert {"T0", "T1"} <= set(bench.page.locator(".diagnose-test b").all_inner_texts())
    names = {name: bench.page.get_by_role("list", name=name).locator("b") for name in ("with a cost", "Free tests")}
    expect(names["with a cost"]).to_have_text(["T1", "T0"])
    expect(names["Free tests"]).to_have_text([f"T{test}" for test in range(2, 7)])
    press(bench, "Show more (33)")
    expect(names["Free tests"]).to_have_count(38)
    bench.page.get_by_label("Find among the tests").fill("t39")
    expect(bench.page.get_by_role("list", name="Tests").locator("b")).to_have_text(["T39"])


def test_long_names_of_diagnoses_are_shown_whole(bench):
    bench.open(workshop(2), "diagnose")
    rows = bench.page.get_by_role("list", name="Diagnoses").get_by_text(FAULTS[62])
    assert rows.evaluate("(name) => name.scrollWidth <= name.clientWidth")


def test_63_diagnoses_can_be_found_and_sorted(bench):
    bench.open(workshop(2), "diagnose")
    bench.page.get_by_label("Order of the diagnoses").select_option(label="A to Z")
    bench.page.get_by_label("Find among the diagnoses").fill("NUMBER 4")
    rows = bench.page.get_by_role("list", name="Diagnoses").locator(".analysis-name")
    expect(rows).to_have_text([FAULTS[4], *FAULTS[40:45]])


def test_126_worths_are_filled_in_three_goes(bench):
    bench.open(workshop(2), "diagnose")
    press(bench, "Weigh actions…")
    bench.delay_replies()
    (search := bench.page.get_by_label("Find among the states")).fill("number 6")
    type_in(bench, "Fill the empty boxes of treat", "100")
    search.fill("")
    type_in(bench, "Fill the empty boxes of treat", "-5")
    type_in(bench, "Fill the empty boxes of wait", "0")
    press(bench, "Done")
    chance = (7 + 61 + 62 + 63) / 2016
    assert numbers(bench, "Actions", "utility") == near([100 * chance - 5 * (1 - chance), 0])


PASTE = """(box, text) => {
  const clipboardData = new DataTransfer();
  clipboardData.setData("text/plain", text);
  box.dispatchEvent(new ClipboardEvent("paste", { clipboardData, bubbles: true, cancelable: true }));
}"""


def test_126_worths_are_pasted_as_one_step(bench):
    bench.open(workshop(1), "diagnose")
    press(bench, "Weigh actions…")
    lines = [f"{fault}\t-${number + 1},000\t{number}\r\n" for number, fault in enumerate(FAULTS)]
    bench.page.get_by_label("Action 1").evaluate(PASTE, "Fault\tRepair\tScrap\r\n" + "".join(reversed(lines)))
    expect(bench.page.get_by_role("dialog").locator("tbody input").first).to_have_value("-1000")
    assert note(bench, "Fault").worths == {
        "Repair": {fault: -1000 * (number + 1) for number, fault in enumerate(FAULTS)},
        "Scrap": {fault: number for number, fault in enumerate(FAULTS)},
    }
    bench.page.keyboard.press("Control+z")
    assert not note(bench, "Fault").worths


def test_a_paste_in_doubt_waits_for_its_headings_to_be_matched(bench):
    bench.open(editing.set_worths(clinic(), "lung", WORTHS), "diagnose")
    press(bench, "Weigh actions…")
    bench.page.get_by_label("Action 1").evaluate(PASTE, "\tObserve\tOperate\nyes\t-75.000\t2\nno\t3\t4\n")
    check = bench.page.get_by_role("dialog", name="Check the paste")
    check.get_by_label("Observe").select_option(label="wait")
    check.get_by_label("Operate").select_option(label="treat")
    check.get_by_label("-75.000").select_option(",")
    assert note(bench, "lung").worths == WORTHS
    check.get_by_role("button", name="Paste 2 rows").click()
    assert note(bench, "lung").worths == {"treat": {"yes": 2, "no": 4}, "wait": {"yes": -75000, "no": 3}}


def tipping_point(bench, model):
    """Return the row of the least change, and the case that its number gives."""
    bench.open(model, "diagnose")
    bench.state("xray", "yes").click()
    press(bench, "Sensitivity")
    row = bench.page.get_by_role("table", name="Tipping points").locator("tbody tr").first
    shown = float(row.locator("td").nth(2).inner_text())
    changed = model.updated({"xray": ss.Table(["yes", "no"], [[0.98, 0.02], [shown, 1 - shown]], ["either"])})
    return row, changed.given({"xray": "yes"})


def test_a_tipping_point_is_shown_on_the_side_that_tips_and_is_applied_once(bench):
    row, tipped = tipping_point(bench, clinic())
    assert tipped["lung"].likeliest == "yes"
    bench.delay_replies()
    bench.double_click(row.get_by_role("button", name="Apply"))
    assert bench.belief("lung", "yes") == pytest.approx(tipped["lung"]["yes"])
    bench.page.keyboard.press("Control+z")
    bench.settle()
    assert bench.model == clinic()


def test_parameters_and_paths_go_by_their_labels(bench):
    row, _ = tipping_point(bench, describe(clinic(), "xray", label="Chest film", state_labels={"yes": "shadow"}))
    expect(row).to_contain_text("P(Chest film=shadow | either=no)")
    press(bench, "Why")
    expect(bench.page.locator(".diagnose-path")).to_contain_text("Chest film")
