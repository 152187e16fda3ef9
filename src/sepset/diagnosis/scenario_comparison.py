"""The posteriors of some targets under each of several scenarios."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from typing import TYPE_CHECKING, Any, Unpack

from sepset.diagnosis.arguments import Names, variables_of
from sepset.errors import QueryError, SepsetError, wrong_kind
from sepset.inference.case import Case
from sepset.inference.methods import CaseOptions
from sepset.inference.posteriors import Marginal
from sepset.model.base import Model
from sepset.model.scenarios import Scenario, Scenarios, checked_scenarios, scenario_named
from sepset.runtime.display import Printed
from sepset.runtime.options import name_list, proper_fraction
from sepset.runtime.progress import progress

if TYPE_CHECKING:
    import polars as pl

    from sepset.inference.hybrid.posteriors import ContinuousMarginal

BASELINE = "Baseline"
QUANTILES = (0.05, 0.5, 0.95, 0.99)
MOST_DEFAULT_TARGETS = 6
EXPECTED_UTILITY = "expected utility"


class ScenarioComparison(Mapping[str, Case], Printed):
    """The case of each scenario, by name. It prints as a table, and `draw` takes it."""

    model: Model
    scenarios: Mapping[str, Scenario]
    targets: tuple[str, ...]
    quantiles: tuple[float, ...]

    def __init__(
        self,
        model: Model,
        scenarios: Mapping[str, Scenario],
        targets: tuple[str, ...],
        quantiles: tuple[float, ...],
        options: Mapping[str, Any],
    ) -> None:
        self.model, self.scenarios, self.targets, self.quantiles = model, scenarios, targets, quantiles
        self._cases: dict[str, Case] = {}
        for name, scenario in scenarios.items():
            with _naming(name, scenario):
                self._cases[name] = model.given_scenario(scenario, **options)

    def __getitem__(self, scenario: str) -> Case:
        return self._cases[scenario]

    def __iter__(self) -> Iterator[str]:
        return iter(self._cases)

    def __len__(self) -> int:
        return len(self._cases)

    def posteriors(self, *variables: str) -> dict[str, dict[str, Any]]:
        """Return the posterior of each variable, by default each target, in each scenario. A utility has its mean."""
        if not variables:
            return self._of_targets
        utilities = set(getattr(self.model, "utilities", ())).intersection(variables)
        asked = [name for name in variables if name not in utilities]
        found: dict[str, dict[str, Any]] = {name: {} for name in variables}
        with progress("Comparing scenarios", len(self)) as advance:
            for scenario, case in self._cases.items():
                with _naming(scenario, self.scenarios[scenario]):
                    for name, posterior in (case.marginals(*asked) if asked else {}).items():
                        found[name][scenario] = posterior
                    for name in utilities:
                        found[name][scenario] = case.expected_utilities[name]  # type: ignore[attr-defined]
                advance(1)
        return found

    @cached_property
    def _of_targets(self) -> dict[str, dict[str, Any]]:
        return self.posteriors(*self.targets) if self.targets else {}

    def figures(self, target: str) -> dict[str, dict[str, float]]:
        """Return each figure of a variable in each scenario.

        Those are its states' probabilities or, for a number, its mean, sd, quantiles and the mean beyond the highest.
        """
        self.model.index(target)
        posteriors = (self.posteriors() if target in self.targets else self.posteriors(target))[target]
        figures: dict[str, dict[str, float]] = {}
        for scenario, posterior in posteriors.items():
            for label, value in figures_of(posterior, self.quantiles).items():
                figures.setdefault(label, {})[scenario] = value
        return figures

    @property
    def expected_utilities(self) -> dict[str, float]:
        """For an influence diagram, what each scenario is worth under its best policies. A network has none."""
        worths = {}
        for name, case in self.items() if hasattr(self.model, "decisions") else ():
            with _naming(name, self.scenarios[name]):
                worths[name] = case.expected_utility  # type: ignore[attr-defined]
        return worths

    def table(self) -> "pl.DataFrame":
        """Return a polars frame of `scenario`, `variable`, `figure` and `value`. The total utility has no variable."""
        import polars as pl

        rows: list[tuple[Any, ...]] = [
            (scenario, target, label, value)
            for target in self.targets
            for label, values in self.figures(target).items()
            for scenario, value in values.items()
        ]
        rows += [(scenario, None, EXPECTED_UTILITY, value) for scenario, value in self.expected_utilities.items()]
        schema = {"scenario": pl.String, "variable": pl.String, "figure": pl.String, "value": pl.Float64}
        return pl.DataFrame(rows, schema, orient="row")

    def __repr__(self) -> str:
        return str(self)


def compare_scenarios(
    model: Model,
    targets: Names | None = None,
    scenarios: str | Iterable[str] | Scenarios | None = None,
    *,
    baseline: bool = True,
    quantiles: Iterable[float] = QUANTILES,
    method: str | None = None,
    **options: Unpack[CaseOptions],
) -> ScenarioComparison:
    """Return the posteriors of the targets under each scenario, side by side.

    Parameters
    ----------
    targets
        By default, those that are marked as targets; else the one that it was learned for; else a diagram's decisions;
        else the variables with no children that no scenario enters, or the six of those that have most ancestors.
    scenarios
        The names of saved ones, by default all; or a mapping from names to scenarios that need not be saved.
    baseline
        Begin with a "Baseline" in which nothing is entered, or with a scenario that is already so.
    quantiles
        Those to give of a continuous target.
    method
        The inference method, with its `options`.

    Examples
    --------
    >>> import sepset as ss
    >>> seen, forced = {"lung": "yes"}, ss.Scenario(interventions={"lung": "yes"})
    >>> compare_scenarios(ss.examples.asia(), "smoke", {"Seen": seen, "Forced": forced})
    Scenarios
                  Baseline  Seen     Forced
      smoke  yes  0.5       0.9091   0.5
             no   0.5       0.09091  0.5
    """
    if not isinstance(model, Model):
        raise wrong_kind("A comparison of scenarios", "a Network, an InfluenceDiagram or a MarkovField", model)
    if isinstance(scenarios, Mapping):
        chosen = dict(checked_scenarios(scenarios))
        model.with_scenarios(chosen)  # It names what does not fit.
    else:
        names = model.scenarios if scenarios is None else name_list("scenarios", scenarios)
        chosen = {name: scenario_named(model.scenarios, name) for name in names}
    if baseline:
        first = next((name for name, own in chosen.items() if not own.variables), unused_name(BASELINE, chosen))
        chosen = {first: Scenario(), **chosen}
    if not chosen:
        raise QueryError("There is no scenario to compare, and no baseline.")
    shares = [proper_fraction("A quantile", share) for share in _listed(quantiles)]
    named = default_targets(model) if targets is None else variables_of(model, targets, "target")
    return ScenarioComparison(model, chosen, named, tuple(sorted(set(shares))), {"method": method, **options})


def stated_targets(model: Any) -> tuple[str, ...]:
    """Return the variables that are marked as targets, or else the one that it was learned for, or its decisions."""
    notes, learned_for = model.annotations.notes, getattr(getattr(model, "report", None), "target", None)
    marked = tuple(name for name in model.variables if name in notes and notes[name].role == "target")
    return marked or ((learned_for,) if learned_for in model.variables else getattr(model, "decisions", ()))


def default_targets(model: Any) -> tuple[str, ...]:
    """Return the variables that a model seems to be about."""
    if stated := stated_targets(model):
        return stated
    if not hasattr(model, "dag"):
        return tuple(model.variables[:MOST_DEFAULT_TARGETS])
    dag, ancestors = model.dag, [0] * len(model.variables)  # Sets, as the bits of integers.
    for node in dag.order_ids:
        for parent in dag.parent_ids[node]:
            ancestors[node] |= ancestors[parent] | 1 << parent
    leaves = [node for node in range(len(ancestors)) if not dag.child_ids[node]]
    entered = {name for scenario in model.scenarios.values() for name in scenario.variables}
    leaves = [node for node in leaves if dag.nodes[node] not in entered] or leaves
    leaves.sort(key=lambda node: -ancestors[node].bit_count())
    return tuple(dag.nodes[node] for node in leaves[:MOST_DEFAULT_TARGETS])


def figures_of(posterior: "Marginal | ContinuousMarginal | float", quantiles: tuple[float, ...]) -> dict[str, float]:
    """Return the labelled figures of one posterior, or of a utility's mean."""
    if isinstance(posterior, Marginal):
        return dict(posterior.items())
    if isinstance(posterior, int | float):
        return {"mean": posterior}
    figures = {"mean": posterior.mean, "sd": posterior.sd}
    if quantiles:
        figures |= zip(map(quantile_name, quantiles), posterior.quantile(quantiles).tolist(), strict=True)
        beyond = posterior.mean_beyond(quantiles[-1]) if posterior.variance else posterior.mean
        figures[f"mean beyond {quantile_name(quantiles[-1])}"] = beyond
    return figures


def quantile_name(share: float) -> str:
    return "median" if share == 0.5 else f"{100 * share:.12g}%"


def unused_name(name: str, taken: Iterable[str]) -> str:
    """Return `name`, with a number after it if it is taken."""
    names = set(taken)
    return next(own for own in (name, *(f"{name} {number + 2}" for number in range(len(names)))) if own not in names)


def failed_scenario(error: SepsetError) -> str | None:
    """Return the name of the scenario in which an error of a comparison arose, if it arose in one."""
    return vars(error).get("scenario")


def _listed(quantiles: Any) -> list[Any]:
    return list(quantiles) if isinstance(quantiles, Iterable) and not isinstance(quantiles, str) else [quantiles]


@contextmanager
def _naming(name: str, scenario: Scenario) -> Iterator[None]:
    """Say in which scenario an error arose. It keeps its class, its facts and its remedies."""
    try:
        yield
    except SepsetError as error:
        if scenario.variables and type(error).cause is SepsetError.cause:
            error.args = (f"In the scenario {name!r}: {error.cause}", *error.args[1:])
            vars(error)["scenario"] = name
        raise
