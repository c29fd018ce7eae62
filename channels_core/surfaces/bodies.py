"""Reading a request's body: up to a limit, and only when the process has room for it."""

import weakref
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, closing
from tempfile import SpooledTemporaryFile

from anyio.lowlevel import RunVar
from fastapi import Request
from starlette.requests import ClientDisconnect

from channels_core.budget import Budget, Exhausted
from channels_core.errors import BadPayload, TooLarge, WebhookError

SMALL = 256 * 2**10
"""Bytes that stay in memory, and wait for nothing. A platform's webhook is smaller."""
IN_MEMORY = 16 * 2**20
"""Of the larger bodies that are being handled. Parsing one makes several copies."""
PATIENCE = 30

_budget = RunVar[Budget]("bodies")


class Busy(WebhookError):
    """There is no room for a large body now."""

    status = 503


class Spool:
    """Bytes that may have to wait. Past `SMALL`, they do so in a file that has no name."""

    def __init__(self) -> None:
        self._file = SpooledTemporaryFile(SMALL)  # noqa: SIM115
        self.size = 0
        weakref.finalize(self, self._file.close)  # A response that is never begun closes nothing.

    def close(self) -> None:
        """Give the space back."""
        self._file.close()

    def add(self, data: bytes) -> None:
        """Append. Raises Busy if the disk takes no more."""
        try:
            self.size += self._file.write(data)
            self._file.flush()
        except OSError as error:
            raise Busy(f"There is no room for a large body: {error.strerror}.") from None

    def read(self) -> bytes:
        """All that was added."""
        self._file.seek(0)
        return self._file.read()


@asynccontextmanager
async def received(request: Request, limit: int) -> AsyncIterator[bytes]:
    """The body, for the block that handles it. A slow upload takes no room until it is whole."""
    with closing(Spool()) as spool:
        await _receive(request, limit, spool)
        if spool.size <= SMALL:
            yield spool.read()
            return
        _budget.set(budget := _budget.get(None) or Budget(IN_MEMORY))
        try:
            async with budget.hold(spool.size, patience=PATIENCE):
                yield spool.read()
        except Exhausted:
            raise Busy("Too many large requests have come at once. Try again shortly.") from None


@asynccontextmanager
async def holding_bodies(request: Request) -> AsyncIterator[None]:
    """Around a handler that may call `read_body`."""
    async with AsyncExitStack() as request.state.agent_bodies:
        yield


async def read_body(request: Request, limit: int) -> bytes:
    """As `received`, until the handler returns."""
    held: AsyncExitStack = request.state.agent_bodies
    return await held.enter_async_context(received(request, limit))


async def _receive(request: Request, limit: int, spool: Spool) -> None:
    too_large = TooLarge(f"The body is over {limit} bytes.")
    declared = request.headers.get("content-length", "")
    if declared.isdecimal() and int(declared[:20]) > limit:
        raise too_large
    try:
        async for chunk in request.stream():
            if spool.size + len(chunk) > limit:
                raise too_large
            spool.add(chunk)
    except ClientDisconnect:
        raise BadPayload("The body was cut off.") from None
