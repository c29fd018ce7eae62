"""Our history as pydantic-ai's messages."""

from collections.abc import Sequence
from datetime import UTC, datetime

from pydantic_ai.messages import (
    BinaryContent,
    ModelMessage,
    ModelRequest,
    ModelResponse,
    TextPart,
    ToolCallPart,
    ToolReturnPart,
    UserContent,
    UserPromptPart,
)

from channels_core.agents.briefing import briefed
from channels_core.agents.enclosures import Enclosure
from channels_core.agents.pairing import GO_ON, output, paired
from channels_core.agents.turn import Turn
from channels_core.history import Entry, ToolCall, clip

_LONGEST = 20_000
"""Of a component's text, in characters."""


def transcript(turn: Turn) -> list[ModelMessage]:
    """Requests and responses in strict alternation, beginning and ending with a request."""
    messages: list[ModelMessage] = []
    now = datetime.now(UTC)  # Each part would otherwise read the clock.
    for entry, text, results in paired(briefed(turn, [*turn.history, *turn.entries])):
        last = messages[-1] if messages else None
        if entry.role != "user":
            parts = _response_parts(clip(text, _LONGEST) if entry.component else text, entry.calls)
            if isinstance(last, ModelResponse):
                last.parts = [*last.parts, *parts]
            else:
                messages.append(ModelResponse(parts, timestamp=now))
            if results:
                messages.append(returns(entry.calls, results))
        elif not isinstance(last, ModelRequest):
            messages.append(ModelRequest([UserPromptPart(text, timestamp=now)]))
        elif isinstance(prompt := last.parts[-1], UserPromptPart):
            prompt.content = f"{prompt.content}\n{text}"
        else:
            last.parts = [*last.parts, UserPromptPart(text, timestamp=now)]
    if not messages or isinstance(messages[-1], ModelResponse):
        messages.append(ModelRequest([UserPromptPart(GO_ON)]))
    if isinstance(messages[0], ModelResponse):
        messages.insert(0, ModelRequest([UserPromptPart("[The business wrote first.]")]))
    return messages


def enclosing(messages: list[ModelMessage], enclosed: Sequence[Enclosure]) -> list[ModelMessage]:
    """A transcript with files after the person's last words."""
    if not enclosed:
        return messages
    *earlier, last = messages
    assert isinstance(last, ModelRequest)
    parts, content = list(last.parts), [as_content(each) for each in enclosed]
    if isinstance(prompt := parts[-1], UserPromptPart):
        content.insert(0, str(prompt.content))
        parts.pop()
    return [*earlier, ModelRequest([*parts, UserPromptPart(content)])]


def returns(calls: Sequence[ToolCall], results: Sequence[Entry]) -> ModelRequest:
    """The message that answers the calls."""
    return ModelRequest(
        [
            ToolReturnPart(
                call.name, output(result), call.id, outcome="failed" if result.failed else "success"
            )
            for call, result in zip(calls, results, strict=True)
        ]
    )


def _response_parts(text: str, calls: Sequence[ToolCall]) -> list[TextPart | ToolCallPart]:
    parts: list[TextPart | ToolCallPart] = [TextPart(text)] if text.strip() else []
    for call in calls:
        arguments = {} if isinstance(call.arguments, str) else dict(call.arguments)
        parts.append(ToolCallPart(call.name, arguments, call.id))
    return parts


def as_content(enclosure: Enclosure) -> UserContent:
    """A file as part of a request."""
    if enclosure.data:
        return BinaryContent(enclosure.data, media_type=enclosure.media_type)
    return enclosure.words
