"""Breaking a network's equations into pieces, each small enough for one table over intervals.

A wide sum becomes a balanced tree of pairs. What is left in a piece is one distribution with plain parameters, or one
plain expression, or a choice among those. Wherever an expression jumps or bends at a number, its argument is a variable
that is cut there, so every expression is smooth within a cell of its inputs.

Neil, Chen and Fenton (2012), "Optimizing the calculation of conditional probability tables in hybrid Bayesian networks
using binary factorization".

>>> import sepset as ss
>>> parts = {name: ss.Equation("Exponential(1)") for name in "ABCD"}
>>> found = pieces_of(ss.Network({**parts, "Total": ss.Equation("A + B + C + D")}), {}, sums_of=None)
>>> [(piece.name, piece.inputs) for piece in found.values() if piece.inputs]
[('Total #1', ('A', 'B')), ('Total #2', ('C', 'D')), ('Total', ('Total #1', 'Total #2'))]
"""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from sepset.errors import TooLargeError
from sepset.inference.intervals.compound import Losses, factored
from sepset.model.distributions.distribution import Distribution
from sepset.model.equations.distributions import COMPOUND, LAWS
from sepset.model.equations.equation import Equation
from sepset.model.equations.evaluation import Rows, evaluate
from sepset.model.equations.functions import CHOICES, COMPARISONS
from sepset.model.equations.syntax import NAME, NUMBER, OVER, Term

if TYPE_CHECKING:
    from sepset.model.network import Network

USUAL_INTERVALS, MOST_ROWS = 64, 2**15  # A piece may have this many rows, if each number has so many intervals.
TRUTHS = (*COMPARISONS, "And", "Or", "Xor")
ASSOCIATIVE = ("+", "*", "Max", "Min", "And", "Or", "Xor")
KEEP_WHOLE = ("+", "-", "*", "Abs", "Max", "Min")
MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}


@dataclass(eq=False)
class Piece:
    """A variable of the network, or a part of one's equation. It has a `term`, or else its own `local`."""

    name: str
    inputs: tuple[str, ...]
    term: Term | None = None
    local: Distribution | None = None
    states: int = 0
    """How many values it has, if it is discrete or a truth."""
    whole: bool = False
    """Whether its values are whole numbers."""
    rounded: bool = False
    """Whether they are so because the term's value is rounded."""
    breaks: set[float] = field(default_factory=set)
    """The cuts that other pieces need. A value equal to a cut lies below it."""


SumsOf = Callable[[dict[str, Piece]], Losses]
"""Takes the pieces of one loss, which comes last."""


def pieces_of(network: "Network", observed: Mapping[str, float], sums_of: SumsOf) -> dict[str, Piece]:
    """Return the pieces by name, inputs first. An observed number is a constant in the pieces below it."""
    breaking = _Breaking(network, observed, sums_of)
    with np.errstate(all="ignore"):
        for number in network.dag.order_ids:
            breaking.add(network.variables[number])
    return breaking.pieces


def follows_equations(network: "Network") -> bool:
    """Say whether every number is an expression, and no node is a learned one with many parents."""
    nodes = map(network.distribution, network.continuous)
    return not network.has_predictive_nodes and all(isinstance(own, Equation) or own.as_gaussian() for own in nodes)


def names_in(*terms: Term) -> tuple[str, ...]:
    """Return the variables that some terms mention."""
    return tuple(dict.fromkeys(part.value for term in terms for part in term.walk() if part.kind == NAME))


def _number(value: float) -> Term:
    return Term(NUMBER, value=float(value))


def _call(kind: str, *parts: Term) -> Term:
    return Term(kind, parts)


def _term_of(local: Distribution) -> Term | None:
    """Return a continuous node as an expression, if it is one."""
    if isinstance(local, Equation):
        return local.tree
    if (gaussian := local.as_gaussian()) is None:
        return None
    place = _number(0)
    for parent, states in gaussian.axes.items():
        place = _call("+", _call("*", place, _number(len(states))), Term(NAME, value=parent))

    def by_row(numbers: Sequence[float]) -> Term:
        return _call("Choose", place, *map(_number, numbers)) if len(set(numbers)) > 1 else _number(numbers[0])

    intercepts, variances, *slopes = gaussian.regressions.T.tolist()
    pairs = zip(slopes, gaussian.continuous_parents, strict=True)
    mean = _call("+", by_row(intercepts), *(_call("*", by_row(own), Term(NAME, value=one)) for own, one in pairs))
    return _call("Normal", mean, by_row([math.sqrt(variance) for variance in variances]))


class _Breaking:
    def __init__(self, network: "Network", observed: Mapping[str, float], sums_of: SumsOf) -> None:
        self.network, self.observed, self.sums_of = network, observed, sums_of
        self.pieces: dict[str, Piece] = {}
        self.owner, self.count = "", 0

    def add(self, name: str) -> None:
        self.owner, self.count, local = name, 0, self.network.distribution(name)
        if not local.states and (term := _term_of(local)):
            self.piece(name, self.outermost(term))
            return
        inputs = tuple(parent for parent in local.parents if parent not in self.observed)
        self.pieces[name] = Piece(name, inputs, local=local, states=len(local.states), whole=bool(local.states))
        for parent, cuts in local.cuts.items():
            self.pieces[parent].breaks.update(math.nextafter(cut, -math.inf) for cut in cuts)

    def piece(self, name: str, term: Term, rounded: bool = False) -> Term:
        whole = rounded or self.is_whole(term)
        is_truth = term.kind in TRUTHS and name != self.owner
        self.pieces[name] = Piece(name, names_in(term), term, states=2 * is_truth, whole=whole, rounded=rounded)
        self.pieces[name].breaks.update([0.0] * is_truth)
        return Term(NAME, value=name)

    def lifted(self, term: Term, rounded: bool = False) -> Term:
        """Make `term` a piece of its own, and return its name."""
        if term.kind == NAME and not rounded:
            return term
        self.count += 1
        while (name := f"{self.owner} #{self.count}") in self.network or name in self.pieces:
            self.count += 1
        return self.piece(name, term, rounded)

    def outermost(self, term: Term) -> Term:
        """Return a term that one table can hold."""
        if term.kind in CHOICES:
            return self.choice(term)
        if term.kind == COMPOUND:
            count = self.plain(term.parts[0])
            count = count if count.kind == NUMBER else self.lifted(count, rounded=not self.is_whole(count))
            return self.compound(count, term.parts[1])
        if term.kind not in LAWS:
            return self.plain(term)
        parts = self.fitted([self.plain(part) for part in term.parts])
        law, whole = LAWS[term.kind], Term(term.kind, tuple(parts))
        if law.point is None:
            return whole
        first, second = parts
        test = _call("=", second, _number(0) if term.kind == "Normal" else first)
        if not self.is_stepwise(test):
            return whole
        return self.folded(_call("If", self.folded(test), first, whole))

    def compound(self, count: Term, loss: Term) -> Term:
        """Return the sum of some losses. What is unknown of their scale and place is taken out of the sum."""

        def is_unknown(term: Term) -> bool:
            return any(name not in self.observed and not self.pieces[name].states for name in names_in(term))

        scale, loss, shift = factored(loss, is_unknown)
        sums = self.sums(count, loss, dict(self.observed))
        if scale is None and shift is None:
            return sums
        sums = self.lifted(sums)
        parts = [sums if scale is None else _call("*", scale, sums)]
        return self.plain(_call("+", *parts, *([] if shift is None else [_call("*", count, shift)])))

    def sums(self, count: Term, loss: Term, known: dict[str, float]) -> Term:
        """Return the sum of some losses as a distribution, with a choice on each discrete variable in the loss."""
        for name in (name for name in names_in(loss) if name not in known):
            if not self.pieces[name].states:
                raise TooLargeError(f"In {self.owner!r}, the losses that are summed depend on the number {name!r}.")
            states = range(self.pieces[name].states)
            options = self.alike([self.sums(count, loss, known | {name: state}) for state in states])
            if len(names_in(*options)) > 2:  # Each has a count of its own, so they are chosen among one by one.
                lifted = (option if option.kind == NUMBER else self.lifted(option) for option in options)
                return self.choice(_call("Choose", Term(NAME, value=name), *lifted))
            pairs = (part for state, option in enumerate(options) for part in (_number(state), option))
            return _call("Switch", Term(NAME, value=name), *pairs, _number(0))
        alone = _Breaking(self.network, known, self.sums_of)
        alone.owner = self.owner
        alone.piece(self.owner, alone.outermost(loss))
        losses = self.sums_of(alone.pieces)
        if losses.share < 1:  # Only the losses that are not 0 are counted, so that a sum of 0 stays a point.
            count = self.lifted(_call("Binomial", count, _number(losses.share)))
        if losses.law is None:
            return self.applied("*", [count, _number(losses.only_value)])
        kind = "Poisson" if losses.law.counts else "Gamma"  # It only marks the sum as a count or a density.
        return self.either(self.applied(">", [count, _number(0)]), Term(kind, (count,), losses.law), _number(0))

    def plain(self, term: Term) -> Term:
        """Return an expression with no distribution in it, that is smooth within each cell of its few inputs."""
        kind = term.kind
        if kind == NAME and term.value in self.observed:
            return _number(self.observed[term.value])
        if kind in (NUMBER, NAME):
            return term
        if kind in LAWS or kind in CHOICES or kind == COMPOUND:
            whole = self.outermost(term)
            return self.lifted(whole) if whole.is_random else whole
        if kind == "Round" and term.parts[0].kind in LAWS and (law := self.outermost(term.parts[0])).kind in LAWS:
            return self.lifted(law, rounded=True)  # Cut at halves, it needs no finer variable before it.
        if kind == OVER:
            return Term("*", (_number(1), _call(OVER, self.plain(term.parts[0]))))
        parts = [self.plain(part) for part in term.parts]
        if kind == "SumSq":
            parts = [self.applied("^", [part, _number(2)]) for part in parts]
        return self.applied("+" if kind in ("Sum", "SumSq") else kind, parts)

    def applied(self, kind: str, parts: list[Term]) -> Term:
        """Return a function of plain parts as a plain expression."""
        if kind == "Trim":
            return self.applied("Min", [self.applied("Max", parts[:2]), parts[2]])
        if self.is_stepwise(*parts) and self.fits(parts):
            return self.folded(Term(kind, tuple(parts)))
        if kind in COMPARISONS:
            return self.comparison(kind, *parts)
        if kind in TRUTHS:
            parts = [self.truth(part) for part in parts]
        elif kind in ("Round", "Truncate"):
            return self.rounded(kind, parts[0])
        elif kind == "Sign":
            signs = [self.cut(parts[0], 0.0, "="), _number(0)]
            return _call("+", Term(">", tuple(signs)), _call("-", Term("<", tuple(signs))))
        elif kind == "Abs":
            parts = [self.cut(parts[0], 0.0, ">")]
        elif kind in ("Max", "Min") and (bounds := [part.value for part in parts if part.kind == NUMBER]):
            bound = max(bounds) if kind == "Max" else min(bounds)
            rest = self.paired(kind, [part for part in parts if part.kind != NUMBER])
            return _call(kind, self.cut(rest, bound, ">"), _number(bound))
        elif kind in ("Max", "Min") and len(parts) == 2:
            rest, limit = sorted(parts, key=self.is_stepwise)
            for level in self.levels(limit):
                rest = self.cut(rest, level, ">")
            parts = [rest, limit]
        return self.paired(kind, parts)

    def paired(self, kind: str, parts: list[Term]) -> Term:
        if kind in ASSOCIATIVE and len(parts) == 1 and kind not in TRUTHS:
            return parts[0]
        if kind in ASSOCIATIVE and len(parts) > 2 and not self.fits(parts):
            half = len(parts) // 2
            parts = [self.paired(kind, parts[:half]), self.paired(kind, parts[half:])]
        return Term(kind, tuple(self.fitted(parts)))

    def comparison(self, sign: str, left: Term, right: Term) -> Term:
        if left.kind == NUMBER:
            sign, left, right = MIRRORED.get(sign, sign), right, left
        elif right.kind != NUMBER:
            left, right = self.paired("+", [left, _call("-", right)]), _number(0)
        return _call(sign, self.cut(left, right.value, sign), right)

    def truth(self, term: Term) -> Term:
        return term if term.kind in TRUTHS or self.is_stepwise(term) else self.comparison("<>", term, _number(0))

    def cut(self, term: Term, at: float, sign: str) -> Term:
        """Return a variable for `term`, with the cuts that decide a comparison within each cell."""
        name = self.lifted(term)
        breaks = self.pieces[name.value].breaks
        if sign not in (">", "<="):
            breaks.add(math.nextafter(at, -math.inf))
        if sign not in ("<", ">="):
            breaks.add(at)
        return name

    def levels(self, term: Term) -> list[float]:
        """Return the values of a term in discrete variables alone, such as a stock that is chosen, if they are few."""
        if not self.is_stepwise(term) or not self.fits([term]):
            return []
        names = names_in(term)
        states = np.indices([self.pieces[name].states for name in names], float).reshape(len(names), -1)
        values = np.unique(evaluate(term, Rows(dict(zip(names, states, strict=True)), states.shape[1], lenient=True)))
        return values[np.isfinite(values)].tolist() if len(values) <= USUAL_INTERVALS else []

    def rounded(self, kind: str, term: Term) -> Term:
        if self.is_whole(term):
            return term
        if kind == "Truncate":
            name = self.cut(term, 0.0, ">")
            term = _call("+", name, _call("If", _call(">", name, _number(0)), _number(-0.5), _number(0.5)))
        return self.lifted(term, rounded=True)

    def choice(self, term: Term) -> Term:
        selector, *rest = term.parts
        selector = self.plain(selector)
        if term.kind == "If":
            return self.either(self.truth(selector), *map(self.outermost, rest))
        if term.kind == "Choose":
            keys, options = [*map(_number, range(len(rest)))], [*rest, _number(0)]
        else:
            keys, options = [*map(self.plain, rest[:-1:2])], [*rest[1::2], rest[-1] if len(rest) % 2 else _number(0)]
        options = self.alike([*map(self.outermost, options)])
        if self.is_stepwise(selector, *keys) and self.fits([selector, *keys, *options]):
            pairs = (part for pair in zip(keys, options, strict=False) for part in pair)
            return self.folded(_call("Switch", selector, *pairs, options[-1]))
        selector = selector if selector.kind == NUMBER else self.lifted(selector)
        chosen = options.pop()
        for key, option in zip(keys[::-1], options[::-1], strict=True):
            chosen = self.either(self.applied("=", [selector, key]), option, chosen)
        return chosen

    def either(self, test: Term, yes: Term, no: Term) -> Term:
        if test.kind == NUMBER:
            return yes if test.value else no
        yes, no = self.alike([yes, no])
        if not self.fits([test, yes, no]) and not self.is_stepwise(test):
            test = self.lifted(test)
        return _call("If", *self.fitted([test, yes, no], spared=1))

    def alike(self, options: list[Term]) -> list[Term]:
        """Among other numbers a random count is a piece of its own, so that its values stay points."""
        if all(map(self.is_whole, options)):
            return options
        return [self.lifted(one) if one.is_random and self.is_whole(one) else one for one in options]

    def folded(self, term: Term) -> Term:
        """Work out what is constant."""
        if term.kind in CHOICES and term.parts[0].kind == NUMBER:
            selector, *rest = term.parts
            if term.kind == "If":
                return rest[0] if selector.value else rest[1]
            if all(key.kind == NUMBER for key in rest[:-1:2]):
                pairs = zip(rest[:-1:2], rest[1::2], strict=True)
                return next((option for key, option in pairs if key.value == selector.value), rest[-1])
        if term.is_random or names_in(term):
            return term
        return _number(np.ravel(evaluate(term, Rows({}, 1, lenient=True)))[0])

    def fitted(self, parts: list[Term], spared: int = 0) -> list[Term]:
        """Lift the parts with most rows until all fit one table, as far as that helps."""
        while not self.fits(parts):
            rows = [0 if at < spared else self.rows(names_in(part)) for at, part in enumerate(parts)]
            worth = [at for at, part in enumerate(parts) if part.kind != NAME and rows[at] > USUAL_INTERVALS]
            if not worth:
                break
            widest = max(worth, key=rows.__getitem__)
            parts[widest] = self.lifted(parts[widest])
        return parts

    def fits(self, parts: Sequence[Term]) -> bool:
        names = names_in(*parts)
        return sum(not self.pieces[name].states for name in names) <= 2 and self.rows(names) <= MOST_ROWS

    def rows(self, names: Iterable[str]) -> int:
        return math.prod(self.pieces[name].states or USUAL_INTERVALS for name in names)

    def is_stepwise(self, *terms: Term) -> bool:
        """Say whether these terms mention discrete variables alone."""
        return all(self.pieces[name].states for name in names_in(*terms))

    def is_whole(self, term: Term) -> bool:
        kind, parts = term.kind, term.parts
        if kind == NUMBER:
            return bool(term.value.is_integer() and abs(term.value) < 2**50)
        if kind == NAME:
            return self.pieces[term.value].whole
        if kind in LAWS:
            return LAWS[kind].counts
        if kind in CHOICES:
            return all(map(self.is_whole, parts[1:] if kind == "If" else (*parts[2::2], parts[-1])))
        return kind in (*TRUTHS, "Round", "Truncate", "Sign") or (kind in KEEP_WHOLE and all(map(self.is_whole, parts)))
