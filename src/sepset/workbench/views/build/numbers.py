"""Showing and changing what defines a node: its sheet of numbers, equation, gate or cut points."""

import math
import re
from typing import Any

from sepset import editing
from sepset.editing.cells import cell_number
from sepset.editing.entries import Cells
from sepset.formats.dynamic import is_dynamic
from sepset.model.deterministic import Gate
from sepset.model.equations.equation import Equation
from sepset.runtime.notices import notice
from sepset.workbench.calls import Call, RequestError, action
from sepset.workbench.outline import states_of

MOST_SENT = 40_000
"""Numbers in one window of a sheet."""

Rows = list[tuple[int, list[tuple[int, str | float]]]]


@action
def node(call: Call, name: str, step: int | None = None, first: int = 0, count: int = 200) -> dict[str, Any] | None:
    """Describe a node, with a window of its sheet. One that an edit has just removed is no error."""
    if name not in call.model:
        return None
    own, kind = editing.node_of(call.model, name, step), editing.kind_of(call.model, name, step)
    facts: dict[str, Any] = {"name": name, "step": step, "kind": kind, "revision": call.version.head.revision}
    starts = call.model.template.starts.get(name, (0,)) if is_dynamic(call.model) else (0,)
    version = sum(step is None or start <= step for start in starts) - 1
    facts |= {"place": call.model.variables.index(name), "starts": starts, "version": version}
    if isinstance(own, Equation):
        facts["equation"] = own.text
    elif isinstance(own, Gate):
        inputs = list(zip(own.parents, own.parent_states or (), own.on_states, strict=True))
        facts["gate"] = {"rule": own.rule, "threshold": own.threshold, "inputs": inputs}
    elif kind != "decision":
        facts["sheet"] = _window(editing.sheet_of(call.model, name, step), max(first, 0), count)
        facts["thresholds"] = list(getattr(own, "cuts", {}).items())
    return facts


def _window(sheet: editing.Sheet, first: int, count: int) -> dict[str, Any]:
    height, width = sheet.values.shape
    rows = range(first, min(first + count, first + max(MOST_SENT // width, 100), height))
    return {
        "headings": sheet.headings,
        "columns": sheet.columns,
        "rule": sheet.rule,
        "axes": sheet.axes or [[" ".join(labels) for labels in sheet.listed]],
        "height": height,
        "first": first,
        "labels": [sheet.labels(row) for row in rows],
        "values": sheet.values[rows.start : rows.stop],
    }


@action
def enter(call: Call, name: str, rows: Rows, step: int | None = None) -> dict[str, Any]:
    """Enter typed cells: all of them or, if there are faults, none."""
    return _entered(call, name, {row: dict(cells) for row, cells in rows}, step, f"Change the numbers of {name}")


@action
def paste(call: Call, name: str, text: str, row: int, column: int, step: int | None = None) -> dict[str, Any]:
    """Enter pasted cells. If there are faults the page is given the cells, to hold until those are mended."""
    cells, remarks = editing.read_pasted(editing.sheet_of(call.model, name, step), text, max(row, 0), max(column, 0))
    outcome = _entered(call, name, cells, step, f"Paste into {name}")
    for remark in remarks:
        notice(remark)
    held = [(at, list(own.items())) for at, own in cells.items()] if outcome["faults"] else []
    return outcome | {"held": held, "rows": list(cells)}


def _entered(call: Call, name: str, cells: Cells, step: int | None, label: str) -> dict[str, Any]:
    entered = editing.enter_rows(call.model, name, cells, step=step)
    if entered.model is not call.model:
        call.commit(entered.model, label)
    return {"faults": [fault._asdict() for fault in entered.faults], "revision": call.version.head.revision}


@action
def copy(call: Call, name: str, step: int | None = None, block: tuple[int, int, int, int] | None = None) -> str:
    """Return the whole sheet with its labels, or the numbers of a block (top, bottom, left, right), as text."""
    sheet = editing.sheet_of(call.model, name, step)
    if block is None:
        return sheet.text()
    top, bottom, left, right = block
    return "\n".join("\t".join(map(repr, row)) for row in sheet.values[top : bottom + 1, left : right + 1].tolist())


@action
def set_equation(call: Call, name: str, text: str, step: int | None = None) -> None:
    """Replace an equation. The variables that it names become parents."""
    equation = Equation(text, editing.node_of(call.model, name, step).parents)
    call.commit(editing.set_node(call.model, name, equation, step=step), f"Change the equation of {name}")


@action
def set_gate(
    call: Call, name: str, rule: str, threshold: int | None, on: list[tuple[str, list[str]]], step: int | None = None
) -> None:
    gate = Gate(rule, dict(on), states_of(call.model, name), threshold)
    call.commit(editing.set_node(call.model, name, gate, step=step), f"Change the gate {name}")


@action
def set_thresholds(call: Call, name: str, parent: str, text: str, step: int | None = None) -> None:
    model = editing.set_thresholds(call.model, name, parent, _numbers(text, name), step=step)
    call.commit(model, f"Change the thresholds of {name}")


@action
def set_cuts(call: Call, name: str, text: str) -> None:
    model = editing.set_cuts(call.model, name, _numbers(text, name) or None)
    states = dict(zip(states_of(call.model, name), states_of(model, name), strict=True))
    call.commit(model, f"Change the cut points of {name}", renamed_states={name: states})


def _numbers(text: str, variable: str) -> list[float]:
    """Read a list such as "18, 65" or "37,5; 39"."""
    cells = [cell for cell in re.split(r",?\s+|;", text) if cell]
    for cell in cells:
        if math.isnan(cell_number(cell)):
            raise RequestError(f"{cell[:40]!r} is not a number. Write a list such as 18; 65.", variable)
    return list(map(cell_number, cells))
