import asyncio
import logging
import traceback
from dataclasses import replace

import pytest
from starlette.responses import JSONResponse, RedirectResponse, Response, StreamingResponse

from channels_core.channel import Reply, verbatim
from channels_core.errors import AccountError, RetryLater, TooLarge, Undeliverable
from channels_core.messages import File
from channels_core.testing.contract import Line
from channels_core.testing.server import serve
from channels_core.texts import Texts
from channels_telegram import Telegram
from channels_whatsapp import Evolution, WhatsApp

every_channel = pytest.mark.parametrize("kind", [Telegram, WhatsApp, Evolution])


def is_file(scope):
    return scope["path"].startswith("/file/") or scope["path"].endswith(
        ("/bytes", "Message/simulated")
    )


def answering(response, when=lambda scope: True):
    """A front that gives `response` in place of the simulator's."""

    def front(sim):
        async def app(scope, receive, send):
            await (response if scope["type"] == "http" and when(scope) else sim)(
                scope, receive, send
            )

        return app

    return front


async def download(line, limit=1000):
    message = await line.hear(line.sim.message(file=File(b"%PDF", "a.pdf")))
    return await line.channel.download(
        message.chat, replace(*message.attachments, size=None), limit
    )


@every_channel
async def test_start_up_makes_no_request(kind, connect):
    assert (await connect(kind())).sim.requests == []


@every_channel
async def test_a_send_that_never_left_is_not_uncertain_and_leaks_nothing(kind, caplog):
    caplog.set_level(logging.DEBUG)
    sim = kind().simulator()
    async with serve(sim) as url:
        channel = sim.channel_at(url)
    async with channel.connect():
        with pytest.raises(RetryLater, match="can't be reached") as error:
            await Line(channel, sim).say("Hello")
    assert not error.value.uncertain
    said = caplog.text + "".join(traceback.format_exception(error.value))
    assert not any(secret in said for secret in sim.secrets)


@every_channel
@pytest.mark.parametrize(
    "response",
    [Response("<html>Bad gateway", 502), Response("<html>Welcome"), JSONResponse({"result": {}})],
)
async def test_an_answer_from_something_else_is_an_uncertain_send(kind, response, connect):
    line = await connect(kind(), front=answering(response))
    with pytest.raises(RetryLater) as error:
        await line.say("Hello")
    assert error.value.uncertain


@every_channel
async def test_a_refused_token_is_for_the_operator_even_if_the_platform_quotes_it(kind, connect):
    said = " ".join(kind().simulator().secrets[:2] if kind is not Telegram else ["Unauthorized"])
    body = {"description": said, "error": {"code": 190, "message": said}}
    line = await connect(kind(), front=answering(JSONResponse(body, 401)))
    with pytest.raises(AccountError) as error:
        await line.say("Hello")
    assert not any(secret in str(error.value) for secret in line.sim.secrets)


@every_channel
async def test_sends_are_not_queued_behind_a_pool(kind, connect):
    everyone = asyncio.Barrier(300)

    def front(sim):
        async def app(scope, receive, send):
            if scope["type"] == "http":
                await everyone.wait()
            await sim(scope, receive, send)

        return app

    line = await connect(kind(), front=front)
    (part,) = line.channel.render(Reply([verbatim("Hello")], Texts()))
    chat = line.channel.chat("15550100001")
    async with asyncio.timeout(20):
        await asyncio.gather(*(line.channel.send(chat, part) for _ in range(everyone.parties)))
    assert len(line.sim.sent) == everyone.parties


@every_channel
async def test_an_endless_download_is_cut_off(kind, connect):
    async def endless():
        while True:
            yield b"x" * 10_000
            await asyncio.sleep(0)

    line = await connect(kind(), front=answering(StreamingResponse(endless()), is_file))
    with pytest.raises(TooLarge):
        await download(line)


@every_channel
async def test_a_redirect_to_another_origin_is_not_followed(kind, connect):
    other = kind().simulator()
    async with serve(other) as url:
        line = await connect(kind(), front=answering(RedirectResponse(url), is_file))
        with pytest.raises((Undeliverable, RetryLater)):
            await download(line)
    assert other.requests == []


async def test_a_media_address_on_another_origin_gets_no_token(connect):
    other = WhatsApp().simulator()
    async with serve(other) as url:
        line = await connect(WhatsApp(), front=answering(JSONResponse({"url": url})))
        with pytest.raises(Undeliverable, match="not the platform's"):
            await download(line)
    assert other.requests == []


async def test_a_redirect_within_the_platform_is_followed(connect):
    async def moved(scope, receive, send):
        await RedirectResponse("?again")(scope, receive, send)

    front = answering(moved, lambda scope: is_file(scope) and not scope["query_string"])
    assert await download(await connect(WhatsApp(), front=front)) == b"%PDF"


@every_channel
async def test_a_large_file_goes_both_ways_intact(kind, connect):
    line = await connect(kind())
    file = File(bytes(range(251)) * 10_000, 'año "2027".pdf')
    (sent,) = await line.say(file)
    assert sent.file.data == file.data
    assert sent.file.name.startswith("año ")
    message = await line.hear(line.sim.message(file=file))
    assert await line.channel.download(message.chat, *message.attachments, 3_000_000) == file.data


async def test_other_users_of_httpx_keep_their_logs(connect, caplog):
    await (await connect(WhatsApp())).say("Hello")
    logging.getLogger("httpx").warning("theirs")
    assert caplog.messages == ["theirs"]


@every_channel
async def test_diagnosis_names_a_fix_until_the_webhook_is_registered(kind, connect):
    channel = (await connect(kind())).channel
    assert any("webhook set" in each.fix for each in await channel.diagnose())
    await channel.register_webhook("https://bot.example.com/webhooks/x")
    findings = await channel.diagnose()
    assert [each for each in findings if each.fix] == []
    assert "Updates go to https://bot.example.com/webhooks/x." in [f.summary for f in findings]


@pytest.mark.parametrize(
    ("kind", "code", "variable"),
    [
        (Telegram, 401, "TELEGRAM_BOT_TOKEN"),
        (WhatsApp, 190, "WHATSAPP_ACCESS_TOKEN"),
        (Evolution, 401, "EVOLUTION_API_KEY"),
    ],
)
async def test_diagnosis_names_a_refused_token(kind, code, variable, connect):
    line = await connect(kind())
    line.sim.fail(code, on="other")
    (finding,) = await line.channel.diagnose()
    assert variable in finding.fix
