"""Work on all the tables at once, as `schema.py` describes them: count, purge, export, erase."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from channels_core.store import codec, conversations
from channels_core.store.database import ERASED, Database, Reader, Row, Session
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


async def backlog(db: Reader) -> Backlog:
    """Count it."""
    (row,) = await db.execute(
        """SELECT (SELECT count(*) FROM jobs WHERE lane = 'turn'),
            (SELECT count(*) FROM jobs WHERE lane = 'send'),
            greatest(0,
                coalesce(:now - (SELECT min(due_at) FROM jobs WHERE lane = 'turn'), 0),
                coalesce(:now - (SELECT min(due_at) FROM jobs WHERE lane = 'send'), 0)),
            (SELECT count(*) FROM dead_letters)"""
    )
    return Backlog(*row)


async def purge(db: Database, retention: float | None) -> None:
    """Delete what has outlived its time, in transactions too small to hold others up."""
    for table in TABLES:
        if not (life := table.life):
            continue
        seconds = min(life.seconds, retention) if retention and life.personal else life.seconds
        expired, more = f"{life.when} AND {life.column} < :now - :seconds", seconds < FOREVER
        while more:
            async with db.transaction() as tx:
                more = await _delete(tx, table, expired, seconds=seconds)


async def export(db: Database, names: set[str]) -> dict[str, list[dict[str, Any]]]:
    """What is stored of the person who has these ids, as JSON data, by table."""
    found: dict[str, dict[tuple[object, ...], Row]] = {t.name: {} for t in TABLES if t.exported}
    for table, condition, id in await _rows_of(db, names):
        if table.exported:
            sql = f"SELECT {table.key}, {table.exported} FROM {table.name} WHERE {condition}"
            for row in await db.read_large(f"{sql} ORDER BY {table.key}", id=id):
                key = tuple(row)[: table.key.count(",") + 1]
                found[table.name][key] = {c: _shown(c, row[c]) for c in table.exported.split(", ")}
    return {name: list(rows.values()) for name, rows in found.items()}


async def erase(tx: Session, names: set[str]) -> None:
    """Delete what is stored of the person who has these ids, and leave no copy."""
    for table, condition, id in await _rows_of(tx, names):
        while await _delete(tx, table, condition, id=id):
            pass
    tx.signal(ERASED)


async def _rows_of(db: Reader, names: set[str]) -> Iterator[tuple[TableSpec, str, str]]:
    """Each table that may hold the person's rows, with a condition on `:id`, and that id."""
    own = {each.id for name in names for each in await conversations.of_person(db, name)}
    return (
        (table, f"{column} = :id", id)
        for table in TABLES
        for column, ids in ((table.owner, own), (table.speaker, names))
        if column
        for id in sorted(ids)
    )


async def _delete(tx: Session, table: TableSpec, condition: str, **values: object) -> bool:
    """Delete a batch of rows with their dependents. Returns whether there may be more."""
    rows = await tx.execute_large(
        f"""DELETE FROM {table.name} WHERE ({table.key}) IN
            (SELECT {table.key} FROM {table.name} WHERE {condition} LIMIT {_BATCH})
        RETURNING {", ".join(each.of for each in table.dependents) or 1}""",
        **values,
    )
    for index, each in enumerate(table.dependents if rows else ()):
        # Always as many parameters, so that it is one statement to prepare.
        ids = {f"id{n}": rows[n % len(rows)][index] for n in range(_BATCH)}
        sql = f"DELETE FROM {each.table} WHERE {each.column} IN (:{', :'.join(ids)})"
        await tx.execute_large(sql, **ids)
    return len(rows) == _BATCH


def _shown(column: str, value: Any) -> Any:
    if value is not None and column in JSON_COLUMNS:
        return codec.load_plain(value)
    if value is not None and (column == "at" or column.endswith("_at")):
        return datetime.fromtimestamp(value, UTC).isoformat()
    return value
