"""A message's whole way through a worker: take, read, handle, commit.

It came in through `intake.py`, and its answer leaves through `delivery.py`.
"""

import logging
import time
from dataclasses import replace
from typing import assert_never

from channels_core import telemetry
from channels_core.errors import StoreUnavailable
from channels_core.events import Finished
from channels_core.history import BY_STAFF, Entry
from channels_core.messages import Actor, Echo, Receipt
from channels_core.output import ChannelOutput, Followed, Output, StreamOutput
from channels_core.runtime import answers, approvals, delivery, incoming, media, turn
from channels_core.runtime.job import Job
from channels_core.runtime.outcome import Outcome, commit
from channels_core.runtime.runtime import Alert
from channels_core.store import jobs, runs
from channels_core.store.inbox import Decided, Handover

logger = logging.getLogger(__name__)

MOST_CRASHES = jobs.SUSPECT + 3


async def work(job: Job) -> tuple[Outcome, list[Alert]]:
    """Deal with what a job has taken."""
    received = await incoming.read(job)
    output = await _output(job, received.actor)
    try:
        outcome = await handle(job, received, output)
    finally:
        await output.settle()
    return outcome, await commit(job, outcome, output)


async def handle(job: Job, received: incoming.Incoming, output: Output) -> Outcome:
    """Write the answer to `output`, and return what else is to be stored."""
    actor, heard = received.actor, received.heard
    match meaning := received.meaning:
        case incoming.ForAgent():
            return await turn.run(job, received, meaning, output)
        case answers.Verdict():
            alerts = await approvals.decide(job, actor, meaning, output)
            return Outcome(actor, heard, alerts=alerts)
        case answers.WhichProposal(prompt):
            await approvals.ask_which(job, prompt, output)
            return Outcome(actor, heard, counts=True)
        case answers.Undecided(cards):
            await output.show_again(cards)
            return Outcome(actor, heard, counts=True)
        case answers.BadAnswer(question, readings):
            await output.ask_again(question, readings)
            return Outcome(actor, heard, counts=True)
        case incoming.Control(name):
            await output.say("new" if name == "new" else "stopped")
            return Outcome(
                actor, heard, counts=True, repeats=received.repeats, forgets=name == "new"
            )
        case incoming.ForStaff():
            handover = _handover(job, received)
            return Outcome(actor, heard, for_staff=handover, finished=Finished("paused"))
        case incoming.OverBudget():
            return Outcome(actor, heard, counts=True, alerts=await _over_budget(job, output))
        case incoming.Looping(begins):
            alerts = await _looping(job, output) if begins else []
            return Outcome(actor, repeats=received.repeats, alerts=alerts)
        case incoming.Passing():
            return Outcome(actor, admitted=False)
        case incoming.Stranger():
            return await _turn_away(job, actor, output)
        case Decided(proposal):
            alerts = await approvals.conclude(job, None, proposal, output)
            return Outcome(actor, admitted=False, alerts=alerts)
        case Receipt():
            return Outcome(actor, admitted=False, alerts=await delivery.failed_late(job, meaning))
        case Echo():
            return Outcome(actor, [Entry("staff", meaning.text, BY_STAFF)], admitted=False)
        case Handover():
            await _tell_staff(job, meaning)
            return Outcome(actor, admitted=False)
        case _:
            assert_never(meaning)


async def run(job: Job) -> None:
    """`work`, with what surrounds it: a trace, a dead letter if it can't be done, and hooks."""
    runtime, started = job.runtime, time.monotonic()
    with telemetry.span("turn", job.taken[0].trace, conversation=job.conversation.id):
        outcome, alerts = await _work_or_set_aside(job)
    status = {"channel": job.via, "status": outcome.finished.status}
    telemetry.turns.record(time.monotonic() - started, status)
    for alert in alerts:
        await runtime.alert(alert)
    if outcome.turn:
        await runtime.notify(job.config.hooks.after_turn, outcome.turn)


async def _work_or_set_aside(job: Job) -> tuple[Outcome, list[Alert]]:
    reason = f"It crashed its process {job.lease.crashes} times."
    if job.lease.crashes < MOST_CRASHES:
        try:
            return await work(job)
        except (jobs.LeaseLost, StoreUnavailable):
            raise
        except Exception as error:
            logger.exception("Setting work aside in conversation %s", job.conversation.id)
            reason = f"Handling it raised {type(error).__name__}; the log has the details."
    output = await _output(job, job.sender)
    if job.messages or job.request:
        await output.say("failed")
    finished = Finished("failed", output.texts("failed"))
    outcome = Outcome(job.sender, admitted=False, set_aside=reason, finished=finished)
    return outcome, await commit(job, outcome, output)


async def _output(job: Job, actor: Actor) -> Output:
    config, texts = job.config, job.texts(actor)
    if job.channel:
        last = job.messages[-1] if job.messages else None
        background = job.runtime.background
        return ChannelOutput(job.channel, config.renderers, background, texts, answers=last)
    if request := job.request:
        stored = await runs.length(job.db, request.run)
        return StreamOutput(texts, Followed(job.db, job.lease, request, stored))
    return StreamOutput(texts)


async def _turn_away(job: Job, actor: Actor, output: Output) -> Outcome:
    # In a group, strangers could otherwise use up the members' budget.
    if job.conversation.group or job.conversation.paused:
        return Outcome(actor, admitted=False)
    if job.conversation.turns < job.config.bounds.turns_per_hour:
        await output.aside("not_allowed")
    return Outcome(actor, admitted=False, counts=True, alerts=await _over_budget(job, output))


async def _over_budget(job: Job, output: Output) -> list[Alert]:
    """The person and the operator are told once, at the first turn too many."""
    if (turns := job.conversation.turns) != job.config.bounds.turns_per_hour:
        return []
    await output.aside("over_budget")
    reason = f"The chat has had {turns} turns within an hour."
    return [Alert("over_budget", job.conversation.id, reason)]


async def _looping(job: Job, output: Output) -> list[Alert]:
    await output.aside("repeating")
    reason = "It keeps sending the same text, as an auto-reply does, and is no longer answered."
    return [Alert("loop", job.conversation.id, reason)]


def _handover(job: Job, received: incoming.Incoming) -> Handover:
    said = "\n".join(entry.content for entry in received.heard)
    sources = [job.request] if job.request else job.messages
    files = tuple(each for source in sources for each in source.attachments)
    return Handover(job.conversation.id, received.actor, message=said, attachments=files)


async def _tell_staff(job: Job, handover: Handover) -> None:
    if not (hooks := job.config.hooks.on_handoff):
        logger.warning("Conversation %s waits for staff", handover.conversation)
        return
    handover = replace(handover, attachments=await media.fetch(job, handover.attachments))
    for hook in hooks:
        await job.runtime.call_hook(hook, handover)
