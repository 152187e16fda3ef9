import errno
import gzip
import socket
import stat

import httpx
import pytest

import sepset as ss
from sepset.workbench import uploads
from tests.support.workbench import Api, Refused, serving


@pytest.fixture
def stranger(server):
    with httpx.Client(base_url=server.origin, trust_env=False, verify=False) as client:
        yield client


def test_the_server_listens_on_loopback_only(server):
    assert server._socket.getsockname() == ("127.0.0.1", server.port)


def test_every_address_needs_the_token(server, stranger):
    def statuses(token):
        return [
            stranger.get("/", params={"token": token}).status_code,
            stranger.get(f"/static/{token or '-'}/main.js").status_code,
            stranger.post(
                "/api/documents.start", headers={"Authorization": f"Bearer {token}".strip().encode()}
            ).status_code,
        ]

    assert statuses(server.token) == [200] * 3
    for token in ("", "wrong", server.token[:-1], server.token + "x", "é"):
        assert statuses(token) == [403] * 3
    assert server.token not in stranger.get("/").text
    assert not stranger.cookies


def test_a_foreign_host_is_refused_even_with_the_token(api, server):
    for host in (f"example.test:{server.port}", f"127.0.0.1.example.test:{server.port}", "127.0.0.1", "localhost:1"):
        assert api.http.get("/", headers={"Host": host}).status_code == 403
    assert api.http.get("/", headers={"Host": f"localhost:{server.port}"}).status_code == 200


def test_a_foreign_origin_is_refused_even_with_the_token(api, server):
    for origin in ("https://example.test", "null", "", "http://127.0.0.1:1", f"https://127.0.0.1:{server.port}"):
        response = api.http.post("/api/documents.open_example", json={"name": "asia"}, headers={"Origin": origin})
        assert response.status_code == 403
        assert "access-control-allow-origin" not in response.headers
    assert server.workspace.recent() == []
    assert api.http.post("/api/documents.start", headers={"Origin": server.origin}).status_code == 200


def test_the_page_may_load_nothing_from_elsewhere_and_not_be_framed(api):
    headers = api.http.get("/").headers
    policy = dict(rule.split(" ", 1) for rule in headers["content-security-policy"].split("; "))
    assert set(policy.values()) == {"'self'", "'none'"}
    assert policy["default-src"] == policy["frame-ancestors"] == "'none'"
    assert headers["referrer-policy"] == "no-referrer"


def test_only_the_packages_files_may_be_cached_and_no_later_server_has_their_addresses(api, server, state_folder):
    def caching(method, address):
        return api.http.request(method, address).headers["cache-control"]

    static = f"/static/{server.token}"
    assert {caching("GET", f"{static}/{name}") for name in ("main.js", "style.css")} == {
        "private, max-age=86400, immutable"
    }
    assert {caching("GET", address) for address in ("/", f"{static}/none.js", "/static/wrong/main.js")} == {"no-store"}
    assert caching("POST", "/api/documents.start") == "no-store"
    with serving(state_folder) as later, (other := Api(later)).http:
        assert static in api.http.get("/").text
        assert static not in other.http.get("/").text


def test_a_page_that_reaches_for_another_origin_would_fail_its_test(bench, server):
    other = server.blank_url.replace("127.0.0.1", "localhost")
    bench.visit()
    with bench.page.expect_event("console"):
        bench.page.evaluate("address => fetch(address).catch(() => {})", other)
    assert other in bench.faults[0]
    bench.page.goto(other)
    assert f"The page went to {other}" in bench.faults
    bench.faults.clear()


def test_only_the_packages_own_files_are_served(api, server, tmp_path):
    (secret := tmp_path / "secret.js").write_text("secret")
    for path in ("..%2fapp.py", "%2e%2e/app.py", "..%5capp.py", str(secret), "..%2f" * 12 + str(secret), "%00"):
        assert api.http.get(f"/static/{server.token}/{path}").status_code == 404


def test_names_from_the_browser_never_become_paths(api, tmp_path):
    ss.save(ss.examples.asia(), model := tmp_path / "private.bif")
    for action, arguments in [("open_example", {"name": str(model)}), ("delete", {"document": "../.."})]:
        with pytest.raises(Refused, match="There is no"):
            api(f"documents.{action}", **arguments)
    target = tmp_path / "planted.bif"
    for name in (str(target), "../" * 9 + str(target)):
        assert api.http.post("/api/documents.open_file", params={"file": name}, content=model.read_bytes()).is_success
    api.open(ss.examples.asia())
    assert api("documents.save_as", name=str(target), extension="bif").startswith(b"network")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["private.bif", "state"]


@pytest.mark.parametrize("action", ["documents.load", "os.system", "..calls.action", "explore._enter", "documents"])
def test_only_declared_actions_run(api, action):
    with pytest.raises(Refused, match="There is no action"):
        api(action)


def test_an_upload_past_the_limit_is_refused_however_it_is_sent(api, monkeypatch):
    monkeypatch.setattr(uploads, "MAX_UPLOAD", 2**20)
    for body in (b" " * (2**20 + 1), (b" " * 2**16 for _ in range(17))):  # The second is chunked, and has no length.
        response = api.http.post("/api/documents.open_file?file=a.bif", content=body)
        assert response.status_code == 413
        assert "limit of 1 MiB" in response.json()["error"]["message"]


def test_a_claimed_length_is_refused_before_any_of_the_body_comes(server):
    head = f"POST /api/documents.new?token={server.token} HTTP/1.1\r\nHost: 127.0.0.1:{server.port}\r\n"
    with socket.create_connection(("127.0.0.1", server.port), timeout=30) as connection:
        connection.sendall(f"{head}Content-Length: {2**40}\r\n\r\n".encode())
        assert connection.recv(12) == b"HTTP/1.1 413"


def test_compressed_bombs_are_refused(api, tmp_path):
    (bomb := tmp_path / "my bomb.bif.gz").write_bytes(gzip.compress(b" " * 2**25))
    with pytest.raises(Refused, match=r"^my bomb\.bif\.gz: The file unpacks to more than the limit"):
        api("documents.open_file", file=bomb)
    response = api.http.post("/api/documents.new", content=bomb.read_bytes(), headers={"Content-Encoding": "gzip"})
    assert "may not be compressed" in response.json()["error"]["message"]


@pytest.mark.parametrize(
    "body",
    [
        b"[]",
        b"{",
        b"\xff",
        pytest.param(b"[" * 100_000, id="deep"),
        b"{}",
        b'{"offsets": 1}',
        b'{"offsets": [], "call": 1}',
        b'{"offsets": [["asia", NaN, 0]]}',
        b'{"offsets": [["asia", 1e999, 0]]}',
        b'{"offsets": [["asia", 1e300, 0]]}',
        b'{"offsets": [["asia", true, 0]]}',
        b'{"offsets": [["nowhere", 1, 0]]}',
    ],
)
def test_malformed_arguments_get_a_message_and_change_nothing(api, body):
    api.open(ss.examples.asia())
    response = api.http.post("/api/documents.move", params={"document": api.id, "revision": 0}, content=body)
    assert response.status_code == 400
    assert response.json()["error"]["message"]
    api("documents.state")
    assert api.revision == 0


def test_work_is_kept_where_only_the_user_can_read_it(api, server):
    api.open(ss.examples.asia())
    kept = [server.workspace.folder, *server.workspace.folder.iterdir()]
    assert len(kept) > 1
    assert [path for path in kept if path.stat().st_mode & (stat.S_IRWXG | stat.S_IRWXO)] == []


def test_an_upload_that_finds_no_room_gets_a_message(api, monkeypatch):
    async def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(uploads, "receive_file", full)
    response = api.http.post("/api/documents.open_file?file=a.bif", content=b"network")
    assert "No space left" in response.json()["error"]["message"]
