"""Fixtures for the tests, and for the examples in docstrings and documentation."""

import gc
import os
import warnings
from pathlib import Path
from typing import NamedTuple

import pytest
from hypothesis import HealthCheck, settings

from sepset.runtime.compiling import signatures
from sepset.runtime.kernels import allow_uncompiled
from sepset.runtime.threads import thread_count

SHARED = Path(os.environ.get("SEPSET_SHARED", Path(__file__).resolve().parent.parent / "shared"))

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")
allow_uncompiled(0)
gc.set_threshold(50_000)  # As the command line does.


def pytest_addoption(parser):
    parser.addoption(
        "--record-signatures", action="store_true", help="List the types that kernels get, for `sepset compile`."
    )


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers():
    """One more than the cores, since a test in a browser or on a cluster spends much of its time waiting."""
    return thread_count() + 1


@pytest.hookimpl(wrapper=True)
def pytest_collect_file(file_path):
    """Spare doctest its search of the modules that have no examples."""
    collectors = yield
    if file_path.suffix == ".py" and b">>>" not in file_path.read_bytes():
        return [collector for collector in collectors if type(collector) is pytest.Module]
    return collectors


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A worker takes a whole file, or all that share the cluster. The longest go first, so that all end together."""
    items.sort(key=lambda item: not item.nodeid.startswith(("tests/workbench/", "tests/cluster/")))
    for item in items:
        file = item.nodeid.partition("::")[0]
        item.add_marker(pytest.mark.xdist_group("cluster" if file.startswith("tests/cluster/") else file))


def pytest_collection_finish():
    gc.freeze()  # The collector need not look through the tests and their libraries again and again.


def pytest_sessionfinish(session):
    if session.config.getoption("--record-signatures") and not hasattr(session.config, "workerinput"):
        from tests.support.kernel_signatures import tidy

        tidy()


@pytest.fixture(autouse=True)
def _signatures_are_listed(request):
    yield
    calls = [call for call in signatures.unlisted if call[0].startswith("sepset.")]
    signatures.unlisted.clear()
    if calls and request.config.getoption("--record-signatures"):
        from tests.support.kernel_signatures import append

        append(calls)
    elif calls:
        message = f"{calls[0][0]} got types that `sepset compile` lacks. Run this test with --record-signatures."
        warnings.warn(message, stacklevel=1)


@pytest.fixture(scope="session")
def shared():
    """The folder of other people's networks, models and tables, which is not part of this repository."""
    if not SHARED.is_dir():
        reason = "the reference files are absent: set SEPSET_SHARED to their folder"
        pytest.fail(reason) if os.environ.get("CI") else pytest.skip(reason)
    return SHARED


@pytest.fixture(scope="session")
def reported():
    """The folder of our own small inputs, each of which shows a fault that users of other tools report."""
    return Path(__file__).resolve().parent / "tests" / "cases"


@pytest.fixture(scope="session")
def cluster():
    """A dask client whose two workers are processes on this machine."""
    from tests.support.cluster import local_cluster

    with local_cluster(2) as client:
        yield client


class Outcome(NamedTuple):
    code: int
    out: str
    err: str


@pytest.fixture
def run(capsys):
    """Run the command line in this process. Notices go to `caplog`."""
    from sepset.cli.app import main

    def run(*arguments):
        try:
            code = main([str(argument) for argument in arguments])
        except SystemExit as stop:
            code = stop.code
        return Outcome(code, *capsys.readouterr())

    return run


@pytest.fixture(autouse=True)
def _each_test_starts_afresh(request):
    allow_uncompiled(0)  # A command or a server lets small jobs run uncompiled.
    if isinstance(request.node, pytest.DoctestItem):
        request.getfixturevalue("monkeypatch").chdir(request.getfixturevalue("tmp_path"))
