"""Queues, work that waits, the members of groups, and held parts that expire."""

import json
import time

from alembic import op
from sqlalchemy import BigInteger, Boolean, Double, Integer, LargeBinary, Text, text

from channels_core.store.migrations.columns import add, column, index, key, optional

revision = "3"
down_revision = "2"


def upgrade() -> None:
    _queues()
    _waiting()
    _speakers()
    add("conversations", column("private", Boolean, "FALSE"))
    add("proposals", optional("decider"))
    op.execute("DELETE FROM paces")  # Its keys held people's ids.
    add("paces", column("set_at", Double, "0"))
    add("outbox", optional("expires_at", Double))
    op.execute(f"UPDATE outbox SET expires_at = {time.time() + 3 * 86400} WHERE state = 'held'")
    index("outbox", "expires_at", where="state = 'held'")


def _queues() -> None:
    """A chat needs its channel, and on Telegram that very bot. A thread may go to any worker."""
    for table in ("conversations", "jobs"):
        add(table, column("queue", Text, "''"))
    sqlite = op.get_bind().dialect.name == "sqlite"
    channel, account = (
        f"json_extract(chat, '$.{name}')" if sqlite else f"(CAST(chat AS json) ->> '{name}')"
        for name in ("channel", "account")
    )
    op.execute(
        f"""UPDATE conversations SET queue = {channel} || ' ' || {channel}
            || CASE WHEN substr(person, 1, 8) = 'telegram' THEN '/' || {account} ELSE '' END
        WHERE chat IS NOT NULL"""
    )
    op.execute(
        """UPDATE jobs
        SET queue = coalesce((SELECT queue FROM conversations WHERE id = conversation), '')"""
    )
    op.drop_index("jobs_by_lane_due_at")
    index("jobs", "lane", "queue", "due_at")


def _waiting() -> None:
    """A journal now belongs to one piece of work, named by its first inbox row."""
    add(
        "inbox",
        column("waits_for", Text, "''"),
        column("due_at", Double, "0"),
        optional("waiting_since", Double),
        column("told", Boolean, "FALSE"),
    )
    op.create_table(
        "steps",
        key("conversation"),
        key("work", BigInteger),
        key("step"),
        column("body", LargeBinary),
    )
    connection = op.get_bind()
    begun = connection.execute(text("SELECT conversation, body FROM journal WHERE step = 'taken'"))
    for conversation, taken in begun.all():
        connection.execute(
            text(
                """INSERT INTO steps (conversation, work, step, body)
                SELECT conversation, :work, step, body FROM journal WHERE conversation = :id"""
            ),
            {"work": json.loads(bytes(taken))[0], "id": conversation},
        )
    op.drop_table("journal")
    op.rename_table("steps", "journal")


def _speakers() -> None:
    op.create_table(
        "speakers",
        key("conversation"),
        key("speaker"),
        optional("number"),
        column("actor"),
        column("hour_from", Double, "0"),
        column("hour_turns", Integer, "0"),
        column("at", Double),
    )
    for name in ("speaker", "number", "actor"):
        index("speakers", name)
    add("inbox", optional("speaker"))
    connection = op.get_bind()
    waiting = """SELECT i.id, author, person, chat FROM inbox i
        JOIN conversations c ON c.id = i.conversation WHERE chat IS NOT NULL AND author <> ''"""
    for id, author, person, chat in connection.execute(text(waiting)).all():
        if json.loads(chat).get("group"):
            speaker = f"{person.partition(':')[0]}:{author}"
            sql = text("UPDATE inbox SET speaker = :speaker WHERE id = :id")
            connection.execute(sql, {"speaker": speaker, "id": id})
    for table in ("inbox", "outbox", "dead_letters"):
        index(table, "speaker", where="speaker IS NOT NULL")
    index("dead_letters", "part")
