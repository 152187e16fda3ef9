"""What a model carries for people and drawings. None of it changes an answer."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import TypeVar

from sepset.errors import ModelError
from sepset.model.findings import Finding
from sepset.model.immutable import FrozenMap

ROLES = ("target", "observation")

T = TypeVar("T")


@dataclass(frozen=True)
class Note:
    """How to present one variable. `position` is its centre, with y growing downwards."""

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

    def __post_init__(self) -> None:
        # Plain, finite numbers in tuples, so that every format can write a note and read back an equal one.
        object.__setattr__(self, "state_labels", tuple(self.state_labels))
        object.__setattr__(self, "faults", (self.faults,) if isinstance(self.faults, str) else tuple(self.faults))
        if not all(isinstance(text, str) for text in (self.label, self.description, *self.state_labels, *self.faults)):
            raise ModelError("A note's label, description, state labels and faults must be text.")
        if self.role not in ("", *ROLES):
            raise ModelError(f"A note's role is 'target', 'observation' or empty, not {self.role!r}.")
        for name in ("position", "state_values", "span"):
            if (given := getattr(self, name)) is not None:
                numbers = tuple(map(float, given))
                if name != "state_values" and len(numbers) != 2:
                    raise ModelError(f"A note's {name} is two numbers, not {given!r}.")
                if name != "span" and not all(map(math.isfinite, numbers)):
                    raise ModelError(f"A note's {name} must be finite, not {given!r}.")
                object.__setattr__(self, name, numbers)

    def without_states(self) -> "Note":
        """Return the note for a variable that now has other states."""
        return replace(self, state_labels=(), state_values=(), span=None, faults=())


_BLANK = Note()


@dataclass(frozen=True)
class Annotations:
    """A model's name and description, a note for any of its variables, and findings saved with it.

    Saved findings are never entered unasked: use `model.given(model.annotations.findings)`.
    """

    name: str = ""
    description: str = ""
    notes: Mapping[str, Note] = field(default_factory=dict)
    findings: Mapping[str, Finding] = field(default_factory=dict)

    def __post_init__(self) -> None:
        notes = {variable: note for variable, note in self.notes.items() if note != _BLANK}
        object.__setattr__(self, "notes", FrozenMap(notes))
        object.__setattr__(self, "findings", FrozenMap(self.findings))

    def carried(self, names: Mapping[str, str | None], restated: Collection[str] = ()) -> "Annotations":
        """Return these annotations once variables have new `names`, or None if deleted, and some have other states."""
        if not (self.notes or self.findings) or not (names or restated):
            return self
        notes = {name: note.without_states() if name in restated else note for name, note in self.notes.items()}
        findings = carried(self.findings, {**names, **dict.fromkeys(restated)})
        return replace(self, notes=carried(notes, names), findings=findings)


def carried(facts: Mapping[str, T], names: Mapping[str, str | None]) -> dict[str, T]:
    """Return facts about variables, in order, under any new `names`. A name of None drops the fact."""
    return {new: fact for old, fact in facts.items() if (new := names.get(old, old)) is not None}
