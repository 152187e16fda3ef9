"""EM on a cluster gives the bits that it gives in one process."""

from contextlib import suppress

import dask.dataframe as dd
import numpy as np
import pytest

import sepset as ss
from sepset.learning.statistics import row_blocks
from tests.support.cluster import killing_a_worker, leaving_nothing, workers_helping
from tests.support.incomplete import KINDS, fingerprint, small_blocks, write_parts


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind not in ("discrete", "gaussian", "structural")])
def test_any_kind_of_em_on_partitions(cluster, kind, monkeypatch):
    monkeypatch.setattr(row_blocks, "BLOCK_CELLS", 2**12 if "structural" in kind else 2**11)
    table, work = KINDS[kind]()
    with workers_helping(cluster):
        spread = work(dd.from_pandas(table.to_pandas(), npartitions=3), executor=cluster)
    assert fingerprint(spread) == fingerprint(work(table))


def test_frames_and_files_on_any_number_of_workers(cluster, lone_worker, monkeypatch, tmp_path):
    monkeypatch.setattr(row_blocks, "BLOCK_CELLS", 2**11)
    table, work = KINDS["weights"]()
    files, frame = write_parts(table, 5, tmp_path), dd.from_pandas(table.to_pandas(), npartitions=1)
    expected = fingerprint(work(table, max_iterations=3))
    for client, source in (cluster, table), (cluster, files), (lone_worker, files), (lone_worker, frame):
        with workers_helping(client):
            assert fingerprint(work(source, max_iterations=3, executor=client)) == expected


def test_the_starts_of_a_small_table_go_to_the_workers(cluster):
    table, work = KINDS["hidden"]()
    with workers_helping(cluster):
        spread = work(table, restarts=7, executor=cluster)
    assert (fingerprint(spread), spread.report.starts) == (fingerprint(work(table, restarts=7)), 8)


def test_em_outlives_a_worker_that_held_rows(cluster, monkeypatch):
    small_blocks(monkeypatch)
    table, work = KINDS["discrete"]()
    with killing_a_worker(cluster, "Fitting by EM", after=3):
        spread = work(dd.from_pandas(table.to_pandas(), npartitions=4), executor=cluster)
    assert fingerprint(spread) == fingerprint(work(table))


def test_an_impossible_row_on_a_worker_is_named(cluster, monkeypatch):
    small_blocks(monkeypatch)
    model = ss.examples.asia()
    frame = model.sample(3000, seed=0).to_pandas().astype(object)
    frame = frame.mask(np.random.default_rng(0).random(frame.shape) < 0.3)
    frame.loc[2500, ["lung", "either"]] = "yes", "no"
    with pytest.raises(ss.ImpossibleEvidenceError, match=r"row 2,?501.*impossible.*lung=yes"):
        ss.fit(model, dd.from_pandas(frame, npartitions=4), fixed=["either"], executor=cluster)


def test_rows_leave_the_workers_when_a_call_ends(cluster, monkeypatch):
    small_blocks(monkeypatch)
    monkeypatch.setattr("sepset.runtime.cluster.executor.WAIT_SECONDS", 0.005)  # As if the tasks were long.
    table, work = KINDS["discrete"]()
    with leaving_nothing(cluster):
        work(dd.from_pandas(table.to_pandas(), npartitions=2), executor=cluster)
        complete = dd.from_pandas(ss.examples.asia().sample(500, seed=0).to_pandas(), npartitions=2)
        ss.learn(complete, executor=cluster)
        with suppress(ss.DataError):
            ss.fit(ss.examples.asia(), complete.assign(smoke="cigar"), executor=cluster)
