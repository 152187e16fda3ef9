"""How text stands for labels, numbers and missing cells."""

import datetime
import math
import re
import unicodedata
from collections.abc import Iterable, Sequence
from numbers import Real
from typing import Any, NamedTuple, TypeAlias

import numpy as np

Missing: TypeAlias = str | float | Iterable[str | float] | None

_SHEET_ERRORS = ("#N/A", "#DIV/0!", "#VALUE!", "#NUM!", "#REF!", "#NAME?", "#NULL!", "#NV")
# What R, pandas, SQL, Weka, Netica and spreadsheets write for a missing value.
USUAL_MARKERS = frozenset(
    {"NA", "N/A", "N/a", "n/a", "NaN", "nan", "NaT", "<NA>", "NULL", "\\N", "?", "*", *_SHEET_ERRORS}
)
_NOT_NUMBERS = frozenset(
    {".", "n.a.", *map(str.lower, USUAL_MARKERS)}
)  # Among numbers, no letter case makes these labels.
VERBATIM = "\ufdd0"  # A Unicode non-character. The file reader puts it before a cell whose quotes mean "as it stands".

_EXPONENT = r"(?:[eE][-+]?[0-9]+)?"
_PLAIN = re.compile(rf"[-+]?(?:(?:[0-9]+\.?[0-9]*|\.[0-9]+){_EXPONENT}|(?i:inf|infinity))")
_WRITTEN = {
    ".": re.compile(
        rf"{_PLAIN.pattern}|[-+]?[1-9][0-9]{{0,2}}(?:(?:[, '’][0-9]{{3}})+|(?:,[0-9]{{2}})+,[0-9]{{3}})(?:\.[0-9]*)?"
    ),
    ",": re.compile(
        rf"[-+]?(?:(?:[0-9]+|[1-9][0-9]{{0,2}}(?:[. '’][0-9]{{3}})+)(?:,[0-9]+)?{_EXPONENT}|(?i:inf|infinity))"
    ),
}
_TO_PLAIN = {".": str.maketrans("", "", ", '’"), ",": str.maketrans(",", ".", ". '’")}
_CODE = re.compile(r"0[0-9]+|[0-9]{16,}")  # Leading zeros, or more digits than a float holds.
_FORMULA = re.compile(r"'*(?:\s*[-=+@＝＋－＠]|[\t\r])")
NEEDS_QUOTES = re.compile(r'[",;|\t\r\n]')
_DIGITS = re.compile(r"([0-9]+)")


class Markers(NamedTuple):
    """The texts and numbers that stand for a missing cell. `chosen` says that the caller listed them."""

    texts: frozenset[str] = USUAL_MARKERS
    numbers: frozenset[float] = frozenset()
    chosen: bool = False

    @classmethod
    def of(cls, missing: Missing) -> "Markers":
        if missing is None:
            return cls()
        listed = missing if isinstance(missing, Iterable) and not isinstance(missing, str) else [missing]
        texts = frozenset(spell(marker).strip() for marker in listed)
        return cls(texts, frozenset(float(text) for text in texts if _PLAIN.fullmatch(text)), True)

    def hold_comma_number(self) -> bool:
        """Say whether some marker, such as -9,9, would pass for a number where the comma marks decimals."""
        return self.chosen and any("," in text and not math.isnan(number(text, ",")) for text in self.texts)

    def among_numbers(self, text: str) -> bool:
        """Say whether `text` is missing in a column that otherwise holds numbers."""
        return not text or text in self.texts or (not self.chosen and text.lower() in _NOT_NUMBERS)


def spell(value: Any) -> str:
    """Return the label that a value stands for.

    >>> spell(1.0), spell(2.5), spell(True), spell(datetime.datetime(2024, 1, 31))
    ('1', '2.5', 'True', '2024-01-31')
    """
    if type(value) is str:
        return value
    if isinstance(value, float | np.floating):
        return str(int(value)) if math.fabs(value) < 1e16 and value == int(value) else str(value)
    if isinstance(value, datetime.datetime):
        return str(value).removesuffix(" 00:00:00")
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    return str(value)


def tidy(text: str) -> str:
    """Drop the spaces around a label, and store its accents and inner spaces in the usual way."""
    if text.isascii():
        return text.strip().strip("\0")
    return unicodedata.normalize("NFC", text).replace("\xa0", " ").strip().strip("\0\u200b\ufeff")


def fold(text: str) -> str:
    """Return what is left of a name without letter case and spaces."""
    return "".join((text if text.isascii() else unicodedata.normalize("NFKC", text)).casefold().split())


def guard(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula.

    It also protects the spaces around text that is quoted in any case, where quotes cannot say that they are meant.

    >>> guard("=1+1"), guard("-1"), guard("+")
    ("'=1+1", '-1', '+')
    """
    harmless = text in ("+", "-") or (_PLAIN.fullmatch(text) and not text[-1].isalpha())
    bare = text.lstrip("'")
    padded = NEEDS_QUOTES.search(text) and bare != tidy(bare)
    return f"'{text}" if padded or (_FORMULA.match(text) and not harmless) else text


def saved_text(cell: str) -> tuple[str, bool]:
    """Return the text that a saved cell holds, and whether it is to be taken exactly as it stands."""
    verbatim = cell.startswith(VERBATIM)
    text = cell[1:] if verbatim else tidy(cell)
    for guarded in cell, text:
        if guarded.startswith("'") and guard(guarded[1:]) == guarded:
            return guarded[1:], True
    return text, verbatim


def number(text: str, decimal: str | None = ".") -> float:
    """Read a number written with the decimal mark `decimal`, or return NaN. With None, either mark will do.

    >>> number("1,234.5"), number("1.234,5", ","), number("2,5", None), number("1,234", None)
    (1234.5, 1234.5, 2.5, nan)
    """
    if not text.isascii():
        text = "".join(map(_plain_character, text))
    if decimal is None:
        if _PLAIN.fullmatch(text):
            return float(text)
        readings = {found for found in (number(text, "."), number(text, ",")) if not math.isnan(found)}
        return readings.pop() if len(readings) == 1 else math.nan
    if text.isdecimal():
        return float(text)
    return float(text.translate(_TO_PLAIN[decimal])) if _WRITTEN[decimal].fullmatch(text) else math.nan


def _plain_character(character: str) -> str:
    if character.isdecimal():
        return str(int(character))
    return " " if character.isspace() else {"−": "-", "－": "-", "．": ".", "，": ","}.get(character, character)


def is_code(text: str) -> bool:
    """Say whether digits are a name, such as 007, and not an amount."""
    return _CODE.fullmatch(text) is not None


def decimal_marks(texts: Iterable[str]) -> list[str]:
    """Return the mark of each text that can be read with one decimal mark and not with the other."""
    point, comma = _WRITTEN["."].fullmatch, _WRITTEN[","].fullmatch
    plain = (text if text.isascii() else "".join(map(_plain_character, text)) for text in texts)
    return ["." if by_point else "," for text in plain if (by_point := bool(point(text))) != bool(comma(text))]


def natural_order(labels: Iterable[str]) -> Sequence[str]:
    """Sort labels as people would: numbers by value, then the rest with runs of digits as numbers.

    >>> natural_order(["b10", "B2", "a", "10", "-1", "9.5"])
    ['-1', '9.5', '10', 'a', 'B2', 'b10']
    """

    def key(label: str) -> tuple[Any, ...]:
        if _PLAIN.fullmatch(label):
            return (0, float(label), label)
        parts = _DIGITS.split(label.casefold())
        return (1, [float(part) if index % 2 else part for index, part in enumerate(parts)], label)

    return sorted(labels, key=key)


def as_single(numbers: Sequence[float]) -> list[float]:
    """Return the float32 that is spelled as each number is, or the number itself where there is none."""
    singles = (np.float32(number) if abs(number) < 1e38 else number for number in numbers)
    return [float(one) if float(str(one)) == number else number for one, number in zip(singles, numbers, strict=True)]


def is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)
