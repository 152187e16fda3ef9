"""The server, on the loopback address only."""

import errno
import os
import secrets
import socket
from typing import TYPE_CHECKING

from sepset.errors import QueryError

if TYPE_CHECKING:
    import uvicorn

    from sepset.workbench.workspace import Workspace

LOOPBACK = "127.0.0.1"


class Server:
    """Listens from the moment that it is made, so its `url` may be used at once. `run` answers until stopped."""

    def __init__(self, workspace: "Workspace", port: int = 0) -> None:
        self.workspace, self.token = workspace, secrets.token_urlsafe(32)
        self._socket = _listening(port)
        self.port: int = self._socket.getsockname()[1]
        self.origin = f"http://{LOOPBACK}:{self.port}"
        self.url = f"{self.origin}/?token={self.token}"
        self._stopping = False
        self._running: uvicorn.Server | None = None

    def run(self) -> None:
        """Answer requests until Ctrl-C, a signal to end, or `stop`."""
        import uvicorn

        from sepset.workbench.app import application

        config = uvicorn.Config(
            application(self.workspace, self.token, self.port),
            lifespan="off",
            ws="none",
            log_config=None,
            log_level="critical",  # Faults are reported where they happen, and work cut short by Ctrl-C is none.
            access_log=False,  # Addresses hold the token.
            proxy_headers=False,
            server_header=False,
            timeout_keep_alive=600,
            timeout_graceful_shutdown=1,
        )
        server = self._running = uvicorn.Server(config)
        server.should_exit = self._stopping
        try:
            server.run([self._socket])
        finally:
            self._socket.close()
            self.workspace.close()

    def stop(self) -> None:
        """Make `run` return, from another thread."""
        self._stopping = True
        if self._running is not None:
            self._running.should_exit = True


def _listening(port: int) -> socket.socket:
    if not 0 <= port < 2**16:
        raise QueryError(f"A port is a number from 1 to 65535, or 0 for any free one; {port} is not.")
    # Only a socket that is declared as TCP has its replies sent without delay by asyncio.
    listener = socket.socket(socket.AF_INET, socket.SOCK_STREAM, socket.IPPROTO_TCP)
    try:
        if os.name == "posix":  # Lets a restart take its port back. On Windows it would let others share the port.
            listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.bind((LOOPBACK, port))
        listener.listen(128)
    except OSError as error:
        listener.close()
        cause = "is in use" if error.errno == errno.EADDRINUSE else f"cannot be used ({error.strerror})"
        raise QueryError(f"Port {port} {cause}. Choose another, or let --port 0 pick a free one.") from None
    return listener
