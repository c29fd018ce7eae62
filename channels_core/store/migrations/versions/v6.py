"""Kept files. A part that is already in the outbox has no attachment, and its bytes stay put."""

from alembic import op
from sqlalchemy import BigInteger, Double

from channels_core.store.migrations.columns import add, column, index, key, optional

revision = "6"
down_revision = "5"


def upgrade() -> None:
    op.create_table(
        "attachments",
        key("id"),
        column("conversation"),
        optional("speaker"),
        column("file", BigInteger),
        optional("object"),
        column("body"),
        column("at", Double),
    )
    index("attachments", "conversation")
    index("attachments", "file")
    index("attachments", "at")
    index("attachments", "speaker", where="speaker IS NOT NULL")
    index("attachments", "object", where="object IS NOT NULL")
    op.create_table("objects", key("name"), column("at", Double))
    add("outbox", optional("attachment"))
    index("outbox", "attachment", where="attachment IS NOT NULL")
