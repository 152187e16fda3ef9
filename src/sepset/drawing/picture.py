"""A picture, in each of the formats that it can take."""

import re
from functools import cached_property
from pathlib import Path

from sepset.drawing import style
from sepset.drawing.dot import Dot
from sepset.drawing.fonts import warn_of_missing_letters
from sepset.drawing.graphviz import rendered
from sepset.drawing.sketch import Sketch
from sepset.drawing.text import escaped, legible
from sepset.errors import FormatError
from sepset.graph.named import Arc, counted
from sepset.runtime.files import FilePath, replacing

KINDS = {".svg": "svg", ".png": "png", ".pdf": "pdf", ".dot": "dot", ".gv": "dot"}
LONGEST_NAME = 2_000  # In a tooltip or as a DOT id. Graphviz reads no string of over 16,384 bytes.


def kind_of(path: FilePath) -> str:
    """Return the format that a file's name asks for."""
    if (kind := KINDS.get(Path(path).suffix.lower())) is None:
        raise FormatError("A picture's name must end in .svg, .png, .pdf or .dot.", str(path))
    return kind


class Picture:
    """What `draw` returns. It shows itself in a notebook, and can be saved in any of its formats."""

    def __init__(self, sketch: Sketch, direction: str) -> None:
        self._sketch, self._dot = sketch, Dot(sketch, direction)

    @property
    def nodes(self) -> tuple[str, ...]:
        """The names of the nodes that are drawn."""
        return tuple(node.name for node in self._sketch.nodes)

    @property
    def links(self) -> tuple[Arc, ...]:
        """The two ends of each link that is drawn."""
        return tuple((link.tail, link.head) for link in self._sketch.links)

    @cached_property
    def svg(self) -> str:
        """An `<svg>` element that stands alone or goes in a page. Each node's tooltip is its name."""
        names = {"node": self.nodes, "link": self._dot.link_names()}

        def titled(found: re.Match[str]) -> str:
            kind, number = ("node", found["node"]) if found["node"] else ("link", found["link"])
            return f'<g class="{found["class"]}">\n<title>{escaped(names[kind][int(number)], LONGEST_NAME)}</title>'

        # Names are added afterwards, as Graphviz lets entities through. Ids would clash between pictures in a page.
        text = self._rendered("svg").decode().replace(f'font-family="{style.FONT}"', f'font-family="{style.FONTS}"')
        text = re.sub(r"<!--.*?-->\n", "", text[text.index("<svg") :], flags=re.DOTALL)
        text = re.sub(r'<g id="(?:graph|clust)\d+"( [^>]*>\n)(?:<title>.*</title>\n)?', r"<g\1", text)
        group = r'<g id="(?:link(?P<link>\d+)|node\d+)" class="(?P<class>\w+)">\n<title>(?:(?P<node>\d+)|.*)</title>'
        return re.sub(group, titled, text)

    @property
    def png(self) -> bytes:
        """A PNG file's contents, at up to 144 pixels an inch."""
        return self._rendered("png")

    @property
    def pdf(self) -> bytes:
        """A PDF file's contents: one page, with its fonts."""
        return self._rendered("pdf")

    @property
    def dot(self) -> str:
        """Text for Graphviz, in which each node's id is its name."""
        ids: dict[str, None] = {}
        for node in self._sketch.nodes:
            name = legible(node.name.replace("\\", "\\\\"), 10**9)
            if len(name) > LONGEST_NAME or name.startswith("%"):  # Graphviz keeps % for ids of its own.
                name = f"\\#{len(ids)}"
            ids['"' + name.replace('"', '\\"') + '"'] = None
        return self._dot.text(list(ids))

    def save(self, path: FilePath) -> None:
        """Write the picture as .svg, .png, .pdf or .dot. A failure leaves any earlier file as it was."""
        kind = kind_of(path)
        with replacing(path) as draft:
            contents = getattr(self, kind)
            draft.write_bytes(contents.encode() if isinstance(contents, str) else contents)

    def _rendered(self, kind: str) -> bytes:
        source = self._dot.text([str(number) for number in range(len(self._sketch.nodes))], numbered=True)
        contents = rendered(source, self._dot.engine, kind)
        if kind != "svg":
            warn_of_missing_letters(source)
        return contents

    def _repr_svg_(self) -> str:
        return self.svg

    def __repr__(self) -> str:
        return f"<Picture of {counted(len(self._sketch.nodes), 'node')} and {counted(len(self._sketch.links), 'link')}>"
