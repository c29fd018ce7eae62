"""A pydantic-ai Agent's own tools that ask for approval, as actions with our cards."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from pydantic_ai import Agent, DeferredToolRequests, DeferredToolResults, RunContext, ToolDenied
from pydantic_ai.agent import AbstractAgent
from pydantic_ai.capabilities import AbstractCapability
from pydantic_ai.exceptions import ModelRetry, ToolFailed
from pydantic_ai.messages import (
    FunctionToolResultEvent,
    ModelRequest,
    ModelResponse,
    ToolCallPart,
    ToolReturnPart,
    UserPromptPart,
)

from channels_core.agents import borrowing
from channels_core.agents.decoding import tool_call
from channels_core.agents.pairing import output
from channels_core.agents.turn import Turn
from channels_core.calling import call
from channels_core.errors import AgentError, ToolRefused
from channels_core.tools import Arguments, Context, Tool

LENDER = "agent"


@dataclass
class Cards(AbstractCapability[Any]):
    """Proposes each call that waits for approval, which ends the turn."""

    turn: Turn
    action: Callable[[str], Tool]
    proposed: set[str] = field(default_factory=set)
    """The ids of those calls."""

    async def handle_deferred_tool_calls(
        self, ctx: RunContext[Any], *, requests: DeferredToolRequests
    ) -> DeferredToolResults | None:
        results = DeferredToolResults()
        for part in requests.approvals:
            made = tool_call(part.tool_call_id, part.tool_name, part.args)
            result = await self.turn.propose(made, self.action(part.tool_name))
            results.approvals[part.tool_call_id] = ToolDenied(output(result))
            self.proposed.add(part.tool_call_id)
        return results if results.approvals else None


class _Approved:
    """What `deps` gets of a Turn when an approved tool runs: who and where, and no message."""

    text = prompt = ""
    history: Sequence[Any] = ()
    attachments = messages = history
    command = answer = None

    def __init__(self, context: Context, channel: str) -> None:
        self.actor, self.conversation, self.channel = context.actor, context.conversation, channel
        self.emit_ui, self.send_file = context.emit_ui, context.send_file
        self.ask, self.handoff = context.ask, context.handoff


@dataclass
class _Failures(AbstractCapability[Any]):
    """Keeps the tool's error, which the Agent would only put into words for its model."""

    error: BaseException | None = None

    async def wrap_tool_execute(
        self, ctx: RunContext[Any], *, args: Any, handler: Any, **_: Any
    ) -> Any:
        try:
            return await handler(args)
        except (ModelRetry, ToolFailed) as error:
            self.error = borrowing.refusal(error)
            raise


def action(
    agent: AbstractAgent[Any, Any], deps: Callable[[Any], Any] | None, channel: str, name: str
) -> Tool:
    """The Agent runs the approved call itself, with all its own checks, and calls no model."""

    async def run(context: Context, arguments: Arguments) -> Any:
        made = ToolCallPart(name, dict(arguments), context.idempotency_key)
        failures = _Failures()
        events: list[object] = []
        async with agent.iter(
            message_history=[ModelRequest([UserPromptPart("[Approved.]")]), ModelResponse([made])],
            deferred_tool_results=DeferredToolResults(approvals={made.tool_call_id: True}),
            deps=await call(deps, _Approved(context, channel)) if deps else None,
            capabilities=[failures],
        ) as running:
            async for node in running:
                if Agent.is_model_request_node(node):
                    break
                if Agent.is_call_tools_node(node):
                    async with node.stream(running.ctx) as stream:
                        events = [each async for each in stream]
        if failures.error:
            raise failures.error
        if not (
            ends := [each.part for each in events if isinstance(each, FunctionToolResultEvent)]
        ):
            raise AgentError(f"The Agent did not run its tool {name}.")
        if isinstance(end := ends[0], ToolReturnPart) and end.outcome == "success":
            return end.content
        raise ToolRefused(str(end.content))

    return borrowing.action(name, {"properties": {}}, run, lender=LENDER)
