"""Ranked diagnoses, the next best test, why, and sensitivity, for the findings of a document."""

from typing import Any

import numpy as np

from sepset import Case, diagnosis
from sepset.diagnosis.arguments import checked_costs
from sepset.workbench.calls import Call, action
from sepset.workbench.views.diagnose import roles
from sepset.workbench.views.remembered import recalled, remember

CHOICES = "diagnose.json"
MAX_TESTS = 30
MAX_CURVES = 8
MAX_TIPPING_POINTS = 5
# Curves bend most near the ends, so the points crowd there.
CURVE_POINTS = (1 - np.cos(np.linspace(0, np.pi, 81))) / 2


@action
def choose(
    call: Call, targets: list[str] | None, tests: list[str] | None, costs: list[tuple[str, float]] | None = None
) -> None:
    """Keep the user's targets, tests and costs. None goes back to the default."""
    for name in [*(targets or ()), *(tests or ()), *dict(costs or ())]:
        call.snapshot.plain.index(name)
    checked_costs(call.snapshot.plain, dict(costs or ()))
    remember(call.folder / CHOICES, targets=targets, tests=tests, costs=costs or [])


@action
def usual_tests(call: Call, targets: list[str]) -> list[str]:
    return roles.usual_tests(call.snapshot.plain, targets)


@action
def setup(call: Call, edition: int = 0) -> dict[str, Any]:
    """Return the targets, tests and costs in force. The page raises `edition` to ask again."""
    model, kept = call.snapshot.plain, recalled(call.folder / CHOICES)
    chosen, marked = [name for name in kept.get("targets") or () if name in model], roles.with_role(model, "target")
    targets = chosen or marked or roles.guessed_targets(model)
    own_tests = kept.get("tests") is not None and bool(chosen or not kept.get("targets"))
    tests = kept["tests"] if own_tests else roles.usual_tests(model, targets)
    return {
        "targets": targets,
        "origin": "chosen" if chosen else "model" if marked else "guessed",
        "tests": [name for name in tests if name in model and name not in targets],
        "ownTests": own_tests,
        "costs": [pair for pair in kept.get("costs", ()) if pair[0] in model],
    }


@action
def rank(call: Call, targets: list[str], tests: list[str], costs: list[tuple[str, float]]) -> dict[str, Any]:
    """Return the states of the targets, likeliest first, and the tests, best first, with what each result would do."""
    case = _exact_case(call)
    ranking = diagnosis.next_tests(case, targets, tests, costs=dict(costs) or None, separately=len(targets) > 1)
    priors = case.model.given().marginals(*targets)
    faults = {name: set(roles.faults(case.model, name)) for name in targets}

    def is_fault(found: diagnosis.Diagnosis) -> bool:
        return found.state in faults[found.variable]

    def described(test: diagnosis.Candidate) -> dict[str, Any]:
        outcomes = [
            {
                "state": outcome.state,
                "probability": outcome.probability,
                "leading": max(filter(is_fault, outcome.diagnoses), key=lambda found: found.probability)._asdict(),
            }
            for outcome in ranking.outcomes(test.variable)
        ]
        return {"variable": test.variable, "bits": test.information, "cost": test.cost, "outcomes": outcomes}

    return {
        "diagnoses": [
            found._asdict() | {"prior": priors[found.variable][found.state], "fault": is_fault(found)}
            for found in sorted(ranking.diagnoses, key=lambda found: -found.probability)
        ],
        "entropy": ranking.entropy,
        "tests": [described(test) for test in ranking[:MAX_TESTS]],
        "testCount": len(ranking),
    }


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
