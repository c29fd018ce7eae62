"""The send lane: a conversation's outbox, in order, one part at a time."""

import asyncio
import logging
import random
import time
from dataclasses import replace
from functools import partial

from channels_core import telemetry
from channels_core.channel import Accepted
from channels_core.errors import (
    AccountError,
    ChatMoved,
    DeliveryError,
    MarkupRejected,
    RetryLater,
    Undeliverable,
)
from channels_core.runtime.app import Alert, App
from channels_core.runtime.refusals import refuse
from channels_core.store import Session, conversations, jobs, outbox
from channels_core.store.conversations import Conversation
from channels_core.store.outbox import Outgoing

logger = logging.getLogger(__name__)

CONCURRENT_SENDS = 250
LONGEST_PAUSE = 60
PATIENCE = 6 * 3600
"""Seconds after which a part that keeps failing is a dead letter."""
_FEWEST_ATTEMPTS = 5
_ACCOUNT_ALERT_SECONDS = 600


class Delivery:
    def __init__(self, app: App) -> None:
        self._app = app
        self._alerted: dict[str, float] = {}

    async def deliver(self, lease: jobs.Lease) -> None:
        db, interrupted = self._app.db, lease.crashes > 0
        while found := await outbox.pending(db, lease.conversation):
            conversation, outgoing, more = found
            if interrupted:
                await self._count_unconfirmed(outgoing)
                interrupted = False
            await self._pace(lease, conversation)
            began = time.monotonic()
            result = await self._attempt(conversation, outgoing)
            if isinstance(result, Accepted):
                await db.insist(partial(_record, lease, found, result, began))
                if not more:
                    return
                await self._let_media_arrive(conversation, outgoing, result)
            elif await self._handle(lease, conversation, outgoing, result):
                return
        await db.insist(lambda tx: jobs.release(tx, lease))

    async def _attempt(
        self, conversation: Conversation, outgoing: Outgoing
    ) -> Accepted | DeliveryError:
        chat = conversation.chat
        assert chat
        if (channel := self._app.channels.get(chat.channel)) is None:
            return RetryLater(f"This worker has no channel named {chat.channel}.")
        part = await outbox.whole(self._app.db, outgoing)
        result: Accepted | DeliveryError
        try:
            with telemetry.span("send", outgoing.trace, channel=channel.name):
                result = await channel.send(chat, part)
        except DeliveryError as error:
            result = error
        except asyncio.CancelledError:
            await self._count_unconfirmed(outgoing)
            raise
        except Exception as error:
            logger.exception("The channel %s raised something unexpected", channel.name)
            result = RetryLater(type(error).__name__, uncertain=True)
        telemetry.sends.add(1, {"channel": channel.name, "outcome": type(result).__name__})
        return result

    async def _handle(
        self,
        lease: jobs.Lease,
        conversation: Conversation,
        outgoing: Outgoing,
        error: DeliveryError,
    ) -> bool:
        """Deal with a failed attempt. Returns whether the job was given up for now."""
        logger.warning("A send in conversation %s failed: %s", conversation.id, error)
        if isinstance(error, MarkupRejected) and outgoing.kind == "plain":
            error = Undeliverable(str(error))
        exhausted = outgoing.age > PATIENCE and outgoing.attempts >= _FEWEST_ATTEMPTS
        waits = isinstance(error, RetryLater) and not exhausted

        async def record(tx: Session) -> list[Alert]:
            await conversations.get(tx, conversation.id, lock=True)
            await jobs.check(tx, lease)
            uncertain = isinstance(error, RetryLater) and error.uncertain
            await outbox.count_attempt(tx, outgoing.id, uncertain=uncertain)
            match error:
                case RetryLater() if waits:
                    await jobs.release(tx, lease, again_in=_pause(error, outgoing.attempts))
                case MarkupRejected():
                    await outbox.remove(tx, outgoing.id)
                    place, trace = outgoing.place, outgoing.trace
                    await outbox.add(
                        tx, conversation.id, error.plain, kind="plain", place=place, trace=trace
                    )
                case ChatMoved() if conversation.chat and conversation.chat != error.to:
                    await conversations.move(tx, conversation.chat, error.to)
                case _:
                    return await refuse(tx, self._app, conversation, outgoing, error)
            return []

        for alert in await self._app.db.insist(record):
            await self._app.alert(alert)
        if isinstance(error, AccountError):
            await self._alert_account(conversation, error)
        return waits

    async def _pace(self, lease: jobs.Lease, conversation: Conversation) -> None:
        chat = conversation.chat
        if not (chat and (channel := self._app.channels.get(chat.channel))):
            return
        limits, account = channel.limits, f"{chat.channel}/{chat.account}"
        own = (limits.group_rate if chat.group else None) or limits.chat_rate
        # The account's slot is taken last, so that a chat that must wait doesn't waste one.
        for key, rate in ((f"{account}/{chat.id}", own), (account, limits.account_rate)):
            if rate and (
                wait := await self._app.db.insist(partial(outbox.reserve, key=key, rate=rate))
            ):
                await asyncio.sleep(wait)
                await jobs.check(self._app.db, lease)

    async def _let_media_arrive(
        self, conversation: Conversation, outgoing: Outgoing, accepted: Accepted
    ) -> None:
        if not (outgoing.file and conversation.chat):
            return
        until = time.monotonic() + self._app.channels[conversation.chat.channel].limits.media_lag
        while time.monotonic() < until:
            if await outbox.status(self._app.db, accepted.id) != "sent":
                return
            await asyncio.sleep(0.05)

    async def _count_unconfirmed(self, outgoing: Outgoing) -> None:
        await self._app.db.insist(lambda tx: outbox.count_attempt(tx, outgoing.id, uncertain=True))

    async def _alert_account(self, conversation: Conversation, error: AccountError) -> None:
        name, now = conversation.chat.channel if conversation.chat else "", time.monotonic()
        if now >= self._alerted.get(name, now):
            self._alerted[name] = now + _ACCOUNT_ALERT_SECONDS
            await self._app.alert(Alert("account", conversation.id, str(error)))


async def _record(
    lease: jobs.Lease, head: outbox.Head, accepted: Accepted, began: float, tx: Session
) -> None:
    conversation, outgoing, more = head
    chat = conversation.chat
    assert chat
    # The platform may know a number by another form of it, and the answer will come from that.
    alias = accepted.alias if chat.id == chat.phone != accepted.alias else None
    if alias:
        await conversations.get(tx, conversation.id, lock=True)
    await (jobs.check(tx, lease) if more else jobs.release(tx, lease))
    await outbox.mark(tx, outgoing.id, "sent", accepted.id, ago=time.monotonic() - began)
    if alias:
        phone = alias if alias.isdigit() else chat.phone
        await conversations.move(tx, chat, replace(chat, id=alias, phone=phone))


def _pause(error: RetryLater, attempts: int) -> float:
    if error.after is not None:
        return error.after + random.uniform(0, 0.25)
    return min(2.0 ** min(attempts, 10), LONGEST_PAUSE) * random.uniform(0.5, 1)
