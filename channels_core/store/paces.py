"""Rates that all processes share: of sends, of web callers, and of alerts."""

from channels_core.channel import Rate
from channels_core.store.database import Session
from channels_core.store.inbox import digest


async def reserve(tx: Session, key: str, rate: Rate) -> float:
    """Take the next slot of a rate, and return the seconds until it."""
    # A row that was set in the future is from before the clock was put back.
    ((busy_for,),) = await tx.execute(
        """INSERT INTO paces (key, at, set_at) VALUES (:key, :now + :interval, :now)
        ON CONFLICT (key) DO UPDATE SET set_at = :now, at = :interval
            + CASE WHEN paces.set_at > :now + 1 THEN :now ELSE greatest(paces.at, :now) END
        RETURNING at - :now""",
        key=digest(key),
        interval=float(rate.interval),
    )
    wait = float(busy_for) - rate.interval * rate.burst
    return wait if wait > 0.001 else 0


async def begins(tx: Session, key: str, *, gap: float) -> bool:
    """Note that something has happened. True unless it also did in the last `gap` seconds."""
    rows = await tx.execute(
        """INSERT INTO paces (key, at, set_at) VALUES (:key, :now + :gap, 0)
        ON CONFLICT (key) DO UPDATE SET set_at = paces.at, at = :now + :gap
        RETURNING set_at < :now""",
        key=digest(key),
        gap=float(gap),
    )
    return bool(rows[0][0])
