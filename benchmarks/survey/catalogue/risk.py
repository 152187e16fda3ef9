"""Equations by dynamic discretisation, ranked nodes, scenarios and reports."""

import sepset as ss
from benchmarks.survey.entries import VARIABLES, Entry, by_variables
from benchmarks.survey.inputs import fresh, made
from sepset import diagnosis

LINES = by_variables(2, small=1, unit="lines of loss")
FEW_LINES = by_variables(1, small=1, unit="line of loss")
REPORTED = by_variables(20)
LEVELS = ["very low", "low", "medium", "high", "very high"]


@fresh
def losses(size):
    """Lines of business, each with an unknown rate of claims, and their total."""
    nodes = {}
    for line in range(size.variables):
        nodes[f"Rate{line}"] = ss.Equation(f"Gamma({2 + line % 3}, 1)")
        nodes[f"Claims{line}"] = ss.Equation(f"Poisson(Rate{line})")
        nodes[f"Loss{line}"] = ss.Equation(f"Compound(Claims{line}, Lognormal({5 + line / 20}, 1))")
    total = ss.Equation(" + ".join(f"Loss{line}" for line in range(size.variables)))
    return ss.Network({**nodes, "Total": total}).with_scenarios({"A bad year": {"Claims0": 8}})


@made
def total_loss(losses):
    return losses.given()["Total"]


@fresh
def trials(size):
    """Counts of failures, which all tell of one chance."""
    counts = {f"Failures{at}": ss.Equation(f"Binomial({100 + at}, Chance)") for at in range(size.variables)}
    return ss.Network({"Chance": ss.Equation("Beta(1, 1)"), **counts})


@made
def ratings(size, rng):
    return {f"r{at}": ss.Table(LEVELS, rng.dirichlet([2] * 5)) for at in range(size.variables + 2)}


def _ranked(ratings):
    """Each ranked node has three of the ratings as parents."""
    names = list(ratings)
    nodes = {f"q{at}": ss.Ranked(LEVELS, names[at : at + 3], 0.01 + at / 1e4) for at in range(len(names) - 2)}
    return ss.Network(ratings | nodes)


@made
def scenarios(findings, middle):
    return {"Seen": findings, "Forced": ss.Scenario(findings, {middle: "s0"}), "Doubted": {middle: ss.Not("s0")}}


@fresh
def staged(net, scenarios):
    return net.with_scenarios(scenarios)


@made
def staged_file(staged, folder):
    ss.save(staged, path := folder / "staged.json")
    return path


ENTRIES = [
    Entry("Case.marginals, equations", LINES, lambda losses: losses.given().marginals()),
    Entry("Between", LINES, lambda losses: losses.given({"Loss0": ss.Between(5000, None)})["Rate0"]),
    Entry(
        "Case.marginals, observed equations",
        by_variables(10, small=1, unit="counts"),
        lambda trials: trials.given(dict.fromkeys(trials.variables[1:], 2))["Chance"],
    ),
    Entry("ContinuousMarginal.quantile", LINES, lambda total_loss: total_loss.quantile(0.99), needs=1),
    Entry("ContinuousMarginal.mean_beyond", LINES, lambda total_loss: total_loss.mean_beyond(0.99), needs=1),
    Entry("Ranked", by_variables(10, small=1), lambda ratings: _ranked(ratings).given({"q0": "high"}).marginals()),
    Entry("Network.with_scenarios", VARIABLES, lambda net, scenarios: net.with_scenarios(scenarios)),
    Entry("Network.given_scenario", VARIABLES, lambda staged: staged.given_scenario("Forced").marginals()),
    Entry("compare_scenarios", VARIABLES, lambda staged: repr(ss.compare_scenarios(staged))),
    Entry("compare_scenarios, equations", FEW_LINES, lambda losses: repr(ss.compare_scenarios(losses, "Total"))),
    Entry("diagnosis.tornado", VARIABLES, lambda case, middle: diagnosis.tornado(case, middle, "s0")),
    Entry(
        "diagnosis.tornado, equations",
        FEW_LINES,
        lambda losses: diagnosis.tornado(losses, "Total", inputs="Rate0"),
    ),
    Entry("report", REPORTED, lambda staged, last: ss.report(staged, targets=last)),
]
