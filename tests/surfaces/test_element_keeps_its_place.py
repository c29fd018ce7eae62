"""`<agent-chat>` in Chromium, while its page, its visitor and its connection change."""

import asyncio

from fastapi import FastAPI, Request
from fastapi.responses import HTMLResponse
from playwright.async_api import expect
from pydantic import BaseModel

from channels_core import Actor, Card, Form
from channels_core.surfaces import chat_router
from tests.helpers import Recorder
from tests.surfaces.browser import button, say
from tests.surfaces.support import ORDER, OrderSummary, shop

POSTS = "**/agent/{chat?*,proposals/*}"
WAITING = "Waiting for a connection…"
EARLY = """<!doctype html><agent-chat greeting=""></agent-chat>
<script>
  window.user = "ana";
  document.querySelector("agent-chat").getHeaders = async () => ({ "x-user": user });
</script>
<script type="module" src="/agent/chat.js"></script>"""
RESTYLE = """(chat) => {
  for (const name of ["heading", "subheading", "greeting"]) chat.setAttribute(name, `New ${name}`);
  for (const name of ["open", "launcher"]) chat.setAttribute(name, "");
  chat.register("OrderSummary", ({ id }) => `Own ${id}`);
}"""


async def test_a_waiting_message_goes_only_as_the_visitor_who_wrote_it(run, page):
    def who(request: Request):
        return Actor(request.cookies.get("user") or request.headers.get("x-user", "nobody"))

    bot, app = shop(agent := Recorder()), FastAPI()
    app.include_router(bot.router)
    app.include_router(chat_router(bot, actor=who))
    app.get("/")(lambda: HTMLResponse(EARLY))
    await page.goto((await run(bot, app=app)).url)
    await say(page, "First")
    await expect(button(page, "Regenerate")).to_be_visible()
    await page.route(POSTS, lambda route: route.abort())
    await say(page, "Secret")
    await expect(page.get_by_text(WAITING)).to_be_visible()

    await page.evaluate("user = 'bob'")
    await page.unroute_all()
    await expect(page.get_by_text("You said First")).to_have_count(0)
    await say(page, "Mine")
    await expect(page.locator(".bubble")).to_have_text(["Mine", "You said Mine"])
    await expect(button(page, "Regenerate")).to_be_visible()

    await page.evaluate("document.cookie = 'user=ana'")
    await say(page, "Bob's too")
    await expect(page.get_by_text("You said Secret")).to_be_visible()
    said = [(turn.actor.id, turn.text) for turn in agent.turns]
    assert said == [("ana", "First"), ("bob", "Mine"), ("ana", "Secret")]


async def test_a_reload_keeps_a_waiting_decision_and_the_text_that_had_a_file(visit, page):
    names = []

    async def agent(turn):
        names.extend(each.name for each in turn.attachments)
        return "Got it." if names else await turn.call_tool("refund", order_id="A1")

    await visit(bot := shop(agent))
    picker, file = page.locator("input[type=file]"), {"mimeType": "text/plain", "buffer": b"x"}
    await say(page, "Hi")
    await expect(button(page, "Approve")).to_be_visible()
    await page.route(POSTS, lambda route: route.abort())
    await button(page, "Approve").click()
    await picker.set_input_files(file | {"name": "lost.txt"})
    await say(page, "See this")
    await page.keyboard.type("and this")
    for _ in range(2):
        await page.reload()
        await expect(page.locator(".approval")).to_contain_text(WAITING)
        await expect(page.get_by_role("textbox")).to_have_value("See this\nand this")

    await page.unroute_all()
    await expect(page.locator(".approval")).to_contain_text("Approved")
    await picker.set_input_files(file | {"name": 'é <a>".txt'})
    await button(page, "Send").click()
    await expect(page.get_by_text("Got it.")).to_be_visible()
    assert (bot.ran, names) == ([("refund", "ana")], ['é <a>".txt'])


class Guest(BaseModel):
    name: str


async def test_attributes_and_components_change_in_place_even_offline(visit, page):
    async def agent(turn):
        await turn.emit_ui(Card(title="Box", children=[OrderSummary(**ORDER)]))
        await turn.ask(Form(Guest, "Who?"))

    script = "document.querySelector('agent-chat').register('OrderSummary', () => 'Old')"
    await visit(shop(agent), script=script)
    await say(page, "Hi")
    await page.get_by_label("Name").fill("An")
    await page.context.set_offline(True)
    await say(page, "Later")
    await page.locator("agent-chat").evaluate(RESTYLE)
    for text in ("New heading", "New subheading", "New greeting", "Own A1", "Later"):
        await expect(page.get_by_text(text, exact=True)).to_be_visible()
    await expect(page.get_by_role("dialog").get_by_label("Name")).to_have_value("An")

    await page.locator("agent-chat").evaluate("(chat) => (chat.hidden = true)")
    await expect(page.locator(".launcher")).to_be_hidden()


async def test_stop_spares_the_message_behind_the_answer(visit, page):
    async def agent(turn):
        yield "One" if turn.text == "Hi" else "Answered."
        if turn.text == "Hi":
            await asyncio.Event().wait()

    await visit(shop(agent))
    await say(page, "Hi")
    await expect(page.get_by_text("One", exact=True)).to_be_visible()
    async with page.expect_response("**/agent/chat?*"):
        await say(page, "Next")
    await button(page, "Stop").click()
    await expect(button(page, "Regenerate")).to_be_visible()
    said = ["Hi! How can we help?", "Hi", "One", "Next", "Answered."]
    await expect(page.locator(".bubble")).to_have_text(said)
