"""Working out a column's states from its values alone."""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from sepset.data.numbers import ALWAYS_CATEGORIES, are_categories, column_mark
from sepset.data.source import Dialect, Distinct
from sepset.data.spelling import Markers, fold, is_code, natural_order, number, saved_text, spell, tidy
from sepset.runtime.arrays import Codes, Floats

Groups = tuple[tuple[str, ...], ...]
_PLAIN_WORD = re.compile(r"(?!(?i:inf|infinity)$)[A-Za-z][A-Za-z0-9_]*")


@dataclass
class Reading:
    """What each distinct value of a column means. Columns with the same values share one."""

    labels: list[str | None]
    """For each value its label, or None if it is missing."""
    marked: list[int]
    """The values that are missing without being empty."""
    declared: bool = False
    numbers: Floats | None = None
    """If the column is one of numbers: each value's, and a last NaN for nulls."""
    measured: bool = False
    """Whether the numbers are too many to be states."""
    stray: list[int] = field(default_factory=list)
    """The values that are not numbers, in a column of measurements."""
    merged: Groups = ()
    alike: Groups = ()

    @cached_property
    def states(self) -> tuple[str, ...]:
        seen = dict.fromkeys(label for label in self.labels if label is not None)
        return tuple(seen if self.declared else natural_order(seen))

    @cached_property
    def lookup(self) -> Codes:
        """Each value's state, and a last -1 for nulls."""
        position: dict[str | None, int] = {state: code for code, state in enumerate(self.states)}
        return np.array([position.get(label, -1) for label in (*self.labels, None)], np.int16)

    @cached_property
    def fractional(self) -> bool:
        return self.numbers is not None and any(value % 1 > 0 for value in self.numbers.tolist() if abs(value) < 1e16)


def read_values(column: Distinct, markers: Markers, dialect: Dialect, rows: float, merge_case: bool = False) -> Reading:
    """Decide which values are missing, which are one label, and whether they are numbers."""
    if _are_plain_words(column.values, markers):
        return Reading(list(column.values), [], declared=column.kind == "declared")
    if column.kind == "declared":
        marked = [index for index, value in enumerate(column.values) if markers.chosen and value in markers.texts]
        kept = [value if value and index not in marked else None for index, value in enumerate(column.values)]
        return Reading(kept, marked, declared=True, alike=_groups(kept, fold))

    cells = [saved_text(value) if dialect.saved else (tidy(value), False) for value in column.values]
    texts = [text for text, _ in cells]
    present = {
        index
        for index, (text, verbatim) in enumerate(cells)
        if text and (text not in markers.texts or (verbatim and not markers.chosen))
    }
    reading = Reading([text if index in present else None for index, text in enumerate(texts)], [])
    _read_numbers(reading, markers, dialect, rows, as_spelled=any(verbatim for _, verbatim in cells))
    labels = reading.labels
    reading.marked = [index for index, text in enumerate(texts) if text and labels[index] is None]
    if reading.measured:
        return reading

    if merge_case:
        # The last in code-point order is the one with fewest capitals.
        chosen: dict[str | None, str] = {label: max(group) for group in _groups(labels, fold) for label in group}
        labels[:] = [chosen.get(label, label) for label in labels]
    spellings = defaultdict(set)
    for value, label in zip(column.values, labels, strict=True):
        if label is not None:
            spellings[label].add(value)
    if column.kind == "text" and not dialect.saved:  # A frame's text stays as it is, unless it has a twin.
        labels[:] = [
            value if label is not None and len(spellings[label]) == 1 else label
            for value, label in zip(column.values, labels, strict=True)
        ]
    reading.merged = tuple(sorted(tuple(sorted(group)) for group in spellings.values() if len(group) > 1))
    reading.alike = _groups(labels, _likeness)
    return reading


def _are_plain_words(values: tuple[str, ...], markers: Markers) -> bool:
    """Most labels are words that cannot be numbers, markers or other spellings of each other."""
    return (
        all(map(_PLAIN_WORD.fullmatch, values))
        and markers.texts.isdisjoint(values)
        and len(set(map(str.lower, values))) == len(values)
    )


def _read_numbers(reading: Reading, markers: Markers, dialect: Dialect, rows: float, as_spelled: bool) -> None:
    """If the labels are numbers, note them and spell each in one way; but with `as_spelled`, only if they are many."""
    texts = {index: text for index, text in enumerate(reading.labels) if text and not markers.among_numbers(text)}
    mark = column_mark(list(texts.values()), dialect)
    found = {index: number(text, mark) for index, text in texts.items()}
    stray = [index for index, value in found.items() if math.isnan(value)]
    numbers = {index: value for index, value in found.items() if not (math.isnan(value) or value in markers.numbers)}
    distinct = list(set(numbers.values()))
    few = are_categories(distinct, rows)
    codes = sum(map(is_code, texts.values()))
    if stray:
        unclear = mark is None and all(not math.isnan(number(texts[index], ",")) for index in stray)
        slips = not few and len(distinct) > ALWAYS_CATEGORIES and len(stray) <= max(3, len(distinct) // 10)
        if codes or not (slips or (unclear and not are_categories([*distinct, *map(float, stray)], rows))):
            return
    elif codes or not found:
        return
    if few and not stray and (as_spelled or (mark == "," and dialect.decimal != ",")):
        return  # Where the comma is not the file's decimal mark, labels such as "1,2" are as often lists.
    reading.numbers = np.full(len(reading.labels) + 1, np.nan)
    reading.numbers[list(numbers)] = list(numbers.values())
    reading.measured, reading.stray = bool(stray) or not few, stray
    labels: dict[int, str] = {index: spell(value) for index, value in numbers.items()}
    labels |= {index: texts[index] for index in stray}
    reading.labels = [labels.get(index) for index in range(len(reading.labels))]


def _likeness(label: str) -> str:
    folded = fold(label)
    return folded.removesuffix(".") or folded


def _groups(labels: Iterable[str | None], key: Callable[[str], str]) -> Groups:
    """Return the sets of two or more different labels that share a key."""
    groups = defaultdict(set)
    for label in labels:
        if label is not None:
            groups[key(label)].add(label)
    return tuple(sorted(tuple(sorted(group)) for group in groups.values() if len(group) > 1))
