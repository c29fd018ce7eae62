"""Whether a model's provider has retired it, by pydantic-ai's table."""

from datetime import date
from typing import Any

from pydantic_ai.agent import AbstractAgent
from pydantic_ai.exceptions import UserError
from pydantic_ai.models import Model, infer_model, infer_model_profile
from pydantic_ai.models.fallback import FallbackModel
from pydantic_ai.profiles import ModelProfile

from channels_core.agents.pydantic_agent import PydanticAgent


def retirement(agent: Any) -> str | None:
    """A sentence that says that a model is retired or will be, or None if it is current.

    It takes whatever `Bot` takes as its agent, needs no key, and makes no request.
    """
    match agent:
        case PydanticAgent():
            return retirement(agent.agent)
        case AbstractAgent():
            return retirement(agent.model)
        case FallbackModel():
            return " ".join(filter(None, map(retirement, agent.models))) or None
        case Model():
            return _sentence(agent.model_id, agent.profile)
        case str():
            try:  # Only a model knows which of Google's schedules is its own.
                return _sentence(agent, infer_model(agent).profile)
            except UserError:
                return _sentence(agent, infer_model_profile(agent))
    return None


def _sentence(name: str, profile: ModelProfile) -> str | None:
    if (deprecation := profile.get("deprecation")) is None:
        return None
    if (day := deprecation.retirement_date) is None:
        state = "is deprecated"
    else:
        state = f"{'was' if day <= date.today() else 'will be'} retired on {day}"
    advice = (
        f" Its provider recommends {deprecation.replacement}." if deprecation.replacement else ""
    )
    return f"The model {name} {state}.{advice}"
