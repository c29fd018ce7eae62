from dataclasses import replace

import pytest

from channels_core import Template
from channels_core.channel import Rate
from channels_core.errors import BadRequest, NotFound
from channels_core.runtime import clock
from channels_core.store import upkeep
from channels_core.store.campaigns import Progress
from channels_core.testing import USER
from channels_telegram import Telegram
from tests.helpers import OTHER, collect, make_bot, texts, until
from tests.runtime.test_operations import dump
from tests.runtime.test_privacy import EVERY_TABLE
from tests.runtime.test_timers import DAY, NUMBER, TEMPLATE, TO


def people(count):
    return ((f"telegram:{n}", f"Hello {n}") for n in range(1, count + 1))


async def test_each_gets_their_own_once_however_often_it_is_begun(run, database):
    sim = await run(bot := make_bot())

    def dies_halfway():
        yield from people(70)
        raise ConnectionError

    with pytest.raises(ConnectionError, match="Recipient 71 "):
        await bot.broadcast("spring", dies_halfway())
    assert (await (await bot.campaigns.get("spring")).progress()).total == 70
    await sim.restart()
    await bot.broadcast("spring", people(80))
    await sim.settle()
    campaign = await bot.broadcast("spring", people(80))
    await sim.settle()

    assert sorted(texts(sim.sent)) == sorted(text for _, text in people(80))
    assert await campaign.progress() == Progress(total=80, sent=80)
    assert texts(await bot.conversations.history("telegram:7")) == ["Hello 7"]


async def test_one_person_under_several_addresses_is_one_recipient(run, database):
    sim = await run(bot := make_bot())
    await sim["whatsapp"].say("hi")
    known = await bot.conversations.get(NUMBER)
    addresses = [NUMBER, known.id, "whatsapp:+55 31 98765-4321", "whatsapp:553187654321"]

    async def recipients():
        for number, to in enumerate(addresses):
            yield to, Template("offer", "en", [number], text="For {{1}}.")

    await bot.broadcast("spring", recipients())
    assert sorted(texts(await sim.settle())) == ["For 0.", "For 2."]


async def test_progress_counts_what_became_of_each(run, database):
    sim = await run(bot := make_bot())
    phone, alerts = sim["whatsapp"], collect(bot.on_alert)
    numbers = [f"1555010001{n}" for n in range(7)]
    await bot.opt_outs.set(f"whatsapp:{numbers[0]}", "all")
    contents = [TEMPLATE] * 5 + ["Outside the window"] * 2
    recipients = [(f"whatsapp:{n}", c) for n, c in zip(numbers, contents, strict=True)]
    campaign = await bot.broadcast("spring", recipients)
    delivered, read, failed, _ = await sim.settle()
    assert len(alerts) == 1

    await phone.deliver(phone.platform.status(delivered, "delivered"))
    await phone.deliver(phone.platform.status(read, "read"))
    await phone.deliver(phone.platform.status(failed, "failed", 131026))
    await phone.say("Tell me more", user=read.chat)

    assert await campaign.progress() == Progress(
        total=7, sent=3, delivered=2, read=1, replied=1, failed=3, skipped=1
    )


async def test_a_paced_campaign_lets_a_reply_pass_and_can_be_cancelled(run, database):
    sim = await run(bot := make_bot(burst_window=0))
    channel = sim["telegram"].channel
    channel.limits = replace(channel.limits, account_rate=Rate(600, burst=4))
    campaign = await bot.broadcast("spring", people(600))
    await until(lambda: sim.sent)

    await sim["telegram"].write("hi")
    await until(lambda: sim.sent[1:])
    await campaign.cancel()
    await bot.broadcast("spring", people(700))

    assert texts(await sim.settle()) == ["Hello 1", "You said hi"]
    assert await campaign.progress() == Progress(total=600, sent=1, skipped=599, cancelled=True)


async def test_an_outage_holds_the_rest_of_a_campaign_back(run, monkeypatch):
    monkeypatch.setattr(clock, "UNDER_WAY", 3)
    sim = await run(bot := make_bot())
    platform = sim["telegram"].platform
    platform.fail(429, times=3, after=30)
    await bot.broadcast("spring", people(10))
    await until(lambda: len(platform.requests) >= 3)
    for _ in range(3):  # Each of these takes a tick of the clock.
        count = len(sim.sent)
        await bot.send(TO, "Tick", at=sim.now)
        await until(lambda count=count: sim.sent[count:])

    assert texts(sim.sent) == ["Tick"] * 3
    assert len(await sim.settle()) == 13


async def test_a_bad_recipient_is_named_and_those_before_are_queued(run):
    sim = await run(bot := make_bot())
    for bad in [("whatsapp:12", "Hello"), ("nowhere:1", "Hello"), (TO, ""), (TO, None), TO]:
        with pytest.raises(BadRequest, match="Recipient 3 "):
            await bot.broadcast("spring", [*people(2), bad, (f"telegram:{OTHER}", "After")])
    assert sorted(texts(await sim.settle())) == ["Hello 1", "Hello 2"]


async def test_a_campaign_outlasts_retention_by_eight_days_and_keeps_nothing_personal(
    run, database
):
    sim = await run(bot := make_bot())
    await bot.broadcast("spring", [(TO, "confidential")])
    await sim.advance(7 * DAY)
    await upkeep.purge(bot.runtime.db, DAY.total_seconds())
    left = repr(await dump(bot, EVERY_TABLE))
    assert [word in left for word in ("confidential", USER)] == [False, False]

    await bot.broadcast("spring", [(TO, "Again")])
    assert await sim.advance(9 * DAY) == []
    await upkeep.purge(bot.runtime.db, None)
    with pytest.raises(NotFound):
        await bot.campaigns.get("spring")
    assert not (await dump(bot, "timers"))["timers"]


async def test_erasing_a_tenant_takes_its_campaigns_and_opt_outs(run, database, monkeypatch):
    monkeypatch.setenv("AGENT_CHANNELS_KEY", "a long and random string")
    sim = await run(bot := make_bot())
    oak = await bot.tenants.put("oak", channels=[Telegram(token="1:t", webhook_secret="s")])
    await oak.opt_outs.set(TO, "all")
    await oak.broadcast("spring", people(2))
    await oak.send("telegram:1", "Later", at=sim.now + DAY)
    await sim.settle()
    assert [each.tenant for each in await bot.campaigns.list()] == ["oak"]
    assert await bot.opt_outs.get(TO) is None

    await bot.tenants.remove("oak", erase=True)
    assert not any((await dump(bot, "timers campaigns opt_outs")).values())


async def test_an_erased_recipient_gets_no_second_copy(run, database):
    sim = await run(bot := make_bot())
    await bot.broadcast("spring", [(TO, "confidential")])
    await sim.settle()
    await bot.conversations.erase(TO)
    left = repr(await dump(bot, EVERY_TABLE))
    campaign = await bot.broadcast("spring", [(TO, "Again")])

    assert [word in left for word in ("confidential", USER)] == [False, False]
    assert await sim.settle() == []
    assert await campaign.progress() == Progress(total=1, sent=1)
