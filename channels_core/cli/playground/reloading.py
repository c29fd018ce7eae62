"""Running the playground in a process that is replaced whenever the code changes."""

import asyncio
import logging
import os
import signal
import sys
import threading
import webbrowser
from dataclasses import replace
from pathlib import Path

import watchfiles

from channels_core.cli.locating import locate
from channels_core.cli.playground.options import Options
from channels_core.cli.signals import caught
from channels_core.cli.sockets import listen


def watch(options: Options, *, browser: bool = True) -> None:
    locate(options.target)
    with listen("127.0.0.1", options.port) as listener:
        port = listener.getsockname()[1]
    # With no desktop, a text browser would take over the terminal.
    desktop = sys.platform != "linux" or bool({"DISPLAY", "WAYLAND_DISPLAY"} & os.environ.keys())
    opening = [browser and desktop and sys.stdout.isatty()]  # A list, for `changed` to turn off.

    def changed(changes: set[tuple[watchfiles.Change, str]]) -> None:
        opening[0] = False
        print(f"{Path(min(changes)[1]).name} changed. Reloading.", flush=True)

    logging.getLogger("watchfiles").setLevel(logging.ERROR)  # It warns of Ctrl-C.
    watchfiles.run_process(
        Path.cwd(),
        target=_run,
        args=(replace(options, port=port), opening),
        callback=changed,
        watch_filter=watchfiles.PythonFilter(extra_extensions=(".env", ".md")),
        ignore_permission_denied=True,
        sigint_timeout=3,
    )


def _run(options: Options, opening: list[bool]) -> None:
    # A second save or Ctrl-C during the imports ends this process without a traceback.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    from channels_core.cli.playground.server import playground

    async def until_stopped() -> None:
        with caught(signal.SIGINT) as stopping:
            async with playground(options) as url:
                print(f"The playground is at {url}. Ctrl-C stops it.", flush=True)
                if opening[0]:
                    threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()
                await stopping.wait()

    asyncio.run(until_stopped())
