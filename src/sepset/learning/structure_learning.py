"""Learning a graph, or a whole network, from a table."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal, NamedTuple, Unpack, overload

from sepset.errors import QueryError, Remedy, listing
from sepset.graph.dag import DAG
from sepset.graph.pag import PAG
from sepset.learning.em.driver import Settings
from sepset.learning.estimation import Estimate, estimate_kind, refuse_idle_prior
from sepset.learning.local_models import fit_local_models
from sepset.learning.parameters.dirichlet import FITTING_PRIOR, Prior, network_of
from sepset.learning.parameters.local_choice import Local, LocalChoice
from sepset.learning.parameters.normal_wishart import BGe
from sepset.learning.report import report_of
from sepset.learning.scores.choices import Score, chosen_score, keeping_to_give, usual_keeping
from sepset.learning.scores.sparse import Sparse
from sepset.learning.scores.structure_priors import StructurePrior
from sepset.learning.searching import Searched, search_cases, suits_sparse_score
from sepset.learning.statistics.cases import Cases, Data, Hidden, TableOptions, read_cases
from sepset.learning.statistics.interventions import Interventions
from sepset.learning.statistics.linearity import is_linear_gaussian
from sepset.learning.statistics.moments import Moments
from sepset.learning.structure.knowledge import Knowledge
from sepset.learning.structure.methods import CLASSIFIERS, OPTIONS, checked_method
from sepset.model.distributions.gaussian import Gaussian
from sepset.model.network import Network
from sepset.runtime.executors import ExecutorLike, running_on
from sepset.runtime.notices import notice
from sepset.runtime.options import refuse_unused, unknown_option, whole_number

MOST_ROWS_BESIDE_A_TARGET = 3000  # For the other regressions, which only say what a missing predictor may be.
NO_NOISE = 1e-9  # As a share of the largest variance.
MOST_NARROW_COLUMNS = 30


class SearchOptions(TableOptions, total=False):
    """The keywords that `learn` hands on to `learn_structure`."""

    target: str | None
    structure_prior: StructurePrior | None
    start: DAG | Network | None
    restarts: int | None
    alpha: float | None
    test: str | None
    columns: Iterable[str] | None
    hidden: Hidden | None
    interventions: Interventions | str | None


@overload
def learn_structure(  # type: ignore[overload-overlap]
    data: Data,
    method: Literal["fci"],
    *,
    knowledge: Knowledge | None = None,
    executor: ExecutorLike = None,
    **options: Unpack[SearchOptions],
) -> PAG: ...
@overload
def learn_structure(
    data: Data,
    method: str = "auto",
    score: Score | str = "auto",
    knowledge: Knowledge | None = None,
    seed: int = 0,
    *,
    executor: ExecutorLike = None,
    **options: Unpack[SearchOptions],
) -> DAG: ...
def learn_structure(
    data: Data,
    method: str = "auto",
    score: Score | str = "auto",
    knowledge: Knowledge | None = None,
    seed: int = 0,
    *,
    executor: ExecutorLike = None,
    **options: Unpack[SearchOptions],
) -> DAG | PAG:
    """Return the graph that best explains `data`. Its `.report` says how it was found.

    By default measurements stay numbers, arcs may be non-linear, and a number may cause a state. With `bins`,
    `continuous`, `hidden`, a named `score` or a method that uses tests, the graph is one of tables and
    Gaussians. Among those, missing values are handled by structural EM.

    Parameters
    ----------
    data
        A file or folder of any size, or a polars, pandas, dask or Arrow table.
    method
        "auto" is "exact" where that is quick, and otherwise "order". The others are "hill-climb", "tabu" and "ges",
        "pc" and "mmhc", which use independence tests, and "lingam", for measurements whose noise is not normal.
        "fci" allows for hidden causes, and returns a `PAG`. "naive-bayes" and "tree-augmented" need a `target`.
    target
        The column to predict. Those that predict it become its parents, so the arcs say nothing of causes.
    score, structure_prior
        As in `score`. "auto" is BIC, or "sparse" among 12 or more columns; but if there are measurements that
        are not all linear Gaussian, the BIC of additive regressions.
    knowledge
        Rules that the graph must obey.
    seed
        For the random choices of "order", of restarts and of structural EM.
    start
        A graph from which to search. Required arcs are added to it.
    restarts
        How many times to disturb the best graph and search again.
    alpha, test
        The significance level and the test, for "pc", "mmhc" and "fci".
    columns
        The columns to learn from; by default all but identifiers.
    hidden
        Variables to add that have no column, each with its states or their number.
    interventions, weights, missing, bins, continuous, merge_case, executor
        As in `fit`.

    Examples
    --------
    >>> lawn = {"Rain": list("yynn"), "Hose": list("ynyn"), "Wet": list("yyyn"), "Days": [5, 20, 20, 80]}
    >>> learn_structure(lawn, weights="Days").arcs
    (('Hose', 'Wet'), ('Rain', 'Wet'))
    """
    with running_on(executor, data):
        choice = _choice(None, FITTING_PRIOR, None, method, options)
        task = _task(data, method, score, knowledge, seed, network_of(score), choice, needs_dag=False, **options)
        if task.method == "fci":
            from sepset.learning.ancestral_learning import learn_pag

            return learn_pag(task.cases, task.knowledge, **task.given)
        cases, dag, facts, _ = task.search()
    return DAG.from_parent_ids(dag.nodes, dag.parent_ids, report=report_of(cases, len(dag.arcs), **facts))


def learn(
    data: Data,
    method: str = "auto",
    score: Score | str = "auto",
    knowledge: Knowledge | None = None,
    seed: int = 0,
    *,
    prior: Prior | None = FITTING_PRIOR,
    estimate: Estimate | None = None,
    local: Local = None,
    executor: ExecutorLike = None,
    **options: Unpack[SearchOptions],
) -> Network:
    """Return a network learned from `data`: `learn_structure` and then `fit`, with the options of both.

    With a `target`, the graph and the local models are aimed at predicting that column from whichever others a row
    has. Without one, a `prior` or an `estimate` asks for plain tables and Gaussians, unless `local` is given too.

    Examples
    --------
    >>> lawn = {"Rain": list("yynn"), "Hose": list("ynyn"), "Wet": list("yyyn"), "Days": [5, 20, 20, 80]}
    >>> learn(lawn, weights="Days")
    <Network of 3 variables and 2 arcs>
    """
    estimate_kind(prior, estimate)
    if isinstance(prior, BGe) and not options.get("continuous") and options.get("bins") is None:
        options["continuous"] = "gaussian"
    with running_on(executor, data):
        choice = _choice(local, prior, estimate, method, options)
        task = _task(data, method, score, knowledge, seed, network_of(score, prior), choice, **options)
        cases, dag, facts, start = task.search()
        refuse_idle_prior(prior, any(cases.rows.states))
        if local is None and cases.has_numbers and not task.is_additive:
            choice = choice._replace(general="plain")  # The nodes are those that the search has scored.
        elif local is None and _is_wide(cases):
            choice = choice._replace(named=dict.fromkeys(_minor_numbers(dag, cases, facts.get("target")), "plain"))
        if task.is_aimed:
            facts |= {"thorough": [facts["target"]], "most_rows": MOST_ROWS_BESIDE_A_TARGET}
        facts |= {"settings": Settings(seed=seed), "start": start}
        network = fit_local_models(dag, cases, choice, **facts)
        if local is None and choice.is_plain and choice.leans and (heaped := _heaped(network)):
            notice(f"These have no noise in some groups only, so other local models were chosen: {listing(heaped)}.")
            return fit_local_models(dag, cases, choice._replace(named=dict.fromkeys(heaped, "auto")), **facts)
        return network


def cases_to_learn_from(data: Data, method: str, score: Score | str = "auto", **options: Any) -> Cases:
    """Read a table as `learn` would under these options, which decide whether its measurements stay numbers."""
    prior, knowledge = options.pop("prior", FITTING_PRIOR), options.pop("knowledge", None)
    if isinstance(prior, BGe) and not options.get("continuous") and options.get("bins") is None:
        options["continuous"] = "gaussian"
    choice = _choice(options.pop("local", None), prior, options.pop("estimate", None), method, options)
    return _task(data, method, score, knowledge, 0, network_of(score, prior), choice, **options).cases


def _heaped(network: Network) -> list[str]:
    """Return the Gaussians that sit on one value in some configurations only, and so rule out new rows by chance."""
    gaussians = {name: node for name in network.continuous if isinstance(node := network.distribution(name), Gaussian)}
    return [name for name, node in gaussians.items() if node.variances.min() < NO_NOISE * node.variances.max()]


def _is_wide(cases: Cases) -> bool:
    """Among many columns with fewer rows, curves are slow to look for and can hardly be told from chance."""
    return len(cases.order) > max(MOST_NARROW_COLUMNS, cases.total)


def _minor_numbers(dag: DAG, cases: Cases, target: str | None) -> list[str]:
    """Return the variables in families of numbers alone, but for the target and its parents."""
    numbers = {name for name, states in zip(cases.rows.names, cases.rows.states, strict=True) if not states}
    major = set() if target is None else {target, *dag.parents(target)}
    return [name for name in sorted(numbers - major) if numbers.issuperset(dag.parents(name))]


def _choice(
    local: Local, prior: Prior | None, estimate: Estimate | None, method: str, options: Mapping[str, Any]
) -> LocalChoice:
    """Return the local models to fit. No table could have all of a target's predictors."""
    if local is None and options.get("target") is not None and checked_method(method, {"target": 0}) not in CLASSIFIERS:
        local = "auto"
    return LocalChoice.of(local, prior, estimate, options)


class _Task(NamedTuple):
    """A table that has been read, and the checked arguments of its search. `given` are the method's own."""

    cases: Cases
    method: str
    score: Score
    knowledge: Knowledge
    seed: int
    structure_prior: StructurePrior | None
    given: dict[str, Any]
    is_additive: bool
    """Whether families are scored as regressions, and not as tables and Gaussians."""

    @property
    def is_aimed(self) -> bool:
        return "target" in self.given and self.method not in CLASSIFIERS

    def search(self) -> Searched:
        cases, method, score, knowledge, seed, structure_prior, given, is_additive = self
        if not is_additive and method not in CLASSIFIERS:
            return search_cases(cases, method, score, knowledge, seed, structure_prior, **given)
        from sepset.learning.additive_search import additive_search, classifier_graph

        if method in CLASSIFIERS:
            return classifier_graph(cases, method, knowledge, given["target"], is_additive)
        is_free = method == "auto" and not (cases.set_in_cases or "start" in given or "target" in given)
        lines_first = is_free and cases.complete and score == Sparse()
        return additive_search(cases, method, knowledge, seed, structure_prior, lines_first=lines_first, **given)


def _task(
    data: Data,
    method: str,
    score: Score | str,
    knowledge: Knowledge | None,
    seed: int,
    expert: Network | None,
    choice: LocalChoice,
    *,
    needs_dag: bool = True,
    structure_prior: StructurePrior | None = None,
    **options: Any,
) -> _Task:
    given = {name: options.pop(name, None) for name in ("start", "restarts", "alpha", "test", "target")}
    given = {name: value for name, value in given.items() if value is not None}
    for name in options:
        if name not in SearchOptions.__annotations__:
            raise unknown_option(name, ["method", "score", "knowledge", "seed", *SearchOptions.__annotations__])
    method = checked_method(method, given, needs_dag=needs_dag)
    if "test" in given:
        from sepset.learning.independence.g_squared import checked_test

        given["test"] = checked_test(given["test"])
    is_automatic = score == "auto"
    score, seed = chosen_score(score), whole_number("seed", seed)
    if method in ("pc", "fci") and structure_prior is not None:
        raise QueryError(
            f"The method {method!r} goes by tests alone, so a prior over graphs has no use. 'mmhc' takes one."
        )
    whole_number("restarts", given.get("restarts", 0))
    knowledge = knowledge or Knowledge()
    if not isinstance(knowledge, Knowledge):
        raise QueryError(f"knowledge must be a Knowledge, such as Knowledge(roots=['Age']), not {knowledge!r}.")

    target, flexible = given.get("target"), choice.general not in ("plain", "table")
    _check_target(target, method, flexible, score=not is_automatic, hidden=options.get("hidden"))
    if method in CLASSIFIERS:
        refuse_unused(f"The method {method!r}", structure_prior=structure_prior)

    flexible = flexible and "target" in OPTIONS[method] and is_automatic and not options.get("hidden")
    numbers = "scales" if method == "lingam" else usual_keeping(score, given.get("test"))
    if method == "fci":
        numbers = keeping_to_give(given.get("test"))
    if flexible or choice.general == "table":
        numbers = choice.keeping
    cases = read_cases(
        data, model=expert, incomplete=True, numbers=numbers, stream="if large", target=target, **options
    )
    cases.refuse_shares()
    if (
        options.get("continuous")
        and method not in ("fci", "lingam")
        and cases.has_numbers
        and any(cases.rows.states)
        and target is None
    ):
        notice(
            "Among tables and Gaussians no number can be the parent of a state, so such causes are missed.",
            Remedy("To allow for them", "continuous", None),
        )
    if is_automatic and structure_prior is None and suits_sparse_score(cases, method):
        score = Sparse()
    task = _Task(cases, method, score, knowledge, seed, structure_prior, given, is_additive=flexible)
    return task._replace(is_additive=flexible and (task.is_aimed or _needs_regressions(cases)))


def _needs_regressions(cases: Cases) -> bool:
    """Say whether a table is neither all states, nor numbers for which Gaussians will do."""
    if not isinstance(cases.counts, Moments):
        return False
    return any(cases.rows.states) or not (_is_wide(cases) or is_linear_gaussian(cases.counts))


def _check_target(target: object, method: str, flexible: bool, **unused: object) -> None:
    if target is None:
        if method in CLASSIFIERS:
            raise QueryError(f"The method {method!r} needs a variable to predict.").offering(
                Remedy("To name it", "target")
            )
        return
    if not isinstance(target, str):
        raise QueryError(f"target must be the name of one column, not {target!r}.")
    refuse_unused("Learning for a target", **unused)
    if not flexible and method not in CLASSIFIERS:
        raise QueryError(f"No table could have all the predictors of {target!r} as its parents.").offering(
            Remedy("For a classifier of tables alone", "method", "tree-augmented")
        )
