"""Beliefs over time from an uploaded table, which may be far longer than the steps on the canvas."""

from typing import Any

import numpy as np
import polars as pl

from sepset import DynamicDecisionNetwork, DynamicNetwork, write_table
from sepset.data import code_table
from sepset.data.matching import match_headers
from sepset.data.source import Source
from sepset.model.prediction import headers_of
from sepset.runtime.notices import holding_notices
from sepset.temporal.sequences import KEY_NAMES
from sepset.workbench.advice import worded
from sepset.workbench.calls import Call, Download, RequestError, action
from sepset.workbench.outline import states_of
from sepset.workbench.views.kept_tables import Slot, for_spreadsheets
from sepset.workbench.views.remembered import recalled, remember
from sepset.workbench.views.time.entered import Mode, dynamic_model

SLOT, KEYS = "sequences", "time.json"
FORECAST = "forecast"
WINDOW = 400
MAX_AHEAD = 1000
MAX_SEQUENCES_LISTED = 1000
MAX_STEPS_REPLAYED = 10_000


@action
def upload(call: Call, options: dict[str, Any]) -> None:
    """Keep a table with a row for each step. Columns named like a time or a sequence are taken as such."""
    slot = Slot(call.folder, SLOT)
    slot.take_upload(call, options)
    named = {KEY_NAMES.get(name.casefold()): name for name in reversed(_spare_columns(call))}
    remember(call.folder / KEYS, time=named.get("time"), sequence=named.get("sequence"))


@action
def remove(call: Call) -> None:
    Slot(call.folder, SLOT).clear()


@action
def place_rows(call: Call, time: str | None, sequence: str | None) -> None:
    """Say which columns give each row's time and sequence."""
    remember(call.folder / KEYS, time=time, sequence=sequence)


@action
def table(call: Call, edition: int = 0) -> dict[str, Any] | None:
    """Return the table's name, the columns that are no variable, and which of those place the rows."""
    kept = Slot(call.folder, SLOT).table
    return (
        None
        if kept is None
        else {"name": kept.name, "file": kept.path.name, "spare": _spare_columns(call), **_keys(call)}
    )


@action
def track(
    call: Call, variable: str, mode: Mode, ahead: int, approximate: bool, sequence: int, page: int, edition: int = 0
) -> dict[str, Any]:
    """Return one sequence's posteriors and forecast, a window at a time. Page 0 is the latest."""
    model, keys = dynamic_model(call), _keys(call)
    with holding_notices() as notices:
        frame, advice = _tracked(call, variable, mode, ahead, approximate)
    names = frame.get_column(keys["sequence"]).unique(maintain_order=True) if keys["sequence"] else None
    if names is not None:
        frame = frame.filter(frame.get_column(keys["sequence"]) == names[min(max(sequence, 0), len(names) - 1)])
    pages = -(-frame.height // WINDOW)
    end = frame.height - min(max(page, 0), pages - 1) * WINDOW
    start = max(end - WINDOW, 0)
    shown = frame[start:end]
    own: Any = model
    headers = headers_of(own, variable) if isinstance(model, DynamicNetwork) else frame.columns
    stamps = shown.get_column(keys["time"]).cast(pl.String).to_list() if keys["time"] else list(range(start, end))
    return {
        "variable": variable,
        "states": states_of(model, variable),
        "labels": stamps,
        "rows": np.column_stack([shown.get_column(header).to_numpy() for header in headers]),
        "forecastFrom": frame.height - (0 if advice else ahead) - start,
        "pages": pages,
        "sequences": [] if names is None else names[:MAX_SEQUENCES_LISTED].cast(pl.String).to_list(),
        "advice": advice,
        "notices": worded(notices),
    }


@action
def save(call: Call, variable: str, mode: Mode, ahead: int, approximate: bool, shown: dict[str, Any]) -> Download:
    """Return the posteriors of every step of every sequence, for the `table` that the page has shown."""
    if shown != table(call):
        raise RequestError("The table was changed in another tab. Look at it again before you download.")
    with holding_notices():
        frame, _ = _tracked(call, variable, mode, ahead, approximate)
    return for_spreadsheets(Download.written("beliefs.csv", lambda path: write_table(frame, path)))


def _spare_columns(call: Call) -> list[str]:
    with holding_notices():
        source = Slot(call.folder, SLOT).required().open()
    taken = set(match_headers(source, dynamic_model(call).variables).values())
    return [name for place, name in enumerate(source.names) if place not in taken]


def _keys(call: Call) -> dict[str, Any]:
    kept = recalled(call.folder / KEYS) if isinstance(call.model, DynamicNetwork) else {}
    return {role: kept.get(role) for role in ("time", "sequence")}


def _tracked(
    call: Call, variable: str, mode: Mode, ahead: int, approximate: bool
) -> tuple[pl.DataFrame, dict[str, Any] | None]:
    if not 0 <= ahead <= MAX_AHEAD:
        raise RequestError(f"The workbench looks from 0 to {MAX_AHEAD:,} steps ahead, not {ahead:,}.", field="ahead")
    model, source = dynamic_model(call), Slot(call.folder, SLOT).required().open()
    if isinstance(model, DynamicDecisionNetwork):
        return _replayed(model, source, variable, max(ahead, 1))
    options: dict[str, Any] = _keys(call) | ({"method": "particles", "seed": 0} if approximate else {})
    frame: pl.DataFrame = (model.filter if mode == "filter" else model.smooth)(source, [variable], **options)
    if not ahead:
        return frame, None
    forecast: pl.DataFrame = model.forecast(source, [variable], ahead, **options)
    if "step" in forecast.columns and "step" not in frame.columns:
        frame = frame.with_row_index("step")
    whole = pl.concat([frame, forecast], how="diagonal_relaxed")
    flags = pl.Series(FORECAST + "_" * (FORECAST in whole.columns), np.arange(whole.height) >= frame.height)
    whole = whole.with_columns(flags)
    if options["sequence"] is not None:  # Each forecast goes after its own sequence.
        whole = pl.concat(whole.partition_by(options["sequence"], maintain_order=True))
    return whole, None


def _replayed(
    model: DynamicDecisionNetwork, source: Source, variable: str, horizon: int
) -> tuple[pl.DataFrame, dict[str, Any]]:
    """Follow the recorded actions and observations, and advise on the step after them."""
    if source.rows > MAX_STEPS_REPLAYED:
        raise RequestError(f"{source.title} has {source.rows:,} steps; a decision model takes {MAX_STEPS_REPLAYED:,}.")
    coded, controller, rows = code_table(source, model=model), model.controller(horizon), list[Any]()
    for codes in coded.codes.T.tolist():
        cells = zip(coded.names, coded.states, codes, strict=True)
        controller.observe({name: states[code] for name, states, code in cells if code >= 0})
        if waiting := controller.remaining:
            raise RequestError(f"{waiting[0]!r} is empty in {coded.place(len(rows))}. Every decision must be recorded.")
        rows.append(np.array(controller[variable]))
        controller.update()
    frame = pl.DataFrame(np.array(rows), [f"{variable}={state}" for state in model.states(variable)], orient="row")
    decision = next(iter(controller.remaining), None)
    if decision is None or controller.awaited:
        return frame, {"decision": decision, "options": [], "best": None, "awaited": controller.awaited}
    options = list(controller.options().items())
    return frame, {"decision": decision, "options": options, "best": controller.decide()[decision], "awaited": []}
