"""Reading a request's body within the stated limits, whatever length it claims."""

from collections.abc import AsyncIterator
from pathlib import Path

from starlette.requests import Request

from sepset.workbench.calls import extension_of
from sepset.workbench.refusals import OversizeError, RequestError

MAX_UPLOAD = 256 * 2**20
MAX_ARGUMENTS = 32 * 2**20


async def read_arguments(request: Request) -> bytes:
    return b"".join([chunk async for chunk in _chunks(request, MAX_ARGUMENTS, "request")])


async def receive_file(request: Request, name: str, folder: Path) -> Path:
    """Write the body to a file in `folder`. Of the browser's `name`, only a plain extension is used."""
    path = folder / f"upload{extension_of(name)}"
    with path.open("wb") as file:
        async for chunk in _chunks(request, MAX_UPLOAD, "file"):
            file.write(chunk)
    return path


async def _chunks(request: Request, limit: int, what: str) -> AsyncIterator[bytes]:
    oversize = OversizeError(f"This {what} is larger than the workbench's limit of {limit / 2**20:,.4g} MiB.")
    if request.headers.get("content-encoding", "identity") != "identity":
        raise RequestError("A request may not be compressed. A file that ends in .gz can be sent as it is.")
    if int(request.headers.get("content-length", 0)) > limit:
        raise oversize
    received = 0
    async for chunk in request.stream():
        if (received := received + len(chunk)) > limit:
            raise oversize
        yield chunk
