"""Bringing a database up to date, under a lock, since several processes may start at once.

Alembic and SQLAlchemy are slow to import, so they are loaded only when there is work for them.
"""

import asyncio
import secrets
import sqlite3
import threading
import time
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Any

from channels_core.calling import call
from channels_core.errors import ConfigError

if TYPE_CHECKING:
    import asyncpg
    from sqlalchemy import Connection

SCHEMA = "agent_channels"
VERSION_TABLE = "agent_channels_version"

_FOLDER = Path(__file__).parent
_ALEMBIC = threading.Lock()
"""Held by the thread that imports and runs Alembic, which keeps a migration in its globals."""
_HOMES = f"""SELECT quote_ident(schemaname) FROM pg_tables WHERE tablename = '{VERSION_TABLE}'
    AND (schemaname = '{SCHEMA}' OR schemaname = ANY(current_schemas(FALSE)))"""
"""The schemas that hold a bot's tables: its own, or one of the role's defaults."""
_FIRST_TABLES = (
    "conversations aliases history seen jobs inbox journal outbox files receipts paces "
    "dead_letters proposals runs frames"
)


def newest_revision() -> str:
    """The revision in `versions/vN.py` is N."""
    return str(max(int(file.stem[1:]) for file in _FOLDER.glob("versions/v[0-9]*.py")))


def migrate_sqlite(path: Path) -> None:
    """Create or upgrade the tables in a file."""
    with _ALEMBIC, closing(sqlite3.connect(path, timeout=60, isolation_level=None)) as raw:
        _use_wal(raw)
        if raw.execute("SELECT 1 FROM sqlite_master WHERE name = ?", [VERSION_TABLE]).fetchall():
            found = raw.execute(f"SELECT version_num FROM {VERSION_TABLE}").fetchall()
            if found == [(newest_revision(),)]:
                return

        from sqlalchemy import create_engine

        with create_engine("sqlite://", creator=lambda: raw).begin() as connection:
            raw.execute("BEGIN IMMEDIATE")
            _upgrade(connection)


async def is_current(connection: "asyncpg.Connection[Any]") -> bool:
    """Whether `migrate_postgres` would find nothing to do."""
    if [home for (home,) in await connection.fetch(_HOMES)] != [SCHEMA]:
        return False
    found: str = await connection.fetchval(f"SELECT version_num FROM {SCHEMA}.{VERSION_TABLE}")
    return found == newest_revision()


async def migrate_postgres(**arguments: Any) -> None:
    """Create or upgrade the tables, in one transaction. `arguments` are for `asyncpg.connect`."""

    def migrate() -> None:
        with _ALEMBIC:
            asyncio.run(_migrate_postgres(arguments))

    await call(migrate)  # In a thread, where waiting for the lock holds up nothing else.


async def _migrate_postgres(arguments: dict[str, Any]) -> None:
    from sqlalchemy import NullPool
    from sqlalchemy.exc import DBAPIError
    from sqlalchemy.ext.asyncio import create_async_engine

    # Behind a pooler, numbered statements would meet those that another process left behind.
    arguments |= {
        "statement_cache_size": 0,
        "prepared_statement_cache_size": 0,
        "prepared_statement_name_func": lambda: f"migration_{secrets.token_hex(8)}",
    }
    engine = create_async_engine(
        "postgresql+asyncpg://", connect_args=arguments, poolclass=NullPool
    )
    try:
        async with engine.begin() as connection:
            await connection.run_sync(_enter_schema)
            await connection.run_sync(_upgrade)
    except DBAPIError as error:
        raise ConfigError(f"Can't create the bot's tables: {error.orig}") from None


def _enter_schema(connection: "Connection") -> None:
    run = connection.exec_driver_sql
    run(f"SELECT pg_advisory_xact_lock(hashtext('{SCHEMA}'))")
    # Even with IF NOT EXISTS, creating needs a right that a schema's owner may lack.
    if not run(f"SELECT 1 FROM pg_namespace WHERE nspname = '{SCHEMA}'").scalar():
        run(f"CREATE SCHEMA {SCHEMA}")
    homes = sorted(run(_HOMES).scalars())
    if homes[1:]:
        raise ConfigError(
            f"The schemas {' and '.join(homes)} each hold a bot's tables. Drop the table "
            f"{VERSION_TABLE} from the one that is out of use; if that is {SCHEMA}, drop it whole."
        )
    # Behind a pooler, 0.1 made its tables in the default schema. They were made together with the
    # version table or not at all, so tables of these names beside it can't be another app's.
    if homes and homes != [SCHEMA]:
        for table in (*_FIRST_TABLES.split(), VERSION_TABLE):
            run(f"ALTER TABLE {homes[0]}.{table} SET SCHEMA {SCHEMA}")
    run(f"SET LOCAL search_path = {SCHEMA}")


def _use_wal(connection: sqlite3.Connection) -> None:
    # The switch ignores the busy timeout when two processes make it together.
    for attempts_left in reversed(range(100)):
        try:
            connection.execute("PRAGMA journal_mode=WAL")
            return
        except sqlite3.OperationalError:
            if not attempts_left:
                raise
            time.sleep(0.02)


def _upgrade(connection: "Connection") -> None:
    from alembic import command
    from alembic.config import Config
    from alembic.util import CommandError
    from sqlalchemy.exc import DBAPIError

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(_FOLDER).replace("%", "%%"))
    try:
        command.upgrade(config, "head")
    except CommandError as error:
        raise ConfigError(f"The database is from a newer agent-channels: {error}") from None
    except DBAPIError as error:
        raise ConfigError(f"Can't create the bot's tables: {error.orig}") from None
