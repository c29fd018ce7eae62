"""How a pydantic-ai model's response is read and judged, in our loop and in an Agent's."""

from collections.abc import AsyncIterable
from dataclasses import replace
from itertools import groupby, takewhile

from pydantic_ai.exceptions import ModelHTTPError, ModelRequestRejectedError
from pydantic_ai.messages import (
    ModelResponse,
    ModelResponsePart,
    PartDeltaEvent,
    PartStartEvent,
    TextPart,
    TextPartDelta,
    ToolCallPart,
)

from channels_core.agents.decoding import tool_call
from channels_core.agents.outages import outage
from channels_core.agents.pairing import is_shown
from channels_core.agents.previews import Previews
from channels_core.agents.turn import Turn
from channels_core.agents.writer import Writer
from channels_core.agents.written_calls import CallGuard, writes_call
from channels_core.errors import AgentError
from channels_core.history import ToolCall
from channels_core.text import strip_reasoning, unwrapped

_SAID_NOTHING = "[You wrote nothing. Answer the person now.]"
_WROTE_A_CALL = "[You wrote a tool call as text, so it did not run. Call the tool, or answer.]"


async def write_stream(turn: Turn, events: AsyncIterable[object]) -> None:
    """Write a response's text as it arrives."""
    guard = CallGuard(turn.write, turn.tools)
    writer = Writer(guard.add)
    previews = Previews(turn)
    async for event in events:
        await previews.see(event)
        match event:
            case PartStartEvent(part=TextPart(content=text)):
                writer.begin_block()
                writer.add(text)
            case PartDeltaEvent(delta=TextPartDelta(content_delta=text)):
                writer.add(text)
    guard.close()


def tidied(response: ModelResponse) -> ModelResponse:
    """The response in a form that can be stored, and that its provider will take back.

    Raises AgentError if the provider's filter stopped it, since no part of it can be trusted.
    """
    if response.finish_reason == "content_filter":
        raise AgentError("The provider's content filter stopped the answer.")
    parts: list[ModelResponsePart] = []
    for _, group in groupby(response.parts, type):
        alike = list(group)
        if texts := [part for part in alike if isinstance(part, TextPart)]:
            parts += _joined(texts)
        else:
            parts += [_decoded(part) if isinstance(part, ToolCallPart) else part for part in alike]
    return response if parts == response.parts else replace(response, parts=parts)


def calls_in(response: ModelResponse) -> list[ToolCall]:
    """The calls that the response makes."""
    return [tool_call(part.tool_call_id, part.tool_name, part.args) for part in response.tool_calls]


def objection(turn: Turn, response: ModelResponse, *, first: bool) -> str | None:
    """What to tell a model whose response calls no tool, and won't do as the answer either."""
    if response.tool_calls:
        return None
    if writes_call(response.text or "", turn.tools):
        return _WROTE_A_CALL
    if not first and is_blank(response) and not has_shown(turn):
        return _SAID_NOTHING
    return None


async def end_passage(turn: Turn) -> None:
    """Part a streamed response from the next. A tag that it left open would hide that too."""
    if turn.streaming:
        await turn.run_tools([])


def is_blank(response: ModelResponse) -> bool:
    """Whether the person would see none of its text."""
    return not strip_reasoning(unwrapped(response.text or "")).strip()


def has_shown(turn: Turn) -> bool:
    """Whether the latest tool calls gave the person something that may be the whole answer."""
    return any(map(is_shown, takewhile(lambda entry: not entry.calls, reversed(turn.entries))))


def is_refusal(error: Exception) -> bool:
    """Whether the provider turned down the request itself, as it may for a file in it."""
    if isinstance(error, ExceptionGroup):
        return any(map(is_refusal, error.exceptions))
    refused = isinstance(error, ModelRequestRejectedError) or (
        isinstance(error, ModelHTTPError) and error.status_code < 500
    )
    return refused and not outage(error)


def _joined(blocks: list[TextPart]) -> list[TextPart]:
    pieces: list[str] = []
    writer = Writer(pieces.append)
    for block in blocks:
        writer.begin_block()
        writer.add(block.content)
    if (text := "".join(pieces)) and text == blocks[-1].content:
        return blocks[-1:]
    return [replace(blocks[-1], content=text)] if text.strip() else []


def _decoded(part: ToolCallPart) -> ToolCallPart:
    call = tool_call(part.tool_call_id, part.tool_name, part.args)
    arguments = call.arguments if isinstance(call.arguments, str) else dict(call.arguments)
    return replace(part, tool_call_id=call.id, tool_name=call.name, args=arguments)
