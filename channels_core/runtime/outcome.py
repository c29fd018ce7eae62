"""What came of a piece of work, and the one commit that stores it with its answer."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace

from channels_core import telemetry
from channels_core.agents import Turn
from channels_core.config import Config
from channels_core.events import Finished
from channels_core.history import BY_STAFF, Entry
from channels_core.messages import Actor
from channels_core.output import Output
from channels_core.runtime import metering
from channels_core.runtime.job import Job
from channels_core.runtime.runtime import Alert
from channels_core.store import (
    Session,
    conversations,
    dead_letters,
    handoffs,
    history,
    inbox,
    jobs,
    opt_outs,
    proposals,
    speakers,
    timers,
    usage,
)
from channels_core.store.conversations import Repeats
from channels_core.store.inbox import Cause, Handover, Request
from channels_core.store.outbox import Head
from channels_core.store.timers import Ending, Timer

_DONE = Finished()


@dataclass(frozen=True, slots=True)
class Wait:
    """The work stays in the inbox, with its journal, and is tried again in `seconds`."""

    cause: Cause
    seconds: float
    told: bool


@dataclass(frozen=True, slots=True)
class Outcome:
    """What is to be stored besides the answer, which is in the `Output`."""

    actor: Actor
    heard: Sequence[Entry] = ()
    """What enters the history ahead of the answer."""
    _: KW_ONLY
    admitted: bool = True
    """Whether `actor` is who the app says wrote it, which the conversation then remembers."""
    counts: bool = False
    """Whether it counts against the person's budget."""
    repeats: Repeats | None = None
    by_agent: bool = False
    """Whether the answer is withheld if staff have taken over meanwhile."""
    by_staff: bool = False
    about: str | None = None
    """Another person, whose request this shows, and with whom it is erased."""
    forgets: bool = False
    """Whether the agent starts afresh after this."""
    for_staff: Handover | None = None
    ending: Ending | None = None
    """What becomes of the timer that this answers."""
    opts_out: bool | None = None
    """False takes an opt-out back."""
    set_aside: str | None = None
    """Why the work becomes a dead letter."""
    wait: Wait | None = None
    finished: Finished = _DONE
    alerts: Sequence[Alert] = ()
    turn: Turn | None = None
    """What the agent was given, for the `after_turn` hooks."""


async def commit(job: Job, outcome: Outcome, output: Output) -> list[Alert]:
    """End a job: its work leaves the inbox as its history and answer are stored, or not at all.

    Returns what the operator should be told.
    """
    id, lanes = job.conversation.id, job.runtime.lanes
    written = max((each.sent_at.timestamp() for each in job.messages), default=0)
    await output.close()
    record = metering.record_of(
        job,
        turn=outcome.by_agent,
        status=outcome.finished.status,
        for_staff=bool(outcome.for_staff),
        spoke=output.spoke,
    )

    async def store(tx: Session) -> tuple[jobs.Taken[Head] | None, list[Alert]]:
        if outcome.ending or output.orders or outcome.opts_out is not None:
            await _store_timers(tx, job, outcome, output)
        take = bool(lanes and lanes.sends.accepts and not job.due)  # Replies go first.
        sending = await write(
            tx, job.config, id, outcome, output, written, run=job.request, take=take
        )
        await jobs.release(tx, job.lease, again_in=0 if job.more or outcome.wait else None)
        if record:
            await usage.add(tx, job.conversation, record)
        if wait := outcome.wait:
            await job.journal.clear_used(tx)
            await inbox.postpone(tx, job.taken, wait.cause, wait.seconds, waited=job.waited)
            if wait.told:
                await inbox.note_told(tx, job.taken)
        else:
            await inbox.remove(tx, job.taken)
            if job.journal.steps or (job.request and job.request.attachments):
                await inbox.clear_journal(tx, id, job.taken[0].id)
        if job.conversation.group and outcome.admitted:
            await speakers.note(tx, id, job.sender, outcome.actor.id, counts=outcome.counts)
        alerts, speaker = list(outcome.alerts), job.conversation.speaker(outcome.actor.id)
        if reason := outcome.set_aside:
            for each in job.taken:
                letter = await dead_letters.add(tx, id, each.work, reason, speaker)
                alerts.append(Alert("dead_letter", id, reason, letter))
        return sending, alerts

    sending, alerts = await job.db.insist(store)
    if record:
        metering.measure(job, record)
    if sending and lanes:
        lanes.sends.start(*sending)
    return alerts


async def _store_timers(tx: Session, job: Job, outcome: Outcome, output: Output) -> None:
    """End the timer that was due, set those of the tools, and carry an opt-out out."""
    if not (known := await conversations.get(tx, job.conversation.id, lock=True)):
        raise jobs.LeaseLost
    if outcome.ending and not await timers.end(tx, outcome.ending):
        output.retract()
    for order in output.orders:
        if isinstance(order, Timer):
            speaker = known.speaker(outcome.actor.id)
            await timers.add(tx, known, order, since=job.taken[-1].at, speaker=speaker)
        else:
            await timers.withdraw(tx, known, order.withdraws)
    if outcome.opts_out:
        await timers.opt_out(tx, known, "all")
    elif outcome.opts_out is not None:
        await opt_outs.lift(tx, known, "all")


async def write(
    tx: Session,
    config: Config,
    conversation: str,
    outcome: Outcome,
    output: Output,
    written: float = 0,
    *,
    run: Request | None = None,
    take: bool = False,
) -> jobs.Taken[Head] | None:
    """Store an outcome and its closed output. Everything that is said goes through here.

    `written` is when the message that led to it was sent, by the platform's clock.
    """
    size = history.size_of(outcome.heard) + history.size_of(output.entries)
    # This locks the conversation, which every writer does before it touches the jobs.
    now, position = await conversations.advance(
        tx, conversation, size, counts=outcome.counts, repeats=outcome.repeats
    )
    if now.paused and outcome.by_agent:
        output.withdraw()
    speaker = outcome.about or now.speaker(outcome.actor.id)
    said = [_by_staff(entry) if outcome.by_staff else entry for entry in output.entries]
    if said and (prompt := output.prompt).asks:
        said[-1] = replace(said[-1], prompt=replace(prompt, actor=outcome.actor.id, after=written))
    entries = (*outcome.heard, *said)
    if run and entries:
        entries = (replace(entries[0], run=run.run, key=run.key), *entries[1:])
    await history.add(tx, now.id, position, entries, speaker=speaker)
    if outcome.forgets:
        await history.restart(tx, now.id)
    if outcome.admitted:
        actor = None if now.group else outcome.actor
        await conversations.identify(tx, now, actor, output.texts.language)
    for proposal in output.proposals.values():
        for replaced in await proposals.add(tx, proposal):
            if replaced.asked:
                await inbox.add(tx, now, inbox.Referred(replaced.id, ended=True))
        if proposal.asked:
            await inbox.add(tx, now, inbox.Referred(proposal.id), trace=telemetry.current_trace())
    if output.handoff or (outcome.by_staff and now.paused):
        await conversations.pause(tx, now.id, config.bounds.handoff_seconds)
    if outcome.by_staff:
        output.parts = [replace(part, by_staff=True) for part in output.parts]
        await usage.add(tx, now, usage.Record(staff=True))
    if by_staff := any(entry.role == "staff" for entry in entries):
        await timers.drop_follow_ups(tx, now.id)
    paused = output.handoff and Handover(now.id, outcome.actor, output.handoff.reason)
    if handover := paused or outcome.for_staff:
        await inbox.add(tx, now, handover, trace=telemetry.current_trace())
        await handoffs.wait(tx, now.id, handover.reason if paused else None)
    elif by_staff:
        await usage.staff_answered(tx, now)
    finished = None if outcome.wait else outcome.finished
    return await output.store(tx, now, finished, speaker=speaker, take=take)


def _by_staff(entry: Entry) -> Entry:
    return replace(entry, role="staff", note=f"{BY_STAFF} {entry.note}".strip())
