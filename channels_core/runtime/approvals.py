"""Proposals: how one is made, and how a person decides it. `actions.py` carries it out."""

import hashlib
import json
import secrets
import string
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from functools import partial
from typing import Any

from channels_core import locales, telemetry
from channels_core.accounts import feature
from channels_core.catalog import Capabilities
from channels_core.channel import Taps
from channels_core.errors import Denied, ToolError
from channels_core.events import ToolReturned
from channels_core.history import Prompt, ToolCall
from channels_core.messages import Actor
from channels_core.output import Output
from channels_core.proposal import Proposal
from channels_core.runtime import actions, kept_files, referrals, tools
from channels_core.runtime.answers import Verdict
from channels_core.runtime.job import Job, Later
from channels_core.runtime.runtime import Alert
from channels_core.store import Session, codec, conversations, inbox, jobs, proposals
from channels_core.text import Item, Items, escape, parse_markdown, parse_mrkdwn
from channels_core.tools import Approval, Arguments, Context, Tool

_ID_LETTERS = "23456789abcdefghjkmnpqrstuvwxyz"
"""Without those that people mistake for each other."""


async def propose(
    job: Job,
    tool: Tool,
    context: Context,
    given: Arguments,
    *,
    call_id: str,
    capabilities: Capabilities | None,
) -> Proposal:
    """Check a call to an action, and word its card. The turn's commit stores it."""
    approval = tool.approval
    assert approval
    assert context.conversation
    if job.actions == "off":  # An agent's own actions aren't among the tools that it is offered.
        raise Denied(tools.NOT_POSSIBLE)
    with telemetry.span("approval.propose", tool=tool.name):
        async with tools.limited(tool.timeout or job.config.bounds.tool_seconds):
            values = tool.validate(given)
            await tools.preflight(approval, context, values)
            frozen = _freeze(tool, given, values)
            subject = (
                approval.replaces.format(**values) if approval.replaces is not None else frozen
            )
            identity = json.dumps([tool.name, context.actor.id, subject], sort_keys=True)
            ask = approval.ask
            address = await tools.call_with(ask, context, values) if callable(ask) else ask
            asked = await referrals.checked(job, address)
            if not asked and job.actions == "refer":
                asked = "approvers" if approval.approvers else "staff"
            return Proposal(
                id="".join(secrets.choice(_ID_LETTERS) for _ in range(8)),
                conversation=context.conversation,
                tool=tool.name,
                arguments=frozen,
                text=await _card(job, tool, approval, context, values),
                actor=context.actor,
                expires_at=datetime.now(UTC) + timedelta(seconds=approval.expires_in),
                key=hashlib.sha256(identity.encode()).hexdigest(),
                call_id=call_id,
                lender=tool.lender,
                capabilities=capabilities,
                asked=asked,
                thread=job.messages[-1].thread if job.messages else None,
                own=callable(ask) and not (address or asked),
            )


async def propose_call(job: Job, actor: Actor, call: ToolCall, output: Output) -> None:
    """Propose an action that was called from outside, with no agent in between.

    The output gets its card, or else the reason why there is none.
    """
    if not ((tool := job.config.tools.get(call.name)) and tool.approval):
        raise Later("tool", f"No worker has had the action {call.name}. Was it renamed?")
    assert not isinstance(call.arguments, str)
    catalog = await tools.catalog_of(job.config, actor, output.texts)
    context = Context(
        actor, job.id, catalog, job.conversation.id, files=partial(kept_files.file, job)
    )
    try:
        proposal = await propose(
            job, tool, context, call.arguments, call_id=call.id, capabilities=None
        )
    except Exception as error:
        why = tools.failure(call.name, error)
        reason = why.reason if why.deliberate else output.texts("action_failed")
        output.emit(ToolReturned(call.id, call.name, reason, failed=True))
    else:
        output.proposals[proposal.key] = proposal


def _freeze(tool: Tool, given: Arguments, values: Arguments) -> Arguments:
    """JSON that gives `values` again. With the defaults if it can be: a deploy may change them."""
    filled = {name: value for name, value in values.items() if value is not None or name in given}
    for candidate in (filled, given):
        with suppress(ToolError):
            if tool.validate(frozen := codec.plain(candidate)) == values:
                return dict(frozen)
    raise TypeError(f"The arguments of {tool.name} change when they are stored as JSON.")


@dataclass(frozen=True)
class _Wording(string.Formatter):
    language: str | None
    """The one that `confirm` is written in, if that is known."""

    def format_field(self, value: Any, format_spec: str) -> str:
        if self.language and isinstance(value, date):
            format_spec = locales.with_names(format_spec, value, self.language)
        return escape(format(value, format_spec))


async def _card(
    job: Job, tool: Tool, approval: Approval, context: Context, values: Arguments
) -> str:
    """The question, as mrkdwn. Nobody approves an argument that they weren't shown."""
    if not isinstance(approval.confirm, str):
        return escape(await tools.call_with(approval.confirm, context, values))
    named, schemas = approval.placeholders, tool.schema["properties"]
    unseen = [
        escape(f"{name.replace('_', ' ')}: {tools.as_text(value)}")
        for name, value in values.items()
        if name not in named
        and not (value is None and schemas.get(name, {}).get("default", ...) is None)
    ]
    question = _Wording(job.config.languages.only).format(approval.confirm, **values)
    return "\n".join([question, *unseen])


async def ask_which(job: Job, prompt: Prompt, output: Output) -> None:
    """List the open cards with their ids, and keep them open to the next message."""
    found = filter(None, [await proposals.get(job.db, id) for id in prompt.proposals])
    cards = Items(tuple(Item(parse_mrkdwn(f"#{each.id}: {each.text}")) for each in found))
    await output.show((*parse_markdown(output.texts("which", id=prompt.proposals[0])), cards))
    output.prompt = prompt


async def decide(job: Job, actor: Actor, verdict: Verdict, output: Output) -> list[Alert] | None:
    """Record a person's verdict, where it is theirs to give, and act on it.

    Returns None if it decided nothing.
    """
    alerts: list[Alert] | None = None
    async with output.presence():
        await job.journal.remember("verdicts", verdict)
        for id, approved in verdict.by_proposal.items():
            proposal = await proposals.get(job.db, id)
            here = proposal is not None and proposal.conversation == job.conversation.id
            if proposal is None or not await _is_theirs(job, proposal, actor, approved):
                await output.say("not_yours" if here else "no_proposal")
                continue
            with telemetry.span("approval.decide", tool=proposal.tool):
                # Whoever was asked is not put to `approvers` again before the effect.
                by = actor.id if await referrals.is_asked(job, proposal, actor) else actor
                if not await job.db.insist(partial(_record, job, proposal, approved, by, actor)):
                    await _too_late(job, await proposals.get(job.db, id) or proposal, actor, output)
                elif here:
                    concluded = await actions.conclude(job, inbox.Decided(id), actor, output)
                    alerts = [*(alerts or ()), *concluded]
                else:
                    alerts = alerts or []
                    await output.say("recorded")
            if job.tap and (taps := feature(job.channel, Taps)):
                job.runtime.background.start(taps.retire_buttons(job.messages[0]))
    return alerts


async def _too_late(job: Job, proposal: Proposal, actor: Actor, output: Output) -> None:
    if proposal.asked and actor.id != proposal.actor.id:
        await output.show(parse_mrkdwn(await referrals.ending(job, proposal, output.texts)))
    else:
        stale = proposal.state in ("expired", "superseded")
        await output.say(proposal.state if stale else "decided")


async def _is_theirs(job: Job, proposal: Proposal, actor: Actor, approved: bool) -> bool:
    if proposal.actor.tenant != actor.tenant:
        return False
    own, closed = actor.id == proposal.actor.id, proposal.state != "open"
    if own and not approved:  # Anyone may withdraw their own request.
        return True
    if closed and (proposal.decided_by == actor.id or proposal.tool not in job.config.tools):
        return own or proposal.decided_by == actor.id  # Nothing is left for a policy to guard.
    asked = await referrals.is_asked(job, proposal, actor)
    return asked or await actions.may_approve(job, proposal, actor)


async def _record(
    job: Job, proposal: Proposal, approved: bool, by: Actor | str, actor: Actor, tx: Session
) -> bool:
    if proposal.conversation != job.conversation.id:
        return await decide_elsewhere(tx, proposal, approved, by=by, name=actor.name, via=job.via)
    await jobs.check(tx, job.lease)
    return await proposals.decide(
        tx, proposal.id, approved, by=by, name=actor.name, via=job.via, turn=job.id
    )


async def decide_elsewhere(
    tx: Session,
    proposal: Proposal,
    approved: bool,
    *,
    by: Actor | str,
    via: str,
    name: str | None = None,
) -> bool:
    """Record a decision, and have the proposal's own conversation conclude it."""
    home = await conversations.get(tx, proposal.conversation, lock=True)
    once = secrets.token_hex(8)
    if not (
        home
        and await proposals.decide(tx, proposal.id, approved, by=by, name=name, via=via, turn=once)
    ):
        return False
    await inbox.add(tx, home, inbox.Decided(proposal.id), trace=telemetry.current_trace())
    return True
