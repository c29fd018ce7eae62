"""The one door: webhooks, polling and replay all store their events here."""

import logging
from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import partial
from operator import attrgetter
from typing import assert_never

from channels_core import telemetry
from channels_core.accounts import feature
from channels_core.channel import Channel, Taps, Types, Webhook
from channels_core.messages import Chat, Deleted, Echo, Inbound, Message, Moved, Preference, Receipt
from channels_core.runtime import head_start
from channels_core.runtime.cues import command_in, is_urgent, opting_in
from channels_core.runtime.lane import Slot
from channels_core.runtime.opting import is_choice
from channels_core.runtime.runtime import Alert, Runtime
from channels_core.store import (
    Database,
    Session,
    aliases,
    conversations,
    inbox,
    opt_outs,
    outbox,
    proposals,
    seen,
    timers,
    usage,
)
from channels_core.store.history import Histories
from channels_core.store.inbox import Inbox
from channels_core.vault import Unreadable

logger = logging.getLogger(__name__)

ALBUM_SECONDS = 1.0
"""An album has no end marker, so its items wait for each other even with no burst window."""
PLACEHOLDER_SECONDS = 5.0
"""A message with no content waits this long, in case the content follows under the same id."""
_EVENTS_PER_COMMIT = 100
_SHORTEST_AUTOMATIC = 20
"""Characters. Staff may well type a shorter greeting themselves."""


async def receive(
    runtime: Runtime, channel: Channel, tenant: str | None, request: Webhook
) -> Sequence[Inbound]:
    """Verify a webhook and store what it says. Once this returns, it may be acknowledged."""
    with telemetry.span("webhook", channel=channel.name):
        events = await channel.receive(request)
        by_owner: dict[int, tuple[Channel, list[Inbound]]] = {}
        unreadable, echoed = None, 0
        for event in events:
            try:
                if owned := await _owned(runtime, channel, tenant, event):
                    owner, event = owned
                    by_owner.setdefault(id(owner), (owner, []))[1].append(event)
            except Unreadable as error:  # Other tenants' events needn't wait for a redelivery.
                unreadable = error
        for owner, theirs in by_owner.values():
            echoed += len(theirs) - await accept(runtime, owner, theirs)
        if unreadable:
            raise unreadable
    # In a replay our sends have other ids, so their recorded echoes would pass for staff.
    only_echoes = bool(events) and echoed == len(events)
    if (folder := runtime.config.record) and not only_echoes:
        file = folder / (tenant or "") / f"{channel.name}.jsonl"
        runtime.recorder.add(file, request, events)
    return events


async def _owned(
    runtime: Runtime, channel: Channel, tenant: str | None, event: Inbound
) -> tuple[Channel, Inbound] | None:
    """The event as its account's owner has it, with that owner's channel. None if it is dropped."""
    chat = event.old if isinstance(event, Moved) else event.chat
    tenant, owner = await runtime.accounts.owner(channel, tenant, chat)
    if not owner:
        reason = f"Events for the account {chat.account} are dropped: the tenant doesn't have it."
        await runtime.alert(Alert("account", "", reason, tenant=tenant, lasting=f"stray {tenant}"))
        return None
    if not tenant:
        return owner, event
    theirs = partial(replace, channel=owner.name, tenant=tenant)
    if isinstance(event, Moved):
        return owner, Moved(theirs(event.old), theirs(event.new))
    return owner, replace(event, chat=theirs(chat))


async def accept(runtime: Runtime, channel: Channel, events: Sequence[Inbound]) -> int:
    """Store events, each once however often it comes. Returns how many weren't our own echoes."""
    events = [each for each in events if not await _is_own_echo(runtime.db, each)]
    # Two batches that locked their chats in opposite orders would deadlock.
    if events[1:] and not any(isinstance(event, Moved) for event in events):
        events = sorted(events, key=attrgetter("chat.id"))
    for start in range(0, len(events), _EVENTS_PER_COMMIT):
        # Only a lone event starts its own turn: the next in a batch may be part of its burst.
        with runtime.slot() as slot:
            async with runtime.db.transaction() as tx:
                batch = _Batch(runtime, channel, tx, Slot() if events[1:] else slot)
                for event in events[start : start + _EVENTS_PER_COMMIT]:
                    await batch.store(event)
        batch.acknowledge()
    return len(events)


class _Batch:
    """The events of one transaction."""

    def __init__(self, runtime: Runtime, channel: Channel, tx: Session, slot: Slot[Inbox]) -> None:
        self._runtime, self._channel, self._tx, self._slot = runtime, channel, tx, slot
        self._taps: list[Message] = []
        self._waiting: list[Message] = []

    async def store(self, event: Inbound) -> None:
        tx = self._tx
        match event:
            case Message() if event.reaction:
                await self._reaction(event)
            case Message():
                if await _is_for_us(tx, event):
                    new = await _is_new(tx, event)
                    telemetry.received.add(1, {"channel": self._channel.name, "duplicate": not new})
                    if new:
                        await self._message(event)
            case Deleted():
                await self._deleted(event)
            case Receipt():
                await self._receipt(event)
            case Echo():
                if await _is_new(tx, event):
                    await self._echo(event)
            case Moved():
                await self._moved(event)
            case Preference():
                await self._preference(event)
            case _:
                assert_never(event)

    def acknowledge(self) -> None:
        """Once committed: stop a tap's spinner, and show typing while a burst window is open."""
        start = self._runtime.background.start
        if self._taps and (taps := feature(self._channel, Taps)):
            for message in self._taps:
                start(taps.acknowledge(message))
        if self._waiting and (types := feature(self._channel, Types)):
            for message in self._waiting:
                start(types.typing(message))

    def _via(self, chat: Chat) -> aliases.Via:
        return self._runtime.queues.via(self._channel, chat.tenant)

    async def _message(self, message: Message) -> None:
        tx, config, window = self._tx, self._runtime.config, self._channel.limits.window
        at = message.sent_at.timestamp()
        known = await aliases.hear(tx, message.chat, self._via(message.chat), at)
        if message.subscribes and not await opt_outs.unblock(tx, known):
            message = replace(message, subscribes=None)  # With no block to lift, "yes" is a yes.
        if opting_in(config.languages[known.language], message) is False:
            await self._opt_out(known, message)
        if (command := command_in(config, message)) and command.name == "stop":
            await inbox.stop(tx, known.id, message.sender.id)
        least = PLACEHOLDER_SECONDS if message.empty else ALBUM_SECONDS if message.album else 0
        if urgent := is_urgent(config, known.language, message):
            tx.signal(head_start.topic(known.id))
        quiet = 0 if urgent else max(config.burst_window, least)
        if window and known.silence < window:
            await outbox.release_held(tx, known.id, after=quiet)  # The burst may end in STOP.
        self._slot.taken = await inbox.add(
            tx,
            known,
            message,
            trace=telemetry.current_trace(),
            quiet=quiet,
            most=max(quiet, config.bounds.burst_seconds) if quiet else 0,
            early=head_start.applies(config, known, message),
            take=self._slot.free,
        )
        if message.tap:
            self._taps.append(message)
        elif quiet and not known.paused:
            self._waiting.append(message)

    async def _opt_out(self, known: conversations.Conversation, message: Message) -> None:
        """A STOP holds from now, however long its turn must wait."""
        tx, config = self._tx, self._runtime.config
        if message.subscribes is False:
            await opt_outs.block(tx, known)
            await timers.opt_out(tx, known, "all")
            return
        past = await Histories().recent(tx, known.id, config.bounds.history, None)
        if not is_choice(config.languages[known.language], message.text, past.entries):
            await timers.opt_out(tx, known, "all", at=opt_outs.UNCONFIRMED)

    async def _moved(self, moved: Moved) -> None:
        await aliases.move(self._tx, moved.old, moved.new)
        if known := await aliases.find(self._tx, moved.new):
            await opt_outs.carry(self._tx, known, moved.old, moved.new)

    async def _link(self, chat: Chat) -> None:
        """Learn the user id of someone known only by number, who may hide that when they write."""
        if not chat.phone or chat.id == chat.phone:
            return
        known = await aliases.find(self._tx, replace(chat, id=chat.phone))
        if known and known.chat and known.chat.id == known.chat.phone:
            known = await aliases.open_chat(self._tx, chat, self._via(chat))
            await opt_outs.carry(self._tx, known, chat)

    async def _reaction(self, message: Message) -> None:
        """Only one on a card gets an answer, so most cost no turn."""
        tx = self._tx
        known = await aliases.find(tx, message.chat)
        if known and await proposals.open_in(tx, known.id) and await _is_new(tx, message):
            await inbox.add(tx, known, message)

    async def _deleted(self, deleted: Deleted) -> None:
        tx, chat, config = self._tx, deleted.chat, self._runtime.config
        # The deletion may overtake its message, which will then count as seen.
        await seen.first_sight(tx, *_account(chat), deleted.key or deleted.id)
        if known := await aliases.find(tx, chat):
            quiet, most = config.burst_window, config.bounds.burst_seconds
            await inbox.add(tx, known, deleted, quiet=quiet, most=most)

    async def _receipt(self, receipt: Receipt) -> None:
        tx, chat = self._tx, receipt.chat
        await self._link(chat)
        if receipt.status == "failed" and await seen.first_sight(
            tx, *_account(chat), "failed", receipt.id
        ):
            known = await aliases.open_chat(tx, chat, self._via(chat))
            # A moment's wait, since a receipt can overtake the answer to the send itself.
            await inbox.add(tx, known, receipt, quiet=1, most=1)
        # A message is charged for once it is delivered, which "read" may be the first word of.
        pricing = receipt.pricing if receipt.status in ("delivered", "read") else None
        if pricing and await seen.first_sight(tx, *_account(chat), "priced", receipt.id):
            with_whom = await aliases.find(tx, chat)
            await usage.add_message(tx, chat, with_whom.id if with_whom else None, pricing)
            where = telemetry.where(chat.channel, chat.tenant)
            telemetry.priced.add(1, where | asdict(pricing))
        await outbox.note_status(tx, chat.tenant, receipt.id, receipt.status)

    async def _preference(self, preference: Preference) -> None:
        tx, chat, at = self._tx, preference.chat, preference.sent_at.timestamp()
        key = ("preference", chat.id, f"{at} {preference.marketing}")
        if not await seen.first_sight(tx, *_account(chat), *key):
            return
        known = await aliases.open_chat(tx, chat, self._via(chat))
        if preference.marketing:
            await opt_outs.lift(tx, known, "marketing", at=at)
        else:
            await timers.opt_out(tx, known, "marketing", at=at)

    async def _echo(self, echo: Echo) -> None:
        tx, seconds = self._tx, self._runtime.config.bounds.handoff_seconds
        automatic = (*_account(echo.chat), "automatic", echo.text)
        if await seen.has(tx, *automatic):
            return
        known = await aliases.open_chat(tx, echo.chat, self._via(echo.chat))
        if await conversations.hear_staff(tx, known.id, echo.sent_at, seconds):
            # Through the inbox, so that it enters the history after what it answers.
            await inbox.add(tx, known, echo)
        elif len(echo.text) >= _SHORTEST_AUTOMATIC:
            # An away message also comes in the middle of a chat, where only its words give it away.
            await seen.first_sight(tx, *automatic)


def _account(chat: Chat) -> tuple[str, str]:
    return conversations.scoped(chat.tenant, chat.channel), chat.account


async def _is_own_echo(db: Database, event: Inbound) -> bool:
    if not (isinstance(event, Echo) and event.id):
        return False
    known = await aliases.find(db, event.chat)
    return known is not None and await outbox.is_ours(db, known.id, event)


async def _is_new(tx: Session, event: Message | Echo) -> bool:
    key = (*_account(event.chat), event.key)
    if isinstance(event, Message) and event.empty:  # A placeholder must not use up the key.
        return not await seen.has(tx, *key) and await seen.first_sight(tx, *key, "empty")
    return await seen.first_sight(tx, *key)


async def _is_for_us(tx: Session, message: Message) -> bool:
    chat = message.chat
    if not (chat.group and message.album):
        return not message.overheard or await aliases.find(tx, chat) is not None
    album = (*_account(chat), "album", chat.id, message.album)
    if message.overheard:
        return await seen.has(tx, *album)
    await seen.first_sight(tx, *album)
    return True
