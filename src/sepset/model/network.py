"""The Bayesian network."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from sepset.engine.factors import FactorGraph
from sepset.errors import ModelError, TooLargeError, UnknownVariableError, a_kind, listing
from sepset.graph.dag import DAG, check_name
from sepset.model.annotations import Annotations
from sepset.model.base import Cuts, Model
from sepset.model.distribution import Chained, Distribution, distinct_names, listed
from sepset.model.field import Factor, MarkovField
from sepset.model.table import Table
from sepset.runtime.arrays import Floats
from sepset.runtime.collector import collector_paused

MOST_AXES = 64  # NumPy's limit.

T = TypeVar("T")


class Network(Model):
    """An immutable Bayesian network: a distribution for each variable, given its parents.

    Examples
    --------
    >>> net = Network({
    ...     "Rain": Table(["yes", "no"], [0.2, 0.8]),
    ...     "Wet": Table(["yes", "no"], [[0.9, 0.1], [0.1, 0.9]], parents=["Rain"]),
    ... })
    >>> net
    <Network of 2 variables and 1 arc>
    >>> net.parents("Wet"), net.free_parameters
    (('Rain',), 3)
    """

    dag: DAG
    report: Any
    """How a learned network was made; None for any other."""
    _distributions: tuple[Distribution, ...]

    @collector_paused()
    def __init__(
        self,
        distributions: Mapping[str, Distribution],
        *,
        annotations: Annotations | None = None,
        cuts: Cuts | None = None,
        report: Any = None,
    ) -> None:
        _check_families(distributions)
        states = {variable: local.states for variable, local in distributions.items()}
        super().__init__(states, annotations, cuts)
        number, states_of = self._ids.__getitem__, states.__getitem__
        parent_ids = [tuple(map(number, local.parents)) for local in distributions.values()]
        self._set(dag=DAG.from_parent_ids(self.variables, parent_ids), report=report)
        bound = [local.bind(name, tuple(map(states_of, local.parents))) for name, local in distributions.items()]
        self._set(_distributions=tuple(bound))

    def parents(self, variable: str) -> tuple[str, ...]:
        """Return the parents of `variable`, in declared order."""
        return self.distribution(variable).parents

    def children(self, variable: str) -> tuple[str, ...]:
        """Return the children of `variable`."""
        return self.dag.children(variable)

    def distribution(self, variable: str) -> Distribution:
        """Return the distribution of `variable` given its parents."""
        return self._distributions[self.index(variable)]

    @property
    def distributions(self) -> dict[str, Distribution]:
        """A new mapping from each variable to its distribution, as the constructor takes it."""
        return dict(zip(self.variables, self._distributions, strict=True))

    def table(self, variable: str) -> Floats:
        """Return the read-only table of `variable`: one axis for each parent, in order, then one for itself."""
        local = self.distribution(variable)
        shape = [len(self.states(name)) for name in (*local.parents, variable)]
        if len(local.parents) >= MOST_AXES and isinstance(local, Table):
            raise TooLargeError(
                f"The table of {variable!r} has {len(local.parents) + 1} axes, and an array holds {MOST_AXES}. "
                f"distribution({variable!r}).rows has the same numbers in two axes."
            )
        return local.rows.reshape(shape)

    @property
    def free_parameters(self) -> int:
        """How many numbers define the network."""
        return sum(local.free_parameters for local in self._distributions)

    def updated(self, distributions: Mapping[str, Distribution]) -> "Network":
        """Return a network with these variables added, or their distributions replaced."""
        distributions = {**distributions}
        if all(self._has_states_of(name, local) for name, local in distributions.items()):
            return self._swapped(distributions)
        _check_families(merged := {**self.distributions, **distributions})
        restated = {name for name, local in self.distributions.items() if merged[name].states != local.states}
        return self._rebuilt(merged, {name: name for name in self.variables}, restated)

    def without(self, *variables: str) -> "Network":
        """Return a network without these variables. No variable that stays may be a child of theirs."""
        gone = dict.fromkeys(listed(variables))
        for variable in gone:
            if orphans := [child for child in self.children(variable) if child not in gone]:
                raise ModelError(
                    f"{variable!r} is a parent of {listing(orphans)}. Remove those too, or update them first.",
                    variable,
                )
        kept = {name: local for name, local in self.distributions.items() if name not in gone}
        return self._rebuilt(kept, {name: name for name in kept})

    def renamed(self, names: Mapping[str, str]) -> "Network":
        """Return a network in which each variable in `names` has its new name."""
        for variable in names:
            self.index(variable)
        new = {name: names.get(name, name) for name in self.variables}
        distinct_names(tuple(new.values()), "variable")
        locals_ = {new[name]: local.with_parent_names(new) for name, local in self.distributions.items()}
        return self._rebuilt(locals_, new)

    def with_arc(self, parent: str, child: str) -> "Network":
        """Return a network with one more arc. Rows are repeated, or a slope is zero, so no answer changes yet."""
        return self.updated({child: self.distribution(child).with_parent(parent, self.distribution(parent).states)})

    def do(self, settings: Mapping[str, str | float]) -> "Network":
        """Return the network in which these variables are set by intervention, cut off from their parents."""
        fixed: dict[str, Distribution] = {}
        for variable, state in settings.items():
            if self.is_continuous(variable):
                from sepset.model.gaussian import Gaussian

                fixed[variable] = Gaussian(self.number(variable, state), 0.0)
                continue
            states = self.states(variable)
            fixed[variable] = Table(states, np.eye(1, len(states), self.state_index(variable, state)))
        return self.updated(fixed)

    def to_field(self) -> MarkovField:
        """Return the same distribution as a Markov field, with each table as a factor over its family."""
        self.require_discrete("A Markov field")
        factors = [Factor((*local.parents, name), local.rows.ravel()) for name, local in self.distributions.items()]
        states = dict(zip(self.variables, self._states, strict=True))
        return MarkovField(states, factors, annotations=self.annotations, cuts=self.cuts)

    def _has_states_of(self, variable: str, local: Any) -> bool:
        return (
            variable in self and isinstance(local, Distribution) and local.states == self._states[self._ids[variable]]
        )

    def _swapped(self, distributions: Mapping[str, Distribution]) -> "Network":
        """Replace some distributions with others over the same states, which leaves the rest nothing to check."""
        own, parent_ids, dag = list(self._distributions), list(self.dag.parent_ids), self.dag
        for variable, local in distributions.items():
            _check_parents(variable, local, self._ids, self.continuous)
            parent_ids[self._ids[variable]] = tuple(map(self.index, local.parents))
        if tuple(parent_ids) != dag.parent_ids:
            dag = DAG.from_parent_ids(self.variables, parent_ids)
        for variable, local in distributions.items():
            number = self._ids[variable]
            own[number] = local.bind(variable, tuple(self._states[parent] for parent in parent_ids[number]))
        swapped = object.__new__(Network)
        swapped._set(variables=self.variables, continuous=self.continuous, _states=self._states, _ids=self._ids)
        swapped._set(annotations=self.annotations, cuts=self.cuts, dag=dag, report=None, _distributions=tuple(own))
        return swapped

    def _rebuilt(
        self, distributions: Mapping[str, Distribution], names: Mapping[str, str], restated: Any = ()
    ) -> "Network":
        """Carry over what is known of the variables in `names`, except what describes states that changed."""

        def carried(facts: Mapping[str, T], dropped: Any = restated) -> dict[str, T]:
            return {names[old]: fact for old, fact in facts.items() if old in names and old not in dropped}

        notes = {
            name: replace(note, state_labels=()) if name in restated else note
            for name, note in self.annotations.notes.items()
        }
        findings = carried(self.annotations.findings)
        annotations = replace(self.annotations, notes=carried(notes, ()), findings=findings)
        return Network(distributions, annotations=annotations, cuts=carried(self.cuts))

    def _factor_graph(self) -> FactorGraph:
        sizes = list(map(len, self._states))
        scopes = [(*parents, child) for child, parents in enumerate(self.dag.parent_ids)]
        tables: list[Floats] = [np.empty(0)] * len(sizes)
        for child, local in enumerate(self._distributions):
            if type(local) is Table:
                tables[child] = local._values
                continue
            if not isinstance(local, Chained) or not local.is_wide:
                tables[child] = local.rows
                continue
            *links, tables[child] = local.links()
            so_far: tuple[int, ...] = ()
            for parent, link in zip(scopes[child], links, strict=False):  # An internal variable for each link.
                scopes.append((*so_far, parent, len(sizes)))
                so_far = (len(sizes),)
                sizes.append(link.shape[-1])
                tables.append(link)
            scopes[child] = (*so_far, *scopes[child][-2:])
        return FactorGraph(sizes, scopes, tables, directed=True)

    def _numbers(self) -> tuple[Distribution, ...]:
        return self._distributions

    def __repr__(self) -> str:
        variables, arcs = len(self.variables), sum(map(len, self.dag.parent_ids))
        return f"<Network of {variables:,} variable{'s' * (variables != 1)} and {arcs:,} arc{'s' * (arcs != 1)}>"


def _check_families(distributions: Mapping[str, Distribution]) -> None:
    if not isinstance(distributions, Mapping):
        raise ModelError("A Network takes a mapping from each variable to its distribution, such as a Table.")
    for variable, local in distributions.items():
        check_name(variable)
        if not isinstance(local, Distribution):
            kind = type(local).__name__
            raise ModelError(f"{variable!r} needs a distribution, such as a Table, not a {kind}.", variable)
    continuous = {variable for variable, local in distributions.items() if not local.states}
    for variable, local in distributions.items():
        _check_parents(variable, local, distributions, continuous)


def _check_parents(variable: str, local: Distribution, known: Collection[str], continuous: Collection[str]) -> None:
    for parent in local.parents:
        if parent not in known:
            problem = UnknownVariableError(parent, tuple(known))
            raise ModelError(f"A parent of {variable!r} is missing. {problem}", variable)
        if not local.takes_numbers and parent in continuous:
            raise ModelError(
                f"{variable!r} is {a_kind(local)}, which needs discrete parents, and {parent!r} is "
                "continuous. A Threshold or Softmax gives a discrete variable continuous parents.",
                variable,
            )
