"""Reading GeNIe XDSL files."""

import re
from collections.abc import Iterator

from sepset.formats.directed import Directed
from sepset.formats.draft import CHANCE, NUMERIC, SUM, Draft, Node
from sepset.formats.genie import noisy_max
from sepset.formats.source import Source
from sepset.formats.tokens import reals
from sepset.formats.xdsl import LABELS_ARE_STATES
from sepset.formats.xml_tree import Element, read_tree
from sepset.model.annotations import ROLES
from sepset.model.deterministic import Deterministic

KINDS = {**dict.fromkeys(["cpt", "deterministic", "noisymax"], CHANCE), "mau": SUM, "equation": NUMERIC}
_SERIAL_LABEL = re.compile(r"F\d+")  # Diagnostic models number their states so, which would hide "present".
_TABLES = {"utility": "utilities", "mau": "weights"}


def read(source: Source) -> Directed:
    """Read an XDSL file."""
    root = read_tree(source)
    if root.tag != "smile":
        raise source.error(f"Expected <smile>, but found <{root.tag}>.", root.line)
    screen, identifier = root.child("extensions").child("genie"), root.attributes.get("id", "")
    name = screen.attributes.get("name", "" if identifier == "Unnamed" else identifier)
    draft = Draft(source, name, _comment(screen), _properties(root.child("properties")).get("sepset", ""))
    real_names: dict[str, dict[str, str]] = {}
    for group in root.all("nodes"):
        for element in group.children:
            node = draft.add(_node(draft, element, real_names))
            if node.span and root.attributes.get("rejectoutliers") == "true":
                draft.repaired(
                    node, "GeNIe rejects samples outside the bounds of {}; sepset follows the equations alone."
                )
    if screen.attributes.get("app", "").startswith("aGrUM"):
        for family in (node for node in draft.nodes.values() if len(node.parents) > 1):
            family.parents = family.parents[::-1]
            draft.repaired(family, "aGrUM wrote this file, so the tables of {} are read with the first parent fastest.")
    for element in _shapes(screen):
        if (name := element.attributes.get("id", "")) in draft.nodes:
            node = draft.nodes[name]
            node.label, node.description = element.child("name").text, _comment(element)
            if len(box := reals(element.child("position").text.split())) == 4:
                node.position = ((box[0] + box[2]) / 2, (box[1] + box[3]) / 2)
    marked = any(element.attributes.get("dynamic") for group in root.all("nodes") for element in group.children)
    if marked or root.child("dynamic").children:
        from sepset.formats.xdsl.dynamic import read_plate

        return read_plate(draft, root, lambda element, declared: _node(draft, element, real_names, declared))  # type: ignore[no-any-return]
    return draft.build()


def _node(
    draft: Draft, element: Element, real_names: dict[str, dict[str, str]], declared: Element | None = None
) -> Node:
    """Read a node. A table in the temporal plate takes its states from the element that `declared` it."""
    if "id" not in element.attributes:
        raise draft.source.error(f"Expected an id in <{element.tag}>.", element.line)
    declared = element if declared is None else declared
    properties, states = _properties(declared), [state.attributes for state in declared.all("state")]
    ids = tuple([state.get("id") or f"#{index}" for index, state in enumerate(states)])
    labels = tuple([state.get("label", "") for state in states])
    node = Node(element.attributes["id"], element.line, ids, KINDS.get(element.tag, element.tag))
    node.parents, node.extras = tuple(element.child("parents").text.split()), properties.get("sepset", "")
    if LABELS_ARE_STATES in properties and all(labels) and len(set(labels)) == len(labels):
        node.states, real_names[node.name] = labels, dict(zip(ids, labels, strict=True))
    elif "diagtype" not in declared.attributes or not all(map(_SERIAL_LABEL.fullmatch, labels)):
        node.state_labels = labels
    node.role = role if (role := declared.attributes.get("diagtype", "")) in ROLES else ""
    node.faults = tuple(name for name, state in zip(node.states, states, strict=True) if state.get("fault") == "true")
    if element.tag == "equation":
        from sepset.formats.xdsl.equations import read_equation

        node.states = ()
        read_equation(draft, node, element, real_names)
    elif element.tag == "deterministic":
        names = dict(zip(ids, node.states, strict=True))
        outcomes = [names.get(word, word) for word in element.child("resultingstates").text.split()]
        node.distribution = lambda: Deterministic(node.states, outcomes, node.parents)
    elif element.tag == "noisymax":
        numbers = element.child("parameters").numbers(f"the parameters of {node.name!r}", draft.source)
        node.distribution = lambda: noisy_max(draft, node, element.child("strengths").text.split(), numbers.values)
    elif node.kind == SUM and element.child("expression").tag:
        raise draft.error(node, f"{node.name!r} combines utilities by an expression; sepset reads only weighted sums.")
    elif (table := element.child(_TABLES.get(element.tag, "probabilities"))).tag:
        node.table, node.table_line = table.numbers(f"the table of {node.name!r}", draft.source), table.line
    return node


def _properties(element: Element) -> dict[str, str]:
    return {child.attributes.get("id", ""): child.text for child in element.all("property")}


def _shapes(group: Element) -> Iterator[Element]:
    yield from group.all("node")
    for submodel in group.all("submodel"):
        yield from _shapes(submodel)


def _comment(element: Element) -> str:
    return element.child("comment").text.replace("\\n", "\n")
