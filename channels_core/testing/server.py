"""A real HTTP server for the length of a `with` block."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

import uvicorn
from starlette.types import ASGIApp, Receive, Scope, Send


@asynccontextmanager
async def serve(app: ASGIApp, *, port: int = 0) -> AsyncIterator[str]:
    """Run `app` and its lifespan on a loopback port, and give its origin."""
    failure: Exception | None = None

    async def watched(scope: Scope, receive: Receive, send: Send) -> None:
        nonlocal failure
        try:
            await app(scope, receive, send)
        except Exception as error:
            failure = error  # uvicorn only logs it.
            raise

    config = uvicorn.Config(
        watched,
        host="127.0.0.1",
        port=port,
        log_config=None,
        access_log=False,  # Telegram's URLs hold the token.
        proxy_headers=False,
        ws="none",
        backlog=4096,
        timeout_keep_alive=3600,  # An idle close that meets a send would look like a fault.
    )
    config.load()
    # Server.serve() would take over the signals, and sleeps on its way in and out.
    server = uvicorn.Server(config)
    server.lifespan = config.lifespan_class(config)
    logging.getLogger("uvicorn.error").addFilter(_not_a_cut_connection)
    try:
        await server.startup()
    except SystemExit:
        raise RuntimeError(f"The server did not start. {failure or 'See the log.'}") from failure
    (listener,) = server.servers
    try:
        yield f"http://127.0.0.1:{listener.sockets[0].getsockname()[1]}"
    finally:
        await stop_listening(listener)
        for connection in list(server.server_state.connections):
            connection.transport.abort()
        await asyncio.sleep(0)
        if server.server_state.tasks:
            _, stuck = await asyncio.wait(server.server_state.tasks, timeout=1)
            for task in stuck:
                task.cancel()
        await server.lifespan.shutdown()


async def stop_listening(listener: asyncio.Server) -> None:
    """Close it once each connection that it has accepted has reached its protocol.

    That takes asyncio three turns of the loop, and closing sooner leaves the socket open for good.
    """
    with suppress(NotImplementedError):  # Windows' loop has no readers.
        for each in listener.sockets:
            asyncio.get_running_loop().remove_reader(each.fileno())
    for _ in range(3):
        await asyncio.sleep(0)
    listener.close()


def _not_a_cut_connection(record: logging.LogRecord) -> bool:
    """A simulator leaves a response unfinished on purpose."""
    return "without completing response" not in str(record.msg)
