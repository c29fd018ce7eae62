"""From a URL to a database."""

from pathlib import Path

from channels_core.errors import ConfigError
from channels_core.store.database import Database
from channels_core.store.sqlite import SQLite


def open_database(url: str) -> Database:
    """The database that a URL names, not yet connected."""
    scheme, _, rest = url.partition("://")
    dialect = scheme.partition("+")[0]
    if dialect == "sqlite" and rest.startswith("/") and rest not in ("/", "/:memory:"):
        return SQLite(Path(rest[1:]).expanduser())
    if dialect in ("postgresql", "postgres"):
        try:
            from channels_core.store.postgres import PostgreSQL
        except ImportError as error:
            raise ConfigError("PostgreSQL needs the extra: agent-channels[postgres].") from error
        return PostgreSQL(f"postgresql://{rest}")
    raise ConfigError(
        "The database must be a file, as in sqlite:///bot.db, or a postgresql:// URL."
    )
