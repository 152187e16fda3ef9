"""Loading and saving model files, beside pyAgrum."""

import sys
import tempfile
from functools import partial
from gzip import decompress
from pathlib import Path

import numpy as np
import pyagrum

import sepset as ss
from benchmarks.harness import SHARED, Table, figure, geometric_mean, process_cost, ratio, seconds
from sepset.formats import from_pyagrum, to_pyagrum

NETWORKS = ["alarm", "link", "barley", "mildew", "diabetes"]
FORMATS = ["bif", "net", "bifxml"]  # pyAgrum takes the parents of XDSL and UAI tables in the wrong order.


def run() -> list[Table]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        return [_loading(folder), _formats(folder), _growth(folder)]


def _check_agreement(ours: ss.Network, theirs: pyagrum.BayesNet) -> None:
    other = from_pyagrum(theirs)
    for name in ours.variables:
        axes = [(*other.parents(name), name).index(member) for member in (*ours.parents(name), name)]
        np.testing.assert_allclose(ours.table(name), other.table(name).transpose(axes), atol=1e-5)


def _peak(script: str, path: Path) -> str:
    return figure(process_cost([sys.executable, "-c", f"import sys, {script}(sys.argv[1])", path])[1])


def _loading(folder: Path) -> Table:
    table = Table(
        "Loading BIF",
        "From an unpacked file to a checked model. Peak memory is that of a whole process that loads the file.",
        ["Network", "File, MB", "sepset, ms", "pyAgrum, ms", "Ratio", "sepset, MB", "pyAgrum, MB"],
    )
    for name in NETWORKS:
        path = folder / f"{name}.bif"
        path.write_bytes(decompress((SHARED / "networks" / f"{name}.bif.gz").read_bytes()))
        _check_agreement(ss.load(path), pyagrum.loadBN(str(path)))
        ours, theirs = seconds(partial(ss.load, path)), seconds(partial(pyagrum.loadBN, str(path)))
        times = figure(ours * 1e3), figure(theirs * 1e3), ratio(theirs / ours)
        peaks = _peak("sepset; sepset.load", path), _peak("pyagrum; pyagrum.loadBN", path)
        table.add(name, figure(path.stat().st_size / 1e6), *times, *peaks)
    return table


def _formats(folder: Path) -> Table:
    table = Table(
        "Other formats, and saving",
        "Both libraries load the file that sepset saved. pyAgrum writes XMLBIF with six digits and "
        "does not wait for the disk; sepset writes every digit and does.",
        ["Network", "Format", "Load, ms", "pyAgrum, ms", "Ratio", "Save, ms", "pyAgrum, ms", "Ratio"],
    )
    loading, saving = [], []
    for name in ("link", "diabetes"):
        net = _with_plain_states(ss.load(folder / f"{name}.bif"))
        peer = to_pyagrum(net)
        for extension in FORMATS:
            path, other = folder / f"ours.{extension}", str(folder / f"theirs.{extension}")
            save = seconds(partial(ss.save, net, path), 0.5)
            peer_save = seconds(partial(pyagrum.saveBN, peer, other), 0.5)
            _check_agreement(ss.load(path), pyagrum.loadBN(str(path)))
            load, peer_load = seconds(partial(ss.load, path), 0.5), seconds(partial(pyagrum.loadBN, str(path)), 0.5)
            loading.append(peer_load / load)
            saving.append(peer_save / save)
            loads = figure(load * 1e3), figure(peer_load * 1e3), ratio(loading[-1])
            table.add(name, extension, *loads, figure(save * 1e3), figure(peer_save * 1e3), ratio(saving[-1]))
    table.summary = (
        f"Geometric means: {ratio(geometric_mean(loading))} to load, {ratio(geometric_mean(saving))} to save."
    )
    return table


def _with_plain_states(net: ss.Network) -> ss.Network:
    """pyAgrum must rewrite states such as "1_1" to save them as BIF, which would slow it unfairly."""
    return ss.Network(
        {
            name: ss.Table([f"s{index}" for index in range(len(local.states))], local.rows, local.parents)
            for name, local in net.distributions.items()
        }
    )


def _growth(folder: Path) -> Table:
    table = Table(
        "Loading at ten times the size",
        "A chain of two-state variables with random tables; one run of a whole process for each.",
        ["Format", "5,000 variables, s", "50,000 variables, s", "Peak at 5,000, MB", "Peak at 50,000, MB"],
    )
    chains = [_chain(size) for size in (5000, 50_000)]
    for extension in ("json", "bif", "net", "xdsl", "dne", "xml"):
        costs, path = [], folder / f"chain.{extension}"
        for chain in chains:
            ss.save(chain, path)
            costs.append(process_cost([sys.executable, "-c", "import sys, sepset; sepset.load(sys.argv[1])", path]))
        table.add(extension, *(figure(cost[0]) for cost in costs), *(figure(cost[1]) for cost in costs))
    return table


def _chain(size: int) -> ss.Network:
    rows = np.random.default_rng(0).dirichlet([1, 1], (size, 2))
    links = {f"V{index}": ss.Table(["yes", "no"], rows[index], [f"V{index - 1}"]) for index in range(1, size)}
    return ss.Network({"V0": ss.Table(["yes", "no"], rows[0, 0]), **links})
