"""A proposal that is someone else's to decide: its card goes to them, and its expiry is told."""

import re
from contextlib import suppress
from dataclasses import replace

from channels_core.errors import ConfigError
from channels_core.messages import OURS, Actor, Chat
from channels_core.output import Output
from channels_core.proposal import Proposal
from channels_core.runtime.composing import Composer
from channels_core.runtime.job import Job
from channels_core.store import Session, conversations, inbox, jobs, outbox, proposals
from channels_core.store.inbox import Referred
from channels_core.store.timers import Timer
from channels_core.tools import Rules

_ID = re.compile(rf"(?:#|{OURS}yes:)([a-z0-9]{{8}})\b")


async def checked(job: Job, address: object) -> str | None:
    """What `ask=` gave. None if that is the requester's own chat, since then they decide."""
    if address is None:
        return None
    if not isinstance(address, str):
        raise ConfigError(f"ask= gives an address or None, not {type(address).__name__}.")
    if not (address.partition(":")[0] == "staff" or await _chat(job, address)):
        raise ConfigError(f"ask= gave {address!r}, which is neither 'channel:id' nor 'staff'.")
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


async def handle(job: Job, referred: Referred, output: Output) -> None:
    """In the requester's conversation, pass it on. In the decider's, show the card."""
    proposal = await proposals.get(job.db, referred.proposal)
    if not (proposal and proposal.asked and proposal.state == "open"):
        return
    if referred.arrived:
        output.refer(proposal)
        return
    output.orders.append(await _expiry(job, proposal, output))
    chat = await _chat(job, proposal.asked)
    if not (chat and (channel := await job.runtime.accounts.of(chat))):
        return  # It waits on the desk.

    async def pass_on(tx: Session) -> None:
        via = job.runtime.queues.via(channel, chat.tenant)
        theirs = await conversations.open_chat(tx, chat, via)
        await jobs.check(tx, job.lease)
        if await inbox.first_sight(tx, "referred", proposal.id):
            await inbox.add(tx, theirs, replace(referred, arrived=True))

    await job.db.insist(pass_on)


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
    found = await conversations.find(job.db, chat) if chat else None
    return found is not None and found.id == job.conversation.id
