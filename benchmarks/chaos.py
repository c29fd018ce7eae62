"""Kills workers at random under load and platform faults, then checks every guarantee.

The seed fixes the messages, the duplicates, the kills and the rolls for faults. How they interleave
is up to the machine.
"""

import argparse
import asyncio
import random
import re
import sys
import time
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import cycle, pairwise

import uvloop

from benchmarks.harness import (
    CHANNELS,
    DATABASES,
    INSTALLED,
    new_store,
    print_table,
    progress,
    until,
    user,
)
from benchmarks.stage import Stage, stage_for
from benchmarks.verdict import DELAYED, UNKNOWN, Chat
from channels_core import Template
from channels_core.errors import NotFound
from channels_core.output import has_templates
from channels_core.testing import Body, Call, Fault

WORKERS = 3
TWICE = 0.2
VERBS = {"say": 60, "remind": 10, "find": 15, "refund": 10, "long": 5}
FAULTS: dict[Fault, float] = {429: 0.03, 500: 0.03, "drop": 0.03}
CHECKS = {
    "Lost": "lost",
    "Out of order": "out_of_order",
    "Actions run twice": "run_twice",
    "Repeats beyond the unconfirmed": "unexplained",
}


@dataclass(frozen=True, slots=True)
class Plan:
    seed: int = 1
    messages: int = 2000
    chats: int = 100
    seconds: float = 60
    """Over which the messages are written and the workers killed."""
    kills: int = 15
    campaigns: int = 10
    """Each goes to every chat that it can reach, and is begun twice."""
    outage: int = 30
    """Seconds for which the model refuses every call."""
    work_seconds: float = 0.3
    lease: float | None = None
    channels: Sequence[str] = CHANNELS


@dataclass(frozen=True, slots=True)
class Note:
    """A line of the bot's ledger."""

    event: str
    name: str
    pid: int
    at: float


@dataclass(frozen=True, slots=True)
class Result:
    faults: dict[str, list[str]]
    """What each check found."""
    figures: dict[str, float]


def ledger(stage: Stage, *events: str) -> list[Note]:
    (path := stage.folder / "ledger").touch()
    lines = map(str.split, path.read_text().splitlines())
    return [
        Note(kind, name, int(pid), float(at)) for kind, name, pid, at in lines if kind in events
    ]


class _Run:
    def __init__(self, stage: Stage, plan: Plan) -> None:
        self._stage, self._plan = stage, plan
        self._chats = [*zip(cycle(plan.channels), map(user, range(plan.chats)))]
        self._wrote: dict[str, list[str]] = {person: [] for _, person in self._chats}
        self._heard: set[str] = set()
        self._offered: dict[int, list[tuple[str, str]]] = {}
        self._killed: dict[int, float] = {}
        self._cards: set[str] = set()
        self._twice = 0
        self._posts: set[asyncio.Task[None]] = set()

    async def play(self) -> None:
        stage, plan = self._stage, self._plan
        await asyncio.gather(*(stage.start() for _ in range(WORKERS)))
        for name, platform in stage.platforms.items():
            platform.chaos(FAULTS, seed=self._dice(name).getrandbits(32))
            platform.subscribe(self._approve)
            if hasattr(platform, "echo_of"):
                platform.subscribe(self._echo)
        writers = map(self._write, range(plan.chats))
        await asyncio.gather(self._kill(), self._fail_model(), self._broadcast(), *writers)
        with suppress(TimeoutError):  # The checks will say what is missing.
            await stage.settle()
            while self._posts:
                posts, self._posts = self._posts, set()
                await asyncio.gather(*posts)
                await stage.settle()

    async def judge(self) -> Result:
        stage = self._stage
        effects = Counter(note.name for note in ledger(stage, "refund"))
        async with stage.observer:
            chats = [await self._chat(channel, person, effects) for channel, person in self._chats]
        calls = [call for platform in stage.platforms.values() for call in platform.requests]
        takeovers = self._after_kills("claim", "takeover")
        figures = {
            "Messages": sum(len(chat.wrote) for chat in chats),
            "Timers set": sum(text.startswith("remind") for chat in chats for text in chat.wrote),
            "Campaign messages": sum(len(chat.started) for chat in chats),
            "Webhooks delivered twice": self._twice,
            "Webhooks redelivered after a failure": stage.redeliveries,
            "Kills": len(self._killed),
            **{f"Sends that met {f}": sum(call.fault == f for call in calls) for f in FAULTS},
            "Model calls refused": len(ledger(stage, "refused")),
            "Told that an answer will follow": sum(DELAYED in chat.got for chat in chats),
            "Actions approved": len(self._cards),
            "Actions run": len(effects),
            "Told that an outcome is unknown": sum(chat.got.count(UNKNOWN) for chat in chats),
            "Repeats": sum(chat.repeats.total() for chat in chats),
            "Sends left unconfirmed": sum(len(chat.unconfirmed) for chat in chats),
            "Jobs taken over": len(takeovers),
            "Longest takeover, s": max(takeovers, default=0),
            # Longer if the worker that took over was killed too, or had other suspects to run.
            "Longest until a turn ran again, s": max(self._after_kills("turn"), default=0),
        }
        faults = {
            title: [fault for chat in chats for fault in getattr(chat, check)]
            for title, check in CHECKS.items()
        }
        return Result(faults, figures)

    def _dice(self, purpose: object) -> random.Random:
        return random.Random(f"{self._plan.seed} {purpose}")

    async def _write(self, chat: int) -> None:
        """One person's messages. Each is acknowledged before the next is posted."""
        plan, dice, start = self._plan, self._dice(chat), time.monotonic()
        channel, person = self._chats[chat]
        numbers = range(chat, plan.messages, plan.chats)
        times = sorted(dice.uniform(0, plan.seconds) for _ in numbers)
        for number, at in zip(numbers, times, strict=True):
            await asyncio.sleep(start + at - time.monotonic())
            (verb,) = dice.choices(list(VERBS), list(VERBS.values()))
            self._wrote[person].append(text := f"{verb} m{number}")
            body = self._stage.platforms[channel].message(text, user=person)
            await self._deliver(channel, body, dice)
            self._heard.add(person)

    def _echo(self, call: Call) -> None:
        """Post a send back as it is answered. A bot that took it for staff would fall silent."""
        if sent := call.sent:
            body = self._stage.platforms[sent.channel].echo_of(sent)
            delivery = self._deliver(sent.channel, body, self._dice(sent.id))
            self._posts.add(asyncio.create_task(delivery))

    def _approve(self, call: Call) -> None:
        if not (card := call.sent or call.edited) or card.text in self._cards:
            return
        platform = self._stage.platforms[card.channel]
        typed = () if card.options else re.findall(r"yes #\w{8}", card.text)
        answers = {e: platform.message(e, user=card.chat) for e in typed if e not in self._cards}
        if card.options:
            answers = {card.text: platform.tap(card, "Approve")}
        for name, answer in answers.items():
            self._cards.add(name)
            delivery = self._deliver(card.channel, answer, self._dice(name))
            self._posts.add(asyncio.create_task(delivery))

    async def _deliver(self, channel: str, body: Body, dice: random.Random) -> None:
        async def again(after: float) -> None:
            await asyncio.sleep(after)
            await self._stage.deliver(channel, body)

        if dice.random() < TWICE:  # Half of these race with the original.
            self._twice += 1
            after = dice.choice([0, dice.uniform(0, self._plan.seconds / 4)])
            self._posts.add(asyncio.create_task(again(after)))
        await self._stage.deliver(channel, body)

    async def _kill(self) -> None:
        stage, plan, dice, start = self._stage, self._plan, self._dice("kills"), time.monotonic()
        for at in sorted(dice.uniform(0.1, 1) * plan.seconds for _ in range(plan.kills)):
            await asyncio.sleep(start + at - time.monotonic())
            await until(lambda: stage.ready[1:])  # One is left to take over.
            victim = (ready := stage.ready)[int(dice.random() * len(ready))]
            victim.kill()
            self._killed[victim.pid] = time.time()
            stage.spawn()

    async def _broadcast(self) -> None:
        plan = self._plan
        async with self._stage.observer as bot:
            for number in sorted([*range(plan.campaigns)] * 2):
                await asyncio.sleep(plan.seconds / plan.campaigns / 2)
                offer = Template("offer", "en", [f"m{number}"], text="Offer {{1}}.")
                chats = self._offered.setdefault(number, [*filter(self._reachable, self._chats)])
                await bot.broadcast(f"m{number}", [(":".join(each), offer) for each in chats])

    def _reachable(self, chat: tuple[str, str]) -> bool:
        """Some platforms take nothing for a person who has yet to write."""
        channel = self._stage.observer.runtime.config.channels[chat[0]]
        return chat[1] in self._heard or not channel.limits.window or has_templates(channel)

    async def _fail_model(self) -> None:
        await asyncio.sleep(self._plan.seconds / 4)
        (flag := self._stage.folder / "outage").touch()
        await asyncio.sleep(self._plan.outage)
        flag.unlink()

    async def _chat(self, channel: str, person: str, effects: Counter[str]) -> Chat:
        deliveries = []
        with suppress(NotFound):
            deliveries = await self._stage.observer.conversations.deliveries(f"{channel}:{person}")
        return Chat(
            wrote=self._wrote[person],
            got=[sent.text for sent in self._stage.sent(channel, person)],
            effects=effects,
            started=[f"Offer m{n}" for n, to in self._offered.items() if (channel, person) in to],
            unconfirmed=[each.text for each in deliveries for _ in range(each.unconfirmed)],
        )

    def _after_kills(self, *events: str) -> list[float]:
        """Seconds from each kill until the last of `events` came to what the victim had begun."""
        notes = sorted(ledger(self._stage, *events), key=lambda note: (note.name, note.at))
        return [
            second.at - self._killed[first.pid]
            for first, second in pairwise(notes)
            if (first.name, events[-1]) == (second.name, second.event)
            and self._killed.get(first.pid, second.at) < second.at
        ]


async def run(database: str, plan: Plan) -> Result:
    lease = {"lease": plan.lease} if plan.lease else {}
    options = {"channels": plan.channels, "work_seconds": plan.work_seconds, **lease}
    async with stage_for("chaotic", database, **options) as stage:
        await (chaos := _Run(stage, plan)).play()
        result = await chaos.judge()
        # A guarantee can hold over a crash or an unhandled error, but either is a fault.
        troubled = [server for server in stage.servers if "Traceback" in server.log.read_text()]
        result.faults["Processes that logged a traceback"] = [s.log.read_text() for s in troubled]
        return result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--database", choices=DATABASES, action="append", help="default: both")
    plan = Plan()
    parser.add_argument("--channels", choices=INSTALLED.names, nargs="+", default=plan.channels)
    for name in ("seed", "messages", "chats", "seconds", "kills", "campaigns", "outage"):
        parser.add_argument(f"--{name}", type=int, default=getattr(plan, name))
    options = vars(parser.parse_args())
    databases, plan = options.pop("database") or DATABASES, replace(plan, **options)
    columns, failed = {}, False
    for kind in databases:
        progress(f"Running on {kind}")
        with new_store(kind) as store:
            result = uvloop.run(run(store.url, plan))
        columns[kind] = {title: len(each) for title, each in result.faults.items()} | result.figures
        for title, found in result.faults.items():
            if found:
                failed = True
                progress(f"{title}: {'; '.join(found[:20])}")
    rows = (
        {"": title, **{kind: column[title] for kind, column in columns.items()}}
        for title in columns[databases[0]]
    )
    print_table(f"Chaos: {WORKERS} workers, {plan.chats} chats, seed {plan.seed}", rows)
    sys.exit(failed)


if __name__ == "__main__":
    main()
