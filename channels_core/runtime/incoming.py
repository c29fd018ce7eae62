"""What a job has taken: who it is from, and what it means. Reading changes nothing."""

import asyncio
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from channels_core.agents import Command
from channels_core.errors import ConfigError
from channels_core.history import Entry, Prompt
from channels_core.messages import Actor, Echo, Message, Receipt
from channels_core.output import OURS
from channels_core.runtime import media
from channels_core.runtime.job import Job, command_in, typed_verdict
from channels_core.store import outbox, proposals
from channels_core.store.history import Past
from channels_core.store.inbox import Decided, Handover, Request
from channels_core.texts import Texts
from channels_core.tools import Question

_TAPPED_VERDICT = re.compile(rf"{OURS}(yes|no):(\w+)")
_IN_FLIGHT_LOOKS = 40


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
class Verdict:
    """A yes or a no to proposals, by their ids."""

    by_proposal: Mapping[str, bool]


@dataclass(frozen=True, slots=True)
class WhichProposal:
    """A bare yes or no that could be about several."""

    prompt: Prompt


@dataclass(frozen=True, slots=True)
class BadAnswer:
    """An attempt at the open question that gives no value."""

    question: Question


@dataclass(frozen=True, slots=True)
class ForStaff:
    """Written while the bot is paused."""


@dataclass(frozen=True, slots=True)
class OverBudget:
    """Written after the chat had used up its turns for the hour."""


@dataclass(frozen=True, slots=True)
class Stranger:
    """From someone who may not talk to the bot."""


Notice = Decided | Receipt | Echo | Handover
"""Work that doesn't come from the person."""

Meaning = (
    ForAgent | Control | Verdict | WhichProposal | BadAnswer | ForStaff | OverBudget | Stranger
) | Notice


@dataclass(frozen=True, slots=True)
class Incoming:
    """A job's work, classified."""

    meaning: Meaning
    actor: Actor
    heard: Sequence[Entry] = ()
    """What the person sent, as the history keeps it."""


async def read(job: Job) -> Incoming:
    """Classify a job's work. The first meaning that fits is the one."""
    if not isinstance(work := job.taken[0].work, Message | Request):
        return Incoming(work, job.sender)
    if job.messages and not job.channel:
        raise ConfigError(f"This worker has no channel named {job.via}.")
    if (actor := await _identify(job)) is None:
        return Incoming(Stranger(), job.sender)

    config, conversation = job.config, job.conversation
    texts, viewer = config.languages[actor.language], conversation.speaker(actor.id)
    past = await job.runtime.histories.recent(
        job.db, conversation.id, config.bounds.history, viewer
    )
    heard = await media.describe(job, actor, past.entries)
    prompt, typed = await _open_prompt(job, actor, past), _typed(job)
    verdict = await _verdict(job, typed, texts, prompt)

    meaning: Meaning
    if isinstance(verdict, Verdict):
        meaning = verdict
    elif conversation.paused:
        meaning = ForStaff()
    elif job.messages and conversation.turns >= config.bounds.turns_per_hour:
        meaning = OverBudget()
    elif verdict:
        meaning = verdict
    elif job.messages and (command := command_in(config, job.messages[0])):
        for_app = command.name == "start" or command.name in config.commands
        meaning = ForAgent(past.entries, command) if for_app else Control(command.name)
    elif heard:
        meaning, heard[-1] = _answer(job, typed, texts, prompt, past.entries, heard[-1])
    else:
        meaning = ForAgent(past.entries)
    return Incoming(meaning, actor, heard)


async def _identify(job: Job) -> Actor | None:
    """Who the app says that the sender is. None turns them away."""
    actor, config = job.sender, job.config
    if not job.messages:
        return actor
    if config.allow and not config.allow.admits(actor, job.messages[0].sender):
        return None
    if not config.hooks.identify:
        return actor
    found = await job.runtime.call_hook(config.hooks.identify, actor, job.messages[0])
    if found is not None and not isinstance(found, Actor):
        raise TypeError(f"The identify hook returns an Actor or None, not {type(found).__name__}.")
    return found


async def _open_prompt(job: Job, actor: Actor, past: Past) -> Prompt | None:
    """What the bot's last message asked of this actor, if this was written in answer to it."""
    prompt = past.entries[-1].prompt if past.entries else None
    arrived = job.taken[0].at
    if not prompt or prompt.actor != actor.id or arrived < past.at:
        return None
    if not job.messages:
        return prompt
    message, asked = job.messages[0], await _last_part(job)
    if not asked or message.sent_at.timestamp() < prompt.after:
        return None
    about = message.quote.id if message.quote else message.tap and message.tap.message_id
    if asked.unconfirmed:  # They may have a copy whose id and time we never learnt.
        return prompt if not about or message.tap or about == asked.platform_id else None
    seen = asked.state == "sent" and asked.at <= arrived
    return prompt if seen and about in (None, asked.platform_id) else None


async def _last_part(job: Job) -> outbox.StoredPart | None:
    # A quick answer can overtake the platform's own answer to the send.
    for _ in range(_IN_FLIGHT_LOOKS):
        part = await outbox.last_said(job.db, job.conversation.id)
        if not part or part.state != "pending" or part.attempts:
            break
        await asyncio.sleep(0.05)
    return part


def _typed(job: Job) -> str:
    """What the person typed, if that is all that they sent. Saying it twice changes nothing."""
    if request := job.request:
        return "" if request.attachments else request.text.strip()
    if any(m.attachments or m.details or m.forwarded or m.edited for m in job.messages):
        return ""
    texts = {m.tap.label if m.tap else m.text.strip() for m in job.messages}
    return texts.pop() if len(texts) == 1 else ""


async def _verdict(
    job: Job, typed: str, texts: Texts, prompt: Prompt | None
) -> Verdict | WhichProposal | None:
    # After a crash the prompt may no longer be the last thing said, so verdicts are journaled.
    if earlier := job.journal.recall("verdicts", Verdict):
        return earlier
    if job.request and job.request.decisions:
        return Verdict(job.request.decisions)
    if job.messages and (tap := job.messages[0].tap):
        found = _TAPPED_VERDICT.fullmatch(tap.value)
        return Verdict({found[2]: found[1] == "yes"}) if found else None
    if named := typed_verdict(typed, texts):
        # "no #12345678" may well be about an order.
        return Verdict(dict([named])) if await proposals.get(job.db, named[0]) else None
    if prompt and prompt.proposals and (word := texts.verdict(typed)) is not None:
        only, *others = prompt.proposals
        return WhichProposal(prompt) if others else Verdict({only: word})
    return None


def _answer(
    job: Job, typed: str, texts: Texts, prompt: Prompt | None, past: Sequence[Entry], said: Entry
) -> tuple[ForAgent | BadAnswer, Entry]:
    """Words as the answer to whatever is open, and their entry with a choice spelt out."""
    tap = job.messages[0].tap if job.messages else None
    if tap and not tap.value.startswith(OURS):
        return ForAgent(past, answer=tap.value), said
    if prompt and typed and (question := prompt.question):
        if texts.skips(typed):
            return ForAgent(past), replace(said, note="[The person skips the question.]")
        try:
            value = question.read(typed, texts)
        except ValueError:
            # One word or a few figures is an attempt; a sentence is a change of subject.
            again = not (prompt.repeated or tap) and re.fullmatch(r"[^\s?]+|[\d\W]+", typed)
            return BadAnswer(question) if again else ForAgent(past), said
        if question.choices:
            said = replace(said, text=value if isinstance(value, str) else ", ".join(value))
        return ForAgent(past, answer=value), said
    if prompt and typed and prompt.options:
        labels = tuple(option.label for option in prompt.options)
        try:
            label = Question("Which?", choices=labels).read(typed, texts)
        except ValueError:
            return ForAgent(past), said
        value = prompt.options[labels.index(label)].value
        note = f"[Chose the option {value}]" if value != label else ""
        return ForAgent(past, answer=value), replace(said, text=label, note=note)
    return ForAgent(past), said
