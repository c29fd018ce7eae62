"""Where a bot needs something other than pydantic-ai's defaults for a model."""

import sys
from copy import copy
from operator import is_not

from pydantic_ai.models import Model
from pydantic_ai.models.fallback import FallbackModel
from pydantic_ai.models.wrapper import WrapperModel
from pydantic_ai.settings import ModelSettings

_UNUSED_TAGS = ("<earlier-reasoning>", "</earlier-reasoning>")


def default_settings(model: Model) -> ModelSettings:
    """Prompt caching, unless the model's own settings say whether to cache."""
    members = model.models if isinstance(model, FallbackModel) else [model]
    return {} if any("cache" in (each.settings or {}) for each in members) else {"cache": True}


def keeping_tags(model: Model) -> Model:
    """The model, or a copy of it that leaves reasoning tags in its text for the bot to remove.

    pydantic-ai's client for chat completions drops a `<think>` that isn't closed as it expects,
    and gives the reasoning after it as the answer.
    """
    openai = sys.modules.get("pydantic_ai.models.openai")
    if openai is None:
        return model
    if isinstance(model, FallbackModel):
        members = [keeping_tags(each) for each in model.models]
        if any(map(is_not, members, model.models)):
            model = copy(model)
            model.models = members
    elif isinstance(model, WrapperModel):
        if (wrapped := keeping_tags(model.wrapped)) is not model.wrapped:
            model = copy(model)
            model.wrapped = wrapped
    elif isinstance(model, openai.OpenAIChatModel):
        profile = model.profile
        if profile.get("thinking_tags") == ("<think>", "</think>"):
            model = copy(model)
            model.profile = profile | {"thinking_tags": _UNUSED_TAGS}
    return model
