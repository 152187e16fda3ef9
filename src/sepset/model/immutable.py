"""Building blocks for objects that cannot change once built."""

from collections.abc import Iterator, Mapping
from typing import Any, Self, TypeVar

K = TypeVar("K")
V = TypeVar("V")


class Immutable:
    """Refuses assignment. Subclasses fill themselves in with `_set`."""

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"A {type(self).__name__} is immutable; its edits return a new one.")

    def __delattr__(self, name: str) -> None:
        self.__setattr__(name, None)

    def _set(self, **fields: Any) -> None:
        self.__dict__.update(fields)

    def _with(self, **fields: Any) -> Self:
        changed = object.__new__(type(self))
        changed.__dict__.update(self.__dict__, **fields)
        return changed


class FrozenMap(Mapping[K, V]):
    """A read-only copy of a mapping that, unlike a mapping proxy, can be sent to another process."""

    def __init__(self, items: Mapping[K, V]) -> None:
        self._items = dict(items)

    def __getitem__(self, key: K) -> V:
        return self._items[key]

    def __contains__(self, key: object) -> bool:
        return key in self._items

    def __iter__(self) -> Iterator[K]:
        return iter(self._items)

    def __len__(self) -> int:
        return len(self._items)

    def __repr__(self) -> str:
        return repr(self._items)
