"""Reading one column of a table in memory as numbers."""

import numpy as np

from sepset.data.distinct import all_values
from sepset.data.numbers import Measured, number_meaning, plain_numbers, value_mark
from sepset.data.source import Source
from sepset.data.spelling import Markers


def read_numbers(source: Source, position: int, markers: Markers) -> Measured:
    """Read a column that must hold numbers. A cell that is neither one nor missing comes back as infinity."""
    column, dialect = source.column(position), source.dialect
    if measured := plain_numbers(column, markers, dialect):
        return measured
    found = all_values(column)
    mark = value_mark(found.values, found.kind, dialect)
    numbers, marked, unread = number_meaning(mark, markers, dialect, False, found.values)
    numbers[unread] = np.inf
    return Measured(numbers[found.codes], int(np.isin(found.codes, marked).sum()))
