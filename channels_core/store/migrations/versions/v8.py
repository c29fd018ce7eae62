"""Timers, campaigns and opt-outs."""

from alembic import op
from sqlalchemy import BigInteger, Boolean, Double

from channels_core.store.migrations.columns import add, column, index, key, optional, serial

revision = "8"
down_revision = "7"


def upgrade() -> None:
    _timers()
    op.create_table(
        "campaigns",
        serial(),
        column("tenant"),
        column("name"),
        column("cancelled", Boolean, "FALSE"),
        column("created_at", Double),
        column("at", Double),
        sqlite_autoincrement=True,
    )
    op.create_index("campaigns_by_name", "campaigns", ["tenant", "name"], unique=True)
    op.create_table(
        "opt_outs", key("key"), column("tenant"), column("scope"), column("said_at", Double)
    )
    add("conversations", column("written_at", Double, "0"))
    add("outbox", optional("timer", BigInteger), optional("cause"))
    index("outbox", "timer", where="timer IS NOT NULL")
    index("outbox", "at", "cause", where="state = 'stopped'")


def _timers() -> None:
    op.create_table(
        "timers",
        serial(),
        column("conversation"),
        optional("speaker"),
        column("state"),
        column("purpose"),
        column("wakes", Boolean, "FALSE"),
        column("unless_reply", Boolean, "FALSE"),
        column("since", Double),
        column("due_at", Double),
        optional("expires_at", Double),
        optional("ended_at", Double),
        optional("key"),
        optional("mark"),
        optional("campaign", BigInteger),
        optional("recipient"),
        optional("line"),
        optional("gist"),
        optional("body"),
        sqlite_autoincrement=True,  # Parts name their timer, and may outlive it.
    )
    index("timers", "conversation")
    index("timers", "due_at", "id", where="state = 'pending'")
    index("timers", "line", "state", "id", where="line IS NOT NULL")
    for name in ("speaker", "mark", "ended_at"):
        index("timers", name, where=f"{name} IS NOT NULL")
    op.create_index("timers_by_recipient", "timers", ["campaign", "recipient"], unique=True)
