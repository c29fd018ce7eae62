import json
from dataclasses import replace
from datetime import datetime, timedelta

import pytest

from channels_core import Bounds, Buttons, Context, Option, Template, ToolError
from channels_core.errors import BadRequest
from channels_core.store import upkeep
from channels_core.testing import USER, ScriptedModel, use_tool
from channels_whatsapp import WhatsApp
from tests.helpers import ANA, OTHER, PNG, Recorder, collect, make_bot, texts, until
from tests.runtime.test_operations import dump
from tests.runtime.test_privacy import EVERY_TABLE

TO, NUMBER = f"telegram:{USER}", f"whatsapp:{USER}"
HOUR, DAY = timedelta(hours=1), timedelta(days=1)
TEMPLATE = Template("reminder", "en", text="A template.")


async def statuses(bot, to=TO):
    return [(each.text, each.status) for each in await bot.conversations.deliveries(to)]


async def test_messages_for_later_go_once_and_in_order_after_a_restart(run, database):
    agent = Recorder()
    sim = await run(bot := make_bot(agent))
    soon = sim.now + HOUR
    await bot.send(TO, Buttons("Coming?", [Option("Yes", "ok:1")]), at=soon + HOUR)
    await bot.send(TO, "One", at=soon)
    await bot.send(TO, replace(PNG, caption="Two"), at=soon)
    assert await sim.settle() == []
    assert texts(await bot.scheduled())[::2] == ["One", "Coming?\n\n- Yes"]
    await sim.restart()

    first, second = await sim.advance(HOUR), await sim.advance(DAY)
    await sim["telegram"].say("yes")

    assert (texts(first), texts(second)) == (["One", "Two"], ["Coming?"])
    assert first[1].file.data == PNG.data
    assert (agent.turns[0].answer, agent.turns[0].history[0].text) == ("ok:1", "One")
    assert await bot.scheduled() == []


async def test_a_timer_waits_for_the_turn_that_is_under_way(run):
    agent = Recorder(held=True)
    sim = await run(bot := make_bot(agent, burst_window=0))
    await sim["telegram"].write("hi")
    await until(lambda: agent.turns)
    await bot.send(TO, "Reminder", at=sim.now)
    await bot.send(f"telegram:{OTHER}", "Elsewhere", at=sim.now)
    await until(lambda: sim.sent)
    agent.go.set()
    assert texts(await sim.settle()) == ["Elsewhere", "You said hi", "Reminder"]


async def test_the_window_is_judged_when_it_is_due(run, database):
    sim = await run(bot := make_bot())
    alerts = collect(bot.on_alert)
    await sim["whatsapp"].say("hi")
    await bot.send(NUMBER, "Open", template=TEMPLATE, at=sim.now + HOUR)
    await bot.send(NUMBER, "Closed", template=TEMPLATE, at=sim.now + 2 * DAY)
    await bot.send(NUMBER, "No way", at=sim.now + 3 * DAY)

    assert texts(await sim.advance(4 * DAY)) == ["Open", "A template."]
    assert [each.kind for each in alerts] == ["delivery_failed"]
    assert (await statuses(bot, NUMBER))[-1] == ("No way", "failed")
    assert "No way" not in texts(await bot.conversations.history(NUMBER))
    await bot.send(NUMBER, "Now", template=TEMPLATE)
    assert texts(await sim.settle()) == ["A template."]


async def test_unsend_withdraws_and_frees_the_key(run, database):
    sim = await run(bot := make_bot())
    assert not await bot.unsend(TO, key="a")
    assert await bot.send(TO, "Old", at=sim.now + HOUR, key="a")
    assert not await bot.send(TO, "Again", at=sim.now + HOUR, key="a")
    assert await bot.unsend(TO, key="a")
    assert not await bot.unsend(TO, key="a")
    assert await bot.send(TO, "New", at=sim.now + HOUR, key="a")

    assert texts(await sim.advance(DAY)) == ["New"]
    assert await statuses(bot) == [("Old", "withdrawn"), ("New", "sent")]
    assert not await bot.unsend(TO, key="a")
    assert await bot.send(TO, "Newer", key="a")


async def test_unsend_reaches_a_message_that_waits_for_the_window(run):
    sim = await run(bot := make_bot(channels=[WhatsApp(template=TEMPLATE)]))
    await bot.send(NUMBER, "Held", key="a")
    await sim.settle()
    assert await bot.unsend(NUMBER, key="a")
    assert texts(await sim["whatsapp"].say("hi")) == ["You said hi"]


async def test_a_key_and_its_timer_outlast_retention_until_eight_days_after_it_ends(run, database):
    sim = await run(bot := make_bot())

    async def after(days):
        sent = await sim.advance(days * DAY)
        await upkeep.purge(bot.runtime.db, DAY.total_seconds())
        return texts(sent), await bot.send(TO, "Again", key="a")

    await bot.send(TO, "Far", at=sim.now + 30 * DAY, key="a")
    assert await after(20) == ([], False)
    assert await after(17) == (["Far"], False)
    assert await after(2) == ([], True)


async def test_a_late_message_expires(run, database):
    sim = await run(bot := make_bot())
    await bot.send(TO, "Late", at=sim.now + HOUR, expires=sim.now + 2 * HOUR)
    await bot.send(TO, "In time", at=sim.now + HOUR, expires=sim.now + 2 * DAY)
    sim.advance(DAY)
    assert texts(await sim.settle()) == ["In time"]
    assert await statuses(bot) == [("Late", "expired"), ("In time", "sent")]


async def test_a_message_expires_while_the_platform_refuses_it(run):
    sim = await run(bot := make_bot())
    sim["telegram"].platform.fail(429, after=600)
    await bot.send(TO, "Your code", expires=sim.now + timedelta(minutes=5))
    await bot.send(TO, "Next")
    assert texts(await sim.settle()) == ["Next"]
    assert (await statuses(bot))[0] == ("Your code", "expired")


async def test_a_reply_drops_what_was_set_before_it(run, database):
    sim = await run(bot := make_bot())
    await sim["telegram"].say("hi")
    await bot.send(TO, "Dropped", at=sim.now + HOUR, unless_reply=True, key="a")
    await sim["telegram"].say("here")
    await bot.send(TO, "Still there?", at=sim.now + HOUR, unless_reply=True)

    assert texts(await bot.scheduled(TO)) == ["Still there?"]
    assert texts(await sim.advance(DAY)) == ["Still there?"]
    assert ("Dropped", "replied") in await statuses(bot)


@pytest.mark.parametrize("kind", ["async", "sync", "action"])
async def test_a_tool_sets_and_moves_a_timer_of_its_own(run, kind):
    async def agent(turn):
        await turn.call_tool("remind", text=turn.text)
        return None if kind == "action" else "Set."

    async def in_the_loop(ctx: Context, text: str) -> None:
        """Remind."""
        await ctx.unsend(key="a")
        await ctx.send(text, at=sim.now + HOUR, key="a", unless_reply=text == "two")

    def in_a_thread(ctx: Context, text: str) -> None:
        """Remind."""
        ctx.unsend(key="a")
        ctx.send(text, at=sim.now + HOUR, key="a")

    bot = make_bot(agent)
    offer = (
        bot.action(confirm="Sure?", name="remind") if kind == "action" else bot.tool(name="remind")
    )
    offer(in_a_thread if kind == "sync" else in_the_loop)
    sim = await run(bot)
    for text in ("one", "two"):
        await sim["telegram"].say(text)
        if kind == "action":
            await sim["telegram"].tap("Approve")
    assert texts(await sim.advance(DAY)) == ["two"]


async def test_a_tools_timer_is_stored_only_with_its_turn_and_only_if_it_succeeded(run, database):
    recorder, calls = Recorder(held=True), []

    async def agent(turn):
        await turn.call_tool("remind", text="Kept")
        with pytest.raises(ToolError):
            await turn.call_tool("remind", text="Failed")
        return await recorder(turn)

    bot = make_bot(agent, burst_window=0, bounds=Bounds(drain_seconds=0.01))

    @bot.tool
    async def remind(ctx: Context, text: str) -> None:
        """Remind."""
        calls.append(text)
        await ctx.send(replace(PNG, caption=text), at=sim.now + HOUR)
        if text == "Failed":
            raise ToolError("No.")

    sim = await run(bot)
    await sim["telegram"].write("hi")
    await until(lambda: recorder.turns)
    assert await bot.scheduled() == []
    await sim.stop()
    recorder.go.set()
    await sim.start()

    assert texts(await sim.advance(DAY)) == ["You said hi", "Kept"]
    assert calls == ["Kept", "Failed"]


async def test_a_wake_runs_the_agent_which_may_stay_silent(run, database):
    model = ScriptedModel("NO_REPLY", "Did it come?")
    sim = await run(bot := make_bot(model))
    await bot.wake(TO, "Ask about the weather.")
    await bot.wake(TO, "Ask whether the parcel came.", at=sim.now + HOUR)

    assert await sim.settle() == []
    assert await bot.conversations.history(TO) == []
    assert texts(await sim.advance(DAY)) == ["Did it come?"]
    assert "Ask whether the parcel came." in str(model.read)


async def test_a_wake_that_fails_tells_the_operator_and_not_the_person(run):
    sim = await run(bot := make_bot(ScriptedModel(RuntimeError())))
    alerts = collect(bot.on_alert)
    await bot.wake(TO, "Say hello.")
    assert await sim.settle() == []
    assert [each.kind for each in alerts] == ["delivery_failed"]
    assert await statuses(bot) == [("Say hello.", "failed")]


async def test_a_wake_is_dropped_if_it_is_withdrawn_while_the_agent_works(run, database):
    agent = Recorder(held=True)
    sim = await run(bot := make_bot(agent))
    await bot.wake(TO, "Say hello.", key="a")
    await until(lambda: agent.turns)
    assert await bot.unsend(TO, key="a")
    agent.go.set()
    assert await sim.settle() == []


async def test_a_wake_leaves_a_paused_chat_to_staff(run):
    agent = Recorder()
    sim = await run(bot := make_bot(agent))
    await bot.conversations.pause(TO)
    await bot.wake(TO, "Say hello.")
    assert (await sim.settle(), agent.turns) == ([], [])
    assert await statuses(bot) == [("Say hello.", "paused")]


async def test_wakes_that_set_wakes_end_with_the_hours_turns(run):
    model = ScriptedModel(*[use_tool("again"), "Hello"] * 9)
    bot = make_bot(model, bounds=Bounds(turns_per_hour=2))

    @bot.tool
    async def again(ctx: Context) -> None:
        """Once more."""
        await ctx.wake("Again.", at=sim.now)

    sim = await run(bot)
    await bot.wake(TO, "Begin.")
    assert texts(await sim.settle()) == ["Hello", "Hello"]


async def test_a_web_thread_gets_its_message_in_the_history(run):
    agent = Recorder()
    sim = await run(bot := make_bot(agent))
    await bot.ask("hi", actor=ANA, thread="main")
    thread = agent.turns[0].conversation
    await bot.send(thread, "Dropped", at=sim.now + HOUR, unless_reply=True)
    await bot.send(thread, "Later", at=sim.now + HOUR)
    await bot.ask("more", actor=ANA, thread="main")
    await sim.advance(DAY)
    assert texts(await bot.conversations.history(thread))[-2:] == ["You said more", "Later"]


async def test_a_timer_is_exported_and_erased(run, database):
    sim = await run(bot := make_bot())
    await bot.send(TO, "confidential", at=sim.now + HOUR)
    assert "confidential" in json.dumps(await bot.conversations.export(TO))
    await bot.conversations.erase(TO)
    assert "confidential" not in repr(await dump(bot, EVERY_TABLE))
    assert await sim.advance(DAY) == []


async def test_what_is_scheduled_is_listed_in_pages(run, database):
    sim = await run(bot := make_bot())
    soon = sim.now + HOUR
    for text in "abc":
        await bot.send(TO, text, at=soon, key=text)
    first = await bot.scheduled(limit=2)
    rest = await bot.scheduled(after=first[-1])
    assert [(each.key, each.at) for each in first + rest] == [(key, soon) for key in "abc"]


async def test_bad_rules_are_refused_at_the_call(run):
    sim = await run(bot := make_bot())
    for rules, cause in [
        ({"at": datetime(2030, 1, 1)}, "time zone"),
        ({"at": HOUR}, "time zone"),
        ({"at": sim.now + HOUR, "expires": sim.now}, "later than"),
        ({"template": "reminder"}, "is a Template"),
        ({"key": "k" * 2000}, "at most"),
    ]:
        with pytest.raises(BadRequest, match=cause):
            await bot.send(TO, "Hello", **rules)
    with pytest.raises(BadRequest, match="what to do"):
        await bot.wake(TO, " ")


async def test_silence_may_be_spelled_loosely(run):
    sim = await run(bot := make_bot(ScriptedModel("no_reply", "**NO REPLY**.", "We had no reply.")))
    for _ in range(3):
        await bot.wake(TO, "Ask.")
    assert texts(await sim.settle()) == ["We had no reply."]


@pytest.mark.parametrize("late", [False, True])
async def test_the_template_goes_when_the_platform_says_the_window_is_closed(run, database, late):
    sim = await run(bot := make_bot(agent := Recorder()))
    phone, template = sim["whatsapp"], replace(TEMPLATE, buttons=[Option("Yes", "ok:1")])
    await phone.say("hi")
    if late:
        await bot.send(NUMBER, "Free", template=template, at=sim.now + HOUR)
        (free,) = await sim.advance(HOUR)
        sent = await phone.deliver(phone.platform.status(free, "failed", 131047))
    else:
        phone.platform.fail("window")
        await bot.send(NUMBER, "Free", template=template)
        sent = await sim.settle()

    assert texts(sent) == ["A template."]
    assert await bot.dead_letters.list() == []
    await phone.say("yes")
    assert agent.turns[-1].answer == "ok:1"


async def test_a_follow_up_is_dropped_once_staff_have_written(run, database):
    sim = await run(bot := make_bot())
    await bot.send(TO, "Still there?", at=sim.now + HOUR, unless_reply=True)
    await bot.send(TO, "Reminder", at=sim.now + HOUR)
    await bot.send(TO, "From staff", staff=True)
    assert texts(await sim.advance(DAY)) == ["From staff", "Reminder"]


async def test_a_number_saved_as_a_decimal_is_refused(run):
    await run(bot := make_bot())
    with pytest.raises((BadRequest, ValueError), match="decimal"):
        await bot.send("whatsapp:5531987654321.0", TEMPLATE)
    assert await bot.send("whatsapp:+33.6.12.34.56.00", TEMPLATE)
