"""Edits of nodes, states and arcs. A state is given by its place, which a renaming under way does not change."""

import itertools
from collections.abc import Container
from typing import Any

from sepset import editing
from sepset.temporal.template import previous
from sepset.workbench.calls import Call, RequestError, action
from sepset.workbench.outline import states_of

STEMS = {"decision": "Decision", "utility": "Utility", "weighted-sum": "Total", "gaussian": "Quantity"}


@action
def add_node(call: Call, kind: str, x: float, y: float, timing: str = "repeating") -> str:
    """Add a node under the first free name, and return that."""
    name = _free_name(STEMS.get(kind, "Node"), call.model, 1)
    call.commit(editing.add_node(call.model, name, kind=kind, position=(x, y), timing=timing), f"Add {name}")
    return name


@action
def rename_node(call: Call, name: str, new_name: str) -> None:
    model = editing.rename_node(call.model, name, _not_blank(new_name, name))
    call.commit(model, f"Rename {name} to {new_name}", renamed={name: new_name})


@action
def delete_nodes(call: Call, names: list[str]) -> None:
    what = names[0] if len(names) == 1 else f"{len(names):,} nodes"
    call.commit(editing.delete_nodes(call.model, *names), f"Delete {what}")


@action
def change_kind(call: Call, name: str, kind: str) -> None:
    call.commit(editing.change_kind(call.model, name, kind), f"Change the kind of {name}")


@action
def describe(call: Call, name: str | None, label: str | None = None, description: str | None = None) -> None:
    model = editing.describe(call.model, name, label=label, description=description)
    call.commit(model, f"Describe {'the model' if name is None else name}")


@action
def make_dynamic(call: Call) -> None:
    call.commit(editing.make_dynamic(call.model), "Repeat over time")


@action
def add_state(call: Call, name: str) -> int:
    """Add a state under the first free name, and return its place."""
    states = states_of(call.model, name)
    state = _free_name("state", states, len(states) + 1)
    call.commit(editing.add_state(call.model, name, state), f"Add a state to {name}")
    return states_of(call.model, name).index(state)


@action
def rename_state(call: Call, name: str, place: int, new_name: str) -> None:
    state = _state(call.model, name, place)
    model = editing.rename_state(call.model, name, state, _not_blank(new_name, name))
    call.commit(model, f"Rename {state} to {new_name}", renamed_states={name: {state: new_name}})


@action
def label_state(call: Call, name: str, place: int, label: str) -> None:
    state = _state(call.model, name, place)
    call.commit(editing.describe(call.model, name, state_labels={state: label}), f"Label the state {state}")


@action
def move_state(call: Call, name: str, place: int, to: int) -> None:
    state, states = _state(call.model, name, place), list(states_of(call.model, name))
    _state(call.model, name, to)
    states.insert(to, states.pop(place))
    call.commit(editing.reorder_states(call.model, name, states), f"Move the state {state}")


@action
def delete_state(call: Call, name: str, place: int) -> None:
    state = _state(call.model, name, place)
    call.commit(editing.delete_state(call.model, name, state), f"Delete the state {state}")


@action
def add_arc(call: Call, parent: str, child: str, lag: int = 0) -> None:
    call.commit(editing.add_arc(call.model, _lagged(parent, lag), child), f"Add arc {parent} → {child}")


@action
def remove_arc(call: Call, parent: str, child: str, lag: int = 0) -> None:
    call.commit(editing.remove_arc(call.model, _lagged(parent, lag), child), f"Delete arc {parent} → {child}")


@action
def reverse_arc(call: Call, parent: str, child: str, lag: int = 0) -> None:
    call.commit(editing.reverse_arc(call.model, _lagged(parent, lag), child), f"Reverse arc {parent} → {child}")


def _lagged(parent: str, lag: int) -> str:
    return previous(parent, lag) if lag else parent


def _free_name(stem: str, taken: Container[str], first: int) -> str:
    return next(name for number in itertools.count(first) if (name := f"{stem} {number}") not in taken)


def _not_blank(text: str, variable: str) -> str:
    if not text.strip():
        raise RequestError("A name cannot be empty.", variable)
    return text


def _state(model: Any, name: str, place: int) -> str:
    states = states_of(model, name)
    if not 0 <= place < len(states):
        raise RequestError(f"{name!r} has no such state any more.", name)
    return states[place]
