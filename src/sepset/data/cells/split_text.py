"""Delimited text that the kernel has split, whose columns give their distinct cells or numbers at little cost."""

import math
import re
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from sepset.data.cells import splitting
from sepset.data.cells.digits import COMMA, POINT
from sepset.data.cells.scanning import MOST_KEYS, look_up
from sepset.data.cells.searching import count_of, places_of
from sepset.data.cells.spelling import Markers, number, tidy
from sepset.data.cells.splitting import EMPTY, FRACTIONAL, KEYS, LISTED, MANY_WORDS, MARKED, MARKS, PLACE, WORDS
from sepset.data.source import Column, Distinct, Source
from sepset.runtime.arrays import Floats, Ints
from sepset.runtime.compiling import plans

_SEPARATORS = ",;\t| "  # None of these can be taken for part of a number.
_BATCH_CELLS, _FEWEST_BATCH_ROWS = 2**12, 64
# The kernel is worth its start once polars would have parsed so many bytes. Each call of polars counts for some.
_CALL, _REPAYS_NUMBA, _REPAYS_COMPILING, _REPAYS_COMPILING_ONCE = 2**19, 2**25, 2**23, 2**27
_bytes_met = 0


def splitting_pays(size: int) -> bool:
    """Say whether to split a text of this size with the kernel, and not with polars."""
    global _bytes_met
    _bytes_met += size + _CALL
    if "numba" not in sys.modules and _bytes_met < _REPAYS_NUMBA:
        return False
    if _bytes_met >= (_REPAYS_COMPILING_ONCE if plans.is_one_off else _REPAYS_COMPILING):
        return True
    return splitting.split_columns.dispatch.is_kept()


@dataclass(eq=False)
class SplitText:
    """Rows of one line each. The arrays have a row for each column: see `splitting`."""

    held: bytes
    separator: str
    line_ends: Ints
    keys: Ints
    amounts: Floats
    facts: list[list[int]]
    codes: NDArray[np.int16]
    numbers: Floats
    read_again: Callable[[], bytes] | None
    texts: dict[int, pl.Series] = field(default_factory=dict)
    """The columns with too many distinct cells, once they have been asked for."""
    spelled: dict[int, list[str]] = field(default_factory=dict)
    """Each column's keys, once the text has been let go."""

    @classmethod
    def of(
        cls, data: bytes, separator: str, width: int, read_again: Callable[[], bytes] | None = None
    ) -> "SplitText | None":
        """Split text whose every line is `width` cells, with no quote out of place. Other text gives None."""
        if not 0 < len(data) < 2**30 or width < 2 or separator not in _SEPARATORS:
            return None
        quotes, returns = count_of(data, '"'), count_of(data, "\r")
        data = _padded(data)
        rows = count_of(data, "\n")
        if rows * width > len(data):
            return None
        batch = min(max(_BATCH_CELLS // width, _FEWEST_BATCH_ROWS), rows)
        room = min(rows, MOST_KEYS + splitting.MOST_LATE_WORDS) + 1
        keys, amounts = np.empty((width, 4 * room), np.int64), np.empty((width, room))
        facts, codes = np.zeros((width, PLACE + 1), np.int64), np.empty((width, rows), np.int16)
        numbers, line_ends = np.empty((width * (rows > MOST_KEYS), rows)), np.empty(rows, np.int64)
        left_off = splitting.split_columns(
            np.frombuffer(data, np.uint8), ord(separator), quotes > 0, returns > 0, batch,
            np.empty(splitting.STRETCH, np.uint8), np.empty(batch * width + splitting.STRETCH + 2, np.int32),
            np.empty(2 * batch, np.int64), np.full((width, 2**splitting.SLOT_BITS), -1, np.int16),
            keys, amounts, facts, codes, numbers, line_ends,
        )  # fmt: skip
        if left_off < 0 or (left_off != quotes + returns and left_off + _doubled_quotes(data) != quotes + returns):
            return None
        return cls(data, separator, line_ends, keys, amounts, facts.tolist(), codes, numbers, read_again)

    @property
    def data(self) -> bytes:
        if not self.held and self.read_again:
            self.held = _padded(self.read_again())
        return self.held

    def let_go(self) -> None:
        """Drop the text, if it is unlikely to be needed. Its memory then serves for the next part."""
        if self.read_again and all(own[PLACE] != MANY_WORDS for own in self.facts):
            # Of a column with many numbers, only the words are ever asked for.
            wanted = (at for at, own in enumerate(self.facts) if own[PLACE] == LISTED or own[WORDS])
            self.spelled, self.held = {at: self.values(at) for at in wanted}, b""

    def lines(self, start: int, stop: int) -> bytes:
        """Return these rows as they are written."""
        return self.data[self.line_ends[start - 1] + 1 if start else 0 : self.line_ends[stop - 1] + 1 if stop else 0]

    def rows(self, start: int, stop: int) -> list[list[str]]:
        """Return the cells of a few rows."""
        text = self.lines(start, stop).decode().replace("\r", "")
        lines = text.split("\n")[:-1]
        if '"' in text:
            return [[_unquoted(cell) for cell in _cell_pattern(self.separator).findall(line)] for line in lines]
        return [line.split(self.separator) for line in lines]

    def cells(self, column: int, start: int, stop: int) -> list[str | None]:
        """Return a few cells of a column. A null may come as an empty text."""
        if self.facts[column][PLACE] != LISTED:
            return [row[column] for row in self.rows(start, stop)]
        values = [*self.values(column), None]
        return [values[code] for code in self.codes[column, start:stop].tolist()]

    def values(self, column: int, codes: Sequence[int] | None = None) -> list[str]:
        """Return a column's keys as text, or those with these codes."""
        if (values := self.spelled.get(column)) is not None:
            return values if codes is None else [values[code] for code in codes]
        data, keys = self.data, self.keys[column, 4 : 4 + 4 * self.facts[column][KEYS]].tolist()
        starts = range(0, len(keys), 4) if codes is None else [4 * code for code in codes]
        return [data[keys[at] : keys[at] + keys[at + 1]].decode().replace('""', '"') for at in starts]

    def key_amounts(self, column: int) -> Floats:
        return self.amounts[column, : self.facts[column][KEYS]]

    def words(self, column: int) -> list[str]:
        """Return the distinct cells that are not plain numbers."""
        if not self.facts[column][WORDS]:
            return []
        return self.values(column, np.isnan(self.key_amounts(column)).nonzero()[0].tolist())

    def series(self, column: int) -> pl.Series:
        if self.facts[column][PLACE] == LISTED:
            return texts_at(self.values(column), self.codes[column])
        if column not in self.texts:
            # Parsing costs much the same for any number of columns. Those of numbers are seldom asked for.
            places = [own[PLACE] for own in self.facts]
            unlisted = [at for at, place in enumerate(places) if place != LISTED]
            wanted = [at for at in unlisted if self.texts or at == column or places[at] == MANY_WORDS]
            # A first line of our own keeps polars from taking the text for compressed data.
            header = self.separator.join(f"c{at}" for at in range(len(self.facts))).encode()
            data = b"".join([header, b"\n", memoryview(self.data)[: -splitting.PADDING]])
            frame = pl.read_csv(data, separator=self.separator, columns=wanted, infer_schema=False)
            self.texts.update(zip(wanted, frame, strict=True))
        return self.texts[column]


def _padded(data: bytes) -> bytes:
    return b"".join([data, b"" if data.endswith(b"\n") else b"\n", bytes(splitting.PADDING)])


def _doubled_quotes(data: bytes) -> int:
    """Count the quotes that stand in pairs for one: the first would close a cell, and the second opens it again."""
    places = places_of(data, '"')
    return 2 * int(np.count_nonzero(places[2::2] == places[1:-1:2] + 1))


def _unquoted(cell: str) -> str:
    return cell[1:-1].replace('""', '"') if cell.startswith('"') else cell


def _cell_pattern(separator: str) -> re.Pattern[str]:
    mark = re.escape(separator)
    return re.compile(rf'(?<![^{mark}])(?:(?:"[^"]*")+|[^{mark}]*)')


def texts_at(texts: Sequence[str | None], codes: NDArray[Any], name: str = "") -> pl.Series:
    """Return the text that each code stands for, and a null for -1."""
    rows = codes.astype(np.uint32)
    if codes.min(initial=0) < 0:
        np.minimum(rows, len(texts), out=rows)  # -1 wraps round to the null at the end.
    table = _text_table(tuple(texts)) if len(texts) <= MOST_KEYS else _text_table.__wrapped__(texts)
    return table[pl.Series(rows)].alias(name)


@lru_cache(maxsize=64)
def _text_table(texts: Sequence[str | None]) -> pl.Series:
    """Many columns have the same labels, and for a short one this takes longer than the rest."""
    return pl.Series([*texts, None], dtype=pl.String)


class Numbers(NamedTuple):
    """What is known of a column of plain numbers before they are fetched."""

    marked: int
    has_gaps: bool
    whole: bool


@dataclass(frozen=True, eq=False)
class SplitColumn:
    """A column of text, in one split text or in several that follow each other."""

    parts: Sequence[tuple[SplitText, int]]

    def __len__(self) -> int:
        return sum(len(text.line_ends) for text, _ in self.parts)

    def series(self) -> pl.Series:
        found = [text.series(at) for text, at in self.parts]
        return pl.concat(found) if found[1:] else found[0]

    def first_cells(self, count: int) -> list[str | None]:
        text, at = self.parts[0]
        return text.cells(at, 0, count) if count <= len(text.line_ends) else self.series().head(count).to_list()

    def few_values(self) -> Distinct | None:
        """Return the distinct cells, or None if they are many."""
        if any(text.facts[at][PLACE] != LISTED for text, at in self.parts):
            return None
        lists = [text.values(at) for text, at in self.parts]
        values = tuple(dict.fromkeys(value for some in lists for value in some) if lists[1:] else lists[0])
        if len(values) > MOST_KEYS:
            return None
        kind = np.int8 if len(values) < 2**7 else np.int16  # They are kept until all are read.
        if not lists[1:]:
            return Distinct(self.parts[0][0].codes[self.parts[0][1]].astype(kind), values, "text")
        places = {value: place for place, value in enumerate(values)}
        codes = np.concatenate([text.codes[at] for text, at in self.parts])
        for some, out in zip(lists, self._stretches(codes), strict=True):
            look_up(out, np.array([*map(places.__getitem__, some), -1], np.int16))
        return Distinct(codes.astype(kind, copy=False), values, "text")

    def plain(self, markers: Markers, decimal: str | None) -> Numbers | None:
        """Describe the column if the kernel has read each cell as a number, but for those that are missing."""
        if decimal == "," and markers.hold_comma_number():
            return None
        foreign, marked, empty, fractional = POINT if decimal == "," else COMMA, 0, 0, 0
        for text, at in self.parts:
            facts = text.facts[at]
            if facts[PLACE] == MANY_WORDS or facts[MARKS] & foreign or facts[WORDS] > splitting.MOST_LATE_WORDS:
                return None
            if not all(_is_missing(word, markers, decimal) for word in text.words(at)):
                return None
            marked, empty, fractional = marked + facts[MARKED], empty + facts[EMPTY], fractional | facts[FRACTIONAL]
        return Numbers(marked, marked + empty > 0, not fractional) if marked + empty < len(self) else None

    def numbers(self, kind: Any = np.float64) -> NDArray[Any]:
        """Return the cells of a `plain` column, with NaN for those that are missing."""
        numbers = np.empty(len(self), kind)
        for (text, at), out in zip(self.parts, self._stretches(numbers), strict=True):
            if (place := text.facts[at][PLACE]) == LISTED:
                table = text.amounts[at] if kind is np.float64 else text.key_amounts(at).astype(kind)
                splitting.spread(table.view(np.int64), text.codes[at], out.view(np.int64))
            else:
                out[:] = text.numbers[place]
        return numbers

    def numbers_in_place(self) -> list[Floats]:
        """Return the same in stretches, without a copy. They keep the numbers of the other columns in memory too."""
        return [
            text.numbers[place] if (place := text.facts[at][PLACE]) >= 0 else SplitColumn([(text, at)]).numbers()
            for text, at in self.parts
        ]

    def has_many_words(self) -> bool:
        """Say whether the column has too many distinct cells to list, and the first of them are mostly no numbers."""
        facts = (text.facts[at] for text, at in self.parts)
        return any(own[PLACE] == MANY_WORDS and 2 * own[WORDS] > own[KEYS] for own in facts)

    def has_more_numbers(self, count: int) -> bool:
        """Say whether it is plain at a glance that the column has over `count` distinct numbers."""
        for text, at in self.parts:
            facts = text.facts[at]
            # Each key that is a word counts as a number of its own, since NaN is unequal to itself.
            if facts[KEYS] > count and len(set(text.key_amounts(at)[: count + 12].tolist())) > count + facts[WORDS]:
                return True
        return False

    def spells_numbers_once(self) -> bool:
        """Say whether it is sure that no number is written in two ways, as 1 and 1.0 are."""
        spellings: dict[float, str] = {}
        return all(
            text.facts[at][PLACE] == LISTED
            and all(
                spellings.setdefault(amount, value) == value
                for amount, value in zip(text.key_amounts(at).tolist(), text.values(at), strict=True)
            )
            for text, at in self.parts
        )

    def _stretches(self, column: NDArray[Any]) -> list[NDArray[Any]]:
        stretches, start = [], 0
        for text, _ in self.parts:
            stretches.append(column[start : (start := start + len(text.line_ends))])
        return stretches


@dataclass(frozen=True, eq=False)
class SplitColumns:
    """The `column` of a `Source` whose text was split. It gives series; `column_to_scan` looks behind them."""

    split: Callable[[int], "Column | SplitColumn"]
    text: SplitText | None = None

    def __call__(self, position: int) -> Column:
        column = self.split(position)
        return column.series() if isinstance(column, SplitColumn) else column


def column_to_scan(source: Source, position: int) -> "Column | SplitColumn":
    """Return a column in the form from which its distinct values or its numbers come soonest."""
    return (source.column.split if isinstance(source.column, SplitColumns) else source.column)(position)


def _is_missing(word: str, markers: Markers, decimal: str | None) -> bool:
    """Say whether a word is a missing mark, and one that no rule for numbers, spaces or decimal marks could touch."""
    if not (markers.among_numbers(word) and word == tidy(word)) or "," in word or (decimal == "," and "." in word):
        return False
    return math.isnan(number(word))
