"""What a large campaign, and a million timers that aren't due, cost the people who are chatting."""

import argparse
import asyncio
import secrets
import statistics
import time
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from itertools import count

import uvloop

from benchmarks import scale
from benchmarks.harness import (
    DATABASES,
    Store,
    allow_many_sockets,
    cpu_seconds,
    new_store,
    print_table,
    progress,
    user,
)
from benchmarks.stage import PATIENCE, Stage, stage_for
from channels_core import Template
from channels_core.history import Entry
from channels_core.messages import Part
from channels_core.store import codec, open_database
from channels_core.store.timers import Draft, Timer
from channels_core.testing import Call

SAMPLES = 60
_GAP = 0.07
"""Between replies, which keeps them within the quarter of WhatsApp's rate that is left to them."""
_TIMERS_PER_CHAT = 10
_people = count()


def arrival(stage: Stage, person: str) -> asyncio.Future[float]:
    """When the next message reaches this person."""
    future = asyncio.get_running_loop().create_future()

    def listen(call: Call) -> None:
        if call.sent and call.chat == person and not future.done():
            future.set_result(time.time())

    unsubscribe = stage.platforms["whatsapp"].subscribe(listen)
    future.add_done_callback(lambda _: unsubscribe())
    return future


async def replies(stage: Stage, enough: Callable[[int], bool]) -> float:
    """The median milliseconds from a webhook to its reply, one person after another."""
    seconds: list[float] = []
    while not enough(len(seconds)):
        answered, began = arrival(stage, person := user(next(_people))), time.time()
        await stage.say("whatsapp", person, "Hello")
        seconds.append(await asyncio.wait_for(answered, PATIENCE) - began)
        await asyncio.sleep(_GAP)
    return 1000 * statistics.median(seconds)


async def campaign(store: Store, recipients: int, think: float) -> dict[str, float]:
    """One process queues the campaign, sends it and answers."""
    async with stage_for("campaigning", store.url, think=think) as stage:
        server = await stage.start()

        async def queue() -> dict[str, float]:
            began, before = time.monotonic(), cpu_seconds(server.pid, store.pid)
            async with stage.http.post(f"{server.url}/broadcast?count={recipients}") as response:
                assert await response.json() == recipients
            cpu = cpu_seconds(server.pid, store.pid) - before
            return {"Queued in s": time.monotonic() - began, "CPU s": cpu}

        quiet = await replies(stage, lambda done: done == SAMPLES)
        queuing = asyncio.create_task(queue())
        while_queuing = await replies(stage, lambda done: done > 0 and queuing.done())
        sent, began = stage.platforms["whatsapp"].sent, time.monotonic()
        before = len(sent)
        while_sending = await replies(stage, lambda done: done == SAMPLES)
        return {
            **await queuing,
            "Peak MB": server.peak_megabytes,
            "Sent per s": (len(sent) - before - SAMPLES) / (time.monotonic() - began),
            "Reply ms": quiet,
            "While queuing, times": while_queuing / quiet,
            "While sending, times": while_sending / quiet,
        }


async def fill(store: Store, chats: int, weeks: int) -> None:
    """Chats that each have a timer for each of the weeks to come."""
    text = "Your appointment is tomorrow at 14:00."
    timer = Timer(draft=Draft((Entry("assistant", text),), (Part({"text": text}, text),)))
    async with (db := open_database(store.url)).connect():
        async with db.transaction() as tx:
            await tx.execute_many(
                "INSERT INTO conversations (id, person, created_at) VALUES (:id, :id, :now)",
                [{"id": "c" + secrets.token_hex(10)} for _ in range(chats)],
            )
        for week in range(1, weeks + 1):
            async with db.transaction() as tx:
                await tx.execute_large(
                    f"""INSERT INTO timers
                        (conversation, state, purpose, since, due_at, mark, gist, body)
                    SELECT id, 'pending', 'service', :now, created_at + {week * 7 * 86400},
                        id || '{week}', :gist, :body FROM conversations""",
                    gist=timer.gist,
                    body=codec.dump(timer, lean=True),
                )
        assert (await db.execute("SELECT count(*) FROM timers"))[0][0] == chats * weeks
        for chore in ("VACUUM ANALYZE", "CHECKPOINT") if store.pid else ():
            await db.execute(chore)


async def lateness(store: Store) -> float:
    """The most milliseconds by which 20 timers, set by another process, reach the platform late."""
    async with stage_for("campaigning", store.url, think=0) as stage, stage.observer as bot:
        await stage.start()

        async def one(number: int) -> float:
            at = datetime.now(UTC) + timedelta(seconds=1 + number * 0.13)
            arrived = arrival(stage, person := user(next(_people)))
            await bot.send(f"whatsapp:{person}", Template("reminder", "en"), at=at)
            return await asyncio.wait_for(arrived, PATIENCE) - at.timestamp()

        return 1000 * max(await asyncio.gather(*map(one, range(20))))


def timers(kind: str, rows: int, turns: int) -> dict[str, float]:
    def turn_cost(store: Store) -> float:
        return uvloop.run(scale.measure(store, turns + 2 * scale.MARGIN, turns))["Turn CPU ms"]

    with new_store(kind) as store:
        uvloop.run(fill(store, rows // _TIMERS_PER_CHAT, 0))
        without = turn_cost(store)
    with new_store(kind) as store:
        uvloop.run(fill(store, rows // _TIMERS_PER_CHAT, _TIMERS_PER_CHAT))
        late, cost = uvloop.run(lateness(store)), turn_cost(store)
    return {
        "Turn CPU ms, none": without,
        "With them": cost,
        "Times": cost / without,
        "Latest ms": late,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=("campaign", "timers"))
    parser.add_argument("--database", choices=DATABASES, action="append", help="default: both")
    parser.add_argument("--recipients", type=int, default=100_000)
    parser.add_argument("--think", type=float, default=0, help="seconds that the agent takes")
    parser.add_argument("--timers", type=int, default=1_000_000)
    parser.add_argument("--turns", type=int, default=3000, help="how many are measured")
    options, table = parser.parse_args(), []
    allow_many_sockets()
    for kind in options.database or DATABASES:
        progress(f"Running on {kind}")
        if options.what == "timers":
            figures = timers(kind, options.timers, options.turns)
        else:
            with new_store(kind) as store:
                figures = uvloop.run(campaign(store, options.recipients, options.think))
        table.append({"Database": kind, **figures})
    sizes = {
        "campaign": f"A campaign of {options.recipients:,}",
        "timers": f"{options.timers:,} timers",
    }
    print_table(sizes[options.what], table)


if __name__ == "__main__":
    main()
