"""Dynamic decision networks to test with, and solvers that share no code with the library's."""

import itertools
import math

import numpy as np

import sepset as ss
from sepset import Decision, DynamicDecisionNetwork, Table, Utility, previous

LEVELS = ["low", "mid", "high"]


def lesson(**options):
    """A student's hidden knowledge, which explaining and practising raise."""
    moves = [[[0.4, 0.6, 0], [0, 0.9, 0.1], [0, 0, 1]], [[0.9, 0.1, 0], [0, 0.4, 0.6], [0, 0, 1]]]
    answers = [[[p, 1 - p] for p in row] for row in ([0.2, 0.7, 0.9], [0.1, 0.6, 0.9])]
    return DynamicDecisionNetwork(
        static={"Start": Table(LEVELS, [0.5, 0.3, 0.2])},
        first={
            "Action": Decision(["explain", "practise"]),
            "Knowledge": Table(LEVELS, moves, ["Action", "Start"]),
            "Answer": Table(["right", "wrong"], answers, ["Action", "Knowledge"]),
            "Cost": Utility([-4, -2], ["Action"]),
        },
        later={"Knowledge": Table(LEVELS, moves, ["Action", previous("Knowledge")])},
        final={"Mastery": Utility([0, 40, 100], ["Knowledge"])},
        **{"observed": "Answer"} | options,
    )


def random_parts(seed, decisions=2):
    """Return the arguments of a random model of binary variables, some of whose probabilities are zero."""
    random = np.random.default_rng(seed)
    names = ["X", "Y", "Z", "A", "B"][: 3 + decisions]
    random.shuffle(names)
    static = {"S": None} if random.random() < 0.4 else {}

    def some(candidates, share):
        return [name for name in candidates if random.random() < share][:3]

    def node(name, parents):
        if name in "AB":
            return Decision(["0", "1"], parents)
        if name in "UVF":
            return Utility(random.normal(size=[2] * len(parents)), parents)
        rows = random.dirichlet([1, 1], 2 ** len(parents))
        certain = random.random(len(rows)) < 0.25
        rows[certain] = rows[certain].round()
        return Table(["0", "1"], rows, parents)

    first, later = {}, {}
    for position, name in enumerate([*names, "U", "V"]):
        share, now = 0.2 if name in "AB" else 0.45, [*static, *names[:position]]
        first[name] = node(name, some(now, share))
        later[name] = [node(name, some(now, share)[:2] + some(map(previous, names), 0.3))]
        if random.random() < 0.15:
            later[name].append(node(name, [*some(now, share), previous(str(random.choice(names)), 2)]))
    return {
        "first": first,
        "later": later,
        "static": {name: node(name, []) for name in static},
        "final": {"F": node("F", some(names, 0.4))},
        "discount": float(random.choice([1, 0.8])),
    }


class Worlds:
    """Every way that a few steps can go, listed from a model's arguments."""

    def __init__(self, model, horizon):
        template, self.turns, seen = model.template, [], []
        nodes = {name: (node, 0, 1) for name, node in template.static.items()}
        for step in range(horizon):
            for name, versions in template.versions.items():
                usable = [v for v in versions[1:] if step >= max([1, *(self.lag(p) for p in v.parents)])]
                nodes[f"{name}@{step}"] = ((usable or versions[:1])[-1], step, model.discount**step)
        nodes |= {name: (node, horizon - 1, model.discount**horizon) for name, node in template.final.items()}
        names = [name for name, (node, _, _) in nodes.items() if node.states]
        grid = np.indices([len(nodes[name][0].states) for name in names], np.int8).reshape(len(names), -1)
        self.columns = dict(zip(names, grid, strict=True))
        self.chance, self.payoffs = np.ones(grid.shape[1]), np.zeros((horizon + 1, grid.shape[1]))
        for name, (node, step, weight) in nodes.items():
            parents = [p if p in nodes else f"{p.split('[')[0]}@{step - self.lag(p)}" for p in node.parents]
            row = np.zeros(grid.shape[1], int)
            for parent in parents:
                row = row * len(nodes[parent][0].states) + self.columns[parent]
            if isinstance(node, Decision):
                seen = list(dict.fromkeys(seen + parents))
                self.turns.append((name, seen))
                seen = [*seen, name]
            elif isinstance(node, ss.Utility):
                self.payoffs[step + (name in template.final)] += weight * node.values[row]
            else:
                self.chance = self.chance * node.rows[row, self.columns[name]]

    @staticmethod
    def lag(parent):
        return int(parent[-2]) if parent.endswith("]") else 0

    def policy_count(self):
        return math.prod(2 ** (2 ** len(self._informative(seen))) for _, seen in self.turns)

    def _informative(self, seen):
        return [name for name in seen if name not in dict(self.turns)]  # Earlier choices follow from the rest.

    def best_of_every_policy(self):
        """List every strategy of binary decisions, and return the greatest expected utility."""
        masks = []
        for name, seen in self.turns:
            situation = np.zeros(len(self.chance), int)
            for other in (informative := self._informative(seen)):
                situation = 2 * situation + self.columns[other]
            policies = itertools.product([0, 1], repeat=2 ** len(informative))
            masks.append([np.array(policy)[situation] == self.columns[name] for policy in policies])
        worth = self.chance * self.payoffs.sum(axis=0)
        return max(worth[np.logical_and.reduce(strategy)].sum() for strategy in itertools.product(*masks))

    def matching(self, known):
        rows = np.arange(len(self.chance))
        for name, state in known.items():
            rows = rows[self.columns[name][rows] == int(state)]
        return rows

    def best_from(self, known, step, unseen=()):
        """Return the greatest expected utility of the steps from `step` on, by a decision tree."""
        worth, events = self.chance * self.payoffs[step:].sum(axis=0), {}
        for name, seen in self.turns:
            events |= {other: np.sum for other in seen if other not in events and other not in unseen} | {name: np.max}
        events = [(name, combine) for name, combine in events.items() if name not in known]
        rows, leaves = self.matching(known), 0
        for name, _ in events:
            leaves = 2 * leaves + self.columns[name][rows].astype(int)
        tree = np.bincount(np.broadcast_to(leaves, len(rows)), worth[rows], 2 ** len(events))
        for _, combine in reversed(events):
            tree = combine(tree.reshape(-1, 2), axis=1)
        undecided = sum(name not in known for name, _ in self.turns)
        return tree.item() / (self.chance[rows].sum() / 2**undecided)
