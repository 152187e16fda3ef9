"""Telling at little cost that thousands of different texts, such as names or dates, are labels just as they stand."""

import math
import re
import unicodedata
from collections.abc import Sequence

from sepset.data.cells.scanning import MOST_KEYS
from sepset.data.cells.spelling import number
from sepset.data.cells.synonyms import twins
from sepset.data.cells.units import CURRENCY, split_unit

# Most lines plainly hold no amount: they start as words, dates, times or UUIDs do.
_MAY_BE_AMOUNT = re.compile(
    rf"\n(?!(?!{CURRENCY}|(?i:inf))[A-Za-z]|[0-9]+[-/:][0-9]|[0-9a-f]{{8}}-[0-9a-f]{{4}}-[0-9a-f])(.+)"
)
_PADDED_OR_GUARDED = re.compile(r"\n(?:[ ']|(?<= \n))")
_LAST_POINTS = re.compile(r"\.\.?\n")
_GLANCE = 30


def are_free_text(values: Sequence[str]) -> bool:
    """Say whether it is sure that many distinct values need no tidying, are no measurements and do not look alike.

    The general rules come to the same result value by value. This goes through all values at once, as lines of a text.
    """
    if len(values) <= MOST_KEYS or _mostly_amounts(values[:_GLANCE]) or not "".join(values).isprintable():
        return False
    lines = "\n".join(["", *values, ""])
    if _PADDED_OR_GUARDED.search(lines) or not unicodedata.is_normalized("NFKC", lines):
        return False
    amounts = list(filter(_is_amount, _MAY_BE_AMOUNT.findall(lines)))
    if 3 * len(amounts) > len(values) or twins([text for text in amounts if math.isfinite(number(text))], number):
        return False
    folded = _LAST_POINTS.sub("\n", lines.casefold().replace(" ", ""))
    return len(set(folded[1:-1].split("\n"))) == len(values)


def _mostly_amounts(values: Sequence[str]) -> bool:
    return 2 * sum(map(_is_amount, values)) > len(values)


def _is_amount(text: str) -> bool:
    return any(not math.isnan(number(digits, mark)) for digits in {text, split_unit(text)[0]} for mark in ".,")
