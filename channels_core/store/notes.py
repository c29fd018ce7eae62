"""What staff write about a conversation. Neither the person nor the agent is shown it."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Literal

from channels_core.messages import Actor
from channels_core.store import codec
from channels_core.store.database import Reader, Session

Kind = Literal["note", "took_over", "handed_back", "approved", "rejected"]


@dataclass(frozen=True, slots=True)
class Note:
    """A private note, or the record that someone took over, handed back or decided a request."""

    id: int
    kind: Kind
    by: str
    """The name of the member of staff."""
    text: str
    """Of a decision, the proposal's id."""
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


async def decider(db: Reader, conversation: str, proposal: str) -> str | None:
    """The name of whoever decided a proposal for its requester."""
    found = [
        e.by for e in await listed(db, conversation) if e.kind != "note" and e.text == proposal
    ]
    return found[-1] if found else None
