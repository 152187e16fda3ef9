"""Ranked diagnoses, the next best test, why, and sensitivity, for the findings of a document."""

from typing import Any

import numpy as np

from sepset import Case, diagnosis
from sepset.workbench.calls import Call, action
from sepset.workbench.views.diagnose import roles
from sepset.workbench.views.diagnose.choices import Choices, choices, utilities_of

MAX_TESTS = 30
MAX_CURVES = 8
MAX_TIPPING_POINTS = 5
# Curves bend most near the ends, so the points crowd there.
CURVE_POINTS = (1 - np.cos(np.linspace(0, np.pi, 81))) / 2


@action
def rank(call: Call, edition: int = 0) -> dict[str, Any]:
    """Return the states of the targets, likeliest first, and the tests, best first, with what each result would do."""
    case, chosen = _exact_case(call), choices(call)
    targets, costs = chosen.targets, dict(chosen.costs) or None
    ranking = diagnosis.next_tests(case, targets, chosen.tests, costs=costs, separately=len(targets) > 1)
    weighed, problem = _weighed(case, chosen)
    priors = case.model.given().marginals(*targets)
    faults = {name: set(roles.faults(case.model, name)) for name in targets}

    def is_fault(found: diagnosis.Diagnosis) -> bool:
        return found.state in faults[found.variable]

    def described(test: diagnosis.Candidate) -> dict[str, Any]:
        name = test.variable
        actions = {outcome.state: outcome.action for outcome in weighed.outcomes(name)} if weighed else {}
        outcomes = [
            {
                "state": outcome.state,
                "probability": outcome.probability,
                "leading": max(filter(is_fault, outcome.diagnoses), key=lambda found: found.probability)._asdict(),
                "action": actions.get(outcome.state),
            }
            for outcome in ranking.outcomes(name)
        ]
        worth = {"value": test.value, "cost": test.cost, "net": test.score if weighed else None}
        return {"variable": name, "bits": ranking[name].information, **worth, "outcomes": outcomes}

    return {
        "diagnoses": [
            found._asdict() | {"prior": priors[found.variable][found.state], "fault": is_fault(found)}
            for found in sorted(ranking.diagnoses, key=lambda found: -found.probability)
        ],
        "entropy": ranking.entropy,
        "tests": [described(test) for test in (weighed or ranking)[:MAX_TESTS]],
        "testCount": len(ranking),
        "advice": None if weighed is None else _advice(weighed),
        "problem": problem,
    }


def _advice(weighed: diagnosis.Ranking) -> dict[str, Any]:
    return {"about": weighed.targets[0], "best": weighed.action, "options": list(weighed.expected_utilities.items())}


def _weighed(case: Case, chosen: Choices) -> tuple[diagnosis.Ranking | None, str | None]:
    """Return the tests ranked by their worth, or why the utilities no longer fit a model that has been edited."""
    if chosen.about is None:
        return None, None
    utilities = utilities_of(chosen.worths)
    if any(set(row) != set(case.model.states(chosen.about)) for row in utilities.values()):
        return None, f"The states of {chosen.about!r} have changed, so say again what each action is worth."
    return diagnosis.next_tests(case, chosen.about, chosen.tests, costs=dict(chosen.costs), utilities=utilities), None


@action
def why(call: Call, target: str, state: str) -> dict[str, Any]:
    """Return what each finding does to one diagnosis, and how well the findings fit together."""
    reasons = diagnosis.why(_exact_case(call), target, state)
    effects = [
        {
            "variable": effect.variable,
            "bits": effect.weight if np.isfinite(effect.weight) else None,
            "direction": np.sign(effect.weight),
            "without": effect.without,
            "alone": effect.alone,
            "conflict": effect.conflict,
            "path": next((path._asdict() for path in reasons.paths(effect.variable, 1)), None),
        }
        for effect in reasons
    ]
    subject = {"target": target, "state": state, "prior": reasons.prior, "probability": reasons.probability}
    return subject | {"conflict": reasons.conflict, "effects": effects}


@action
def sensitivity(call: Call, target: str, state: str, hold_certain: bool = True) -> dict[str, Any]:
    """Return the numbers of the model on which a diagnosis depends most, and the changes that would overturn it."""
    case = _exact_case(call)
    found = diagnosis.sensitivity(case, target, state, hold_certain=hold_certain)
    tipping = diagnosis.tipping_points(case, target, hold_certain=hold_certain)
    return {
        "target": target,
        "state": state,
        "probability": found.probability,
        "count": len(found),
        "curves": [_curve(curve) for curve in found[:MAX_CURVES] if curve.derivative],
        "conclusion": tipping.conclusion,
        "tipping": [
            {"name": str(point.parameter), "value": point.parameter.value, "past": point.value, "gives": point.becomes}
            for point in tipping[:MAX_TIPPING_POINTS]
        ],
    }


def _curve(curve: diagnosis.Curve) -> dict[str, Any]:
    parameter = curve.parameter
    top = max(1.0, 2 * parameter.value) if parameter.kind == "weight" else 1.0
    values = np.union1d(CURVE_POINTS * top, [parameter.value])
    return {
        "name": str(parameter),
        "variable": parameter.variable,
        "value": parameter.value,
        "derivative": curve.derivative,
        "bounds": curve.bounds,
        "x": values,
        "y": curve(values),
    }


def _exact_case(call: Call) -> Case:
    """Diagnosis is exact, whichever method Explore uses for its bars."""
    case: Case = call.snapshot.case
    return case if case.exact else case.model.given(case.findings)
