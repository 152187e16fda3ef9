"""Reading a table into a polars frame that means what the file meant."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from sepset.data.cells.distinct import all_values, few_values
from sepset.data.cells.free_text import are_free_text
from sepset.data.cells.numbers import MOST_WHOLE_CATEGORIES, Measured, value_mark
from sepset.data.cells.numeric import read_numbers
from sepset.data.cells.spelling import Markers, Missing, saved_text
from sepset.data.cells.split_text import SplitColumn, column_to_scan, texts_at
from sepset.data.coding.by_model import checked_units
from sepset.data.coding.by_values import tell_spellings
from sepset.data.coding.labels import Groups, Reading, missing_labels, read_values
from sepset.data.coding.matching import match_headers, match_values, valued_note
from sepset.data.coding.survey import scanned_column
from sepset.data.coding.tables import tell_missing
from sepset.data.joining import whole_source
from sepset.data.readers.files import open_table
from sepset.data.readers.layout import FileOptions
from sepset.data.results import Labels, polars_series
from sepset.data.source import LONG_COLUMN, Column, Dialect, Distinct, HasStates, Source, TableSource
from sepset.errors import DataError, Remedy, wrong_kind
from sepset.runtime.arrays import Floats
from sepset.runtime.notices import notice
from sepset.runtime.threads import parallel_map


def read_table(
    data: TableSource,
    *,
    model: HasStates | None = None,
    missing: Missing = None,
    merge_case: bool | None = None,
    sheet: str | int | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    header_line: int | None = None,
    skip_lines: Sequence[int] | None = None,
    keep_lines: Sequence[int] | None = None,
) -> pl.DataFrame:
    """Read a table: labels as text, numbers as numbers, and missing cells as nulls.

    Parameters
    ----------
    data
        A CSV, TSV or whitespace-separated file (also compressed), an Excel or Parquet file, a folder of files, or a
        frame. All of it is read into memory.
    model
        Its states decide what is missing, and headers and values that match it are spelled as it spells them.
    missing
        What marks a missing cell, in place of NA, N/A, NaN, ? and *. An empty cell is always missing.
    merge_case
        Whether labels that differ only in letter case or inner spaces are one. By default words are (Yes and yes,
        TRUE and 1), and codes such as AA and Aa are not.
    sheet
        The sheet of a workbook, by name or counted from 1. By default the only one that holds cases.
    separator, decimal, encoding, header_line
        What separates fields, the decimal mark, the text encoding, and the line of the column names counted
        from 1, or 0 if there are none. Each is worked out from the file unless given.
    skip_lines, keep_lines
        Lines to leave out, and lines that are cases though they look like units, totals or footnotes.

    Examples
    --------
    >>> from pathlib import Path
    >>> _ = Path("cases.csv").write_text("Sky;Rain\\nsun;0\\n?;2,5\\n")
    >>> read_table("cases.csv").rows()
    [('sun', 0.0), (None, 2.5)]
    """
    if model is not None and not hasattr(model, "cuts"):
        raise wrong_kind("model=", "a model", model)
    variables = model.variables if model is not None else ()
    options = FileOptions(sheet, separator, decimal, encoding, header_line, skip_lines, keep_lines)
    table = data if isinstance(data, Source) else whole_source(open_table(data, options, model), briefly=True)
    if counts := table.dialect.counts:
        notice(
            f"Column {counts!r} says how many cases each row stands for.",
            Remedy("To learn from this frame", "weights", counts),
        )
    if not table.names:
        raise DataError(f"{table.title} is empty: it has no columns.")
    reader = _ColumnReader(table, Markers.of(missing), merge_case)
    variable_at = {position: name for name, position in match_headers(table, variables).items()}
    scans = (parallel_map if table.rows >= LONG_COLUMN else map)(
        reader.scan, (position for position in range(len(table.names)) if position not in variable_at)
    )
    series = [
        reader.by_model(variable_at[position], position, model)
        if model is not None and position in variable_at
        else reader.by_values(name, next(scans))
        for position, name in enumerate(table.names)
    ]
    checked_units({name: unit for name, unit in reader.units.items() if name in variables}, model)
    tell_missing(reader.marked)
    tell_spellings(reader.merged, reader.alike)
    return pl.DataFrame(series)


class _Finished(NamedTuple):
    series: pl.Series
    marked: int


_Unfinished = tuple["Column | SplitColumn", Distinct]


class _ColumnReader:
    def __init__(self, table: Source, markers: Markers, merge_case: bool | None) -> None:
        self.table, self.markers, self.merge_case = table, markers, merge_case
        self.marked: dict[str, int] = {}
        self.readings: dict[Any, Reading] = {}
        self.merged: dict[str, Groups] = {}
        self.alike: dict[str, Groups] = {}
        self.units: dict[str, str] = {}

    def scan(self, position: int) -> _Finished | _Unfinished:
        """Go through a column's cells. This changes nothing, so columns can be scanned side by side."""
        column, name = column_to_scan(self.table, position), self.table.names[position]
        if isinstance(column, np.ndarray) and not self.markers.numbers:
            return _Finished(polars_series(name, column), 0)
        if isinstance(column, SplitColumn) and (finished := self._split_numbers(name, column)):
            return finished
        if isinstance(column, SplitColumn) and (finished := self._free_text(name, column)):
            return finished
        few = few_values(column) if isinstance(column, np.ndarray) else None  # So a float32 0.1 stays 0.1.
        found = few or scanned_column(column, "either", self.markers, self.table.dialect)
        if isinstance(found, Measured):
            return _Finished(_number_series(name, found.values), found.marked)
        return column, found

    def _split_numbers(self, name: str, column: SplitColumn) -> _Finished | None:
        """Plain numbers in a file are read as numbers, few or many. Only few in two spellings call for a notice."""
        if self.markers.numbers or not (plain := column.plain(self.markers, self.table.dialect.decimal)):
            return None
        if not (column.has_more_numbers(MOST_WHOLE_CATEGORIES) or column.spells_numbers_once()):
            return None
        if plain.whole and not plain.has_gaps:
            return _Finished(pl.Series(name, column.numbers(np.int64)), 0)
        first, *others = (pl.Series(name, some, nan_to_null=plain.has_gaps) for some in column.numbers_in_place())
        series = pl.concat([first, *others]) if others else first
        return _Finished(series.cast(pl.Int64) if plain.whole else series, plain.marked)

    def _free_text(self, name: str, column: SplitColumn) -> _Finished | None:
        """Names, dates and the like stay as they were parsed, and need not be numbered."""
        if self.markers.chosen or not column.has_many_words():
            return None
        series = column.series().alias(name)
        if not are_free_text(values := series.drop_nulls().unique().to_list()):
            return None
        if not (missing := (self.markers.texts | {""}).intersection(values)):
            return _Finished(series, 0)
        if missing != missing_labels(name, values, self.markers, self.table.dialect):  # One of them is a label here.
            return None
        gaps = series.is_in(list(missing)).fill_null(False)
        return _Finished(series.set(gaps, None), int((gaps & (series != "")).sum()))

    def by_values(self, name: str, scanned: _Finished | _Unfinished) -> pl.Series:
        if isinstance(scanned, _Finished):
            self.marked[name] = scanned.marked
            return scanned.series
        column, found = scanned
        reading = self._reading(name, found, self.markers, self.table.dialect, self.merge_case)
        self._count_marked(name, found, reading.marked)
        if reading.unit:
            self.units[name] = reading.unit
        if reading.merged:
            self.merged[name] = reading.merged
        if reading.alike:
            self.alike[name] = reading.alike
        typed = self.table.dialect.saved or found.kind == "numbers" or reading.measured
        if reading.numbers is not None and typed and not reading.stray:
            return _coded_numbers(name, reading.numbers, found)
        return self._label_series(name, column, found, reading)

    def by_model(self, name: str, position: int, model: HasStates) -> pl.Series:
        if name in getattr(model, "continuous", ()):
            values, marked = read_numbers(self.table, position, self.markers)
            if np.isinf(values).any():  # Such cells stay, for whoever uses the table to refuse or to forgive.
                return self.by_values(name, self.scan(position))
            self.marked[name] = marked
            return polars_series(name, values)
        if name in model.cuts:  # Its cells are numbers, or the names of bins; neither needs the model.
            return self.by_values(name, self.scan(position))
        column, states = column_to_scan(self.table, position), model.states(name)
        found = few_values(column) or all_values(column)
        mark = value_mark(found.values, found.kind, self.table.dialect)
        match = match_values(
            found.kind,
            states,
            None,
            mark,
            self.markers,
            self.table.dialect,
            found.values,
            valued=valued_note(model, name),
        )
        self._count_marked(name, found, match.marked)
        if not match.unread:
            return polars_series(name, Labels(match.results[found.codes], states))
        # Unknown values stay, for whoever uses the table to refuse or to forgive.
        labels = [states[code] if code >= 0 else None for code in match.results[:-1].tolist()]
        for index in match.unread:
            labels[index] = saved_text(found.values[index])[0] if self.table.dialect.saved else found.values[index]
        return self._label_series(name, column, found, Reading(labels, []))

    def _reading(
        self, name: str, found: Distinct, markers: Markers, dialect: Dialect, merge_case: bool | None
    ) -> Reading:
        """Columns with the same few values share one."""
        key = (found.values, found.kind, markers, dialect, merge_case)
        reading = self.readings.get(key) or read_values(name, found, markers, dialect, self.table.rows, merge_case)
        if len(found.values) <= MOST_WHOLE_CATEGORIES:
            self.readings[key] = reading
        return reading

    def _count_marked(self, name: str, found: Distinct, marked: list[int]) -> None:
        if marked:
            self.marked[name] = sum(int(np.count_nonzero(found.codes == code)) for code in marked)

    def _label_series(self, name: str, column: "Column | SplitColumn", found: Distinct, reading: Reading) -> pl.Series:
        """Return text, or an Enum where plain text would be understood differently when it is next read."""
        labels: Any = tuple(dict.fromkeys(label for label in reading.labels if label is not None))
        as_text = not reading.declared and Markers().texts.isdisjoint(labels)
        if as_text and not reading.plain:
            again = self._reading(name, Distinct(found.codes, labels, "text"), Markers(), Dialect(), None)
            as_text = bool(reading.stray) or (tuple(again.labels) == labels and not again.measured)
        if not as_text:
            places = {state: place for place, state in enumerate(reading.states)}
            lookup = np.array([places.get(label, -1) for label in (*reading.labels, None)], np.int32)  # type: ignore[arg-type]
            return polars_series(name, Labels(lookup[found.codes], reading.states))
        if isinstance(column, pl.Series) and tuple(reading.labels) == found.values:
            return column.alias(name)
        return texts_at(reading.labels, found.codes, name)


def _coded_numbers(name: str, numbers: Floats, found: Distinct) -> pl.Series:
    """Decide on the type from the distinct `numbers`, whose last is a NaN for nulls, and not from every row."""
    if found.kind == "declared":  # Some of its values may be in no row.
        return _number_series(name, numbers[found.codes])
    if not _are_whole(numbers):
        return polars_series(name, numbers[found.codes])
    if np.isnan(numbers[:-1]).any() or found.codes.min(initial=0) < 0:
        return polars_series(name, numbers[found.codes]).cast(pl.Int64)
    return pl.Series(name, numbers[:-1].astype(np.int64)[found.codes])


def _are_whole(values: Floats) -> bool:
    return not ((values > np.floor(values)).any() or (np.abs(values) > 2**53).any())


def _number_series(name: str, values: Floats) -> pl.Series:
    if not _are_whole(values):
        return polars_series(name, values)
    return (
        polars_series(name, values).cast(pl.Int64)
        if np.isnan(values).any()
        else pl.Series(name, values.astype(np.int64))
    )
