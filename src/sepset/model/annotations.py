"""What a model carries for people, drawings and diagnosis. None of it changes a probability."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, TypeVar

from sepset.errors import ModelError
from sepset.model.canvas import Style, Submodel, TextBox, check_nesting, checked_style, with_inputs_carried
from sepset.model.costs import CostTable
from sepset.model.findings import Between, Finding
from sepset.model.immutable import FrozenMap
from sepset.model.scenarios import Scenario, checked_scenarios
from sepset.runtime.options import as_number

ROLES = ("target", "observation")

T = TypeVar("T")
_EMPTY: Mapping[Any, Any] = FrozenMap({})


@dataclass(frozen=True)
class Note:
    """What is known of one variable besides its distribution. `position` is its centre, with y growing downwards."""

    label: str = ""
    description: str = ""
    position: tuple[float, float] | None = None
    state_labels: tuple[str, ...] = ()
    state_values: tuple[float, ...] = ()
    """The number that each state stands for, if any."""
    span: tuple[float, float] | None = None
    """For a variable with cut points, where its first interval starts and its last one ends."""
    role: str = ""
    """In diagnosis: "target" for what is to be found out, "observation" for what can be tested, or nothing."""
    faults: tuple[str, ...] = ()
    """The states of a target that mean something is wrong."""
    cost: float | None = None
    """What it costs to observe the variable, if that has been said."""
    worths: Mapping[str, Mapping[str, float]] = field(default_factory=dict, hash=False)
    """For a target: each action, with its utility in each state. A state that was added since has none."""
    hidden: bool = False
    """Whether the variable was never observed in the data that the model was fitted to."""
    intervals: Mapping[str, tuple[float, float]] = field(default_factory=dict, hash=False)
    """The low and the high end of each state, where these do not rise and so cannot be cut points."""
    cost_table: CostTable | None = None
    """Where the cost depends on other variables. `cost` serves in a model that does not have them."""
    submodel: str = ""
    """The submodel that the node is drawn in, if any. `position` is then within that."""
    style: Style = field(default_factory=dict, hash=False)
    unit: str = ""
    """What its numbers are measured in. Findings and cells in another unit are refused."""
    training_range: tuple[float, float] | None = None
    """The least and the greatest of the numbers that it was learned from. Findings far outside are flagged."""
    state_spreads: tuple[float, ...] = ()
    """For a binned variable, the standard deviation within each interval. Their means are the `state_values`."""
    member: str = ""
    """Its name within the part of which its `submodel` is a use, if that is one."""

    def __post_init__(self) -> None:
        # Plain, finite numbers in tuples, so that every format can write a note and read back an equal one.
        object.__setattr__(self, "state_labels", tuple(self.state_labels))
        object.__setattr__(self, "faults", (self.faults,) if isinstance(self.faults, str) else tuple(self.faults))
        texts = (self.label, self.description, self.submodel, self.member, self.unit, *self.state_labels, *self.faults)
        if not all(isinstance(text, str) for text in texts):
            raise ModelError("A note's label, description, submodel, unit, state labels and faults must be text.")
        if self.role not in ("", *ROLES):
            raise ModelError(f"A note's role is 'target', 'observation' or empty, not {self.role!r}.")
        for name in ("position", "state_values", "span", "training_range", "state_spreads"):
            if (given := getattr(self, name)) is not None:
                numbers = tuple(map(float, given))
                if not name.startswith("state_") and len(numbers) != 2:
                    raise ModelError(f"A note's {name} is two numbers, not {given!r}.")
                if name != "span" and not all(map(math.isfinite, numbers)):
                    raise ModelError(f"A note's {name} must be finite, not {given!r}.")
                object.__setattr__(self, name, numbers)
        object.__setattr__(self, "hidden", bool(self.hidden))
        object.__setattr__(self, "worths", _checked_worths(self.worths) if self.worths else _EMPTY)
        object.__setattr__(self, "intervals", _checked_intervals(self.intervals) if self.intervals else _EMPTY)
        object.__setattr__(self, "style", checked_style(self.style) if self.style else _EMPTY)
        if self.cost_table and self.cost is None:
            object.__setattr__(self, "cost", self.cost_table.expected())
        if self.cost_table and not self.cost_table.parents and self.cost_table.costs == (self.cost,):
            object.__setattr__(self, "cost_table", None)
        if self.cost is not None:
            object.__setattr__(self, "cost", _finite(self.cost, "The cost of a test"))
            if self.cost < 0:
                raise ModelError(f"The cost of a test cannot be negative, as {self.cost:g} is.")

    def within(self, submodel: str, member: str = "") -> "Note":
        """Return the note in another submodel. It checks nothing again, as a part may have thousands of uses."""
        return self._unchecked(submodel=submodel, member=member)

    def trained_on(self, low: float, high: float) -> "Note":
        """Return the note with this training range of finite floats. Likewise, for tables of many columns."""
        return self._unchecked(training_range=(low, high))

    def _unchecked(self, **fields: object) -> "Note":
        changed = object.__new__(Note)
        changed.__dict__.update(self.__dict__, **fields)
        return changed

    def with_state_names(self, names: Mapping[str, str]) -> "Note":
        """Return the note with what it says of states under their new `names`. A state not among them has gone."""
        worths = {
            action: {names[state]: worth for state, worth in row.items() if state in names}
            for action, row in self.worths.items()
        }
        intervals = {names[state]: ends for state, ends in self.intervals.items() if state in names}
        faults = tuple(names[state] for state in self.faults if state in names)
        return replace(self, faults=faults, worths=worths, intervals=intervals)

    def state_for(self, number: float, states: Sequence[str]) -> str | None:
        """Return the one state that has this value, or whose interval holds it. The outer intervals are open."""
        if not self.intervals:
            valued = [state for state, value in zip(states, self.state_values, strict=False) if value == number]
            return valued[0] if len(valued) == 1 and len(self.state_values) == len(states) else None
        rising = sorted(self.intervals, key=self.intervals.__getitem__)
        for state in rising:
            low, high = self.intervals[state]
            if low <= number < high or low == number == high:
                return state
        if number < self.intervals[rising[0]][0]:
            return rising[0]
        return rising[-1] if number >= self.intervals[rising[-1]][1] else None


def _checked_intervals(intervals: Mapping[str, tuple[float, float]]) -> Mapping[str, tuple[float, ...]]:
    checked = {state: tuple(map(float, ends)) for state, ends in intervals.items()}
    for state, ends in checked.items():
        if len(ends) != 2 or not ends[0] <= ends[1] or ends[0] == math.inf or ends[1] == -math.inf:
            raise ModelError(f"The interval of {state!r} is a low and a high end, not {ends!r}.")
    return FrozenMap(checked)


def _finite(number: object, what: str) -> float:
    if not math.isfinite(as_number(number)):
        raise ModelError(f"{what} must be a finite number, not {number!r}.")
    return as_number(number)


def _checked_worths(worths: Mapping[str, Mapping[str, float]]) -> Mapping[str, Mapping[str, float]]:
    if not isinstance(worths, Mapping) or not all(isinstance(row, Mapping) for row in worths.values()):
        raise ModelError("A note's worths map each action to its utility in each state.")
    checked = {}
    for action, row in worths.items():
        if not all(isinstance(name, str) for name in (action, *row)):
            raise ModelError("The actions and states in a note's worths must be text.")
        checked[action] = FrozenMap({state: _finite(worth, f"A utility of {action!r}") for state, worth in row.items()})
    return FrozenMap(checked)


def without_states(note: Note) -> Note:
    """Return the note for a variable that now has other states."""
    return replace(
        note, state_labels=(), state_values=(), state_spreads=(), span=None, faults=(), worths={}, intervals={}
    )


_BLANK = Note()


@dataclass(frozen=True)
class Annotations:
    """A model's name and description, a note for any of its variables, and the cases that were saved with it.

    `findings` and `interventions` are the one that has no name, and `scenarios` the others. None is entered unasked:
    use `model.given_scenario(name)`, or `model.given_scenario(model.annotations.saved_case)`.
    """

    name: str = ""
    description: str = ""
    notes: Mapping[str, Note] = field(default_factory=dict)
    findings: Mapping[str, Finding] = field(default_factory=dict)
    interventions: Mapping[str, str | float] = field(default_factory=dict)
    """The state that each of some variables is set to or, for a continuous one, the number."""
    submodels: Mapping[str, Submodel] = field(default_factory=dict)
    """Groups of nodes by name, each after the one that it is in. A node's note says which it is in."""
    text_boxes: tuple[TextBox, ...] = ()
    scenarios: Mapping[str, Scenario] = field(default_factory=dict)

    def __post_init__(self) -> None:
        notes = {variable: note for variable, note in self.notes.items() if note != _BLANK}
        object.__setattr__(self, "notes", FrozenMap(notes))
        object.__setattr__(self, "findings", FrozenMap(self.findings))
        object.__setattr__(self, "interventions", FrozenMap(self.interventions))
        object.__setattr__(self, "submodels", FrozenMap(self.submodels))
        object.__setattr__(self, "text_boxes", tuple(self.text_boxes))
        object.__setattr__(self, "scenarios", checked_scenarios(self.scenarios))
        check_nesting(self.submodels)

    @property
    def saved_case(self) -> Scenario:
        """The findings and interventions that were saved under no name."""
        return Scenario(self.findings, self.interventions)

    def range_ends(self, variable: str) -> set[float]:
        """Return the ends of the ranges that saved cases give a variable. Its intervals must be cut there."""
        findings = (case.findings.get(variable) for case in (self.saved_case, *self.scenarios.values()))
        return {end for own in findings if isinstance(own, Between) for end in (own.low, own.high) if end is not None}

    def without_cases(self) -> "Annotations":
        """Return these annotations with no saved findings, interventions or scenarios."""
        return replace(self, findings={}, interventions={}, scenarios={})

    @cached_property
    def units(self) -> Mapping[str, str]:
        """The unit of each variable that has one."""
        return FrozenMap({name: note.unit for name, note in self.notes.items() if note.unit})

    def carried(self, names: Mapping[str, str | None], restated: Collection[str] = ()) -> "Annotations":
        """Return these annotations once variables have new `names`, or None if deleted, and some have other states."""
        if not (self.notes or self.findings or self.interventions or self.scenarios) or not (names or restated):
            return self
        notes = {name: without_states(note) if name in restated else note for name, note in self.notes.items()}
        same_states = {**names, **dict.fromkeys(restated)}
        findings, interventions = carried(self.findings, same_states), carried(self.interventions, same_states)
        notes = carried_notes(with_costs_carried(notes, dict.fromkeys(restated)), names)
        scenarios = {name: scenario.carried(same_states) for name, scenario in self.scenarios.items()}
        cases: dict[str, Any] = {"findings": findings, "interventions": interventions, "scenarios": scenarios}
        return replace(self, notes=notes, submodels=with_inputs_carried(self.submodels, names), **cases)


def noting_units(annotations: Annotations, units: Mapping[str, str]) -> Annotations:
    """Return `annotations` in which these variables have these units."""
    notes = {name: replace(annotations.notes.get(name, _BLANK), unit=unit) for name, unit in units.items()}
    return replace(annotations, notes={**annotations.notes, **notes}) if notes else annotations


def carried_notes(notes: Mapping[str, Note], names: Mapping[str, str | None]) -> dict[str, Note]:
    """Do as `carried` does, also to the variables that the notes mention."""
    return carried(with_costs_carried(notes, names), names)


def with_costs_carried(notes: Mapping[str, Note], names: Mapping[str, str | None]) -> dict[str, Note]:
    """Return the notes with the parents of their cost tables under new `names`, or with None, averaged out."""
    changed = dict(notes)
    for name, note in notes.items():
        if note.cost_table and any(parent in names for parent in note.cost_table.parents):
            changed[name] = replace(note, cost=None, cost_table=note.cost_table.carried(names))
    return changed


def with_costs_restated(
    notes: Mapping[str, Note], parent: str, states: Sequence[str], sources: Sequence[int]
) -> dict[str, Note]:
    """Return the notes once a variable has other states: see `CostTable.restated`."""
    changed = dict(notes)
    for name, note in notes.items():
        if note.cost_table and parent in note.cost_table.parents:
            changed[name] = replace(note, cost=None, cost_table=note.cost_table.restated(parent, states, sources))
    return changed


def carried(facts: Mapping[str, T], names: Mapping[str, str | None]) -> dict[str, T]:
    """Return facts about variables, in order, under any new `names`. A name of None drops the fact."""
    return {new: fact for old, fact in facts.items() if (new := names.get(old, old)) is not None}
