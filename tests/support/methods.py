"""Models that are hard for one method or another, and the registered methods by kind."""

import itertools
from functools import cache

import numpy as np

import sepset as ss
from sepset.inference import methods
from tests.support.networks import full_joint, random_evidence, random_field, random_network

YES_NO = ["yes", "no"]
COIN = ss.Network({"Coin": ss.Table(YES_NO, [0.5, 0.5])})
METHODS = [method.name for method in methods.METHODS if method.takes.include(COIN)]
EXACT = [method for method in METHODS if COIN.given(method=method).exact]
SAMPLERS = ["rejection-sampling", "likelihood-weighting", "adaptive-importance-sampling", "gibbs"]


def either(*chances):
    """Return the rows of a two-state table from the chances of its first state."""
    return [[chance, 1 - chance] for chance in chances]


@cache
def _problem(seed):
    model = random_field(seed, factors=5 + seed % 5) if seed % 3 == 0 else random_network(seed, size=8)
    evidence = random_evidence(model, seed)
    return seed, model, evidence, full_joint(model, evidence)


def problems(count):
    """Yield a seed, a small network or field, evidence that may be impossible, and the full joint."""
    return map(_problem, range(count))


def possible_problems(count):
    return (problem for problem in problems(count) if problem[-1].any())


def random_polytree(seed, size=8):
    """Return a network with zeros whose arcs, in random directions, form a tree."""
    rng = np.random.default_rng(seed)
    sizes, parents = rng.integers(2, 4, size), [[] for _ in range(size)]
    for node in range(1, size):
        tail, head = rng.permutation([node, rng.integers(node)])
        parents[head].append(tail)
    tables = {}
    for node in range(size):
        values = rng.random([*sizes[parents[node]], sizes[node]])
        values *= (values > 0.2) | (values == values.max(axis=-1, keepdims=True))
        states, above = [f"s{state}" for state in range(sizes[node])], [f"V{parent}" for parent in parents[node]]
        tables[f"V{node}"] = ss.Table(states, values / values.sum(axis=-1, keepdims=True), above)
    return ss.Network(tables)


def lattice(side):
    """Return a square of variables, each leaning on those above it and to its left, and their marginals."""
    tables, marginals = {}, {}
    for i, j in itertools.product(range(side), repeat=2):
        parents = [f"G_{a}_{b}" for a, b in ((i - 1, j), (i, j - 1)) if min(a, b) >= 0]
        base, slopes = [(0.9, []), (0.1, [0.8]), (0.05, [0.5, 0.4])][len(parents)]
        chances = [base + np.dot(slopes, on) for on in itertools.product((1, 0), repeat=len(parents))]
        tables[f"G_{i}_{j}"] = ss.Table(["on", "off"], np.reshape(either(*chances), [2] * (len(parents) + 1)), parents)
        marginals[f"G_{i}_{j}"] = base + np.dot(slopes, [marginals[parent] for parent in parents])
    return ss.Network(tables), marginals


def spin_glass(side, coupling, seed=0):
    """Return a square field whose neighbours agree or disagree at random."""
    rng, names = np.random.default_rng(seed), np.arange(side * side).astype(str).reshape(side, side)
    factors = [ss.Factor([name], np.exp(rng.normal(0, 0.3, 2))) for name in names.ravel().tolist()]
    for lines in (names.tolist(), names.T.tolist()):
        for pair in (pair for line in lines for pair in itertools.pairwise(line)):
            factors.append(ss.Factor(pair, np.exp(rng.normal(0, coupling) * np.array([[1, -1], [-1, 1]]))))
    return ss.MarkovField(dict.fromkeys(names.ravel().tolist(), ("up", "down")), factors)


def parity_ring(length):
    """Return fair coins in a ring, and the finding that each differs from the next: impossible if they are odd."""
    tables = {f"C{index}": ss.Table(YES_NO, [0.5, 0.5]) for index in range(length)}
    for index in range(length):
        pair = [f"C{index}", f"C{(index + 1) % length}"]
        tables[f"D{index}"] = ss.Table(YES_NO, np.reshape(either(0, 1, 1, 0), (2, 2, 2)), pair)
    return ss.Network(tables), {f"D{index}": "yes" for index in range(length)}


def numbers(case):
    """Return a case's marginals, end to end."""
    return np.concatenate([np.asarray(marginal) for marginal in case.marginals().values()])


def errors(case):
    """Return a case's standard errors, end to end."""
    return np.array([error for marginal in case.marginals().values() for error in marginal.standard_errors.values()])
