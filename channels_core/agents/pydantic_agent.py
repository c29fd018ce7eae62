"""An existing pydantic-ai Agent. It keeps its tools and instructions, and gains the bot's."""

from collections.abc import Callable, Sequence
from contextlib import AsyncExitStack, suppress
from copy import copy
from dataclasses import dataclass
from functools import partial
from types import NoneType
from typing import Any, Self

import pydantic_ai
from pydantic_ai import (
    Agent,
    AgentRun,
    DeferredToolRequests,
    FunctionToolset,
    ModelRetry,
    RunContext,
    ToolReturn,
    UsageLimits,
)
from pydantic_ai.agent import AbstractAgent
from pydantic_ai.capabilities import AbstractCapability, ReinjectSystemPrompt
from pydantic_ai.exceptions import ToolFailed, UserError
from pydantic_ai.messages import FunctionToolResultEvent, ModelResponse, ToolReturnPart
from pydantic_ai.models import Model, ModelRequestContext, infer_model
from pydantic_ai.settings import ModelSettings
from pydantic_core import to_json

from channels_core.agents import deferred, prices, responses
from channels_core.agents.briefing import OPEN_FILE
from channels_core.agents.decoding import tool_call
from channels_core.agents.enclosures import Enclosure, Enclosures, enclose
from channels_core.agents.endings import Endings
from channels_core.agents.outages import raising_outages
from channels_core.agents.pairing import output
from channels_core.agents.transcript import as_content, enclosing, transcript
from channels_core.agents.tuning import default_settings, keeping_tags
from channels_core.agents.turn import Turn
from channels_core.calling import call
from channels_core.catalog import CodeBlock, Component
from channels_core.errors import AgentError, ConfigError
from channels_core.history import ToolCall
from channels_core.proposal import Proposal
from channels_core.tools import Tool


class PydanticAgent:
    """A pydantic-ai `Agent` as the bot's agent. It keeps its own tools, and gains the bot's.

    `deps` is a function of the `Turn` that returns the Agent's dependencies. An Agent with no
    `deps_type` can be given to `Bot` as it is.
    """

    def __init__(
        self, agent: AbstractAgent[Any, Any], *, deps: Callable[[Turn], Any] | None = None
    ) -> None:
        if deps is None and agent.deps_type not in (NoneType, object):
            raise ConfigError(
                "This Agent has a deps_type. Give the bot "
                "channels_core.agents.PydanticAgent(agent, deps=lambda turn: …)."
            )
        self.agent, self._deps = agent, deps
        self._endings = Endings()
        self._model: Model | None = None
        self._settings: ModelSettings = {}

    def using(self, model: Model | None, settings: ModelSettings | None) -> Self:
        """Return a copy that runs the Agent on `model`, with `settings` over its own."""
        other = copy(self)
        other._model, other._settings = model, settings or {}
        return other

    def unpriced(self) -> list[str]:
        """Name those of the Agent's models whose price isn't known."""
        model = self._model or self.agent.model
        return prices.unpriced(infer_model(model)) if model else []

    def action(self, proposal: Proposal, channel: str) -> Tool | None:
        """Return the action that carries out a proposal, or None if the tool isn't the Agent's."""
        ours = proposal.lender == deferred.LENDER
        return deferred.action(self.agent, self._deps, channel, proposal.tool) if ours else None

    async def __aenter__(self) -> Self:
        pydantic_ai.BANNER_ENABLED = False  # With the banner comes a daily call to its makers.
        await self.agent.__aenter__()
        if self._model:
            await self._model.__aenter__()
        return self

    async def __aexit__(self, *_: object) -> None:
        if self._model:
            await self._model.__aexit__(None, None, None)
        await self.agent.__aexit__(None, None, None)

    async def __call__(self, turn: Turn) -> str:
        """Answer the turn. Raises ModelUnavailable if the model may be able to later."""
        review = _Review(turn, self._endings)
        cards = deferred.Cards(turn, partial(deferred.action, self.agent, self._deps, turn.channel))
        start = partial(
            self.agent.iter,
            instructions=turn.instructions or None,
            deps=await call(self._deps, turn) if self._deps else None,
            model=self._model,
            model_settings=lambda context: _settings(context) | self._settings,
            toolsets=[FunctionToolset([_lend(tool, turn) for tool in turn.tools.values()])],
            # An Agent gives its system prompt only to a conversation that it began itself.
            capabilities=[ReinjectSystemPrompt(), review, cards],
            usage_limits=UsageLimits(request_limit=turn.steps),
        )

        async def attempt(enclosed: Sequence[Enclosure]) -> str:
            history = enclosing(transcript(turn), enclosed)
            async with AsyncExitStack() as stack:
                plain = None
                if self.agent.output_type is str:
                    # An Agent with output validators refuses to be given an output type. They may
                    # yet change or refuse its text, so that can't be shown as it is written.
                    with suppress(UserError):
                        opening = start(message_history=history, output_type=str)
                        plain = await stack.enter_async_context(opening)
                run = plain or await stack.enter_async_context(start(message_history=history))
                return await _follow(turn, run, cards, plain=plain is not None)

        def refused(error: Exception) -> bool:
            # After a response, a new run would repeat the Agent's own tools.
            return not review.responses and responses.is_refusal(error)

        enclosures = await Enclosures.open(turn)
        with raising_outages():
            return await enclosures.offer(attempt, refused)


@dataclass
class _Review(AbstractCapability[Any]):
    """Holds an Agent's responses to the rules of our own loop."""

    turn: Turn
    endings: Endings
    responses: int = 0

    async def before_model_request(
        self, ctx: RunContext[Any], request_context: ModelRequestContext
    ) -> ModelRequestContext:
        request_context.model = keeping_tags(request_context.model)
        return request_context

    async def after_model_request(
        self, ctx: RunContext[Any], *, request_context: ModelRequestContext, response: ModelResponse
    ) -> ModelResponse:
        prices.count(self.turn, response)
        self.endings.check(response, streamed=self.turn.streaming)
        self.responses += 1
        response.parts = responses.tidied(response).parts
        if objection := responses.objection(self.turn, response, first=self.responses == 1):
            await responses.end_passage(self.turn)
            raise ModelRetry(objection)
        return response


def _settings(context: RunContext[Any]) -> ModelSettings:
    decided = "cache" in (context.model_settings or {})
    return (
        default_settings(context.model) if isinstance(context.model, Model) and not decided else {}
    )


async def _follow(
    turn: Turn, run: AgentRun[Any, Any], cards: deferred.Cards, *, plain: bool
) -> str:
    """Drive the run. `plain` says that what the model writes is what the person gets."""
    live = plain and turn.streaming
    async for node in run:
        if Agent.is_model_request_node(node):
            if turn.ended:
                return ""
            if live:
                async with node.stream(run.ctx) as stream:
                    with prices.counting_if_cut(turn, partial(getattr, stream, "response")):
                        await responses.write_stream(turn, stream)
        elif Agent.is_call_tools_node(node):
            response = node.model_response
            calls = {each.id: each for each in responses.calls_in(response)}
            if plain and not calls and responses.is_blank(response) and responses.has_shown(turn):
                return ""
            if plain and calls and not live:
                turn.write(response.text or "")
            with prices.counting_delegates(turn, run.usage):
                async with node.stream(run.ctx) as events:
                    async for event in events:
                        if (
                            isinstance(event, FunctionToolResultEvent)
                            and event.tool_call_id not in cards.proposed
                        ):
                            await _report(turn, calls.get(event.tool_call_id), event)
    assert run.result
    text = "" if live else await _present(turn, run.result.output)
    cut = run.result.response.finish_reason == "length"
    return f"{text}\n\n{turn.texts('cut_short')}" if cut else text


def _lend(tool: Tool, turn: Turn) -> pydantic_ai.Tool[Any]:
    async def run(context: RunContext[Any], /, **arguments: Any) -> str | ToolReturn:
        made = tool_call(context.tool_call_id or "", tool.name, arguments)
        (result,) = await turn.run_tools([made])
        if result.failed:
            raise ToolFailed(output(result))
        if tool.name == OPEN_FILE:
            opened = [each for each in turn.attachments if each.id == arguments.get("id")]
            content = [as_content(await enclose(each, turn)) for each in opened[:1]]
            return ToolReturn(output(result), content=content or None)
        return output(result)

    return pydantic_ai.Tool.from_schema(run, tool.name, tool.description, tool.schema, True)


async def _report(turn: Turn, made: ToolCall | None, event: FunctionToolResultEvent) -> None:
    if made and made.name not in turn.tools:
        worked = isinstance(event.part, ToolReturnPart) and event.part.outcome == "success"
        await turn.report_tool(made, event.part.content, failed=not worked)


async def _present(turn: Turn, outcome: Any) -> str:
    if isinstance(outcome, str):
        return outcome
    if isinstance(outcome, DeferredToolRequests):
        raise AgentError("The Agent left a tool call for something else to run, and nothing does.")
    if not isinstance(outcome, Component):
        outcome = CodeBlock(code=to_json(outcome, indent=2).decode(), language="json")
    await turn.emit_ui(outcome)
    return ""
