"""The first schema. Times are seconds by the database's clock; `body` columns are JSON."""

from typing import Any

from alembic import op
from sqlalchemy import BigInteger, Boolean, Column, Double, Integer, LargeBinary, Text, text
from sqlalchemy.types import TypeEngine

revision = "1"
down_revision = None


def upgrade() -> None:
    _conversations()
    _queue()
    _outbox()
    _proposals_and_runs()


def _conversations() -> None:
    op.create_table(
        "conversations",
        _key("id"),
        _column("person"),
        _optional("actor"),
        _optional("chat"),
        _optional("thread"),
        _optional("language"),
        _column("created_at", Double),
        _column("heard_at", Double, "0"),
        _column("paused_until", Double, "0"),
        _column("template_at", Double, "0"),
        _column("hour_from", Double, "0"),
        _column("hour_turns", Integer, "0"),
        _column("history_from", BigInteger, "0"),
        _column("history_to", BigInteger, "0"),
    )
    _index("conversations", "person")
    _index("conversations", "actor")
    op.create_table("aliases", _key("name"), _column("conversation"), sqlite_with_rowid=False)
    _index("aliases", "conversation")
    op.create_table(
        "history",
        _key("conversation"),
        _key("position", BigInteger),
        _optional("speaker"),
        _column("body"),
        _column("at", Double),
    )
    _index("history", "at")
    _index("history", "speaker", where="speaker IS NOT NULL")


def _queue() -> None:
    op.create_table("seen", _key("key"), _column("at", Double), sqlite_with_rowid=False)
    _index("seen", "at")
    op.create_table(
        "jobs",
        _key("conversation"),
        _key("lane"),
        _column("due_at", Double),
        _optional("next_at", Double),
        _optional("latest_at", Double),
        _optional("lease", BigInteger),
        _column("crashes", Integer, "0"),
        sqlite_with_rowid=False,
    )
    _index("jobs", "lane", "due_at")
    op.create_table(
        "inbox",
        _serial(),
        _column("conversation"),
        _column("author"),
        _column("body"),
        _column("stopped", Boolean, "FALSE"),
        _optional("trace"),
        _column("at", Double),
    )
    _index("inbox", "conversation", "id")
    _index("inbox", "id", where="stopped")
    op.create_table("journal", _key("conversation"), _key("step"), _column("body", LargeBinary))


def _outbox() -> None:
    op.create_table(
        "outbox",
        _serial(),
        _column("conversation"),
        _optional("place", BigInteger),
        _column("kind"),
        _column("state"),
        _optional("speaker"),
        _column("body"),
        _optional("file"),
        _column("attempts", Integer, "0"),
        _column("unconfirmed", Integer, "0"),
        _optional("platform_id"),
        _optional("trace"),
        _column("at", Double),
        sqlite_autoincrement=True,
    )
    _index("outbox", "conversation", "state", "id")
    _index("outbox", "at", where="state = 'sent'")
    op.create_table("files", _key("id", BigInteger), _column("data", LargeBinary))
    op.create_table("receipts", _key("id"), _column("rank", Integer), _column("at", Double))
    _index("receipts", "at")
    op.create_table("paces", _key("key"), _column("at", Double))
    _index("paces", "at")
    op.create_table(
        "dead_letters",
        _serial(),
        _column("conversation"),
        _optional("speaker"),
        _optional("part", BigInteger),
        _optional("work"),
        _column("reason"),
        _column("at", Double),
        sqlite_autoincrement=True,
    )
    _index("dead_letters", "conversation")


def _proposals_and_runs() -> None:
    op.create_table(
        "proposals",
        _key("id"),
        _column("conversation"),
        _column("actor"),
        _column("key"),
        _column("state"),
        _column("body"),
        _column("expires_at", Double),
        _optional("decided_by"),
        _optional("decided_via"),
        _optional("decided_in"),
        _optional("decided_at", Double),
    )
    _index("proposals", "conversation", "state")
    _index("proposals", "actor")
    _index("proposals", "expires_at")
    op.create_table(
        "runs", _key("id"), _column("conversation"), _column("actor"), _optional("at", Double)
    )
    _index("runs", "conversation")
    _index("runs", "at")
    op.create_table(
        "frames",
        _key("run"),
        _key("number", Integer),
        _column("body"),
        _optional("data", LargeBinary),
    )


Type = type[TypeEngine[Any]]


def _key(name: str, kind: Type = Text) -> Column[Any]:
    return Column(name, kind, primary_key=True, autoincrement=False)


def _serial() -> Column[int]:
    return Column("id", BigInteger().with_variant(Integer, "sqlite"), primary_key=True)


def _column(name: str, kind: Type = Text, default: str | None = None) -> Column[Any]:
    return Column(name, kind, nullable=False, server_default=text(default) if default else None)


def _optional(name: str, kind: Type = Text) -> Column[Any]:
    return Column(name, kind)


def _index(table: str, *columns: str, where: str | None = None) -> None:
    condition = text(where) if where else None
    name = f"{table}_by_{'_'.join(columns)}"
    op.create_index(name, table, columns, sqlite_where=condition, postgresql_where=condition)
