"""How far each answer in a history has come on its way to the person."""

from dataclasses import dataclass
from typing import get_args

from channels_core.messages import Status
from channels_core.store.database import Reader

_ORDER = ("failed", "expired", "held", "pending", "sent", "delivered", "read")


@dataclass(frozen=True, slots=True)
class Reached:
    """The state of whichever of an answer's parts has come the least far."""

    status: str
    failure: str = ""
    """A dead letter's kind of failure, or the cause for which a part was stopped."""
    letters: tuple[int, ...] = ()
    """The dead letters among its parts."""


async def of_exchanges(db: Reader, conversation: str, start: int) -> dict[int, Reached]:
    """By position in the history, from `start` on, for as long as the outbox keeps the parts."""
    rows = await db.execute(
        """SELECT o.position, o.state, o.expires_at <= :now, r.rank, d.id, o.cause FROM outbox o
        LEFT JOIN receipts r ON r.id = coalesce(o.receipt, o.platform_id)
        LEFT JOIN dead_letters d ON d.part = o.id
        WHERE o.conversation = :id AND o.position >= :start AND o.kind IN ('reply', 'plain')""",
        id=conversation,
        start=start,
    )
    found: dict[int, Reached] = {}
    for position, state, lapsed, rank, letter, cause in rows:
        if state == "sent":
            state = get_args(Status)[rank or 0]
        elif state == "held" and lapsed:
            state = "expired"
        cause = "closed" if cause == "failed" else cause  # A template went in its place.
        before = found.get(position, Reached("read"))
        found[position] = Reached(
            min(before.status, state if state in _ORDER else "failed", key=_ORDER.index),
            (cause or "refused") if state in ("dead", "stopped") else before.failure,
            (*before.letters, letter) if letter else before.letters,
        )
    return found
