"""The conversations of many chats at once, in a few statements."""

from collections.abc import Callable, Sequence

from channels_core.messages import Chat
from channels_core.store import aliases, conversations
from channels_core.store.aliases import Via, alias, handle
from channels_core.store.conversations import COLUMNS, Conversation
from channels_core.store.database import Reader, Session, one_of

MOST = 64
"""Chats in one call."""


Reaches = Callable[[Conversation, Chat], bool]
"""Whether a conversation, with whichever account, is a place to write to that chat's person."""


async def find_all(
    db: Reader, chats: Sequence[Chat], reaches: Reaches
) -> list[Conversation | None]:
    """Each chat's conversation, if it has one: of several, the last written in."""
    found = await _by_handle(db, chats)

    def pick(chat: Chat) -> Conversation | None:
        ids = aliases.forms(chat)
        theirs = [each for id in ids for each in found.get(handle(chat, id), ())]
        return min((c for c in theirs if reaches(c, chat)), key=lambda c: c.silence, default=None)

    return [pick(chat) for chat in chats]


async def open_all(
    tx: Session, chats: Sequence[tuple[Chat, Via]], reaches: Reaches
) -> list[Conversation]:
    """The same, with a new one for each that has none."""
    bare = [chat for chat, _ in chats]
    found = await find_all(tx, bare, reaches)
    # A list may have a number twice, in either of its forms.
    if new := {
        alias(chat, min(aliases.forms(chat))): (chat, via)
        for (chat, via), known in zip(chats[::-1], found[::-1], strict=True)
        if not known
    }:
        await _create(tx, [new[name] for name in sorted(new)])
        found = await find_all(tx, bare, reaches)
    return [
        known or await aliases.open_chat(tx, chat, via)
        for (chat, via), known in zip(chats, found, strict=True)
    ]


async def _by_handle(db: Reader, chats: Sequence[Chat]) -> dict[str, list[Conversation]]:
    handles = [handle(chat, id) for chat in chats for id in aliases.forms(chat)]
    if not handles:
        return {}
    among, values = one_of(handles, 2 * MOST)
    found: dict[str, list[Conversation]] = {}
    for row in await db.execute(
        f"""SELECT handle, {COLUMNS} FROM aliases JOIN conversations c ON c.id = conversation
        WHERE handle {among}""",
        **values,
    ):
        found.setdefault(row["handle"], []).append(conversations.from_row(row))
    return found


async def _create(tx: Session, chats: Sequence[tuple[Chat, Via]]) -> None:
    rows = [aliases.new_row(chat, via) for chat, via in chats]
    await tx.execute_many(
        """INSERT INTO aliases (name, handle, conversation) VALUES (:name, :handle, :id)
        ON CONFLICT DO NOTHING""",
        rows,
    )
    # Where another process has just taken the name, the conversation is its to make.
    await tx.execute_many(
        """INSERT INTO conversations (id, person, chat, queue, tenant, created_at)
        SELECT conversation, :person, :chat, :queue, :tenant, :now FROM aliases
        WHERE name = :name AND conversation = :id""",
        rows,
    )
