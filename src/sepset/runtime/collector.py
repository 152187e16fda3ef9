"""Keeping Python's collector of cycles out of work that makes many objects and next to no garbage."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def collector_paused() -> Iterator[None]:
    """Pause the collector, in a block or a decorated function.

    It would look through every live object again and again, so that the time grew faster than the work.
    """
    if not gc.isenabled():
        yield
        return
    gc.disable()
    try:
        yield
    finally:
        gc.enable()
