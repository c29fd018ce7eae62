"""Campaigns. Each recipient is a timer, queued in a line: one for each campaign and account.

A timer leaves its line once its parts have left the outbox, so a line also shows how much is
under way.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from channels_core import phones
from channels_core.store import codec, timers
from channels_core.store.conversations import Conversation
from channels_core.store.database import Database, Reader, Row, Session
from channels_core.store.seen import digest
from channels_core.store.timers import Timer

_DONE = """SELECT id FROM timers WHERE line = :line AND state = 'sent' AND NOT EXISTS
    (SELECT 1 FROM outbox o WHERE o.timer = timers.id AND o.state = 'pending')"""
_STUCK_SECONDS = 60
"""After this long, a recipient whose send is being retried no longer holds the line up."""
_CANCELLED_AT_ONCE = 500


@dataclass(frozen=True, slots=True)
class Progress:
    """How far a campaign has come, in recipients."""

    total: int = 0
    """The sum of `waiting`, `held`, `sent`, `failed` and `skipped`."""
    waiting: int = 0
    held: int = 0
    """Outside the platform's window, until they answer the channel's template."""
    sent: int = 0
    delivered: int = 0
    """Of those sent, as are `read` and `replied`."""
    read: int = 0
    replied: int = 0
    failed: int = 0
    skipped: int = 0
    """They had opted out, or the campaign was cancelled first."""
    cancelled: bool = False


async def begin(tx: Session, tenant: str | None, name: str) -> tuple[int, bool]:
    """The id of the campaign with this name, new if need be, and whether it was cancelled."""
    ((id, cancelled),) = await tx.execute(
        """INSERT INTO campaigns (tenant, name, created_at, at) VALUES (:tenant, :name, :now, :now)
        ON CONFLICT (tenant, name) DO UPDATE SET at = :now RETURNING id, cancelled""",
        tenant=tenant or "",
        name=name,
    )
    return id, bool(cancelled)


async def find(db: Reader, tenant: str | None, name: str) -> Row | None:
    """Its id, name, tenant and time of creation."""
    rows = await db.execute(
        """SELECT id, name, tenant, created_at FROM campaigns
        WHERE tenant = :tenant AND name = :name""",
        tenant=tenant or "",
        name=name,
    )
    return next(iter(rows), None)


async def listed(db: Reader, tenant: str | None) -> Sequence[Row]:
    """As `find`: those of one tenant, or else of all. Newest first."""
    return await db.execute(
        f"""SELECT id, name, tenant, created_at FROM campaigns
        {"WHERE tenant = :tenant" if tenant else ""} ORDER BY id DESC""",
        tenant=tenant,
    )


async def add(tx: Session, id: int, recipients: Sequence[tuple[Conversation, Timer]]) -> None:
    """Queue those whom the campaign doesn't have yet."""
    await tx.execute_many(
        """INSERT INTO timers
            (conversation, state, purpose, since, due_at, campaign, recipient, line, gist, body)
        VALUES (:conversation, 'queued', 'marketing', :now, :now, :campaign, :recipient, :line,
            :gist, :body)
        ON CONFLICT (campaign, recipient) DO NOTHING""",
        [
            {
                "conversation": known.id,
                "campaign": id,
                "recipient": _recipient(id, known),
                "line": f"{id} {known.chat.channel}/{known.chat.account}"
                if known.chat
                else f"{id}",
                "gist": timer.gist,
                "body": codec.dump(timer, lean=True),
            }
            for known, timer in recipients
        ],
    )
    tx.signal(timers.TOPIC)


def _recipient(campaign: int, known: Conversation) -> str:
    """The same by whichever address, and for a conversation that retention has had begun again."""
    chat, platform = known.chat, known.platform
    who = f"{platform}:{min(phones.forms(chat.phone))}" if chat and chat.phone else known.person
    return digest(str(campaign), who, chat.topic or "" if chat else "")


async def lines(db: Reader) -> Sequence[Row]:
    """Each line's name and campaign, whether that is cancelled, and one of its conversations."""
    # This hops from line to line in the index, however long each is.
    return await db.execute(
        """WITH RECURSIVE found (name) AS (
            SELECT min(line) FROM timers WHERE line IS NOT NULL UNION ALL
            SELECT (SELECT min(line) FROM timers WHERE line > name)
            FROM found WHERE name IS NOT NULL)
        SELECT found.name, t.campaign, coalesce(cancelled, TRUE), t.conversation FROM found
        JOIN timers t ON t.id =
            (SELECT id FROM timers WHERE line = found.name ORDER BY line, state, id LIMIT 1)
        LEFT JOIN campaigns ON campaigns.id = t.campaign"""
    )


async def under_way(tx: Session, line: str, campaign: int) -> int:
    """Take those who are done out of a line, and count those who have begun and aren't."""
    if await tx.execute(
        f"UPDATE timers SET line = NULL WHERE id IN ({_DONE} FOR UPDATE SKIP LOCKED) RETURNING 1",
        line=line,
    ):
        await tx.execute("UPDATE campaigns SET at = :now WHERE id = :id", id=campaign)
    return await _begun(tx, line)


async def _begun(db: Reader, line: str) -> int:
    rows = await db.execute(
        f"""SELECT count(*) FROM timers
        WHERE line = :line AND state IN ('due', 'sent') AND due_at > :now - {_STUCK_SECONDS}""",
        line=line,
    )
    return int(rows[0][0])


async def can_move(db: Reader, line: str, most: int) -> bool:
    """Whether anyone is done and still in the line, or may begin beside the `most` under way."""
    if await db.execute(f"{_DONE} LIMIT 1", line=line):
        return True
    return bool(await first(db, line, 1)) and await _begun(db, line) < most


async def first(db: Reader, line: str, count: int) -> list[Row]:
    """The conversation and id of the next in a line."""
    sql = """SELECT conversation, id FROM timers WHERE line = :line AND state = 'queued'
        ORDER BY id LIMIT :count"""
    return list(await db.execute(sql, line=line, count=count))


async def cancel(tx: Session, id: int) -> None:
    """From this commit on nothing more of it goes, since each send looks first."""
    await tx.execute("UPDATE campaigns SET cancelled = TRUE, at = :now WHERE id = :id", id=id)
    tx.signal(timers.TOPIC)


async def clear(tx: Session, line: str) -> bool:
    """End some of those who wait in a cancelled campaign's line. False if there were none."""
    rows = await tx.execute(
        f"""UPDATE timers
        SET state = 'withdrawn', line = NULL, ended_at = :now, gist = NULL, body = NULL
        WHERE id IN (SELECT id FROM timers WHERE line = :line AND state = 'queued'
            LIMIT {_CANCELLED_AT_ONCE} FOR UPDATE SKIP LOCKED)
        RETURNING 1""",
        line=line,
    )
    return bool(rows)


async def progress(db: Database, id: int) -> Progress:
    """Count it, from the timers, their parts and the receipts."""
    found = await db.execute("SELECT cancelled FROM campaigns WHERE id = :id", id=id)
    cancelled = bool(found and found[0][0])
    rows = await db.read_large(
        """SELECT state, worst, rank, replied, count(*) FROM (
            SELECT t.state, min(coalesce(r.rank, 0)) AS rank,
                max(CASE WHEN c.written_at > t.since THEN 1 ELSE 0 END) AS replied,
                max(CASE WHEN o.state = 'dead' OR (o.state = 'sent' AND r.rank = 3)
                        OR (o.state = 'held' AND o.expires_at <= :now) THEN 3
                    WHEN o.state = 'pending' THEN 2 WHEN o.state = 'held' THEN 1
                    ELSE 0 END) AS worst
            FROM timers t LEFT JOIN conversations c ON c.id = t.conversation AND t.state = 'sent'
            LEFT JOIN outbox o ON o.timer = t.id AND (o.kind IN ('reply', 'plain')
                OR (o.kind = 'template' AND o.state <> 'sent'))
            LEFT JOIN receipts r ON r.id = coalesce(o.receipt, o.platform_id)
            WHERE t.campaign = :id GROUP BY t.recipient, t.state) AS recipients
        GROUP BY state, worst, rank, replied""",
        id=id,
    )
    counts = Counter[str]()
    for state, worst, rank, replied, count in rows:
        kind = _KINDS.get(state) or ("sent", "held", "waiting", "failed")[worst]
        if cancelled and (state == "queued" or kind == "held"):
            kind = "skipped"
        reached = {"delivered": rank >= 1, "read": rank >= 2, "replied": replied}
        more = [name for name, holds in reached.items() if holds] if kind == "sent" else []
        counts.update(dict.fromkeys(["total", kind, *more], count))
    return Progress(cancelled=cancelled, **counts)


_KINDS = {
    "queued": "waiting",
    "due": "waiting",
    "opted_out": "skipped",
    "withdrawn": "skipped",
    "failed": "failed",
}
