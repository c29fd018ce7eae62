"""Actions: proposed by the agent, decided by a person, and carried out at most once."""

import asyncio
import hashlib
import json
import secrets
import string
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

from channels_core import telemetry
from channels_core.calling import call
from channels_core.errors import Denied, ToolError
from channels_core.history import Entry, clip
from channels_core.messages import Actor
from channels_core.proposal import Proposal, State
from channels_core.runtime import runner
from channels_core.runtime.app import Alert, App
from channels_core.runtime.exchange import Exchange
from channels_core.store import Session, codec, conversations, inbox, jobs, proposals
from channels_core.text import escape
from channels_core.tools import Approval, Arguments, Context, Effect, Tool
from channels_core.tools.signature import Signature

NOT_POSSIBLE = "This action isn't possible now."
_ID_LETTERS = "23456789abcdefghjkmnpqrstuvwxyz"
"""Without those that people mistake for each other."""


@dataclass(frozen=True, slots=True)
class Outcome:
    state: State
    message: str = ""
    """For the person. Without one, the state's own sentence is said."""
    output: str = ""
    effects: tuple[Effect, ...] = ()


async def propose(
    x: Exchange, tool: Tool, approval: Approval, context: Context, call_id: str, given: Arguments
) -> Proposal:
    with telemetry.span("approval.propose", tool=tool.name):
        values = tool.validate(given)
        await preflight(approval, context, values)
        frozen = _freeze(tool, given, values)
        subject = approval.replaces.format(**values) if approval.replaces is not None else frozen
        identity = json.dumps([tool.name, x.actor.id, subject], sort_keys=True)
        return Proposal(
            id="".join(secrets.choice(_ID_LETTERS) for _ in range(8)),
            conversation=x.conversation.id,
            tool=tool.name,
            arguments=frozen,
            text=await _card(tool, approval, context, values),
            actor=x.actor,
            expires_at=datetime.now(UTC) + timedelta(seconds=approval.expires_in),
            key=hashlib.sha256(identity.encode()).hexdigest(),
            call_id=call_id,
            capabilities=x.outlet.capabilities,
        )


def _freeze(tool: Tool, given: Arguments, values: Arguments) -> Arguments:
    """JSON that gives `values` again. With the defaults if it can be: a deploy may change them."""
    filled = {name: value for name, value in values.items() if value is not None or name in given}
    for candidate in (filled, given):
        with suppress(ToolError):
            if tool.validate(frozen := codec.plain(candidate)) == values:
                return dict(frozen)
    raise TypeError(f"The arguments of {tool.name} change when they are stored as JSON.")


async def preflight(approval: Approval, context: Context, values: Arguments) -> None:
    if approval.preflight and await _call_with(approval.preflight, context, values) is False:
        raise Denied(NOT_POSSIBLE)


async def decide(x: Exchange, id: str, approved: bool) -> bool:
    """The actor of `x` decides a proposal. Returns whether it is now closed."""
    proposal = await proposals.get(x.app.db, id)
    here = proposal is not None and proposal.conversation == x.conversation.id
    if proposal is None or not await _may_decide(x.app, proposal, x.actor, approved):
        await x.outlet.say("not_yours" if here else "no_proposal")
        return False

    async def record(tx: Session) -> bool:
        if not here:
            return await decide_elsewhere(tx, proposal, approved, by=x.actor.id, via=x.via)
        await jobs.check(tx, x.lease)
        return await proposals.decide(tx, id, approved, by=x.actor.id, via=x.via, turn=x.id)

    with telemetry.span("approval.decide", tool=proposal.tool):
        if not await x.app.db.insist(record):
            stale = proposal.state in ("expired", "superseded")
            await x.outlet.say(proposal.state if stale else "decided")
        elif here:
            await conclude(x, id)
        else:
            await x.outlet.say("recorded")
    return True


async def listing(x: Exchange, ids: Sequence[str]) -> str:
    found = filter(None, [await proposals.get(x.app.db, id) for id in ids])
    return "\n".join(f"- #{each.id}: {each.text}" for each in found)


async def decide_elsewhere(
    tx: Session, proposal: Proposal, approved: bool, *, by: str, via: str
) -> bool:
    """Record a decision, and have the proposal's own conversation conclude it."""
    await conversations.get(tx, proposal.conversation, lock=True)
    once = secrets.token_hex(8)
    if stands := await proposals.decide(tx, proposal.id, approved, by=by, via=via, turn=once):
        work = inbox.Decided(proposal.id)
        await inbox.add(tx, proposal.conversation, work, trace=telemetry.current_trace())
    return stands


async def conclude(x: Exchange, id: str) -> None:
    """Act on a decided proposal, and tell the person and the history how it went."""
    if (proposal := await proposals.get(x.app.db, id)) is None:
        return
    if not (outcome := x.journal.recall(f"outcome {id}", Outcome)):
        outcome = await _carry_out(x, proposal)
        await x.journal.remember(f"outcome {id}", outcome)
    for state in ("approved", "running"):
        await _advance(x, id, state, outcome.state)

    outlet = x.outlet
    outlet.capabilities = proposal.capabilities
    output = "" if x.group else outcome.output  # The next speaker may have no right to it.
    note = f"[The action {proposal.tool} is {outcome.state}. {output}".strip() + "]"
    outlet.entries.append(Entry("user", note=note))
    for effect in outcome.effects:
        await x.apply(effect, proposal.call_id)
    if outcome.state == "unknown":
        reason = f"The action {proposal.tool} of proposal {id} failed or was interrupted."
        x.alerts.append(Alert("outcome_unknown", x.conversation.id, reason))
    if outcome.message:
        await outlet.tell(outcome.message)
    elif not outcome.effects:
        sentences = {"failed": "action_failed", "unknown": "outcome_unknown"}
        await outlet.say(sentences.get(outcome.state, outcome.state))


async def _carry_out(x: Exchange, proposal: Proposal) -> Outcome:
    tool = x.app.tools.get(proposal.tool)
    if proposal.state not in ("approved", "running"):
        return Outcome(proposal.state)
    if proposal.state == "running" and not (tool and tool.approval and tool.approval.idempotent):
        return Outcome("unknown")
    if not (tool and tool.approval):
        return Outcome("failed", output="The action no longer exists.")

    # The person's rights as of now, where it is they who decide.
    actor = x.actor if x.messages or x.request else proposal.actor
    actor = actor if actor.id == proposal.actor.id else proposal.actor
    catalog = await runner.catalog_of(x.app, actor)
    context = Context(actor, f"proposal-{proposal.id}", catalog, proposal.conversation)
    started = proposal.state == "running"
    try:
        async with asyncio.timeout(x.app.bounds.turn_seconds):
            values = tool.validate(proposal.arguments)
            if not started:
                if not await runner.may_use(tool, actor):
                    raise Denied(NOT_POSSIBLE)
                await preflight(tool.approval, context, values)
                if not (started := await _advance(x, proposal.id, "approved", "running")):
                    return Outcome("unknown")
            output = await runner.execute(tool, context, values, x.outlet.texts)
    except jobs.LeaseLost:
        raise
    except Exception as error:
        failure = runner.failure(tool.name, error)
        # Only a ToolError says that nothing happened: a call that timed out may have arrived.
        state: State = "unknown" if started and not failure.deliberate else "failed"
        own_words = failure.deliberate and failure.reason != NOT_POSSIBLE
        return Outcome(state, failure.reason if own_words else "", failure.reason)
    text = clip(runner.as_text(output), x.app.bounds.tool_output)
    message = output if isinstance(output, str) and not tool.present else ""
    return Outcome("done", message, "" if message else text, tuple(context.effects))


async def _advance(x: Exchange, id: str, old: State, new: State) -> bool:
    async def advance(tx: Session) -> bool:
        await jobs.check(tx, x.lease)
        return await proposals.advance(tx, id, old, new)

    return await x.app.db.insist(advance)


async def _may_decide(app: App, proposal: Proposal, actor: Actor, approved: bool) -> bool:
    tool = app.tools.get(proposal.tool)
    policy = tool and tool.approval and tool.approval.approvers
    own = actor.id == proposal.actor.id
    if not policy or (own and not approved):  # Anyone may withdraw their own request.
        return own
    return bool(await app.call_hook(policy, actor, proposal.actor))


class _Escaping(string.Formatter):
    def format_field(self, value: Any, format_spec: str) -> str:
        return escape(format(value, format_spec))


async def _card(tool: Tool, approval: Approval, context: Context, values: Arguments) -> str:
    """The question, as mrkdwn. Nobody approves an argument that they weren't shown."""
    if not isinstance(approval.confirm, str):
        return escape(await _call_with(approval.confirm, context, values))
    named, schemas = approval.placeholders, tool.schema["properties"]
    unseen = [
        escape(f"{name.replace('_', ' ')}: {runner.as_text(value)}")
        for name, value in values.items()
        if name not in named and not (value is None and schemas[name].get("default", ...) is None)
    ]
    return "\n".join([_Escaping().format(approval.confirm, **values), *unseen])


async def _call_with(function: Callable[..., Any], context: Context, values: Arguments) -> Any:
    """Pass a function those of the action's arguments that it names, and `ctx`."""
    signature = Signature(function)
    names = {each.name for each in signature.parameters}
    takes_all = any(each.kind is each.VAR_KEYWORD for each in signature.parameters)
    arguments = {name: value for name, value in values.items() if takes_all or name in names}
    return await call(function, **dict.fromkeys(signature.contexts, context), **arguments)
