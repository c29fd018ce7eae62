"""The example page and the MCP Apps view, in a real browser."""

from copy import deepcopy

import pytest
from playwright.async_api import async_playwright, expect

from channels_core import Card, DataTable, Link
from examples.web import app as example
from renderers import find_chromium
from tests.helpers import echo
from tests.surfaces.support import mcp_client, shop

QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
HTML = "<img src=x onerror=alert(1)>"

HOST = """([html, result]) => {
  const frame = Object.assign(document.createElement("iframe"), { sandbox: "allow-scripts", width: 600 });
  const send = (message) => frame.contentWindow.postMessage({ jsonrpc: "2.0", ...message }, "*");
  addEventListener("message", ({ data: { id, method, params } }) => {
    if (method === "ui/initialize") send({ id, result: { hostContext: { theme: "light" } } });
    if (method === "ui/notifications/initialized") send({ method: "ui/notifications/tool-result", params: result });
    if (method === "ui/notifications/size-changed") frame.height = params.height;
    if (method === "ui/open-link") document.title = params.url;
  });
  const policy = "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'";
  frame.srcdoc = html.replace("<title>", `<meta http-equiv="Content-Security-Policy" content="${policy}"><title>`);
  document.body.append(frame);
}"""  # noqa: E501


@pytest.fixture
async def page():
    expect.set_options(timeout=30_000)
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(
            executable_path=await find_chromium(), args=QUIET
        )
        page, errors = await browser.new_page(), []
        page.on("pageerror", lambda error: errors.append(error))
        yield page
        await browser.close()
    assert not errors


async def test_the_example_draws_a_card_writes_a_table_and_approves_a_refund(
    run, page, monkeypatch
):
    monkeypatch.setattr(example, "ORDERS", deepcopy(example.ORDERS))
    await page.goto((await run(example.bot, app=example.app, agent=example.by_keywords)).url)

    async def say(text):
        await page.get_by_label("Message").fill(text)
        await page.get_by_role("button", name="Send").click()

    await say(f"Where is A1? {HTML}")
    await expect(page.locator(".order")).to_have_text("Order A1shipped · $42.00")
    await say("my orders")
    await expect(page.locator(".assistant")).to_contain_text("$18.50")
    await say("refund A1")
    await expect(page.get_by_role("button", name="Approve")).to_be_visible()
    assert await page.locator("table, img").count() == 0

    before = await page.get_by_role("log").inner_text()
    await page.reload()
    await expect(page.get_by_role("log")).to_have_text(before, use_inner_text=True)
    assert example.ORDERS["A1"]["status"] == "shipped"
    await page.get_by_role("button", name="Approve").click()
    await expect(page.locator(".assistant").last).to_have_text("Order A1 is refunded.")
    assert example.ORDERS["A1"]["status"] == "refunded"


async def test_the_mcp_view_shows_a_tools_component(web, page):
    bot, url = shop(echo), "https://example.com/A1"
    parts = [DataTable.from_rows([{"id": "A1", "note": HTML}]), Link(text="Track", url=url)]

    @bot.tool(present=lambda _: Card(title="Orders", children=parts))
    async def report() -> str:
        return "One order."

    site = (await web(bot, apps=True)).site
    async with mcp_client(site) as client:
        (listed,) = (await client.list_resources()).resources
        (html,) = (await client.read_resource(listed.uri)).contents
        result = (await client.call_tool("report")).model_dump(mode="json", by_alias=True)
    # A host has an address. Chromium aborts on a sandboxed frame in a tab that has never had one.
    await page.route("**/host", lambda route: route.fulfill(content_type="text/html", body=""))
    await page.goto(f"{site.url}/host")
    await page.evaluate(HOST, [html.text, result])

    view = page.frame_locator("iframe")
    await expect(view.get_by_role("cell")).to_have_text(["A1", HTML])
    await view.get_by_role("link", name="Track").click()
    await expect(page).to_have_title(url)
