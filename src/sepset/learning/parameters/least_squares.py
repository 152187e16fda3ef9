"""Fitting Gaussians to complete rows by least squares, in one pass."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping

import numpy as np

from sepset.errors import listing
from sepset.graph.dag import DAG
from sepset.learning.parameters.dirichlet import DefaultPrior
from sepset.learning.parameters.normal_wishart import BGe, standardised_prior
from sepset.learning.parameters.regression import Estimates, Regressor, solved
from sepset.learning.statistics.cases import Cases
from sepset.learning.statistics.group_moments import Groups, gather
from sepset.learning.statistics.moments import Moments
from sepset.runtime.arrays import Floats, Ints
from sepset.runtime.notices import notice
from sepset.runtime.threads import chunks

FAINT_NOISE = 1e-6  # Below this variance, sums of products have lost digits, so the rows are read again.
ROUNDING = 1e-14  # Noise below this share of the numbers themselves is none.
HEAVY_PRIOR = 0.5  # As a share of a column's own sum of squares.
MOST_TABULATED = 400  # Columns. With more, each family's products cost less than all of them.
CELLS_IN_CACHE = 2**16


def moments_of(cases: Cases, child: int | None = None) -> Moments:
    """Return the rows of a table with continuous variables: all, or those in which `child` was not set."""
    moments = cases.counts if child is None else cases.counts_for(child)
    assert isinstance(moments, Moments)
    return moments


def regressors_for(dag: DAG, units: Moments, names: Iterable[str], prior: object, mode: bool) -> dict[str, Regressor]:
    """Return a regressor for each of these continuous variables. Only `BGe` and the default prior bear on them."""
    ids = {name: place for place, name in enumerate(units.names)}
    wishart = standardised_prior(prior, units.scales) if isinstance(prior, BGe) else None
    return {
        name: Regressor(
            units, ids[name], [ids[one] for one in dag.parents(name)], wishart, mode, isinstance(prior, DefaultPrior)
        )
        for name in names
    }


def least_squares(regressors: Mapping[str, Regressor], cases: Cases) -> dict[str, tuple[Estimates, float]]:
    """Return each variable's estimates, and the log likelihood of its column under them."""
    rows = {name: moments_of(cases, child) for name, child in cases.positions(regressors).items()}
    all_rows = moments_of(cases)
    plain = _plain_together([own for name, own in regressors.items() if rows[name] is all_rows], all_rows)
    return {name: plain.get(name) or _in_one_pass(own, rows[name]) for name, own in regressors.items()}


def _statistics(regressor: Regressor, moments: Moments) -> Groups:
    """Return the tabulated statistics of a family, for every configuration."""
    columns, count = np.array(regressor.columns), regressor.configurations
    if count == 1 and len(moments.scales) <= MOST_TABULATED and len(moments.groups().products):
        whole = moments.groups()
        return whole._replace(means=whole.means[:, columns], products=whole.products[:, columns[:, None], columns])
    codes, numbers, weights = moments.reduced(regressor.switches)
    cells = regressor.configuration_of(codes)
    groups = gather(numbers[columns], weights, cells if count > 1 else None, tabulate=True)
    if len(groups.counts) == count:
        return groups
    present, parts = np.unique(cells[weights > 0]), [np.zeros((count, *part.shape[1:])) for part in groups[:3]]
    for padded, part in zip(parts, groups[:3], strict=True):
        padded[present] = part
    return Groups(parts[0], parts[1], parts[2], groups.deviations, groups.starts)


def _whole(moments: Moments) -> Groups:
    """Return the statistics of all the rows as one group. A wide table has its deviations in place of products."""
    if len(moments.scales) <= MOST_TABULATED:
        return moments.groups()
    _, numbers, weights = moments.reduced(())
    return gather(numbers, weights, tabulate=False)


def _stacked_statistics(columns: Ints, whole: Groups) -> tuple[Floats, Floats, Floats]:
    """Return the counts, means and products of each of the families `columns[family, member]`."""
    if len(whole.products):
        products = whole.products[0, columns[..., None], columns[:, None]]
    else:
        at_once = max(CELLS_IN_CACHE // (columns.shape[1] * whole.deviations.shape[1]), 1)
        blocks = (whole.deviations[columns[start:stop]] for start, stop in chunks(len(columns), at_once))
        products = np.concatenate([block @ block.transpose(0, 2, 1) for block in blocks])
    return whole.counts.repeat(len(columns)), whole.means[0, columns], products


def _plain_together(regressors: Iterable[Regressor], moments: Moments) -> dict[str, tuple[Estimates, float]]:
    """Return `_in_one_pass` for the families that need no special care, solving all those of a size as one array."""
    by_width, cases, found = defaultdict(list), moments.total, {}
    for own in regressors:
        if own.configurations == 1 and not (own.prior or own.constant or own.holds) and cases > len(own.columns):
            by_width[len(own.columns)].append(own)
    if not by_width:
        return {}
    whole = _whole(moments)
    for alike in by_width.values():
        columns = np.array([own.columns for own in alike])
        counts, means, products = _stacked_statistics(columns, whole)
        regressions, thin, exact, redundant, _ = solved(counts, means, products)
        if redundant:
            continue
        logs = np.log(2 * math.pi * regressions[:, 1]) + 2 * np.log(moments.scales[columns[:, -1]]) + 1
        for at in np.flatnonzero(regressions[:, 1] >= FAINT_NOISE).tolist():
            one = slice(at, at + 1)
            estimates = Estimates(
                regressions[one], thin[one], exact[one], False, (counts[one], means[one], products[one])
            )
            found[alike[at].name] = estimates, -cases * logs.item(at) / 2
    return found


def _in_one_pass(regressor: Regressor, moments: Moments) -> tuple[Estimates, float]:
    """Return the estimates, and the log likelihood of the variable's column under them."""
    groups, count = _statistics(regressor, moments), regressor.configurations
    found = regressor.estimate(groups)._replace(statistics=groups[:3])
    intercepts, variances, slopes = found.regressions[:, 0], found.regressions[:, 1], found.regressions[:, 2:]
    signs = np.column_stack([-slopes, np.ones(count)])
    offsets = (signs * groups.means).sum(axis=1) - intercepts
    squares = np.einsum("gi,gij,gj->g", signs, groups.products, signs) + groups.counts * offsets**2
    if (faint := variances < FAINT_NOISE).any():
        codes, numbers, weights = moments.reduced(regressor.switches)
        cells = regressor.configuration_of(codes)
        misses = np.einsum("ri,ir->r", signs[cells], numbers[regressor.columns]) - intercepts[cells]
        squares = np.bincount(cells, weights * misses**2, count)
        rounding = ROUNDING * np.abs(signs) @ (moments.magnitudes / moments.scales)[regressor.columns]
        real = (
            faint
            & ~found.thin
            & ~regressor.held[:, 1]
            & (squares > groups.counts * rounding**2)
            & (regressor.prior is None)
        )
        variances[real], found.exact[real] = squares[real] / groups.counts[real], False
    logs = groups.counts * (np.log(2 * math.pi * variances) + 2 * math.log(moments.scales[regressor.columns[-1]]))
    return found, 0.0 if regressor.constant else -float((logs + squares / variances).sum()) / 2


def tell_heavy_prior(moments: Moments, prior: object) -> None:
    """Say so if a `BGe` prior has more to say about a column's variance than its data has."""
    if isinstance(prior, BGe) and not prior.scaled:
        names = [name for name, states in zip(moments.names, moments.states, strict=True) if not states]
        heavy = standardised_prior(prior, moments.scales).ridges > HEAVY_PRIOR * moments.total
        if small := [name for name, outweighed in zip(names, heavy, strict=True) if outweighed]:
            notice(
                f"BGe expects variances near 1, and outweighs the data of {listing(small)}. Its scaled form expects "
                "each column's own."
            )


def tell_shortfalls(estimates: Iterable[tuple[Regressor, Estimates]]) -> None:
    """Say where the data fell short of what the regressions need."""
    names_by_remark = defaultdict(list)
    for regressor, own in estimates:
        if regressor.constant:
            continue
        if np.count_nonzero(own.thin):
            outcome = "kept their regressions" if regressor.keeps_thin else "took the regression of all cases together"
            names_by_remark[f"Configurations with too few cases {outcome}, in"].append(regressor.name)
        if np.count_nonzero(own.exact):
            names_by_remark["No noise is left in these, so they were given a tiny variance:"].append(regressor.name)
        if own.redundant:
            outcome = "kept its slope" if regressor.keeps_slopes else "was given no slope"
            names_by_remark[f"A parent that is constant, or collinear with others, {outcome} in"].append(regressor.name)
    for remark, names in names_by_remark.items():
        notice(f"{remark} {listing(names)}.")
