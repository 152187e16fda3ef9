"""The parts of a table, kept between passes: in memory while they are small, else on disk or on a cluster's workers."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

from sepset.data.scratch import ScratchFile
from sepset.runtime.executors import THREADS, Executor, current_executor
from sepset.runtime.held import Held, Here

T = TypeVar("T")
R = TypeVar("R")
Pick = Callable[[Any], Any]

MOST_BYTES_IN_MEMORY = 2**25
_FEW_TEXTS = 32  # So many stay in memory: they weigh no more than the note of where they are.


class _Array(NamedTuple):
    start: int
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    stored_as: np.dtype[Any]


class _Texts(NamedTuple):
    start: int
    size: int


def _changed(value: Any, change: Callable[[Any], Any]) -> Any:
    """Return `value` with `change` applied to the arrays and lists of texts, in any tuples, lists and dicts."""
    if isinstance(value, np.ndarray | _Array | _Texts):
        return change(value)
    if isinstance(value, dict):
        return {key: _changed(item, change) for key, item in value.items()}
    if not isinstance(value, tuple | list):
        return value
    if hasattr(value, "_fields"):
        return type(value)(*[_changed(item, change) for item in value])
    if isinstance(value, tuple) and value and all(issubclass(kind, str) for kind in set(map(type, value))):
        return change(value) if len(value) > _FEW_TEXTS else value
    return type(value)([_changed(item, change) for item in value])


def _size(value: Any) -> int:
    sizes: list[int] = []
    _changed(value, lambda leaf: sizes.append(leaf.nbytes if isinstance(leaf, np.ndarray) else 80 * len(leaf)))
    return sum(sizes)


class Spill:
    """Values whose arrays lie in a temporary file. They are read back and never mapped, which would count as memory."""

    def __init__(self) -> None:
        self._file = ScratchFile()

    def put(self, value: T) -> "Spilled[T]":
        return Spilled(self, _changed(value, self._write))

    def _write(self, leaf: Any) -> _Array | _Texts:
        if isinstance(leaf, tuple):
            text = json.dumps(leaf).encode()
            return _Texts(self._file.append(text), len(text))
        small = leaf.dtype == np.int16 and leaf.size and leaf.min() >= -128 and leaf.max() < 128
        stored = np.ascontiguousarray(leaf, np.int8 if small else None)
        return _Array(self._file.append(stored.reshape(-1).view(np.uint8).data), leaf.shape, leaf.dtype, stored.dtype)

    def read(self, leaf: _Array | _Texts) -> Any:
        if isinstance(leaf, _Texts):
            return tuple(json.loads(self._file.read(leaf.start, leaf.size)))
        stored = np.empty(leaf.shape, leaf.stored_as)
        self._file.read_into(leaf.start, stored.reshape(-1).view(np.uint8).data)
        return stored.astype(leaf.dtype, copy=False)


@dataclass(frozen=True, eq=False)
class Spilled(Generic[T]):
    spill: Spill
    outline: Any

    def get(self, pick: Pick | None = None) -> T:
        """Read the value back; or only what `pick` takes from its tuples, lists and dicts."""
        return _changed(pick(self.outline) if pick else self.outline, self.spill.read)  # type: ignore[no-any-return]


@dataclass(frozen=True, eq=False)
class _Derived:
    function: Callable[[Any], Any]
    held: Held[Any]

    def get(self) -> Any:
        return self.function(self.held.get())


def _apply(function: Callable[[Any], R], pick: Pick | None, held: Held[Any]) -> R:
    if isinstance(held, Spilled):
        return function(held.get(pick))
    return function(pick(held.get()) if pick else held.get())


@dataclass(frozen=True, eq=False)
class Kept(Generic[T]):
    """A sequence of values, and the executor whose tasks can reach them.

    >>> squares = keep(lambda count: np.arange(count) ** 2, [2, 4])
    >>> list(squares.map(lambda part: int(part.sum())))
    [1, 14]
    """

    parts: Sequence[Held[T]]
    executor: Executor = THREADS
    in_memory: bool = True
    room: float = 1
    """How many times the usual memory these values, and those computed from them, may take."""

    @classmethod
    def of(cls, value: T) -> "Kept[T]":
        """Return a value in memory as the only part."""
        return cls([Here(value)])

    @property
    def at_hand(self) -> bool:
        """Whether there is just one part, in this process's memory."""
        return self.in_memory and len(self.parts) == 1

    def __len__(self) -> int:
        return len(self.parts)

    def __iter__(self) -> Iterator[T]:
        return (part.get() for part in self.parts)

    def map(self, function: Callable[[Any], R], pick: Pick | None = None) -> Iterator[R]:
        """Yield `function` of each value, in order. With `pick`, of what that takes from it: no more is read."""
        if self.at_hand:
            return map(partial(_apply, function, pick), self.parts)
        return self.executor.map(partial(_apply, function, pick), self.parts)

    def keep(self, function: Callable[[T], R]) -> "Kept[R]":
        """Compute `function` of each value, and keep the results likewise."""
        if self.at_hand:
            return Kept([Here(function(self.parts[0].get()))], room=self.room)
        return keep(partial(_apply, function, None), self.parts, self.executor, self.room)

    def then(self, function: Callable[[T], R]) -> "Kept[R]":
        """Return a view that applies `function` whenever a value is read."""
        return Kept([_Derived(function, part) for part in self.parts], self.executor, self.in_memory, self.room)

    def derived(self, function: Callable[[T], R]) -> "Kept[R]":
        """Return `function` of each value, in no more room: computed once if `at_hand`, and otherwise when read."""
        return self.keep(function) if self.at_hand else self.then(function)


def keep(function: Callable[[T], R], items: Iterable[T], executor: Executor | None = None, room: float = 1) -> Kept[R]:
    """Compute `function` of each item, and keep the results where later passes will want them."""
    executor = executor or current_executor()
    if executor.remote:
        return Kept(executor.keep(function, items), executor, in_memory=False)
    return replace(keep_here(executor.map(function, items), int(room * MOST_BYTES_IN_MEMORY)), room=room)


def keep_here(values: Iterable[T], most_bytes: int | None = None) -> Kept[T]:
    """Keep `values` in memory if they are small, or if there is just one. Otherwise they all go to disk."""
    parts: list[Held[T]] = []
    spill, room = None, MOST_BYTES_IN_MEMORY if most_bytes is None else most_bytes
    for value in values:
        if spill is None and parts:
            room -= _size(value) + (_size(parts[0].get()) if len(parts) == 1 else 0)
            if room < 0:
                spill = Spill()
                parts = [spill.put(part.get()) for part in parts]
        parts.append(Here(value) if spill is None else spill.put(value))
    return Kept(parts, THREADS, spill is None)
