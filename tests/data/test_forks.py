"""A forked worker reads and writes files if polars can, and otherwise says what to do."""

import subprocess
import sys

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Only Linux forks by default.")

PROGRAM = """
import multiprocessing, pathlib, sys
import polars as pl
import sepset as ss

def work(job):
    try:
        if job == "write":
            ss.write_table(pl.DataFrame({"a": [1]}), "out.parquet")
            return pl.read_parquet("out.parquet").rows()
        return ss.read_table(pl.LazyFrame({"a": [1]}) if job == "lazy" else "cases.csv").rows()
    except ss.DataError as error:
        return "'spawn' or 'forkserver'" in str(error) and "refused"

def in_a_worker():
    with multiprocessing.get_context("fork").Pool(1) as pool:
        print(pool.map_async(work, ["read", "write", "lazy"]).get(60))

pathlib.Path("cases.csv").write_text("a,b\\n1,2\\n")
in_a_worker()
ss.read_table("cases.csv")
in_a_worker()
"""


def test_a_forked_worker_is_refused_only_after_its_parent_used_polars(tmp_path):
    done = subprocess.run([sys.executable, "-c", PROGRAM], cwd=tmp_path, capture_output=True, text=True, check=True)
    assert done.stdout.splitlines() == ["[[(1, 2)], [(1,)], [(1,)]]", "['refused', 'refused', 'refused']"]
