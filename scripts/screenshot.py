"""Make docs/playground.png: `python -m scripts.screenshot`, from the project's root."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from playwright.async_api import Page, async_playwright, expect

from channels_core.cli.playground.options import Options
from channels_core.cli.playground.server import playground
from examples.demo import SCRIPT, SHOP
from renderers.chromium import find_chromium

FLAGS = (
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--font-render-hinting=none",
)


@asynccontextmanager
async def open_page(*, scale: float = 1) -> AsyncIterator[Page]:
    """In a Chromium that reaches nothing but loopback."""
    async with async_playwright() as tools:
        browser = await tools.chromium.launch(executable_path=await find_chromium(), args=FLAGS)
        yield await browser.new_page(
            viewport={"width": 1400, "height": 860}, device_scale_factor=scale
        )


async def main() -> None:
    async with playground(Options(SHOP, port=0)) as url, open_page(scale=1.5) as page:
        await page.set_viewport_size({"width": 1600, "height": 860})
        await page.goto(url)
        for number, text in enumerate(SCRIPT, 1):
            await page.get_by_role("textbox").first.fill(text)
            await page.keyboard.press("Enter")
            await expect(page.locator(".in:not(.typing)")).to_have_count(2 * number, timeout=60_000)
        await page.get_by_role("region", name="WhatsApp").get_by_text("Approve").click()
        await page.get_by_text("approved, done").wait_for()
        desk = page.frame_locator("iframe")
        await desk.get_by_role("link", name="WhatsApp").click()
        await desk.get_by_role("log").get_by_text("on its way").wait_for()
        await page.mouse.move(0, 0)
        await page.screenshot(path="docs/playground.png")


if __name__ == "__main__":
    asyncio.run(main())
