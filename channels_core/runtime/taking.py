"""Which of a conversation's waiting work is done next."""

from collections.abc import Iterator

from channels_core.agents import Agent
from channels_core.channel import Channel
from channels_core.config import Config
from channels_core.messages import Deleted, Message
from channels_core.output import VERDICT
from channels_core.runtime.cues import command_in, named_proposal, opting_in
from channels_core.runtime.job import TAKEN, Job, Journal, Stop
from channels_core.runtime.media import weight
from channels_core.runtime.runtime import Runtime
from channels_core.store import Database, Session, codec, history, inbox, jobs
from channels_core.store.inbox import Due, Inbox, Request, Waiting, Work
from channels_core.texts import Texts

BURST_CHARACTERS = 20_000


def take(
    runtime: Runtime, agent: Agent, lease: jobs.Lease, found: Inbox, channel: Channel | None
) -> Job | None:
    """The oldest work that is ready. None if all of it must wait."""
    config = runtime.config
    texts = config.languages[found.conversation.language]
    if not (ready := list(_ready(config, texts, found))):
        return None
    # What an earlier attempt began must be resumed as it was, with no additions.
    taken = _begun(found, ready[0].id) or _burst(config, texts, ready)
    return Job(
        runtime=runtime,
        agent=agent,
        lease=lease,
        conversation=found.conversation,
        channel=channel,
        taken=taken,
        messages=[each.work for each in taken if isinstance(each.work, Message)],
        more=len(found.waiting) > len(taken),
        journal=Journal(runtime.db, lease, taken, found.journals.get(taken[0].id, {})),
        stop=Stop(taken),
    )


def _ready(config: Config, texts: Texts, found: Inbox) -> Iterator[Waiting]:
    """A turn that waits holds up later turns, but a proposal that waits holds up nothing."""
    blocked = False
    for each in found.waiting:
        is_turn = each.waits_for != "tool"
        if each.due_in > 0 and not (is_turn and each.stopped):
            blocked |= is_turn
        elif not blocked or _passes(config, texts, each):
            yield each


def _passes(config: Config, texts: Texts, waiting: Waiting) -> bool:
    """Whether it may pass a turn that waits, since it needs no model: a verdict or a stop, say."""
    match work := waiting.work:
        case Message(tap=tap) if tap:
            return bool(VERDICT.fullmatch(tap.value))
        case Message() if opting_in(texts, work) is False:
            return True
        case Due():
            return not work.wakes
        case Message():
            stops = (command := command_in(config, work)) and command.name == "stop"
            return bool(stops or waiting.waits_for == "tool" or named_proposal(work.text, texts))
        case Request():
            return bool(work.decisions or waiting.stopped or named_proposal(work.text, texts))
    return True


def _begun(found: Inbox, first: int) -> list[Waiting]:
    ids = codec.load(found.journals[first][TAKEN], list[int]) if first in found.journals else ()
    return [each for each in found.waiting if each.id in ids]


def _burst(config: Config, texts: Texts, ready: list[Waiting]) -> list[Waiting]:
    """One person's run of ordinary messages is one turn. Anything else is handled alone."""
    if not ready[1:]:
        return ready
    burst: list[Waiting] = []
    size, thread = 0, getattr(ready[0].work, "thread", None)
    for each in ready[: inbox.BURST_MESSAGES]:
        if not isinstance(message := each.work, Message) or each.author != ready[0].author:
            break
        alone = message.tap or message.reaction or each.waits_for == "tool"
        size += weight(message)
        if alone or size > BURST_CHARACTERS:
            break
        if named_proposal(message.text, texts) or command_in(config, message):
            break
        if opting_in(texts, message) is not None or message.thread != thread:
            break
        burst.append(each)
    return burst or ready[:1]


async def discard_void(db: Database, lease: jobs.Lease, found: Inbox) -> bool:
    """Remove what needs no turn after all. Returns whether there was any.

    That is a message that was deleted, a placeholder whose content has come, and an edit that
    changes nothing, which is how Telegram may report a reaction.
    """
    begun = {each.id for first in found.journals for each in _begun(found, first)}
    void = [
        each
        for index, each in enumerate(found.waiting)
        if each.id not in begun and await _is_void(db, found, index)
    ]

    async def remove(tx: Session) -> None:
        await jobs.check(tx, lease)
        await inbox.remove(tx, void)

    if void:
        await db.insist(remove)
    return bool(void)


async def _is_void(db: Database, found: Inbox, index: int) -> bool:
    if not isinstance(message := found.waiting[index].work, Message):
        return isinstance(message, Deleted)

    def about_it(rows: list[Waiting]) -> list[Work]:
        works = [each.work for each in rows]
        return [w for w in works if isinstance(w, Message | Deleted) and w.id == message.id]

    before, after = about_it(found.waiting[:index]), about_it(found.waiting[index + 1 :])
    if any(isinstance(each, Deleted) for each in before + after) or (message.empty and after):
        return True
    return message.edited and message.text == await _text_before(db, found, message, before)


async def _text_before(
    db: Database, found: Inbox, edit: Message, earlier: list[Work]
) -> str | None:
    for each in reversed(earlier):
        if isinstance(each, Message):
            return each.text
    entry = await history.entry_of(db, found.conversation.id, edit.id)
    return (entry.typed or entry.text) if entry else None
