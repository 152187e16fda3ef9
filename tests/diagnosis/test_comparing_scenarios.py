"""Scenarios side by side, and tornadoes of variables, against closed forms and one question at a time."""

import json
from statistics import NormalDist

import pytest

import sepset as ss
from sepset.cli.app import main
from sepset.diagnosis import tornado

Z90, Z99 = NormalDist().inv_cdf(0.9), NormalDist().inv_cdf(0.99)
CLINIC = ss.examples.asia().with_scenarios(
    {"Seen": {"lung": "yes"}, "Forced": ss.Scenario({"dysp": "yes"}, {"lung": "yes"}, "A <b>trial</b>")}
)


def total_of(count):
    """The part Xn has the standard deviation n."""
    parts = {f"X{n}": ss.Gaussian(0, n * n) for n in range(1, count + 1)}
    return ss.Network(parts | {"Total": ss.Gaussian(100, 1, dict.fromkeys(parts, 1))})


def run(capsys, *arguments):
    code = main([*map(str, arguments)])
    printed = capsys.readouterr()
    return printed.err if code else printed.out


def test_each_column_is_its_own_case():
    found = ss.compare_scenarios(CLINIC, "smoke")
    forced = CLINIC.do({"lung": "yes"}).given({"dysp": "yes"})["smoke"]["yes"]
    assert found.figures("smoke")["yes"] == pytest.approx({"Baseline": 0.5, "Seen": 10 / 11, "Forced": forced})
    assert found.table().row(1) == ("Seen", "smoke", "yes", pytest.approx(10 / 11))
    assert list(ss.compare_scenarios(CLINIC, scenarios="Seen", baseline=False)) == ["Seen"]
    assert list(ss.compare_scenarios(CLINIC, scenarios={"Baseline": {"xray": "no"}})) == ["Baseline 2", "Baseline"]
    assert list(ss.compare_scenarios(CLINIC, scenarios={"Today": {}})) == ["Today"]
    assert list(ss.compare_scenarios(CLINIC, scenarios={"Ill": {"lung": "yes"}, "Today": {}})) == ["Today", "Ill"]


def test_a_number_has_its_quantiles_and_the_mean_beyond():
    found = ss.compare_scenarios(total_of(1), scenarios={"Set": ss.Scenario({}, {"X1": 5})})
    figures = {label: values["Set"] for label, values in found.figures("Total").items()}
    assert (figures["mean"], figures["median"], figures["99%"]) == pytest.approx((105, 105, 105 + Z99))
    assert figures["mean beyond 99%"] == pytest.approx(105 + NormalDist().pdf(Z99) / 0.01, abs=1e-3)
    assert found.figures("X1")["mean beyond 99%"]["Set"] == 5


def test_an_impossible_scenario_is_named():
    with pytest.raises(ss.ImpossibleEvidenceError, match=r"In the scenario 'Odd': .*either=no"):
        ss.compare_scenarios(CLINIC, "smoke", {"Odd": {"lung": "yes", "either": "no"}}).figures("smoke")


def test_a_diagram_is_solved_for_each_scenario_and_each_bar():
    oil = ss.examples.oil_wildcatter()
    found = ss.compare_scenarios(oil, scenarios={"Dry": {"Oil": "dry"}})
    assert found.expected_utilities == pytest.approx({"Baseline": 22.5, "Dry": 0})
    assert "Expected utility 22.5" in ss.draw(found).svg
    assert list(tornado(oil)) == [("Oil", 0, 200, "dry", "soaking")]


def test_the_picture_has_a_column_for_each_scenario():
    svg = ss.draw(ss.compare_scenarios(CLINIC.with_scenarios({"<i>": {"xray": "no"}})), variables="smoke").svg
    assert "90.9%" in svg
    assert "&lt;i&gt;" in svg


@pytest.mark.parametrize("count", [3, 20])
def test_the_tornado_of_a_sum_is_that_of_its_closed_form(count):
    found = tornado(total_of(count), "Total", k=3)
    assert [swing.variable for swing in found] == [f"X{count - n}" for n in range(3)]
    assert found[0][1:] == pytest.approx((100 - count * Z90, 100 + count * Z90, -count * Z90, count * Z90))


def test_two_passes_give_the_bars_of_one_question_at_a_time():
    case = CLINIC.given({"xray": ss.Likelihood({"yes": 3, "no": 1})})
    quick, plain = tornado(case, "dysp", "yes", k=2), tornado(case, "dysp", "yes")
    assert [one[1:3] for one in quick] == [pytest.approx(one[1:3]) for one in plain[:2]]
    assert quick[0].high == pytest.approx(case.given({quick[0].variable: quick[0].high_at})["dysp"]["yes"])


def test_a_cause_too_rare_to_be_drawn_is_not_screened_out():
    parts = total_of(6).distributions
    del parts["Total"]
    shock = ss.Gaussian([0, 1e4], [1, 1], {name: [1, 1] for name in parts}, ["Quake", *parts])
    net = ss.Network(parts | {"Quake": ss.Table(["no", "yes"], [1 - 1e-7, 1e-7]), "Total": shock})
    assert tornado(net, "Total", k=1)[0] == ("Quake", pytest.approx(0), pytest.approx(1e4), "no", "yes")


def test_the_command_line_saves_compares_enters_and_deletes(capsys, tmp_path):
    path = tmp_path / "clinic.json"
    run(capsys, "scenario", "asia", "Seen", "--given", "lung=yes", "-o", path)
    run(capsys, "scenario", path, "Forced", "--do", "lung=yes", "--given", "dysp=yes", "-o", path)
    run(capsys, "scenario", path, "Forced", "--description", "A <b>trial</b>", "-o", path)
    assert ss.load(path).scenarios == CLINIC.scenarios
    assert "is set to yes" in run(capsys, "scenario", path)
    figures = json.loads(run(capsys, "compare", path, "smoke", "--json"))["figures"]["smoke"]["yes"]
    assert figures == ss.compare_scenarios(CLINIC).figures("smoke")["yes"]

    def smoke(*options):
        return json.loads(run(capsys, "query", path, "smoke", "--json", *options))["marginals"]["smoke"]["yes"]

    assert smoke("--scenario", "Forced") == pytest.approx(figures["Forced"])
    assert smoke("--scenario", "Seen", "--given", "lung=no") == pytest.approx(0.45 / 0.945)
    assert smoke("--scenario", "Forced", "--do", "lung=no") == pytest.approx(smoke("--do", "lung=no", "-g", "dysp=yes"))
    assert smoke("-g", "lung=no", "--scenario", "Forced") == pytest.approx(smoke("-g", "lung=no", "-g", "dysp=yes"))
    run(capsys, "scenario", path, "New", "--scenario", "Seen", "--do", "lung=no", "-o", other := tmp_path / "new.json")
    assert ss.load(other).scenarios == {**CLINIC.scenarios, "New": ss.Scenario({}, {"lung": "no"})}
    assert "named twice" in run(capsys, "report", path, "dysp=yes", "dysp=no", "-o", tmp_path / "twice.html")
    assert "no scenario 'Sen'" in run(capsys, "explain", path, "--scenario", "Sen")
    run(capsys, "draw", path, "--scenario", "Forced", "-o", picture := tmp_path / "forced.svg")
    run(capsys, "draw", path, "--scenario", "Forced", "-g", "lung=no", "-o", seen := tmp_path / "seen.svg")
    assert "set by intervention" not in seen.read_text(encoding="utf-8")
    assert "set by intervention" in picture.read_text(encoding="utf-8")
    assert "cut" in picture.read_text(encoding="utf-8")
    run(capsys, "scenario", path, "Seen", "--delete", "-o", path)
    assert list(ss.load(path).scenarios) == ["Forced"]


def test_a_number_in_a_range_is_printed_as_a_distribution(capsys, tmp_path):
    ss.save(total_of(1).with_scenarios({"High": {"Total": ss.Between(100, None)}}), path := tmp_path / "total.json")
    printed = run(capsys, "query", path, "Total", "--scenario", "High")
    assert "95% interval" in printed
    assert "P(evidence) = 0.5" in printed or "P(evidence) = 0.49" in printed


def test_a_tornado_of_linked_networks_keeps_to_one_unless_inputs_are_named():
    coin, states = ss.Table(["on", "off"], [0.5, 0.5]), ["on", "off"]
    causes = {f"C{n}": coin for n in range(1, 7)}
    supply = ss.NoisyOr({name: ("on", int(name[1]) / 10) for name in causes}, states=states)
    lamp = ss.Table(states, [[0.9, 0.1], [0, 1]], ["Feed"])
    net = ss.Network(causes | {"Supply": supply, "Feed": ss.LinkedStates(states, "Supply"), "Lamp": lamp})
    own = tornado(net, "Lamp", "on")
    assert (own.inputs, list(own)) == (("Feed",), [("Feed", 0, pytest.approx(0.9), "off", "on")])
    ends = [pytest.approx(net.given({"C6": state})["Lamp"]["on"]) for state in ("off", "on")]
    assert list(tornado(net, "Lamp", "on", inputs=list(causes), k=1)) == [("C6", *ends, "off", "on")]


def test_a_tornado_names_the_inputs_that_it_had_no_time_for(caplog):
    found = tornado(total_of(3), "Total", seconds=0)
    assert (len(found), list(found.left_out)) == (0, ["X1", "X2", "X3"])
    assert "ran out" in caplog.text


def test_the_column_that_a_saved_model_was_learned_for_is_its_default_target(tmp_path):
    ss.save(ss.learn(CLINIC.sample(500, seed=0), target="smoke", method="naive-bayes"), tmp_path / "learned.json")
    assert ss.compare_scenarios(ss.load(tmp_path / "learned.json")).targets == ("smoke",)


def test_what_a_scenario_enters_is_no_default_target():
    assert ss.compare_scenarios(CLINIC).targets == ("xray",)


def test_a_tail_too_heavy_for_a_mean_is_measured_by_its_median():
    found = tornado(ss.Network({"Claim": ss.Equation("Pareto(1, 0.8)"), "Paid": ss.Equation("2 * Claim")}), "Paid")
    assert (found.figure, found.value) == ("median", pytest.approx(1.6 * 2, rel=0.02))


def test_what_cannot_bear_on_a_root_is_no_input():
    assert set(tornado(CLINIC, "asia").inputs) == {"tub", "either", "xray", "dysp"}
    assert "smoke" in tornado(CLINIC.given({"dysp": "yes"}), "asia").inputs
