"""From what `Bot` was given to an agent."""

import re
from typing import Any, cast

from channels_core.agents.turn import Agent
from channels_core.errors import ConfigError


def resolve(agent: Any, *, patience: float | None = None) -> Agent:
    """The agent for a model, its name, a pydantic-ai Agent or a function. Raises ConfigError."""
    if callable(agent):  # pydantic-ai takes a second to import, so a function does without it.
        return cast(Agent, agent)

    from pydantic_ai.agent import AbstractAgent
    from pydantic_ai.exceptions import UserError
    from pydantic_ai.models import Model, infer_model

    from channels_core.agents.model import ModelLoop
    from channels_core.agents.pydantic_agent import PydanticAgent

    if isinstance(agent, AbstractAgent):
        return PydanticAgent(agent)
    if not isinstance(agent, str | Model):
        raise ConfigError(
            f"An agent is a model, its name, an Agent or a function, not {type(agent)}."
        )
    try:
        model = infer_model(agent)
        # A client's own retries would sleep in the turn's slot. The setting of this name is no
        # way out: it makes a client for each request, which waits for the loop's default pool.
        client: Any = getattr(model, "client", None)
        if isinstance(agent, str) and hasattr(client, "max_retries"):
            client.max_retries = 0
        return ModelLoop(model, patience=patience)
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
