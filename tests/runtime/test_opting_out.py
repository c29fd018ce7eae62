from dataclasses import replace
from datetime import timedelta

import pytest

from channels_core import Buttons, Option, Question, Template
from channels_core.store import upkeep
from channels_core.testing import USER, ScriptedModel, use_tool
from channels_core.texts import Texts
from channels_whatsapp import WhatsApp
from tests.helpers import GROUP, Recorder, collect, make_bot, texts
from tests.runtime.test_operations import dump
from tests.runtime.test_privacy import EVERY_TABLE
from tests.runtime.test_timers import DAY, HOUR, NUMBER, TEMPLATE, TO, statuses

OUT, IN = Texts()("opted_out"), Texts()("opted_in")
OFFER = Template("offer", "en", text="An offer.", marketing=True)


async def test_stop_ends_what_the_app_starts_until_start(run, database, channel):
    to, sim = f"{channel}:{USER}", await run(bot := make_bot())
    phone = sim[channel]
    await phone.say("hi")
    await bot.send(to, "Scheduled", at=sim.now + HOUR)

    assert texts(await phone.say("STOP")) == [OUT]
    assert await phone.say("stop") == []
    assert not await bot.send(to, "Refused", key="a")
    assert not await bot.wake(to, "Wake")
    assert await bot.send(to, "From staff", staff=True)
    assert texts(await phone.say("hello")) == ["From staff", "You said hello"]
    assert await sim.advance(2 * HOUR) == []
    stopped = [text for text, status in await statuses(bot, to) if status == "opted_out"]
    assert stopped == ["Scheduled", "Refused", "Wake"]

    assert texts(await phone.say("start")) == [IN]
    assert await bot.send(to, "Back", key="a")
    assert texts(await phone.say("start")) == ["Back", "You said start"]


async def test_only_the_bare_word_counts(run):
    sim = await run(bot := make_bot())
    expected = dict.fromkeys(["Parar.", "BAJA por favor", "unsubscribe!", " Sair "], "all")
    expected |= dict.fromkeys(["don't stop", "stop?", "bus stop", "cancel", "/stop"], None)
    for number, (text, scope) in enumerate(expected.items(), 1):
        await sim["telegram"].say(text, user=str(number))
        assert (text, await bot.opt_outs.get(f"telegram:{number}")) == (text, scope)
    assert texts(await sim["telegram"].say("STOP", group=GROUP))[0].startswith("You said")
    assert await bot.opt_outs.get(TO) is None


async def test_stop_is_not_lost_in_a_burst(run):
    agent = Recorder()
    sim = await run(make_bot(agent))
    for text in ("enough", "STOP", "really"):
        await sim["telegram"].write(text)
    assert texts(await sim.settle()) == ["You said enough", OUT, "You said really"]


@pytest.mark.parametrize(
    ("offer", "scope"),
    [
        (Buttons("¿Prioridad?", [Option("Alta"), Option("BAJA")]), None),
        (Question("¿Prioridad?", choices=("Alta", "Media", "🟢 Baja")), None),
        ("¿Prioridad? Alta / Media / Baja", None),
        ("Prioridad: baja, media o alta.", None),
        ("Elige:\n\n1. Alta\n2. **Baja**", None),
        ("Para salir, responde STOP o BAJA.", "all"),
        ("Oferta de hoy. Para salir, responde: baja", "all"),
    ],
)
async def test_an_offered_choice_is_no_opt_out(run, offer, scope):
    async def agent(turn):
        return await turn.ask(offer) if turn.text == "ask" else "Noted."

    sim = await run(bot := make_bot(agent))
    await (sim["telegram"].say("ask") if isinstance(offer, Question) else bot.send(TO, offer))
    await sim.settle()
    await sim["telegram"].say("Baja")
    assert await bot.opt_outs.get(TO) == scope


async def test_a_tap_is_no_opt_out(run):
    sim = await run(bot := make_bot())
    await bot.send(NUMBER, replace(TEMPLATE, buttons=[Option("STOP")]))
    await sim.settle()
    assert texts(await sim["whatsapp"].tap("STOP")) == ["You said STOP"]


async def test_stop_keeps_back_what_waited_for_the_window(run, database):
    sim = await run(bot := make_bot(channels=[WhatsApp(template=TEMPLATE)]))
    await bot.send(NUMBER, "Held")
    await bot.send(NUMBER, "From staff", staff=True)
    await sim.settle()
    assert texts(await sim["whatsapp"].say("STOP")) == ["From staff", OUT]


async def test_cards_and_their_outcomes_still_go(run):
    bot = make_bot(ScriptedModel(use_tool("pay")))

    @bot.action(confirm="Pay?")
    def pay() -> str:
        """Pay."""
        return "Paid."

    phone = (await run(bot))["telegram"]
    await phone.say("STOP")
    await phone.say("pay")
    assert texts(await phone.tap("Approve")) == ["Paid."]


async def test_stop_holds_for_a_stranger_and_in_a_paused_chat(run):
    bot = make_bot(allow=[TO])
    handovers, sim = collect(bot.on_handoff), await run(bot)
    await bot.conversations.pause(TO)
    assert texts(await sim["telegram"].say("STOP")) == [OUT]
    assert texts(await sim["telegram"].say("STOP", user="7")) == [OUT]
    assert handovers[-1].message == "STOP"
    assert [await bot.opt_outs.get(each) for each in (TO, "telegram:7")] == ["all", "all"]


@pytest.mark.parametrize("how", ["erase", "retention"])
async def test_an_opt_out_outlives_the_rest_as_a_hash(run, database, how):
    sim = await run(bot := make_bot())
    await sim["whatsapp"].say("PARAR", user="553187654321")
    dialled = "whatsapp:+55 31 98765-4321"
    assert (await bot.conversations.export(dialled))["opt_outs"] == [{"scope": "all"}]
    if how == "erase":
        await bot.conversations.erase(dialled)
    else:
        await sim.advance(timedelta(days=400))
        await upkeep.purge(bot.runtime.db, DAY.total_seconds())

    assert "87654321" not in repr(await dump(bot, EVERY_TABLE))
    assert not await bot.send(dialled, TEMPLATE)


async def test_metas_setting_ends_only_marketing(run, database):
    sim = await run(bot := make_bot())
    phone = sim["whatsapp"]
    await bot.send(NUMBER, OFFER, at=sim.now + HOUR)
    await bot.send(NUMBER, "Closed", template=OFFER, at=sim.now + HOUR)
    await bot.send(NUMBER, TEMPLATE, at=sim.now + HOUR)
    off = phone.platform.preference(marketing=False)

    assert await phone.deliver(off) == []
    assert not await bot.send(NUMBER, OFFER)
    campaign = await bot.broadcast("spring", [(NUMBER, TEMPLATE)])
    assert texts(await sim.advance(DAY)) == ["A template."]
    assert (await campaign.progress()).skipped == 1

    await phone.deliver(phone.platform.preference(marketing=True))
    await phone.deliver(off)  # A redelivery.
    assert await bot.opt_outs.get(NUMBER) is None


async def test_metas_refusal_of_marketing_is_an_opt_out_and_no_dead_letter(run, database):
    sim = await run(bot := make_bot())
    await bot.send(NUMBER, OFFER)
    (sent,) = await sim.settle()
    await sim["whatsapp"].deliver(sim["whatsapp"].platform.status(sent, "failed", 131050))
    assert await bot.opt_outs.get(NUMBER) == "marketing"
    assert await statuses(bot, NUMBER) == [("An offer.", "opted_out")]
    assert await bot.dead_letters.list() == []


async def test_the_app_sets_and_lifts_an_opt_out(run, database):
    sim = await run(bot := make_bot())
    await bot.send(TO, "Scheduled", at=sim.now + HOUR)
    for scope in ("all", "marketing", None):
        await bot.opt_outs.set(TO, scope)
        assert await bot.opt_outs.get(TO) == scope
    assert await sim.advance(DAY) == []


async def test_the_words_can_be_turned_off(run):
    sim = await run(make_bot(texts={"opt_out_words": ""}))
    assert texts(await sim["telegram"].say("STOP")) == ["You said STOP"]
