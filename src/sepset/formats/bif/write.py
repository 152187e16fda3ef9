"""Writing BIF files, in the layout that bnlearn, aGrUM and pgmpy all read."""

import itertools
import re
from collections.abc import Iterator

from sepset.formats.extras import Extras
from sepset.formats.writing import CONTROLS, Names, Rule, encoded, filled, full_rows, number, without, writable
from sepset.model.base import Model
from sepset.model.network import Network

_QUOTABLE = Rule(f'[^"{CONTROLS}]+', "a name is not empty, and has no double quotes or control characters")
NAMES = Names("BIF", _QUOTABLE, _QUOTABLE)
_is_bare = re.compile(r"(?:[\w.+<>=%&*#@!?$^~:'-]|/(?![/*]))+").fullmatch
_tidy = without(r'"\\;{}')


def write(model: Model) -> bytes:
    """Return the file."""
    return encoded(_lines(writable(model, NAMES)))


def _lines(network: Network) -> Iterator[str]:
    extras = Extras(network)
    title = extras.text("name", lambda name: "" if name == "unknown" else _tidy(name)) or "unknown"
    yield f"network {title} {{" if title.isascii() and title.isidentifier() else f'network "{title}" {{'
    yield from _properties(description=extras.text("description", _tidy), sepset=extras.packed())
    yield "}"
    states = {name: list(map(_spelled, network.states(name))) for name in network.variables}
    for name in network.variables:
        extras = Extras(network, name)
        yield f"variable {_spelled(name)} {{\n  type discrete [ {len(states[name])} ] {{ {', '.join(states[name])} }};"
        if position := extras.take("position"):
            yield f"  property position = ({number(position[0])}, {number(position[1])});"
        yield from _properties(
            label=extras.text("label", _tidy),
            description=extras.text("description", _tidy),
            observed=extras.state(lambda state: _tidy(state) == state) or "",
            sepset=extras.packed(),
        )
        yield "}"
    in_templates = {name: [state.replace("%", "%%") for state in own] for name, own in states.items()}
    for name in network.variables:
        parents, rows = network.parents(name), full_rows(network, name, NAMES.format)
        row = ", ".join(["%s"] * rows.shape[1])
        yield f"probability ( {_spelled(name)}{' | ' * bool(parents)}{', '.join(map(_spelled, parents))} ) {{"
        if parents:
            labels = map(", ".join, itertools.product(*(in_templates[parent] for parent in parents)))
            yield filled("  (" + f") {row};\n  (".join(labels) + f") {row};", rows)
        else:
            yield filled(f"  table {row};", rows)
        yield "}"


def _spelled(name: str) -> str:
    return name if _is_bare(name) else f'"{name}"'


def _properties(**texts: str) -> Iterator[str]:
    return (f'  property {key} = "{text}";' for key, text in texts.items() if text)
