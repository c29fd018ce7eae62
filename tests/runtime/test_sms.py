"""A whole bot on Twilio, where the carrier has a say in opting out."""

from datetime import timedelta

import aiohttp
import pytest
from pydantic import BaseModel

from channels_core import Buttons, File, Form, Option
from channels_core.testing import PUBLIC_URL, USER
from channels_twilio import Twilio
from tests.helpers import PNG, Recorder, collect, make_bot, texts, until

ANA = f"twilio:+{USER}"
WHATSAPP = "whatsapp:+15550100009"


def sms_bot(*agent, **options):
    return make_bot(*agent, channels=[Twilio(**options)])


def refunding_bot():
    refunds = []

    async def agent(turn):
        await turn.call_tool("refund")

    bot = sms_bot(agent)

    @bot.action(confirm="Refund it?")
    async def refund() -> str:
        """Refund the order."""
        refunds.append(1)
        return "Refunded."

    return bot, refunds


async def statuses(bot):
    return [each.status for each in await bot.conversations.deliveries(ANA)]


@pytest.mark.parametrize("word", ["STOP", "cancel", " Quit "])
async def test_the_carriers_stop_is_our_opt_out_and_gets_no_second_confirmation(run, word):
    bot = sms_bot(agent := Recorder())
    phone = (await run(bot))["twilio"]
    assert await phone.say(word) == []
    assert await bot.opt_outs.get(ANA) == "all"
    assert await phone.say("start") == []
    assert await bot.opt_outs.get(ANA) is None
    assert texts(await phone.say("cancel my order")) == ["You said cancel my order"]
    assert agent.texts == ["cancel my order"]
    assert len(phone.platform.requests) == 1


async def test_the_last_of_stop_and_start_stands_however_they_are_redelivered(run, database):
    bot = sms_bot()
    phone = (await run(bot))["twilio"]
    stop, start = phone.platform.message("STOP"), phone.platform.message("START")
    await phone.post(stop)
    await phone.post(start)
    await phone.deliver(stop)
    assert await bot.opt_outs.get(ANA) is None
    await phone.write("STOP")
    await phone.write("START")
    await phone.say("STOP")
    assert await bot.opt_outs.get(ANA) == "all"


async def test_a_yes_that_lifts_the_block_approves_nothing(run):
    bot, refunds = refunding_bot()
    phone = (await run(bot))["twilio"]
    await phone.say("refund")
    await phone.say("CANCEL")
    assert await phone.say("YES") == []
    assert (refunds, await bot.opt_outs.get(ANA)) == ([], None)


async def test_an_iphones_reaction_is_answered_only_on_a_card_and_approves_nothing(run):
    bot, refunds = refunding_bot()
    phone = (await run(bot))["twilio"]
    (card,) = await phone.say("Loved “Dune”, but refund it")
    for text in ("Reacted 😂 to “Hi”", "Loved an image", f"Removed a like from “{card.text}”"):
        assert await phone.say(text) == []
    (again,) = await phone.say(f"Liked “{card.text}”")
    assert again.text.startswith('To decide, please answer "yes" or "no".')
    assert refunds == []


async def test_any_other_yes_approves_and_lifts_no_opt_out(run):
    bot, refunds = refunding_bot()
    phone = (await run(bot))["twilio"]
    await phone.say("parar")
    await phone.say("refund")
    assert texts(await phone.say("YES")) == ["Refunded."]
    assert (refunds, await bot.opt_outs.get(ANA)) == ([1], "all")


@pytest.mark.parametrize("late", [False, True])
async def test_a_stop_that_we_missed_is_learnt_from_the_refusal(run, late):
    bot = sms_bot()
    alerts = collect(bot.on_alert)
    phone = (await run(bot))["twilio"]
    phone.platform.fail(21610, times=not late)
    for sent in await phone.say("hi"):
        await phone.deliver(phone.platform.status(sent, "failed", 21610))
    assert await statuses(bot) == ["opted_out"]
    assert (await bot.opt_outs.get(ANA), alerts) == ("all", [])
    await phone.say("yes")
    assert await bot.opt_outs.get(ANA) is None


async def test_a_form_is_left_with_words_that_the_carrier_ignores(run):
    class Visit(BaseModel):
        name: str
        town: str

    async def agent(turn):
        await turn.ask(Form(Visit))

    phone = (await run(sms_bot(agent)))["twilio"]
    (asked,) = await phone.say("book")
    assert asked.text.endswith('To leave this form, reply "cancel please".')
    assert texts(await phone.say("cancel please")) == ["OK, I have dropped the form."]


async def test_an_option_called_cancel_can_be_chosen_as_it_is_written(run):
    bot = sms_bot(agent := Recorder())
    simulation = await run(bot)
    reminder = Buttons("See you tomorrow?", [Option("Confirm", "ok"), Option("Cancel", "no")])
    for choose in (simulation["twilio"].say, lambda _: simulation["twilio"].tap("Cancel")):
        (sent,) = await simulation.settle(bot.send(ANA, reminder))
        assert "2. Cancel please" in sent.text
        await choose("Cancel please")
    assert [turn.answer for turn in agent.turns] == ["no", "no"]
    assert await bot.opt_outs.get(ANA) is None


async def test_a_campaign_keeps_out_of_twilios_queue_and_a_reply_never_waits(run):
    bot = sms_bot(rate=0.01)
    simulation = await run(bot, pace=True)
    phone = simulation["twilio"]
    for _ in range(3):
        await phone.say("word " * 290)  # Ten segments each.
    campaign = await bot.broadcast("spring", [("twilio:+15550100777", "Sale!")])
    await phone.write("hi")
    await until(lambda: len(phone.platform.sent) == 4)
    assert (await campaign.progress()).waiting == 1
    simulation.advance(timedelta(seconds=1200))
    await until(lambda: len(phone.platform.sent) == 5)
    assert texts(phone.platform.sent[3:]) == ["You said hi", "Sale!"]


async def test_statuses_are_tracked(run):
    bot = sms_bot()
    phone = (await run(bot))["twilio"]
    first, second = await phone.say("one") + await phone.say("two")
    await phone.deliver(phone.platform.status(first, "delivered"))
    await phone.deliver(phone.platform.status(first, "queued"))
    await phone.deliver(phone.platform.status(second, "failed", 30007))
    assert await statuses(bot) == ["delivered", "failed"]
    (letter,) = await bot.dead_letters.list()
    assert "30007" in letter.reason
    assert first.payload["StatusCallback"] == f"{PUBLIC_URL}#rc=5&rp=ct,rt,5xx"


async def test_a_picture_goes_both_ways_and_another_file_is_a_link(run):
    bot = sms_bot(agent := Recorder())
    simulation = await run(bot)
    phone = simulation["twilio"]
    await phone.say("look", file=PNG)
    assert agent.turns[0].attachments[0].data == PNG.data
    (picture,) = await simulation.settle(bot.send(ANA, PNG))
    assert picture.file == PNG
    (link,) = await simulation.settle(bot.send(ANA, File(b"%PDF", "bill.pdf", caption="March")))
    caption, url = link.text.split("\n")
    async with aiohttp.request("GET", url.replace(PUBLIC_URL, phone.url)) as response:
        assert (caption, await response.read()) == ("March", b"%PDF")


async def test_on_whatsapp_a_closed_window_is_reopened_with_the_template(run):
    bot = sms_bot(from_=WHATSAPP, template="HX1")
    simulation = await run(bot)
    phone = simulation["twilio"]
    await phone.say("hi")
    await simulation.advance(timedelta(hours=25))
    (knock,) = await simulation.settle(bot.send(ANA, "It has shipped."))
    assert knock.payload["ContentSid"] == "HX1"
    assert texts(await phone.say("cancel")) == ["It has shipped.", "You said cancel"]
    assert texts(await simulation.settle(bot.send(ANA, "Bye."))) == ["Bye."]


@pytest.mark.parametrize("sender", ["+15550100009", WHATSAPP])
async def test_a_tenant_has_its_own_sender(run, monkeypatch, sender):
    monkeypatch.setenv("AGENT_CHANNELS_KEY", "k" * 32)
    bot = sms_bot()
    simulation = await run(bot)
    own = Twilio(
        account_sid="AC2",
        auth_token="theirs",
        from_=sender,
        webhook_url="https://bot.example/webhooks/shop/twilio",
        api_url="http://127.0.0.1:9",
    )
    await bot.tenants.put("shop", channels=[own])
    await simulation.restart()
    shop = await bot.tenants.get("shop")
    (sent,) = await simulation["shop/twilio"].say("hi")
    assert (sent.account, sent.text) == (sender, "You said hi")
    (sent,) = await simulation.settle(shop.send(ANA, PNG))
    assert sent.file == PNG


@pytest.mark.parametrize(("sender", "bold"), [(None, "hi"), (WHATSAPP, "*hi*")])
async def test_a_recording_hides_the_person_and_replays(run, tmp_path, sender, bold):
    simulation = await run(sms_bot(from_=sender), record=str(tmp_path))
    phone = simulation["twilio"]
    (sent,) = await phone.say("**hi**")
    await phone.deliver(phone.platform.status(sent, "delivered"))
    await phone.say("STOP")
    await simulation.stop()
    recording = (tmp_path / "twilio.jsonl").read_text()
    assert USER not in recording
    assert "Ana" not in recording
    again = await run(bot := sms_bot(from_=sender))
    first, *_ = await again.replay(tmp_path)
    assert first.text == f"You said {bold}"
    assert "> (receipt)" in again.transcript
    assert await bot.opt_outs.get(f"twilio:+{first.chat}") == "all"
