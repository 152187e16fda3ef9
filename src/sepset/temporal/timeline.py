"""Where each row of a table falls in time: its sequence and its step."""

import re
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sepset.data import Labels, TableSource, open_source
from sepset.data.cells.distinct import all_values
from sepset.data.coding.matching import match_headers, required_headers
from sepset.data.readers.frames import is_pandas
from sepset.data.source import Column, Distinct, Origin, Source
from sepset.engine.factors import starts
from sepset.errors import DataError, QueryError, Remedy, TooLargeError, amount
from sepset.runtime.arrays import Flags, Ints
from sepset.temporal.stamps import Every, Stamps, as_every, label, read_stamps
from sepset.temporal.steps import JITTER, MOST_USUAL_STEPS, count_steps, step_size

MOST_STEPS = 200_000_000
MOST_WITHOUT_ROWS = 5_000_000  # And ten more for each row, so that memory stays in proportion to the table.
_CYCLES = (12, 24, 31, 53, 60, 366)  # Of months, hours, days, weeks, minutes, and days of the year.
_DAY = 86_400_000_000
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
    clock: tuple[Stamps, Any] | None = None
    """The stamps, and the distance between steps."""

    @property
    def steps(self) -> int:
        return int(self.starts[-1])

    @property
    def key_columns(self) -> tuple[str, ...]:
        return tuple(name for name in (self.sequence, self.time) if name is not None)

    def spread(self, columns: NDArray[Any], missing: Any) -> NDArray[Any]:
        """Turn [column, row of the table] into [column, step], with `missing` at steps that have no row."""
        if self.places is None:
            return np.ascontiguousarray(columns)
        spread = np.full((len(columns), self.steps), missing, columns.dtype)
        for given, placed in zip(columns, spread, strict=True):
            placed[self.places] = given
        return spread

    def ages(self, longest_lag: int) -> NDArray[np.int16]:
        """Return how many steps of its sequence come before each, up to `longest_lag`."""
        ages = np.empty(self.steps, np.int16)
        ages.fill(longest_lag)
        if len(ages):  # Then no sequence is empty.
            firsts, stops = self.starts[:-1], self.starts[1:]
            ages[firsts] = 0
            for age in range(1, longest_lag):
                steps = firsts + age
                ages[steps[steps < stops]] = age
        return ages

    def keys(self, steps: Ints | None = None) -> dict[str, Any]:
        """Return the sequence and time columns for all steps, or for some. With no time column, `step` counts."""
        if steps is None and not self.key_columns:
            return {}
        every, lengths = steps is None, self.starts[1:] - self.starts[:-1]
        steps = np.arange(self.steps) if steps is None else steps
        owners = None if every else np.searchsorted(self.starts, steps, "right") - 1

        def by_step(of_sequences: NDArray[Any]) -> NDArray[Any]:
            return of_sequences.repeat(lengths) if owners is None else of_sequences[owners]

        columns: dict[str, Any] = {}
        names = self.names
        if self.sequence is not None and names is not None:
            own = Labels(by_step(names.codes), names.states) if isinstance(names, Labels) else by_step(names)
            columns[self.sequence] = own
        if self.time is None or self.clock is None:
            firsts = by_step(self.starts[:-1])
            return {**columns, STEP + "_" * (STEP in columns): np.subtract(steps, firsts, out=firsts)}
        return {**columns, self.time: self._stamps(steps)}

    def _stamps(self, steps: Ints) -> NDArray[Any]:
        """A row keeps its own stamp, so that the answer joins the table. Other steps count on from the row before."""
        assert self.clock is not None
        stamps, size = self.clock
        if self.places is None:
            return stamps.given[steps]
        order = np.argsort(self.places, kind="stable")
        rows = order[np.searchsorted(self.places[order], steps, "right") - 1]
        shown, since = stamps.given[rows], steps - self.places[rows]
        if (skipped := since > 0).any():
            shown[skipped] = stamps.shown(stamps.places[rows[skipped]] + since[skipped] * size)
        return shown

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


def open_keyed(data: TableSource, sequence: str | None, time: str | None, model: object = None) -> Source:
    """Open a table. The keys of a pandas frame may be levels of its index. With keys, an empty row is no step."""
    frame: Any = data
    if is_pandas(frame):
        levels = [name for name in frame.index.names if name and name in (sequence, time) and name not in frame]
        frame = frame.reset_index(levels) if levels else frame
    source = open_source(frame, model=model)
    if sequence is None and time is None:
        return source
    keys = list(match_headers(source, [name for name in (sequence, time) if isinstance(name, str)]).values())
    if not keys:
        return source
    empty = _empty_cells(source.column(keys[0]))
    for position in [*keys[1:], *range(len(source.names))]:
        if not np.count_nonzero(empty):
            return source
        empty &= _empty_cells(source.column(position))
    kept = np.flatnonzero(~empty)

    def column(position: int) -> Column:
        cells = source.column(position)
        return cells._replace(codes=cells.codes[kept]) if isinstance(cells, Distinct) else cells[kept]

    return replace(
        source, rows=len(kept), column=column, origin=_SomeRows(source.origin.path, None, source.origin, kept)
    )


@dataclass(frozen=True, eq=False)
class _SomeRows(Origin):
    whole: Origin = field(default_factory=Origin)
    rows: Any = ()

    def place(self, row: int) -> str:
        return self.whole.place(int(self.rows[row]))


def _empty_cells(column: Column) -> Flags:
    if isinstance(column, np.ndarray):
        return np.isnan(column) if column.dtype.kind == "f" else np.zeros(len(column), np.bool_)
    if isinstance(column, Distinct):
        return np.take([*(not value for value in column.values), True], column.codes)
    return ~(column.str.len_bytes().to_numpy() > 0)


def timeline(
    source: Source,
    sequence: str | None = None,
    time: str | None = None,
    every: Every = None,
    ahead: int = 0,
    time_format: str | None = None,
) -> Timeline:
    """Place each row by its `sequence` and `time` columns, leaving `ahead` more steps after each sequence."""
    for role, name in (("sequence", sequence), ("time", time)):
        if not isinstance(name, str | None):
            raise QueryError(f"The {role} is the name of one column, not {name!r}. If it takes several, join them.")
    if time is None and (every is not None or time_format is not None):
        what = "A time format" if every is None else "The size of a step"
        raise QueryError(f"{what} needs a column of time stamps.").offering(Remedy("To name it", "time"))
    if sequence is not None and sequence == time:
        raise QueryError(f"The column {time!r} cannot be both the sequence and the time.")
    positions = required_headers(source, [name for name in (sequence, time) if name is not None])
    if not positions or not source.rows:
        _check_length(source.rows + ahead, source.rows)
        return Timeline(np.array([0, source.rows + ahead]), np.arange(source.rows) if ahead else None)
    bounds, of_runs, names = np.array([0, source.rows]), np.zeros(1, np.int64), None
    if sequence is not None:
        bounds, of_runs, names = _runs(source, positions[sequence])
    if time is None and not ahead and of_runs[-1] == len(of_runs) - 1:  # Each sequence's rows are together.
        _check_length(source.rows, source.rows)
        return Timeline(bounds, None, sequence, names)
    owners = of_runs.repeat(np.diff(bounds))
    stamps = None if time is None else read_stamps(source, positions[time], every, time_format)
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
            error = DataError(f"The time stamp {time}={stamp} is repeated, in {both}. A step has one row.")
            raise error if sequence else error.offering(Remedy("If a column tells sequences apart", "sequence"))
        if (np.diff(order)[continues] < 0).any():
            _check_sortable(stamps, time, gaps, owners)
        size = step_size(stamps, gaps, time)
        moves[continues], uneven = count_steps(gaps, size)
        if uneven.any():
            both, before, after = pair(uneven)
            raise DataError(
                f"From {time}={before} to {after}, in {both}, is not a whole number of steps "
                f"of {as_every(stamps, size)}."
            ).offering(Remedy("To set the size of a step", "every"))
        clock = stamps, size
    _check_length(moves.sum(dtype=np.float64) + 1 + ahead, source.rows, stamped=stamps is not None)
    ordered, places = starts(moves), np.empty(source.rows, np.int64)
    places[order] = ordered
    bounds = np.append(ordered[firsts], ordered[-1] + 1 + ahead)
    in_place = bounds[-1] == source.rows and (order == ordered).all()
    return Timeline(bounds, None if in_place else places, sequence, names, time, clock)


def _check_length(steps: float, rows: int, stamped: bool = False) -> None:
    if steps > (limit := min(MOST_STEPS, MOST_WITHOUT_ROWS + 11 * rows)):
        error = TooLargeError(
            f"These sequences span {amount(steps)} steps; the limit for {amount(rows)} rows is {amount(limit)}.", steps
        )
        raise error.offering(Remedy("If a step is longer than that makes it", "every")) if stamped else error


def _check_sortable(stamps: Stamps, name: str, gaps: Ints, owners: Ints) -> None:
    """Refuse to sort rows whose stamps seem to go round, as hours do from 23 to 0."""
    places = stamps.places
    if stamps.unit == "clock" and _DAY - np.ptp(places) <= gaps.max() * (1 + JITTER):
        raise DataError(f"The times in {name!r} have no date, and seem to pass midnight. Add the date to each.")
    if (cycle := _cycle(stamps)) is None:
        return
    rows = np.argsort(owners, kind="stable")
    within = np.diff(owners[rows]) == 0
    moves, movers = np.diff(places[rows])[within], owners[rows][1:][within]
    falls, rises, near = moves[moves < 0], moves[moves > 0], MOST_USUAL_STEPS * (stamps.every or 1)
    ends_lower = (np.bincount(movers, moves)[movers[moves < 0]] < 0).all()
    if ends_lower and len(rises) and np.median(rises) <= near and falls.max() + cycle <= near:
        raise DataError(
            f"The stamps in {name!r} seem to start anew, as hours do at midnight and months in January. "
            "If so, add the date or year to each. If not, sort the rows."
        )


def _cycle(stamps: Stamps) -> int | None:
    """Return after how many places these stamps could start anew, if they could."""
    if stamps.unit == "counts" and stamps.places.min() >= 0:
        return next((cycle for cycle in _CYCLES if cycle >= stamps.places.max()), None)
    has_year = stamps.time_format is None or re.search("%[YyGcxDF]", stamps.time_format)
    return None if has_year else {"days": 365, "months": 12}.get(stamps.unit)


def _order(owners: Ints, stamps: Stamps | None) -> Ints:
    moves = np.diff(owners)
    if ((moves > 0) | ((moves == 0) & (True if stamps is None else np.diff(stamps.places) >= 0))).all():
        return np.arange(len(owners))
    return np.lexsort((owners,) if stamps is None else (stamps.places, owners))


def _runs(source: Source, position: int) -> tuple[Ints, Ints, NDArray[Any] | Labels]:
    """Return the bounds of the runs of rows of one sequence, the number of each run's sequence, and their names."""
    column, texts = source.column(position), None
    if isinstance(column, np.ndarray):
        keys, empty = column, _empty_cells(column)
        if keys.dtype.kind == "f" and (np.abs(keys) <= 2**53).all() and (keys == np.rint(keys)).all():
            keys = keys.astype(np.int64)
    else:
        found = all_values(column)
        texts, merged = np.unique(
            np.array(["", *(value.strip() for value in found.values)], object), return_inverse=True
        )
        keys = merged[found.codes.astype(np.int64) + 1]
        empty = keys == 0
    if np.count_nonzero(empty):
        place = source.origin.place(int(empty.argmax()))
        raise DataError(f"The sequence column {source.names[position]!r} is empty in {place}. Every row needs one.")
    bounds = np.concatenate([[0], (keys[1:] != keys[:-1]).nonzero()[0] + 1, [len(keys)]])
    values = keys[bounds[:-1]]  # Only the first row of each run matters.
    owners = np.arange(len(values))
    if np.count_nonzero(values[1:] < values[:-1]):  # A sequence may then have several runs.
        values, firsts, codes = np.unique(values, return_index=True, return_inverse=True)
        order = np.argsort(firsts)
        values, owners = values[order], np.argsort(order)[codes]
    return bounds, owners, values if texts is None else Labels(np.arange(len(values)), texts[values].tolist())
