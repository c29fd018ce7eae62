"""Who has asked not to be written to. Only hashes are kept, so they can outlive an erasure."""

from collections.abc import Iterable
from typing import Literal, get_args

from channels_core import phones
from channels_core.messages import Chat
from channels_core.store.conversations import Conversation, scoped
from channels_core.store.database import Reader, Session, one_of
from channels_core.store.schema import FOREVER
from channels_core.store.seen import digest

Scope = Literal["all", "marketing"]
Purpose = Literal["staff", "outcome", "service", "marketing"]
"""What the app writes for, which decides the opt-outs that stop it."""

STOPS: dict[Scope | None, tuple[Purpose, ...]] = {
    None: (),
    "marketing": ("marketing",),
    "all": ("service", "marketing"),
}
_Kept = Scope | Literal["blocked"]
"""With "blocked", the platform enforces the opt-out, and only the person can lift that."""
UNCONFIRMED = -1.0
"""The time of a STOP that holds already, though its turn has yet to come."""


def names_in(platform: str, chat: Chat) -> set[str]:
    """Each id that the person in a chat has on its platform."""
    numbers = phones.forms(chat.phone) if chat.phone else ()
    return {f"{platform}:{id}" for id in (chat.id, *numbers)}


def names_of(known: Conversation) -> set[str]:
    """The same for a conversation, which may outlast its chat's id."""
    return {known.person, *(names_in(known.platform, known.chat) if known.chat else ())}


async def get(db: Reader, tenant: str | None, names: Iterable[str]) -> Scope | None:
    """The widest opt-out under any of a person's names."""
    among, keys = one_of(_keys(tenant, names, "all", "marketing"))
    sql = f"SELECT min(scope) FROM opt_outs WHERE key {among}"
    scope: Scope | None = (await db.execute(sql, **keys))[0][0]
    return scope


async def stops(db: Reader, known: Conversation, purpose: Purpose) -> bool:
    """Whether the conversation's person has opted out of such messages."""
    return purpose in STOPS[await get(db, known.tenant, names_of(known))]


async def state(db: Reader, known: Conversation) -> Literal["unconfirmed", "confirmed"] | None:
    """Of the person's opt-out from all, if they have one."""
    at = await _said_at(db, known.tenant, names_of(known), "all")
    return None if at is None else "unconfirmed" if at == UNCONFIRMED else "confirmed"


async def block(tx: Session, known: Conversation) -> None:
    """Note that the platform takes no more messages for the person."""
    await add(tx, known.tenant, names_of(known), "blocked", 0)


async def unblock(tx: Session, known: Conversation) -> bool:
    """Lift the platform's block, and every opt-out with it. False if there was no block."""
    if blocked := await _said_at(tx, known.tenant, names_of(known), "blocked") is not None:
        await lift(tx, known, "blocked", "all", "marketing")
    return blocked


async def carry(tx: Session, known: Conversation, *chats: Chat) -> None:
    """These chats are one person's, so an opt-out under any of their ids holds under all."""
    names = names_of(known).union(*(names_in(known.platform, chat) for chat in chats))
    for scope in get_args(Scope):
        if (at := await _said_at(tx, known.tenant, names, scope)) is not None:
            await add(tx, known.tenant, names, scope, at)


async def add(
    tx: Session, tenant: str | None, names: Iterable[str], scope: _Kept, at: float
) -> None:
    """The scopes are kept apart, so that lifting one leaves the other. See `lift` for `at`."""
    await tx.execute_many(
        """INSERT INTO opt_outs (key, tenant, scope, said_at) VALUES (:key, :tenant, :scope, :at)
        ON CONFLICT (key) DO UPDATE SET said_at = greatest(opt_outs.said_at, :at)""",
        [
            {"key": k, "tenant": tenant or "", "scope": scope, "at": at}
            for k in _keys(tenant, names, scope)
        ],
    )


async def lift(tx: Session, known: Conversation, *scopes: _Kept, at: float = FOREVER) -> None:
    """`at` is a platform's time, since its news of a change can overtake that of the one before."""
    keys = [{"key": key, "at": at} for key in _keys(known.tenant, names_of(known), *scopes)]
    await tx.execute_many("DELETE FROM opt_outs WHERE key = :key AND said_at <= :at", keys)


async def _said_at(db: Reader, tenant: str | None, names: set[str], scope: _Kept) -> float | None:
    among, keys = one_of(_keys(tenant, names, scope))
    sql = f"SELECT max(said_at) FROM opt_outs WHERE key {among}"
    at: float | None = (await db.execute(sql, **keys))[0][0]
    return at


def _keys(tenant: str | None, names: Iterable[str], *scopes: _Kept) -> list[str]:
    return sorted(digest(scope, scoped(tenant, name)) for name in names for scope in scopes)
