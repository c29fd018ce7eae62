"""The long-running commands: the web server and the worker."""

import asyncio
import logging
import signal
import socket
from pathlib import Path

import uvicorn

from channels_core.cli.project import Project
from channels_core.cli.signals import caught
from channels_core.cli.sockets import listen

logger = logging.getLogger(__name__)


def serve(project: Project, *, host: str, port: int, record: Path | None) -> None:
    _start_logging()
    project.bot.runtime.configure(record=record or project.config.record)
    asyncio.run(_check(project))
    with listen(host, port) as listener:
        _announce(project, listener)
        # No access log: Meta's handshake has the verify token in its query.
        config = uvicorn.Config(project.app, lifespan="on", access_log=False, log_config=None)
        server = uvicorn.Server(config)
        server.run([listener])
    if not server.started:
        raise SystemExit(1)


async def work(project: Project) -> None:
    _start_logging()
    project.bot.runtime.configure(worker=True)
    with caught(signal.SIGINT, signal.SIGTERM) as stopping:
        # The app's own lifespan first, since tools may need it, and it may leave the bot's out.
        async with project.app.router.lifespan_context(project.app), project.bot:
            logger.info("The worker is running")
            await stopping.wait()
            logger.info("Finishing the work under way")


async def _check(project: Project) -> None:
    """A server would report a missing setting as a traceback."""
    async with project.bot.runtime.accounts.connect():
        pass
    if project.config.worker:
        project.check_agent()
    async with project.bot.runtime.store():
        pass


def _announce(project: Project, listener: socket.socket) -> None:
    host, port = listener.getsockname()[:2]
    for name, channel in project.config.channels.items():
        route = f"http://{host}:{port}{project.route(name)}"
        logger.info("%s: %s", name, "polling" if getattr(channel, "polling", False) else route)
    if project.has_desk:
        logger.info("The desk: http://%s:%s%s", host, port, project.app.url_path_for("desk_page"))


def _start_logging() -> None:
    """Does nothing to the handlers of an app that has set its own."""
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    if not (ours := logging.getLogger("channels_core")).level:
        ours.setLevel(logging.INFO)
