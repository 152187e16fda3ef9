"""Model averaging: the bootstrap beside bnlearn's boot.strength, and the other methods against each other."""

import logging
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import sepset as ss
from benchmarks.harness import Table, figure, geometric_mean, process_cost, ratio, seconds, timed
from benchmarks.learning import network, sample

REPLICATES = 100
BOOT = """
library(bnlearn)
arguments <- commandArgs(TRUE)
data <- read.csv(arguments[1], colClasses = "factor", check.names = FALSE, na.strings = "")
set.seed(1)
taken <- system.time(found <- boot.strength(data, R = as.integer(arguments[2]), algorithm = "hc"))[["elapsed"]]
cat(taken, t(found[found$strength > 0.5, c("from", "to")]))
"""


def links(arcs):
    return set(map(frozenset, arcs))


def boot_strength(frame, replicates):
    """Return bnlearn's seconds for one replicate, and its links above one half."""
    with tempfile.TemporaryDirectory() as folder:
        (script := Path(folder, "boot.R")).write_text(BOOT)
        frame.to_csv(path := Path(folder, "rows.csv"), index=False)
        done = subprocess.run(["Rscript", script, path, str(replicates)], capture_output=True, text=True, check=True)
    taken, *ends = done.stdout.split()
    return float(taken) / replicates, links(zip(ends[::2], ends[1::2], strict=True))


def bootstrap() -> Table:
    table = Table(
        "The bootstrap",
        f"Hill climbing by BIC on sampled rows, per replicate: {REPLICATES} of ours, reading the pandas frame "
        "included, and 5 to 15 of bnlearn's `boot.strength`. Wrong links are those missing from or extra in the "
        "consensus. The last two columns are for our default search, tabu.",
        [
            "Network",
            "Rows",
            "sepset, ms",
            "bnlearn, ms",
            "Ratio",
            "Wrong links: sepset",
            "bnlearn",
            "Default, ms",
            "Ratio",
        ],
    )
    ratios = []
    for name, rows, few in (("child", 2000, 15), ("alarm", 2000, 15), ("alarm", 20_000, 7), ("hepar2", 5000, 5)):
        net = network(name)
        frame, true = sample(net, rows), links(net.dag.arcs)
        ss.average_models(frame, "bootstrap", replicates=3)
        resampled = partial(ss.average_models, frame, "bootstrap", replicates=REPLICATES)
        (found, own), usual = timed(partial(resampled, search="hill-climb")), timed(resampled)[1] / REPLICATES
        (peer, theirs), ours, own = boot_strength(frame, few), links(found.consensus().arcs), own / REPLICATES
        assert len(ours & theirs) > 0.75 * len(ours)
        ratios.append(peer / own)
        times = figure(own * 1e3), figure(peer * 1e3), ratio(ratios[-1])
        table.add(
            name,
            f"{rows:,}",
            *times,
            str(len(ours ^ true)),
            str(len(theirs ^ true)),
            figure(usual * 1e3),
            ratio(peer / usual),
        )
    table.summary = f"Geometric mean: {ratio(geometric_mean(ratios))} bnlearn."
    return table


def posterior() -> Table:
    table = Table(
        "The posterior over graphs",
        "BIC, with the default options, on the first columns of a sample of alarm. No peer computes it. The gap is "
        "the largest difference between a sampled and an exact arc probability.",
        ["Variables", "Rows", "exact, s", "100 best, s", "mcmc, s", "Largest standard error", "Gap"],
    )
    for size, rows in ((8, 2000), (14, 2000), (14, 20_000), (37, 2000), (37, 20_000)):
        frame = sample(network("alarm"), rows).iloc[:, :size]
        taken, found = {}, {}
        for method in ("exact", "best", "mcmc")[size > 18 :]:

            def work(method=method, frame=frame, found=found):
                found[method] = ss.average_models(frame, method)

            if size == 8:
                work()
            taken[method] = figure(seconds(work, 0.3, 3))
        drawn, gap = found["mcmc"], ""
        assert drawn.convergence.converged
        if "exact" in found:
            gaps = {arc: abs(p - drawn.arc_probabilities[arc]) for arc, p in found["exact"].arc_probabilities.items()}
            assert all(gap < 5 * drawn.standard_errors[arc] + 1e-3 for arc, gap in gaps.items())
            gap = f"{max(gaps.values()):.3f}"
        error = f"{max(drawn.standard_errors.values()):.3f}"
        table.add(str(size), f"{rows:,}", taken.get("exact", ""), taken["best"], taken["mcmc"], error, gap)
    return table


def command() -> Table:
    table = Table(
        "Averaging from the command line",
        "`sepset learn --average` on a CSV file of alarm, from start to exit. The bootstrap has 50 replicates.",
        ["Method", "Rows", "Seconds", "Peak memory, MB"],
    )
    with tempfile.TemporaryDirectory() as folder:
        for rows in (10_000, 100_000):
            ss.write_table(network("alarm").sample(rows, seed=0), path := Path(folder, f"{rows}.csv"))
            for method, *options in (["bootstrap", "--replicates", 50], ["mcmc"]):
                program = Path(sys.executable).with_name("sepset")
                taken, peak = process_cost([program, "learn", path, "--average", method, *options])
                table.add(method, f"{rows:,}", figure(taken), f"{peak:,.0f}")
    return table


def run() -> list[Table]:
    logging.getLogger("sepset").setLevel(logging.ERROR)
    return [bootstrap(), posterior(), command()]
