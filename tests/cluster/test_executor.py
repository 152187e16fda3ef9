"""The executor interface, on threads and on worker processes."""

import asyncio
import logging
import os
import socket
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client

import sepset as ss
from sepset.runtime.cluster import connection
from sepset.runtime.executors import THREADS, current_executor, running_on
from sepset.runtime.notices import holding_notices, notice
from sepset.runtime.threads import thread_count
from tests.support.cluster import leaving_nothing, local_cluster, started_by_commands


@pytest.fixture(params=["threads", "cluster"])
def executor(request):
    with running_on(request.getfixturevalue("cluster") if request.param == "cluster" else None) as executor:
        yield executor


def test_results_come_in_the_order_of_the_items(executor):
    assert list(executor.map(lambda number: -number, range(500))) == [-number for number in range(500)]


def test_only_a_few_items_are_taken_ahead(executor):
    items = iter(range(10**9))
    assert next(executor.map(abs, items)) == 0
    assert next(items) < 20


def test_handles_are_found_wherever_they_sit(executor):
    kept = executor.keep(lambda number: np.full(3, number), range(4))
    shared = executor.share({"scale": 10, "last": kept[-1]})

    def total(item):
        return item["part"].get().sum() * shared.get()["scale"] + shared.get()["last"].get()[0]

    assert list(executor.map(total, [{"part": part} for part in kept])) == [3, 33, 63, 93]
    assert kept[2].get().tolist() == [2, 2, 2]


def test_partitions_of_a_dask_frame_are_computed_in_tasks(executor):
    frame = dd.from_pandas(pd.DataFrame({"A": range(9)}), npartitions=3)
    parts = executor.partitions(frame[frame.A > 0])
    assert list(executor.map(lambda part: part.get().A.tolist(), parts)) == [[1, 2], [3, 4, 5], [6, 7, 8]]


def test_an_error_comes_back_whole_after_the_results_before_it(executor):
    def read(number):
        if number == 70:
            raise ss.FormatError("Bad.", "model.bif", 7)
        return number

    found = []
    with pytest.raises(ss.FormatError, match=r"^model.bif, line 7: Bad.$") as caught:
        found.extend(executor.map(read, range(100)))
    assert (found, caught.value.line) == (list(range(70)), 7)
    with pytest.raises(ss.FormatError, match="line 7"):
        executor.keep(read, [1, 70])


def test_notices_come_back_in_order(cluster):
    with running_on(cluster) as executor, holding_notices() as notices:
        list(executor.map(notice, "abcdefghijklmnopqrst"))
        executor.keep(notice, "uv")
    assert "".join(notices) == "abcdefghijklmnopqrstuv"


def test_a_task_runs_elsewhere_and_starts_no_threads(cluster):
    with running_on(cluster) as executor:
        found = set(executor.map(lambda _: (os.getpid(), thread_count(), current_executor().remote), range(8)))
    assert {(threads, remote) for _, threads, remote in found} == {(1, False)}
    assert {process for process, *_ in found} <= set(cluster.run(os.getpid).values())
    assert current_executor() is THREADS


def test_a_large_function_is_unpacked_once_by_each_worker(cluster):
    visits = [np.zeros(10**5)]

    def visit(_):
        time.sleep(0.01)
        visits.append(None)
        return len(visits) - 1

    with running_on(cluster) as executor:
        assert list(executor.map(visit, range(12))).count(1) <= 2


@pytest.mark.parametrize("silent", [False, True])
def test_an_unreachable_scheduler_is_a_prompt_error(monkeypatch, run, silent):
    monkeypatch.setattr(connection, "CONNECT_SECONDS", 0.3)
    with socket.socket() as taken:
        taken.bind(("127.0.0.1", 0))
        if silent:
            taken.listen()
        address = f"tcp://127.0.0.1:{taken.getsockname()[1]}"
        outcome = run("query", "asia", "--method", "gibbs", "--scheduler", address)
    assert outcome.code
    assert f"No dask scheduler answered at {address}" in " ".join(outcome.err.split())


@pytest.mark.parametrize("address", ["", "tcp://127.0.0.1:port", "nonsense://127.0.0.1:1", "127.0.0.1"])
def test_a_malformed_address_is_named(address):
    with pytest.raises(ss.ClusterError, match="is not a scheduler's address"), running_on(address):
        pass


def test_something_else_as_executor_is_refused():
    with pytest.raises(ss.QueryError, match=r"executor must be a dask\.distributed Client .* not an int"):
        ss.average_models({"A": ["a"]}, executor=2)


def test_a_scheduler_without_workers_and_a_closed_client_are_errors(monkeypatch):
    monkeypatch.setattr(connection, "FIRST_WORKER_SECONDS", 0.1)
    with local_cluster(0) as client, pytest.raises(ss.ClusterError, match="has no workers"), running_on(client):
        pass
    with pytest.raises(ss.ClusterError, match="closed"), running_on(client):
        pass


def test_a_lost_scheduler_is_one_error_during_a_pass_and_after_it(caplog, monkeypatch, tmp_path):
    monkeypatch.setattr(logging.getLogger("distributed.client"), "handlers", [caplog.handler])
    with started_by_commands(tmp_path) as (address, scheduler), running_on(address) as executor:
        results = executor.map(abs, range(10**9))
        next(results)
        monkeypatch.setattr(executor._client, "_timeout", 0.3)  # For how long it tries to connect again.
        scheduler.kill()
        for work in (partial(sum, results), partial(executor.keep, abs, [1])):
            with pytest.raises(ss.ClusterError, match="scheduler"):
                work()
    assert not [record for record in caplog.records if record.name == "distributed.client"]


def test_a_few_tasks_on_one_shared_value_go_to_different_workers(cluster):
    with running_on(cluster) as executor:
        held = executor.share(0)
        found = executor.map(lambda own: own.get() + os.getpid(), [held] * 2)
        assert set(found) == set(cluster.run(os.getpid).values())


def test_a_pass_costs_the_scheduler_one_message(cluster, monkeypatch):
    sent, send = [], cluster._send_to_scheduler
    with running_on(cluster) as executor:
        parts = executor.keep(abs, range(2 * executor.width))
        monkeypatch.setattr(cluster, "_send_to_scheduler", lambda message: sent.append(message["op"]) or send(message))
        assert list(executor.map(lambda part: part.get(), parts)) == list(range(2 * executor.width))
    assert sent.count("update-graph") == 1


def test_work_that_is_given_up_leaves_no_tasks_behind(cluster):
    with leaving_nothing(cluster), running_on(cluster) as executor:
        results = executor.map(time.sleep, [0.01] * 10**5)
        next(results)
        results.close()


def test_another_error_in_a_task_comes_through_unchanged(executor):
    with pytest.raises(ZeroDivisionError):
        list(executor.map(lambda number: 1 / number, [2, 1, 0, 1]))


def test_an_asynchronous_client_is_refused(cluster):
    async def fit():
        async with Client(cluster.scheduler.address, asynchronous=True, set_as_default=False) as client:
            ss.learn({"A": ["a", "b"]}, executor=client)

    with pytest.raises(ss.ClusterError, match="asynchronous"), ThreadPoolExecutor(1) as thread:
        thread.submit(asyncio.run, fit()).result()


def test_workers_of_another_version_are_named(cluster, monkeypatch):
    monkeypatch.setattr(connection, "version", lambda name: "99.0")
    with pytest.raises(ss.ClusterError, match=r"sepset is version \d.*Install sepset 99"):
        running_on(cluster.scheduler.address).__enter__()


def test_workers_without_sepset_are_named(cluster):
    def swap(module):
        name = "sepset.runtime.cluster.parcels"
        sys.modules["hidden"], sys.modules[name] = sys.modules.get(name), sys.modules.get(module)

    with running_on(cluster):
        cluster.run(swap, "nothing")
    try:
        with pytest.raises(ss.ClusterError, match="sepset is not installed"), running_on(cluster.scheduler.address):
            pass
    finally:
        cluster.run(swap, "hidden")


def test_a_file_that_workers_cannot_see_is_named(cluster, tmp_path, monkeypatch):
    (tmp_path / "both.csv").write_text("A\n")
    with running_on(cluster) as executor:
        executor.require_files([tmp_path / "both.csv", tmp_path])
        sizes = connection._sizes
        here = os.getpid()
        monkeypatch.setattr(connection, "_sizes", lambda names: [2] if os.getpid() == here else [None])
        with pytest.raises(ss.ClusterError, match=r"cannot read .*both\.csv"):
            executor.require_files([tmp_path / "both.csv"])
    assert sizes([str(tmp_path / "both.csv"), str(tmp_path / "absent.csv")]) == [2, None]


def test_a_missing_extra_names_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(ModuleNotFoundError, match=r"pip install .*\[dask\]"), running_on("tcp://127.0.0.1:1"):
        pass
