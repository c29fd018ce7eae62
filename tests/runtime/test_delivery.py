import asyncio
from dataclasses import replace
from datetime import timedelta

import pytest

from channels_core import Bounds, Context, WindowClosed
from channels_core.agents.briefing import unbriefed
from channels_core.channel import Rate
from channels_core.errors import NotFound
from channels_core.store import outbox
from channels_core.testing import USER, ScriptedModel, use_tool
from channels_whatsapp import Template, WhatsApp
from tests.helpers import GROUP, OTHER, PNG, Recorder, collect, make_bot, texts, until

THREE_PARTS = [letter * 4000 for letter in "abc"]
TEMPLATE = "[template news]"


async def long_winded(turn):
    return "\n\n".join(THREE_PARTS)


def with_template(agent=None):
    return make_bot(agent or Recorder(), channels=[WhatsApp(template=Template("news", "en"))])


def attempts(phone):
    return [call for call in phone.platform.requests if call.kind == "send"]


async def statuses(bot, address):
    return [each.status for each in await bot.conversations.deliveries(address)]


async def test_retry_after_holds_one_chat_and_the_agent_is_not_rerun(run, database):
    sim = await run(make_bot(agent := Recorder(), burst_window=0))
    phone, before = sim["telegram"], sim.now
    phone.platform.fail(429, after=30, chat=USER)
    await phone.write("slow")
    await until(lambda: attempts(phone))
    await phone.write("quick", user=OTHER)
    await until(lambda: sim.sent)
    assert texts(sim.sent) == ["You said quick"]
    assert texts(await sim.settle()) == ["You said quick", "You said slow"]
    assert sim.now - before >= timedelta(seconds=30)
    assert agent.texts == ["slow", "quick"]


async def test_a_retry_resumes_at_the_failed_part(run, database):
    phone = (await run(make_bot(long_winded)))["whatsapp"]
    phone.platform.fail(131056, skip=1, times=2)
    assert texts(await phone.say("go")) == THREE_PARTS
    assert len(attempts(phone)) == 5


async def test_an_hours_outage_is_ridden_out_across_a_restart(run, channel):
    sim = await run(make_bot(burst_window=0))
    before = sim.now
    sim[channel].platform.fail(500, times=130)
    await sim[channel].write("one")
    await until(lambda: attempts(sim[channel]))
    await sim.restart()
    assert texts(await sim[channel].say("two")) == ["You said one", "You said two"]
    assert sim.now - before > timedelta(hours=1)


async def test_a_part_that_never_goes_ends_as_a_dead_letter(run):
    sim = await run(bot := make_bot())
    sim["telegram"].platform.fail(429, times=100, after=3600)
    assert await sim["telegram"].say("hi") == []
    (letter,) = await bot.dead_letters.list()
    assert letter.content.text == "You said hi"


async def test_a_send_whose_answer_was_lost_is_counted_and_repeated(run, database):
    sim = await run(bot := make_bot())
    sim["telegram"].platform.fail("drop")
    assert texts(await sim["telegram"].say("hi")) == ["You said hi"] * 2
    (delivery,) = await bot.conversations.deliveries(f"telegram:{USER}")
    assert (delivery.status, delivery.unconfirmed) == ("sent", 1)


async def test_refused_markup_goes_again_as_plain_text_in_its_place(run, database):
    async def agent(turn):
        return "**bold** [docs](https://example.com/d) " + "\n\n".join(THREE_PARTS[:2])

    phone = (await run(make_bot(agent)))["telegram"]
    phone.platform.fail("markup")
    first, second = await phone.say("go")
    assert (first.entities, second.text) == ((), THREE_PARTS[1])
    assert first.text.startswith("bold docs")
    assert "https://example.com/d" in first.text


async def test_a_refused_part_is_announced_kept_and_can_be_retried(run, channel, database):
    bot = make_bot(long_winded)
    alerts, sim = collect(bot.on_alert), await run(bot)
    sim[channel].platform.fail("refused", skip=1)
    sent = texts(await sim[channel].say("go"))
    assert sent == [THREE_PARTS[0], "Part of this reply could not be sent.", THREE_PARTS[2]]
    letter = await bot.dead_letters.get(alerts[0].dead_letter)
    assert letter.content.text == THREE_PARTS[1]
    assert texts(await sim.settle(bot.dead_letters.retry(letter.id))) == [THREE_PARTS[1]]
    assert await bot.dead_letters.list() == []
    with pytest.raises(NotFound):
        await bot.dead_letters.retry(letter.id)


async def test_a_blocked_bot_stops_trying(run, database):
    bot = make_bot(long_winded)
    alerts, phone = collect(bot.on_alert), (await run(bot))["telegram"]
    phone.platform.fail("blocked")
    assert await phone.say("go") == []
    assert (len(attempts(phone)), len(alerts)) == (1, 1)
    first, *_ = letters = await bot.dead_letters.list()
    assert [each.content.text for each in letters] == THREE_PARTS
    await bot.dead_letters.discard(first.id)
    assert await statuses(bot, f"telegram:{USER}") == ["failed", "failed"]


async def test_a_bad_token_tells_the_operator_once_and_loses_nothing(run):
    bot = make_bot()
    alerts, phone = collect(bot.on_alert), (await run(bot))["whatsapp"]
    phone.platform.fail(190, times=3)
    assert texts(await phone.say("hi")) == ["You said hi"]
    assert [alert.kind for alert in alerts] == ["account"]


async def test_a_group_that_became_a_supergroup_keeps_its_history(run, database):
    phone = (await run(make_bot(agent := Recorder())))["telegram"]
    phone.platform.migrated["123"] = GROUP
    (sent,) = await phone.say("one", group="123")
    await phone.say("two", group=GROUP)
    assert (sent.chat, texts(agent.turns[1].history)) == (GROUP, ["one", "You said one"])


async def test_pacing_allows_a_burst_and_holds_only_its_own_chat(run, database):
    sim = await run(bot := make_bot(long_winded, burst_window=0), pace=True)
    telegram = bot.runtime.config.channels["telegram"]
    telegram.limits = replace(telegram.limits, chat_rate=Rate(interval=3600, burst=2))
    bot.runtime.configure(bounds=Bounds(drain_seconds=0.01))
    await sim["telegram"].write("go")
    await until(lambda: len(sim.sent) == 2)
    await sim["telegram"].write("go", user=OTHER)
    await until(lambda: len(sim.sent) == 4)
    assert [each.chat for each in sim.sent] == [USER, USER, OTHER, OTHER]


async def test_statuses_start_no_turn_and_never_go_backwards(run, database):
    phone = (await run(bot := make_bot(agent := Recorder())))["whatsapp"]
    (sent,) = await phone.say("hi")
    seen = []
    for status in ("delivered", "sent", "read", "delivered"):
        await phone.deliver(phone.platform.status(sent, status))
        seen += await statuses(bot, f"whatsapp:{USER}")
    assert (seen, agent.texts) == (["delivered", "delivered", "read", "read"], ["hi"])


async def test_a_late_failure_reported_twice_is_one_alert(run, database):
    bot = make_bot()
    alerts, phone = collect(bot.on_alert), (await run(bot))["whatsapp"]
    (sent,) = await phone.say("hi")
    for _ in range(2):
        assert await phone.deliver(phone.platform.status(sent, "failed", 131047)) == []
    assert [("131047" in alert.reason) for alert in alerts] == [True]
    assert await statuses(bot, f"whatsapp:{USER}") == ["failed"]


async def test_a_late_closed_window_sends_one_template_and_holds_the_text(run, database):
    phone = (await run(with_template()))["whatsapp"]
    (sent,) = await phone.say("hi")
    failed = phone.platform.status(sent, "failed", 131047)
    assert texts(await phone.deliver(failed) + await phone.deliver(failed)) == [TEMPLATE]
    assert texts(await phone.say("back")) == ["You said hi", "You said back"]


async def test_after_the_window_the_template_goes_and_the_text_waits(run, database):
    sim = await run(bot := with_template())
    await sim["whatsapp"].say("hi")
    assert texts(await sim.settle(bot.send(f"whatsapp:+{USER}", "In time"))) == ["In time"]
    sim.advance(timedelta(hours=30))
    await bot.send(f"whatsapp:+{USER}", "Shipped")
    await bot.send(f"whatsapp:+{USER}", "Arrived")
    await sim.settle()
    assert texts(sim.sent[2:]) == [TEMPLATE]
    assert texts(await sim["whatsapp"].say("ok")) == ["Shipped", "Arrived", "You said ok"]


async def test_with_no_template_a_closed_window_is_an_error_and_nothing_is_kept(run, database):
    sim = await run(bot := make_bot(agent := Recorder()))
    sent = await sim["whatsapp"].say("old", sent_at=(then := sim.now - timedelta(days=3)))
    assert (texts(sent), f"{then:%Y-%m-%d}" in agent.turns[0].prompt) == (["You said old"], True)
    with pytest.raises(WindowClosed, match="template="):
        await bot.send(f"whatsapp:{USER}", "Shipped", key="order-1")
    await sim["whatsapp"].say("new")
    assert texts(agent.turns[1].history) == ["old", "You said old"]
    assert await bot.send(f"whatsapp:{USER}", "Shipped", key="order-1")


async def test_text_after_a_picture_waits_for_the_pictures_receipt(run, monkeypatch):
    looks, status = [], outbox.status
    monkeypatch.setattr(outbox, "status", lambda *given: looks.append(given) or status(*given))
    bot = make_bot(ScriptedModel(use_tool("chart"), "\n\n".join(THREE_PARTS[:1])), burst_window=0)

    @bot.tool
    async def chart(ctx: Context) -> None:
        await ctx.send_file(PNG)

    sim = await run(bot, pace=True)
    whatsapp, phone = bot.runtime.config.channels["whatsapp"], sim["whatsapp"]
    whatsapp.limits = replace(whatsapp.limits, media_lag=3600)
    await phone.write("go")
    await until(lambda: sim.sent)
    await until(lambda: len(looks) > 1)
    (picture,) = sim.sent
    await phone.deliver(phone.platform.status(picture, "delivered"))
    assert "".join(texts(sim.sent)) == THREE_PARTS[0]


async def test_the_app_writes_first_once_and_the_agent_sees_both_sides(run, database):
    sim = await run(bot := make_bot(model := ScriptedModel("Moved.")))
    sends = [bot.send(f"telegram:{USER}", "Move your delivery to Friday?", key="7") for _ in "ab"]
    assert sorted(await asyncio.gather(*sends)) == [False, True]
    await sim["telegram"].say("yes please")
    assert texts(sim.sent) == ["Move your delivery to Friday?", "Moved."]
    said = [unbriefed(message.parts[0].content) for message in model.requests[0]]
    assert said[1:] == ["Move your delivery to Friday?", "yes please"]


@pytest.mark.parametrize("address", ["15550100", "telegraph:1", "c0123"])
async def test_an_address_that_names_nothing_is_an_error(run, address):
    await run(bot := make_bot())
    with pytest.raises(NotFound):
        await bot.send(address, "Hello")
