"""Stretches of bytes that can be read again at will: of a file, or of a temporary copy that was unpacked or decoded."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sepset.data.scratch import ScratchFile
from sepset.errors import DataError

BLOCK = 2**22
_COMPARED = 1024
MOST_COPIED_IN_MEMORY = 2**24


@dataclass(frozen=True)
class DiskFile:
    """A file as it was when it was opened."""

    path: Path
    size: int
    changed: int
    last_bytes: bytes

    @classmethod
    def at(cls, path: Path) -> "DiskFile":
        facts = path.stat()
        return cls(path.absolute(), facts.st_size, int(facts.st_mtime), _bytes_before(path, facts.st_size))

    def check(self) -> None:
        """Refuse a file that was rewritten. One that has only grown, as logs do, is read as far as it went."""
        now = self.path.stat()
        if (now.st_size, int(now.st_mtime)) == (self.size, self.changed):
            return
        if now.st_size <= self.size or _bytes_before(self.path, self.size) != self.last_bytes:
            raise DataError(f"{self.path} changed while it was being read. Try again when it is complete.")

    def read(self, start: int, size: int) -> bytes:
        with self.path.open("rb") as file:
            file.seek(start)
            data = file.read(size)
        self.check()
        return data


def _bytes_before(path: Path, end: int) -> bytes:
    with path.open("rb") as file:
        return file.read(end - file.seek(max(end - _COMPARED, 0)))


@dataclass(frozen=True)
class _Bytes:
    data: bytes

    def read(self, start: int, size: int) -> bytes:
        return self.data[start : start + size]


@dataclass(frozen=True, eq=False)
class Span:
    file: DiskFile | ScratchFile | _Bytes
    start: int
    size: int

    @classmethod
    def copied(cls, blocks: Iterable[bytes], scratch: ScratchFile) -> "Span":
        """Write `blocks` to the end of a temporary file that nothing else is writing to."""
        start = scratch.size
        for block in blocks:
            scratch.append(block)
        return cls(scratch, start, scratch.size - start)

    def within(self, start: int, size: int | None = None) -> "Span":
        rest = max(self.size - start, 0)
        return Span(self.file, self.start + start, rest if size is None else min(size, rest))

    def read(self, start: int = 0, size: int | None = None) -> bytes:
        rest = max(self.size - start, 0)
        return self.file.read(self.start + start, rest if size is None else min(size, rest))

    def in_memory(self) -> "Span":
        return Span(_Bytes(self.read()), 0, self.size)

    def blocks(self, size: int = BLOCK) -> Iterator[bytes]:
        return (self.read(start, size) for start in range(0, self.size, size))

    def __reduce__(self) -> tuple[Any, ...]:
        if isinstance(self.file, ScratchFile):  # No other process can open it, so the bytes themselves travel.
            return Span, (_Bytes(self.read()), 0, self.size)
        return Span, (self.file, self.start, self.size)
