"""What a model wrote, made into values that can be stored and sent on."""

import json
from typing import Any

from channels_core.history import ToolCall

DEEPEST = 64
"""How far a call's arguments may nest. Stored JSON can't be read back past 200 levels."""


def tool_call(id: str, name: str, arguments: Any) -> ToolCall:
    """A call whose arguments are an object, or else text, which the model is told is an error."""
    try:
        given = _storable(decoded(arguments or {}), DEEPEST)
    except RecursionError:
        given = f"[Nested more than {DEEPEST} levels deep.]"
    given = given if isinstance(given, dict | str) else json.dumps(given)
    return ToolCall(encodable(id), encodable(name), given)


def decoded(value: Any) -> Any:
    """A JSON object that came as text. Anything else stays as it is."""
    try:
        parsed = json.loads(value)
    except (TypeError, ValueError, RecursionError):
        return value
    return parsed if isinstance(parsed, dict) else value


def encodable(text: str) -> str:
    """`text` with U+FFFD for each half of a surrogate pair, which UTF-8 can't hold."""
    if text.isascii():
        return text
    return text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")


def _storable(value: Any, levels: int) -> Any:
    match value:
        case str():
            return encodable(value)
        case dict() | list() if not levels:
            raise RecursionError
        case dict():
            return {encodable(key): _storable(each, levels - 1) for key, each in value.items()}
        case list():
            return [_storable(each, levels - 1) for each in value]
    return value
