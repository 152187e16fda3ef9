"""`sepset learn`: learn a network from a table."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import Parameter

from sepset.cli.options.averaging import Averaging, average_facts
from sepset.cli.options.cluster import Scheduler
from sepset.cli.options.incomplete import Filling, hidden_in
from sepset.cli.options.learning import (
    UNCOMPILED_STEPS,
    Reading,
    bin_rules,
    local_in,
    names_in,
    open_network,
    parse_prior,
    parse_score,
    print_pag,
    print_report,
)
from sepset.cli.options.models import ModelEncoding
from sepset.cli.options.sequences import Dynamics
from sepset.errors import QueryError
from sepset.runtime.options import refuse_unused

if TYPE_CHECKING:
    from sepset.learning import Knowledge
    from sepset.model.network import Network


@Parameter(name="*", group="Knowledge")
@dataclass(frozen=True)
class Rules:
    """Rules that the graph must obey.

    Parameters
    ----------
    require
        PARENT CHILD: an arc that must be there. This and the next four may be repeated.
    forbid
        PARENT CHILD: an arc that must not.
    tier
        Variables, separated by commas. No arc runs to them from a tier that is given later.
    root
        A variable with no parents.
    leaf
        A variable with no children.
    max_parents
        The most parents that a variable may have.
    """

    require: list[tuple[str, str]] = field(default_factory=list)
    forbid: list[tuple[str, str]] = field(default_factory=list)
    tier: list[str] = field(default_factory=list)
    root: list[str] = field(default_factory=list)
    leaf: list[str] = field(default_factory=list)
    max_parents: int | None = None

    def knowledge(self) -> "Knowledge":
        from sepset.learning import Knowledge

        return Knowledge(
            tiers=list(map(names_in, self.tier)),
            required=self.require,
            forbidden=self.forbid,
            roots=self.root,
            leaves=self.leaf,
            max_parents=self.max_parents,
        )


def learn(
    data: Annotated[str, Parameter(allow_leading_hyphen=True)],
    /,
    *,
    output: Annotated[Path | None, Parameter(name=("--output", "-o"))] = None,
    target: str | None = None,
    method: str = "auto",
    score: str | None = None,
    prior: str | None = None,
    estimate: Literal["mean", "map"] | None = None,
    local: list[str] | None = None,
    expert: str | None = None,
    near_expert: float | None = None,
    arc_probability: float | None = None,
    start: str | None = None,
    restarts: int | None = None,
    seed: int = 0,
    alpha: float | None = None,
    test: str | None = None,
    columns: str | None = None,
    bins: list[str] | None = None,
    hidden: list[str] | None = None,
    find_hidden: bool = False,
    json: bool = False,
    model_encoding: ModelEncoding = None,
    scheduler: Scheduler = None,
    averaging: Averaging | None = None,
    filling: Filling | None = None,
    dynamics: Dynamics | None = None,
    rules: Rules | None = None,
    reading: Reading | None = None,
) -> None:
    """Learn a network from a table, and report how. Rows with missing values are used too.

    Parameters
    ----------
    data
        The table: text, Excel or Parquet; - is standard input.
    output
        The model file to write, such as model.json; or for the graph alone, a .dagitty or .tetrad file.
    target
        The column to predict. The graph and the nodes are then chosen to predict it, and arcs do not mean causes.
    method
        auto, exact, order, hill-climb, tabu, ges, pc, mmhc or lingam; fci, which gives a graph alone; or with --target,
        naive-bayes or tree-augmented.
    score
        bic, sparse, aic, log-likelihood, k2, bge, leave-one-out, or a prior, such as bdeu:5. By default one that suits
        the table, and allows for non-linear arcs.
    prior
        For the CPTs: bdeu:SIZE, dirichlet:COUNT, bde:SIZE, or none for maximum likelihood. SIZE is the equivalent
        sample size. Only bge:SIZE and bge-scaled:SIZE apply to continuous variables. By default each variable's kind of
        conditional distribution is chosen from the data.
    estimate
        The posterior's mean, or its mode.
    local
        The kind of conditional distribution: auto, table, linear, additive or trees; or VARIABLE=KIND. May be repeated.
    expert
        An expert's model, for bde and --near-expert.
    near_expert
        Multiply a graph's prior by this (0.1, say) for each arc by which it differs from the expert's.
    arc_probability
        The prior probability of each arc. Below 0.5 favours sparse graphs.
    start
        A model from whose graph to search.
    restarts
        How many times to disturb the best graph and search again.
    seed
        For the search's random choices.
    alpha
        The significance level, for pc, mmhc and fci.
    test
        The independence test, for pc, mmhc and fci.
    columns
        The columns to use, separated by commas.
    bins
        How to discretise numbers: a count, or quantiles, width or hartemink (with :COUNT), mdl:TARGET, categories, or
        cuts:1,2.5. Put COLUMN= in front for one column. May be repeated.
    hidden
        NAME=STATES: add a variable that has no column. May be repeated.
    find_hidden
        Look for hidden common causes, and keep those that raise the marginal likelihood under --prior.
    json
        Print the graph and the report as JSON.
    """
    from sepset import learning
    from sepset.formats import check_output, save
    from sepset.formats.graphs.files import check_graph_output, names_a_graph, save_graph
    from sepset.runtime.executors import running_on
    from sepset.runtime.kernels import allow_uncompiled

    is_graph = output is not None and (method == "fci" or names_a_graph(output))
    if output is not None:
        (check_graph_output if is_graph else check_output)(output)
    allow_uncompiled(UNCOMPILED_STEPS)
    reading, filling, averaging = reading or Reading(), filling or Filling(), averaging or Averaging()
    known = None if expert is None else open_network(expert, model_encoding)
    if (
        known
        and near_expert is None
        and "bde" not in (text.lower().partition(":")[0] for text in (score or "", prior or ""))
    ):
        raise QueryError("--expert has no use without --score bde, --prior bde or --near-expert.")
    if model_encoding is not None and expert is None and start is None:
        raise QueryError("--model-encoding has no use without a model to read: --expert or --start.")
    filling.check()
    averaging.check(start=start, find_hidden=find_hidden, estimate=estimate == "map", target=target, local=local)
    if find_hidden:
        refuse_unused(
            "A search for hidden causes",
            hidden=hidden,
            estimate=estimate == "map",
            target=target,
            local=local,
            interventions=reading.interventions,
        )
    shared: dict[str, Any] = reading.keywords() | {
        "prior": parse_prior(prior or "bdeu:1", known),
        "knowledge": (rules or Rules()).knowledge(),
        "seed": seed,
    }
    options: dict[str, Any] = shared | {
        "score": parse_score(score or "bic", known),
        "structure_prior": _structure_prior(known, near_expert, arc_probability),
        "restarts": restarts,
        "alpha": alpha,
        "test": test,
        "columns": None if columns is None else names_in(columns),
        "bins": bin_rules(bins),
        "hidden": hidden_in(hidden),
    }
    facts: dict[str, Any] = {}
    texts: list[str] = []
    model: Any
    with running_on(scheduler):
        table = reading.table(data)
        if dynamics and dynamics.is_given:
            from sepset.temporal import learn_dynamic

            refuse_unused("A dynamic network", average=averaging.average, start=start, find_hidden=find_hidden)
            refuse_unused("A dynamic network", impute=filling.impute, scheduler=scheduler, target=target, local=local)
            refuse_unused(
                "A dynamic network", weights=options.pop("weights"), interventions=options.pop("interventions")
            )
            model = learn_dynamic(table, method, estimate=estimate or "mean", **options, **dynamics.keywords())
        elif averaging.average:
            average, model = averaging.run(table, None if method == "auto" else method, **options)
            facts, texts = average_facts(average), [repr(average)]
        elif method == "fci":
            refuse_unused("The method 'fci'", start=start, find_hidden=find_hidden, impute=filling.impute)
            refuse_unused("The method 'fci'", target=target, local=local)
            refuse_unused("The method 'fci'", prior=prior, estimate=estimate == "map", score=score)
            del options["prior"]
            model = learning.learn_structure(table, method, **options)
        else:
            first = None if start is None else open_network(start, model_encoding)
            if prior is None and not find_hidden:
                del options["prior"]
            if score is None and not find_hidden:
                del options["score"]
            options |= {"target": target, "local": local_in(local), "estimate": estimate, "start": first}
            model = learning.learn(table, method, **options)
        if find_hidden:
            del shared["interventions"]
            found = learning.propose_hidden(model, table, **shared)
            model, texts = found.network if found.kept else model, [repr(found)]
            facts = {"proposals": [proposal._asdict() for proposal in found.proposals]}
        if output is not None:
            (save_graph if is_graph else save)(model, output)
        if method == "fci":
            print_pag(model, as_json=json)
            return
        filling.write(model, table, reading.missing, seed)
        print_report(model, as_json=json, with_graph=True, more=facts, texts=texts)


def _structure_prior(expert: "Network | None", factor: float | None, probability: float | None) -> Any:
    from sepset.learning import ArcPrior, NearGraph

    if factor is None:
        return None if probability is None else ArcPrior(probability)
    if expert is None or probability is not None:
        raise QueryError("--near-expert needs --expert MODEL, and cannot go with --arc-probability.")
    return NearGraph(expert, factor)
