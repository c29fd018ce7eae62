from datetime import timedelta

from channels_core import Context
from channels_core.agents.briefing import unbriefed
from channels_core.testing import USER, ScriptedModel, use_tool
from tests.helpers import PNG, Recorder, collect, make_bot, texts, until


async def test_a_handoff_silences_the_bot_and_keeps_everything(run, channel, database):
    bot = make_bot(model := ScriptedModel(use_tool("person"), "Anything else?"))
    notices = collect(bot.on_handoff)

    @bot.tool
    async def person(ctx: Context) -> None:
        await ctx.handoff("wants a person")

    phone = (sim := await run(bot))[channel]
    assert texts(await phone.say("I want a person"))[0].startswith("I'm passing this to a person")
    assert await phone.say("hello?") + await phone.say("anyone?") == []
    assert [each.reason or each.message for each in notices] == [
        "wants a person",
        "hello?",
        "anyone?",
    ]
    id = notices[0].conversation
    assert texts(await sim.settle(bot.send(id, "Sorted.", staff=True))) == ["Sorted."]
    await bot.conversations.resume(id)
    assert texts(await phone.say("thanks")) == ["Anything else?"]
    assert [unbriefed(message.parts[0].content) for message in model.requests[-1][-3:]] == [
        "hello?\nanyone?",
        "[Written by a member of staff.]\nSorted.",
        "thanks",
    ]


async def test_a_pause_times_out(run):
    sim = await run(bot := make_bot())
    notices = collect(bot.on_handoff)
    await bot.conversations.pause(f"telegram:{USER}", reason="fraud check", seconds=600)
    assert await sim["telegram"].say("hi") == []
    sim.advance(timedelta(seconds=600))
    assert texts(await sim["telegram"].say("hi")) == ["You said hi"]
    assert notices[0].reason == "fraud check"


async def test_the_owner_answering_by_hand_withholds_the_reply(run, database):
    phone = (sim := await run(bot := make_bot(agent := Recorder(held=True), burst_window=0)))[
        "whatsapp"
    ]
    await phone.write("hi", sent_at=sim.now - timedelta(seconds=20))
    await until(lambda: agent.turns)
    await phone.post(phone.platform.echo("Owner here."))
    agent.go.set()
    assert await sim.settle() + await phone.say("hello") == []
    kept = await bot.conversations.history(f"whatsapp:{USER}")
    assert texts(kept) == ["hi", "Owner here.", "hello"]


async def test_staff_get_the_files_that_arrive_during_a_handoff(run, channel):
    bot = make_bot(ScriptedModel(use_tool("person")))
    bot.tool(name="person")(lambda ctx: ctx.handoff(None) and "Passed on.")
    notices, phone = collect(bot.on_handoff), (await run(bot))[channel]
    await phone.say("help")
    await phone.say("the damage", file=PNG)
    assert [[file.data for file in each.attachments] for each in notices] == [[], [PNG.data]]
