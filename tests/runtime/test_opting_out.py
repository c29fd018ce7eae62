import asyncio
from dataclasses import replace
from datetime import timedelta

import pytest

from channels_core import Buttons, Option, Question, Template
from channels_core.store import upkeep
from channels_core.testing import USER, ScriptedModel, use_tool
from channels_core.texts import Texts
from channels_whatsapp import WhatsApp
from tests.helpers import GROUP, Recorder, collect, make_bot, texts, until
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
    expected |= dict.fromkeys(["🛑 STOP", "pare", "sair da lista", "Stop texting me"], "all")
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
        ("Prioridad: ALTA / MEDIA / BAJA", None),
        ("¿Prioridad alta, media o baja para su mascota?", None),
        ("Baja: responde BAJA", "all"),
        ("Para salir, responde STOP o BAJA.", "all"),
        ("Oferta de hoy. Para salir, responde: baja", "all"),
    ],
)
@pytest.mark.parametrize("by_app", [False, True])
async def test_an_offered_choice_is_no_opt_out(run, offer, scope, by_app):
    async def agent(turn):
        if turn.text != "ask":
            return "Noted."
        return await turn.ask(offer) if isinstance(offer, Question) else offer

    sim = await run(bot := make_bot(agent))
    sends = isinstance(offer, Buttons) or (by_app and isinstance(offer, str))
    await (bot.send(TO, offer) if sends else sim["telegram"].say("ask"))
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


async def test_the_words_of_what_the_app_starts_are_no_choice(run):
    sim = await run(bot := make_bot())
    footers = {
        "Promo!\nSair? Responda SAIR": "SAIR",
        "Responda:\nParar": "PARAR",
        "Unsubscribe: reply STOP": "unsubscribe",
        "Oferta / Baja": "baja",
    }
    for user, (footer, word) in enumerate(footers.items(), 1):
        await sim["telegram"].say("hi", user=str(user))
        await bot.send(f"telegram:{user}", Buttons("Menu", [Option(word)]))
        await bot.send(f"telegram:{user}", footer)
        await sim.settle()
        await sim["telegram"].say(word, user=str(user))
        assert (footer, await bot.opt_outs.get(f"telegram:{user}")) == (footer, "all")


async def test_no_wording_makes_a_choice_of_stop(run):
    phone = (await run(make_bot()))["telegram"]
    await phone.say("go / stop")
    assert texts(await phone.say("stop")) == [OUT]


async def test_stop_holds_before_its_turn_comes(run, database):
    woken, go = [], asyncio.Event()

    async def agent(turn):
        woken.append(turn)
        await go.wait()
        return "An offer."

    sim = await run(bot := make_bot(agent))
    await bot.wake(TO, "Make an offer.")
    await until(lambda: woken)
    await sim["telegram"].write("STOP")
    accepted = await bot.send(TO, "Another")
    go.set()

    assert not accepted
    assert texts(await sim.settle()) == [OUT]


async def test_a_burst_that_ends_in_stop_releases_nothing(run, database):
    sim = await run(bot := make_bot(channels=[WhatsApp(template=TEMPLATE)], burst_window=30))
    await bot.send(NUMBER, "Held")
    await sim.settle()
    await sim["whatsapp"].write("who is this")
    await bot.send("whatsapp:15550100077", OFFER)
    await until(lambda: "An offer." in texts(sim.sent))
    await sim["whatsapp"].write("STOP")
    await sim.settle()
    assert ("Held", "opted_out") in await statuses(bot, NUMBER)


@pytest.mark.parametrize("stops_first", [False, True])
async def test_a_receipt_ties_a_stop_with_a_hidden_phone_to_the_number(run, database, stops_first):
    sim = await run(bot := make_bot())
    phone = sim["whatsapp"]
    await bot.send(NUMBER, TEMPLATE)
    (sent,) = await sim.settle()
    await bot.send(NUMBER, TEMPLATE, at=sim.now + HOUR)
    if stops_first:
        await phone.say("STOP", hide_phone=True)
    await phone.deliver(phone.platform.status(sent, "delivered"))
    if not stops_first:
        await phone.say("STOP", hide_phone=True)

    assert await sim.advance(DAY) == []
    await bot.conversations.erase(NUMBER)
    assert await bot.opt_outs.get(NUMBER) == "all"


async def test_an_opt_out_follows_a_new_number_past_an_erasure(run):
    phone = (await run(bot := make_bot()))["whatsapp"]
    await phone.say("STOP")
    await phone.deliver(phone.platform.new_number("15550100077"))
    await bot.conversations.erase("whatsapp:15550100077")
    assert not await bot.send("whatsapp:15550100077", TEMPLATE)
