"""An existing pydantic-ai Agent. It keeps its tools and instructions, and gains the bot's."""

from collections.abc import Callable
from types import NoneType
from typing import Any, Self

import pydantic_ai
from pydantic_ai import Agent, DeferredToolRequests, FunctionToolset, RunContext, UsageLimits
from pydantic_ai.agent import AbstractAgent
from pydantic_ai.capabilities import ReinjectSystemPrompt
from pydantic_ai.exceptions import ToolFailed
from pydantic_ai.messages import FunctionToolResultEvent, ToolReturnPart
from pydantic_core import to_json

from channels_core.agents.remote import tool_call
from channels_core.agents.transcript import transcript
from channels_core.agents.turn import Turn
from channels_core.calling import call
from channels_core.catalog import CodeBlock, Component
from channels_core.errors import AgentError, ConfigError
from channels_core.history import ToolCall
from channels_core.tools import Tool


class PydanticAgent:
    def __init__(
        self, agent: AbstractAgent[Any, Any], *, deps: Callable[[Turn], Any] | None = None
    ) -> None:
        """`deps` makes the agent's dependencies for a turn."""
        if deps is None and agent.deps_type not in (NoneType, object):
            raise ConfigError(
                "This Agent has a deps_type. Give the bot "
                "channels_core.agents.PydanticAgent(agent, deps=lambda turn: …)."
            )
        self._agent, self._deps = agent, deps
        # Text that a validator may yet change or refuse can't be shown as it is written.
        self._plain = agent.output_type is str and not getattr(agent, "_output_validators", True)

    async def __aenter__(self) -> Self:
        pydantic_ai.BANNER_ENABLED = False  # With the banner comes a daily call to its makers.
        await self._agent.__aenter__()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._agent.__aexit__(None, None, None)

    async def __call__(self, turn: Turn) -> str:
        live = turn.streaming and self._plain
        async with self._agent.iter(
            message_history=transcript(turn),
            instructions=turn.instructions or None,
            deps=await call(self._deps, turn) if self._deps else None,
            toolsets=[FunctionToolset([_lend(tool, turn) for tool in turn.tools.values()])],
            # An Agent gives its system prompt only to a conversation that it began itself.
            capabilities=[ReinjectSystemPrompt()],
            usage_limits=UsageLimits(request_limit=turn.steps),
        ) as run:
            async for node in run:
                if Agent.is_model_request_node(node):
                    if turn.ended:
                        return ""
                    if live:
                        async with node.stream(run.ctx) as stream:
                            async for text in stream.stream_text(delta=True, debounce_by=None):
                                turn.write(text)
                elif Agent.is_call_tools_node(node):
                    response = node.model_response
                    if self._plain and not live and response.tool_calls:
                        turn.write(response.text or "")
                    calls = {
                        c.tool_call_id: tool_call(c.tool_call_id, c.tool_name, c.args)
                        for c in response.tool_calls
                    }
                    async with node.stream(run.ctx) as events:
                        async for event in events:
                            if isinstance(event, FunctionToolResultEvent):
                                await _report(turn, calls.get(event.tool_call_id), event)
        assert run.result
        text = "" if live else await _output(turn, run.result.output)
        cut = run.result.response.finish_reason == "length"
        return f"{text}\n\n{turn.texts('cut_short')}" if cut else text


def _lend(tool: Tool, turn: Turn) -> pydantic_ai.Tool[Any]:
    async def run(context: RunContext[Any], /, **arguments: Any) -> str:
        made = ToolCall(context.tool_call_id or "", tool.name, arguments)
        (result,) = await turn.run_tools([made])
        if result.failed:
            raise ToolFailed(result.text)
        return result.text

    return pydantic_ai.Tool.from_schema(run, tool.name, tool.description, tool.schema, True)


async def _report(turn: Turn, made: ToolCall | None, event: FunctionToolResultEvent) -> None:
    if made and made.name not in turn.tools:
        worked = isinstance(event.part, ToolReturnPart) and event.part.outcome == "success"
        await turn.report_tool(made, event.part.content, failed=not worked)


async def _output(turn: Turn, output: Any) -> str:
    if isinstance(output, str):
        return output
    if isinstance(output, DeferredToolRequests):
        raise AgentError("The Agent deferred a tool of its own. Make it one of the bot's actions.")
    if not isinstance(output, Component):
        output = CodeBlock(code=to_json(output, indent=2).decode(), language="json")
    await turn.emit_ui(output)
    return ""
