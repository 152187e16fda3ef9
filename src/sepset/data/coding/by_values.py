"""Coding columns by the values that they hold, when there is no model to say what the states are."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import product
from typing import Any

import numpy as np

from sepset.data.binning.bins import Bins, Rule, bin_names
from sepset.data.binning.cuts import Cuts
from sepset.data.cells.numbers import ALWAYS_CATEGORIES, MOST_WHOLE_CATEGORIES, cell_texts
from sepset.data.cells.scanning import MOST_KEYS
from sepset.data.coding.cut_points import find_cuts, interval_moments
from sepset.data.coding.identifiers import (
    FEWEST_IDENTIFIED,
    may_count_rows,
    numbers_identify,
    refuse_amounts,
    refuse_sorted_by_counter,
)
from sepset.data.coding.labels import Groups, Reading, read_values
from sepset.data.coding.measurements import checked_extents
from sepset.data.coding.recipes import Listed, Passes, Recipe, Weighing, number_recipe
from sepset.data.coding.survey import MOST_VALUES, SAMPLE, Gathered, Survey
from sepset.data.source import MOST_STATES, Distinct, Meaning
from sepset.errors import DataError, Remedy, listing
from sepset.runtime.arrays import Codes, Floats
from sepset.runtime.collector import collector_paused
from sepset.runtime.notices import notice

MOSTLY = 0.9
RARE = 5  # A whole number with fewer cases suggests that new rows will bring others.
ROW_LABELS = "row id"  # What the reader calls a first column that has no name.
_NO_ROWS = np.zeros(0, np.int16)


def may_bin(rule: Rule) -> bool:
    return not isinstance(rule, Bins) or rule.method != "categories"


@dataclass
class ValueCoder:
    """Decides how to code the columns of one table, and gathers what the user should be told about them."""

    survey: Survey
    weighing: Weighing
    general_rule: Rule
    rules: Mapping[str, Rule]
    merge_case: bool | None
    required: bool
    """Whether the caller named the columns, so that none may be left out."""
    continuous: str = "bins"
    """What becomes of measurements that have no rule of their own: see `code_parts`."""
    aside: str | None = None
    """A column that is no variable, and so has no say in "auto"."""
    target: str | None = None
    """The column to predict, whose whole numbers may be classes however rare they are."""

    recipes: dict[str, Recipe] = field(default_factory=dict)
    states: dict[str, tuple[str, ...]] = field(default_factory=dict)
    measured: dict[str, None] = field(default_factory=dict)
    unused: dict[str, Recipe] = field(default_factory=dict)
    """The columns that are left out, but whose missing cells are counted."""
    merged: dict[str, Groups] = field(default_factory=dict)
    alike: dict[str, Groups] = field(default_factory=dict)
    identifiers: list[str] = field(default_factory=list)
    counters: list[str] = field(default_factory=list)
    """The columns that are kept as measurements, but may only number the rows."""
    empty: list[str] = field(default_factory=list)
    fractional: list[str] = field(default_factory=list)
    few_numbers: dict[str, tuple[Gathered, Floats]] = field(default_factory=dict)
    """The columns of labels that could as well be measurements: a few decimals, or one number."""
    whole_numbers: dict[str, Gathered] = field(default_factory=dict)
    """The columns of labels that are whole numbers, and more than a short scale has."""
    bin_moments: dict[str, tuple[tuple[float, ...], tuple[float, ...]]] = field(default_factory=dict)
    readings: dict[Any, Reading] = field(default_factory=dict)
    listed: dict[Any, Listed] = field(default_factory=dict)

    def __post_init__(self) -> None:
        # A table of counts is read as the rows that it stands for would be.
        self.cases = max(self.survey.rows, self.weighing.total)

    def decide(self, positions: Mapping[str, int]) -> dict[str, Any]:
        """Fill in `recipes`, and `states` for those that do not give numbers. Return the facts for a `CodedTable`."""
        with collector_paused():
            for name, position in positions.items():
                self._add(name, self.survey.columns[position])
        if not self.states:
            raise DataError(
                f"{self.survey.table.title} has no column to learn from: each of {listing(positions)} is empty "
                "or differs on nearly every row."
            )
        for counter, (name, states) in product(self.counters, self.states.items()):
            if len(states) > 1:
                both = self._over(self.recipes[counter], self.recipes[name])
                refuse_sorted_by_counter(counter, name, len(states), both)
        order = tuple(self.states)
        self._keep_numbers()
        cuts = self._bin() if self.measured else {}
        constants = tuple(name for name in order if len(self.states.get(name, ())) == 1 or self._is_one_number(name))
        self._tell(constants, cuts)
        return {
            "cuts": cuts,
            "bin_moments": self.bin_moments,
            "merged": self.merged,
            "identifiers": tuple(self.identifiers),
            "constants": constants,
            "empty_columns": tuple(self.empty),
        }

    def _over(self, *recipes: Recipe) -> Passes:
        return Passes(self.survey, self.weighing, recipes)

    def _keep_numbers(self) -> None:
        """Take the columns that stay numbers away from those to code."""
        if self.continuous == "bins":
            return
        variables = [name for name in self.states if name != self.aside]
        names = [name for name in variables if name in self.measured or name in self.few_numbers]
        names = [name for name in names if name not in self.rules]
        if self.continuous not in ("gaussian", "scales"):
            varied = {name for name in variables if len(self.states[name]) != 1}
            if not self.measured or not varied.issubset(names):
                names = [name for name in names if name in self.measured and self.continuous == "numbers"]
        if self.continuous == "numbers" and names:
            for name in filter(self._is_open_ended, variables):
                del self.states[name]
                self.recipes[name] = number_recipe(self.survey, self.whole_numbers[name], widened=False)
        for name in names:
            del self.states[name]
            self.measured.pop(name, None)
            if name in self.few_numbers:
                self.recipes[name] = number_recipe(self.survey, self.few_numbers[name][0], widened=False)
        self.fractional = [name for name in self.fractional if name in self.states]

    def _is_open_ended(self, name: str) -> bool:
        """Say whether a column's labels are whole numbers that trail off, as counts do."""
        if name not in self.whole_numbers or name == self.target:
            return False
        counting = partial(_cases_by_state, len(self.states[name]))
        return bool(np.sum(list(self._over(self.recipes[name]).map(counting)), axis=0).min() < RARE)

    def _is_one_number(self, name: str) -> bool:
        if name not in self.few_numbers:
            return False
        numbers = self.few_numbers[name][1]
        return bool(np.nanmin(numbers) == np.nanmax(numbers))

    def _add(self, name: str, column: Gathered) -> None:
        survey, binnable = self.survey, may_bin(self.rules.get(name, self.general_rule))
        if column.values is None:
            if binnable and (name in self.rules or self._holds_numbers(name, column)):
                return self._add_numbers(name, number_recipe(survey, column))
            if self._leave_out_labels(name, column):
                return None
            raise _too_many_states(name, f"over {MOST_VALUES:,}")
        if binnable and column.kind == "numbers" and len(column.values) > MOST_KEYS:  # As if one part held them all.
            return self._add_numbers(name, number_recipe(survey, column))
        key = (column.values, column.kind)
        if (reading := self.readings.get(key)) is None:
            found = Distinct(_NO_ROWS, *key)
            reading = read_values(name, found, survey.markers, survey.dialect, self.cases, self.merge_case)
            if len(column.values) <= MOST_WHOLE_CATEGORIES:
                self.readings[key] = reading
        if (reading.measured or name in self.rules) and binnable:
            return self._add_numbers(name, number_recipe(survey, column, widened=reading.measured))
        return self._add_labels(name, column, reading, binnable)

    def _holds_numbers(self, name: str, column: Gathered) -> bool:
        """Decide on a column whose values are too many to list, by a sample of them."""
        if column.kind != "text":
            return column.kind == "numbers"
        sample = Distinct(_NO_ROWS, self.survey.some_values(column), "text")
        return read_values(name, sample, self.survey.markers, self.survey.dialect, self.cases, False).measured

    def _add_labels(self, name: str, column: Gathered, reading: Reading, binnable: bool) -> None:
        # Sorting thousands of labels would be wasted on a column that is then left out as an identifier.
        unsorted = replace(reading, declared=True) if len(reading.labels) > MOST_KEYS else reading
        count = len(unsorted.states)
        if count > MOST_STATES:
            if self._leave_out_labels(name, column):
                return None
            raise _too_many_states(name, f"{count:,}")
        recipe = self._label_recipe(column, unsorted)
        if not count:
            return self._leave_out_empty(name, recipe)
        if self._labels_identify(name, recipe, count) and self._leave_out_labels(name, column):
            if reading.marked:
                self.unused[name] = recipe
            return None
        self.recipes[name] = recipe if unsorted is reading else self._label_recipe(column, reading)
        self.states[name] = reading.states
        if reading.merged:
            self.merged[name] = reading.merged
        if reading.alike:
            self.alike[name] = reading.alike
        if reading.fractional and binnable:
            self.fractional.append(name)
        is_scale = self.continuous == "scales" and count > 2
        if reading.numbers is not None and (reading.fractional or count == 1 or is_scale) and binnable:
            self.few_numbers[name] = column, reading.numbers
        elif reading.numbers is not None and count > ALWAYS_CATEGORIES and binnable:
            self.whole_numbers[name] = column
        return None

    def _label_recipe(self, column: Gathered, reading: Reading) -> Recipe:
        key = column.values or (), column.kind, reading.declared
        if key not in self.listed:
            self.listed[key] = Listed(key[0], Meaning(reading.lookup, reading.marked, []))
        return Recipe(column.position, self.listed[key])

    def _add_numbers(self, name: str, recipe: Recipe) -> None:
        extents = checked_extents(self.survey, name, recipe)
        may_identify = name not in self.rules and not recipe.unit and self.cases <= self.survey.rows
        if not any(extent.filled for extent in extents):
            self._leave_out_empty(name, recipe)
        elif may_identify and numbers_identify(name, extents, self._over(recipe)) and self._leave_out_identifier(name):
            self.unused[name] = recipe
        else:
            self.recipes[name], self.states[name], self.measured[name] = recipe, (), None
            leads = recipe.position == 0 and len(self.survey.table.names) > 2  # Where a table's row numbers stand.
            if leads and may_identify and not self.required and may_count_rows(name, extents, self._over(recipe)):
                self.counters.append(name)

    def _labels_identify(self, name: str, recipe: Recipe, count: int) -> bool:
        if count < FEWEST_IDENTIFIED:
            return name == ROW_LABELS and count == self.survey.rows
        cases = np.zeros(count)
        for found in self._over(recipe).map(partial(_cases_by_state, count)):
            if count < MOSTLY * (cases := cases + found).sum():
                return False
        return bool(np.count_nonzero(cases) >= max(FEWEST_IDENTIFIED, MOSTLY * cases.sum()))

    def _leave_out_identifier(self, name: str) -> bool:
        self.identifiers.append(name)
        return not (self.required or name in self.rules)

    def _leave_out_labels(self, name: str, column: Gathered) -> bool:
        if left_out := self._leave_out_identifier(name):
            refuse_amounts(name, cell_texts(self.survey.some_values(column)[:SAMPLE], self.survey.dialect))
        return left_out

    def _leave_out_empty(self, name: str, recipe: Recipe) -> None:
        if self.required:
            raise DataError(f"Column {name!r} holds no values, so its states are unknown. Fill it, or leave it out.")
        self.empty.append(name)
        self.unused[name] = recipe

    def _bin(self) -> dict[str, Cuts]:
        rules = {name: self.rules.get(name, self.general_rule) for name in self.measured}
        sizes = {name: len(states) for name, states in self.states.items()}
        cuts = find_cuts(rules, {name: self.recipes[name] for name in self.states}, sizes, self._over)
        for name, points in cuts.items():
            if moments := interval_moments(self._over(self.recipes[name]), points):
                self.bin_moments[name] = moments
            self.recipes[name], self.states[name] = self.recipes[name].binned(points), bin_names(points)
        return cuts

    def _tell(self, constants: tuple[str, ...], cuts: Mapping[str, Cuts]) -> None:
        left_out = [name for name in self.identifiers if name not in self.states]
        for names, remark in (
            (left_out, "Left out as identifiers, which differ on nearly every row"),
            ([name for name in self.identifiers if name in self.states], "These columns look like identifiers"),
            (self.empty, "Left out as empty columns"),
            ([name for name in constants if name not in cuts], "These columns are constant, and tell nothing"),
            ([name for name in constants if name in cuts], "No cut was found, so these columns have one state"),
            ([name for name in cuts if name not in self.rules], "Numbers were cut into bins"),
        ):
            if names:
                notice(f"{remark}: {listing(names)}.")
        if self.fractional:
            notice(
                f"Each of a few decimals became a state: {listing(self.fractional)}.",
                Remedy("To discretise such a column", "bins", {self.fractional[0]: 3}),
                Remedy("To keep its numbers", "continuous", "gaussian"),
            )
        tell_spellings(self.merged, self.alike)


def _cases_by_state(count: int, weights: Floats | None, codes: Codes) -> Floats:
    return np.bincount(codes.astype(np.int64) + 1, weights, count + 1)[1:].astype(np.float64)


def _too_many_states(name: str, count: str) -> DataError:
    return DataError(
        f"Column {name!r} has {count} different values, and a variable can have {MOST_STATES:,} states. "
        "Group its values, or leave it out."
    )


def tell_spellings(merged: Mapping[str, Groups], alike: Mapping[str, Groups]) -> None:
    """Say which labels were taken as one, and which were kept apart although they look alike."""

    def sets(columns: Mapping[str, Groups]) -> str:
        shown = [f"{listing(group)} in {name!r}" for name, groups in columns.items() for group in groups]
        return "; ".join(shown[:6]) + (f"; and {len(shown) - 6:,} more" if len(shown) > 6 else "")

    if merged:
        notice(f"Spellings of one value were merged into one state: {sets(merged)}.")
    if alike:
        notice(
            f"Labels that differ only in case, spaces or a full stop were kept as separate states: {sets(alike)}.",
            Remedy("If letter case and spaces mean nothing", "merge_case", True),
        )
