"""Who waits for staff, and which member of staff is answering them."""

from channels_core.messages import Actor
from channels_core.store import codec
from channels_core.store.database import Reader, Session

HOLDER = "CASE WHEN paused_until > :now THEN taken_by END"
"""Nobody holds a conversation in which the bot is answering."""


async def wait(tx: Session, id: str, reason: str | None, *, since: float | None = None) -> None:
    """The person now waits for staff, unless they already did. None keeps the earlier reason."""
    await tx.execute(
        """UPDATE conversations SET wait_reason = coalesce(:reason, wait_reason), active_at = :now,
            waits_from = least(coalesce(nullif(waits_from, 0), :now), coalesce(:since, :now))
        WHERE id = :id""",
        since=since,
        id=id,
        reason=None if reason is None else codec.dump(reason),
    )


async def answered(tx: Session, id: str) -> float | None:
    """Only staff end a wait, however long it outlasts its pause. Returns how long it was."""
    sql = "SELECT :now - waits_from FROM conversations WHERE id = :id AND waits_from > 0"
    for (waited,) in await tx.execute(sql, id=id):
        await tx.execute("UPDATE conversations SET waits_from = 0 WHERE id = :id", id=id)
        return float(waited)
    return None


async def holder(db: Reader, id: str) -> Actor | None:
    """The member of staff who has taken the conversation over."""
    rows = await db.execute(f"SELECT {HOLDER} FROM conversations WHERE id = :id", id=id)
    return next((codec.load(found, Actor) for (found,) in rows if found), None)


async def hold(tx: Session, id: str, member: Actor) -> None:
    """It is theirs for as long as the pause lasts."""
    sql = "UPDATE conversations SET taken_by = :member WHERE id = :id"
    await tx.execute(sql, id=id, member=codec.dump(Actor(member.id, member.name), lean=True))


async def release(tx: Session, tenant: str | None, member: str) -> None:
    """What a member holds becomes nobody's. The bot stays silent there."""
    held = await tx.execute(
        """SELECT id, taken_by FROM conversations WHERE paused_until > 0 AND paused_until > :now
        AND taken_by IS NOT NULL AND tenant = :tenant ORDER BY id FOR UPDATE""",
        tenant=tenant or "",
    )
    theirs = [{"id": id} for id, holder in held if codec.load(holder, Actor).id == member]
    await tx.execute_many("UPDATE conversations SET taken_by = NULL WHERE id = :id", theirs)
