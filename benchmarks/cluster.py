"""A cluster of one worker against one of two, and EM on a table that stays on disk."""

import logging
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

import sepset as ss
from benchmarks.harness import Table, figure, process_cost, ratio
from benchmarks.networks import unpacked
from tests.support.cluster import local_cluster

PART_ROWS = 100_000


def write_with_holes(net: ss.Network, parts: int, folder: Path) -> Path:
    """Write a folder of Parquet files in which a fifth of the cells are empty."""
    folder.mkdir()
    for part in range(parts):
        rows, rng = net.sample(PART_ROWS, seed=part), np.random.default_rng(part)
        holey = rows.select(pl.when(pl.Series(rng.random(PART_ROWS) > 0.2)).then(name) for name in net.variables)
        holey.write_parquet(folder / f"{part:03}.parquet")
    return folder


def measured(work, client):
    """Return the result, the seconds, and the CPU seconds of this process, which holds the scheduler too."""
    start, own = time.perf_counter(), time.process_time()
    result = work(client)
    return result, time.perf_counter() - start, time.process_time() - own


def scaling(net: ss.Network, folder: Path) -> Table:
    table = Table(
        "Two workers against one",
        "Whole calls on alarm, reading included. Each worker is a process with one thread, and the client and the "
        "scheduler share the machine's cores with them. EM has a fifth of the cells missing. "
        "Every result equals, bit for bit, that of one process.",
        ["Job", "No cluster, s", "One worker, s", "Two workers, s", "Ratio", "CPU of client and scheduler, s"],
    )
    rows = net.sample(20_000, seed=0)

    def bootstrap(client, replicates, count=20_000):
        return ss.average_models(rows[:count], "bootstrap", replicates=replicates, executor=client).arc_probabilities

    def em(client, iterations, data=folder):
        return ss.fit(net.dag, data, max_iterations=iterations, tolerance=0, executor=client).report.trace

    few = pl.read_parquet(sorted(folder.iterdir())[:2])
    jobs = {
        "Bootstrap, 2,000 replicates of 2,000 rows": partial(bootstrap, replicates=2000, count=2000),
        "Bootstrap, 500 replicates of 20,000 rows": partial(bootstrap, replicates=500),
        "EM, 30 iterations on 200,000 rows in memory": partial(em, iterations=30, data=few),
        "EM, 10 iterations on 1,000,000 rows of Parquet": partial(em, iterations=10),
    }
    found = {name: [] for name in jobs}
    for workers in (1, 2):
        with local_cluster(workers) as client:
            bootstrap(client, 16)
            em(client, 1, folder / "000.parquet")
            for name, work in jobs.items():
                found[name].append(measured(work, client))
    bootstrap(None, 1)
    em(None, 1, folder / "000.parquet")
    for name, work in jobs.items():
        start, (one, two) = time.perf_counter(), found[name]
        assert work(None) == one[0] == two[0]
        alone = time.perf_counter() - start
        table.add(name, *map(figure, (alone, one[1], two[1])), ratio(one[1] / two[1]), figure(two[2]))
    return table


def streaming(net: ss.Network, folders: dict[int, Path]) -> Table:
    table = Table(
        "EM on a table that stays on disk",
        "`sepset fit` on alarm in Parquet with a fifth of the cells missing, for 3 iterations, from start to exit.",
        ["Rows", "Seconds", "Peak memory, MB"],
    )
    for parts, folder in folders.items():
        command = [Path(sys.executable).with_name("sepset"), "fit", unpacked("alarm"), folder]
        taken, peak = process_cost([*command, "--max-iterations", 3, "--tolerance", 0, "-o", folder / "fitted.json"])
        (folder / "fitted.json").unlink()
        table.add(f"{parts * PART_ROWS:,}", figure(taken), f"{peak:,.0f}")
    return table


def run() -> list[Table]:
    logging.getLogger("sepset").setLevel(logging.ERROR)
    net = ss.load(unpacked("alarm"))
    with tempfile.TemporaryDirectory() as folder:
        folders = {parts: write_with_holes(net, parts, Path(folder, str(parts))) for parts in (2, 10)}
        return [scaling(net, folders[10]), streaming(net, folders)]
