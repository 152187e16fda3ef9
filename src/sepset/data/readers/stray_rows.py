"""Rows below a header that may be no cases: the header again, a row of units, and footnotes."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from sepset.data.cells.spelling import USUAL_MARKERS
from sepset.data.readers.grid import Grid
from sepset.data.readers.layout import HEAD_ROWS, Opening, Row, are_numbers, is_numeric, texts_of
from sepset.data.readers.text_cells import Cells

HEADING = "part of the heading"
NOTE = re.compile(r"(?i)(?:sources?|(?:foot)?notes?|n\.?b\.?|quelle|fuente|fonte)\s?:\s|[*†‡]+\s?\w+ \w|\(\d+ rows?")
_SENTENCE = re.compile(r"\w:\s+\S|\S+\s+\S+\s+\S+\s+\S")
_BRACKETED = re.compile(r"\([^\d,]*\d?\)|\[[^\d,]*\d?\]")
_SYMBOL = (
    r"(?:[kcdmµμunhMG]?(?:g|m|[lL]|s|mol|Pa|W|Wh|V|Hz|J|cal|bar|IU)|°\s?[CF]?|deg ?[CF]?|mm ?Hg|ppm|bpm|rpm|mph|dB"
    r"|lbs?|oz|ft|in|min|h|hrs?|yrs?|sec|USD|EUR|GBP|[%‰$€£]|(?i:(?:year|month|week|day|hour|minute|second|unit)s?))"
    r"\^?[23²³]?"
)
_UNIT = re.compile(rf"[(\[]?(?:in )?{_SYMBOL}(?:/{_SYMBOL})*[)\]]?")
_DASHES = re.compile(r"[(\[]?[-–:=]*[)\]]?")
_NOTHING = re.compile(r"(?i)\W*(?:none|null|nil|no|never|zero|unknown|missing|blank|empty|n\.?[ad]\.?|nan)?\W*|#.*")


class Stray(NamedTuple):
    """Lines that look like something other than cases, what that is, their first cells, and whether it is sure."""

    lines: Sequence[int]
    kind: str
    cells: Sequence[str]
    proven: bool


def repeated_headers(grid: Grid, opening: Opening) -> Stray | None:
    """Find the header again, as in files joined end to end. Names that are also labels of other rows make a case."""
    names = grid.names

    def naming(cells: Cells) -> list[set[int]]:
        flags = (text.str.strip_chars(" \ufeff") == text.name for text in cells.body if text.name not in grid.unnamed)
        return [{cells.lines[row] for row in flag.arg_true()} for flag in flags]

    if len(names) < 2 or any(map(is_numeric, names)):
        return None
    if not any(grid.each(lambda cells: any(naming(cells.named({len(names) - 1: names[-1]}))), hinted=True)):
        return None
    first, *others = (set[int]().union(*column) for column in zip(*grid.each(naming), strict=True))
    states = [opening.is_state(name, name) for name in names]
    if any(lines != first for lines in others) or (True in states and False not in states):
        return None
    head = grid.without(first).head(HEAD_ROWS).body
    rare = len(names) > 2 and 4 * len(first.intersection(grid.head(HEAD_ROWS).lines)) <= head.height
    proven = False in states or rare or any(are_numbers(texts_of(text.to_list())) for text in head)
    return Stray(sorted(first), "the header again", names, proven)


def units(grid: Grid, opening: Opening) -> Stray | None:
    """Find a first row of words that are unlike their columns. A known unit over numbers is proof."""
    head = grid.head(HEAD_ROWS)
    first = dict(zip(grid.names, texts_of(head.row(0)), strict=True)) if len(head.lines) > 1 else {}
    if any(is_numeric(cell) or re.match(r"[<>=≤≥~\s]*\d", cell) for cell in first.values()):
        return None
    words = {name: cell for name, cell in first.items() if _UNIT.fullmatch(cell) or not _NOTHING.fullmatch(cell)}
    if all(map(_DASHES.fullmatch, first.values())):
        words = {name: cell for name, cell in first.items() if cell}
    if any(cell in head.texts(name)[1:] for name, cell in words.items()):
        return None
    below = {name: texts_of(head.texts(name)[1:]) for name in words}
    over_numbers = [name for name in words if are_numbers(below[name])]
    bracketed = [name for name in words if _BRACKETED.fullmatch(words[name])]
    odd = {*over_numbers, *(name for name in bracketed if not any(map(_BRACKETED.fullmatch, below[name])))}
    known = any(_UNIT.fullmatch(words[name]) and len(words[name]) + len(odd) > 2 for name in over_numbers)
    states = [opening.is_state(name, cell) for name, cell in first.items() if cell and cell not in USUAL_MARKERS]
    unlike = odd.union(name for name in words if 4 * len(set(below[name])) <= len(below[name]) - below[name].count(""))
    heading = len(unlike) == len(first) > 1
    if True in states or not (known or heading or 0 < len(odd) == len(words)):
        return None
    if grid.without(head.lines[:1]).holds(words):
        return None
    proven = len(odd) == len(words) and (known or (False in states and len(bracketed) == len(words)))
    could_name = len(set(words.values())) == len(first) and not (known or bracketed)
    return Stray(head.lines[:1], HEADING if could_name else "units", list(words.values()), proven)


def footnotes(grid: Grid, opening: Opening) -> Stray | None:
    """Find last rows with just a sentence in the first column, where no case has one."""
    tail = grid.tail(HEAD_ROWS)
    lines = tail.lines
    start, notes = len(lines), list[str]()
    while start and len(tail.names) > 1:
        first, *others = texts_of(tail.row(start - 1))
        if any(others) or (first and not (NOTE.match(first) or _SENTENCE.search(first))):
            break
        start, notes = start - 1, [first, *notes] if first else notes
    states = [opening.is_state(grid.names[0], note) for note in notes]
    if not notes or not start or any(states):
        return None
    set_apart = not texts_of(tail.row(start))[0] or lines[start] > lines[start - 1] + 1
    marked, prose = NOTE.match(notes[0]), _has_sentences(tail.texts(tail.names[0])[:start])
    if (prose and not (marked and set_apart)) or not (marked or set_apart):
        return None
    return Stray(lines[start:], "footnotes", notes, set_apart or False in states)


def _has_sentences(cells: Row) -> bool:
    return any(map(_SENTENCE.search, texts_of(cells)))
