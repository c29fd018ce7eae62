"""Chromium, a page that has the chat on it, and a reverse proxy."""

import asyncio
import os
import shutil
from contextlib import asynccontextmanager
from pathlib import Path

from fastapi import FastAPI
from fastapi.responses import HTMLResponse, Response
from playwright.async_api import async_playwright, expect

from channels_core import Actor
from channels_core.surfaces import chat_router
from renderers import find_chromium
from tests.postgres import free_port

ROOT = Path(__file__).parents[2]
HTML = "<img src=x onerror=alert(1)>"
FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--test-third-party-cookie-phaseout",
    "--host-resolver-rules=MAP shop.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
POLICY = (
    "default-src 'none'; script-src 'self' {bot}; connect-src {bot}; "
    "require-trusted-types-for 'script'; trusted-types agent-chat"
)
PAGE = """<!doctype html><html lang="en" dir="{dir}"><title>Shop</title>
<meta name="viewport" content="width=device-width">
<script type="module" src="{bot}/agent/chat.js"></script>
<script type="module" src="/page.js"></script>
<main><h1>Shop</h1><form><agent-chat {attributes}></agent-chat></form></main></html>"""
NGINX = """daemon off; master_process off; pid nginx.pid; error_log stderr crit; events {{}}
http {{
    access_log off;
    client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .;
    scgi_temp_path .;
    server {{ listen 127.0.0.1:{port}; location / {{ proxy_pass {upstream}; }} }}
}}"""


@asynccontextmanager
async def chromium():
    """A page. An uncaught error, or a breach of the page's policy, in any tab fails the test."""
    expect.set_options(timeout=30_000)
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(
            executable_path=await find_chromium(), args=FLAGS
        )
        context, errors = await browser.new_context(), []
        context.on("weberror", lambda error: errors.append(error.error))
        context.on("console", lambda m: "Content Security" in m.text and errors.append(m.text))
        yield await context.new_page()
        await browser.close()
    assert not errors


def with_page(app, *, bot="", script=""):
    """Serve the chat's page at `/`, under a strict policy. `bot` is another site's origin."""

    @app.get("/")
    def index(attributes: str = "", dir: str = "ltr"):
        headers = {"content-security-policy": POLICY.format(bot=bot or "'self'")}
        return HTMLResponse(PAGE.format(bot=bot, attributes=attributes, dir=dir), headers=headers)

    @app.get("/page.js")
    def page_script():
        return Response(script, media_type="text/javascript")

    return app


def site_of(bot, script=""):
    """The bot and its page on one site, where every visitor is Ana."""
    app = FastAPI()
    app.include_router(bot.router)
    app.include_router(chat_router(bot, actor=lambda: Actor("ana")))
    return with_page(app, script=script)


async def say(page, text):
    await page.get_by_role("textbox", name="Message").fill(text)
    await page.keyboard.press("Enter")


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


async def violations(page):
    """What axe-core finds, with all of its default rules."""
    await page.evaluate((ROOT / "node_modules/axe-core/axe.min.js").read_text())
    await page.evaluate(
        """() => Promise.all([...document.querySelectorAll("agent-chat")]
            .flatMap((chat) => chat.shadowRoot.querySelector(".panel").getAnimations())
            .map((animation) => animation.finished))"""
    )
    found = await page.evaluate("axe.run({ preload: false })")
    return [(each["id"], node["html"]) for each in found["violations"] for node in each["nodes"]]


@asynccontextmanager
async def nginx(upstream, folder):
    """nginx with its defaults, in front of a server. Gives its origin."""
    port = free_port()
    (folder / "nginx.conf").write_text(NGINX.format(port=port, upstream=upstream))
    program = shutil.which("nginx", path=f"{os.environ['PATH']}:/usr/sbin")
    options = ["-p", str(folder), "-c", "nginx.conf", "-e", "stderr"]
    process = await asyncio.create_subprocess_exec(program, *options)
    try:
        async with asyncio.timeout(20):
            while not (folder / "nginx.pid").exists():  # It is written once the port is open.
                await asyncio.sleep(0.01)
        yield f"http://127.0.0.1:{port}"
    finally:
        process.terminate()
        await process.wait()
