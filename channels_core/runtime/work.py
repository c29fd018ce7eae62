"""A message's whole way through a worker: take, read, handle, commit.

It came in through `intake.py`, and its answer leaves through `delivery.py`.
"""

import logging
import random
import time
from dataclasses import replace
from functools import partial
from typing import assert_never

from channels_core import telemetry
from channels_core.errors import StoreUnavailable
from channels_core.events import Finished
from channels_core.history import BY_STAFF, Entry, ToolCall
from channels_core.messages import Actor, Echo, Message, Receipt
from channels_core.output import Followed, Output, Streamed, StreamOutput
from channels_core.runtime import (
    actions,
    answers,
    approvals,
    delivery,
    firing,
    forms,
    incoming,
    kept_files,
    media,
    referrals,
    turn,
)
from channels_core.runtime.composing import Composer
from channels_core.runtime.job import Job, Later
from channels_core.runtime.lane import HandBack
from channels_core.runtime.opting import Opting
from channels_core.runtime.outcome import Outcome, Wait, commit
from channels_core.runtime.runtime import Alert
from channels_core.runtime.silence import DRAGS_SECONDS
from channels_core.store import jobs, runs
from channels_core.store.inbox import Decided, Due, Handover, Late, Referred, Request

logger = logging.getLogger(__name__)

MOST_CRASHES = jobs.SUSPECT + 3
LONGEST_PAUSE = 30
KEPT_OVER_BUDGET = 10
"""How many messages over a person's budget still enter the history."""
_STREAMED = "streamed"


async def work(job: Job) -> tuple[Outcome, list[Alert]]:
    """Deal with what a job has taken."""
    received = await incoming.read(job)
    # Only a lone message for the agent may begin before its burst window has closed.
    if job.more or job.taken[1:] or not isinstance(received.meaning, incoming.ForAgent):
        await job.window.closed()
    else:
        job.window.guessed = True
    output = await _output(job, received.actor)
    try:
        outcome = await handle(job, received, output)
    finally:
        await output.finish_writes()
    return outcome, await commit(job, outcome, output)


async def handle(job: Job, received: incoming.Incoming, output: Output) -> Outcome:
    """Write the answer to `output`, and return what else is to be stored."""
    actor, heard = received.actor, received.heard
    match meaning := received.meaning:
        case incoming.ForAgent():
            return await turn.run(job, received, meaning, output)
        case ToolCall():
            await approvals.propose_call(job, actor, meaning, output)
            return Outcome(actor, counts=True)
        case answers.Verdict():
            return await _decide(job, received, meaning, output)
        case answers.WhichProposal(prompt):
            await approvals.ask_which(job, prompt, output)
            return Outcome(actor, heard, counts=True)
        case answers.Undecided(cards):
            await output.show_again(cards, actor.id)
            return Outcome(actor, heard, counts=True)
        case answers.BadAnswer(question, readings):
            await output.ask_again(question, readings)
            return Outcome(actor, heard, counts=True)
        case forms.NextField(question):
            await output.apply(question)
            return Outcome(actor, heard, counts=True)
        case forms.FormClosed(sentence):
            await output.say(sentence)
            return Outcome(actor, heard, counts=True)
        case incoming.Control(name):
            await output.say({"new": "new", "stop": "stopped"}[name])
            return Outcome(
                actor, heard, counts=True, repeats=received.repeats, forgets=received.forgets
            )
        case Opting():
            return await _opt(job, received, meaning, output)
        case Due():
            return await firing.fire(job, meaning, output)
        case incoming.ForStaff():
            handover = _handover(job, received)
            return Outcome(actor, heard, for_staff=handover, finished=Finished("paused"))
        case incoming.OverBudget():
            return await _over_budget(job, received, output)
        case incoming.Looping(begins):
            alerts = await _looping(job, output) if begins else []
            return Outcome(actor, repeats=received.repeats, alerts=alerts)
        case incoming.Passing():
            return Outcome(actor, admitted=False)
        case incoming.Stranger():
            return await _turn_away(job, received, output)
        case Decided() | Late():
            alerts = await actions.conclude(job, meaning, None, output)
            return Outcome(actor, admitted=False, alerts=alerts)
        case Referred():
            return await referrals.handle(job, meaning, output)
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
    status = {"channel": job.via, "status": "waiting" if outcome.wait else outcome.finished.status}
    telemetry.turns.record(time.monotonic() - started, status)
    for alert in alerts:
        await runtime.alert(alert)
    if outcome.turn:
        await runtime.notify(job.config.hooks.after_turn, outcome.turn)


async def _work_or_set_aside(job: Job) -> tuple[Outcome, list[Alert]]:
    reason = f"It crashed its process {job.lease.crashes} times."
    if job.conversation.chat and not job.channel:
        reason = "Its tenant no longer has the account."
    elif job.lease.crashes < MOST_CRASHES:
        try:
            return await work(job)
        except (jobs.LeaseLost, StoreUnavailable, HandBack):
            raise
        except Later as later:
            if job.waited < job.config.bounds.wait_seconds:
                return await _postpone(job, later)
            reason = f"It waited {job.waited / 60:.0f} minutes. {later}"
        except Exception as error:
            logger.exception("Setting work aside in conversation %s", job.conversation.id)
            reason = f"Handling it raised {type(error).__name__}; the log has the details."
    output = await _output(job, job.sender)
    if due := job.due:
        outcome = await firing.failed(job, due, reason)
        return outcome, await commit(job, outcome, output)
    if isinstance(job.taken[0].work, Message | Request | Decided):
        await output.say("failed")
    finished = Finished("failed", output.texts("failed"))
    outcome = Outcome(job.sender, admitted=False, set_aside=reason, finished=finished)
    return outcome, await commit(job, outcome, output)


async def _postpone(job: Job, later: Later) -> tuple[Outcome, list[Alert]]:
    output = await _output(job, job.sender)
    drags, alerts = job.waited + (later.after or 0) >= DRAGS_SECONDS, []
    if drags and not job.told:
        await output.aside("delayed")
    id, reason = job.conversation.id, str(later)
    if drags and later.cause == "model":
        alerts.append(Alert("model", id, reason, lasting="down"))
    elif drags and later.cause == "tool":
        alerts.append(Alert("no_worker", id, reason, lasting=reason))
    pause = min(1 + job.waited / 3, LONGEST_PAUSE) * random.uniform(0.5, 1)
    wait = Wait(later.cause, max(pause, min(later.after or 0, 10 * LONGEST_PAUSE)), told=drags)
    outcome = Outcome(job.sender, admitted=False, wait=wait, alerts=alerts)
    return outcome, await commit(job, outcome, output)


async def _output(job: Job, actor: Actor) -> Output:
    work, texts = job.taken[0].work, job.texts(actor)
    if isinstance(work, Decided | Late):
        referrals.owe(job, output := Composer(job.runtime, job.channel, texts).output())
        return output
    # These may send a billed template to reach the person. A request's ending isn't worth one.
    if isinstance(work, Due) or (isinstance(work, Referred) and not work.ended):
        return Composer(job.runtime, job.channel, texts).output()
    if job.channel:
        remember = partial(job.journal.remember, _STREAMED)
        return job.reply(job.channel, texts, Streamed(job.journal.recall(_STREAMED, str), remember))
    if request := job.request:
        stored = await runs.length(job.db, request.run)
        return StreamOutput(texts, Followed(job.db, job.lease, request, stored, job.told))
    return StreamOutput(texts)


async def _decide(
    job: Job, received: incoming.Incoming, verdict: answers.Verdict, output: Output
) -> Outcome:
    """A verdict that decides something is free. Any other is a turn like the rest."""
    if (alerts := await approvals.decide(job, received.actor, verdict, output)) is not None:
        return Outcome(received.actor, received.heard, alerts=alerts)
    if await incoming.turns_over(job) < 0:
        return Outcome(received.actor, received.heard, counts=True)
    output.withdraw()
    return await _over_budget(job, received, output)


async def _opt(job: Job, received: incoming.Incoming, opts: Opting, output: Output) -> Outcome:
    """An opt-out holds even for a stranger, and while staff have the chat, who are then told."""
    admitted = bool(received.heard)
    if opts.changes:
        await (output.say if admitted else output.aside)("opted_out" if opts.out else "opted_in")
    return Outcome(
        received.actor,
        received.heard,
        admitted=admitted,
        counts=True,
        opts_out=opts.out if opts.changes else None,
        for_staff=_handover(job, received) if admitted and job.conversation.paused else None,
    )


async def _turn_away(job: Job, received: incoming.Incoming, output: Output) -> Outcome:
    if job.conversation.group or job.conversation.paused:
        return Outcome(received.actor, admitted=False)
    if await incoming.turns_over(job) >= 0:
        return replace(await _over_budget(job, received, output), admitted=False)
    await output.aside("not_allowed")
    return Outcome(received.actor, admitted=False, counts=True)


async def _over_budget(job: Job, received: incoming.Incoming, output: Output) -> Outcome:
    """The person and the operator are told once. Only the next few messages are kept."""
    over, alerts = await incoming.turns_over(job), []
    if over == 0:
        await (output.say if received.heard else output.aside)("over_budget")
        reason = f"One person has had {job.config.bounds.turns_per_hour} turns within an hour."
        alerts.append(Alert("over_budget", job.conversation.id, reason))
    heard = received.heard if over < KEPT_OVER_BUDGET else ()
    return Outcome(received.actor, heard, counts=True, alerts=alerts)


async def _looping(job: Job, output: Output) -> list[Alert]:
    await output.aside("repeating")
    reason = "It keeps sending the same text, as an auto-reply does, and is no longer answered."
    return [Alert("loop", job.conversation.id, reason)]


def _handover(job: Job, received: incoming.Incoming) -> Handover:
    said = "\n".join(entry.content for entry in received.heard)
    brought = (each for message in job.messages for each in kept_files.brought(job, message))
    files = job.request.attachments if job.request else tuple(brought)
    return Handover(job.conversation.id, received.actor, message=said, attachments=files)


async def _tell_staff(job: Job, handover: Handover) -> None:
    if not (hooks := job.config.hooks.on_handoff):
        logger.warning("Conversation %s waits for staff", handover.conversation)
    if hooks or job.config.keep_files:
        files = await media.fetch(job, handover.attachments, handover.actor)
        handover = replace(handover, attachments=files)
    for hook in hooks:
        await job.runtime.call_hook(hook, handover)
