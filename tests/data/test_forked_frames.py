"""Tables in memory need none of polars' threads, which a forked process lacks."""

import os
import subprocess
import sys

import pytest

PROGRAM = """
import datetime, faulthandler, logging, os
import numpy as np, polars as pl, sepset as ss

logging.disable()
net, umbrella, rng = ss.examples.asia(), ss.examples.umbrella(), np.random.default_rng(0)


def frames(rows):
    full = net.sample(rows, seed=0)
    holey = pl.DataFrame([one.scatter(np.flatnonzero(rng.random(rows) < 0.02), None) for one in full.clone()])
    days = pl.Series(rng.integers(0, 3, rows)).scatter([1], None)
    others = {
        "day": days.cast(pl.Date),
        "flag": days > 0,
        "whole": days,
        "long": "a label of more than twelve bytes " + days.cast(pl.String),
        "digits": pl.Series(rng.integers(0, 10**6, rows)).cast(pl.String),
    }
    mixed = full.with_columns(**others)
    text = holey.cast(pl.String)
    yield from (full, holey, text, text.cast(pl.Categorical), mixed, pl.concat([holey, holey], rechunk=False))
    yield from (mixed.to_pandas(), text.to_pandas(), mixed.to_arrow(), text.to_dict(as_series=False))


def answers():
    for table in tables:
        yield ss.fit(net.dag, table).table("lung").tolist()
        found = net.predict(table, ["lung"], likeliest=True, impossible="null")
        yield np.asarray(found["lung=yes"]).tolist()
        yield ss.read_table(table).rows()
    for table in tables[0], tables[4], tables[14]:
        yield ss.learn(table).dag.arcs
    yield net.sample(60_000, seed=1).rows()
    yield umbrella.smooth(umbrella.sample(100, seed=0), ["Rain"]).rows()


tables = [*frames(100), *frames(3000)]
pl.DataFrame({"key": np.arange(10**6) % 100}).group_by("key").len().sort("key")
expected = repr(list(answers()))
if not (child := os.fork()):
    faulthandler.dump_traceback_later(60, exit=True)
    os._exit(0 if repr(list(answers())) == expected else 2)
raise SystemExit(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_child_forked_after_polars_ran_gives_the_answers_of_its_parent():
    run = subprocess.run(
        [sys.executable, "-c", PROGRAM], capture_output=True, text=True, env=os.environ | {"POLARS_MAX_THREADS": "2"}
    )
    assert run.returncode == 0, run.stderr
