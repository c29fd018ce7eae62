"""Messages that answer something we asked: a proposal, a question, or a numbered choice."""

import re
from dataclasses import replace
from typing import Any

from channels_core.history import Prompt
from channels_core.runtime.exchange import Exchange
from channels_core.runtime.outlet import OURS
from channels_core.store import outbox, proposals
from channels_core.store.history import Past
from channels_core.tools import Question

_TAPPED = re.compile(rf"{OURS}(yes|no):(\w+)")
_TYPED = re.compile(r"(.{1,60}?)\s*#(\w{8})[.!]*")


class AskAgain(Exception):
    """The message was a failed attempt at an answer."""


async def open_prompt(x: Exchange, past: Past) -> Prompt | None:
    """What the bot's last message asked of this actor, if they wrote after seeing it."""
    prompt = past.entries[-1].prompt if past.entries else None
    if not prompt or prompt.actor != x.actor.id or x.taken[0].at < past.at:
        return None
    if x.messages and x.messages[0].sent_at.timestamp() < prompt.after:
        return None
    unsent = await outbox.pending(x.app.db, x.conversation.id)
    return None if unsent and unsent[1].attempts > unsent[1].unconfirmed else prompt


def whole_message(x: Exchange) -> str:
    """What the person typed, if that is all that they sent. Saying it twice changes nothing."""
    if request := x.request:
        return "" if request.attachments else request.text.strip()
    if any(m.attachments or m.details or m.forwarded or m.edited for m in x.messages):
        return ""
    texts = {m.tap.label if m.tap else m.text.strip() for m in x.messages}
    return texts.pop() if len(texts) == 1 else ""


async def decisions(x: Exchange, prompt: Prompt | None) -> dict[str, bool] | None:
    """The verdicts that the message gives, by proposal; empty if it doesn't say on which."""
    if x.request and x.request.decisions:
        return dict(x.request.decisions)
    if x.messages and (tap := x.messages[0].tap):
        found = _TAPPED.fullmatch(tap.value)
        return {found[2]: found[1] == "yes"} if found else None
    text, texts = whole_message(x), x.outlet.texts
    found = _TYPED.fullmatch(text)
    # "cancel #12345678" may well be about an order.
    if found and (verdict := texts.verdict(found[1])) is not None:
        id = found[2].lower()
        return {id: verdict} if await proposals.get(x.app.db, id) else None
    if prompt and prompt.proposals and (verdict := texts.verdict(text)) is not None:
        return {prompt.proposals[0]: verdict} if len(prompt.proposals) == 1 else {}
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
            label = Question("", choices=labels).read(text, x.outlet.texts)
        except ValueError:
            return None
        value = prompt.options[labels.index(label)].value
        note = f"[Chose the option {value}]" if value != label else ""
        entries[-1] = replace(entries[-1], text=label, note=note)
        return value
    return None
