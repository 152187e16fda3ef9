"""Estimating a network's distributions from a table that has been read: in one pass, or by EM."""

import math
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Literal, NamedTuple

import numpy as np

from sepset.errors import QueryError, Remedy, listing
from sepset.graph.dag import DAG
from sepset.learning.em.driver import Fit, Settings, fit_step
from sepset.learning.em.expectation import RowStep, refuse_ruled_out
from sepset.learning.em.gaussian_expectation import MixedStep
from sepset.learning.em.guidance import Guidance
from sepset.learning.em.mixed_layout import Estimator, MixedLayout
from sepset.learning.em.problems import (
    guidance_for,
    noisy_in,
    states_of,
    step_of,
    unseen_in,
)
from sepset.learning.em.table_part import TablePart
from sepset.learning.expert.holding import NOTHING_FIXED, Fixing, barren, computable, untold
from sepset.learning.expert.pseudo_counts import CASES_BEHIND_A_ROW, whole_cases_in
from sepset.learning.parameters.dirichlet import (
    DEFAULT_PRIOR,
    BDe,
    DefaultPrior,
    Prior,
    PseudoCounts,
    checked_prior,
    pseudo_counts_of,
)
from sepset.learning.parameters.least_squares import (
    least_squares,
    moments_of,
    regressors_for,
    tell_heavy_prior,
    tell_shortfalls,
)
from sepset.learning.parameters.normal_wishart import BGe
from sepset.learning.parameters.shrinkage import leaned, thin_rows
from sepset.learning.parameters.tables import log_likelihood
from sepset.learning.parameters.weighted_rows import family_rows, self_fitting
from sepset.learning.report import LEANING_TABLE, MAXIMUM_LIKELIHOOD, MEAN, MODE, Experience, Report, report_of
from sepset.learning.statistics.cases import Cases
from sepset.learning.statistics.continuous_cases import refuse_numbers_above_states
from sepset.learning.support import Support, shape_of, support_in, with_ties
from sepset.model.annotations import Annotations, Note, noting_units
from sepset.model.distributions.distribution import Distribution, States
from sepset.model.distributions.table import Table
from sepset.model.hidden import hidden_in, noting_hidden
from sepset.model.kinds import graph_of
from sepset.model.network import Network
from sepset.model.variables import all_states
from sepset.runtime.arrays import Floats
from sepset.runtime.collector import collector_paused
from sepset.runtime.notices import notice
from sepset.runtime.options import one_of

Estimate = Literal["mean", "map"]


class Fitted(NamedTuple):
    """One variable's distribution. After EM, the log likelihood is known only of the whole network."""

    distribution: Distribution
    experience: Experience | None = None
    log_likelihood: float = 0.0
    support: Support | None = None


class Estimated(NamedTuple):
    """The distributions of one fit, how many of their numbers were held, and its facts for the report."""

    fitted: Mapping[str, Fitted]
    held: int
    facts: dict[str, Any]

    def network(
        self, model: DAG | Network, cases: Cases, facts: Mapping[str, Any], asked: Collection[str] = ()
    ) -> Network:
        """Return the network, with further `facts` in its report. The kinds of those `asked` for were to change."""
        converged = facts.get("converged", True) and self.facts.get("converged", True)
        together = {**facts, **self.facts, "converged": converged}
        with collector_paused():
            return assembled(model, cases, self.fitted, self.held, True, asked, **together)


def refuse_idle_prior(prior: Prior | None, has_tables: bool) -> None:
    """Refuse a prior over tables, other than the default, for a model that has none."""
    if not has_tables and not isinstance(prior, BGe | DefaultPrior | BDe | None) and prior != DEFAULT_PRIOR:
        raise QueryError(
            f"{prior!r} is a prior over tables, and every variable is continuous. BGe is the one for those."
        )


def estimate_kind(prior: Prior | None, estimate: str | None) -> str:
    """Check these options of `fit`, and name the estimate that they ask for."""
    mean = estimate is None or one_of("estimate", estimate, ("mean", "map")) == "mean"
    return MAXIMUM_LIKELIHOOD if checked_prior(prior) is None else MEAN if mean else MODE


def hidden_names(model: DAG | Network, cases: Cases, free: Collection[str]) -> tuple[str, ...]:
    """Return the variables without values, but for fixed ones that play no part."""
    return tuple(sorted(name for name in unseen_in(model, cases) if name in free or name in cases.rows.names))


def told(
    model: Network, cases: Cases, free: Sequence[str], always: Collection[str] = (), plain: bool = False
) -> tuple[str, ...]:
    """Return those of the variables `free` that the cases tell of. `plain` EM fits all that bear on them."""
    if not (unseen := unseen_in(model, cases)):
        return tuple(free)
    kept = barren(model, unseen) if plain else untold(model, unseen, set(free).difference(always))
    names = tuple(name for name in free if name in always or name not in kept)
    if not names:
        raise QueryError("There is nothing to fit: the table bears only on fixed variables.")
    return names


def fit_cases(
    model: DAG | Network,
    cases: Cases,
    prior: Prior | None,
    kind: str,
    free: Iterable[str],
    *,
    tied: Sequence[Sequence[str]] = (),
    settings: Settings | None = None,
    start: Network | None = None,
    fixing: Fixing = NOTHING_FIXED,
    **facts: Any,
) -> Network:
    """Fit the distributions of the variables `free` to a table that has been read. `facts` go into the report.

    If EM is needed, it runs by `settings`, and from the numbers of `start` if that is given.
    """
    found = estimated(model, cases, prior, kind, free, tied=tied, settings=settings, start=start, fixing=fixing)
    return found.network(model, cases, facts)


def estimated(
    model: DAG | Network,
    cases: Cases,
    prior: Prior | None,
    kind: str,
    free: Iterable[str],
    *,
    tied: Sequence[Sequence[str]] = (),
    settings: Settings | None = None,
    start: Network | None = None,
    fixing: Fixing = NOTHING_FIXED,
    leaning: Collection[str] = (),
) -> Estimated:
    """Return the distributions that `fit_cases` finds. The thin rows of the tables `leaning` are shrunk."""
    facts: dict[str, Any] = {}
    dag, free, estimator = (
        graph_of(model),
        tuple(free),
        Estimator(pseudo_counts_of(prior, kind == MODE), prior, kind == MODE),
    )
    own_kind, noisy = self_fitting(model, free), [] if cases.has_numbers else noisy_in(model, free)
    by_em, guidance = bool(not cases.complete or noisy or tied), None
    keeping = model if isinstance(model, Network) and isinstance(prior, DefaultPrior) and prior.keeps_unseen else None
    if cases.has_numbers:
        refuse_numbers_above_states(dag, cases.rows, [name for name in free if name not in own_kind])
        tell_heavy_prior(moments_of(cases), prior)
    if isinstance(model, Network) and (by_em or cases.has_numbers):
        guidance = guidance_for(model, cases, free, prior, fixing)
    if guidance is not None and by_em:
        guidance.tell_even_prior()
        keys, count = {(name, 0) for name in free}, partial(whole_cases_in, cases.rows)
        estimator = estimator._replace(pseudo_counts=guidance.pseudo_counts(estimator.pseudo_counts, keys, tied, count))
    if by_em:
        step = step_of(model, cases, estimator, free, tied, [*noisy, *own_kind], guidance)
        first = step.tables.parameters_of(start) if start is not None and isinstance(step, RowStep) else None
        found = fit_step(step, settings or Settings(), first, guidance)
        facts = found.facts() | {"tied": tuple(map(tuple, tied))}
        by_name, facts["log_likelihood"] = _after_em(found, estimator.pseudo_counts, leaning, keeping)
    else:
        by_name = _in_one_pass(model, cases, estimator, free, own_kind, guidance, leaning, keeping)
    fitted = {name: by_name[name] for name in free}
    if not isinstance(prior, BGe) and not noisy and all(one.experience is None for one in fitted.values()):
        kind, prior = MAXIMUM_LIKELIHOOD, None  # The prior bore on nothing.
    held = sum(int(own.sum()) for own in guidance.held.values()) if guidance else 0
    return Estimated(fitted, held, facts | {"estimate": kind, "prior": prior and repr(prior)})


def _in_one_pass(
    model: DAG | Network,
    cases: Cases,
    estimator: Estimator,
    free: Sequence[str],
    own_kind: Mapping[str, Distribution],
    guidance: Guidance | None,
    leaning: Collection[str],
    keeping: Network | None,
) -> dict[str, Fitted]:
    """Fit each family by itself: from its counts, its moments or, for a node of its `own_kind`, its rows."""
    dag, states, prior, fitted = graph_of(model), states_of(cases.rows), estimator.prior, {}
    if isinstance(model, Network) and not cases.has_numbers:
        refuse_ruled_out(model, set(dag.nodes).difference(free), cases.rows)
    for name, node in own_kind.items():
        rows = family_rows(cases.rows, (*node.parents, name))
        node = rows.fitted(node)
        fitted[name] = Fitted(node, None, rows.log_likelihood(node))

    gaussian = [name for name in free if not states[name] and name not in own_kind]
    if gaussian:
        regressors = regressors_for(dag, moments_of(cases), gaussian, prior, estimator.mode)
        if guidance is not None and isinstance(model, Network):
            for name, regressor in regressors.items():
                guidance.guide(regressor, model.distribution(name).as_gaussian(), cases.total)
        found = least_squares(regressors, cases)
        tell_shortfalls((regressors[name], estimates) for name, (estimates, _) in found.items())
        for name, (estimates, logs) in found.items():
            support = estimates.statistics and Support.of_regression(regressors[name], *estimates.statistics)
            fitted[name] = Fitted(regressors[name].gaussian(estimates.regressions), None, logs, support)

    counted = cases.family_counts(dag, [name for name in free if name not in fitted])
    with collector_paused():
        for name, counts in counted.items():
            family, own = (*dag.parents(name), name), None if keeping is None else keeping.distribution(name)
            fitted[name] = fitted_table(family, states, counts, estimator.pseudo_counts, name in leaning, own)
    return fitted


def fitted_table(
    family: tuple[str, ...],
    states: Mapping[str, States],
    counts: Floats,
    pseudo_counts: PseudoCounts,
    leans: bool = False,
    keeping: Distribution | None = None,
) -> Fitted:
    """Return the table with these counts. Its thin rows may lean, and those with no data be as in `keeping`."""
    total, behind = _with_prior(family, states, counts, pseudo_counts)
    rows = normalised_rows(total, behind.total)
    if leans:
        behind = _lean(rows, counts, behind, keeping)
    elif keeping is not None and not behind.real.all():
        rows[behind.real == 0] = keeping.rows[behind.real == 0]
    return Fitted(Table(states[family[-1]], rows, behind.parents), behind, log_likelihood(counts, rows))


def _lean(rows: Floats, counts: Floats, behind: Experience, keeping: Distribution | None) -> Experience:
    """Shrink the thin ones of `rows`, in place. The simpler model counts as at most one case for each state."""
    states = counts.shape[1]
    thin = thin_rows(behind.real, states)
    if min(counts.shape) == 1 or not thin.any():
        return behind
    shrunk, strength = leaned(counts, list(map(len, behind.parent_states)), behind.parents)
    if keeping is not None:  # Under one case, a row keeps a share of what it said. A uniform row said nothing.
        kept = ((1 - np.minimum(behind.real, 1)) * (np.ptp(keeping.rows, axis=1) > 0))[:, None]
        shrunk = kept * keeping.rows + (1 - kept) * shrunk
    np.copyto(rows, shrunk, where=thin[:, None])
    return behind._replace(total=np.where(thin, behind.real + min(strength, states), behind.total), counts=counts)


def _after_em(
    fit: Fit[RowStep | MixedStep], pseudo_counts: PseudoCounts, leaning: Collection[str], keeping: Network | None
) -> tuple[dict[str, Fitted], float]:
    """Return the distributions of every part and the nodes that fitted themselves, and their log likelihood."""
    layout, point, estimates = fit.step.layout, fit.run.point, []
    final = point.parameters.copy()
    names = layout.nodes if isinstance(layout, MixedLayout) else ()
    fitted = dict(zip(names, map(Fitted, point.nodes), strict=True))
    for part, place, sums in zip(layout.parts, layout.places, layout.statistic_places, strict=True):
        parameters, statistics = final[place], point.statistics[sums]
        if isinstance(part, TablePart):
            for name, parents in part.parents.items():
                behind = None
                if name not in part.kept:
                    counts = part.rows(name, statistics)
                    behind = _with_prior((*parents, name), part.states, counts, pseudo_counts)[1]
                    if name in leaning:
                        own = None if keeping is None else keeping.distribution(name)
                        behind = _lean(part.rows(name, parameters), counts, behind, own)
                fitted[name] = Fitted(part.fitted(name, parameters, statistics), behind)
        elif part.regressors:
            estimates.append((part.leader, part.estimates(statistics)))
            for member, gaussian in zip(part.members, part.distributions(parameters), strict=True):
                fitted[member.name] = Fitted(gaussian)
    tell_shortfalls(estimates)
    if np.array_equal(final, point.parameters):
        return fitted, point.log_likelihood
    return fitted, fit.step.expect(final, *point.nodes)[1]


def _with_prior(
    family: tuple[str, ...], states: Mapping[str, States], counts: Floats, pseudo_counts: PseudoCounts
) -> tuple[Floats, Experience]:
    """Return a family's counts with the prior's added, and what then stands behind each row."""
    own = tuple(map(states.__getitem__, family))
    total = counts + pseudo_counts(family, own)
    return total, Experience(family[:-1], own[:-1], counts.sum(axis=1), total.sum(axis=1))


def normalised_rows(counts: Floats, totals: Floats) -> Floats:
    """Divide each row by its total. One without counts becomes uniform."""
    if np.count_nonzero(totals) == len(totals):
        return counts / totals[:, None]
    rows = np.full(counts.shape, 1 / counts.shape[1])
    np.divide(counts, totals[:, None], out=rows, where=totals[:, None] > 0)
    return rows


def assembled(
    model: DAG | Network,
    cases: Cases,
    fitted: Mapping[str, Fitted],
    held: int = 0,
    afresh: bool = False,
    asked: Collection[str] = (),
    /,
    **facts: Any,
) -> Network:
    """Return the network with its report. `held` numbers were not free. A fit `afresh` is no update.

    A notice names the nodes of a network that have changed their kind, but for those `asked` to.
    """
    dag, tables = graph_of(model), {name: one.distribution for name, one in fitted.items()}
    experience = {name: one.experience for name, one in fitted.items() if one.experience is not None}
    if "free_parameters" not in facts:  # EM has its own count, which allows for ties.
        cells = sum(len(one.real) * (len(tables[name].states) - 1) for name, one in experience.items())
        others = sum(node.free_parameters for name, node in tables.items() if name not in experience)
        facts["free_parameters"] = cells + others - held
    facts.setdefault("log_likelihood", math.fsum(one.log_likelihood for one in fitted.values()))
    if isinstance(model, Network) and isinstance(model.report, Report):
        experience = {name: one for name, one in model.report.experience.items() if name not in fitted} | experience
    unseen = unseen_in(model, cases)
    if isinstance(model, Network):
        experience = dict(_without_experience(model, unseen.difference(fitted))) | experience
    facts["local_models"] = _local_models(model, tables, experience)
    facts["support"] = _support(model, cases, fitted, afresh, facts.get("tied", ()))
    report = report_of(cases, sum(map(len, dag.parent_ids)), variables=len(dag.nodes), experience=experience, **facts)
    # The numbers around these rest on guesses, until a fit afresh sees the variable.
    unknown = unseen if isinstance(model, DAG) else unseen - computable(model, unseen, fitted)
    guessed = [name for name in unknown if any(one in fitted for one in (name, *dag.children(name)))]
    if isinstance(model, DAG):
        annotations = _noting_numbers(noting_hidden(Annotations(), guessed), cases, report.units, tables)
        return Network(
            {name: tables[name] for name in dag.nodes}, annotations=annotations, cuts=report.bins, report=report
        )
    kept = [name for name in fitted if name not in asked]
    if compact := [name for name in kept if type(model.distribution(name)) is not type(tables[name])]:
        kinds = "full tables or Gaussians" if cases.has_numbers else "full tables"
        notice(f"Fitted as {kinds}: {listing(compact)}.", Remedy("To keep their distributions", "fixed", compact))
    seen = [
        name
        for name in hidden_in(model.annotations)
        if afresh and name not in unknown and fitted.keys() >= {name, *dag.children(name)}
    ]
    annotations = noting_hidden(model.annotations, guessed, seen)
    annotations = _noting_numbers(annotations, cases, report.units, tables if afresh else ())
    return Network(model.distributions | tables, annotations=annotations, cuts=model.cuts, report=report)


def _support(
    model: DAG | Network, cases: Cases, fitted: Mapping[str, Fitted], afresh: bool, tied: Sequence[Sequence[str]]
) -> dict[str, Support]:
    """Return what stands behind each node that needs more than its `Experience`. An update adds to what did."""
    past = model.report if isinstance(model, Network) and isinstance(model.report, Report) else None
    earlier = dict(past.support) if past else {}
    found = {name: own for name, own in earlier.items() if name not in fitted}
    states = states_of(cases.rows) | ({} if isinstance(model, DAG) else all_states(model))
    new = {}
    for name, (node, experience, _, support) in fitted.items():
        if cases.complete and experience is not None and (afresh or name not in earlier):
            continue
        node = node.bind(name, tuple(map(states.__getitem__, node.parents)))
        if support is None:
            is_plain = cases.complete and shape_of(node) == (1, 0) and not cases.observed
            support = Support.complete(np.array([cases.total])) if is_plain else support_in(cases.rows, name, node)
        new[name] = support
    for name, support in with_ties(new, tied).items():
        if past and not afresh:
            counted = Support.complete(past.experience[name].real) if name in past.experience else None
            before = earlier.get(name, counted)
            support = before.plus(support) if before and before.means.shape == support.means.shape else support
        found[name] = support
    return found


def _noting_numbers(
    annotations: Annotations, cases: Cases, units: Mapping[str, str], afresh: Collection[str]
) -> Annotations:
    """Note each measurement's unit, and its range or its bins' moments. A range only widens, unless `afresh`."""
    notes, blank = {}, Note()
    for name, (low, high) in moments_of(cases).ranges.items() if cases.has_numbers else ():
        note = annotations.notes.get(name, blank)
        if note.training_range and name not in afresh:
            low, high = min(low, note.training_range[0]), max(high, note.training_range[1])
        notes[name] = note.trained_on(low, high)
    for name, (means, spreads) in cases.table.bin_moments.items():
        if name in afresh:
            notes[name] = replace(annotations.notes.get(name, blank), state_values=means, state_spreads=spreads)
    return noting_units(replace(annotations, notes={**annotations.notes, **notes}) if notes else annotations, units)


def _local_models(
    model: DAG | Network, fitted: Mapping[str, Distribution], experience: Mapping[str, Experience]
) -> dict[str, str]:
    """Return the words for each variable's kind of node."""
    nodes = model.distributions | dict(fitted) if isinstance(model, Network) else fitted
    leaning = {name for name, behind in experience.items() if behind.counts is not None}
    return {name: LEANING_TABLE if name in leaning else nodes[name].description for name in graph_of(model).nodes}


def _without_experience(model: Network, names: Iterable[str]) -> Iterator[tuple[str, Experience]]:
    """Yield what stands behind tables that no case bore on, so that a later update can go on from them."""
    for name in sorted(names):
        if isinstance(local := model.distribution(name), Table):
            real = np.zeros(len(local.rows))
            yield name, Experience(local.parents, local.parent_states or (), real, real + CASES_BEHIND_A_ROW)
