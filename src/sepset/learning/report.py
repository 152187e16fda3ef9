"""How a graph or network was learned: what `.report` holds."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from sepset.errors import MOST_LISTED, listing
from sepset.graph.named import Arc, counted
from sepset.learning.support import Support
from sepset.model.distributions.distribution import States
from sepset.runtime.arrays import Floats
from sepset.runtime.display import Shown
from sepset.runtime.terminal import harmlessly

if TYPE_CHECKING:
    from sepset.graph.dag import PDAG
    from sepset.learning.statistics.cases import Cases

MEAN, MODE, MAXIMUM_LIKELIHOOD = "posterior mean", "posterior mode", "maximum likelihood"
LEANING_TABLE = "table with sparse rows shrunk to a simpler model"
MOST_ROWS_SHOWN = 3


class Experience(NamedTuple):
    """What stands behind each row of one fitted table."""

    parents: tuple[str, ...]
    parent_states: tuple[States, ...]
    real: Floats
    """The number of cases in the data."""
    total: Floats
    """Those and the prior's pseudo-counts. Times the row's probabilities, these give the counts behind its cells."""
    counts: Floats | None = None
    """If thin rows lean on a simpler model, [row, state] the cases in the data."""

    def unseen(self, max_rows: int | None = None) -> tuple[tuple[str, ...], ...]:
        """Return the states of the parents in each row that had no data."""
        rows = []
        for row in np.flatnonzero(self.real == 0)[:max_rows].tolist():
            labels = []
            for states in reversed(self.parent_states):
                row, code = divmod(row, len(states))
                labels.append(states[code])
            rows.append(tuple(reversed(labels)))
        return tuple(rows)


@dataclass(frozen=True, eq=False, repr=False)
class Report(Shown):
    """The facts of one run of learning. Printing it gives a summary; what does not apply is None or empty."""

    rows: int
    cases: float
    """The sum of the rows' weights."""
    variables: int
    arcs: int
    empty_rows: int = 0
    read_as_missing: Mapping[str, int] = field(default_factory=dict)
    """For each column, how many cells were not empty but were taken as missing."""
    bins: Mapping[str, tuple[float, ...]] = field(default_factory=dict)
    units: Mapping[str, str] = field(default_factory=dict)
    """The unit of each measurement that was written with one."""
    left_out: tuple[str, ...] = ()
    """Columns that identify rows, or are empty."""
    constants: tuple[str, ...] = ()
    interventions: Mapping[str, float] = field(default_factory=dict)
    """For each variable, the number of cases in which it was set."""
    holes: int = 0
    """The number of missing cells in the rows used."""
    hidden: tuple[str, ...] = ()

    method: str | None = None
    target: str | None = None
    """The variable that the graph was made to predict. Its arcs then say nothing of causes."""
    score_name: str | None = None
    score: float | None = None
    equivalence_class: "PDAG | None" = None
    """The graphs that the data and the knowledge cannot tell apart. Its undirected edges could point either way."""
    conflicts: tuple[Arc, ...] = ()
    """Links that independence tests directed in ways that could not all hold."""
    tests: int | None = None
    rounds: int | None = None
    """Of structural EM."""

    estimate: str | None = None
    """'maximum likelihood', 'posterior mean' or 'posterior mode'."""
    prior: str | None = None
    free_parameters: int | None = None
    log_likelihood: float | None = None
    """Of the rows just read, under the fitted tables."""
    converged: bool = True
    """False if EM, or structural EM, was stopped by its limit."""
    iterations: int | None = None
    """Of EM, from the best of its `starts`."""
    starts: int | None = None
    trace: tuple[float, ...] = ()
    """EM's objective at the start and after each step: the log likelihood, plus the prior's part."""
    by_completions: bool = False
    """Whether EM ran a set number of rounds on drawn completions, which makes the log likelihood an estimate."""
    experience: Mapping[str, Experience] = field(default_factory=dict)
    support: Mapping[str, Support] = field(default_factory=dict)
    """What the rows showed of each fitted family, but for tables that had no missing values."""
    tied: tuple[tuple[str, ...], ...] = ()
    local_models: Mapping[str, str] = field(default_factory=dict)
    """For each variable, the kind of its distribution, in words."""
    sampled: float | None = None
    """If the table was too large for some local models, the number of cases in their sample."""

    @cached_property
    def unseen_rows(self) -> dict[str, tuple[tuple[str, ...], ...]]:
        """For each variable that has any, the states of its parents in the table rows that had no data."""
        return {name: behind.unseen() for name, behind in self.experience.items() if not behind.real.all()}

    def lines(self) -> list[tuple[str, str]]:
        """Return the summary, as a label and a text for each line."""
        return [line for line in (*self._data_lines(), *self._graph_lines(), *self._table_lines()) if line[1]]

    @harmlessly
    def __repr__(self) -> str:
        lines = self.lines()
        width = max(len(label) for label, _ in lines)
        return "\n".join(f"{label:{width}}  {text}" for label, text in lines)

    def _data_lines(self) -> list[tuple[str, str]]:
        weighted = f", standing for {self.cases:,.10g} case{'s' * (self.cases != 1)}" if self.cases != self.rows else ""
        empty = f"; {self.empty_rows:,} empty left out" if self.empty_rows else ""
        missing = f"{counted(sum(self.read_as_missing.values()), 'cell')}, in {listing(self.read_as_missing)}"
        return [
            ("Rows used", f"{self.rows:,}{weighted}{empty}"),
            ("Missing", counted(self.holes, "cell") if self.holes else ""),
            ("Hidden", listing(self.hidden)),
            ("Read as missing", missing if self.read_as_missing else ""),
            ("Columns left out", listing(self.left_out)),
            ("Constant", listing(self.constants)),
            ("Bins", _some([f"{name!r} in {len(cuts) + 1}" for name, cuts in self.bins.items()])),
            ("Set in experiments", _some([f"{name!r} in {cases:,.10g}" for name, cases in self.interventions.items()])),
        ]

    def _graph_lines(self) -> list[tuple[str, str]]:
        either_way = len(self.equivalence_class.edges) if self.equivalence_class else 0
        graph = (
            f"{counted(self.variables, 'variable')}, {counted(self.arcs, 'edge' if self.method == 'fci' else 'arc')}"
        )
        return [
            ("Graph", graph + (f" ({either_way:,} could point either way)" if either_way else "")),
            ("Search", (self.method or "") + ("" if self.tests is None else f", {counted(self.tests, 'test')}")),
            ("Target", "" if self.target is None else repr(self.target)),
            ("Structural EM", counted(self.rounds, "round") if self.rounds else ""),
            ("Conflicts", _some([f"{first!r} - {second!r}" for first, second in self.conflicts])),
            ("Score", "" if self.score is None else f"{self.score:,.2f} ({self.score_name})"),
        ]

    def _table_lines(self) -> list[tuple[str, str]]:
        if self.estimate is None:
            return []
        unseen = {name: np.count_nonzero(behind.real == 0) for name, behind in self.experience.items()}
        shown = [_first_unseen(name, self.experience[name]) for name in unseen if unseen[name]][:MOST_ROWS_SHOWN]
        count, rows = sum(unseen.values()), sum(len(behind.real) for behind in self.experience.values())
        examples = f"{', such as' if count > len(shown) else ':'} {'; '.join(shown)}"
        prior = f" under {self.prior}" if self.prior else ""
        return [
            ("Tables", f"{self.estimate}{prior}, {counted(self.free_parameters or 0, 'free parameter')}"),
            *self._local_lines(),
            ("Sample", f"about {self.sampled:,.0f} cases, for models that need the rows" if self.sampled else ""),
            ("EM", self._em_line()),
            (
                "Log likelihood",
                f"{self.log_likelihood:,.2f}" + " (estimated)" * bool(self.by_completions or self.sampled),
            ),
            ("Never observed", f"{count:,} of {counted(rows, 'table row')}{examples}" if count else ""),
        ]

    def _local_lines(self) -> list[tuple[str, str]]:
        """Return a line for each kind of node, unless all are plain tables and Gaussians."""
        by_kind: dict[str, list[str]] = {}
        for name, words in self.local_models.items():
            by_kind.setdefault(words, []).append(name)
        if by_kind.keys() <= {"table", "gaussian"}:
            return []
        texts = [f"{words}: {listing(names)}" for words, names in by_kind.items()]
        return [("" if place else "Local models", text) for place, text in enumerate(texts)]

    def _em_line(self) -> str:
        if self.iterations is None:
            return ""
        if self.by_completions:
            return f"{counted(self.iterations, 'round')} on drawn completions"
        best_of = f", best of {self.starts} starts" if (self.starts or 1) > 1 else ""
        return f"{counted(self.iterations, 'iteration')}{best_of}, {'converged' if self.converged else 'NOT converged'}"


def report_of(cases: "Cases", arcs: int, /, **facts: Any) -> Report:
    """Return a report with the facts of the table filled in."""
    table, rows, used = cases.table, cases.rows, set(cases.order)
    reading = {
        "rows": table.rows,
        "cases": cases.total,
        "variables": len(used),
        "empty_rows": table.empty_rows,
        "read_as_missing": dict(table.read_as_missing),
        "bins": {name: cuts for name, cuts in table.cuts.items() if name in used},
        "units": {name: unit for name, unit in table.units.items() if name in used},
        "left_out": tuple(name for name in (*table.identifiers, *table.empty_columns) if name not in table.names),
        "constants": tuple(name for name in table.constants if name in used),
        "interventions": {rows.names[child]: count for child, count in cases.set_in_cases.items()},
    }
    if not cases.complete:
        reading["holes"] = int(rows.census.missing.sum()) - len(rows.hidden) * table.rows
        reading["hidden"] = tuple(rows.names[one] for one in rows.hidden)
    return Report(arcs=arcs, **(reading | facts))  # type: ignore[arg-type]


def _first_unseen(name: str, behind: Experience) -> str:
    given = ", ".join(map("=".join, zip(behind.parents, behind.unseen(1)[0], strict=True)))
    return f"{name!r} given {given}" if given else repr(name)


def _some(phrases: list[str]) -> str:
    rest = len(phrases) - MOST_LISTED
    return ", ".join(phrases[:MOST_LISTED]) + (f" and {rest:,} more" if rest > 0 else "")
