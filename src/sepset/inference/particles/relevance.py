"""Which unknown variables each row must sum over, and in which independent groups.

An unknown variable is barren if nothing below it is observed: it is needed only as a cause of a target, and can be
drawn forwards. The others fall into the connected components of their moral graph. Given the row, these groups are
independent, and one that touches no target is d-separated from the question.

>>> import sepset as ss
>>> net = ss.examples.asia()
>>> row = np.full((8, 1), np.nan)
>>> row[net.index("lung")] = 0
>>> groups = relevance(families(net), row, Query([net.index("bronc")])).groups[:, 0]
>>> [name for name, group in zip(net.variables, groups) if group >= 0]
['smoke', 'lung']
"""

import zlib
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from sepset.model.distributions.density import Density
from sepset.model.distributions.distribution import Distribution
from sepset.model.distributions.hurdle import Hurdle
from sepset.model.distributions.rows import is_evaluated
from sepset.model.distributions.table import Table
from sepset.model.immutable import remembered
from sepset.runtime.arrays import Floats, Ints
from sepset.runtime.kernels import kernel

if TYPE_CHECKING:
    from sepset.model.network import Network

NONE, BARREN = -1, -2
"""In place of a group: a variable that is not summed over, and one that is drawn forwards."""


class Families:
    """A network in integers. Its order and random streams follow from the names, whatever order those are listed in."""

    def __init__(self, network: "Network") -> None:
        names, self.parents = network.variables, network.dag.parent_ids
        self.locals = list(network.distributions.values())
        self.sizes = np.array([len(local.states) for local in self.locals], np.int64)
        self.keys = [zlib.crc32(name.encode(errors="replace")) for name in names]
        depths = [0] * len(names)
        for variable in network.dag.order_ids:
            depths[variable] = 1 + max((depths[parent] for parent in self.parents[variable]), default=0)
        self.order = sorted(range(len(names)), key=lambda variable: (depths[variable], names[variable]))
        self.children = [sorted(own, key=names.__getitem__) for own in network.dag.child_ids]
        self.arcs = np.array(
            [(parent, child) for child in reversed(self.order) for parent in self.parents[child]], np.int64
        ).reshape(-1, 2)
        """(parent, child), the arcs out of a variable before those into it."""
        self.rules_out = np.array(list(map(_may_rule_out, self.locals)), bool)
        self.constants = {
            variable: float(local.moments([])[0][0])
            for variable, local in enumerate(self.locals)
            if not local.parents and _is_deterministic_number(local)
        }
        """The numbers that are set by intervention."""
        self.without_density = {
            variable
            for variable, local in enumerate(self.locals)
            if not local.states and (not local.has_quantiles or _is_deterministic_number(local))
        }
        """The continuous variables on which a finding cannot be weighed by `log_density` alone."""
        self.with_point_masses = {variable for variable, local in enumerate(self.locals) if _has_point_masses(local)}
        """Their `log_density` spreads such a mass out, so it cannot weigh a value that was drawn in another way."""
        evaluated = [variable for variable, local in enumerate(self.locals) if is_evaluated(local)]
        self.arguments = sorted({parent for own in evaluated for parent in self.parents[own] if not self.sizes[parent]})
        """The continuous parents of evaluated nodes."""
        self.can_draw = all(local.states or local.has_quantiles for local in self.locals)


families = remembered(Families)


def _may_rule_out(local: Distribution) -> bool:
    """Say whether some finding on a node may be impossible, so that it must be weighed whatever the question."""
    if local.takes_numbers:
        return bool(local.cuts)
    return not isinstance(local, Table) or not local.rows.all()


def _has_point_masses(local: Distribution) -> bool:
    return isinstance(local, Hurdle) or (isinstance(local, Density) and len(local.point_values) > 0)


def _is_deterministic_number(local: Distribution) -> bool:
    gaussian = local.as_gaussian()
    return gaussian is not None and not gaussian.variances.all()


class Query(NamedTuple):
    """What is asked of every row."""

    targets: Sequence[int]
    weighed: bool = False
    """Whether the probability of the row is wanted, to which every group adds."""
    jointly: bool = False
    """Whether the targets need values. Otherwise a barren one is left as a distribution given its parents."""
    likelihoods: Mapping[int, Floats] = {}
    """Soft evidence: a log weight for each state of some variables."""


class Relevance(NamedTuple):
    """What some rows must sum over."""

    groups: Ints
    """[variable, row]: the group of an unknown variable, or of an observed one's unknown parents; NONE; or BARREN."""
    widths: Floats
    """The configurations of the row's largest group: infinite if that has a continuous variable."""
    pooled: Ints
    """Whether all that bears on the row's targets is so small that it is one group, numbered after the variables."""

    def of_rows(self, rows: Ints) -> "Relevance":
        return Relevance(self.groups[:, rows], self.widths[rows], self.pooled[rows])


def relevance(network: Families, values: Floats, query: Query, most_pooled: float = 1) -> Relevance:
    """Return what each row of `values` [variable, row], with NaN for unknown, must sum over."""
    variables, rows = values.shape
    targets, soft = np.zeros((2, variables), bool)
    targets[list(query.targets)], soft[list(query.likelihoods)] = True, True
    weighed = network.rules_out | soft | query.weighed
    groups, widths, pooled = np.empty((rows, variables), np.int64), np.empty(rows), np.empty(rows, np.int64)
    unknown = np.ascontiguousarray(np.isnan(values).T)
    sizes = np.where(network.sizes > 0, network.sizes, np.inf)
    find_groups(
        network.arcs, sizes, unknown, targets, soft, weighed, query.jointly, most_pooled, groups, widths, pooled
    )
    return Relevance(groups.T, widths, pooled)


@kernel
def find_groups(arcs, sizes, unknown, targets, soft, weighed, jointly, most_pooled, groups, widths, pooled):  # type: ignore[no-untyped-def]
    """Fill in a `Relevance` with `groups` as [row, variable]. Findings on `weighed` variables count in any case."""
    count = len(sizes)
    informed, asked, drawn = np.empty(count, np.bool_), np.empty(count, np.bool_), np.empty(count, np.bool_)
    bears, kept, linked = np.empty(count, np.bool_), np.empty(count, np.bool_), np.empty(count, np.bool_)
    roots, cells = np.empty(count, np.int64), np.empty(count + 1)
    for row in range(len(unknown)):
        for variable in range(count):
            informed[variable] = soft[variable] or not unknown[row, variable]  # It has evidence at or below it.
            asked[variable] = targets[variable] and unknown[row, variable]
            drawn[variable] = asked[variable] and jointly
            linked[variable] = soft[variable] and unknown[row, variable]
            roots[variable], bears[variable], kept[variable] = variable, False, False
        for arc in range(len(arcs)):
            parent, child = arcs[arc, 0], arcs[arc, 1]
            if unknown[row, parent] and informed[child]:
                informed[parent] = linked[parent] = linked[child] = True
                while roots[parent] != parent:
                    parent = roots[parent]
                while roots[child] != child:
                    child = roots[child]
                roots[max(parent, child)] = min(parent, child)
            elif unknown[row, parent] and asked[child]:
                asked[parent] = drawn[parent] = True
        for variable in range(count):
            root = roots[variable] = roots[roots[variable]]  # A root comes before its members.
            bears[root] |= asked[variable]
            kept[root] |= asked[variable] or soft[variable] or (weighed[variable] and not unknown[row, variable])
        together = 1.0
        for variable in range(count):
            if unknown[row, variable] and bears[roots[variable]] and (informed[variable] or drawn[variable]):
                together *= sizes[variable]
        pooled[row] = together <= most_pooled
        cells.fill(1.0)
        for variable in range(count):
            group = NONE
            if linked[variable] and kept[roots[variable]]:
                group = count if pooled[row] and bears[roots[variable]] else roots[variable]
            elif drawn[variable]:
                group = count if pooled[row] else BARREN
            groups[row, variable] = group
            if group >= 0 and unknown[row, variable]:
                cells[group] *= sizes[variable]
        widths[row] = 1.0
        for size in cells:  # `cells.max()` takes as long to compile as all the rest.
            widths[row] = max(widths[row], size)
