"""Run serial kernels side by side. Split work by its size, never by the thread count, to keep results equal."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from functools import cache
from itertools import chain, islice
from typing import TYPE_CHECKING, TypeVar

from sepset.errors import QueryError

if TYPE_CHECKING:
    from concurrent.futures import Future, ThreadPoolExecutor

T = TypeVar("T")
R = TypeVar("R")

_WORKER = "sepset-worker"
_alone: ContextVar[bool] = ContextVar("alone", default=False)


def thread_count() -> int:
    """Return the number of usable cores, capped by `SEPSET_THREADS`."""
    if _alone.get():
        return 1
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    cap = os.environ.get("SEPSET_THREADS", "").strip()
    if not cap:
        return cores
    if not cap.isdecimal() or int(cap) < 1:
        raise QueryError(f"SEPSET_THREADS must be a whole number from 1 up, not {cap!r}.")
    return min(cores, int(cap))


@contextmanager
def on_one_thread() -> Iterator[None]:
    """Keep the work inside this block on the calling thread, because someone else is filling the other cores."""
    token = _alone.set(True)
    try:
        yield
    finally:
        _alone.reset(token)


class _BlasLimit:
    """BLAS has one thread count for the whole process, so the first user lowers it and the last restores it."""

    def __init__(self) -> None:
        from threadpoolctl import ThreadpoolController

        self._libraries = ThreadpoolController().select(user_api="blas").lib_controllers
        self._lock, self._users = threading.Lock(), 0
        self._counts: list[int] = []

    def __enter__(self) -> None:
        with self._lock:
            if not self._users:
                self._counts = [library.num_threads for library in self._libraries]
                self._set([1] * len(self._counts))
            self._users += 1

    def __exit__(self, *error: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                self._set(self._counts)

    def _set(self, counts: list[int]) -> None:
        for library, count in zip(self._libraries, counts, strict=True):
            library.set_num_threads(count)


_blas_limits: dict[int, _BlasLimit] = {}


def blas_on_one_thread() -> AbstractContextManager[None]:
    """Keep BLAS from using threads of its own inside this block. They would compete with ours, and change roundings."""
    process = os.getpid()
    return _blas_limits.get(process) or _blas_limits.setdefault(process, _BlasLimit())


@cache
def _pool(threads: int, process: int) -> "ThreadPoolExecutor":
    """Keep one pool for each process: a fork leaves its parent's threads behind."""
    from concurrent.futures import ThreadPoolExecutor

    return ThreadPoolExecutor(threads, thread_name_prefix=_WORKER)


def parallel_map(function: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """Yield `function(item)` for each item, in order, computed on all threads.

    Only a few items are under way at once, so Ctrl-C or leaving the loop stops the work soon.
    Inside a worker it runs serially.

    >>> list(parallel_map(abs, [-1, -2]))
    [1, 2]
    """
    items = iter(items)
    first = list(islice(items, 2))
    if len(first) < 2 or (threads := thread_count()) == 1 or threading.current_thread().name.startswith(_WORKER):
        yield from map(function, chain(first, items))
        return
    pool = _pool(threads, os.getpid())
    pending: deque[Future[R]] = deque()
    try:
        for item in chain(first, items):
            pending.append(pool.submit(function, item))
            if len(pending) > 2 * threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        for future in pending:
            future.cancel()


def chunks(total: int, size: int) -> list[tuple[int, int]]:
    """Cut `range(total)` into (start, stop) pairs of at most `size`.

    >>> chunks(5, 2)
    [(0, 2), (2, 4), (4, 5)]
    """
    return [(start, min(start + size, total)) for start in range(0, total, size)]
