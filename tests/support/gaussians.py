"""Random networks with Gaussian nodes, and their posteriors by listing every discrete configuration.

The reference conditions a dense covariance matrix in exact fractions, so it has no rounding to share with the engine.
"""

import itertools
import math
from fractions import Fraction

import numpy as np

import sepset as ss


def random_mixed(seed, discrete=3, continuous=6, rigid=0.0, max_parents=3):
    """Return a network in shuffled order. A share `rigid` of its variances are zero; all numbers are dyadic."""
    random = np.random.default_rng(seed)
    nodes = {}

    def some(prefix, count, most):
        return [f"{prefix}{n}" for n in random.permutation(count)[: random.integers(most + 1)]]

    def configurations(parents):
        return math.prod(len(nodes[parent].states) for parent in parents)

    for n in range(discrete):
        parents, size = some("D", n, 2), random.integers(2, 4)
        nodes[f"D{n}"] = ss.Table(list("abc"[:size]), random.dirichlet(np.ones(size), configurations(parents)), parents)
    for n in range(continuous):
        switches = some("D", discrete, 2)
        count = configurations(switches)
        slopes = {parent: random.integers(-6, 7, count) / 4 for parent in some("X", n, max_parents)}
        variances = random.integers(1, 9, count) / 4 * (random.random(count) >= rigid)
        nodes[f"X{n}"] = ss.Gaussian(random.integers(-8, 9, count) / 4, variances, slopes, switches)
    return ss.Network({name: nodes[name] for name in random.permutation(list(nodes)).tolist()})


def exact_draw(network, seed):
    """Return a possible value of every variable, with no rounding in deterministic relations."""
    random, values = np.random.default_rng(seed), {}
    for name in in_order(network):
        local = network.distribution(name)
        row = _row(network, local, values)
        if local.states:
            values[name] = str(random.choice(local.states, p=local.rows[row]))
        else:
            mean = local.intercepts[row] + sum(slope[row] * values[parent] for parent, slope in local.slopes.items())
            values[name] = float(mean + (local.variances[row] > 0) * random.integers(-64, 65) / 32)
    return values


def in_order(network):
    return [network.variables[number] for number in network.dag.order_ids]


def _row(network, local, states):
    row = 0
    for parent in local.discrete_parents:
        row = row * len(network.states(parent)) + network.states(parent).index(states[parent])
    return row


class Listed:
    """The posterior as a list of (states, weight, means, covariance), over `names`, the continuous variables."""

    def __init__(self, network, findings):
        self.names = [name for name in in_order(network) if network.is_continuous(name)]
        discrete = [name for name in network.variables if not network.is_continuous(name)]
        choices = [[findings[name]] if name in findings else network.states(name) for name in discrete]
        found = []
        for chosen in itertools.product(*choices):
            states = dict(zip(discrete, chosen, strict=True))
            prior = math.prod(
                network.distribution(name).rows[_row(network, network.distribution(name), states)][
                    network.states(name).index(state)
                ]
                for name, state in states.items()
            )
            if prior and (posterior := self._condition(network, states, findings)):
                certain, log, means, covariance = posterior
                found.append((certain, log + math.log(prior), states, means, covariance))
        self.possible = bool(found)
        if found:
            most = max(entry[0] for entry in found)
            _, logs, self.states, means, covariances = zip(*(e for e in found if e[0] == most), strict=True)
            self.log_evidence = np.logaddexp.reduce(logs)
            self.weights = np.exp(np.array(logs) - max(logs))
            self.weights /= self.weights.sum()
            self.means, self.covariances = np.array(means, float), np.array(covariances, float)
            exact = np.array([Fraction(weight) for weight in self.weights])
            mean = exact @ np.array(means) / exact.sum()
            self.mean, offsets = mean.astype(float), (np.array(means) - mean).astype(float)
            self.covariance = np.tensordot(self.weights, self.covariances, 1) + (offsets.T * self.weights) @ offsets

    def _condition(self, network, states, findings):
        count = len(self.names)
        means, covariance = np.zeros(count, object), np.zeros((count, count), object)
        for place, name in enumerate(self.names):
            local = network.distribution(name)
            row, slopes = _row(network, local, states), np.zeros(count, object)
            for parent, slope in local.slopes.items():
                slopes[self.names.index(parent)] = Fraction(slope[row])
            used = np.flatnonzero(slopes)
            means[place] = Fraction(local.intercepts[row]) + slopes @ means
            covariance[place] = covariance[:, place] = slopes[used] @ covariance[used]
            covariance[place, place] = Fraction(local.variances[row]) + slopes @ covariance[place]
        certain, log = 0, 0.0
        for place, name in enumerate(self.names):
            if name in findings:
                miss, variance = Fraction(findings[name]) - means[place], covariance[place, place]
                if not variance:
                    if miss:
                        return None
                    certain += 1
                    continue
                log -= (miss * miss / variance + math.log(2 * math.pi * variance)) / 2
                gain = covariance[place] / variance
                means, covariance = means + gain * miss, covariance - np.outer(gain, covariance[place])
        return certain, log, means, covariance

    def probability(self, name, state):
        return sum(weight for weight, states in zip(self.weights, self.states, strict=True) if states[name] == state)
