"""What it takes to know a person on any of our numbers, and a machine from a person."""

from alembic import op
from sqlalchemy import Double, Integer, Text

from channels_core.store.migrations.columns import add, column, index

revision = "2"
down_revision = "1"


def upgrade() -> None:
    add(
        "conversations",
        column("opened_at", Double, "0"),
        column("echoed_at", Double, "0"),
        column("repeated", Text, "''"),
        column("repeats", Integer, "0"),
    )
    # A name is channel/account/topic/id, and its handle the same without the account.
    add("aliases", column("handle", Text, "''"))
    find = "instr" if op.get_bind().dialect.name == "sqlite" else "strpos"
    rest = f"substr(name, {find}(name, '/') + 1)"
    channel = f"substr(name, 1, {find}(name, '/'))"
    op.execute(f"UPDATE aliases SET handle = {channel} || substr({rest}, {find}({rest}, '/') + 1)")
    index("aliases", "handle")
