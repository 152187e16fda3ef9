"""`sepset validate`: how well a model, or a way of learning one, does on rows that it has not seen."""

from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter

from sepset.cli.commands.learn import Rules
from sepset.cli.options.cluster import Scheduler
from sepset.cli.options.learning import (
    UNCOMPILED_STEPS,
    Reading,
    bin_rules,
    local_in,
    names_in,
    open_network,
    parse_prior,
    parse_score,
)
from sepset.cli.options.models import ModelEncoding
from sepset.cli.output import plain, print_json
from sepset.errors import QueryError
from sepset.runtime.options import positive_number, proper_fraction

if TYPE_CHECKING:
    from sepset.learning.evaluation.curves import Curves, Threshold
    from sepset.learning.evaluation.held_out import Evaluation


def validate(
    data: Annotated[str, Parameter(allow_leading_hyphen=True)],
    /,
    *,
    target: Annotated[str | None, Parameter(alias="-t")] = None,
    model: str | None = None,
    folds: int | None = None,
    aimed: Annotated[bool | None, Parameter(negative="--not-aimed")] = None,
    method: str | None = None,
    score: str | None = None,
    prior: str | None = None,
    local: list[str] | None = None,
    seed: int | None = None,
    columns: str | None = None,
    bins: list[str] | None = None,
    state: str | None = None,
    costs: str | None = None,
    level: float | None = None,
    plot: str | None = None,
    json: bool = False,
    model_encoding: ModelEncoding = None,
    scheduler: Scheduler = None,
    rules: Rules | None = None,
    reading: Reading | None = None,
) -> None:
    """Cross-validate `sepset learn` on a table, or evaluate a finished model on a table that it has not seen.

    Parameters
    ----------
    data
        The table: text, Excel or Parquet; - is standard input.
    target
        The column to predict from the others. Without one, only the likelihood is measured.
    model
        Evaluate this model as it is. With --folds, keep its graph and refit its parameters in each fold.
    folds
        The number of folds for cross-validation; by default 10.
    aimed
        Whether to learn for the target, as `sepset learn --target` does. By default it does, unless an option such as
        --method, --score or --bins asks for another kind of network.
    method
        The structure search. This and the next six options are as in `sepset learn`.
    score
        What the search maximises.
    prior
        The prior for the CPTs.
    local
        The kind of conditional distribution.
    seed
        For the folds and the search.
    columns
        The columns to use, separated by commas.
    bins
        How to discretise numbers.
    state
        The target's positive state, for the curves and for --costs.
    costs
        What a false positive and a false negative cost, as 1,5. Shows the threshold at which they cost least.
    level
        For a numeric target, the probability of the intervals whose coverage is measured; by default 0.95.
    plot
        Save the ROC, precision-recall and lift curves in this .svg, .png or .pdf file.
    json
        Print the measures, and the points of the curves, as JSON.
    """
    from sepset.learning import cross_validate, evaluate
    from sepset.runtime.kernels import allow_uncompiled

    allow_uncompiled(UNCOMPILED_STEPS)
    prices, level = costs and _parsed_costs(costs), None if level is None else proper_fraction("level", level)
    if target is None and (needing := _given(state=state, costs=costs, level=level, plot=plot)):
        raise QueryError(f"--{min(needing)} is about predicting one column. Name it with --target.")
    reading = reading or Reading()
    options = {name: value for name, value in reading.keywords().items() if value is not None}
    options |= _given(score=score and parse_score(score, None))
    options |= _given(knowledge=rules and rules.knowledge(), columns=columns and names_in(columns))
    options |= _given(
        folds=folds, seed=seed, executor=scheduler, bins=bin_rules(bins), local=local_in(local), aimed=aimed
    )
    options |= {} if prior is None else {"prior": parse_prior(prior, None)}
    if model is None and model_encoding is not None:
        raise QueryError("--model-encoding has no use without --model.")
    network = None if model is None else open_network(model, model_encoding)
    if network is None:
        found = cross_validate(method or "auto", reading.table(data), target, **options)
    elif method or score or rules or columns or aimed is not None:
        raise QueryError(
            "--model brings its own graph, so it takes no --method, --score, --columns, --aimed or knowledge."
        )
    elif folds is not None:
        found = cross_validate(network, reading.table(data, network), target, **options)
    elif scheduler is not None:
        raise QueryError("--scheduler gives each worker a fold. Add --folds, or leave it out.")
    elif unused := options.keys() - {"weights", "missing"}:
        raise QueryError(f"--{min(unused).replace('_', '-')} is for learning. Add --folds to fit the model afresh.")
    else:
        found = evaluate(network, reading.table(data, network), target, **options)
    if level is not None and not found.misses:
        raise QueryError(f"--level is for a numeric target, and {target!r} has states.")
    chosen = found.curves(state) if state is not None or prices else None
    best = chosen.best_threshold(**prices) if chosen and prices else None
    if plot is not None:
        from sepset.drawing import plot_curves

        plot_curves(chosen or found, plot)
    if json:
        print_json(_measures(found, chosen, best, level or 0.95))
    else:
        print(*map(plain, _lines(found, chosen, best, level)), sep="\n")


def _given(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def _parsed_costs(text: str) -> dict[str, float]:
    try:
        false_positive, false_negative = map(float, text.split(","))
    except ValueError:
        raise QueryError(
            f"--costs takes the cost of a false positive and of a false negative, as in 1,5, not {text!r}."
        ) from None
    return {
        "false_positive": positive_number("A cost", false_positive),
        "false_negative": positive_number("A cost", false_negative),
    }


def _lines(found: "Evaluation", chosen: "Curves | None", best: "Threshold | None", level: float | None) -> list[str]:
    """Return the summary, and a line for each further question."""
    more = {}
    if level is not None:
        more["Coverage"] = f"{found.coverage(level):.4f} of cases are in their {100 * level:.6g}% interval"
    if chosen is not None:
        areas = f"ROC area {chosen.roc_auc:.4f}, average precision {chosen.average_precision:.4f}"
        more["State"] = f"{chosen.state!r}: {areas}, lift {chosen.lift():.2f}"
    if best is not None:
        rule = f"flag from {best.threshold:.6g} up, for recall {best.recall:.4f} and precision {best.precision:.4f}"
        more["Best threshold"] = f"{rule if best.recall else 'flag no case'}; costs {best.cost:.6g} a case"
    lines = [line for line in repr(found).split("\n") if not line.startswith(tuple(more))]
    return lines + [f"{label:17}  {text}" for label, text in more.items()]


def _measures(found: "Evaluation", chosen: "Curves | None", best: "Threshold | None", level: float) -> dict[str, Any]:
    """Return the measures that apply."""
    names = ["cases", "impossible", "log_likelihood"]
    names += ["rmse", "baseline_rmse", "mae"] if found.misses else []
    names += ["accuracy", "baseline_accuracy", "log_loss", "brier"] if found.forecasts else []
    names += ["roc_auc", "average_precision"] if found.has_curves else []
    measures = {name: getattr(found, name) for name in names}
    if found.misses:
        measures |= {"coverage": found.coverage(level), "level": level}
    if found.forecasts:
        measures["calibration_error"] = found.calibration().error
    if found.has_curves:
        measures["curves"] = {
            one.state: {"roc_auc": one.roc_auc, "average_precision": one.average_precision, "lift": one.lift()}
            | one.points()
            for one in ([chosen] if chosen else found.summarised_curves())
        }
    if chosen and best:
        measures["best_threshold"] = {"state": chosen.state, **best._asdict()}
    return measures
