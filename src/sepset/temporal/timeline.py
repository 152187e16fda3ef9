"""Where each row of a table falls in time: its sequence and its step."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sepset.data import Labels, TableSource, open_source
from sepset.data.distinct import all_values
from sepset.data.frames import is_pandas
from sepset.data.matching import required_headers
from sepset.data.source import Source
from sepset.engine.factors import starts
from sepset.errors import DataError, QueryError, TooLargeError, amount
from sepset.runtime.arrays import Ints
from sepset.temporal.stamps import Every, Stamps, count_steps, label, read_stamps, step_size

MOST_STEPS = 200_000_000
STEP = "step"


@dataclass(frozen=True, eq=False)
class Timeline:
    """Sequences laid end to end, in order of first appearance, each with a place for every step."""

    starts: Ints
    """Where each sequence begins, and where the last ends."""
    places: Ints | None = None
    """The place of each row of the table; None if every row is already in its place and no step is skipped."""
    sequence: str | None = None
    names: NDArray[Any] | Labels | None = None
    time: str | None = None
    clock: tuple[Stamps, NDArray[Any], Any] | None = None
    """The stamps, the first of each sequence, and the distance between steps."""

    @property
    def steps(self) -> int:
        return int(self.starts[-1])

    @property
    def key_columns(self) -> tuple[str, ...]:
        return tuple(name for name in (self.sequence, self.time) if name is not None)

    def spread(self, columns: NDArray[Any], hole: Any) -> NDArray[Any]:
        """Turn [column, row of the table] into [column, step], with `hole` at steps that have no row."""
        if self.places is None:
            return np.ascontiguousarray(columns)
        spread = np.full((len(columns), self.steps), hole, columns.dtype)
        for given, placed in zip(columns, spread, strict=True):
            placed[self.places] = given
        return spread

    def ages(self, longest_lag: int) -> NDArray[np.int16]:
        """Return how many steps of its sequence come before each, up to `longest_lag`."""
        ages, firsts, stops = np.full(self.steps, longest_lag, np.int16), self.starts[:-1], self.starts[1:]
        for age in range(longest_lag):
            steps = firsts + age
            ages[steps[steps < stops]] = age
        return ages

    def keys(self, steps: Ints | None = None) -> dict[str, Any]:
        """Return the sequence and time columns for all steps, or for some. With no time column, `step` counts."""
        if steps is None and not self.key_columns:
            return {}
        steps = np.arange(self.steps) if steps is None else steps
        owners = np.searchsorted(self.starts, steps, "right") - 1
        positions = steps - self.starts[owners]
        columns: dict[str, Any] = {}
        if self.sequence is not None and (names := self.names) is not None:
            own = Labels(names.codes[owners], names.states) if isinstance(names, Labels) else names[owners]
            columns[self.sequence] = own
        if self.time is None or self.clock is None:
            return {**columns, STEP + "_" * (STEP in columns): positions}
        stamps, origins, size = self.clock
        shown = stamps.shown(origins[owners] + positions * size)
        if shown.dtype.kind == "f":  # A row keeps its own stamp to the last bit, so that the answer joins the table.
            given = self.spread(stamps.places[None], np.nan)[0, steps]
            shown = np.where(np.isnan(given), shown, given)
        return {**columns, self.time: shown}

    def describe(self, step: int) -> str:
        """Name a step for a message, as in `step 3 (Patient=7, Day=12)`."""
        position = step - self.starts[np.searchsorted(self.starts, step, "right") - 1]
        facts = [
            f"{name}={own.states[own.codes[0]] if isinstance(own, Labels) else own[0]}"
            for name, own in self.keys(np.array([step])).items()
            if name in self.key_columns
        ]
        return f"step {position}" + (f" ({', '.join(facts)})" if facts else "")

    def row_at(self, step: int) -> int | None:
        """Return the row of the table that a step came from, if any."""
        return step if self.places is None else next(iter(np.flatnonzero(self.places == step).tolist()), None)


def open_keyed(data: TableSource, sequence: str | None, time: str | None) -> Source:
    """Open a table. The keys of a pandas frame may be levels of its index."""
    frame: Any = data
    if is_pandas(frame):
        levels = [name for name in frame.index.names if name and name in (sequence, time) and name not in frame]
        frame = frame.reset_index(levels) if levels else frame
    return open_source(frame)


def timeline(
    source: Source, sequence: str | None = None, time: str | None = None, every: Every = None, ahead: int = 0
) -> Timeline:
    """Place each row by its `sequence` and `time` columns, leaving `ahead` more steps after each sequence."""
    for role, name in (("sequence", sequence), ("time", time)):
        if not isinstance(name, str | None):
            raise QueryError(f"`{role}` takes the name of one column, not {name!r}. If it takes several, join them.")
    if every is not None and time is None:
        raise QueryError("`every` is the distance between stamps, so it needs a `time` column.")
    if sequence is not None and sequence == time:
        raise QueryError(f"The column {time!r} cannot be both the sequence and the time.")
    positions = required_headers(source, [name for name in (sequence, time) if name is not None])
    if not positions or not source.rows:
        _check_length(source.rows + ahead)
        return Timeline(np.array([0, source.rows + ahead]), np.arange(source.rows) if ahead else None)
    owners, names = np.zeros(source.rows, np.int64), None
    if sequence is not None:
        owners, names = _owners(source, positions[sequence])
    stamps = None if time is None else read_stamps(source, positions[time], every)
    order = _order(owners, stamps)
    continues = np.diff(owners[order]) == 0
    firsts = np.flatnonzero(np.concatenate([[True], ~continues]))
    moves, clock = np.where(continues, 1, 1 + ahead), None
    if stamps is not None and time is not None:
        gaps = np.diff(stamps.places[order])[continues]

        def pair(faulty: NDArray[np.bool_]) -> tuple[str, str, str]:
            before, after = order[np.flatnonzero(continues)[faulty.argmax()] :][:2].tolist()
            both = f"{source.origin.place(before)} and {source.origin.place(after)}"
            return both, label(stamps, before), label(stamps, after)

        if not gaps.all():
            both, stamp, _ = pair(gaps == 0)
            advice = "Merge them" + (", or name the column that tells sequences apart." if sequence is None else ".")
            raise DataError(f"The time stamp {time}={stamp} is repeated, in {both}. A step has one row. {advice}")
        size = step_size(stamps, gaps, time)
        moves[continues], uneven = count_steps(gaps, size)
        if uneven.any():
            both, before, after = pair(uneven)
            raise DataError(
                f"From {time}={before} to {after}, in {both}, is not a whole number of steps. "
                "Round the stamps, or set `every` to the distance between steps."
            )
        clock = stamps, stamps.places[order[firsts]], size
    _check_length(moves.sum(dtype=np.float64) + 1 + ahead)
    ordered, places = starts(moves), np.empty(source.rows, np.int64)
    places[order] = ordered
    bounds = np.append(ordered[firsts], ordered[-1] + 1 + ahead)
    in_place = bounds[-1] == source.rows and (order == ordered).all()
    return Timeline(bounds, None if in_place else places, sequence, names, time, clock)


def _check_length(steps: float) -> None:
    if steps > MOST_STEPS:
        raise TooLargeError(
            f"These sequences span {amount(steps)} steps; the limit is {amount(MOST_STEPS)}. If the time column "
            "counts in smaller units than steps, set `every`.",
            steps,
        )


def _order(owners: Ints, stamps: Stamps | None) -> Ints:
    moves = np.diff(owners)
    if ((moves > 0) | ((moves == 0) & (True if stamps is None else np.diff(stamps.places) >= 0))).all():
        return np.arange(len(owners))
    return np.lexsort((owners,) if stamps is None else (stamps.places, owners))


def _owners(source: Source, position: int) -> tuple[Ints, NDArray[Any] | Labels]:
    """Return the number of each row's sequence, and the name of each sequence."""
    column, texts = source.column(position), None
    if isinstance(column, np.ndarray):
        keys, empty = column, column != column
        if keys.dtype.kind == "f" and (np.abs(keys) <= 2**53).all() and (keys == np.rint(keys)).all():
            keys = keys.astype(np.int64)
    else:
        found = all_values(column)
        texts, merged = np.unique(
            np.array(["", *(value.strip() for value in found.values)], object), return_inverse=True
        )
        keys = merged[found.codes.astype(np.int64) + 1]
        empty = keys == 0
    if empty.any():
        place = source.origin.place(int(empty.argmax()))
        raise DataError(f"The sequence column {source.names[position]!r} is empty in {place}. Every row needs one.")
    heads = np.flatnonzero(np.concatenate([[True], keys[1:] != keys[:-1]]))  # Only the first row of each run matters.
    values, firsts, codes = np.unique(keys[heads], return_index=True, return_inverse=True)
    order = np.argsort(firsts)
    owners = np.repeat(np.argsort(order)[codes], np.diff(heads, append=len(keys)))
    return owners, values[order] if texts is None else Labels(np.arange(len(order)), texts[values[order]].tolist())
