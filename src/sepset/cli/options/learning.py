"""What `sepset learn` and `sepset fit` share: how to read the table, the prior, and printing the report."""

import csv
import json
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter

from sepset.cli.options.models import open_model
from sepset.cli.options.tables import TableOptions
from sepset.errors import QueryError, a_kind

if TYPE_CHECKING:
    from sepset.graph.pag import PAG
    from sepset.learning.parameters.dirichlet import Prior
    from sepset.model.network import Network

KEEPINGS = ("auto", "gaussian", "bins")
MOST_IDENTIFIED = 60  # Variables. With more, a list of every effect is too long to read.
UNCOMPILED_STEPS = 600_000  # About as long as Numba takes to load.


@Parameter(name="*", group="Reading the table")
@dataclass(frozen=True)
class Reading(TableOptions):
    """How to read the table.

    Parameters
    ----------
    weights
        The column that says how many cases each row stands for.
    missing
        Text that marks a missing cell, in place of NA, N/A, NaN, ? and *. Repeat it for several; '' means none.
    merge_case
        Whether labels that differ only in letter case are one state. By default words are, and codes such as AA and Aa
        are not.
    continuous
        gaussian keeps continuous columns as numbers, and bins discretises them; or name those to keep, separated by
        commas. By default they are kept. But options that allow only CPTs and Gaussians, such as --score bic,
        discretise them unless every column is continuous.
    interventions
        The column that names the variable that an experiment set in each row.
    sets
        VALUE VARIABLE: this value of the interventions column means that this variable was set. May be repeated.
    """

    weights: str | None = None
    missing: Annotated[list[str] | None, Parameter(allow_leading_hyphen=True)] = None
    merge_case: Annotated[bool | None, Parameter(negative="--no-merge-case")] = None
    continuous: str | None = None
    interventions: str | None = None
    sets: list[tuple[str, str]] = field(default_factory=list)

    def keywords(self) -> dict[str, Any]:
        """Return these options as the library takes them."""
        from sepset.learning.statistics.interventions import Interventions

        if self.sets and self.interventions is None:
            raise QueryError("--sets needs --interventions, the column that holds its values.")
        targets = {value: [name for other, name in self.sets if other == value] for value, _ in self.sets}
        interventions = None if self.interventions is None else Interventions(self.interventions, targets or None)
        return {
            "weights": self.weights,
            "missing": self.missing,
            "merge_case": self.merge_case,
            "continuous": self.continuous if self.continuous in (None, *KEEPINGS) else names_in(self.continuous or ""),
            "interventions": interventions,
        }


def open_network(name: str, encoding: str | None = None) -> "Network":
    """Open a model that must be a Bayesian network."""
    from sepset.model.network import Network

    model = open_model(name, encoding)
    if not isinstance(model, Network):
        raise QueryError(f"{name} is {a_kind(model)}, and learning needs a Bayesian network.")
    return model


def one_step(model: Any) -> Any:
    """Return the step of a dynamic network that goes on repeating, or any other model as it is."""
    return model.window() if hasattr(model, "window") else model


def number_in(text: str, option: str) -> float:
    """Read a number that is part of an option's value."""
    try:
        return float(text)
    except ValueError:
        raise QueryError(f"{option} needs a number where it has {text!r}.") from None


def names_in(text: str) -> list[str]:
    """Split names at commas. A name that holds one goes in double quotes, as in a CSV file."""
    return [name.strip() for row in csv.reader(text.splitlines(), skipinitialspace=True) for name in row]


def fixed_in(texts: list[str] | None, variables: Collection[str]) -> dict[str, list[str]]:
    """Read VARIABLE or VARIABLE=PART,PART as an entry of the mapping that `fixed` takes."""
    fixed: dict[str, list[str]] = {}
    for text in texts or ():
        name, sign, parts = text.rpartition("=")
        if text in variables or not sign:
            name, parts = text, "all"
        fixed.setdefault(name, []).extend(names_in(parts))
    return fixed


def local_in(texts: list[str] | None) -> Any:
    """Read each --local, KIND or VARIABLE=KIND, as `local` takes it."""
    kinds: dict[str | None, str] = {}
    for text in texts or ():
        name, sign, kind = text.rpartition("=")
        if kinds.setdefault(name if sign else None, kind) != kind:
            raise QueryError(f"--local gives two kinds for {repr(name) if sign else 'all variables'}.")
    if None in kinds and len(kinds) > 1:
        raise QueryError("--local takes one kind for all variables, or kinds by name, but not both.")
    return kinds.get(None, kinds or None)


def bin_rules(texts: list[str] | None) -> dict[Any, Any] | None:
    """Read each --bins as an entry of the mapping that `bins` takes."""
    rules: dict[Any, Any] = {}
    for column, rule in map(bin_rule, texts or ()):
        if rules.setdefault(column, rule) != rule:
            raise QueryError(f"--bins gives two rules for {'all columns' if column is ... else repr(column)}.")
    return rules or None


def bin_rule(text: str) -> tuple[Any, Any]:
    """Read [COLUMN=]RULE as an entry of the mapping that `bins` takes."""
    from sepset.data import Bins

    column, equals, rule = text.rpartition("=")
    method, colon, detail = rule.partition(":")
    key = column if equals else ...
    if method == "cuts":
        return key, [number_in(cut, "--bins") for cut in detail.split(",")]
    if method == "mdl":
        return key, Bins(method, target=detail or None)
    if not colon and not method.isalpha():
        method, detail = "quantiles", rule
    if detail and not detail.isdecimal():
        raise QueryError(f"--bins needs a whole number of bins, not {detail!r}. Cut points are written cuts:1,2.5.")
    return key, Bins(method, int(detail) if detail else None)


def parse_prior(text: str, expert: "Network | None", option: str = "--prior") -> "Prior | None":
    """Read NAME or NAME:NUMBER as a prior."""
    from sepset.learning import BDe, BDeu, BGe, Dirichlet
    from sepset.runtime.options import one_of

    name, colon, size = text.partition(":")
    name = one_of("prior", name, ("bdeu", "dirichlet", "bde", "bge", "bge-scaled", "none"))
    if name == "none" and colon:
        raise QueryError(f"{option} none is maximum likelihood, which takes no number.")
    number = number_in(size, option) if colon else 1
    if name.startswith("bge"):
        return BGe(number, scaled=name != "bge")
    if name != "bde":
        return None if name == "none" else BDeu(number) if name == "bdeu" else Dirichlet(number)
    if expert is None:
        raise QueryError(f"{option} bde needs the expert's network: add --expert MODEL.")
    return BDe(expert, number)


def parse_score(text: str, expert: "Network | None") -> "Prior | str":
    """Read a score: its name, or a prior as `parse_prior` takes it."""
    is_prior = ":" in text or text.lower() in ("bde", "dirichlet", "bge-scaled")
    return (parse_prior(text, expert, "--score") if is_prior else None) or text


def print_report(
    model: Any,
    *,
    as_json: bool,
    with_graph: bool,
    more: Mapping[str, Any] | None = None,
    texts: Iterable[str] = (),
) -> None:
    """Print how `model` was learned, with `more` facts in JSON or else with further `texts`."""
    report, model = model.report, one_step(model)
    if as_json:
        from sepset.learning.saved_report import report_facts

        facts = {name: getattr(report, name) for name in ("read_as_missing", "bins", "left_out", "conflicts", "trace")}
        unseen = {name: int((one.real == 0).sum()) for name, one in report.experience.items() if not one.real.all()}
        graph = {"variables": model.variables, "arcs": model.dag.arcs}
        print(json.dumps({**graph, **report_facts(report), **facts, "rows_without_data": unseen, **(more or {})}))
        return
    print(report, *texts, sep="\n\n")
    if with_graph and report.arcs:
        print()
        for child in filter(model.parents, model.dag.topological_order()):
            print(f"{', '.join(map(_shown, model.parents(child)))} -> {_shown(child)}")


def print_pag(pag: "PAG", *, as_json: bool) -> None:
    """Print how a partial ancestral graph was learned, its edges, and the effects that it identifies."""
    effects = pag.identified_effects() if len(pag.nodes) <= MOST_IDENTIFIED else None
    if as_json:
        from sepset.learning.saved_report import report_facts

        graph = {"variables": pag.nodes, "links": pag.links, "identified_effects": effects}
        print(json.dumps(graph | report_facts(pag.report)))
        return
    print(pag.report, end="\n\n")
    for first, sign, second in pag.links:
        print(_shown(first), sign, _shown(second))
    if effects is not None:
        pairs = [f"{_shown(treatment)} on {_shown(outcome)}" for treatment, outcome in effects]
        print(f"\nEffects that it identifies: {'; '.join(pairs) or 'none'}")


def _shown(name: str) -> str:
    return name if name.isprintable() and name and "," not in name else repr(name)
