"""What it costs the desk to list, search and open, with 100,000 conversations.

Each has a name, a number and two exchanges. They and their index of words are written straight to
the tables, except for the last few, which the desk's own code indexes. Each figure is a request to
the desk's routes over loopback: the CPU of the client, the bot and the database's server together.
"""

import argparse
import asyncio
import statistics
import time

from fastapi import FastAPI

from benchmarks.harness import DATABASES, Store, cpu_seconds, new_store, print_table, progress
from channels_core import Actor, Bot
from channels_core.history import Entry
from channels_core.messages import Chat
from channels_core.store import codec, history, open_database, search
from channels_core.surfaces import desk_router
from channels_core.testing import simulate
from channels_whatsapp import WhatsApp

_BATCH, _UNINDEXED, _LONG, _RUNS = 2500, 200, 2000, 6
_NUMBER = "CAST(15550000000 + history_from AS TEXT)"
_WORDS = [f"'w{size}x' || (history_from % {size}) || 'x'" for size in (7, 11, 50, 199, 211, 20011)]
"""SQL for a conversation's words. Each is in one conversation out of `size`."""

REQUESTS = {
    "The list": ("conversations", {}),
    "Those who wait": ("conversations", {"show": "waiting"}),
    "Those with staff": ("conversations", {"show": "paused"}),
    "A search for a name": ("conversations", {"search": "patient777"}),
    "A search for a number's end": ("conversations", {"search": "000777"}),
    "A search for a rare word": ("conversations", {"search": "w20011x5x"}),
    "A search for a word that 474 have": ("conversations", {"search": "w211x3x"}),
    "A search for a word that 503 have": ("conversations", {"search": "w199x3x"}),
    "A search for a word that 2,000 have": ("conversations", {"search": "w50x3x"}),
    "A search for two common words": ("conversations", {"search": "w7x3x w11x4x"}),
    "A search that finds nothing": ("conversations", {"search": "zebra"}),
    f"A chat of {_LONG:,} exchanges": ("conversations/c1000001", {}),
    "The counts": ("news", {}),
}


def numbers(first: int, last: int) -> str:
    return f"WITH RECURSIVE s(n) AS (SELECT {first} UNION ALL SELECT n + 1 FROM s WHERE n < {last})"


def inserts(first: int, last: int, count: int) -> list[str]:
    """Some conversations. Each one's ordinal is in `history_from`, which the desk ignores."""
    these, indexed = f"id BETWEEN 'c{10**6 + first}' AND 'c{10**6 + last}'", count - _UNINDEXED
    body = "replace(:body, 'WORDS', " + " || ' ' || ".join(_WORDS) + ")"
    ends = [f"substr({_NUMBER}, {start})" for start in range(1, 9)]
    terms = enumerate((*_WORDS, *ends, "lower(called)", "'thanks'"), 1)
    return [
        f"""{numbers(first, last)} INSERT INTO conversations (id, person, called, chat, created_at,
            active_at, waits_from, paused_until, history_from, history_to, indexed_to)
        SELECT 'c' || (1000000 + n), 'p' || n, 'Patient' || n,
            replace(:chat, 'NUMBER', CAST(15550000000 + n AS TEXT)), :now,
            :now - n * 7919 % {count}, CASE WHEN n % 500 = 0 THEN :now - n ELSE 0 END,
            CASE WHEN n % 500 = 0 THEN :now + 86400 ELSE 0 END,
            n, 2, CASE WHEN n <= {indexed} THEN 2 ELSE 0 END FROM s""",
        f"""{numbers(1, 2)} INSERT INTO history (conversation, position, body, at)
        SELECT id, n, {body}, :now FROM conversations CROSS JOIN s WHERE {these}""",
        f"""{numbers(3, _LONG)} INSERT INTO history (conversation, position, body, at)
        SELECT id, n, {body}, :now FROM conversations, s WHERE {these} AND id = 'c1000001'""",
        f"""{numbers(1, len(_WORDS) + len(ends) + 2)} INSERT INTO terms (conversation, term, at)
        SELECT id, CASE n {" ".join(f"WHEN {n} THEN {term}" for n, term in terms)} END, :now
        FROM conversations CROSS JOIN s WHERE {these} AND history_from <= {indexed}""",
    ]


async def fill(store: Store, count: int) -> float:
    """One in 500 waits for staff. Returns the CPU seconds that indexing one conversation takes."""
    db, turn = open_database(store.url), (Entry("user", "WORDS"), Entry("assistant", "Thanks"))
    chat = codec.dump(Chat("whatsapp", "1", "NUMBER", "NUMBER"))
    body = codec.dump(turn, history.Entries, lean=True)
    async with db.connect():
        for start in range(0, count, _BATCH):
            async with db.transaction() as tx:
                for sql in inserts(start + 1, min(start + _BATCH, count), count):
                    await tx.execute_large(sql, chat=chat, body=body)
        if store.pid:  # As autovacuum would.
            await db.read_large("ANALYZE")
        before = cpu(store)
        await search.catch_up(db)
        return (cpu(store) - before) / _UNINDEXED


def cpu(store: Store) -> float:
    return time.process_time() + cpu_seconds(store.pid)


async def measure(store: Store) -> list[str]:
    """Each request's mean CPU time, and its median time on the clock."""
    bot, app, found = Bot(lambda _: None, channels=[WhatsApp()]), FastAPI(), []
    app.include_router(bot.router)
    app.include_router(desk_router(bot, staff=lambda: Actor("reception")))
    async with simulate(bot, app=app, database=store.url) as site:

        async def ask(path: str, query: dict[str, str]) -> float:
            began = time.perf_counter()
            async with site.http.get(f"{site.url}/desk/api/{path}", params=query) as response:
                response.raise_for_status()
                answer = await response.json()
            assert (answer.get("conversations") == []) == (query.get("search") == "zebra"), query
            return time.perf_counter() - began

        for request in REQUESTS.values():
            await ask(*request)
            before = cpu(store)
            clock = statistics.median([await ask(*request) for _ in range(_RUNS)])
            found.append(f"{(cpu(store) - before) / _RUNS * 1000:.0f} ({clock * 1000:.0f})")
    return found


async def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--conversations", type=int, default=100_000)
    parser.add_argument("--databases", nargs="+", choices=DATABASES, default=DATABASES)
    options = parser.parse_args()
    rows = [{"Request": each} for each in (*REQUESTS, "Indexing one conversation")]
    for database in options.databases:
        with new_store(database) as store:
            progress(f"Filling {database}")
            indexing = await fill(store, options.conversations)
            progress("Measuring")
            figures = [*await measure(store), f"{indexing * 1000:.1f}"]
        for row, figure in zip(rows, figures, strict=True):
            row[database] = figure
    print_table("The desk, in milliseconds of CPU (and on the clock)", rows)


if __name__ == "__main__":
    asyncio.run(main())
