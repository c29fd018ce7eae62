"""What the benchmarks share: bots in processes of their own, databases, and tables."""

import asyncio
import os
import re
import resource
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from importlib.metadata import entry_points
from pathlib import Path
from typing import Self

import psutil

from channels_core.channel import ApiChannel
from channels_core.testing import Simulator
from tests.postgres import Postgres, free_port

ROOT = Path(__file__).parent.parent
CHANNELS = ("telegram", "whatsapp")
INSTALLED = entry_points(group="agent_channels.channels")
DATABASES = ("sqlite", "postgresql")
_ENVIRONMENT = {
    "PYTHONDONTWRITEBYTECODE": "",  # Or each start would compile every library again.
    "AGNO_TELEMETRY": "false",
    "DO_NOT_TRACK": "1",
    "PYDANTIC_AI_NO_BANNER": "1",
    "NO_PROXY": "127.0.0.1",
}


def simulators(names: Iterable[str] = CHANNELS) -> dict[str, Simulator]:
    return {name: INSTALLED[name].load()().simulator() for name in names}


def platform_settings(telegram_url: str, whatsapp_url: str) -> dict[str, str]:
    """The environment that gives a bot the simulators' credentials, and points it at these URLs."""
    urls = zip(simulators().values(), (telegram_url, whatsapp_url), strict=True)
    return settings_of(*(platform.channel_at(url) for platform, url in urls))


def settings_of(*channels: ApiChannel) -> dict[str, str]:
    """The environment in which channels with no arguments have the settings of these."""
    return {
        setting.variable: getattr(channel, name) or ""
        for channel in channels
        for name, setting in channel.SETTINGS.items()
    }


def user(number: int) -> str:
    """An id that every platform takes for a person."""
    return str(15550000000 + number)


class Server:
    """A module of `benchmarks.bots` in a process: under uvicorn, unless it has its own server."""

    def __init__(
        self,
        bot: str,
        settings: Mapping[str, str],
        folder: Path,
        *,
        python: str | Path = sys.executable,
        workers: int = 1,
        own_server: bool = False,
    ) -> None:
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.log = folder / f"{bot}-{self.port}.log"
        self._ready = False
        self._workers = workers
        options = f"--host 127.0.0.1 --port {self.port} --workers {workers} --no-access-log"
        command = f"uvicorn benchmarks.bots.{bot}:app {options} --timeout-keep-alive 600"
        if own_server:
            command = f"benchmarks.bots.{bot} {self.port}"
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                [python, "-um", *command.split()],
                cwd=ROOT,
                env={**os.environ, **_ENVIRONMENT, **settings},
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        self.pid = self.process.pid

    async def __aenter__(self) -> Self:
        try:
            await until(lambda: self.ready or not self.alive)
            if not self.alive:
                raise RuntimeError(f"The bot did not start:\n{self.log.read_text()}")
        except BaseException:
            self.kill()
            raise
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.stop()

    @property
    def alive(self) -> bool:
        return self.process.poll() is None

    @property
    def ready(self) -> bool:
        if not self._ready:
            log = self.log.read_text().lower()
            started = self._workers == 1 or log.count("startup complete") >= self._workers
            self._ready = started and "running on" in log
        return self._ready and self.alive

    @property
    def peak_megabytes(self) -> float:
        (kilobytes,) = re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{self.pid}/status").read_text())
        return int(kilobytes) / 1024

    async def stop(self) -> None:
        """SIGTERM, as a deploy would send."""
        self.process.terminate()
        try:
            await until(lambda: not self.alive, 20)
        finally:
            self.kill()

    def kill(self) -> None:
        if self.alive:
            os.killpg(self.pid, signal.SIGKILL)
            self.process.wait()


@dataclass(frozen=True, slots=True)
class Store:
    url: str
    pid: int | None = None
    """Of the database's server, if it has one."""


@contextmanager
def new_store(kind: str) -> Iterator[Store]:
    """An empty database that syncs its commits."""
    if kind == "sqlite":
        with scratch() as folder:
            yield Store(f"sqlite:///{folder}/bot.db")
    else:
        with Postgres(fsync=True) as server:
            yield Store(server.new_database(), server.pid)


@contextmanager
def scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="agent-channels-bench-") as folder:
        yield Path(folder)


def cpu_seconds(*pids: int | None) -> float:
    """Used so far by these processes and their children, living or not."""
    total = 0.0
    for parent in map(psutil.Process, filter(None, pids)):
        for process in (parent, *parent.children(recursive=True)):
            with suppress(psutil.NoSuchProcess):
                total += sum(process.cpu_times()[:4])
    return total


def allow_many_sockets() -> None:
    """For this process, and those that it starts."""
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))


async def until(condition: Callable[[], object], seconds: float = 60) -> None:
    async with asyncio.timeout(seconds):
        while not condition():
            await asyncio.sleep(0.01)


def percentile(values: Sequence[float], share: float) -> float:
    return sorted(values)[min(int(len(values) * share), len(values) - 1)]


def print_table(title: str, rows: Iterable[Mapping[str, object]]) -> None:
    """As Markdown. The keys are the columns."""
    rows = list(rows)
    columns = list(dict.fromkeys(column for row in rows for column in row))
    lines = [columns, ["---"] * len(columns)]
    lines += [[_cell(row.get(column, "")) for column in columns] for row in rows]
    print(f"\n### {title}\n", *(f"| {' | '.join(line)} |" for line in lines), sep="\n", flush=True)


def progress(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:,.{0 if value >= 100 else 1 if value >= 10 else 2}f}"
    return f"{value:,}" if isinstance(value, int) else str(value)
