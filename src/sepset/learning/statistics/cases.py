"""From a user's table to the counts that learning works on."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, TypedDict, Unpack

import numpy as np

from sepset.data import BinsChoice, CodedTable, Missing, TableSource, code_parts, open_table
from sepset.data.coding.matching import match_headers, required_headers
from sepset.data.dataset import Dataset
from sepset.data.parts import room_for
from sepset.errors import DataError, QueryError, Remedy, UnknownVariableError, listing
from sepset.graph.dag import DAG, check_name
from sepset.learning.remedies import GRAPH_ALONE
from sepset.learning.statistics.continuous_cases import Continuous, Keeping, keeping
from sepset.learning.statistics.counts import Counts
from sepset.learning.statistics.interface import Statistics
from sepset.learning.statistics.interventions import Interventions
from sepset.learning.statistics.moments import Moments
from sepset.learning.statistics.observations import Observations
from sepset.model.distributions.checks import MOST_STATES, checked_states
from sepset.model.distributions.distribution import States
from sepset.model.network import Network
from sepset.runtime.arrays import Floats
from sepset.runtime.notices import notice
from sepset.runtime.options import name_list, unknown_option, whole_number

Data = TableSource | CodedTable
Hidden = Mapping[str, int | Sequence[str]]
"""Variables that have no column, each with its states or their number."""
Stream = bool | Literal["if large"]
"""Whether a table that was too large to keep in memory while it was read stays in parts. A search goes over the rows
so often that it has them fetched up to `MOST_SEARCHED_CELLS`."""

MOST_SEARCHED_CELLS = 2**25
CELLS_FOR_A_NUMBER = 16  # It is four times as large, and is copied to be sorted and standardised.


class TableOptions(TypedDict, total=False):
    """How to read a table. `sepset.data.code_parts` describes each option."""

    weights: str | Sequence[float] | Floats | None
    missing: Missing
    bins: BinsChoice
    continuous: Continuous
    merge_case: bool | None
    unknown: Literal["error", "missing"]


@dataclass(frozen=True, eq=False)
class Cases:
    """A table ready to learn from. Its variables are sorted by name, so the order of columns decides nothing."""

    counts: Statistics
    """`Moments`, if the cases have numbers. Otherwise of no rows at all, unless the cases are `complete`."""
    order: tuple[str, ...]
    """The variables in the table's order, and then the hidden ones."""
    rows: Observations
    """Every row, with its missing values. The variables are those of `counts`."""
    complete: bool = True
    observed: Mapping[int, Statistics] = field(default_factory=dict)
    """For each variable that some experiment set, the rows in which none did."""

    @property
    def total(self) -> float:
        """The number of cases."""
        return self.counts.total if self.complete else self.rows.total

    @property
    def has_numbers(self) -> bool:
        """Whether some variable is continuous."""
        return not all(self.counts.states)

    @property
    def table(self) -> Dataset:
        return self.rows.table

    @property
    def set_in_cases(self) -> dict[int, float]:
        """For each variable that some experiment set, the number of cases in which one did."""
        return {child: self._cases_from(regimes) for child, regimes in self.rows.setting.items()}

    def _cases_from(self, regimes: Iterable[int]) -> float:
        return math.fsum(self.rows.regime_cases[regime] for regime in set(regimes))

    def refuse_shares(self) -> None:
        """Refuse weights that are shares of a whole. By them BIC has no penalty, and would link everything."""
        if self.total < 2 and sum(self.rows.parts.map(lambda part: np.count_nonzero(part.cases))) > 1:
            raise DataError(
                f"The weights add up to {self.total:.3g}, but they count cases, and little can be learned from "
                "so few. If they are shares, multiply them by the number of cases behind the table."
            )

    def with_hidden(self, name: str, states: States) -> "Cases":
        """Return these cases with one more hidden variable, or with other states for one."""
        return _incomplete(tuple(dict.fromkeys((*self.order, name))), self.rows.with_hidden(name, states))

    def counts_for(self, child: int) -> Statistics:
        """Return the rows that tell how `child` depends on its parents."""
        return self.observed.get(child, self.counts)

    def told_apart(self, first: int, second: int) -> bool:
        """Say whether some row set just one of two variables, which shows the direction of an arc between them."""
        one, other = (set(self.rows.setting.get(variable, ())) for variable in (first, second))
        return self._cases_from(one ^ other) > 0

    def family_counts(self, dag: DAG, children: Sequence[str]) -> dict[str, Floats]:
        """Return the table of counts of each child given its parents. Those of the same rows share their passes."""
        positions, found = self.positions(self.order), dict[str, Floats]()
        sharing: dict[Statistics, list[str]] = {}
        for name in children:
            sharing.setdefault(self.counts_for(positions[name]), []).append(name)
        for counts, names in sharing.items():
            families = [[positions[one] for one in (*dag.parents(name), name)] for name in names]
            found.update(zip(names, counts.tables(families), strict=True))
        return {name: found[name] for name in children}

    def positions(self, names: Iterable[str]) -> dict[str, int]:
        """Return where each of `names` is among the variables of `counts`."""
        known = {name: position for position, name in enumerate(self.counts.names)}
        try:
            return {name: known[name] for name in names}
        except KeyError as error:
            raise UnknownVariableError(error.args[0], self.order) from None


def check_reading(reading: Iterable[str], *others: str) -> None:
    """Refuse keywords that do not say how to read a table. `others` are the caller's own, for the hint."""
    for name in reading:
        if name not in TableOptions.__annotations__:
            raise unknown_option(name, [*others, *TableOptions.__annotations__])


def as_coded(table: CodedTable, model: Network | None, **reading: Any) -> CodedTable:
    """Return a table that is coded already, by the states of `model` if there is one. It cannot be read anew."""
    continuous, unknown = reading.pop("continuous", None), reading.pop("unknown", "error")
    unusable = [name for name, value in reading.items() if value is not None] + ["unknown"] * (unknown != "error")
    listed = [] if isinstance(continuous, str | None) else name_list("continuous", continuous)
    if set(listed).difference(table.numeric) or (
        isinstance(continuous, str) and continuous == "bins" and table.numeric
    ):
        unusable.append("continuous")
    if unusable:
        raise QueryError(f"This table is coded already, so it is too late to choose {listing(unusable)}.")
    if model is None:
        return table
    own = dict(zip(table.names, table.states, strict=True))
    recoded = {name: model.states(name) for name in own if name in model and model.states(name) != own[name]}
    if not recoded:
        return table
    codes = table.codes.copy()
    for name in recoded:
        row = codes[table.names.index(name)]
        row[:] = np.array([*(model.state_index(name, state) for state in own[name]), -1])[row]
    return replace(table, states=tuple((own | recoded).values()), codes=codes)


def _parts_as_coded(table: Dataset, model: Network | None, reading: Mapping[str, Any]) -> Dataset:
    if as_coded(table.some_rows(slice(0, 0)), model, **reading).states == table.states:
        return table
    return Dataset.joining(as_coded(block, model) for block in table.blocks())


def read_cases(
    data: Data | Dataset,
    *,
    model: Network | None = None,
    columns: Iterable[str] | None = None,
    interventions: Interventions | str | None = None,
    sort: bool = True,
    incomplete: bool = False,
    hidden: Hidden | None = None,
    numbers: Keeping | None = None,
    stream: Stream = False,
    target: str | None = None,
    **options: Unpack[TableOptions],
) -> Cases:
    """Read the `columns` of a table, by the states of `model` if there is one.

    Missing values and `hidden` variables are refused, unless `incomplete` says that the caller will look at
    `Cases.complete`.
    `sort=False` saves a copy of the codes, and leaves it to the caller to break ties by name. A caller that can take
    continuous variables says with `numbers` what `continuous` is by default. One that can take cases which are not
    in memory says so with `stream`.
    """
    check_reading(options, "prior", "interventions")
    if interventions is not None and not isinstance(interventions, Interventions):
        interventions = Interventions(interventions)
    columns = columns if columns is None else name_list("columns", columns)
    unseen = declared_hidden(hidden, model)
    columns = columns and [name for name in columns if name not in unseen]
    aside = interventions.column if interventions else None
    if columns is not None and (not columns or aside in columns):
        problem = (
            f"{aside!r} says what was set in each row, so it cannot be a variable" if columns else "No column is chosen"
        )
        raise QueryError(f"{problem}. Name the columns to learn from.")
    if model is not None and options.get("bins") is not None:
        raise QueryError("A network keeps its own states and cut points, so a choice of bins has no use.").offering(
            GRAPH_ALONE
        )
    keep, numeric = keeping(options.get("continuous"), numbers, model, options.get("bins"))
    data = data if isinstance(data, CodedTable | Dataset) else open_table(data, model=model or columns)
    for name in (name for name in unseen if name in data.names):
        raise QueryError(f"{name!r} is declared hidden, but the table has that column. Rename one, or drop the column.")
    if isinstance(data, CodedTable):
        table = Dataset.of(_with_regimes(as_coded(data, model, **options), data, aside))
    elif isinstance(data, Dataset):
        table = _as_wanted(_parts_as_coded(data, model, options), stream)
    else:
        if numeric and model is None:
            required_headers(data, numeric)
        reading: dict[str, Any] = {**options, "numeric": numeric, "continuous": keep, "aside": aside, "regimes": aside}
        reading |= {"target": target, "borrow": True}
        if keep == "adaptive":
            reading |= {"continuous": "bins", "bins": {...: "adaptive", **(reading.get("bins") or {})}}
        table = _as_wanted(code_parts(data, model=model, columns=columns, empty_rows="drop", **reading), stream)
        weights = data.dialect.counts if options.get("weights") is None else options["weights"]
        used = len(table.names + table.numeric) + bool(interventions) + isinstance(weights, str)
        if model is not None and columns is None and used < len(data.names):
            notice(f"Only the columns that the expert's network has are used: {listing(table.names + table.numeric)}.")
    present = table.names + table.numeric if numbers else table.names
    if table.names and table.numeric and not isinstance(data, CodedTable | Dataset):
        headers = match_headers(data, present)
        present = tuple(sorted(present, key=lambda name: headers.get(name, 0)))
    order = tuple(name for name in (present if columns is None else dict.fromkeys(columns)) if name != aside)
    names = sorted(order) if sort or table.numeric or not all(unseen.values()) else list(order)
    for absent in sorted(set(names).difference(present)):
        raise DataError(f"The table lacks a column. {UnknownVariableError(absent, present)}")
    if not names:
        raise DataError(f"The table has no column to learn from, besides {aside!r}.")
    if not table.rows:
        raise DataError("The table is empty: it has no rows.")
    known, everything = dict(zip(table.names, table.states, strict=True)) | unseen, (*names, *unseen)
    setting = {}
    if interventions is not None:
        by_name = interventions.values_that_set(model.variables if model else everything, table.regime_labels)
        setting = {child: by_name[name] for child, name in enumerate(everything) if name in by_name}
    rows = Observations(table, everything, tuple(known.get(name, ()) for name in everything), setting)
    return _cases_of(rows, (*order, *unseen), incomplete)


def _cases_of(rows: Observations, order: tuple[str, ...], may_be_incomplete: bool) -> Cases:
    moments = None if all(rows.states) else Moments(rows.names, rows.states, rows.parts, rows.count)
    complete = rows.census.first_missing is None if moments is None else not moments.has_missing
    if not complete and not may_be_incomplete:
        raise _must_be_complete(rows)
    if not complete and moments is None:
        return _incomplete(order, rows)
    statistics = moments or Counts(
        rows.names, rows.states, rows.parts, rows.count, None if rows.table.weighted else rows.total
    )
    return Cases(statistics, order, rows, complete, statistics.where_not_set(rows.setting))


def _as_wanted(table: Dataset, stream: Stream) -> Dataset:
    """Return a table as one part in memory, unless it is to stay in its parts."""
    cells = table.rows * (len(table.names) + CELLS_FOR_A_NUMBER * len(table.numeric))
    small = cells <= MOST_SEARCHED_CELLS * room_for(len(table.names + table.numeric))
    fetched = not stream or (stream == "if large" and small and not table.parts.executor.remote)
    return Dataset.of(table.whole()) if (fetched or table.parts.in_memory) and not table.parts.at_hand else table


def _with_regimes(table: CodedTable, given: CodedTable, column: str | None) -> CodedTable:
    """Take the regimes of a table that was `given` coded from its `column` of interventions."""
    if column is None:
        return table
    if column not in given.names:
        raise DataError(f"The table lacks a column. {UnknownVariableError(column, given.names)}")
    place = given.names.index(column)
    return replace(table, regime_labels=given.states[place], regimes=given.codes[place])


def hidden_states(name: str, states: int | Sequence[str]) -> States:
    """Return the states of a hidden variable. A number of them are called 1, 2 and so on."""
    check_name(name)
    if isinstance(states, Iterable):
        return checked_states(states)
    if (count := whole_number(f"The number of states of {name!r}", states, 1)) > MOST_STATES:
        raise QueryError(f"{name!r} can have at most {MOST_STATES:,} states, not {count:,}.")
    return tuple(map(str, range(1, count + 1)))


def declared_hidden(hidden: Hidden | None, model: Network | None) -> dict[str, States]:
    if not isinstance(hidden, Mapping | None):
        raise QueryError(f"hidden maps each variable to its number of states, as in {{'H': 2}}; it is not {hidden!r}.")
    numeric = () if model is None else model.continuous
    return dict(
        sorted(
            (name, () if name in numeric else hidden_states(name, states)) for name, states in (hidden or {}).items()
        )
    )


def _incomplete(order: tuple[str, ...], rows: Observations) -> Cases:
    no_rows = Counts.of(rows.names, rows.states, np.zeros((len(rows.names), 0), np.int16))
    return Cases(no_rows, order, rows, complete=False)


def _must_be_complete(rows: Observations) -> DataError:
    missing, _, first = rows.census
    variable, row = first or (0, 0)
    having, count = [rows.names[one] for one in np.flatnonzero(missing).tolist()], int(missing.sum())
    return DataError(
        f"This needs complete rows, but {count:,} {'cell is' if count == 1 else 'cells are'} missing, in "
        f"{listing(having)}; the first is {rows.names[variable]!r} in {rows.place(row)}. "
        "Fill them first, or leave out those rows or columns."
    ).offering(Remedy("If text such as NA is a real value, to say what does mark a missing value", "missing"))
