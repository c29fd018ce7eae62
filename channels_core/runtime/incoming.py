"""What a job has taken: who it is from, and what it means. Reading changes nothing."""

import asyncio
import re
import zlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from channels_core.accounts import feature
from channels_core.agents import Command
from channels_core.channel import Names
from channels_core.errors import DeliveryError
from channels_core.history import Entry, ToolCall
from channels_core.messages import Actor, Deleted, Echo, Message, Receipt
from channels_core.runtime import forms, media, opting
from channels_core.runtime.answers import (
    Answered,
    Answers,
    BadAnswer,
    Undecided,
    Verdict,
    WhichProposal,
)
from channels_core.runtime.cues import command_in
from channels_core.runtime.job import Job
from channels_core.runtime.opting import Opting
from channels_core.store import speakers
from channels_core.store.conversations import Repeats
from channels_core.store.history import Past
from channels_core.store.inbox import Decided, Due, Handover, Late, Referred, Request
from channels_core.words import fold

MOST_REPEATS = 30
"""From this count, the same texts are taken for another machine's. The likelier it is that a
person would repeat a text, the less it counts."""
_SAME_SENTENCE, _OTHER_FIGURES, _SHORT_OR_ASKED_FOR = 8, 3, 1
_LONGEST_SHORT = 16
_TEXTS_KEPT = 6
_ROUND_SECONDS = 15 * 60
_LOOP_SECONDS = 24 * 3600
_NAME_SECONDS = 2


@dataclass(frozen=True, slots=True)
class ForAgent:
    """Words for the agent, or for the function that the app gave for a command."""

    history: Sequence[Entry]
    command: Command | None = None
    answer: Any = None
    """The value that they give to an open question or choice."""


@dataclass(frozen=True, slots=True)
class Control:
    """/new or /stop, where the app has no function for it."""

    name: str


@dataclass(frozen=True, slots=True)
class ForStaff:
    """Written while the bot is paused."""


@dataclass(frozen=True, slots=True)
class OverBudget:
    """Written after the person had used up their turns for the hour."""


@dataclass(frozen=True, slots=True)
class Looping:
    """The same text yet again, as from an auto-reply."""

    begins: bool


@dataclass(frozen=True, slots=True)
class Stranger:
    """From someone who may not talk to the bot."""


@dataclass(frozen=True, slots=True)
class Passing:
    """It needs no answer and leaves no trace, as a reaction that isn't on an open card."""


Notice = Decided | Late | Receipt | Echo | Handover | Due | Referred
"""Work that doesn't come from the person."""

Meaning = (
    ForAgent
    | ToolCall
    | Control
    | Opting
    | Verdict
    | WhichProposal
    | Undecided
    | BadAnswer
    | forms.NextField
    | forms.FormClosed
    | ForStaff
    | OverBudget
    | Looping
    | Stranger
    | Passing
    | Notice
)


@dataclass(frozen=True, slots=True)
class Incoming:
    """A job's work, classified."""

    meaning: Meaning
    actor: Actor
    heard: Sequence[Entry] = ()
    """What the person sent, as the history keeps it."""
    repeats: Repeats | None = None
    """What the conversation should remember, to notice a loop."""
    forgets: bool = False
    """Whether it is /new."""


async def read(job: Job) -> Incoming:
    """Classify a job's work. The first meaning that fits is the one."""
    if not isinstance(work := job.taken[0].work, Message | Request):
        return Incoming(Passing() if isinstance(work, Deleted) else work, job.sender)
    reacts = isinstance(work, Message) and work.reaction
    if (actor := await _identify(job)) is None:
        opts = await opting.read(job, job.texts(job.sender), ())  # The app may write to anyone.
        return Incoming(Passing() if reacts else opts or Stranger(), job.sender)

    if isinstance(work, Request) and work.call and not work.decisions:
        return Incoming(work.call, actor)

    config, conversation = job.config, job.conversation
    past = await job.past(actor)
    heard = await media.describe(job, actor, past.entries)
    if opts := await opting.read(job, job.texts(actor), past.entries):
        return Incoming(opts, actor, heard)
    answers = await Answers.of(job, actor, past)
    about_cards = await answers.to_cards()

    if isinstance(about_cards, Verdict):
        return Incoming(about_cards, actor, heard)
    if reacts and (conversation.paused or not about_cards):
        return Incoming(Passing(), actor)
    if conversation.paused:
        return Incoming(ForStaff(), actor, heard)
    if await turns_over(job) >= 0:
        return Incoming(OverBudget(), actor, heard)
    if about_cards:
        return Incoming(about_cards, actor, heard)
    if job.messages and (command := command_in(config, job.messages[0])):
        for_app = command.name == "start" or command.name in config.commands
        meaning = ForAgent(past.entries, command) if for_app else Control(command.name)
        return Incoming(meaning, actor, heard, Repeats(), forgets=command.name == "new")
    filled = await forms.read(job, actor, past, answers, heard)
    answered, heard = filled or (answers.to_question(heard[-1]), heard)
    if not isinstance(answered, Answered):
        return Incoming(answered, actor, heard)
    repeats = _repeats(job, actor, past, answers=answered.value is not None)
    if repeats.count >= MOST_REPEATS:
        return Incoming(Looping(conversation.repeats.count < MOST_REPEATS), actor, repeats=repeats)
    words = ForAgent(past.entries, answer=answered.value)
    return Incoming(words, actor, [*heard[:-1], answered.entry], repeats)


async def turns_over(job: Job) -> int:
    """How many turns the sender has had beyond their budget for the hour. Negative within it."""
    conversation = job.conversation
    if not job.messages:
        return -1  # A web caller is limited before their run is queued.
    turns = conversation.turns
    if conversation.group:
        turns = await speakers.turns(job.db, conversation.id, job.sender.id)
    return turns - job.config.bounds.turns_per_hour


async def _identify(job: Job) -> Actor | None:
    """Who the app says that the sender is. None turns them away."""
    actor, config = job.sender, job.config
    if not job.messages:
        return actor
    if config.allow and not config.allow.admits(actor, job.messages[0].sender):
        return None
    actor = await _named(job, actor)
    if not config.hooks.identify:
        return actor
    found = await job.runtime.call_hook(config.hooks.identify, actor, job.messages[0])
    if found is not None and not isinstance(found, Actor):
        raise TypeError(f"The identify hook returns an Actor or None, not {type(found).__name__}.")
    return found and replace(found, tenant=actor.tenant)  # That is not the hook's to say.


async def _named(job: Job, actor: Actor) -> Actor:
    """An answer matters more than a name, so a platform that won't tell it holds nothing up."""
    if actor.name or job.conversation.group or not (names := feature(job.channel, Names)):
        return actor
    if not (name := job.conversation.name):
        with suppress(DeliveryError, TimeoutError):
            async with asyncio.timeout(_NAME_SECONDS):
                name = await names.name_of(job.messages[0].chat)
    return replace(actor, name=name)


def _repeats(job: Job, actor: Actor, past: Past, *, answers: bool) -> Repeats:
    """Count these words if they are among the last few, since a machine may rotate its texts."""
    if not job.messages or any(m.tap or m.attachments or m.details for m in job.messages):
        return Repeats()
    text = "\n".join(dict.fromkeys(fold(message.text[:1000]) for message in job.messages))
    vocabulary = job.texts(actor).vocabulary
    # A menu or a question may be plain text, and then this is a customer's answer to it.
    if 0 < len(text) <= 2 or text.isdecimal() or vocabulary.kinds(text):
        return Repeats()
    short = len(vocabulary.without_courtesy(text)) <= _LONGEST_SHORT
    *earlier, last = [None, *(entry.prompt.question for entry in past.entries if entry.prompt)]
    # Anything at all answers a question for text, so that alone is no sign of a person.
    if answers and (short or not last or last.kind != "text"):
        return Repeats()

    forms = text, text if short else re.sub(r"\b\w*?\d\w*", "0", text)
    exact, shape = (f"{zlib.crc32(ascii((actor.id, each)).encode()):08x}" for each in forms)
    before, both = job.conversation.repeats, f"{exact}:{shape}"
    digests = " ".join([*before.digests.replace(both, "").split(), both][-_TEXTS_KEPT:])
    patience = _LOOP_SECONDS if before.count >= MOST_REPEATS else _ROUND_SECONDS
    if shape not in before.digests or job.taken[0].at - past.at >= patience:
        return Repeats(digests)
    if short or (answers and last not in earlier):
        return Repeats(digests, before.count + _SHORT_OR_ASKED_FOR)
    weight = _SAME_SENTENCE if both in before.digests else _OTHER_FIGURES
    return Repeats(digests, before.count + weight)
