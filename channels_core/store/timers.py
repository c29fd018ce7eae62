"""What the app starts. Each message has a row here, whether it is for now, later or a campaign.

A row is `pending` until its time, or `queued` until its campaign reaches it, and then `due` while
it is in its conversation's inbox. It ends as `sent`, once its parts are in the outbox, or with the
cause that stopped it. An ended row ties those parts to their rules, and keeps no content but the
template that goes if the platform refuses them.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from operator import itemgetter
from typing import Any, Literal

from channels_core.history import Entry, Prompt, clip
from channels_core.messages import Part
from channels_core.store import codec, conversations, inbox, opt_outs, seen
from channels_core.store.conversations import Conversation, scoped
from channels_core.store.database import LARGE, Reader, Row, Session
from channels_core.store.opt_outs import Purpose, Scope
from channels_core.store.outbox import Cause

TOPIC = "timers"
"""The signal that something may be due sooner than was thought."""

_OPEN = "state IN ('pending', 'queued', 'due')"
_REPLIED = """unless_reply
    AND since < (SELECT written_at FROM conversations WHERE id = timers.conversation)"""
_CANCELLED = "EXISTS (SELECT 1 FROM campaigns WHERE id = timers.campaign AND cancelled)"
_PARTS = "SELECT 1 FROM outbox p WHERE p.timer = timers.id"
_PARTLY_SENT = f"EXISTS ({_PARTS} AND p.state = 'sent' AND p.kind <> 'template')"
_ON_THE_WIRE = f"""EXISTS ({_PARTS} AND p.state = 'pending') AND EXISTS (SELECT 1 FROM jobs j
    WHERE j.conversation = timers.conversation AND lane = 'send' AND lease IS NOT NULL)"""
NOT_BEGUN = f"NOT ({_PARTLY_SENT} OR {_ON_THE_WIRE})"
"""A message that has begun to go is finished, and not cut off."""
_ENDED = "ended_at = :now, gist = NULL, body = NULL"
_GIST = 2_000


@dataclass(frozen=True, slots=True)
class Draft:
    """A message as it was rendered when the app gave it."""

    entries: tuple[Entry, ...]
    parts: tuple[Part, ...] = ()
    prompt: Prompt | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Timer:
    """A message or a wake, with its rules. These fields and defaults are the stored format."""

    draft: Draft | None = None
    wake: str = ""
    """What the agent is asked to do, where there is no draft."""
    template: Draft | None = None
    """Goes instead if the platform's window has closed."""
    purpose: Purpose = "service"
    at: float | None = None
    expires: float | None = None
    unless_reply: bool = False
    key: str | None = None
    lapses: str | None = None
    """A proposal, if the message is to go only once that has expired."""

    @property
    def gist(self) -> str:
        """As the body of a part, which `deliveries` shows if it is stopped."""
        said = [each.text or each.note for each in self.draft.entries] if self.draft else []
        return codec.dump(Part({}, clip("\n".join(said) or self.wake, _GIST)))


@dataclass(frozen=True, slots=True)
class Unsend:
    """A tool's request to withdraw what has this key."""

    withdraws: str


@dataclass(frozen=True, slots=True)
class Ending:
    """What becomes of a timer that was due."""

    id: int
    state: Literal["sent"] | Cause
    purpose: Purpose = "service"
    template: Draft | None = None


@dataclass(frozen=True, slots=True)
class Scheduled:
    """A message or a wake that waits for its time."""

    id: int
    conversation: str
    text: str
    """The message, or what the agent will be asked."""
    wakes: bool
    at: datetime
    expires: datetime | None
    unless_reply: bool
    key: str | None
    tenant: str | None


async def add(
    tx: Session,
    known: Conversation,
    timer: Timer,
    *,
    since: float | None = None,
    speaker: str | None = None,
) -> int | None:
    """None if its key is taken or the person has opted out. The conversation must be locked.

    For a message with no `at`, the caller stores its parts in this transaction. What the person
    writes after `since`, or else after now, is a reply.
    """
    mark = None if timer.key is None else _mark(known, timer.key)
    refused = await opt_outs.stops(tx, known, timer.purpose)
    if mark and not await _take_key(tx, mark, timer.at, only_look=refused):
        return None
    waits = refused or timer.at is not None or timer.draft is None
    body = codec.dump(timer, lean=True) if waits else _spare(timer.template)
    body = None if refused else body
    ((id,),) = await (tx.execute_large if len(body or "") > LARGE else tx.execute)(
        f"""INSERT INTO timers (conversation, speaker, state, purpose, wakes, unless_reply, since,
            due_at, expires_at, ended_at, key, mark, gist, body)
        VALUES (:conversation, :speaker, :state, :purpose, :wakes, :unless_reply,
            coalesce(:since, :now), coalesce(:at, :now), :expires, {"NULL" if waits else ":now"},
            :key, :mark, :gist, :body)
        RETURNING id""",
        conversation=known.id,
        speaker=speaker,
        state="pending" if waits else "sent",
        purpose=timer.purpose,
        wakes=timer.draft is None,
        unless_reply=timer.unless_reply,
        since=since,
        at=timer.at,
        expires=timer.expires,
        key=timer.key,
        mark=None if refused else mark,
        gist=timer.gist if waits else None,
        body=body,
    )
    if refused:
        await stop(tx, "opted_out", "id = :id", id=id)
        return None
    if waits:
        tx.signal(TOPIC)
    return int(id)


async def withdraw(tx: Session, known: Conversation, key: str) -> bool:
    """Stop what has this key and hasn't begun to go, and free the key."""
    named = "(mark = :mark OR (conversation = :id AND key = :key))"
    values = {"mark": _mark(known, key), "id": known.id, "key": key}
    # One that a reply has dropped is only noticed when it is due.
    await stop(tx, "replied", f"{named} AND {_OPEN} AND {_REPLIED}", **values)
    found = await stop(tx, "withdrawn", f"{named} AND {NOT_BEGUN}", **values)
    await tx.execute("DELETE FROM seen WHERE key = :mark", **values)
    return found


async def opt_out(tx: Session, known: Conversation, scope: Scope, *, at: float = 0) -> None:
    """Note it, and stop what the app has started for the person, on any of its accounts."""
    await opt_outs.add(tx, known.tenant, opt_outs.names_of(known), scope, at)
    purposes = ", ".join(map(repr, opt_outs.STOPS[scope]))
    for each in await conversations.of_person(tx, known.tenant, known.person):
        if each.person == known.person:
            await stop(
                tx, "opted_out", f"conversation = :id AND purpose IN ({purposes})", id=each.id
            )


async def drop_follow_ups(tx: Session, conversation: str) -> None:
    """Staff have written, so what the app would say to a silent person is out of date."""
    follow_ups = f"conversation = :id AND unless_reply AND purpose <> 'staff' AND {_OPEN}"
    await stop(tx, "paused", follow_ups, id=conversation)


async def stop(tx: Session, cause: Cause, condition: str, **values: Any) -> bool:
    """End the timers that meet a condition, and their unsent parts. False if there were none."""
    values["cause"] = cause
    parts = await tx.execute(
        f"""UPDATE outbox SET state = 'stopped', cause = :cause, at = :now
        WHERE timer IN (SELECT id FROM timers WHERE {condition})
            AND (state = 'pending' OR (state = 'held' AND expires_at > :now))
        RETURNING timer, kind, conversation""",
        **values,
    )
    await tx.execute_many(
        "UPDATE timers SET state = :cause, line = NULL WHERE id = :id",
        [{"id": id, "cause": cause} for id in {id for id, _, _ in parts}],
    )
    await tx.execute_many(  # The person never got the channel's template, so another may go.
        "UPDATE conversations SET template_at = 0 WHERE id = :id",
        [{"id": conversation} for _, kind, conversation in parts if kind == "template"],
    )
    await tx.execute(
        f"""INSERT INTO outbox (conversation, speaker, timer, kind, state, cause, body, at)
        SELECT conversation, speaker, id, 'notice', 'stopped', :cause, gist, :now
        FROM timers WHERE {_OPEN} AND {condition} ORDER BY due_at, id""",
        **values,
    )
    ended = await tx.execute(
        f"""UPDATE timers SET state = :cause, line = NULL, {_ENDED}
        WHERE {_OPEN} AND {condition} RETURNING mark""",
        **values,
    )
    await _keep_keys(tx, ended)
    return bool(parts or ended)


async def end(tx: Session, ending: Ending) -> bool:
    """End a timer that was due. False if its message must not go, as when it was just withdrawn."""
    if ending.state != "sent":
        await stop(tx, ending.state, "id = :id", id=ending.id)
        return False
    await _stop_if_replied(tx, ending.id)
    rows = await tx.execute(
        """UPDATE timers SET state = 'sent', purpose = :purpose, ended_at = :now, gist = NULL,
            body = :body, since = CASE WHEN unless_reply THEN since ELSE :now END
        WHERE id = :id AND state = 'due' RETURNING mark""",
        id=ending.id,
        purpose=ending.purpose,
        body=_spare(ending.template),
    )
    await _keep_keys(tx, rows)
    return bool(rows)


def _spare(template: Draft | None) -> str | None:
    return codec.dump(Timer(template=template), lean=True) if template else None


async def give_way(tx: Session, id: int | None) -> Timer | None:
    """Stop a sent timer's pending text, if it has a template. Only the first call gets that."""
    sql = "SELECT body FROM timers WHERE id = :id AND state = 'sent' AND body IS NOT NULL"
    if not (rows := await tx.execute(sql, id=id) if id else ()):
        return None
    timer: Timer = codec.load(rows[0][0], Timer)
    if timer.template:
        await tx.execute(
            """UPDATE outbox SET state = 'stopped', cause = 'failed', at = :now
            WHERE timer = :id AND state = 'pending'""",
            id=id,
        )
        await tx.execute(
            "UPDATE timers SET body = '{}', purpose = coalesce(:purpose, purpose) WHERE id = :id",
            id=id,
            purpose="marketing" if any(each.marketing for each in timer.template.parts) else None,
        )
    return timer


async def _stop_if_replied(tx: Session, id: int) -> None:
    """The person may have written while a wake's agent was at work."""
    if await tx.execute(f"SELECT 1 FROM timers WHERE id = :id AND {_REPLIED}", id=id):
        await stop(tx, "replied", "id = :id", id=id)


async def load(db: Reader, id: int) -> Timer | None:
    """A timer that is due. None if it has been stopped since."""
    sql = "SELECT body FROM timers WHERE id = :id AND state = 'due'"
    rows = await db.execute(sql, id=id)
    return codec.load(rows[0][0], Timer) if rows else None


async def campaign_of(db: Reader, id: int | None) -> int | None:
    """The campaign that a timer belongs to, if any."""
    rows = await db.execute("SELECT campaign FROM timers WHERE id = :id", id=id) if id else ()
    return rows[0][0] if rows else None


async def hindrance(db: Reader, known: Conversation, id: int) -> Cause | None:
    """Why a timer's message must not go now, if anything has come up."""
    rows = await db.execute(
        f"""SELECT purpose, CASE WHEN state NOT IN ('due', 'sent') THEN state
            WHEN {_PARTLY_SENT} THEN NULL WHEN {_CANCELLED} THEN 'withdrawn'
            WHEN {_REPLIED} THEN 'replied' WHEN expires_at < :now THEN 'expired' END
        FROM timers WHERE id = :id""",
        id=id,
    )
    purpose: Purpose = rows[0][0] if rows else "service"
    cause: Cause | None = rows[0][1] if rows else None
    return "opted_out" if await opt_outs.stops(db, known, purpose) else cause


async def next_in(db: Reader) -> float | None:
    """Seconds until the next timer is due. None if there is none."""
    sql = "SELECT min(due_at) - :now FROM timers WHERE state = 'pending'"
    seconds: float | None = (await db.execute(sql))[0][0]
    return seconds


async def due(db: Reader, count: int) -> list[Row]:
    """The conversation and id of the first timers whose time has come."""
    sql = """SELECT conversation, id FROM timers WHERE state = 'pending' AND due_at <= :now
        ORDER BY due_at, id LIMIT :count"""
    return list(await db.execute(sql, count=count))


async def enqueue(tx: Session, found: list[Row]) -> None:
    """Put timers in their conversations' inboxes, behind whatever is there."""
    for conversation, id in sorted(found, key=itemgetter(0)):
        if not (known := await conversations.get(tx, conversation, lock=True)):
            await tx.execute(
                "DELETE FROM timers WHERE id = :id AND conversation = :conversation",
                id=id,
                conversation=conversation,
            )
            continue
        for (wakes,) in await tx.execute(
            """UPDATE timers SET state = 'due',
                due_at = CASE WHEN state = 'queued' THEN :now ELSE due_at END
            WHERE id = :id AND state IN ('pending', 'queued') RETURNING wakes""",
            id=id,
        ):
            await inbox.add(tx, known, inbox.Due(id, bool(wakes)))


async def pending(
    db: Reader, tenant: str | None, conversation: str | None, after: Scheduled | None, limit: int
) -> list[Scheduled]:
    """The soonest first: of one conversation, else of one tenant, else of all.

    The notice that a request has expired is the framework's own, and is left out.
    """
    within = "conversation = :conversation" if conversation else tenant and "tenant = :tenant"
    rows = await db.execute(
        f"""SELECT timers.id, conversation, gist, wakes, due_at, expires_at, unless_reply, key,
            tenant
        FROM timers JOIN conversations c ON c.id = conversation
        WHERE state = 'pending' AND purpose <> 'outcome' AND {within or "TRUE"}
            AND NOT (unless_reply AND since < written_at)
            {"AND (due_at, timers.id) > (:at, :id)" if after else ""}
        ORDER BY due_at, timers.id LIMIT :limit""",
        tenant=tenant,
        conversation=conversation,
        at=after and after.at.timestamp(),
        id=after and after.id,
        limit=limit,
    )
    return [_scheduled(row) for row in rows]


def _scheduled(row: Row) -> Scheduled:
    id, conversation, gist, wakes, at, expires, unless_reply, key, tenant = row
    return Scheduled(
        id,
        conversation,
        codec.load(gist, Part).text,
        bool(wakes),
        datetime.fromtimestamp(at, UTC),
        expires and datetime.fromtimestamp(expires, UTC),
        bool(unless_reply),
        key,
        tenant or None,
    )


def _mark(known: Conversation, key: str) -> str:
    return seen.digest("sent", scoped(known.tenant, known.person), key)


async def _take_key(tx: Session, mark: str, at: float | None, *, only_look: bool) -> bool:
    if only_look:
        return not await tx.execute("SELECT 1 FROM seen WHERE key = :mark", mark=mark)
    rows = await tx.execute(
        """INSERT INTO seen (key, at) VALUES (:mark, greatest(coalesce(:at, :now), :now))
        ON CONFLICT DO NOTHING RETURNING 1""",
        mark=mark,
        at=at,
    )
    return bool(rows)


async def _keep_keys(tx: Session, ended: Sequence[Row]) -> None:
    """A key's eight days begin when its timer ends."""
    if marks := [{"mark": mark} for (mark,) in ended if mark]:
        await tx.execute_many("UPDATE seen SET at = :now WHERE key = :mark", marks)
