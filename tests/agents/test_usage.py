from decimal import Decimal

import pytest
from pydantic_ai import Agent, RunContext

from channels_core import Bounds
from channels_core.agents import HttpAgent
from channels_core.errors import ConfigError
from channels_core.testing import ScriptedModel
from tests.agents.providers import (
    Anthropic,
    Call,
    Google,
    OpenAI,
    Reply,
    Responses,
    each_provider,
    error,
    events,
)
from tests.helpers import ANA, collect, make_bot

TOKENS = (1000, 100, 400)
# 600 tokens read, 400 read from the cache and 100 written, at each model's price for a million.
COST = {
    Responses: Decimal("0.00252"),  # $1.75, $0.175 and $14
    Anthropic: Decimal("0.00224"),  # $2, $0.10 and $10
    Google: Decimal("0.00186"),  # $1.50, $0.15 and $9
    OpenAI: None,  # Its model is in no table.
}
only_anthropic = pytest.mark.parametrize("provider", [Anthropic], indirect=True)
only_chat = pytest.mark.parametrize("provider", [OpenAI], indirect=True)


def shop(agent, **options):
    bot = make_bot(agent, channels=[], **options)

    @bot.tool
    async def status() -> str:
        return "shipped"

    return bot


@each_provider
async def test_every_call_of_a_turn_is_counted_and_priced(run, provider, agent, ask):
    provider.script = [Reply(Call("status"), tokens=TOKENS), Reply("Shipped.", tokens=TOKENS)]
    bot = shop(agent)
    turns = collect(bot.after_turn)
    sim = await run(bot)
    assert await ask(bot) == "Shipped."
    assert "shipped" in provider.sent()
    await sim.settle()

    each = COST[type(provider)]
    for used in turns[0].usage, await bot.usage():
        assert (used.input_tokens, used.output_tokens, used.cached_tokens) == (2000, 200, 800)
        assert used.model_calls == 2
        assert used.cost == (each and 2 * each)


@each_provider
async def test_a_failed_turn_is_counted(run, provider, agent):
    provider.script = [Reply("Bad words", filtered=True, tokens=TOKENS)]
    sim = await run(bot := shop(agent))
    await sim.settle(bot.runs.start("Hi", actor=ANA))
    used = await bot.usage()
    assert (used.turns, used.failed_turns, used.input_tokens) == (1, 1, 1000)


@only_chat
async def test_a_server_that_counts_no_tokens_has_an_unknown_cost(run, provider, ask):
    provider.script = [Reply("Hello.", tokens=(0, 0, 0))]
    await run(bot := shop("openai-chat:gpt-5.2"))
    await ask(bot)
    assert (await bot.usage()).cost is None


@only_anthropic
async def test_calls_on_both_sides_of_an_outage_count_once(run, provider):
    provider.script = [Reply(Call("status"), tokens=TOKENS), error(529), error(529)]
    provider.script.append(Reply("Shipped.", tokens=TOKENS))
    bot = shop(provider.model)
    turns = collect(bot.after_turn)
    sim = await run(bot)
    await sim.settle(bot.runs.start("Hi", actor=ANA))
    used = await bot.usage()
    assert (used.turns, used.model_calls, used.cost) == (1, 2, 2 * COST[Anthropic])
    assert turns[0].usage.cost == used.cost


@only_anthropic
async def test_a_stream_that_breaks_off_has_an_unknown_cost(run, provider, agent):
    begun = list(provider.stream(Reply("Well", tokens=TOKENS)))[:3]
    cut = events(*begun, {"type": "error", "error": {"type": "overloaded_error", "message": "-"}})
    provider.script = [cut, Reply("Hello.", tokens=TOKENS)]
    sim = await run(bot := shop(agent))
    await sim.settle(bot.runs.start("Hi", actor=ANA))
    used = await bot.usage()
    assert (used.model_calls, used.input_tokens, used.unpriced) == (2, 2000, 1)
    assert (used.cost, used.known_cost) == (None, COST[Anthropic])


@only_anthropic
async def test_an_agent_that_another_delegates_to_is_counted(run, provider, ask):
    front, expert = Agent(provider.model), Agent(provider.model)

    @front.tool
    async def consult(ctx: RunContext) -> str:
        async with expert:
            return (await expert.run("Well?", usage=ctx.usage)).output

    provider.script = [Reply(each, tokens=TOKENS) for each in (Call("consult"), "Yes.", "Yes.")]
    await run(bot := shop(front))
    await ask(bot)
    used = await bot.usage()
    assert (used.input_tokens, used.cost) == (3000, 3 * COST[Anthropic])


async def test_a_scripted_model_costs_what_the_test_says(run, ask):
    await run(bot := shop(ScriptedModel("Hello.", cost=0.25)))
    await ask(bot)
    assert (await bot.usage()).cost == Decimal("0.25")


@only_chat
@pytest.mark.parametrize("cap", ["daily_cap", "tenant_daily_cap"])
async def test_a_cap_on_a_model_with_no_price_stops_start_up(run, provider, cap):
    for agent, fallback in [
        (OpenAI.model, None),
        (Agent(OpenAI.model), None),
        (Anthropic.model, OpenAI.model),
        (HttpAgent("http://127.0.0.1:1/"), None),
    ]:
        with pytest.raises(RuntimeError, match=r"price of .* isn't known") as raised:
            await run(shop(agent, fallback=fallback, **{cap: 5}))
        assert isinstance(raised.value.__cause__, ConfigError)


@pytest.mark.parametrize("provider", [Responses, Anthropic, Google], indirect=True)
async def test_the_cap_stops_calls_to_the_provider(run, provider, agent):
    provider.script = [Reply("Hello.", tokens=TOKENS)]
    sim = await run(bot := shop(agent, daily_cap=0.001, bounds=Bounds(wait_seconds=2)))
    for text in "One", "Two":
        await sim.settle(bot.runs.start(text, actor=ANA))
    assert len(provider.requests) == 1
    (letter,) = await bot.dead_letters.list()
    assert "daily cap of $0.001" in letter.reason
