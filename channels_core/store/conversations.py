"""Conversations, and the names that lead to each: user id, phone number, and earlier ones."""

import hashlib
import secrets
from dataclasses import dataclass, replace
from datetime import datetime

from channels_core import phones
from channels_core.messages import Actor, Chat
from channels_core.store import codec, jobs
from channels_core.store.database import Reader, Row, Session
from channels_core.store.handoffs import HOLDER
from channels_core.store.schema import TABLES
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
_RETURNING = f"RETURNING id AS conversation, {_FIELDS}"


MOMENTS = 5
"""Seconds after a person's first message in which the business's app may greet them by itself."""
_ABSENCE = 3600
"""Seconds of silence after which a message is a first one again."""


@dataclass(frozen=True, slots=True)
class Via:
    """What a chat's conversation takes from the channel that it is on."""

    platform: str
    queue: str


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
        {_RETURNING}""",
        id=id,
        actor=actor.id,
        tenant=actor.tenant or "",
        thread=thread,
        queue=queue,
        private=private,
    )
    return from_row(row)


async def find(db: Reader, chat: Chat) -> Conversation | None:
    """The chat's conversation, if it has one. In a transaction, it is locked."""
    return next(iter((await _named(db, chat, *forms(chat, chat.id))).values()), None)


async def of_number(db: Reader, chat: Chat) -> list[Conversation]:
    """A number's conversations with any of the channel's accounts, the last written in first."""
    one, *_, two = [handle(chat, each) for each in forms(chat, chat.id)] * 2
    rows = await db.execute(
        f"""SELECT {COLUMNS} FROM aliases JOIN conversations c ON c.id = conversation
        WHERE handle IN (:one, :two) ORDER BY heard_at DESC, name = :name DESC""",
        one=one,
        two=two,
        name=alias(chat, chat.id),
    )
    return [from_row(row) for row in rows]


async def open_chat(tx: Session, chat: Chat, via: Via) -> Conversation:
    """The chat's conversation, locked, and new if need be."""
    numbers = phones.forms(chat.phone) if chat.phone else ()
    found = await _named(tx, chat, chat.id, *numbers)
    own = next((found[id] for id in forms(chat, chat.id) if id in found), None)
    for other in {found[n].id: found[n] for n in numbers if n in found}.values():
        if not other.chat or (own and own.id == other.id):
            continue
        if other.chat.id in numbers:  # Known only by number until now.
            own = await _merge(tx, own, other) if own else other
        elif other.chat.phone in numbers and chat.id not in numbers:
            # The number has passed to someone else, who must not get this person's messages.
            await _address(tx, other.id, replace(other.chat, phone=None))
    id = own.id if own else await _create(tx, chat, via)
    await _name(tx, id, chat, *found)
    return await _locked(tx, id)


async def hear(tx: Session, chat: Chat, via: Via, at: float) -> Conversation:
    """`open_chat`, noting that the person wrote from there at the time `at`."""
    first = f":at > heard_at + {_ABSENCE}"
    # The app's greeting may overtake the message that it answers, and so pass for staff.
    greeted = f"{first} AND echoed_at > :at AND echoed_at <= :at + {MOMENTS}"
    heard = f"""queue = :queue, written_at = :now,
        heard_at = greatest(heard_at, least(:at, :now)),
        opened_at = CASE WHEN {first} THEN :at ELSE opened_at END,
        paused_until = CASE WHEN {greeted} THEN 0 ELSE paused_until END"""
    # Nearly always they write from where they wrote last.
    if rows := await tx.execute(
        f"""UPDATE conversations SET {heard}
        WHERE id = (SELECT conversation FROM aliases WHERE name = :name) AND chat = :chat
        {_RETURNING}""",
        name=alias(chat, chat.id),
        chat=codec.dump(chat),
        at=at,
        queue=via.queue,
    ):
        return from_row(rows[0], chat)
    known = await open_chat(tx, chat, via)
    if known.chat and chat.id == chat.phone:
        chat = replace(chat, id=known.chat.id)
    (row,) = await tx.execute(
        f"""UPDATE conversations
        SET {heard}, chat = CASE WHEN :at >= heard_at THEN :chat ELSE chat END
        WHERE id = :id {_RETURNING}""",
        id=known.id,
        chat=codec.dump(chat),
        at=at,
        queue=via.queue,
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


async def move(tx: Session, old: Chat, new: Chat) -> None:
    """Have a conversation go on under the chat's new id."""
    new = replace(new, tenant=old.tenant)
    found = await _named(tx, old, old.id, new.id)
    if (known := found.get(old.id)) is None:
        return
    if (other := found.get(new.id)) and other.id != known.id:
        known = await _merge(tx, known, other)
        new = other.chat or new
    await _name(tx, known.id, new)
    await _address(tx, known.id, new)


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
        WHERE id = :id {_RETURNING}, history_to""",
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


def alias(chat: Chat, id: str) -> str:
    """The name that leads from an id in this chat's place to its conversation."""
    return scoped(chat.tenant, f"{chat.channel}/{chat.account}/{chat.topic or ''}/{id}")


def handle(chat: Chat, id: str) -> str:
    """An alias, less the account."""
    return scoped(chat.tenant, f"{chat.channel}/{chat.topic or ''}/{id}")


def forms(chat: Chat, id: str) -> tuple[str, ...]:
    """An id, with its other form if it is a number that has one."""
    return phones.forms(id) if id == chat.phone else (id,)


async def _named(db: Reader, chat: Chat, *ids: str) -> dict[str, Conversation]:
    """The conversation of each id that has one, in the order of `ids`."""
    names = {f"name{n}": alias(chat, id) for n, id in enumerate(ids)}
    rows = await db.execute(
        f"""SELECT name, {COLUMNS} FROM aliases JOIN conversations c ON c.id = conversation
        WHERE name IN (:{", :".join(names)}) FOR UPDATE OF c""",
        **names,
    )
    found = {row["name"]: from_row(row) for row in rows}
    return {id: found[alias(chat, id)] for id in ids if alias(chat, id) in found}


async def _locked(tx: Session, id: str) -> Conversation:
    conversation = await get(tx, id, lock=True)
    assert conversation
    return conversation


async def _create(tx: Session, chat: Chat, via: Via) -> str:
    # Of two processes that race here, the name goes to one, and the other reads its id.
    ((id,),) = await tx.execute(
        """INSERT INTO aliases (name, handle, conversation) VALUES (:name, :handle, :id)
        ON CONFLICT (name) DO UPDATE SET name = :name RETURNING conversation""",
        name=alias(chat, chat.id),
        handle=handle(chat, chat.id),
        id="c" + secrets.token_hex(10),
    )
    await tx.execute(
        """INSERT INTO conversations (id, person, chat, queue, tenant, created_at)
        VALUES (:id, :person, :chat, :queue, :tenant, :now) ON CONFLICT (id) DO NOTHING""",
        id=id,
        person=f"{via.platform}:{chat.id}",
        queue=via.queue,
        tenant=chat.tenant or "",
        chat=codec.dump(chat),
    )
    return str(id)


async def _name(tx: Session, id: str, chat: Chat, *more: str) -> None:
    names = filter(None, {chat.id, chat.phone, *more})
    await tx.execute_many(
        """INSERT INTO aliases (name, handle, conversation) VALUES (:name, :handle, :id)
        ON CONFLICT (name) DO UPDATE SET conversation = :id""",
        [{"name": alias(chat, n), "handle": handle(chat, n), "id": id} for n in sorted(names)],
    )
    # A conversation that was known only by number takes the lasting id.
    known = await _locked(tx, id)
    numbers = phones.forms(chat.phone) if chat.phone else ()
    if known.chat and known.chat.id in numbers and chat.id not in numbers:
        await _address(tx, id, chat)


async def _address(tx: Session, id: str, chat: Chat) -> None:
    sql = "UPDATE conversations SET chat = :chat WHERE id = :id"
    await tx.execute(sql, id=id, chat=codec.dump(chat))


async def _merge(tx: Session, one: Conversation, two: Conversation) -> Conversation:
    """Two conversations turn out to be one. The first that the person wrote in is kept."""
    kept, gone = await tx.execute(
        """SELECT id, history_to, heard_at, written_at, paused_until, waits_from FROM conversations
        WHERE id IN (:one, :two) ORDER BY heard_at = 0, created_at""",
        one=one.id,
        two=two.id,
    )
    ids = {"kept": kept["id"], "gone": gone["id"]}
    for positioned in ("history", "outbox"):
        await tx.execute(
            f"""UPDATE {positioned} SET conversation = :kept, position = position + :shift
            WHERE conversation = :gone""",
            shift=kept["history_to"],
            **ids,
        )
    await tx.execute(
        """UPDATE conversations SET history_to = history_to + :size, active_at = :now,
        waits_from = greatest(waits_from, :waits_from),
        written_at = greatest(written_at, :written_at),
        heard_at = greatest(heard_at, :heard_at), paused_until = greatest(paused_until, :paused)
        WHERE id = :kept""",
        size=gone["history_to"],
        heard_at=gone["heard_at"],
        written_at=gone["written_at"],
        paused=gone["paused_until"],
        waits_from=gone["waits_from"],
        **ids,
    )
    for table in TABLES:
        if table.owner and table.merged:
            sql = f"UPDATE {table.name} SET {table.owner} = :kept WHERE {table.owner} = :gone"
            await tx.execute(sql, **ids)
        elif table.owner:
            await tx.execute(f"DELETE FROM {table.name} WHERE {table.owner} = :gone", **ids)
    await jobs.want_turn(tx, kept["id"])
    await jobs.want_send(tx, kept["id"])
    return await _locked(tx, kept["id"])
