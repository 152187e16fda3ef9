"""Counting and finding in bytes, several times as fast as their own methods do on a long table."""

import numpy as np

_IN_CACHE = 2**17


def count_of(data: bytes, character: str) -> int:
    text, byte = np.frombuffer(data, np.uint8), ord(character)
    if byte not in data:
        return 0
    return sum(int(np.count_nonzero(text[at : at + _IN_CACHE] == byte)) for at in range(0, len(text), _IN_CACHE))


def holds(data: bytes, needle: bytes) -> bool:
    """Looking for one byte is quickest, and mostly one is absent. Then few places have both the first and the last."""
    if not all(byte in data for byte in set(needle)):
        return False
    if len(data) < 2**15 or len(needle) < 2:
        return needle in data
    text, last = np.frombuffer(data, np.uint8), len(needle) - 1
    for start in range(0, len(text) - last, _IN_CACHE):
        stretch = text[start : start + _IN_CACHE + last]
        places = ((stretch[:-last] == needle[0]) & (stretch[last:] == needle[last])).nonzero()[0]
        for at in range(1, last):
            if len(places):
                places = places[stretch[places + at] == needle[at]]
        if len(places):
            return True
    return False
