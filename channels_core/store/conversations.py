"""Conversations: who each is with, its pause, and its count of turns."""

import hashlib
from dataclasses import dataclass
from datetime import datetime

from channels_core.messages import Actor, Chat
from channels_core.store import codec, jobs
from channels_core.store.database import Reader, Row, Session
from channels_core.store.handoffs import HOLDER
from channels_core.text import sendable

OF_TENANT = "(SELECT tenant FROM conversations WHERE id = conversation)"
"""The tenant of a row that has a `conversation`."""
TURNS = "CASE WHEN hour_from > :now - 3600 THEN hour_turns ELSE 0 END"
COUNT_TURN = f"""hour_turns = 1 + {TURNS},
    hour_from = CASE WHEN hour_from > :now - 3600 THEN hour_from ELSE :now END"""

_FIELDS = f"""person, actor, chat, thread, language, paused_until > :now AS paused,
    :now - heard_at AS silence, {TURNS} AS turns, repeated, repeats, queue, private,
    tenant, called"""
COLUMNS = f"c.id AS conversation, {_FIELDS}"
"""Of `conversations c`, for `from_row`."""
RETURNING = f"RETURNING id AS conversation, {_FIELDS}"


MOMENTS = 5
"""Seconds after a person's first message in which the business's app may greet them by itself."""


@dataclass(frozen=True, slots=True)
class Repeats:
    """Checksums of the last texts that came, and how many in a row were among them."""

    digests: str = ""
    count: int = 0


@dataclass(frozen=True, slots=True)
class Conversation:
    """One chat on one account, one topic of a group, or one web thread."""

    id: str
    person: str
    """The default actor id of whoever it is with. It outlasts changes of number and user id."""
    actor: str | None
    """The id that the app last knew them by."""
    chat: Chat | None
    """None for a thread of the web surfaces or of in-process calls."""
    thread: str | None
    language: str | None
    paused: bool
    silence: float
    """Seconds since the person last wrote."""
    turns: int
    """In the current hour."""
    repeats: Repeats
    queue: str
    private: bool
    """Whether it is a thread of the app's own, which no browser may see."""
    tenant: str | None
    name: str | None = None
    """The person's, as the platform or the app last gave it."""

    @property
    def group(self) -> bool:
        """Whether several people write in it."""
        return bool(self.chat and self.chat.group)

    @property
    def platform(self) -> str:
        """Of a chat: what its people's default actor ids begin with."""
        return self.person.partition(":")[0]

    def member(self, sender: str) -> str:
        """The default actor id of a sender in this group."""
        return f"{self.platform}:{sender}"

    def speaker(self, actor: str) -> str | None:
        """What marks this actor's rows: in a group their id, and otherwise nothing."""
        return actor if self.group else None


def scoped(tenant: str | None, name: str) -> str:
    """A name that means something to one tenant only. None of the bot's own starts with a space."""
    return f" {tenant} {name}" if tenant else name


def from_row(row: Row, chat: Chat | None = None) -> Conversation:
    """From `COLUMNS`. A caller that knows the `chat` saves its decoding."""
    return Conversation(
        row["conversation"],
        row["person"],
        row["actor"],
        chat or (row["chat"] and codec.load(row["chat"], Chat)),
        row["thread"],
        row["language"],
        bool(row["paused"]),
        row["silence"],
        row["turns"],
        Repeats(row["repeated"], row["repeats"]),
        row["queue"],
        bool(row["private"]),
        row["tenant"] or None,
        name=row["called"],
    )


async def get(db: Reader, id: str, *, lock: bool = False) -> Conversation | None:
    """By its id. With `lock`, no other transaction writes to it until this one ends."""
    sql = f"SELECT {COLUMNS} FROM conversations c WHERE c.id = :id {'FOR UPDATE' if lock else ''}"
    return next(map(from_row, await db.execute(sql, id=id)), None)


async def of_person(db: Reader, tenant: str | None, person: str) -> list[Conversation]:
    """Newest first."""
    rows = await db.execute(
        f"""SELECT {COLUMNS} FROM conversations c
        WHERE (person = :person OR actor = :person) AND tenant = :tenant
        ORDER BY created_at DESC""",
        person=person,
        tenant=tenant or "",
    )
    return [from_row(row) for row in rows]


def thread_id(actor: Actor, thread: str) -> str:
    """A thread's name means something only with its actor, so nobody can name another's."""
    name = scoped(actor.tenant, f"{thread}/{actor.id}")
    return "t" + hashlib.sha256(name.encode()).hexdigest()[:32]


async def queues_of(db: Reader, id: str, other: str) -> dict[str, str]:
    """The queue of each of two conversations that exists."""
    sql = "SELECT id, queue FROM conversations WHERE id IN (:id, :other)"
    return {row[0]: row[1] for row in await db.execute(sql, id=id, other=other)}


async def open_thread(
    tx: Session, id: str, actor: Actor, thread: str, queue: str, *, private: bool
) -> Conversation:
    """The thread's conversation, locked, and new if need be."""
    (row,) = await tx.execute(
        f"""INSERT INTO conversations (id, person, thread, queue, private, tenant, created_at)
        VALUES (:id, :actor, :thread, :queue, :private, :tenant, :now)
        ON CONFLICT (id) DO UPDATE SET queue = :queue, written_at = :now
        {RETURNING}""",
        id=id,
        actor=actor.id,
        tenant=actor.tenant or "",
        thread=thread,
        queue=queue,
        private=private,
    )
    return from_row(row)


async def hear_staff(tx: Session, id: str, at: datetime | None, seconds: float) -> bool:
    """Pause until `seconds` after a message that the business sent from its own app at `at`.

    False, and no pause, if that was within moments of the person's first message: nobody typed it.
    """
    sent = "least(coalesce(:at, :now), :now)"
    rows = await tx.execute(
        f"""UPDATE conversations SET paused_until = greatest(paused_until, {sent} + :seconds),
            echoed_at = CASE WHEN paused_until > :now THEN 0 ELSE {sent} END
        WHERE id = :id AND {sent} NOT BETWEEN opened_at AND opened_at + {MOMENTS} RETURNING 1""",
        id=id,
        at=at.timestamp() if at else None,
        seconds=seconds,
    )
    return bool(rows)


async def pause(tx: Session, id: str, seconds: float) -> None:
    """Zero resumes. A pause that begins is nobody's yet."""
    await tx.execute(
        f"""UPDATE conversations SET paused_until = :now + :seconds, taken_by = {HOLDER}
        WHERE id = :id""",
        id=id,
        seconds=seconds,
    )


async def advance(
    tx: Session, id: str, size: int, *, counts: bool, repeats: Repeats | None
) -> tuple[Conversation, int]:
    """Lock the conversation, and make room in its history. Also returns where that now ends.

    With `counts`, this is one more turn in the hour.
    """
    rows = await tx.execute(
        f"""UPDATE conversations SET history_to = history_to + :size
            {", active_at = :now" if size else ""}
            {f", {COUNT_TURN}" if counts else ""}
            {", repeated = :repeated, repeats = :repeats" if repeats else ""}
        WHERE id = :id {RETURNING}, history_to""",
        id=id,
        size=size,
        repeated=repeats and repeats.digests,
        repeats=repeats and repeats.count,
    )
    if not rows:  # It was erased, or merged into another.
        raise jobs.LeaseLost
    return from_row(rows[0]), rows[0]["history_to"]


async def identify(tx: Session, known: Conversation, actor: Actor | None, language: str) -> None:
    """Note who the person turned out to be."""
    id, name = (actor.id, actor.name) if actor else (known.actor, None)
    name = sendable(name[:200]).replace("\0", "") if name else known.name
    if (id, name, language) != (known.actor, known.name, known.language):
        await tx.execute(
            """UPDATE conversations SET actor = :actor, called = :name, language = :language
            WHERE id = :id""",
            id=known.id,
            actor=id,
            name=name,
            language=language,
        )


async def claim_template(tx: Session, id: str, every: float) -> bool:
    """Whether a template is due: each is billed, so one serves until the person answers."""
    rows = await tx.execute(
        """UPDATE conversations SET template_at = :now
        WHERE id = :id AND template_at < greatest(heard_at, :now - :every) RETURNING 1""",
        id=id,
        every=every,
    )
    return bool(rows)
