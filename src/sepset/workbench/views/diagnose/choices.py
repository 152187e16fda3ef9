"""What a diagnosis is about. Roles are kept in the model; costs and utilities, which vary by clinic, beside it."""

from dataclasses import dataclass
from typing import Any

from sepset.diagnosis.arguments import checked_actions, checked_costs
from sepset.editing import set_roles
from sepset.model.distribution import distinct_names
from sepset.workbench.calls import Call, RequestError, action
from sepset.workbench.views.diagnose import roles
from sepset.workbench.views.remembered import recalled, remember

CHOICES = "diagnose.json"

Worths = list[tuple[str, list[tuple[str, float]]]]
"""Each action, with its utility in each state of one target."""


@dataclass(frozen=True)
class Choices:
    """In a dynamic model, a role holds for a variable at every step, and so does a cost."""

    targets: list[str]
    tests: list[str]
    guessed: bool
    own_tests: bool
    costs: list[tuple[str, float]]
    about: str | None
    """The target on which the utilities depend."""
    worths: Worths


@action
def choices(call: Call, edition: int = 0) -> Choices:
    """Return what is in force. The page raises `edition` to ask again."""
    model, kept = call.snapshot.plain, recalled(call.folder / CHOICES)
    marked, observations = roles.with_role(model, "target"), roles.with_role(model, "observation")
    targets = marked or roles.guessed_targets(model)
    tests = [name for name in observations or roles.usual_tests(model, targets) if name not in targets]
    by_source = dict(kept.get("costs", ()))
    costs = [(name, by_source[source]) for name in tests if (source := _source(call, name)) in by_source]
    about = kept.get("about") if kept.get("about") in targets else None
    return Choices(targets, tests, not marked, bool(observations), costs, about, kept.get("worths", []))


@action
def usual_tests(call: Call, targets: list[str]) -> list[str]:
    """Return the likely tests for these targets. Both are variables of the model as it is built."""
    plain, chosen = call.snapshot.plain, set(targets)
    found = roles.usual_tests(plain, [name for name in plain.variables if _source(call, name) in chosen])
    return list(dict.fromkeys(_source(call, name) for name in found))


@action
def choose(call: Call, targets: list[str], tests: list[str], costs: list[tuple[str, float]]) -> None:
    """Mark the targets and tests in the model, as a step to undo. Where there are none, they are guessed."""
    marked, plain, by_source = set_roles(call.model, targets, tests), call.snapshot.plain, dict(costs)
    checked_costs(plain, {name: by_source.get(_source(call, name), 0) for name in plain.variables})
    if marked.annotations != call.model.annotations:
        call.commit(marked, "Choose diagnoses and tests")
    remember(call.folder / CHOICES, costs=costs)


@action
def weigh(call: Call, about: str | None, worths: Worths) -> None:
    """Keep the utilities of actions for the target `about`, or with None stop using them."""
    if about is None:
        remember(call.folder / CHOICES, about=None)
        return
    if len(worths) < 2 or not all(name.strip() for name, _ in worths):
        raise RequestError("Name at least two actions, such as “treat” and “wait”.")
    distinct_names(tuple(name for name, _ in worths), "action")
    checked_actions(call.snapshot.plain, (about,), utilities_of(worths))
    remember(call.folder / CHOICES, about=about, worths=worths)


def utilities_of(worths: Worths) -> dict[str, Any]:
    return {name: dict(row) for name, row in worths}


def _source(call: Call, name: str) -> str:
    """Return the variable of which `name` is one step."""
    return name if name in call.model else name.rpartition("@")[0]
