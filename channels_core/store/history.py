"""History, one row per turn.

A row's `position` is the size of the conversation up to its end, so the last so many characters,
in whole turns, are one range of the primary key however long the conversation is.
"""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, replace

from channels_core.history import Entry, clip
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


async def recent(db: Reader, conversation: str, size: int, viewer: str | None = None) -> Past:
    """In a group, the `viewer` sees what was said to others, but not what their tools returned."""
    # The cut moves in steps, so that most turns share their prefix for the provider's cache.
    rows = await db.execute(
        """SELECT body, speaker, position, at FROM history
        WHERE conversation = :conversation AND position > (
            SELECT greatest(history_from, (history_to - :size + :step) / :step * :step - 1)
            FROM conversations WHERE id = :conversation)
        ORDER BY position""",
        conversation=conversation,
        size=size,
        step=max(size // 4, 1),
    )
    if not rows:
        return Past([])
    turns: list[Sequence[Entry]] = []
    for body, speaker, _, _ in rows:
        turn = codec.load(body, Entries)
        turns.append(turn if speaker in (None, viewer) else _spoken(turn))
    # The oldest turn ends after the cut, but it may begin any distance before it.
    if sum(map(_size, turns[0])) > size - (rows[-1]["position"] - rows[0]["position"]):
        turns = turns[1:] or [_squeezed(turns[0], size)]
    return Past([entry for turn in turns for entry in turn], rows[-1]["at"])


def _spoken(turn: Sequence[Entry]) -> list[Entry]:
    return [replace(each, calls=()) for each in turn if each.role != "tool" and each.content]


def _squeezed(turn: Sequence[Entry], size: int) -> list[Entry]:
    return [replace(each, text=clip(each.text, size // len(turn))) for each in turn]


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
