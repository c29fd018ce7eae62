"""Tenants. What was there before is the bot's own, whose tenant is the empty text."""

from alembic import op
from sqlalchemy import BigInteger, Text

from channels_core.store.migrations.columns import add, column, index, key, optional

revision = "4"
down_revision = "3"


def upgrade() -> None:
    op.create_table("tenants", key("id"), column("version", BigInteger), column("sealed"))
    op.create_table("tenant_changes", key("count", BigInteger))
    op.execute("INSERT INTO tenant_changes (count) VALUES (0)")
    op.create_table("accounts", key("name"), column("tenant"), column("channel"))
    index("accounts", "tenant")
    add("conversations", column("tenant", Text, "''"))
    index("conversations", "tenant", where="tenant <> ''")
    add("outbox", optional("receipt"))
