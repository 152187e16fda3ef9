"""The web application: the page, its files, and one address for every action."""

import asyncio
import tempfile
import threading
from concurrent.futures import Future
from pathlib import Path
from typing import Any
from urllib.parse import quote

from starlette.applications import Starlette
from starlette.requests import ClientDisconnect, Request
from starlette.responses import HTMLResponse, PlainTextResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp

from sepset.runtime.abandoning import Abandoned, abandoned_when
from sepset.workbench import uploads
from sepset.workbench.assets import STATIC, TYPES, asset_files, style_sheet
from sepset.workbench.calls import Call, Download
from sepset.workbench.dispatch import Reply, dispatch, dispatch_once, refusal
from sepset.workbench.guards import Guards
from sepset.workbench.refusals import StaleError, explained
from sepset.workbench.wire import decoded_arguments
from sepset.workbench.workspace import Workspace

# The address of a file holds the token, which is new at every start. So no upgrade meets an old file in the cache.
CACHED = {"Cache-Control": "private, max-age=86400, immutable"}


def application(workspace: Workspace, token: str, port: int) -> ASGIApp:
    """Return the application for a server on this port of the loopback address."""
    files = asset_files()

    async def page(_: Request) -> Response:
        text = (STATIC / "index.html").read_text("utf-8")
        return HTMLResponse(text.replace("{static}", f"/static/{token}").replace("{limit}", str(uploads.MAX_UPLOAD)))

    async def asset(request: Request) -> Response:
        if (name := request.path_params["name"]) == "style.css":
            return Response(style_sheet(), headers=CACHED, media_type="text/css")
        if name not in files:
            return PlainTextResponse("There is no such file.", 404)
        return Response(files[name].read_bytes(), headers=CACHED, media_type=TYPES[files[name].suffix])

    async def act(request: Request) -> Response:
        try:
            return _response(await _replied(workspace, request))
        except (ClientDisconnect, Abandoned, asyncio.CancelledError):  # The page has left, or the server is stopping.
            return Response(status_code=503)
        except Exception as error:
            return _response(refusal(explained(error)))

    routes = [
        Route("/", page),
        Route("/static/{token}/{name:path}", asset),
        Route("/api/{action}", act, methods=["POST"]),
    ]
    return Guards(Starlette(routes=routes), token, port)


async def _replied(workspace: Workspace, request: Request) -> Reply:
    """The body holds the arguments; or else a file, and then they are in the address."""
    query = request.query_params
    digits = query.get("revision", "")[:18]
    revision = int(digits) if digits.isdecimal() else None
    if not (file_name := query.get("file")):
        arguments = decoded_arguments(await uploads.read_arguments(request))
        return await _dispatched(request, Call(workspace, query.get("document"), revision), arguments)
    arguments = decoded_arguments(query.get("arguments", ""))
    with tempfile.TemporaryDirectory() as folder:
        path = await uploads.receive_file(request, file_name, Path(folder))
        return await _dispatched(request, Call(workspace, query.get("document"), revision, path, file_name), arguments)


async def _dispatched(request: Request, call: Call, arguments: dict[str, Any]) -> Reply:
    """A mere question is given up when the page hangs up. A change is made even then, so a reload loses none."""
    query, unwanted = request.query_params, threading.Event()
    reply: Future[Reply] = Future()

    async def watch() -> None:
        while (await request.receive())["type"] != "http.disconnect":
            pass
        unwanted.set()

    def run() -> Reply:
        asked = request.path_params["action"], call, arguments, query.get("shape")
        if "ticket" not in query:
            return dispatch(*asked)
        return dispatch_once(query["ticket"], *asked)[0] or refusal(StaleError())

    def work() -> None:
        if reply.set_running_or_notify_cancel():
            try:
                with abandoned_when(unwanted.is_set):
                    reply.set_result(run())
            except BaseException as error:
                reply.set_exception(error)

    threading.Thread(target=work, daemon=True).start()  # A pool would make Ctrl-C wait for it.
    watcher = asyncio.create_task(watch()) if "question" in query else None
    try:
        return await asyncio.wrap_future(reply)
    finally:
        unwanted.set()
        if watcher:
            watcher.cancel()


def _response(reply: Reply) -> Response:
    if not isinstance(reply.body, Download):
        return Response(reply.body, reply.status, media_type="application/json")
    name = quote(reply.body.name, safe="", errors="replace")
    headers = {"Content-Disposition": f"attachment; filename*=UTF-8''{name}"}
    return Response(reply.body.data, headers=headers, media_type="application/octet-stream")
