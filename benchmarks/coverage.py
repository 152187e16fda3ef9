"""How often 95% intervals hold the truth. These simulations time nothing, so they use every core.

COVERAGE_TRIALS sets the number of trials of each kind. One of every kind takes about five seconds of processor time.
"""

import os

from benchmarks import effects, intervals
from benchmarks.harness import Table


def run() -> list[Table]:
    trials = int(os.environ.get("COVERAGE_TRIALS", "100"))
    return [intervals.coverage(trials), effects.coverage(trials)]
