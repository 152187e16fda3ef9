"""A table as sequences of a dynamic network's observations."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sepset.data import CodedTable, Missing, TableSource, code_table
from sepset.engine.temporal.rows import Rows
from sepset.errors import ImpossibleEvidenceError, QueryError, Remedy, listing
from sepset.model.evidence import describe
from sepset.runtime.notices import notice
from sepset.temporal.stamps import Every
from sepset.temporal.template_network import TemplateNetwork
from sepset.temporal.timeline import Timeline, open_keyed, timeline

KEY_NAMES = {"sequence": "sequence", "time": "time", "step": "time", "date": "time", "timestamp": "time"}
UNROLL = Remedy("To use it", "unroll", python="call unroll(steps) first")


class Pattern(NamedTuple):
    """Which variables have columns, in order, and which of those have no missing values."""

    discrete: tuple[str, ...]
    numeric: tuple[str, ...]
    complete: frozenset[str]


@dataclass(frozen=True, eq=False)
class Sequences:
    """Observations with a row for every step."""

    timeline: Timeline
    table: CodedTable
    rows: Rows
    pattern: Pattern

    def count_known(self, name: str) -> int:
        """Return at how many steps a variable is observed."""
        pattern, rows = self.pattern, self.rows
        for names, columns in (pattern.discrete, rows.codes), (pattern.numeric, rows.numbers):
            if name in names:
                return int(np.count_nonzero(known(columns[names.index(name)])))
        return 0

    def impossible(self, step: int) -> ImpossibleEvidenceError:
        """Return the error for a step that cannot follow those before it."""
        row = self.timeline.row_at(step)
        place = self.timeline.describe(step) + ("" if row is None else f", in {self.table.place(row)}")
        codes = zip(self.pattern.discrete, self.table.states, self.rows.codes[:, step].tolist(), strict=True)
        numbers = zip(self.pattern.numeric, self.rows.numbers[:, step].tolist(), strict=True)
        seen = {name: states[code] for name, states, code in codes if code >= 0}
        return impossible_step(place, seen | {name: value for name, value in numbers if value == value})


def impossible_step(place: str, seen: dict[str, Any]) -> ImpossibleEvidenceError:
    """Return the error for observations that cannot follow those before them."""
    return ImpossibleEvidenceError(
        f"The evidence is impossible at {place}: given the steps before it, the model rules out "
        f"{describe(tuple(seen.items()))}. Correct it, or leave it out.",
        list(seen),
    )


def read_sequences(
    model: TemplateNetwork,
    data: TableSource | None,
    *,
    sequence: str | None = None,
    time: str | None = None,
    every: Every = None,
    time_format: str | None = None,
    ignore: str | Iterable[str] | None = (),
    missing: Missing = None,
    unknown: Literal["error", "missing"] = "error",
    ahead: int = 0,
) -> Sequences:
    """Code a table by the model's states, and put its rows in order of time. None is a table with no rows."""
    ignored = (ignore,) if isinstance(ignore, str) else tuple(() if ignore is None else ignore)
    for name in ignored:
        model.index(name)
    source = open_keyed({} if data is None else data, sequence, time, model)
    line = timeline(source, sequence, time, every, ahead, time_format)
    if data is None:
        table = CodedTable((), (), np.empty((0, 0), np.int16))
    else:
        table = code_table(
            source, model=model, ignore=ignored, missing=missing, unknown=unknown, numeric=model.continuous
        )
    for name in source.names:
        role = KEY_NAMES.get(name.casefold())
        if role and name not in model and {"sequence": sequence, "time": time}[role] is None:
            notice(f"The column {name!r} is not used.", Remedy(f"If it gives each row's {role}", role, name))
    if final := [name for name in (*table.names, *table.numeric) if name in model.template.final]:
        raise QueryError(f"{listing(final)} is final, so it exists only once the model is unrolled.").offering(
            Remedy("To leave its column out", "ignore", final), UNROLL
        )
    codes = line.spread(table.codes, -1)
    numbers = line.spread(table.numbers.reshape(len(table.numeric), table.rows), np.nan)
    complete = set()
    for names, columns in (table.names, codes), (table.numeric, numbers):
        for place, name in enumerate(names):
            if name in model.template.static:
                carry_forward(name, columns[place], line)
            if np.count_nonzero(known(columns[place])) == columns.shape[1]:
                complete.add(name)
    rows = Rows(codes, numbers, line.ages(model.template.longest_lag))
    return Sequences(line, table, rows, Pattern(table.names, table.numeric, frozenset(complete)))


def known(column: NDArray[Any]) -> NDArray[np.bool_]:
    """Flag the cells that are not missing."""
    return column >= 0 if column.dtype.kind == "i" else ~np.isnan(column)


def carry_forward(name: str, column: NDArray[Any], line: Timeline) -> None:
    """Repeat a static variable's value to the end of its sequence, in place."""
    seen, begins = known(column), np.zeros(len(column) + 1, np.bool_)
    begins[line.starts] = True
    filled = column[np.maximum.accumulate(np.where(seen | begins[:-1], np.arange(len(column)), 0))]
    if (changed := known(filled)[:-1] & (filled[1:] != filled[:-1]) & ~begins[1:-1]).any():
        raise static_changed(name, line.describe(int(changed.argmax()) + 1))
    column[:] = filled


def static_changed(name: str, place: str) -> ImpossibleEvidenceError:
    """Return the error for a static variable that was seen with two values."""
    return ImpossibleEvidenceError(
        f"The evidence is impossible at {place}: {name!r} is static, but its value differs from an earlier one. "
        "Correct it, or start a new sequence there.",
        [name],
    )
