"""The one door: webhooks, polling and replay all store their events here."""

import re
from collections.abc import Sequence
from operator import attrgetter
from typing import assert_never

from channels_core import telemetry
from channels_core.agents import Command
from channels_core.channel import Channel, Taps, Types, Webhook
from channels_core.messages import Echo, Inbound, Message, Moved, Receipt
from channels_core.runtime.app import App, feature
from channels_core.runtime.background import Background
from channels_core.runtime.lane import Vacancy
from channels_core.runtime.recording import Recorder
from channels_core.store import Session, conversations, inbox, outbox

BUILT_IN = ("start", "new", "stop")
ALBUM_SECONDS = 1.0
"""An album has no end marker, so its items wait for each other even with no burst window."""
_EVENTS_PER_COMMIT = 100
_COMMAND = re.compile(r"/(\w{1,32})(?:\s+(.*))?", re.DOTALL)


def command_in(app: App, message: Message) -> Command | None:
    """Only a command that the bot knows: "/etc is full" is for the agent."""
    found = None if message.forwarded else _COMMAND.fullmatch(message.text.strip())
    if found and ((name := found[1].lower()) in BUILT_IN or name in app.commands):
        return Command(name, found[2] or "")
    return None


class Intake:
    def __init__(self, app: App, background: Background) -> None:
        self._app = app
        self._background = background
        self._recorder = Recorder(background)

    async def receive(self, name: str, request: Webhook) -> None:
        """Once this returns, the webhook may be acknowledged."""
        channel = self._app.channels[name]
        with telemetry.span("webhook", channel=name):
            await self.accept(channel, events := await channel.receive(request))
        if folder := self._app.record:
            self._recorder.add(folder / f"{name}.jsonl", request.body, events)

    async def accept(self, channel: Channel, events: Sequence[Inbound]) -> None:
        # Two batches that locked their chats in opposite orders would deadlock.
        if not any(isinstance(event, Moved) for event in events):
            events = sorted(events, key=attrgetter("chat.id"))
        for start in range(0, len(events), _EVENTS_PER_COMMIT):
            batch = events[start : start + _EVENTS_PER_COMMIT]
            with self._app.vacancy() as vacancy:
                async with self._app.db.transaction() as tx:
                    waiting = [await self._store(tx, channel, event, vacancy) for event in batch]
            for message in filter(None, waiting):
                self._acknowledge(channel, message)

    async def _store(
        self, tx: Session, channel: Channel, event: Inbound, vacancy: Vacancy
    ) -> Message | None:
        """Returns a message that the bot is now going to answer."""
        match event:
            case Message() if not await _is_for_us(tx, event):
                pass
            case Message():
                new = await _is_new(tx, event)
                telemetry.received.add(1, {"channel": channel.name, "duplicate": not new})
                return await self._enqueue(tx, channel, event, vacancy) if new else None
            case Receipt():
                await self._note(tx, channel, event)
            case Echo():
                if await _is_new(tx, event):
                    known = await conversations.open_chat(tx, event.chat, channel.platform)
                    await conversations.pause(tx, known.id, self._app.bounds.handoff_seconds)
                    # Through the inbox, so that it enters the history after what it answers.
                    await inbox.add(tx, known.id, event)
            case Moved():
                await conversations.move(tx, event.old, event.new)
            case _:
                assert_never(event)
        return None

    async def _enqueue(
        self, tx: Session, channel: Channel, message: Message, vacancy: Vacancy
    ) -> Message | None:
        known = await conversations.open_chat(tx, message.chat, channel.platform)
        silence = await conversations.hear(tx, known, message.chat, message.sent_at.timestamp())
        if channel.limits.window and silence < channel.limits.window:
            await outbox.release_held(tx, known.id)
        if (command := command_in(self._app, message)) and command.name == "stop":
            await inbox.stop(tx, known.id, message.sender.id)
        taken = await inbox.add(
            tx,
            known.id,
            message,
            trace=telemetry.current_trace(),
            quiet=(quiet := self._quiet(message)),
            most=max(quiet, self._app.bounds.burst_seconds) if quiet else 0,
            take=vacancy.open and not vacancy.lease,
        )
        vacancy.lease = vacancy.lease or taken
        return message if message.tap or not known.paused else None

    async def _note(self, tx: Session, channel: Channel, receipt: Receipt) -> None:
        chat = receipt.chat
        if receipt.status == "failed" and await inbox.first_sight(
            tx, chat.channel, chat.account, "failed", receipt.id
        ):
            known = await conversations.open_chat(tx, chat, channel.platform)
            # A moment's wait, since a receipt can overtake the answer to the send itself.
            await inbox.add(tx, known.id, receipt, quiet=1, most=1)
        await outbox.note_status(tx, receipt.id, receipt.status)

    def _quiet(self, message: Message) -> float:
        if message.tap or command_in(self._app, message):
            return 0
        return max(self._app.burst_window, ALBUM_SECONDS if message.album else 0)

    def _acknowledge(self, channel: Channel, message: Message) -> None:
        if message.tap and (taps := feature(channel, Taps)):
            self._background.start(taps.acknowledge(message))
        elif self._quiet(message) and (types := feature(channel, Types)):
            self._background.start(types.typing(message))


async def _is_new(tx: Session, event: Message | Echo) -> bool:
    return await inbox.first_sight(tx, event.chat.channel, event.chat.account, event.key)


async def _is_for_us(tx: Session, message: Message) -> bool:
    chat = message.chat
    if not (chat.group and message.album):
        return True
    album = (chat.channel, chat.account, "album", chat.id, message.album)
    if message.overheard:
        return await inbox.has_seen(tx, *album)
    await inbox.first_sight(tx, *album)
    return True
