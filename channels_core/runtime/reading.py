"""From what a person sent to what an agent reads: words, notes and downloaded files."""

import asyncio
import logging
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from channels_core.calling import call
from channels_core.channel import Downloads
from channels_core.errors import DeliveryError, RetryLater, TooLarge
from channels_core.history import Entry, clip
from channels_core.messages import Attachment, Message, Quote
from channels_core.runtime.app import feature
from channels_core.runtime.exchange import Exchange
from channels_core.runtime.outlet import OURS, PICK
from channels_core.runtime.runner import as_text
from channels_core.store import outbox

logger = logging.getLogger(__name__)

LATE_SECONDS = 15 * 60
_DOWNLOAD_PAUSES = (0.5, 2)


@dataclass(frozen=True, slots=True)
class Opened:
    """An attachment with its data and any words in it, or else the sentence that says why not."""

    attachment: Attachment
    words: str = ""
    problem: str | None = None


async def describe(x: Exchange, history: Sequence[Entry]) -> list[Entry]:
    """An entry for each thing that was taken from the inbox. Nothing is downloaded."""
    if request := x.request:
        results = [
            Entry("tool", clip(text, x.app.bounds.tool_output), id=id)
            for id, text in request.results.items()
        ]
        said = Entry("user", request.text, " ".join(map(_attached, request.attachments)))
        return [*results, said] if said.content else results
    entries: list[Entry] = []
    for message, waiting in zip(x.messages, x.taken, strict=True):
        notes = _notes(x, message, waiting.at)
        if quote := message.quote or _question_of(message):
            notes.append(await _quoted(x, quote, [*history, *entries]))
        text = message.text or (message.tap.label if message.tap else "")
        entries.append(Entry("user", text, " ".join(notes), id=message.id))
    return entries


async def open_attachments(x: Exchange) -> list[Attachment] | None:
    """Download and transcribe, telling the person what failed. None if nothing is left to read."""
    if x.request:
        return list(x.request.attachments)
    wanted = [(index, each) for index, m in enumerate(x.messages) for each in m.attachments]
    opened = await asyncio.gather(*[_open(x, each) for _, each in wanted]) if wanted else []
    entries = x.outlet.entries
    for (index, _), each in zip(wanted, opened, strict=True):
        text = "\n".join(filter(None, [entries[index].text, each.words]))
        note = entries[index].note + (" [It could not be opened.]" if each.problem else "")
        entries[index] = replace(entries[index], text=text, note=note)
    problems = [each.problem for each in opened if each.problem]
    problems += ["unreadable" for message in x.messages if _is_empty(message)]
    attachments = [each.attachment for each in opened if not each.problem]
    readable = attachments or any(m.text or m.details or m.tap for m in x.messages)
    heard = list(entries)
    for problem in dict.fromkeys(problems):
        await x.outlet.say(problem, megabytes=f"{x.app.bounds.media_bytes / 2**20:.3g}")
    if not readable:
        return None
    # The agent's turn must end with the person's words, not with our notice.
    entries[:] = heard
    return attachments


async def fetch(x: Exchange, attachments: Sequence[Attachment]) -> tuple[Attachment, ...]:
    """With their data, where it can be had."""
    fetched = []
    for each in attachments:
        with suppress(TooLarge, DeliveryError):
            each = each if each.data else replace(each, data=await _download(x, each))
        fetched.append(each)
    return tuple(fetched)


async def _open(x: Exchange, attachment: Attachment) -> Opened:
    spoken = attachment.kind in ("voice", "audio")
    transcribe = x.app.hooks.transcribe
    if spoken and not transcribe:
        return Opened(attachment, problem="unheard")
    try:
        attachment = replace(attachment, data=await _download(x, attachment))
    except TooLarge:
        return Opened(attachment, problem="too_large")
    except DeliveryError as error:
        logger.warning("A download on %s failed: %s", x.via, error)
        return Opened(attachment, problem="download_failed")
    if not (spoken and transcribe):
        return Opened(attachment)
    if (words := x.journal.recall(step := f"transcript {attachment.ref}", str)) is None:
        try:
            words = str(await call(transcribe, attachment) or "").strip()
        except Exception:
            logger.exception("Transcribing failed")
            words = ""
        await x.journal.remember(step, words)
    return Opened(attachment, words, None if words else "unheard")


async def _download(x: Exchange, attachment: Attachment) -> bytes:
    limit, chat = x.app.bounds.media_bytes, x.conversation.chat
    if (attachment.size or 0) > limit:
        raise TooLarge
    if not (chat and (downloads := feature(x.app.channels[chat.channel], Downloads))):
        raise DeliveryError("The channel can't download files.")
    for pause in _DOWNLOAD_PAUSES:
        try:
            return await downloads.download(chat, attachment, limit)
        except RetryLater:
            await asyncio.sleep(pause)
    return await downloads.download(chat, attachment, limit)


def _notes(x: Exchange, message: Message, arrived: float) -> list[str]:
    notes = [f"[From {as_text([x.actor.name or x.actor.id])[1:-1]}]"] if x.group else []
    if arrived - message.sent_at.timestamp() > LATE_SECONDS:
        notes.append(f"[Sent earlier, at {message.sent_at:%Y-%m-%d %H:%M %Z}]")
    if message.forwarded:
        notes.append("[Forwarded]")
    if message.edited:
        notes.append("[An edit of an earlier message]")
    if (tap := message.tap) and tap.value != tap.label and not tap.value.startswith(OURS):
        notes.append(f"[Chose the option {tap.value}]")
    if _is_empty(message):
        notes.append("[A kind of message that can't be read]")
    notes += [f"[{each.kind}: {as_text(dict(each.fields))}]" for each in message.details]
    return notes + [_attached(each) for each in message.attachments]


def _attached(attachment: Attachment) -> str:
    return f"[Attached {attachment.kind}: {attachment.name or attachment.media_type}]"


def _question_of(message: Message) -> Quote | None:
    """A pressed "Yes" means nothing without its question, which may be far up the chat."""
    tap = message.tap
    return Quote(tap.message_id) if tap and tap.message_id and tap.value.startswith(PICK) else None


async def _quoted(x: Exchange, quote: Quote, earlier: Sequence[Entry]) -> str:
    text = quote.text or next((each.text for each in earlier if each.id == quote.id), None)
    if not text and (sent := await outbox.sent_as(x.app.db, x.conversation.id, quote.id)):
        text = sent.part.text
    return f'[In reply to: "{text}"]' if text else "[In reply to an earlier message]"


def _is_empty(message: Message) -> bool:
    return not (message.text or message.attachments or message.details or message.tap)
