"""Conversations as a list shows them: those that wait, longest first, and then the latest."""

import math
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from channels_core.errors import BadRequest
from channels_core.history import Entry
from channels_core.messages import Actor, Chat
from channels_core.store import codec, search
from channels_core.store.database import Database, Reader, Row
from channels_core.store.handoffs import HOLDER
from channels_core.store.history import Entries

MOST = 500
_COLUMNS = f"""id, called, actor, person, chat, tenant, active_at, waits_from, wait_reason,
    paused_until > :now AS paused, {HOLDER} AS holder"""
_LAST = """(SELECT body FROM history WHERE conversation = page.id
    ORDER BY position DESC LIMIT 1) AS last,
    (SELECT count(part) FROM dead_letters WHERE conversation = page.id) AS undelivered"""
_WAITING = "waits_from > 0"


@dataclass(frozen=True, slots=True)
class Summary:
    """One line of the list of conversations."""

    id: str
    name: str | None
    """The person's, where the platform or the app gave one."""
    person: str
    """Their actor id."""
    chat: Chat | None
    """None on the web."""
    tenant: str | None
    active_at: datetime
    last: Entry | None
    """The last thing that was said."""
    paused: bool
    waiting_since: datetime | None
    """When the person began to wait for staff, if they still do."""
    reason: str
    """Why staff were last called."""
    taken_by: Actor | None
    undelivered: int
    """Parts of its replies that are dead letters."""
    cursor: str
    """As `after`, it gives the conversations that follow this one."""


@dataclass(frozen=True, slots=True)
class Filter:
    """Which conversations to list. None is either, and the `tenant` "" is the bot's own."""

    tenant: str | None
    paused: bool | None = None
    waiting: bool | None = None
    search: str = ""


async def listed(db: Database, wanted: Filter, after: str | None, limit: int) -> list[Summary]:
    """A page. Raises BadRequest."""
    if not 0 < limit <= MOST:
        raise BadRequest(f"`limit` is from 1 to {MOST}.")
    among_waiting, at, id = _place(after)
    conditions, few = ["active_at > 0 AND NOT private"], bool(wanted.paused)
    values: dict[str, Any] = {"tenant": wanted.tenant, "id": id}
    if wanted.paused is not None:
        paused = "paused_until > 0 AND paused_until > :now"
        conditions.append(paused if wanted.paused else f"NOT ({paused})")
    if wanted.search.strip():
        condition, words, rare = await search.matching(db, wanted.search)
        conditions, values, few = [*conditions, condition], values | words, few or rare
    if wanted.tenant is not None:
        # Where few match, an expression keeps the database off the index of all that a tenant has.
        conditions.append("tenant || '' = :tenant" if few else "tenant = :tenant")

    async def read(condition: str, order: str, at: float, limit: int) -> list[Summary]:
        rows = await db.read_large(
            f"""SELECT page.*, {_LAST} FROM (SELECT {_COLUMNS} FROM conversations c
                WHERE {" AND ".join(conditions)} AND {condition} ORDER BY {order} LIMIT {limit}
            ) page ORDER BY {order}""",
            at=at,
            **values,
        )
        return [_summary(row) for row in rows]

    found: list[Summary] = []
    if among_waiting and wanted.waiting is not False:
        later = f"{_WAITING} AND (waits_from, id) > (:at, :id)"
        found = await read(later, "waits_from, id", at, limit)
    if len(found) < limit and not wanted.waiting:
        earlier = "waits_from = 0 AND (active_at, id) < (:at, :id)"
        start = math.inf if among_waiting else at
        found += await read(earlier, "active_at DESC, id DESC", start, limit)
    return found[:limit]


async def summary(db: Reader, id: str) -> Summary | None:
    """Of one conversation."""
    sql = f"SELECT {_COLUMNS}, {_LAST} FROM conversations page WHERE id = :id"
    return next(map(_summary, await db.execute(sql, id=id)), None)


async def waits(db: Reader, tenant: str | None) -> tuple[int, float]:
    """How many of a tenant's people wait, and when the latest of those waits began."""
    ((count, latest),) = await db.execute(
        f"""SELECT count(*), max(waits_from) FROM conversations
        WHERE {_WAITING} AND tenant = :tenant AND NOT private""",
        tenant=tenant or "",
    )
    return count, latest or 0


def _place(cursor: str | None) -> tuple[bool, float, str]:
    if cursor is None:
        return True, 0, ""
    try:
        kind, at, id = cursor.split(":")
        if kind in ("waiting", "active") and id.isalnum():
            return kind == "waiting", float(at), id
    except (ValueError, AttributeError):
        pass
    raise BadRequest("`after` is the `cursor` of the last conversation on a page.")


def _summary(row: Row) -> Summary:
    since, entries = row["waits_from"], codec.load(row["last"] or "[]", Entries)
    said = [each for each in entries if each.role != "tool" and each.content]
    place = f"waiting:{since!r}" if since else f"active:{row['active_at']!r}"
    return Summary(
        id=row["id"],
        name=row["called"],
        person=row["actor"] or row["person"],
        chat=row["chat"] and codec.load(row["chat"], Chat),
        tenant=row["tenant"] or None,
        active_at=datetime.fromtimestamp(row["active_at"], UTC),
        last=said[-1] if said else None,
        paused=bool(row["paused"]),
        waiting_since=datetime.fromtimestamp(since, UTC) if since else None,
        reason=codec.load(row["wait_reason"], str) if row["wait_reason"] else "",
        taken_by=row["holder"] and codec.load(row["holder"], Actor),
        undelivered=row["undelivered"],
        cursor=f"{place}:{row['id']}",
    )
