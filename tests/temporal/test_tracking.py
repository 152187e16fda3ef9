import datetime as dt
import math
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest

import sepset as ss
from tests.support.dynamic import hidden_markov, observations, random_dynamic

WEEK = {"Umbrella": ["yes", "yes", "no", "yes", "yes"]}
TWO, past = ["a", "b"], ss.previous
COIN, STAY = ss.Table(TWO, [0.5, 0.5]), ss.Table(TWO, np.eye(2), [past("X")])
umbrella = ss.examples.umbrella()


def test_the_umbrella_world():
    def near(expected):
        return pytest.approx(expected, abs=5e-7)

    assert umbrella.filter(WEEK)["Rain=yes"].to_list() == near([0.818182, 0.883357, 0.190668, 0.730794, 0.867339])
    assert umbrella.smooth(WEEK)["Rain=yes"].to_list() == near([0.867339, 0.820419, 0.307484, 0.820419, 0.867339])
    assert umbrella.forecast(WEEK, "Rain").row(0) == near((5, 0.646936, 0.353064))
    assert math.exp(umbrella.log_likelihood(WEEK)) == near(0.0343037)
    path = umbrella.likeliest_path(WEEK, log_probability=True)
    assert (path["Rain"].to_list(), math.exp(path["log_probability"][0])) == (WEEK["Umbrella"], near(0.337386))


def test_two_slices_of_an_unrolled_file_give_its_answers(reported):
    net = ss.load(reported / "dynamic-network-versus-unrolled" / "unrolled.bif")
    names = ["State", "Noise"]
    earlier = {f"{name}_1": name for name in names} | {f"{name}_0": past(name) for name in names}
    model = ss.DynamicNetwork(
        {name: net.distribution(f"{name}_0").with_parent_names({"State_0": "State"}) for name in names},
        {name: net.distribution(f"{name}_1").with_parent_names(earlier) for name in names},
    )
    data = {"Noise": ["no", "yes", "yes"]}
    found = [model.smooth(data)["State=worn"][0], model.filter(data)["State=worn"][2]]
    found += [*model.forecast(data).select("State=broken", "Noise=yes").row(0), math.exp(model.log_likelihood(data))]
    assert found == pytest.approx(
        [0.387476496153, 0.314865259651, 0.651622061526, 0.815913703236, 0.110819625], abs=1e-12
    )


def test_a_kalman_filter_in_closed_form():
    model = ss.DynamicNetwork(
        {"X": ss.Gaussian(1, 9), "Y": ss.Gaussian(0, 2, {"X": 1})}, {"X": ss.Gaussian(0.5, 0.3, {past("X"): 0.9})}
    )
    readings = model.sample(200, seed=0)["Y"].to_numpy()
    mean, variance, log, filtered = 1, 9, 0, []
    for reading in readings:
        log -= 0.5 * ((reading - mean) ** 2 / (variance + 2) + math.log(2 * math.pi * (variance + 2)))
        mean, variance = mean + variance / (variance + 2) * (reading - mean), 2 * variance / (variance + 2)
        filtered.append((mean, math.sqrt(variance)))
        mean, variance = 0.5 + 0.9 * mean, 0.81 * variance + 0.3
    np.testing.assert_allclose(model.filter({"Y": readings}), filtered, atol=1e-12)
    assert model.forecast({"Y": readings}, "X").row(0) == pytest.approx((200, mean, math.sqrt(variance)))
    assert model.log_likelihood({"Y": readings}) == pytest.approx(log)
    guessed = model.filter({"Y": readings[:30]}, method="particles", particles=20_000, seed=0)
    np.testing.assert_allclose(guessed.select("X.mean", "X.sd"), filtered[:30], atol=0.08)


@pytest.mark.parametrize("static", [False, True])
def test_a_million_conflicting_steps_lose_no_state(static):
    half, sensor = 500_000, ss.Table(TWO, [[0.9, 0.1], [0.1, 0.9]], ["X"])
    model = (
        ss.DynamicNetwork({"Y": sensor}, static={"X": COIN})
        if static
        else ss.DynamicNetwork({"X": COIN, "Y": sensor}, {"X": STAY})
    )
    data = {"Y": pl.Series(["a"] * half + ["b"] * (half + 1))}
    found = model.smooth(data, log_probability=True)
    np.testing.assert_allclose(found["X=b"], 0.9, atol=1e-5)
    assert found["log_probability"].sum() == pytest.approx(half * math.log(0.09) + math.log(0.5), rel=1e-10)
    assert model.likeliest_path(data)["X"].unique().to_list() == ["b"]


def test_a_million_umbrellas_settle_at_the_leading_eigenvector():
    data = {"Umbrella": pl.Series(["yes"] * 10**6)}
    values, vectors = np.linalg.eigh(np.array([[0.7, 0.3], [0.3, 0.7]]) * np.sqrt(np.outer([0.9, 0.2], [0.9, 0.2])))
    assert umbrella.log_likelihood(data) / 1e6 == pytest.approx(math.log(values[1]), abs=1e-6)
    assert umbrella.smooth(data)["Rain=yes"][500_000] == pytest.approx(vectors[0, 1] ** 2)
    assert umbrella.likeliest_path(data)["Rain"].unique().to_list() == ["yes"]


def test_sequences_are_sorted_filled_in_and_kept_apart():
    model = hidden_markov(3, 4)
    drawn = model.sample(40, seed=0, sequences=3).drop("H")
    kept = drawn.filter(pl.col("step") % 5 != 2).sample(fraction=1, shuffle=True, seed=0)
    holed = drawn.with_columns(O=pl.when(pl.col("step") % 5 != 2).then("O"))
    for ask in (model.smooth, model.filter, model.likeliest_path, model.forecast):
        found = pl.from_pandas(ask(kept.to_pandas(), sequence="sequence", time="step")).sort("sequence", "step")
        alone = pl.concat(ask(part.select("O")) for part in holed.partition_by("sequence"))
        if "H" in alone.columns:
            assert found["H"].to_list() == alone["H"].to_list()
        else:
            np.testing.assert_allclose(found.select(alone.columns), alone)


@pytest.mark.parametrize(
    ("stamps", "skipped"),
    [
        ([dt.date(2024, 2, 27), dt.date(2024, 2, 28), dt.date(2024, 3, 1)], dt.date(2024, 2, 29)),
        (["2024-01-15", "2024-02-15", "2024-04-15"], dt.date(2024, 3, 15)),
        (["2023-12-31", "2024-01-31", "2024-03-31"], dt.date(2024, 2, 29)),
        (pd.to_datetime(["2024-01-01 08:00", "2024-01-01 08:30", "2024-01-01 09:30"]), dt.datetime(2024, 1, 1, 9)),
        ([0.1, 0.2, 0.4], 0.3),
        ([1e-13, 2e-13, 4e-13], pytest.approx(3e-13, abs=1e-27)),
        (["2023-12-30", "2024-01-30", "2024-03-30"], dt.date(2024, 2, 29)),
        (["2024-01-30", "2024-02-29", "2024-04-30"], dt.date(2024, 3, 30)),
        (["2024-01-01 09:00", "2024-02-01 09:00", "2024-04-01 09:00"], dt.datetime(2024, 3, 1, 9)),
        (["2024-03-30 09:00+01:00", "2024-03-31 09:00+02:00", "2024-04-02 09:00+02:00"], dt.datetime(2024, 4, 1, 9)),
        (pd.PeriodIndex(["2024-01", "2024-02", "2024-04"], freq="M"), dt.date(2024, 3, 1)),
        ([20231230, 20231231, 20240102], 20240101),
        ([20231115, 20231215, 20240215], 20240115),
        ([20231298, 20231299, 20231301], 20231300),
    ],
)
def test_dates_and_fractions_are_counted_in_steps(stamps, skipped):
    found = umbrella.smooth({"When": stamps, "Umbrella": ["yes", "no", "yes"]}, time="When")
    assert found["When"][2] == skipped
    assert found.drop("When").equals(umbrella.smooth({"Umbrella": ["yes", "no", None, "yes"]}))


def test_keys_come_back_as_they_were_given():
    given = {"Town": [7, 7, 7], "When": [1700000000.1, 1700000000.2, 1700000000.4], "Umbrella": ["yes"] * 3}
    found = umbrella.filter(given, sequence="Town", time="When")
    assert found["When"].gather([0, 1, 3]).to_list() == given["When"]
    assert found["Town"].dtype == pl.Int64


def test_keys_may_be_levels_of_a_pandas_index():
    frame = pd.DataFrame({"Town": [1, 1, 2], "Day": [3, 1, 1], "Umbrella": ["no", "yes", "yes"]})
    keys = {"sequence": "Town", "time": "Day"}
    assert umbrella.smooth(frame.set_index(["Town", "Day"]), **keys).equals(umbrella.smooth(frame, **keys))


@pytest.mark.parametrize("task", ["likeliest_path", "smooth"])
def test_an_impossible_step_in_a_long_chain_is_named(task):
    model = ss.DynamicNetwork({"X": COIN, "Y": ss.Table(TWO, np.eye(2), ["X"])}, {"X": STAY})
    data = {"Run": [0] * 100 + [1] * 100 + [2] * 100, "Y": ["a"] * 170 + ["b"] * 130}
    with pytest.raises(ss.ImpossibleEvidenceError, match=r"step 70 \(Run=1\)"):
        getattr(model, task)(data, sequence="Run")


def test_a_chain_cut_into_runs_agrees_with_forward_backward(monkeypatch):
    monkeypatch.setattr("sepset.engine.temporal.interface_algorithm.HMM_RUN", 4 * 170)
    data = umbrella.sample(600, seed=1).select("Umbrella")
    moves, weights = umbrella.later["Rain"].rows, umbrella.first["Umbrella"].rows.T[data["Umbrella"].to_physical()]
    ahead, behind = np.empty((600, 2)), np.ones((600, 2))  # 600 steps stay within the range of a float.
    ahead[0] = 0.5 * weights[0]
    for step in range(1, 600):
        ahead[step] = ahead[step - 1] @ moves * weights[step]
        behind[-step - 1] = moves @ (weights[-step] * behind[-step])
    np.testing.assert_allclose(umbrella.smooth(data), ahead * behind / ahead[-1].sum(), rtol=1e-11)
    assert umbrella.log_likelihood(data) == pytest.approx(math.log(ahead[-1].sum()), rel=1e-12)


@pytest.mark.parametrize(
    ("stamps", "options", "message"),
    [
        ([1, 2, 1], {}, "When=1 is repeated, in row 1 and row 3"),
        ([1, None, 3], {}, "empty in row 2"),
        (["soon", "1", "2"], {}, "holds 'soon' in row 1"),
        ([0, 5, 12], {"every": 5}, "From When=5 to 12"),
        ([0, 1, 10**15], {}, "the limit for 3 rows"),
        ([0, 1, 2], {"every": 1e300}, "not a whole number of steps"),
        ([0, 1, 2], {"sequence": ["A", "B"]}, "one column"),
        ([0, 1, 2], {"sequenc": "A"}, "Did you mean 'sequence'"),
    ],
)
def test_bad_stamps_are_named(stamps, options, message):
    with pytest.raises(ss.SepsetError, match=message):
        umbrella.smooth({"When": stamps, "Umbrella": ["yes"] * 3}, time="When", **options)


@pytest.mark.parametrize(
    ("first", "later", "message"),
    [
        ({"Y": COIN}, {"Y": STAY}, "'Y' refers to a missing variable. There is no variable 'X'"),
        ({"X": STAY}, {}, "At step 0 there is no earlier step"),
        ({"X": COIN}, {"X": ss.Table(TWO, np.eye(2), ["X[t+1]"])}, "'X' in the future"),
        ({"X": COIN}, {"X": ss.Table(["b", "a"], [1, 0])}, "'X' has the states 'a', 'b' in the first slice"),
        ({"X": COIN}, {"X": [STAY, STAY]}, "must reach further back"),
    ],
)
def test_bad_models_are_named(first, later, message):
    with pytest.raises(ss.ModelError, match=message):
        ss.DynamicNetwork(first, later)


def test_an_impossible_step_is_named_and_leaves_a_stream_usable():
    model = ss.DynamicNetwork({"X": COIN, "Y": ss.Table(TWO, np.eye(2), ["X"])}, {"X": STAY})
    for ask in (model.smooth, model.filter, model.likeliest_path, model.log_likelihood):
        with pytest.raises(ss.ImpossibleEvidenceError, match=r"step 300, in row 301: .* Y=b"):
            ask({"Y": ["a"] * 300 + ["b"]})
    stream = model.stream(lag=1)
    stream.update({"Y": "a"})
    with pytest.raises(ss.ImpossibleEvidenceError, match="step 1"):
        stream.update({"Y": "b"})
    assert (stream.update()["X"]["a"], stream.steps, stream.log_likelihood) == (1, 2, pytest.approx(math.log(0.5)))


def test_a_stream_does_not_grow():
    stream, sizes = umbrella.stream(lag=3), []
    for _ in range(2):
        for _ in range(300):
            stream.update({"Umbrella": "yes"})
        sizes.append(len(pickle.dumps(stream)))
    assert sizes[0] == sizes[1]


def test_what_cannot_be_exact_offers_the_particle_filter():
    switching = ss.DynamicNetwork(
        {"S": COIN, "X": ss.Gaussian(0, 1), "Y": ss.Gaussian(0, 1, {"X": 1})},
        {"X": ss.Gaussian([-1, 1], 1, {past("X"): 1}, ["S"])},
    )
    data = {"Y": [0.2, 1.5, 2.0]}
    with pytest.raises(ss.QueryError, match=r"'X' depends on the discrete 'S'.*method='particles'"):
        switching.filter(data)
    exact = switching.unroll(3).given({f"Y@{step}": y for step, y in enumerate(data["Y"])})
    found = switching.filter(data, method="particles", particles=50_000, seed=0)
    assert (found["S=b"][2], found["X.mean"][2]) == pytest.approx((exact["S@2"]["b"], exact["X@2"].mean), abs=0.02)

    names = [f"X{number}" for number in range(40)]
    wide = ss.DynamicNetwork(
        dict.fromkeys(names, COIN), {name: ss.Table(TWO, np.eye(2), [past(name)]) for name in names}
    )
    with pytest.raises(ss.TooLargeError, match=r"1\.1e12 cells.*method='particles'"):
        wide.filter({"X0": ["a", None]}, names)
    assert wide.log_likelihood(wide.sample(50, seed=0)) == pytest.approx(40 * math.log(0.5))


@pytest.mark.parametrize("seed", range(8))
def test_samples_and_particles_follow_the_model(seed):
    model = random_dynamic(seed)
    last = model.sample(5, seed, sequences=20_000).filter(step=4)
    expected = model.forecast(None, steps=5).row(4, named=True)
    for name in model.variables:
        for state in model.states(name):
            assert (last[name] == state).mean() == pytest.approx(expected[f"{name}={state}"], abs=0.015)
    data = observations(model, 4, seed)
    found = model.filter(data, model.variables, method="particles", particles=50_000, seed=0)
    np.testing.assert_allclose(found.drop("effective_particles"), model.filter(data, model.variables), atol=0.04)


def test_a_table_with_no_rows_gives_none():
    assert [len(ask({"Umbrella": []})) for ask in (umbrella.smooth, umbrella.filter, umbrella.likeliest_path)] == [
        0
    ] * 3


def test_a_stream_refuses_an_endless_forecast():
    with pytest.raises(ss.TooLargeError, match="5,000,000"):
        umbrella.stream().forecast(10**12)


def test_a_fitted_model_keeps_nothing_of_the_one_it_came_from():
    before = umbrella.window().distribution("Rain"), umbrella.log_likelihood(WEEK)
    fitted = umbrella.fit(WEEK, max_iterations=2, tolerance=0)
    assert fitted.window(9).distribution("Rain") == fitted.distribution("Rain") != before[0]
    fresh = ss.DynamicNetwork(fitted.first, fitted.later)
    assert fitted.log_likelihood(WEEK) == fresh.log_likelihood(WEEK) > before[1]
    assert fitted.fit(WEEK, max_iterations=2, tolerance=0) == fresh.fit(WEEK, max_iterations=2, tolerance=0)
    assert pickle.loads(pickle.dumps(fitted)).window() == fitted.window()
