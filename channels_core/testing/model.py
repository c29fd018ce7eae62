"""A model that follows a script."""

import json
import re
from collections import deque
from collections.abc import AsyncGenerator, AsyncIterator, Sequence
from contextlib import asynccontextmanager
from typing import Any

from pydantic_ai.messages import (
    ModelMessage,
    ModelResponse,
    TextPart,
    ToolCallPart,
    ToolReturnPart,
    UserPromptPart,
)
from pydantic_ai.models import StreamedResponse
from pydantic_ai.models.function import AgentInfo, DeltaToolCall, DeltaToolCalls, FunctionModel

from channels_core.agents.briefing import unbriefed
from channels_core.usage import dollars

Step = str | ToolCallPart | Sequence[str | ToolCallPart] | Exception


def use_tool(name: str, /, **arguments: Any) -> ToolCallPart:
    """Make the step of a `ScriptedModel` in which it calls the tool `name` with `arguments`."""
    return ToolCallPart(name, arguments)


class ScriptedModel(FunctionModel):
    """A stand-in for a language model, which answers each request with the next of its steps.

    A step is text, a `use_tool` call, a list of those, or an exception to raise. A request past the
    last step fails the turn. `cost` is what each request is to count as, in US dollars.
    """

    def __init__(self, *steps: Step, cost: float | None = None) -> None:
        super().__init__(self._respond, stream_function=self._stream, model_name="scripted")
        self.steps, self._cost = deque(steps), None if cost is None else dollars(cost)
        self.requests: list[list[ModelMessage]] = []
        """The messages of each request, as pydantic-ai gave them."""
        self.offered: list[list[str]] = []
        """The names of the tools in each request."""
        self.instructions: list[str | None] = []
        """The instructions of each request."""

    @property
    def read(self) -> list[Any]:
        """What was new in each request: the person's message, or the results of tools.

        The notes on the time, the memory and files' ids are left out. `requests` has them.
        """
        return [
            _unbriefed(part.content) if isinstance(part, UserPromptPart) else part.content
            for messages in self.requests
            for part in messages[-1].parts
            if isinstance(part, UserPromptPart | ToolReturnPart)
        ]

    async def request(self, *args: Any, **kwargs: Any) -> ModelResponse:
        response = await super().request(*args, **kwargs)
        response.usage.cost = self._cost
        return response

    @asynccontextmanager
    async def request_stream(self, *args: Any, **kwargs: Any) -> AsyncGenerator[StreamedResponse]:
        async with super().request_stream(*args, **kwargs) as stream:
            stream.usage.cost = self._cost
            yield stream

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


def _unbriefed(content: Any) -> Any:
    if isinstance(content, str):
        return unbriefed(content)
    return [*map(_unbriefed, content)] if isinstance(content, list) else content
