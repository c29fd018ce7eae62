"""The example page and the MCP Apps view, in a real browser."""

from copy import deepcopy

from playwright.async_api import expect

from channels_core import Card, DataTable, Link
from examples.web import app as example
from tests.helpers import echo
from tests.surfaces.browser import HTML, button, say
from tests.surfaces.support import mcp_client, shop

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
