"""Scoring rows: the user's own columns, and the model's answers beside them."""

from pathlib import Path
from typing import Any, Literal

import polars as pl

from sepset import read_table, write_table
from sepset.data.matching import match_headers
from sepset.data.source import Source
from sepset.model.base import Model
from sepset.runtime.notices import holding_notices
from sepset.workbench.views.kept_tables import KeptTable
from sepset.workbench.views.learn.settings import only

PREVIEW_ROWS = 10
PREVIEW_COLUMNS = 24


def write_scores(
    model: Model,
    table: KeptTable,
    path: Path,
    targets: list[str],
    unknown: Literal["error", "missing"],
    missing: list[str] | None,
) -> dict[str, Any]:
    """Write every row with its posteriors, and return the first few. An impossible row gets empty cells."""
    source = table.open()
    answers = model.predict(source, targets, likeliest=True, impossible="null", unknown=unknown, missing=missing)
    with holding_notices():  # Predicting has given them.
        own = _own_columns(source, model, missing)
    headers: dict[str, str] = {}
    for name in [*targets, *answers.columns[: -len(targets)]]:
        header = f"{name} (predicted)" if name in targets else name
        while header in own.columns or header in headers.values():
            header += "_"
        headers[name] = header
    answers = pl.DataFrame([answers.get_column(name).alias(header) for name, header in headers.items()])
    write_table(own.hstack(answers), path)
    shown = answers[:PREVIEW_ROWS, :PREVIEW_COLUMNS]
    return {
        "rows": answers.height,
        "impossible": answers.to_series(len(targets)).null_count(),
        "headers": shown.columns,
        "preview": shown.rows(),
    }


def _own_columns(source: Source, model: Model, missing: list[str] | None) -> pl.DataFrame:
    """Return the variables' cells as the model took them. In other columns, text such as NA stays as it is."""
    places = set(match_headers(source, model.variables).values())
    used = [name for place, name in enumerate(source.names) if place in places]
    columns = dict(zip(used, read_table(only(source, used), model=model, missing=missing), strict=True))
    if spare := [name for name in source.names if name not in columns]:
        columns |= zip(spare, read_table(only(source, spare), missing=[]), strict=True)
    return pl.DataFrame([columns[name].alias(name) for name in source.names])
