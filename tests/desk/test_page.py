"""A receptionist at the desk, in Chromium, and a customer on a simulated phone."""

from datetime import timedelta

import pytest
from playwright.async_api import expect

from channels_core import Template
from tests.desk.support import CAIO, TELEGRAM, app_of, clinic
from tests.helpers import PNG, texts, until
from tests.surfaces.browser import HTML, button, chromium, violations


@pytest.fixture
async def page():
    async with chromium() as page:
        yield page


async def sign_in(sim, page, **rights):
    await page.goto(await sim.bot.staff.invite("Bea", url=sim.url, **rights))
    await button(page, "Sign in").click()
    await expect(page.get_by_role("heading", name="Inbox")).to_be_visible()


async def write(page, box, text):
    await page.get_by_role("textbox", name=box).fill(text)
    await page.keyboard.press("Enter")


def line(page, name):
    return page.get_by_role("list", name="Conversations").get_by_role("link", name=name)


async def test_a_handoff_goes_to_the_desk_and_back_across_a_restart(run, database, page):
    sim = await run(bot := clinic(), app=app_of(bot))
    phone, log = sim["telegram"], page.get_by_role("log")
    await sign_in(sim, page)
    await phone.say("person")
    await expect(line(page, "Ana")).to_contain_text("Wants to move a visit")
    await expect(page).to_have_title("(1) Desk")
    await line(page, "Ana").click()
    await button(page, "Take over").click()
    await expect(page.get_by_text("You are answering.")).to_be_visible()

    port = int(sim.url.rpartition(":")[2])
    await sim.stop()
    await write(page, "Reply", "Which day suits you?")
    await expect(log).to_contain_text("Waiting for a connection")
    await sim.start(port=port)
    await until(lambda: "Which day suits you?" in texts(sim.sent))
    await sim.settle()
    assert await phone.say(HTML) == []
    await expect(log).to_contain_text(HTML)
    await button(page, "Private note").click()
    await write(page, "Private note", "Prefers mornings")
    await expect(log).to_contain_text("Private note by Bea")
    await button(page, "Hand back to bot").click()
    await expect(log).to_contain_text("Bea handed back to the bot")

    assert texts(await phone.say("thanks")) == ["You said thanks"]
    assert texts(sim.sent)[1:] == ["Which day suits you?", "You said thanks"]
    assert await violations(page) == []


async def test_a_lost_response_sends_once_and_a_colleague_is_seen(run, page):
    sim = await run(bot := clinic(), app=app_of(bot))
    await sim["telegram"].say("person")
    await sign_in(sim, page)
    await line(page, "Ana").click()

    async def lose(route):
        await route.fetch()
        await route.abort()

    await page.route("**/replies", lose, times=1)
    async with page.expect_response("**/replies"):
        await write(page, "Reply", "Hello")
    picture = {"name": PNG.name, "mimeType": PNG.media_type, "buffer": PNG.data}
    await page.locator(".replies input[type=file]").set_input_files(picture)
    async with page.expect_response("**/replies"):
        await button(page, "Send").dblclick()
    await expect(page.get_by_role("button", name="Download dot.png")).to_be_visible()
    assert [(each.text, bool(each.file)) for each in await sim.settle()] == [
        ("Hello", False),
        ("", True),
    ]

    await bot.conversations.take(TELEGRAM, by=CAIO, force=True)
    await expect(button(page, "Take over from Caio")).to_be_visible()
    await expect(page.get_by_role("textbox", name="Reply")).to_be_hidden()


async def test_a_closed_window_offers_a_template_and_a_manager_approves(run, page):
    sim = await run(bot := clinic(), app=app_of(bot))
    phone = sim["whatsapp"]
    phone.platform.approve(Template("again", "en", ["x"], text="Hello {{1}}, may we go on?"))
    await phone.say("person")
    sim.advance(timedelta(hours=25))
    await sim["telegram"].say("refund", name="Rui")
    await sign_in(sim, page, roles=["manager"])

    await line(page, "Ana").click()
    await button(page, "Send a template").click()
    await page.get_by_label("In place of {{1}}").fill("Ana")
    async with page.expect_response("**/replies"):
        await button(page.get_by_role("dialog"), "Send").click()
    assert texts(await sim.settle()) == ["Hello Ana, may we go on?"]

    await page.get_by_role("link", name="Approvals").click()
    await expect(page.get_by_role("definition")).to_have_text("1234567890123456789")
    await button(page, "Approve").click()
    await expect(page.get_by_text("Approved by Bea")).to_be_visible()
    assert texts(await sim.settle()) == ["Refunded 1234567890123456789."]

    await bot.staff.revoke("Bea")
    await expect(page.get_by_text("You aren't signed in")).to_be_visible()
