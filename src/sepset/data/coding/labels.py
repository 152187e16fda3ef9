"""Working out a column's states from its values alone."""

import math
import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain

import numpy as np

from sepset.data.cells.free_text import are_free_text
from sepset.data.cells.numbers import ALWAYS_CATEGORIES, MOST_WHOLE_CATEGORIES, are_categories, column_mark
from sepset.data.cells.spelling import (
    USUAL_MARKERS,
    Markers,
    fold,
    is_code,
    natural_order,
    number,
    saved_text,
    spell,
    tidy,
)
from sepset.data.cells.synonyms import TRUTH, common_spellings, twins
from sepset.data.cells.units import column_unit, may_be_number, split_unit, unit_mark, without_unit
from sepset.data.source import Dialect, Distinct
from sepset.errors import DataError, Remedy
from sepset.runtime.arrays import Codes, Floats

Groups = tuple[tuple[str, ...], ...]
_PLAIN_WORD = re.compile(r"(?!(?i:inf|infinity)$)[A-Za-z][A-Za-z0-9_]*")
_PLAIN_PHRASE = re.compile(r"(?!(?i:inf|infinity)$)[A-Za-z](?:[-A-Za-z_ &/()]*[A-Za-z]\)?)?")
_PLACES = frozenset({"EU", "EMEA", "APAC", "LATAM", "US", "GB", "FR", "ZA"})
_MOST_UNITS = 6  # More are no units, but streets or months.
_PLAINLY_MEASURED = re.compile(r"\d[.,]\d|[^\w.,+-]")  # As 12.5, $12 and 12 kg are, and seat 12A is not.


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
    unit: str = ""
    merged: Groups = ()
    alike: Groups = ()
    plain: bool = False
    """Whether the labels are words that are read as they stand in any table."""

    @cached_property
    def states(self) -> tuple[str, ...]:
        seen = [label for label in dict.fromkeys(self.labels) if label is not None]
        return tuple(seen if self.declared else natural_order(seen))

    @cached_property
    def lookup(self) -> Codes:
        """Each value's state, and a last -1 for nulls."""
        position: dict[str | None, int] = {state: code for code, state in enumerate(self.states)}
        position[None] = -1
        return np.array([*map(position.__getitem__, self.labels), -1], np.int16)

    @cached_property
    def fractional(self) -> bool:
        return self.numbers is not None and any(value % 1 > 0 for value in self.numbers.tolist() if abs(value) < 1e16)


def read_values(
    name: str, column: Distinct, markers: Markers, dialect: Dialect, rows: float, merge_case: bool | None = None
) -> Reading:
    """Decide which values are missing, which are one label, and whether they are numbers."""
    if _are_plain_words(column.values, markers):
        return Reading(list(column.values), [], declared=column.kind == "declared", plain=True)
    if column.kind == "text" and (
        (not markers.chosen and _are_plain_phrases(column.values)) or are_free_text(column.values)
    ):
        missing = missing_labels(name, column.values, markers, dialect)
        labels = [None if value in missing else value for value in column.values]
        return Reading(labels, sorted(map(column.values.index, filter(None, missing))), plain=True)
    if column.kind == "declared":
        marked = [index for index, value in enumerate(column.values) if markers.chosen and value in markers.texts]
        kept = [value if value and index not in marked else None for index, value in enumerate(column.values)]
        return Reading(kept, marked, declared=True, alike=_sorted(twins(set(filter(None, kept)), fold)))

    cells = [saved_text(value) if dialect.saved else (tidy(value), False) for value in column.values]
    texts, quoted = [text for text, _ in cells], any(verbatim for _, verbatim in cells)
    missing = _markers_among(name, set(texts), ("NA", True) in cells, markers, dialect)
    reading = Reading(
        [
            text if text and (text not in missing or (verbatim and not markers.chosen)) else None
            for text, verbatim in cells
        ],
        [],
    )
    _read_numbers(reading, markers, dialect, rows, as_spelled=quoted)
    labels = reading.labels
    reading.marked = [index for index, text in enumerate(texts) if text and labels[index] is None]
    if reading.measured:
        return reading

    if merge_case is None and not any(markers.texts):  # With no markers at all, each label is taken as it stands.
        merge_case = False
    exact = {text: text for text, verbatim in cells if verbatim}
    names = common_spellings(set(filter(None, labels)) - exact.keys(), merge_case, dialect.decimal != ",") | exact
    named = {value: names[label] for value, label in zip(column.values, labels, strict=True) if label}
    reading.merged = _sorted(twins(named, named.__getitem__))
    if column.kind == "text" and not dialect.saved:  # A frame's text stays as it is, unless it has a twin.
        renamed = {*chain(*reading.merged)} | {label for label, name in names.items() if label != name}
        named = {value: name if value in renamed else value for value, name in named.items()}
    reading.labels = list(map(named.get, column.values))
    if merge_case is None:
        reading.alike = _sorted(twins(set(named.values()), _likeness))
    return reading


def missing_labels(name: str, values: Sequence[str], markers: Markers, dialect: Dialect) -> frozenset[str]:
    """Return those of a column's values that are empty or mark a missing cell. The values need no tidying."""
    found = (markers.texts | {""}).intersection(values)
    if found <= {""}:
        return found
    return found & (_markers_among(name, set(values), False, markers, dialect) | {""})


def _are_plain_words(values: tuple[str, ...], markers: Markers) -> bool:
    """Most labels are words that cannot be numbers, markers or other spellings of each other."""
    return all(map(_PLAIN_WORD.fullmatch, values)) and markers.texts.isdisjoint(values) and _are_unlike(values)


def _are_plain_phrases(values: Sequence[str]) -> bool:
    """The same holds of several words with no digits, and then also beside the usual markers."""
    labels = [value for value in values if value not in USUAL_MARKERS]
    return all(map(_PLAIN_PHRASE.fullmatch, labels)) and _are_unlike(labels)


def _are_unlike(values: Sequence[str]) -> bool:
    words = set("\n".join(values).lower().replace(" ", "").splitlines())
    return len(words) == len(values) and len({TRUTH[word][0] for word in words & TRUTH.keys()}) < 2


def _markers_among(name: str, texts: set[str], quoted_na: bool, markers: Markers, dialect: Dialect) -> frozenset[str]:
    """Return the chosen markers, or the usual ones but for those that a column's other texts show to be labels."""
    if markers.chosen:
        return markers.texts
    if "NA" in texts and not (dialect.quotes_text or quoted_na) and (places := texts & _PLACES):
        raise DataError(
            f"Column {name!r} holds 'NA' beside {min(places)!r}, so it may be a place or a missing cell."
        ).offering(Remedy("If it is a place", "missing", [""]), Remedy("If it is missing", "missing", ["NA"]))
    return markers.texts - {mark for mark in "*?" if texts & {2 * mark, 3 * mark, 4 * mark, 5 * mark}}


def _read_numbers(reading: Reading, markers: Markers, dialect: Dialect, rows: float, as_spelled: bool) -> None:
    """If the labels are numbers, note them and spell each in one way; but with `as_spelled`, only if they are many."""
    texts = {index: text for index, text in enumerate(reading.labels) if text and not markers.among_numbers(text)}
    if 2 * sum(map(may_be_number, texts.values())) < len(texts):
        return
    unit = column_unit(texts.values())
    digits = dict(zip(texts, without_unit(list(texts.values()), unit), strict=True))
    mark = column_mark(list(digits.values()), dialect) or unit_mark(unit)
    found = {index: number(text, mark) for index, text in digits.items()}
    stray = [index for index, value in found.items() if math.isnan(value)]
    numbers = {index: value for index, value in found.items() if not (math.isnan(value) or value in markers.numbers)}
    distinct = list(set(numbers.values()))
    few = are_categories(distinct, rows)
    if not found or _are_codes(list(digits.values()), distinct, few):
        return
    if stray:
        unclear = mark is None and all(not math.isnan(number(digits[index], ",")) for index in stray)
        slips = not few and len(distinct) > ALWAYS_CATEGORIES and len(stray) <= _most_slips(len(distinct))
        many = unclear and not are_categories([*distinct, *map(float, stray)], rows)
        if not (slips or many or _mostly_measured(texts.values())):
            return
    elif few and (as_spelled or digits != texts or (mark == "," and dialect.decimal != ",")):
        return  # Where the comma is not the file's decimal mark, labels such as "1,2" are as often lists.
    reading.numbers = np.full(len(reading.labels) + 1, np.nan)
    reading.numbers[list(numbers)] = list(numbers.values())
    reading.measured, reading.stray, reading.unit = bool(stray) or not few, stray, unit
    labels = {index: spell(value) for index, value in numbers.items()}
    if stray:  # The column stays text, in which cells without their unit would pass for numbers.
        labels |= texts if unit else {index: texts[index] for index in stray}
    reading.labels = [labels.get(index) for index in range(len(reading.labels))]


def _most_slips(values: int) -> int:
    return max(3, values // 10)


def _are_codes(texts: Sequence[str], distinct: Sequence[float], few: bool) -> bool:
    """Say whether leading zeros, or more digits than a float holds, make names of a column's numbers."""
    codes = [text for text in texts if is_code(text)]
    if not codes or few:
        return bool(codes)
    if any(value % 1 > 0 for value in distinct):
        return False
    width = max(map(len, codes))
    postal = width >= 5 and all(len(text) == width for text in texts if text.isdigit())
    return postal or width > 15 or len(codes) > _most_slips(len(distinct))


def _mostly_measured(texts: Collection[str]) -> bool:
    """Say whether most values are plainly amounts, so that the rest, or their other units, are faults to mend."""
    parts = [split_unit(text) for text in texts if _PLAINLY_MEASURED.search(text)]
    amounts = {digits for digits, _ in parts if not (math.isnan(number(digits)) and math.isnan(number(digits, ",")))}
    units = [unit for digits, unit in parts if digits in amounts]
    return len(amounts) > MOST_WHOLE_CATEGORIES and 2 * len(units) > len(texts) and len(set(units)) <= _MOST_UNITS


def _likeness(label: str) -> str:
    folded = fold(label)
    return folded.removesuffix(".") or folded


def _sorted(groups: Iterable[list[str]]) -> Groups:
    return tuple(sorted(tuple(sorted(group)) for group in groups))
