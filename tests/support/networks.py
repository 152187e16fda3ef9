"""Random models, and answers by enumeration that share no code with the engine."""

import numpy as np

import sepset as ss


def random_network(seed, size=7, max_states=3, max_parents=3, zeros=0.2, deterministic=0.15):
    """Return a small network with zeros, deterministic and one-state variables, declared out of order."""
    rng = np.random.default_rng(seed)
    names = [f"V{index}" for index in range(size)]
    sizes = [1 if rng.random() < 0.05 else int(rng.integers(2, max_states + 1)) for _ in names]
    tables = {}
    for index, name in enumerate(names):
        parents = rng.permutation(index)[: rng.integers(0, max_parents + 1)]
        values = rng.random([*(sizes[parent] for parent in parents), sizes[index]]) + 0.01
        best = values == values.max(axis=-1, keepdims=True)
        values *= best if rng.random() < deterministic else best | (rng.random(values.shape) >= zeros)
        states = [f"s{state}" for state in range(sizes[index])]
        tables[name] = ss.Table(states, values / values.sum(axis=-1, keepdims=True), [names[p] for p in parents])
    return ss.Network({names[index]: tables[names[index]] for index in rng.permutation(size)})


def random_field(seed, size=7, factors=9, zeros=0.05):
    """Return a small Markov field whose factors span one to three variables."""
    rng = np.random.default_rng(seed)
    states = {f"V{index}": [f"s{state}" for state in range(rng.integers(2, 4))] for index in range(size)}
    made = []
    for _ in range(factors):
        scope = [f"V{index}" for index in rng.permutation(size)[: rng.integers(1, 4)]]
        values = rng.random([len(states[name]) for name in scope]) * 5 + 0.1
        first = values.flat[0]
        values *= rng.random(values.shape) >= zeros
        values.flat[0] = first  # Keep one state possible.
        made.append(ss.Factor(scope, values))
    return ss.MarkovField(states, made)


def full_joint(model, evidence=None):
    """Return P(every variable, evidence), one axis for each variable. Evidence may not hold a Belief."""
    shape = [len(model.states(name)) for name in model.variables]
    if isinstance(model, ss.Network):
        factors = [((*model.parents(name), name), model.table(name)) for name in model.variables]
    else:
        factors = [(factor.variables, factor.values) for factor in model.factors]
    cells = dict(zip(model.variables, np.indices(shape), strict=True))
    joint = np.ones(shape)
    for scope, values in factors:
        table = values.reshape([len(model.states(name)) for name in scope])
        joint *= table[tuple(cells[name] for name in scope)]
    joint /= joint.sum()
    for name, finding in (evidence or {}).items():
        states = model.states(name)
        if isinstance(finding, ss.Likelihood):
            weights = [finding.weights[state] for state in states]
        elif isinstance(finding, ss.Not):
            weights = [state not in finding.states for state in states]
        else:
            weights = [state == finding for state in states]
        joint *= np.array(weights)[cells[name]]
    return joint


def summed_to(model, joint, *names):
    """Return the normalised table of `names`, in that order, from a full joint."""
    return np.einsum(joint, range(joint.ndim), [model.variables.index(name) for name in names]) / joint.sum()


def random_evidence(model, seed, share=0.35):
    """Return hard, negative and likelihood findings, which may well be impossible."""
    rng = np.random.default_rng([seed, 1])
    evidence = {}
    for name in model.variables:
        states = model.states(name)
        state, kind = states[rng.integers(len(states))], rng.random()
        if rng.random() >= share:
            continue
        if kind < 0.2:
            evidence[name] = ss.Likelihood(dict(zip(states, rng.random(len(states)) * 3, strict=True)))
        else:
            evidence[name] = ss.Not(state) if kind < 0.35 and len(states) > 1 else state
    return evidence
