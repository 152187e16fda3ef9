"""No run, result or model of the user's is lost in the Learn view, and what is scored is what is shown."""

import csv

import polars as pl
import pytest
from playwright.sync_api import expect

import sepset as ss
from tests.support.analysis import table_of
from tests.support.learn_page import (
    FIT,
    LEARN,
    button,
    choose,
    downloaded_scores,
    drop,
    press,
    resamples,
    run,
    skip_checks,
    undo,
    wait_for,
)

FLATTERING = "learned from these very rows"


@pytest.fixture
def lawn(tmp_path):
    return table_of(ss.examples.sprinkler(), tmp_path / "lawn.csv", 400)


def guessed():
    """The lawn as an expert drew it, with numbers that are far from the data's."""
    return ss.Network(
        {"Rain": ss.Table(["yes", "no"], [0.1, 0.9]), "Wet": ss.Table(["yes", "no"], [[0.5, 0.5]] * 2, ["Rain"])}
    )


def rows_of(text):
    return list(csv.reader(text.splitlines()))


def test_double_clicks_and_slow_replies_lose_no_run(bench, lawn):
    bench.open(view="learn")
    drop(bench, lawn)
    choose(bench, "Variable to predict", "Rain")
    skip_checks(bench)
    bench.delay_replies()
    bench.double_click(button(bench, LEARN))
    wait_for(bench, "It is the open model.")
    press(bench, "3 Score rows")
    drop(bench, lawn)
    bench.double_click(button(bench, "Score"))
    bench.page.keyboard.press("Enter")  # No guard against double clicks stops this.
    wait_for(bench, "400 rows scored")
    expect(bench.page.get_by_role("alert")).to_have_count(0)


def test_a_cancelled_run_leaves_the_last_finished_preview(bench, lawn):
    bench.open(guessed(), "learn")
    drop(bench, lawn)
    resamples(bench, 2)
    run(bench)
    for _ in range(2):
        press(bench, "1 Table and rules")
        bench.page.get_by_label("Use Cloudy").uncheck()
        resamples(bench, 10_000)
        press(bench, LEARN)
        wait_for(bench, "Bootstrapping")
        press(bench, "Cancel")
        expect(bench.node("Cloudy")).to_be_visible()
    press(bench, "Arcs")
    expect(bench.page.get_by_role("table", name="Arcs")).to_be_visible()
    press(bench, "Unfinished run")
    expect(bench.node("Cloudy")).to_have_count(0)
    press(bench, "Last finished run")
    bench.delay_replies()
    bench.double_click(button(bench, "Use this model"))
    bench.settle()
    assert bench.model == ss.learn(lawn)
    undo(bench)
    assert bench.model == guessed()


@pytest.mark.usefixtures("prompt_jobs")
def test_a_fitted_model_of_the_users_is_not_replaced_unasked(bench, lawn):
    bench.open(guessed(), "learn")
    drop(bench, lawn)
    skip_checks(bench)
    run(bench, FIT)
    press(bench, "Use this model")
    run(bench, FIT)
    fitted = bench.model
    run(bench)
    assert bench.model == fitted == ss.fit(guessed(), lawn)
    press(bench, "Use this model")
    assert "Untitled (before learning)" in [entry["title"] for entry in bench.server.workspace.recent()]


@pytest.mark.usefixtures("prompt_jobs")
def test_a_preview_has_bars_and_scores_with_its_own_numbers(bench, lawn, tmp_path):
    (new := tmp_path / "new.csv").write_text("Wet\nyes\n")
    fitted = ss.fit(guessed(), lawn)
    bench.open(guessed(), "learn")
    drop(bench, lawn)
    skip_checks(bench)
    run(bench, FIT)
    assert bench.belief("Rain", "yes") == pytest.approx(fitted.given({})["Rain"]["yes"])

    press(bench, "3 Score rows")
    drop(bench, new)
    for scorer, model in [("The preview: the fit to lawn.csv", fitted), ("The open model: Untitled", guessed())]:
        if model is not fitted:
            choose(bench, "Model that scores", scorer)
            expect(button(bench, "Download CSV")).to_have_count(0)
        expect(bench.page.get_by_label("Model that scores").locator(":checked")).to_have_text(scorer)
        (row,) = csv.DictReader(downloaded_scores(bench).splitlines())
        assert float(row["Rain=yes"]) == pytest.approx(model.given({"Wet": "yes"})["Rain"]["yes"])
    assert bench.model == guessed()


@pytest.mark.usefixtures("prompt_jobs")
def test_the_preview_of_a_dynamic_fit_has_bars(bench, tmp_path):
    ss.write_table(ss.examples.umbrella().sample(40, seed=0), days := tmp_path / "days.csv")
    bench.open(ss.examples.umbrella(), "learn")
    drop(bench, days)
    run(bench, FIT)
    expected = ss.examples.umbrella().fit(days).unroll(3).given({})["Umbrella@2"]["yes"]
    assert bench.belief("Umbrella@2", "yes") == pytest.approx(expected)


@pytest.mark.usefixtures("prompt_jobs")
def test_only_learned_arcs_are_said_to_come_from_these_rows(bench, lawn):
    def edit(change):
        document = bench.server.workspace.document(bench.id)
        document.commit(document.current(), bench.snapshot.changed(model=change(bench.model)), "Edit")
        bench.reload()

    bench.open(guessed(), "learn")
    drop(bench, lawn)
    skip_checks(bench, validate=True)
    run(bench)
    press(bench, "Use this model")
    run(bench, FIT)
    expect(bench.page.get_by_role("alert")).to_contain_text(FLATTERING)
    while "Cloudy" in bench.model:
        undo(bench)
    edit(lambda model: model.updated({"Rain": ss.Table(["yes", "no"], [0.2, 0.8])}))
    run(bench, FIT)
    expect(bench.page.get_by_text(FLATTERING)).to_have_count(0)
    expect(bench.page.get_by_role("table", name="Quality")).to_be_visible()


@pytest.mark.usefixtures("prompt_jobs")
def test_a_target_is_found_whatever_the_case_of_its_header(bench, lawn, tmp_path):
    ss.write_table(ss.read_table(lawn).rename(str.upper), shouted := tmp_path / "shouted.csv")
    bench.open(guessed(), "learn")
    drop(bench, shouted)
    choose(bench, "Variable to predict", "RAIN")
    skip_checks(bench, validate=True)
    run(bench, FIT)
    expect(bench.page.locator(".analysis-headline")).to_contain_text("right about Rain")
    press(bench, "3 Score rows")
    drop(bench, shouted)
    expect(bench.page.get_by_role("checkbox", name="Rain")).to_be_checked()


@pytest.mark.usefixtures("prompt_jobs")
def test_the_users_own_cells_come_back_as_they_were(bench, tmp_path):
    text = ',Month,Phone,Code,wet,Note\n7,2024.10,+442079460000,007,YES,"a, b"\n9,2024.11,+442079460001,1e3,NA,-\n'
    (new := tmp_path / "new.csv").write_text(text)
    bench.open(guessed(), "learn")
    press(bench, "3 Score rows")
    drop(bench, new)
    assert [row[:6] for row in rows_of(downloaded_scores(bench))] == rows_of(text)


@pytest.mark.usefixtures("prompt_jobs")
def test_the_sheet_to_score_is_chosen_from_a_list(bench, tmp_path):
    import xlsxwriter

    with xlsxwriter.Workbook(book := tmp_path / "years.xlsx") as workbook:
        for year, wet in [("2023", ["yes", "no"]), ("2024", ["no", "no", "yes"])]:
            pl.DataFrame({"Year": year, "Wet": wet}).write_excel(workbook, year)
    bench.open(guessed(), "learn")
    press(bench, "3 Score rows")
    drop(bench, book)
    choose(bench, "Sheet", "2023")
    press(bench, "Try again")
    assert [row[0] for row in rows_of(downloaded_scores(bench))[1:]] == ["2023"] * 2
    choose(bench, "Sheet", "2024")
    expect(button(bench, "Download CSV")).to_have_count(0)
    assert [row[0] for row in rows_of(downloaded_scores(bench))[1:]] == ["2024"] * 3
