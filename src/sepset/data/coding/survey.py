"""The one pass that parses a table. It keeps each column of each part as distinct values or as plain numbers.

What a column means is then decided from all its parts together, so that it does not depend on where they were cut.
"""

import heapq
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import accumulate, chain
from typing import Any, Literal, NamedTuple, TypeVar

import numpy as np

from sepset.data.cells.distinct import all_values, few_values
from sepset.data.cells.numbers import MOST_WHOLE_CATEGORIES, Measured, Signs, cell_texts, plain_numbers
from sepset.data.cells.numeric import digits_of, quantity_mark
from sepset.data.cells.scanning import MOST_KEYS
from sepset.data.cells.spelling import Markers
from sepset.data.cells.split_text import SplitColumn, column_to_scan
from sepset.data.cells.units import column_unit, unit_mark
from sepset.data.joining import origin_of, shared_kind
from sepset.data.kept import Kept, keep
from sepset.data.parts import Loaded, Part, Table, room_for
from sepset.data.source import LONG_COLUMN, Column, Dialect, Distinct, Kind, Source
from sepset.runtime.collector import collector_paused
from sepset.runtime.executors import current_executor
from sepset.runtime.progress import progress
from sepset.runtime.threads import parallel_map

R = TypeVar("R")

MOST_VALUES = 2**16  # A column with more is no variable with states, and its values are never listed together.
SAMPLE = 2000
Expected = Literal["labels", "numbers", "bins", "either"]
"""What a column is known to hold. "bins" are numbers, or the names of a model's bins."""
Scanned = Distinct | Measured


class ScannedPart(NamedTuple):
    number: int
    rows: int
    columns: dict[int, Scanned]
    singles: list[int]
    """The columns that came as float32."""


@dataclass
class Gathered:
    """One column, over all parts."""

    position: int
    kind: Kind = "numbers"
    values: tuple[str, ...] | None = None
    """Its distinct values, unless they are too many or some part kept plain numbers."""
    measured: bool = False
    """Whether some part kept plain numbers."""
    single: bool = False
    sample: tuple[str, ...] | None = None
    """For values that are too many to list, some of them; found when first needed."""


class Survey:
    """A table that has been read. Later passes go over what was kept of it."""

    def __init__(self, table: Table, expected: Mapping[int, Expected], markers: Markers) -> None:
        self.table, self.markers, self.dialect = table, markers, table.dialect
        # Where words turn up among numbers, the numbers may be labels after all, and then their spelling counts.
        mixed = self._scan(expected)
        doubtful = [at for at in mixed if expected[at] == "bins" or not self._only_slips(at)]
        if doubtful:
            del self.parts
            self._scan({**expected, **dict.fromkeys(doubtful, "labels")})

    def each(self, function: Callable[[ScannedPart], R], *positions: int) -> Iterator[R]:
        """Yield `function` of each part, of which just these columns are read."""
        if self.parts.at_hand:
            return map(function, self.parts)
        return self.parts.map(function, partial(_with_columns, positions))

    def some_values(self, column: Gathered) -> tuple[str, ...]:
        """Return a column's values or, if they are too many, a sample that depends on neither rows nor parts."""
        if column.values is not None or column.measured:
            return column.values or ()
        if column.sample is None:
            found = self.each(lambda part: _sample(part.columns[column.position].values), column.position)
            column.sample = _sample(chain.from_iterable(found))
        return column.sample

    def unit(self, column: Gathered) -> str:
        """Return the unit in which a column's numbers are written, if any."""
        return "" if column.kind == "numbers" else column_unit(cell_texts(self.some_values(column), self.dialect))

    def signs(self, position: int, most_words: int | None = None, unit: str = "") -> Signs:
        """Return what the text of a column shows. Given `most_words`, stop as soon as that is no column of numbers."""
        signs = Signs()
        for found in self.each(partial(_signs, position, unit, self.markers, self.dialect), position):
            signs = signs.joined(found, most_words or 0)
            if most_words is not None and not signs.are_numbers(most_words):
                break
        return signs

    def mark(self, column: Gathered, unit: str = "") -> str | None:
        """Return the decimal mark of a column whose numbers are in this `unit`."""
        if column.measured:
            return self.dialect.decimal or "."
        if column.values is not None or column.kind == "numbers":
            return quantity_mark(column.values or (), column.kind, unit, self.dialect)
        marks = self.signs(column.position, unit=unit).marks
        return (self.dialect.decimal or unit_mark(unit)) if self.dialect.decimal in marks or not marks else max(marks)

    def _scan(self, expected: Mapping[int, Expected]) -> list[int]:
        """Read the table, and return the columns of which only some parts are plain numbers."""
        self.parts: Kept[ScannedPart] = _kept(self.table, partial(_scanned, expected, self.markers, self.dialect))
        if self.parts.at_hand:
            _, self.rows, columns, floats = self.parts.parts[0].get()
            self.starts, self.origin = [0, self.rows], origin_of(self.table, [self.rows])
            singles = set(floats)
            self.columns = {at: _of_one_part(at, one, at in singles) for at, one in columns.items()}
            return []
        sizes, singles = [], set()
        seen: dict[int, dict[Any, None]] = {position: {} for position in expected}
        for rows, single, outlines in self.parts.map(_outline, _without_rows):
            sizes.append(rows)
            singles.update(single)
            for position, outline in outlines.items():
                own = seen[position]
                if len(own) < MOST_KEYS or outline is None:
                    own[outline] = None
                elif outline not in own:
                    own[outline[0], None] = None
        self.rows, self.starts = sum(sizes), [0, *accumulate(sizes)]
        self.origin = origin_of(self.table, sizes)
        self.columns = {at: self._gathered(at, list(seen[at]), at in singles) for at in expected}
        return [position for position, own in seen.items() if None in own and len(own) > 1]

    def _gathered(self, position: int, outlines: list[Any], single: bool) -> Gathered:
        if None in outlines:
            return Gathered(position, measured=True, single=single)
        kind, values = outlines[0]
        if len(outlines) > 1 or values is None:
            kinds = [kind for kind, values in outlines if values is None or any(values)]
            kind, lists = shared_kind(kinds or [kind]), [values for _, values in outlines]
            if None in lists:
                lists = self.parts.map(_itself, lambda part: part.columns[position].values)  # type: ignore[assignment]
            values = _united(lists, kind)
        return Gathered(position, kind, values, single=single)

    def _only_slips(self, position: int) -> bool:
        """Say whether the parts that are not plain leave no doubt that a column holds numbers, or about their mark."""
        signs, mark = self.signs(position, 3), self.dialect.decimal or "."
        return signs.are_numbers(3) and signs.marks | signs.characters <= {mark}


def _of_one_part(position: int, column: Scanned, single: bool) -> Gathered:
    if isinstance(column, Measured):
        return Gathered(position, measured=True, single=single)
    _, values, kind = column
    return Gathered(position, kind, values if len(values) <= MOST_KEYS else _united([values], kind), False, single)


def _kept(table: Table, scan: Callable[[tuple[int, Part]], ScannedPart]) -> Kept[ScannedPart]:
    if not callable(table.parts) and isinstance(table.parts[0], Loaded):  # It is all here, cluster or not.
        return Kept.of(scan((0, table.parts[0])))
    current_executor().require_files(table.files)
    with progress("Reading", None if callable(table.parts) else len(table.parts)) as advance:
        return keep(scan, _reported(enumerate(table.each_part()), advance), room=room_for(len(table.names)))


def _reported(items: Iterable[R], advance: Callable[[float], None]) -> Iterator[R]:
    for item in items:
        yield item
        advance(1)


def _united(lists: Any, kind: Kind) -> tuple[str, ...] | None:
    values: dict[str, None] = {}
    in_order = True
    for some in lists:
        values.update(dict.fromkeys(some))
        in_order = in_order and kind == "declared" and list(some) == sorted(some)
        if len(values) > MOST_VALUES:
            return None
    # Pandas sorts the categories that it finds, so partitions that each found their own are united likewise.
    return tuple(sorted(values) if in_order else values)


def _itself(value: R) -> R:
    return value


def _with_columns(positions: Sequence[int], part: ScannedPart) -> ScannedPart:
    return ScannedPart(part.number, part.rows, {position: part.columns[position] for position in positions}, [])


def _without_rows(part: ScannedPart) -> tuple[int, list[int], dict[int, Any]]:
    columns = {at: [one.kind, one.values] if isinstance(one, Distinct) else None for at, one in part.columns.items()}
    return part.rows, part.singles, columns


def _outline(part: tuple[int, list[int], dict[int, Any]]) -> tuple[int, list[int], dict[int, Any]]:
    """Return for each column None if it is plain numbers, and otherwise its kind, with its values if they are few."""
    rows, singles, columns = part
    return (
        rows,
        singles,
        {at: one and (one[0], one[1] if len(one[1]) <= MOST_KEYS else None) for at, one in columns.items()},
    )


def _sample(values: Iterable[str]) -> tuple[str, ...]:
    return tuple(heapq.nsmallest(SAMPLE, set(values), key=lambda value: (zlib.crc32(value.encode()), value)))


def _signs(position: int, unit: str, markers: Markers, dialect: Dialect, part: ScannedPart) -> Signs:
    column = part.columns[position]
    return Signs.of(digits_of(column.values, unit, dialect), markers) if isinstance(column, Distinct) else Signs()


@collector_paused()
def _scanned(
    expected: Mapping[int, Expected], markers: Markers, dialect: Dialect, item: tuple[int, Part]
) -> ScannedPart:
    source, singles = item[1].read(), []

    def scan(position: int) -> Scanned:
        column = column_to_scan(source, position)
        if isinstance(column, np.ndarray) and column.dtype == np.float32:
            singles.append(position)
        return scanned_column(column, expected[position], markers, dialect)

    each = parallel_map if _worth_threads(source, expected) else map
    return ScannedPart(item[0], source.rows, dict(zip(expected, each(scan, expected), strict=True)), singles)


def scanned_column(column: "Column | SplitColumn", expected: Expected, markers: Markers, dialect: Dialect) -> Scanned:
    """Return a column as plain numbers if it surely holds measurements, and otherwise as its distinct values."""
    if expected in ("numbers", "bins") and (measured := plain_numbers(column, markers, dialect)):
        return measured
    if expected != "either" or isinstance(column, Distinct):
        return few_values(column) or all_values(column)
    if isinstance(column, np.ndarray) and column.dtype.kind == "f" and _are_many(column[:64]):
        if not markers.numbers:
            return Measured(np.asarray(column, np.float64))
        found = None
    elif isinstance(column, SplitColumn) and column.has_more_numbers(MOST_WHOLE_CATEGORIES + 1):
        found = None
    else:
        found = few_values(column)
    if found and (found.kind == "numbers" or len(found.values) <= MOST_WHOLE_CATEGORIES + 1):
        return found
    measured = plain_numbers(column, markers, dialect)
    if measured and any(map(_are_many, (measured.values[:64], measured.values[:1000], measured.values))):
        return measured
    return found or all_values(column)


def _are_many(numbers: Any) -> bool:
    """Say whether numbers are surely measurements, though NaN may be among them."""
    distinct = set(numbers[numbers == numbers].tolist()) if len(numbers) <= 64 else np.unique(numbers)
    return len(distinct) > MOST_WHOLE_CATEGORIES + 1


def _worth_threads(source: Source, positions: Mapping[int, Expected]) -> bool:
    """Go by the first column. One that already holds codes is ten times quicker to take in than text."""
    if source.rows < LONG_COLUMN or not positions:
        return False
    first = column_to_scan(source, next(iter(positions)))
    return source.rows >= 10 * LONG_COLUMN or not isinstance(first, Distinct | SplitColumn)
