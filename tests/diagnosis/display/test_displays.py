import itertools

import numpy as np
import pytest

import sepset as ss
from sepset.diagnosis import Display, Operator, Summary
from sepset.diagnosis.display import search
from tests.support.networks import full_joint, random_network, summed_to

STATES = ["ok", "leak", "sensor"]
ALARMS = {"P": (0.02, 0.9, 0.8), "B": (0.02, 0.85, 0.05), "T": (0.1, 0.6, 0.1)}
UTILITIES = {"continue": [100, 0, 100], "shut down": [60, 80, 60]}
NOVICE = Operator(prior={"ok": 0.9, "leak": 0.1})
ONE_ALARM = {"P": "alarm", "B": "quiet", "T": "quiet"}


def engine(alarms=ALARMS, prior=(0.9, 0.04, 0.06)):
    gauges = {
        n: ss.Table(["alarm", "quiet"], [[p, 1 - p] for p in ps[: len(prior)]], ["H"]) for n, ps in alarms.items()
    }
    return ss.Network({"H": ss.Table(STATES[: len(prior)], prior), **gauges})


@pytest.fixture
def moment():
    return Display(engine(), "H", UTILITIES, delay=1).given(ONE_ALARM)


@pytest.mark.parametrize("novice", [NOVICE, Operator(engine(prior=(0.9, 0.1)))])
def test_each_subset_has_its_worked_value(moment, novice):
    assert np.asarray(moment.posterior) == pytest.approx([0.268739, 0.0365631, 0.694698], rel=1e-5)
    assert moment.expected_utilities() == pytest.approx({"continue": 96.3437, "shut down": 60.7313}, rel=1e-5)
    subsets = ["", "P", "B", "T", "PB", "PT", "BT", "PBT"]
    for operator, pair in [(None, 94.3437), (novice, 58.7313)]:
        expected = [96.3437, 59.7313, 95.3437, 95.3437, pair, pair, 94.3437, 93.3437]
        assert [moment.show(list(s), operator).value for s in subsets] == pytest.approx(expected, rel=1e-5)
        assert [screen.value for screen in moment.ranking(operator, k=9)] == pytest.approx(sorted(expected)[::-1])


def test_a_true_reading_can_mislead_and_a_novice_needs_two_to_recover(moment):
    assert moment.displayed_value("P") == pytest.approx(-36.6124, rel=1e-5)
    assert moment.revealed_value("B", "P") == pytest.approx(34.6124, rel=1e-5)
    assert moment.revealed_value("B", "P", net_of_delay=False) == pytest.approx(35.6124, rel=1e-5)
    assert moment.displayed_value("B", "P", NOVICE) == pytest.approx(-1)
    assert moment.displayed_value(["B", "T"], "P", NOVICE) == pytest.approx(33.6124, rel=1e-5)


def test_one_alarm_of_three_is_enough():
    moment = Display(engine(), "H", UTILITIES, delay=1).given(dict.fromkeys("PBT", "alarm"))
    assert (moment.posterior["leak"], moment.show().value) == pytest.approx((0.98519, 1.481), rel=1e-4)
    assert [screen.shown for screen in moment.ranking(k=2)] == [{"P": "full"}, {"B": "full"}]
    assert repr(moment.best()) == "<Show P=alarm: shut down after 1, worth 78.7038>"
    assert moment.best(max_readings=0).shown == {}


@pytest.mark.parametrize(
    "delay",
    [
        {"ok": 0, "leak": 10, "sensor": 0},
        {"ok": 0, "leak": {"continue": 10, "shut down": 0}, "sensor": 0},
        lambda action, state, time: 5 * time**2 if state == "leak" else 0,
    ],
)
def test_delay_costs_what_the_state_makes_it(delay):
    moment = Display(engine(), "H", UTILITIES, delay=delay).given(ONE_ALARM)
    assert moment.cost_of_delay(2) == pytest.approx(20 * 0.0365631, rel=1e-5)
    assert moment.best().shown == {}


def test_operators_differ_in_pace_values_noise_and_knowledge(moment):
    assert moment.show("B", Operator(slowness=3)).value == pytest.approx(93.3437)
    timid = Operator(utilities={"shut down": 1, "continue": 0})
    assert moment.show((), timid).actions == {"continue": 0, "shut down": 1}
    assert moment.show((), Operator(noise=10)).actions["continue"] == pytest.approx(1 / (1 + np.exp(-(96 - 60.8) / 10)))
    unaware = Operator(engine().without("P"))
    assert moment.show("P", unaware).value == pytest.approx(95.3437)
    assert moment.ranking(unaware, k=8)[-1].value == pytest.approx(93.3437)
    told = Display(engine(), "H", UTILITIES, delay=1).given({"B": "quiet", "T": "quiet"}, known={"P": "alarm"})
    assert told.best(NOVICE).shown == {"B": "full", "T": "full"}


@pytest.mark.parametrize("by_beam", [False, True])
@pytest.mark.parametrize("seed", range(25))
def test_the_best_screens_are_those_of_a_full_listing(seed, by_beam, monkeypatch):
    if by_beam:
        monkeypatch.setattr(search, "MOST_CELLS", 0)
    net, rng = random_network(seed, size=6, max_states=4), np.random.default_rng(seed)
    target, *names = map(str, rng.permutation(net.variables)[:5])
    readings = net.sample(1, seed).select(names).row(0, named=True)
    worth, rates = rng.random((3, len(net.states(target)))) * 100, rng.random(len(net.states(target)))
    summaries = {name: {"light": Summary({"on": net.states(name)[:2]}, 0.3)} for name in names}
    delay = dict(zip(net.states(target), rates, strict=True))
    display = Display(net, target, dict(zip("abc", worth, strict=True)), delay=delay, summaries=summaries)
    truth, values = summed_to(net, full_joint(net, readings), target), []
    for times in itertools.product([0, 1, 0.3], repeat=4):
        seen = {name: readings[name] for name, time in zip(names, times, strict=True) if time}
        for name, time in zip(names, times, strict=True):
            if time == 0.3 and readings[name] in net.states(name)[:2]:
                seen[name] = ss.Not(net.states(name)[2:])
        late = worth - rates * sum(times)
        values.append(late[np.argmax(late @ summed_to(net, full_joint(net, seen), target))] @ truth)
    found = display.given(readings).ranking(k=4)
    assert [screen.value for screen in found] == pytest.approx(sorted(values)[:-5:-1])
    assert found[0].exact


def test_many_readings_are_searched_and_the_answer_says_whether_it_is_sure():
    alarms = {f"G{i}": (0.3, 0.6 if i < 6 else 0.31, 0.3) for i in range(30)}
    readings = dict.fromkeys(alarms, "alarm")
    found = Display(engine(alarms), "H", UTILITIES, delay=0.1).given(readings).best()
    # The odds of a leak must rise from 1:24 to 1:2, and each telling gauge doubles them.
    assert len(found.shown) == 4
    assert not found.exact
    assert "perhaps not the best" in repr(found)
    clear = Display(engine(alarms | ALARMS), "H", UTILITIES, delay=0.1).given(readings | {"B": "alarm"}).best()
    assert (clear.shown, clear.exact) == ({"B": "full"}, True)


def test_the_console_prefers_a_light_to_a_gauge():
    moment = ss.examples.propulsion_display().given({"MainGauge": "low", "HeliumGauge": "very low", "BayCold": "no"})
    assert moment.best().shown == {"HeliumGauge": "light", "MainGauge": "light"}
    assert moment.best().actions["shut down"] == 1


def test_a_screen_that_the_operator_cannot_believe_is_refused_and_never_chosen():
    moment = Display(engine(), "H", UTILITIES).given(ONE_ALARM)
    naive = Operator(engine({"P": (0, 0)}, prior=(0.9, 0.1)))
    with pytest.raises(ss.ImpossibleEvidenceError, match="holds P=alarm to be impossible"):
        moment.show("P", naive)
    assert [("P" in screen.shown) for screen in moment.ranking(naive, k=8)] == [False] * 4


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"delay": -1}, "cost of delay in 'ok' must be a finite number from 0 up"),
        ({"delay": {"ok": 1}}, "needs a number for 'leak', 'sensor'"),
        ({"review_time": {"P": -1}}, "time to review 'P'"),
        ({"review_time": {"Q": 1}}, "no variable 'Q'"),
        ({"utilities": {"go": [1, 2]}}, "'go' has 2 utilities"),
        ({"utilities": {"go": {"OK": 1}}}, "Did you mean 'ok'"),
        ({"utilities": {"go": [1, 2, "x"]}}, "utility of 'go' in 'sensor'"),
        ({"summaries": {"P": {"light": Summary({"a": "alarm", "b": "alarm"}, 1)}}}, "'alarm' in two groups"),
    ],
)
def test_a_bad_display_is_named(arguments, message):
    with pytest.raises(ss.SepsetError, match=message):
        Display(engine(), "H", **{"utilities": UTILITIES, **arguments})


def test_a_bad_request_is_named(moment):
    with pytest.raises(ss.QueryError, match="Use a Likelihood"):
        Display(engine(), "H", UTILITIES).given({}, known={"P": ss.Belief({"alarm": 1})})
    with pytest.raises(ss.QueryError, match="no reading of 'H'"):
        moment.show("H")
    with pytest.raises(ss.QueryError, match="no level of detail 'light'"):
        moment.show({"P": "light"})
    with pytest.raises(ss.UnknownStateError, match="Did you mean 'leak'"):
        moment.best(Operator(prior={"ok": 0.5, "leek": 0.5}))
