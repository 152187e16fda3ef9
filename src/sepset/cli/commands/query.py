"""`sepset query`: posteriors, joints and the probability of statements."""

from functools import partial
from itertools import zip_longest
from operator import methodcaller
from typing import TYPE_CHECKING, Annotated, Any, cast

from cyclopts import Parameter

from sepset.answers.posteriors import NO_INTERVALS, USUAL_LEVEL, Credible, log_evidence_of, posteriors_document
from sepset.cli.options.as_observed import trusting_hidden
from sepset.cli.options.cases import (
    FindingOptions,
    MethodOptions,
    intervened,
    interventions,
    make_case,
    refuse_stray_findings,
    variable_list,
)
from sepset.cli.options.cluster import Scheduler
from sepset.cli.options.models import OnlyEncoding, open_model
from sepset.cli.output import from_log, plain, print_bars, print_figures, print_json
from sepset.errors import QueryError
from sepset.inference.posteriors import error_texts
from sepset.model.findings import Uncertain
from sepset.runtime.executors import running_on

if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Mapping

    from sepset.inference.case import Case
    from sepset.inference.posteriors import Joint
    from sepset.learning.intervals import Intervals
    from sepset.model.network import Network


def query(
    model: str,
    /,
    *variables: str,
    target: Annotated[list[str] | None, Parameter(alias="-t")] = None,
    joint: list[str] | None = None,
    probability: Annotated[list[str] | None, Parameter(alias="-p")] = None,
    do: list[str] | None = None,
    as_observed: bool = False,
    level: float | None = None,
    plan: bool = False,
    json: bool = False,
    scheduler: Scheduler = None,
    model_encoding: OnlyEncoding = None,
    findings: FindingOptions | None = None,
    method: MethodOptions | None = None,
) -> None:
    """Show posteriors, joints and the probability of statements, given findings.

    Parameters
    ----------
    model
        A model file, or the name of a built-in example.
    variables
        The variables to show. With none, and no other question, all are shown.
    target
        The same, as an option. Repeat for more.
    joint
        Show the joint posterior of some variables, as lung,bronc. Repeat for more.
    probability
        Show the probability of a statement, as "lung=yes or not bronc=yes". Repeat for more.
    do
        Set a variable by intervention, as VARIABLE=STATE or VARIABLE=NUMBER. Findings are then about the changed world.
        smoke=yes:0.3,no:0.7 draws the state at random.
    as_observed
        With --do, rely on the model's own numbers for variables that were hidden when it was fitted.
    level
        Show credible intervals of this probability, for a model that was fitted to data. It also sets the central
        interval of a continuous variable's values, which is by default 0.95.
    plan
        Show the junction tree and the memory that it needs, without running inference.
    json
        Print JSON, for programs.
    """
    loaded, variables = open_model(model, model_encoding), (*variables, *(target or ()))
    refuse_stray_findings(loaded, variables)
    if as_observed:
        loaded = trusting_hidden(loaded, do)
    if do and variables and not (joint or probability) and hasattr(loaded, "mutilated"):
        case = _identified_case(cast("Network", loaded), do, variables, findings, method)
    else:
        case = make_case(intervened(loaded, do) if do else loaded, findings, method)
    report = getattr(loaded, "report", None)
    if level is not None and report is None and not loaded.continuous:
        raise QueryError(
            "--level gives credible intervals, and this model was not fitted to data. Use a JSON file that "
            "`sepset fit` or `sepset learn` wrote."
        )
    if plan:
        if joint or probability or level is not None or scheduler is not None or not case.exact:
            raise QueryError(
                "--plan prices exact marginals, so it does not go with --joint, --probability, --level, --scheduler "
                "or an approximate method."
            )
        _show_plan(case, variables, json)
        return
    if scheduler is not None and case.exact:
        raise QueryError("--scheduler spreads the draws of a sampler. Choose one with --method, or leave it out.")
    with running_on(scheduler):
        marginals = case.marginals(*variables) if variables or not (joint or probability) else {}
        joints = case.joints(*(variable_list(case.model, text) for text in joint)) if joint else []
        statements = {text: case.probability(text) for text in probability or ()}
        credible = NO_INTERVALS
        if level is not None and (not loaded.continuous or getattr(report, "support", None)):
            credible = _credible(case, marginals, joints, statements, level)
        answers = case, marginals, joints, statements, USUAL_LEVEL if level is None else level, credible
        if json:
            print_json(posteriors_document(*answers))
        else:
            _print_text(*answers)


def _credible(
    case: "Case", marginals: "Iterable[str]", joints: list[Any], statements: "Iterable[str]", level: float
) -> Credible:
    from sepset.learning.intervals import credible_intervals, marginal_intervals

    def of(question: "Callable[[Case], Any]") -> "Intervals":
        def ask(drawn: "Network") -> Any:
            return question(drawn.given(case.findings, **case.settings))

        return credible_intervals(cast("Network", case.model), ask, level)

    def cells(names: tuple[str, ...], one: "Case") -> list[float]:
        return list(cast("Joint", one.joint(*names)).values())

    return Credible(
        marginal_intervals(case, list(marginals), level),
        [None if hasattr(joint, "covariance") else of(partial(cells, joint.variables)) for joint in joints],
        {text: of(methodcaller("probability", text)) for text in statements},
    )


def _beside(posterior: Any, ends: "Intervals | None") -> list[str]:
    """Return what is shown beside each probability: its method's error, and its credible interval."""
    errors = error_texts(posterior)
    if ends is None:
        return errors
    return [f"{error} ({low:.3g} to {high:.3g})".lstrip() for error, low, high in zip(errors, *ends, strict=True)]


def _identified_case(
    network: "Network",
    do: list[str],
    variables: tuple[str, ...],
    findings: FindingOptions | None,
    method: MethodOptions | None,
) -> "Case":
    """The effect on these variables may be identifiable where that on the whole network is not."""
    from sepset.model.hidden import hidden_in, refuse_hidden

    if not hidden_in(network.annotations) or network.annotations.interventions or (findings and findings.scenario):
        return make_case(intervened(network, do), findings, method)
    from sepset.causal.confounding import require_identified

    settings = interventions(network, do)
    case = make_case(network.mutilated(settings), findings, method)
    refuse_hidden(hidden_in(network.annotations), [*settings, *(name for name, _ in case.findings)])
    for name in variables:
        require_identified(network, settings, [name], (), case.findings)
    return case


def _show_plan(case: "Case", variables: tuple[str, ...], json: bool) -> None:
    report = case.plan(*variables)
    if json:
        print_json(vars(report) | {"cliques": [clique._asdict() for clique in report.cliques], "cells": report.cells})
    else:
        print(*map(plain, repr(report).split("\n")), sep="\n")


def _print_text(
    case: "Case",
    marginals: "Mapping[str, Any]",
    joints: list[Any],
    statements: dict[str, float],
    level: float,
    credible: Credible,
) -> None:
    entered = {variable for variable, _ in case.findings}
    observed = {variable for variable, finding in case.findings if not isinstance(finding, Uncertain)}
    for variable, marginal in marginals.items():
        title = variable + " (finding)" * (variable in entered)
        ends = credible.marginals.get(variable)
        if not case.model.is_continuous(variable):
            print_bars(title, marginal.states, marginal.values(), _beside(marginal, ends))
        elif variable in observed:
            print_figures(title, [("value", f"{marginal.mean:.15g}")])
        else:
            mean, *rest = marginal.summary(level)
            print_figures(title, [(mean[0], mean[1] + _range_text(ends)), *rest])
    for joint, ends in zip_longest(joints, credible.joints):
        if hasattr(joint, "covariance"):
            print(*map(plain, repr(joint).split("\n")), sep="\n")
            continue
        print_bars(", ".join(joint.variables), [*map(", ".join, joint)], [*joint.values()], _beside(joint, ends))
    for text, value in statements.items():
        print(f"P({plain(text)}) = {value:.6g}{_error_text(value)}{_range_text(credible.statements.get(text))}")
    if any(credible):
        print(f"In brackets: {100 * level:.6g}% credible intervals, from the uncertainty of the fitted numbers.")
    log_evidence = log_evidence_of(case) if case.findings else None
    if log_evidence is not None:
        measure = "Density" if any(map(case.model.is_continuous, observed)) else "P"
        print(f"{measure}(evidence) = {from_log(log_evidence)} (log {log_evidence:.6g}{_error_text(log_evidence)})")
    if not case.exact:
        print(*map(plain, repr(case.accuracy).split("\n")), sep="\n")


def _range_text(ends: "Intervals | None") -> str:
    return "" if ends is None else f" ({ends.low:.6g} to {ends.high:.6g})"


def _error_text(number: float) -> str:
    error, bounds = getattr(number, "standard_error", None), getattr(number, "bounds", None)
    if error is not None:
        return f" ± {error:.2g}"
    return "" if bounds is None else f" [{bounds[0]:.6g}, {bounds[1]:.6g}]"
