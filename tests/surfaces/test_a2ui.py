"""A2UI surfaces, as Google's renderer draws them in Chromium."""

import pytest
from playwright.async_api import expect

from channels_core import DataTable, Heading, Link
from scripts.gallery import SAMPLES, SHOP
from tests.helpers import PNG
from tests.surfaces.hosts import open_host
from tests.surfaces.support import Client, OrderSummary, of_type, shop


@pytest.fixture
def draw(run, page):
    """Has the bot send these components, and gives the element of each one's surface."""

    async def start(*components):
        async def agent(turn):
            for each in components:
                await turn.emit_ui(each)

        await page.context.route(f"{SHOP}/**", lambda route: route.fulfill(body=PNG.data))
        site = await open_host("a2ui", run, page, shop(agent))
        declared = {"a2uiRendererCapabilities": await page.evaluate("capabilities()")}
        events = await Client(site).ag_ui("Hi", forwardedProps=declared)
        surfaces = [each["content"] for each in of_type(events, "ACTIVITY_SNAPSHOT")]
        await page.evaluate("(all) => draw(all.flatMap((each) => each.a2ui_operations))", surfaces)
        await expect(page.locator(".no-markdown-renderer")).to_have_count(0)
        return await page.locator("body > section").all()

    return start


async def test_every_builtin_is_drawn_within_a_phones_width_and_with_no_stray_marker(draw, page):
    drawn = dict(zip(SAMPLES, await draw(*SAMPLES.values()), strict=True))
    await expect(drawn.pop("Image").get_by_role("img", name="Trail shoes in blue")).to_be_visible()
    for name, surface in drawn.items():
        await expect(surface.locator("p, h2").first).to_be_visible()
        assert not set(await surface.inner_text()) & set("*\\`#"), name
        assert await surface.evaluate("(it) => it.scrollWidth <= it.clientWidth"), name

    cells = [drawn["DataTable"].get_by_text(each) for each in ("Total", "$18.90", "$1,249.50")]
    boxes = [await each.bounding_box() for each in cells]
    assert len({round(each["x"] + each["width"]) for each in boxes}) == 1
    async with page.context.expect_page() as opening:
        await drawn["SourceCards"].get_by_role("button").first.click()
    await expect(await opening.value).to_have_url(f"{SHOP}/returns")


async def test_awkward_content_keeps_its_words_and_its_meaning(draw, page):
    row = {"id": "A1", "email": "someone.with.a.long.name@example.com", "status": "Shipped"}
    table, heading, own, link = await draw(
        DataTable.from_rows([row]),
        Heading(text="Press\n the key #"),
        OrderSummary(id="A1", status="状態は*「発送済み」*です"),
        Link(text="*Café*", url=f"{SHOP}/café?a=1%202"),
    )
    await expect(table).to_have_text(f"ID: A1 Email: {row['email']} Status: Shipped")
    await expect(heading.get_by_role("heading")).to_have_text("Press the key #")
    await expect(own).to_have_text("Order A1: 状態は\u2060「発送済み」\u2060です")
    async with page.context.expect_page() as opening:
        await link.get_by_role("button", name="*Café*").click()
    await expect(await opening.value).to_have_url(f"{SHOP}/caf%C3%A9?a=1%202")
