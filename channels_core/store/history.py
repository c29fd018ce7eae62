"""History, one row per turn.

A row's `position` is the size of the conversation up to its end, so the last so many characters,
in whole turns, are one range of the primary key however long the conversation is.
"""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, replace

from channels_core.history import Entry, clip
from channels_core.store import codec
from channels_core.store.database import Reader, Session

Entries = tuple[Entry, ...]

_KEPT = 6_000_000
"""Characters of history that a process keeps decoded."""
_OVERHEAD = 50
_LARGEST = 20_000
"""The most that one entry counts for, so that one long table doesn't push out all the rest."""


@dataclass(frozen=True, slots=True)
class Past:
    """The recent part of a history."""

    entries: list[Entry]
    at: float = 0
    """When the last entry was stored."""


class _Row:
    __slots__ = ("_entries", "at", "body", "speaker")

    def __init__(self, body: str, speaker: str | None, at: float) -> None:
        self.body, self.speaker, self.at = body, speaker, at
        self._entries: Entries | None = None

    def entries(self, viewer: str | None) -> Sequence[Entry]:
        entries = self._entries or _dated(self.body, self.at)
        # Arguments and props are dicts, which an agent could change under a later turn.
        if not (self._entries or any(each.calls or each.component for each in entries)):
            self._entries = entries
        return entries if self.speaker in (None, viewer) else _spoken(entries)


def _dated(body: str, at: float) -> Entries:
    entries: Entries = codec.load(body, Entries)
    return entries if entries[0].at else (replace(entries[0], at=at), *entries[1:])


_Rows = dict[tuple[int, float], _Row]
"""By position and time, which together name a row that never changes."""


class Histories:
    """Reads recent history, and keeps it decoded for the conversation's next turn.

    The database still says which rows there are, so nothing that was erased is ever returned.
    """

    def __init__(self) -> None:
        self._kept: dict[str, _Rows] = {}
        self._length = 0

    async def recent(self, db: Reader, conversation: str, size: int, viewer: str | None) -> Past:
        """In a group, the `viewer` sees what was said to others, but not their tools' output."""
        rows = await _window(db, conversation, size, self._kept.get(conversation, {}))
        self._keep(conversation, rows)
        if not rows:
            return Past([])
        turns = [row.entries(viewer) for row in rows.values()]
        (first, _), (last, at) = next(iter(rows)), next(reversed(rows))
        # The oldest turn ends after the cut, but it may begin any distance before it.
        if size_of(turns[0]) > size - (last - first):
            turns = turns[1:] or [_squeezed(turns[0], size)]
        return Past([entry for turn in turns for entry in turn], at)

    def clear(self) -> None:
        """Keep nothing in memory, as after an erasure."""
        self._kept, self._length = {}, 0

    def _keep(self, conversation: str, rows: _Rows) -> None:
        self._length += _length(rows) - _length(self._kept.pop(conversation, {}))
        if rows:
            self._kept[conversation] = rows
        while self._length > _KEPT:
            self._length -= _length(self._kept.pop(next(iter(self._kept))))


async def _window(db: Reader, conversation: str, size: int, known: _Rows) -> _Rows:
    # The cut moves in steps, so that most turns share their prefix for the provider's cache.
    rows = await db.execute(
        """SELECT position, at, speaker, CASE WHEN position > :known THEN body END FROM history
        WHERE conversation = :conversation AND position > (
            SELECT greatest(history_from, (history_to - :size + :step) / :step * :step - 1)
            FROM conversations WHERE id = :conversation)
        ORDER BY position""",
        conversation=conversation,
        known=next(reversed(known), (0, 0))[0],
        size=size,
        step=max(size // 4, 1),
    )
    turns = {}
    for position, at, speaker, body in rows:
        if body:
            turns[position, at] = _Row(body, speaker, at)
        elif turn := known.get((position, at)):
            turns[position, at] = turn
        else:  # A thread of the same name, begun again.
            return await _window(db, conversation, size, {})
    return turns


def _length(turns: _Rows) -> int:
    return sum(len(turn.body) for turn in turns.values())


def _spoken(turn: Sequence[Entry]) -> list[Entry]:
    return [replace(each, calls=()) for each in turn if each.role != "tool" and each.content]


def _squeezed(turn: Sequence[Entry], size: int) -> list[Entry]:
    return [replace(each, text=clip(each.text, size // len(turn))) for each in turn]


async def everything(db: Reader, conversation: str) -> list[Entry]:
    """All of it, oldest first."""
    sql = "SELECT body, at FROM history WHERE conversation = :conversation ORDER BY position"
    entries: list[Entry] = []
    for number, (body, at) in enumerate(await db.execute(sql, conversation=conversation), 1):
        entries += _dated(body, at)
        if number % 500 == 0:
            await asyncio.sleep(0)
    return entries


async def entry_of(db: Reader, conversation: str, message_id: str) -> Entry | None:
    """The latest entry for the person's message with this id on the platform."""
    rows = await db.execute(
        """SELECT body FROM history WHERE conversation = :conversation AND body LIKE :pattern
        ORDER BY position DESC LIMIT 1""",
        conversation=conversation,
        pattern=f'%"id":{codec.dump(message_id)}%',
    )
    entries = [entry for (body,) in rows for entry in codec.load(body, Entries)]
    return next((e for e in reversed(entries) if (e.role, e.id) == ("user", message_id)), None)


async def add(
    tx: Session, conversation: str, position: int, entries: Entries, *, speaker: str | None
) -> None:
    """`position` is from `conversations.advance`. `speaker` marks one person's turns in a group."""
    if not entries:
        return
    await tx.execute(
        """INSERT INTO history (conversation, position, speaker, body, at)
        VALUES (:conversation, :position, :speaker, :body, :now)""",
        conversation=conversation,
        position=position,
        speaker=speaker,
        body=codec.dump(entries, Entries, lean=True),
    )


async def restart(tx: Session, conversation: str) -> None:
    """Keep what was said so far, but away from the agent."""
    sql = "UPDATE conversations SET history_from = history_to WHERE id = :id"
    await tx.execute(sql, id=conversation)


def size_of(entries: Sequence[Entry]) -> int:
    """How much of a history's bound they take."""
    return sum(map(_size, entries))


def _size(entry: Entry) -> int:
    size = len(entry.text) + len(entry.note) + sum(len(str(call)) for call in entry.calls)
    return _OVERHEAD + (min(size, _LARGEST) if entry.component else size)
