"""A conversation's kept files, as a job names, keeps and reads them."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace

from channels_core.errors import ToolError
from channels_core.messages import Attachment, File, Message
from channels_core.runtime.job import Job
from channels_core.store import attachments

GONE = "This conversation has no such file, or it is no longer kept."


def id_of(job: Job, message: str, index: int = 0) -> str:
    """The same for every attempt at the message, and for a later one that quotes it."""
    return (
        "f" + hashlib.sha256(ascii((job.conversation.id, message, index)).encode()).hexdigest()[:20]
    )


def named(job: Job, message: str, sent: Sequence[Attachment]) -> tuple[Attachment, ...]:
    """The files that came with a message, each with its id if the bot keeps files."""
    if not (sent and job.config.keep_files):
        return tuple(sent)
    return tuple(replace(each, id=id_of(job, message, n)) for n, each in enumerate(sent))


def brought(job: Job, message: Message) -> tuple[Attachment, ...]:
    """A message's own files. An edit may have swapped one for another."""
    return named(job, message.key if message.edited else message.id, message.attachments)


async def keep(job: Job, attachment: Attachment, speaker: str | None) -> None:
    """Store a downloaded file, if it has an id."""
    if attachment.id and attachment.data:
        await job.fenced(lambda tx: attachments.keep(tx, job.conversation.id, attachment, speaker))


async def find(job: Job, id: str) -> Attachment | None:
    """One of this conversation's files, without its data."""
    found = await attachments.find(job.db, id)
    return found[1] if found and found[0] == job.conversation.id else None


async def load(job: Job, id: str) -> Attachment | None:
    """One of this conversation's files, with its data."""
    return await find(job, id) and await attachments.read(job.db, id)


async def file(job: Job, id: str) -> File:
    """`load`, for a tool. Raises ToolError."""
    if not (found := await load(job, id)):
        raise ToolError(GONE)
    return found.as_file()
