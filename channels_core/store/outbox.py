"""Parts on their way out. A held part waits for the person to write, until it has expired."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, get_args

from channels_core.errors import Undeliverable
from channels_core.messages import Echo, File, Part, Status
from channels_core.store import attachments, codec, conversations, jobs
from channels_core.store.conversations import Conversation
from channels_core.store.database import Database, Reader, Row, Session

Kind = Literal["reply", "plain", "notice", "template"]
"""A plain part replaces one whose markup was refused. A notice is one that the history lacks."""
Cause = Literal["expired", "failed", "opted_out", "paused", "replied", "withdrawn"]
"""Why something that the app started was stopped."""
State = Literal["pending", "held", "sent", "dead"] | Cause

_RANKS: tuple[Status, ...] = get_args(Status)
_Label = tuple[str, str]
_ECHO_SECONDS = 120
"""How long after our last attempt at a part the platform may date its echo."""

_COLUMNS = """o.id AS part, coalesce(o.place, o.id) AS place, o.kind,
    CASE WHEN o.state = 'held' AND o.expires_at <= :now THEN 'expired'
        WHEN o.state = 'stopped' THEN o.cause ELSE o.state END,
    o.body, o.file, o.attempts, o.unconfirmed, o.platform_id, o.trace, o.at, :now - o.at AS age,
    o.attachment, o.timer"""


@dataclass(frozen=True, slots=True)
class StoredPart:
    """A row of the outbox."""

    id: int
    place: int
    kind: Kind
    state: State
    part: Part
    """Without its file: see `whole`."""
    file: _Label | None
    attempts: int
    unconfirmed: int
    """Sends whose answer was never seen. The person may have that many extra copies."""
    platform_id: str | None
    trace: str | None
    at: float
    """When it entered its state; for a sent part, when the send began."""
    age: float
    attachment: str | None = None
    """The id of its file."""
    timer: int | None = None
    """For what the app started, the row that has its rules."""


@dataclass(frozen=True, slots=True)
class Head:
    """The next part to send in a conversation."""

    conversation: Conversation
    part: StoredPart
    more: bool
    """Whether another follows it."""


def _stored(row: Row) -> StoredPart:
    id, place, kind, state, body, file, *rest = tuple(row)[:14]
    label = file and codec.load(file, _Label)
    return StoredPart(id, place, kind, state, codec.load(body, Part), label, *rest)


async def add(
    tx: Session,
    conversation: str,
    parts: Sequence[Part],
    *,
    kind: Kind = "reply",
    hold: float | None = None,
    patience: float | None = None,
    place: int | None = None,
    speaker: str | None = None,
    trace: str | None = None,
    timer: int | None = None,
) -> list[StoredPart]:
    """`place` puts the parts where an earlier one stood, and not at the end.

    With `hold`, they wait that many seconds for the person to write. With `patience`, they do so
    only if the platform says that its window has closed.
    """
    added, state = [], "held" if hold else "pending"
    for part in parts:
        file = part.file and replace(part.file, id=part.file.id or attachments.new_id())
        kept = file.id if file else None
        body = codec.dump(replace(part, file=None) if file else part)
        label = file and codec.dump((file.name, file.media_type), _Label)
        ((id, at),) = await tx.execute(
            """INSERT INTO outbox
                (conversation, place, kind, state, speaker, body, file, attachment, trace, at,
                expires_at, timer,
                position)
            VALUES (:conversation, :place, :kind, :state, :speaker, :body, :file, :attachment,
                :trace, :now, :now + :hold, :timer,
                (SELECT history_to FROM conversations WHERE id = :conversation))
            RETURNING id, at""",
            conversation=conversation,
            place=place,
            kind=kind,
            state=state,
            speaker=speaker,
            body=body,
            file=label,
            attachment=kept,
            trace=trace,
            hold=hold or patience,
            timer=timer,
        )
        if file:
            await attachments.keep(tx, conversation, file.as_attachment(), speaker)
        row = (id, place or id, kind, state, body, label, 0, 0, None, trace, at, 0, kept, timer)
        added.append(_stored(row))
    return added


async def substitute(tx: Session, old: StoredPart, parts: Sequence[Part], kind: Kind) -> None:
    """Put parts in the place of another, with its owner, its thread and its rules."""
    sql = "SELECT conversation, speaker, expires_at - :now FROM outbox WHERE id = :id"
    for conversation, speaker, patience in await tx.execute(sql, id=old.id):  # None, if erased.
        await remove(tx, old.id)
        await add(
            tx,
            conversation,
            [replace(each, thread=old.part.thread, by_staff=old.part.by_staff) for each in parts],
            kind=kind,
            patience=patience,
            place=old.place,
            speaker=speaker,
            trace=old.trace,
            timer=old.timer,
        )


async def head(db: Reader, conversation: str) -> Head | None:
    """None if nothing is pending."""
    rows = await db.execute(
        f"""SELECT {_COLUMNS}, {conversations.COLUMNS}
        FROM outbox o JOIN conversations c ON c.id = o.conversation
        WHERE o.conversation = :id AND o.state = 'pending' ORDER BY 2, 1 LIMIT 2""",
        id=conversation,
    )
    return Head(conversations.from_row(rows[0]), _stored(rows[0]), len(rows) > 1) if rows else None


async def whole(db: Database, stored: StoredPart) -> Part:
    """The part with its file. Raises Undeliverable if that is gone."""
    if not stored.file:
        return stored.part
    if stored.attachment:
        if not (kept := await attachments.read(db, stored.attachment)):
            raise Undeliverable("Its file is no longer kept.")
        return replace(stored.part, file=kept.as_file())
    # A part from before files were kept has its bytes under its own id.
    ((data,),) = await db.read_large("SELECT data FROM files WHERE id = :id", id=stored.id)
    return replace(stored.part, file=File(data, *stored.file))


async def sent_as(db: Reader, conversation: str, platform_id: str) -> StoredPart | None:
    """The part that the platform knows by this id."""
    rows = await db.execute(
        f"""SELECT {_COLUMNS} FROM outbox o WHERE conversation = :conversation AND state = 'sent'
        AND platform_id = :platform_id ORDER BY id DESC LIMIT 1""",
        conversation=conversation,
        platform_id=platform_id,
    )
    return next(map(_stored, rows), None)


async def is_ours(db: Reader, conversation: str, echo: Echo) -> bool:
    """Whether an echo is of one of our own parts, and not of what staff wrote.

    Its id doesn't always tell: it may overtake the answer to the send, and a crash or a broken
    connection may lose that answer. So a part that may just have gone is known by its content.
    """
    rows = await db.execute(
        f"""SELECT {_COLUMNS} FROM outbox o WHERE conversation = :conversation
        AND (platform_id = :id OR state = 'pending'
            OR at > coalesce(:at, :now) - {_ECHO_SECONDS})""",
        conversation=conversation,
        id=echo.id,
        at=echo.sent_at.timestamp() if echo.sent_at else None,
    )
    return any(each.platform_id == echo.id or _resembles(each, echo) for each in map(_stored, rows))


def _resembles(stored: StoredPart, echo: Echo) -> bool:
    if echo.file:  # All files look alike, so one whose only copy has another id doesn't count.
        return bool(stored.file and (stored.state == "pending" or stored.unconfirmed))
    linked = bool(stored.attachment and stored.attachment in echo.text)
    return linked or stored.part.text.split() == echo.text.split()


async def last_said(db: Reader, conversation: str) -> StoredPart | None:
    """The latest part of a reply, whether or not it has gone."""
    rows = await db.execute(
        f"""SELECT {_COLUMNS} FROM outbox o WHERE conversation = :id AND kind IN ('reply', 'plain')
        ORDER BY 2 DESC, 1 DESC LIMIT 1""",
        id=conversation,
    )
    return next(map(_stored, rows), None)


async def listed(db: Reader, conversation: str) -> list[StoredPart]:
    """Every part that is kept, in order."""
    sql = f"SELECT {_COLUMNS} FROM outbox o WHERE conversation = :id ORDER BY 2, 1"
    return [_stored(row) for row in await db.execute(sql, id=conversation)]


async def about(db: Reader, conversation: str, speaker: str, id: str) -> list[StoredPart]:
    """The parts that are marked as a person's, and name their proposal."""
    sql = f"""SELECT {_COLUMNS} FROM outbox o
        WHERE conversation = :conversation AND speaker = :speaker AND body LIKE :pattern"""
    rows = await db.execute(sql, conversation=conversation, speaker=speaker, pattern=f"%{id}%")
    return [_stored(row) for row in rows]


async def may_wait(db: Reader, id: int) -> bool:
    """Whether a part has time left in which to wait for the person to write."""
    sql = "SELECT 1 FROM outbox WHERE id = :id AND expires_at > :now"
    return bool(await db.execute(sql, id=id))


async def mark(
    tx: Session,
    id: int,
    state: State,
    platform_id: str | None = None,
    *,
    ago: float = 0,
    tenant: str | None = None,
) -> None:
    """Move a part to a state that it entered `ago` seconds ago."""
    await tx.execute(
        """UPDATE outbox SET state = :state, platform_id = coalesce(:platform_id, platform_id),
        receipt = coalesce(:receipt, receipt), attempts = 0, at = :now - :ago WHERE id = :id""",
        ago=ago,
        receipt=tenant and platform_id and conversations.scoped(tenant, platform_id),
        id=id,
        state=state,
        platform_id=platform_id,
    )


async def count_attempt(tx: Session, id: int, *, uncertain: bool) -> None:
    """Note a failed send. `uncertain` means that it may have arrived."""
    await tx.execute(
        """UPDATE outbox SET attempts = attempts + 1, unconfirmed = unconfirmed + :uncertain
        WHERE id = :id""",
        id=id,
        uncertain=int(uncertain),
    )


async def remove(tx: Session, id: int) -> None:
    """Delete a part. A kept file stays, since the history names it."""
    for table in ("outbox", "files"):
        await tx.execute(f"DELETE FROM {table} WHERE id = :id", id=id)


async def hold(tx: Session, id: int, seconds: float) -> None:
    """Have a part wait for the person to write."""
    await mark(tx, id, "held")
    sql = "UPDATE outbox SET expires_at = coalesce(expires_at, :now + :seconds) WHERE id = :id"
    await tx.execute(sql, id=id, seconds=seconds)


async def stop(tx: Session, id: int, cause: Cause) -> None:
    """Keep a part from going, and keep it for `deliveries`."""
    sql = "UPDATE outbox SET state = 'stopped', cause = :cause, at = :now WHERE id = :id"
    await tx.execute(sql, id=id, cause=cause)


async def release_held(tx: Session, conversation: str, *, after: float) -> None:
    """Send what waited for the person to write, `after` so many seconds."""
    if await tx.execute(
        """UPDATE outbox SET state = 'pending', at = :now
        WHERE conversation = :id AND state = 'held' AND expires_at > :now RETURNING 1""",
        id=conversation,
    ):
        await jobs.want_send(tx, conversation, after=after)


async def note_status(tx: Session, tenant: str | None, platform_id: str, status: Status) -> None:
    """Receipts come in any order, even before the send's own answer. The furthest one stands."""
    await tx.execute(
        """INSERT INTO receipts (id, rank, at) VALUES (:id, :rank, :now)
        ON CONFLICT (id) DO UPDATE SET rank = greatest(receipts.rank, :rank)""",
        id=conversations.scoped(tenant, platform_id),
        rank=_RANKS.index(status),
    )


async def status(db: Reader, tenant: str | None, platform_id: str) -> Status:
    """The furthest that the platform says a sent part has come."""
    rows = await db.execute(
        "SELECT rank FROM receipts WHERE id = :id", id=conversations.scoped(tenant, platform_id)
    )
    rank: int = rows[0][0] if rows else 0
    return _RANKS[rank]
