"""Rows of probabilities under Dirichlet priors, end to end in one vector."""

import numpy as np

from sepset.engine.factors import starts
from sepset.runtime.arrays import Floats, Ints

SMALLEST = 1e-100  # A drawn probability is never zero, which would rule a row out for good.


class DirichletRows:
    """Rows of `widths` cells, each cell with `pseudo_counts`. Statistics are counts, laid out likewise."""

    def __init__(self, widths: Ints, pseudo_counts: Floats) -> None:
        self.widths, self.pseudo_counts, self.firsts = widths, pseudo_counts, starts(widths)[:-1]
        self.uniform: Floats = np.repeat(1 / widths, widths)
        self.free_parameters = len(pseudo_counts) - len(widths)

    def totals(self, counts: Floats) -> Floats:
        """Return, for each cell, the sum of its row."""
        return np.add.reduceat(counts, self.firsts, axis=-1).repeat(self.widths, axis=-1)

    def normalised(self, counts: Floats) -> Floats:
        """Return `counts` as probabilities. A row of zeros becomes uniform."""
        totals = self.totals(counts)
        return np.divide(counts, totals, out=self.uniform.copy(), where=totals > 0)

    def maximise(self, statistics: Floats) -> Floats:
        return self.normalised(statistics + self.pseudo_counts)

    def log_prior(self, parameters: Floats) -> float:
        return log_likelihood(self.pseudo_counts, parameters) if np.count_nonzero(self.pseudo_counts) else 0.0

    def unconstrained(self, parameters: Floats) -> Floats:
        return np.sqrt(parameters)  # Unlike logarithms, roots give no weight to cells that are dying out.

    def constrained(self, coordinates: Floats) -> Floats:
        return self.normalised(np.square(coordinates))

    def softmax(self, logs: Floats) -> Floats:
        """Return the probabilities whose logarithms are `logs`, but for a constant in each row."""
        peaks = np.repeat(np.maximum.reduceat(logs, self.firsts, axis=-1), self.widths, axis=-1)
        values = np.maximum(np.exp(logs - peaks), SMALLEST)
        return values / self.totals(values)  # type: ignore[no-any-return]

    def drawn(self, counts: Floats, rng: np.random.Generator) -> Floats:
        """Return a draw from the Dirichlet distributions with these counts, however small they are."""
        with np.errstate(over="ignore"):
            shrunk = rng.standard_exponential(len(counts)) / np.maximum(counts, SMALLEST)
        return self.softmax(np.log(rng.standard_gamma(counts + 1)) - shrunk)

    def log_marginal(self, counts: Floats, pseudo_counts: Floats) -> Floats:
        """Return the log probability of complete rows with `counts[..., cell]`, under the prior `pseudo_counts`."""
        return self.row_log_marginals(counts, pseudo_counts).sum(axis=-1)  # type: ignore[no-any-return]

    def row_log_marginals(self, counts: Floats, pseudo_counts: Floats) -> Floats:
        """Return [..., row]: each row's part of `log_marginal`."""
        from scipy.special import gammaln

        def terms(real: Floats, prior: Floats) -> Floats:
            prior = np.maximum(prior, 1e-300)
            return gammaln(real + prior) - gammaln(prior)  # type: ignore[no-any-return]

        rows = np.add.reduceat(counts, self.firsts, axis=-1), np.add.reduceat(pseudo_counts, self.firsts)
        return np.add.reduceat(terms(counts, pseudo_counts), self.firsts, axis=-1) - terms(*rows)


def log_likelihood(counts: Floats, probabilities: Floats) -> float:
    """Return the log probability of complete rows with these counts."""
    seen = counts > 0
    with np.errstate(divide="ignore"):
        return float((counts[seen] * np.log(probabilities[seen])).sum())
