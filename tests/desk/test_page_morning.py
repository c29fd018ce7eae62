"""A receptionist's phone, in Chromium: taps land where they were aimed, in her language."""

import json
import re
from datetime import timedelta
from pathlib import Path

import pytest
from playwright.async_api import expect

from channels_core import Actor
from channels_core.surfaces import desk
from channels_core.surfaces.assets import STATIC
from tests.desk.support import TELEGRAM, app_of, clinic
from tests.desk.test_page import line, sign_in, write
from tests.helpers import PNG
from tests.runtime.test_referrals import shop
from tests.surfaces.browser import button, chromium, violations

PHONE = {"width": 360, "height": 740}


@pytest.fixture
async def page():
    async with chromium() as page:
        await page.set_viewport_size(PHONE)
        yield page


async def places(cards):
    return [await each.bounding_box() for each in await cards.all()]


async def test_a_decided_card_stays_in_its_place_and_the_chat_says_who_decided(run, page):
    bot, paid = shop("staff")
    sim = await run(bot, app=app_of(bot))
    await sim["telegram"].say("refund 200", user="2", name="Rui")
    await sim["telegram"].say("refund 300", user="3", name="Eva")
    await sim.settle(bot.runs.start("refund 400", actor=Actor("browser:0162c4e9")))
    _, second, third = await bot.proposals.open()
    await sign_in(sim, page)
    await page.get_by_role("link", name="Approvals").click()
    cards = page.get_by_role("article")
    await expect(cards).to_have_count(3)
    before, aim = await places(cards), await button(cards.first, "Approve").bounding_box()

    await page.mouse.click(aim["x"] + 20, aim["y"] + 10)
    await expect(cards.first).to_contain_text("Approved by Bea")
    await page.mouse.click(aim["x"] + 20, aim["y"] + 10)
    await bot.proposals.decide(second.id, False, by=Actor("7f3a", "Caio"))
    await expect(cards.nth(1)).to_contain_text("Rejected by Caio")
    await sim.settle()
    assert (await places(cards), paid) == (before, [200])
    assert await violations(page) == []

    await expect(cards.last).to_contain_text("Visitor C4E9")
    await bot.runs.start(f"no #{third.id}", actor=third.actor)
    await expect(cards.last).to_contain_text("Withdrawn")
    await cards.last.get_by_role("link").click()
    await expect(page.get_by_role("group", name="Refund 400?")).to_contain_text("Withdrawn")
    await page.goto(f"{sim.url}/desk/#inbox/{second.conversation}")
    await expect(page.get_by_role("log")).to_contain_text("Refund 300?")
    await expect(page.get_by_role("log")).to_contain_text("Caio rejected the request")


async def test_an_owners_places_fit_a_phone_and_their_cards_stay(run, page):
    sim = await run(bot := clinic(), app=app_of(bot))
    sim["telegram"].platform.fail("blocked", times=2)
    for user in "12":
        await sim["telegram"].say("hi", user=user)
        await bot.send(f"telegram:{user}", "Soon", at=sim.now + timedelta(days=1), key="visit")
    await sign_in(sim, page, owner=True)
    bar, cards = page.get_by_role("navigation"), page.get_by_role("article")
    assert await bar.evaluate("bar => bar.scrollWidth") <= PHONE["width"]

    for place, press, verdict in (
        ("Undelivered", "Discard", "Discarded"),
        ("Scheduled", "Withdraw", "Withdrawn"),
    ):
        await button(bar, "More").click()
        await expect(button(bar, "Sign out")).to_be_in_viewport(ratio=1)
        await bar.get_by_role("link", name=place).click()
        await expect(button(cards, press)).to_have_count(2)
        before = await places(cards)
        await button(cards.first, press).click()
        await button(page.get_by_role("dialog"), press).click()
        await expect(cards.first).to_contain_text(verdict)
        assert await places(cards) == before

    for leave in (page.go_back, lambda: page.keyboard.press("Escape")):
        await button(bar, "More").click()
        await expect(button(bar, "Sign out")).to_be_visible()
        await leave()
        await expect(button(bar, "Sign out")).to_be_hidden()


async def test_a_second_tap_on_take_over_does_not_hand_back(run, page):
    sim = await run(bot := clinic(), app=app_of(bot))
    await sim["telegram"].say("hi")
    await page.clock.install()
    await sign_in(sim, page)
    await line(page, "Ana").click()
    aim = await button(page, "Take over").bounding_box()
    await page.clock.pause_at(sim.now + timedelta(hours=1))

    await page.mouse.click(aim["x"] + 20, aim["y"] + 10)
    await expect(button(page, "Hand back to bot")).to_be_visible()
    await page.mouse.click(aim["x"] + 20, aim["y"] + 10)
    async with page.expect_response("**/replies"):
        await write(page, "Reply", "Hello")
    assert [each.kind for each in await bot.conversations.notes(TELEGRAM)] == ["took_over"]


async def test_a_photo_is_enlarged_and_saved_with_its_extension(run, page):
    sim = await run(bot := clinic(), app=app_of(bot))
    await sim["telegram"].say(file=PNG)
    await sign_in(sim, page)
    await line(page, "Ana").click()
    await button(page, "Enlarge").click()
    assert (await page.get_by_role("dialog").bounding_box())["width"] == PHONE["width"]
    await button(page, "Close the picture").click()
    async with page.expect_download() as download:
        await page.get_by_role("button", name="Download").click()
    assert (await download.value).suggested_filename == "image.jpg"


async def test_the_page_and_its_dates_are_in_the_browsers_language(run, page):
    sim = await run(bot := clinic(), app=app_of(bot))
    await sim["telegram"].say("person")
    await bot.send(TELEGRAM, "Soon", at=sim.now + timedelta(days=1))
    page = await page.context.browser.new_page(locale="pt-BR")
    await page.goto(link := await bot.staff.invite("Bea", url=sim.url, owner=True))
    await button(page, "Entrar").click()
    await expect(page.get_by_role("link", name="Ana")).to_contain_text("Esperando há")
    await page.get_by_role("link", name="Agendadas").click()
    await expect(page.get_by_role("article")).to_contain_text(re.compile(r"\d de \w+\. de \d{4}"))
    await page.goto(link)
    await button(page, "Entrar").click()
    await expect(page.get_by_text("Este link já foi usado")).to_be_visible()


def test_every_text_has_its_translations_with_the_same_blanks():
    folder = Path(desk.__file__).parent
    table = json.loads((folder / "words.json").read_text(encoding="utf-8"))
    files = [*folder.glob("*.py"), *(STATIC / "desk").glob("*.js")]
    source = "".join(each.read_text(encoding="utf-8") for each in files)
    assert set(re.findall(r'\b(?:t|words)\(\s*"([A-Z{][^"]+)"', source)) - set(table) == set()
    for english, others in table.items():
        blanks = [set(re.findall(r"{\w+}", each)) for each in others]
        assert blanks == [set(re.findall(r"{\w+}", english))] * 2, english
