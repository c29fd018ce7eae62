"""What could not be handled or delivered, kept for the operator."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Literal

from channels_core.messages import Part
from channels_core.store import codec, conversations, inbox, jobs, outbox, usage
from channels_core.store.database import Reader, Row, Session
from channels_core.store.inbox import Work

Failure = Literal["blocked", "closed", "account", "unanswered", "refused"]


@dataclass(frozen=True, slots=True)
class DeadLetter:
    """Something that the bot gave up on, kept until it is retried or discarded."""

    id: int
    conversation: str
    reason: str
    at: datetime
    content: Part | Work
    """A part that didn't go out, or something that came in and was set aside."""
    tenant: str | None = None
    failure: Failure | None = None
    """The kind of `reason`, for a part."""


async def add(
    tx: Session,
    conversation: str,
    dead: outbox.StoredPart | Work,
    reason: str,
    speaker: str | None = None,
    failure: Failure | None = None,
) -> int:
    """Keep a part or a piece of work, and return the letter's id."""
    part = dead.id if isinstance(dead, outbox.StoredPart) else None
    if isinstance(dead, outbox.StoredPart):
        await outbox.mark(tx, dead.id, "dead")
        await tx.execute("UPDATE outbox SET cause = :cause WHERE id = :id", id=part, cause=failure)
        if dead.part.by_staff:
            await usage.staff_failed(tx, conversation, dead.at)
    ((id,),) = await tx.execute(
        """INSERT INTO dead_letters (conversation, speaker, part, work, reason, at)
        VALUES (:conversation, :speaker, :part, :work, :reason, :now) RETURNING id""",
        conversation=conversation,
        speaker=speaker,
        part=part,
        work=None if part else codec.dump_tagged(dead),
        reason=codec.dump(reason),
    )
    return int(id)


async def after(db: Reader, tenant: str | None, id: int, limit: int) -> list[DeadLetter]:
    """Of one tenant, or else of all. Oldest first, beginning after the letter `id`."""
    rows = await db.execute(
        f"""SELECT d.id, d.conversation, reason, d.at, work, o.body, tenant, o.cause
        FROM dead_letters d
        LEFT JOIN outbox o ON o.id = d.part LEFT JOIN conversations c ON c.id = d.conversation
        WHERE d.id > :id {"AND tenant = :tenant" if tenant else ""} ORDER BY d.id LIMIT :limit""",
        id=id,
        limit=limit,
        tenant=tenant,
    )
    return [_from_row(row) for row in rows]


async def settle(tx: Session, id: int, *, retry: bool) -> bool:
    """Put a letter back in its queue, or drop it. False if there is none."""
    sql = "DELETE FROM dead_letters WHERE id = :id RETURNING conversation, part, work"
    for conversation, part, work in await tx.execute(sql, id=id):
        home = await conversations.get(tx, conversation, lock=True)
        if part and retry:
            await outbox.mark(tx, part, "pending")
            await jobs.want_send(tx, conversation)
            ((body,),) = await tx.execute("SELECT body FROM outbox WHERE id = :id", id=part)
            if home and codec.load(body, Part).by_staff:
                await usage.staff_answered(tx, home)
        elif part:
            await outbox.remove(tx, part)
        elif retry and home:
            await inbox.add(tx, home, codec.load_tagged(work, Work))
        return True
    return False


def _from_row(row: Row) -> DeadLetter:
    id, conversation, reason, at, work, part, tenant, failure = row
    content = codec.load_tagged(work, Work) if work else codec.load(part, Part)
    return DeadLetter(
        id,
        conversation,
        codec.load(reason, str),
        datetime.fromtimestamp(at, UTC),
        content,
        tenant or None,
        failure,
    )
