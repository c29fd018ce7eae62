"""Write docs/desk.png: the example's desk on a laptop, and on a phone in dark mode."""

import asyncio
import io
import sys
from pathlib import Path

import PIL.Image
from playwright.async_api import expect

ROOT = Path(__file__).parent.parent
sys.path.insert(0, str(ROOT))

from examples.desk import bot, morning  # noqa: E402
from tests.surfaces.browser import button, chromium  # noqa: E402

HEIGHT, WIDE, PHONE, GAP = 860, 1240, 380, 20


async def main() -> None:
    picture = PIL.Image.new("RGB", (WIDE + GAP + PHONE, HEIGHT), "white")
    async with morning() as clinic, chromium() as page:

        async def shoot(left: int) -> None:
            await page.mouse.move(0, 0)
            shot = await page.screenshot(animations="disabled")
            picture.paste(PIL.Image.open(io.BytesIO(shot)), (left, 0))

        await page.set_viewport_size({"width": WIDE, "height": HEIGHT})
        await page.goto(await bot.staff.invite("Reception", url=clinic.url, owner=True))
        await button(page, "Sign in").click()
        await page.get_by_role("link", name="Ana").click()
        await page.get_by_role("textbox", name="Reply").fill("We can see you at 2 pm. Is that OK?")
        await page.keyboard.press("Enter")
        await expect(page.get_by_text("You are answering.")).to_be_visible()
        await clinic["whatsapp"].say("Yes, thank you!", name="Ana")
        await expect(page.get_by_text("Yes, thank you!")).to_have_count(2)
        await expect(page.get_by_role("link", name="Inbox")).to_contain_text("2")
        await shoot(0)
        await page.set_viewport_size({"width": PHONE, "height": HEIGHT})
        await page.emulate_media(color_scheme="dark")
        await page.get_by_role("link", name="Back to the inbox").click()
        await expect(page.get_by_role("heading", name="Inbox")).to_be_visible()
        await shoot(WIDE + GAP)
    picture.save(ROOT / "docs/desk.png", optimize=True)


if __name__ == "__main__":
    asyncio.run(main())
