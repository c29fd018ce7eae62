"""The web chat: the element's size, opening a long thread, and what idle visitors cost."""

import argparse
import asyncio
import gzip
import time
from contextlib import AsyncExitStack
from statistics import median

import aiohttp
import psutil

from benchmarks.bots.work import answer, question
from benchmarks.harness import (
    DATABASES,
    Server,
    Store,
    allow_many_sockets,
    cpu_seconds,
    new_store,
    print_table,
    scratch,
)
from channels_core import Actor, Bot, Turn
from tests.surfaces.browser import chromium

LENGTHS = (50, 1000)
IDLE_SECONDS = 15
"""One whole round of the comments that keep streams open."""
DRAWN = """() => document.querySelector("agent-chat").shadowRoot?.querySelector(".user")
    && performance.now()"""


async def fixed(turn: Turn) -> str:
    return answer(turn.text)


async def fill(bot: Bot, visitors: int) -> list[str]:
    """One reader's threads, and one for each visitor. Returns the visitors' conversations."""
    for length in LENGTHS:
        for number in range(length // 2):
            run = await bot.runs.start(question(number), actor=Actor("reader"), thread=str(length))
            await bot.runs.answer(run)
    runs = [await bot.runs.start("Hi", actor=Actor(str(n)), thread="t") for n in range(visitors)]
    for run in runs:
        await bot.runs.answer(run)
    return [run.conversation for run in runs]


async def opening(url: str, rounds: int) -> dict[str, float]:
    """From the start of a navigation until the thread's messages are in the page."""
    times: dict[int, list[float]] = {length: [] for length in LENGTHS}
    async with chromium() as page:
        loaded = []
        page.on("response", lambda response: loaded.append(response))
        await page.goto(f"{url}/?thread={LENGTHS[0]}")
        await page.wait_for_function(DRAWN)
        files = [await each.body() for each in loaded if each.url.endswith((".js", ".css"))]
        for length in LENGTHS * rounds:
            await page.goto(f"{url}/?thread={length}", wait_until="commit")
            times[length].append(await (await page.wait_for_function(DRAWN)).json_value())
    short, long = (median(times[length]) for length in LENGTHS)
    return {
        "Gzipped kB": sum(len(gzip.compress(each)) for each in files) / 1000,
        "50 messages ms": short,
        "1,000 messages ms": long,
        "Ratio": long / short,
    }


async def idling(server: Server, store: Store, bot: Bot, homes: list[str]) -> dict[str, float]:
    """`bot` is in this process, so its messages reach the server only through the database."""
    process, streams = psutil.Process(server.pid), []
    memory = process.memory_info().rss
    connector, timeout = aiohttp.TCPConnector(limit=0), aiohttp.ClientTimeout()
    async with AsyncExitStack() as stack:
        session = aiohttp.ClientSession(server.url, connector=connector, timeout=timeout)
        http = await stack.enter_async_context(session)
        for number in range(len(homes)):
            request = http.get("/agent/threads/t/live?html=1", headers={"x-user": str(number)})
            streams.append((await stack.enter_async_context(request)).content)
            await streams[-1].readuntil(b"\n\n")
        before = cpu_seconds(server.pid, store.pid)
        await asyncio.sleep(IDLE_SECONDS)
        cpu = (cpu_seconds(server.pid, store.pid) - before) / IDLE_SECONDS
        connections = _connections(process, store)
        delays = []
        for home, stream in list(zip(homes, streams, strict=True))[:9]:
            await asyncio.sleep(0.137 * len(delays))  # Out of step with the server's looks.
            began = time.perf_counter()
            await bot.send(home, "From staff", staff=True)
            await stream.readuntil(b"From staff")
            delays.append(time.perf_counter() - began)
        return {
            "Visitors": len(homes),
            "Database connections": connections,
            "kB a visitor": (process.memory_info().rss - memory) / 1000 / len(homes),
            "% of a core": 100 * cpu,
            "Staff's reply ms": 1000 * median(delays),
        }


def _connections(process: psutil.Process, store: Store) -> int:
    if not store.pid:
        return sum(each.path.endswith(".db") for each in process.open_files())
    # Every socket of the server's that isn't a visitor's or its own listener leads to PostgreSQL.
    listening = {e.laddr.port for e in process.net_connections() if e.status == "LISTEN"}
    return sum(each.laddr.port not in listening for each in process.net_connections())


async def measure(store: Store, visitors: int, rounds: int) -> dict[str, float]:
    with scratch() as folder:
        async with Bot(fixed, database=store.url) as bot:
            homes = await fill(bot, visitors)
            async with Server("web", {"DATABASE": store.url}, folder) as server:
                return await opening(server.url, rounds) | await idling(server, store, bot, homes)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--database", choices=DATABASES, action="append", help="default: both")
    parser.add_argument("--visitors", type=int, default=2000)
    parser.add_argument("--rounds", type=int, default=15)
    options = parser.parse_args()
    allow_many_sockets()
    rows = []
    for kind in options.database or DATABASES:
        with new_store(kind) as store:
            figures = asyncio.run(measure(store, options.visitors, options.rounds))
            rows.append({"Database": kind, **figures})
    print_table("Web chat", rows)


if __name__ == "__main__":
    main()
