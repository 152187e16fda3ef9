"""The actions that start, follow and cancel learning, and that take its model into the document."""

import time
import uuid
from dataclasses import asdict, replace
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal

from sepset import DynamicNetwork, Network, load
from sepset.learning import compare_graphs
from sepset.runtime.notices import notice
from sepset.workbench.calls import Call, RequestError, action
from sepset.workbench.outline import outline
from sepset.workbench.positions import placed
from sepset.workbench.views.kept_tables import Slot
from sepset.workbench.views.learn.jobs import MODEL, RUNS, Job, Jobs, end_all
from sepset.workbench.views.learn.study import TABLE, described, settings_of
from sepset.workbench.views.remembered import recalled, remember

USED = "learned.json"


@action
def start(call: Call, kind: Literal["learn", "fit"]) -> dict[str, Any]:
    """Learn a new network from the table, or fit the open model's numbers to it."""
    table, settings = Slot(call.folder, TABLE).required(), settings_of(call)
    if kind == "fit" and not (isinstance(call.model, Network | DynamicNetwork) and call.model.variables):
        raise RequestError("Only a Bayesian network, plain or dynamic, can be fitted. Open one, or learn a new one.")
    columns = described(table, settings)["columns"]
    if all(column["use"] == "out" for column in columns):
        raise RequestError("Every column is left out. Choose some to learn from.")
    if kind == "learn" and (faulty := next((column for column in columns if column["use"] == "faulty"), None)):
        raise RequestError(faulty["error"], faulty["name"])
    task: dict[str, Any] = {"kind": kind, "table": table.entry(), "settings": asdict(settings)}
    task["base"] = call.version.head.step.model
    task |= {"digest": (digest := table.digest()), "seen": kind == "fit" and _arcs_come_from(call, digest)}
    call.workspace.on_close(end_all)
    Jobs(call.folder, RUNS).start(task, call.model if kind == "fit" else None)
    return progress(call)


@action
def cancel(call: Call) -> dict[str, Any]:
    if job := Jobs(call.folder, RUNS).latest:
        job.cancel()
    return progress(call)


@action
def progress(call: Call) -> dict[str, Any]:
    """Return how the latest job stands. `version` changes whenever there is more for `result` to give."""
    job = Jobs(call.folder, RUNS).latest
    status = job.status() if job else {}
    return {
        "state": status.get("state"),
        "stage": status.get("stage"),
        "progress": status.get("progress"),
        "remark": status.get("remark"),
        "error": status.get("error"),
        "seconds": time.time() - status["started"] if job else None,
        "version": job and f"{job.id} {status.get('stage')} {status['state']}",
    }


@action
def result(call: Call, version: str | None = None) -> dict[str, Any] | None:
    """Return the latest model's report and checks. `version` only tells the page when to ask again."""
    if (job := Jobs(call.folder, RUNS).fruitful) is None:
        return None
    status, task = job.status(), job.task
    in_use = call.model == _model_of(job.folder)
    return {
        "id": job.id,
        "kind": task["kind"],
        "table": task["table"],
        "settings": task["settings"],
        "running": status["state"] == "running",
        **{stage: status.get(stage) for stage in ("model", "quality", "confidence")},
        "inUse": in_use,
        "difference": None if in_use or task["kind"] == "fit" else _difference(_model_of(job.folder), call.model),
        "automatic": _may_use_unasked(call, job),
    }


@action
def preview(call: Call, job: str) -> dict[str, Any]:
    """Return the drawing of a job's model, which is not the document's."""
    return outline(placed(_model_of(_finished(call, job).folder)))


@action
def use(call: Call, job: str, automatic: bool = False) -> None:
    """Put a job's model in the document, as one step to undo. The user's own model becomes a document of its own."""
    finished = _finished(call, job)
    if automatic and not _may_use_unasked(call, finished):
        return
    task, learned, own, snapshot = finished.task, _model_of(finished.folder), call.model, call.snapshot
    precious, title = not _is_replaceable(call), call.version.described(call.version.shape)["title"]
    before = call.version.head.step.model
    call.commit(learned, f"{'Fit to' if task['kind'] == 'fit' else 'Learn from'} {task['table']['name']}")
    remember(call.folder / USED, job=job, model=call.version.head.step.model)
    if task["kind"] == "learn":
        remember(call.folder / USED, digest=task["digest"], before=before if precious else None)
    if precious:
        name = f"{title} (before learning)"
        earlier = snapshot.changed(model=own.annotated(replace(own.annotations, name=name)))
        call.workspace.document(uuid.uuid4().hex).begin(name, earlier)
        notice(f"The model that was open is kept as “{name}”, among your recent work.")


def _difference(learned: Network, own: Any) -> dict[str, Any] | None:
    """Compare the arcs with those of the open model, if that has the same variables."""
    if not isinstance(own, Network) or set(own.variables) != set(learned.variables):
        return None
    found = compare_graphs(own, learned)
    return {"missing": found.missing, "extra": found.extra, "reversed": found.reversed}


def _finished(call: Call, identity: str) -> Job:
    if (job := Jobs(call.folder, RUNS).fruitful) is None or job.id != identity:
        raise RequestError("A newer model has been learned since. Use that one.")
    return job


def _arcs_come_from(call: Call, digest: str) -> bool:
    """Say whether the open model was learned from this very table, edited since or not. Undo takes that back."""
    used = recalled(call.folder / USED)
    return used.get("digest") == digest and call.version.head.step.model != used["before"]


def _is_replaceable(call: Call) -> bool:
    """Say whether the document is empty, or holds what an earlier job made and nothing has been edited since."""
    return not call.model.variables or recalled(call.folder / USED).get("model") == call.version.head.step.model


def _may_use_unasked(call: Call, job: Job) -> bool:
    unchanged = job.task["base"] == call.version.head.step.model
    return unchanged and _is_replaceable(call) and recalled(call.folder / USED).get("job") != job.id


@lru_cache(maxsize=2)
def _model_of(folder: Path) -> Any:
    return load(folder / MODEL)
