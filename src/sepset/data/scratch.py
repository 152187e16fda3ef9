"""A temporary file that has no name, so that nothing is left behind however the process ends."""

import io
import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


class ScratchFile:
    """Bytes that any thread can add to and read back. Up to `in_memory` of them never touch the disk."""

    def __init__(self, in_memory: int = 1) -> None:
        import tempfile

        self._file: Any = tempfile.SpooledTemporaryFile(in_memory)  # noqa: SIM115
        self._lock = threading.Lock()
        self.size = 0
        weakref.finalize(self, _discard, self._file)

    def append(self, data: bytes | memoryview) -> int:
        """Write `data` at the end, and return where they start."""
        with self._lock, _naming_the_folder():
            start = self._file.seek(0, io.SEEK_END)
            self.size = start + self._file.write(data)
            self._file.flush()
        return start  # type: ignore[no-any-return]

    def read(self, start: int, size: int) -> bytes:
        with self._lock:
            self._file.seek(start)
            return self._file.read(size)  # type: ignore[no-any-return]

    def read_into(self, start: int, buffer: memoryview) -> None:
        with self._lock:
            self._file.seek(start)
            self._file.readinto(buffer)


def _discard(file: Any) -> None:
    try:
        file.close()
    except OSError:  # On a full disk, closing tries again to write what is no longer wanted.
        return


@contextmanager
def _naming_the_folder() -> Iterator[None]:
    import tempfile

    try:
        yield
    except OSError as error:
        advice = f"{error.strerror}. A large table needs temporary space there; set TMPDIR to a folder that has room"
        raise OSError(error.errno, advice, tempfile.gettempdir()) from None
