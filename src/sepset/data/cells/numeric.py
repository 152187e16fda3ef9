"""Reading a column as numbers, whatever unit they are written with."""

from collections.abc import Sequence

import numpy as np

from sepset.data.cells.distinct import all_values
from sepset.data.cells.numbers import Measured, cell_texts, number_meaning, plain_numbers, value_mark
from sepset.data.cells.spelling import Markers
from sepset.data.cells.split_text import column_to_scan
from sepset.data.cells.units import unit_mark, without_unit
from sepset.data.source import Dialect, Kind, Meaning, Source


def digits_of(values: Sequence[str], unit: str, dialect: Dialect) -> list[str]:
    """Return the text of each value, without its column's unit."""
    return without_unit(cell_texts(values, dialect), unit)


def quantity_mark(values: Sequence[str], kind: Kind, unit: str, dialect: Dialect) -> str | None:
    """Return the decimal mark of a column with these distinct values."""
    return value_mark(digits_of(values, unit, dialect) if unit else values, kind, dialect) or unit_mark(unit)


def quantity_meaning(
    mark: str | None, unit: str, markers: Markers, dialect: Dialect, single: bool, values: Sequence[str]
) -> Meaning:
    """Read values that should be numbers in one unit."""
    texts = cell_texts(values, dialect)
    pairs = zip(texts, without_unit(texts, unit), strict=True)
    return number_meaning(
        mark, markers, dialect, single, [one if one in markers.texts else bare for one, bare in pairs]
    )


def read_numbers(source: Source, position: int, markers: Markers) -> Measured:
    """Read a column that must hold numbers. A cell that is neither one nor missing comes back as infinity."""
    column, dialect = column_to_scan(source, position), source.dialect
    if measured := plain_numbers(column, markers, dialect):
        return measured
    found = all_values(column)
    mark = value_mark(found.values, found.kind, dialect)
    numbers, marked, unread = number_meaning(mark, markers, dialect, False, found.values)
    numbers[unread] = np.inf
    return Measured(numbers[found.codes], int(np.isin(found.codes, marked).sum()))
