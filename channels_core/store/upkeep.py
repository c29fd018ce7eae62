"""Deleting what is no longer needed, or no longer wanted, and counting what is left."""

from dataclasses import dataclass

from channels_core.store import conversations
from channels_core.store.database import ERASED, Database, Reader, Session

DAY = 24 * 3600.0
REDELIVERY = 8 * DAY
"""Longer than any platform goes on redelivering a webhook."""

_BATCH = 200


@dataclass(frozen=True, slots=True)
class Backlog:
    turns: int
    sends: int
    overdue: float
    """Seconds for which the oldest job has been ready with no worker on it."""
    dead_letters: int


async def backlog(db: Reader) -> Backlog:
    (row,) = await db.execute(
        """SELECT (SELECT count(*) FROM jobs WHERE lane = 'turn'),
            (SELECT count(*) FROM jobs WHERE lane = 'send'),
            greatest(0,
                coalesce(:now - (SELECT min(due_at) FROM jobs WHERE lane = 'turn'), 0),
                coalesce(:now - (SELECT min(due_at) FROM jobs WHERE lane = 'send'), 0)),
            (SELECT count(*) FROM dead_letters)"""
    )
    return Backlog(*row)


async def purge(db: Database, retention: float | None) -> None:
    """In small transactions, so that other writers are never held up."""
    kept = min(REDELIVERY, retention or REDELIVERY)
    # The table, its key, which rows have expired, after how long, and the rows that hang on them.
    rules = [
        ("seen", "key", "at", REDELIVERY, None),
        ("receipts", "id", "at", kept, None),
        ("paces", "key", "at", 60, None),
        ("outbox", "id", "state = 'sent' AND at", kept, "files WHERE id"),
        ("runs", "id", "at", min(DAY, kept), "frames WHERE run"),
    ]
    if retention:
        rules.append(("history", "conversation, position", "at", retention, None))
        rules.append(("proposals", "id", "expires_at", retention, None))
    for table, key, expired, seconds, dependents in rules:
        sql = f"""DELETE FROM {table} WHERE ({key}) IN (SELECT {key} FROM {table}
            WHERE {expired} < :now - :seconds LIMIT {_BATCH}) RETURNING {key}"""
        while True:
            async with db.transaction() as tx:
                rows = await tx.execute(sql, seconds=seconds)
                for row in rows if dependents else ():
                    await tx.execute_large(f"DELETE FROM {dependents} = :id", id=row[0])
            if len(rows) < _BATCH:
                break


async def erase(tx: Session, person: str) -> None:
    """Dedupe keys stay: they are hashes, and a redelivery must not bring a message back."""
    for conversation in await conversations.of_person(tx, person):
        id = conversation.id
        await tx.execute("DELETE FROM conversations WHERE id = :id", id=id)
        await tx.execute("DELETE FROM jobs WHERE conversation = :id", id=id)
        await _erase_outbox(tx, "conversation = :id", id)
        await tx.execute_large(
            "DELETE FROM frames WHERE run IN (SELECT id FROM runs WHERE conversation = :id)", id=id
        )
        for table in (
            "aliases",
            "inbox",
            "journal",
            "history",
            "dead_letters",
            "proposals",
            "runs",
        ):
            await tx.execute_large(f"DELETE FROM {table} WHERE conversation = :id", id=id)
    await _erase_outbox(
        tx,
        "speaker = :id AND conversation IN (SELECT conversation FROM history WHERE speaker = :id)",
        person,
    )
    await tx.execute_large("DELETE FROM history WHERE speaker = :id", id=person)
    await tx.execute("DELETE FROM dead_letters WHERE speaker = :id", id=person)
    await tx.execute("DELETE FROM proposals WHERE actor = :id", id=person)
    tx.signal(ERASED)


async def _erase_outbox(tx: Session, condition: str, id: str) -> None:
    parts = f"(SELECT id FROM outbox WHERE {condition})"
    await tx.execute(
        f"DELETE FROM receipts WHERE id IN (SELECT platform_id FROM outbox WHERE {condition})",
        id=id,
    )
    await tx.execute(f"DELETE FROM dead_letters WHERE part IN {parts}", id=id)
    await tx.execute_large(f"DELETE FROM files WHERE id IN {parts}", id=id)
    await tx.execute_large(f"DELETE FROM outbox WHERE {condition}", id=id)
