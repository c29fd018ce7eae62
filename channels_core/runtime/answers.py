"""What a message answers of the things that we asked: a card, a question, or a choice."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, takewhile
from typing import Any

from channels_core.history import Entry, Prompt
from channels_core.locales import Ambiguous, Habits
from channels_core.messages import OURS, Actor
from channels_core.output import PICK, VERDICT, picked
from channels_core.proposal import Proposal
from channels_core.runtime import referrals
from channels_core.runtime.cues import named_proposal
from channels_core.runtime.job import Job
from channels_core.store import outbox, proposals
from channels_core.store.history import Past
from channels_core.texts import Texts
from channels_core.tools import Question
from channels_core.words import doubts

_IN_FLIGHT_LOOKS = 40


@dataclass(frozen=True, slots=True)
class Verdict:
    """A yes or a no to proposals, by their ids."""

    by_proposal: Mapping[str, bool]


@dataclass(frozen=True, slots=True)
class WhichProposal:
    """A bare yes or no that could be about several."""

    prompt: Prompt


@dataclass(frozen=True, slots=True)
class Undecided:
    """About open cards, but with no verdict: a word such as "cancel", a reaction, or a late yes."""

    cards: Sequence[Proposal]


@dataclass(frozen=True, slots=True)
class BadAnswer:
    """An attempt at the open question that gives no value, or two."""

    question: Question
    readings: Sequence[str] = ()


@dataclass(frozen=True, slots=True)
class Answered:
    """The value, if any, that words give to a question or a choice."""

    entry: Entry
    """The words, with a choice spelt out."""
    value: Any = None


class Answers:
    """Reads one job's words against what the bot last asked of their author."""

    def __init__(self, job: Job, actor: Actor, past: Past, prompt: Prompt | None) -> None:
        self._job, self._actor, self._past, self.prompt = job, actor, past, prompt
        self._texts = job.texts(actor)
        self._typed = _typed(job, self._texts)
        self._tap = job.tap

    @classmethod
    async def of(cls, job: Job, actor: Actor, past: Past) -> "Answers":
        """Find out what is open."""
        return cls(job, actor, past, await _open_prompt(job, actor, past))

    async def to_cards(self) -> Verdict | WhichProposal | Undecided | None:
        """None if it isn't about a proposal."""
        job, texts = self._job, self._texts
        # After a crash the prompt may no longer be the last thing said, so verdicts are journaled.
        if earlier := job.journal.recall("verdicts", Verdict):
            return earlier
        if job.actions != "ask":
            return None
        if job.request and job.request.decisions:
            return Verdict(job.request.decisions)
        if job.request and job.request.again:  # A "yes" that decided nothing then must not now.
            return None
        if self._tap:
            found = VERDICT.fullmatch(self._tap.value)
            return Verdict({found[2]: found[1] == "yes"}) if found else None
        if job.messages and job.messages[0].reaction and (quote := job.messages[0].quote):
            card = await outbox.sent_as(job.db, job.conversation.id, quote.id)
            return await self._undecided(repr(card.part.payload) if card else quote.text or "")
        words, prompt = self._typed, self.prompt or Prompt(actor="")
        ids = tuple(id for id in prompt.proposals if id not in prompt.referred)
        quoted = () if ids else await referrals.quoted(job, self._actor)
        ids = ids or quoted
        if named := named_proposal(words, texts):
            # "no #12345678" may well be about an order.
            known = await proposals.get(job.db, named[0])
            ours = known and known.actor.tenant == self._actor.tenant
            words, ids = named[1], (named[0],) if ours else ()
        if not ids and prompt.referred and not (named or prompt.question):
            backs_out = texts.cancels(words) or texts.verdict(words) is False
            return await self._still_open(prompt.referred) if backs_out else None
        if not ids:
            late = not named and texts.verdict(words) is not None and self._missed_cards()
            return await self._undecided(" ".join(late)) if late else None
        if (approved := texts.verdict(words)) is not None:
            seen = job.request.seen if job.request and not named else None
            if seen is not None and not set(ids) <= set(seen):
                return await self._undecided(" ".join(ids))
            several = self.prompt if ids[1:] else None
            return WhichProposal(several) if several else Verdict({ids[0]: approved})
        if ids == quoted:
            return await self._still_open(ids)
        return await self._undecided(" ".join(ids)) if texts.cancels(words) else None

    def to_question(self, said: Entry) -> Answered | BadAnswer:
        """`said` is the entry of the last message."""
        tap, prompt = self._tap, self.prompt
        if tap and not tap.value.startswith(OURS):
            return Answered(said, tap.value)
        if tap and ":" in tap.value.removeprefix(PICK):  # It names its question.
            asked = (entry.prompt for entry in reversed(self._past.entries) if entry.prompt)
            last = next(
                (p.question for p in asked if p.question and p.actor == self._actor.id), None
            )
            return Answered(said, picked(last, tap.value) if last and not last.form else None)
        if prompt and self._typed and prompt.question and not prompt.question.form:
            return self._to(prompt.question, prompt, said)
        if prompt and self._typed and prompt.options:
            labels = tuple(option.label for option in prompt.options)
            answered = self._to(Question("Which?", choices=labels), prompt, said)
            if isinstance(answered, Answered) and answered.value is not None:
                value = prompt.options[labels.index(answered.value)].value
                note = f"[Chose the option {value}]" if value != answered.value else ""
                return Answered(replace(answered.entry, note=note), value)
        return Answered(said)

    def _to(self, question: Question, prompt: Prompt, said: Entry) -> Answered | BadAnswer:
        typed, marks = self._typed, prompt.marks
        if marks is None:
            marks = tuple(str(number) for number in range(1, len(question.choices) + 1))
        try:
            value = question.read(typed, self._texts, self.habits(), marks)
        except ValueError as error:
            readings = error.readings if isinstance(error, Ambiguous) else ()
            if readings or (question.attempted_by(typed) and not (prompt.repeated or self._tap)):
                return BadAnswer(question, readings)
            value = None
        if (value is None or question.kind == "text") and self._texts.skips(typed):
            return Answered(replace(said, note="[The person skips the question.]"))
        if value is not None and question.choices:
            chosen = value if isinstance(value, str) else ", ".join(value)
            said = replace(said, text=chosen, typed=said.text)
        return Answered(said, value)

    def _missed_cards(self) -> tuple[str, ...]:
        """The cards that came one exchange ago, if the bot has asked nothing since."""
        entries = self._past.entries
        since = list(takewhile(lambda entry: not entry.prompt, reversed(entries)))
        prompt = entries[-len(since) - 1].prompt if len(since) < len(entries) else None
        turns = [role for role, _ in groupby(entry.role for entry in since)]
        asked = any(doubts(entry.text) for entry in since if entry.role == "assistant")
        missed = turns.count("user") == 1 and "staff" not in turns and not asked
        return prompt.proposals if prompt and missed else ()

    def habits(self) -> Habits:
        """How this person writes numbers and dates."""
        sender, spoken = self._job.sender, self._texts.language
        # English is the bot's default, and so says nothing of the person.
        language = self._actor.language or sender.language or (spoken if spoken != "en" else None)
        zone = self._actor.timezone or self._job.config.timezone
        return Habits(language, self._actor.phone or sender.phone, zone, self._job.taken[0].at)

    async def _still_open(self, ids: Sequence[str]) -> Undecided | None:
        found = [await proposals.get(self._job.db, id) for id in ids]
        cards = [each for each in found if each and each.state == "open"]
        return Undecided(cards) if cards else None

    async def _undecided(self, mentions: str) -> Undecided | None:
        """The actor's own open cards whose ids are in `mentions`."""
        cards = await proposals.open_in(self._job.db, self._job.conversation.id)
        cards = [each for each in cards if each.id in mentions and each.actor.id == self._actor.id]
        cards = [each for each in cards if not each.asked]
        return Undecided(cards) if cards else None


async def _open_prompt(job: Job, actor: Actor, past: Past) -> Prompt | None:
    """What the bot's last message asked of this actor, if this was written in answer to it."""
    prompt = past.entries[-1].prompt if past.entries else None
    arrived = job.taken[0].at
    if not prompt or arrived < past.at:
        return None
    # The app may offer a choice before it knows the actor, and a private chat has only one.
    anyones = not (job.conversation.group or prompt.proposals or prompt.question)
    if prompt.actor != actor.id and not anyones:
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


def _typed(job: Job, texts: Texts) -> str:
    """What the person typed, if it is all that they sent, but for courtesy or saying it again."""
    if request := job.request:
        return "" if request.attachments else request.text.strip()
    if any(m.attachments or m.details or m.forwarded or m.edited for m in job.messages):
        return ""
    if any(m.quote and m.quote != job.messages[0].quote for m in job.messages):
        return ""
    said = [m.tap.label if m.tap else m.text.strip() for m in job.messages]
    if said[1:]:
        said = [each for each in said if not texts.vocabulary.is_courtesy(each)] or said
    same = len(set(said)) == 1 or {*map(texts.verdict, said)} in ({True}, {False})
    return said[0] if same else ""
