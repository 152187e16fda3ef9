"""Reading a time column: whole numbers, other numbers or dates, as counts of steps."""

import datetime as dt
import math
from collections.abc import Callable
from functools import partial
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sepset.data.distinct import all_values
from sepset.data.numeric import read_numbers
from sepset.data.source import Source
from sepset.data.spelling import Markers, spell
from sepset.errors import DataError, QueryError
from sepset.runtime.arrays import Ints
from sepset.runtime.notices import notice

Every = float | dt.timedelta | str | None
_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days", "w": "weeks"}
_DAY, _MICROSECOND = dt.timedelta(days=1), dt.timedelta(microseconds=1)


class Stamps(NamedTuple):
    """Each row's place on a line of numbers, and how to turn places back into the column's own kind of value."""

    places: NDArray[Any]
    every: Any
    """The distance from one step to the next; None if the rows must show it."""
    shown: Callable[[NDArray[Any]], NDArray[Any]]
    unit: str = ""


def read_stamps(source: Source, position: int, every: Every) -> Stamps:
    """Read the time column. Every row needs a stamp."""
    name, column = source.names[position], source.column(position)
    if isinstance(column, np.ndarray) and column.dtype.kind in "iu":
        places: NDArray[Any] = column.astype(np.int64)
    else:
        places = read_numbers(source, position, Markers.of(None)).values
        if np.isnan(places).any():
            place = source.origin.place(int(np.isnan(places).argmax()))
            raise DataError(f"The time column {name!r} is empty in {place}. Every row needs a stamp.")
        if np.isinf(places).any():
            if np.isinf(places).all():
                return _dates(source, position, every)
            row, found = int(np.isinf(places).argmax()), all_values(column)
            raise _no_stamp(source, position, found.values[found.codes[row]], row)
        if (places == np.rint(places)).all() and np.abs(places).max(initial=0) < 2**62:
            places = places.astype(np.int64)
    try:
        size = None if every is None else float(every)  # type: ignore[arg-type]
    except (TypeError, ValueError):
        size = 0.0
    if size is not None and not 0 < size < np.inf:
        raise QueryError(f"The time column {name!r} holds numbers, so `every` must be a number above 0, not {every!r}.")
    if places.dtype.kind == "i" and (size is None or (size.is_integer() and size < 2**62)):
        return _compact_dates(places, size) or Stamps(places, int(size or 1), lambda own: own)
    digits = 12 - math.floor(math.log10(np.abs(places).max(initial=0) or 1))
    return Stamps(places.astype(np.float64), size, lambda own: own.round(min(digits, 300)))


def _compact_dates(numbers: Ints, every: float | None) -> Stamps | None:
    """Read numbers such as 20240131 as dates, if all are: the next day is not 70 steps later."""
    if not 1900_00_00 < numbers.min() <= numbers.max() < 2200_00_00:
        return None
    months = (numbers // 10_000 * 12 + numbers // 100 % 100 - 1 - 1970 * 12).astype("datetime64[M]")
    days = months + (numbers % 100 - 1).astype("timedelta64[D]")
    if (months == months[0]).all() or (_compact(days) != numbers).any():
        return None
    stamps = (None if every else _monthly(days)) or Stamps(days.astype(np.int64), int(every or 1), _as_days)
    return stamps._replace(shown=lambda own: _compact(stamps.shown(own)))


def _compact(days: NDArray[Any]) -> Ints:
    months = days.astype("datetime64[M]")
    year, month = np.divmod(months.astype(np.int64), 12)
    return (year + 1970) * 10_000 + (month + 1) * 100 + (days - months).astype(np.int64) + 1  # type: ignore[no-any-return]


def _as_days(places: NDArray[Any]) -> NDArray[Any]:
    return places.astype("datetime64[D]")


def _monthly(days: NDArray[Any]) -> Stamps | None:
    """Count in months, if all dates fall on one day of the month, or on its last where it has no such day."""
    months, month, day = days.astype("datetime64[M]"), np.timedelta64(1, "M"), np.timedelta64(1, "D")

    def shown(into: Any, places: NDArray[Any]) -> NDArray[Any]:
        own = places.astype("datetime64[M]")
        return np.minimum(_as_days(own) + into, _as_days(own + month) - day)  # type: ignore[no-any-return]

    for into in (np.timedelta64(30, "D"), (days - months).max()) if (months != months[0]).any() else ():
        if (shown(into, months) == days).all():
            return Stamps(months.astype(np.int64), None, partial(shown, into), "months")
    return None


def _no_stamp(source: Source, position: int, text: str, row: int) -> DataError:
    return DataError(
        f"The time column {source.names[position]!r} holds {text!r} in {source.origin.place(row)}. "
        "It needs only numbers, or only dates such as 2024-01-31 or 2024-01-31 08:30."
    )


def _dates(source: Source, position: int, every: Every) -> Stamps:
    found, moments = all_values(source.column(position)), []
    codes, used = found.codes, np.bincount(found.codes, minlength=len(found.values)) > 0
    for code, text in enumerate(found.values):
        try:
            moments.append(dt.datetime.fromisoformat(text.strip() + "-01" * (len(text.strip()) == 7)))
        except ValueError:
            if used[code]:
                raise _no_stamp(source, position, text, int((codes == code).argmax())) from None
            moments.append(dt.datetime.min)
    size = None if every is None else _duration(every)
    clocks = {moment.time() for moment, is_used in zip(moments, used, strict=True) if is_used}
    if len(clocks) == 1 and (size is None or not size % _DAY):
        # Whole days go by the local calendar, which a change of clocks does not disturb.
        days = np.array([moment.date() for moment in moments], "datetime64[D]")[codes]
        stamps = None if size else _monthly(days)
        dated = stamps or Stamps(days.astype(np.int64), size // _DAY if size else None, _as_days, "days")
        if not (clock := dt.datetime.combine(dt.date.min, clocks.pop()) - dt.datetime.min):
            return dated
        return dated._replace(shown=lambda own: dated.shown(own) + np.timedelta64(clock))
    moments = [moment.astimezone(dt.UTC) if moment.tzinfo else moment for moment in moments]
    times = np.array([moment.replace(tzinfo=None) for moment in moments], "datetime64[us]")[codes]
    ticks = min(size // _MICROSECOND, 2**62) if size else None
    return Stamps(times.astype(np.int64), ticks, lambda own: own.astype("datetime64[us]"), "microseconds")


def _duration(every: Any) -> dt.timedelta:
    if isinstance(every, np.timedelta64):
        every = every.astype("timedelta64[us]").item()
    if isinstance(every, str) and every[:-1].isdecimal() and len(every) < 9 and every[-1] in _UNITS:
        every = dt.timedelta(**{_UNITS[every[-1]]: int(every[:-1])})
    if isinstance(every, Real) or not isinstance(every, dt.timedelta) or every <= dt.timedelta():
        raise QueryError(f"With dates, `every` must be a timedelta or text such as '15m', '1h' or '7d', not {every!r}.")
    return every


def step_size(stamps: Stamps, gaps: NDArray[Any], name: str) -> Any:
    """Return the distance between steps: as given, or else the smallest gap between rows."""
    if stamps.every is not None:
        if stamps.every == 1 and not stamps.unit and len(gaps) > 2 and (common := np.gcd.reduce(gaps.astype(int))) > 1:
            notice(f"{name!r} moves in multiples of {common}, and each 1 counts as a step. If not, set every={common}.")
        return stamps.every
    size = gaps.min() if len(gaps) else 1
    if len(gaps) and gaps.max() > 1.5 * size:
        text = dt.timedelta(microseconds=int(size)) if stamps.unit == "microseconds" else f"{size:g} {stamps.unit}"
        notice(f"A step of {name!r} is taken to be its smallest gap, {str(text).strip()}. `every` sets another.")
    return size


def count_steps(gaps: NDArray[Any], size: Any) -> tuple[Ints, NDArray[np.bool_]]:
    """Return how many steps each gap spans, and whether it is no whole number of them."""
    if gaps.dtype.kind == "i":
        return gaps // size, gaps % size != 0
    steps = np.rint(np.minimum(gaps / size, 2.0**50))
    return steps.astype(np.int64), (np.abs(gaps / size - steps) > 1e-3) | (steps == 0)


def label(stamps: Stamps, row: int) -> str:
    """Write a row's stamp for a message."""
    return spell(stamps.shown(stamps.places[row : row + 1])[0].item())
