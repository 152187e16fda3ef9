import numpy as np
import pytest

import sepset as ss
from sepset.learning import BGe, Interventions
from tests.support.measurements import GAUSSIAN, MIXED, gaussian_rows, least_squares, mixed_rows, skeleton


def test_fit_is_least_squares_within_each_configuration():
    rows = mixed_rows()
    net = ss.fit(MIXED, rows, continuous="gaussian")
    for found, state in zip(net.distribution("Y").regressions, "pqr", strict=True):
        kept = rows["H"] == state
        assert found == pytest.approx(least_squares(rows["Y"][kept], rows["X"][kept]))
    logs = net.predict(rows, targets=[], log_probability=True)["log_probability"]
    assert net.report.log_likelihood == pytest.approx(logs.sum())
    assert net.report.free_parameters == 1 + 2 + 4 + 9 + 3


def test_beside_a_prior_measurements_stay_numbers_only_if_every_column_is_one():
    gaussian, mixed = gaussian_rows(200), mixed_rows(200)
    assert ss.learn(gaussian).continuous == tuple("ABCDEF")
    assert ss.learn({"id": np.arange(200), "Site": ["x"] * 200, **gaussian}).continuous == tuple("ABCDEF")
    assert set(ss.learn(gaussian, continuous="bins").cuts) == set(ss.learn(gaussian, bins=3).cuts) == set("ABCDEF")
    assert set(ss.learn(mixed, prior=ss.BDeu(1)).cuts) == set(ss.learn(mixed).continuous) == set("XYZ")
    assert ss.learn(mixed, score="bge").continuous == ss.learn(mixed, continuous="gaussian").continuous == tuple("XYZ")
    some = ss.learn(mixed, continuous=["Z"])
    assert (some.variables, some.continuous, set(some.cuts)) == (tuple("GHXYZ"), ("Z",), set("XY"))
    assert ss.learn(mixed, continuous="gaussian", bins={"X": 3}).continuous == ("Y", "Z")


def test_a_few_repeated_decimals_can_be_a_measurement(reported, caplog):
    path, dag = reported / "continuous-column" / "data.csv", ss.DAG([("Group", "Weight")])
    net = ss.fit(dag, path, prior=None, continuous="gaussian")
    assert net.distribution("Weight").regressions == pytest.approx(np.array([[10.25, 1], [12.25, 1]]))
    for fitted in (net, ss.fit(net, path, prior=None)):
        assert fitted.given({"Weight": 11.75})["Group"]["a"] == pytest.approx(0.136190471422, abs=1e-11)
    ss.fit(dag, path)
    assert "continuous='gaussian'" in caplog.text


def test_bayesian_estimates_are_those_of_the_conjugate_regression():
    rows = gaussian_rows(25)
    x, y = (np.column_stack([rows[name] - rows[name].mean() for name in names]) for names in ("AB", "C"))
    ridge = 3 * (4 - 1) / (3 + 1)
    slopes = np.linalg.solve(x.T @ x + ridge * np.eye(2), x.T @ y).ravel()
    squares = ridge + ridge * slopes @ slopes + np.sum((y.ravel() - x @ slopes) ** 2)
    shape = (25 + 4 + 3) / 2
    for estimate, variance in (("mean", squares / 2 / (shape - 1)), ("map", squares / 2 / (shape + 1))):
        found = ss.fit(GAUSSIAN, rows, prior=BGe(3, degrees=10), estimate=estimate).distribution("C")
        assert found.regressions[0, 1:] == pytest.approx([variance, *slopes])


@pytest.mark.parametrize(("scales", "shift"), [([1e-6, 1e6, 1, 1e6, 1e-6, 1], 0), ([1] * 6, 1e9)])
def test_units_and_offsets_decide_nothing(scales, shift):
    plain = gaussian_rows()
    rows = {name: column * scale + shift for (name, column), scale in zip(plain.items(), scales, strict=True)}
    for method, score in (("auto", "bic"), ("pc", "bic"), ("hill-climb", BGe(scaled=True))):
        assert ss.learn_structure(rows, method, score).arcs == ss.learn_structure(plain, method, score).arcs
    expected = least_squares(plain["C"], plain["A"], plain["B"])[1:] / [1, *scales[:2]]
    assert ss.fit(GAUSSIAN, rows).distribution("C").regressions[0, 1:] == pytest.approx(expected, rel=1e-6, abs=0)
    assert ss.score(GAUSSIAN, rows) == pytest.approx(ss.score(GAUSSIAN, plain) - 1000 * np.log(scales).sum(), abs=1e-3)


def test_faint_noise_is_measured():
    x, noise = np.random.default_rng(0).standard_normal((2, 500))
    net = ss.fit(ss.DAG([("X", "Y")]), {"X": x * 1e6, "Y": x * 1e6 + noise * 1e-6}, continuous="gaussian")
    assert net.distribution("Y").variances[0] == pytest.approx(least_squares(noise, x)[1] * 1e-12, rel=1e-3, abs=0)


@pytest.mark.parametrize("method", ["auto", "hill-climb", "tabu", "ges", "pc", "mmhc"])
@pytest.mark.parametrize("score", ["bic", "bge"])
def test_constant_and_collinear_columns_give_a_sound_model(method, score, caplog):
    rows = gaussian_rows(300)
    rows |= {"Same": np.full(300, 2.5), "Copy": rows["A"] * 3, "Sum": rows["B"] + rows["D"]}
    net = ss.learn(rows, method, score)
    assert np.isfinite([net.report.score, net.report.log_likelihood]).all()
    assert frozenset(("A", "Copy")) in skeleton(net.dag)
    assert net.distribution("Same").regressions.tolist() == [[2.5, 0.0]]
    assert net.given({"A": 1.0})["Copy"].mean == pytest.approx(3)
    assert "No noise is left" in caplog.text


def test_a_collinear_parent_gets_no_slope(caplog):
    rows = gaussian_rows(100)
    net = ss.fit(ss.DAG([("A", "C"), ("Copy", "C")]), rows | {"Copy": rows["A"] * 3})
    assert net.distribution("C").regressions[0] == pytest.approx([*least_squares(rows["C"], rows["A"]), 0])
    assert "collinear" in caplog.text


def test_thin_and_empty_configurations_take_the_pooled_regression(caplog):
    rows, dag = mixed_rows(200), ss.DAG([("G", "Y"), ("H", "Y"), ("X", "Y")])
    rows["G"][:2], rows["H"][:2] = "rare", "p"
    found = ss.fit(dag, rows, continuous="gaussian").distribution("Y").regressions
    assert found[6:] == pytest.approx(np.tile(least_squares(rows["Y"], rows["X"]), (3, 1)))
    assert "too few cases" in caplog.text
    assert -1500 < ss.score(dag, rows, continuous="gaussian") < -500


@pytest.mark.parametrize("count", [1, 2, 3, 12])
def test_very_few_rows_give_finite_numbers(count):
    rows = gaussian_rows(count)
    for net in (ss.learn(rows, continuous=list(rows)), ss.fit(GAUSSIAN, rows, continuous=list(rows))):
        assert np.isfinite([net.report.log_likelihood, ss.score(net, rows), ss.score(net, rows, "bge")]).all()


def test_weights_count_as_repeated_rows_and_order_decides_nothing():
    rows, rng = mixed_rows(300), np.random.default_rng(0)
    weights, order = rng.integers(4, size=300), rng.permutation(300)
    weighted = ss.learn(rows, continuous="gaussian", weights=weights)
    repeated = ss.learn({name: column.repeat(weights) for name, column in rows.items()}, continuous="gaussian")
    assert weighted.dag.arcs == repeated.dag.arcs
    assert weighted.report.score == pytest.approx(repeated.report.score)
    assert weighted.distribution("Y").regressions == pytest.approx(repeated.distribution("Y").regressions)
    shuffled = ss.learn({name: rows[name][order] for name in "ZYXHG"}, continuous="gaussian", weights=weights[order])
    assert shuffled.report.score == weighted.report.score


def test_rows_that_set_a_variable_do_not_fit_it_and_show_directions():
    x, y = np.random.default_rng(0).standard_normal((2, 600))
    y[:400] += 2 * x[:400]
    net = ss.learn({"X": x, "A": y, "Set": [0] * 400 + [1] * 200}, interventions=Interventions("Set", {1: "A"}))
    assert net.report.equivalence_class.arcs == (("X", "A"),)
    assert net.distribution("A").regressions[0] == pytest.approx(least_squares(y[:400], x[:400]))


def test_fixed_variables_keep_their_distributions_and_reports_are_saved(tmp_path):
    first = ss.fit(MIXED, mixed_rows(200), continuous="gaussian")
    second = ss.fit(first, mixed_rows(200, seed=5), fixed=["Y"])
    assert second.distribution("Y") == first.distribution("Y")
    assert second.distribution("Z") != first.distribution("Z")
    ss.save(second, tmp_path / "net.json")
    assert ss.load(tmp_path / "net.json").report.log_likelihood == second.report.log_likelihood


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ss.learn(gaussian_rows(50), score="bdeu"), "'bic', 'aic' and 'bge'"),
        (lambda: ss.learn(gaussian_rows(50), "pc", test="chi-squared"), "for discrete columns"),
        (lambda: ss.learn(gaussian_rows(50), continuous="gausian"), "Did you mean 'gaussian'"),
        (lambda: ss.learn(gaussian_rows(50), continuous=["Q"]), "'Q'"),
        (lambda: ss.learn(gaussian_rows(50), continuous="gaussian", bins=3), "columns by name"),
        (lambda: ss.learn(gaussian_rows(50), score=BGe(degrees=7)), "degrees above 7"),
        (lambda: ss.learn(gaussian_rows(50) | {"A": np.arange(0.5, 50) * 1e200}), "'A' runs from"),
        (lambda: ss.learn(gaussian_rows(50) | {"A": [*np.arange(0.5, 49), np.inf]}), "'A'.*inf"),
        (lambda: ss.learn(mixed_rows(50), continuous=["G"]), "'G' needs finite numbers"),
        (lambda: ss.score(ss.DAG([("X", "G")]), mixed_rows(50), "bge"), "Turn the arc round"),
        (lambda: ss.learn(mixed_rows(50), "ges", "bge", ss.Knowledge(required=[("X", "G")])), "Turn the arc round"),
    ],
)
def test_mistakes_are_named(call, message):
    with pytest.raises(ss.SepsetError, match=message):
        call()


def test_a_table_too_wide_for_all_its_products_gives_the_same_regressions(monkeypatch):
    rows, weights = gaussian_rows(200), np.arange(200) % 3
    tabulated = ss.fit(GAUSSIAN, rows, prior=None, weights=weights)
    monkeypatch.setattr("sepset.learning.parameters.least_squares.MOST_TABULATED", 2)
    monkeypatch.setattr("sepset.learning.parameters.least_squares.CELLS_IN_CACHE", 1)
    wide = ss.fit(GAUSSIAN, rows, prior=None, weights=weights)
    for name in rows:
        assert wide.distribution(name).regressions == pytest.approx(tabulated.distribution(name).regressions, 1e-11)
    backwards = {name: column[::-1] for name, column in reversed(rows.items())}
    assert ss.fit(GAUSSIAN, backwards, prior=None, weights=weights[::-1]) == wide


def test_borrowed_numbers_are_read_as_copied_ones_and_left_alone():
    rows = gaussian_rows(500)
    rows["B"][7] = np.inf
    before = {name: column.copy() for name, column in rows.items()}
    options = {"numeric": list(rows), "unknown": "missing"}
    copied, borrowed = ss.data.code_table(rows, **options), ss.data.code_parts(rows, borrow=True, **options)
    for table in borrowed.whole(), *borrowed.tables(), *borrowed.blocks():
        np.testing.assert_array_equal(table.numbers, copied.numbers)
    np.testing.assert_array_equal(borrowed.some_rows(slice(5, 9)).numbers, copied.numbers[:, 5:9])
    np.testing.assert_array_equal(np.hstack([one.numbers for one in borrowed.blocks(2**20)]), copied.numbers)
    ss.fit(ss.fit(GAUSSIAN, gaussian_rows(500)), rows, unknown="missing")
    np.testing.assert_equal(rows, before)
