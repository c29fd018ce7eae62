"""The facts that the bot remembers of each actor."""

from alembic import op
from sqlalchemy import Double, Integer, UniqueConstraint

from channels_core.store.migrations.columns import column, key

revision = "7"
down_revision = "6"


def upgrade() -> None:
    op.create_table(
        "facts",
        key("tenant"),
        key("actor"),
        key("slot", Integer),
        column("topic"),
        column("body"),
        column("at", Double),
        UniqueConstraint("tenant", "actor", "topic"),
    )
