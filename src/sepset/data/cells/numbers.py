"""Deciding whether a column holds measurements, and reading them."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
import polars as pl

from sepset.data.cells.buffers import text_buffers
from sepset.data.cells.spelling import Markers, decimal_marks, is_code, number, saved_text, tidy
from sepset.data.cells.split_text import SplitColumn
from sepset.data.source import Column, Dialect, Distinct, Kind, Meaning
from sepset.runtime.arrays import Flags, Floats

MOST_WHOLE_CATEGORIES = 20
ALWAYS_CATEGORIES = 10


class Measured(NamedTuple):
    """A column of numbers, NaN where there is none, and how many non-empty cells were read as missing."""

    values: Floats
    marked: int = 0


class Signs(NamedTuple):
    """What some text shows of whether it is numbers, and how they are written."""

    words: frozenset[str] = frozenset()
    """The cells that are no number with either decimal mark."""
    codes: bool = False
    marks: frozenset[str] = frozenset()
    """The decimal marks that some cell proves."""
    characters: frozenset[str] = frozenset()
    """Those that occur at all."""

    @classmethod
    def of(cls, cells: Sequence[str], markers: Markers) -> "Signs":
        texts = [text for text in cells if not markers.among_numbers(text)]
        words = frozenset(text for text in texts if math.isnan(number(text, ".")) and math.isnan(number(text, ",")))
        marked = [text for text in texts if ("," in text or "." in text) and text not in words]
        characters = frozenset(mark for mark in ".," if any(mark in text for text in marked))
        return cls(words, any(map(is_code, texts)), frozenset(decimal_marks(marked)), characters)

    def joined(self, other: "Signs", most_words: int) -> "Signs":
        words = self.words if len(self.words) > most_words else self.words | other.words
        return Signs(words, self.codes or other.codes, self.marks | other.marks, self.characters | other.characters)

    def are_numbers(self, most_words: int) -> bool:
        return not self.codes and len(self.words) <= most_words


def are_categories(distinct: Sequence[float], rows: float) -> bool:
    """Say whether so few distinct numbers, in so many rows, are better taken as labels."""
    count, repeated = len(distinct), 2 * len(distinct) <= rows
    if count > MOST_WHOLE_CATEGORIES:
        return False
    if all(value.is_integer() for value in distinct):
        return count <= ALWAYS_CATEGORIES or repeated
    return count <= 2 or (count <= ALWAYS_CATEGORIES and repeated)


def column_mark(texts: Sequence[str], dialect: Dialect) -> str | None:
    """Return the decimal mark of a column: the one that its own cells prove, or else the table's."""
    marks = Counter(decimal_marks(text for text in texts if "," in text or "." in text))
    if dialect.decimal in marks or not marks:
        return dialect.decimal
    return max(sorted(marks), key=marks.__getitem__)


def cell_texts(values: Iterable[str], dialect: Dialect) -> list[str]:
    """Return the text that each of a column's values holds."""
    return [saved_text(value)[0] for value in values] if dialect.saved else list(map(tidy, values))


def value_mark(values: Sequence[str], kind: Kind, dialect: Dialect) -> str | None:
    """Return the decimal mark of a column with these distinct values."""
    if kind == "numbers":
        return "."
    marked = [value for value in values if "," in value or "." in value]
    return column_mark(cell_texts(marked, dialect), dialect) if marked else dialect.decimal


def number_meaning(
    mark: str | None, markers: Markers, dialect: Dialect, single: bool, values: Sequence[str]
) -> Meaning:
    """Read values that should be numbers. If they are `single`, they are the spellings of float32."""
    numbers, marked, unread = np.full(len(values) + 1, math.nan), [], []
    for index, text in enumerate(cell_texts(values, dialect)):
        amount = number(text, mark)
        if markers.among_numbers(text) or amount in markers.numbers:
            if text:
                marked.append(index)
        elif math.isnan(amount):
            unread.append(index)
        else:
            numbers[index] = amount
    return Meaning(numbers.astype(np.float32).astype(np.float64) if single else numbers, marked, unread)


def _holds_codes(column: pl.Series, whole: Flags) -> bool:
    """Say whether any of the rows that read as `whole` numbers is a name. Those start with 0, or are long."""
    if not whole.any():
        return False
    start = 0
    for chunk in filter(len, column.get_chunks()):  # Joining them would copy every cell.
        own, start = whole[start : start + len(chunk)], start + len(chunk)
        views = text_buffers(chunk)
        lengths, firsts = views.cells.view(np.int32)[::4].copy(), views.cells.view(np.uint8)[4::16].copy()
        doubtful = own & (((firsts == ord("0")) & (lengths > 1)) | (lengths > 15))
        if doubtful.any() and any(map(is_code, chunk.filter(doubtful).unique().to_list())):
            return True
    return False


def plain_numbers(column: "Column | SplitColumn", markers: Markers, dialect: Dialect) -> Measured | None:
    """Read a whole column at once, or return None if some cell is neither a plain number nor missing."""
    if isinstance(column, Distinct):
        return None
    marked = 0
    if isinstance(column, np.ndarray):
        values = column.astype(np.float64, copy=False)
    elif isinstance(column, SplitColumn) and (plain := column.plain(markers, dialect.decimal)):
        values, marked = column.numbers(), plain.marked
    else:
        cells = column.first_cells(20) if isinstance(column, SplitColumn) else column.head(20).to_list()
        head = (text for text in map(tidy, filter(None, cells)) if not markers.among_numbers(text))
        first = next(head, None)
        if first and all(math.isnan(number(text, None)) for text in chain([first], head)):
            return None
        column = column.series() if isinstance(column, SplitColumn) else column
        if dialect.decimal == ",":
            if markers.hold_comma_number() or column.str.contains(".", literal=True).any():
                return None
            column = column.str.replace(",", ".", literal=True)
        values = column.cast(pl.Float64, strict=False).to_numpy()
        unread = np.isnan(values)
        if unread.any():
            for text, count in column.filter(unread).drop_nulls().rename("text").value_counts().iter_rows():
                if not markers.among_numbers(tidy(text)):
                    return None
                marked += count if text.strip() else 0
        if _holds_codes(column, values == np.floor(values)):
            return None
    if markers.numbers:
        chosen = np.isin(values, list(markers.numbers))
        values, marked = np.where(chosen, np.nan, values), marked + int(chosen.sum())
    return Measured(values, marked)
