"""Carrying out an approved action, at most once, and telling the person how it went."""

import asyncio
from collections.abc import Awaitable
from dataclasses import dataclass
from functools import partial

from channels_core.errors import ToolError
from channels_core.events import ToolReturned
from channels_core.history import Entry, clip
from channels_core.messages import Actor
from channels_core.output import Output
from channels_core.proposal import Proposal, State
from channels_core.runtime import kept_files, referrals, tools, toolsets
from channels_core.runtime.composing import Composer, ToolSchedule
from channels_core.runtime.job import Job, Later
from channels_core.runtime.runtime import Alert
from channels_core.store import Session, codec, conversations, inbox, jobs, proposals
from channels_core.store.inbox import Decided, Late
from channels_core.store.timers import Timer, Unsend
from channels_core.texts import Texts
from channels_core.tools import Context, Effect, Tool

_CHANGED = "The action has changed since it was proposed."
_SENTENCES = {"failed": "action_failed", "unknown": "outcome_unknown", "open": "not_yours"}


@dataclass(frozen=True, slots=True)
class Conclusion:
    """How a decided proposal ended, as it is journaled. "open" undoes a wrong approval."""

    state: State
    message: str = ""
    """For the person. Without one, the state's own sentence is said."""
    output: str = ""
    effects: tuple[Effect, ...] = ()
    orders: tuple[Timer | Unsend, ...] = ()


async def may_approve(job: Job, proposal: Proposal, actor: Actor) -> bool:
    """Ask the action's policy. A worker that lacks the action can't know, and so waits."""
    approval = (await _action(job, proposal)).approval
    if proposal.bars(actor.id):
        return False
    if proposal.own or not (approval and approval.approvers):
        return actor.id == proposal.actor.id
    return bool(await job.runtime.call_hook(approval.approvers, actor, proposal.actor))


async def conclude(
    job: Job, news: Decided | Late, present: Actor | None, output: Output
) -> list[Alert]:
    """Act on a decided proposal, and tell the person and the history how it went.

    `present` is whoever has just decided it here.
    """
    id, step = news.proposal, f"outcome {news.proposal}"
    if (proposal := await proposals.get(job.db, id)) is None:
        return []
    if not (end := job.journal.recall(step, Conclusion)):
        if isinstance(news, Decided):
            # The person's rights as of now, where it is they who decide.
            actor = present if present and present.id == proposal.actor.id else proposal.actor
            end = await _carry_out(job, proposal, actor, output.texts)
        elif proposal.state == "unknown":
            end = codec.load(news.conclusion, Conclusion)
        else:
            return []
        try:
            await job.journal.remember(step, end)
        except jobs.LeaseLost:  # Whoever has the job now can only say that nobody knows.
            await _report_late(job, proposal, end)
            raise
    await _settle(job, id, end.state)

    if proposal.asked and end.state != "open":
        output.orders.append(Unsend(proposal.timer_key))
        await referrals.pass_on(job, proposal, ended=True)
    output.capabilities, output.thread = proposal.capabilities, proposal.thread
    result = "" if job.conversation.group else end.output  # The next speaker has no right to it.
    note = f"[The action {proposal.tool} is {end.state}. {result}".strip() + "]"
    output.entries.append(Entry("user", note=note, proposal=id))
    if end.state == "done" and job.request and job.request.call:  # Its caller waits for this.
        returned = end.output or clip(end.message, job.config.bounds.tool_output)
        output.emit(ToolReturned(proposal.call_id, proposal.tool, returned))
    output.orders += end.orders
    for effect in end.effects:
        await output.apply(effect, proposal.call_id)
    if end.message:
        await output.tell(end.message)
    elif end.state == "rejected" and proposal.asked and proposal.decided_by != proposal.actor.id:
        await output.say("declined")
    elif not end.effects:
        await output.say(_SENTENCES.get(end.state, end.state))
    what = f"The action {proposal.tool} of proposal {id}"
    if end.output == _CHANGED:
        return [
            Alert("action_changed", job.conversation.id, f"{what} no longer takes its arguments.")
        ]
    if end.state == "unknown":
        return [Alert("outcome_unknown", job.conversation.id, f"{what} failed or was interrupted.")]
    return []


async def _action(job: Job, proposal: Proposal) -> Tool:
    if not ((tool := await toolsets.action_of(job, proposal)) and tool.approval):
        why = "Is its server down?" if proposal.lender else "Was it renamed?"
        raise Later("tool", f"No worker has had the action {proposal.tool}. {why}")
    return tool


async def _carry_out(job: Job, proposal: Proposal, actor: Actor, texts: Texts) -> Conclusion:
    if proposal.state not in ("approved", "running"):
        return Conclusion(proposal.state)
    tool = await _action(job, proposal)
    if proposal.state == "running" and not (tool.approval and tool.approval.idempotent):
        return Conclusion("unknown")
    # The worker that recorded the approval may have had another version of the policy.
    by_requester = proposal.decided_by == actor.id and proposal.decided_via != "app"
    decider = actor if by_requester else proposal.decider
    if proposal.state == "approved" and decider and not await may_approve(job, proposal, decider):
        return Conclusion("open")
    try:
        tool.validate(proposal.arguments)
    except ToolError:
        return Conclusion("unknown" if proposal.state == "running" else "failed", output=_CHANGED)
    return await _run(job, tool, proposal, actor, texts)


async def _run(job: Job, tool: Tool, proposal: Proposal, actor: Actor, texts: Texts) -> Conclusion:
    """An action that outlasts its limit is left to finish: stopping it halfway helps nobody."""
    config, lanes = job.config, job.runtime.lanes
    seconds, begun = tool.timeout or config.bounds.turn_seconds, proposal.state == "running"
    catalog = await tools.catalog_of(config, actor, texts)
    context = Context(
        actor,
        f"proposal-{proposal.id}",
        catalog,
        proposal.conversation,
        files=partial(kept_files.file, job),
    )
    context.schedule = schedule = ToolSchedule(Composer(job.runtime, job.channel, texts))

    async def begin() -> bool:
        nonlocal begun
        begun = True
        return await job.fenced(
            lambda tx: proposals.advance(tx, proposal.id, "approved", "running")
        )

    async def attempt() -> Conclusion:
        ran = await tools.attempt(
            tool, context, proposal.arguments, texts, begin=begin, begun=begun
        )
        if failure := ran.failure:
            own_words = failure.deliberate and failure.reason != tools.NOT_POSSIBLE
            return Conclusion(ran.state, failure.reason if own_words else "", failure.reason)
        message = ran.output if isinstance(ran.output, str) and not tool.present else ""
        text = "" if message else clip(tools.as_text(ran.output), config.bounds.tool_output)
        return Conclusion(ran.state, message, text, tuple(context.effects), tuple(schedule.orders))

    async def await_late(running: Awaitable[Conclusion]) -> None:
        await _report_late(job, proposal, await running)

    if lanes:
        lanes.turns.protect(job.lease, seconds)
    running = asyncio.create_task(attempt())
    try:
        async with asyncio.timeout(seconds):
            with job.waiting():
                return await asyncio.shield(running)
    except TimeoutError:
        if begun:
            job.runtime.overdue.start(await_late(running))
            return Conclusion("unknown")
        running.cancel()
        return Conclusion("failed", output="Its checks took too long.")
    except asyncio.CancelledError:
        running.cancel()
        raise


async def _report_late(job: Job, proposal: Proposal, end: Conclusion) -> None:
    async def report(tx: Session) -> None:
        if home := await conversations.get(tx, proposal.conversation, lock=True):
            await inbox.add(tx, home, Late(proposal.id, codec.dump(end)))

    if end.state in ("done", "failed"):
        await job.db.insist(report)


async def _settle(job: Job, id: str, state: State) -> None:
    async def settle(tx: Session) -> None:
        if state == "open":
            await proposals.reopen(tx, id)
        else:
            for old in ("approved", "running", "unknown"):
                await proposals.advance(tx, id, old, state)

    await job.fenced(settle)
