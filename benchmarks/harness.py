"""What every benchmark suite shares: timing, peak memory, and the table that it hands back."""

import logging
import math
import multiprocessing
import os
import statistics
import subprocess
import sys
import time
import warnings
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

SHARED = Path(os.environ.get("SEPSET_SHARED", Path(__file__).resolve().parents[2] / "shared"))
LONG = 1.5  # Seconds, beside which it matters little that a first call loads its code.


@dataclass
class Table:
    """One table of a page in results/. `method` says what was timed; `summary` gives the headline ratios."""

    title: str
    method: str
    header: Sequence[str]
    rows: list[Sequence[str]] = field(default_factory=list)
    summary: str = ""

    def add(self, *cells: str) -> None:
        self.rows.append(cells)
        print(" | ".join(cells), file=sys.stderr, flush=True)

    def markdown(self) -> str:
        lines = [self.header, ["---", *["---:"] * (len(self.header) - 1)], *self.rows]
        grid = "\n".join(f"| {' | '.join(line)} |" for line in lines)
        return "\n\n".join(filter(None, [f"## {self.title}", self.method, grid, self.summary]))


def seconds(work: Callable[[], object], budget: float = 1.0, most: int = 9) -> float:
    """Return the median time of `work`, repeated until `budget` seconds are spent. Warm it up first."""
    times: list[float] = []
    while not times or (sum(times) < budget and len(times) < most):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def timed(work: Callable[[], Any]) -> tuple[Any, float]:
    """Return the result and the seconds of one call."""
    start = time.perf_counter()
    return work(), time.perf_counter() - start


def warm_timed(work: Callable[[], Any], budget: float = 1.0) -> tuple[Any, float]:
    """Return the result of a first call, and the median time of later ones. A long call is made only once."""
    result, first = timed(work)
    return result, first if first > LONG else seconds(work, budget)


def warm_seconds(work: Callable[[], object], budget: float = 1.0) -> float:
    return warm_timed(work, budget)[1]


def _quieten() -> None:
    logging.disable()
    warnings.simplefilter("ignore")


def all_cores() -> ProcessPoolExecutor:
    """Return a pool for work that is not timed, such as the trials of a simulation."""
    return ProcessPoolExecutor(mp_context=multiprocessing.get_context("spawn"), initializer=_quieten)


def process_cost(command: Sequence[object], **environment: str) -> tuple[float, float]:
    """Run a command and return its seconds and its peak memory in MB."""
    # A child inherits its parent's peak, so a small go-between does the measuring.
    measure = (
        "import resource, subprocess, sys, time; start = time.perf_counter();"
        "subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL);"
        "print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)"
    )
    done = subprocess.run(
        [sys.executable, "-S", "-c", measure, *map(str, command)],
        env=os.environ | environment,
        capture_output=True,
        text=True,
    )
    if done.returncode:
        raise RuntimeError(done.stderr)
    elapsed, peak = map(float, done.stdout.split())
    return elapsed, peak


def geometric_mean(values: Iterable[float]) -> float:
    return statistics.geometric_mean(values)


def share_held(holds: Sequence[bool]) -> str:
    """Write the share of 95% intervals that hold the truth, with the standard error that their number allows."""
    return f"{statistics.fmean(holds):.1%} ± {math.sqrt(0.95 * 0.05 / len(holds)):.1%}" if holds else ""


def figure(value: float) -> str:
    """Write a positive number to three significant digits."""
    return f"{value:,.{max(0, 2 - math.floor(math.log10(value)))}f}"


def ratio(value: float) -> str:
    return f"{value:,.0f}x" if value >= 10 else f"{value:.2g}x" if value < 1 else f"{value:.1f}x"
