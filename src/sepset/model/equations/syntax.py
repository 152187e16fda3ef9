"""Parsing the text of an equation into a tree."""

import math
import re
from bisect import bisect
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from operator import attrgetter
from typing import Any

from sepset.errors import ModelError, suggestion
from sepset.model.equations.distributions import COMPOUND, LAWS
from sepset.model.equations.functions import CHOICES, COMPARISONS, FUNCTIONS, MANY

MOST_DEPTH = 64
MOST_CHARACTERS = 1_000_000
NUMBER, NAME, STATE, OVER = "number", "name", "state", "/"

_WORD = re.compile(r"[^\W\d]\w*+")
_TOKEN = re.compile(
    rf"\s*+(?:(?P<number>(?:[0-9]++\.?[0-9]*+|\.[0-9]++)(?:[eE][+-]?[0-9]++)?)|(?P<name>{_WORD.pattern}|`(?:[^`]|``)*+`)"
    r'|(?P<state>"(?:[^"]|"")*+")|(?P<sign><=|>=|<>|==|!=|\*\*|.|\Z))',
    re.DOTALL,
)
_ARGUMENTS = CHOICES | {COMPOUND: (2, 2)} | {name: own[1:] for name, own in FUNCTIONS.items()}
_ARGUMENTS |= {name: own[:2] for name, own in LAWS.items()}
_SPELLINGS = {name.lower(): name for name in _ARGUMENTS if name[0].isalpha()}
_HINTS = {
    "**": " A power is written with ^.",
    "==": " Equality is written with one =.",
    "!=": " Inequality is written <>.",
    '"': " The quotation mark is never closed.",
    "'": ' A state is written in "double" quotation marks.',
}
_is_random = attrgetter("is_random")


@dataclass(slots=True, unsafe_hash=True)
class Term:
    """A number, a name, a state, or an operation on other terms. `at` and `end` place its token in the text."""

    kind: str
    parts: tuple["Term", ...] = ()
    value: Any = None
    at: int = field(default=0, compare=False)
    end: int = field(default=0, compare=False)
    is_random: bool = field(init=False, compare=False)

    def __post_init__(self) -> None:
        self.is_random = self.kind in LAWS or self.kind == COMPOUND or any(map(_is_random, self.parts))

    def walk(self) -> Iterator["Term"]:
        """Yield this term and all that are inside it, each before its parts."""
        waiting = [self]
        while waiting:
            term = waiting.pop()
            yield term
            waiting += term.parts[::-1]


class TermError(Exception):
    """A fault at a place in an equation. Whoever knows the text and the variable turns it into a ModelError."""

    def __init__(self, problem: str, at: int) -> None:
        self.problem, self.at = problem, at

    def placed(self, text: str, variable: str | None = None) -> ModelError:
        """Return the error for the user, with the place marked under the text."""
        first, last = max(self.at - 40, 0), self.at + 30
        before = "..." * (first > 0) + text[first : self.at]
        line = "".join(letter if letter.isprintable() else " " for letter in before + text[self.at : last])
        whose = "" if variable is None else f" of {variable!r}"
        return ModelError(
            f"In the equation{whose}, at character {self.at + 1:,}: {self.problem}\n"
            f"  {line}{'...' * (last < len(text))}\n  {' ' * len(before)}^",
            variable,
        )


def parse(text: str) -> Term:
    """Return the tree of `text`, or raise TermError."""
    if len(text) > MOST_CHARACTERS:
        raise TermError(f"An equation may have {MOST_CHARACTERS:,} characters.", MOST_CHARACTERS)
    parser = Parser(text)
    tree = parser.expression()
    parser.expect("", "an operator or the end")
    return tree


def spelled_name(name: str) -> str:
    """Write a variable's name as an equation needs it."""
    return name if _WORD.fullmatch(name) else "`" + name.replace("`", "``") + "`"


def spelled_state(state: str) -> str:
    """Write a state as an equation needs it."""
    return '"' + state.replace('"', '""') + '"'


def pieces_of(text: str) -> Iterator[tuple[str, str, str]]:
    """Yield the kind, value and spelling of each piece of any text, even of one that is no equation.

    >>> [(kind, value) for kind, value, _ in pieces_of('Max(`a b` ="x"') if kind in (NAME, STATE)]
    [('name', 'a b'), ('state', 'x')]
    """
    for found in _TOKEN.finditer(text):
        kind = found.lastgroup or ""
        spelling, quote = found[kind], found[kind][:1]
        yield "", "", text[found.start() : found.start(kind)]
        if kind in (NAME, STATE) and quote in '`"':
            yield kind, spelling[1:-1].replace(2 * quote, quote), spelling
        else:
            yield "" if text.startswith("(", found.end()) else kind, spelling, spelling


def respelled(text: str, tree: Term, spell: Callable[[Term], str]) -> str:
    """Return `text` with each name and state as `spell` writes it."""
    pieces, done = [], 0
    for term in tree.walk():
        if term.kind in (NAME, STATE):
            pieces += [text[done : term.at], spell(term)]
            done = term.end
    return "".join(pieces) + text[done:]


def with_names(text: str, trees: Sequence[Term], names: Mapping[str, str]) -> tuple[str, list[Term]]:
    """Return `text` with some names replaced, and its trees to match, which spares parsing it again."""
    pieces, ends, shifts = [], [0], [0]
    for term in trees[0].walk():
        if term.kind == NAME and term.value in names:
            pieces += [text[ends[-1] : term.at], spelled_name(names[term.value])]
            ends.append(term.end)
            shifts.append(shifts[-1] + len(pieces[-1]) - (term.end - term.at))
    done: dict[int, Term] = {}  # The trees share most of their leaves.
    return "".join(pieces) + text[ends[-1] :], [_moved(tree, names, ends, shifts, done) for tree in trees]


def _moved(term: Term, names: Mapping[str, str], ends: list[int], shifts: list[int], done: dict[int, Term]) -> Term:
    """Return a term under new names, in a text that shifts by so much from each of the `ends` on."""
    if id(term) not in done:
        parts = tuple([_moved(part, names, ends, shifts, done) for part in term.parts])
        value = names.get(term.value, term.value) if term.kind == NAME else term.value
        at, end = term.at + shifts[bisect(ends, term.at) - 1], term.end + shifts[bisect(ends, term.end) - 1]
        done[id(term)] = Term(term.kind, parts, value, at, end)
    return done[id(term)]


class Parser:
    """Recursive descent over the tokens. A reader of another tool's dialect overrides the rules that differ."""

    def __init__(self, text: str) -> None:
        self.tokens, self.depth = _TOKEN.finditer(text), 0
        self.kind, self.token, self.at, self.end = "", "", 0, 0
        self.take()

    def take(self) -> int:
        """Move on to the next token, and return where the last one was."""
        at = self.at
        if found := next(self.tokens, None):
            self.kind = found.lastgroup or ""
            self.token, (self.at, self.end) = found[self.kind], found.span(self.kind)
        return at

    def expect(self, token: str, what: str) -> None:
        if self.token != token:
            raise self.expected(what)
        self.take()

    def expected(self, what: str) -> TermError:
        found = f"found {self.token[:30]!r}" if self.token else "the equation ends"
        return TermError(f"Expected {what}, but {found}.{_HINTS.get(self.token, '')}", self.at)

    def expression(self) -> Term:
        self.depth += 1
        if self.depth > MOST_DEPTH:
            raise TermError(f"Brackets and calls nest more than {MOST_DEPTH} deep.", self.at)
        term = self.chain("+", "-", self.product)
        if (sign := self.token) in COMPARISONS:
            at = self.take()
            term = Term(sign, (term, self.chain("+", "-", self.product)), at=at)
            if self.token in COMPARISONS:
                raise TermError("Comparisons do not chain. Write And(a < b, b < c).", self.at)
        if self.token == "?":
            at, yes = self.take(), self.expression()
            self.expect(":", "':'")
            term = Term("If", (term, yes, self.expression()), at=at)
        self.depth -= 1
        return term

    def chain(self, sign: str, opposite: str, operand: Callable[[], Term]) -> Term:
        """Read a sum or product as one flat term, so that its length is no depth."""
        parts = [operand()]
        while (token := self.token) in (sign, opposite):
            at = self.take()
            parts.append(operand() if token == sign else Term(opposite, (operand(),), at=at))
        return Term(sign, tuple(parts), at=parts[0].at) if len(parts) > 1 else parts[0]

    def product(self) -> Term:
        return self.chain("*", OVER, self.power)

    def power(self) -> Term:
        # Spreadsheets and mathematics read these two forms differently, so neither reading is assumed.
        is_negated, base = self.token == "-", self.signed()
        if self.token != "^":
            return base
        if is_negated:
            raise TermError("-a^b can be read in two ways. Write -(a^b) or (-a)^b.", self.at)
        at, exponent = self.take(), self.signed()
        if self.token == "^":
            raise TermError("a^b^c can be read in two ways. Write a^(b^c) or (a^b)^c.", self.at)
        return Term("^", (base, exponent), at=at)

    def signed(self) -> Term:
        at, is_negative = self.at, False
        while self.token in ("+", "-"):
            is_negative ^= self.token == "-"
            self.take()
        return Term("-", (self.atom(),), at=at) if is_negative else self.atom()

    def atom(self) -> Term:
        kind, token, at, end = self.kind, self.token, self.at, self.end
        if kind == "sign":
            self.expect("(", "a number, a name or '('")
            term = self.expression()
            self.expect(")", "')'")
            return term
        self.take()
        if kind == NUMBER:
            if not math.isfinite(float(token)):
                raise TermError("This number is too large.", at)
            return Term(NUMBER, (), float(token), at, end)
        if (mark := token[0]) in '"`':
            return Term(kind, (), token[1:-1].replace(2 * mark, mark), at, end)
        return self.call(token, at) if self.token == "(" else Term(NAME, (), token, at, end)

    def call(self, word: str, at: int) -> Term:
        if not (name := _SPELLINGS.get(word.lower())):
            raise TermError(f"There is no function {word[:30]!r}.{suggestion(word[:30], _SPELLINGS.values())}", at)
        self.take()
        parts = [] if self.token == ")" else [self.expression()]
        while self.token == ",":
            self.take()
            parts.append(self.expression())
        self.expect(")", "',' or ')'")
        fewest, most = _ARGUMENTS[name]
        if not fewest <= len(parts) <= most:
            count = f"{fewest}" if fewest == most else f"{fewest} or {'more' if most == MANY else most}"
            hint = " The second is the base; Ln and Log10 need none." * (name == "Log")
            raise TermError(f"{name} takes {count} argument{'s' * (most != 1)}, not {len(parts)}.{hint}", at)
        if name in ("Steps", "CustomPDF") and len(parts) % 2 != (name == "Steps"):
            raise TermError(f"{name} takes n points and then {'n - 1' if name == 'Steps' else 'n'} heights.", at)
        if name == "Quantiles" and len(parts) % 2:
            raise TermError("Quantiles takes pairs of a probability and a value.", at)
        return Term(name, tuple(parts), at=at)
