import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect

import sepset as ss
from sepset.runtime.progress import progress
from sepset.workbench import calls
from sepset.workbench.beliefs import beliefs_of
from sepset.workbench.snapshots import Snapshot
from sepset.workbench.views import explore
from tests.support.workbench import Api, Refused, serving

PATIENCE = 120


@pytest.fixture
def slow(monkeypatch):
    """Posteriors and the action `slow.change` report progress, like the library, until they are let go."""
    events = SimpleNamespace(started=threading.Event(), ended=threading.Event(), let_go=threading.Event())

    def wait():
        events.started.set()
        try:
            with progress("Waiting") as advance:
                while not events.let_go.wait(0.01):
                    advance(1)
        finally:
            events.ended.set()

    def change(call):
        wait()
        call.commit(call.model.without("xray"), "Edit")
        events.changed.set()

    events.changed = threading.Event()
    monkeypatch.setattr(explore, "beliefs_of", lambda snapshot: wait() or beliefs_of(snapshot))
    monkeypatch.setitem(calls.ACTIONS, "slow.change", change)
    yield events
    events.let_go.set()


@contextmanager
def hanging_up(api, action, query=""):
    """Send a request, and close the connection at the end of the block."""
    server = api.server
    address = f"/api/{action}?token={server.token}&document={api.id}&revision={api.revision}{query}"
    with socket.create_connection(("127.0.0.1", server.port)) as connection:
        connection.sendall(f"POST {address} HTTP/1.1\r\nHost: 127.0.0.1:{server.port}\r\n\r\n".encode())
        yield


def test_a_question_is_given_up_when_the_page_hangs_up(api, slow):
    api.open(ss.examples.asia())
    with hanging_up(api, "explore.beliefs", "&question="):
        assert slow.started.wait(PATIENCE)
    assert slow.ended.wait(PATIENCE)


def test_a_change_is_made_although_the_page_hangs_up(api, slow):
    api.open(ss.examples.asia())
    with hanging_up(api, "slow.change"):
        assert slow.started.wait(PATIENCE)
    api("documents.state")  # By its reply the server has seen the other connection close.
    assert not slow.ended.wait(0.1)
    slow.let_go.set()
    assert slow.changed.wait(PATIENCE)
    assert "xray" not in api.model


def test_slow_work_ends_with_the_server_and_without_a_traceback(state_folder, slow, capsys, caplog):
    with ThreadPoolExecutor(1) as pool, serving(state_folder) as server:
        (api := Api(server)).open(ss.examples.asia())
        reply = pool.submit(api.http.post, "/api/explore.beliefs", params={"document": api.id})
        assert slow.started.wait(PATIENCE)
    assert slow.ended.wait(PATIENCE)
    assert reply.result().status_code == 503
    assert (capsys.readouterr().err, caplog.text) == ("", "")


def test_a_slow_case_holds_up_no_other():
    started, let_go, asia = threading.Event(), threading.Event(), ss.examples.asia()
    with ThreadPoolExecutor(2) as pool:
        stuck = Snapshot(SimpleNamespace(given=lambda *_, **__: (started.set(), let_go.wait())))
        vars(stuck)["plain"] = stuck.model
        pool.submit(lambda: stuck.case)
        try:
            assert started.wait(PATIENCE)
            assert pool.submit(lambda: Snapshot(asia).case).result(30).model is asia
        finally:
            let_go.set()


def test_findings_do_not_wait_for_slow_posteriors_but_are_still_checked(api, slow, monkeypatch):
    monkeypatch.setattr(explore, "PROMPT_SECONDS", 0)
    api.open(ss.examples.asia())
    assert api("explore.observe", variable="lung", kind="state", value="yes") == {"beliefs": None}
    with pytest.raises(Refused, match="cannot hold together"):
        api("explore.observe", variable="either", kind="state", value="no")
    assert api.snapshot.findings == {"lung": "yes"}
    assert api("explore.clear", variables=["lung"]) == {"beliefs": None}


def test_the_page_dims_old_bars_and_takes_clicks_while_an_answer_is_slow(bench, slow, monkeypatch):
    monkeypatch.setattr(explore, "PROMPT_SECONDS", 0)
    slow.let_go.set()
    bench.open(ss.examples.asia())
    slow.let_go.clear()
    for name in ("smoke", "dysp"):
        bench.state(name, "yes").click()
        expect(bench.node(name)).to_contain_text("seen")
    expect(bench.state("lung", "yes")).to_have_css("opacity", "0.3")
    slow.let_go.set()
    assert bench.belief("lung", "yes") == pytest.approx(0.148334, rel=1e-5)
    expect(bench.state("lung", "yes")).to_have_css("opacity", "1")
