"""Many businesses in one bot: their accounts, their routes and their credentials."""

import asyncio
import json
from dataclasses import replace
from datetime import timedelta

import pytest

from channels_core import Actor, Bot, Bounds
from channels_core.errors import ConfigError, NotFound
from channels_core.testing import USER, simulate
from channels_telegram import Telegram
from channels_whatsapp import Evolution, Template, WhatsApp
from tests.helpers import Recorder, collect, echo, make_bot, texts, until

KEY = "the first key, long and random"


@pytest.fixture(autouse=True)
def key(monkeypatch):
    monkeypatch.setenv("AGENT_CHANNELS_KEY", KEY)


def telegram(number):
    return Telegram(token=f"{number}:token-of-{number}", webhook_secret=f"secret-of-{number}")


def whatsapp(number, **options):
    secrets = {"app_secret": "the-app's", "verify_token": "verify"}
    return WhatsApp(access_token="token", phone_number_id=str(number), **secrets, **options)


def evolution(instance, url="http://127.0.0.1:9"):
    return Evolution(api_url=url, api_key="key", instance=instance, webhook_secret="secret")


async def whose(turn):
    return f"{turn.actor.tenant} after {len(turn.history)}"


async def test_each_tenant_answers_on_each_channel_with_its_own_history(run, database, channel):
    bot = make_bot(whose)
    sim = await run(bot)
    await bot.tenants.put("oak", channels=[telegram(1), whatsapp(1), evolution("one")])
    await bot.tenants.put("elm", channels=[telegram(2), whatsapp(2), evolution("two")])

    assert texts(await sim[f"oak/{channel}"].say("a")) == ["oak after 0"]
    assert texts(await sim[f"elm/{channel}"].say("b")) == ["elm after 0"]
    assert texts(await sim[channel].say("c")) == ["None after 0"]
    await sim.restart()
    assert texts(await sim[f"oak/{channel}"].say("d")) == ["oak after 2"]
    assert texts(sim[f"elm/{channel}"].platform.sent) == ["elm after 0"]


async def test_identify_cannot_move_a_person_to_another_tenant(run):
    bot = make_bot(whose)
    bot.identify(lambda actor, message: Actor("customer 7", tenant="elm"))
    sim = await run(bot)
    await bot.tenants.put("oak", channels=[telegram(1)])
    assert texts(await sim["oak/telegram"].say("hi")) == ["oak after 0"]


async def test_another_process_sees_each_change_without_a_restart(database):
    async def seen(expected):
        async with asyncio.timeout(20):
            while expected != await settings():
                await asyncio.sleep(0.05)

    async def settings():
        try:
            return (await there.tenants.get("oak")).settings
        except NotFound:
            return None

    async with Bot(echo, database=database) as here, Bot(echo, database=database) as there:
        await seen(None)
        for value in ({"name": "Oak"}, {"name": "Oak & Co"}):
            await here.tenants.put("oak", settings=value)
            await seen(value)
        await here.tenants.remove("oak")
        await seen(None)
        assert await there.tenants.list() == []


@pytest.mark.parametrize(
    ("id", "options", "cause"),
    [
        ("a/b", {}, "A tenant's id is"),
        ("oak", {"channels": [Telegram()]}, "needs a token of its own"),
        ("oak", {"channels": [WhatsApp(access_token="x")]}, "needs a phone_number_id of its own"),
        ("oak", {"channels": [Telegram(token="nonsense", webhook_secret="s")]}, "TOKEN"),
        ("oak", {"channels": [Telegram(token="5:t", webhook_secret="s", polling=True)]}, "poll"),
        ("oak", {"channels": [telegram(1)]}, "belongs to another tenant"),
        ("oak", {"channels": [evolution("one", "HTTP://127.0.0.1:9/")]}, "another tenant"),
        ("oak", {"channels": [whatsapp(2), whatsapp(2, name="second")]}, "is in use"),
        ("oak", {"settings": {"since": timedelta(1)}}, "must be JSON data"),
    ],
)
async def test_a_bad_tenant_is_refused_and_harms_no_other(run, monkeypatch, id, options, cause):
    monkeypatch.setenv("TELEGRAM_BOT_TOKEN", "9:the-operator's")
    monkeypatch.setenv("WHATSAPP_PHONE_NUMBER_ID", "9")
    sim = await run(bot := make_bot())
    await bot.tenants.put("elm", channels=[telegram(1), evolution("one")])

    with pytest.raises(ConfigError, match=cause):
        await bot.tenants.put(id, **options)
    assert [each.id for each in await bot.tenants.list()] == ["elm"]
    assert texts(await sim["elm/telegram"].say("hi")) == ["You said hi"]


async def test_an_account_has_one_owner_though_many_ask_at_once(run, database):
    sim = await run(bot := make_bot())
    with pytest.raises(ConfigError, match="is in use"):
        await bot.tenants.put("oak", channels=[whatsapp(sim["whatsapp"].platform.number)])

    puts = [bot.tenants.put(f"shop{each}", channels=[telegram(1)]) for each in range(6)]
    await asyncio.gather(*puts, return_exceptions=True)
    (owner,) = await bot.tenants.list()
    await bot.tenants.remove(owner.id)
    assert (await bot.tenants.put("oak", channels=[telegram(1)])).id == "oak"


async def test_a_refused_token_alerts_with_the_tenant_and_the_rest_go_on(run):
    alerts = collect((bot := make_bot()).on_alert)
    sim = await run(bot)
    await bot.tenants.put("oak", channels=[whatsapp(1)])
    await bot.tenants.put("elm", channels=[telegram(2)])
    sim["oak/whatsapp"].platform.fail(190, times=3)

    await sim["oak/whatsapp"].write("hi")
    await sim["elm/telegram"].say("hello")
    assert [(alert.kind, alert.tenant) for alert in alerts] == [("account", "oak")]
    assert texts(sim.sent) == ["You said hello", "You said hi"]


async def test_the_bots_own_route_passes_a_number_to_its_tenant_and_never_takes_it_back(run):
    sim = await run(bot := make_bot(whose))
    await bot.tenants.put("oak", channels=[whatsapp(1)])
    oak = sim["oak/whatsapp"].platform

    assert texts(await sim["whatsapp"].deliver(oak.message("hi"))) == ["oak after 0"]
    assert len(oak.sent) == 1
    await bot.tenants.remove("oak")
    assert await sim["whatsapp"].deliver(oak.message("anyone?")) == []
    with pytest.raises(AssertionError, match="got 404"):
        await sim["oak/whatsapp"].write("anyone?")


async def test_a_tenants_route_takes_none_of_anothers_numbers(run):
    agent = Recorder()
    alerts = collect((bot := make_bot(agent)).on_alert)
    sim = await run(bot)
    await bot.tenants.put("oak", channels=[whatsapp(1)])
    await bot.tenants.put("elm", channels=[whatsapp(2)])

    for other in ("elm/whatsapp", "whatsapp"):
        await sim["oak/whatsapp"].deliver(sim[other].platform.message("forged"))
    await sim["oak/whatsapp"].say("real")
    assert agent.texts == ["real"]
    assert [(alert.kind, alert.tenant) for alert in alerts] == [("account", "oak")]


async def test_a_removed_tenant_keeps_its_history_unless_it_is_erased(run, database):
    sim = await run(bot := make_bot(whose))
    for erase, expected in ((False, "oak after 2"), (True, "oak after 0")):
        await bot.tenants.put("oak", channels=[telegram(1)])
        await sim["oak/telegram"].say(f"before {erase}")
        await bot.tenants.remove("oak", erase=erase)
        with pytest.raises(NotFound):
            await bot.ask("hi", actor=Actor("ana", tenant="oak"))
        await bot.tenants.put("oak", channels=[telegram(1)])
        assert texts(await sim["oak/telegram"].say(f"after {erase}")) == [expected]


async def test_a_tenants_template_is_stored_with_it(run):
    sim = await run(bot := make_bot())
    knock = Template("knock", "en", {"shop": "Oak"})
    oak = await bot.tenants.put("oak", channels=[whatsapp(1, template=knock)])
    await sim.restart()
    (sent,) = await sim.settle(oak.send(f"whatsapp:+{USER}", "Ready"))
    (body,) = sent.payload["template"]["components"]
    assert body["parameters"] == [{"type": "text", "parameter_name": "shop", "text": "Oak"}]


async def test_no_credential_is_in_the_file_the_log_or_an_export(tmp_path, caplog):
    caplog.set_level("INFO")
    bot = make_bot()
    async with simulate(bot, database=f"sqlite:///{tmp_path}/bot.db") as sim:
        oak = await bot.tenants.put(
            "oak", channels=[telegram(1)], settings={"crm": "secret-of-crm"}
        )
        await sim["oak/telegram"].say("a question")
        exported = json.dumps(await oak.conversations.export(f"telegram:{USER}"))
        stored = b"".join(file.read_bytes() for file in tmp_path.iterdir()).decode("latin-1")
    assert "a question" in stored
    assert "a question" in exported
    for text in (stored, exported, caplog.text, repr(oak), repr(oak.channels)):
        assert "token-of" not in text
        assert "secret-of" not in text


async def test_the_key_can_be_changed_and_a_wrong_one_is_named(run, database, monkeypatch):
    alerts = collect((bot := make_bot()).on_alert)
    sim = await run(bot)
    await bot.tenants.put("oak", channels=[telegram(1)])
    monkeypatch.setenv("AGENT_CHANNELS_KEY", "the second key, long and random")
    bot.runtime.accounts.forget("oak")
    with pytest.raises(AssertionError, match="got 503"):
        await sim["oak/telegram"].write("hi")
    await until(lambda: alerts)
    assert "AGENT_CHANNELS_KEY is not the key that the tenant oak" in alerts[0].reason

    monkeypatch.setenv("AGENT_CHANNELS_OTHER_KEY", KEY)
    assert await bot.tenants.rotate_key() == 1
    monkeypatch.delenv("AGENT_CHANNELS_OTHER_KEY")
    await sim.restart()
    assert texts(await sim["oak/telegram"].say("hi")) == ["You said hi"]


async def test_a_channel_that_another_process_has_just_added_is_found(run, database):
    sim = await run(bot := make_bot(whose))
    await bot.tenants.put("oak", channels=[whatsapp(1)])
    platform = sim["oak/whatsapp"].platform
    async with Bot(None, database=database, worker=False) as elsewhere:
        await sim["oak/whatsapp"].say("warm")
        await elsewhere.tenants.put("oak", channels=[whatsapp(2)])
    platform.number = "2"
    assert texts(await sim["whatsapp"].deliver(platform.message("hi"))) == ["oak after 0"]


async def test_a_tenant_with_its_own_server_inherits_no_secret(run, monkeypatch):
    monkeypatch.setenv("WHATSAPP_APP_SECRET", "the operator's")
    monkeypatch.setenv("WHATSAPP_VERIFY_TOKEN", "the operator's")
    await run(bot := make_bot())
    number = {"access_token": "token", "phone_number_id": "1"}
    await bot.tenants.put("oak", channels=[WhatsApp(**number)])
    with pytest.raises(ConfigError, match="app_secret of its own"):
        await bot.tenants.put("oak", channels=[WhatsApp(**number, api_url="http://127.0.0.1:9")])


async def test_a_tenants_work_outlives_a_change_of_the_bots_own_channels(database):
    async with simulate(old := make_bot(channels=[WhatsApp()]), database=database) as sim:
        await old.tenants.put("oak", channels=[telegram(1)])
        await sim["oak/telegram"].write("hi")
    async with simulate(make_bot(channels=[Telegram()]), database=database) as sim:
        assert texts(await sim.settle()) == ["You said hi"]


async def test_no_tenant_is_stored_under_another_key_than_the_rest(run, monkeypatch):
    await run(bot := make_bot())
    await bot.tenants.put("oak")
    monkeypatch.setenv("AGENT_CHANNELS_KEY", "a key that was mistyped")
    with pytest.raises(ConfigError, match="not the key that the tenant oak"):
        await bot.tenants.put("elm")


async def test_tenants_need_a_long_key(run, monkeypatch):
    await run(bot := make_bot())
    monkeypatch.setenv("AGENT_CHANNELS_KEY", "short")
    with pytest.raises(ConfigError, match="Tenants need AGENT_CHANNELS_KEY"):
        await bot.tenants.put("oak")


async def test_one_tenants_flood_queues_behind_itself(run):
    flood = Recorder(held=True)

    async def agent(turn):
        return await (flood if turn.actor.tenant == "oak" else echo)(turn)

    bot = make_bot(agent, burst_window=0, bounds=replace(Bounds(), concurrent_turns=10))
    sim = await run(bot)
    await bot.tenants.put("oak", channels=[telegram(1)])
    await bot.tenants.put("elm", channels=[telegram(2)])
    for user in range(40):
        await sim["oak/telegram"].write("flood", user=str(100 + user))
    await until(lambda: len(flood.turns) >= 10)

    await sim["elm/telegram"].write("hi")
    await until(lambda: sim.sent)
    assert texts(sim.sent) == ["You said hi"]
    flood.go.set()
    assert len(await sim.settle()) == 41


async def test_erase_says_whether_it_found_the_person(run, database):
    sim = await run(bot := make_bot(whose))
    await bot.tenants.put("oak", channels=[whatsapp(1)])
    await sim["oak/whatsapp"].say("hi")
    oak, person = await bot.tenants.get("oak"), f"whatsapp:+{USER}"
    assert await bot.conversations.erase(person) is False
    assert await oak.conversations.erase(f"+{USER}") is False
    assert await oak.conversations.erase(person) is True
    assert await oak.conversations.erase(person) is False


async def test_a_simulation_lists_its_phones_to_one_who_misnames_them(run):
    sim = await run(bot := make_bot(whose))
    await bot.tenants.put("oak", channels=[whatsapp(1)])
    with pytest.raises(KeyError, match=r"no phone oak\. .*oak/whatsapp"):
        sim["oak"]
