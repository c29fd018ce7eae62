"""How long the desk takes to list, search and open, with 100,000 conversations.

Each has a name, a number and a few exchanges, written straight to the tables. The desk's own code
then indexes them, and each figure is a request to its routes over loopback.
"""

import argparse
import asyncio
import random
import statistics
import time
from itertools import accumulate

from fastapi import FastAPI

from benchmarks.harness import DATABASES, new_store, print_table, progress
from channels_core import Actor, Bot
from channels_core.history import Entry
from channels_core.messages import Chat
from channels_core.store import codec, history, open_database, search
from channels_core.surfaces import desk_router
from channels_core.testing import simulate
from channels_whatsapp import WhatsApp

WORDS = [f"w{n}x" for n in range(20_000)]
_ODDS = list(accumulate(1 / rank for rank in range(1, len(WORDS) + 1)))
_BATCH, _EXCHANGES, _LONG, _RUNS = 5000, 2, 2000, 9

REQUESTS = {
    "The list": ("conversations", {}),
    "Those who wait": ("conversations", {"show": "waiting"}),
    "Those with staff": ("conversations", {"show": "paused"}),
    "A search for a name": ("conversations", {"search": "patient777"}),
    "A search for a number's end": ("conversations", {"search": "000777"}),
    "A search for a rare word": ("conversations", {"search": "w15000x"}),
    "A search for a word that 2% have": ("conversations", {"search": "w40x"}),
    "A search for two common words": ("conversations", {"search": "w3x w9x"}),
    "A search that finds nothing": ("conversations", {"search": "zebra"}),
    f"A chat of {_LONG:,} exchanges": ("conversations/c0", {}),
    "The counts": ("news", {}),
}


async def fill(url: str, count: int) -> float:
    """One in 500 waits for staff. Returns the seconds that indexing them all took."""
    chance, db, now = random.Random(0), open_database(url), time.time()

    def exchange(id: str, position: int) -> dict[str, object]:
        said = (" ".join(chance.choices(WORDS, cum_weights=_ODDS, k=k)) for k in (2, 3))
        entries = tuple(map(Entry, ("user", "assistant"), said))
        body = codec.dump(entries, history.Entries, lean=True)
        return {"id": id, "position": position, "body": body}

    async with db.connect():
        for start in range(0, count, _BATCH):
            chats, exchanges = [], []
            for n in range(start, min(start + _BATCH, count)):
                number, size = f"1555{n:07}", _EXCHANGES if n else _LONG
                at = now - chance.uniform(0, 90 * 86400)
                chats.append(
                    {
                        "id": f"c{n}",
                        "name": f"Patient{n}",
                        "chat": codec.dump(Chat("whatsapp", "1", number, number)),
                        "at": at,
                        "waits": 0.0 if n % 500 else at,
                        "paused": 0.0 if n % 500 else now + 86400,
                        "size": size,
                    }
                )
                exchanges += [exchange(f"c{n}", position + 1) for position in range(size)]
            async with db.transaction() as tx:
                await tx.execute_many(
                    """INSERT INTO conversations (id, person, called, chat, created_at, active_at,
                        waits_from, paused_until, history_to)
                    VALUES (:id, :id, :name, :chat, :at, :at, :waits, :paused, :size)""",
                    chats,
                )
                await tx.execute_many(
                    """INSERT INTO history (conversation, position, body, at)
                    VALUES (:id, :position, :body, :now)""",
                    exchanges,
                )
        began = time.monotonic()
        await search.catch_up(db)
        took = time.monotonic() - began
        if url.startswith("postgres"):  # As its own autovacuum would within a minute.
            await db.execute("ANALYZE")
        return took


async def measure(url: str) -> list[str]:
    """The median and the slowest of each request, in milliseconds."""
    bot, app, found = Bot(lambda _: None, channels=[WhatsApp()]), FastAPI(), []
    app.include_router(bot.router)
    app.include_router(desk_router(bot, staff=lambda: Actor("reception")))
    async with simulate(bot, app=app, database=url) as site:
        for path, query in REQUESTS.values():
            times = []
            for _ in range(_RUNS + 1):
                began = time.perf_counter()
                async with site.http.get(f"{site.url}/desk/api/{path}", params=query) as response:
                    response.raise_for_status()
                    await response.read()
                times.append((time.perf_counter() - began) * 1000)
            found.append(f"{statistics.median(times[1:]):.0f} ({max(times[1:]):.0f})")
    return found


async def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--conversations", type=int, default=100_000)
    parser.add_argument("--databases", nargs="+", choices=DATABASES, default=DATABASES)
    options = parser.parse_args()
    rows = [{"Request": each} for each in (*REQUESTS, "Indexing them all, once")]
    for database in options.databases:
        with new_store(database) as store:
            progress(f"Filling {database}")
            indexing = await fill(store.url, options.conversations)
            figures = [*await measure(store.url), f"{indexing:.0f} s"]
        for row, figure in zip(rows, figures, strict=True):
            row[database] = figure
    print_table("The desk, in milliseconds: the median, and the slowest", rows)


if __name__ == "__main__":
    asyncio.run(main())
