"""From a chat to its conversation, by any of its names: user id, phone number, and earlier ones.

Where two names turn out to be one person's, their conversations are merged.
"""

import secrets
from dataclasses import dataclass, replace

from channels_core import phones
from channels_core.messages import Chat
from channels_core.store import codec, conversations, jobs
from channels_core.store.conversations import (
    COLUMNS,
    MOMENTS,
    RETURNING,
    Conversation,
    from_row,
    scoped,
)
from channels_core.store.database import Reader, Session, one_of
from channels_core.store.handoffs import HOLDER
from channels_core.store.schema import FOREVER, TABLES

_ABSENCE = 3600
"""Seconds of silence after which a message is a first one again."""


@dataclass(frozen=True, slots=True)
class Via:
    """What a chat's conversation takes from the channel that it is on."""

    platform: str
    queue: str


async def find(db: Reader, chat: Chat) -> Conversation | None:
    """The chat's conversation, if it has one. In a transaction, it is locked."""
    return next(iter((await _named(db, chat, *forms(chat))).values()), None)


async def of_number(db: Reader, chat: Chat) -> list[Conversation]:
    """A number's conversations with any of the channel's accounts, the last written in first."""
    among, handles = one_of([handle(chat, each) for each in forms(chat)])
    rows = await db.execute(
        f"""SELECT {COLUMNS} FROM aliases JOIN conversations c ON c.id = conversation
        WHERE handle {among} ORDER BY heard_at DESC, name = :name DESC""",
        name=alias(chat, chat.id),
        **handles,
    )
    return [from_row(row) for row in rows]


async def open_chat(tx: Session, chat: Chat, via: Via) -> Conversation:
    """The chat's conversation, locked, and new if need be."""
    numbers = phones.forms(chat.phone) if chat.phone else ()
    found = await _named(tx, chat, chat.id, *numbers)
    own = next((found[id] for id in forms(chat) if id in found), None)
    for other in {found[n].id: found[n] for n in numbers if n in found}.values():
        if not other.chat or (own and own.id == other.id):
            continue
        if other.chat.id in numbers:  # Known only by number until now.
            own = await _merge(tx, own, other) if own else other
        elif other.chat.phone in numbers and chat.id not in numbers:
            # The number has passed to someone else, who must not get this person's messages.
            await _set_chat(tx, other.id, replace(other.chat, phone=None))
    id = own.id if own else await _create(tx, chat, via)
    await _add_aliases(tx, id, chat, *found)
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
        {RETURNING}""",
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
        WHERE id = :id {RETURNING}""",
        id=known.id,
        chat=codec.dump(chat),
        at=at,
        queue=via.queue,
    )
    return from_row(row)


async def move(tx: Session, old: Chat, new: Chat) -> None:
    """Have a conversation go on under the chat's new id."""
    new = replace(new, tenant=old.tenant)
    found = await _named(tx, old, old.id, new.id)
    if (known := found.get(old.id)) is None:
        return
    if (other := found.get(new.id)) and other.id != known.id:
        known = await _merge(tx, known, other)
        new = other.chat or new
    await _add_aliases(tx, known.id, new)
    await _set_chat(tx, known.id, new)


def alias(chat: Chat, id: str) -> str:
    """The name that leads from an id in this chat's place to its conversation."""
    return scoped(chat.tenant, f"{chat.channel}/{chat.account}/{chat.topic or ''}/{id}")


def handle(chat: Chat, id: str) -> str:
    """An alias, less the account."""
    return scoped(chat.tenant, f"{chat.channel}/{chat.topic or ''}/{id}")


def forms(chat: Chat) -> tuple[str, ...]:
    """The chat's id, with its other form if it is a number that has one."""
    return phones.forms(chat.id) if chat.id == chat.phone else (chat.id,)


def new_row(chat: Chat, via: Via) -> dict[str, str]:
    """The values of a new conversation in the chat, and of its first alias."""
    return {
        "id": "c" + secrets.token_hex(10),
        "name": alias(chat, chat.id),
        "handle": handle(chat, chat.id),
        "person": f"{via.platform}:{chat.id}",
        "chat": codec.dump(chat),
        "queue": via.queue,
        "tenant": chat.tenant or "",
    }


async def _named(db: Reader, chat: Chat, *ids: str) -> dict[str, Conversation]:
    """The conversation of each id that has one, in the order of `ids`."""
    among, names = one_of([alias(chat, id) for id in ids])
    rows = await db.execute(
        f"""SELECT name, {COLUMNS} FROM aliases JOIN conversations c ON c.id = conversation
        WHERE name {among} FOR UPDATE OF c""",
        **names,
    )
    found = {row["name"]: from_row(row) for row in rows}
    return {id: found[alias(chat, id)] for id in ids if alias(chat, id) in found}


async def _locked(tx: Session, id: str) -> Conversation:
    conversation = await conversations.get(tx, id, lock=True)
    assert conversation
    return conversation


async def _create(tx: Session, chat: Chat, via: Via) -> str:
    row = new_row(chat, via)
    # Of two processes that race here, the name goes to one, and the other reads its id.
    ((id,),) = await tx.execute(
        """INSERT INTO aliases (name, handle, conversation) VALUES (:name, :handle, :id)
        ON CONFLICT (name) DO UPDATE SET name = :name RETURNING conversation""",
        **row,
    )
    await tx.execute(
        """INSERT INTO conversations (id, person, chat, queue, tenant, created_at)
        VALUES (:id, :person, :chat, :queue, :tenant, :now) ON CONFLICT (id) DO NOTHING""",
        **row | {"id": id},
    )
    return str(id)


async def _add_aliases(tx: Session, id: str, chat: Chat, *more: str) -> None:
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
        await _set_chat(tx, id, chat)


async def _set_chat(tx: Session, id: str, chat: Chat) -> None:
    sql = "UPDATE conversations SET chat = :chat WHERE id = :id"
    await tx.execute(sql, id=id, chat=codec.dump(chat))


async def _merge(tx: Session, one: Conversation, two: Conversation) -> Conversation:
    """Two conversations turn out to be one. The first that the person wrote in is kept."""
    kept, gone = await tx.execute(
        f"""SELECT id, history_to, heard_at, written_at, paused_until, waits_from, wait_reason,
            {HOLDER} AS holder
        FROM conversations WHERE id IN (:one, :two) ORDER BY heard_at = 0, created_at""",
        one=one.id,
        two=two.id,
    )
    ids = {"kept": kept["id"], "gone": gone["id"]}
    longest = min(kept, gone, key=lambda row: row["waits_from"] or FOREVER)
    for positioned in ("history", "outbox"):
        await tx.execute(
            f"""UPDATE {positioned} SET conversation = :kept, position = position + :shift
            WHERE conversation = :gone""",
            shift=kept["history_to"],
            **ids,
        )
    await tx.execute(
        f"""UPDATE conversations SET history_to = history_to + :size, active_at = :now,
        waits_from = :waits_from, wait_reason = :wait_reason,
        taken_by = coalesce({HOLDER}, :holder),
        written_at = greatest(written_at, :written_at),
        heard_at = greatest(heard_at, :heard_at), paused_until = greatest(paused_until, :paused)
        WHERE id = :kept""",
        size=gone["history_to"],
        heard_at=gone["heard_at"],
        written_at=gone["written_at"],
        paused=gone["paused_until"],
        waits_from=longest["waits_from"],
        wait_reason=longest["wait_reason"],
        holder=gone["holder"],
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
