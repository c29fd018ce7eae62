"""Who waits for staff, and which member of staff is answering them."""

from channels_core.messages import Actor
from channels_core.store import codec
from channels_core.store.database import Reader, Session

HOLDER = "CASE WHEN paused_until > :now THEN taken_by END"
"""Nobody holds a conversation in which the bot is answering."""


async def wait(tx: Session, id: str, reason: str | None) -> None:
    """The person now waits for staff, unless they already did. None keeps the earlier reason."""
    await tx.execute(
        """UPDATE conversations SET wait_reason = coalesce(:reason, wait_reason), active_at = :now,
            waits_from = CASE WHEN waits_from > 0 THEN waits_from ELSE :now END
        WHERE id = :id""",
        id=id,
        reason=None if reason is None else codec.dump(reason),
    )


async def answered(tx: Session, id: str) -> None:
    """Only staff end a wait. One that outlasts its pause is still there in the morning."""
    await tx.execute("UPDATE conversations SET waits_from = 0 WHERE id = :id", id=id)


async def holder(db: Reader, id: str) -> Actor | None:
    """The member of staff who has taken the conversation over."""
    rows = await db.execute(f"SELECT {HOLDER} FROM conversations WHERE id = :id", id=id)
    return next((codec.load(found, Actor) for (found,) in rows if found), None)


async def hold(tx: Session, id: str, member: Actor) -> None:
    """It is theirs for as long as the pause lasts."""
    sql = "UPDATE conversations SET taken_by = :member WHERE id = :id"
    await tx.execute(sql, id=id, member=codec.dump(Actor(member.id, member.name), lean=True))
