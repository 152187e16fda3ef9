"""The tokeniser that the text formats share. It works in place, so that long tables are read in bulk."""

import itertools
import math
import re
from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from sepset.errors import FormatError
from sepset.formats.source import Source
from sepset.runtime.arrays import Floats

C_COMMENT = r"//[^\n]*+|/\*(?s:.*?)(?:\*/|\Z)"
C_STRING = r'"(?:[^"\\]++|\\(?s:.))*+"'
_PIECE = 2**20  # Characters turned into numbers at a time: a list of words takes ten times their room.


class Syntax:
    """What a format takes as a comment, a string and punctuation. All else that is not space makes words."""

    def __init__(self, comment: str, string: str, punctuation: str, comment_starts: str = "/") -> None:
        marks, starts = re.escape(punctuation), re.escape(comment_starts)
        word = rf'(?:[^\s"{marks}{starts}]++|(?!{comment})[{starts}])++'
        self.punctuation, self.comment_starts = punctuation, comment_starts
        self._comment, self._string = comment, string
        self.token = re.compile(rf"(?:\s++|{comment})*+({word}|{string}|.|\Z)")
        self._stretches: dict[str, re.Pattern[str]] = {}

    def stretch(self, stops: str) -> re.Pattern[str]:
        """Return the pattern for all up to one of `stops` that is in no string or comment."""
        if stops not in self._stretches:
            starts = re.escape(self.comment_starts)
            plain = f'[^"{re.escape(stops)}{starts}]++'
            self._stretches[stops] = re.compile(f"(?:{plain}|{self._comment}|{self._string}|[{starts}])*+")
        return self._stretches[stops]

    def uncommented(self, text: str) -> str:
        """Return `text` with each comment turned into as many spaces."""
        if not any(start in text for start in self.comment_starts):
            return text
        return re.sub(f"({self._string})|{self._comment}", lambda found: found[1] or " " * len(found[0]), text)


class Numbers(NamedTuple):
    """A run of numbers, and a function from the position of one to its line."""

    values: Floats
    line_of: Callable[[int], int]


class Scanner:
    """A cursor over a file. `token` is the next token, "" at the end, and `at` is where it starts."""

    def __init__(self, source: Source, syntax: Syntax) -> None:
        self.source, self.syntax, self.text = source, syntax, source.text
        self._counted = self._lines = 0
        self.jump(0)

    def jump(self, offset: int) -> None:
        """Go on from `offset`."""
        found = self.syntax.token.match(self.text, offset)
        assert found
        self.token: str = found[1]
        self.at, self.end = found.span(1)

    @property
    def line(self) -> int:
        """The line of the next token. Counting goes on from the last time, so it costs one pass in all."""
        if self.at < self._counted:
            return self.source.line_at(self.at)
        self._lines += self.text.count("\n", self._counted, self.at)
        self._counted = self.at
        return self._lines + 1

    def take(self) -> str:
        """Return the next token and move past it."""
        token = self.token
        self.jump(self.end)
        return token

    def accept(self, token: str) -> bool:
        """Move past `token` if it comes next."""
        if found := self.token == token:
            self.jump(self.end)
        return found

    def expect(self, token: str) -> None:
        """Move past `token`, which must come next."""
        if not self.accept(token):
            raise self.expected(repr(token))

    def word(self, what: str) -> str:
        """Return the next token, which must be a word or a string."""
        if self.token in self.syntax.punctuation or self.token == '"':
            raise self.expected(what)
        return self.take()

    def until(self, stops: str) -> str:
        """Return the text, without comments, up to one of `stops`. The first of them must come next."""
        text = self.skip_to(stops)
        if self.token != stops[0]:
            raise self.expected(repr(stops[0]))
        return text

    def skip_to(self, stops: str) -> str:
        """Return the text, without comments, up to one of `stops`, an unclosed string or the end."""
        found = self.syntax.stretch(stops).match(self.text, self.at)
        assert found
        self.jump(found.end())
        return self.syntax.uncommented(found[0])

    def numbers(self, what: str) -> Numbers:
        """Return the numbers up to the next semicolon, whatever brackets and commas group them."""
        line, start = self.line, self.at
        text = self.until(";}")
        return numbers_in(text, what, self.source, lambda offset: line + self.text.count("\n", start, start + offset))

    def expected(self, what: str) -> FormatError:
        """Return the error for a next token that is not `what`."""
        found = {"": "the file ends", '"': "a string is never closed"}.get(self.token, f"found {shown(self.token)}")
        return self.error(f"Expected {what}, but {found}.")

    def error(self, message: str) -> FormatError:
        """Return an error at the next token."""
        return self.source.error(message, self.line)


def numbers_in(text: str, what: str, source: Source, line_at: Callable[[int], int]) -> Numbers:
    """Read the numbers in `text`. `line_at` gives the line of an offset in it."""

    def line_of(index: int) -> int:
        word = next(itertools.islice(re.finditer(r"[^\s(),]+", text), index, None), None)
        return line_at(word.start() if word else 0)

    plain = text.replace(",", " ").replace("(", " ").replace(")", " ")
    pieces: list[Floats] = []
    for piece in re.findall(rf"(?s).{{1,{_PIECE}}}\S*", plain) if len(plain) > _PIECE else [plain]:
        words = piece.split()
        try:
            pieces.append(floats(words))
        except ValueError:
            index = next(index for index, word in enumerate(words) if not is_number(word))
            line = line_of(sum(map(len, pieces)) + index)
            raise source.error(f"Expected a number in {what}, but found {shown(words[index])}.", line) from None
    return Numbers(pieces[0] if len(pieces) == 1 else np.concatenate(pieces), line_of)


def floats(words: list[str]) -> Floats:
    """Return the numbers that `words` spell, or raise ValueError."""
    return np.fromiter(map(float, words), np.float64, len(words))


def reals(words: Sequence[str]) -> tuple[float, ...]:
    """Return the numbers that `words` spell, or none if one is no number. For what no answer depends on."""
    try:
        return tuple(map(float, words))
    except ValueError:
        return ()


def is_number(word: str) -> bool:
    """Say whether `word` spells a number."""
    try:
        float(word)
    except ValueError:
        return False
    return True


def whole_number(word: str) -> int | None:
    """Return the number from 0 up that `word` spells, if it spells one of a sane size."""
    return int(word) if word.isascii() and word.isdigit() and len(word) < 19 else None


def product(sizes: Sequence[int]) -> int:
    """Multiply sizes, quickly even if a file lists a million of them."""
    return math.prod(sizes if len(sizes) < 100 else [size**count for size, count in Counter(sizes).items()])


def shown(token: str) -> str:
    """Quote a token for a message, cutting a long one short."""
    return repr(token if len(token) <= 40 else token[:37] + "...")
