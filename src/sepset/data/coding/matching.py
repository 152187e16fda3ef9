"""Matching a table's headers and values to a model's variables and states."""

import math
import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any, Protocol

import numpy as np

from sepset.data.cells.numbers import cell_texts
from sepset.data.cells.spelling import Markers, fold, number, saved_text
from sepset.data.cells.synonyms import grouped, state_finder
from sepset.data.cells.units import without_unit
from sepset.data.source import Dialect, Kind, Meaning
from sepset.errors import DataError, Remedy, SepsetError, UnknownStateError, listing, suggestion

AS_MISSING = Remedy("To read such values as missing", "unknown", "missing")
_UNKNOWN = -2
_INDEX = re.compile(r"#[0-9]{1,5}")
_JOINER = re.compile(r"(?<=[^\W_])_(?=[^\W_])|(?<=[^\W\d_])[-.](?=[^\W\d_])")


class UnknownValueError(DataError, UnknownStateError):
    """A cell is not one of its variable's states. `row` counts from 0, and `place` names it for people."""

    remedies = (AS_MISSING,)

    def __init__(
        self, variable: str, state: str, states: Sequence[str], row: int, place: str, binned: bool = False
    ) -> None:
        SepsetError.__init__(self, variable, state, states, row, place, binned)
        self.variable, self.state, self.states = variable, state, states
        self.row, self.place, self.binned = row, place, binned

    @property
    def cause(self) -> str:
        return (
            f"Column {self.variable!r} holds {self.state!r} in {self.place}, which is not "
            f"{'a number or ' if self.binned else ''}one of its states: {listing(self.states)}."
            f"{suggestion(self.state, self.states)}"
        )


class Headed(Protocol):
    @property
    def names(self) -> Sequence[str]: ...
    @property
    def title(self) -> str: ...


class Valued(Protocol):
    def state_for(self, number: float, states: Sequence[str]) -> str | None: ...


def match_headers(source: Headed, wanted: Sequence[str], known: Iterable[str] = ()) -> dict[str, int]:
    """Find the column of each wanted name that has one. A column named exactly as a `known` one serves no other."""
    position = {name: index for index, name in enumerate(source.names)}
    found = {name: position[name] for name in wanted if name in position}
    if len(found) in (len(wanted), len(position)):
        return found
    return dict(_loosely_matched(tuple(source.names), tuple(wanted), tuple(known)))


@lru_cache(maxsize=16)
def _loosely_matched(columns: tuple[str, ...], wanted: tuple[str, ...], known: tuple[str, ...]) -> dict[str, int]:
    position = {name: index for index, name in enumerate(columns)}
    found, names = {name: position[name] for name in wanted if name in position}, {*wanted, *known}
    spare, unplaced = [name for name in columns if name not in names], sorted(names.difference(position))
    for key in fold, _fold_words:
        headers_of, rivals_of = grouped(spare, key), grouped(unplaced, key)
        for name in wanted:
            if name not in found and (headers := headers_of.get(key(name))):
                rivals = rivals_of[key(name)]
                if len(headers) > 1 or len(rivals) > 1:
                    raise DataError(
                        f"It is not clear how the columns {listing(headers)} stand for the variables {listing(rivals)}:"
                        " they differ only in letter case or spaces. Spell the headers exactly as the variables."
                    )
                found[name] = position[headers[0]]
        spare = [name for name in spare if key(name) not in rivals_of]
        unplaced = [name for name in unplaced if key(name) not in headers_of]
    return {name: found[name] for name in wanted if name in found}


def _fold_words(name: str) -> str:
    """Also drop what stands for a space where a program allows none, as in blood_type and blood.type."""
    return fold(_JOINER.sub("", name))


def required_headers(source: Headed, wanted: Sequence[str], known: Iterable[str] = ()) -> dict[str, int]:
    """Find the column of each wanted name, or say which are absent."""
    found = match_headers(source, wanted, known)
    if absent := [name for name in wanted if name not in found]:
        hint = suggestion(absent[0], set(source.names).difference(wanted))
        raise DataError(
            f"{source.title} has no column {listing(absent)}.{hint} Its columns are {listing(source.names)}."
        )
    return found


def match_values(
    kind: Kind,
    states: tuple[str, ...],
    cuts: tuple[float, ...] | None,
    mark: str | None,
    markers: Markers,
    dialect: Dialect,
    cells: Sequence[str],
    unit: str = "",
    valued: Valued | None = None,
) -> Meaning:
    """Find the state that each distinct value stands for.

    `unit` is that of a column of binned numbers. `valued` is the variable's note, if that gives its states numbers.
    """
    finder = state_finder(states, cuts)
    by_cuts = cuts is not None and kind == "numbers"
    if not (markers.chosen or by_cuts or dialect.saved) and all(map(finder.exact.__contains__, cells)):
        return Meaning(np.array([*map(finder.exact.__getitem__, cells), -1], np.int16), [], [])

    texts = cell_texts(cells, dialect)
    values = [_as_meant(value) for value in cells] if dialect.saved else cells
    numeric = cuts is not None or valued is not None or not any(math.isnan(number(state, None)) for state in states)

    def code(value: str, text: str, digits: str) -> int:
        amount = number(digits, mark)
        if markers.chosen and (text in markers.texts or amount in markers.numbers):
            return -1
        if not by_cuts and (value in finder.exact or text in finder.exact):
            return finder.exact[value if value in finder.exact else text]
        if not text or text in markers.texts or (numeric and markers.among_numbers(text)):
            return -1
        if cuts is None or math.isnan(amount):
            found = state_finder(states).find(text, mark, loose=True)
        else:
            found = finder.find(amount)
        if found is None and dialect.indexes_states and _INDEX.fullmatch(text) and int(text[1:]) < len(states):
            found = int(text[1:])
        if found is None and valued is not None:
            state = valued.state_for(amount, states)
            found = None if state is None else finder.exact[state]
        return _UNKNOWN if found is None else found

    codes = list(map(code, values, texts, without_unit(texts, unit)))
    return Meaning(
        np.array([*codes, -1], np.int16).clip(-1),
        [index for index, found in enumerate(codes) if found == -1 and texts[index]],
        [index for index, found in enumerate(codes) if found == _UNKNOWN],
    )


def valued_note(model: Any, variable: str) -> Valued | None:
    """Return a variable's note, if it gives the states values or intervals."""
    note = model.annotations.notes.get(variable) if hasattr(model, "annotations") else None
    return note if note and (note.state_values or note.intervals) else None


def _as_meant(cell: str) -> str:
    """Undo what writing did to a cell, but keep stray spaces: a state may be spelled with them."""
    text, verbatim = saved_text(cell)
    return text if verbatim else cell
