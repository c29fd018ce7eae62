"""What core gives a platform that posts forms, expects an answer and fetches its files."""

import json
from contextlib import asynccontextmanager, nullcontext
from datetime import UTC, datetime

import aiohttp
import pytest
from fastapi import FastAPI

from channels_core import File
from channels_core.channel import Accepted, Answered, Limits, PlainMarkup, compose
from channels_core.errors import RetryLater
from channels_core.messages import Chat, Message, Part, Sender
from channels_core.testing import serve
from tests.helpers import PNG, make_bot, until

PAGE = File(b"<script>alert(1)</script>", "page.html")


class Fetcher:
    name = platform = "fetcher"
    limits = Limits(text=160, caption=0, media={"image/png": 1000}, other_files="link")

    def __init__(self, *, failures=0):
        self.requests, self.parts, self.failures = [], [], failures

    def connect(self):
        return nullcontext()

    def chat(self, id):
        return Chat(self.name, "main", id)

    async def public_url(self):
        return "/webhooks/fetcher"

    async def receive(self, request):
        self.requests.append(request)
        text = request.data()["text"]
        message = Message("1", "1", self.chat("ana"), Sender("ana"), datetime.now(UTC), text)
        return Answered([message], body="<Response/>", media_type="text/xml")

    def render(self, reply):
        messages = compose(reply, self.limits, PlainMarkup(self.limits))
        return [Part({}, each.body or "", each.file) for each in messages]

    async def send(self, to, part):
        self.parts.append(part)
        if len(self.parts) <= self.failures:
            raise RetryLater("Busy.", after=0)
        return Accepted(str(len(self.parts)))


@asynccontextmanager
async def running(channel, database, **options):
    bot = make_bot(channels=[channel], database=database, burst_window=0, **options)
    app = FastAPI()
    app.include_router(bot.router)
    async with serve(app) as url, aiohttp.ClientSession(url) as http:
        yield bot, http


async def address_of(bot, channel, file):
    await bot.send("fetcher:ana", file)
    await until(lambda: channel.parts)
    return channel.parts[0].url


async def status(http, url):
    async with http.get(url) as response:
        return response.status


@pytest.fixture
def sqlite(tmp_path):
    return f"sqlite:///{tmp_path}/bot.db"


async def test_a_form_is_read_answered_and_recorded(sqlite, tmp_path):
    channel = Fetcher()
    async with running(channel, sqlite, record=tmp_path / "kept") as (_, http):
        fields = [("text", "a&b\0 é"), ("blank", "")]
        async with http.post("/webhooks/fetcher?a=1", data=fields) as response:
            assert (response.content_type, await response.text()) == ("text/xml", "<Response/>")
        await until(lambda: channel.parts)
    assert channel.requests[0].url == str(response.url)
    assert channel.requests[0].fields() == fields
    assert channel.parts[0].text == "You said a&b\ufffd é"
    assert json.loads((tmp_path / "kept/fetcher.jsonl").read_text())["text"] == "a&b\ufffd é"


async def test_a_files_address_outlives_its_process_and_dies_with_an_erasure(database):
    channel = Fetcher()
    async with running(channel, database) as (bot, _):
        url = await address_of(bot, channel, PNG)
    async with running(Fetcher(), database) as (bot, http):
        async with http.get(url) as response:
            assert (response.content_type, await response.read()) == ("image/png", PNG.data)
        async with http.head(url) as response:
            assert response.content_length == len(PNG.data)
        await bot.conversations.erase("fetcher:ana")
        assert await status(http, url) == 404


async def test_an_address_expires_and_cannot_be_altered(sqlite):
    channel = Fetcher()
    async with running(channel, sqlite) as (bot, http):
        url = await address_of(bot, channel, PNG)
        start, ends, signature = url.split(".")
        for wrong in (f"{start}.{int(ends) + 1}.{signature}", f"{start}.{ends}.{'é' * 24}", start):
            assert await status(http, wrong) == 404
        bot.runtime.db.skew += 6 * 24 * 3600
        assert await status(http, url) == 200
        bot.runtime.db.skew += 24 * 3600
        assert await status(http, url) == 404


async def test_a_retry_has_an_address_too_and_a_page_is_only_saved(sqlite):
    channel = Fetcher(failures=1)
    async with running(channel, sqlite) as (bot, http):
        await bot.send("fetcher:ana", PAGE)
        await until(lambda: len(channel.parts) == 2)
        async with http.get(channel.parts[1].url) as response:
            assert await response.read() == PAGE.data
    assert response.content_type == "application/octet-stream"
    assert response.content_disposition.type == "attachment"
    assert response.headers["content-security-policy"] == "sandbox"
