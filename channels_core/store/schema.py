"""Whose each table's rows are, and how long they live.

Merging two conversations, purging, exporting and erasing all follow from this. A test holds it to
the tables that the migrations make.
"""

from dataclasses import KW_ONLY, dataclass

DAY = 24 * 3600.0
REDELIVERY = 8 * DAY
"""Longer than any platform goes on redelivering a webhook."""
USAGE_SECONDS = 732 * DAY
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
    setting: str = ""
    """The bot's setting that, where it is given, stands in for `seconds`."""


@dataclass(frozen=True, slots=True)
class Dependent:
    """Rows of another table that exist only for a row of this one, and go when it does."""

    table: str
    column: str
    of: str = "id"
    exported: str = ""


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
    actor: str | None = None
    """The column that names a row's person, in a table that has a `tenant` and no conversation."""
    lives: tuple[Life, ...] = ()
    """None if a row lasts until its work ends, or its person is erased."""
    dependents: tuple[Dependent, ...] = ()
    tenant: bool = False
    """Whether its rows are no person's, and have a `tenant`."""
    kept: bool = False
    """Whether other code removes its rows, as the app does its own configuration."""
    totals: bool = False
    """Whether rows count in totals, and so lose their owner where others would be erased."""
    merged: bool = True
    """Whether rows follow their conversation into another one. If not, they are dropped."""
    exported: str = ""
    """The columns that a person's export has. Empty where they only repeat other tables."""


_UNUSED = (
    " AND ".join(
        f"NOT EXISTS (SELECT 1 FROM {table} WHERE conversation = conversations.id)"
        for table in ("history", "jobs", "outbox", "dead_letters", "proposals", "runs", "notes")
    )
    + " AND NOT EXISTS (SELECT 1 FROM timers"
    " WHERE conversation = conversations.id AND ended_at IS NULL)"
    + " AND NOT EXISTS (SELECT 1 FROM attachments WHERE conversation = conversations.id)"
)

_HERE = "conversation = attachments.conversation"
_NAMES_IT = "LIKE '%' || attachments.id || '%'"
AT_REST = f"""NOT EXISTS (SELECT 1 FROM outbox WHERE attachment = attachments.id
        AND state <> 'sent')
    AND NOT EXISTS (SELECT 1 FROM inbox WHERE {_HERE} AND inbox.body {_NAMES_IT})
    AND NOT EXISTS (SELECT 1 FROM dead_letters WHERE {_HERE} AND work {_NAMES_IT})"""
"""Whether no work that has yet to be done needs a row of `attachments`."""
# A platform may yet report that a sent part failed, and a client may read a run again.
_UNNEEDED = f"""{AT_REST} AND NOT EXISTS (SELECT 1 FROM outbox WHERE attachment = attachments.id)
    AND NOT EXISTS (SELECT 1 FROM runs JOIN frames ON run = runs.id
        WHERE {_HERE} AND frames.body {_NAMES_IT})"""

TABLES = (
    TableSpec(
        "conversations",
        "id",
        owner="id",
        lives=(Life("greatest(created_at, heard_at, paused_until)", FOREVER, when=_UNUSED),),
        dependents=(Dependent("aliases", "conversation"), Dependent("speakers", "conversation")),
        merged=False,
        exported="id, person, actor, chat, thread, language, created_at, called, wait_reason",
    ),
    TableSpec(
        "attachments",
        "id",
        speaker="speaker",
        lives=(Life("at", 30 * DAY, when=_UNNEEDED, setting="keep_files"),),
        dependents=(Dependent("files", "id", of="file"),),
        exported="id, at, body",
    ),
    TableSpec("aliases", "name", exported="name"),
    TableSpec(
        "history",
        "conversation, position",
        speaker="speaker",
        lives=(Life("at", FOREVER),),
        exported="at, body",
    ),
    TableSpec(
        "speakers",
        "conversation, speaker",
        speaker="speaker",
        lives=(Life("at", FOREVER),),
        merged=False,
        exported="speaker, number, actor, at",
    ),
    TableSpec(
        "inbox",
        "id",
        speaker="speaker",
        dependents=(Dependent("journal", "work"),),
        exported="at, body",
    ),
    TableSpec("jobs", "conversation, lane", merged=False),
    TableSpec("journal", "conversation, work, step", merged=False),
    TableSpec(
        "timers",
        "id",
        speaker="speaker",
        lives=(
            Life(
                "ended_at",
                REDELIVERY,
                when="""campaign IS NULL
                    AND NOT EXISTS (SELECT 1 FROM outbox WHERE timer = timers.id)""",
            ),
            # All that is left of a recipient is a hash, which keeps a second copy from going.
            Life(
                "ended_at",
                REDELIVERY,
                personal=False,
                when="campaign > 0 AND NOT EXISTS (SELECT 1 FROM campaigns WHERE id = campaign)",
            ),
        ),
        exported="state, key, due_at, expires_at, body",
    ),
    TableSpec(
        "outbox",
        "id",
        speaker="speaker",
        lives=(
            Life("at", REDELIVERY, when="state = 'sent'"),
            Life("expires_at", REDELIVERY, when="state = 'held'"),
            Life("at", REDELIVERY, when="state = 'stopped'"),
        ),
        dependents=(
            Dependent("files", "id"),
            Dependent(
                "receipts", "id", of="coalesce(receipt, platform_id)", exported="id, rank, at"
            ),
            Dependent("dead_letters", "part"),
        ),
        exported="at, state, body, file, platform_id, unconfirmed",
    ),
    TableSpec("dead_letters", "id", speaker="speaker", exported="at, reason, work"),
    TableSpec(
        "proposals",
        "id",
        speaker="actor",
        lives=(Life("expires_at", FOREVER),),
        exported="state, body, decided_by, decided_via, decided_at",
    ),
    TableSpec("notes", "id", lives=(Life("at", FOREVER),), exported="at, kind, body"),
    TableSpec(
        "terms", "conversation, term", speaker="speaker", lives=(Life("at", FOREVER),), merged=False
    ),
    TableSpec("passes", "key", owner=None, lives=(Life("expires_at", 0, personal=False),)),
    TableSpec("runs", "id", lives=(Life("at", DAY),), dependents=(Dependent("frames", "run"),)),
    TableSpec(
        "usage",
        "id",
        lives=(
            Life("at", FOREVER, when="conversation IS NOT NULL"),
            Life("at", USAGE_SECONDS, personal=False),
        ),
        totals=True,
        exported="at, channel, turns, failed_turns, handoffs, seconds, input_tokens, "
        "output_tokens, category",
    ),
    TableSpec("receipts", "id", owner=None, lives=(Life("at", REDELIVERY),)),
    TableSpec(
        "facts",
        "tenant, actor, slot",
        owner=None,
        actor="actor",
        lives=(Life("at", FOREVER),),
        exported="topic, body, at",
    ),
    TableSpec(
        "campaigns",
        "id",
        owner=None,
        tenant=True,
        lives=(
            Life(
                "at",
                REDELIVERY,
                personal=False,
                when="""NOT EXISTS
                    (SELECT 1 FROM timers WHERE campaign = campaigns.id AND line IS NOT NULL)""",
            ),
        ),
    ),
    # Its keys are hashes, and stay after an erasure: the person must still not be written to.
    TableSpec("opt_outs", "key", owner=None, tenant=True, kept=True),
    TableSpec("tenants", "id", owner=None, kept=True),
    TableSpec("tenant_changes", "count", owner=None, kept=True),
    TableSpec("accounts", "name", owner=None, kept=True),
    # A row goes when its object does: see objects.py.
    TableSpec("objects", "name", owner=None, kept=True),
    TableSpec("paces", "key", owner=None, lives=(Life("at", 60, personal=False),)),
    # Its keys are hashes, and stay after an erasure: a redelivery must not bring a message back.
    TableSpec("seen", "key", owner=None, lives=(Life("at", REDELIVERY, personal=False),)),
)
"""The conversation comes first, since every writer locks it before anything else."""

JSON_COLUMNS = ("body", "chat", "file", "reason", "wait_reason", "work")
