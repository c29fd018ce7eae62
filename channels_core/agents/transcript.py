"""Our history as pydantic-ai's messages."""

from collections.abc import Iterable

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

from channels_core.agents.turn import Turn
from channels_core.history import Entry, clip
from channels_core.messages import Attachment

_READABLE = {"image/jpeg", "image/png", "image/gif", "image/webp", "application/pdf"}
_LONGEST = 20_000
"""Of a component's text or a text file, in characters."""


def transcript(turn: Turn) -> list[ModelMessage]:
    """Requests and responses in strict alternation, beginning and ending with a request."""
    messages = _alternate([*turn.history, *turn.entries])
    if not messages or isinstance(messages[-1], ModelResponse):
        messages.append(ModelRequest([UserPromptPart("[Go on.]")]))
    if isinstance(messages[0], ModelResponse):
        messages.insert(0, ModelRequest([UserPromptPart("[The business wrote first.]")]))
    last = messages[-1].parts[-1]
    if turn.attachments and isinstance(last, UserPromptPart):
        last.content = [str(last.content), *map(_content, turn.attachments)]
    return messages


def result(name: str, entry: Entry) -> ToolReturnPart:
    outcome = "failed" if entry.failed else "success"
    return ToolReturnPart(name, entry.content, entry.id or "", outcome=outcome)  # type: ignore[arg-type]


def _alternate(entries: Iterable[Entry]) -> list[ModelMessage]:
    messages: list[ModelMessage] = []
    unanswered: dict[str | None, ToolReturnPart] = {}
    for entry in entries:
        last = messages[-1] if messages else None
        if entry.role == "tool":
            if part := unanswered.pop(entry.id, None):
                part.content, part.outcome = entry.text, "failed" if entry.failed else "success"
        elif entry.role == "user":
            if not isinstance(last, ModelRequest):
                messages.append(ModelRequest([UserPromptPart(entry.content)]))
            elif isinstance(prompt := last.parts[-1], UserPromptPart):
                prompt.content = f"{prompt.content}\n{entry.content}"
            else:
                last.parts = [*last.parts, UserPromptPart(entry.content)]
        elif parts := _response_parts(entry):
            if isinstance(last, ModelResponse):
                last.parts = [*last.parts, *parts]
            else:
                messages.append(ModelResponse(parts))
            if entry.calls:
                # Providers refuse a call with no result straight after it, so each gets its place.
                places = [ToolReturnPart(c.name, "[No result.]", c.id) for c in entry.calls]
                unanswered |= {place.tool_call_id: place for place in places}
                messages.append(ModelRequest(places))
    return messages


def _response_parts(entry: Entry) -> list[TextPart | ToolCallPart]:
    text = clip(entry.content, _LONGEST) if entry.component else entry.content
    parts: list[TextPart | ToolCallPart] = [TextPart(text)] if text else []
    for call in entry.calls:
        arguments = {} if isinstance(call.arguments, str) else dict(call.arguments)
        parts.append(ToolCallPart(call.name, arguments, call.id))
    return parts


def _content(attachment: Attachment) -> UserContent:
    media_type = attachment.media_type.partition(";")[0].strip().lower()
    if media_type in _READABLE:
        return BinaryContent(attachment.data, media_type=media_type)
    if media_type.startswith("text/") or media_type == "application/json":
        text = clip(attachment.data.decode("utf-8-sig", errors="replace"), _LONGEST)
        return f"[The attached file says:]\n{text}"
    if attachment.kind in ("voice", "audio"):
        return "[The words above are a transcript.]"
    return f"[You can't open the {attachment.kind}. Say so if it matters.]"
