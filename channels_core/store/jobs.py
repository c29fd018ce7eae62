"""Who works on what. A conversation has one job per lane while it has work, and one holder.

`due_at` is when the job may next be claimed, so a lease is just a `due_at` that keeps moving.
`next_at` is set by work that arrives after the claim, and keeps the holder from ending the job.
"""

import secrets
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Literal, TypeVar

from channels_core.errors import ChannelsError
from channels_core.store.database import Reader, Session

T = TypeVar("T")
LaneName = Literal["turn", "send"]

LEASE_SECONDS = 10.0
SUSPECT = 2
"""Crashes up to this many are counted at the claim. They may be another job's fault."""

_HELD = "conversation = :conversation AND lane = :lane AND lease = :lease"


class LeaseLost(ChannelsError):
    """The job has passed to another worker, so this one's writes are refused."""


@dataclass(frozen=True, slots=True)
class Lease:
    """The right to work on one conversation in one lane. Every write checks its `fence`."""

    conversation: str
    lane: LaneName
    fence: int
    queue: str
    crashes: int = 0

    @property
    def values(self) -> dict[str, object]:
        """As the parameters of a statement."""
        return {"conversation": self.conversation, "lane": self.lane, "lease": self.fence}


Taken = tuple[Lease, T]
"""A new job that is its creator's from the start, with its work, which needs no reading back."""


async def want_turn(
    tx: Session,
    conversation: str,
    *,
    quiet: float = 0,
    most: float = 0,
    early: bool = False,
    take: bool = False,
) -> Lease | None:
    """Start a turn after `quiet` seconds without another call, or `most` after the first.

    If `early`, a new job is due at once, and its holder sees to the quiet.
    """
    ready = "least(:now + :quiet, coalesce(jobs.latest_at, :now + :quiet))"
    update = f"""next_at = {ready},
        due_at = CASE WHEN jobs.lease IS NULL THEN {ready} ELSE jobs.due_at END,
        latest_at = least(:now + :most, coalesce(jobs.latest_at, :now + :most))"""
    first = 0 if early else quiet
    return await _want(tx, conversation, "turn", update, take and not first, first, quiet, most)


async def want_send(
    tx: Session, conversation: str, *, after: float = 0, take: bool = False
) -> Lease | None:
    """Have the outbox sent, `after` so many seconds. A job that is backing off keeps its time."""
    return await _want(tx, conversation, "send", "next_at = :now", take, after, after, after)


async def _want(
    tx: Session,
    conversation: str,
    lane: LaneName,
    update: str,
    take: bool,
    first: float,
    quiet: float,
    most: float,
) -> Lease | None:
    """With `take`, a new job is the caller's from the start, which saves the commit of a claim."""
    fence = secrets.randbits(63) if take else None
    times = f":now + {LEASE_SECONDS}, NULL" if take else ":now + :first, :now + :most"
    ((holder, queue),) = await tx.execute(
        f"""INSERT INTO jobs (conversation, lane, lease, due_at, latest_at, queue)
        VALUES (:conversation, :lane, :lease, {times},
            coalesce((SELECT queue FROM conversations WHERE id = :conversation), ''))
        ON CONFLICT (conversation, lane) DO UPDATE SET queue = excluded.queue, {update}
        RETURNING lease, queue""",
        conversation=conversation,
        lane=lane,
        lease=fence,
        first=first,
        quiet=quiet,
        most=most,
    )
    if fence is not None and holder == fence:
        return Lease(conversation, lane, fence, queue)
    tx.signal(lane)
    return None


async def claim(
    tx: Session, lane: LaneName, queue: str, count: int, *, take_over_until: float
) -> list[Lease]:
    """Lease up to `count` jobs that are due. Until the time given, lapsed leases count too."""
    fence = secrets.randbits(63)
    rows = await tx.execute(
        f"""WITH due AS MATERIALIZED (
            SELECT conversation FROM jobs
            WHERE lane = :lane AND queue = :queue AND due_at <= :now
                AND (lease IS NULL OR :now < :until)
            ORDER BY due_at LIMIT :count FOR UPDATE SKIP LOCKED)
        UPDATE jobs SET
            crashes = crashes + CASE WHEN lease IS NULL OR crashes >= {SUSPECT} THEN 0 ELSE 1 END,
            lease = :lease, due_at = :now + {LEASE_SECONDS}, next_at = NULL, latest_at = NULL
        WHERE lane = :lane AND conversation IN (SELECT conversation FROM due)
        RETURNING conversation, crashes""",
        lane=lane,
        count=count,
        queue=queue,
        until=float(take_over_until),
        lease=fence,
    )
    return [Lease(conversation, lane, fence, queue, crashes) for conversation, crashes in rows]


async def queues(db: Reader, lane: LaneName) -> tuple[float, dict[str, float]]:
    """The database's time, and the seconds until each queue has a job that can be claimed."""
    # This hops from queue to queue in the index, however long each is.
    rows = await db.execute(
        """WITH RECURSIVE found (name) AS (
            SELECT min(queue) FROM jobs WHERE lane = :lane UNION ALL
            SELECT (SELECT min(queue) FROM jobs WHERE lane = :lane AND queue > name)
            FROM found WHERE name IS NOT NULL)
        SELECT name, (SELECT min(due_at) FROM jobs WHERE lane = :lane AND queue = name), :now
        FROM found""",
        lane=lane,
    )
    return rows[0][2], {name: due - now for name, due, now in rows if due is not None}


async def next_due(db: Reader, lane: LaneName, serves: Callable[[str], bool]) -> float | None:
    """Seconds until a job of these queues can be claimed; None if there is none."""
    _, found = await queues(db, lane)
    return min((due for queue, due in found.items() if serves(queue)), default=None)


async def idle_for(db: Reader, serves: Callable[[str], bool]) -> float | None:
    """Seconds until anything happens: zero while a job is held or ready, None if there is none."""
    rows = await db.execute("SELECT queue, count(lease), min(due_at) - :now FROM jobs GROUP BY 1")
    waits = (0 if held else max(due, 0) for queue, held, due in rows if serves(queue))
    return min(waits, default=None)


async def ahead_of_the_clock(db: Reader, lane: LaneName) -> bool:
    """Whether a job shows that the clock was put back, perhaps while no process was watching."""
    rows = await db.execute(
        f"""SELECT 1 FROM jobs j WHERE lane = :lane AND due_at > :now AND (
            (lease IS NOT NULL AND due_at > :now + {LEASE_SECONDS} + 1)
            OR EXISTS (SELECT 1 FROM {"inbox" if lane == "turn" else "outbox"}
                WHERE conversation = j.conversation AND at > :now + 1))
        LIMIT 1""",
        lane=lane,
    )
    return bool(rows)


async def hasten(tx: Session, lane: LaneName) -> None:
    """After the clock was put back: what waits is due, and no lease is longer than a new one."""
    await tx.execute(
        f"""UPDATE jobs SET next_at = CASE WHEN next_at > :now THEN :now ELSE next_at END,
            due_at = least(due_at, :now + CASE WHEN lease IS NULL THEN 0 ELSE {LEASE_SECONDS} END)
        WHERE lane = :lane""",
        lane=lane,
    )
    await tx.execute("UPDATE inbox SET due_at = 0 WHERE due_at > :now")
    tx.signal(lane)


async def revoke(tx: Session, conversation: str) -> None:
    """Fence the turn that is under way, so that it commits nothing and is taken afresh."""
    sql = "UPDATE jobs SET lease = NULL, due_at = :now WHERE conversation = :id AND lane = 'turn'"
    await tx.execute(sql, id=conversation)
    tx.signal("turn")


async def renew(tx: Session, leases: Iterable[Lease]) -> None:
    """Extend the leases that are still held."""
    await tx.execute_many(
        f"""UPDATE jobs SET due_at = :now + {LEASE_SECONDS} WHERE lane = :lane
        AND conversation = (SELECT conversation FROM jobs WHERE {_HELD} FOR UPDATE SKIP LOCKED)""",
        [lease.values for lease in leases],
    )


async def check(tx: Reader, lease: Lease) -> None:
    """Fence the transaction."""
    if not await tx.execute(f"SELECT 1 FROM jobs WHERE {_HELD} FOR UPDATE", **lease.values):
        raise LeaseLost


async def undisturbed(db: Reader, lease: Lease) -> bool:
    """Whether the job is still held, has had no new work, and staff haven't taken the chat."""
    sql = f"""SELECT 1 FROM jobs JOIN conversations ON id = conversation
        WHERE {_HELD} AND next_at IS NULL AND paused_until <= :now"""
    return bool(await db.execute(sql, **lease.values))


async def put_back(tx: Session, lease: Lease, *, most: float) -> None:
    """Give up a turn that began early. It is due when its new work is, or in `most` seconds."""
    await tx.execute(
        f"""UPDATE jobs SET next_at = least(coalesce(next_at, :now), :now + :most),
        latest_at = :now + :most WHERE {_HELD}""",
        most=most,
        **lease.values,
    )
    await release(tx, lease)


async def suspect(tx: Session, lease: Lease) -> None:
    """Count a crash in advance. Releasing the job clears the count."""
    await tx.execute(f"UPDATE jobs SET crashes = crashes + 1 WHERE {_HELD}", **lease.values)


async def release(tx: Session, lease: Lease, *, again_in: float | None = None) -> None:
    """Fence the transaction, and give the job up. It ends unless there is more to do."""
    ended = f"DELETE FROM jobs WHERE {_HELD} AND next_at IS NULL RETURNING 1"
    if again_in is None and await tx.execute(ended, **lease.values):
        return
    # New work brings a turn forward. A send that is backing off keeps its time.
    due = "coalesce(:now + :delay, next_at)"
    due = f"least({due}, coalesce(next_at, :now + :delay))" if lease.lane == "turn" else due
    if not await tx.execute(
        f"UPDATE jobs SET lease = NULL, crashes = 0, due_at = {due} WHERE {_HELD} RETURNING 1",
        delay=again_in,
        **lease.values,
    ):
        raise LeaseLost
    tx.signal(lease.lane)
