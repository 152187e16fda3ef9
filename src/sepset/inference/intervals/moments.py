"""The mean and variance of a variable whose far tail no intervals can hold, from its equations.

Half the variance of a lognormal with a sigma of 4 lies beyond a probability of 1e-15. But E[y^k] can be worked back
through the equations. The power is expanded into monomials, and in each the latest variable is replaced by its own
equation, with its noise as a new variable. Independent factors are averaged apart:

    E[(a + b c)^2] = E[a^2] + 2 E[a] E[b] E[c] + E[b^2] E[c^2]

What is left is noise, and variables that cannot be replaced, as when they have findings below them. Noise is
integrated, and so is a root with its own findings. The rest are averaged over their intervals, unless that too turns
on a far tail.
"""

import itertools
import math
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache
from typing import NamedTuple

import numpy as np

from sepset.errors import TooLargeError
from sepset.inference.hybrid.findings import MixedFindings
from sepset.inference.intervals.cells import product_of
from sepset.inference.intervals.compound import factored
from sepset.inference.intervals.histogram import HEAVY_TAIL, MOST_FAR, MOST_UNSEEN, UNSEEN_TAIL, Moments
from sepset.inference.intervals.monomials import (
    ONE,
    ZERO,
    Monomial,
    Polynomial,
    expanded,
    factor,
    product,
    signs_and_logs,
    substituted,
    total,
)
from sepset.inference.intervals.pieces import Piece, names_in
from sepset.inference.intervals.quadrature import Quadrature
from sepset.inference.intervals.siblings import GAUSS_POINT
from sepset.inference.intervals.spreads import log_densities
from sepset.inference.intervals.stage import Stage
from sepset.model.equations.distributions import LAWS
from sepset.model.equations.evaluation import Rows, law_of
from sepset.model.equations.syntax import NAME, NUMBER, Term, TermError
from sepset.runtime.arrays import Floats

MOST_MONOMIALS, MOST_CASES, MOST_CELLS = 5000, 64, 2**17
ROUNDING = 1e-9  # A variance below this share of the terms that it is the difference of has no digits left.
MOST_MOVE = 0.09  # Of a standard deviation, with half the intervals.
MOST_UNEVEN = 0.2  # A monomial that changes more within the intervals, as a share of its mean size, has a pole.


class _Case(NamedTuple):
    """A variable's equation under some condition, with its noise as a variable unless `_moment` takes it."""

    condition: Polynomial
    term: Term


class _UnknownError(Exception):
    pass


class TailMoments:
    """A mean is held as three numbers: by the fine stage, by the rough one, and with no term cancelling another."""

    def __init__(self, fine: Stage, rough: Stage) -> None:
        self._stages, self._pieces, findings = (fine, rough), fine.problem.pieces, fine.problem.findings
        self._ancestors: dict[str, frozenset[str]] = {}
        for name, piece in self._pieces.items():
            self._ancestors[name] = frozenset(piece.inputs).union(*map(self._ancestors.__getitem__, piece.inputs))
        self._linked = [self._ancestors[name] | {name} for name in (*findings.numbers, *dict(findings.discrete))]
        self._informed = frozenset[str]().union(*self._linked)
        self._places = {name: place for place, name in enumerate(self._pieces)}
        self._noise: dict[str, Term] = {}
        self._known: dict[Monomial, Floats] = {}
        self._cases, self._quadrature, self._joint = cache(self._cases_of), cache(Quadrature), cache(_joint)
        self._is_heavy, self._posterior = cache(self._has_heavy_tail), cache(self._posterior_of)
        self._most = 0

    def of(self, name: str) -> Moments | None:
        """Return a variable's moments, if a heavy tail reaches it and they can be worked out."""
        if not any(map(self._is_heavy, (name, *self._ancestors[name]))):
            return None
        self._most = len(self._known) + MOST_MONOMIALS
        with np.errstate(all="ignore"), suppress(_UnknownError, TooLargeError, TermError, RecursionError):
            if not (self._posterior(name) if name in self._informed else self._cases(name)):
                return None
            squares, means = (self._mean(factor(Term(NAME, value=name), power)) for power in (2, 1))
            mean_move = float(abs(means[0] - means[1]))
            mean = None if math.isnan(means[2]) or mean_move > MOST_MOVE / 3 * means[2] else float(means[0])
            if squares[0] == math.inf:
                return Moments(mean, math.inf, mean_move, math.nan)
            variance, rough_variance, _ = (squares - means**2).tolist()
            if min(variance, rough_variance) > ROUNDING * squares[2]:
                move = abs(variance**0.5 - rough_variance**0.5)
                if move <= MOST_MOVE * variance**0.5:
                    return Moments(mean, variance, mean_move, move)
        return None

    def _has_heavy_tail(self, name: str) -> bool:
        piece, stage = self._pieces[name], self._stages[0]
        if piece.states or name not in stage.cells:
            return False
        if piece.term and any(part.value and part.is_random and law_of(part).per_unit for part in piece.term.walk()):
            return True
        return stage.histogram(name).has_heavy_tail

    def _mean(self, polynomial: Polynomial) -> Floats:
        found = np.zeros(3)
        for monomial, weight in polynomial.items():
            parts = np.array([[weight, weight, abs(weight)], *map(self._mean_of, self._independent(monomial))])
            # An event that cannot happen cancels an infinite loss.
            found += parts.prod(axis=0) if parts[:, 2].all() else 0
        return found

    def _independent(self, monomial: Monomial) -> list[Monomial]:
        """Split a monomial into those that share no ancestor, and that no finding ties together."""
        groups: list[tuple[frozenset[str], Monomial]] = [(names, frozenset()) for names in self._linked]
        for term, power in sorted(monomial, key=repr):
            names = names_in(term)
            groups.append((frozenset(names).union(*self._above(names)), frozenset([(term, power)])))
        found: list[tuple[frozenset[str], Monomial]] = []
        for reach, factors in groups:
            for other in [own for own in found if own[0] & reach]:
                found.remove(other)
                reach, factors = reach | other[0], factors | other[1]
            found.append((reach, factors))
        return [factors for _, factors in found if factors]

    def _above(self, names: Iterable[str]) -> list[frozenset[str]]:
        return [self._ancestors[name] for name in names if name not in self._noise]

    def _mean_of(self, monomial: Monomial) -> Floats:
        if monomial not in self._known:
            if len(self._known) > self._most:
                raise _UnknownError
            self._known[monomial] = self._worked_out(monomial)
        return self._known[monomial]

    def _worked_out(self, monomial: Monomial) -> Floats:
        names = names_in(*(term for term, _ in monomial))
        if names[0] in self._noise:
            mean, size = self._quadrature(self._noise[names[0]]).mean(names[0], monomial)
            return np.array([mean, mean, size])
        if len(names) == 1 and names[0] in self._informed and (posterior := self._posterior(names[0])):
            mean, size = posterior.mean(names[0], monomial)
            if not math.isnan(size):
                return np.array([mean, mean, size])
        latest_first = sorted(names, key=self._places.__getitem__, reverse=True)
        needed = self._informed.union(*self._above(names))
        for name in latest_first:
            if name not in needed and (replaced := self._without(name, monomial)) is not None:
                return self._mean(replaced)
        names = tuple(reversed(latest_first))
        fine, rough = (_mean_over_cells(stage, names, monomial, self._joint) for stage in self._stages)
        return np.array([fine[0], rough[0], fine[1]])

    def _posterior_of(self, name: str) -> Quadrature | None:
        """Return the posterior of a variable with no inputs, if its findings depend on it alone and directly."""
        piece, findings = self._pieces[name], self._stages[0].problem.findings
        if piece.inputs or piece.whole or piece.term is None or piece.term.kind not in LAWS or piece.term.value:
            return None
        children = [own for own in self._pieces.values() if name in own.inputs and own.name in self._informed]
        likelihoods = [own for child in children if (own := _log_likelihood(child, name, findings))]
        if len(likelihoods) < len(children):
            return None
        return Quadrature(piece.term, lambda values: np.sum([own(values) for own in likelihoods], axis=0), piece.breaks)

    def _without(self, name: str, monomial: Monomial) -> Polynomial | None:
        """Return a polynomial with the same mean in which the variable has given way to its equation, if it can."""
        own = [(term, power) for term, power in sorted(monomial, key=repr) if name in names_in(term)]
        found, variable = [], Term(NAME, value=name)
        if len(own) == 1 and own[0][0].kind == "Max" and own[0][0].parts[1].kind == NUMBER and own[0][1] in (1, 2):
            # The excess over a limit is the whole less the part below the limit, which has no upper tail.
            term, power = own[0]
            below = product([{frozenset(): -1.0}, factor(Term("Min", term.parts), power)])
            if term.parts[0] == variable and not self._follows_one_noise(name):
                parts = total([*(expanded(part, power) for part in term.parts), below])
                return product([{monomial.difference(own): 1.0}, parts])
        for condition, term in self._cases(name):
            if term.is_random:
                if own not in ([(variable, 1)], [(variable, 2)]):
                    return None
                value = _moment(term, own[0][1])
            else:
                value = product(expanded(substituted(one, {name: term}), power) for one, power in own)
            if any(len(names_in(one)) > 1 for factors in value for one, _ in factors):
                return None
            found.append(product([condition, value]))
        return product([{monomial.difference(own): 1.0}, total(found)]) if found else None

    def _follows_one_noise(self, name: str) -> bool:
        """Say whether a variable is a function of one draw from a distribution, and of nothing else."""
        cases = self._cases(name)
        if len(cases) != 1 or cases[0].term.is_random or len(names := names_in(cases[0].term)) != 1:
            return False
        return names[0] in self._noise or self._follows_one_noise(names[0])

    def _cases_of(self, name: str) -> list[_Case]:
        """Return the cases of a variable's equation, or none if its intervals must stand for it."""
        piece = self._pieces[name]
        discrete = [one for one in piece.inputs if self._pieces[one].states]
        sizes = [self._pieces[one].states for one in discrete]
        if piece.term is None or piece.states or piece.rounded or math.prod(sizes) > MOST_CASES:
            return []
        found = []
        for states in itertools.product(*map(range, sizes)):
            values = {one: Term(NUMBER, value=float(state)) for one, state in zip(discrete, states, strict=True)}
            holds = product(factor(Term("=", (Term(NAME, value=one), value)), 1) for one, value in values.items())
            found += _branches(_Case(holds, substituted(piece.term, values)))
        cases = [self._with_named_noise(piece, number, case) for number, case in enumerate(found)]
        return [] if None in cases else [case for case in cases if case]

    def _with_named_noise(self, piece: Piece, number: int, case: _Case) -> _Case | None:
        if not case.term.is_random or law_of(case.term).per_unit:
            return case
        if case.term.kind == "Lognormal" and names_in(case.term.parts[1]):
            return case
        scale, noise, shift = factored(case.term, lambda term: bool(names_in(term)))
        if names_in(noise) or law_of(noise).counts or noise.value:
            return None
        name = f"{piece.name} ~{number}"
        self._noise[name] = noise
        term = Term(NAME, value=name)
        term = term if scale is None else Term("*", (scale, term))
        return case._replace(term=term if shift is None else Term("+", (shift, term)))


def _log_likelihood(child: Piece, parent: str, findings: MixedFindings) -> Callable[[Floats], Floats] | None:
    """Return the log likelihood of values of a child's only parent, if the child has one observed number or state."""
    term, local, states = child.term, child.local, [own for name, own in findings.discrete if name == child.name]
    if (
        child.inputs == (parent,)
        and term
        and term.kind in LAWS
        and not child.rounded
        and child.name in findings.numbers
    ):
        value = findings.numbers[child.name]
        return lambda values: log_densities(term, Rows({parent: values}, len(values), lenient=True), value)
    if local and local.parents == (parent,) and len(states) == 1 and isinstance(states[0], str):
        state = local.states.index(states[0])
        return lambda values: np.log(local.probabilities([values])[:, state])
    return None


def _branches(case: _Case) -> list[_Case]:
    """Split a case at each choice among distributions."""
    condition, term = case
    if term.kind != "If" or not term.is_random:
        return [case]
    sides = (product([condition, factor(Term("If", (term.parts[0], *own)), 1)]) for own in ((ONE, ZERO), (ZERO, ONE)))
    return [one for side, option in zip(sides, term.parts[1:], strict=True) for one in _branches(_Case(side, option))]


def _moment(term: Term, power: float) -> Polynomial:
    """Return the mean or the mean square of a lognormal, or of a sum of some number of independent losses."""
    if term.kind == "Lognormal":
        place, spread = term.parts[0], Term("*", (term.parts[1],) * 2)
        return product([expanded(Term("Exp", (place,)), power), expanded(Term("Exp", (spread,)), power**2 / 2)])
    (mean, variance), count = law_of(term).per_unit or (math.nan, math.nan), term.parts[0]
    of_mean = product([{frozenset(): mean**power}, expanded(count, power)])
    return of_mean if power == 1 else total([of_mean, product([{frozenset(): variance}, expanded(count, 1)])])


def _joint(stage: Stage, names: tuple[str, ...]) -> Floats:
    if len(names) == 1:
        return stage.posteriors[names[0]]
    if math.prod(stage.cells[name].size for name in names) > MOST_CELLS:
        raise _UnknownError
    return np.ravel(stage.solver.joints([names])[0])


def _mean_over_cells(
    stage: Stage, names: tuple[str, ...], monomial: Monomial, joint: Callable[[Stage, tuple[str, ...]], Floats]
) -> tuple[float, float]:
    """Return the mean of a monomial and of its size, by two points in each cell; NaN if the cells cannot tell."""
    masses, cells, parts = joint(stage, names), [stage.cells[name] for name in names], []
    for share in (0.5 - GAUSS_POINT / 2, 0.5 + GAUSS_POINT / 2):
        grids = np.meshgrid(*(own.points(np.array([share])).ravel() for own in cells), indexing="ij")
        rows = Rows({name: grid.ravel() for name, grid in zip(names, grids, strict=True)}, len(masses), lenient=True)
        signs, logs = signs_and_logs(monomial, rows)
        parts.append(np.where(masses > 0, signs * np.exp(logs + np.log(masses)), 0) / 2)
    sizes, posteriors = np.abs(parts).sum(axis=0), [stage.posteriors[name] for name in names]
    tails = [np.minimum(np.cumsum(own), np.cumsum(own[::-1])[::-1]) for own in posteriors]
    tails = [np.where(own.is_point, 1, tail) for own, tail in zip(cells, tails, strict=True)]
    far, unseen = (
        sizes @ (1 - product_of([np.where(own > rare, 1.0, 0.0) for own in tails]))
        for rare in (HEAVY_TAIL, UNSEEN_TAIL)
    )
    is_even = np.abs(parts[0] - parts[1]).sum() <= MOST_UNEVEN * sizes.sum()
    if not (is_even and unseen <= MOST_UNSEEN * sizes.sum() and far <= MOST_FAR * sizes.sum()):
        return math.nan, math.nan
    return float(np.sum(parts)), float(sizes.sum())
