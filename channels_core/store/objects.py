"""Moving files' bytes to the object store, and deleting them there.

An object is entered in `objects` before it is written, and stays there until it is deleted. So
wherever a process is killed, no object is forgotten and no file is without its bytes.
"""

import secrets

from channels_core.store.database import Database
from channels_core.store.schema import AT_REST

_BATCH = 50
_LONGEST_UPLOAD = 3600


async def move(db: Database) -> None:
    """Move every file that no waiting work needs, so that no work depends on the object store."""
    sql = f"""SELECT id FROM attachments WHERE file IN (SELECT id FROM files) AND {AT_REST}
        LIMIT {_BATCH}"""
    while db.objects and (rows := await db.read_large(sql)):
        for (id,) in rows:
            await _move(db, id)


async def sweep(db: Database) -> None:
    """Delete the objects whose files were erased, or have outlived their time."""
    if not db.objects:
        return
    sql = """SELECT name FROM objects
        WHERE NOT EXISTS (SELECT 1 FROM attachments WHERE object = name)"""
    for (name,) in await db.read_large(sql):
        await db.objects.delete(name)
        async with db.transaction() as tx:
            # An upload may still be under way, and then a later sweep finds what it wrote.
            forget = f"DELETE FROM objects WHERE name = :name AND at < :now - {_LONGEST_UPLOAD}"
            await tx.execute(forget, name=name)


async def _move(db: Database, id: str) -> None:
    assert db.objects
    async with db.transaction() as tx:
        rows = await tx.execute(
            """UPDATE attachments SET object = coalesce(object, :name) WHERE id = :id
            RETURNING object, file""",
            id=id,
            name=secrets.token_hex(16),
        )
        if not rows:
            return
        ((name, file),) = rows
        await tx.execute(
            """INSERT INTO objects (name, at) VALUES (:name, :now)
            ON CONFLICT (name) DO UPDATE SET at = :now""",
            name=name,
        )
    for (data,) in await db.read_large("SELECT data FROM files WHERE id = :id", id=file):
        await db.objects.put(name, data)
        async with db.transaction() as tx:
            await tx.execute_large("DELETE FROM files WHERE id = :id", id=file)
