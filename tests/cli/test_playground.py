import asyncio
import re
import signal
import sys

import aiohttp
import pytest
from playwright.async_api import expect

from channels_core.cli.playground.options import Options
from channels_core.cli.playground.server import playground
from channels_core.testing import simulate
from scripts.screenshot import open_page
from tests.helpers import PNG, texts

expect.set_options(timeout=60_000)

SHOWCASE = """
from channels_core import File, Question

@bot.before_turn
async def showcase(turn):
    if turn.attachments:
        (given,) = turn.attachments
        await turn.send_file(File(given.data, given.name or "photo.png"))
        return "Here it is again."
    if turn.text == "long":
        return "word " * 1000
    if turn.text == "pick":
        await turn.ask(Question("Which?", choices=("Ash", "Birch", "Cedar", "Elm")))
        return "Choose."
"""


class Handset:
    def __init__(self, page, name):
        self.screen = page.get_by_role("region", name=name)
        self.received = self.screen.locator(".in:not(.typing)")

    async def type(self, text):
        await self.screen.get_by_role("textbox").fill(text)
        await self.screen.get_by_role("textbox").press("Enter")

    async def shows(self, text):
        await expect(self.received.last).to_contain_text(text)


async def test_a_conversation_in_the_browser(app, folder):
    app(SHOWCASE)
    async with playground(Options("app:bot", port=0)) as url, open_page() as page:
        asked, faults = [], []
        page.on("request", lambda request: asked.append(request.url))
        page.on("pageerror", lambda error: faults.append(error))
        await page.goto(url)
        telegram, whatsapp = Handset(page, "Telegram"), Handset(page, "WhatsApp")
        panel = page.get_by_role("complementary")

        # Both phones get it, each shows its own formatting, and markup that is typed stays text.
        await telegram.type("**loud** <img src=x>")
        for phone in (telegram, whatsapp):
            await expect(phone.received.locator("b")).to_have_text("loud")
            await phone.shows("You said loud <img src=x>")
        assert await page.locator("main img").count() == 0

        await page.get_by_label("Type on every phone").uncheck()
        await telegram.type("slow")
        await expect(telegram.screen.get_by_text("typing…")).to_be_visible()
        (folder / "go").touch()
        await telegram.shows("You said slow")
        # With no waiting, or the indicator's own timer would end it.
        assert await telegram.screen.get_by_text("typing…").is_hidden()

        await telegram.type("refund")
        await expect(panel.get_by_text("awaits approval")).to_be_visible()
        await telegram.screen.get_by_role("button", name="Approve").click()
        await telegram.shows("Refunded A-1.")
        await expect(telegram.screen.get_by_role("button", name="Approve")).to_be_hidden()
        tapped = panel.get_by_role("listitem").last
        await expect(tapped.locator(".step")).to_contain_text('refund(order="A-1")approved')
        await tapped.get_by_text("Raw payloads").click()
        await tapped.get_by_text("→ webhook").click()
        await expect(tapped.get_by_text('"callback_query"')).to_be_visible()

        await page.get_by_role("button", name="Save as fixture").click()
        await expect(page.get_by_text("Saved fixtures/conversation-1.jsonl")).to_be_visible()

        await whatsapp.type("long")
        await expect(whatsapp.received).to_have_count(3)
        await whatsapp.type("pick")
        await whatsapp.screen.locator("summary").click()
        await whatsapp.screen.get_by_role("button", name="Cedar").click()
        await whatsapp.shows("You said Cedar")

        picture = {"name": PNG.name, "mimeType": PNG.media_type, "buffer": PNG.data}
        await whatsapp.screen.locator("[type=file]").set_input_files(picture)
        await whatsapp.type("Look")
        await expect(whatsapp.received.locator("img")).to_have_js_property("naturalWidth", 1)

        await whatsapp.type("crash")
        await expect(panel.locator("summary").get_by_text("agent is broken")).to_be_visible()
        await whatsapp.shows("Sorry")

        await page.reload()
        await whatsapp.shows("Sorry")
        await page.get_by_role("button", name="Start over").click()
        await expect(whatsapp.received).to_have_count(0)
        await whatsapp.type("again")
        await whatsapp.shows("You said again")
        await page.get_by_role("button", name="Save as fixture").click()
        await expect(page.get_by_text("Saved fixtures/conversation-2.jsonl")).to_be_visible()
    assert faults == []
    assert [each for each in asked if not each.startswith(url)] == []
    assert not (folder / "bot.db").exists()

    async with simulate(sys.modules["app"].bot) as simulation:
        assert texts(await simulation.replay("fixtures"))[2:] == [
            "You said slow",
            "Refund A-1?",
            "Refunded A-1.",
            "You said again",
            "You said again",
        ]


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 200),
        ({"host": "localhost:1234", "origin": "http://localhost:1234"}, 200),
        ({"origin": "https://other.example"}, 403),
        ({"origin": "http://127.0.0.1:1"}, 403),
        ({"origin": "null", "sec-fetch-dest": "document"}, 403),
        ({"host": "other.example", "origin": "http://other.example"}, 403),
        ({"sec-fetch-site": "cross-site"}, 403),
    ],
)
async def test_other_origins_are_refused(app, headers, status):
    async with playground(Options("app:bot", port=0)) as url, aiohttp.ClientSession(url) as http:
        said = {"channel": "telegram", "text": "hi"}
        async with http.post("/say", data=said, headers=headers) as response:
            assert response.status == status
        async with http.get("/events", headers=headers) as response:
            assert response.status == status


async def test_an_attached_page_is_only_ever_downloaded(app):
    async with playground(Options("app:bot", port=0)) as url, aiohttp.ClientSession(url) as http:
        form = aiohttp.FormData({"channel": "telegram"})
        form.add_field("file", b"<h1>Hello</h1>", filename="a.html", content_type="text/html")
        async with http.post("/say", data=form), http.get("/events") as events:
            found = re.search(r"/files/\w+", await events.text())
        async with http.get(found[0]) as response:
            assert response.headers["content-disposition"] == "attachment"
            assert "content-type" not in response.headers


async def test_dev_follows_the_code_through_a_mistake(app, folder):
    command = [sys.executable, "-B", "-m", "channels_core.cli", "dev", "--port", "0"]
    app("oops")
    dev = await asyncio.create_subprocess_exec(*command, stdout=asyncio.subprocess.PIPE)
    try:
        async with asyncio.timeout(120), open_page() as page:
            url = re.search(r"http://127.0.0.1:\d+", (await dev.stdout.readline()).decode())[0]
            await page.goto(url)
            await expect(page.get_by_role("alert")).to_contain_text("(app.py, line 28)")
            trace = await page.get_by_role("alert").locator("pre").inner_text()
            assert re.findall(r"(\w+\.py|frozen \w+)", trace) == ["app.py"]
            (folder / ".env").write_text("GREETING=Heard")
            app("bot = Bot(agent, channels=[Telegram()], burst_window=0)")
            await (telegram := Handset(page, "Telegram")).type("hi")
            await telegram.shows("Heard hi")
            assert await page.locator(".phone").count() == 1
    finally:
        dev.send_signal(signal.SIGTERM)
        await dev.communicate()
    assert dev.returncode == 0


REMINDS = """
from datetime import UTC, datetime, timedelta

@bot.before_turn
async def remind(turn):
    await bot.send(turn.conversation, "<b>Tea</b>", at=datetime.now(UTC) + timedelta(hours=5))
"""


async def test_the_page_lists_what_is_scheduled_and_moves_the_clock(app):
    app(REMINDS)
    async with playground(Options("app:bot", port=0)) as url, open_page() as page:
        await page.goto(url)
        telegram, schedule = Handset(page, "Telegram"), page.get_by_role("region", name="Scheduled")
        await telegram.type("hi")
        await expect(schedule.get_by_role("listitem")).to_contain_text(["<b>Tea</b>"] * 2)

        await schedule.get_by_role("button", name="Skip to the next").click()
        await telegram.shows("Tea")
        await schedule.get_by_role("button", name="+1 day").click()
        await expect(schedule.get_by_role("listitem")).to_have_count(0)
