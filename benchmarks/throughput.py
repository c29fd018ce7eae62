"""Times us and our peers against one loopback mock: interleaved, and the median of the rounds.

The peers are installed from `peers.txt` into `benchmarks/.venv`.
"""

import argparse
import asyncio
import os
import platform
import pstats
import signal
import subprocess
import sys
from collections.abc import AsyncIterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from statistics import median

import uvloop

from benchmarks.harness import (
    CHANNELS,
    Server,
    Store,
    allow_many_sockets,
    cpu_seconds,
    new_store,
    percentile,
    print_table,
    progress,
    scratch,
)
from benchmarks.load import Mock, connect, mock_platforms

HERE = Path(__file__).parent
PEERS_PYTHON = HERE / ".venv/bin/python"
WARM_UP = 50
ROUND_SECONDS = 12
"""A slow contender is given no new messages after this long."""

Figures = dict[str, float]


@dataclass(frozen=True, slots=True)
class Contender:
    name: str
    bot: str
    channel: str
    database: str = "sqlite"
    processes: int = 1
    path: str = ""
    """What it adds to the webhook's path."""
    own_server: bool = False

    @property
    def peer(self) -> bool:
        return self.bot != "ours"


@dataclass(frozen=True, slots=True)
class Row:
    title: str
    job: str
    others: tuple[Contender, ...] = ()
    in_flight: int | None = 16
    """None for every message at once."""
    rate: int | None = None
    """Messages a second, in place of a number in flight."""
    latency: float = 0
    settings: Mapping[str, str] = field(default_factory=dict)


US = tuple(Contender("agent-channels", "ours", channel) for channel in CHANNELS)
AIOGRAM = Contender("aiogram", "peer_aiogram", "telegram", own_server=True)
ROWS = {
    "whole": Row(
        "The whole job: stub model, 3 tools, history; 16 in flight",
        "whole",
        (
            Contender("agno, SQLite history", "peer_agno", "telegram", path="/webhook"),
            replace(AIOGRAM, name="aiogram + pydantic-ai, no history"),
        ),
    ),
    "latency": Row(
        "A fixed answer, 200 in flight, 50 ms API latency",
        "fixed",
        (
            Contender("python-telegram-bot", "peer_ptb", "telegram"),
            Contender("pywa", "peer_pywa", "whatsapp"),
        ),
        in_flight=200,
        latency=0.05,
    ),
    "fixed": Row(
        "A fixed answer, 16 in flight",
        "fixed",
        (AIOGRAM, *(Contender("chat-sdk", "peer_chat_sdk", channel) for channel in CHANNELS)),
    ),
    "ack": Row("The whole job at 200 messages a second", "whole", in_flight=200, rate=200),
    "crowd": Row(
        "A chat for each message, all at once, each waiting 5 s on its model",
        "whole",
        in_flight=None,
        settings={"MODEL_SECONDS": "5", "TURNS": "100000"},
    ),
    "postgres": Row(
        "The whole job on PostgreSQL, 16 in flight",
        "whole",
        tuple(
            Contender(f"agent-channels, PostgreSQL, {name}", "ours", channel, "postgresql", number)
            for number, name in ((1, "1 process"), (2, "2 processes"))
            for channel in CHANNELS
        ),
    ),
}


@dataclass(frozen=True, slots=True)
class Entrant:
    """A contender that is running."""

    contender: Contender
    servers: list[Server]
    store: Store
    mock: Mock
    rounds: list[Figures] = field(default_factory=list)

    async def run(self, row: Row, messages: int) -> Figures:
        channel, pids = self.contender.channel, [server.pid for server in self.servers]
        in_flight = min(row.in_flight or messages, messages)
        probes = self.mock.prepare(channel, messages, chats=max(in_flight, messages // 10))
        ports, path = [s.port for s in self.servers], f"/webhooks/{channel}{self.contender.path}"
        async with connect(ports, path, in_flight) as load:
            cpu, database_cpu = cpu_seconds(*pids), cpu_seconds(self.store.pid)
            calls = self.mock.calls
            if row.rate:
                await load.pace(row.rate, probes)
            else:
                await load.keep(in_flight, probes, ROUND_SECONDS)
            await asyncio.sleep(0.1)  # What a bot does after its last reply counts too.
            cpu, database_cpu = cpu_seconds(*pids) - cpu, cpu_seconds(self.store.pid) - database_cpu
        probes = [probe for probe in probes if probe.posted]
        for probe in probes:
            probe.check()
        seconds = max(probe.answered for probe in probes) - probes[0].posted
        replies = [1000 * (probe.answered - probe.posted) for probe in probes]
        acks = [1000 * (probe.acknowledged - probe.posted) for probe in probes]
        figures = {
            "Messages/s": len(probes) / seconds,
            "CPU ms/message": 1000 * cpu / len(probes),
            "Reply p50 ms": percentile(replies, 0.5),
            "Reply p99 ms": percentile(replies, 0.99),
            "Ack p50 ms": percentile(acks, 0.5),
            "Ack p99 ms": percentile(acks, 0.99),
            "Peak MB": sum(server.peak_megabytes for server in self.servers),
            "API calls/message": (self.mock.calls - calls) / len(probes),
        }
        if not row.in_flight:
            figures["All answered in s"] = seconds
        if database_cpu:
            figures["Database CPU ms/message"] = 1000 * database_cpu / len(probes)
            figures["Ceiling, messages/s per database core"] = len(probes) / database_cpu
        return figures

    def summary(self) -> dict[str, object]:
        medians = {key: median(each[key] for each in self.rounds) for key in self.rounds[0]}
        return {"Bot": self.contender.name, "Channel": self.contender.channel, **medians}


@asynccontextmanager
async def enter(contender: Contender, row: Row, profile: Path | None) -> AsyncIterator[Entrant]:
    """Start a contender and warm it up. Its log is shown if anything goes wrong."""
    async with AsyncExitStack() as stack:
        folder = stack.enter_context(scratch())
        store = stack.enter_context(new_store(contender.database))
        mock = await stack.enter_async_context(mock_platforms(row.latency))
        settings = {**mock.settings, **row.settings, "JOB": row.job, "DATABASE": store.url}
        entrant = Entrant(contender, [], store, mock)
        for _ in range(contender.processes):
            server = Server(
                contender.bot,
                settings | ({"PROFILE": str(profile)} if profile else {}),
                folder,
                python=PEERS_PYTHON if contender.peer else sys.executable,
                own_server=contender.own_server,
            )
            entrant.servers.append(await stack.enter_async_context(server))
        try:
            await entrant.run(row, WARM_UP)
            if profile:
                os.kill(server.pid, signal.SIGUSR1)
            yield entrant
        except Exception as error:
            error.add_note(f"The log of {contender.name}:\n{server.log.read_text()[-2000:]}")
            raise


async def measure(row: Row, options: argparse.Namespace) -> None:
    contenders = [
        each
        for each in (*US, *row.others)
        if options.channel in (None, each.channel) and not (each.peer and options.only_us)
    ]
    if options.profile:  # The last is the row's own subject, such as PostgreSQL.
        contenders = [each for each in contenders if each.processes == 1][-1:]
    async with AsyncExitStack() as stack:
        entrants = [
            await stack.enter_async_context(enter(each, row, options.profile))
            for each in contenders
        ]
        for _ in range(options.rounds):
            for entrant in entrants:
                entrant.rounds.append(figures := await entrant.run(row, options.messages))
                name = f"{entrant.contender.name} on {entrant.contender.channel}"
                progress(f"{name} (pid {entrant.servers[0].pid}): {figures['Messages/s']:.0f}/s")
    print_table(row.title, (entrant.summary() for entrant in entrants))
    if options.profile:
        pstats.Stats(str(options.profile)).sort_stats("tottime").print_stats(30)


def install_peers() -> None:
    uv = [sys.executable, "-m", "uv", "--quiet"]
    if not PEERS_PYTHON.exists():
        subprocess.run([*uv, "venv", "-p", sys.executable, str(HERE / ".venv")], check=True)
    pins = ["--compile-bytecode", "-r", str(HERE / "peers.txt")]
    subprocess.run([*uv, "pip", "install", "-p", str(PEERS_PYTHON), *pins], check=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--row", choices=ROWS, action="append", help="default: all")
    parser.add_argument("--channel", choices=CHANNELS, help="default: both")
    parser.add_argument("--only-us", action="store_true", help="install and run no peer")
    parser.add_argument("--messages", type=int, default=2000, help="in each round")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument(
        "--profile",
        type=lambda name: Path(name).resolve(),
        metavar="FILE",
        help="run one process of ours under cProfile, once it is warm",
    )
    options = parser.parse_args()
    options.only_us |= bool(options.profile)
    rows = [ROWS[name] for name in options.row or ROWS]
    if not options.only_us and any(each.peer for row in rows for each in row.others):
        install_peers()
    allow_many_sockets()
    print(
        f"Python {platform.python_version()}, {os.cpu_count()} cores; "
        f"median of {options.rounds} rounds of {options.messages:,} messages."
    )
    for row in rows:
        uvloop.run(measure(row, options))


if __name__ == "__main__":
    main()
