"""Running the playground in a process that is replaced whenever the code changes."""

import asyncio
import signal
import sys
import webbrowser
from dataclasses import dataclass, replace
from pathlib import Path

import watchfiles

from channels_core.cli.locating import locate
from channels_core.cli.sockets import listen


@dataclass(frozen=True, slots=True)
class Session:
    target: str
    port: int
    model: str | None = None
    user: str | None = None
    suggestions: tuple[str, ...] = ()
    """First messages that an empty phone offers."""


def watch(session: Session, *, browser: bool = True) -> None:
    locate(session.target)
    with listen("127.0.0.1", session.port) as listener:
        port = listener.getsockname()[1]
    opening = [browser and sys.stdout.isatty()]

    def changed(changes: set[tuple[watchfiles.Change, str]]) -> None:
        opening[0] = False
        print(f"{Path(min(changes)[1]).name} changed. Reloading.", flush=True)

    watchfiles.run_process(
        Path.cwd(),
        target=_run,
        args=(replace(session, port=port), opening),
        callback=changed,
        watch_filter=watchfiles.PythonFilter(extra_extensions=(".env", ".md")),
        ignore_permission_denied=True,
        sigint_timeout=3,
    )


def _run(session: Session, opening: list[bool]) -> None:
    # Ctrl-C reaches both processes, and the parent then passes it on. Once is enough.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    from channels_core.cli.playground.server import playground

    async def until_stopped() -> None:
        stopping, loop = asyncio.Event(), asyncio.get_running_loop()
        signal.signal(signal.SIGINT, lambda *_: loop.call_soon_threadsafe(stopping.set))
        async with playground(session) as url:
            print(f"The playground is at {url}. Ctrl-C stops it.", flush=True)
            if opening[0]:
                loop.run_in_executor(None, webbrowser.open, url)
            await stopping.wait()

    asyncio.run(until_stopped())
