"""How the cells of one column become state numbers or measurements, in any part of its table."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from sepset.data.binning.bins import apply_cuts
from sepset.data.cells.distinct import renumber
from sepset.data.cells.numbers import Measured
from sepset.data.cells.numeric import quantity_meaning
from sepset.data.cells.spelling import as_single, spell
from sepset.data.coding.survey import Gathered, Scanned, ScannedPart, Survey
from sepset.data.source import Distinct, Meaning
from sepset.runtime.arrays import Floats

R = TypeVar("R")


class Remarks(NamedTuple):
    """How many cells were marked as missing, how many could not be read, and the row and text of the first of those."""

    marked: int = 0
    unread: int = 0
    row: int = 0
    text: str = ""

    def then(self, later: "Remarks", start: int) -> "Remarks":
        """Add the remarks on a part whose rows begin at `start`."""
        if later is NO_REMARKS:
            return self
        row, text = (self.row, self.text) if self.unread else (start + later.row, later.text)
        return Remarks(self.marked + later.marked, self.unread + later.unread, row, text)


NO_REMARKS = Remarks()


@dataclass(eq=False)
class Listed:
    """The meaning of all the values of a column, from which that of a part's values is taken."""

    values: tuple[str, ...]
    meaning: Meaning

    def __call__(self, values: tuple[str, ...]) -> Meaning:
        if values == self.values:
            return self.meaning
        places = np.array([*map(self._places.__getitem__, values), -1])
        results, *noted = self.meaning
        return Meaning(
            results[places], *(np.flatnonzero(np.isin(places, some)).tolist() if some else [] for some in noted)
        )

    @cached_property
    def _places(self) -> dict[str, int]:
        return {value: place for place, value in enumerate(self.values)}


class Recipe(NamedTuple):
    """What a column's values mean, and any cuts by which its numbers become states."""

    position: int
    meaning: Callable[[tuple[str, ...]], Meaning]
    numeric: bool = False
    """Whether the result is numbers."""
    cuts: tuple[float, ...] | None = None
    finite: bool = False
    """Whether an infinite number counts as unread."""
    unit: str = ""
    single: bool = False
    """Whether the numbers are float32, whose 0.7 lies just below the cut 0.7 but is meant to be on it."""

    def binned(self, cuts: Sequence[float]) -> "Recipe":
        return self._replace(numeric=False, cuts=tuple(as_single(cuts) if self.single else cuts))

    def fill(self, column: Scanned, out: NDArray[Any]) -> Remarks:
        """Write the rows of a part to `out`. A cell that cannot be read becomes a missing value."""
        if isinstance(column, Measured):
            return self._fill_plain(column, out)
        results, marked, unread = self.meaning(column.values)
        if self.finite:
            unread = [*unread, *np.flatnonzero(np.isinf(results)).tolist()]
            results = np.where(np.isinf(results), np.nan, results)
        if self.numeric:
            out[:] = results[column.codes]
        else:
            if results.dtype.kind == "f":
                numbers, results = results, np.empty(len(results), np.int16)
                apply_cuts(numbers, self.cuts or (), results)
            renumber(column.codes, results, out)
        return _remarks(column, marked, unread) if marked or unread else NO_REMARKS

    def read(self, part: ScannedPart) -> tuple[NDArray[Any], Remarks]:
        column = part.columns[self.position]
        if isinstance(column, Measured) and self.numeric and not (self.finite and np.isinf(column.values).any()):
            return column.values, _only_marked(column.marked)
        out = np.empty(part.rows, np.float64 if self.numeric else np.int16)
        return out, self.fill(column, out)

    def _fill_plain(self, column: Measured, out: NDArray[Any]) -> Remarks:
        if not self.numeric:
            apply_cuts(column.values, self.cuts or (), out)
            return _only_marked(column.marked)
        out[:] = column.values
        rows = np.isinf(out).nonzero()[0].tolist() if self.finite else []
        if not rows:
            return _only_marked(column.marked)
        out[rows] = np.nan
        return Remarks(column.marked, len(rows), rows[0], spell(column.values[rows[0]]))


def _only_marked(count: int) -> Remarks:
    return Remarks(count) if count else NO_REMARKS


def _remarks(column: Distinct, marked: list[int], unread: list[int]) -> Remarks:
    count = int(np.isin(column.codes, marked).sum()) if marked else 0
    if not unread:
        return Remarks(count)
    rows = np.flatnonzero(np.isin(column.codes, unread))
    if not len(rows):
        return Remarks(count)
    return Remarks(count, len(rows), int(rows[0]), column.values[column.codes[rows[0]]])


def recipe_for(column: Gathered, meaning: Callable[[tuple[str, ...]], Meaning], **options: Any) -> Recipe:
    """Return a recipe that works out what the values mean just once, if they could be listed."""
    listed = meaning if column.values is None else Listed(column.values, meaning(column.values))
    return Recipe(column.position, listed, **options)


def number_recipe(survey: Survey, column: Gathered, finite: bool = False, widened: bool = True) -> Recipe:
    """Return the recipe that reads a column as numbers. If `widened`, a float32 0.1 is 0.10000000149."""
    single, unit = widened and column.single, survey.unit(column)
    meaning = partial(quantity_meaning, survey.mark(column, unit), unit, survey.markers, survey.dialect, single)
    return recipe_for(column, meaning, numeric=True, finite=finite, unit=unit, single=single)


class Weighing(NamedTuple):
    """Where the weights of the rows come from: a column, the caller's list of them, or nowhere."""

    recipe: Recipe | None = None
    given: Floats | None = None
    starts: Sequence[int] = ()
    total: float = 0.0

    def of(self, part: ScannedPart) -> Floats | None:
        """Return the weights of a part's rows, with NaN where there is none."""
        if self.recipe is not None:
            return self.recipe.read(part)[0]
        return None if self.given is None else self.given[self.starts[part.number] :][: part.rows]


@dataclass(frozen=True, eq=False)
class Passes:
    """Some columns of a table, by their recipes, to be gone over part by part."""

    survey: Survey
    weighing: Weighing
    recipes: Sequence[Recipe]

    @property
    def rows(self) -> int:
        return self.survey.rows

    def __len__(self) -> int:
        return len(self.survey.parts)

    def map(self, function: Callable[..., R]) -> Iterator[R]:
        """Yield `function(weights, *columns)` for each part. The weights are None if the table has none."""
        positions = [recipe.position for recipe in (*self.recipes, self.weighing.recipe) if recipe is not None]
        return self.survey.each(partial(_on_columns, function, self.weighing, self.recipes), *positions)


def _on_columns(function: Callable[..., R], weighing: Weighing, recipes: Sequence[Recipe], part: ScannedPart) -> R:
    weights = weighing.of(part)
    return function(None if weights is None else np.nan_to_num(weights), *(one.read(part)[0] for one in recipes))
