"""The actions of the Explore view: findings, and the questions that follow from them."""

from typing import Any, Literal

from sepset.errors import SepsetError, TooLargeError, amount
from sepset.formats.dynamic import is_dynamic
from sepset.graph.named import counted
from sepset.model.field import MarkovField
from sepset.model.findings import Belief, Likelihood, Not
from sepset.workbench.beliefs import beliefs_of
from sepset.workbench.calls import Call, RequestError, action
from sepset.workbench.findings import Known, checked_findings
from sepset.workbench.refusals import described
from sepset.workbench.snapshots import Snapshot

MAX_EXPLANATIONS = 100
MAX_UNROLLED = 5000

Method = Literal["likelihood-weighting", "loopy-belief-propagation", "gibbs"]


@action
def beliefs(call: Call) -> dict[str, Any]:
    """Return the posteriors, or why there are none."""
    try:
        return {"beliefs": beliefs_of(call.snapshot)}
    except SepsetError as error:
        return {"beliefs": {"error": described(error)}}


@action
def observe(call: Call, variable: str, kind: Literal["state", "number", "do"], value: str | float) -> dict[str, Any]:
    """Enter a state or a number, as seen or as set by intervention."""
    label = f"{'Set' if kind == 'do' else 'Enter'} {variable} = {value}"
    checked = checked_findings(call.snapshot.plain, {variable: value})[variable]
    return _enter(call, {"variable": variable, "kind": kind, "value": checked}, label)


@action
def weigh(call: Call, variable: str, kind: Literal["likelihood", "belief"], value: list[tuple[str, float]]) -> Any:
    return _enter(call, {"variable": variable, "kind": kind, "value": value}, f"Enter a {kind} for {variable}")


@action
def rule_out(call: Call, variable: str, value: list[str]) -> dict[str, Any]:
    return _enter(call, {"variable": variable, "kind": "not", "value": value}, f"Rule out states of {variable}")


@action
def enter_saved(call: Call) -> dict[str, Any]:
    """Replace what is known by the findings that came with the model's file."""
    model = call.snapshot.plain
    return _commit_if_possible(
        call, Known(checked_findings(model, model.annotations.findings)), "Enter the saved findings"
    )


@action
def clear(call: Call, variables: list[str]) -> dict[str, Any]:
    label = f"Clear {variables[0] if len(variables) == 1 else counted(len(variables), 'finding')}"
    call.commit_snapshot(call.snapshot.knowing(call.snapshot.known.without(variables)), label)
    return beliefs(call)


@action
def use_method(call: Call, method: Method | None) -> dict[str, Any]:
    snapshot = call.snapshot.changed(method=method, earlier=None)
    if method is not None:
        snapshot.case.marginals()
    call.commit_snapshot(snapshot, "Estimate" if method else "Answer exactly")
    return beliefs(call)


@action
def unroll(call: Call, steps: int) -> None:
    """Show this many steps of a dynamic model."""
    if not is_dynamic(call.model):
        raise RequestError("Only a dynamic model has steps.")
    if not 1 <= steps <= (most := max(MAX_UNROLLED // len(call.model.variables), 2)):
        raise RequestError(f"This model can be shown for 1 to {amount(most)} steps.", field="steps")
    call.commit_fitting(call.snapshot.changed(steps=steps), f"Show {counted(steps, 'step')}", {}, {})


@action
def explanations(call: Call, over: list[str] | None = None, k: int = 3) -> list[dict[str, Any]]:
    """Return the likeliest states of these variables together, or of all that are not observed."""
    if k > MAX_EXPLANATIONS:
        raise RequestError(f"At most {MAX_EXPLANATIONS} explanations can be listed.", field="k")
    case = call.snapshot.case
    if over is None:
        settled = {*_certain(call.snapshot), *call.snapshot.interventions}
        over = [name for name in case.model.variables if name not in settled]
    found = case.explanations(over, k) if over else []
    return [{"states": list(each.states.items()), "logProbability": float(each.log_probability)} for each in found]


@action
def separation(call: Call, variables: list[str]) -> dict[str, Any]:
    """Return what the findings separate from these variables, and an open path if exactly two are named."""
    snapshot = call.snapshot
    model: Any = snapshot.plain
    given = {*_certain(snapshot), *snapshot.interventions}
    sources = [name for name in variables if name not in given]
    others = [name for name in model.variables if name not in given and name not in variables]
    answer: dict[str, Any] = {"sources": sources, "separated": [], "pair": None}
    if not sources:
        return answer
    if isinstance(model, MarkovField):
        answer["separated"] = [name for name in others if model.graph.separated(sources, name, given)]
        if len(sources) == 2:
            answer["pair"] = {"separated": model.graph.separated(*sources, given), "path": None}
        return answer
    dag, uncertain = model.dag, [name for name in snapshot.findings if name not in given]
    if snapshot.interventions:
        dag = type(dag)([arc for arc in dag.arcs if arc[1] not in snapshot.interventions], dag.nodes)
    connected = set(dag.d_connected(sources, given, uncertain=uncertain))
    answer["separated"] = [name for name in others if name not in connected]
    if len(sources) == 2:
        path = dag.open_path(*sources, given, uncertain=uncertain)
        answer["pair"] = {"separated": path is None, "path": path and path.nodes, "forward": path and path.forward}
    return answer


def _certain(snapshot: Snapshot) -> list[str]:
    return [name for name, finding in snapshot.findings.items() if not isinstance(finding, Likelihood | Belief | Not)]


def _enter(call: Call, entry: dict[str, Any], label: str) -> dict[str, Any]:
    others = call.snapshot.known.without([entry["variable"]])
    return _commit_if_possible(call, Known.of([*others.entries(), entry]), label)


def _commit_if_possible(call: Call, known: Known, label: str) -> dict[str, Any]:
    """Findings that make no sense or cannot hold are refused, and so are those that put the answer out of reach.

    If it was out of reach already they are kept, because further findings may bring it back.
    """
    snapshot = call.snapshot.knowing(known)
    try:
        answer = beliefs_of(snapshot)
    except TooLargeError as error:
        if "error" not in beliefs(call)["beliefs"]:
            raise
        answer = {"error": described(error)}
    call.commit_snapshot(snapshot, label)
    return {"beliefs": answer}
