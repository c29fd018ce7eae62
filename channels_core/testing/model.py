"""A model that follows a script."""

import json
import re
from collections import deque
from collections.abc import AsyncIterator, Sequence
from typing import Any

from pydantic_ai.messages import (
    ModelMessage,
    ModelResponse,
    TextPart,
    ToolCallPart,
    ToolReturnPart,
    UserPromptPart,
)
from pydantic_ai.models.function import AgentInfo, DeltaToolCall, DeltaToolCalls, FunctionModel

Step = str | ToolCallPart | Sequence[str | ToolCallPart] | Exception


def use_tool(name: str, /, **arguments: Any) -> ToolCallPart:
    """A step in which the model calls a tool."""
    return ToolCallPart(name, arguments)


class ScriptedModel(FunctionModel):
    """Answers each request with its next step: text, a tool call, a list of those, or an error."""

    def __init__(self, *steps: Step) -> None:
        super().__init__(self._respond, stream_function=self._stream, model_name="scripted")
        self.steps = deque(steps)
        self.requests: list[list[ModelMessage]] = []
        self.offered: list[list[str]] = []
        """The names of the tools in each request."""
        self.instructions: list[str | None] = []

    @property
    def read(self) -> list[Any]:
        """What was new in each request: the person's message, or the results of tools."""
        return [
            part.content
            for messages in self.requests
            for part in messages[-1].parts
            if isinstance(part, UserPromptPart | ToolReturnPart)
        ]

    async def _respond(self, messages: list[ModelMessage], info: AgentInfo) -> ModelResponse:
        self.requests.append(list(messages))
        self.offered.append([tool.name for tool in info.function_tools])
        self.instructions.append(info.instructions)
        if not self.steps:
            raise AssertionError(f"The script has no step for request {len(self.requests)}.")
        if isinstance(step := self.steps.popleft(), Exception):
            raise step
        parts = [step] if isinstance(step, str | ToolCallPart) else step
        return ModelResponse([TextPart(each) if isinstance(each, str) else each for each in parts])

    async def _stream(
        self, messages: list[ModelMessage], info: AgentInfo
    ) -> AsyncIterator[str | DeltaToolCalls]:
        for index, part in enumerate((await self._respond(messages, info)).parts):
            if isinstance(part, ToolCallPart):
                text = part.args if isinstance(part.args, str) else json.dumps(part.args)
                yield {index: DeltaToolCall(part.tool_name, text, tool_call_id=part.tool_call_id)}
            elif isinstance(part, TextPart):
                for word in re.split(r"(?<=\s)", part.content):
                    yield word
