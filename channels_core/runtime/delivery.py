"""The send lane: a conversation's outbox, in order, each part until it is sent or dead."""

import asyncio
import logging
import random
import time
from dataclasses import dataclass, replace
from functools import partial

from channels_core import telemetry
from channels_core.accounts import feature
from channels_core.channel import Accepted, Channel, Links, Reply, verbatim
from channels_core.errors import (
    AccountError,
    Blocked,
    ChatMoved,
    ConfigError,
    DeliveryError,
    MarkupRejected,
    OptedOut,
    RetryLater,
    Undeliverable,
    Unsubscribed,
    WindowClosed,
)
from channels_core.messages import Actor, Chat, Part, Receipt
from channels_core.output import knock
from channels_core.runtime.composing import Composer, restore
from channels_core.runtime.job import Job
from channels_core.runtime.outcome import Outcome, write
from channels_core.runtime.runtime import Alert, Runtime
from channels_core.store import (
    Session,
    aliases,
    conversations,
    dead_letters,
    jobs,
    links,
    opt_outs,
    outbox,
    paces,
    timers,
)
from channels_core.store.conversations import Conversation
from channels_core.store.outbox import Cause, Head, StoredPart
from channels_core.text import parse_markdown

logger = logging.getLogger(__name__)

LONGEST_PAUSE = 60
PATIENCE = 6 * 3600
"""Seconds after which a part that keeps failing is a dead letter."""
STUCK_SECONDS = 120
_FEWEST_ATTEMPTS = 5
_CONTENT = ("reply", "plain")
_FAILURES: tuple[tuple[type[DeliveryError], dead_letters.Failure], ...] = (
    (Blocked, "blocked"),
    (WindowClosed, "closed"),
    (AccountError, "account"),
    (RetryLater, "unanswered"),
)


async def deliver(runtime: Runtime, lease: jobs.Lease, head: Head | None) -> None:
    """Send what is pending, beginning with `head` if the caller has just stored it."""
    db, interrupted = runtime.db, lease.crashes > 0
    while head := head or await outbox.head(db, lease.conversation):
        chat = head.conversation.chat
        assert chat
        channel: Channel | DeliveryError
        try:
            channel = await runtime.accounts.of(chat) or Blocked("Its tenant gave the account up.")
        except ConfigError as error:
            channel = AccountError(str(error))
        send = _Send(runtime, lease, channel, chat, head.conversation, head.part)
        if interrupted:
            await send.count_unconfirmed()
        if await send.run(more=head.more):
            return
        head, interrupted = None, False
    await db.insist(lambda tx: jobs.release(tx, lease))


@dataclass(frozen=True, slots=True)
class _Send:
    """One attempt at one part."""

    runtime: Runtime
    lease: jobs.Lease
    channel: Channel | DeliveryError
    """Or why it can't be had."""
    chat: Chat
    conversation: Conversation
    stored: StoredPart

    async def run(self, *, more: bool) -> bool:
        """Returns whether the job was released: it is done, or must wait."""
        if isinstance(channel := self.channel, DeliveryError):
            return await self._failed(channel)
        await self._pace(channel)
        db, timer = self.runtime.db, self.stored.timer
        if timer and (cause := await timers.hindrance(db, self.conversation, timer)):
            await db.insist(partial(self._stop, cause))
            return False
        began = time.monotonic()
        if isinstance(result := await self._attempt(channel), DeliveryError):
            return await self._failed(result)
        await self.runtime.db.insist(partial(self._record, result, began, more))
        if more and self.stored.file:
            await self._let_file_arrive(result, channel.limits.media_lag)
        return not more

    async def count_unconfirmed(self) -> None:
        await self.runtime.db.insist(
            lambda tx: outbox.count_attempt(tx, self.stored.id, uncertain=True)
        )

    async def _pace(self, channel: Channel) -> None:
        db, chat, limits = self.runtime.db, self.chat, channel.limits
        own = (limits.group_rate if chat.group else None) or limits.chat_rate
        account, take = paces.account_of(chat), partial(paces.reserve, text=self.stored.part.text)
        # The account's slot is taken last, so that a chat that must wait doesn't waste one.
        for key, rate in ((f"{account}/{chat.id}", own), (account, limits.account_rate)):
            if rate and (wait := await db.insist(partial(take, key=key, rate=rate))):
                await asyncio.sleep(wait)
                await jobs.check(db, self.lease)

    async def _attempt(self, channel: Channel) -> Accepted | DeliveryError:
        try:
            part = await self._whole(channel)
        except DeliveryError as error:
            return error
        result: Accepted | DeliveryError
        try:
            with telemetry.span("send", self.stored.trace, channel=channel.name):
                result = await channel.send(self.chat, part)
        except DeliveryError as error:
            result = error
        except asyncio.CancelledError:
            await self.count_unconfirmed()
            raise
        except Exception as error:
            logger.exception("The channel %s raised something unexpected", channel.name)
            result = RetryLater(type(error).__name__, uncertain=True)
        telemetry.sends.add(1, {"channel": channel.name, "outcome": type(result).__name__})
        return result

    async def _whole(self, channel: Channel) -> Part:
        """The part with its file, and an address for that if the platform needs one."""
        db, file = self.runtime.db, self.stored.attachment
        part = await outbox.whole(db, self.stored)
        if file and (linked := feature(channel, Links)):
            if not (token := await links.issue(db, file)):
                raise Undeliverable("Its file is no longer kept.")
            return replace(part, url=f"{await linked.public_url()}?file={token}")
        return part

    async def _record(self, accepted: Accepted, began: float, more: bool, tx: Session) -> None:
        chat = self.chat
        # The platform may know a number by another form of it, and the answer will come from that.
        known_by_number = chat.id == chat.phone
        alias = accepted.alias if known_by_number and accepted.alias != chat.phone else None
        if alias:
            await conversations.get(tx, self.conversation.id, lock=True)
        await (jobs.check(tx, self.lease) if more else jobs.release(tx, self.lease))
        await outbox.mark(
            tx,
            self.stored.id,
            "sent",
            accepted.id,
            ago=time.monotonic() - began,
            tenant=chat.tenant,
        )
        if alias:
            phone = alias if alias.isdigit() else chat.phone
            await aliases.move(tx, chat, replace(chat, id=alias, phone=phone))

    async def _stop(self, cause: Cause, tx: Session) -> None:
        await conversations.get(tx, self.conversation.id, lock=True)
        await jobs.check(tx, self.lease)
        await _stop(tx, self.stored, cause)

    async def _let_file_arrive(self, accepted: Accepted, seconds: float) -> None:
        until = time.monotonic() + seconds
        while time.monotonic() < until:
            if await outbox.status(self.runtime.db, self.chat.tenant, accepted.id) != "sent":
                return
            await asyncio.sleep(0.05)

    async def _failed(self, error: DeliveryError) -> bool:
        runtime, id, stored = self.runtime, self.conversation.id, self.stored
        logger.warning("A send in conversation %s failed: %s", id, error)
        if isinstance(error, MarkupRejected) and stored.kind == "plain":
            error = Undeliverable(str(error))
        channel = None if isinstance(self.channel, DeliveryError) else self.channel
        exhausted = stored.age > PATIENCE and stored.attempts >= _FEWEST_ATTEMPTS
        waits = isinstance(error, RetryLater) and not exhausted

        async def record(tx: Session) -> list[Alert]:
            await conversations.get(tx, id, lock=True)
            await jobs.check(tx, self.lease)
            uncertain = isinstance(error, RetryLater) and error.uncertain
            await outbox.count_attempt(tx, stored.id, uncertain=uncertain)
            match error:
                case RetryLater() if waits:
                    await jobs.release(tx, self.lease, again_in=_pause(error, stored.attempts))
                case MarkupRejected():
                    await outbox.substitute(tx, stored, error.plain, "plain")
                case ChatMoved() if self.chat != error.to:
                    await aliases.move(tx, self.chat, error.to)
                case _:
                    return await _give_up(tx, runtime, channel, self.conversation, stored, error)
            return []

        for alert in await runtime.db.insist(record):
            await runtime.alert(alert)
        if isinstance(error, AccountError):
            await runtime.alert(Alert("account", id, str(error), lasting=self.conversation.queue))
        elif waits and stored.age > STUCK_SECONDS:
            reason = f"Its replies have been held up for {stored.age / 60:.0f} minutes. {error}"
            await runtime.alert(Alert("stuck", id, reason, lasting=id))
        return waits


def _pause(error: RetryLater, attempts: int) -> float:
    if error.after is not None:
        return error.after + random.uniform(0, 0.25)
    return min(2.0 ** min(attempts, 10), LONGEST_PAUSE) * random.uniform(0.5, 1)


async def failed_late(job: Job, receipt: Receipt) -> list[Alert]:
    """The platform accepted a part, and now reports that it failed."""
    conversation = job.conversation

    async def record(tx: Session) -> list[Alert]:
        await conversations.get(tx, conversation.id, lock=True)
        if (stored := await outbox.sent_as(tx, conversation.id, receipt.id)) is None:
            return [Alert("delivery_failed", conversation.id, receipt.reason)]
        await jobs.want_send(tx, conversation.id)
        if receipt.window_closed and conversation.silence < stored.age:
            await outbox.mark(tx, stored.id, "pending")  # The person has written since.
            return []
        cause = OptedOut if receipt.opted_out else DeliveryError
        cause = Unsubscribed if receipt.unsubscribed else cause
        error = (WindowClosed if receipt.window_closed else cause)(receipt.reason)
        return await _give_up(tx, job.runtime, job.channel, conversation, stored, error)

    return await job.db.insist(record)


async def _stop(tx: Session, stored: StoredPart, cause: Cause) -> None:
    """Keep a part from going, with the rest of its message."""
    await outbox.mark(tx, stored.id, "pending")
    await timers.stop(tx, cause, "id = :id", id=stored.timer)
    await outbox.stop(tx, stored.id, cause)


async def _give_up(
    tx: Session,
    runtime: Runtime,
    channel: Channel | None,
    conversation: Conversation,
    stored: StoredPart,
    error: DeliveryError,
) -> list[Alert]:
    """What becomes of a part that the platform will not take, whether it says so now or later."""
    id, content = conversation.id, stored.kind in _CONTENT and not stored.part.template
    texts = runtime.config.languages[conversation.language]
    closed = isinstance(error, WindowClosed) and content
    if closed and (timer := await timers.give_way(tx, stored.timer)):
        await outbox.stop(tx, stored.id, "failed")
        if timer.template:
            output = Composer(runtime, channel, texts).output()
            restore(output, timer.template)
            output.timer, actor = stored.timer, Actor(conversation.actor or conversation.person)
            await write(tx, runtime.config, id, Outcome(actor, admitted=False), output)
        return []
    if closed and (
        await knock(tx, channel, id, stored.timer) or await outbox.may_wait(tx, stored.id)
    ):
        await outbox.hold(tx, stored.id, runtime.config.bounds.hold_seconds)
        return []
    if channel and stored.part.spoken and type(error) in (Undeliverable, DeliveryError):
        written = channel.render(Reply([verbatim(stored.part.spoken)], texts))
        await outbox.substitute(tx, stored, written, "reply")
        return []
    if isinstance(error, OptedOut):
        await _stop(tx, stored, "opted_out")
        if everything := isinstance(error, Unsubscribed):
            await opt_outs.block(tx, conversation)
        await timers.opt_out(tx, conversation, "all" if everything else "marketing")
        return []
    failure: dead_letters.Failure = next(
        (name for kind, name in _FAILURES if isinstance(error, kind)), "refused"
    )
    letter = await dead_letters.add(tx, id, stored, str(error), failure=failure)
    alert = Alert("dead_letter", id, str(error), letter)
    if campaign := await timers.campaign_of(tx, stored.timer):
        alert = replace(alert, lasting=f"campaign {campaign}")
    if isinstance(error, Blocked):
        for rest in await outbox.listed(tx, id):
            if rest.state == "pending":
                await dead_letters.add(tx, id, rest, str(error), failure=failure)
    elif channel and type(error) is Undeliverable and content and not campaign:
        notice = channel.render(Reply([parse_markdown(texts("part_missing"))], texts))
        notice = [replace(each, thread=stored.part.thread) for each in notice]
        await outbox.add(tx, id, notice, kind="notice", place=stored.place)
    return [alert]
