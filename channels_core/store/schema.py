"""Whose each table's rows are, and how long they live.

Merging two conversations, purging, exporting and erasing all follow from this. A test holds it to
the tables that the migrations make.
"""

from dataclasses import KW_ONLY, dataclass

DAY = 24 * 3600.0
REDELIVERY = 8 * DAY
"""Longer than any platform goes on redelivering a webhook."""
FOREVER = float("inf")


@dataclass(frozen=True, slots=True)
class Life:
    """A row is deleted `seconds` after the time in its `column`, if it meets `when`."""

    column: str
    seconds: float
    _: KW_ONLY
    personal: bool = True
    """Whether the bot's retention cuts that short."""
    when: str = "TRUE"


@dataclass(frozen=True, slots=True)
class Dependent:
    """Rows of another table that exist only for a row of this one, and go when it does."""

    table: str
    column: str
    of: str = "id"


@dataclass(frozen=True, slots=True)
class TableSpec:
    """One table, with the tables that hang on it."""

    name: str
    key: str
    _: KW_ONLY
    owner: str | None = "conversation"
    """The column that names a row's conversation. None if its rows are nobody's."""
    speaker: str | None = None
    """The column that names a row's person, where the conversation is a group's."""
    life: Life | None = None
    """None if a row lasts until its work ends, or its person is erased."""
    dependents: tuple[Dependent, ...] = ()
    merged: bool = True
    """Whether rows follow their conversation into another one. If not, they are dropped."""
    exported: str = ""
    """The columns that a person's export has. None, where they only repeat other tables."""


TABLES = (
    TableSpec(
        "conversations",
        "id",
        owner="id",
        merged=False,
        exported="id, person, actor, chat, thread, language, created_at",
    ),
    TableSpec("aliases", "name", exported="name"),
    TableSpec(
        "history",
        "conversation, position",
        speaker="speaker",
        life=Life("at", FOREVER),
        exported="at, body",
    ),
    TableSpec("inbox", "id", exported="at, body"),
    TableSpec("jobs", "conversation, lane", merged=False),
    TableSpec("journal", "conversation, step", merged=False),
    TableSpec(
        "outbox",
        "id",
        speaker="speaker",
        life=Life("at", REDELIVERY, when="state = 'sent'"),
        dependents=(
            Dependent("files", "id"),
            Dependent("receipts", "id", of="platform_id"),
            Dependent("dead_letters", "part"),
        ),
        exported="at, state, body, file",
    ),
    TableSpec("dead_letters", "id", speaker="speaker", exported="at, reason, work"),
    TableSpec(
        "proposals",
        "id",
        speaker="actor",
        life=Life("expires_at", FOREVER),
        exported="state, body, decided_by, decided_via, decided_at",
    ),
    TableSpec("runs", "id", life=Life("at", DAY), dependents=(Dependent("frames", "run"),)),
    TableSpec("receipts", "id", owner=None, life=Life("at", REDELIVERY)),
    TableSpec("paces", "key", owner=None, life=Life("at", 60, personal=False)),
    # Its keys are hashes, and stay after an erasure: a redelivery must not bring a message back.
    TableSpec("seen", "key", owner=None, life=Life("at", REDELIVERY, personal=False)),
)
"""The conversation comes first, since every writer locks it before anything else."""

JSON_COLUMNS = ("body", "chat", "file", "reason", "work")
