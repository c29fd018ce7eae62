"""The MCP Apps view, in Chromium, under the official client and host bridge."""

import json

from playwright.async_api import expect

from channels_core import Card, Context, DataTable, File, Link, Stack
from channels_core.catalog import BUILTINS
from scripts.gallery import SAMPLES
from tests.helpers import echo
from tests.surfaces.browser import HTML, button
from tests.surfaces.hosts import open_host
from tests.surfaces.support import shop


async def call(page, name, **options):
    """The tool's result, and its view."""
    result = await page.evaluate("(options) => callTool(options)", {"name": name, **options})
    return result, page.locator("iframe").last.content_frame


async def told(page):
    """What the view has added to the model's context."""
    return await (await page.wait_for_function("told.length && told")).json_value()


async def test_the_view_draws_every_builtin_and_the_model_reads_only_the_output(run, page):
    bot, url = shop(echo), "https://example.com/A1"
    parts = [DataTable.from_rows([{"note": HTML}]), Link(text="Follow", url=url)]
    tree = Stack(children=[*SAMPLES.values(), Card(children=parts)])
    assert {type(each) for each in SAMPLES.values()} == set(BUILTINS)

    @bot.tool(present=lambda _: tree)
    async def report() -> str:
        return "A report."

    await open_host("mcp", run, page, bot, apps=True)
    result, view = await call(page, "report", theme="dark")

    (part,) = json.loads(result.pop("_meta")["agent-channels/view"])["parts"]
    assert len(part["props"]["root"]["children"]) == len(SAMPLES) + 1
    assert ("A report." in str(result), "Your orders" in str(result)) == (True, False)
    await expect(view.locator(".view > .stack > *")).to_have_count(len(SAMPLES) + 1)
    await expect(view.get_by_role("img", name="Orders by month").locator("rect")).to_have_count(6)
    await expect(view.get_by_role("cell", name=HTML)).to_be_visible()
    await expect(view.locator("main")).to_have_css("color", "rgb(236, 238, 242)")
    await view.get_by_role("link", name="Follow").click()
    assert await (await page.wait_for_function("opened[0]")).json_value() == url


async def test_a_cards_button_decides_its_proposal_and_the_model_is_told(run, page):
    await open_host("mcp", run, page, bot := shop(echo), apps=True, actions="ask")
    _, view = await call(page, "refund", input={"order_id": "A1"})
    await expect(view.get_by_role("group", name="Refund A1?")).to_be_visible()
    assert (len(await bot.proposals.open()), bot.ran) == (1, [])

    async def lose_the_answer(route):
        await route.fetch()
        await route.abort()

    await page.route("**/agent/mcp", lose_the_answer, times=1)
    await button(view, "Approve").click()
    await expect(view.get_by_text("can't tell whether that went through")).to_be_visible()
    await button(view, "Approve").click()

    await expect(view.get_by_text("Order A1: refunded")).to_be_visible()
    await expect(view.get_by_role("button")).to_have_count(0)
    assert await told(page) == ["[The action refund is done. The person was asked: Refund A1?]\nA1"]
    assert bot.ran == [("refund", "ana")]


async def test_the_model_is_told_of_a_rejection_too(run, page):
    await open_host("mcp", run, page, bot := shop(echo), apps=True, actions="ask")
    _, view = await call(page, "refund", input={"order_id": "A1"})
    await button(view, "Reject").click()
    await expect(view.get_by_text("Rejected")).to_be_visible()
    assert (await told(page))[0].startswith("[The action refund is rejected.")
    assert bot.ran == []


async def test_a_host_that_can_ask_does_so_itself_and_the_view_shows_the_result(run, page):
    questions = []

    async def accept(dialog):
        questions.append(dialog.message)
        await dialog.accept()

    page.on("dialog", accept)
    await open_host("mcp", run, page, bot := shop(echo), apps=True, actions="ask")
    _, view = await call(page, "refund", input={"order_id": "A1"}, elicits=True)
    await expect(view.locator("main")).to_have_text("Order A1: refunded")
    assert (questions, bot.ran) == (["Refund A1?"], [("refund", "ana")])


async def test_a_file_from_an_action_that_a_card_approved_can_be_saved(run, page):
    bot = shop(echo)

    @bot.action(confirm="Invoice?")
    async def invoice(ctx: Context) -> str:
        await ctx.send_file(File(b"%PDF-1.4", "A1.pdf"))
        return "Here it is."

    await open_host("mcp", run, page, bot, apps=True, actions="ask")
    _, view = await call(page, "invoice")
    await button(view, "Approve").click()
    await expect(view.get_by_text("A1.pdf")).to_be_visible()
    await view.get_by_role("button", name="A1.pdf").click()
    assert await (await page.wait_for_function("saved[0]")).json_value() == "%PDF-1.4"
