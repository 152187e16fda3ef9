"""The actions of the Diagnose, Decide and Time views, without a browser."""

import numpy as np
import polars as pl
import pytest

import sepset as ss
from tests.support.analysis import lesson, tank
from tests.support.workbench import Refused

FILTERED = [0.818182, 0.883357, 0.190668, 0.730794, 0.867339]
SMOOTHED = [0.867339, 0.820419, 0.307484, 0.820419, 0.867339]
TRACK = {"variable": "Rain", "mode": "filter", "ahead": 0, "approximate": False}
TREAT, WAIT = ["treat", [["yes", 70], ["no", 99]]], ["wait", [["yes", 0], ["no", 100]]]


def near(expected):
    return pytest.approx(expected, rel=1e-5)


def observe(api, findings, kind="state"):
    for variable, value in findings.items():
        api("explore.observe", variable=variable, kind=kind, value=value)


def ranked(api):
    return api("diagnose.rank")


def tracked(api, **changes):
    return api("time.track", **TRACK | {"sequence": 0, "page": 0} | changes)


def first_state(series):
    return [row[0] for row in series["rows"]]


@pytest.mark.parametrize(
    ("name", "targets", "tests"),
    [
        ("asia", ["tub", "lung", "bronc"], ["asia", "smoke", "xray", "dysp"]),
        ("sprinkler", ["Sprinkler", "Rain"], ["Cloudy", "Wet"]),
        ("lung_clinic", ["Bronchitis", "LungCancer"], ["Smoking", "Fatigue", "XRay"]),
    ],
)
def test_diagnoses_and_tests_are_guessed_from_the_graph(api, name, targets, tests):
    api.open(ss.examples.build(name))
    setup = api("diagnose.choices")
    assert (setup["targets"], setup["tests"], setup["guessed"]) == (targets, tests, True)


def test_roles_in_the_model_are_used(api, shared):
    api.open(ss.load(shared / "corpus/xdsl/hepar2.xdsl"))
    setup = api("diagnose.choices")
    assert (len(setup["targets"]), len(setup["tests"]), setup["guessed"]) == (9, 61, False)
    faults = [one["state"] for one in ranked(api)["diagnoses"] if one["fault"] and one["variable"] == "ChHepatitis"]
    assert sorted(faults) == ["active", "persistent"]


def test_pathfinder_asks_for_its_most_informative_features(api, shared):
    api.open(ss.load(shared / "networks/pathfinder.bif.gz"))
    assert ranked(api)["tests"][0]["variable"] == "F99"
    observe(api, {"F99": "NA"})
    ranking = ranked(api)
    assert {test["variable"]: test["bits"] for test in ranking["tests"][:3]} == near(
        {"F83": 1.26226, "F81": 1.18736, "F96": 1.05499}
    )
    assert (ranking["diagnoses"][0]["state"], ranking["diagnoses"][0]["probability"]) == (
        "Large_cell__dif",
        near(0.261964),
    )


def test_costs_change_the_order_and_bad_choices_are_refused(api):
    api.open(ss.examples.asia())
    observe(api, {"dysp": "yes"})
    api("diagnose.choose", targets=["lung"], tests=["xray", "smoke"], costs=[["xray", 100], ["smoke", 1]])
    for targets, costs in ((["liver"], []), (["tub"], [["xray", -1]])):
        with pytest.raises(Refused, match=r"no variable 'liver'|cost of 'xray'"):
            api("diagnose.choose", targets=targets, tests=[], costs=costs)
    assert [test["variable"] for test in ranked(api)["tests"]] == ["smoke", "xray"]


def test_chosen_roles_belong_to_the_model_and_follow_its_edits(api):
    api.open(ss.examples.asia())
    api("diagnose.choose", targets=["lung"], tests=["xray"], costs=[])
    api("build.rename_node", name="lung", new_name="cancer")
    roles = {name: note.role for name, note in api.model.annotations.notes.items() if note.role}
    assert roles == {"cancer": "target", "xray": "observation"}
    assert api("diagnose.choices")["targets"] == ["cancer"]
    api("diagnose.choose", targets=[], tests=[], costs=[])
    assert api("diagnose.choices")["guessed"]


def test_in_a_dynamic_model_a_role_and_a_cost_hold_at_every_step(api):
    api.open(ss.examples.umbrella())
    assert api("diagnose.usual_tests", targets=["Rain"]) == ["Umbrella"]
    api("diagnose.choose", targets=["Rain"], tests=["Umbrella"], costs=[["Umbrella", 2]])
    chosen = api("diagnose.choices")
    assert chosen["targets"] == ["Rain@0", "Rain@1", "Rain@2"]
    assert chosen["costs"] == [[f"Umbrella@{step}", 2] for step in range(3)]


def test_a_test_is_worth_what_it_gains_by_changing_the_action(api):
    api.open(ss.examples.rare_disease())
    cause, sign = api.model.variables
    api("diagnose.choose", targets=[cause], tests=[sign], costs=[[sign, 0.01]])
    api("diagnose.weigh", about=cause, worths=[TREAT, WAIT])
    ranking, ill = ranked(api), api.model.given()[cause]["yes"]
    gain = ill * 0.95 * 70 - (1 - ill) * 0.05 * 1  # Of treating those who test positive, over waiting.
    now = {"treat": 70 * ill + 99 * (1 - ill), "wait": 100 * (1 - ill)}
    (test,) = ranking["tests"]
    assert dict(ranking["advice"]["options"]) == near(now)
    assert test["net"] == near(now["wait"] + gain - max(now.values()) - 0.01)
    assert [outcome["action"] for outcome in test["outcomes"]] == ["treat", "wait"]

    api("build.rename_state", name=cause, place=0, new_name="ill")
    ranking = ranked(api)
    assert (ranking["advice"], "have changed" in ranking["problem"]) == (None, True)


@pytest.mark.parametrize(
    ("worths", "message"),
    [([TREAT], "at least two"), ([TREAT, TREAT], "'treat'"), ([TREAT, ["wait", [["no", 1]]]], "utility for 'yes'")],
)
def test_utilities_that_cannot_be_weighed_are_refused(api, worths, message):
    api.open(ss.examples.asia())
    with pytest.raises(Refused, match=message):
        api("diagnose.weigh", about="lung", worths=worths)
    assert ranked(api)["advice"] is None


def test_diagnosis_is_exact_while_explore_estimates(api):
    api.open(ss.examples.asia())
    observe(api, {"dysp": "yes"})
    api("explore.use_method", method="likelihood-weighting")
    assert ranked(api)["diagnoses"][2]["probability"] == near(0.833967)


def test_a_curve_is_the_posterior_of_the_changed_model(api):
    api.open(ss.examples.rare_disease())
    cause, sign = api.model.variables
    observe(api, {sign: "yes"})
    curve = next(c for c in api("diagnose.sensitivity", target=cause, state="yes")["curves"] if c["variable"] == cause)
    prior = np.array(curve["x"])
    assert curve["y"] == pytest.approx(0.95 * prior / (0.95 * prior + 0.05 * (1 - prior)))


def test_a_finding_that_settles_a_diagnosis_has_a_direction_but_no_size(api):
    api.open(ss.examples.asia())
    observe(api, {"either": "no"})
    (effect,) = api("diagnose.why", target="lung", state="yes")["effects"]
    assert (effect["bits"], effect["direction"], effect["without"]) == (None, -1, near(0.055))


def test_a_dynamic_decision_network_is_solved_for_its_steps(api):
    api.open(lesson())
    assert dict(api("decide.solve")["next"]["options"]) == near({"explain": 71.768, "practise": 65.15})
    observe(api, {"Action@0": "explain", "Answer@0": "wrong"})
    assert api("decide.solve")["next"]["best"] == "explain"
    observe(api, {"Action@1": "explain", "Answer@1": "right"})
    weights = np.array([0.2, 0.57, 0.23]) * [0.8, 0.3, 0.1]  # Knowledge after explaining, times a wrong answer.
    series = api("time.beliefs", variable="Knowledge", mode="filter")
    assert (series["rows"][0], series["forecastFrom"]) == (near(weights / weights.sum()), 2)


def test_entered_numbers_are_filtered_as_by_kalman(api):
    api.open(tank())
    observe(api, {"Gauge@0": 2.0, "Gauge@1": 5.0}, "number")
    rows = api("time.beliefs", variable="Level", mode="filter")["rows"]
    assert np.array(rows) == near(np.array([[1, 2**0.5], [3, 2**0.5], [3, 2]]))


def test_an_uncertain_finding_counts_from_its_own_step(api):
    api.open(ss.examples.umbrella())
    api("explore.weigh", variable="Rain@1", kind="likelihood", value=[["yes", 0.9], ["no", 0.1]])
    assert first_state(api("time.beliefs", variable="Rain", mode="filter")) == near([0.5, 0.9, 0.66])
    assert first_state(api("time.beliefs", variable="Rain", mode="smooth")) == near([0.66, 0.9, 0.66])


def test_a_table_of_sequences_is_placed_by_its_own_columns(api, tmp_path):
    api.open(ss.examples.umbrella())
    seen = ["yes", "yes", "no", "yes", "yes"]
    lines = [f"Oslo,2024-03-0{day + 1},{seen[day]}" for day in (3, 0, 4, 1, 2)]
    (path := tmp_path / "log.csv").write_text("\n".join(["Sequence,Date,Umbrella", "Rome,2024-03-01,no", *lines]))
    api("time.upload", file=path, options={})
    series = tracked(api, sequence=1, ahead=1)
    assert (series["sequences"], series["labels"][-1], series["forecastFrom"]) == (["Rome", "Oslo"], "2024-03-06", 5)
    assert first_state(series) == near([*FILTERED, 0.646936])
    assert first_state(tracked(api, sequence=1, mode="smooth")) == near(SMOOTHED)
    saved = pl.read_csv(api("time.save", shown=api("time.table"), **TRACK | {"ahead": 1}))
    assert saved["Sequence"].to_list() == ["Rome"] * 2 + ["Oslo"] * 6
    assert saved["forecast"].arg_true().to_list() == [1, 7]
    assert saved["Rain=yes"][2:].to_list() == near([*FILTERED, 0.646936])


def test_a_long_table_comes_a_window_at_a_time(api, tmp_path):
    api.open(umbrella := ss.examples.umbrella())
    ss.write_table(days := umbrella.sample(1000, seed=0).drop("Rain"), path := tmp_path / "days.csv")
    api("time.upload", file=path, options={})
    windows = [tracked(api, page=page) for page in (2, 1, 0)]
    assert [label for window in windows for label in window["labels"]] == list(range(1000))
    assert [p for window in windows for p in first_state(window)] == near(umbrella.filter(days)["Rain=yes"].to_list())
    request = TRACK | {"ahead": 2, "shown": api("time.table")}
    assert pl.read_csv(api("time.save", **request))["step"].to_list() == list(range(1002))
    api("time.upload", file=path, options={})
    with pytest.raises(Refused, match="changed in another tab"):
        api("time.save", **request)
    with pytest.raises(Refused, match="0 to 1,000 steps ahead"):
        tracked(api, ahead=10**6)


def test_recorded_actions_lead_to_advice(api, tmp_path):
    api.open(lesson())
    (path := tmp_path / "turns.csv").write_text("Action,Answer\nexplain,wrong\n")
    api("time.upload", file=path, options={})
    series = tracked(api, variable="Knowledge", ahead=2)
    assert series["rows"] == [near([0.451977, 0.483051, 0.0649718])]
    whole = lesson().solve(3, {"Action@0": "explain", "Answer@0": "wrong"}).options()
    assert dict(series["advice"]["options"]) == near({option: worth + 4 for option, worth in whole.items()})
    path.write_text("Action,Answer\nexplain,wrong\n,\n")
    api("time.upload", file=path, options={})
    with pytest.raises(Refused, match=r"'Action' is empty in row 2 of turns\.csv"):
        tracked(api, variable="Knowledge")


@pytest.mark.parametrize("action", ["decide.solve", "time.layout"])
def test_the_wrong_kind_of_model_is_refused(api, action):
    api.open(ss.examples.asia())
    with pytest.raises(Refused, match="not a Network"):
        api(action)
