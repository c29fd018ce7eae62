"""Who works on what. A conversation has one job per lane while it has work, and one holder.

`due_at` is when the job may next be claimed, so a lease is just a `due_at` that keeps moving.
`next_at` is set by work that arrives after the claim, and keeps the holder from ending the job.
"""

import secrets
from collections.abc import Iterable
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
    crashes: int = 0

    @property
    def values(self) -> dict[str, object]:
        """As the parameters of a statement."""
        return {"conversation": self.conversation, "lane": self.lane, "lease": self.fence}


Taken = tuple[Lease, T]
"""A new job that is its creator's from the start, with its work, which needs no reading back."""


async def want_turn(
    tx: Session, conversation: str, *, quiet: float = 0, most: float = 0, take: bool = False
) -> Lease | None:
    """Start a turn after `quiet` seconds without another call, or `most` after the first."""
    ready = "least(:now + :quiet, coalesce(jobs.latest_at, :now + :quiet))"
    update = f"""next_at = {ready},
        due_at = CASE WHEN jobs.lease IS NULL THEN {ready} ELSE jobs.due_at END,
        latest_at = least(:now + :most, coalesce(jobs.latest_at, :now + :most))"""
    return await _want(tx, conversation, "turn", update, take and not quiet, quiet, most)


async def want_send(tx: Session, conversation: str, *, take: bool = False) -> Lease | None:
    """Have the outbox sent. A job that is backing off keeps its time."""
    return await _want(tx, conversation, "send", "next_at = :now", take, 0, 0)


async def _want(
    tx: Session,
    conversation: str,
    lane: LaneName,
    update: str,
    take: bool,
    quiet: float,
    most: float,
) -> Lease | None:
    """With `take`, a new job is the caller's from the start, which saves the commit of a claim."""
    fence = secrets.randbits(63) if take else None
    times = f":now + {LEASE_SECONDS}, NULL" if take else ":now + :quiet, :now + :most"
    ((holder,),) = await tx.execute(
        f"""INSERT INTO jobs (conversation, lane, lease, due_at, latest_at)
        VALUES (:conversation, :lane, :lease, {times})
        ON CONFLICT (conversation, lane) DO UPDATE SET {update} RETURNING lease""",
        conversation=conversation,
        lane=lane,
        lease=fence,
        quiet=quiet,
        most=most,
    )
    if fence is not None and holder == fence:
        return Lease(conversation, lane, fence)
    tx.signal(lane)
    return None


async def claim(tx: Session, lane: LaneName, count: int, *, take_over: bool) -> list[Lease]:
    """Lease up to `count` jobs that are due. With `take_over`, lapsed leases count too."""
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


async def next_due(db: Reader, lane: LaneName) -> float | None:
    """Seconds until a job can be claimed; None if there is none."""
    (row,) = await db.execute("SELECT min(due_at) - :now FROM jobs WHERE lane = :lane", lane=lane)
    seconds: float | None = row[0]
    return seconds


async def idle_for(db: Reader) -> float | None:
    """Seconds until anything happens: zero while a job is held or ready, None if there is none."""
    ((held, due),) = await db.execute("SELECT count(lease), min(due_at) - :now FROM jobs")
    return None if due is None else 0 if held else max(float(due), 0)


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
