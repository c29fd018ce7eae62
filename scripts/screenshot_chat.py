"""Write docs/web-chat.png: the example's page on a wide screen, and on a phone in dark mode."""

import asyncio
import io
import sys
from pathlib import Path

import PIL.Image
from playwright.async_api import expect

ROOT = Path(__file__).parent.parent
sys.path.insert(0, str(ROOT))

from channels_core.testing import simulate  # noqa: E402
from examples.web import app as example  # noqa: E402
from tests.surfaces.browser import button, chromium, say  # noqa: E402

HEIGHT, WIDE, PHONE, GAP = 820, 940, 380, 20


async def main() -> None:
    picture = PIL.Image.new("RGB", (WIDE + GAP + PHONE, HEIGHT), "white")
    async with (
        simulate(example.bot, app=example.app, agent=example.by_keywords) as site,
        chromium() as page,
    ):

        async def shoot(width: int, left: int, scheme: str) -> None:
            await page.set_viewport_size({"width": width, "height": HEIGHT})
            await page.emulate_media(color_scheme=scheme)
            await page.mouse.move(0, 0)
            await page.locator(".scroller").evaluate("e => e.scrollTop = e.scrollHeight")
            shot = await page.screenshot(animations="disabled")
            picture.paste(PIL.Image.open(io.BytesIO(shot)), (left, 0))

        await page.goto(site.url)
        await say(page, "Show me my orders")
        await say(page, "Please refund B2")
        await expect(button(page, "Approve")).to_be_visible()
        await shoot(WIDE, 0, "light")
        await button(page, "Approve").click()
        await say(page, "And the receipt for A1?")
        await expect(button(page, "Regenerate")).to_be_visible()
        await shoot(PHONE, WIDE + GAP, "dark")
    picture.save(ROOT / "docs/web-chat.png", optimize=True)


if __name__ == "__main__":
    asyncio.run(main())
