"""Writing a power of an expression as a sum of products, whose factors are as plain as can be.

>>> from sepset.model.equations.syntax import parse
>>> square = expanded(parse("a + 3 / b"), 2)
>>> [(weight, sorted((factor.value, power) for factor, power in product)) for product, weight in square.items()]
[(1.0, [('a', 2.0)]), (6.0, [('a', 1.0), ('b', -1.0)]), (9.0, [('b', -2.0)])]
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import reduce

import numpy as np

from sepset.inference.intervals.pieces import names_in
from sepset.model.equations.evaluation import Rows, branches, evaluate
from sepset.model.equations.functions import CHOICES
from sepset.model.equations.syntax import NAME, NUMBER, OVER, Term
from sepset.runtime.arrays import Floats

Monomial = frozenset[tuple[Term, float]]
"""Factors, each with its power."""
Polynomial = dict[Monomial, float]

ONE, ZERO = Term(NUMBER, value=1.0), Term(NUMBER, value=0.0)
HIGHEST_POWER = 8  # A sum to a higher power stays one factor.


def expanded(term: Term, power: float, absolute: bool = False) -> Polynomial:
    """Return a term with no noise, or its `absolute` value, to a power."""
    kind, parts = term.kind, term.parts
    absolute = (absolute or power % 1 != 0) and power % 2 != 0
    if kind == NUMBER:
        return {frozenset(): float(np.float64(abs(term.value) if absolute else term.value) ** power)}
    if kind == "*":
        return product(expanded(part, power, absolute) for part in parts)
    if kind == "-":
        return product([expanded(Term(NUMBER, value=-1.0), power, absolute), expanded(parts[0], power, absolute)])
    if kind in (OVER, "Sqrt", "Abs"):
        return expanded(parts[0], power * {OVER: -1, "Sqrt": 0.5, "Abs": 1}[kind], absolute or kind != OVER)
    if kind == "^" and parts[1].kind == NUMBER:
        return expanded(parts[0], power * parts[1].value, absolute or parts[1].value % 1 != 0)
    if kind == "Exp":
        return product(_exponential(own, power * weight) for own, weight in expanded(parts[0], 1).items())
    if power > 0 and kind == "If":
        sides = (Term("If", (parts[0], *values)) for values in ((ONE, ZERO), (ZERO, ONE)))
        options = (expanded(part, power, absolute) for part in parts[1:])
        return total(product([factor(side, 1), option]) for side, option in zip(sides, options, strict=True))
    if kind == "+" and not absolute and power in range(HIGHEST_POWER + 1):
        return product([total(expanded(part, 1) for part in parts)] * int(power))
    return factor(Term("Abs", (term,)) if absolute else term, power)


def factor(term: Term, power: float) -> Polynomial:
    """Return a power of a term as it stands."""
    return {frozenset([(term, float(power))] if power else []): 1.0}


def _exponential(exponent: Monomial, times: float) -> Polynomial:
    if not exponent:
        return {frozenset(): float(np.exp(times))}
    (first, power), *others = factors = sorted(exponent, key=repr)
    if others or power != 1:
        first = Term("*", tuple(Term("^", (own, Term(NUMBER, value=power))) for own, power in factors))
    return expanded(first.parts[0], times) if first.kind == "Ln" else factor(Term("Exp", (first,)), times)


def total(polynomials: Iterable[Polynomial]) -> Polynomial:
    found: Polynomial = defaultdict(float)
    for polynomial in polynomials:
        for monomial, weight in polynomial.items():
            found[monomial] += weight
    return {monomial: weight for monomial, weight in found.items() if weight}


def product(polynomials: Iterable[Polynomial]) -> Polynomial:
    def of_two(left: Polynomial, right: Polynomial) -> Polynomial:
        return total({_joined(one, other): left[one] * right[other]} for one in left for other in right)

    one: Polynomial = {frozenset(): 1.0}
    return reduce(of_two, polynomials, one)


def _joined(left: Monomial, right: Monomial) -> Monomial:
    powers = dict(left)
    for term, power in right:
        powers[term] = round(powers.get(term, 0.0) + power, 12)
    return frozenset((term, power) for term, power in powers.items() if power)


def substituted(term: Term, values: Mapping[str, Term]) -> Term:
    """Return a term with others in place of some variables, and with what is then constant worked out."""
    if term.kind == NAME:
        return values.get(term.value, term)
    term = Term(term.kind, tuple(substituted(part, values) for part in term.parts), term.value)
    row = Rows({}, 1, lenient=True)
    if term.kind in CHOICES and not names_in(term.parts[0], *(term.parts[1:-1:2] if term.kind == "Switch" else ())):
        return next(branches(term, row))[1]
    if term.is_random or term.kind == OVER or names_in(term):
        return term
    return Term(NUMBER, value=float(np.ravel(evaluate(term, row))[0]))


def signs_and_logs(monomial: Monomial, rows: Rows) -> tuple[Floats, Floats]:
    """Return the value of a monomial in each row, as its sign and the log of its size."""
    signs, logs = np.ones(rows.count), np.zeros(rows.count)
    for term, power in sorted(monomial, key=repr):
        if term.kind == "Exp":
            logs += power * evaluate(term.parts[0], rows)
        else:
            values = evaluate(term, rows)
            signs *= np.where(values == 0, 0, np.sign(values) ** power)
            logs += power * np.log(np.abs(values))
    return signs, np.where(signs == 0, -math.inf, logs)
