"""What a member of staff does in a conversation. The caller has locked it."""

from dataclasses import replace

from channels_core.api.addresses import actor_of
from channels_core.config import Config
from channels_core.errors import BadRequest, Taken
from channels_core.messages import Actor
from channels_core.runtime.composing import Composer, restore
from channels_core.runtime.outcome import Outcome, write
from channels_core.store import Session, conversations, handoffs, notes, search, seen, timers
from channels_core.store.conversations import Conversation
from channels_core.store.timers import Timer

LONGEST_NOTE = 10_000


async def take(tx: Session, config: Config, known: Conversation, by: Actor, force: bool) -> None:
    """Pause the bot, and mark the conversation as theirs. Raises Taken."""
    holder = await handoffs.holder(tx, known.id)
    if not force:
        _refuse_other(holder, by)
    await conversations.pause(tx, known.id, config.bounds.handoff_seconds)
    if not (holder and holder.id == by.id):
        await handoffs.hold(tx, known.id, by)
        await notes.add(tx, known.id, "took_over", by)


async def hand_back(tx: Session, known: Conversation, by: Actor) -> None:
    """Record who ends the pause. Raises Taken."""
    _refuse_other(await handoffs.holder(tx, known.id), by)
    if known.paused:
        await notes.add(tx, known.id, "handed_back", by)


async def reply(
    tx: Session, composer: Composer, known: Conversation, by: Actor, message: Timer, key: str | None
) -> bool:
    """Take the conversation and queue a composed message. False if the key was used before."""
    if not await _is_new(tx, known, key):
        return False
    config, output = composer.runtime.config, composer.output()
    await take(tx, config, known, by, force=False)
    if not (message.draft and (id := await timers.add(tx, known, message))):
        raise BadRequest("The person has opted out of such messages.")
    restore(output, message.draft)
    output.timer = id
    output.entries = [replace(each, by=by.name or by.id, key=key) for each in output.entries]
    outcome = Outcome(actor_of(known), admitted=False, by_staff=True)
    await write(tx, config, known.id, outcome, output)
    return True


async def note(tx: Session, known: Conversation, by: Actor, text: str, key: str | None) -> bool:
    """False if the key was used before."""
    if not 0 < len(text.strip()) <= LONGEST_NOTE:
        raise BadRequest(f"A note has 1 to {LONGEST_NOTE:,} characters.")
    if new := await _is_new(tx, known, key):
        await notes.add(tx, known.id, "note", by, text)
        await search.renew(tx, known.id)
    return new


async def _is_new(tx: Session, known: Conversation, key: str | None) -> bool:
    return key is None or await seen.first_sight(tx, "staff", known.id, key)


def _refuse_other(holder: Actor | None, by: Actor) -> None:
    if holder and holder.id != by.id:
        raise Taken(f"{holder.name or holder.id} is answering this conversation. Take over first.")
