"""The record of usage."""

from alembic import op
from sqlalchemy import BigInteger, Double, Integer

from channels_core.store.migrations.columns import column, index, optional, serial

revision = "5"
down_revision = "4"


def upgrade() -> None:
    counts = ("turns", "failed_turns", "handoffs", "staff", "model_calls", "unpriced", "billed")
    amounts = ("input_tokens", "cached_tokens", "output_tokens", "known_cost")
    op.create_table(
        "usage",
        serial(),
        column("at", Double),
        column("tenant"),
        column("channel"),
        optional("conversation"),
        optional("began", Double),
        optional("seconds", Double),
        optional("category"),
        *(column(name, Integer, "0") for name in counts),
        *(column(name, BigInteger, "0") for name in amounts),
    )
    index("usage", "at")
    index("usage", "tenant", "at", where="tenant <> ''")
    index("usage", "conversation", "at", where="conversation IS NOT NULL")
