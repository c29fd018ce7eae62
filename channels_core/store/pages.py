"""A history read a page at a time, and the cheapest way to see that it has changed."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import islice

from channels_core.history import Entry
from channels_core.store import codec
from channels_core.store.database import Reader, Row, Session, one_of
from channels_core.store.history import Entries

END = 2**62
_BATCH = 100


@dataclass(frozen=True, slots=True)
class Exchange:
    """What one commit added to a history: usually a message, and the answer to it."""

    position: int
    """Later ones have greater positions."""
    at: float
    entries: Sequence[Entry]


async def last(
    db: Reader, conversation: str, count: int, *, start: int = 0, before: int = END
) -> list[Exchange]:
    """The last `count` from the position `start` on, and before another, oldest first."""
    rows = await db.execute(
        """SELECT position, at, body FROM history
        WHERE conversation = :id AND position >= :start AND position < :before
        ORDER BY position DESC LIMIT :count""",
        id=conversation,
        start=start,
        before=before,
        count=count,
    )
    return [Exchange(row[0], row[1], codec.load(row[2], Entries)) for row in reversed(rows)]


async def remove(tx: Session, conversation: str, exchange: Exchange) -> None:
    """Take one out of the history. Its position is never used again."""
    sql = "DELETE FROM history WHERE conversation = :id AND position = :position"
    await tx.execute(sql, id=conversation, position=exchange.position)


async def stamps(db: Reader, conversations: Collection[str]) -> dict[str, Row]:
    """For each that exists, a value that changes with its history, its pause or its inbox.

    A proposal changes only with one of those, or by expiring.
    """
    found, rest = dict[str, Row](), iter(conversations)
    while ids := list(islice(rest, _BATCH)):
        among, values = one_of(ids, _BATCH)
        rows = await db.execute(
            f"""SELECT id, history_to, paused_until > :now,
                (SELECT sum(id) FROM inbox WHERE conversation = c.id)
            FROM conversations c WHERE id {among}""",
            **values,
        )
        found |= {row[0]: tuple(row) for row in rows}
    return found
