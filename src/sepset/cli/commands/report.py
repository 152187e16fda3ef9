"""`sepset report`: one HTML file to hand to a client."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter

from sepset.cli.options.cases import ONE_OFF_STEPS, MethodOptions, assignment
from sepset.cli.options.models import OnlyEncoding, open_model
from sepset.errors import QueryError

if TYPE_CHECKING:
    from sepset.model.base import Model


def report(
    model: str,
    /,
    *targets: str,
    output: Annotated[Path, Parameter(alias="-o")],
    scenario: Annotated[list[str] | None, Parameter(alias="-s")] = None,
    no_baseline: bool = False,
    title: str | None = None,
    quantile: list[float] | None = None,
    bars: int | None = None,
    steps: int | None = None,
    model_encoding: OnlyEncoding = None,
    method: MethodOptions | None = None,
) -> None:
    """Write a report: the targets under each scenario, tornado charts, the graph and the assumptions.

    Parameters
    ----------
    model
        A model file, or the name of a built-in example.
    targets
        The variables to report on; or as VARIABLE=STATE, with the state of interest. By default, those marked as
        targets in the model; or else the one that it was learned for, its decisions, or the variables with no children.
    output
        The .html file to write. It needs no network, and prints well.
    scenario
        The name of a saved scenario to include. Repeat for more. With none, all are included.
    no_baseline
        Leave out the scenario in which nothing is entered.
    title
        By default, the model's name or its file's.
    quantile
        A quantile to show of continuous targets, such as 0.999. Repeat for more.
    bars
        How many bars a tornado chart may have. With 0 there are no such charts. By default 10, or as many as
        can be worked out in 30 seconds.
    steps
        How many steps of a dynamic model to report on. Targets then name the step, as in Rain@2.
    """
    from sepset.diagnosis.scenario_comparison import QUANTILES
    from sepset.reporting import page
    from sepset.runtime.kernels import allow_uncompiled

    loaded: Any = open_model(model, model_encoding)
    if hasattr(loaded, "unroll") and steps is None:
        raise QueryError(f"{model} repeats over time. Say how many steps to report on, as in --steps 3.")
    if steps is not None and not hasattr(loaded, "unroll"):
        raise QueryError(f"{model} does not repeat over time, so it takes no --steps.")
    loaded = loaded if steps is None else loaded.unroll(steps)
    allow_uncompiled(ONE_OFF_STEPS)
    page.report(
        loaded,
        output,
        targets=_targets(loaded, targets) or None,
        scenarios=scenario,
        baseline=not no_baseline,
        title=title or loaded.annotations.name or Path(model).name,
        quantiles=quantile or QUANTILES,
        bars=bars,
        **(method or MethodOptions()).keywords(),
    )


def _targets(model: "Model", texts: tuple[str, ...]) -> dict[str, str | None]:
    states: dict[str, str | None] = {}
    for variable, state in (_target(model, text) for text in texts):
        if states.setdefault(variable, state) != state:
            raise QueryError(f"{variable!r} is named twice. A target has one state of interest, and all are listed.")
    return states


def _target(model: "Model", text: str) -> tuple[str, str | None]:
    if text in model or "=" not in text:
        return text, None
    variable, _, state = assignment(model, text, "=", "VARIABLE=STATE")
    return variable, state
