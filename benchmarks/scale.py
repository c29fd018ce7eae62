"""The cost of a turn with a million history rows and a long backlog, against an empty store.

A process that only takes webhooks queues the jobs, and then a worker starts on them. A turn's cost
is the CPU of both, and of the database's server, over the last webhooks and the first turns.
"""

import argparse
import asyncio
import secrets
from collections.abc import Sequence

import uvloop

from benchmarks.bots.work import answer, question
from benchmarks.harness import (
    DATABASES,
    Server,
    Store,
    allow_many_sockets,
    cpu_seconds,
    new_store,
    print_table,
    progress,
    scratch,
    until,
)
from benchmarks.load import PATIENCE, Load, Probe, connect, mock_platforms
from channels_core.history import Entry
from channels_core.store import codec, history, open_database

TURNS_PER_CHAT = 10
MARGIN = 400
"""Jobs before and after the measured ones, so that the worker is warm and never runs short."""
_BATCH = 5000


async def fill(store: Store, rows: int) -> None:
    """Chats with a past: each has its history, and a dedupe key for each message."""
    turn = (Entry("user", question(0)), Entry("assistant", answer(question(0))))
    body, db = codec.dump(turn, history.Entries, lean=True), open_database(store.url)
    chats = rows // TURNS_PER_CHAT
    async with db.connect():
        for start in range(0, chats, _BATCH):
            ids = [{"id": "c" + secrets.token_hex(10)} for _ in range(min(_BATCH, chats - start))]
            async with db.transaction() as tx:
                for sql in (
                    "INSERT INTO conversations (id, person, created_at) VALUES (:id, :id, :now)",
                    "INSERT INTO aliases (name, conversation) VALUES (:id, :id)",
                ):
                    await tx.execute_many(sql, ids)
        for position in range(1, TURNS_PER_CHAT + 1):
            async with db.transaction() as tx:
                await tx.execute(
                    f"""INSERT INTO history (conversation, position, body, at)
                    SELECT id, {position * len(body)}, :body, :now FROM conversations""",
                    body=body,
                )
                await tx.execute(
                    f"""INSERT INTO seen (key, at)
                    SELECT substr(id, 2) || '{position}', :now FROM conversations"""
                )
        ((stored,),) = await db.execute("SELECT count(*) FROM history")
        assert stored == chats * TURNS_PER_CHAT
        # Or the server would do this while it is being measured.
        for chore in ("VACUUM ANALYZE", "CHECKPOINT") if store.pid else ():
            await db.execute(chore)


async def post_all(load: Load, probes: Sequence[Probe]) -> None:
    for start in range(0, len(probes), _BATCH):
        async with asyncio.timeout(PATIENCE):
            await asyncio.gather(*map(load.post, probes[start : start + _BATCH]))


async def measure(store: Store, jobs: int, turns: int) -> dict[str, float]:
    with scratch() as folder:
        async with mock_platforms() as mock:
            settings = {**mock.settings, "JOB": "whole", "DATABASE": store.url}
            probes = mock.prepare("telegram", jobs, chats=jobs)
            async with (
                Server("ours", {**settings, "WEB_ONLY": "1"}, folder) as web,
                connect([web.port], "/webhooks/telegram", 16) as load,
            ):
                await post_all(load, probes[:-turns])
                before = cpu_seconds(web.pid, store.pid)
                await post_all(load, probes[-turns:])
                intake = (cpu_seconds(web.pid, store.pid) - before) / turns
                web_memory = web.peak_megabytes
            async with Server("ours", settings, folder) as worker:
                await until(lambda: len(mock.answered) >= MARGIN)
                done, before = len(mock.answered), cpu_seconds(worker.pid, store.pid)
                await until(lambda: len(mock.answered) >= min(done + turns, jobs), PATIENCE)
                work = (cpu_seconds(worker.pid, store.pid) - before) / (len(mock.answered) - done)
                worker_memory = worker.peak_megabytes
    for probe in mock.answered:
        probe.check()
    return {
        "Webhook CPU ms": 1000 * intake,
        "Worker CPU ms": 1000 * work,
        "Turn CPU ms": 1000 * (intake + work),
        "Web peak MB": web_memory,
        "Worker peak MB": worker_memory,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--database", choices=DATABASES, action="append", help="default: both")
    parser.add_argument("--history", type=int, default=1_000_000, help="rows")
    parser.add_argument("--backlog", type=int, default=50_000, help="jobs")
    parser.add_argument("--turns", type=int, default=3000, help="how many are measured")
    options = parser.parse_args()
    allow_many_sockets()
    fewest, table = options.turns + 2 * MARGIN, []
    for kind in options.database or DATABASES:
        empty = None
        for rows, jobs in ((0, fewest), (options.history, max(options.backlog, fewest))):
            progress(f"{kind}: {rows:,} rows, {jobs:,} jobs")
            with new_store(kind) as store:
                uvloop.run(fill(store, rows))
                figures = uvloop.run(measure(store, jobs, options.turns))
            empty = empty or figures["Turn CPU ms"]
            figures["Times the empty store"] = figures["Turn CPU ms"] / empty
            table.append({"Database": kind, "History rows": rows, "Jobs": jobs, **figures})
    print_table("A turn in a large store", table)


if __name__ == "__main__":
    main()
