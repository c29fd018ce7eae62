"""The files of each conversation: those that the person sent, and ours.

A file's bytes are written once, to `files`, in the transaction that needs them. The inbox, the
outbox, a run's events and the history hold only its id. `objects.py` may later move the bytes.
"""

import secrets
from dataclasses import replace

from channels_core.messages import Attachment
from channels_core.store import codec
from channels_core.store.database import LARGE, Database, Reader, Session


def new_id() -> str:
    """An id that no file has."""
    return "f" + secrets.token_hex(10)


async def keep(
    tx: Session, conversation: str, attachment: Attachment, speaker: str | None = None
) -> None:
    """Store a file under its `id`, unless that is done. `speaker` is whose it is, in a group."""
    data = attachment.data
    for (file,) in await tx.execute(
        """INSERT INTO attachments (id, conversation, speaker, file, body, at)
        VALUES (:id, :conversation, :speaker, :file, :body, :now)
        ON CONFLICT (id) DO NOTHING RETURNING file""",
        id=attachment.id,
        conversation=conversation,
        speaker=speaker,
        file=secrets.randbits(63),
        body=codec.dump(replace(attachment.label, size=len(data)), lean=True),
    ):
        execute = tx.execute_large if len(data) > LARGE else tx.execute
        await execute("INSERT INTO files (id, data) VALUES (:id, :data)", id=file, data=data)


async def find(db: Reader, id: str) -> tuple[str, Attachment] | None:
    """A file's conversation, and all of the file but its data."""
    sql = "SELECT conversation, body FROM attachments WHERE id = :id"
    rows = await db.execute(sql, id=id) if id.isalnum() else ()
    return next(((home, codec.load(body, Attachment)) for home, body in rows), None)


async def read(db: Database, id: str) -> Attachment | None:
    """With its data, wherever that is. Raises StoreUnavailable."""
    for body, data, name in await db.read_large(
        """SELECT body, data, object FROM attachments a LEFT JOIN files f ON f.id = a.file
        WHERE a.id = :id""",
        id=id,
    ):
        if data is None and name and db.objects:
            data = await db.objects.get(name)
        return replace(codec.load(body, Attachment), data=data) if data else None
    return None


async def listed(db: Reader, conversation: str) -> list[Attachment]:
    """Oldest first, without their data."""
    sql = "SELECT body FROM attachments WHERE conversation = :id ORDER BY at, id"
    return [codec.load(body, Attachment) for (body,) in await db.execute(sql, id=conversation)]
