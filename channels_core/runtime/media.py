"""From what a person sent to what an agent reads: words, notes and downloaded files."""

import asyncio
import gc
import logging
from collections.abc import Callable, Sequence
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass, replace
from itertools import accumulate

from channels_core.accounts import feature
from channels_core.budget import Exhausted
from channels_core.calling import call
from channels_core.channel import Downloads
from channels_core.errors import DeliveryError, RetryLater, StoreUnavailable, TooLarge
from channels_core.history import Entry, clip
from channels_core.messages import OURS, Actor, Attachment, Message, Quote
from channels_core.output import PICK
from channels_core.runtime import kept_files, referrals
from channels_core.runtime.job import Job, Later
from channels_core.runtime.tools import as_text
from channels_core.store import outbox

logger = logging.getLogger(__name__)

LATE_SECONDS = 15 * 60
LONGEST_QUOTE = 4096
_BYTES_PER_SPOKEN_CHARACTER = 100
_DOWNLOAD_PAUSES = (0.5, 2)
_PICTURE_BYTES = 5 * 2**20
"""What a photo or a voice note of unknown size is expected to take at most."""
_ROOM_SECONDS = 2
"""How long a turn keeps its slot while it waits for room for its files."""


@dataclass(frozen=True, slots=True)
class _File:
    """An attachment with its data and any words in it, or else the sentence that says why not."""

    attachment: Attachment
    words: str = ""
    problem: str | None = None


@dataclass(frozen=True, slots=True)
class Opened:
    """What the person sent, once its files have been downloaded and transcribed."""

    heard: Sequence[Entry]
    attachments: Sequence[Attachment]
    problems: Sequence[str] = ()
    """The sentences that say what couldn't be read."""
    readable: bool = True
    """Whether anything is left for the agent."""


async def describe(job: Job, actor: Actor, history: Sequence[Entry]) -> list[Entry]:
    """An entry for each thing that was taken from the inbox. Nothing is downloaded."""
    if request := job.request:
        results = [
            Entry("tool", clip(text, job.config.bounds.tool_output), id=id)
            for id, text in request.results.items()
        ]
        note = " ".join(map(_attached, request.attachments))
        said = Entry(
            "user", request.text, note, files=_labels(job, request.attachments), at=job.taken[0].at
        )
        return [*results, said] if said.content else results
    entries: list[Entry] = []
    for message, waiting in zip(job.messages, job.taken, strict=True):
        notes = _notes(job, actor, message, waiting.at)
        files = _labels(job, kept_files.brought(job, message))
        if quote := message.quote or _question_of(message):
            quote = await referrals.unnamed(job, quote)
            note, quoted = await _quoted(job, quote, [*history, *entries])
            notes.append(note)
            files += _labels(job, quoted) if message.quote else ()
        elif template := await _tapped_template(job, message):
            notes.append((await _quoted(job, template, ()))[0])
        text = message.text or (message.tap.label if message.tap else "")
        entries.append(
            Entry("user", text, " ".join(notes), id=message.id, files=files, at=waiting.at)
        )
    return entries


def weight(message: Message) -> int:
    """The characters that a message may add to a prompt, besides the text of its files."""
    quoted = (len(message.quote.text or "") or LONGEST_QUOTE) if message.quote else 0
    details = sum(len(as_text(dict(each.fields))) for each in message.details)
    sound = sum(each.size or 0 for each in message.attachments if each.kind in ("voice", "audio"))
    return len(message.text) + quoted + details + sound // _BYTES_PER_SPOKEN_CHARACTER


async def open_files(
    job: Job, actor: Actor, heard: Sequence[Entry], held: AsyncExitStack
) -> Opened:
    """Download and transcribe. `heard` is what `describe` gave.

    The files count against the process's budget until `held` closes.
    """
    if request := job.request:
        await reserve(job, sum(each.size or len(each.data) for each in request.attachments), held)
        return Opened(heard, await fetch(job, request.attachments, actor))
    each_brings = [_wanted(job, *pair) for pair in zip(job.messages, heard, strict=True)]
    wanted = {each.id or each: each for some in each_brings for each in some}
    files = await _open_all(job, [*wanted.values()], held) if wanted else []
    opened = dict(zip(wanted, files, strict=True))
    entries = [
        _with(entry, [opened[each.id or each] for each in some]) if some else entry
        for entry, some in zip(heard, each_brings, strict=True)
    ]
    # A quoted file that can't be had is for the agent to mention: the person didn't just send it.
    own = [opened[e.id or e] for message in job.messages for e in kept_files.brought(job, message)]
    for each in own:
        await kept_files.keep(job, each.attachment, job.conversation.speaker(actor.id))
    problems = [each.problem for each in own if each.problem]
    problems += ["unreadable" for message in job.messages if message.empty]
    attachments = [each.attachment for each in files if not each.problem]
    readable = bool(attachments) or any(m.text or m.details or m.tap for m in job.messages)
    return Opened(entries, attachments, list(dict.fromkeys(problems)), readable)


def _wanted(job: Job, message: Message, entry: Entry) -> Sequence[Attachment]:
    """Its own files, then those of the message that it quotes: to download, or else as kept."""
    files = kept_files.brought(job, message)
    if quote := message.quote:
        files += _shown(kept_files.named(job, quote.id, quote.attachments))
    return [*files, *(each for each in entry.files if each.id not in [f.id for f in files])]


def _labels(job: Job, files: Sequence[Attachment]) -> tuple[Attachment, ...]:
    return tuple(each.label for each in files if each.id and job.config.keep_files)


def _shown(files: Sequence[Attachment]) -> tuple[Attachment, ...]:
    return tuple(each for each in files if each.kind in ("image", "document"))


async def reserve(job: Job, size: int, held: AsyncExitStack) -> Callable[[int], None]:
    """Count bytes against the process's budget until `held` closes. Raises Later."""
    if not size:
        return lambda _: None
    try:
        hold = job.runtime.files.hold(size, patience=_ROOM_SECONDS)
        correct = await held.enter_async_context(hold)
    except Exhausted:
        raise Later("memory", "Other chats' files left no room for its own.") from None
    if size > _PICTURE_BYTES:
        # A model's client leaves its copies of earlier files in cycles, most of all when it fails.
        # The collector counts objects and not bytes, so it is in no hurry to free them.
        gc.collect()
    return correct


async def _open_all(job: Job, wanted: list[Attachment], held: AsyncExitStack) -> list[_File]:
    """In order, and as many at a time as are sure to fit in the turn's budget."""
    bounds = job.config.bounds
    budget = max(bounds.turn_bytes, bounds.media_bytes)

    def most(attachment: Attachment) -> int:
        small = attachment.kind in ("image", "sticker", "voice")
        return min(attachment.size or (_PICTURE_BYTES if small else budget), bounds.media_bytes)

    correct = await reserve(job, min(sum(map(most, wanted)), budget), held)
    files: list[_File] = []
    left = budget
    while rest := wanted[len(files) :]:
        count = sum(size <= left for size in accumulate(map(most, rest))) or 1
        files += await asyncio.gather(*[_open(job, each, left) for each in rest[:count]])
        left = budget - sum(len(each.attachment.data) for each in files)
    correct(budget - left)
    return files


def _with(entry: Entry, files: Sequence[_File]) -> Entry:
    text = "\n".join(filter(None, [entry.text, *(each.words for each in files)]))
    failed = "".join(" [It could not be opened.]" for each in files if each.problem)
    typed = entry.text if text != entry.text else ""
    missing = [each.attachment.id for each in files if not each.attachment.data]
    kept = tuple(each for each in entry.files if each.id not in missing)
    return replace(entry, text=text, typed=typed, note=entry.note + failed, files=kept)


async def fetch(
    job: Job, attachments: Sequence[Attachment], actor: Actor
) -> tuple[Attachment, ...]:
    """The files that `actor` sent, with their data where it can be had. They are kept."""
    fetched = []
    for each in attachments:
        if not each.data:
            with suppress(TooLarge, DeliveryError):
                each = replace(each, data=await _download(job, each, job.config.bounds.media_bytes))
        if each.ref:
            await kept_files.keep(job, each, job.conversation.speaker(actor.id))
        fetched.append(each)
    return tuple(fetched)


async def _open(job: Job, attachment: Attachment, room: int) -> _File:
    spoken = attachment.kind in ("voice", "audio")
    transcribe = job.config.hooks.transcribe
    if spoken and not transcribe:
        return _File(attachment, problem="unheard")
    try:
        attachment = replace(attachment, data=await _download(job, attachment, room))
    except TooLarge:
        limit = job.config.bounds.media_bytes
        alone = room >= limit or (attachment.size or 0) > limit
        return _File(attachment, problem="too_large" if alone else "too_many_files")
    except DeliveryError as error:
        logger.warning("A download on %s failed: %s", job.via, error)
        return _File(attachment, problem="download_failed")
    if not (spoken and transcribe):
        return _File(attachment)
    if (words := job.journal.recall(step := f"transcript {attachment.ref}", str)) is None:
        try:
            words = str(await call(transcribe, attachment) or "").strip()
        except Exception:
            logger.exception("Transcribing failed")
            words = ""
        await job.journal.remember(step, words)
    return _File(attachment, words, None if words else "unheard")


async def _download(job: Job, attachment: Attachment, room: int) -> bytes:
    limit, chat = min(room, job.config.bounds.media_bytes), job.conversation.chat
    if (attachment.size or 1) > limit:
        raise TooLarge
    if attachment.id and not attachment.ref:
        return await _kept(job, attachment.id)
    if not (chat and (downloads := feature(job.channel, Downloads))):
        raise DeliveryError("The channel can't download files.")
    for pause in _DOWNLOAD_PAUSES:
        try:
            return await downloads.download(chat, attachment, limit)
        except RetryLater:
            await asyncio.sleep(pause)
    return await downloads.download(chat, attachment, limit)


async def _kept(job: Job, id: str) -> bytes:
    try:
        found = await kept_files.load(job, id)
    except StoreUnavailable as error:
        if not job.db.objects or not job.messages:
            raise
        raise DeliveryError(str(error)) from None  # A chat isn't held up for a quoted file.
    if not found:
        raise DeliveryError(kept_files.GONE)
    return found.data


def _notes(job: Job, actor: Actor, message: Message, arrived: float) -> list[str]:
    notes = [f"[From {as_text([actor.name or actor.id])[1:-1]}]"] if job.conversation.group else []
    if arrived - message.sent_at.timestamp() > LATE_SECONDS:
        notes.append(f"[Sent earlier, at {message.sent_at:%Y-%m-%d %H:%M %Z}]")
    if message.reaction:
        notes.append(f"[Reacted with {message.reaction}]")
    if message.forwarded:
        notes.append("[Forwarded]")
    if message.edited:
        notes.append("[An edit of an earlier message]")
    if (tap := message.tap) and tap.value != tap.label and not tap.value.startswith(OURS):
        notes.append(f"[Chose the option {tap.value}]")
    if message.empty:
        notes.append("[A kind of message that can't be read]")
    notes += [f"[{each.kind}: {as_text(dict(each.fields))}]" for each in message.details]
    return notes + [_attached(each) for each in message.attachments]


def _attached(attachment: Attachment) -> str:
    return f"[Attached {attachment.kind}: {(attachment.name or attachment.media_type)[:255]}]"


def _question_of(message: Message) -> Quote | None:
    """A pressed "Yes" means nothing without its question, which may be far up the chat."""
    tap = message.tap
    return Quote(tap.message_id) if tap and tap.message_id and tap.value.startswith(PICK) else None


async def _tapped_template(job: Job, message: Message) -> Quote | None:
    """One may be tapped days later, after others with the same buttons."""
    if not ((tap := message.tap) and tap.message_id) or tap.value.startswith(OURS):
        return None
    sent = await outbox.sent_as(job.db, job.conversation.id, tap.message_id)
    return Quote(tap.message_id, sent.part.text) if sent and sent.part.template else None


async def _quoted(
    job: Job, quote: Quote, earlier: Sequence[Entry]
) -> tuple[str, Sequence[Attachment]]:
    """A note on the quoted message, and its kept photo or document."""
    entry = next((each for each in earlier if each.id == quote.id), None)
    text, files = quote.text or (entry and entry.text), entry.files if entry else ()
    if not (text or files):
        sent = await outbox.sent_as(job.db, job.conversation.id, quote.id)
        text = (sent.part.spoken or sent.part.text) if sent else None
        id = sent.attachment if sent else kept_files.id_of(job, quote.id)
        files = (found,) if id and (found := await kept_files.find(job, id)) else ()
    # Where the platform hands the file over again, that copy is sure to be there.
    handed, files = _shown(quote.attachments), _shown(files)
    text = clip(text or "", LONGEST_QUOTE)
    note = f'[In reply to: "{text}"]' if text else "[In reply to an earlier message]"
    return " ".join([note, *map(_attached, handed or files)]), () if handed else files
