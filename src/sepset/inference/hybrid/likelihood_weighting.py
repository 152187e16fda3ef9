"""Likelihood weighting for any network with continuous variables.

Each unobserved variable is drawn given its parents, and the sample is weighed by the probability or density of each
finding e given its parents:

    w = Π_e p(e | parents of e)        E[f | findings] ≈ Σ w f / Σ w

Fung and Chang (1989), "Weighing and integrating evidence for stochastic simulation in Bayesian networks".

>>> import sepset as ss
>>> net = ss.Network({"X": ss.Gaussian(0, 1), "Y": ss.Gaussian(0, 1, {"X": 1})})
>>> round(net.given({"Y": 3}, method="likelihood-weighting")["X"].mean, 1)
1.5
"""

import math
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np

from sepset.engine.interface import Accuracy, Estimate, checked_seed
from sepset.engine.stopping import FEWEST_EFFECTIVE, NEAR, SAMPLES, Limits
from sepset.errors import QueryError, TooLargeError, amount, listing
from sepset.inference.hybrid.conditional_gaussian import ConditionalGaussian
from sepset.inference.hybrid.draws import Draws, Sampler
from sepset.inference.hybrid.findings import MixedFindings
from sepset.inference.hybrid.posteriors import ContinuousJoint, GaussianMixture
from sepset.inference.hybrid.sampled import (
    SampledMarginal,
    far_tail_remark,
    sampled_joint,
    sampled_probability,
    sampled_shares,
    statement_holds,
    statement_tree,
)
from sepset.inference.posteriors import Joint, Marginal, Marginals, approximation
from sepset.inference.solver import Names, Solver, notice_if_unreliable
from sepset.model.distributions.distribution import Column
from sepset.model.evidence import Pairs, describe, named_clash
from sepset.model.statements import Wording, comparisons
from sepset.runtime.arrays import Floats
from sepset.runtime.executors import ExecutorLike, running_on
from sepset.runtime.progress import progress

if TYPE_CHECKING:
    from sepset.model.network import Network

CHUNK = 2**14
MOST_KEPT = 2**27
"""Draws are kept, for quantiles and later questions. This many numbers fill 1 GiB."""
UNSEEN = 0.1  # A finding is suspect if one draw could have added this share to its probability.
SCOUTS = 2**11
LEEWAY = 3  # Standard errors, for the scouts and for the run.
ADVICE = "Draw more samples, or discretise the model."


class Run:
    """The draws that count, with weights that sum to 1."""

    def __init__(self, sampler: Sampler, chunks: list[Draws]) -> None:
        self.count = sum(chunk.made for chunk in chunks)
        self.densities = min(chunk.densities for chunk in chunks if len(chunk.logs))
        self._chunks = [chunk for chunk in chunks if len(chunk.logs) and chunk.densities == self.densities]
        logs = np.concatenate([chunk.logs for chunk in self._chunks])
        weights = np.exp(logs - logs.max())
        self.log_mean = float(logs.max() + math.log(weights.sum() / self.count))
        self.weights: Floats = self._believing(weights / weights.sum(), sampler)
        self.effective = 1 / float(np.square(self.weights).sum())

    def column(self, variable: int) -> Column:
        return np.concatenate([chunk.columns[variable] for chunk in self._chunks])

    def _believing(self, weights: Floats, sampler: Sampler) -> Floats:
        """Rescale the weights, for one Belief after another, until all of them hold."""
        beliefs = [(self.column(variable), belief) for variable, belief in sampler.beliefs]
        for _ in range(1000):
            miss = 0.0
            for states, belief in beliefs:
                shares = np.bincount(states, weights, len(belief))
                miss = max(miss, np.abs(shares - belief).max())
                weights = weights * (belief / np.where(shares > 0, shares, 1))[states]
            if miss < 1e-9:
                return weights
        names = listing(dict.fromkeys(sampler.network.variables[variable] for variable, _ in sampler.beliefs))
        raise QueryError(f"The samples cannot meet the Belief on {names}, which is unlikely or impossible. {ADVICE}")


@dataclass(eq=False, repr=False)
class LikelihoodWeighting(Solver):
    """Draws each variable given its parents, and weighs the sample by the findings.

    It stops at `samples`, after `seconds`, or when no standard error is above `precision`, whichever is first.
    The error of a mean counts in standard deviations of its variable.
    """

    model: "Network"
    samples: int | None = None
    seconds: float | None = None
    precision: float | None = None
    seed: int | None = 0
    executor: ExecutorLike = None

    def __post_init__(self) -> None:
        network, samples = self.model, self.samples
        self._by_kind = MixedFindings(network, self.findings)
        self._limits = Limits("samples", samples, self.seconds, self.precision, SAMPLES)
        self._seed = checked_seed(self.seed)
        self._sampler, self._room = Sampler(network, self._by_kind), MOST_KEPT // (len(network.variables) + 4)
        if (samples or 0) > self._room and self.seconds is None and self.precision is None:
            raise TooLargeError(
                f"Samples with continuous variables are kept, and 1 GiB holds {amount(self._room)} of this network's. "
                "Ask for no more than that.",
                float(samples or 0) * len(network.variables),
            )
        self._known: dict[str, Any] = {}

    def marginals(self, names: Names | None) -> Marginals:
        run, wanted = self._result[0], self.model.variables if names is None else names
        self._known.update({name: self._marginal(run, name) for name in wanted if name not in self._known})
        return Marginals({name: self._known[name] for name in wanted})

    def log_partition(self) -> float:
        if self._sampler.beliefs:
            raise QueryError("This method cannot weigh evidence that includes a Belief.")
        run = self._result[0]
        return approximation(Estimate(run.log_mean, math.sqrt(max(1 / run.effective - 1 / run.count, 0))))

    def probability(self, statement: Wording) -> float:
        tree = statement_tree(self.model, statement)
        columns = {leaf.variable: self._column(leaf.variable) for leaf in comparisons(tree)}
        return sampled_probability(statement_holds(self.model, tree, columns), self._result[0].weights)

    def joints(self, groups: Sequence[Names]) -> list[Joint | ContinuousJoint]:
        weights = self._result[0].weights
        shares = partial(sampled_shares, weights=weights)
        return [
            sampled_joint(self.model, {name: self._column(name) for name in own}, weights, shares) for own in groups
        ]

    def accuracy(self) -> Accuracy:
        return self._result[1]

    @cached_property
    def _result(self) -> tuple[Run, Accuracy]:
        """The run, and how far it can be trusted."""
        if self._contradict(self.findings):
            raise named_clash(self.findings, self._contradict)
        chunks = self._draw()
        if not any(len(chunk.logs) for chunk in chunks):
            raise self._none_agreed(chunks)
        run, warnings = Run(self._sampler, chunks), []
        if run.effective < FEWEST_EFFECTIVE - 1e-9:
            warnings.append(f"The {run.count:,} samples are worth only {run.effective:.3g}. {ADVICE}")
        elif unmet := self._unmet(chunks):
            warnings.append(f"No sample came upon the rare values that would best explain {listing(unmet)}. {ADVICE}")
        elif self._outweighed(run):
            warnings.append(
                f"Combinations of states that are too rare to be drawn explain the findings better. {ADVICE}"
            )
        elif doubtful := self._resting_on_few_draws(run):
            warnings.append(far_tail_remark(doubtful))
        remarks = (*warnings, *self._limits.shortfall(self._largest_error(run) if self._limits.precision else 0))
        accuracy = Accuracy(not remarks, remarks, {"samples": run.count, "effective_sample_size": run.effective})
        notice_if_unreliable(accuracy)
        return run, accuracy

    def _contradict(self, pairs: Pairs) -> bool:
        """Say whether the findings on some one variable rule each other out."""
        if len(dict(pairs)) == len(pairs):
            return False
        findings = MixedFindings(self.model, pairs)
        return findings.twice or not all(own.any() for own in Sampler(self.model, findings).weights.values())

    def _draw(self) -> list[Draws]:
        limits, deadline, chunks = self._limits, self._limits.deadline(), []
        most = min(limits.most(16 * len(self.model.variables)), self._room)
        sampler, seed = self._sampler, self._seed

        def chunk(first: int) -> Draws:
            return sampler.draw(seed, first, min(CHUNK, most - first))

        with running_on(self.executor) as executor, progress("Sampling", limits.count) as advance:
            for done in executor.map(chunk, range(0, most, CHUNK)):
                chunks.append(done)
                advance(done.made)
                if time.monotonic() > deadline:
                    break
                if limits.precision and len(chunks).bit_count() == 1 and any(len(own.logs) for own in chunks):
                    run = Run(self._sampler, chunks)  # Looking only at each doubling keeps the work linear.
                    if run.effective >= FEWEST_EFFECTIVE and self._largest_error(run) <= limits.precision:
                        break
        return chunks

    def _largest_error(self, run: Run) -> float:
        errors = [0.0]
        for name in self.model.variables:
            if isinstance(found := self._marginal(run, name), Marginal):
                errors += (found.standard_errors or {}).values()
            elif found.variance:
                errors.append(found.standard_errors["mean"] / found.sd)
        return max(errors)

    def _resting_on_few_draws(self, run: Run) -> list[str]:
        """Return the numbers whose moments turn on a far tail, which only an evaluated node can bring about."""
        names = [name for name in self.model.continuous if name not in self._by_kind.numbers]
        return [name for name in names if self.model.has_evaluated_nodes and self._marginal(run, name).has_doubtful_sd]

    def _unmet(self, chunks: list[Draws]) -> list[str]:
        """Return the findings that may owe much of their probability to parents' values that were never drawn."""
        sums, bests, peaks = np.array([chunk.likelihoods for chunk in chunks]).transpose(1, 0, 2)
        ceilings = peaks.max(axis=0)
        suspect = (ceilings > 2 * bests.max(axis=0)) & (ceilings > UNSEEN * sums.sum(axis=0))
        observed = set(self._sampler.observed)
        return [
            self.model.variables[variable]
            for variable, is_suspect in zip(self._sampler.observed, suspect, strict=True)
            if is_suspect and not observed.issuperset(self.model.dag.parent_ids[variable])
        ]

    def _outweighed(self, run: Run) -> bool:
        """Say whether draws that favour rare states show the findings to be likelier than the run found them."""
        if self._sampler.rarest() * run.count >= FEWEST_EFFECTIVE:
            return False
        scout = Sampler(self.model, self._by_kind, scouting=True)
        try:
            draws = scout.draw(self._seed, run.count, SCOUTS)
        except QueryError:  # Some rare state cannot be weighed at all.
            return True
        if not len(draws.logs) or draws.densities != run.densities:
            return len(draws.logs) > 0 and draws.densities < run.densities
        top = max(draws.logs.max(), run.log_mean)
        weights = np.pad(np.exp(draws.logs - top), (0, SCOUTS - len(draws.logs)))
        least = weights.mean() - LEEWAY * weights.std() / math.sqrt(SCOUTS)
        return bool(least > math.exp(run.log_mean - top) * (1 + NEAR + LEEWAY / math.sqrt(run.effective)))

    def _none_agreed(self, chunks: list[Draws]) -> QueryError:
        with suppress(QueryError, TooLargeError):
            ConditionalGaussian(self.model, self.findings).log_partition()  # It names impossible findings, if it can.
        spoilers = tuple(pair for pair in self.findings if pair[0] == chunks[0].spoiler)
        advice = ADVICE
        if spoilers[0][0] in self._by_kind.numbers:
            advice = "If its equation has no noise of its own, no sample can: add some, or discretise the model."
        return QueryError(
            f"None of the {sum(chunk.made for chunk in chunks):,} samples agreed with {describe(spoilers)}, "
            f"which is rare or impossible. {advice}"
        )

    def _marginal(self, run: Run, name: str) -> Any:
        if name in self._by_kind.numbers:
            return GaussianMixture(name, self._by_kind.numbers[name], 0.0)
        variable = self.model.index(name)
        column = run.column(variable)
        if self.model.is_continuous(name):
            return SampledMarginal(name, column, run.weights)
        shares = sampled_shares(column, len(self.model.states(name)), run.weights)
        is_open = variable not in self._sampler.states and len(shares.values) > 1
        return Marginal(self.model.place(name), shares._replace(standard_errors=shares.standard_errors * is_open))

    def _column(self, name: str) -> Column:
        run = self._result[0]
        if name in self._by_kind.numbers:
            return np.full(len(run.weights), self._by_kind.numbers[name])
        return run.column(self.model.index(name))
