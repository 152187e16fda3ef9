"""The actions that score rows with the open model."""

import time
from typing import Any, Literal

from sepset import MarkovField, Network
from sepset.data.matching import match_headers
from sepset.runtime.notices import holding_notices
from sepset.workbench.calls import Call, Download, RequestError, action
from sepset.workbench.views.kept_tables import Slot, for_spreadsheets
from sepset.workbench.views.learn.jobs import SCORES, SCORINGS, Jobs, end_all
from sepset.workbench.views.learn.study import settings_of

ROWS = "scored"


@action
def upload_rows(call: Call, options: dict[str, Any]) -> None:
    _free_slot(call).take_upload(call, options)
    Jobs(call.folder, SCORINGS).clear()


@action
def remove_rows(call: Call) -> None:
    """Delete the rows, and the scores that repeat them."""
    _free_slot(call).clear()
    Jobs(call.folder, SCORINGS).clear()


@action
def rows(call: Call, edition: int = 0) -> dict[str, Any] | None:
    """Return the size of the table to score, and the variables that it lacks, which are the usual targets."""
    if (table := Slot(call.folder, ROWS).table) is None:
        return None
    with holding_notices():
        source = table.open()
    found = match_headers(source, call.model.variables)
    absent = [name for name in call.model.variables if name not in found]
    return {"name": table.name, "rows": source.rows, "matched": len(found), "absent": absent}


@action
def score(call: Call, targets: list[str], unknown: Literal["error", "missing"] = "error") -> dict[str, Any]:
    """Start scoring. Only each row's own cells are evidence, and not the findings on the canvas."""
    if not isinstance(call.model, Network | MarkovField):
        raise RequestError("Rows are scored with a plain network. For a dynamic one, use the Time view.")
    if not targets:
        raise RequestError("Choose a variable to predict.", field="targets")
    options = {"targets": targets, "unknown": unknown, "missing": settings_of(call).missing}
    table = Slot(call.folder, ROWS).required().entry()
    call.workspace.on_close(end_all)
    task = {"kind": "score", "table": table, "options": options, "base": call.version.head.step.model}
    Jobs(call.folder, SCORINGS).start(task, call.model)
    return scoring(call)


@action
def scoring(call: Call) -> dict[str, Any]:
    """Return how the latest scoring stands, and whether it is of the present model and marks of missing cells."""
    if (job := Jobs(call.folder, SCORINGS).latest) is None:
        return {"state": None}
    status, task = job.status(), job.task
    current = task["base"] == call.version.head.step.model and task["options"]["missing"] == settings_of(call).missing
    return {**status, **task["options"], "id": job.id, "seconds": time.time() - status["started"], "current": current}


@action
def cancel_scoring(call: Call) -> dict[str, Any]:
    if job := Jobs(call.folder, SCORINGS).latest:
        job.cancel()
    return scoring(call)


@action
def save_scores(call: Call, job: str) -> Download:
    """Return the scores that the page shows, unless another tab has made them out of date."""
    status = scoring(call)
    if status["state"] != "done" or status["id"] != job or not status["current"]:
        raise RequestError("The rows or the model have changed since. Score them again.")
    stem = Slot(call.folder, ROWS).required().stem
    scores = (call.folder / SCORINGS / status["id"] / SCORES).read_bytes()
    return for_spreadsheets(Download(f"{stem}-scored.csv", scores))


def _free_slot(call: Call) -> Slot:
    if Jobs(call.folder, SCORINGS).is_busy:
        raise RequestError("Rows are being scored. Cancel that first, or wait for it.")
    return Slot(call.folder, ROWS)
