"""Finding the distinct values of a column, and renumbering them."""

import sys
from functools import lru_cache
from itertools import count
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from sepset.data.cells.buffers import LONGEST_INLINE, NO_NULLS, Buffers, code_buffers, text_buffers
from sepset.data.cells.scanning import MOST_KEYS, look_up, number_keys
from sepset.data.cells.spelling import spell
from sepset.data.cells.split_text import SplitColumn
from sepset.data.source import MOST_STATES, Column, Distinct
from sepset.runtime.arrays import Codes, Ints

_GLANCE = 1000
_SHORT = 500  # Python goes through so many cells in the time that polars needs to start.
_MOST_COMPARED = 12
_MANY_COLUMNS = 2000  # They take polars about as long as Numba takes to load.
_columns_done = count()


def kernels_pay(rows: int) -> bool:
    """Loading Numba takes longer than polars and NumPy need for all but very long or very many columns."""
    return rows >= 200 and ("numba" in sys.modules or rows >= 2_000_000 or next(_columns_done) > _MANY_COLUMNS)


def few_values(column: "Column | SplitColumn") -> Distinct | None:
    """Return the distinct values of a column, or None if it soon shows that they are many."""
    if isinstance(column, SplitColumn):
        return column.few_values()
    if isinstance(column, Distinct):
        return column
    if isinstance(column, np.ndarray):
        if column.dtype.kind in "iu" and column.max(initial=0) == 1 and column.min() == 0:  # Flags are their own codes.
            return Distinct(column.astype(np.int8, copy=False), ("0", "1"), "numbers")
        if not kernels_pay(len(column)) or column.itemsize > 8:
            return all_values(column) if len(np.unique(column[:_GLANCE])) <= MOST_KEYS else None
        wide = np.ascontiguousarray(column, np.float64 if column.dtype.kind == "f" else np.int64)
        found = scan(wide.view(np.int64))
        return found and Distinct(found[0], _spelled(column[found[1]].tobytes(), column.dtype), "numbers")
    if kernels_pay(len(column)):
        views = text_buffers(column)
        if found := scan(views.cells, 2, views.valid, views.first_bit):
            return Distinct(found[0], _inline_texts(views.cells.view("V16")[found[1]].tobytes()), "text")
    if (early := column.head(_GLANCE).n_unique()) > MOST_KEYS:
        return None
    return (early <= _MOST_COMPARED and len(column) > _SHORT and _by_comparing(column)) or all_values(column)


def _by_comparing(column: pl.Series) -> Distinct | None:
    """Number a handful of short texts by a pass for each, which is several times as fast as polars' hashing."""
    views = text_buffers(column)
    low, high = views.cells[::2].copy(), None
    codes, firsts = np.full(len(low), -1, np.int8), list[int]()
    left = ~_nulls(views, len(low)).view(np.bool_) if len(views.valid) else np.ones(len(low), np.bool_)
    while left[row := int(left.argmax())]:
        if len(firsts) == _MOST_COMPARED or (length := low[row] & 0xFFFFFFFF) > LONGEST_INLINE:
            return None
        same = (low == low[row]) & left
        if length > 4:  # The text goes on into the second word.
            high = views.cells[1::2].copy() if high is None else high
            same &= high == high[row]
        firsts.append(row)
        codes += same.view(np.int8) * np.int8(len(firsts))
        left ^= same
    return Distinct(codes, _inline_texts(views.cells.view("V16")[firsts].tobytes()), "text")


def _nulls(held: Buffers, rows: int) -> NDArray[np.uint8]:
    return np.unpackbits(~held.valid, count=held.first_bit + rows, bitorder="little")[held.first_bit :]


def all_values(column: "Column | SplitColumn") -> Distinct:
    """Return the distinct values of a column, however many they are."""
    if isinstance(column, SplitColumn):
        return column.few_values() or all_values(column.series())
    if isinstance(column, Distinct):
        return column
    if isinstance(column, np.ndarray):
        values, codes = np.unique(column, return_inverse=True)
        return Distinct(codes, _spellings(values), "numbers")
    if len(column) <= _SHORT:
        places: dict[str | None, int] = {None: -1}
        rows = [places.setdefault(cell, len(places) - 1) for cell in column.to_list()]
        return Distinct(np.array(rows, np.int16), tuple(places)[1:], "text")  # type: ignore[arg-type]
    # Most columns show all their values early, and then one pass is enough.
    texts = column.head(_GLANCE).unique().drop_nulls()
    coded = column.cast(pl.Enum(texts), strict=False)
    if coded.null_count() > column.null_count():
        texts = pl.concat([texts, column.filter(coded.is_null()).unique().drop_nulls()])
        coded = column.cast(pl.Enum(texts))
    return Distinct(signed_codes(coded), tuple(texts.to_list()), "text")


def signed_codes(codes: pl.Series) -> NDArray[Any]:
    """Return the codes of an Enum, or unsigned numbers of up to 32 bits, with -1 for a null."""
    if not len(codes):
        return np.zeros(0, np.int16)
    held = code_buffers(codes)
    if not len(held.valid):
        return held.cells.copy()
    nulls = _nulls(held, len(codes))
    small = held.cells.itemsize == 1 and held.cells.max() < 128  # These need no wider type to have a sign.
    return (held.cells.view(np.int8) if small else held.cells) | -nulls.view(np.int8)


def scan(
    words: Ints, width: int = 1, valid: NDArray[np.uint8] = NO_NULLS, first_bit: int = 0
) -> tuple[NDArray[Any], Ints] | None:
    """Return each row's number among the distinct keys, and a row for each key; or None if they are many."""
    codes, firsts = np.empty(len(words) // width, np.int16), np.empty(MOST_KEYS, np.int64)
    if words.flags.writeable:  # Frames lend read-only memory, and one kind of array means one compilation.
        words = words.view()
        words.flags.writeable = False
    found = number_keys(words, width, LONGEST_INLINE, valid, first_bit, codes, firsts)
    if found < 0:
        return None
    return (codes.astype(np.int8) if found < 2**7 else codes), firsts[:found]  # They are kept until all are read.


def renumber(codes: NDArray[Any], lookup: Codes, out: Codes) -> None:
    """Write `lookup[codes]` to `out`. The last entry of `lookup` is -1, for nulls."""
    if len(lookup) <= MOST_STATES and lookup.tobytes() == _unchanged(len(lookup)):
        out[:] = codes
    elif len(lookup) == 3 and lookup.tolist() == [1, 0, -1]:  # Two states that were met in the other order.
        np.bitwise_xor(codes, codes >= 0, out=out, casting="unsafe")
    elif len(lookup) <= MOST_STATES and kernels_pay(len(out)):
        out[:] = codes
        look_up(out, lookup)
    else:
        out[:] = lookup[codes]


@lru_cache(maxsize=64)
def _unchanged(size: int) -> bytes:
    return np.array([*range(size - 1), -1], np.int16).tobytes()


def _spellings(numbers: NDArray[Any]) -> tuple[str, ...]:
    return tuple("" if value != value else spell(value) for value in numbers)


@lru_cache(maxsize=1024)
def _spelled(numbers: bytes, dtype: np.dtype[Any]) -> tuple[str, ...]:
    return _spellings(np.frombuffer(numbers, dtype))


@lru_cache(maxsize=1024)
def _inline_texts(views: bytes) -> tuple[str, ...]:
    return tuple(views[start + 4 : start + 4 + views[start]].decode() for start in range(0, len(views), 16))
