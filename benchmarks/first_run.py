"""A newcomer's first commands, with an empty compile cache.

`python -m benchmarks.first_run OTHER/src` measures another source tree, such as that of an earlier release.
"""

import os
import resource
import statistics
import sys
import tempfile
from pathlib import Path

from benchmarks.harness import SHARED, Table, figure, process_cost

SOURCE = Path(__file__).resolve().parents[1] / "src"
CREDIT = SHARED / "data" / "credit-approval.tsv"
MUNIN = SHARED / "networks" / "munin2.bif.gz"
COMMANDS = {
    "`learn` on credit-approval": ["learn", CREDIT],
    "`validate` on credit-approval": ["validate", CREDIT, "--target", "A16"],
    "`query` on munin2": ["query", MUNIN],
    "The same, with two findings": ["query", MUNIN, "--given=L_DIFFN_APB_MUSIZE=NORMAL", "--given=L_ULND5_SALOSS=NO"],
}
TRIALS = 3


def _processor_seconds() -> float:
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime


def _cold_runs(command: list, source: Path) -> tuple[float, float, float]:
    with tempfile.TemporaryDirectory() as cache:
        settings = {"NUMBA_CACHE_DIR": cache, "NUMBA_CACHE_LOCATOR_CLASSES": "", "SEPSET_THREADS": ""}
        before = _processor_seconds()
        first, _ = process_cost(command, PYTHONPATH=str(source), **settings)
        used = _processor_seconds() - before
        second, _ = process_cost(command, PYTHONPATH=str(source), **settings)
    return first, used, second


def run(source: Path = SOURCE) -> list[Table]:
    table = Table(
        "First runs",
        f"Whole processes on {os.cpu_count()} cores, each command with an empty compile cache of its own, and then "
        f"once more: the median of {TRIALS} trials. Processor time includes the processes that compile alongside.",
        ["Command", "First run, s", "Its processor time, s", "Second run, s"],
    )
    for name, words in COMMANDS.items():
        trials = [_cold_runs([sys.executable, "-P", "-m", "sepset", *words], source) for _ in range(TRIALS)]
        table.add(name, *(figure(statistics.median(column)) for column in zip(*trials, strict=True)))
    return [table]


if __name__ == "__main__":
    print(run(*(Path(source).resolve() for source in sys.argv[1:]))[0].markdown())
