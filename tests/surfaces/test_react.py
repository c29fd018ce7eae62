"""The React package, as `npm pack` makes it, in an app of its own."""

import shutil
import subprocess
from pathlib import Path

from fastapi.staticfiles import StaticFiles
from playwright.async_api import expect

from channels_core import Actor
from tests.helpers import ANA
from tests.surfaces.browser import ROOT, button, say, violations
from tests.surfaces.support import app_of, shop

MODULES = ROOT / "node_modules"
PAGE = (
    '<!doctype html><html lang="en"><title>Shop</title><main></main><script src="page.js"></script>'
)


def build(folder):
    """Install the package beside React, check the page's types against it, and bundle the page."""

    def run(*command):
        ran = subprocess.run(command, cwd=folder, capture_output=True, text=True)
        assert ran.returncode == 0, ran.stdout + ran.stderr
        return ran.stdout

    shutil.copy(Path(__file__).with_name("react_app") / "page.tsx", folder)
    (folder / "package.json").write_text('{"type": "module"}')
    (folder / "index.html").write_text(PAGE)
    packed = run("npm", "pack", "--offline", ROOT / "clients/react").split()[-1]
    run("npm", "install", "--offline", "--legacy-peer-deps", "--no-audit", f"./{packed}")
    for name in ("react", "react-dom", "@types"):
        (folder / "node_modules" / name).symlink_to(MODULES / name)
    options = ["--strict", "--noEmit", "--jsx", "react-jsx", "--module", "nodenext"]
    run(MODULES / ".bin/tsc", *options, "page.tsx")
    run(MODULES / ".bin/esbuild", "page.tsx", "--bundle", "--jsx=automatic", "--outfile=page.js")
    run("node", "--input-type=module", "-e", "import '@agent-channels/react'")  # As a server would.


async def agent(turn):
    await turn.call_tool(turn.text, **{} if turn.text == "orders" else {"order_id": "A1"})


async def test_the_packed_client_draws_what_it_can_and_the_text_of_the_rest(run, page, tmp_path):
    build(tmp_path)
    signed_in = [ANA]
    app = app_of(bot := shop(agent), actor=lambda: signed_in[-1])
    app.mount("/", StaticFiles(directory=tmp_path, html=True))
    site, orders = await run(bot, app=app), page.locator(".order")

    await page.goto(site.url)
    await say(page, "order")
    await expect(orders).to_have_text("Order A1shipped")
    await say(page, "orders")
    await expect(page.locator(".assistant .bubble")).to_contain_text("packing")
    assert await violations(page) == []

    for mode in ("missing", "version", "invalid", "throws"):
        await page.goto(f"{site.url}/?mode={mode}")
        await expect(page.locator("b", has_text="Order A1")).to_be_visible()
        assert await orders.count() == 0

    await page.goto(f"{site.url}/?mode=text")
    await say(page, "order")
    await expect(page.locator("b", has_text="Order A1")).to_be_visible()
    await expect(orders).to_have_count(1)

    await page.goto(f"{site.url}/?mode=ag-ui")
    async with page.expect_request("**/agent/ag-ui"):
        await say(page, "order")
    await expect(orders).to_have_count(2)
    async with page.expect_request("**/agent/ag-ui"):
        await button(page, "Regenerate").click()
    await say(page, "refund")
    await button(page, "Approve").click()
    await expect(orders).to_have_text(["Order A1shipped", "Order A1shipped", "Order A1refunded"])
    await say(page, "refund")
    await expect(button(page, "Approve")).to_be_enabled()
    await say(page, "yes")
    await expect(orders).to_have_count(4)
    assert [name for name, _ in bot.ran] == ["order"] * 4 + ["refund"] * 2

    await page.route("**/agent/ag-ui", lambda route: route.abort())
    await say(page, "refund")
    await expect(page.get_by_text("Waiting for a connection…")).to_be_visible()
    signed_in.append(Actor("bob"))
    await page.unroute_all()
    await expect(orders).to_have_count(0)
    await say(page, "orders")
    await expect(page.locator(".assistant")).to_contain_text(["packing"])
    await expect(page.locator(".user .bubble")).to_have_text(["orders"])
