"""Work that can't be done now waits in the store, and is done later."""

import asyncio
from datetime import timedelta

import pytest
from pydantic_ai.exceptions import ModelHTTPError
from pydantic_ai.models.function import FunctionModel

from channels_core import Bounds, Question
from channels_core.errors import ModelUnavailable
from channels_core.events import Finished, Restarted, Said
from channels_core.runtime import silence
from channels_core.testing import USER, ScriptedModel, use_tool
from tests.helpers import ANA, Recorder, collect, make_bot, texts, until
from tests.runtime.test_approvals import agent as refunding
from tests.runtime.test_approvals import only_proposal, shop
from tests.runtime.test_delivery import with_template

DELAYED = "This is taking longer than usual. I'll answer here as soon as I can."
OVERLOADED = ModelHTTPError(529, "claude", "Overloaded")


class Flaky:
    """An agent whose model is down until `back`, by the simulation's clock."""

    def __init__(self, then=None):
        self.sim, self.back, self.refused, self.then = None, None, 0, then

    def fail_for(self, sim, **time):
        self.sim, self.back = sim, sim.now + timedelta(**time)

    async def __call__(self, turn):
        if self.back and self.sim.now < self.back:
            self.refused += 1
            raise OVERLOADED
        return await self.then(turn) if self.then else f"You said {turn.text}"


async def test_a_minutes_outage_costs_nobody_their_message(run, database):
    agent = Flaky()
    bot = make_bot(agent, bounds=Bounds(concurrent_turns=2))
    alerts, sim = collect(bot.on_alert), await run(bot)
    agent.fail_for(sim, seconds=60)
    users = [str(100 + number) for number in range(6)]
    for user in users:
        await sim["telegram"].write(f"order {user}", user=user)
    await sim.restart()
    sent = await sim.settle()

    for user in users:
        assert [s.text for s in sent if s.chat == user] == [DELAYED, f"You said order {user}"]
    assert [alert.kind for alert in alerts] == ["model"]
    assert len(await bot.conversations.history("telegram:100")) == 2


async def test_a_short_outage_goes_unmentioned_and_repeats_no_tool(run):
    bot = make_bot(ScriptedModel(use_tool("look"), OVERLOADED, OVERLOADED, "Found."))
    alerts, looks = collect(bot.on_alert), []
    bot.tool(name="look")(lambda: looks.append(1))
    sent = await (await run(bot))["whatsapp"].say("go")
    assert (texts(sent), looks, alerts) == (["Found."], [1], [])


async def test_a_model_that_never_answers_is_an_outage_too(run):
    scripted, calls = ScriptedModel("Here."), []

    async def silent_once(messages, info):
        calls.append(1)
        return await (scripted.function(messages, info) if calls[1:] else asyncio.Future())

    bot = make_bot(FunctionModel(silent_once), bounds=Bounds(turn_seconds=1))
    assert texts(await (await run(bot))["telegram"].say("go")) == ["Here."]


async def test_after_an_hour_it_is_a_dead_letter_that_can_be_retried(run):
    agent = Flaky()
    bot = make_bot(agent)
    alerts, sim = collect(bot.on_alert), await run(bot)
    agent.fail_for(sim, hours=2)
    delayed, sorry = texts(await sim["telegram"].say("hi"))
    assert (delayed, sorry[:5]) == (DELAYED, "Sorry")
    assert [alert.kind for alert in alerts] == ["model", "dead_letter"]
    assert "waited 60 minutes" in alerts[1].reason

    sim.advance(timedelta(hours=1))
    assert texts(await sim.settle(bot.dead_letters.retry(alerts[1].dead_letter))) == ["You said hi"]


async def test_a_verdict_and_stop_pass_a_turn_that_waits(run, database):
    agent = Flaky(refunding)
    bot, refunds = shop(agent, settings={"burst_window": 0})
    sim = await run(bot)
    phone = sim["telegram"]
    await phone.say("refund A-1")
    agent.fail_for(sim, days=1)
    await phone.write("and my other order?")
    await until(lambda: agent.refused)
    await phone.write("hello?")
    await phone.write(f"yes #{(await only_proposal(bot)).id}")
    await until(lambda: len(sim.sent) == 2)
    assert (sim.sent[1].text, len(refunds)) == ("Refunded A-1.", 1)

    assert texts(await phone.say("/stop")) == ["Refunded A-1.", "Stopped."]
    assert await bot.dead_letters.list() == []


async def test_an_answer_is_still_one_after_the_wait(run):
    async def sizing(turn):
        return f"Size {turn.answer}" if turn.history else await turn.ask(question)

    question, agent = Question("Size?", choices=("S", "M")), Flaky(sizing)
    sim = await run(make_bot(agent))
    await sim["evolution"].say("hi")
    agent.fail_for(sim, seconds=60)
    assert texts(await sim["evolution"].say("2")) == [DELAYED, "Size M"]


async def test_a_web_run_waits_too(run, database):
    agent = Flaky()
    bot = make_bot(agent)
    sim = await run(bot)
    agent.fail_for(sim, seconds=60)
    started = await bot.runs.start("hi", actor=ANA)
    await sim.settle()
    events = [event async for _, event in bot.runs.follow(started)]
    assert events == [Said(DELAYED), Restarted(), Said("You said hi"), Finished()]
    assert (await bot.runs.answer(started)).text == "You said hi"


async def test_a_silent_model_is_reported_and_may_still_answer(run, database, monkeypatch):
    monkeypatch.setattr(silence, "DRAGS_SECONDS", 0.01)
    bot = make_bot(agent := Recorder(held=True), burst_window=0)
    alerts, sim = collect(bot.on_alert), await run(bot)
    await sim["telegram"].write("hi")
    started = await bot.runs.start("hi", actor=ANA)
    stream = bot.runs.follow(started)
    assert await anext(stream) == (1, Said(DELAYED))
    await until(lambda: sim.sent and alerts)
    agent.go.set()
    assert texts(await sim.settle()) == [DELAYED, "You said hi"]
    assert [event async for _, event in stream] == [Restarted(), Said("You said hi"), Finished()]
    assert (len(agent.turns), [alert.kind for alert in alerts]) == (2, ["model"])


async def test_a_silence_that_becomes_an_outage_is_told_of_once(run, monkeypatch):
    async def agent(turn):
        if not attempts:
            attempts.append(1)
            await until(lambda: sim.sent)
            raise ModelUnavailable("Later.", after=60)
        return "Here."

    monkeypatch.setattr(silence, "DRAGS_SECONDS", 0.01)
    attempts, sim = [], await run(make_bot(agent))
    assert texts(await sim["telegram"].say("hi")) == [DELAYED, "Here."]


async def test_a_long_retry_after_is_told_of_and_waited_out(run):
    bot = make_bot(ScriptedModel(ModelUnavailable("Slow down.", after=60), "Here."))
    alerts, sim = collect(bot.on_alert), await run(bot)
    began = sim.now
    assert texts(await sim["telegram"].say("hi")) == [DELAYED, "Here."]
    assert sim.now - began >= timedelta(seconds=60)
    assert [alert.kind for alert in alerts] == ["model"]


async def test_a_chat_that_is_held_up_for_minutes_alerts_once(run, channel):
    bot = make_bot()
    alerts, phone = collect(bot.on_alert), (await run(bot))[channel]
    phone.platform.fail(500, times=30)
    assert texts(await phone.say("hi")) == ["You said hi"]
    assert [alert.kind for alert in alerts] == ["stuck"]


@pytest.mark.parametrize(("days", "status"), [(2.9, "sent"), (3.1, "expired")])
async def test_a_held_message_expires(run, database, days, status):
    bot = with_template()
    sim = await run(bot)
    await sim.settle(bot.send(f"whatsapp:{USER}", "Your table is ready in 10 minutes"))
    sim.advance(timedelta(days=days))
    sent = await sim["whatsapp"].say("hi")
    deliveries = await bot.conversations.deliveries(f"whatsapp:{USER}")
    assert [each.status for each in deliveries if "table" in each.text] == [status]
    assert len(sent) == 1 + (status == "sent")
