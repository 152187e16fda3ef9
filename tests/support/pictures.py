"""Reading pictures back, with an XML parser that shares nothing with the code that wrote them."""

import re
from itertools import pairwise
from typing import NamedTuple
from xml.etree import ElementTree

import numpy as np

import sepset as ss

SVG = "{http://www.w3.org/2000/svg}"
AWKWARD = [
    *('"quoted"', "back\\", '\\"', "<script>alert(1)</script>", r"\N \G \l \n", "a&b", "&amp;", "&foo;", "&#60;"),
    *("x:y", "a -> b", "]]>", "-->", "<B>b</B>", "%1", "node", "{a|b}", "$x^2$", "_low", 'charset="big5"'),
    *("Привет", "Ελλάς", "汽车", "שלום", "é", "😀", "0", "NA", "007"),
]


class Drawn(NamedTuple):
    texts: list[str]
    element: ElementTree.Element

    @property
    def place(self):
        """Where the first line of text is."""
        text = self.element.find(f"{SVG}text")
        return float(text.get("x")), float(text.get("y"))

    @property
    def outline(self):
        """How the first shape is drawn, colours aside."""
        shapes = [child for child in self.element if child.get("stroke", "none") != "none"]
        return len(shapes), shapes[0].tag, shapes[0].get("stroke-width"), shapes[0].get("stroke-dasharray")

    @property
    def has_arrow(self):
        return self.element.find(f"{SVG}polygon") is not None

    def blocks(self, colour):
        """The width, height and bottom of each filled rectangle."""
        found = [one.get("points") for one in self.element.iter(f"{SVG}polygon") if one.get("fill") == colour]
        corners = [np.array(re.split("[ ,]", points), float).reshape(-1, 2) for points in found]
        return [(*np.ptp(points, axis=0), points[:, 1].max()) for points in corners]


def drawn(svg, kind="node"):
    """Return the nodes, or the edges, by their tooltips."""
    groups = [group for group in ElementTree.fromstring(svg).iter(f"{SVG}g") if group.get("class") == kind]
    return {group.findtext(f"{SVG}title"): Drawn(texts_in(group), group) for group in groups}


def texts_in(element):
    element = ElementTree.fromstring(element) if isinstance(element, str) else element
    return [(text.text or "").replace("\xa0", " ").strip() for text in element.iter(f"{SVG}text")]


def chain_of(names):
    """A chain in which each variable's first state has its own name."""
    tables = {names[0]: ss.Table([names[0], "no"], [0.3, 0.7])}
    for parent, name in pairwise(names):
        tables[name] = ss.Table([name, "no"], [[0.2, 0.8], [0.6, 0.4]], [parent])
    return ss.Network(tables)
