"""A saved conversation: webhook bodies, each with a note of what a body can't say by itself."""

import asyncio
import json
import re
from collections import Counter
from collections.abc import Awaitable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial
from typing import Literal, Protocol

from pydantic import BaseModel, ConfigDict, Field

from channels_core.agents import Turn
from channels_core.bot import Bot
from channels_core.catalog.sheet import Sheet
from channels_core.channel import Channel, Forms
from channels_core.errors import ConfigError
from channels_core.messages import OURS, Chat, File, Inbound, Message, Part
from channels_core.runtime import intake
from channels_core.testing.replaying import described
from channels_core.testing.simulator import Body, Sent, Simulator
from channels_core.texts import Texts

KEY = "playground"
"""The key of a body's note. A line with no other key only lets time pass."""

_PROPOSAL = re.compile(rf"(?:{OURS}yes:|{OURS}no:|#)([2-9a-z]{{8}})\b")


class Note(BaseModel):
    """When and where a body was sent, and what it refers to."""

    model_config = ConfigDict(extra="forbid", ser_json_bytes="base64", val_json_bytes="base64")

    at: int = Field(ge=0, lt=10**11)
    """By the bot's clock, in seconds since 1970."""
    channel: str = ""
    timing: Literal["after", "with", "during"] = "after"
    """After the answer to the body before, in one burst with that body, or during its turn."""
    ids: dict[str, str] = {}
    """Those of `made_up` that the body holds."""
    files: dict[str, File] = {}


Step = tuple[Note, Body]


def line(note: Note, body: Body) -> str:
    """A step, as a line of a fixture."""
    noted = note.model_dump(mode="json", exclude_defaults=True)
    return json.dumps({**body, KEY: noted}, ensure_ascii=False) + "\n"


def step(body: Body) -> Step:
    """What `line` was given. Raises ValidationError."""
    rest = {key: value for key, value in body.items() if key != KEY}
    return Note.model_validate_json(json.dumps(body[KEY])), rest


def made_up(sent: Iterable[Sent]) -> dict[str, str]:
    """The ids that differ from run to run, under names that don't, such as a chat's second card."""
    names: dict[tuple[str, str], str] = {}
    counts: Counter[str] = Counter()
    for each in sent:
        words = " ".join([each.text, *(option.value for option in each.options)])
        found = [("proposal", id) for id in _PROPOSAL.findall(words)]
        for kind, id in [*found, ("buttons", each.id)] if each.options or each.form else found:
            if (series := f"{each.channel} {each.chat} {kind}", id) not in names:
                counts[series] += 1
                names[series, id] = f"{series} {counts[series]}"
    return {name: id for (_, id), name in names.items()}


@contextmanager
def publishing_forms(channels: Iterable[Channel]) -> Iterator[None]:
    """A simulated account is new at each start, so a form is published as it is first asked."""

    async def offer(channel: Forms, to: Chat | None, sheet: Sheet, texts: Texts) -> Part | None:
        with suppress(ConfigError):
            await channel.publish_form(sheet)
        return await type(channel).offer_form(channel, to, sheet, texts)

    having = [each for each in channels if isinstance(each, Forms)]
    for each in having:
        vars(each)["offer_form"] = partial(offer, each)
    try:
        yield
    finally:
        for each in having:
            del vars(each)["offer_form"]


class _Phone(Protocol):
    platform: Simulator
    channel: Channel
    tenant: str | None

    def note(self, *said: str) -> None: ...
    async def post(self, body: Body) -> None: ...


class _Simulation(Protocol):
    bot: Bot
    sent: list[Sent]

    @property
    def phones(self) -> Mapping[str, _Phone]: ...
    @property
    def now(self) -> datetime: ...
    def advance(self, time: timedelta) -> Awaitable[object]: ...
    async def settle(self) -> object: ...
    async def restart(self) -> None: ...


async def read(platform: Simulator, channel: Channel, body: Body) -> Sequence[Inbound]:
    """What the channel makes of a body."""
    return await channel.receive(platform.signed(body))


class Player:
    """Plays steps with the timing that they had, however fast the agent is this time."""

    def __init__(self, simulation: _Simulation) -> None:
        self._simulation, self._runtime = simulation, simulation.bot.runtime
        self._before = len(simulation.sent)
        self._holding = False
        self._held: list[asyncio.Event] = []
        self._begun = asyncio.Event()

    async def play(self, steps: Sequence[Step], *, restart: bool) -> list[Sent]:
        """Returns what the bot sent."""
        simulation, hooks = self._simulation, self._runtime.config.hooks
        bursts: list[list[Step]] = []
        for each in steps:
            if not (bursts and each[0].timing == "with"):
                bursts.append([])
            bursts[-1].append(each)
        offset = simulation.now.timestamp() - steps[0][0].at
        overtaken = [burst[0][0].timing == "during" for burst in bursts[1:]] + [False]
        with (
            self._runtime.configured(
                hooks=replace(hooks, before_turn=(self._hold, *hooks.before_turn))
            ),
            publishing_forms(phone.channel for phone in simulation.phones.values()),
        ):
            for burst, holding in zip(bursts, overtaken, strict=True):
                note, body = burst[0]
                if note.timing != "during":
                    if restart and body and burst is not bursts[0]:
                        await simulation.restart()
                    wait = max(note.at + offset - simulation.now.timestamp(), 0)
                    await simulation.advance(timedelta(seconds=wait))
                earlier, self._held, self._holding = self._held, [], holding
                self._begun.clear()
                try:
                    await self._send(burst)
                finally:
                    for turn in earlier:
                        turn.set()
                await self._until_held_or_idle()
        return simulation.sent[self._before :]

    async def _hold(self, turn: Turn) -> None:
        """Keep a turn from answering until the message that overtook it has been sent."""
        if self._holding and turn.messages:
            self._held.append(released := asyncio.Event())
            self._holding, deliveries = False, self._simulation.bot.conversations.deliveries
            # That message may be a tap on the answer before.
            while "pending" in [each.status for each in await deliveries(turn.conversation)]:
                await asyncio.sleep(0.01)
            self._begun.set()
            await released.wait()

    async def _until_held_or_idle(self) -> None:
        waits = [asyncio.ensure_future(w) for w in (self._simulation.settle(), self._begun.wait())]
        done, left = await asyncio.wait(waits, return_when=asyncio.FIRST_COMPLETED)
        for each in left:
            each.cancel()
        await asyncio.wait(waits)
        for each in done:
            each.result()

    async def _send(self, burst: Sequence[Step]) -> None:
        if not burst[0][1]:
            return
        phone = self._simulation.phones[burst[0][0].channel]
        bodies = [self._fitted(phone.platform, note, body) for note, body in burst]
        events = [e for body in bodies for e in await read(phone.platform, phone.channel, body)]
        phone.note(*map(described, events))
        if bodies[1:]:  # In one transaction, or a turn could begin with only the first.
            theirs = [
                replace(each, chat=replace(each.chat, tenant=phone.tenant))
                for each in events
                if isinstance(each, Message)
            ]
            await intake.accept(self._runtime, phone.channel, theirs)
        else:
            await phone.post(bodies[0])

    def _fitted(self, platform: Simulator, note: Note, body: Body) -> Body:
        """With this run's ids, and sent now."""
        platform.hold(note.files)
        ours = made_up(self._simulation.sent[self._before :])
        swaps = {old: ours[name] for name, old in note.ids.items() if name in ours}
        # The clock may have ticked between the note and the body.
        swaps |= dict.fromkeys((f"{note.at}", f"{note.at + 1}"), f"{int(platform.clock())}")
        olds = "|".join(map(re.escape, swaps))
        fitted: Body = json.loads(re.sub(rf"\b({olds})\b", lambda m: swaps[m[0]], json.dumps(body)))
        return fitted
