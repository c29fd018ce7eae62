"""The members of a group who have talked to the bot: who each is to the app, and their budget."""

from channels_core.messages import Actor
from channels_core.store.conversations import COUNT_TURN, OF_TENANT, TURNS
from channels_core.store.database import Reader, Session


async def note(tx: Session, conversation: str, sender: Actor, actor: str, *, counts: bool) -> None:
    """`sender` is who the platform says that they are, and `actor` who the app says."""
    number = sender.phone and f"{sender.id.partition(':')[0]}:{sender.phone}"
    values = {"conversation": conversation, "speaker": sender.id}
    await tx.execute(
        """INSERT INTO speakers (conversation, speaker, number, actor, at)
        VALUES (:conversation, :speaker, :number, :actor, :now)
        ON CONFLICT (conversation, speaker) DO UPDATE
        SET actor = :actor, number = coalesce(:number, speakers.number), at = :now""",
        number=number,
        actor=actor,
        **values,
    )
    if counts:
        row = "conversation = :conversation AND speaker = :speaker"
        await tx.execute(f"UPDATE speakers SET {COUNT_TURN} WHERE {row}", **values)


async def turns(db: Reader, conversation: str, speaker: str) -> int:
    """In the current hour."""
    sql = f"SELECT {TURNS} FROM speakers WHERE conversation = :id AND speaker = :speaker"
    return next((row[0] for row in await db.execute(sql, id=conversation, speaker=speaker)), 0)


async def names(db: Reader, tenant: str | None, name: str) -> set[str]:
    """The other ids of whoever has this one."""
    rows = await db.execute(
        f"""SELECT speaker, actor FROM speakers
        WHERE (speaker = :name OR actor = :name OR number = :name) AND {OF_TENANT} = :tenant""",
        tenant=tenant or "",
        name=name,
    )
    return {each for row in rows for each in row}
