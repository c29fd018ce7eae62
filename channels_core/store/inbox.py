"""Work that waits for a turn, and the journal of the turn that is under way."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from channels_core.catalog import Capabilities
from channels_core.history import ToolCall
from channels_core.messages import Actor, Attachment, Deleted, Echo, Message, Receipt
from channels_core.store import attachments, codec, conversations, jobs
from channels_core.store.conversations import Conversation
from channels_core.store.database import LARGE, Database, Reader, Session

BURST_MESSAGES = 50

Actions = Literal["ask", "refer", "off"]
"""Whether a caller is asked about an action, someone else is, or none is on offer."""


@dataclass(frozen=True, slots=True)
class ClientTool:
    """A tool that the caller runs. A call to it ends the run."""

    name: str
    description: str
    schema: dict[str, Any]


@dataclass(frozen=True, slots=True)
class Request:
    """A message from a web client, or from the app's own code."""

    run: str
    actor: Actor
    text: str = ""
    capabilities: Capabilities | None = None
    attachments: tuple[Attachment, ...] = ()
    decisions: Mapping[str, bool] = field(default_factory=dict)
    tools: tuple[ClientTool, ...] = ()
    results: Mapping[str, str] = field(default_factory=dict)
    """What the caller's tools returned, by call id."""
    stream: bool = True
    key: str | None = None
    """What the client calls the run, until it has learnt the run's id."""
    previews: bool = False
    again: bool = False
    """Whether the message is an earlier one, to be answered anew."""
    values: Mapping[str, Any] | None = None
    """The open form's, all at once."""
    actions: Actions = "ask"
    """Nothing that a caller writes is a verdict, unless they are asked."""
    call: ToolCall | None = None
    """An action to propose, in place of a message. With `decisions`, the one that they decide."""
    seen: tuple[str, ...] | None = None
    """The proposals whose cards the client has just above the message. None if it doesn't say."""


@dataclass(frozen=True, slots=True)
class Decided:
    """A proposal was decided outside its conversation, which has yet to see the outcome."""

    proposal: str


@dataclass(frozen=True, slots=True)
class Referred:
    """A proposal is another person's to decide. It has `arrived` once it is in their inbox."""

    proposal: str
    arrived: bool = False
    ended: bool = False
    """Whether this is the news that it is no longer open."""


@dataclass(frozen=True, slots=True)
class Handover:
    """For staff: the bot was paused, or the person wrote while it was."""

    conversation: str
    actor: Actor
    reason: str = ""
    message: str | None = None
    """What the person wrote. None when the pause begins."""
    attachments: tuple[Attachment, ...] = ()


@dataclass(frozen=True, slots=True)
class Late:
    """An action whose outcome was reported as unknown has ended after all."""

    proposal: str
    conclusion: str
    """As JSON."""


@dataclass(frozen=True, slots=True)
class Due:
    """A timer's time has come."""

    timer: int
    wakes: bool
    """Whether it needs the agent."""


Work = Message | Request | Receipt | Echo | Deleted | Decided | Late | Handover | Due | Referred
Cause = Literal["", "cap", "model", "memory", "tool"]
"""What work is waiting for."""


@dataclass(frozen=True, slots=True)
class Waiting:
    """A row of the inbox."""

    id: int
    work: Work
    author: str
    stopped: bool
    trace: str | None
    at: float
    waits_for: Cause = ""
    due_in: float = 0
    """Seconds until it is tried again."""
    waited: float = 0
    told: bool = False
    """Whether the person has heard that it is delayed."""
    age: float = 0
    """Seconds since it came."""


@dataclass(frozen=True, slots=True)
class Inbox:
    """A conversation with its oldest work, and what an interrupted attempt at that finished."""

    conversation: Conversation
    waiting: list[Waiting]
    journals: dict[int, dict[str, bytes]]
    """The steps of each piece of work, by the id of its first row."""


async def add(
    tx: Session,
    conversation: Conversation,
    work: Work,
    *,
    trace: str | None = None,
    quiet: float = 0,
    most: float = 0,
    early: bool = False,
    take: bool = False,
) -> jobs.Taken[Inbox] | None:
    """Queue work for a turn, as `jobs.want_turn` times it. With `take`, the caller may get the job.

    The caller has locked the conversation, so ids are in the order of commits.
    """
    work = await _keeping_files(tx, conversation.id, work)
    body, author = codec.dump_tagged(work), _author(work)
    work = codec.load_tagged(body, Work)  # A row that can't be read would block its chat for good.
    ((id, at),) = await tx.execute(
        """INSERT INTO inbox (conversation, author, speaker, body, trace, at)
        VALUES (:conversation, :author, :speaker, :body, :trace, :now) RETURNING id, at""",
        conversation=conversation.id,
        author=author,
        speaker=_speaker(conversation, work) if conversation.group else None,
        body=body,
        trace=trace,
    )
    # A job lasts as long as there is work, so a new one has only this.
    lease = await jobs.want_turn(
        tx, conversation.id, quiet=quiet, most=most, early=early, take=take
    )
    if lease:
        return lease, Inbox(conversation, [Waiting(id, work, author, False, trace, at)], {})
    return None


async def read(db: Database, conversation: str) -> Inbox | None:
    """The oldest work: as much as one turn could take, and one more."""
    rows = await db.execute(
        f"""SELECT i.id, body, author, stopped, trace, at, waits_for, due_at - :now,
            coalesce(:now - waiting_since, 0), told, :now - at, {conversations.COLUMNS},
            EXISTS (SELECT 1 FROM journal WHERE conversation = :id) AS resumed
        FROM inbox i JOIN conversations c ON c.id = i.conversation
        WHERE i.conversation = :id ORDER BY i.id LIMIT {BURST_MESSAGES + 1}""",
        id=conversation,
    )
    if not rows:
        return None
    waiting = [Waiting(row[0], codec.load_tagged(row[1], Work), *row[2:11]) for row in rows]
    journals: dict[int, dict[str, bytes]] = {}
    steps = "SELECT work, step, body FROM journal WHERE conversation = :id"
    for work, step, body in (
        await db.read_large(steps, id=conversation) if rows[0]["resumed"] else ()
    ):
        journals.setdefault(work, {})[step] = body
    return Inbox(conversations.from_row(rows[0]), waiting, journals)


async def postpone(
    tx: Session, taken: Iterable[Waiting], cause: Cause, seconds: float, *, waited: float
) -> None:
    """Leave work where it is, to be tried again in `seconds`."""
    await tx.execute_many(
        """UPDATE inbox SET waits_for = :cause, due_at = :now + :seconds,
        waiting_since = coalesce(waiting_since, :now - :waited) WHERE id = :id""",
        [{"id": each.id, "cause": cause, "seconds": seconds, "waited": waited} for each in taken],
    )


async def note_told(tx: Session, taken: Iterable[Waiting]) -> None:
    """The person has heard that this work is delayed."""
    sql = "UPDATE inbox SET told = TRUE WHERE id = :id"
    await tx.execute_many(sql, [{"id": each.id} for each in taken])


async def everything(db: Reader, conversation: str) -> list[Work]:
    """All the work that waits or is under way."""
    sql = "SELECT body FROM inbox WHERE conversation = :id ORDER BY id"
    return [codec.load_tagged(body, Work) for (body,) in await db.execute(sql, id=conversation)]


async def remove(tx: Session, done: Iterable[Waiting]) -> None:
    """Take finished work out."""
    await tx.execute_many("DELETE FROM inbox WHERE id = :id", [{"id": each.id} for each in done])


async def stop(tx: Session, conversation: str, author: str) -> None:
    """Interrupt what a sender, or a run, has asked for so far."""
    await tx.execute(
        "UPDATE inbox SET stopped = TRUE WHERE conversation = :conversation AND author = :author",
        conversation=conversation,
        author=author,
    )
    tx.signal("stop")


async def stopped(db: Reader) -> list[tuple[str, int]]:
    """The conversation and id of each row that was told to stop."""
    rows = await db.execute("SELECT conversation, id FROM inbox WHERE stopped")
    return [(conversation, id) for conversation, id in rows]


async def record(tx: Session, conversation: str, work: int, steps: Mapping[str, bytes]) -> None:
    """Add steps to the journal."""
    for step, body in steps.items():
        await (tx.execute_large if len(body) > LARGE else tx.execute)(
            """INSERT INTO journal (conversation, work, step, body)
            VALUES (:conversation, :work, :step, :body)
            ON CONFLICT (conversation, work, step) DO UPDATE SET body = excluded.body""",
            conversation=conversation,
            work=work,
            step=step,
            body=body,
        )


async def clear_journal(tx: Session, conversation: str, work: int) -> None:
    """Forget the steps of work that has ended."""
    sql = "DELETE FROM journal WHERE conversation = :id AND work = :work"
    await tx.execute_large(sql, id=conversation, work=work)


async def _keeping_files(tx: Session, conversation: str, work: Work) -> Work:
    """The work as the inbox holds it: with the ids of a run's files in place of their data."""
    if not (isinstance(work, Request) and work.attachments):
        return work
    labels = []
    for each in work.attachments:
        if each.data:
            each = replace(each, id=attachments.new_id(), size=len(each.data))
            await attachments.keep(tx, conversation, each)
        labels.append(each.label)
    return replace(work, attachments=tuple(labels))


def _speaker(group: Conversation, work: Work) -> str | None:
    if isinstance(work, Message):
        return group.member(work.sender.id)
    return work.actor.id if isinstance(work, Handover) else None


def _author(work: Work) -> str:
    match work:
        case Message():
            return work.sender.id
        case Request():
            return work.run
        case _:
            return ""
