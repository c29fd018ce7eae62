"""The time between a model's first token and the client's, over native chat and AG-UI.

Run `python benchmarks/first_token.py`. The bot is a process of its own, on a SQLite file unless
`--database` names another store. Its model's first token is the time on the machine's clock.
"""

import argparse
import asyncio
import json
import multiprocessing
import socket
import statistics
import tempfile
import time
from collections.abc import AsyncIterator

import aiohttp
import uvicorn
from fastapi import FastAPI

from channels_core import Actor, Bot, Bounds
from channels_core.surfaces import ag_ui_router, chat_router

WARM_UP = 10


async def tokens(*_: object) -> AsyncIterator[str]:
    await asyncio.sleep(0.02)
    yield f"{time.monotonic()} "
    for _ in range(5):
        await asyncio.sleep(0.005)
        yield "word "


async def visitor() -> Actor:
    return Actor("visitor")


def run_bot(listener: socket.socket, database: str) -> None:
    from pydantic_ai.models.function import FunctionModel

    app, bounds = FastAPI(), Bounds(turns_per_hour=100_000)
    bot = Bot(FunctionModel(stream_function=tokens), database=database, bounds=bounds)
    app.include_router(chat_router(bot, actor=visitor))
    app.include_router(ag_ui_router(bot, actor=visitor))
    uvicorn.Server(uvicorn.Config(app, log_level="warning")).run([listener])


async def delay(http: aiohttp.ClientSession, route: str) -> float:
    """In milliseconds."""
    thread, delays = str(time.time_ns()), []
    body: dict[str, object] = {"message": "Hello", "threadId": thread}
    if route == "ag-ui":
        message = {"id": "1", "role": "user", "content": "Hello"}
        body = {"threadId": thread, "runId": "1", "messages": [message]}
    async with http.post(f"/agent/{route}", json=body) as response:
        async for line in response.content:
            frame = json.loads(line[5:]) if line.startswith(b"data:") else {}
            if not delays and (text := frame.get("text") or frame.get("delta")):
                delays.append(time.monotonic() - float(text.split()[0]))
    return delays[0] * 1000


async def measure(origin: str, runs: int) -> None:
    async def client(route: str, times: int) -> list[float]:
        return [await delay(http, route) for _ in range(times)]

    print("| Route | Clients | Median ms | 95th percentile ms |\n|---|---|---|---|")
    async with aiohttp.ClientSession(origin, raise_for_status=True) as http:
        for route in ("chat", "ag-ui"):
            await client(route, WARM_UP)
            for clients in (1, 10):
                each = await asyncio.gather(
                    *[client(route, runs // clients) for _ in range(clients)]
                )
                cuts = statistics.quantiles([ms for delays in each for ms in delays], n=20)
                print(f"| {route} | {clients} | {cuts[9]:.1f} | {cuts[18]:.1f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=100)
    parser.add_argument("--database")
    options = parser.parse_args()
    # With the protocol named, asyncio turns Nagle's algorithm off, as on uvicorn's own sockets.
    listener = socket.socket(socket.AF_INET, socket.SOCK_STREAM, socket.IPPROTO_TCP)
    with tempfile.TemporaryDirectory() as folder, listener:
        listener.bind(("127.0.0.1", 0))
        listener.listen()
        database = options.database or f"sqlite:///{folder}/bot.db"
        bot = multiprocessing.Process(target=run_bot, args=(listener, database))
        bot.start()
        try:
            asyncio.run(measure(f"http://127.0.0.1:{listener.getsockname()[1]}", options.runs))
        finally:
            bot.terminate()
            bot.join()


if __name__ == "__main__":
    main()
