"""Totals, means and the like below a table are no cases, and cases that look like them are."""

import statistics

import pytest

import sepset as ss

AGES = [31, 58, 24, 27, 20, 32, 45]
DEBTS = [0.5, 4.46, 1.54, 5.6, 4, 1.04, 11.5]
FIGURES = {
    "Mean": statistics.mean,
    "AVERAGE:": statistics.mean,
    "Median": statistics.median,
    "Total": sum,
    "": sum,
    "Std. dev.": statistics.stdev,
    "SD": statistics.pstdev,
    "Min": min,
    "Max": max,
    "N": len,
}


def saved(folder, *last, decimal="."):
    rows = [f"{name};{age};{debt};yes" for name, age, debt in zip("ABCDEFG", AGES, DEBTS, strict=True)]
    lines = [line.partition(";") for line in (*rows, *last)]
    body = "\n".join(name + mark + rest.replace(".", decimal) for name, mark, rest in lines)
    (path := folder / "loans.csv").write_text(f"Name;Age;Debt;Employed\n{body}\n")
    return path


def summary(label):
    return f"{label};{FIGURES[label](AGES):.1f};{FIGURES[label](DEBTS):.2f};"


@pytest.mark.parametrize("decimal", ".,")
@pytest.mark.parametrize(
    "labels", ["Mean", "AVERAGE:", "Median", "", "Total,Mean", "Mean,Std. dev.", "N,Min,Max,Median,Mean,SD"]
)
def test_summaries_are_left_out_with_a_notice(tmp_path, caplog, labels, decimal):
    table = ss.read_table(saved(tmp_path, *map(summary, labels.split(",")), decimal=decimal))
    assert (table["Age"].to_list(), table["Debt"].to_list()) == (AGES, DEBTS)
    assert "Line 9 of" in caplog.text


def test_the_mean_of_a_column_of_words_may_be_an_error(tmp_path):
    assert ss.read_table(saved(tmp_path, summary("Mean") + "#DIV/0!")).height == len(AGES)


@pytest.mark.parametrize("row", ["Max;58;11.5;", "SD;12;3;", "Average;50;2;", summary("Mean") + "no", ";99;20;"])
def test_a_case_that_only_looks_like_a_summary_stays(tmp_path, row):
    assert ss.read_table(saved(tmp_path, row)).height == len(AGES) + 1


def test_a_person_called_max_stays_above_the_means(tmp_path):
    means = f"Mean;{statistics.mean([*AGES, 40])};{statistics.mean([*DEBTS, 2])};"
    assert ss.read_table(saved(tmp_path, "Max;40;2;", means))["Name"][-1] == "Max"
