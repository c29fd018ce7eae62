"""The desk: who waits, notes, the index of words, and what signs staff in."""

from alembic import op
from sqlalchemy import BigInteger, Column, Double, Text

from channels_core.store.migrations.columns import add, column, index, key, optional, serial

revision = "9"
down_revision = "8"


def upgrade() -> None:
    _conversations()
    add("outbox", optional("position", BigInteger))
    op.create_table(
        "notes",
        serial(),
        column("conversation"),
        column("kind"),
        column("body"),
        column("at", Double),
    )
    index("notes", "conversation")
    # A prefix is a range only where text is sorted by its bytes.
    by_bytes = Text().with_variant(Text(collation="C"), "postgresql")
    op.create_table(
        "terms",
        key("conversation"),
        Column("term", by_bytes, primary_key=True),
        optional("speaker"),
        column("at", Double),
        sqlite_with_rowid=False,
    )
    index("terms", "term")
    index("terms", "at")
    index("terms", "speaker", where="speaker IS NOT NULL")
    op.create_table(
        "passes",
        key("key"),
        column("tenant"),
        column("member"),
        column("body"),
        column("expires_at", Double),
    )


def _conversations() -> None:
    add(
        "conversations",
        optional("called"),
        column("active_at", Double, "0"),
        column("waits_from", Double, "0"),
        optional("wait_reason"),
        optional("taken_by"),
        column("indexed_to", BigInteger, "0"),
    )
    op.execute(
        """UPDATE conversations SET active_at =
        coalesce((SELECT max(at) FROM history WHERE conversation = conversations.id), 0)"""
    )
    # A person waits if their chat was still paused, and staff didn't have the last word.
    op.execute(
        """UPDATE conversations SET waits_from = active_at
        WHERE paused_until > (SELECT max(active_at) FROM conversations) AND NOT EXISTS (
            SELECT 1 FROM history WHERE conversation = conversations.id
            AND position = conversations.history_to AND body LIKE '%{"role":"staff"%')"""
    )
    index("conversations", "tenant", "active_at", "id")
    index("conversations", "tenant", "waits_from", "id", where="waits_from > 0")
    index("conversations", "paused_until", where="paused_until > 0")
