"""Handing results back in the caller's kind of frame."""

import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from sepset.data.readers.batches import OWN_BATCHES
from sepset.data.readers.frames import is_arrow, is_pandas
from sepset.data.source import LONG_COLUMN, TableSource
from sepset.runtime.threads import parallel_map

if TYPE_CHECKING:
    from sepset.data.frame_type import Frame


class Labels(NamedTuple):
    """A column of labels, as positions in `states`. -1 is a null."""

    codes: NDArray[Any]
    states: Sequence[str]


def frame_like(source: TableSource | None, columns: Mapping[str, NDArray[Any] | Labels]) -> "Frame":
    """Make a frame of the same kind as `source`: pandas with its index, Arrow, or otherwise polars.

    NaN becomes null, and `Labels` become an Enum, categorical or dictionary column. The frame may share
    memory with the arrays.

    >>> frame_like(None, {"p": np.array([0.5, np.nan]), "Sky": Labels(np.array([1, -1]), ["rain", "sun"])}).rows()
    [(0.5, 'sun'), (None, None)]
    """
    if is_pandas(source):
        pandas = sys.modules["pandas"]
        arrays = {
            name: pandas.Categorical.from_codes(column.codes, list(column.states))
            if isinstance(column, Labels)
            else column
            for name, column in columns.items()
        }
        return pandas.DataFrame(arrays, index=source.index, copy=False)  # type: ignore[union-attr]
    if is_arrow(source):
        return sys.modules["pyarrow"].table({name: _arrow_array(column) for name, column in columns.items()})
    long = any(len(column.codes) >= LONG_COLUMN for column in columns.values() if isinstance(column, Labels))
    series = [*(parallel_map if long else map)(lambda item: polars_series(*item), columns.items())]
    return series[0].to_frame().hstack(series[1:], in_place=True) if series else pl.DataFrame()


def lazy_frame(batches: Callable[[], Iterator[pl.DataFrame]], schema: pl.Schema) -> pl.LazyFrame:
    """Return a lazy frame whose rows are those that `batches` yields, each time that it is read."""
    from polars.io.plugins import register_io_source

    def read(
        columns: list[str] | None, test: pl.Expr | None, rows: int | None, _: int | None
    ) -> Iterator[pl.DataFrame]:
        for batch in batches():
            if rows is not None:
                batch, rows = batch.head(rows), max(rows - batch.height, 0)
            batch = batch if test is None else batch.filter(test)
            yield batch if columns is None else pl.DataFrame([batch[name] for name in columns], height=batch.height)
            if rows == 0:
                return

    frame = register_io_source(read, schema=schema)
    vars(frame)[OWN_BATCHES] = batches
    return frame


def polars_series(name: str, column: NDArray[Any] | Labels) -> pl.Series:
    if not isinstance(column, Labels):
        return pl.Series(
            name, column, nan_to_null=bool(column.dtype.kind == "f" and np.count_nonzero(np.isnan(column)))
        )
    count, every_state = len(column.states), _every_state(tuple(column.states))
    if len(column.codes) and column.codes.min() >= 0:  # Three times as fast, but slower if there are nulls.
        return every_state[pl.Series(column.codes.astype(np.uint32))].alias(name)
    # Polars keeps an Enum in the narrowest of these types. -1 wraps round to a number that is no state.
    physical = np.uint8 if count < 2**8 else np.uint16 if count < 2**16 else np.uint32
    return pl.Series(name, column.codes.astype(physical, copy=False)).cat.to(every_state.dtype, strict=False)


@lru_cache(maxsize=256)
def _every_state(states: tuple[str, ...]) -> pl.Series:
    return pl.Series(states, dtype=pl.Enum(states))


def _arrow_array(column: NDArray[Any] | Labels) -> Any:
    arrow = sys.modules["pyarrow"]
    if not isinstance(column, Labels):
        return arrow.array(column, from_pandas=True)
    codes = arrow.array(column.codes, mask=column.codes < 0)
    return arrow.DictionaryArray.from_arrays(codes, arrow.array(column.states, arrow.string()))
