"""Messages that answer something we asked: a proposal, a question, or a numbered choice."""

import asyncio
import re
from dataclasses import dataclass, replace
from typing import Any

from channels_core.history import Prompt
from channels_core.runtime.exchange import Exchange
from channels_core.runtime.outlet import OURS
from channels_core.store import outbox, proposals
from channels_core.store.history import Past
from channels_core.texts import Texts
from channels_core.tools import Question

_TAPPED = re.compile(rf"{OURS}(yes|no):(\w+)")
_TYPED = re.compile(r"(.{1,60}?)\s*#(\w{8})[.!]*")
_IN_FLIGHT_LOOKS = 40


class AskAgain(Exception):
    """The message was a failed attempt at an answer."""


@dataclass(frozen=True, slots=True)
class Verdicts:
    by_proposal: dict[str, bool]
    """Empty for a bare yes or no that could be about several."""


async def open_prompt(x: Exchange, past: Past) -> Prompt | None:
    """What the bot's last message asked of this actor, if this was written in answer to it."""
    prompt = past.entries[-1].prompt if past.entries else None
    arrived = x.taken[0].at
    if not prompt or prompt.actor != x.actor.id or arrived < past.at:
        return None
    if not x.messages:
        return prompt
    message, asked = x.messages[0], await _last_part(x)
    if not asked or message.sent_at.timestamp() < prompt.after:
        return None
    about = message.quote.id if message.quote else message.tap and message.tap.message_id
    if asked.unconfirmed:  # They may have a copy whose id and time we never learnt.
        return prompt if not about or message.tap or about == asked.platform_id else None
    seen = asked.state == "sent" and asked.at <= arrived
    return prompt if seen and about in (None, asked.platform_id) else None


async def _last_part(x: Exchange) -> outbox.Outgoing | None:
    # A quick answer can overtake the platform's own answer to the send.
    for _ in range(_IN_FLIGHT_LOOKS):
        part = await outbox.last_said(x.app.db, x.conversation.id)
        if not part or part.state != "pending" or part.attempts:
            break
        await asyncio.sleep(0.05)
    return part


def whole_message(x: Exchange) -> str:
    """What the person typed, if that is all that they sent. Saying it twice changes nothing."""
    if request := x.request:
        return "" if request.attachments else request.text.strip()
    if any(m.attachments or m.details or m.forwarded or m.edited for m in x.messages):
        return ""
    texts = {m.tap.label if m.tap else m.text.strip() for m in x.messages}
    return texts.pop() if len(texts) == 1 else ""


def typed_verdict(text: str, texts: Texts) -> tuple[str, bool] | None:
    """The id and the verdict of a message such as "yes #k3f7m2pq"."""
    found = _TYPED.fullmatch(text.strip())
    verdict = texts.verdict(found[1]) if found else None
    return None if not found or verdict is None else (found[2].lower(), verdict)


async def verdicts(x: Exchange, prompt: Prompt | None) -> Verdicts | None:
    if x.request and x.request.decisions:
        return Verdicts(dict(x.request.decisions))
    if x.messages and (tap := x.messages[0].tap):
        found = _TAPPED.fullmatch(tap.value)
        return Verdicts({found[2]: found[1] == "yes"}) if found else None
    text, texts = whole_message(x), x.outlet.texts
    if typed := typed_verdict(text, texts):
        # "cancel #12345678" may well be about an order.
        return Verdicts(dict([typed])) if await proposals.get(x.app.db, typed[0]) else None
    if prompt and prompt.proposals and (verdict := texts.verdict(text)) is not None:
        return Verdicts({prompt.proposals[0]: verdict} if len(prompt.proposals) == 1 else {})
    return None


def read_answer(x: Exchange, prompt: Prompt | None) -> Any:
    """The value that the message gives to an open question or choice, else None."""
    text, entries = whole_message(x), x.outlet.entries
    tap = x.messages[0].tap if x.messages else None
    if tap and not tap.value.startswith(OURS):
        return tap.value
    if not (prompt and text):
        return None
    if question := prompt.question:
        if x.outlet.texts.skips(text):
            entries[-1] = replace(entries[-1], note="[The person skips the question.]")
            return None
        try:
            answer = question.read(text, x.outlet.texts)
        except ValueError:
            # One word or a few figures is an attempt; a sentence is a change of subject.
            if not (prompt.repeated or tap) and re.fullmatch(r"[^\s?]+|[\d\W]+", text):
                raise AskAgain from None
            return None
        if question.choices:
            chosen = answer if isinstance(answer, str) else ", ".join(answer)
            entries[-1] = replace(entries[-1], text=chosen)
        return answer
    if prompt.options:
        labels = tuple(option.label for option in prompt.options)
        try:
            label = Question("Which?", choices=labels).read(text, x.outlet.texts)
        except ValueError:
            return None
        value = prompt.options[labels.index(label)].value
        note = f"[Chose the option {value}]" if value != label else ""
        entries[-1] = replace(entries[-1], text=label, note=note)
        return value
    return None
