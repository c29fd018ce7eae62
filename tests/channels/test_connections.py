import asyncio
import subprocess
import sys
from contextlib import AsyncExitStack, suppress

import pytest
from starlette.requests import Request
from starlette.responses import JSONResponse

from channels_core.channel import Reply, http_session, verbatim
from channels_core.errors import DeliveryError
from channels_core.testing.server import serve
from channels_core.texts import Texts
from channels_telegram import Telegram
from channels_whatsapp import Evolution, WhatsApp


def accounts(url, token):
    meta = {"app_secret": "s", "verify_token": "v", "phone_number_id": "1"}
    return [
        Telegram(api_url=url, token=f"1:{token}-t", webhook_secret="s"),
        WhatsApp(api_url=url, access_token=f"{token}-w", **meta),
        Evolution(api_url=url, api_key=f"{token}-e", instance="i", webhook_secret="s"),
    ]


@pytest.fixture
async def server():
    """The address of a server that refuses everything and sets a cookie, and its requests."""
    requests = []

    async def app(scope, receive, send):
        if scope["type"] == "http":
            requests.append(Request(scope, receive))
            await requests[-1].body()
            await JSONResponse({}, 400, {"set-cookie": "seen=1; Path=/"})(scope, receive, send)

    async with serve(app) as url:
        yield url, requests


async def send(channel):
    (part,) = channel.render(Reply([verbatim("Hello")], Texts()))
    with suppress(DeliveryError):
        await channel.send(channel.chat("15550100001"), part)


async def test_channels_share_a_connection_and_each_sends_only_its_own_token(server):
    url, requests = server
    channels = [*accounts(url, "oak"), *accounts(url, "elm")]
    tokens = [f"{shop}-{kind}" for shop in ("oak", "elm") for kind in "twe"]
    async with AsyncExitStack() as stack:
        for channel in channels:
            await stack.enter_async_context(channel.connect())
        for channel in channels * 2:
            await send(channel)
    seen = [[token for token in tokens if token in f"{r.url} {r.headers}"] for r in requests]
    assert seen == [[token] for token in tokens * 2]
    assert not any(each.cookies for each in requests)
    assert len({each.client.port for each in requests}) == 1


async def test_a_sessions_headers_are_its_own_and_its_end_leaves_the_pool_to_others(server):
    url, requests = server
    channel, *_ = accounts(url, "oak")
    async with channel.connect():
        async with http_session(url) as session:
            session.headers["x-key"] = "pager"
            async with session.get(url) as response:
                await response.read()
        await session.close()
        await send(channel)
    assert [each.headers.get("x-key") for each in requests] == ["pager", None]
    assert requests[0].client == requests[1].client


async def test_the_pool_closes_with_its_last_session():
    async with http_session("http://127.0.0.1:9") as first:
        pool = first.connector
    async with http_session("http://127.0.0.1:9") as second:
        assert (pool.closed, second.closed) == (True, False)


async def test_each_event_loop_has_its_own_pool(server):
    url, requests = server
    ours, theirs, _ = accounts(url, "oak")

    async def elsewhere():
        async with theirs.connect():
            await send(theirs)

    async with ours.connect():
        await send(ours)
        await asyncio.to_thread(asyncio.run, elsewhere())
        await send(ours)
    assert requests[0].client == requests[2].client != requests[1].client


async def test_every_channel_goes_through_the_https_proxy(monkeypatch):
    asked = []

    async def refuse(reader, writer):
        asked.append(await reader.readline())
        writer.close()

    async with await asyncio.start_server(refuse, "127.0.0.1", 0) as proxy:
        monkeypatch.setenv("https_proxy", f"http://127.0.0.1:{proxy.sockets[0].getsockname()[1]}")
        monkeypatch.setenv("no_proxy", "")
        for channel in accounts("https://127.0.0.1:9", "oak"):
            async with channel.connect():
                await send(channel)
    assert asked == [b"CONNECT 127.0.0.1:9 HTTP/1.1\r\n"] * 3


def test_a_channel_loads_no_simulator():
    code = "import sys, channels_telegram, channels_whatsapp; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "channels_whatsapp.evolution.channel" in loaded
    assert [name for name in loaded if "simulator" in name] == []
