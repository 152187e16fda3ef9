"""What the user has chosen for a table, and what that means to the library."""

from collections.abc import Iterable
from dataclasses import dataclass, field, fields, replace
from typing import Any, Literal

from sepset import Bins, Knowledge, Network
from sepset.data import CodedTable, code_table
from sepset.data.source import Source

Arc = tuple[str, str]
Way = Literal["quantiles", "width", "cuts", "categories", "numbers"]
Treatment = tuple[str, Way, list[float]]
"""A column, what becomes of its numbers, and the count of bins or the cut points."""

READING = frozenset({"missing", "merge_case", "weights", "left_out", "continuous", "treatments"})


@dataclass(frozen=True)
class Settings:
    """Mappings are lists, as the browser sends them. What names an absent column waits until that is back."""

    missing: list[str] | None = None
    merge_case: bool = False
    weights: str | None = None
    left_out: list[str] = field(default_factory=list)
    continuous: Literal["auto", "bins", "gaussian"] = "auto"
    treatments: list[Treatment] = field(default_factory=list)

    tiers: list[tuple[str, int]] = field(default_factory=list)
    required: list[Arc] = field(default_factory=list)
    forbidden: list[Arc] = field(default_factory=list)
    max_parents: int | None = None

    method: Literal["auto", "exact", "order", "hill-climb", "tabu", "ges", "pc", "mmhc"] = "auto"
    score: Literal["bic", "aic", "bdeu", "k2"] = "bic"
    target: str | None = None
    validate: bool = True
    folds: int = 5
    confidence: Literal["bootstrap", "posterior", "none"] = "bootstrap"
    replicates: int = 100
    sequence: str | None = None
    time: str | None = None

    @classmethod
    def of(cls, kept: dict[str, Any]) -> "Settings":
        return cls(**{own.name: kept[own.name] for own in fields(cls) if own.name in kept})

    def in_use(self, source: Source) -> Source:
        """Return the table without the columns that are left out."""
        left_out = set(self.left_out) - {self.weights}
        return only(source, [name for name in source.names if name not in left_out])

    def reading(self, source: Source) -> dict[str, Any]:
        """Return the options for reading cells that hold with a model and without."""
        return {"missing": self.missing, "weights": self.weights if self.weights in source.names else None}

    def coded(self, source: Source) -> CodedTable:
        """Return the table as it is shown, and as a graph is learned from it."""
        own = [(name, way, numbers) for name, way, numbers in self.treatments if name in source.names]
        return code_table(
            source,
            bins={name: bin_rule(way, numbers) for name, way, numbers in own if way != "numbers"},
            numeric=[name for name, way, _ in own if way == "numbers"],
            continuous=self.continuous,
            merge_case=self.merge_case,
            **self.reading(source),
        )

    def coded_for(self, model: Network, source: Source) -> CodedTable:
        """Return the table in the states and bins of `model`."""
        return code_table(source, model=model, numeric=model.continuous, empty_rows="drop", **self.reading(source))

    def knowledge(self, variables: Iterable[str]) -> Knowledge:
        """Return the rules among `variables`."""
        known, levels = set(variables), sorted({tier for _, tier in self.tiers})
        return Knowledge(
            tiers=[[name for name, tier in self.tiers if tier == level and name in known] for level in levels],
            required=[arc for arc in self.required if known.issuperset(arc)],
            forbidden=[arc for arc in self.forbidden if known.issuperset(arc)],
            max_parents=self.max_parents,
        )


def bin_rule(way: Way, numbers: list[float]) -> Bins | list[float]:
    if way == "cuts":
        return numbers
    count: Any = next((int(number) if number == int(number) else number for number in numbers), None)
    return Bins(way, count)


def only(source: Source, names: list[str]) -> Source:
    """Return some columns of a table."""
    position = {name: place for place, name in enumerate(source.names)}
    return replace(source, names=names, column=lambda place: source.column(position[names[place]]))
