import asyncio
import json

import pytest
from pydantic_ai import Agent

from channels_core import Bounds
from channels_core.agents import PydanticAgent
from channels_core.testing import ScriptedModel
from tests.agents.providers import Anthropic, OpenAI, Reply, each_provider, error
from tests.helpers import ANA, echo, make_bot

each_kind = pytest.mark.parametrize("kind", [str, Agent], ids=["loop", "Agent"])
only_chat = pytest.mark.parametrize("provider", [OpenAI], indirect=True)


@each_provider
@each_kind
async def test_settings_reach_the_provider(run, provider, kind):
    provider.script = [Reply("Hello.")]
    await run(bot := make_bot(kind(provider.model), model_settings={"max_tokens": 4321}))
    await bot.ask("Hi", actor=ANA)
    assert 'okens": 4321' in json.dumps(provider.requests[0])


@pytest.mark.parametrize("provider", [Anthropic], indirect=True)
@pytest.mark.parametrize("kind", [str, Agent, lambda name: PydanticAgent(Agent(name))])
@pytest.mark.parametrize(
    ("settings", "cached"), [({"max_tokens": 9}, True), ({"cache": False}, False)]
)
async def test_caching_stays_on_unless_the_settings_say(run, provider, kind, settings, cached):
    provider.script = [Reply("Hello.")]
    await run(bot := make_bot(kind(provider.model), model_settings=settings))
    await bot.ask("Hi", actor=ANA)
    assert ("cache_control" in json.dumps(provider.requests[0])) == cached


@each_provider
@each_kind
async def test_the_fallback_answers_at_once_when_the_model_fails(run, provider, kind):
    provider.script = [error(503), Reply("Hello.")]
    first = "openai-chat:first"
    await run(bot := make_bot(kind(first), fallback=provider.model))
    assert (await bot.ask("Hi", actor=ANA)).text == "Hello."
    assert [each.get("model") == "first" for each in provider.requests] == [True, False]


@only_chat
@each_kind
async def test_a_model_that_hangs_leaves_the_fallback_time(run, provider, kind, ask):
    async def silence(scope, receive, send):
        await asyncio.wait_for(receive(), 30)

    provider.script = [silence]
    bounds, fallback = Bounds(turn_seconds=1.5), ScriptedModel("Hello.")
    await run(bot := make_bot(kind(provider.model), fallback=fallback, bounds=bounds))
    assert await ask(bot) == "Hello."


@pytest.mark.parametrize("stand_in", [lambda: echo, lambda: ScriptedModel("You said Hi")])
async def test_a_simulations_stand_in_replaces_the_fallback_too(run, stand_in, ask):
    bot = make_bot("nobody:first", fallback="nobody:second", model_settings={"seed": 1})
    await run(bot, agent=stand_in())
    assert await ask(bot) == "You said Hi"


async def test_settings_for_a_function_are_refused(run):
    with pytest.raises(RuntimeError, match="are for a model or a pydantic-ai Agent"):
        await run(make_bot(echo, model_settings={"temperature": 0}))
