"""The parts of a dynamic network's parameters. They are the static ones, which also gather their sums over steps."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import combinations_with_replacement

import numpy as np

from sepset.engine.temporal.hmm import SMALL
from sepset.learning.em.gaussian_part import GaussianPart
from sepset.learning.em.guidance import Guidance
from sepset.learning.em.mixed_layout import Estimator
from sepset.learning.em.parts import Span
from sepset.learning.em.table_part import TablePart
from sepset.learning.expert.scales import Units, hidden_units
from sepset.learning.parameters.dirichlet import PseudoCounts
from sepset.learning.parameters.normal_wishart import BGe, standardised_prior
from sepset.learning.parameters.regression import Regressor
from sepset.learning.statistics.moments import Moments
from sepset.model.distributions.distribution import Distribution
from sepset.model.distributions.gaussian import Gaussian
from sepset.model.distributions.noisy import NoisyMax
from sepset.model.distributions.table import Table
from sepset.model.immutable import replaced
from sepset.runtime.arrays import Floats, frozen
from sepset.temporal.counts import Counted
from sepset.temporal.learning.noisy import outcome_counts
from sepset.temporal.learning.smoothing import Smoothed
from sepset.temporal.linear import Lagged
from sepset.temporal.parts import Version, versions
from sepset.temporal.sequences import Sequences
from sepset.temporal.tabular import Tabular
from sepset.temporal.template import Template
from sepset.temporal.template_network import TemplateNetwork


class StepTables(TablePart):
    """The discrete distributions `keys`, which all take over at `step`."""

    def __init__(
        self,
        model: TemplateNetwork,
        step: int,
        keys: Sequence[Version],
        pseudo_counts: PseudoCounts,
        tied: Sequence[Sequence[str]],
    ) -> None:
        self.keys, self._template, self._window = keys, model.template, model.window(step)
        states = {name: node.states for name, node in self._window.distributions.items()}
        parents = {name: self._window.parents(name) for name, _ in keys}
        kept = [name for name in parents if not isinstance(self._window.distribution(name), Table)]
        super().__init__(states, parents, pseudo_counts, self._window, [own for own in tied if own[0] in parents], kept)
        self._nodes = self._window.distributions

    def spans(self) -> Iterator[Span]:
        return _by_variable(self._template, super().spans())

    def distributions(self, parameters: Floats) -> Iterator[Distribution]:
        """Yield a distribution for each key."""
        raised = frozen(np.maximum(parameters, SMALL * (parameters > 0)))  # Less would need slower, careful loops.
        for name, _ in self.keys:
            if name in self.kept:
                yield self.distribution(name, parameters)
            else:  # The rows need no second check.
                yield replaced(self._nodes[name], _values=self.rows(name, raised))

    def add(self, model: TemplateNetwork, counted: Counted, smoothed: Smoothed, statistics: Floats) -> None:
        """Add what the E step found under `model`."""
        for name, version in self.keys:
            node, counts = versions(model, name)[version], counted.counts[name, version]
            if name in self.kept and isinstance(node, NoisyMax):
                for table, rows in zip(self.tables[name], outcome_counts(node, counts), strict=True):
                    statistics[table.place] += rows.reshape(len(table.fitted), -1)[table.fitted].ravel()
            else:
                statistics[self.tables[name][0].place] += counts.ravel()


class Design:
    """The columns of one Gaussian's family at the steps it serves. The Kalman smoother completes those of `linear`."""

    def __init__(
        self,
        model: TemplateNetwork,
        key: Version,
        sequences: Sequences,
        linear: Collection[str],
        estimator: Estimator,
        guidance: Guidance | None,
    ) -> None:
        (name, version), pattern, rows = key, sequences.pattern, sequences.rows
        node, self.key = versions(model, name)[version], key
        family = {member: model.template.source(member) for member in (*node.parents, name)}
        numbers = dict(zip(pattern.numeric, rows.numbers, strict=True))
        states = [versions(model, source)[0].states for source, _ in family.values()]
        self._members = [member for member in family.values() if model.is_continuous(member[0])]
        spreads = [_spread(source, numbers, guidance) for source, _ in self._members]
        units = Moments.of(list(family), states, np.zeros((len(family) - len(spreads), 2), np.int16), spreads, None)
        wishart = standardised_prior(estimator.prior, units.scales) if isinstance(estimator.prior, BGe) else None
        self.regressor = Regressor(units, len(node.parents), range(len(node.parents)), wishart, estimator.mode)
        self.given, self.is_hidden = node.as_gaussian(), name not in numbers or np.isnan(numbers[name]).all()
        served = Tabular.served(model, key, rows)
        if name not in linear:  # Where a reading without children is missing, it says nothing.
            served = served[~np.isnan(numbers[name][served])]

        unsure = [(source, lag) for source, lag in self._members if source in linear and source not in pattern.complete]
        self.pairs: list[tuple[Lagged, Lagged]] = list(combinations_with_replacement(unsure, 2))
        """Those whose covariances the smoother must find."""
        self.served, self._columns = served, np.ones((len(self._members) + 1, len(served)))
        for place, (source, lag) in enumerate(self._members):
            if (source, lag) not in unsure:
                self._fill(place, numbers[source][served - lag])
        self._weights = None
        if name in linear:
            codes = dict(zip(pattern.discrete, rows.codes, strict=True))
            switches = [codes[source][served - lag] for source, lag in family.values() if source in codes]
            picked = np.ravel_multi_index(switches, self.regressor.shape) if switches else np.zeros(len(served))
            self._weights = np.equal.outer(np.arange(node.configurations), picked)

    def add(self, counted: Counted, smoothed: Smoothed, sums: Floats) -> None:
        """Add the sums of products of 1, the continuous parents and the child, for each configuration."""
        served, columns, scales, weights = self.served, self._columns, self.regressor.scales, self._weights
        for member in (one for one, other in self.pairs if one == other):
            self._fill(self._members.index(member), smoothed.means[member][served])
        if weights is None:
            weights = counted.weights[self.key]
            weights = weights if weights.shape[1] == len(served) else weights.take(served, 1)
        for one, other in combinations_with_replacement(range(len(columns)), 2):
            products, pair = columns[one] * columns[other], (self._members[one - 1], self._members[other - 1])
            if one and pair in self.pairs:
                products += smoothed.covariances[pair][served] / (scales[one - 1] * scales[other - 1])
            sums[:, one, other] += weights @ products

    def _fill(self, place: int, values: Floats) -> None:
        self._columns[place + 1] = (values - self.regressor.shifts[place]) / self.regressor.scales[place]


class StepRegressions(GaussianPart):
    """One Gaussian distribution, or several that are tied."""

    def __init__(self, model: TemplateNetwork, designs: Sequence[Design], guidance: Guidance | None) -> None:
        self.designs, self.keys, self._template = designs, [design.key for design in designs], model.template
        steps = sum(len(design.served) for design in designs)
        if guidance is not None:
            for design in designs:
                guidance.guide(design.regressor, design.given, steps, design.key[1])
        super().__init__([design.regressor for design in designs], [design.given for design in designs])
        unseen = all(design.is_hidden for design in designs)
        self._intercepts_only = unseen and self.leader.prior is None and steps <= len(self.leader.columns)

    def spans(self) -> Iterator[Span]:
        return _by_variable(self._template, super().spans())

    def maximise(self, statistics: Floats) -> Floats:
        """With too few cases for a variance, and no column to borrow one from, only the intercepts are fitted."""
        if not self._intercepts_only:
            return super().maximise(statistics)
        regressions, (counts, means, *_) = self.regressions(self.given()), self.pooled(statistics)
        used = (counts > 0) & ~self.leader.held[:, 0]
        regressions[used, 0] = means[used, -1] - (means[used, :-1] * regressions[used, 2:]).sum(axis=1)
        return self.parameters(regressions)

    def add(self, model: TemplateNetwork, counted: Counted, smoothed: Smoothed, statistics: Floats) -> None:
        """Add what the E step found under `model`."""
        for design, sums in zip(self.designs, self.sums(statistics), strict=True):
            design.add(counted, smoothed, sums)


def _by_variable(template: Template[Distribution], spans: Iterable[Span]) -> Iterator[Span]:
    """Name the parents in each span by their variables, at whatever lag."""
    for span in spans:
        members, axes = (tuple(template.source(name)[0] for name in names) for names in (span.members, span.axes))
        yield Span(members, axes, span.cells)


def blank(states: Sequence[str], parents: Sequence[str], parent_states: Sequence[Sequence[str]]) -> Distribution:
    """Return a distribution that ignores its parents: uniform, or standard normal if there are no states."""
    if not states:
        return Gaussian(0, 1, {one: 0 for one, own in zip(parents, parent_states, strict=True) if not own}, parents)
    return Table(states, np.broadcast_to(1 / len(states), (*map(len, parent_states), len(states))), parents)


def _spread(name: str, numbers: Mapping[str, Floats], guidance: Guidance | None) -> Floats:
    """Return two numbers with the mean and variance of a variable, which set the units of its regressions."""
    if guidance is not None and name in guidance.hidden:
        seen = {one: _units(column) for one, column in numbers.items() if not np.isnan(column).all()}
        mean, deviation = hidden_units(guidance.families, guidance.held, name, seen)
    else:
        mean, deviation = _units(numbers.get(name, np.zeros(0)))
    return np.array([mean - deviation, mean + deviation])


def _units(column: Floats) -> Units:
    if not len(seen := column[~np.isnan(column)]):
        return 0.0, 1.0
    return seen.mean(), seen.std() if seen.min() < seen.max() else abs(seen[0]) or 1.0
