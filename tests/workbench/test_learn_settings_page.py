"""What is typed or chosen in the Learn view is read as it was meant, and is part of the document."""

import pytest
from playwright.sync_api import expect

import sepset as ss
from tests.support.analysis import table_of, until
from tests.support.learn_page import (
    LEARN,
    button,
    choose,
    drop,
    enter,
    press,
    run,
    skip_checks,
    undo,
    unfold,
    wait_for,
)
from tests.support.wording import code_in
from tests.support.workbench import Api


@pytest.fixture
def lawn(tmp_path):
    return table_of(ss.examples.sprinkler(), tmp_path / "lawn.csv", 400)


@pytest.fixture
def ages(bench, tmp_path):
    """A tab with a table of ages, of which a few are 9 or 99."""
    ss.write_table({"Age": [row % 100 for row in range(300)], "Ward": ["a", "b"] * 150}, path := tmp_path / "ages.csv")
    bench.open(view="learn")
    drop(bench, path)
    return bench


def asked(bench, action):
    api = Api(bench.server)
    with api.http:
        api.switch(bench.id)
        return api(action)


def settings_of(bench):
    return asked(bench, "learn.study")["settings"]


def test_cut_points_with_commas_are_never_guessed(ages):
    dialog = ages.page.get_by_role("dialog")
    for typed, choice, cuts in [
        ("25,65", "2 cuts, at 25 and 65", [25, 65]),
        ("2,5", "1 cut, at 2.5", [2.5]),
        ("65,25", "1 cut, at 65.25", [65.25]),
        ("1,000", "1 cut, at 1000", [1000]),
        ("10,20,30", None, [10, 20, 30]),
        ("18, 65,", None, [18, 65]),
        ("0,05; 7,5", None, [0.05, 7.5]),
        ("-1.5,2.5", None, [-1.5, 2.5]),
    ]:
        press(ages, "Bins of Age")
        choose(ages, "What becomes of its numbers", "My own cut points")
        enter(ages, "Cut points", typed)
        ages.settle()
        assert dialog.count() == bool(choice), typed
        if choice:
            press(ages, choice)
        assert settings_of(ages)["treatments"] == [["Age", "cuts", cuts]]


@pytest.mark.usefixtures("prompt_jobs")
def test_a_number_that_cannot_be_used_stays_and_holds_up_the_run(bench, lawn):
    bench.open(view="learn")
    drop(bench, lawn)
    unfold(bench, "Checking the result")
    folds = bench.page.get_by_label("Folds", exact=True)
    bench.delay_replies()
    folds.fill("1")
    press(bench, LEARN)
    assert asked(bench, "learn.progress")["state"] is None
    expect(folds).to_be_focused()
    choose(bench, "Confidence in the arcs", "Skip")
    bench.delay_replies(0)
    bench.reload()
    expect(folds).to_have_value("1")
    expect(bench.page.get_by_role("alert")).to_have_text("Give a whole number from 2 to 100.")
    folds.fill("3")
    press(bench, LEARN)
    wait_for(bench, "split into 3 folds")


def test_a_reading_that_was_refused_holds_up_the_run(bench, lawn):
    bench.open(view="learn")
    drop(bench, lawn)
    unfold(bench, "Reading the table")
    for label, text in [("Text encoding", "klingon"), ("Line of the column names", "two")]:
        bench.page.get_by_label(label).fill(text)
        press(bench, LEARN)
        assert asked(bench, "learn.progress")["state"] is None
        enter(bench, label, "")
        bench.settle()
    expect(bench.page.get_by_role("alert")).to_have_count(0)


def test_a_decimal_comma_in_a_mark_makes_no_other_cell_missing(ages):
    unfold(ages, "Reading the table")
    enter(ages, "Marks of a missing cell", "NA, 99,9")
    ages.settle()
    assert settings_of(ages)["missing"] is None
    expect(ages.page.get_by_role("alert")).to_contain_text('type 99, 9 with spaces. For one, type "99,9" in quotes')
    enter(ages, "Marks of a missing cell", "NA; 99, 9")
    expect(ages.page.get_by_text("· 6 missing values")).to_be_visible()


def test_no_other_number_of_cases_is_drawn_than_was_typed(bench):
    bench.open(ss.examples.asia(), "learn")
    bench.page.get_by_label("Cases to draw").fill("5k")
    press(bench, "Draw cases")
    assert asked(bench, "learn.study")["table"] is None
    bench.page.get_by_label("Cases to draw").fill("50")
    bench.delay_replies()
    bench.double_click(button(bench, "Draw cases"))
    wait_for(bench, "50 drawn cases")


def test_every_control_counts_once_with_slow_replies_and_is_undone_in_order(bench, lawn):
    page = bench.page

    def pick(label, text):
        page.get_by_label(label, exact=True).select_option(label=text)

    bench.open(view="learn")
    drop(bench, lawn)
    for title in ("Reading the table", "Searching for the graph", "Checking the result"):
        unfold(bench, title)
    before = asked(bench, "learn.study")
    bench.delay_replies()
    bench.double_click(page.get_by_label("Use Cloudy"))
    pick("Tier of Rain", "1")
    pick("Tier of Wet", "2")
    for parent, verb in [("Rain", "Require"), ("Sprinkler", "Forbid")]:
        pick("Arc from", parent)
        pick("Arc to", "Wet")
        bench.double_click(button(bench, f"{verb} this arc"))
    enter(bench, "Most parents of a variable", "2")
    pick("Score", "K2")
    enter(bench, "Resamples", "1,000")
    bench.double_click(page.get_by_label("Cross-validate"))
    pick("Separator", "Comma")
    pick("Decimal mark", "Point: 1.5")
    bench.settle()
    study = asked(bench, "learn.study")
    assert {name: value for name, value in study["settings"].items() if value != before["settings"][name]} == {
        "left_out": ["Cloudy"],
        "tiers": [["Rain", 1], ["Wet", 2]],
        "required": [["Rain", "Wet"]],
        "forbidden": [["Sprinkler", "Wet"]],
        "max_parents": 2,
        "score": "k2",
        "replicates": 1000,
        "validate": False,
        "entered": [["max_parents", "2", None], ["replicates", "1,000", None]],
    }
    assert (study["table"]["options"]["separator"], study["table"]["options"]["decimal"]) == (",", ".")
    bench.double_click(button(bench, "Remove the rule about Rain → Wet"))
    bench.settle()
    assert (settings_of(bench)["required"], settings_of(bench)["forbidden"]) == ([], [["Sprinkler", "Wet"]])

    bench.delay_replies(0)
    for _ in range(11):
        undo(bench)
    expect(page.get_by_label("Separator").locator(":checked")).to_have_text("Automatic")
    expect(page.get_by_label("Resamples", exact=True)).to_have_value("100")
    expect(page.get_by_text("3 of 4 columns in use")).to_be_visible()
    undo(bench)
    expect(page.get_by_text("4 of 4 columns in use")).to_be_visible()
    assert asked(bench, "learn.study") == before


def test_what_is_under_way_or_half_typed_outlasts_the_tab(bench, lawn):
    bench.open(view="learn")
    drop(bench, lawn)
    unfold(bench, "Checking the result")
    bench.delay_replies(5000)
    for name in ("Cloudy", "Rain", "Wet"):
        bench.page.get_by_label(f"Use {name}").uncheck()
    bench.page.get_by_label("Folds", exact=True).fill("7")
    bench.close()
    settings = until(lambda: settings_of(bench), lambda settings: settings["folds"] == 7, patience=30)
    assert settings["left_out"] == ["Cloudy", "Rain", "Wet"]


@pytest.mark.usefixtures("prompt_jobs")
def test_a_tab_neither_overwrites_nor_runs_with_settings_that_it_has_not_seen(bench, lawn):
    bench.open(view="learn")
    drop(bench, lawn)
    skip_checks(bench)
    other = Api(bench.server)
    with other.http:
        other.switch(bench.id)
        other("learn.configure", changes={"left_out": ["Cloudy"]})
    press(bench, LEARN)
    expect(bench.page.get_by_role("alert")).to_contain_text("another tab")
    expect(bench.page.get_by_label("Use Cloudy")).not_to_be_checked()
    run(bench)
    assert "Cloudy" not in bench.model


def test_choices_for_scoring_outlast_a_reload_and_follow_a_rename(bench, lawn):
    bench.open(ss.examples.sprinkler(), "learn")
    press(bench, "3 Score rows")
    drop(bench, lawn)
    bench.delay_replies()
    for name in ("Rain", "Cloudy", "Take a value"):
        bench.double_click(bench.page.get_by_role("checkbox", name=name))
    bench.settle()
    other = Api(bench.server)
    with other.http:
        other.switch(bench.id)
        other("build.rename_node", name="Rain", new_name="Showers")
    bench.delay_replies(0)
    bench.reload()
    press(bench, "3 Score rows")
    expect(bench.page.locator("label:has(:checked[type=checkbox])")).to_have_text(
        ["Cloudy", "Showers", "Take a value that the model does not know as missing"]
    )


def test_advice_names_controls_and_a_doubtful_line_is_settled_by_a_button(bench, tmp_path):
    (path := tmp_path / "genes.csv").write_text("Gene,Beds\nAA,1\nAa,2\naa,3\nAA,1\nTotal,9\n")
    bench.open(view="learn")
    drop(bench, path)
    assert code_in(bench.page.get_by_role("main").inner_text()) == []
    bench.delay_replies()
    bench.double_click(button(bench, "Leave it out"))
    expect(bench.page.get_by_text("4 rows ·")).to_be_visible()
    expect(bench.page.get_by_role("list", name="Notices")).to_contain_text("set “Spellings that differ in case”")
    unfold(bench, "Reading the table")
    expect(bench.page.get_by_label("Lines to leave out")).to_have_value("6")
    choose(bench, "Spellings that differ in case", "One state")
    expect(bench.page.get_by_role("row", name="Use Gene")).to_contain_text("100%")


def test_a_line_left_out_of_one_sheet_is_still_a_case_on_the_next(bench, tmp_path):
    import xlsxwriter

    cases = [["Ward", "Beds"], ["a", 1], ["b", 2], ["a", 3]]
    with xlsxwriter.Workbook(book := tmp_path / "years.xlsx") as workbook:
        for year, last in [("2023", ["Total", 9]), ("2024", ["b", 5])]:
            sheet = workbook.add_worksheet(year)
            for line, row in enumerate([*cases, last]):
                sheet.write_row(line, 0, row)
    bench.open(view="learn")
    drop(bench, book)
    expect(bench.page.get_by_role("alert")).not_to_contain_text("set “Sheet”")  # Its buttons say that.
    press(bench, "Read '2023'")
    press(bench, "Leave it out")
    wait_for(bench, "3 rows")
    choose(bench, "Sheet", "2024")
    assert asked(bench, "learn.study")["table"]["rows"] == 4


def test_a_column_that_may_only_count_sorted_rows_can_be_used(bench, tmp_path):
    columns = {"Lfd": list(range(1, 61)), "Kind": sorted("abc" * 20), "Size": ["s", "l"] * 30}
    ss.write_table(columns, path := tmp_path / "sorted.csv")
    bench.open(view="learn")
    drop(bench, path)
    expect(bench.page.get_by_role("alert")).to_contain_text("“Bins…” beside “Lfd” and choose “Equally full bins”")
    press(bench, "Bins of Lfd")
    choose(bench, "What becomes of its numbers", "Equally full bins")
    press(bench, "Apply")
    assert [column["use"] for column in asked(bench, "learn.study")["table"]["columns"]] == ["bins", "states", "states"]
