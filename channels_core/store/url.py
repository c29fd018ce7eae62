"""From a URL to a database."""

import ssl
from pathlib import Path
from urllib.parse import parse_qsl, urlencode

from channels_core.errors import ConfigError
from channels_core.store.database import Database
from channels_core.store.migrations import SCHEMA
from channels_core.store.sqlite import SQLite

_HINTS = {
    "fallback_application_name", "keepalives", "keepalives_count", "keepalives_idle",
    "keepalives_interval", "max_connection_lifetime", "max_idle_connection_lifetime",
    "pool_timeout", "prepared_statement_cache_size", "search_path", "socket_timeout",
    "statement_cache_size", "supa", "tcp_user_timeout", "uselibpqcompat", "workaround",
}  # fmt: skip
"""Options that tune other clients, in matters that the store settles for itself."""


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
        address, _, query = rest.partition("?")
        options = {name: value for name, value in parse_qsl(query) if name not in _HINTS}
        timeout = _number(options, "connect_timeout", 10)
        size = _number(options, "connection_limit", 10)
        pooler = _choice(options, "pgbouncer", "false", "true") == "true"
        _choice(options, "schema", "public", SCHEMA)  # Prisma writes `public` into every URL.
        _secure(options)
        url = f"postgresql://{address}?{urlencode(options)}"
        return PostgreSQL(url, connect_seconds=timeout, size=size, pooler=pooler)
    raise ConfigError(
        "The database must be a file, as in sqlite:///bot.db, or a postgresql:// URL."
    )


def _secure(options: dict[str, str]) -> None:
    """Say in asyncpg's words what other clients say of TLS, and never ask for less."""
    _choice(options, "gssencmode", "prefer", "disable")
    if mode := options.pop("ssl", "").lower():
        options["sslmode"] = "disable" if mode == "false" else mode
    # asyncpg can't bind channels. A verified certificate keeps an impostor out as well.
    bound = _choice(options, "channel_binding", "prefer", "disable", "require") == "require"
    strict = _choice(options, "sslaccept", "accept_invalid_certs", "strict") == "strict"
    if bound or strict or mode == "true" or options.get("sslrootcert") == "system":
        options["sslmode"] = "verify-full"
        if options.setdefault("sslrootcert", "system") == "system":
            options["sslrootcert"] = ssl.get_default_verify_paths().cafile or ""


def _choice(options: dict[str, str], name: str, *choices: str) -> str:
    """Take an option out. The first choice is its default."""
    if (value := options.pop(name, choices[0]).lower()) not in choices:
        raise ConfigError(f"`{name}` in the PostgreSQL URL can only be {' or '.join(choices)}.")
    return value


def _number(options: dict[str, str], name: str, default: int) -> int:
    """Take an option out. Zero leaves it to us."""
    if not (value := options.pop(name, "0")).isdecimal():
        raise ConfigError(f"`{name}` in the PostgreSQL URL must be a whole number.")
    return int(value) or default
