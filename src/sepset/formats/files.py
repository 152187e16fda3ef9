"""Loading and saving: which format a file is in, and the module that handles it."""

import importlib
import os
import re
import zlib
from pathlib import Path
from types import ModuleType

from sepset.errors import FormatError, a_kind
from sepset.formats.dynamic import is_dynamic
from sepset.formats.limits import MOST_BYTES
from sepset.formats.source import Source, most_unpacked
from sepset.model.base import Model
from sepset.runtime.collector import collector_paused
from sepset.runtime.files import FilePath, replacing

# A format's package has a module `read` and, unless it is read-only, a module `write`. Each loads on first use.
PACKAGES = {
    "json": "native",
    "bif": "bif",
    "net": "net",
    "xdsl": "xdsl",
    "dne": "dne",
    "xml": "xmlbif",
    "xmlbif": "xmlbif",
    "bifxml": "xmlbif",
    "uai": "uai",
    "dsl": "dsl",
    "dnet": "dne",
    "hugin": "net",
    "oobn": "net",
}
READ_ONLY = ("dsl", "dnet", "hugin", "oobn")
BINARY = {"neta": ("Netica", ".dne"), "hkb": ("Hugin", ".net")}

_OPENING = re.compile(
    rb"""(?:[\s\xef\xbb\xbf\xff\xfe]++|(?://|%|\#)[^\r\n]*+|/\*.*?\*/|/\#.*?\#/)*+
    (?:(?P<native>\{)|(?P<xml><)|(?P<uai>(?i:BAYES|MARKOV)\s)|(?P<dne>bnet\s)
    |(?P<dsl>net\s++\w|net\s*+\{(?:\s++|//[^\n]*+)*+(?:node\s++\w|HEADER\b))
    |(?P<net>(?:net|class|node|discrete|continuous|decision|utility)\b)|(?P<bif>(?:network|variable|probability)\b))""",
    re.VERBOSE | re.DOTALL,
)


def load(path: FilePath, *, evidence: FilePath | None = None) -> Model:
    """Read a model from a file, which may be gzipped. The contents decide the format, whatever the extension.

    The formats are our own JSON, BIF, Hugin NET, GeNIe XDSL and DSL, Netica DNE, XMLBIF and UAI. Findings saved
    in the file are kept in `model.annotations.findings`, and are not entered. For a UAI model they come from the
    file `evidence`, by default the `.evid` file beside it.

    Examples
    --------
    >>> import sepset as ss
    >>> save(ss.Network({"Rain": ss.Table(["yes", "no"], [0.2, 0.8])}), "rain.bif.gz")
    >>> load("rain.bif.gz").table("Rain")
    array([0.2, 0.8])
    """
    if not isinstance(path, str | os.PathLike):
        raise FormatError(f"load takes the path of a model file, not {a_kind(path)}.")
    source = Source(path)
    package = _package_for(source)
    if evidence is not None and package != "uai":
        raise source.error("Only a UAI model takes an evidence file.")
    options = {} if evidence is None else {"evidence": evidence}
    with collector_paused():
        model: Model = _module(package, "read").read(source, **options)
    return model


def save(model: Model, path: FilePath, *, rename: bool = False) -> None:
    """Write `model` in the format that the extension names. The file is replaced whole, or not at all.

    The extensions are .json (ours, which holds any model), .bif, .net, .xdsl, .dne, .xml (XMLBIF) and .uai, each
    with or without .gz. A format that cannot hold the model raises FormatError. If it only cannot hold some names,
    `rename=True` changes those, and keeps the old ones as labels.
    """
    if not isinstance(model, Model) and not is_dynamic(model):
        raise FormatError(f"save takes a model and then a path, not {a_kind(model)} first.")
    try:
        writer = _module(package := _package_to_write(path), "write")
        if is_dynamic(model) and package not in ("native", "xdsl"):
            raise FormatError(
                "This format cannot hold a model over time. Save it as .json or .xdsl, or unroll it first (--unroll)."
            )
        if rename:
            from sepset.formats.renaming import renamed

            model = renamed(model, writer.NAMES)
        data = _as_stored(writer.write(model), path)
    except FormatError as error:
        raise FormatError(error.message, os.fspath(path)) from None
    with replacing(path) as draft:
        draft.write_bytes(data)
        if hasattr(writer, "write_beside"):
            writer.write_beside(model, path)


def check_output(path: FilePath) -> None:
    """Raise the FormatError that `save` would for this extension, so that long work need not be done first."""
    _package_to_write(path)


def _module(package: str, name: str) -> ModuleType:
    return importlib.import_module(f"sepset.formats.{package}.{name}")


def _extension(path: FilePath) -> str:
    _, dot, extension = Path(path).name.lower().removesuffix(".gz").rpartition(".")
    return extension if dot else ""


def _package_for(source: Source) -> str:
    head, extension = source.data[: 2**16].replace(b"\0", b""), _extension(source.path)  # Wide encodings have zeros.
    if not source.data or source.data.isspace():
        raise source.error("The file is empty.")
    if opening := _OPENING.match(head):
        assert opening.lastgroup
        if opening.lastgroup == "xml":
            return "xdsl" if re.search(rb"<smile[\s>]", head) else "xmlbif"
        return opening.lastgroup
    if extension in BINARY:
        tool, text_form = BINARY[extension]
        raise source.error(f"This is {tool}'s binary format. In {tool}, save the model as {text_form}.")
    if extension not in PACKAGES:
        raise source.error(
            "This is not a model file. sepset reads its own JSON, BIF, NET, XDSL, DSL, DNE, XMLBIF and UAI."
        )
    return PACKAGES[extension]  # Its reader says what it expected.


def _package_to_write(path: FilePath) -> str:
    extension = _extension(path)
    if extension in PACKAGES and extension not in READ_ONLY:
        return PACKAGES[extension]
    problem = f"sepset does not write models as .{extension}." if extension else "The extension picks the format."
    raise FormatError(
        f"{problem} Use .json, .bif, .net, .xdsl, .dne, .xml or .uai, with or without .gz.", os.fspath(path)
    )


def _as_stored(data: bytes, path: FilePath) -> bytes:
    if len(data) > MOST_BYTES:
        raise FormatError(f"The file would be larger than {MOST_BYTES // 2**20:,} MiB, and could not be read back.")
    if not os.fspath(path).lower().endswith(".gz"):
        return data
    packed = zlib.compress(data, 3, wbits=31)
    if len(data) <= most_unpacked(len(packed)):
        return packed
    loose = zlib.compressobj(wbits=31, strategy=zlib.Z_HUFFMAN_ONLY)  # Tighter packing would be refused as a bomb.
    return loose.compress(data) + loose.flush()
