"""The executor interface over a `dask.distributed` client."""

import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from os import PathLike
from typing import Any, TypeVar
from uuid import uuid4

from sepset.errors import ClusterError
from sepset.runtime.cluster.connection import check_files, worker_threads
from sepset.runtime.executors import Held, Here
from sepset.runtime.extras import import_extra

dask = import_extra("dask", "dask")
distributed = import_extra("distributed", "dask")

from sepset.runtime.cluster.parcels import Handle, Outcome, Parcel, Task, itself, pack, receipt  # noqa: E402

T = TypeVar("T")
R = TypeVar("R")

AHEAD = 4  # Tasks under way for each thread: enough that no worker waits for the client.
SHARE_BYTES = 1 << 17  # A larger function is sent once, and not with each task.
LOOK_SECONDS = 2.0  # How often a long wait makes sure that there still are workers.
REPLACEMENT_SECONDS = 30.0  # How long to wait for a new worker when all have died.
TASK_SECONDS, TASK_BYTES = 0.15, 1 << 22  # Quick items are sent together, up to this much work or data.


class _Pace:
    """Puts items together in tasks that are long enough to repay what dask spends on each."""

    def __init__(self) -> None:
        self._count = 1

    def follow(self, outcome: Outcome) -> None:
        done = len(outcome.values)
        fitting = done / max(outcome.seconds / TASK_SECONDS, outcome.size / TASK_BYTES, 1e-9)
        self._count = max(1, int(min(fitting, 8 * done)))

    def batches(self, items: Iterable[Any]) -> Iterator[tuple[list[Parcel], dict[Any, Any]]]:
        """Yield packed items, with the sources that they need. An item that needs any goes alone, to where they are."""
        parcels: list[Parcel] = []
        for parcel, needs in map(pack, items):
            if needs and parcels:
                yield parcels, {}
                parcels = []
            parcels.append(parcel)
            if needs or len(parcels) >= self._count or len(parcels) * len(parcel.packed) > TASK_BYTES:
                yield parcels, needs
                parcels = []
        if parcels:
            yield parcels, {}


class Cluster:
    """Runs tasks on the workers of a dask client. See `Executor`."""

    remote = True

    def __init__(self, client: Any) -> None:
        self._client = client
        self.width = sum(worker_threads(client, REPLACEMENT_SECONDS).values())

    def map(self, function: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
        pace = _Pace()
        for outcome in self._in_order(self._submitted(function, items, pace)):
            pace.follow(outcome)
            yield from outcome.deliver()

    def keep(self, function: Callable[[T], R], items: Iterable[T], *, wait: bool = True) -> list[Held[R]]:
        if not wait:
            return [Handle(future, self._fetch) for future in self._submitted(function, items, _Pace())]
        handles: list[Held[R]] = []

        def receipts() -> Iterator[Any]:
            for future in self._submitted(function, items, _Pace()):
                handles.append(Handle(future, self._fetch))
                yield self._submit("receipt", receipt, future)

        for outcome in self._in_order(receipts()):
            list(outcome.deliver())
        return handles

    def share(self, value: T) -> Held[T]:
        return self._shared(*pack(value))

    def partitions(self, frame: Any) -> list[Held[Any]]:
        return [Handle(delayed, self._fetch) for delayed in frame.to_delayed()]

    def require_files(self, paths: Iterable[str | PathLike[str]]) -> None:
        check_files(self._client, paths)

    def _shared(self, parcel: Parcel, needs: dict[Any, Any]) -> Handle:
        # A task, unlike a scattered value, stays with the scheduler and so outlives the workers that hold its result.
        return Handle(self._submit("shared", itself, parcel), self._fetch, needs)

    def _fetch(self, handle: Handle) -> Any:
        return next(self.map(lambda held: held.get(), [handle]))

    def _submitted(self, function: Callable[[T], R], items: Iterable[T], pace: _Pace) -> Iterator[Any]:
        held, common = pack(Here(function))
        if len(held.packed) > SHARE_BYTES:
            held, common = pack(self.share(function))
        name = getattr(getattr(function, "func", function), "__name__", "task").strip("_<>")
        for parcels, own in pace.batches(items):
            needs = common | own
            yield self._submit(name, Task(held, parcels, tuple(needs)).run, *needs.values())

    def _submit(self, name: str, function: Callable[..., Any], *arguments: Any) -> Any:
        key = f"sepset_{name}-{uuid4().hex}"
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")  # It advises scattering; see `_shared`.
            if any(map(dask.is_dask_collection, arguments)):
                return self._client.compute(dask.delayed(function, pure=False)(*arguments, dask_key_name=key))
            return self._client.submit(function, *arguments, key=key)

    def _in_order(self, futures: Iterator[Any]) -> Iterator[Outcome]:
        pending: deque[Any] = deque()
        try:
            for future in futures:
                pending.append(future)
                if len(pending) >= AHEAD * self.width:
                    yield self._outcome(pending.popleft())
            while pending:
                yield self._outcome(pending.popleft())
        finally:
            for future in pending:
                future.release()

    def _outcome(self, future: Any) -> Outcome:
        while True:
            try:
                outcome: Outcome = future.result(timeout=LOOK_SECONDS)
                return outcome
            except TimeoutError:
                if future.status == "error":
                    raise
                worker_threads(self._client, REPLACEMENT_SECONDS)
            except distributed.KilledWorker:
                raise ClusterError(
                    "Several workers died, one after another, on the same task. They may be short of memory: "
                    "raise their --memory-limit, or use smaller partitions."
                ) from None
            except CancelledError:
                raise ClusterError("The work was cancelled, or the connection to the scheduler was lost.") from None
