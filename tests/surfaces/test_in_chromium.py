"""The example page, in a real browser."""

from copy import deepcopy

from playwright.async_api import expect

from examples.web import app as example
from tests.surfaces.browser import button, say


async def test_the_example_draws_its_card_and_a_table_and_refunds_once(run, page, monkeypatch):
    monkeypatch.setattr(example, "ORDERS", deepcopy(example.ORDERS))
    await page.goto((await run(example.bot, app=example.app, agent=example.by_keywords)).url)

    await say(page, "Where is A1?")
    await expect(page.locator(".order")).to_have_text("Order A1shipped · $42.00")
    await expect(page.locator(".order")).to_have_css("display", "flex")
    await say(page, "my orders")
    await expect(page.get_by_role("cell", name="$18.50")).to_be_visible()
    await say(page, "refund A1")
    await button(page, "Approve").click()
    await expect(page.get_by_text("Order A1 is refunded.")).to_be_visible()
    await say(page, "refund A1")
    await expect(page.get_by_text("Order A1 is already refunded.")).to_be_visible()
    await expect(page.locator(".approval")).to_have_count(1)
