import re
import signal
import socket
import subprocess
import sys
import webbrowser
from contextlib import contextmanager
from pathlib import Path
from queue import Queue
from types import SimpleNamespace

import httpx
import pytest

import sepset as ss
from sepset.workbench.launching import open_browser


@contextmanager
def command(*arguments):
    start = "import sys; from sepset.cli.app import main; sys.exit(main())"
    line = [sys.executable, "-c", start, "serve", *map(str, arguments), "--port", "0", "--no-browser"]
    with subprocess.Popen(line, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            url = process.stdout.readline().strip()
            assert re.fullmatch(r"http://127\.0\.0\.1:\d+/\?token=[\w-]{40,}", url)
            yield SimpleNamespace(url=url, origin=url.partition("/?")[0], process=process)
        finally:
            process.terminate()


def test_a_killed_server_loses_no_work_and_leaves_the_file_alone(new_tab, tmp_path):
    ss.save(ss.examples.asia(), path := tmp_path / "clinic.bif")
    original = path.read_bytes()
    with command(path) as first:
        (tab := new_tab(first)).visit()
        tab.state("smoke", "yes").click()
        tab.state("dysp", "yes").click()
        tab.settle()
        first.process.kill()
        first.process.wait()
    tab.page.close()
    with command(path) as second:
        assert second.url[-20:] != first.url[-20:]
        (tab := new_tab(second)).visit()
        assert tab.belief("lung", "yes") == pytest.approx(0.055)
        tab.page.get_by_role("button", name="Continue that work").click()
        assert tab.belief("lung", "yes") == pytest.approx(0.148334, rel=1e-5)
        tab.page.get_by_role("button", name="Undo").click()
        assert tab.belief("lung", "yes") == pytest.approx(0.1)
    assert path.read_bytes() == original


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_the_address_works_at_once_and_a_signal_ends_it_tidily(stop, state_folder):
    with command() as server:
        assert httpx.get(server.url, trust_env=False, verify=False, timeout=60).status_code == 200
        server.process.send_signal(stop)
        out, err = server.process.communicate(timeout=60)
    assert (out, "Traceback" in err) == ("", False)
    assert [path.name for path in (state_folder / "workbench").iterdir()] == ["work.sqlite3"]  # It was closed.


def test_mistakes_get_a_short_message(run, state_folder):
    with socket.create_server(("127.0.0.1", 0)) as busy:
        assert f"Port {busy.getsockname()[1]} is in use" in run("serve", "--port", busy.getsockname()[1]).err
    assert "70000 is not" in run("serve", "--port", 70_000).err
    assert "Did you mean 'asia'" in run("serve", "asai").err


def test_an_unusable_state_folder_says_how_to_choose_another(run, tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    (tmp_path / "damaged" / "workbench").mkdir(parents=True)
    (tmp_path / "damaged" / "workbench" / "work.sqlite3").write_text("no database" * 100)
    for folder, remedy in [("file", "allow writing"), ("damaged", "move its folder aside")]:
        monkeypatch.setenv("SEPSET_STATE", str(tmp_path / folder))
        outcome = run("serve")
        assert (outcome.code, outcome.out) == (1, "")
        assert "SEPSET_STATE" in outcome.err
        assert remedy in outcome.err


def test_the_browser_gets_the_token_from_a_private_file_that_soon_goes(server, monkeypatch, bench, tmp_path):
    (home := tmp_path / "home").mkdir()
    monkeypatch.setattr(Path, "home", lambda: home)
    monkeypatch.setattr(webbrowser, "open", (opened := Queue()).put)
    open_browser(server)
    address, (file,) = opened.get(timeout=60), home.iterdir()
    assert address == file.as_uri()
    assert not file.name.startswith(".")  # A browser from a snap could not read it.
    assert file.stat().st_mode & 0o077 == 0
    page = bench.page.context.new_page()
    page.goto(address)
    page.get_by_role("heading", name="Examples").wait_for()
    assert not file.exists()


def test_without_a_home_folder_no_browser_is_started(server, monkeypatch, tmp_path, caplog):
    monkeypatch.setattr(Path, "home", lambda: tmp_path / "nowhere")
    monkeypatch.setattr(webbrowser, "open", pytest.fail)
    open_browser(server)
    assert "Open the address yourself" in caplog.text
