"""The numbered events of each run, so that a client can follow it from any process."""

from collections.abc import Sequence
from dataclasses import replace

from channels_core.events import Event, FileSent, Finished
from channels_core.store import attachments, codec
from channels_core.store.database import Database, Reader, Session

PAGE = 500


async def add(tx: Session, run: str, conversation: str, actor: str) -> bool:
    """False if the run exists."""
    sql = """INSERT INTO runs (id, conversation, actor) VALUES (:run, :conversation, :actor)
        ON CONFLICT DO NOTHING RETURNING 1"""
    return bool(await tx.execute(sql, run=run, conversation=conversation, actor=actor))


async def conversation_of(db: Reader, run: str, actor: str) -> str | None:
    """None if the run is someone else's."""
    if not run.isalnum():
        return None
    sql = "SELECT conversation FROM runs WHERE id = :run AND actor = :actor"
    return next((row[0] for row in await db.execute(sql, run=run, actor=actor)), None)


async def length(db: Reader, run: str) -> int:
    """How many events it has."""
    sql = "SELECT coalesce(max(number), 0) FROM frames WHERE run = :run"
    return int((await db.execute(sql, run=run))[0][0])


async def append(tx: Session, run: str, after: int, events: Sequence[Event]) -> None:
    """Store events, numbered from `after` + 1, and wake those who follow the run.

    The caller keeps their files.
    """
    for number, event in enumerate(events, after + 1):
        await tx.execute(
            """INSERT INTO frames (run, number, body) VALUES (:run, :number, :body)
            ON CONFLICT DO NOTHING""",
            run=run,
            number=number,
            body=codec.dump_tagged(_holding(event, b"-")),
        )
    if isinstance(events[-1], Finished):
        await tx.execute("UPDATE runs SET at = :now WHERE id = :run", run=run)
    tx.signal(run)


async def read(db: Database, run: str, after: int) -> list[tuple[int, Event]]:
    """Up to a page of events, each with its number."""
    rows = await db.execute(
        f"""SELECT number, body FROM frames WHERE run = :run AND number > :after
        ORDER BY number LIMIT {PAGE}""",
        run=run,
        after=after,
    )
    events = []
    for number, body in rows:
        if isinstance(event := codec.load_tagged(body, Event), FileSent):
            if not (data := await _data(db, run, number, event.file.id)):
                continue
            event = _holding(event, data)
        events.append((number, event))
    return events


async def is_over(db: Reader, run: str) -> bool:
    """Whether it has ended, or is gone."""
    return not await db.execute("SELECT 1 FROM runs WHERE id = :run AND at IS NULL", run=run)


async def _data(db: Database, run: str, number: int, id: str) -> bytes | None:
    if id:
        return kept.data if (kept := await attachments.read(db, id)) else None
    # An event from before files were kept holds its own bytes.
    sql = "SELECT data FROM frames WHERE run = :run AND number = :number"
    return next((data for (data,) in await db.read_large(sql, run=run, number=number)), None)


def _holding(event: Event, data: bytes) -> Event:
    return FileSent(replace(event.file, data=data)) if isinstance(event, FileSent) else event
