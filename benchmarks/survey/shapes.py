"""The main calls on models and tables of odd shapes, and on shared networks that no other suite times."""

import gc
import re
from functools import lru_cache

import sepset as ss
from benchmarks.harness import Table, figure
from benchmarks.survey.entries import Size
from benchmarks.survey.inputs import Inputs
from benchmarks.survey.measuring import FIRST_LIMIT, LIMIT, TooLong, described, timed
from benchmarks.survey.worker import isolated
from sepset.diagnosis import next_tests

SHAPES = {
    "chain of 100,000": Size(100_000, 10, "chain", 2),
    "star of 20,000": Size(20_000, 10, "star", 2),
    "4 variables of 1,000 states": Size(4, 10_000, "chain", 1000),
    "noisy-OR of 500 parents": Size(501, 1000, "noisy-or", 2),
    "table of 2,000 columns": Size(2000, 200),
    "table of 5,000,000 rows": Size(6, 5_000_000),
    "survey.bif": Size(0, 5000, "networks/survey.bif.gz"),
    "cardio7.net": Size(0, 5000, "corpus/net/cardio7.net"),
    "engine_zh.xdsl": Size(0, 5000, "corpus/xdsl/engine_zh.xdsl"),
}
CALLS = {
    "build": lambda arrays, net: ss.Network(
        {name: ss.Table(*arrays[name]) if name in arrays else net.distribution(name) for name in net.variables}
    ),
    "save": lambda net, folder: ss.save(net, folder / "saved.json"),
    "load": lambda model_file: ss.load(model_file),
    "query": lambda case: case.marginals(),
    "explain": lambda case: case.explanations(),
    "sample": lambda net, rows: net.sample(rows, seed=1),
    "fit": lambda net, frame: ss.fit(net, frame),
    "learn": lambda frame: ss.learn(frame, "hill-climb"),
    "predict": lambda net, frame, first: net.predict(frame, [first]),
    "d-separation": lambda dag, first, last, given: dag.d_separated(first, last, given),
    "diagnosis": lambda case, first: next_tests(case, first),
}


@lru_cache(maxsize=1)
def _inputs(shape: str) -> tuple[Inputs, Inputs]:
    gc.unfreeze()
    size = SHAPES[shape]
    small = Size(30, 300, "random" if "/" in size.shape else size.shape, min(size.states, 2))  # To compile on.
    return Inputs(small), Inputs(size)


def _cell(key: tuple[str, str]) -> str:
    (small, inputs), work = _inputs(key[0]), CALLS[key[1]]
    try:
        timed(work, small, FIRST_LIMIT)
        found = timed(work, inputs)[1]
    except ss.TooLargeError:
        return "refused"
    except (Exception, TooLong) as problem:
        return described(problem)
    return f"{figure(1000 * found.seconds)} ({found.megabytes:,.0f})"


def table(pattern: str) -> Table:
    found = Table(
        "Odd shapes",
        "Milliseconds of one call, with its peak MB in brackets. A query is all marginals given a fifth of the "
        "variables, `learn` climbs hills, and diagnosis ranks every test for one target. The chain and the star "
        "have 10 rows, the noisy-OR 1,000, the one of 1,000 states 10,000, the wide table 200, and the "
        f"shared networks 5,000. The long table has 6 columns. A call is stopped after {LIMIT:g} s; *refused* means "
        "that it was past a stated limit.",
        ["Shape", *CALLS],
    )
    keys = [(shape, call) for shape in SHAPES for call in CALLS if re.search(pattern, f"Odd shapes: {shape}: {call}")]
    cells = {}
    for key, cell in zip(keys, isolated(_cell, keys), strict=True):
        cells[key] = str(cell)
        if key == next(other for other in reversed(keys) if other[0] == key[0]):
            found.add(key[0], *(cells.get((key[0], call), "") for call in CALLS))
    return found
