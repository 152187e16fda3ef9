"""Coding columns by a model's states and cut points."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from sepset.data.matching import UnknownValueError, match_values
from sepset.data.measurements import UNCLEAR_COMMA, has_unclear_comma
from sepset.data.recipes import Recipe, Remarks, recipe_for
from sepset.data.source import HasStates
from sepset.data.spelling import saved_text
from sepset.data.survey import Survey
from sepset.errors import DataError, listing
from sepset.runtime.notices import notice


def model_recipes(survey: Survey, positions: Mapping[str, int], model: HasStates) -> dict[str, Recipe]:
    """Return how to code the columns at `positions`."""
    recipes: dict[str, Recipe] = {}
    shared: dict[Any, Any] = {}
    for name, position in positions.items():
        column, states, cuts = survey.columns[position], model.states(name), model.cuts.get(name)
        key = (column.values or position, column.kind, states, cuts)
        if key not in shared:
            match = partial(
                match_values, column.kind, states, cuts, survey.mark(column), survey.markers, survey.dialect
            )
            shared[key] = recipe_for(column, match).meaning
        recipes[name] = Recipe(position, shared[key], cuts=cuts)
    return recipes


def settle_unknown(survey: Survey, remarks: Mapping[str, Remarks], model: HasStates, forgive: bool) -> None:
    """Name the first value that is no state of its variable; or with `forgive`, say that such became holes."""
    unknown = {name: found for name, found in remarks.items() if found.unread}
    for name, (_, _, row, text) in () if forgive else unknown.items():
        value = saved_text(text)[0] if survey.dialect.saved else text
        raise UnknownValueError(name, value, model.states(name), row, survey.origin.place(row), name in model.cuts)
    if unknown:
        count = sum(found.unread for found in unknown.values())
        notice(f"Unknown values were read as missing: {count:,} in {listing(unknown)}.")


def settle_not_numbers(survey: Survey, remarks: Mapping[str, Remarks], forgive: bool) -> None:
    """Likewise for the cells of continuous variables that are not finite numbers."""
    unread = {name: found for name, found in remarks.items() if found.unread}
    for name, (_, _, row, text) in () if forgive else unread.items():
        advice = UNCLEAR_COMMA if has_unclear_comma(text) else "Correct it, or have unknown values read as missing."
        raise DataError(
            f"Column {name!r} needs finite numbers, but holds {text!r} in {survey.origin.place(row)}. {advice}"
        )
    if unread:
        count = sum(found.unread for found in unread.values())
        notice(f"Values that are not numbers were read as missing: {count:,} in {listing(unread)}.")
