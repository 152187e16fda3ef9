"""The next test, reasons, sensitivity, troubleshooting and displays."""

import numpy as np

import sepset as ss
from benchmarks.survey.entries import VARIABLES, Entry, Peer, by_rows, by_variables
from benchmarks.survey.inputs import fresh, labels, made, random_table
from benchmarks.survey.peers import informed
from sepset import diagnosis
from sepset.diagnosis import Display, Interview, Question, Repair, Troubleshooter

REPAIRS = by_variables(10, small=4, unit="repairs")
READINGS = by_variables(8, small=4, unit="readings")


@made
def answers(net):
    return net.sample(1, seed=1).row(0, named=True)


@fresh
def interview(case, middle):
    return Interview(case, middle, max_questions=3)


@made
def ranking(case, middle):
    return diagnosis.next_tests(case, middle)


@fresh
def reasons(case, middle):
    return diagnosis.why(case, middle)


@fresh
def sensitivities(case, middle):
    return diagnosis.sensitivity(case, middle, "s0")


@made
def curve(sensitivities, first):
    return sensitivities.curve(first, "s0")


@made
def device(size, rng):
    """Faults, repairs and questions."""
    faults = dict(zip(labels(size.variables), rng.dirichlet(np.ones(size.variables)), strict=True))
    repairs = {f"mend {fault}": Repair(rng.uniform(1, 20), {fault: 0.9}) for fault in faults}
    questions = {f"ask {at}": Question(1, {fault: rng.choice([0.05, 0.9]) for fault in faults}) for at in range(3)}
    return faults, repairs, questions


@fresh
def troubleshooter(device):
    return Troubleshooter(*device, service_cost=200)


@fresh
def strategy(troubleshooter):
    return troubleshooter.solve()


@made
def machine(size, device, rng):
    lamps = {f"lamp {at}": random_table(rng, 2, ["Fault"], size.variables) for at in range(3)}
    return ss.Network({"Fault": ss.Table(list(device[0]), list(device[0].values())), **lamps})


@made
def console(size, rng):
    gauges = {f"g{at}": random_table(rng, 2, ["State"], 3) for at in range(size.variables)}
    return ss.Network({"State": random_table(rng, 3, [], 1), **gauges})


@made
def gauges(console):
    return console.sample(1, seed=1).drop("State").row(0, named=True)


@fresh
def moment(console, gauges):
    return _display(console).given(gauges)


def _display(console):
    return Display(console, "State", {"go": [100, 0, 100], "stop": [60, 80, 60]}, delay=0.1)


def _gum_information(gum_engine, net, findings, middle):
    """Ask a junction tree about each state of the target, which is the quickest way with it."""
    tests = [name for name in net.variables if name != middle and name not in findings]
    prior, rows = informed(gum_engine, findings).posterior(middle).toarray(), []
    for state in net.states(middle):
        informed(gum_engine, findings | {middle: state})
        rows.append([gum_engine.posterior(test).toarray() for test in tests])
    tables = map(np.array, zip(*rows, strict=True))
    return max(float(prior @ (table * np.log2(table / (prior @ table))).sum(axis=1)) for table in tables)


ENTRIES = [
    Entry(
        "diagnosis.next_tests",
        VARIABLES,
        lambda case, middle: diagnosis.next_tests(case, middle),
        Peer("pyAgrum", _gum_information),
        answer=lambda found: found[0].information,
    ),
    Entry("Ranking.outcomes", VARIABLES, lambda ranking, last: ranking.outcomes(last)),
    Entry("Ranking.text", VARIABLES, lambda ranking: ranking.text()),
    Entry("diagnosis.Interview", VARIABLES, lambda case, middle: Interview(case, middle).question),
    Entry("Interview.answer", VARIABLES, lambda interview, last: interview.answer(last, "s0").question),
    Entry("Interview.skip", VARIABLES, lambda interview, last: interview.skip(last).question),
    Entry("Interview.run", VARIABLES, lambda interview, answers: interview.run(answers)),
    Entry("diagnosis.simulate", VARIABLES, lambda interview: diagnosis.simulate(interview, samples=200, seed=1)),
    Entry(
        "diagnosis.simulate, more cases",
        by_rows(1000, unit="cases"),
        lambda interview, rows: diagnosis.simulate(interview, samples=rows),
    ),
    Entry("diagnosis.why", VARIABLES, lambda case, middle: repr(diagnosis.why(case, middle))),
    Entry("Reasons.paths", VARIABLES, lambda reasons, given: reasons.paths(given[len(given) // 2])),
    Entry("Reasons.shifts", VARIABLES, lambda reasons, given: reasons.shifts(given[len(given) // 2])),
    Entry("diagnosis.sensitivity", VARIABLES, lambda case, middle: diagnosis.sensitivity(case, middle, "s0").text()),
    Entry("Sensitivities.curve", VARIABLES, lambda sensitivities, first: sensitivities.curve(first, "s0").coefficients),
    Entry("Curve.model_at", VARIABLES, lambda curve: curve.model_at(0.5)),
    Entry("diagnosis.tipping_points", VARIABLES, lambda case, middle: diagnosis.tipping_points(case, middle).text()),
    Entry("diagnosis.Troubleshooter", REPAIRS, lambda device: Troubleshooter(*device, service_cost=200), needs=100),
    Entry(
        "Troubleshooter.from_model",
        REPAIRS,
        lambda machine, device: Troubleshooter.from_model(machine, "Fault", device[1], {"lamp 0": 1}, service_cost=200),
        needs=100,
    ),
    Entry("Troubleshooter.solve", REPAIRS, lambda troubleshooter: troubleshooter.solve().step, needs=1000),
    Entry(
        "Troubleshooter.cost_of",
        REPAIRS,
        lambda troubleshooter, device: troubleshooter.cost_of(list(device[1])),
        needs=100,
    ),
    Entry("Strategy.after", REPAIRS, lambda strategy: strategy.after(list(strategy.outcomes)[-1]).step, needs=1000),
    Entry("Strategy.outline", REPAIRS, lambda strategy: strategy.outline(lines=5), needs=1000),
    Entry("diagnosis.Display", READINGS, lambda console: _display(console)),
    Entry("Display.given", READINGS, lambda console, gauges: _display(console).given(gauges)),
    Entry("Moment.best", READINGS, lambda moment: moment.best(), needs=1000),
    Entry("Moment.ranking", READINGS, lambda moment: moment.ranking(), needs=1000),
    Entry("Moment.show", READINGS, lambda moment, gauges: moment.show(list(gauges))),
    Entry("Moment.revealed_value", READINGS, lambda moment: moment.revealed_value("g0", shown="g1")),
    Entry("Moment.displayed_value", READINGS, lambda moment: moment.displayed_value("g0", shown="g1")),
]
