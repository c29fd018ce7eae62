"""Proposals. Every change of state is one conditional update, so only one caller can make it."""

from dataclasses import replace
from datetime import UTC, datetime

from channels_core.messages import Actor
from channels_core.proposal import Proposal, State
from channels_core.store import codec
from channels_core.store.conversations import OF_TENANT
from channels_core.store.database import Reader, Row, Session

_COLUMNS = """body, conversation, decided_by, decided_via, decided_at, decider,
    CASE WHEN state = 'open' AND expires_at <= :now THEN 'expired' ELSE state END AS state"""


async def add(tx: Session, proposal: Proposal) -> list[Proposal]:
    """Open a proposal, in place of any with the same key. Returns those."""
    replaced = await tx.execute(
        f"""UPDATE proposals SET state = 'superseded'
        WHERE conversation = :conversation AND state = 'open' AND key = :key
        RETURNING {_COLUMNS}""",
        conversation=proposal.conversation,
        key=proposal.key,
    )
    await tx.execute(
        """INSERT INTO proposals (id, conversation, actor, key, state, body, expires_at)
        VALUES (:id, :conversation, :actor, :key, 'open', :body, :now + :seconds)""",
        id=proposal.id,
        conversation=proposal.conversation,
        actor=proposal.actor.id,
        key=proposal.key,
        body=codec.dump(proposal),
        seconds=(proposal.expires_at - datetime.now(UTC)).total_seconds(),
    )
    return [_from_row(row) for row in replaced]


async def get(db: Reader, id: str) -> Proposal | None:
    """By its id, which may be anything that a person typed."""
    if not id.isalnum():
        return None
    rows = await db.execute(f"SELECT {_COLUMNS} FROM proposals WHERE id = :id", id=id)
    return next(map(_from_row, rows), None)


async def expiry(db: Reader, id: str) -> float:
    """By the database's clock, which timers go by."""
    rows = await db.execute("SELECT expires_at FROM proposals WHERE id = :id", id=id)
    return rows[0][0] if rows else 0.0


async def seconds_left(db: Reader, id: str) -> float:
    """Until it expires."""
    rows = await db.execute("SELECT expires_at - :now FROM proposals WHERE id = :id", id=id)
    return rows[0][0] if rows else 0.0


async def of_conversation(db: Reader, conversation: str) -> list[Proposal]:
    """In any state, oldest first."""
    sql = f"SELECT {_COLUMNS} FROM proposals WHERE conversation = :id ORDER BY expires_at"
    return [_from_row(row) for row in await db.execute(sql, id=conversation)]


async def open_in(db: Reader, conversation: str) -> list[Proposal]:
    """Those of one conversation that can still be decided, oldest first."""
    sql = f"""SELECT {_COLUMNS} FROM proposals
        WHERE conversation = :id AND state = 'open' AND expires_at > :now ORDER BY expires_at"""
    return [_from_row(row) for row in await db.execute(sql, id=conversation)]


async def still_open(db: Reader, tenant: str | None) -> list[Proposal]:
    """Of one tenant, or else of all, oldest first."""
    rows = await db.execute(
        f"""SELECT {_COLUMNS} FROM proposals WHERE expires_at > :now AND state = 'open'
        {f"AND {OF_TENANT} = :tenant" if tenant else ""} ORDER BY expires_at""",
        tenant=tenant,
    )
    return [_from_row(row) for row in rows]


async def decide(
    tx: Session, id: str, approved: bool, *, by: Actor | str, name: str | None, via: str, turn: str
) -> bool:
    """Whether this decision stands. A turn that is resumed finds that its own still does.

    `by` is the person, or what the app calls whoever decided in its own code. A decision for
    someone else enters the conversation's notes, under their `name`.
    """
    from channels_core.store import notes

    who = by if isinstance(by, str) else by.id
    verdict: notes.Kind = "approved" if approved else "rejected"
    for conversation, requester in await tx.execute(
        """UPDATE proposals SET state = :state, decided_by = :by, decided_via = :via,
        decided_in = :turn, decided_at = :now, decider = :decider
        WHERE id = :id AND state = 'open' AND expires_at > :now RETURNING conversation, actor""",
        id=id,
        state=verdict,
        by=who,
        decider=None if isinstance(by, str) else codec.dump(by),
        via=via,
        turn=turn,
    ):
        if who != requester:
            await notes.add(tx, conversation, verdict, Actor(name or who or via), id)
    sql = "SELECT 1 FROM proposals WHERE id = :id AND decided_in = :turn"
    return bool(await tx.execute(sql, id=id, turn=turn))


async def reopen(tx: Session, id: str) -> None:
    """Undo an approval that should not have been recorded."""
    await tx.execute(
        """UPDATE proposals SET state = 'open', decided_by = NULL, decided_via = NULL,
        decided_in = NULL, decided_at = NULL, decider = NULL
        WHERE id = :id AND state = 'approved'""",
        id=id,
    )


async def advance(tx: Session, id: str, old: State, new: State) -> bool:
    """False if it wasn't in the state `old`."""
    sql = "UPDATE proposals SET state = :new WHERE id = :id AND state = :old RETURNING 1"
    return bool(await tx.execute(sql, id=id, old=old, new=new))


def _from_row(row: Row) -> Proposal:
    proposal: Proposal = codec.load(row["body"], Proposal)
    return replace(
        proposal,
        conversation=row["conversation"],
        state=row["state"],
        decided_by=row["decided_by"],
        decider=row["decider"] and codec.load(row["decider"], Actor),
        decided_via=row["decided_via"],
        decided_at=row["decided_at"] and datetime.fromtimestamp(row["decided_at"], UTC),
    )
