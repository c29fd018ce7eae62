"""What is remembered of each actor. A fact takes one of a fixed number of slots."""

from channels_core.errors import BadRequest
from channels_core.store import codec
from channels_core.store.database import ERASED, Reader, Session

MOST = 50
LONGEST_TOPIC = 60
LONGEST_FACT = 300

_THEIRS = "tenant = :tenant AND actor = :actor"


async def of(db: Reader, tenant: str | None, actor: str) -> dict[str, str]:
    """Each fact by its topic, in an order that stays the same."""
    sql = f"SELECT topic, body FROM facts WHERE {_THEIRS} ORDER BY slot"
    rows = await db.execute(sql, tenant=tenant or "", actor=actor)
    return {topic: codec.load(body, str) for topic, body in rows}


async def put(tx: Session, tenant: str | None, actor: str, topic: str, fact: str) -> None:
    """Keep a fact, in place of any on its topic. Raises BadRequest past a limit."""
    if not (isinstance(topic, str) and isinstance(fact, str)):
        raise BadRequest("A topic and a fact are text.")
    topic, fact = _topic(topic), fact.strip()
    if not (0 < len(topic) <= LONGEST_TOPIC and topic.isprintable()):
        raise BadRequest(f"A topic has 1 to {LONGEST_TOPIC} printable characters.")
    if not 0 < len(fact) <= LONGEST_FACT:
        raise BadRequest(f"A fact has 1 to {LONGEST_FACT} characters.")
    values = {"tenant": tenant or "", "actor": actor, "topic": topic, "body": codec.dump(fact)}
    correct = f"""UPDATE facts SET body = :body, at = :now
        WHERE {_THEIRS} AND topic = :topic RETURNING 1"""
    add = """INSERT INTO facts (tenant, actor, slot, topic, body, at)
        VALUES (:tenant, :actor, :slot, :topic, :body, :now) ON CONFLICT DO NOTHING RETURNING 1"""
    # Another conversation of theirs may take the slot, or the topic, first.
    while not await tx.execute(correct, **values):
        rows = await tx.execute(f"SELECT slot FROM facts WHERE {_THEIRS}", **values)
        if not (free := set(range(MOST)) - {slot for (slot,) in rows}):
            raise BadRequest(f"There are {MOST} facts, which is the limit. Forget one first.")
        if await tx.execute(add, slot=min(free), **values):
            return


async def remove(tx: Session, tenant: str | None, actor: str, topic: str | None) -> bool:
    """Delete the fact on a topic, or else all. False if there was none."""
    if topic is not None and not _topic(topic).isprintable():
        return False
    rows = await tx.execute(
        f"DELETE FROM facts WHERE {_THEIRS} AND topic = coalesce(:topic, topic) RETURNING 1",
        tenant=tenant or "",
        actor=actor,
        topic=topic and _topic(topic),
    )
    if rows:
        tx.signal(ERASED)
    return bool(rows)


def _topic(topic: str) -> str:
    """A model writes "Shoe size" one day and "shoe_size" the next."""
    return " ".join(topic.replace("_", " ").casefold().split())
