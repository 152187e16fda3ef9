"""Coding one part of a table, by a plan that was made from all of them."""

from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from sepset.data.coding.recipes import NO_REMARKS, Recipe, Remarks, Weighing
from sepset.data.coding.survey import ScannedPart
from sepset.data.dataset import CodedPart
from sepset.data.source import LONG_COLUMN
from sepset.runtime.arrays import Codes, Floats
from sepset.runtime.threads import parallel_map


class Plan(NamedTuple):
    """How to code any part of one table."""

    recipes: dict[str, Recipe]
    unused: dict[str, Recipe]
    weighing: Weighing
    drop_empty: bool
    find_empty: bool
    regimes: Recipe | None = None
    borrows: bool = False
    """Whether columns of numbers are kept apart, so that those which need no change need no copy."""

    @property
    def coded(self) -> tuple[str, ...]:
        return tuple([name for name, recipe in self.recipes.items() if not recipe.numeric])

    @property
    def numeric(self) -> tuple[str, ...]:
        return tuple([name for name, recipe in self.recipes.items() if recipe.numeric])


class Findings(NamedTuple):
    """What coding came across in one part, or in all. Rows are counted as in the source."""

    sizes: list[int]
    """The number of rows that each part kept."""
    remarks: dict[str, Remarks]
    empty: int = 0
    first_empty: int = 0
    unweighted: int | None = None
    """The first row that was kept and has no weight."""

    @classmethod
    def joined(cls, parts: Iterable["Findings"], starts: Sequence[int]) -> "Findings":
        if len(starts) == 2:
            return next(iter(parts))
        whole = cls([], {})
        for start, part in zip(starts, parts, strict=False):
            whole.sizes.extend(part.sizes)
            for name, remarks in part.remarks.items():
                whole.remarks[name] = whole.remarks.get(name, NO_REMARKS).then(remarks, start)
            if part.empty:
                first = whole.first_empty if whole.empty else start + part.first_empty
                whole = whole._replace(empty=whole.empty + part.empty, first_empty=first)
            if whole.unweighted is None and part.unweighted is not None:
                whole = whole._replace(unweighted=start + part.unweighted)
        return whole


def coded_part(plan: Plan, part: ScannedPart) -> CodedPart:
    coded, numeric = plan.coded, plan.numeric
    codes = np.empty((len(coded), part.rows), np.int16)
    numbers: Any = [None] * len(numeric) if plan.borrows and numeric else np.empty((len(numeric), part.rows))

    def fill(job: tuple[int, str]) -> Remarks:
        line, recipe = job[0], plan.recipes[job[1]]
        if recipe.numeric and plan.borrows:
            numbers[line], remarks = recipe.read(part)
            return remarks
        return recipe.fill(part.columns[recipe.position], (numbers if recipe.numeric else codes)[line])

    each = parallel_map if part.rows >= 10 * LONG_COLUMN else map
    found = zip((*coded, *numeric), each(fill, [*enumerate(coded), *enumerate(numeric)]), strict=True)
    remarks = {name: one for name, one in found if one is not NO_REMARKS}
    remarks |= {name: recipe.read(part)[1] for name, recipe in plan.unused.items()}
    weights = plan.weighing.of(part)
    regimes = None if plan.regimes is None else plan.regimes.read(part)[0]
    empty = _empty_rows(codes, numbers) if plan.find_empty else []
    kept = None
    if len(empty) and plan.drop_empty:
        kept = np.delete(np.arange(part.rows), empty)
        codes, numbers = codes.take(kept, 1), np.take(numbers, kept, 1)
        weights, regimes = (None if column is None else column[kept] for column in (weights, regimes))
    blanks = [] if weights is None else np.flatnonzero(np.isnan(weights))[:1].tolist()
    unweighted = next((row if kept is None else int(kept[row]) for row in blanks), None)
    findings = Findings([codes.shape[1]], remarks, len(empty), int(empty[0]) if len(empty) else 0, unweighted)
    return CodedPart(part.number, codes, numbers, weights, regimes, kept, findings)


def _empty_rows(codes: Codes, numbers: Floats | list[Floats]) -> Any:
    if not (len(codes) or len(numbers)):
        return []
    empty = np.flatnonzero(codes[0] < 0 if len(codes) else np.isnan(numbers[0]))
    for column in chain(codes, numbers):
        empty = empty[np.isnan(column[empty]) if column.dtype.kind == "f" else column[empty] < 0]
        if not len(empty):
            break
    return empty
