"""Expected counts over sequences, for learning: planned once, and run again as the numbers change."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from sepset.engine.temporal import kalman
from sepset.engine.temporal.rows import WHOLE_SEQUENCE, ImpossibleRow
from sepset.model.distributions.distribution import Column
from sepset.runtime.arrays import Floats
from sepset.temporal.exact import MOST_PLANS
from sepset.temporal.linear import linear_part
from sepset.temporal.parts import Parts, Version, split, versions
from sepset.temporal.sequences import Pattern, Sequences, known
from sepset.temporal.tabular import Tabular
from sepset.temporal.template_network import TemplateNetwork


class Counted(NamedTuple):
    """What the data say under one set of numbers."""

    log_likelihood: float
    counts: dict[Version, Any]
    """For a discrete node [configuration, state]; for a wide one, a list with an array for each link."""
    weights: dict[Version, Floats]
    """For a node that takes numbers, the posterior of its discrete parents: [configuration, step]."""
    outputs: Floats = np.zeros((0, 0))
    """The engine's posteriors, for `ExpectedCounts.completions`."""


def _plan(model: TemplateNetwork, pattern: Pattern) -> tuple[Parts, Tabular]:
    everything = [name for name in model.variables if name not in (*model.continuous, *model.template.final)]
    parts = split(model, pattern, everything)
    return parts, Tabular(model, pattern, parts, (), counting=True)


class ExpectedCounts:
    """Call it with any model that has the structure of the first. Hidden continuous variables get no statistics."""

    def __init__(self, model: TemplateNetwork, sequences: Sequences) -> None:
        self.sequences, pattern = sequences, sequences.pattern
        self._parts, self._tabular = model.template.plans.fetch((pattern,), lambda: _plan(model, pattern), MOST_PLANS)

    def __call__(self, model: TemplateNetwork) -> Counted:
        tabular, rows, engine = self._tabular, self.sequences.rows, self._tabular.engine
        tables = tabular.tables(model)
        numbers = tabular.with_streams(model, engine.numbers(tables), rows)
        flat = np.zeros(len(numbers.tables))
        try:
            outputs, log_weights = engine.posteriors(numbers, rows, WHOLE_SEQUENCE, counts=flat)
            if self._parts.linear:
                linear = linear_part(model, self.sequences.pattern, self._parts.linear, ())
                log_weights += kalman.posteriors(linear, rows, 0).log_weights
        except ImpossibleRow as failure:
            raise self.sequences.impossible(failure.row) from None
        counts = {}
        for key, own in tabular.numbered.items():
            found = [engine.shelf.counted(flat, number, tables[number]) for number in own]
            counts[key] = found if len(found) > 1 else found[0]
        weights = {key: self._weights(model, key, outputs) for key in tabular.streamed}
        return Counted(float(log_weights.sum()), counts, weights, outputs)

    def completions(
        self, model: "TemplateNetwork", key: Version, outputs: Floats
    ) -> Iterator[tuple[list[Column], Floats]]:
        """Yield the columns of a family that takes numbers, in each state of its hidden members, with their weights."""
        tabular, rows = self._tabular, self.sequences.rows
        served = tabular.served(model, key, rows)
        for cell, family in enumerate(tabular.families(model, key, rows, served), tabular.streamed[key].sink):
            seen = known(family[-1])
            yield [column[seen] for column in family], outputs[cell, served[seen]]

    def _weights(self, model: TemplateNetwork, key: Version, outputs: Floats) -> Floats:
        tabular, rows, node = self._tabular, self.sequences.rows, versions(model, key[0])[key[1]]
        served, weights = tabular.served(model, key, rows), np.zeros((node.configurations, len(rows.ages)))
        for cell, family in enumerate(tabular.families(model, key, rows, served), tabular.streamed[key].sink):
            weights[node.row_numbers(family[:-1]), served] += outputs[cell, served]
        return weights
