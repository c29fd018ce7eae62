from dataclasses import replace

import pytest
from fastapi.responses import JSONResponse

from channels_core import Context, DataTable, Question
from channels_core.agents import HttpAgent
from channels_core.config import Hooks
from channels_core.testing import USER, ScriptedModel, use_tool
from tests.agents.providers import Call, Reply, each_provider
from tests.helpers import ANA, PNG, collect, make_bot, texts

SECRET = "hunter2"


def guarded(agent, **options):
    """A bot that hides the secret, and the texts that its guard has seen."""
    bot, seen = make_bot(agent, **options), []

    @bot.before_reply
    def hide(turn, text):
        seen.append(text)
        return text.replace(SECRET, "[hidden]")

    @bot.tool
    async def status() -> str:
        return "shipped"

    return bot, seen


async def events_of(bot):
    run = await bot.runs.start("Hi", actor=ANA, thread="t")
    return repr([each async for each in bot.runs.follow(run)]), run


@each_provider
async def test_the_guard_sees_the_whole_answer_and_nothing_streams_ahead(run, provider, agent):
    provider.script = [Reply("It is hunter2?", Call("status")), Reply(["Yes, hun", "ter2."])]
    bot, seen = guarded(agent, channels=[])
    await run(bot)
    events, started = await events_of(bot)

    assert seen == ["It is hunter2?\n\nYes, hunter2."]
    assert "Yes, [hidden]." in events
    assert "hun" not in events
    history = await bot.conversations.history(started.conversation)
    assert history[-1].text == "It is [hidden]?\n\nYes, [hidden]."
    assert SECRET not in repr(history)


async def test_a_remote_agent_is_guarded(run, endpoint):
    async def answer(request):
        return JSONResponse({"text": f"It is {SECRET}."})

    bot, _ = guarded(HttpAgent(await endpoint(answer)))
    sim = await run(bot)
    assert texts(await sim["telegram"].say("Hi")) == ["It is [hidden]."]


@pytest.mark.parametrize(
    "show",
    [
        lambda turn: turn.emit_ui(DataTable.from_rows([{"password": SECRET}])),
        lambda turn: turn.send_file(replace(PNG, caption=SECRET)),
        lambda turn: turn.ask(Question("Which?", "choice", (SECRET, "other"))),
    ],
    ids=["component", "caption", "question"],
)
async def test_words_outside_the_prose_are_guarded_too(run, show):
    bot, _ = guarded(show)
    sim = await run(bot)
    sent = await sim["whatsapp"].say("Hi")
    events, _ = await events_of(bot)
    for shown in repr(sent), events:
        assert "[hidden]" in shown
        assert SECRET not in shown


async def test_an_answer_that_passes_goes_as_it_would_have(run, channel):
    async def agent(turn):
        turn.write("Your orders:")
        await turn.emit_ui(DataTable.from_rows([{"order": "A1"}]))
        await turn.send_file(PNG)
        await turn.call_tool("status")
        await turn.ask(Question("More?", "boolean"))
        return "That is all."

    results = []
    for hooks in 0, 1:
        bot, seen = guarded(agent)
        if not hooks:
            bot.runtime.configure(hooks=Hooks())
        sim = await run(bot)
        sent = await sim[channel].say("Hi")
        history = await bot.conversations.history(f"{channel}:{USER}")
        results.append((texts(sent), [each.content for each in history]))
    assert results[0] == results[1]
    assert len(seen) == 1


@pytest.mark.parametrize("verdict", [lambda: 1 / 0, lambda: False])
async def test_a_guard_that_fails_lets_nothing_out(run, verdict):
    bot = make_bot(ScriptedModel(SECRET, SECRET))
    bot.before_reply(lambda turn, text: verdict())
    errors = collect(bot.on_error)
    sim = await run(bot)
    (apology,) = await sim["telegram"].say("Hi")
    events, _ = await events_of(bot)
    assert errors
    assert apology.text in events
    assert SECRET not in events + repr(await bot.conversations.history(f"telegram:{USER}"))


async def test_an_agent_that_fails_halfway_lets_nothing_out(run):
    bot, seen = guarded(ScriptedModel([SECRET, use_tool("status")], ValueError("Broken")))
    sim = await run(bot)
    (apology,) = await sim["telegram"].say("Hi")
    assert SECRET not in apology.text
    assert seen == []


async def test_a_card_and_a_handoff_outlast_a_replacement(run):
    steps = [SECRET, use_tool("refund")], [SECRET, use_tool("call_staff")]
    bot, _ = guarded(ScriptedModel(*steps))
    handovers = collect(bot.on_handoff)

    @bot.action(confirm="Refund?")
    def refund() -> str:
        return "Refunded."

    @bot.tool
    async def call_staff(ctx: Context) -> None:
        await ctx.handoff()

    phone = (await run(bot))["telegram"]
    await phone.say("Refund me")
    assert texts(await phone.tap("Approve")) == ["Refunded."]
    await phone.say("A person, please")
    assert len(handovers) == 1
    assert SECRET not in repr(phone.platform.sent)


async def test_each_guard_sees_what_the_one_before_left(run):
    bot, _ = guarded(ScriptedModel(SECRET))
    bot.before_reply(lambda turn, text: text.upper())
    sim = await run(bot)
    assert texts(await sim["telegram"].say("Hi")) == ["[HIDDEN]"]


@pytest.mark.parametrize("written", ["**hunter**2", "hunter&#50;"])
async def test_markup_does_not_hide_a_phrase_from_the_guard(run, written):
    bot, _ = guarded(ScriptedModel(f"It is {written}."))
    sim = await run(bot)
    assert texts(await sim["telegram"].say("Hi")) == ["It is [hidden]."]
