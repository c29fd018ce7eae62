"""Work on all the tables at once, as `schema.py` describes them: count, purge, export, erase."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, get_args

from channels_core.messages import Status
from channels_core.store import codec, conversations, jobs, objects
from channels_core.store.conversations import OF_TENANT
from channels_core.store.database import ERASED, Database, Reader, Row, Session, one_of
from channels_core.store.schema import FOREVER, JSON_COLUMNS, TABLES, TableSpec

_BATCH = 200


@dataclass(frozen=True, slots=True)
class Backlog:
    """How much work is waiting."""

    turns: int
    sends: int
    overdue: float
    """Seconds for which the oldest job has been ready with no worker on it."""
    dead_letters: int


async def backlog(db: Reader, serves: Callable[[str], bool]) -> Backlog:
    """Count it. Only the queues that this bot `serves` can be overdue."""
    ((turns, sends, dead_letters),) = await db.execute(
        """SELECT (SELECT count(*) FROM jobs WHERE lane = 'turn'),
            (SELECT count(*) FROM jobs WHERE lane = 'send'), (SELECT count(*) FROM dead_letters)"""
    )
    due = min([await jobs.next_due(db, lane, serves) or 0 for lane in get_args(jobs.LaneName)])
    return Backlog(turns, sends, max(-due, 0), dead_letters)


async def purge(db: Database, retention: float | None, **settings: float) -> None:
    """Delete what has outlived its time, in transactions too small to hold others up."""
    for table, life in [(each, life) for each in reversed(TABLES) for life in each.lives]:
        seconds = settings.get(life.setting, life.seconds)
        seconds = min(seconds, retention) if retention and life.personal else seconds
        expired = f"{life.column} < :now - :seconds AND {life.when}"
        look = f"SELECT 1 FROM {table.name} WHERE {expired} LIMIT 1"
        more = seconds < FOREVER and bool(await db.read_large(look, seconds=seconds))
        while more:
            async with db.transaction() as tx:
                remove = _forget if life.personal else _delete
                more = await remove(tx, table, expired, seconds=seconds)
                if life.personal and not more:
                    tx.signal(ERASED)
    await objects.sweep(db)


async def export(
    db: Database, tenant: str | None, names: set[str]
) -> dict[str, list[dict[str, Any]]]:
    """What is stored of the person who has these ids, as JSON data, by table."""
    found: dict[str, dict[tuple[object, ...], Row]] = {}

    async def read(name: str, key: str, columns: str, condition: str, id: str) -> None:
        sql = f"SELECT {key}, {columns} FROM {name} WHERE {condition} ORDER BY {key}"
        for row in await db.read_large(sql, id=id, tenant=tenant or "") if columns else ():
            shown = {column: _shown(column, row[column]) for column in columns.split(", ")}
            found.setdefault(name, {})[tuple(row)[: key.count(",") + 1]] = shown

    for table, condition, id in await _rows_of(db, tenant, names):
        await read(table.name, table.key, table.exported, condition, id)
        for each in table.dependents:
            within = f"{each.column} IN (SELECT {each.of} FROM {table.name} WHERE {condition})"
            await read(each.table, each.column, each.exported, within, id)
    return {name: list(rows.values()) for name, rows in found.items()}


async def erase(tx: Session, tenant: str | None, names: set[str]) -> bool:
    """Delete what is stored of the person who has these ids, and leave no copy. False if none."""
    found = False
    for name in sorted(names):  # A turn of theirs may be running in a group, which stays.
        sql = f"SELECT conversation FROM inbox WHERE speaker = :name AND {OF_TENANT} = :tenant"
        for (group,) in await tx.execute(sql, name=name, tenant=tenant or ""):
            await conversations.get(tx, group, lock=True)
            await jobs.revoke(tx, group)
    for table, condition, id in await _rows_of(tx, tenant, names):
        sql = f"SELECT 1 FROM {table.name} WHERE {condition} LIMIT 1"
        found = found or bool(await tx.execute(sql, id=id, tenant=tenant or ""))
        if table.name == "timers":  # A recipient's hash stays, to keep a second copy from going.
            await tx.execute(
                f"""UPDATE timers SET conversation = '', line = NULL
                WHERE {condition} AND campaign IS NOT NULL AND state = 'sent'""",
                id=id,
                tenant=tenant or "",
            )
        while await _forget(tx, table, condition, id=id, tenant=tenant or ""):
            pass
    tx.signal(ERASED)
    return found


async def erase_tenant(db: Database, tenant: str) -> bool:
    """Delete its conversations, one at a time. False if it had none."""
    sql = "SELECT id FROM conversations WHERE tenant = :tenant AND tenant <> ''"
    for (id,) in (rows := await db.read_large(sql, tenant=tenant)):
        async with db.transaction() as tx:
            for table in TABLES:
                while table.owner and await _forget(tx, table, f"{table.owner} = :id", id=id):
                    pass
            if id == rows[-1][0]:
                tx.signal(ERASED)
    for table in TABLES:
        more = bool((table.actor or table.tenant) and tenant)
        while more:
            async with db.transaction() as tx:
                more = await _delete(tx, table, "tenant = :tenant", tenant=tenant)
                tx.signal(ERASED)
    await objects.sweep(db)
    return bool(rows)


async def _rows_of(
    db: Reader, tenant: str | None, names: set[str]
) -> Iterator[tuple[TableSpec, str, str]]:
    """Each table that may hold their rows, a condition on `:id` and `:tenant`, and that id."""
    own = {each.id for name in names for each in await conversations.of_person(db, tenant, name)}
    ours = f" AND {OF_TENANT} = :tenant"
    return (
        (table, f"{column} = :id{more}", id)
        for table in TABLES
        for column, ids, more in (
            (table.owner, own, ""),
            (table.speaker, names, ours),
            (table.actor, names, " AND tenant = :tenant"),
        )
        if column
        for id in sorted(ids)
    )


async def _forget(tx: Session, table: TableSpec, condition: str, **values: object) -> bool:
    """Have a batch of rows be about nobody any more. Returns whether there may be more."""
    if not table.totals:
        return await _delete(tx, table, condition, **values)
    rows = await tx.execute_large(
        f"""UPDATE {table.name} SET {table.owner} = NULL WHERE {table.key} IN
            (SELECT {table.key} FROM {table.name} WHERE {condition} LIMIT {_BATCH}) RETURNING 1""",
        **values,
    )
    return len(rows) == _BATCH


async def _delete(tx: Session, table: TableSpec, condition: str, **values: object) -> bool:
    """Delete a batch of rows with their dependents. Returns whether there may be more."""
    rows = await tx.execute_large(
        f"""DELETE FROM {table.name} WHERE {condition} AND ({table.key}) IN
            (SELECT {table.key} FROM {table.name} WHERE {condition} LIMIT {_BATCH})
        RETURNING {", ".join(each.of for each in table.dependents) or 1}""",
        **values,
    )
    for index, each in enumerate(table.dependents if rows else ()):
        among, ids = one_of([row[index] for row in rows], _BATCH)
        await tx.execute_large(f"DELETE FROM {each.table} WHERE {each.column} {among}", **ids)
    return len(rows) == _BATCH


def _shown(column: str, value: Any) -> Any:
    if value is not None and column in JSON_COLUMNS:
        return codec.load_plain(value)
    if value is not None and (column == "at" or column.endswith("_at")):
        return datetime.fromtimestamp(value, UTC).isoformat()
    return get_args(Status)[value] if column == "rank" else value
