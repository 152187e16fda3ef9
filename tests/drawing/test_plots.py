import datetime as dt
import sys

import numpy as np
import polars as pl
import pytest

import sepset as ss
from sepset import learning
from sepset.diagnosis import sensitivity
from sepset.drawing import plot_beliefs, plot_calibration, plot_learning_curve, plot_sensitivity
from tests.support.pictures import chain_of

ASIA, UMBRELLA = ss.examples.asia(), ss.examples.umbrella()
RESULT = sensitivity(ASIA.given({"dysp": "yes"}), "lung", "yes")


def lung_given_dysp(curve, value):
    return curve.model_at(value).given({"dysp": "yes"})["lung"]["yes"]


def test_a_curve_agrees_with_asking_the_changed_model():
    values, posteriors = plot_sensitivity(RESULT[0]).axes[0].lines[0].get_data()
    assert posteriors[::40] == pytest.approx([lung_given_dysp(RESULT[0], value) for value in values[::40]])


@pytest.mark.parametrize("change", [None, 0.1])
def test_a_tornados_bars_end_where_the_changed_model_does(change):
    panel = plot_sensitivity(RESULT, k=4, change=change).axes[0]
    lowered, raised = ([bar.get_x() + bar.get_width() for bar in bars] for bars in panel.containers)
    curves = {str(curve.parameter): curve for curve in RESULT[:4]}
    for label, *ends in zip(panel.get_yticklabels(), lowered, raised, strict=True):
        curve = curves.pop(label.get_text().rpartition(" = ")[0])
        values = (0, 1) if change is None else np.array([0.9, 1.1]) * curve.parameter.value
        assert ends == pytest.approx([lung_given_dysp(curve, value) for value in values])
    assert not curves
    assert (np.diff(np.abs(np.subtract(raised, lowered))) >= 0).all()


def test_calibration_plots_frequency_against_forecast():
    coin = ss.Network({"A": ss.Table(["y", "n"], [0.75, 0.25])})
    above, below = plot_calibration(learning.evaluate(coin, {"A": list("yynnn")}, "A")).axes
    assert above.lines[1].get_xydata().tolist() == [[0.75, 0.4]]
    assert [(bar.get_x(), bar.get_height()) for bar in below.patches] == [(pytest.approx(0.7), 5)]


def test_learning_curves_come_from_experiments_evaluations_and_em():
    experiment = learning.gold_experiment(4, rows=[50, 500])
    points = plot_learning_curve(experiment).axes[0].lines[0].get_xydata().tolist()
    assert points == [[trial.rows, trial.kl_divergence] for trial in experiment.trials]

    data = ASIA.sample(400, seed=0)
    judged = {rows: learning.evaluate(ss.fit(ASIA, data[:rows], prior=None), data, "bronc") for rows in (400, 5)}
    likelihood, accuracy = plot_learning_curve(judged).axes
    assert list(accuracy.lines[0].get_ydata()) == [judged[5].accuracy, judged[400].accuracy]
    assert likelihood.lines[1].get_label() == "model: infinite"

    fitted = ss.fit(ASIA, data.drop("either"), max_iterations=3, tolerance=0)
    assert tuple(plot_learning_curve(fitted).axes[0].lines[0].get_ydata()) == fitted.report.trace


def test_beliefs_follow_the_table_whatever_kind_it_is(tmp_path):
    beliefs = UMBRELLA.filter({"Umbrella": ["yes", "yes"]}, log_probability=True, likeliest=True)
    ss.write_table(beliefs, tmp_path / "beliefs.csv")
    for table in (beliefs, beliefs.to_pandas(), tmp_path / "beliefs.csv"):
        (panel,) = plot_beliefs(table).axes
        assert [line.get_label() for line in panel.lines] == ["yes", "no"]
        assert panel.lines[0].get_ydata() == pytest.approx([0.818, 0.883], abs=1e-3)


def test_sequences_are_never_run_together():
    days = [dt.date(2020, 1, day) for day in (1, 2, 5, 6, 7)]
    rows = pl.DataFrame({"town": list("aabbb"), "day": days, "Umbrella": ["yes"] * 5})
    beliefs = UMBRELLA.filter(rows, sequence="town", time="day")
    with pytest.raises(ss.QueryError, match="one of 'a', 'b'"):
        plot_beliefs(beliefs)
    (panel,) = plot_beliefs(beliefs, sequence="b").axes
    assert [label.get_text() for label in panel.get_xticklabels()] == list(map(str, days[2:]))


def test_columns_are_grouped_by_variable_though_names_hold_signs():
    table = {"a=b=<=1": [0.25], "a=b=>1": [0.75], "a=c=d": [1.0], "X.mean": [3.5], "X.sd": [0.5]} | {
        f"N={n}": [0.1] for n in range(10)
    }
    signs, _, numeric, many = plot_beliefs(table).axes
    assert [panel.get_title("left") for panel in (signs, numeric, many)] == ["a=b", "X", "N"]
    assert [line.get_label() for line in signs.lines] == ["<=1", ">1"]
    assert set(numeric.collections[0].get_paths()[0].vertices[:, 1]) == {2.5, 4.5}
    assert (many.lines[-1].get_label(), *many.lines[-1].get_ydata()) == ("5 others", pytest.approx(0.5))


def test_names_are_not_read_as_mathematics(tmp_path):
    figure = plot_sensitivity(sensitivity(chain_of([r"$\nope{$", "_b"]), "_b"), tmp_path / "plot.png")
    assert (tmp_path / "plot.png").read_bytes()[:4] == figure._repr_png_()[:4] == b"\x89PNG"
    legend = plot_beliefs({"A=_x": [0.5], "A=$^$": [0.5]}, tmp_path / "plot.svg").axes[0].get_legend()
    assert len(legend.get_texts()) == 2


def test_mistakes_are_explained(monkeypatch):
    for plot in (plot_sensitivity, plot_calibration, plot_learning_curve):
        with pytest.raises(ss.QueryError, match="not a list"):
            plot([])
    with pytest.raises(ss.QueryError, match="not fitted by EM"):
        plot_learning_curve(ASIA)
    with pytest.raises(ss.DataError, match="no posteriors"):
        plot_beliefs({"Rain": ["yes"]})
    with pytest.raises(ss.FormatError, match="must end in"):
        plot_sensitivity(RESULT, "plot.doc")
    monkeypatch.setitem(sys.modules, "matplotlib.figure", None)
    with pytest.raises(ss.SepsetError, match=r"\[plot\]"):
        plot_sensitivity(RESULT)
