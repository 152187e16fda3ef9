"""A discrete network with few intervals for each number, summed from the fine ones of dynamic discretisation."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from sepset.inference.hybrid.discretisation import BinsByVariable, choice_for, cuts_among, refuse_large_tables
from sepset.inference.intervals.solver import Discretised
from sepset.inference.intervals.stage import Stage
from sepset.model.annotations import Note
from sepset.model.distributions.table import Table
from sepset.model.distributions.threshold import interval_names
from sepset.model.markov_field import Factor, MarkovField
from sepset.runtime.arrays import Floats
from sepset.runtime.notices import holding_notices

if TYPE_CHECKING:
    from sepset.model.network import Network

SHARES = (np.arange(4000) + 0.5) / 4000
PLACING_PRECISION = 0.1  # Of the prior that only places the cuts, which are rounded anyway.


def with_cuts_by(marginals: Mapping[str, Any], bins: BinsByVariable) -> dict[str, Any]:
    """Return `bins` with cut points placed by the marginals. A variable that is certain keeps what it had."""
    return {
        name: sorted(cuts_among(name, own.quantile(SHARES), bins)) if own.variance else choice_for(name, bins)
        for name, own in marginals.items()
    }


def coarse_network(model: "Network", bins: BinsByVariable, samples: int | None, seed: int) -> "Network":
    """Return the network of tables. Cuts that `bins` does not give are placed by the prior."""
    with holding_notices():
        cuts, priors = {}, Discretised(model, (), precision=PLACING_PRECISION, samples=samples, seed=seed)
        for name in model.continuous:
            is_given = isinstance(choice := choice_for(name, bins), list)
            values = SHARES if is_given else priors.stage.histogram(name).quantile(SHARES)
            own = cuts_among(name, values, {name: choice})
            own.update(*(model.distribution(child).cuts.get(name, ()) for child in model.children(name)))
            cuts[name] = tuple(sorted(own | model.annotations.range_ends(name)))
        changed = [name for name, local in model.distributions.items() if local.takes_numbers]
        sizes = {name: len(local.states) or len(cuts[name]) + 1 for name, local in model.distributions.items()}
        refuse_large_tables({name: model.parents(name) for name in changed}, sizes)
        stage = Discretised(model, (), cuts, samples=samples, seed=seed).stage
    groups = {name: _grouping(stage, name, cuts.get(name), size) for name, size in sizes.items()}
    nodes, notes = model.distributions, dict(model.annotations.notes)
    for name in changed:
        rows = _rows(stage, name, model.parents(name), groups)
        nodes[name] = Table(nodes[name].states or interval_names(cuts[name]), rows, model.parents(name))
    for name in cuts:
        means = _shares_within(stage, name, groups[name]) @ np.mean(stage.cells[name].ranges, axis=0)
        inside = np.clip(means, (-np.inf, *cuts[name]), np.nextafter((*cuts[name], np.inf), -np.inf))
        notes[name] = replace(notes.get(name, Note()), state_values=tuple(inside.tolist()), span=None)
    return model.with_nodes(nodes, replace(model.annotations, notes=notes), {**model.cuts, **cuts})


def _grouping(stage: Stage, name: str, cuts: tuple[float, ...] | None, size: int) -> Floats:
    """Return [fine, coarse]: 1 where a fine interval lies in a coarse one."""
    return np.eye(size) if cuts is None else np.eye(size)[np.searchsorted(cuts, stage.cells[name].ranges[1], "right")]


def _shares_within(stage: Stage, name: str, grouping: Floats) -> Floats:
    """Return [coarse, fine]: the prior within each coarse interval. One that cannot occur borrows the nearest."""
    shares = grouping.T * (stage.posteriors[name] + 1e-300)
    for empty in np.flatnonzero(~shares.any(axis=1)):
        shares[empty, np.argmin(np.abs(grouping.argmax(axis=1) - empty))] = 1
    return shares / shares.sum(axis=1, keepdims=True)  # type: ignore[no-any-return]


def _rows(stage: Stage, name: str, parents: tuple[str, ...], groups: Mapping[str, Floats]) -> Floats:
    """Sum out the fine intervals of a family and of the pieces between, as if the parents were independent."""
    pieces, own = stage.problem.pieces, [name]
    for one in own:
        own += [part for part in pieces[one].inputs if part not in (*own, *parents)]
    fine = {one: f"fine {one}" for one in (*own, *parents)}
    coarse = {one: f"coarse {one}" for one in (*parents, name)}
    factors = [Factor([fine[member] for member in (*pieces[one].inputs, one)], stage.table(one)) for one in own]
    factors += [Factor([coarse[one], fine[one]], _shares_within(stage, one, groups[one])) for one in parents]
    factors.append(Factor([fine[name], coarse[name]], groups[name]))
    sizes = {fine[one]: stage.cells[one].size for one in fine} | {coarse[one]: groups[one].shape[1] for one in coarse}
    field = MarkovField({one: list(map(str, range(size))) for one, size in sizes.items()}, factors)
    rows = np.asarray(field.given().joint(*coarse.values())).reshape(-1, groups[name].shape[1])
    return rows / rows.sum(axis=1, keepdims=True)  # type: ignore[no-any-return]
