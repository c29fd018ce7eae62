"""Tenants, and who owns each account on a platform."""

import secrets
from collections.abc import Mapping
from dataclasses import dataclass

from channels_core.errors import ConfigError
from channels_core.store.database import ERASED, Database, Reader, Session

_CHANGE = "UPDATE tenant_changes SET count = count + 1"


@dataclass(frozen=True, slots=True, repr=False)
class StoredTenant:
    """A row of the table. `version` is new whenever the tenant is replaced."""

    id: str
    version: int
    sealed: str


async def get(db: Reader, id: str) -> StoredTenant | None:
    """None if there is none, or it was removed."""
    rows = await db.execute("SELECT id, version, sealed FROM tenants WHERE id = :id", id=id)
    return StoredTenant(*rows[0]) if rows else None


async def changes(db: Reader) -> int:
    """A number that rises whenever any tenant is put or removed."""
    ((count,),) = await db.execute("SELECT count FROM tenant_changes")
    return int(count)


async def everyone(db: Database) -> list[StoredTenant]:
    """In the order of their ids."""
    rows = await db.read_large("SELECT id, version, sealed FROM tenants ORDER BY id")
    return [StoredTenant(*row) for row in rows]


async def any_other(db: Reader, id: str) -> StoredTenant | None:
    """A tenant but this one, if there is one."""
    rows = await db.execute(
        "SELECT id, version, sealed FROM tenants WHERE id <> :id LIMIT 1", id=id
    )
    return StoredTenant(*rows[0]) if rows else None


async def put(tx: Session, id: str, sealed: str, accounts: Mapping[str, str]) -> None:
    """`accounts` gives the name of the channel for each. Raises ConfigError if one is taken."""
    await tx.execute(_CHANGE)
    await tx.execute(
        """INSERT INTO tenants (id, version, sealed) VALUES (:id, :version, :sealed)
        ON CONFLICT (id) DO UPDATE SET version = :version, sealed = :sealed""",
        id=id,
        version=secrets.randbits(63),
        sealed=sealed,
    )
    await _give_up_accounts(tx, id)
    for account, channel in sorted(accounts.items()):
        if not await tx.execute(
            """INSERT INTO accounts (name, tenant, channel) VALUES (:name, :id, :channel)
            ON CONFLICT (name) DO UPDATE SET tenant = :id, channel = :channel
            WHERE accounts.channel = '' RETURNING 1""",
            name=account,
            id=id,
            channel=channel,
        ):
            raise ConfigError(f"The account of its channel {channel} belongs to another tenant.")


async def reseal(tx: Session, stored: StoredTenant, sealed: str) -> None:
    """Store the same under another key, unless it was replaced meanwhile."""
    sql = "UPDATE tenants SET sealed = :sealed WHERE id = :id AND version = :version"
    await tx.execute(sql, id=stored.id, version=stored.version, sealed=sealed)


async def remove(tx: Session, id: str) -> bool:
    """False if there was none."""
    await tx.execute(_CHANGE)
    removed = await tx.execute("DELETE FROM tenants WHERE id = :id RETURNING 1", id=id)
    await _give_up_accounts(tx, id)
    await tx.execute("DELETE FROM passes WHERE tenant = :id AND tenant <> ''", id=id)
    tx.signal(ERASED)
    return bool(removed)


async def owner(db: Reader, account: str) -> str | None:
    """The tenant that has the account, or that had it last."""
    rows = await db.execute("SELECT tenant FROM accounts WHERE name = :name", name=account)
    return rows[0][0] if rows else None


async def _give_up_accounts(tx: Session, id: str) -> None:
    """The rows stay, so that what still comes for them isn't taken for the bot's own."""
    await tx.execute("UPDATE accounts SET channel = '' WHERE tenant = :id", id=id)
