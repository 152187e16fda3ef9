"""Models and cases for the tests of diagnosis."""

import numpy as np

import sepset as ss
from tests.support.networks import full_joint, random_evidence, random_field, random_network

TREATMENT = {"treat": {"yes": 70, "no": 85}, "wait": {"yes": 0, "no": 100}}


def yes_no(*probabilities, parents=()):
    return ss.Table(["yes", "no"], [[p, 1 - p] for p in probabilities], parents)


def quiz():
    """A skill, and the chances of a right answer to three questions with it and without."""
    chances = {"Easy": (0.95, 0.6), "Medium": (0.85, 0.25), "Hard": (0.5, 0.05)}
    return ss.Network({"Skill": yes_no(0.5)} | {name: yes_no(*p, parents=["Skill"]) for name, p in chances.items()})


def symptoms(count, prior=0.5):
    """A disease and many symptoms, each 99 times likelier with it."""
    return ss.Network({"D": yes_no(prior)} | {f"S{i}": yes_no(0.99, 0.01, parents=["D"]) for i in range(count)})


def noisy_network(seed, causes, levels):
    """A noisy effect of some causes, with a sign below it. Some of its strengths are 0 or 1."""
    rng = np.random.default_rng(seed)
    names = [f"C{index}" for index in range(causes)]
    tables = {name: yes_no(rng.uniform(0.1, 0.6)) for name in names}
    if levels == 2:
        strengths = dict(zip(names, [("yes", p) for p in [1.0, *rng.random(causes)]], strict=False))
        tables["E"] = ss.NoisyOr(strengths, leak=0.05 * (seed % 2))
    else:
        effects = {name: {"yes": rng.dirichlet(np.ones(levels))} for name in names}
        tables["E"] = ss.NoisyMax([f"e{level}" for level in range(levels)], effects, rng.dirichlet(np.ones(levels)))
    return ss.Network(tables | {"Sign": yes_no(*rng.random(levels), parents=["E"])})


def random_case(seed, size=6, max_states=3):
    """Return a network or a field, possible findings of several kinds, and a target that is not observed."""
    model = random_field(seed, size, 7, 0.15) if seed % 4 == 3 else random_network(seed, size, max_states)
    target = model.variables[seed % size]
    for attempt in range(100):
        findings = random_evidence(model, 1000 * seed + attempt, 0.45)
        if not isinstance(findings.get(target), str) and full_joint(model, findings).sum() > 0:
            return model, findings, target
    return model, {}, target
