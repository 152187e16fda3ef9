"""Fitting the numbers of a dynamic network to sequences."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Literal, NamedTuple

import numpy as np

from sepset.data import Missing, TableSource
from sepset.errors import DataError, ModelError, QueryError, Remedy, listing
from sepset.learning.em.driver import Settings, fit_step
from sepset.learning.em.em import Limits, Point
from sepset.learning.em.gaussian_part import refuse_mixed_ties
from sepset.learning.em.guidance import Guidance
from sepset.learning.em.mixed_layout import Estimator
from sepset.learning.em.parts import tied_groups
from sepset.learning.em.problems import Ties, checked_ties, free_variables, refuse_unlike
from sepset.learning.estimation import Estimate, estimate_kind, refuse_idle_prior
from sepset.learning.expert.holding import Fixed, Fixing
from sepset.learning.parameters.dirichlet import FITTING_PRIOR, Prior, pseudo_counts_of
from sepset.learning.parameters.weighted_rows import fits_itself
from sepset.learning.report import MAXIMUM_LIKELIHOOD, MODE, Experience, Report
from sepset.learning.support import Support
from sepset.model.annotations import noting_units
from sepset.model.distributions.distribution import Distribution
from sepset.model.distributions.gaussian import Gaussian
from sepset.model.distributions.noisy import NoisyMax
from sepset.model.distributions.table import Table
from sepset.model.hidden import noting_hidden
from sepset.runtime.arrays import Floats
from sepset.runtime.notices import notice
from sepset.runtime.options import keywords_checked
from sepset.temporal.learning.expectation import SequenceStep, draft, finished
from sepset.temporal.learning.guidance import families_over_time, guidance_over_time, untold_over_time, whole_steps
from sepset.temporal.learning.parts import Design, StepRegressions, StepTables
from sepset.temporal.parts import InexactError, Parts, Version, split, versions
from sepset.temporal.sequences import Sequences, read_sequences
from sepset.temporal.stamps import Every
from sepset.temporal.tabular import Tabular
from sepset.temporal.template import at_step
from sepset.temporal.template_network import NOT_FOR_SEQUENCES, Net, TemplateNetwork


@keywords_checked(NOT_FOR_SEQUENCES)
def fit_sequences(
    model: Net,
    data: TableSource,
    *,
    sequence: str | None = None,
    time: str | None = None,
    every: Every = None,
    time_format: str | None = None,
    prior: Prior | None = FITTING_PRIOR,
    estimate: Estimate = "mean",
    fixed: Fixed = (),
    tied: Ties = (),
    max_iterations: int | None = None,
    tolerance: float | None = None,
    restarts: int | None = None,
    seed: int = 0,
    ignore: str | Iterable[str] = (),
    missing: Missing = None,
    unknown: Literal["error", "missing"] = "error",
) -> Net:
    """Return `model` with numbers estimated from one or many sequences. `sepset.fit` comes here for such a model.

    Each distribution is fitted to all the steps that it serves; with hidden states or missing values, by EM, which
    for a hidden Markov model is Baum-Welch. `sequence`, `time`, `every`, `time_format`, `ignore`,
    `missing` and `unknown` are as in `DynamicNetwork.smooth`, and the rest as in `sepset.fit`.

    Examples
    --------
    >>> from sepset import DynamicNetwork, previous
    >>> sky = DynamicNetwork(
    ...     {"Sky": Table(["sun", "rain"], [0.5, 0.5])},
    ...     {"Sky": Table(["sun", "rain"], [[0.5, 0.5]] * 2, parents=[previous("Sky")])},
    ... )
    >>> week = {"Sky": ["sun", "sun", "rain", "rain", "rain", "rain", "sun"]}
    >>> fit_sequences(sky, week, prior=None).distribution("Sky").rows.tolist()
    [[0.5, 0.5], [0.25, 0.75]]
    """
    refuse_idle_prior(prior, len(model.continuous) < len(model.variables))
    sequences = read_sequences(
        model,
        data,
        sequence=sequence,
        time=time,
        every=every,
        time_format=time_format,
        ignore=ignore,
        missing=missing,
        unknown=unknown,
    )
    limits: dict[str, Any] = {"max_iterations": max_iterations, "tolerance": tolerance, "restarts": restarts}
    fitted = fit_read(model, sequences, prior, estimate, fixed, tied, guided=True, seed=seed, **limits)
    if fitted.report.hidden:
        notice(f"Taken as hidden, since the table has no value of them: {listing(fitted.report.hidden)}.")
    return fitted


def fit_read(
    model: Net,
    sequences: Sequences,
    prior: Prior | None,
    estimate: Estimate,
    fixed: Fixed = (),
    tied: Ties = (),
    guided: bool = False,
    **em: Any,
) -> Net:
    """Fit `model` to sequences that have been read. `em` are the options of EM.

    If the fit is `guided`, the model's numbers mean something, and stay where the sequences cannot tell better.
    """
    settings, kind = Settings.checked(**em), estimate_kind(prior, estimate)
    plan = planned(model, sequences, prior, kind, fixed, tied, guided, plain=not settings.limits.tolerance)
    model, step, guidance, free, _, hidden, missing_values = plan
    noisy = any(isinstance(node, NoisyMax) for name in free for node in versions(model, name))
    if hidden or missing_values or noisy:
        if guidance is not None:
            guidance.tell_even_prior()
        fit = fit_step(step, settings, guidance=guidance)
        facts = fit.facts()
    else:  # The statistics of complete rows are the same under any numbers, so one iteration is exact.
        fit = fit_step(step, Settings(Limits(1, 0)), step.layout.neutral())
        facts = {"log_likelihood": fit.run.point.log_likelihood, "free_parameters": step.layout.free_parameters}
    statistics = list(step.layout.split_statistics(fit.run.point.statistics))
    regressions = [(part, own) for part, own in statistics if isinstance(part, StepRegressions)]
    exact = [name for part, own in regressions if part.estimates(own).exact.any() for name, _ in part.keys]
    if exact:
        notice(f"No noise is left in these, so they were given a tiny variance: {listing(dict.fromkeys(exact))}.")
    unbiased = len(regressions) == len(statistics) and not step.layout.log_prior(fit.parameters)
    facts |= {
        "estimate": MAXIMUM_LIKELIHOOD if unbiased else kind,
        "prior": None if unbiased or prior is None else repr(prior),
    }
    facts |= {
        "experience": dict(experience_of(model, statistics)),
        "support": dict(support_of(model, sequences, step, statistics)),
    }
    return reported(plan, sequences, fit.run.point, **facts)  # type: ignore[no-any-return]


class Plan(NamedTuple):
    """A model whose `free` variables can be fitted, and the E step for them."""

    model: Any
    step: SequenceStep
    guidance: Guidance | None
    free: list[str]
    ties: list[list[str]]
    hidden: tuple[str, ...]
    missing_values: int


def planned(
    model: TemplateNetwork,
    sequences: Sequences,
    prior: Prior | None,
    kind: str,
    fixed: Fixed,
    tied: Ties,
    guided: bool,
    plain: bool = False,
) -> Plan:
    """Find what the sequences tell of, and plan its E step. `plain` EM fits all that bears on them."""
    fixing = Fixing.of(fixed)
    free = [name for name in free_variables(model.opening, fixing) if name not in model.template.final]
    ties = _checked_ties(model, tied, free)
    sequences = aged(sequences, model)
    hidden, missing_values = _gaps(model, sequences)
    parts, estimator = _parts(model, sequences), Estimator(pseudo_counts_of(prior, kind == MODE), prior, kind == MODE)
    informed = {*parts.tabular, *parts.streamed, *parts.linear}
    informed -= {name for name in hidden if name in parts.childless and model.is_continuous(name)}
    unseen = set(hidden)
    if guided:
        untold = untold_over_time(model, unseen, set(free).difference(*ties), plain)
        informed -= untold.difference(*ties)
    if idle := [name for name in (*free, *model.template.final) if name not in informed]:
        notice(f"The sequences say nothing of {listing(idle)}, so those distributions are kept.")
    free = [name for name in free if name in informed]
    if not free:
        raise QueryError("There is nothing to fit: the sequences bear only on fixed variables.")
    model = _learnable(model, free)
    guidance = guidance_over_time(model, unseen, free, prior, fixing) if guided else None
    ties = [own for own in ([name for name in group if name in free] for group in ties) if len(own) > 1]
    step = _step(model, sequences, free, ties, parts.linear, estimator, guidance, not informed.isdisjoint(hidden))
    return Plan(model, step, guidance, free, ties, hidden, missing_values)


def reported(plan: Plan, sequences: Sequences, point: Point, **facts: Any) -> Any:
    """Return the model at which EM ended, with these `facts` in its report."""
    model, step, _, free, ties, hidden, missing_values = plan
    unseen = set(hidden)
    read: dict[str, Any] = {
        "rows": sequences.table.rows,
        "cases": sequences.table.rows,
        "variables": len(model.variables),
        "arcs": sum(len(model.parents(name)) for name in model.variables),
        "read_as_missing": {name: count for name, count in sequences.table.read_as_missing.items() if count},
        "bins": dict(model.cuts),
        "units": dict(sequences.table.units),
        "holes": missing_values,
        "hidden": hidden,
        "tied": tuple(map(tuple, ties)),
    }
    report = Report(**read | facts)
    families = families_over_time(model)
    guessed = {one for family in families if family.variable in free for one in (family.variable, *family.sources)}
    units = {name: unit for name, unit in report.units.items() if name in model.variables}
    annotations = noting_hidden(model.annotations, unseen & guessed, set(free) - unseen)
    return finished(draft(model, step.fitted(point)), report).annotated(noting_units(annotations, units))


def aged(sequences: Sequences, model: TemplateNetwork) -> Sequences:
    """Return sequences that were read for a model with other lags, ready for this one."""
    return replace(sequences, rows=sequences.rows._replace(ages=sequences.timeline.ages(model.template.longest_lag)))


def _start_of(model: TemplateNetwork, key: Version) -> int:
    return model.template.starts.get(key[0], (0,))[key[1]]


def _checked_ties(model: TemplateNetwork, tied: Ties, free: Sequence[str]) -> list[list[str]]:
    ties = checked_ties(model.opening, tied, free)
    refuse_mixed_ties(ties, {name: versions(model, name)[0].states for name in free})
    for group in ties:
        if len({model.template.starts.get(name) for name in group}) > 1:
            raise ModelError(f"To be tied, {listing(group)} must change distribution at the same steps.", group[0])
        for name in group[1:]:
            for node, leading in zip(versions(model, name), versions(model, group[0]), strict=True):
                refuse_unlike(name, node, group[0], leading)
    return ties


def _gaps(model: TemplateNetwork, sequences: Sequences) -> tuple[tuple[str, ...], int]:
    """Return the variables that are never seen, and the number of missing values in the others."""
    pattern, rows = sequences.pattern, sequences.rows
    counts = {name: sequences.count_known(name) for name in (*pattern.discrete, *pattern.numeric)}
    seen = {name: count for name, count in counts.items() if count}
    if not seen:
        raise DataError("The table holds no value of any of the model's variables, so there is nothing to fit to.")
    hidden = tuple(name for name in model.variables if name not in seen and name not in model.template.final)
    return hidden, sum(len(rows.ages) - count for count in seen.values())


def _parts(model: TemplateNetwork, sequences: Sequences) -> Parts:
    discrete = [name for name in model.variables if name not in (*model.continuous, *model.template.final)]
    try:
        return split(model, sequences.pattern, discrete)
    except InexactError as error:
        raise InexactError(f"{error.cause} EM needs one: observe those variables at every step, or use bins.") from None


def _learnable(model: Net, free: Sequence[str]) -> Net:
    """Return the model with each free distribution as a table, a noisy node, a Gaussian or one that fits itself."""
    changed: dict[Version, Distribution] = {}
    for name in free:
        for version, node in enumerate(versions(model, name)):
            if node.sufficient_statistics or fits_itself(node):
                continue
            gaussian = node.as_gaussian()
            if gaussian is None and not node.has_table:
                raise ModelError(
                    f"{name!r} is not a table, a noisy node or a linear Gaussian, so it cannot be fitted.", name
                ).offering(Remedy("To keep its distribution", "fixed", [name]))
            changed[name, version] = gaussian or Table(node.states, node.rows, node.parents)
    if not changed:
        return model
    names = list(dict.fromkeys(name for name, _ in changed))
    notice(
        f"Fitted as full tables or Gaussians: {listing(names)}.", Remedy("To keep their distributions", "fixed", names)
    )
    return finished(draft(model, changed))


def _step(
    model: TemplateNetwork,
    sequences: Sequences,
    free: Sequence[str],
    ties: Sequence[Sequence[str]],
    linear: Sequence[str],
    estimator: Estimator,
    guidance: Guidance | None,
    has_hidden: bool,
) -> SequenceStep:
    """Plan the E step: the tables that take over at each step are one part, and each group of Gaussians another."""
    tables: dict[int, list[Version]] = {}
    for name in sorted(free):
        for version, node in enumerate(versions(model, name)):
            if node.has_table:
                tables.setdefault(_start_of(model, (name, version)), []).append((name, version))
    parts: list[StepTables | StepRegressions] = []
    for step, keys in tables.items():
        pseudo_counts, count = estimator.pseudo_counts, partial(whole_steps, model, sequences, dict(keys))
        if guidance is not None:
            pseudo_counts = guidance.pseudo_counts(pseudo_counts, keys, ties, count)
        parts.append(StepTables(model, step, keys, pseudo_counts, ties))
    self_fitting = []
    for group in tied_groups(free, ties):
        for version, node in enumerate(versions(model, group[0])):
            keys = [(name, version) for name in group]
            if fits_itself(node) and not node.has_table:
                self_fitting.append(keys)
            elif not node.has_table:
                designs = [Design(model, key, sequences, linear, estimator, guidance) for key in keys]
                parts.append(StepRegressions(model, designs, guidance))
    return SequenceStep(model, sequences, parts, self_fitting, linear, has_hidden)


def experience_of(
    model: TemplateNetwork, statistics: Iterable[tuple[StepTables | StepRegressions, Floats]]
) -> Iterator[tuple[str, Experience]]:
    """Yield what stands behind each table."""
    for part, counts in statistics:
        for name, version in part.keys:
            if isinstance(part, StepTables) and name not in part.kept:
                nodes = versions(model, name)
                real, added = (part.rows(name, own).sum(axis=1) for own in (counts, part.pseudo_counts))
                yield (
                    label_of(model, (name, version)),
                    Experience(nodes[version].parents, nodes[version].bound_states, real, real + added),
                )


def support_of(
    model: TemplateNetwork,
    sequences: Sequences,
    step: SequenceStep,
    statistics: Iterable[tuple[StepTables | StepRegressions, Floats]],
) -> Iterator[tuple[str, Support]]:
    """Yield what stands behind each distribution that is no table, so that an update can go on from it."""
    for part, sums in statistics:
        for key in part.keys:
            if isinstance(part, StepRegressions):
                if isinstance(versions(model, key[0])[key[1]], Gaussian):
                    yield label_of(model, key), Support.of_regression(part.leader, *part.pooled(sums)[:3])
            elif key[0] in part.kept:
                yield label_of(model, key), Support.complete(sums[part.tables[key[0]][0].place].sum()[None])
    for key in step.node_keys:
        yield label_of(model, key), Support.complete(np.array([len(Tabular.served(model, key, sequences.rows))], float))


def label_of(model: TemplateNetwork, key: Version) -> str:
    """Name a distribution in a report. One that a later one replaces is named as in `Rain@0`."""
    name, version = key
    return name if version == len(versions(model, name)) - 1 else at_step(name, _start_of(model, key))
