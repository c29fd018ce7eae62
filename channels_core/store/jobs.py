"""Who works on what. A conversation has one job per lane while it has work, and one holder.

`due_at` is when the job may next be claimed, so a lease is just a `due_at` that keeps moving.
`next_at` is set by work that arrives after the claim, and keeps the holder from ending the job.
"""

import secrets
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from channels_core.errors import ChannelsError
from channels_core.store.database import Reader, Session

Lane = Literal["turn", "send"]

LEASE_SECONDS = 10.0
SUSPECT = 2
"""Crashes up to this many are counted at the claim. They may be another job's fault."""

_HELD = "conversation = :conversation AND lane = :lane AND lease = :lease"


class LeaseLost(ChannelsError):
    """The job has passed to another worker, so this one's writes are refused."""


@dataclass(slots=True)
class Lease:
    conversation: str
    lane: Lane
    fence: int
    crashes: int = 0

    @property
    def values(self) -> dict[str, object]:
        return {"conversation": self.conversation, "lane": self.lane, "lease": self.fence}


async def want_turn(tx: Session, conversation: str, *, quiet: float = 0, most: float = 0) -> None:
    """Start a turn after `quiet` seconds without another call, or `most` after the first."""
    await tx.execute(
        """INSERT INTO jobs (conversation, lane, due_at, next_at, latest_at)
        VALUES (:conversation, 'turn', :now + :quiet, :now + :quiet, :now + :most)
        ON CONFLICT (conversation, lane) DO UPDATE SET
            latest_at = least(excluded.latest_at, coalesce(jobs.latest_at, excluded.latest_at)),
            next_at = least(excluded.due_at, coalesce(jobs.latest_at, excluded.due_at)),
            due_at = CASE WHEN jobs.lease IS NOT NULL THEN jobs.due_at
                ELSE least(excluded.due_at, coalesce(jobs.latest_at, excluded.due_at)) END""",
        conversation=conversation,
        quiet=quiet,
        most=most,
    )
    tx.signal("turn")


async def want_send(tx: Session, conversation: str, *, take: bool = False) -> Lease | None:
    """Have the outbox sent. With `take`, the caller gets the job, unless there was one already."""
    fence = secrets.randbits(63) if take else None
    (row,) = await tx.execute(
        """INSERT INTO jobs (conversation, lane, due_at, lease)
        VALUES (:conversation, 'send', :now + :seconds, :lease)
        ON CONFLICT (conversation, lane) DO UPDATE SET next_at = :now RETURNING lease""",
        conversation=conversation,
        lease=fence,
        seconds=LEASE_SECONDS if take else 0,
    )
    if fence is not None and row["lease"] == fence:
        return Lease(conversation, "send", fence)
    tx.signal("send")
    return None


async def claim(tx: Session, lane: Lane, count: int, *, take_over: bool) -> list[Lease]:
    fence = secrets.randbits(63)
    rows = await tx.execute(
        f"""WITH due AS MATERIALIZED (
            SELECT conversation FROM jobs
            WHERE lane = :lane AND due_at <= :now AND (lease IS NULL OR :take_over)
            ORDER BY due_at LIMIT :count FOR UPDATE SKIP LOCKED)
        UPDATE jobs SET
            crashes = crashes + CASE WHEN lease IS NULL OR crashes >= {SUSPECT} THEN 0 ELSE 1 END,
            lease = :lease, due_at = :now + {LEASE_SECONDS}, next_at = NULL, latest_at = NULL
        WHERE lane = :lane AND conversation IN (SELECT conversation FROM due)
        RETURNING conversation, crashes""",
        lane=lane,
        count=count,
        take_over=take_over,
        lease=fence,
    )
    return [Lease(conversation, lane, fence, crashes) for conversation, crashes in rows]


async def next_due(db: Reader, lane: Lane) -> float | None:
    """Seconds until a job can be claimed; None if there is none."""
    (row,) = await db.execute("SELECT min(due_at) - :now FROM jobs WHERE lane = :lane", lane=lane)
    seconds: float | None = row[0]
    return seconds


async def idle_for(db: Reader) -> float | None:
    """Seconds until anything happens: zero while a job is held or ready, None if there is none."""
    ((held, due),) = await db.execute("SELECT count(lease), min(due_at) - :now FROM jobs")
    return None if due is None else 0 if held else max(float(due), 0)


async def renew(tx: Session, leases: Iterable[Lease]) -> None:
    await tx.execute_many(
        f"""UPDATE jobs SET due_at = :now + {LEASE_SECONDS} WHERE lane = :lane
        AND conversation = (SELECT conversation FROM jobs WHERE {_HELD} FOR UPDATE SKIP LOCKED)""",
        [lease.values for lease in leases],
    )


async def check(tx: Reader, lease: Lease) -> None:
    """Fence the transaction."""
    if not await tx.execute(f"SELECT 1 FROM jobs WHERE {_HELD} FOR UPDATE", **lease.values):
        raise LeaseLost


async def suspect(tx: Session, lease: Lease) -> None:
    """Count a crash in advance. Releasing the job clears the count."""
    await tx.execute(f"UPDATE jobs SET crashes = crashes + 1 WHERE {_HELD}", **lease.values)


async def release(tx: Session, lease: Lease, *, again_in: float | None = None) -> None:
    """Fence the transaction, and give the job up. It ends unless there is more to do."""
    ended = f"DELETE FROM jobs WHERE {_HELD} AND next_at IS NULL RETURNING 1"
    if again_in is None and await tx.execute(ended, **lease.values):
        return
    if not await tx.execute(
        f"""UPDATE jobs SET lease = NULL, crashes = 0, due_at = coalesce(:now + :delay, next_at)
        WHERE {_HELD} RETURNING 1""",
        delay=again_in,
        **lease.values,
    ):
        raise LeaseLost
    tx.signal(lease.lane)
