"""From what `Bot` was given to an agent."""

import re
from typing import TYPE_CHECKING, Any, cast

from channels_core.agents.turn import Agent
from channels_core.errors import ConfigError

if TYPE_CHECKING:
    from pydantic_ai.models import Model


def resolve(
    agent: Any, *, patience: float | None = None, settings: Any = None, fallback: Any = None
) -> Agent:
    """Make an agent of a model, a model's name, a pydantic-ai `Agent` or a function.

    `patience` is how many seconds a model has to answer, `settings` are pydantic-ai's
    `ModelSettings`, and `fallback` is a second model. Raises ConfigError for what can't be used.
    """
    # pydantic-ai takes a second to import, so a function does without it.
    if callable(agent) and not (settings or fallback):
        return cast(Agent, agent)

    from pydantic_ai.agent import AbstractAgent
    from pydantic_ai.models import Model
    from pydantic_ai.models.fallback import FallbackModel

    from channels_core.agents.model import ModelLoop
    from channels_core.agents.pydantic_agent import PydanticAgent

    def with_fallback(first: object) -> Model:
        return FallbackModel(_model(first), _model(fallback))

    if fallback and patience:  # A model that hangs must leave the other one time to answer.
        settings = {"request_timeout": patience / 2, **(settings or {})}
    if isinstance(agent, AbstractAgent):
        agent = PydanticAgent(agent)
    if isinstance(agent, PydanticAgent):
        return agent.using(with_fallback(agent.agent.model) if fallback else None, settings)
    if callable(agent):
        raise ConfigError("model_settings and fallback are for a model or a pydantic-ai Agent.")
    if not isinstance(agent, str | Model):
        raise ConfigError(
            f"An agent is a model, its name, an Agent or a function, not {type(agent)}."
        )
    model = with_fallback(agent) if fallback else _model(agent)
    return ModelLoop(model, patience=patience, settings=settings)


def _model(agent: object) -> "Model":
    from pydantic_ai.exceptions import UserError
    from pydantic_ai.models import Model, infer_model

    if not isinstance(agent, str | Model):
        raise ConfigError(f"A model is a name or a pydantic-ai Model, not {type(agent)}.")
    try:
        model = infer_model(agent)
        # A client's own retries would sleep in the turn's slot. The setting of this name is no
        # way out: it makes a client for each request, which waits for the loop's default pool.
        client: Any = getattr(model, "client", None)
        if isinstance(agent, str) and hasattr(client, "max_retries"):
            client.max_retries = 0
        return model
    except ImportError as error:
        provider = str(agent).partition(":")[0].partition("-")[0]
        ours = provider in ("openai", "anthropic", "google")
        fix = f"Install the extra agent-channels[{provider}]." if ours else str(error)
        raise ConfigError(f"Can't use the model {agent!r}. {fix}") from None
    except (UserError, ValueError) as error:
        # Its own advice on a missing key is about pydantic-ai's Agent.
        key = re.search(r"Set the `(\w+)` environment variable", str(error))
        reason = f"{key[1]} is not set." if key else error
        raise ConfigError(f"Can't use the model {agent!r}: {reason}") from None
