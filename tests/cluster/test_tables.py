"""Counting, predicting and sampling where the parts of a table are."""

import dask.dataframe as dd
import pandas as pd
import polars as pl
import pytest

import sepset as ss
from sepset.runtime.cluster.executor import Cluster
from tests.support.cluster import killing_a_worker, workers_helping
from tests.support.incomplete import fingerprint, write_parts

ASIA = ss.examples.asia()


@pytest.fixture(scope="module")
def table():
    rows = ASIA.sample(4000, seed=2).cast(pl.String)
    return rows.with_columns(late=pl.when(pl.int_range(4000) == 3999).then(pl.lit("last")).otherwise("smoke"))


def partitioned(table, count):
    return dd.from_pandas(table.to_pandas(), npartitions=count)


@pytest.fixture
def nothing_fetched(monkeypatch):
    def refuse(*_):
        raise AssertionError("Rows were gathered on the client.")

    monkeypatch.setattr(Cluster, "_fetch", refuse)


@pytest.mark.usefixtures("nothing_fetched")
@pytest.mark.parametrize(("workers", "count"), [("cluster", 2), ("cluster", 7), ("lone_worker", 3)])
def test_counts_for_any_partitioning(request, table, workers, count):
    client, frame = request.getfixturevalue(workers), partitioned(table, count)
    dag = ss.DAG([*ASIA.dag.arcs, ("smoke", "late")])
    with workers_helping(client):
        fitted = ss.fit(dag, frame, executor=client)
    assert fingerprint(fitted) == fingerprint(ss.fit(dag, table))
    assert "last" in fitted.states("late")
    assert ss.score(dag, frame, executor=client) == ss.score(dag, table)


@pytest.mark.usefixtures("nothing_fetched")
@pytest.mark.parametrize("method", ["auto", "pc"])
def test_graphs_from_partitions(cluster, table, method):
    learned = ss.learn(partitioned(table, 3), method, executor=cluster)
    assert fingerprint(learned) == fingerprint(ss.learn(table, method))


@pytest.mark.usefixtures("nothing_fetched")
def test_a_boundary_from_files(cluster, table, tmp_path):
    with workers_helping(cluster):
        found = ss.markov_boundary(write_parts(table, 4, tmp_path), "either", executor=cluster)
    assert tuple(found) == tuple(ss.markov_boundary(table, "either"))


def test_a_dask_frame_needs_no_cluster(table):
    assert fingerprint(ss.fit(ASIA.dag, partitioned(table, 3))) == fingerprint(ss.fit(ASIA.dag, table))


def test_dasks_default_client_takes_a_dask_frame(cluster, table):
    with cluster.as_current(), workers_helping(cluster):
        ss.fit(ASIA.dag, partitioned(table, 4))


def test_empty_partitions_do_no_harm(cluster, table):
    frame = partitioned(table, 4).loc[1500:2500].repartition(divisions=[0, 1000, 2000, 3000, 4000], force=True)
    assert fingerprint(ss.fit(ASIA.dag, frame, executor=cluster)) == fingerprint(ss.fit(ASIA.dag, table[1500:2501]))


def test_frames_that_dask_reads_itself(cluster, table, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # The workers have another folder.
    table.write_csv("rows.csv")
    partitioned(table, 3).to_parquet("rows")
    dag = ss.DAG([*ASIA.dag.arcs, ("smoke", "late")])
    for frame in (dd.read_csv("rows.csv", blocksize=50_000), dd.read_parquet("rows")):
        assert fingerprint(ss.fit(dag, frame, executor=cluster)) == fingerprint(ss.fit(dag, table))


def test_categories_that_differ_between_partitions(cluster, table):
    dag, unknown = ss.DAG([("smoke", "late")]), partitioned(table, 3).astype("category")
    expected = ss.fit(dag, table.to_pandas().astype("category"))
    assert fingerprint(ss.fit(dag, unknown, executor=cluster)) == fingerprint(expected)


def test_fractional_weights_agree_but_for_rounding(cluster, table):
    table = table.with_columns(weight=pl.int_range(4000).sqrt())
    spread = ss.score(ASIA.dag, partitioned(table, 3), weights="weight", executor=cluster)
    assert spread == pytest.approx(ss.score(ASIA.dag, table, weights="weight"), rel=1e-13)


def test_a_search_outlives_a_worker_that_held_rows(cluster, table):
    with killing_a_worker(cluster, "Counting", after=2):
        learned = ss.learn(partitioned(table, 4), executor=cluster)
    assert fingerprint(learned) == fingerprint(ss.learn(table))


def test_predictions_stay_in_their_partitions(cluster, table):
    lazy = ASIA.predict(partitioned(table, 5), "lung", executor=cluster)
    assert (type(lazy), lazy.npartitions) == (dd.DataFrame, 5)
    with workers_helping(cluster):
        found = cluster.compute(lazy).result()
    pd.testing.assert_frame_equal(found, ASIA.predict(table.to_pandas(), "lung"), check_exact=True)


def test_predictions_for_files(cluster, table, tmp_path):
    with workers_helping(cluster):
        found = ASIA.predict(write_parts(table, 4, tmp_path), "lung", executor=cluster)
    assert found.equals(ASIA.predict(table, "lung"))


def test_samples(cluster):
    with workers_helping(cluster):
        drawn = ASIA.sample(2_000_000, seed=1, executor=cluster)
    assert drawn.equals(ASIA.sample(2_000_000, seed=1))


def test_averages_and_folds_of_a_dask_frame(cluster, table):
    frame, options = partitioned(table, 3), {"method": "bootstrap", "replicates": 6}
    spread = ss.average_models(frame, executor=cluster, **options)
    assert spread.arc_probabilities == ss.average_models(table, **options).arc_probabilities
    judged = ss.learning.cross_validate(ASIA.dag, frame, folds=3, executor=cluster)
    assert judged.log_likelihood == ss.learning.cross_validate(ASIA.dag, table, folds=3).log_likelihood


@pytest.mark.parametrize(
    "command",
    [
        ["fit", "asia", "TABLE", "-o", "OUT.json"],
        ["learn", "TABLE", "-o", "OUT.json"],
        ["learn", "TABLE", "--average", "bootstrap", "--replicates", 8, "-o", "OUT.json"],
        ["predict", "asia", "TABLE", "--target", "lung", "-o", "OUT.csv"],
        ["sample", "asia", "--rows", 600_000, "--seed", 1, "-o", "OUT.csv"],
        ["select", "TABLE", "--target", "either"],
    ],
)
def test_commands_on_a_scheduler(cluster, table, run, tmp_path, monkeypatch, command):
    monkeypatch.chdir(tmp_path)  # The workers have another folder, so relative paths must not reach them.
    folder = write_parts(table.drop("late"), 3, tmp_path).name
    command = [folder if word == "TABLE" else word for word in command]

    def outcome(*more):
        return (done := run(*command, *more)).code, done.out, [path.read_bytes() for path in tmp_path.glob("OUT.*")]

    with workers_helping(cluster, 1):
        spread = outcome("--scheduler", cluster.scheduler.address)
    assert spread == outcome()
    assert spread[0] == 0
