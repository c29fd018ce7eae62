"""The record of usage: a row of numbers for each turn, each word from staff and each charge.

A row outlives its person. It then names no conversation, and still counts in every total.
Conversations are told apart by the instant at which each `began`, which says nothing of who it was.
"""

from collections import defaultdict
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, Literal

from channels_core.messages import Chat, Pricing
from channels_core.store import handoffs
from channels_core.store.conversations import Conversation
from channels_core.store.database import Database, Session
from channels_core.usage import NOTHING, Totals, Usage

_GONE = "(erased)"
"""Stands for a conversation or a tenant that is gone. No id looks like it."""
Grouping = Literal["channel", "tenant", "conversation"]

_SETTING_OUT = 60
"""Seconds by which a reply may be stored before its send begins."""
_NANO = 10**9
"""Money is stored in whole billionths of a dollar, so that both databases add it exactly."""
_KEYS = {
    None: "CAST(NULL AS TEXT)",
    "channel": "channel",
    "tenant": "nullif(tenant, '')",
    "conversation": f"coalesce(conversation, '{_GONE}')",
}
_SUMS = (
    *("model_calls", "input_tokens", "cached_tokens", "output_tokens", "known_cost", "unpriced"),
    *("turns", "failed_turns", "handoffs"),
)


@dataclass(frozen=True, slots=True)
class Record:
    """What one commit adds."""

    used: Usage = NOTHING
    turn: bool = False
    failed: bool = False
    handoff: bool = False
    staff: bool = False
    """Whether staff were called, were written to, or wrote."""
    seconds: float | None = None
    """How long the person waited for the answer: the agent's if it is a `turn`, else staff's."""


@dataclass(frozen=True, slots=True)
class Period:
    """Which rows to add up. With no `tenant`, they are everyone's."""

    tenant: str | None
    since: float
    until: float

    @property
    def condition(self) -> str:
        theirs = " AND tenant = :tenant AND tenant <> ''" if self.tenant else ""
        return f"at >= :since AND at < :until{theirs}"

    @property
    def values(self) -> dict[str, Any]:
        return {"tenant": self.tenant, "since": self.since, "until": self.until}


async def add(tx: Session, conversation: Conversation, record: Record) -> None:
    """The caller has locked the conversation."""
    used = record.used
    await tx.execute(
        """INSERT INTO usage (at, tenant, channel, conversation, began, turns, failed_turns,
            handoffs, staff, seconds, model_calls, input_tokens, cached_tokens, output_tokens,
            known_cost, unpriced)
        VALUES (:now, :tenant, :channel, :conversation,
            (SELECT created_at FROM conversations WHERE id = :conversation AND :counts),
            :turns, :failed, :handoffs, :staff, :seconds,
            :calls, :input, :cached, :output, :cost, :unpriced)""",
        tenant=conversation.tenant or "",
        channel=conversation.chat.channel if conversation.chat else "web",
        conversation=conversation.id,
        counts=record.turn or record.staff,
        turns=int(record.turn),
        failed=int(record.failed),
        handoffs=int(record.handoff),
        staff=int(record.staff),
        seconds=record.seconds,
        calls=used.model_calls,
        input=used.input_tokens,
        cached=used.cached_tokens,
        output=used.output_tokens,
        cost=round(used.known_cost * _NANO),
        unpriced=used.unpriced,
    )


async def staff_answered(tx: Session, conversation: Conversation) -> None:
    """End the person's wait, if they had one, and record how long it was."""
    if (waited := await handoffs.answered(tx, conversation.id)) is not None:
        await add(tx, conversation, Record(staff=True, seconds=waited))


async def staff_failed(tx: Session, conversation: str, at: float) -> None:
    """What staff sent at this time didn't arrive. The person waits, and any wait goes on."""
    ended = await tx.execute(
        f"""SELECT at - seconds, id FROM usage WHERE conversation = :id AND turns = 0
        AND seconds IS NOT NULL AND at BETWEEN :at - {_SETTING_OUT} AND :at + 1
        ORDER BY at DESC LIMIT 1""",
        id=conversation,
        at=at,
    )
    since, id = ended[0] if ended else (None, None)
    await tx.execute("UPDATE usage SET seconds = NULL WHERE id = :id", id=id)
    await handoffs.wait(tx, conversation, None, since=since)


async def add_message(tx: Session, chat: Chat, conversation: str | None, pricing: Pricing) -> None:
    """Count a delivered message in its pricing category."""
    await tx.execute(
        """INSERT INTO usage (at, tenant, channel, conversation, category, billed)
        VALUES (:now, :tenant, :channel, :conversation, :category, :billed)""",
        tenant=chat.tenant or "",
        channel=chat.channel,
        conversation=conversation,
        category=pricing.category,
        billed=int(pricing.billed),
    )


async def totals(db: Database, period: Period, by: Grouping | None) -> dict[Any, Totals]:
    """The sums of each group that has rows. With no `by`, the one group is None."""
    key, rows, values = _KEYS[by], f"usage WHERE {period.condition}", period.values
    found: dict[Any, dict[str, Any]] = defaultdict(lambda: {"messages": {}, "billed_messages": {}})
    for group, *numbers in await db.read_large(
        f"""SELECT {key}, {", ".join(f"sum({each})" for each in _SUMS)}, count(DISTINCT began),
            count(DISTINCT CASE WHEN staff = 1 THEN began END)
        FROM {rows} GROUP BY 1 ORDER BY 1""",
        **values,
    ):
        sums = dict(zip((*_SUMS, "conversations", "needed_staff"), map(int, numbers), strict=True))
        found[group] |= sums | {"known_cost": Decimal(sums["known_cost"]) / _NANO}
    if not found:
        return {}
    for group, by_agent, median, slow in await db.read_large(
        f"""SELECT name, turns, min(CASE WHEN share >= 0.5 THEN seconds END),
            min(CASE WHEN share >= 0.95 THEN seconds END)
        FROM (SELECT {key} AS name, turns, seconds,
                cume_dist() OVER (PARTITION BY {key}, turns ORDER BY seconds) AS share
            FROM {rows} AND seconds IS NOT NULL) ranked GROUP BY name, turns""",
        **values,
    ):
        figure = "response_seconds" if by_agent else "staff_response_seconds"
        found[group] |= {figure: median, f"slow_{figure}": slow}
    for group, category, count, billed in await db.read_large(
        f"""SELECT {key}, category, count(*), sum(billed)
        FROM {rows} AND category IS NOT NULL GROUP BY 1, 2 ORDER BY 2""",
        **values,
    ):
        found[group]["messages"][category] = count
        if billed:
            found[group]["billed_messages"][category] = int(billed)
    return {group: Totals(**fields) for group, fields in found.items()}


async def now(db: Database) -> float:
    """The time by the database's clock, which stamps the rows."""
    return float((await db.execute("SELECT :now"))[0][0])


async def first(db: Database, period: Period) -> float | None:
    """The time of the earliest row."""
    sql = f"SELECT at FROM usage WHERE {period.condition} ORDER BY at LIMIT 1"
    return next((at for (at,) in await db.execute(sql, **period.values)), None)


async def cost(db: Database, period: Period) -> Decimal:
    """What is known to have been spent."""
    sql = f"SELECT coalesce(sum(known_cost), 0) FROM usage WHERE {period.condition}"
    ((spent,),) = await db.execute(sql, **period.values)
    return Decimal(spent) / _NANO


async def erase_tenant(db: Database, tenant: str) -> None:
    """Take a tenant's name off its rows, which stay in the bot's totals."""
    sql = """UPDATE usage SET tenant = :erased, conversation = NULL WHERE id IN
        (SELECT id FROM usage WHERE tenant = :tenant AND tenant <> '' LIMIT 1000) RETURNING 1"""
    more = True
    while more:
        async with db.transaction() as tx:
            more = bool(await tx.execute_large(sql, tenant=tenant, erased=_GONE))
