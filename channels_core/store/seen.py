"""The keys of what must happen only once, such as a platform's event or a keyed message."""

import hashlib

from channels_core.store.database import Reader, Session


async def first_sight(tx: Session, *key: str) -> bool:
    """Note a key. False if it has been seen."""
    sql = "INSERT INTO seen (key, at) VALUES (:key, :now) ON CONFLICT DO NOTHING RETURNING 1"
    return bool(await tx.execute(sql, key=digest(*key)))


async def has(db: Reader, *key: str) -> bool:
    """Whether `first_sight` has noted a key."""
    return bool(await db.execute("SELECT 1 FROM seen WHERE key = :key", key=digest(*key)))


def digest(*key: str) -> str:
    """Keys are hashed, since WhatsApp's ids hold a phone number."""
    return hashlib.blake2b(repr(key).encode(), digest_size=16).hexdigest()
