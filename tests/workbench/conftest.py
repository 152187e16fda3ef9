import math
import os

import pytest

from tests.support.reuse import LastingServer, Tabs, lasting_context
from tests.support.workbench import Api, browser_path, running


@pytest.fixture(autouse=True)
def state_folder(tmp_path, monkeypatch):
    """No test may touch the user's own work."""
    monkeypatch.setenv("SEPSET_STATE", str(folder := tmp_path / "state"))
    return folder


@pytest.fixture(scope="package")
def lasting_server():
    with running(LastingServer()) as server:
        yield server


@pytest.fixture
def server(lasting_server, state_folder):
    with lasting_server.working_in(state_folder) as server:
        yield server


@pytest.fixture
def api(server, monkeypatch):
    monkeypatch.setattr("sepset.workbench.views.explore.PROMPT_SECONDS", math.inf)  # However busy the machine.
    api = Api(server)
    yield api
    api.http.close()


@pytest.fixture
def prompt_jobs(monkeypatch):
    """Do the Learn view's jobs at once and in this process, for tests that are not about a job under way."""
    from sepset.workbench.views.learn import jobs, worker

    def start(job, task):
        jobs.remember(job.folder / jobs.TASK, **task)
        job.report(state="running", started=0)
        worker.do_stages(job)

    monkeypatch.setattr(jobs.Job, "start", start)


@pytest.fixture(scope="package")
def tabs(lasting_server):
    """The browser ends with this package, since Playwright holds this thread's event loop while it runs."""
    if browser_path() is None:
        reason = "there is no Chromium on the PATH"
        pytest.fail(reason) if os.environ.get("CI") else pytest.skip(reason)
    from playwright.sync_api import expect

    expect.set_options(timeout=60_000)
    with lasting_context() as context:
        yield Tabs(context, lasting_server.blank_url)


@pytest.fixture
def new_tab(tabs, server, tmp_path):
    """Open tabs of one browser. A test fails if any of them logs an error or reaches for another origin."""
    yield lambda at=server: tabs.lend(at, tmp_path)
    assert tabs.take_back() == []


@pytest.fixture
def bench(new_tab):
    return new_tab()
