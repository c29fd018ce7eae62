import base64
from contextlib import asynccontextmanager, suppress

import httpx
import pytest
from starlette.applications import Starlette

from channels_core.errors import AccountError, DeliveryError, RetryLater
from channels_core.messages import Chat, Part
from channels_core.testing.server import serve
from channels_telegram import Telegram
from channels_whatsapp import Evolution, WhatsApp

KINDS = [Telegram, WhatsApp, Evolution]


def telegram(text="Hi 😀", **more):
    return Telegram, {"method": "sendMessage", "text": text, **more}


def whatsapp_buttons(*titles, body="Pick"):
    buttons = [{"type": "reply", "reply": {"id": str(n), "title": t}} for n, t in enumerate(titles)]
    content = {"type": "button", "body": {"text": body}, "action": {"buttons": buttons}}
    return WhatsApp, {"type": "interactive", "interactive": content}


@pytest.mark.parametrize(
    ("kind", "payload"),
    [
        telegram(" \u200b"),
        telegram("x" * 4097),
        telegram(entities=[{"type": "bold", "offset": 0, "length": 4}]),
        telegram(entities=[{"type": "bold", "offset": 0, "length": 6}]),
        telegram(entities=[{"type": "text_link", "offset": 0, "length": 2, "url": "/path"}]),
        telegram(reply_markup={"inline_keyboard": [[{"text": "a", "callback_data": "é" * 33}]]}),
        (WhatsApp, {"type": "text", "text": {"body": "😀" * 2049}}),
        (WhatsApp, {"type": "image", "image": {"id": "unknown"}}),
        whatsapp_buttons("a", "b", "c", "d"),
        whatsapp_buttons("a", "a"),
        whatsapp_buttons("x" * 21),
        whatsapp_buttons("a", body="x" * 1025),
        (Evolution, {"text": " "}),
    ],
)
async def test_what_the_platform_refuses_is_refused(kind, payload, connect):
    line = await connect(kind())
    with pytest.raises(DeliveryError):
        await line.channel.send(line.channel.chat("15550100001"), Part(payload))
    assert ([each.status for each in line.sim.requests], line.sim.sent) == ([400], [])


async def test_a_user_id_in_place_of_a_number_is_accepted_and_vanishes(connect):
    line = await connect(WhatsApp())
    part = Part({"type": "text", "text": {"body": "Hi"}})
    assert await line.channel.send(Chat("whatsapp", "1", "US.1", phone="US.1"), part)
    assert line.sim.sent == []


async def post(sim, path, headers, **content):
    async with serve(sim) as url, httpx.AsyncClient(base_url=url, trust_env=False) as client:
        return await client.post(path, headers=headers, **content)


async def test_a_number_abroad_with_no_plus_gets_the_businesss_country_code():
    sim = WhatsApp().simulator()
    headers = {"authorization": f"Bearer {sim.secrets[0]}"}
    text = {"messaging_product": "whatsapp", "type": "text", "text": {"body": "Hi"}}
    await post(sim, f"/v26.0/{sim.number}/messages", headers, json={**text, "to": "447700900123"})
    assert sim.sent[0].chat == "1447700900123"


@pytest.mark.parametrize(("field", "status"), [("messages", 200), ("user_id_update", 400)])
async def test_meta_refuses_a_field_that_cannot_be_subscribed_to(field, status):
    sim = WhatsApp().simulator()
    headers = {"authorization": f"Bearer {sim.app}|{sim.secrets[1]}"}
    form = {"object": "whatsapp_business_account", "callback_url": "https://bot.example.com"}
    path = f"/v26.0/{sim.app}/subscriptions"
    response = await post(sim, path, headers, data={**form, "fields": field})
    assert response.status_code == status


@pytest.mark.parametrize(("size", "status"), [(2_000_000, 201), (4_000_000, 500)])
async def test_evolution_fails_on_a_large_file_in_base64(size, status):
    sim = Evolution().simulator()
    body = {"number": "15550100001", "mediatype": "document", "fileName": "a.pdf"}
    body["media"] = base64.b64encode(bytes(size)).decode()
    response = await post(sim, "/message/sendMedia/shop", {"apikey": sim.secrets[0]}, json=body)
    assert (response.status_code, len(sim.sent)) == (status, int(status == 201))


async def test_other_credentials_are_refused():
    async with serve(Telegram().simulator()) as url:
        channel = Telegram(token="1:other", webhook_secret="s", api_url=url)
        async with channel.connect():
            with pytest.raises(AccountError):
                await channel.send(channel.chat("1"), Part(telegram()[1]))


@pytest.mark.parametrize("kind", KINDS)
async def test_formatting_is_shown_and_nothing_else_is_markup(kind, connect):
    text = '**bold _both_** `<i>*a*` <script> 2*3*4 https://example.com/?a="b"\n\n> quoted'
    (sent,) = await (await connect(kind())).say(text)
    assert sent.html.startswith(
        "<b>bold <i>both</i></b> <code>&lt;i&gt;*a*</code> &lt;script&gt; 2*3*4"
    )
    assert sent.html.endswith("<blockquote>quoted</blockquote>")
    assert '"b"' not in sent.html


@pytest.mark.parametrize("kind", KINDS)
def test_a_simulator_recognises_only_its_own_bodies(kind):
    bodies = [each().simulator().message("hi") for each in KINDS]
    assert [kind().simulator().recognises(b) for b in bodies] == [kind is each for each in KINDS]


def test_the_copy_keeps_the_options_and_leaves_the_original_alone():
    original = Telegram(name="shop", groups=True, polling=True)
    copy = original.simulator().channel_at("http://127.0.0.1:9")
    assert (copy.name, copy.groups, copy.polling, copy.limits.chat_rate) == (
        "shop",
        True,
        False,
        None,
    )
    assert (original.token, original.polling) == (None, True)


async def test_a_fault_meets_only_the_calls_that_it_names(connect):
    line = await connect(Telegram())
    calls = []
    unsubscribe = line.sim.subscribe(calls.append)
    line.sim.fail(500, chat="2")
    line.sim.fail(429, skip=1, times=2)
    line.sim.fail(500, on="typing")
    for _ in range(4):
        with suppress(RetryLater):
            await line.say("Hello")
    with pytest.raises(RetryLater):
        await line.channel.typing(await line.hear(line.sim.message("hi")))
    unsubscribe()
    await line.say("Unseen")
    assert [each.status for each in calls] == [200, 429, 429, 200, 500]
    with pytest.raises(ValueError, match="no fault 'window'"):
        line.sim.fail("window")


async def test_chaos_repeats_with_its_seed(connect):
    async def run(seed):
        line = await connect(WhatsApp())
        line.sim.chaos({429: 0.2, 500: 0.2, "drop": 0.2}, seed=seed)
        for _ in range(30):
            with suppress(RetryLater):
                await line.say("Hello")
        return [each.fault for each in line.sim.requests]

    faults = await run(1)
    assert set(faults) == {None, 429, 500, "drop"}
    assert await run(1) == faults != await run(2)


async def test_serve_runs_the_lifespan_and_reports_one_that_fails():
    steps = []

    @asynccontextmanager
    async def lifespan(app):
        if steps:
            raise OSError("Second start")
        steps.append("up")
        yield
        steps.append("down")

    async with serve(app := Starlette(lifespan=lifespan)):
        assert steps == ["up"]
    assert steps == ["up", "down"]
    with pytest.raises(RuntimeError, match="did not start"):
        await serve(app).__aenter__()


@pytest.mark.parametrize("kind", KINDS)
async def test_a_list_is_shown_with_bullets_except_in_code(kind, connect):
    (sent,) = await (await connect(kind())).say("- a\n- b\n\n```\n- c\n```")
    assert sent.html.startswith("• a\n• b")
    assert "- c" in sent.html
