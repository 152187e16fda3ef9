"""A folder of files as one table, with a column for each level of subfolders named `column=value`."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import unquote

import numpy as np

from sepset.data.cells.spelling import natural_order
from sepset.data.cells.split_text import SplitColumn, SplitColumns, column_to_scan
from sepset.data.parts import Part, Table
from sepset.data.readers.unpacking import PACKED_ENDINGS
from sepset.data.source import Column, Dialect, Distinct, Source
from sepset.errors import DataError, listing
from sepset.runtime.notices import holding_notices, notice, sum_up_notices
from sepset.runtime.progress import progress

_TABLES = (".csv", ".tsv", ".parquet", ".parq", ".pq")
_TABLE_ENDINGS = tuple(ending + packing for ending in _TABLES for packing in ("", *PACKED_ENDINGS))
_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"


@dataclass(frozen=True, eq=False)
class FolderPart:
    """A part of one file, with the columns in the folder's order."""

    part: Part
    names: Sequence[str]
    keys: Mapping[str, str]
    """The cells that the names of its folders stand for."""

    @property
    def path(self) -> str | None:
        return self.part.path

    def read(self) -> Source:
        own = self.part.read()
        positions = {name: position for position, name in enumerate(own.names)}

        def column(index: int) -> "Column | SplitColumn":
            if (name := self.names[index]) in positions:
                return column_to_scan(own, positions[name])
            return Distinct(np.zeros(own.rows, np.int16), (self.keys[name],) if own.rows else (), "text")

        return replace(own, names=self.names, column=SplitColumns(column))


def folder_table(folder: str, open_file: Callable[[str], Table]) -> Table:
    """Open the files of a folder and its subfolders, in the natural order of their names."""
    root = Path(folder).expanduser()
    paths, told = table_files(root), []
    opened: list[tuple[Table, dict[str, str]]] = []
    with progress("Opening files", len(paths)) as advance:
        for path in paths:
            with holding_notices() as held:
                opened.append((open_file(path), _keys(Path(path).relative_to(root))))
            told.append(held)
            advance(1)
    sum_up_notices(told, "files")
    table = _united(folder, opened)
    written = [(one.written or one, keys) for one, keys in opened]
    if any(one.written for one, _ in opened) and len({frozenset(one.names) for one, _ in written}) == 1:
        return replace(table, written=_united(folder, written))
    return table


def _united(folder: str, opened: Sequence[tuple[Table, dict[str, str]]]) -> Table:
    first, names = opened[0][0], list(dict.fromkeys([*opened[0][0].names, *opened[0][1]]))
    for table, keys in opened:
        _check_columns(table, [*table.names, *keys], first, names)
    parts = [FolderPart(part, names, keys) for table, keys in opened for part in table.each_part()]
    files = [file for table, _ in opened for file in table.files]
    return Table(names, parts, folder, _shared_dialect([table for table, _ in opened]), files)


def table_files(folder: Path) -> list[str]:
    """Return the files that make up a folder's table."""
    found = natural_order(map(str, _files_below(folder, set())))
    tables = [path for path in found if path.lower().endswith(_TABLE_ENDINGS)]
    if not found:
        raise DataError(f"The folder {folder} is empty: it holds no table.")
    if tables and len(tables) < len(found):
        others = natural_order(str(Path(path).relative_to(folder)) for path in set(found).difference(tables))
        notice(f"Files in {folder} that are not CSV, TSV or Parquet were passed over: {listing(others)}.")
    return tables or list(found)


def _files_below(folder: Path, seen: set[Path]) -> Iterator[Path]:
    """Yield the files that hold something, but for hidden ones and the notes that writers leave, such as _SUCCESS."""
    seen.add(folder.resolve())
    for entry in sorted(folder.iterdir()):
        is_key = "=" in entry.name and entry.is_dir()
        if entry.name.startswith((".", "~$")) or (entry.name.startswith("_") and not is_key):
            continue
        if not entry.is_dir():
            if entry.stat().st_size:
                yield entry
        elif entry.resolve() not in seen:
            yield from _files_below(entry, seen)


def _keys(path: Path) -> dict[str, str]:
    pairs = (level.partition("=") for level in path.parent.parts)
    return {unquote(name): "" if value == _NO_VALUE else unquote(value) for name, sign, value in pairs if name and sign}


def _check_columns(table: Table, own: Sequence[str], first: Table, names: Sequence[str]) -> None:
    has, wanted = set(own), set(names)
    if has == wanted:
        return
    lacking, extra = [name for name in names if name not in has], [name for name in own if name not in wanted]
    faults = [f"{verb} {listing(some)}" for verb, some in (("lacks", lacking), ("also has", extra)) if some]
    raise DataError(
        f"The columns of {table.title} are not those of {first.title}: it {', and '.join(faults)}. "
        "The files of a folder must have the same columns, in any order."
    )


def _shared_dialect(tables: Sequence[Table]) -> Dialect:
    if not any(table.dialect.saved for table in tables):
        return Dialect()
    marks = {table.dialect.decimal if table.dialect.saved else ".": table.title for table in reversed(tables)}
    if "." in marks and "," in marks:
        raise DataError(f"{marks[',']} marks decimals with a comma, and {marks['.']} with a point. Save them alike.")
    quoting = all(table.dialect.quotes_text for table in tables)
    return tables[0].dialect._replace(saved=True, decimal=next(filter(None, marks), None), quotes_text=quoting)
