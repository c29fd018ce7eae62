import asyncio
import json
import sqlite3
from contextlib import closing

import httpx
import pytest
from fastapi import FastAPI

from channels_core import Bot
from channels_core.errors import ConfigError
from channels_core.testing import serve
from channels_telegram import Telegram
from channels_whatsapp import WhatsApp
from tests.helpers import OTHER, Recorder, collect, echo, make_bot, texts


async def post(sim, channel, body, headers=None):
    phone = sim[channel]
    headers = phone.platform.sign(body) if headers is None else headers
    async with sim.http.post(phone.url, data=body, headers=headers) as response:
        return response.status


async def test_a_message_is_answered_in_each_channels_markup(run, database):
    sim = await run(make_bot())
    (telegram,) = await sim["telegram"].say("**hi**")
    assert (telegram.text, telegram.entities[0]["type"]) == ("You said hi", "bold")
    assert texts(await sim["whatsapp"].say("**hi**")) == ["You said *hi*"]
    assert texts(await sim["evolution"].say("**hi**")) == ["You said *hi*"]


async def test_a_redelivery_is_acknowledged_and_not_answered(run, channel, database):
    sim = await run(make_bot(agent := Recorder(held=True), burst_window=0))
    phone = sim[channel]
    body = phone.platform.message("hello")
    await asyncio.gather(*[phone.post(body) for _ in range(5)])
    agent.go.set()
    await sim.settle()
    await sim.restart()
    await phone.deliver(body)
    assert (agent.texts, texts(sim.sent)) == (["hello"], ["You said hello"])


@pytest.mark.parametrize("forged", [None, "wrong", "sha256=00", "séçret"])
async def test_an_unverified_request_stores_nothing(run, channel, forged):
    sim = await run(make_bot())
    body = json.dumps(sim[channel].platform.message("hi")).encode()
    headers = dict.fromkeys(sim[channel].platform.sign(body), forged) if forged else {}
    assert await post(sim, channel, body, headers) == 403
    assert await sim.settle() == []
    assert await post(sim, channel, body) == 200
    assert texts(await sim.settle()) == ["You said hi"]


@pytest.mark.parametrize("body", [b"", b"{", b"\xff\xfe", b"[" * 100_000])
async def test_a_body_that_is_not_json_gets_400(run, channel, body):
    assert await post(await run(make_bot()), channel, body) == 400


@pytest.mark.parametrize(
    "framing",
    [b"Content-Length: 999999999\r\n\r\n", b"Transfer-Encoding: chunked\r\n\r\n500000\r\n"],
)
async def test_a_huge_body_gets_413_before_its_end(run, framing):
    sim = await run(make_bot())
    reader, writer = await asyncio.open_connection(*sim.url.removeprefix("http://").split(":"))
    start = b"x" * (4 * 2**20 + 1) if b"chunked" in framing else b""
    writer.write(b"POST /webhooks/telegram HTTP/1.1\r\nHost: bot\r\n" + framing + start)
    assert b" 413 " in await reader.readline()
    writer.transport.abort()


async def test_metas_handshake_needs_the_verify_token_and_keeps_it_out_of_the_log(tmp_path):
    whatsapp = WhatsApp(
        access_token="a",
        app_secret="s",
        verify_token="open sesame",
        phone_number_id="1",
        api_url="http://127.0.0.1:9",
    )
    bot = Bot(echo, channels=[whatsapp], database=f"sqlite:///{tmp_path}/bot.db")
    (app := FastAPI()).include_router(bot.router, prefix="/bot")
    logged = []

    async def logging_app(scope, receive, send):
        """Reads the query when the answer starts, as uvicorn's access log does."""

        async def log_and_send(message):
            logged.append(scope.get("query_string", b""))
            await send(message)

        await app(scope, receive, log_and_send)

    async with serve(logging_app) as url, httpx.AsyncClient(base_url=url) as client:
        query = {"hub.mode": "subscribe", "hub.challenge": "<b>42"}
        good, bad = [
            await client.get("/bot/webhooks/whatsapp", params=query | {"hub.verify_token": token})
            for token in ("open sesame", "öpen")
        ]
        health = await client.get("/bot/webhooks/health")
    assert (good.text, good.headers["content-type"]) == ("<b>42", "text/plain; charset=utf-8")
    assert (bad.status_code, health.text) == (403, "ok")
    assert set(logged) == {b""}


async def test_one_post_holds_two_customers_a_failed_status_and_a_malformed_item(run):
    bot = make_bot()
    alerts = collect(bot.on_alert)
    phone = (await run(bot))["whatsapp"]
    (earlier,) = await phone.say("earlier")
    first, second = phone.platform.message("one"), phone.platform.message("two", user=OTHER)
    first["entry"][0]["changes"][0]["value"]["messages"].insert(0, {"id": 7})
    first["entry"] += second["entry"] + phone.platform.status(earlier, "failed", 131026)["entry"]
    assert sorted(texts(await phone.deliver(first))) == ["You said one", "You said two"]
    assert [alert.kind for alert in alerts] == ["dead_letter"]


async def test_an_unknown_kind_of_update_is_acknowledged(run):
    assert await (await run(make_bot()))["telegram"].deliver({"update_id": 1, "new": {}}) == []


async def test_a_store_that_cannot_be_written_gets_503(run, monkeypatch):
    monkeypatch.setattr("channels_core.store.database.PATIENCE", 0.05)
    sim = await run(bot := make_bot())
    body = json.dumps(sim["telegram"].platform.message("hi")).encode()
    await sim["telegram"].say("warm")
    with closing(sqlite3.connect(bot.runtime.config.database.removeprefix("sqlite:///"))) as other:
        other.execute("BEGIN IMMEDIATE")
        assert await post(sim, "telegram", body) == 503
    assert await post(sim, "telegram", body) == 200
    assert texts(await sim.settle()) == ["You said hi"]


async def test_a_missing_secret_stops_start_up_and_is_named(monkeypatch, tmp_path):
    monkeypatch.delenv("TELEGRAM_BOT_TOKEN", raising=False)
    bot = Bot(echo, channels=[Telegram()], database=f"sqlite:///{tmp_path}/bot.db")
    with pytest.raises(ConfigError, match="TELEGRAM_BOT_TOKEN"):
        await bot.__aenter__()


async def test_a_second_account_has_its_own_route_and_history(run):
    sim = await run(make_bot(agent := Recorder(), channels=[Telegram(), Telegram(name="sales")]))
    await sim["telegram"].say("one")
    assert [sent.channel for sent in await sim["sales"].say("two")] == ["sales"]
    assert agent.turns[1].history == []


def test_two_channels_cannot_share_a_name():
    with pytest.raises(ConfigError, match="name="):
        Bot(echo, channels=[Telegram(), Telegram()])


async def test_batches_with_the_same_chats_in_opposite_orders_both_get_200(run, database):
    phone = (sim := await run(make_bot()))["whatsapp"]

    def batch(users):
        bodies = [phone.platform.message("hi", user=user) for user in users]
        return bodies[0] | {"entry": [body["entry"][0] for body in bodies]}

    for _ in range(3):
        await asyncio.gather(phone.post(batch("12345")), phone.post(batch("54321")))
    await sim.settle()
    assert sum(each.text.count("hi") for each in sim.sent) == 30
