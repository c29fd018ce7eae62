"""What lets a member of staff in: an invitation, which becomes a session when it is used.

Only a hash of each token is stored, so a copy of the database signs nobody in.
"""

import hashlib
import secrets
from dataclasses import dataclass

from channels_core.messages import Actor
from channels_core.store import codec
from channels_core.store.database import Reader, Session


@dataclass(frozen=True, slots=True)
class Member:
    """Someone who may use the desk."""

    actor: Actor
    address: str | None = None
    """Their own chat, such as "whatsapp:+15550100". What is asked there is theirs to decide."""

    @property
    def owner(self) -> bool:
        """Whether they get the owner's pages."""
        return "owner" in self.actor.roles


async def invite(tx: Session, member: Member, seconds: float) -> str:
    """Returns the invitation's token. The sessions that they have take on the new rights."""
    token, actor = secrets.token_urlsafe(32), member.actor
    values = {"tenant": actor.tenant or "", "member": actor.id, "body": codec.dump(member)}
    sql = "UPDATE passes SET body = :body WHERE tenant = :tenant AND member = :member"
    await tx.execute(sql, **values)
    await tx.execute(
        """INSERT INTO passes (key, tenant, member, body, expires_at)
        VALUES (:key, :tenant, :member, :body, :now + :seconds)""",
        key=_key("invitation", token),
        seconds=seconds,
        **values,
    )
    return token


async def accept(tx: Session, invitation: str, seconds: float) -> str | None:
    """The token of a new session. None if the invitation is unknown, used or expired."""
    rows = await tx.execute(
        """UPDATE passes SET key = :new, expires_at = :now + :seconds
        WHERE key = :key AND expires_at > :now RETURNING 1""",
        key=_key("invitation", invitation),
        new=_key("session", token := secrets.token_urlsafe(32)),
        seconds=seconds,
    )
    return token if rows else None


async def member_of(db: Reader, session: str) -> Member | None:
    """Whose session it is, while it lasts."""
    sql = "SELECT body FROM passes WHERE key = :key AND expires_at > :now"
    rows = await db.execute(sql, key=_key("session", session))
    return codec.load(rows[0][0], Member) if rows else None


async def end(tx: Session, session: str) -> None:
    """Sign one browser out."""
    await tx.execute("DELETE FROM passes WHERE key = :key", key=_key("session", session))


async def revoke(tx: Session, tenant: str | None, member: str) -> bool:
    """Delete their sessions and invitations. False if they had none."""
    sql = "DELETE FROM passes WHERE tenant = :tenant AND member = :member RETURNING 1"
    return bool(await tx.execute(sql, tenant=tenant or "", member=member))


async def members(db: Reader, tenant: str | None) -> list[Member]:
    """Those who have a session or an invitation, in the order of their ids."""
    rows = await db.execute(
        """SELECT DISTINCT member, body FROM passes WHERE tenant = :tenant AND expires_at > :now
        ORDER BY member""",
        tenant=tenant or "",
    )
    return [codec.load(body, Member) for _, body in rows]


def _key(kind: str, token: str) -> str:
    return hashlib.sha256(ascii((kind, token)).encode()).hexdigest()
