"""Who may talk to the server: only this user's own page, on this machine."""

import secrets

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from sepset.runtime.http import foreign_header, own_hosts

HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


class Guards:
    """Refuses any request with a foreign Host or Origin, or without the token.

    The token stops other users and programs here. It is never a cookie, because browsers send those to every port of a
    host.
    """

    def __init__(self, app: ASGIApp, token: str, port: int) -> None:
        self._app, self._token = app, token.encode()
        self._hosts = own_hosts(port)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(HEADERS)
                headers.setdefault("Cache-Control", "no-store")
            await send(message)

        objection = self._objection(HTTPConnection(scope))
        app = self._app if objection is None else PlainTextResponse(objection, 403)
        await app(scope, receive, send_with_headers)

    def _objection(self, request: HTTPConnection) -> str | None:
        foreign = foreign_header(request.headers, self._hosts)
        if foreign == "Host":
            return "The workbench answers only at the address that `sepset serve` printed."
        if foreign == "Origin":
            return "The workbench takes no requests from other sites."
        if not secrets.compare_digest(_token_in(request).encode(errors="replace"), self._token):
            return (
                "This address lacks the token of the running workbench. "
                "Open the whole address that `sepset serve` printed; your work is listed there."
            )
        return None


def _token_in(request: HTTPConnection) -> str:
    """The page has it in its address, its scripts in their path, and their calls in a header."""
    path: str = request.scope["path"]
    if path.startswith("/static/"):
        return path.split("/")[2]
    return request.headers.get("authorization", "").removeprefix("Bearer ") or request.query_params.get("token", "")
