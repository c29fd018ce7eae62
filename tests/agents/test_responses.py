"""What providers send and take, through their own clients."""

import json

import pytest
from pydantic_ai import Agent
from pydantic_ai.models import infer_model
from pydantic_ai.models.anthropic import AnthropicModel
from pydantic_ai.models.fallback import FallbackModel
from pydantic_ai.models.wrapper import WrapperModel

from channels_core import DataTable
from channels_core.agents import retirement
from channels_core.agents.written_calls import CallGuard, writes_call
from channels_core.errors import AgentError
from channels_core.testing import ScriptedModel
from tests.agents.providers import Anthropic, Call, Reply
from tests.helpers import ANA, make_bot, texts

only_anthropic = pytest.mark.parametrize("provider", [Anthropic], indirect=True)


@pytest.fixture
async def bot(run, agent):
    bot = make_bot(agent, instructions="Be brief.", channels=[])
    bot.given = []

    @bot.tool
    async def repeat(value: object = "5") -> str:
        """Give the value back."""
        bot.given.append(value)
        return str(value)

    @bot.tool
    async def cut() -> str:
        """Half of an emoji."""
        return "Nice \ud83d"

    @bot.tool(present=DataTable.from_rows)
    async def orders() -> list[dict]:
        """List the orders."""
        return [{"id": "A1"}]

    await run(bot)
    return bot


@pytest.mark.parametrize("nothing", [Reply(), Reply(" \n"), Reply("<think>It is 5.")])
async def test_a_model_that_says_nothing_after_a_tool_is_asked_again(provider, bot, ask, nothing):
    provider.script = [Reply("Let me check.", Call("repeat")), nothing, Reply("It is 5.")]
    assert await ask(bot) == "Let me check.\n\nIt is 5."
    assert "You wrote nothing" in provider.sent()


@pytest.mark.parametrize("end", ["}</tool_call>", ""])
async def test_a_model_that_writes_a_call_as_text_is_asked_again(provider, bot, ask, end):
    written = '<tool_call>{"name": "repeat", "arguments": {}' + end
    provider.script = [Reply(written), Reply(Call("repeat")), Reply("It is 5.")]
    assert await ask(bot) == "It is 5."
    assert "You wrote a tool call as text" in provider.sent(1)


WRITTEN_CALLS = [
    '```json\n{"name": "repeat", "arguments": {"id": 1}}\n```',
    "```tool_code\nprint(default_api.repeat(id=1))\n```",
    "[repeat(id=1)]",
    '{"name": "repeat", "arguments": {"id": 1}}',
    '{"tool":"repeat","args":{"id":1}}',
    '[{"arguments": {"id": 1}, "name": "repeat"}]',
]


@only_anthropic
@pytest.mark.parametrize("written", WRITTEN_CALLS[:3])
async def test_a_call_in_json_or_code_is_known_by_its_tool(provider, bot, ask, written):
    provider.script = [Reply(written), Reply("It is 5.")]
    assert await ask(bot) == "It is 5."


@only_anthropic
async def test_analysis_is_the_answer_only_where_there_is_no_other(provider, bot, ask):
    first = Reply("<analysis>Our cost is 5.</analysis>", Call("repeat"))
    provider.script = [first, Reply("<analysis>All is normal.</analysis>")]
    assert await ask(bot) == "All is normal."


def guarded(text):
    """What a stream of single characters lets through."""
    guard = CallGuard((passed := []).append, ["repeat"])
    for character in text:
        guard.add(character)
    guard.close()
    return "".join(passed)


@pytest.mark.parametrize("written", WRITTEN_CALLS)
def test_no_part_of_a_written_call_is_streamed(written):
    assert guarded(f"I will do it. {written}") == "I will do it. "
    assert writes_call(f"I will do it. {written}", ["repeat"])


@pytest.mark.parametrize(
    "text",
    [
        "We repeat(ed) it. See [repeat(s)] and `repeat(id=1)`.",
        '```json\n{"name": "repeat", "price": 5}\n```',
        '```json\n{"name": "other", "arguments": {}}\n```',
        "<think>Or [repeat(id=1)]?</think>It is 5.",
    ],
)
def test_a_tools_name_alone_is_no_call(text):
    assert (guarded(text), writes_call(text, ["repeat"])) == (text, False)


@only_anthropic
async def test_a_model_does_not_read_its_own_picture_again(provider, bot, ask):
    provider.script = [Reply(f"![QR](data:image/png;base64,{'QUJD' * 50}) Pay."), Reply("Yes.")]
    await ask(bot)
    await ask(bot)
    assert "![QR]([image/png, sent]) Pay." in provider.sent(1)


async def test_a_model_that_twice_says_nothing_fails_the_turn(provider, bot):
    provider.script = [Reply("Let me check.", Call("repeat")), Reply(), Reply()]
    with pytest.raises(AgentError):
        await bot.ask("Hi", actor=ANA)
    assert len(provider.requests) == 3


@pytest.mark.parametrize("wrap", [infer_model, FallbackModel, WrapperModel, Agent])
async def test_reasoning_that_is_never_closed_is_not_the_answer(run, provider, wrap):
    provider.script = [Reply("<think>Our cost is $3.")]
    simulation = await run(make_bot(wrap(provider.model)))
    (sent,) = texts(await simulation["whatsapp"].say("How much?"))
    assert sent.startswith("Sorry")


async def test_what_a_tool_showed_may_be_the_whole_answer(provider, bot):
    provider.script = [Reply(Call("orders")), Reply()]
    answer = await bot.ask("Hi", actor=ANA)
    assert answer.components[0].name == "DataTable"
    assert len(provider.requests) == 2


async def test_a_filtered_response_runs_no_tool_and_is_forgotten(provider, bot, ask):
    provider.script = [Reply("First you mix", Call("repeat"), filtered=True), Reply("Hello.")]
    with pytest.raises(AgentError):
        await ask(bot)
    assert await ask(bot) == "Hello."
    assert bot.given == []
    assert "First you mix" not in provider.sent()


async def test_the_half_sentence_before_a_filter_is_not_sent(run, provider, agent):
    provider.script = [Reply("First you mix", filtered=True)]
    simulation = await run(make_bot(agent))
    (sent,) = texts(await simulation["whatsapp"].say("How?"))
    assert sent.startswith("Sorry")


@only_anthropic
async def test_no_blank_block_goes_to_anthropic(provider, bot, ask):
    provider.script = [Reply("\n\n", Call("repeat", '{"value": ""}')), Reply("None."), Reply("Bye")]
    await ask(bot)
    await ask(bot)
    for request in provider.requests[1:]:
        _, call, results, *_ = request["messages"]
        assert [block["type"] for block in call["content"]] == ["tool_use"]
        assert "[No output.]" in json.dumps(results)


@only_anthropic
@pytest.mark.parametrize(
    ("blocks", "answer"),
    [
        (["Checking.", "It is 5."], "Checking.\n\nIt is 5."),
        (["We open ", "at nine", ", daily."], "We open at nine, daily."),
    ],
)
async def test_blocks_are_paragraphs_unless_they_share_a_sentence(
    provider, bot, ask, blocks, answer
):
    provider.script = [Reply(*blocks)]
    assert await ask(bot) == answer


@only_anthropic
async def test_anthropic_is_asked_to_cache_the_prompt(provider, bot, ask):
    provider.script = [Reply("Hello.")]
    await ask(bot)
    (request,) = provider.requests
    marked = [request, request["system"][-1], request["tools"][-1]]
    assert [each["cache_control"]["type"] for each in marked] == ["ephemeral"] * 3


@only_anthropic
@pytest.mark.parametrize(
    "make",
    [
        lambda name: AnthropicModel(name.partition(":")[2], settings={"cache": False}),
        lambda name: Agent(name, model_settings={"cache": False}),
    ],
    ids=["model", "Agent"],
)
async def test_caching_can_be_turned_off(run, provider, make):
    provider.script = [Reply("Hello.")]
    await run(bot := make_bot(make(provider.model), instructions="Be brief."))
    await bot.ask("Hi", actor=ANA)
    assert "cache_control" not in json.dumps(provider.requests)


async def test_arguments_nested_too_deeply_are_an_error_for_the_model(provider, bot, ask):
    nested = '{"value": ' + "[" * 210 + "]" * 210 + "}"
    provider.script = [Reply(Call("repeat", nested)), Reply("No luck."), Reply("Still here.")]
    assert await ask(bot) == "No luck."
    assert "JSON" in json.dumps(provider.requests[1]["messages"][-1])
    assert await ask(bot) == "Still here."
    assert bot.given == []


async def test_half_a_surrogate_pair_fails_no_turn(provider, bot, ask):
    calls = Call("repeat", '{"value": "a\\ud83d"}'), Call("cut")
    provider.script = [Reply("Oh \ud83d.", *calls), Reply(["Yes \ud83d", "\ude42"]), Reply("Bye")]
    assert await ask(bot) == "Oh \ufffd.\n\nYes 🙂"
    assert bot.given == ["a\ufffd"]
    assert "Nice \ufffd" in provider.sent()
    assert await ask(bot) == "Bye"


@pytest.mark.parametrize("with_key", [True, False])
def test_a_retired_model_is_named_with_its_successor(monkeypatch, with_key):
    monkeypatch.setenv("ANTHROPIC_BASE_URL", "http://127.0.0.1:9")
    monkeypatch.setenv("ANTHROPIC_API_KEY", "unused" if with_key else "")
    name = "anthropic:claude-sonnet-4-20250514"
    assert retirement(name).startswith(f"The model {name} was retired on 2026-06-15. Its provider")
    assert retirement(Agent(name, defer_model_check=True)) == retirement(name)
    assert retirement(Anthropic.model) is None


@pytest.mark.parametrize("agent", [ScriptedModel(), print, "nobody:model"])
def test_any_other_agent_is_not_retired(agent):
    assert retirement(agent) is None
