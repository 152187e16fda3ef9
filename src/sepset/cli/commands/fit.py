"""`sepset fit`: fit a network's parameters to a table."""

from collections.abc import Collection
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import Parameter

from sepset.cli.options.cluster import Scheduler
from sepset.cli.options.incomplete import Filling, hidden_in, interval_facts
from sepset.cli.options.learning import (
    UNCOMPILED_STEPS,
    Reading,
    fixed_in,
    local_in,
    names_in,
    one_step,
    open_network,
    parse_prior,
    print_report,
)
from sepset.cli.options.models import ModelEncoding, open_model_or_graph
from sepset.cli.options.sequences import Timing
from sepset.errors import QueryError

if TYPE_CHECKING:
    from sepset.learning.assessed_fit import AssessedFit
    from sepset.learning.parameters.dirichlet import Prior
    from sepset.model.network import Network


def fit(
    model: str,
    data: Annotated[str, Parameter(allow_leading_hyphen=True)],
    /,
    *,
    output: Annotated[Path, Parameter(name=("--output", "-o"))],
    prior: str | None = None,
    estimate: Literal["mean", "map"] | None = None,
    local: list[str] | None = None,
    expert: str | None = None,
    fixed: list[str] | None = None,
    tie: list[str] | None = None,
    update: bool = False,
    experience: float | None = None,
    fade: float = 0.0,
    new_states: bool = False,
    states_from_data: bool = False,
    hidden: list[str] | None = None,
    choose_states: str | None = None,
    max_iterations: int | None = None,
    tolerance: float | None = None,
    restarts: int | None = None,
    seed: int = 0,
    intervals: Literal["gibbs", "gaussian"] | None = None,
    marginal_likelihood: Literal["cheeseman-stutz", "bic", "laplace", "monte-carlo"] | None = None,
    json: bool = False,
    model_encoding: ModelEncoding = None,
    scheduler: Scheduler = None,
    filling: Filling | None = None,
    timing: Timing | None = None,
    reading: Reading | None = None,
) -> None:
    """Fit a network's parameters to a table, and report how.

    Missing values are handled by EM, and a variable that has no column is hidden. A dynamic network is fitted to
    sequences. An influence diagram keeps its decisions and utilities.

    Parameters
    ----------
    model
        A model file, or the name of a built-in example.
    data
        The table: text, Excel or Parquet; - is standard input.
    output
        The model file to write.
    prior
        bdeu:SIZE, dirichlet:COUNT, bde:SIZE, or none for maximum likelihood. Only bge:SIZE and bge-scaled:SIZE bear
        on continuous variables. By default bdeu:1, but what the table cannot tell stays as the model has it.
    estimate
        The posterior's mean, or its mode.
    local
        The kind of local model: auto, table, linear, additive or trees; or VARIABLE=KIND, which may be repeated. By
        default a model's nodes keep their kinds, and those of a graph are chosen.
    expert
        The model behind a bde prior; by default MODEL itself.
    fixed
        A variable that keeps its distribution; or VARIABLE=PARTS, such as Level=slopes,intercepts, for a Gaussian that
        keeps its slopes, intercepts or variances. May be repeated.
    tie
        Variables, separated by commas, that share one table. May be repeated.
    update
        Add the rows to those that the model was fitted to, instead of starting afresh.
    experience
        Update, taking each present table row to be worth this many cases.
    fade
        Update, after every earlier case has lost this share of its weight, from 0 to below 1.
    new_states
        Update, adding a value that is not a state of its variable to the model.
    states_from_data
        Use only the model's graph, and take the states from the table.
    hidden
        NAME=STATES: with --states-from-data, a variable that has no column. May be repeated.
    choose_states
        Choose this hidden variable's number of states. Implies --states-from-data.
    max_iterations
        The most iterations of EM; by default 2,000.
    tolerance
        EM stops when a round gains less than this for each case. 0 runs plain EM from the model's own tables.
    restarts
        How many random starts EM tries besides; by default 10 if a variable is hidden.
    seed
        For restarts, sampling and random imputation.
    intervals
        Print a 95% interval for each number, found by this method.
    marginal_likelihood
        Print the graph's log marginal likelihood, estimated by this method.
    json
        Print the report as JSON.
    """
    from sepset.formats import check_output, save
    from sepset.graph import DAG, PAG, PDAG
    from sepset.learning.assessed_fit import FitRequest
    from sepset.runtime.executors import running_on
    from sepset.runtime.kernels import allow_uncompiled

    check_output(output)
    allow_uncompiled(UNCOMPILED_STEPS)
    reading, filling = reading or Reading(), filling or Filling()
    opened: Any = open_model_or_graph(model, model_encoding)
    if isinstance(opened, PDAG | PAG):
        raise QueryError(f"{model} leaves some directions open, and only a DAG can be fitted.")
    names = opened.nodes if isinstance(opened, DAG) else opened.variables
    states_from_data = states_from_data or isinstance(opened, DAG)
    filling.check(opened)
    request = FitRequest(
        reading.keywords() | (timing or Timing()).keywords_for(opened, scheduler),
        {"hidden": hidden_in(hidden), "max_iterations": max_iterations, "tolerance": tolerance, "restarts": restarts},
        prior=_prior(prior, opened, None if expert is None else open_network(expert, model_encoding)),
        estimate=estimate,
        local=local_in(local),
        fixed=fixed_in(fixed, names) or (),
        tied=tuple(map(names_in, tie or ())),
        seed=seed,
        update=update,
        experience=experience,
        fade=fade,
        new_states=new_states,
        states_from_data=states_from_data,
        choose_states=choose_states,
        intervals=intervals,
        marginal_likelihood=marginal_likelihood,
    )
    with running_on(scheduler):
        table = reading.table(data, names if states_from_data or choose_states else opened)
        found = request.run(opened, table)
        save(found.model, output)
        filling.write(found.model, table, reading.missing, seed)
    _print(found, request.fixed, json)


def _prior(text: str | None, model: Any, expert: "Network | None") -> "Prior | None":
    """Read --prior. Unless there is an --expert, the model is its own."""
    from sepset.learning.parameters.dirichlet import FITTING_PRIOR, BDe
    from sepset.model.network import Network

    own = one_step(model)
    prior = FITTING_PRIOR if text is None else parse_prior(text, expert or (own if isinstance(own, Network) else None))
    if expert is not None and not isinstance(prior, BDe):
        raise QueryError("--expert has no use without --prior bde.")
    return prior


def _print(found: "AssessedFit", fixed: Collection[str], as_json: bool) -> None:
    facts: dict[str, Any] = {}
    texts = []
    if found.choice is not None:
        facts["scores_by_states"] = found.choice.scores
        texts.append(repr(found.choice))
    if found.marginal_likelihood is not None:
        facts["marginal_likelihood"] = asdict(found.marginal_likelihood)
        texts.append(f"Log marginal likelihood  {found.marginal_likelihood!r}")
    if found.posterior is not None:
        bounds, text = interval_facts(found.model, found.posterior, fixed)
        facts |= bounds
        texts.append(text)
    print_report(found.model, as_json=as_json, with_graph=False, more=facts, texts=texts)
