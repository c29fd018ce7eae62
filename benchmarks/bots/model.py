"""A pydantic-ai model that costs next to nothing."""

import asyncio
import re
from collections.abc import Sequence

from pydantic_ai.messages import ModelMessage, ModelResponse, TextPart, ToolCallPart, UserPromptPart
from pydantic_ai.models.function import AgentInfo, FunctionModel
from pydantic_ai.usage import RequestUsage

from benchmarks.bots.work import answer

_NOTE = re.compile(r"^\[(?:Time|File id): .*\]\n?", re.MULTILINE)
"""What we tell a model besides. The peers use this module too, and can't import our code."""


def stub_model(seconds: float = 0) -> FunctionModel:
    """It is offered the tools, and answers without them."""

    async def respond(messages: list[ModelMessage], info: AgentInfo) -> ModelResponse:
        assert len(info.function_tools) == 3
        if seconds:
            await asyncio.sleep(seconds)
        return response(TextPart(answer(prompt(messages))))

    return FunctionModel(respond)


def response(*parts: TextPart | ToolCallPart) -> ModelResponse:
    # Without usage, FunctionModel would estimate it by reading the whole history.
    return ModelResponse(list(parts), usage=RequestUsage(input_tokens=100, output_tokens=150))


def prompt(messages: Sequence[ModelMessage]) -> str:
    """What the person wrote last."""
    for message in reversed(messages):
        if said := [part.content for part in message.parts if isinstance(part, UserPromptPart)]:
            words = (each if isinstance(each, str) else str(each[0]) for each in said)
            return _NOTE.sub("", "\n".join(words))
    raise ValueError("Nobody has written.")
