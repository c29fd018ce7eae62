"""Runs assistant-ui in Chromium against `ai_sdk_router`. It installs its packages in a temporary
folder, so the tests leave it out. From the repository's root:

    .venv/bin/python -m scripts.check_assistant_ui
"""

import asyncio
import shutil
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

from fastapi.responses import HTMLResponse, Response
from playwright.async_api import expect

from channels_core.testing import ScriptedModel, simulate, use_tool
from tests.surfaces.browser import ROOT, chromium
from tests.surfaces.support import app_of, shop

PACKAGES = "@assistant-ui/react@0.15.37 @assistant-ui/react-ai-sdk@1.4.24 ai@7.0.187"
PACKAGES += " react@19.3.1 react-dom@19.3.1"


def bundle() -> bytes:
    with TemporaryDirectory() as folder:
        page = shutil.copy(Path(__file__).with_name("assistant_ui.jsx"), folder)
        install = ["npm", "install", "--silent", "--no-audit", "--no-fund", "--ignore-scripts"]
        subprocess.run([*install, "--prefix", folder, *PACKAGES.split()], check=True)
        esbuild = [ROOT / "node_modules/.bin/esbuild", "--bundle", "--jsx=automatic"]
        return subprocess.check_output([*esbuild, "--log-level=error", page])


async def check(script: bytes) -> None:
    order, refund = use_tool("order", order_id="A1"), use_tool("refund", order_id="A1")
    bot = shop(ScriptedModel(order, "On its way.", "It comes today.", refund, "You're welcome."))
    app = app_of(bot)
    app.get("/")(lambda: HTMLResponse('<main></main><script src="/page.js"></script>'))
    app.get("/page.js")(lambda: Response(script, media_type="text/javascript"))
    async with simulate(bot, app=app) as site, chromium() as page:

        async def press(button: str, shows: str, *, typed: str = "") -> None:
            await page.get_by_role("textbox").fill(typed)
            await page.get_by_role("button", name=button).last.click()
            await expect(page.locator("main")).to_contain_text(shows)

        await page.goto(site.url)
        await press("Send", "A1 is shippedOn its way.", typed="Where is A1?")
        await press("Again", "It comes today.")
        await press("Send", "Refund A1?", typed="Refund it")
        assert bot.ran == [("order", "ana")]
        await press("Approve", "A1 is refunded")
        await press("Send", "You're welcome.", typed="Thanks")
        assert bot.ran == [("order", "ana"), ("refund", "ana")]
    print("All as expected.")


if __name__ == "__main__":
    asyncio.run(check(bundle()))
