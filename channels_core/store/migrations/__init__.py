"""Bringing a database up to date, under a lock, since several processes may start at once."""

import sqlite3
import time
from collections.abc import Awaitable, Callable
from contextlib import closing
from pathlib import Path
from typing import Any

from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from sqlalchemy import Connection, NullPool, create_engine
from sqlalchemy.exc import DBAPIError

from channels_core.errors import ConfigError

SCHEMA = "agent_channels"


def migrate_sqlite(path: Path) -> None:
    with closing(sqlite3.connect(path, timeout=60, isolation_level=None)) as raw:
        _use_wal(raw)
        with create_engine("sqlite://", creator=lambda: raw).begin() as connection:
            raw.execute("BEGIN IMMEDIATE")
            _upgrade(connection)


async def migrate_postgres(connect: Callable[[], Awaitable[Any]]) -> None:
    from sqlalchemy.ext.asyncio import create_async_engine

    engine = create_async_engine("postgresql+asyncpg://", async_creator=connect, poolclass=NullPool)
    async with engine.begin() as connection:
        await connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock(hashtext('{SCHEMA}'))")
        # Even with IF NOT EXISTS, creating needs a right that a schema's owner may lack.
        exists = f"SELECT 1 FROM pg_namespace WHERE nspname = '{SCHEMA}'"
        if not (await connection.exec_driver_sql(exists)).scalar():
            await connection.exec_driver_sql(f"CREATE SCHEMA {SCHEMA}")
        await connection.run_sync(_upgrade)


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


def _upgrade(connection: Connection) -> None:
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(Path(__file__).parent).replace("%", "%%"))
    try:
        command.upgrade(config, "head")
    except CommandError as error:
        raise ConfigError(f"The database is from a newer agent-channels: {error}") from None
    except DBAPIError as error:
        raise ConfigError(f"Can't create the bot's tables: {error.orig}") from None
