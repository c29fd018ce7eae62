"""The loop over a pydantic-ai Model: ask, run the tools that it calls, ask again."""

import json
from typing import Self

from pydantic_ai.direct import model_request, model_request_stream
from pydantic_ai.messages import (
    InstructionPart,
    ModelMessage,
    ModelRequest,
    ModelResponse,
    PartDeltaEvent,
    PartStartEvent,
    TextPart,
    TextPartDelta,
    ToolCallPart,
)
from pydantic_ai.models import Model, ModelRequestParameters
from pydantic_ai.tools import ToolDefinition

from channels_core import telemetry
from channels_core.agents.transcript import result, transcript
from channels_core.agents.turn import Turn
from channels_core.errors import AgentError
from channels_core.history import ToolCall


class ModelLoop:
    def __init__(self, model: Model) -> None:
        self._model = model

    async def __aenter__(self) -> Self:
        await self._model.__aenter__()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._model.__aexit__(None, None, None)

    async def __call__(self, turn: Turn) -> str:
        messages = transcript(turn)
        parameters = ModelRequestParameters(
            function_tools=[
                ToolDefinition(
                    name=tool.name, description=tool.description, parameters_json_schema=tool.schema
                )
                for tool in turn.tools.values()
            ],
            instruction_parts=[InstructionPart(turn.instructions)] if turn.instructions else None,
        )
        for step in range(turn.steps):
            response = await self._respond(turn, step, messages, parameters)
            if not (calls := response.tool_calls):
                cut = response.finish_reason == "length" and response.text
                return f"\n\n{turn.texts('cut_short')}" if cut else ""
            entries = await turn.run_tools([_call(each) for each in calls])
            if turn.ended:
                return ""
            results = [result(c.tool_name, entry) for c, entry in zip(calls, entries, strict=True)]
            messages += [response, ModelRequest(results)]
        raise AgentError(f"The model was still calling tools after {turn.steps} steps.")

    async def _respond(
        self,
        turn: Turn,
        step: int,
        messages: list[ModelMessage],
        parameters: ModelRequestParameters,
    ) -> ModelResponse:
        if response := turn.recall(f"model {step}", ModelResponse):
            turn.write(response.text or "")
            return response
        with telemetry.span("model", model=self._model.model_name):
            if turn.streaming:
                response = await self._stream(turn, messages, parameters)
            else:
                response = await model_request(
                    self._model, messages, model_request_parameters=parameters
                )
                turn.write(response.text or "")
        # An answer in one step is committed with the turn, a moment from now.
        if step or response.tool_calls:
            await turn.remember(f"model {step}", response)
        return response

    async def _stream(
        self, turn: Turn, messages: list[ModelMessage], parameters: ModelRequestParameters
    ) -> ModelResponse:
        async with model_request_stream(
            self._model, messages, model_request_parameters=parameters
        ) as stream:
            async for event in stream:
                match event:
                    case (
                        PartStartEvent(part=TextPart(content=text))
                        | PartDeltaEvent(delta=TextPartDelta(content_delta=text))
                    ):
                        turn.write(text)
            return stream.get()


def _call(part: ToolCallPart) -> ToolCall:
    arguments = part.args or {}
    if isinstance(arguments, str):
        try:
            parsed = json.loads(arguments)
        except (ValueError, RecursionError):
            parsed = None
        arguments = parsed if isinstance(parsed, dict) else arguments
    return ToolCall(part.tool_call_id, part.tool_name, arguments)
