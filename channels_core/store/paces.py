"""Rates that all processes share: of sends, of web callers, and of alerts."""

from channels_core.channel import Rate
from channels_core.messages import Chat
from channels_core.store.conversations import scoped
from channels_core.store.database import Reader, Session
from channels_core.store.seen import digest


def account_of(chat: Chat) -> str:
    """The key of the rate that all of an account's sends share."""
    return scoped(chat.tenant, f"{chat.channel}/{chat.account}")


async def busy_for(db: Reader, key: str) -> float:
    """The seconds' worth of a rate's slots that are taken."""
    sql = "SELECT at - :now FROM paces WHERE key = :key AND at > :now AND set_at <= :now + 1"
    return next((float(seconds) for (seconds,) in await db.execute(sql, key=digest(key))), 0)


async def reserve(tx: Session, key: str, rate: Rate, text: str = "") -> float:
    """Take the next slot of a rate, or as many as `text` needs. Returns the seconds to wait."""
    # A row that was set in the future is from before the clock was put back.
    ((busy_for,),) = await tx.execute(
        """INSERT INTO paces (key, at, set_at) VALUES (:key, :now + :interval, :now)
        ON CONFLICT (key) DO UPDATE SET set_at = :now, at = :interval
            + CASE WHEN paces.set_at > :now + 1 THEN :now ELSE greatest(paces.at, :now) END
        RETURNING at - :now""",
        key=digest(key),
        interval=float(rate.interval * (rate.slots(text) if rate.slots else 1)),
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
