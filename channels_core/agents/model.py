"""The loop over a pydantic-ai Model: ask, run the tools that it calls, ask again."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace
from typing import Self

from pydantic_ai.direct import model_request, model_request_stream
from pydantic_ai.messages import (
    InstructionPart,
    ModelMessage,
    ModelRequest,
    ModelResponse,
    UserPromptPart,
)
from pydantic_ai.models import Model, ModelRequestParameters
from pydantic_ai.settings import ModelSettings
from pydantic_ai.tools import ToolDefinition

from channels_core import telemetry
from channels_core.agents import prices, responses
from channels_core.agents.briefing import OPEN_FILE
from channels_core.agents.enclosures import Enclosure, Enclosures
from channels_core.agents.endings import Endings
from channels_core.agents.outages import raising_outages
from channels_core.agents.transcript import enclosing, returns, transcript
from channels_core.agents.tuning import default_settings, keeping_tags
from channels_core.agents.turn import Turn
from channels_core.errors import AgentError, ModelUnavailable


class ModelLoop:
    """The agent for a model. Its steps are journaled, so a resumed turn pays for none twice."""

    def __init__(
        self, model: Model, *, patience: float | None = None, settings: ModelSettings | None = None
    ) -> None:
        """A model that takes over `patience` seconds to answer counts as unavailable."""
        self._patience = patience
        self._model = keeping_tags(model)
        self._settings = default_settings(model) | (settings or {})
        self._endings = Endings()

    async def __aenter__(self) -> Self:
        await self._model.__aenter__()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._model.__aexit__(None, None, None)

    def unpriced(self) -> list[str]:
        """The names of its models whose price isn't known."""
        return prices.unpriced(self._model)

    async def __call__(self, turn: Turn) -> str:
        """Answer the turn. Raises ModelUnavailable if the model may be able to later."""
        opening, parameters = transcript(turn), _parameters(turn)
        enclosures = await Enclosures.open(turn)
        steps: list[ModelMessage] = []
        objections: set[str] = set()

        async def ask(enclosed: Sequence[Enclosure]) -> ModelResponse:
            nonlocal parameters
            messages = enclosing(opening, enclosed) + steps
            try:
                return await self._request_in_time(turn, messages, parameters)
            except Exception as error:
                # Some models take no tools at all, and the app gave this one none.
                only_ours = [each.name for each in parameters.function_tools] == [OPEN_FILE]
                if steps or not (only_ours and responses.is_refusal(error)):
                    raise
            parameters = replace(parameters, function_tools=[])
            return await self._request_in_time(turn, messages, parameters)

        for step in range(turn.steps):
            if recalled := turn.recall(f"model {step}", ModelResponse):
                response = recalled
            else:
                with raising_outages():
                    response = await enclosures.offer(ask, responses.is_refusal)
            calls = responses.calls_in(response)
            objection = responses.objection(turn, response, first=not step)
            # An answer in one step is committed with the turn, a moment from now.
            if not recalled and (step or calls or objection):
                await turn.remember(f"model {step}", response)
            if (recalled or not turn.streaming) and not objection:
                turn.write(response.text or "")
            if calls:
                had = len(turn.attachments)
                results = await turn.run_tools(calls)
                if turn.ended:
                    return ""
                steps += [response, returns(calls, results)]
                if len(turn.attachments) > had:  # It opened an earlier file.
                    enclosures = await Enclosures.open(turn)
            elif objection is None:
                cut = response.finish_reason == "length" and response.text
                return f"\n\n{turn.texts('cut_short')}" if cut else ""
            elif objection in objections:
                raise AgentError("The model gave no answer, though it was asked again.")
            else:
                objections.add(objection)
                await responses.end_passage(turn)
                steps += [response] if response.text else []
                steps.append(ModelRequest([UserPromptPart(objection)]))
        raise AgentError(f"The model was still calling tools after {turn.steps} steps.")

    async def _request_in_time(
        self, turn: Turn, messages: list[ModelMessage], parameters: ModelRequestParameters
    ) -> ModelResponse:
        try:
            async with asyncio.timeout(self._patience):
                return await self._request(turn, messages, parameters)
        except TimeoutError:
            raise ModelUnavailable("The model gave no answer in time.") from None

    async def _request(
        self, turn: Turn, messages: list[ModelMessage], parameters: ModelRequestParameters
    ) -> ModelResponse:
        model, settings = self._model, self._settings
        with telemetry.span("model", model=model.model_name):
            if turn.streaming:
                async with model_request_stream(
                    model, messages, model_settings=settings, model_request_parameters=parameters
                ) as stream:
                    with prices.counting_if_cut(turn, stream.get):
                        await responses.write_stream(turn, stream)
                    response = stream.get()
            else:
                response = await model_request(
                    model, messages, model_settings=settings, model_request_parameters=parameters
                )
        prices.count(turn, response)
        self._endings.check(response, streamed=turn.streaming)
        return responses.tidied(response)


def _parameters(turn: Turn) -> ModelRequestParameters:
    return ModelRequestParameters(
        function_tools=[
            ToolDefinition(
                name=tool.name, description=tool.description, parameters_json_schema=tool.schema
            )
            for tool in turn.tools.values()
        ],
        instruction_parts=[InstructionPart(turn.instructions)] if turn.instructions else None,
    )
