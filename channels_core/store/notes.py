"""What staff write about a conversation. Neither the person nor the agent is shown it."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Literal

from channels_core.messages import Actor
from channels_core.store import codec
from channels_core.store.database import Reader, Session

Kind = Literal["note", "took_over", "handed_back"]


@dataclass(frozen=True, slots=True)
class Note:
    """A private note, or the record that someone took over or handed back."""

    id: int
    kind: Kind
    by: str
    """The name of the member of staff."""
    text: str
    at: datetime


async def add(tx: Session, conversation: str, kind: Kind, by: Actor, text: str = "") -> None:
    """The caller has locked the conversation."""
    await tx.execute(
        """INSERT INTO notes (conversation, kind, body, at)
        VALUES (:conversation, :kind, :body, :now)""",
        conversation=conversation,
        kind=kind,
        body=codec.dump({"by": by.name or by.id, "text": text}),
    )


async def listed(db: Reader, conversation: str) -> list[Note]:
    """Oldest first."""
    sql = "SELECT id, kind, body, at FROM notes WHERE conversation = :id ORDER BY id"
    return [
        Note(id, kind, at=datetime.fromtimestamp(at, UTC), **codec.load_plain(body))
        for id, kind, body, at in await db.execute(sql, id=conversation)
    ]
