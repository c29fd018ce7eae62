"""Pages that show our output with the code of those who made each protocol."""

import subprocess
from functools import cache
from pathlib import Path

from fastapi import Response

from channels_core import Actor
from tests.surfaces.browser import ROOT
from tests.surfaces.support import app_of

HOST = "http://127.0.0.1:*"
PAGE = '<!doctype html><title>Host</title><body><script type="module" src="/host.js"></script>'


@cache
def bundle(name):
    source = Path(__file__).with_name(f"{name}.js")
    esbuild = [ROOT / "node_modules/.bin/esbuild", source, "--bundle", "--format=esm"]
    return subprocess.check_output([*esbuild, "--log-level=error"])


async def open_host(name, run, page, bot, **mcp):
    """Serve the bot with this page, to a visitor who is Ana, and open it."""
    script, app = bundle(name), app_of(bot, lambda: Actor("ana"), origins=[HOST], **mcp)
    app.get("/")(lambda: Response(PAGE, media_type="text/html"))
    app.get("/host.js")(lambda: Response(script, media_type="text/javascript"))
    site = await run(bot, app=app)
    await page.goto(site.url)
    return site
