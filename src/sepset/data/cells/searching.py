"""Counting and finding in bytes, several times as fast as their own methods do on a long table."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

_IN_CACHE = 2**17


def stretches(data: bytes, overlap: int = 0) -> Iterator[NDArray[np.uint8]]:
    """Yield the bytes in stretches that fit in the processor's cache. Each is longer than `overlap`."""
    text = np.frombuffer(data, np.uint8)
    return (text[at : at + _IN_CACHE + overlap] for at in range(0, len(text) - overlap, _IN_CACHE))


def count_of(data: bytes, character: str) -> int:
    byte = ord(character)
    return sum(int(np.count_nonzero(stretch == byte)) for stretch in stretches(data)) if byte in data else 0


def places_of(data: bytes, character: str) -> NDArray[np.intp]:
    found = [(stretch == ord(character)).nonzero()[0] + at * _IN_CACHE for at, stretch in enumerate(stretches(data))]
    return np.concatenate(found)


def holds(data: bytes, needle: bytes) -> bool:
    """Looking for one byte is quickest, and mostly one is absent. Then few places have both the first and the last."""
    if not all(byte in data for byte in set(needle)):
        return False
    if len(data) < 2**15 or len(needle) < 2:
        return needle in data
    last = len(needle) - 1
    for stretch in stretches(data, last):
        places = ((stretch[:-last] == needle[0]) & (stretch[last:] == needle[last])).nonzero()[0]
        for at in range(1, last):
            if len(places):
                places = places[stretch[places + at] == needle[at]]
        if len(places):
            return True
    return False
