"""Quotes in text files. Ours put them round a label that would otherwise not read back as it is."""

import math
import re
from enum import IntEnum

from sepset.data.cells.spelling import NEEDS_QUOTES, VERBATIM, Markers, guard, is_code, number, spell, tidy

_USUAL = Markers()
_TELEPHONE = re.compile(r"\+[0-9][0-9 ().\-]{5,}[0-9]")
_RUNS = re.compile(r"(?s)\s*(?:[=＝]|[-+@＋－＠].*(?:[^\W\d][\w.]*\(|[|!]))")  # A formula, a call or a link.


def reads_otherwise(label: str) -> bool:
    """Say whether a label, written bare, could come back as missing or spelled in another way."""
    if _USUAL.among_numbers(label) or label != tidy(label):
        return True
    value = math.nan if "," in label else number(label)
    return not math.isnan(value) and spell(value) != label and not is_code(label)


def field(text: str, alone: bool = False) -> str:
    """Write text as a field. In a column that stands `alone`, a bare space would look like a separator.

    >>> print(*map(field, ["yes", "NA", "a,b", "=x", "007", "1.0"]))
    yes "NA" "a,b" '=x 007 "1.0"
    """
    quoted = reads_otherwise(text) or NEEDS_QUOTES.search(text) or (alone and " " in text)
    text = text if _TELEPHONE.fullmatch(text) else guard(text)
    return _in_quotes(text) if quoted else text


def field_as_written(text: str) -> str:
    """Write a cell that came from the user's own table as it came, unless a spreadsheet would run it.

    >>> print(*map(field_as_written, ["NA", "2024.10", "-ve", "a,b", "=1+1", "@SUM(A1)"]))
    NA 2024.10 -ve "a,b" '=1+1 '@SUM(A1)
    """
    text = guard(text) if _RUNS.match(text) else text
    return _in_quotes(text) if NEEDS_QUOTES.search(text) else text


def _in_quotes(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'


def _quoted_fields(separator: str) -> re.Pattern[str]:
    """Match every quoted field, but capture only the text of one that could stand bare."""
    edge = rf"[^{re.escape(separator)}\r\n]"
    return re.compile(rf'"(?<!{edge}")(?:([^",;|\t\r\n]*+)"(?!{edge})|(?:[^"]++|"")*+"(?!{edge}))')


class Quoting(IntEnum):
    """Why a text has quotes. For a whole file, the highest of its parts holds."""

    NEEDED = 0
    """If any, they enclose separators, line ends or other quotes."""
    VERBATIM = 1
    """Some may mean "as it stands": see `with_verbatim_marks`."""
    HABIT = 2
    """Some field has quotes that it does not need. In such a file, quotes mean nothing."""


def quoting_of(text: str, separator: str) -> Quoting:
    quoted = _quoted_fields(separator)
    for end in text.find("\n", 10_000) + 1, len(text):
        contents = set(quoted.findall(text, 0, end)) - {""}
        if not all(" " in content or reads_otherwise(content) for content in contents):  # Free text costs little.
            return Quoting.HABIT
    return Quoting.VERBATIM if contents else Quoting.NEEDED


def quotes_all_text(text: str) -> bool:
    """Say whether only numbers, truth values and NA stand outside quotes."""
    outside = " ".join(text.split('"')[::2])
    return '"' in text and not re.search(r"\b(?!(?:NA|NaN|Inf|TRUE|FALSE)\b)[^\W\d]", outside)


def with_verbatim_marks(text: str, separator: str, among: set[str] | None = None) -> str:
    """Mark each quoted field, or each `among` these, that would be read otherwise without its quotes."""
    quoted = _quoted_fields(separator)
    found = among or set(quoted.findall(text))
    exact = {content for content in found if content and reads_otherwise(content)}
    return (
        quoted.sub(lambda match: f'"{VERBATIM}{match[1]}"' if match[1] in exact else match[0], text) if exact else text
    )
