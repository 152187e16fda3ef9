"""`fit` with no options: the local model of each family, thin rows, cuts, and updates."""

import json

import numpy as np
import polars as pl
import pytest

import sepset as ss
from sepset.data import Bins, code_table
from sepset.learning import evaluate, update
from sepset.learning.statistics import sample
from tests.support.measurements import gaussian_rows, least_squares

DAG = ss.DAG([("G", "X"), ("X", "Curve"), ("X", "State"), ("State", "Line"), ("W", "Line"), ("W", "Claim")])


def mixed(count, seed=0):
    random = np.random.default_rng(seed)
    group, (x, w, *noise) = random.choice(["a", "b"], count), random.normal(size=(5, count))
    x += group == "b"
    state = random.random(count) < 1 / (1 + np.exp(1 - 1.5 * x))
    claim = np.where(random.random(count) < 0.6, 0, np.exp((w + noise[0]) / 2))
    curve, line = x**2 + noise[1] / 2, 2 * w + state + noise[2]
    labels = np.where(state, "yes", "no")
    return pl.DataFrame({"G": group, "X": x, "W": w, "Curve": curve, "State": labels, "Line": line, "Claim": claim})


def with_gaps(rows, share):
    random = np.random.default_rng(1)
    return rows.select(pl.when(pl.Series(random.random(len(rows)) > share)).then(name) for name in rows.columns)


def assert_near_the_truth(net):
    at = {x: net.given({"X": x}) for x in (-1.0, 0.0, 2.0)}
    assert [case["Curve"].mean for case in at.values()] == pytest.approx([1, 0, 4], abs=0.25)
    assert [case["State"]["yes"] for case in at.values()] == pytest.approx([0.076, 0.269, 0.881], abs=0.06)
    assert net.given({"W": 1.0, "State": "yes"})["Line"].mean == pytest.approx(3, abs=0.2)


def effect(table, treatment, outcome):
    others = [name for name in ss.read_table(table).columns if name not in (treatment, outcome)]
    dag = ss.DAG([(treatment, outcome), *((name, one) for name in others for one in (treatment, outcome))])
    net = ss.fit(dag, table)
    control, treated = (net.do({treatment: state}).given({})[outcome].mean for state in "01")
    return treated - control


@pytest.fixture(scope="module")
def net():
    return ss.fit(DAG, mixed(1500))


def test_each_family_gets_its_model_and_the_report_says_which(net, tmp_path):
    kinds = {name: type(node).__name__ for name, node in net.distributions.items()}
    plain = {"G": "Table", "X": "Gaussian", "W": "Gaussian", "Line": "Gaussian"}
    assert kinds == plain | {"Curve": "Regression", "State": "Logistic", "Claim": "Hurdle"}
    assert_near_the_truth(net)
    assert "logistic regression: 'State'" in repr(net.report)
    assert net.annotations.notes["X"].training_range == (mixed(1500)["X"].min(), mixed(1500)["X"].max())
    ss.save(net, tmp_path / "net.json")
    assert ss.load(tmp_path / "net.json").report.local_models == net.report.local_models


def test_quitting_smoking_adds_weight(shared):
    assert 2.6 < effect(shared / "data" / "nhefs.csv", "qsmk", "wt82_71") < 4.3


def test_training_raises_earnings(shared):
    assert 551 < effect(shared / "data" / "lalonde-trial.csv", "treat", "re78") < 3038


@pytest.mark.parametrize("local", [None, "table"])
def test_an_alarm_in_the_tail_is_found(local):
    level = np.random.default_rng(0).normal(50, 20, 3000)
    net = ss.fit(
        ss.DAG([("Level", "Alarm")]), {"Level": level, "Alarm": np.where(level > 90, "on", "off")}, local=local
    )
    assert net.given({"Level": 120})["Alarm"]["on"] > 0.95
    assert net.given({"Level": 70})["Alarm"]["on"] < 0.01


@pytest.mark.parametrize("continuous", [None, "gaussian"])
def test_a_number_confounds_a_state(continuous):
    random = np.random.default_rng(0)
    age = random.normal(size=3000)
    treated = random.random(3000) < 1 / (1 + np.exp(-2 * age))
    rows = {
        "Age": age,
        "Drug": np.where(treated, "yes", "no"),
        "Y": 1.67 * treated - 2 * age + random.normal(size=3000),
    }
    net = ss.fit(ss.DAG([("Age", "Drug"), ("Age", "Y"), ("Drug", "Y")]), rows, continuous=continuous)
    control, treated = (net.do({"Drug": state}).given({})["Y"].mean for state in ("no", "yes"))
    assert treated - control == pytest.approx(1.67, abs=0.15)
    assert net.given({"Age": 1.0})["Drug"]["yes"] == pytest.approx(0.881, abs=0.03)


def test_columns_that_are_mostly_zero_leave_held_out_rows_likely(shared):
    rows = ss.read_table(shared / "data" / "adult.tsv.gz")
    gain, loss, income = "cap-gain", "cap-loss", "Income"
    arcs = [(cause, amount) for cause in ("educ", "race", "sex") for amount in (gain, loss)]
    net = ss.fit(ss.DAG([*arcs, (gain, income), (loss, income), ("educ", income)]), rows[:3000])
    found = evaluate(net, rows[3000:6000], income)
    assert found.accuracy > 0.79  # The majority has 0.76.
    assert -7 < found.log_likelihood / 3000 < 0


def test_thin_rows_lean_on_the_parents_apart_and_full_ones_stay():
    rows = {"A": list("nnnnyy"), "B": list("nnyynn"), "C": list("nynyny"), "N": [90, 10, 50, 50, 50, 50]}
    dag = ss.DAG([("A", "C"), ("B", "C")])
    leaning, plain = ss.fit(dag, rows, weights="N"), ss.fit(dag, rows, weights="N", prior=ss.BDeu(1))
    assert plain.table("C")[1, 1].tolist() == [0.5, 0.5]
    assert leaning.table("C")[1, 1, 1] == pytest.approx(0.9, abs=0.02)  # Each cause multiplies the odds by 9.
    assert leaning.distribution("C").rows[:3].tolist() == plain.distribution("C").rows[:3].tolist()
    assert ss.fit(dag, rows, weights="N", local="table") == plain


@pytest.mark.parametrize("option", [{"prior": ss.BDeu(1)}, {"bins": 4}, {"continuous": "bins"}, {"estimate": "mean"}])
def test_a_named_option_gives_tables_over_quartiles(option):
    rows = mixed(600)
    net = ss.fit(DAG, rows, **option)
    assert set(net.report.local_models.values()) == {"table"}
    assert net.cuts["X"] == pytest.approx(np.quantile(rows["X"], [0.25, 0.5, 0.75]), abs=0.02)
    bins, note = np.searchsorted(net.cuts["X"], rows["X"], "right"), net.annotations.notes["X"]
    inside = [rows["X"].to_numpy()[bins == one] for one in range(4)]
    assert note.state_values == pytest.approx([one.mean() for one in inside], abs=1e-5)
    assert note.state_spreads == pytest.approx([one.std() for one in inside], rel=1e-3)


def test_adaptive_bins_are_as_many_as_pay():
    x, noise, apart = np.random.default_rng(0).normal(size=(3, 3000))
    rows = {"X": x, "Y": x + noise / 10, "Apart": apart}
    assert {name: len(cuts) + 1 for name, cuts in code_table(rows, bins="adaptive").cuts.items()} == {
        "X": 8,
        "Y": 8,
        "Apart": 3,
    }
    assert len(code_table(rows, bins=Bins("adaptive", 5)).cuts["X"]) == 4


def test_kinds_can_be_named(net):
    rows = mixed(300)
    assert ss.fit(DAG, rows, local="linear").report.local_models["Curve"] == "linear regression"
    assert ss.fit(DAG, rows, local="additive").report.local_models["Line"].endswith("smooth terms")
    changed = ss.fit(net, rows, local={"State": "trees"}, fixed=["Curve"])
    assert "boosted tree" in changed.report.local_models["State"]
    assert changed.distribution("Curve") == net.distribution("Curve")
    assert type(changed.distribution("Claim")) is type(net.distribution("Claim"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"local": "tree"}, "Did you mean 'trees'"),
        ({"local": {"curve": "trees"}}, "Did you mean 'Curve'"),
        ({"local": {"State": "table"}}, "'X' is continuous"),
        ({"local": "auto", "tied": [["X", "W"]]}, "beside tied"),
    ],
)
def test_mistakes_are_named(options, message):
    with pytest.raises(ss.SepsetError, match=message):
        ss.fit(DAG, mixed(50), **options)


def test_gaps_are_filled_and_order_decides_nothing():
    rows = with_gaps(mixed(1500), 0.2)
    net = ss.fit(DAG, rows)
    assert_near_the_truth(net)
    assert net.report.by_completions
    other = ss.fit(ss.DAG(DAG.arcs[::-1]), rows.reverse().select(rows.columns[::-1]))
    assert other.report.log_likelihood == pytest.approx(net.report.log_likelihood, rel=1e-9)


def test_gaps_that_depend_on_the_effect_do_not_bend_a_line():
    """With only A missing, the likelihood factors as P(C) P(A | C)."""
    rows = gaussian_rows(400)
    a, c = np.where(rows["C"] > 1.5, np.nan, rows["A"]), rows["C"]
    intercept, variance, slope = least_squares(a[c <= 1.5], c[c <= 1.5])
    found = ss.fit(ss.DAG([("A", "C")]), {"A": a, "C": c}).distribution("A").regressions[0]
    assert found == pytest.approx([intercept + slope * c.mean(), variance + slope**2 * c.var()], abs=1e-3)


def test_equal_rows_with_a_gap_hide_different_numbers():
    random = np.random.default_rng(0)
    cause = random.normal(size=2000)
    effect = 2 * cause + random.logistic(size=2000) > 0.6
    seen = np.where(random.random(2000) < np.where(effect, 0.7, 0.05), np.nan, cause)
    net = ss.fit(ss.DAG([("A", "C")]), {"A": seen, "C": np.where(effect, "yes", "no")})
    assert net.report.local_models == {"A": "gaussian", "C": "logistic regression"}
    assert net.distribution("A").regressions[0] == pytest.approx([cause.mean(), cause.var()], abs=0.08)


def test_weights_count_as_repeated_rows():
    rows = mixed(200).with_columns(N=pl.Series([1, 3] * 100))
    repeated = rows[np.repeat(np.arange(200), rows["N"])]
    assert ss.fit(DAG, rows, weights="N") == ss.fit(DAG, repeated)


def test_a_large_table_is_sampled_for_the_nodes_that_need_rows(monkeypatch):
    monkeypatch.setattr(sample, "MOST_ROWS", 1500)
    rows = mixed(6000)
    net = ss.fit(DAG, rows)
    assert net.report.sampled == 1500
    assert_near_the_truth(net)
    assert net.distribution("W").regressions[0] == pytest.approx([rows["W"].mean(), rows["W"].var(ddof=0)])


def test_a_hidden_state_can_have_a_number_for_a_parent():
    rows = mixed(500).with_columns(Line=pl.col("Line") + 5 * (pl.col("State") == "yes")).drop("State")
    net = ss.fit(DAG, rows, hidden={"State": 2})
    gap = np.diff([net.given({"X": x, "W": 0.0})["Line"].mean for x in (-1.0, 2.0)])
    assert gap == pytest.approx(6 * (0.881 - 0.076), abs=0.6)


@pytest.mark.parametrize("share", [0, 0.2])
def test_an_update_is_near_a_fit_to_all_the_rows(net, share, tmp_path):
    rows = mixed(1500)
    ss.save(ss.fit(DAG, rows[:400], local={"State": "trees"}), tmp_path / "net.json")
    after = update(ss.load(tmp_path / "net.json"), with_gaps(rows[400:], share))
    assert_near_the_truth(after)
    close = 0.1 if share else 1e-9
    assert after.distribution("Line").regressions == pytest.approx(net.distribution("Line").regressions, abs=close)
    if not share:
        assert after.annotations.notes["X"] == net.annotations.notes["X"]


def test_an_update_of_thin_rows_is_a_fit_to_all_the_rows(tmp_path):
    asia = ss.examples.asia()
    rows = asia.sample(600, seed=0)
    ss.save(first := ss.fit(asia.dag, rows[:400]), tmp_path / "net.json")
    assert "table with sparse rows shrunk to a simpler model" in first.report.local_models.values()
    after, at_once = update(ss.load(tmp_path / "net.json"), rows[400:]), ss.fit(asia.dag, rows)
    for name in asia.variables:
        assert after.table(name) == pytest.approx(at_once.table(name), abs=1e-12)


@pytest.mark.parametrize("has_gaps", [False, True])
def test_fitting_a_shrunk_table_again_keeps_the_rows_that_no_case_shows(has_gaps):
    first = pl.DataFrame({"A": ["a"] * 40 + ["b"] * 6, "B": ["x", "y"] * 20 + ["y"] * 6})
    later = pl.DataFrame({"A": ["a"] * 40, "B": ["x", "x", "x", None if has_gaps else "y"] * 10})
    before = ss.fit(ss.DAG([("A", "B")]), first)
    assert "shrunk" in before.report.local_models["B"]
    after = ss.fit(before, later)
    assert after.table("B")[0, 0] > 0.7
    assert after.table("B")[1] == pytest.approx(before.table("B")[1], abs=1e-12)


def test_the_command_takes_kinds(net, run, tmp_path, monkeypatch):
    monkeypatch.setattr("sepset.runtime.kernels._allowance", 0)  # The command changes it.
    ss.save(net, model := tmp_path / "net.json")
    mixed(300).write_csv(table := tmp_path / "rows.csv")
    printed = run("fit", model, table, "--local", "Curve=linear", "--json", "-o", tmp_path / "new.json")
    assert json.loads(printed.out)["local_models"]["Curve"] == "linear regression"
    assert ss.load(tmp_path / "new.json").report.local_models["Curve"] == "linear regression"


def test_a_stated_experience_lasts_through_later_updates():
    net = update(ss.Network({"X": ss.Gaussian(0, 1)}), {"X": [2.0, 4.0]}, experience=6)
    assert net.distribution("X").regressions[0] == pytest.approx([0.75, 26 / 8 - 0.75**2])
    assert update(net, {"X": [7.0, 7.0]}).distribution("X").intercepts[0] == pytest.approx(2)
