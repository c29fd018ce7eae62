"""A proposal that is someone else's to decide: its card goes to them, and both hear how it ends."""

import re
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime

from channels_core.accounts import feature
from channels_core.channel import Reopens, Taps
from channels_core.errors import ConfigError
from channels_core.messages import OURS, Actor, Chat, Message, Quote, Sender, Tap
from channels_core.output import Output, has_templates
from channels_core.proposal import Proposal
from channels_core.runtime.composing import Composer
from channels_core.runtime.job import Job
from channels_core.runtime.outcome import Outcome
from channels_core.runtime.runtime import Alert
from channels_core.store import (
    Session,
    aliases,
    inbox,
    jobs,
    outbox,
    proposals,
    seen,
)
from channels_core.store.inbox import Referred
from channels_core.store.schema import DAY
from channels_core.store.timers import Timer
from channels_core.text import escape, parse_mrkdwn
from channels_core.texts import Texts
from channels_core.tools import Rules

_ID = re.compile(rf"(?:#|{OURS}yes:)([a-z0-9]{{8}})\b")
_OUTCOME_SECONDS = 365 * DAY


async def checked(job: Job, address: object) -> str | None:
    """What `ask=` gave. None if that is the requester's own chat, since then they decide."""
    if address is None:
        return None
    if not isinstance(address, str):
        raise ConfigError(f"ask= gives an address or None, not {type(address).__name__}.")
    if not (address.partition(":")[0] == "staff" or await _chat(job, address)):
        whose = f"the tenant {tenant}" if (tenant := job.conversation.tenant) else "the bot"
        raise ConfigError(
            f"ask= gave {address!r}, which is neither 'channel:id' nor 'staff'. "
            f"The channel must be one that {whose} has."
        )
    return None if not job.conversation.group and await _is_here(job, address) else address


async def is_asked(job: Job, proposal: Proposal, actor: Actor) -> bool:
    """Whether the actor writes in the chat that was asked, and isn't the one who asks."""
    if not proposal.asked or proposal.bars(actor.id):
        return False
    return await _is_here(job, proposal.asked)


async def quoted(job: Job, actor: Actor) -> tuple[str, ...]:
    """The id of another person's proposal, if the message quotes that card and only that."""
    if not (job.messages and (quote := job.messages[0].quote)):
        return ()
    card = await outbox.sent_as(job.db, job.conversation.id, quote.id)
    named = set(_ID.findall(repr(card.part.payload))) if card else ()
    found = [each for id in named if (each := await proposals.get(job.db, id))]
    return (found[0].id,) if len(found) == 1 and await is_asked(job, found[0], actor) else ()


async def unnamed(job: Job, quote: Quote) -> Quote:
    """A quote of someone's request keeps only its id, so that no copy outlasts their erasure."""
    if quote.text:
        words = quote.text
    else:
        sent = await outbox.sent_as(job.db, job.conversation.id, quote.id)
        words = sent.part.text if sent else ""
    found = (named := _ID.search(words)) and await proposals.get(job.db, named[1])
    if found and found.asked and await _is_here(job, found.asked):
        return replace(quote, text=f"#{found.id}")
    return quote


def owe(job: Job, output: Output) -> None:
    """Have `output`, which tells how a request ended, wait however late the person next writes."""
    output.patience = job.config.retention or _OUTCOME_SECONDS


async def ending(job: Job, proposal: Proposal, texts: Texts) -> str:
    """How a request ended, as mrkdwn for whoever was asked."""
    from channels_core.store import notes

    if proposal.state in ("expired", "superseded") or proposal.withdrawn:
        how = "withdrawn" if proposal.withdrawn else proposal.state
        return texts(f"request_{how}", id=proposal.id)
    by = await notes.decider(job.db, proposal.conversation, proposal.id) or proposal.decided_by
    how = "rejected" if proposal.state == "rejected" else "approved"
    return texts(f"request_{how}", id=proposal.id, by=escape(by or ""))


async def handle(job: Job, referred: Referred, output: Output) -> Outcome:
    """In the requester's conversation, pass it on. In the decider's, show the card or its end."""
    outcome = Outcome(job.sender, admitted=False)
    proposal = await proposals.get(job.db, referred.proposal)
    if not (proposal and proposal.asked and (referred.ended or proposal.state == "open")):
        return outcome
    if referred.arrived:
        if referred.ended:
            await _take_back(job, proposal, output)
            return replace(outcome, about=proposal.actor.id)
        return replace(outcome, about=proposal.actor.id, alerts=await _show(job, proposal, output))
    await pass_on(job, proposal, ended=referred.ended)
    if referred.ended:
        return outcome
    output.orders.append(await _expiry(job, proposal, output))
    return replace(outcome, alerts=await _unknown_member(job, proposal))


async def pass_on(job: Job, proposal: Proposal, *, ended: bool) -> None:
    """Tell the chat that was asked of the request, or that it has `ended`. Each is told once."""
    chat = await _chat(job, proposal.asked) if proposal.asked else None
    if not (chat and (channel := await job.runtime.accounts.of(chat))):
        return  # It is on the desk.

    async def add(tx: Session) -> None:
        via = job.runtime.queues.via(channel, chat.tenant)
        theirs = await aliases.open_chat(tx, chat, via)
        await jobs.check(tx, job.lease)
        if await seen.first_sight(tx, "ended" if ended else "referred", proposal.id):
            await inbox.add(tx, theirs, Referred(proposal.id, arrived=True, ended=ended))

    await job.db.insist(add)


async def _show(job: Job, proposal: Proposal, output: Output) -> list[Alert]:
    output.refer(proposal)
    output.patience = await proposals.seconds_left(job.db, proposal.id)
    window = job.channel.limits.window if job.channel else None
    reopens = feature(job.channel, Reopens)
    if window is None or job.conversation.silence < window or (reopens and reopens.template()):
        return []
    reason = (
        f"The card of request #{proposal.id} waits until its decider writes, since they haven't "
        f"in {window / 3600:g} hours. Have them send the bot any message"
    )
    reason += f", or give {job.via} a template=." if has_templates(job.channel) else "."
    return [Alert("unreached", job.conversation.id, reason)]


async def _take_back(job: Job, proposal: Proposal, output: Output) -> None:
    """A card that waits never goes. One that went loses its buttons, and its reader is told."""
    known = job.conversation

    async def stop_held(tx: Session) -> list[outbox.StoredPart]:
        parts = await outbox.about(tx, known.id, proposal.actor.id, proposal.id)
        for each in parts:
            if each.state == "held":
                await outbox.stop(tx, each.id, "withdrawn")
        return [each for each in parts if each.state in ("sent", "pending")]

    shown = await job.fenced(stop_held)
    if known.chat and (taps := feature(job.channel, Taps)):
        for id in filter(None, (each.platform_id for each in shown)):
            tap, now = Tap("", message_id=id), datetime.now(UTC)
            press = Message(id, id, known.chat, Sender(known.chat.id), now, tap=tap)
            job.runtime.background.start(taps.retire_buttons(press))
    decided_here = proposal.decided_via == job.via and not proposal.decider
    if shown and not decided_here:
        output.patience = job.config.bounds.hold_seconds
        news = await ending(job, proposal, output.texts)
        await output.show(parse_mrkdwn(f"{news}\n{proposal.text}"))


async def _unknown_member(job: Job, proposal: Proposal) -> list[Alert]:
    """Only invited members can be checked: an app with its own sign-in has none."""
    if not (proposal.asked and proposal.asked.startswith("staff:")):
        return []
    from channels_core.store import passes

    ids = [each.actor.id for each in await passes.members(job.db, job.conversation.tenant)]
    if not ids or any(map(proposal.asks_member, ids)):
        return []
    reason = (
        f"Request #{proposal.id} asks {proposal.asked!r}, who has no place on the desk. "
        f"Invite them, or ask one of: {', '.join(ids)}."
    )
    return [Alert("unreached", job.conversation.id, reason)]


async def _expiry(job: Job, proposal: Proposal, output: Output) -> Timer:
    composer = Composer(job.runtime, job.channel, output.texts)
    rules = Rules(key=proposal.timer_key)
    timer = await composer.message(output.texts("unanswered"), rules, "outcome")
    return replace(timer, at=await proposals.expiry(job.db, proposal.id), lapses=proposal.id)


async def _chat(job: Job, address: str) -> Chat | None:
    with suppress(ValueError):
        return await job.runtime.accounts.chat(address, job.conversation.tenant)
    return None


async def _is_here(job: Job, address: str) -> bool:
    chat = await _chat(job, address)
    found = await aliases.find(job.db, chat) if chat else None
    return found is not None and found.id == job.conversation.id
