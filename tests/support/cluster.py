"""Real dask clusters on the loopback address."""

import itertools
import logging
import os
import signal
from contextlib import contextmanager, nullcontext

from distributed import Client, LocalCluster

from sepset.runtime.progress import showing_progress


@contextmanager
def local_cluster(workers, threads=1):
    """Yield a client whose workers are separate processes. It is not dask's default one."""
    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": logging.CRITICAL}
    options["scheduler_kwargs"] = {"dashboard_address": "127.0.0.1:0", "dashboard": False}
    with (
        LocalCluster(n_workers=workers, threads_per_worker=threads, processes=True, **options) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


def tasks_done(client):
    """Return how many tasks each worker has run so far."""
    return client.run(lambda dask_worker: dask_worker.state.executed_count)


@contextmanager
def workers_helping(client, how_many=all):
    """Fail unless `all` or `any` of the workers run some task during this block."""
    before = tasks_done(client)
    yield
    assert how_many(count > before[worker] for worker, count in tasks_done(client).items())


@contextmanager
def killing_a_worker(client, task, after):
    """Kill one of the cluster's workers once the progress of `task` has advanced so many times."""
    victim, process = min(client.run(os.getpid).items())
    count, advances = len(client.nthreads()), itertools.count(1)

    def advance(done):
        if next(advances) == after:
            os.kill(process, signal.SIGKILL)

    with showing_progress(lambda name, total: nullcontext(advance if name == task else lambda done: None)):
        yield
    assert victim not in client.nthreads()
    client.wait_for_workers(count, timeout=60)  # Dask starts another in its place.
