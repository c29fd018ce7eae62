"""A timer whose turn has come: its message goes, its agent runs, or it is stopped."""

import re
from dataclasses import replace

from channels_core.accounts import feature
from channels_core.channel import Reopens
from channels_core.history import Entry
from channels_core.messages import Actor
from channels_core.output import Output
from channels_core.runtime import composing, referrals, turn
from channels_core.runtime.incoming import ForAgent, Incoming
from channels_core.runtime.job import Job
from channels_core.runtime.outcome import Outcome
from channels_core.runtime.runtime import Alert
from channels_core.store import opt_outs, proposals, timers
from channels_core.store.inbox import Due
from channels_core.store.outbox import Cause
from channels_core.store.timers import Draft, Ending, Timer

SILENCE = "NO_REPLY"
"""What an agent that was woken answers, to say nothing."""

_SILENT = re.compile(r"(?im)no\\?_reply(?!@)|^[^a-z\n]*no[ -]?reply[^a-z\n]*$")
"""However a model spells it, but not within a sentence such as "We had no reply"."""
_CLOSED = "It was due after the person's window had closed, and there is no template for it."
_WAKE = (
    "[The person hasn't written. The business asks you to write to them now: {prompt}\n"
    f"If there is nothing worth saying, answer with just {SILENCE}.]"
)


async def fire(job: Job, due: Due, output: Output) -> Outcome:
    """Write what goes to `output`. The commit drops it if the timer has been stopped by then."""
    known = job.conversation
    actor = replace(job.sender, id=known.actor or known.person)

    def stopped(cause: Cause) -> Outcome:
        return Outcome(actor, admitted=False, ending=Ending(due.timer, cause))

    if not (timer := await timers.load(job.db, due.timer)):
        return Outcome(actor, admitted=False)
    if cause := await timers.hindrance(job.db, known, due.timer):
        return stopped(cause)
    if timer.lapses:
        proposal = await proposals.get(job.db, timer.lapses)
        if not (proposal and proposal.state == "expired"):
            return stopped("withdrawn")
        await referrals.pass_on(job, proposal, ended=True)
        referrals.owe(job, output)
        output.thread = proposal.thread
    draft = composing.chosen(timer, job.channel, known)
    purpose = composing.purpose_of(draft, timer.purpose)
    if purpose != timer.purpose and await opt_outs.stops(job.db, known, purpose):
        return stopped("opted_out")
    closed = composing.is_closed(job.channel, known, timer)
    if closed and not (output.patience or _can_reach(job, timer, draft)):
        return await failed(job, due, _CLOSED)
    output.timer, ending = due.timer, Ending(due.timer, "sent", purpose, timer.template)
    if draft:
        composing.restore(output, draft)
        return Outcome(actor, admitted=False, by_staff=timer.purpose == "staff", ending=ending)
    if known.paused:
        return stopped("paused")
    if known.turns >= job.config.bounds.turns_per_hour:  # Each wake may set another.
        return await failed(job, due, "The conversation has had its turns for the hour.")
    outcome = await _wake(job, actor, timer.wake, output)
    if outcome.finished.status == "failed":
        failure = await failed(job, due, "The agent failed; the log has why.")
        return replace(
            outcome, heard=(), admitted=False, ending=failure.ending, alerts=failure.alerts
        )
    return replace(outcome, admitted=False, ending=ending)


async def failed(job: Job, due: Due, reason: str) -> Outcome:
    """The operator is told, and not the person, who expects nothing."""
    reason = f"A scheduled message didn't go. {reason}"
    campaign = await timers.campaign_of(job.db, due.timer)
    lasting = f"campaign {campaign}" if campaign else None
    alert = Alert("delivery_failed", job.conversation.id, reason, lasting=lasting)
    return Outcome(job.sender, admitted=False, ending=Ending(due.timer, "failed"), alerts=[alert])


def _can_reach(job: Job, timer: Timer, draft: Draft | None) -> bool:
    if draft and any(part.template for part in draft.parts):
        return True
    # The channel's template asks for a reply, which would drop a message with `unless_reply`.
    reopens = feature(job.channel, Reopens)
    return bool(reopens and reopens.template() and not timer.unless_reply)


async def _wake(job: Job, actor: Actor, prompt: str, output: Output) -> Outcome:
    past = await job.past(actor)
    words, heard = ForAgent(past.entries), [Entry("user", note=_WAKE.format(prompt=prompt))]
    outcome = await turn.run(job, Incoming(words, actor, heard), words, output)
    await output.flush()
    said = [each.text for each in output.entries if each.role == "assistant"]
    if output.ended or (output.spoke and not _SILENT.search(said[-1])):
        return outcome
    output.retract()
    # Silence leaves no trace unless a tool ran, so what was last asked of the person stays open.
    return outcome if output.entries else replace(outcome, heard=())
