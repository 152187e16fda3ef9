"""Random influence diagrams, and their answers by brute force over the full joint."""

import itertools
import math

import numpy as np

import sepset as ss
from sepset.decision import Decision, InfluenceDiagram, Utility, WeightedSum


def random_diagram(seed, chances=4, decisions=2, utilities=3, max_states=3, arcs=0.4, zeros=0.25):
    """Nodes are made causes first, and declared in a shuffled order. Returns the diagram and its order of decisions."""
    random = np.random.default_rng(seed)
    kinds = ["C"] * chances + ["D"] * decisions
    random.shuffle(kinds)
    nodes = {}
    for number, kind in enumerate([*kinds, *"U" * utilities]):
        earlier = [name for name in nodes if name[0] != "U"]
        parents = [str(name) for name in random.permutation(earlier) if random.random() < arcs][:3]
        shape = [len(nodes[parent].states) for parent in parents]
        states = [f"s{state}" for state in range(1 if random.random() < 0.05 else random.integers(2, max_states + 1))]
        if kind == "U":
            node = Utility(random.integers(-9, 10, shape), parents)
        elif kind == "D":
            node = Decision(states, parents)
        else:
            table = random.random((*shape, len(states))) * (random.random((*shape, len(states))) > zeros)
            table[..., 0] += table.sum(axis=-1) == 0
            node = ss.Table(states, table / table.sum(axis=-1, keepdims=True), parents)
        nodes[f"{kind}{number}"] = node
    if seed % 3 == 0:
        nodes["Sum"] = WeightedSum({name: float(random.normal()) for name in list(nodes)[-2:] if name[0] == "U"})
    order = [name for name in nodes if name[0] == "D"]
    return InfluenceDiagram({str(name): nodes[name] for name in random.permutation(list(nodes))}), order


class Worlds:
    """Every combination of states, with its probability given its decisions, and its total utility."""

    def __init__(self, diagram, findings=None):
        self.diagram, self.names = diagram, [*diagram.chance_variables, *diagram.decisions]
        self.sizes = {name: len(diagram.states(name)) for name in self.names}
        self.codes = dict(zip(self.names, np.indices([*self.sizes.values()]).reshape(len(self.names), -1), strict=True))
        self.allowed = {name: range(size) for name, size in self.sizes.items()}
        self.weight = np.ones(math.prod(self.sizes.values()))
        for name in diagram.chance_variables:
            self.weight *= self._cells(diagram.table(name), [*diagram.parents(name), name])
        for name, finding in (findings or {}).items():
            if isinstance(finding, ss.Likelihood):
                weights = [finding.weights[state] for state in diagram.states(name)]
            elif isinstance(finding, ss.Not):
                weights = [state not in finding.states for state in diagram.states(name)]
            else:
                weights = [state == finding for state in diagram.states(name)]
            self.allowed[name] = np.flatnonzero(weights).tolist()
            self.weight *= np.array(weights)[self.codes[name]]
        self.utility = 0 * self.weight + sum(self._value(u) for u in diagram.utilities if not diagram.children(u))

    def _cells(self, table, names):
        return table[tuple(self.codes[name] for name in names)]

    def _value(self, name):
        if isinstance(node := self.diagram.node(name), WeightedSum):
            return sum(weight * self._value(part) for part, weight in node.weights.items())
        return self._cells(self.diagram.table(name), node.parents)

    def under(self, tables):
        """The weight of each world when each decision follows its (parents, table of options)."""
        weight = self.weight
        for name, (parents, table) in tables.items():
            weight = weight * (self._cells(np.asarray(table), parents) == self.codes[name])
        return weight

    def worth(self, tables):
        weight = self.under(tables)
        return weight @ self.utility / weight.sum()

    def strategies(self, sees):
        return math.prod(self.sizes[name] ** math.prod(self.sizes[v] for v in seen) for name, seen in sees.items())

    def best_listed(self, sees):
        """The greatest expected utility, by listing every policy of every decision."""
        every = []
        for name, seen in sees.items():
            shape = [self.sizes[variable] for variable in seen]
            picks = itertools.product(self.allowed[name], repeat=math.prod(shape))
            every.append([(seen, np.reshape(pick, shape)) for pick in picks])
        return max(self.worth(dict(zip(sees, tables, strict=True))) for tables in itertools.product(*every))

    def best_by_tree(self, order):
        """The greatest expected utility with no forgetting, by rolling back the full decision tree."""
        events = list(dict.fromkeys(name for d in order for name in (*self.diagram.parents(d), d)))
        axes = [self.names.index(name) for name in (*events, *(n for n in self.names if n not in events))]
        weight, gain = (
            numbers.reshape([*self.sizes.values()]).transpose(axes)
            for numbers in (self.weight, self.weight * self.utility)
        )
        for axis in reversed(axes):
            if self.names[axis] in order:
                gain = np.where(weight.max(axis=-1) > 0, np.where(weight > 0, gain, -np.inf).max(axis=-1), 0)
                weight = weight.max(axis=-1)
            else:
                weight, gain = weight.sum(axis=-1), gain.sum(axis=-1)
        return gain / weight if weight else None


def remembered(diagram, order):
    """What each decision knows when nothing is forgotten."""
    known, sees = {}, {}
    for decision in order:
        known |= dict.fromkeys(diagram.parents(decision))
        sees[decision] = list(known)
        known[decision] = None
    return sees


def tables_of(policies):
    return {name: (policy.parents, policy.table) for name, policy in policies.items()}
