"""History, one row per turn.

A row's `position` is the size of the conversation up to its end, so the last so many characters,
in whole turns, are one range of the primary key however long the conversation is.
"""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass

from channels_core.history import Entry
from channels_core.store import codec
from channels_core.store.database import Reader, Row, Session
from channels_core.store.jobs import LeaseLost

Entries = tuple[Entry, ...]

_OVERHEAD = 50
_LARGEST = 20_000
"""The most that one entry counts for, so that one long table doesn't push out all the rest."""


@dataclass(frozen=True, slots=True)
class Past:
    entries: list[Entry]
    at: float = 0
    """When the last entry was stored."""


async def recent(db: Reader, conversation: str, size: int) -> Past:
    # The cut moves in steps, so that most turns share their prefix for the provider's cache.
    rows = await db.execute(
        """SELECT body, at FROM history WHERE conversation = :conversation AND position > (
            SELECT greatest(history_from, (history_to - :size + :step) / :step * :step - 1)
            FROM conversations WHERE id = :conversation)
        ORDER BY position""",
        conversation=conversation,
        size=size,
        step=max(size // 4, 1),
    )
    entries = [entry for row in rows for entry in codec.load(row["body"], Entries)]
    return Past(entries, rows[-1]["at"] if rows else 0)


async def everything(db: Reader, conversation: str) -> list[Entry]:
    sql = "SELECT body FROM history WHERE conversation = :conversation ORDER BY position"
    return await _load_all(await db.execute(sql, conversation=conversation))


async def spoken_by(db: Reader, speaker: str) -> list[Entry]:
    """One person's turns in groups."""
    sql = "SELECT body FROM history WHERE speaker = :speaker ORDER BY at"
    return await _load_all(await db.execute(sql, speaker=speaker))


async def append(
    tx: Session, conversation: str, entries: Sequence[Entry], *, speaker: str | None = None
) -> None:
    """`speaker` marks one person's turns in a group."""
    if not entries:
        return
    rows = await tx.execute(
        """UPDATE conversations SET history_to = history_to + :size WHERE id = :id
        RETURNING history_to""",
        id=conversation,
        size=sum(map(_size, entries)),
    )
    if not rows:
        raise LeaseLost
    await tx.execute(
        """INSERT INTO history (conversation, position, speaker, body, at)
        VALUES (:conversation, :position, :speaker, :body, :now)""",
        conversation=conversation,
        position=rows[0][0],
        speaker=speaker,
        body=codec.dump(tuple(entries), Entries, lean=True),
    )


async def restart(tx: Session, conversation: str) -> None:
    """Keep what was said so far, but away from the agent."""
    sql = "UPDATE conversations SET history_from = history_to WHERE id = :id"
    await tx.execute(sql, id=conversation)


async def _load_all(rows: Sequence[Row]) -> list[Entry]:
    entries: list[Entry] = []
    for number, (body,) in enumerate(rows, 1):
        entries += codec.load(body, Entries)
        if number % 500 == 0:
            await asyncio.sleep(0)
    return entries


def _size(entry: Entry) -> int:
    size = len(entry.text) + len(entry.note) + sum(len(str(call)) for call in entry.calls)
    return _OVERHEAD + (min(size, _LARGEST) if entry.component else size)
