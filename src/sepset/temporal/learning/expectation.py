"""The E step over sequences. For a hidden Markov model, EM with this step is the Baum-Welch algorithm."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from sepset.errors import ImpossibleEvidenceError
from sepset.learning.em.driver import Step
from sepset.learning.em.em import Nodes, Point
from sepset.learning.em.parts import Joined
from sepset.learning.parameters.weighted_rows import FamilyRows, NodeFitter
from sepset.model.distributions.distribution import Distribution
from sepset.model.immutable import replaced
from sepset.runtime.arrays import Floats
from sepset.temporal.counts import ExpectedCounts
from sepset.temporal.learning.gaussian_chain import GaussianChain
from sepset.temporal.learning.parts import StepRegressions, StepTables
from sepset.temporal.learning.smoothing import Smoothed, smoothed
from sepset.temporal.parts import Version, versions
from sepset.temporal.sequences import Sequences
from sepset.temporal.template_network import Net, TemplateNetwork


class SequenceStep(Step):
    """From parameters to expected statistics, added up over all the steps that share a distribution.

    Each group in `self_fitting` is the keys of tied nodes that take numbers and fit themselves.
    """

    layout: Joined[StepTables | StepRegressions]

    def __init__(
        self,
        model: TemplateNetwork,
        sequences: Sequences,
        parts: Sequence[StepTables | StepRegressions],
        self_fitting: Sequence[Sequence[Version]],
        linear: Sequence[str],
        has_hidden: bool,
    ) -> None:
        self._model, self._sequences, self._linear, self.groups = model, sequences, linear, self_fitting
        self.layout, self.expect, self.cases = Joined(parts), self._expect, sequences.table.rows
        self.has_hidden, self.has_given = has_hidden, True
        self.node_keys = [key for group in self_fitting for key in group]
        self.nodes = [versions(model, name)[version] for name, version in self.node_keys]
        self.layout.free_parameters += sum(versions(model, name)[at].free_parameters for (name, at), *_ in self_fitting)
        self._count, self._shortcut = ExpectedCounts(model, sequences), GaussianChain.of(model, sequences)
        designs = [design for part in parts if isinstance(part, StepRegressions) for design in part.designs]
        self._pairs = list(dict.fromkeys(pair for design in designs for pair in design.pairs))
        self._failure = ImpossibleEvidenceError("The sequences are impossible.")

    def refit(self, parameters: Floats, nodes: Nodes, fit: NodeFitter = FamilyRows.fitted_together) -> Nodes:
        model, fitted = draft(self._model, self._distributions(parameters, nodes)), []
        try:
            outputs = self._count(model).outputs
        except ImpossibleEvidenceError:  # The E step will say so.
            return nodes
        for keys in self.groups:
            rows = [FamilyRows(*one) for key in keys for one in self._count.completions(model, key, outputs)]
            fitted += fit(FamilyRows.joined(rows), [versions(model, name)[at] for name, at in keys])
        return fitted

    def impossible(self, parameters: Floats) -> ImpossibleEvidenceError:
        return ImpossibleEvidenceError(
            f"{self._failure.cause} (It is a fixed distribution that rules it out or, in plain EM, a starting one.)",
            self._failure.variables,
        )

    def fitted(self, point: Point) -> dict[Version, Distribution]:
        """Return the distributions at which EM ended."""
        found = self._distributions(point.parameters, point.nodes)
        for (part, own), sums in zip(self.layout.split(point.parameters), self.layout.statistic_places, strict=True):
            if isinstance(part, StepTables):
                found |= {
                    key: part.fitted(key[0], own, point.statistics[sums]) for key in part.keys if key[0] in part.kept
                }
        return found

    def _expect(self, parameters: Floats, *nodes: Distribution) -> tuple[Floats, float]:
        model = draft(self._model, self._distributions(parameters, nodes))
        statistics = np.zeros(self.layout.statistic_size)
        try:
            counted = (self._shortcut and self._shortcut(model)) or self._count(model)
        except ImpossibleEvidenceError as failure:
            self._failure = failure
            return statistics, -math.inf
        hidden = smoothed(model, self._sequences, self._linear, self._pairs) if self._pairs else Smoothed({}, {})
        for part, own in self.layout.split_statistics(statistics):
            part.add(model, counted, hidden, own)
        return statistics, counted.log_likelihood

    def _distributions(self, parameters: Floats, nodes: Nodes) -> dict[Version, Distribution]:
        found = dict(zip(self.node_keys, nodes, strict=True))
        for part, own in self.layout.split(parameters):
            found.update(zip(part.keys, part.distributions(own), strict=True))
        return found


def draft(model: Net, nodes: Mapping[Version, Distribution]) -> Net:
    """Swap distributions for others with the same parents, in the template only. `finished` makes the model whole."""
    template = model.template.copy()
    for (name, version), node in nodes.items():
        bound = node.bind(name, versions(model, name)[version].parent_states or ())
        if own := template.versions.get(name):
            template.versions[name] = (*own[:version], bound, *own[version + 1 :])
        else:
            template.static[name] = bound
    return replaced(model, template=template)


def finished(model: Net, report: object = None) -> Net:
    """Return a draft as a checked model."""
    return type(model)(
        model.first,
        model.later,
        static=model.static,
        final=model.final,
        steps=model.steps,
        annotations=model.annotations,
        cuts=model.cuts,
        report=report,
    )
