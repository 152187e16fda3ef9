"""The way in for every table that is learned from or predicted."""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from itertools import accumulate
from operator import attrgetter
from typing import Any, Literal, TypedDict, Unpack

from sepset.data.binning.bins import Bins, BinsChoice, bin_rules
from sepset.data.cells.spelling import Markers, Missing
from sepset.data.coding.by_model import checked_units, model_recipes, settle_not_numbers, settle_unknown
from sepset.data.coding.by_values import ValueCoder, may_bin
from sepset.data.coding.matching import match_headers, required_headers
from sepset.data.coding.plan import Findings, Plan, coded_part
from sepset.data.coding.recipes import Weighing, number_recipe
from sepset.data.coding.survey import Expected, Survey
from sepset.data.coding.weights import checked_weighing
from sepset.data.dataset import CodedTable, Dataset
from sepset.data.parts import Table
from sepset.data.readers.files import open_table
from sepset.data.source import HasStates, TableSource
from sepset.errors import MOST_LISTED, DataError, QueryError, listing, suggestion
from sepset.runtime.arrays import Floats
from sepset.runtime.notices import notice

MOST_COMPARED = 2000  # Looking for a misspelt header among more variables would take longer than the work.


class CodingOptions(TypedDict, total=False):
    """The keywords of `code_parts`."""

    model: HasStates | None
    columns: Iterable[str] | None
    ignore: Iterable[str]
    missing: Missing
    unknown: Literal["error", "missing"]
    bins: BinsChoice
    weights: str | Sequence[float] | Floats | None
    empty_rows: Literal["keep", "drop"] | None
    merge_case: bool | None
    numeric: Iterable[str]
    continuous: Literal["bins", "gaussian", "auto", "numbers", "scales"]
    aside: str | None
    target: str | None
    regimes: str | None
    borrow: bool


def code_table(source: TableSource, **options: Unpack[CodingOptions]) -> CodedTable:
    """Turn the columns of a table into state numbers, all in memory. The options are those of `code_parts`.

    Examples
    --------
    >>> table = code_table({"Sky": ["sun", "rain", None], "Floor": [10, 2, 2]})
    >>> table.states
    (('rain', 'sun'), ('2', '10'))
    >>> table.codes.tolist()
    [[1, 0, -1], [1, 0, 0]]
    """
    return code_parts(source, **options).whole()


def code_parts(
    source: TableSource,
    *,
    model: HasStates | None = None,
    columns: Iterable[str] | None = None,
    ignore: Iterable[str] = (),
    missing: Missing = None,
    unknown: Literal["error", "missing"] = "error",
    bins: BinsChoice = None,
    weights: str | Sequence[float] | Floats | None = None,
    empty_rows: Literal["keep", "drop"] | None = None,
    merge_case: bool | None = None,
    numeric: Iterable[str] = (),
    continuous: Literal["bins", "gaussian", "auto", "numbers", "scales"] = "bins",
    aside: str | None = None,
    target: str | None = None,
    regimes: str | None = None,
    borrow: bool = False,
) -> Dataset:
    """Turn the columns of a table into state numbers, part by part and in bounded memory.

    The result's `whole()` brings all its rows into memory, as a `CodedTable`.

    Parameters
    ----------
    source
        A file or folder, a polars, pandas, dask or Arrow table, or a dict of columns.
    model
        Code the model's variables that the table has, by the model's states and cut points. Without one, the
        states are the declared ones or the values seen, and measurements are cut into bins.
    columns
        Code just these, in this order. Each must be in the table.
    ignore
        Columns not to code, whatever they hold. They still count as a match for the model.
    missing
        What marks a missing cell, in place of NA, NULL, ? and the like. An empty cell is always missing.
    unknown
        Whether a value that is not one of the model's states is an error or a missing value.
    bins
        How to cut measurements, when there is no model: see `Bins`.
    weights
        How many cases each row stands for: a column's name, or a number for each row.
    empty_rows
        What to do with a row that has no value. It teaches nothing but has a prediction, so by default it
        is kept if there is a model, and otherwise left out with a notice.
    merge_case
        Without a model, whether labels that differ only in letter case or inner spaces are one state. By default
        words are (Yes and yes, TRUE and 1), and codes such as AA and Aa are not.
    numeric
        Columns to keep as numbers and not code, such as a model's continuous variables.
    continuous, aside, target
        Without a model, whether other measurements are cut into "bins" or kept as numbers ("gaussian"). "auto" keeps
        them if every column that varies is one, not counting the column `aside`. "numbers" keeps them always,
        but beside labels it takes a few repeated decimals as labels too. Beside measurements it also keeps over ten
        whole numbers if one of them is rare, except in the column `target`. "scales" keeps every column of numbers
        that has more than two values, such as a rating.
    regimes
        A column of labels to code as well, apart from the others: it has no say in whether a row is empty.
    borrow
        Whether the result may share the numbers of a frame, which then must not change while it is in use.
    """
    if unknown not in ("error", "missing"):
        raise QueryError(f"`unknown` must be 'error' or 'missing', not {unknown!r}.")
    if empty_rows not in (None, "keep", "drop"):
        raise QueryError(f"`empty_rows` must be 'keep' or 'drop', not {empty_rows!r}.")
    general_rule, rules = bin_rules(bins)
    drop = empty_rows == "drop" or (empty_rows is None and model is None)
    columns = None if columns is None else [columns] if isinstance(columns, str) else list(dict.fromkeys(columns))
    table = open_table(source, model=columns if model is None else model)
    if not table.names:
        raise DataError(f"{table.title} is empty: it has no columns.")

    counts = table.dialect.counts
    if weights is None and counts in table.names and counts not in (model.variables if model is not None else ()):
        weights = counts
    weight_column = required_headers(table, [weights])[weights] if isinstance(weights, str) else None
    positions = _positions(table, model, columns, weight_column)
    for name in [ignore] if isinstance(ignore, str) else ignore:
        positions.pop(name, None)
    order, as_numbers = list(positions), set(numeric)
    measured = {name: positions.pop(name) for name in order if name in as_numbers}
    by_values = model is None and bool(positions or not measured)
    if by_values:
        required_headers(table, list(rules))
        rules = {name: rule for given, rule in rules.items() for name in _same_column(table, given, positions)}
    expected: dict[int, Expected] = {at: "numbers" for at in (*measured.values(), weight_column) if at is not None}
    for name, position in positions.items():
        if model is None:
            expected[position] = "either" if may_bin(rules.get(name, general_rule)) else "labels"
        else:
            expected[position] = "bins" if name in model.cuts else "labels"
    regime_column = {} if regimes is None else required_headers(table, [regimes])
    survey = Survey(table, expected | dict.fromkeys(regime_column.values(), "labels"), Markers.of(missing))
    if not survey.rows and (drop or model is None):
        raise DataError(f"{table.title} is empty: it has no rows below its header.")

    plan = Plan({}, {}, checked_weighing(survey, weights, weight_column), drop, drop or table.dialect.saved)
    facts: dict[str, Any] = {"states": ()}
    if by_values:
        coder = ValueCoder(
            survey, plan.weighing, general_rule, rules, merge_case, columns is not None, continuous, aside, target
        )
        facts = coder.decide(positions) | {"states": tuple(coder.states.values())}
        plan = plan._replace(recipes=coder.recipes, unused=coder.unused)
    elif model is not None:
        cuts = {name: model.cuts[name] for name in positions if name in model.cuts}
        facts = {"states": tuple(map(model.states, positions)), "cuts": cuts}
        plan = plan._replace(recipes=model_recipes(survey, positions, model))
    plan.recipes.update({name: number_recipe(survey, survey.columns[at], finite=True) for name, at in measured.items()})
    facts["units"] = checked_units({name: one.unit for name, one in plan.recipes.items() if one.unit}, model)
    for name in regime_column:
        apart = ValueCoder(survey, Weighing(), Bins("categories"), {}, merge_case=False, required=True)
        apart.decide(regime_column)
        plan, facts["regime_labels"] = plan._replace(regimes=apart.recipes[name]), apart.states[name]

    if borrow and survey.parts.at_hand:
        plan = plan._replace(borrows=True)
    parts = survey.parts.keep(partial(coded_part, plan))
    found = Findings.joined(parts.map(Findings._make, attrgetter("findings")), survey.starts)
    remarks = {name: found.remarks[name] for name in (*positions, *measured) if name in found.remarks}
    if model is not None:
        coded = {name: one for name, one in remarks.items() if name in positions}
        settle_unknown(survey, coded, model, forgive=unknown == "missing")
    settle_not_numbers(survey, {name: remarks[name] for name in measured if name in remarks}, unknown == "missing")
    marked = {name: one.marked + one.unread for name, one in remarks.items() if one.marked + one.unread}
    tell_missing(marked)
    _settle_empty_rows(survey, found, plan)
    if found.unweighted is not None:
        raise DataError(f"The weight of {survey.origin.place(found.unweighted)} is missing. Give every row a weight.")
    facts |= {"read_as_missing": marked, "empty_rows": found.empty * drop, "origin": survey.origin}
    weighted, starts = weights is not None, [0, *accumulate(found.sizes)]
    facts |= {"names": plan.coded, "numeric": plan.numeric}
    return Dataset(parts=parts, starts=starts, source_starts=survey.starts, weighted=weighted, **facts)


def tell_missing(marked: Mapping[str, int]) -> None:
    if total := sum(marked.values()):
        cells = "1 cell that is not empty was" if total == 1 else f"{total:,} cells that are not empty were"
        notice(f"{cells} read as missing, in {listing(name for name, count in marked.items() if count)}.")


def _same_column(table: Table, name: str, positions: Mapping[str, int]) -> list[str]:
    if name in positions:
        return [name]
    position = required_headers(table, [name])[name]
    return [other for other, at in positions.items() if at == position]


def _positions(
    table: Table, model: HasStates | None, columns: Sequence[str] | None, weight_column: int | None
) -> dict[str, int]:
    """Return the name and position of each column to code."""
    if columns is not None:
        return required_headers(table, columns, model.variables if model is not None else ())
    if model is None:
        return {name: index for index, name in enumerate(table.names) if index != weight_column}
    found = {name: index for name, index in match_headers(table, model.variables).items() if index != weight_column}
    if not found:
        raise DataError(
            f"{table.title} has no column for any of the model's variables, {listing(model.variables)}. "
            f"Its columns are {listing(table.names)}."
        )
    taken = {*found.values(), weight_column}
    spare = [name for index, name in enumerate(table.names) if index not in taken]
    absent = [name for name in model.variables if name not in found]
    if len(absent) > MOST_COMPARED:
        return found
    for name in spare[:MOST_LISTED]:
        if hint := suggestion(name, absent, likeness=0.75):
            notice(f"Column {name!r} is no variable of the model, so it is not used.{hint}")
    return found


def _settle_empty_rows(survey: Survey, found: Findings, plan: Plan) -> None:
    if not found.empty:
        return
    first = survey.origin.place(found.first_empty)
    rows = f"1 row holds no value, {first}" if found.empty == 1 else f"{found.empty:,} rows hold no value, from {first}"
    if not plan.drop_empty:
        notice(f"{rows}: kept, with nothing observed.")
    elif found.empty == survey.rows:
        raise DataError(
            f"{survey.table.title} is empty: no row holds a value for {listing(plan.coded + plan.numeric)}."
        )
    else:
        notice(f"{rows}: left out, since there is nothing to learn from.")
