"""Influence diagrams."""

import sepset as ss
from benchmarks.decisions import process
from benchmarks.survey.entries import VARIABLES, Entry, Peer, Scale, Size, by_variables
from benchmarks.survey.inputs import fresh, made


@made
def choices(net, first, middle, last, rng):
    """Two decisions and their payoffs, to add to the network."""
    return {
        "Test": ss.Decision(["yes", "no"], [last]),
        "Treat": ss.Decision(["a", "b", "c"], [last, "Test", middle]),
        "Fee": ss.Utility(rng.normal(size=(2, len(net.states(middle)))), ["Test", middle]),
        "Gain": ss.Utility(rng.normal(size=(3, len(net.states(first)))), ["Treat", first]),
    }


@fresh
def diagram(net, choices):
    return ss.InfluenceDiagram(net.distributions | choices)


@fresh
def weighted(diagram):
    return diagram.updated({"Total": ss.WeightedSum({"Fee": 2, "Gain": 1})})


@fresh
def solution(diagram):
    return diagram.solve()


@made
def diagram_file(diagram, folder):
    ss.save(diagram, path := folder / "diagram.bifxml")
    return path


@made
def gum_diagram(gum, diagram_file):
    return gum.loadID(str(diagram_file))


@fresh
def forgetful_solution(size):
    """Each decision is drawn as seeing only the latest reading, so that printing compares two kinds of memory."""
    return process(size.variables, 4, hidden=True).solve()


@fresh
def project(size):
    gains = {f"Gain{at}": ss.Equation(f"Normal({at % 3 - 1}, 2)") for at in range(size.variables)}
    return ss.InfluenceDiagram(
        {
            **gains,
            "Forecast": ss.Equation("Normal(Gain0, 1)"),
            "Invest": ss.Decision(["yes", "no"], ["Forecast"]),
            **{f"Profit{name}": ss.UtilityEquation(f'If(Invest = "yes", {name}, 0)') for name in gains},
        }
    )


def _gum_solve(gum, gum_diagram):
    (inference := gum.ShaferShenoyLIMIDInference(gum_diagram)).makeInference()
    return inference.MEU()["mean"]


ENTRIES = [
    Entry("InfluenceDiagram", VARIABLES, lambda net, choices: ss.InfluenceDiagram(net.distributions | choices)),
    Entry(
        "InfluenceDiagram.solve",
        VARIABLES,
        lambda diagram: diagram.solve().expected_utility,
        Peer("pyAgrum", _gum_solve),
    ),
    Entry(
        "InfluenceDiagram.solve, limited memory",
        VARIABLES,
        lambda diagram: diagram.solve(limited_memory=True).expected_utility,
    ),
    Entry("InfluenceDiagram.given", VARIABLES, lambda diagram, findings: diagram.given(findings).marginals()),
    Entry(
        "InfluenceDiagram.value_of_information", VARIABLES, lambda diagram, first: diagram.value_of_information(first)
    ),
    Entry("InfluenceDiagram.do", VARIABLES, lambda diagram, first: diagram.do({first: "s0"})),
    Entry("InfluenceDiagram.renamed", VARIABLES, lambda diagram, first: diagram.renamed({first: "new"})),
    Entry("InfluenceDiagram.updated", VARIABLES, lambda diagram, choices: diagram.updated(choices)),
    Entry("InfluenceDiagram.without", VARIABLES, lambda diagram: diagram.without("Fee")),
    Entry("InfluenceDiagram.without_sums", VARIABLES, lambda weighted: weighted.without_sums()),
    Entry("Solution.options", VARIABLES, lambda solution, last: solution.given({last: "s0"}).options()),
    Entry("Solution.best_option", VARIABLES, lambda solution, last: solution.given({last: "s0"}).best_option()),
    Entry("Solution.expected_utilities", VARIABLES, lambda solution: solution.expected_utilities),
    Entry("Solution.lines", VARIABLES, lambda solution: solution.lines()),
    Entry(
        "Solution.assumption",
        Scale("steps, then 9", (Size(3, 300), Size(7, 2000), Size(9, 2000)), 7),
        lambda forgetful_solution: forgetful_solution.assumption,
        needs=16,
    ),
    Entry("InfluenceDiagram.solve, continuous", by_variables(3, small=1), lambda project: project.solve()),
]
