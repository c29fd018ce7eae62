"""What a pydantic-ai model's responses cost, by the table in genai-prices."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import copy
from decimal import Decimal

from pydantic_ai.messages import ModelResponse
from pydantic_ai.models import Model
from pydantic_ai.models.fallback import FallbackModel
from pydantic_ai.models.wrapper import WrapperModel
from pydantic_ai.usage import RequestUsage, RunUsage

from channels_core.agents.turn import Turn

_STAND_INS = ("function", "test")
"""The systems of pydantic-ai's models for tests, which call no provider."""


def count(turn: Turn, response: ModelResponse) -> None:
    """Add a response to the turn's usage."""
    _report(turn, response.usage, _cost(response))


@contextmanager
def counting_delegates(turn: Turn, so_far: RunUsage) -> Iterator[None]:
    """Count what an Agent's tools add to its run's usage, as they do by running other Agents."""
    before = copy(so_far)
    try:
        yield
    finally:
        if (added := so_far - before).requests:
            _report(turn, added, added.cost)


@contextmanager
def counting_if_cut(turn: Turn, so_far: Callable[[], ModelResponse]) -> Iterator[None]:
    """A stream that breaks off is charged for too, but its provider never says how much."""
    try:
        yield
    except BaseException:
        _report(turn, so_far().usage, None)
        raise


def unpriced(model: Model) -> list[str]:
    """The names of those, among a model and its fallbacks, whose price isn't known."""
    if isinstance(model, FallbackModel):
        return [name for each in model.models for name in unpriced(each)]
    if isinstance(model, WrapperModel):
        return unpriced(model.wrapped)
    sample = ModelResponse(
        [],
        usage=RequestUsage(input_tokens=1, output_tokens=1),
        model_name=model.model_name,
        provider_name=model.system,
        provider_url=model.base_url,
    )
    return [model.model_id] if model.system not in _STAND_INS and _cost(sample) is None else []


def _report(turn: Turn, used: RequestUsage | RunUsage, cost: Decimal | None) -> None:
    turn.report_usage(
        input_tokens=used.input_tokens,
        output_tokens=used.output_tokens,
        cached_tokens=used.cache_read_tokens,
        cost=cost,
    )


def _cost(response: ModelResponse) -> Decimal | None:
    """A gateway may have said it. Otherwise the table has it, and caches its own lookups."""
    used = response.usage
    if not (used.cost or used.input_tokens or used.output_tokens):
        return None  # The server doesn't count.
    if used.cost is not None:
        return used.cost
    try:
        return response.cost().total_price
    except (LookupError, ValueError):
        return None
