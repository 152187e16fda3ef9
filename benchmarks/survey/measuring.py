"""Time and peak memory of one entry, and of its peers or its baseline."""

import contextlib
import ctypes
import gc
import re
import signal
import time
from collections.abc import Callable, Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.survey.entries import Entry, Peer, Size, agree
from benchmarks.survey.inputs import Inputs
from sepset.data import code_table

BUDGET = 0.03  # Seconds spent repeating a quick call.
LONG = 0.5  # Seconds of a call that is made only once.
LIMIT = 10.0  # Seconds for one call, once its kernels are compiled.
FIRST_LIMIT = 120.0  # For the first call, and for making inputs.
SLOW_PEER = 0.06  # A peer that takes longer is not tried at the next size.

inputs_of = lru_cache(maxsize=24)(Inputs)


class TooLong(BaseException):
    """Not an Exception, so that the code being timed cannot catch it."""


class Timing(NamedTuple):
    seconds: float
    megabytes: float


class Measured(NamedTuple):
    """Our timings, and those of the fastest peer or the baseline, up to the size at which `problem` arose."""

    ours: list[Timing]
    theirs: list[tuple[str, float] | None]
    is_baseline: bool
    problem: str


@contextlib.contextmanager
def limited(seconds: float) -> Iterator[None]:
    """Stop after so much processor time. A timer of processor time would coarsen that clock, so this one polls."""
    end = time.process_time() + seconds

    def check(*_: object) -> None:
        if time.process_time() > end:
            raise TooLong(f"over {seconds:g} s")

    signal.signal(signal.SIGALRM, check)
    signal.setitimer(signal.ITIMER_REAL, seconds, 0.5)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)


def _megabytes(field: str) -> float:
    return int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def timed(work: Callable[..., Any], inputs: Inputs, limit: float = LIMIT) -> tuple[Any, Timing]:
    """Return the answer, the least processor time of a call, and how far the first call raised resident memory."""
    with limited(FIRST_LIMIT):
        arguments = inputs.arguments(work)
    gc.freeze()  # The inputs of other entries are no part of this one's garbage collections.
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")
    before, began = _megabytes("VmRSS"), time.process_time()
    with limited(limit):
        answer = work(*arguments)
    best, peak = time.process_time() - began, _megabytes("VmHWM") - before
    # At the smallest size the first call may have been loading or compiling kernels, so there is always a second.
    until, again = time.process_time() + BUDGET, limit == FIRST_LIMIT or best < LONG
    while again:
        calls = [inputs.arguments(work) for _ in range(1 if best > 1e-4 else 10)]
        began = time.process_time()
        for arguments in calls:
            work(*arguments)
        best, again = min(best, (time.process_time() - began) / len(calls)), time.process_time() < until
    return answer, Timing(best, max(peak, 0))


@lru_cache
def _baseline(size: Size, of_rows: bool) -> tuple[str, float]:
    if of_rows:
        return "coding", timed(lambda frame: code_table(frame), inputs_of(size), FIRST_LIMIT)[1].seconds
    inputs = inputs_of(size._replace(variables=max(size.variables, 8)))
    return "a query", timed(lambda case: case.marginals(), inputs, FIRST_LIMIT)[1].seconds


def _peer_seconds(peer: Peer, entry: Entry, ours: Any, inputs: Inputs, limit: float) -> float:
    theirs, timing = timed(peer.work, inputs, limit)
    if peer.answer is not None:
        expected = peer.answer(theirs, *inputs.arguments(peer.answer, skip=1))
        if not agree(entry.answer(ours, *inputs.arguments(entry.answer, skip=1)), expected):
            raise AssertionError(f"{peer.name} gives another answer")
    return timing.seconds


def measure(entry: Entry) -> Measured:
    ours, theirs, peers = [], [], entry.peers
    try:
        for size, limit in zip(entry.scale.sizes, (FIRST_LIMIT, LIMIT, LIMIT), strict=True):
            answer, timing = timed(entry.work, inputs := inputs_of(size), limit)
            ours.append(timing)
            times = {peer: _peer_seconds(peer, entry, answer, inputs, limit) for peer in peers}
            fastest = min(times, key=times.__getitem__, default=None)
            if entry.peers:
                theirs.append(fastest and (fastest.name, times[fastest]))
            else:
                theirs.append(_baseline(size, entry.scale.sizes[1].rows != entry.scale.sizes[2].rows))
            peers = [peer for peer in peers if not peer.small_only and times[peer] < max(SLOW_PEER, 2 * timing.seconds)]
    except (Exception, TooLong) as problem:
        return Measured(ours, theirs, not entry.peers, described(problem))
    return Measured(ours, theirs, not entry.peers, "")


def described(problem: BaseException) -> str:
    """Say what went wrong, briefly enough for a table's cell."""
    text = " ".join(str(problem).replace("|", "/").split())
    return text if isinstance(problem, TooLong) else f"failed: {type(problem).__name__}: {text[:150]}"
