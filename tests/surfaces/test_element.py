"""`<agent-chat>` in Chromium: what it draws, and where it can be put."""

import asyncio
import gzip
from datetime import date
from typing import Literal

from fastapi import FastAPI
from playwright.async_api import expect
from pydantic import BaseModel, Field

from channels_core import Bounds, Card, File, Form, Question, Text
from channels_core.catalog import BUILTINS
from channels_core.surfaces import anonymous_browser, chat_router
from channels_core.testing import serve
from scripts.gallery import SAMPLES
from tests.helpers import ANA, PNG, Recorder, echo
from tests.postgres import free_port
from tests.surfaces.browser import HTML, button, say, violations, with_page
from tests.surfaces.support import ORDER, Halting, OrderSummary, shop

MARKDOWN = f"""# Title

**Bold**, 2*3*4, {HTML} and https://example.com/a_(b). [Bad](javascript:alert(1))

- مرحبا بالعالم
- `code`

| | A very long heading indeed | Another long heading here | And one more of them |
|---|---|---|---|
| 1 | 2027-01-02 | 1,000,000,000.00 | 2,000,000,000.00 |
"""
OVERFLOWS = "(scroller) => scroller.scrollWidth > scroller.clientWidth"
OWN = """document.querySelector("agent-chat").register("OrderSummary", ({ id }) => {
  if (id === "bad") throw new Error("It can't be drawn.");
  return `Own ${id}`;
});"""


async def test_it_draws_everything_on_a_small_screen_with_no_violation(visit, page):
    async def agent(turn):
        for sample in SAMPLES.values():
            await turn.emit_ui(sample)
        await turn.call_tool("refund", order_id=f"a&b *c* {HTML}")
        await turn.ask(Question("Which?", "choices", ("Red", HTML)))
        return MARKDOWN

    assert {type(each) for each in SAMPLES.values()} == set(BUILTINS)
    await page.set_viewport_size({"width": 320, "height": 640})
    site = await visit(shop(agent))
    await say(page, f"*Hi* {HTML}")

    await expect(page.locator(".approval .words")).to_have_text(f"Refund a&b *c* {HTML}?")
    await expect(page.locator(".user .bubble")).to_have_text(f"*Hi* {HTML}")
    await expect(page.locator(".view")).to_have_count(len(SAMPLES))
    prose = page.locator(".assistant .bubble", has_text="Title")
    await expect(prose.locator("b")).to_have_text("Bold")
    await expect(prose).to_contain_text("2*3*4")
    await expect(prose.get_by_role("link")).to_have_text(["https://example.com/a_(b)"])
    await expect(prose.locator("li").first).to_have_css("direction", "rtl")
    assert await page.locator("img").count() == 0
    assert not await page.locator(".scroller").evaluate(OVERFLOWS)
    # axe-core judges the contrast only of what is in view.
    await page.locator("agent-chat").evaluate("e => e.style = 'height: auto; max-height: none'")
    assert await violations(page) == []
    await page.emulate_media(color_scheme="dark")
    assert await violations(page) == []

    await page.goto(f"{site.url}/?dir=rtl&attributes=launcher open")
    await expect(page.locator(".approval")).to_be_in_viewport()
    assert not await page.locator(".scroller").evaluate(OVERFLOWS)
    assert await violations(page) == []


async def test_the_pages_components_are_drawn_in_trees_too_or_else_their_text(visit, page):
    async def agent(turn):
        for id in ("A1", "bad"):
            order = OrderSummary(**ORDER | {"id": id})
            await turn.emit_ui(Card(title="Box", children=[Text(text="Inside"), order]))

    await visit(shop(agent), script=OWN)
    await say(page, "Hi")
    await expect(page.get_by_text("Own A1")).to_be_visible()
    await expect(page.locator(".card")).to_have_count(1)
    await expect(page.locator(".bubble").last).to_have_text("Box Inside Order bad: shipped")


async def test_questions_are_answered_by_their_controls(visit, page):
    questions = [Question("Size?", choices=("S", "M")), Question("Hue?", "choices", ("A", "B, C"))]
    answers = []

    async def agent(turn):
        answers.append(turn.answer)
        return await turn.ask(questions.pop(0)) if questions else "Thanks."

    await visit(shop(agent))
    await say(page, "Hi")
    await button(page, "M").click()
    await page.get_by_label("A", exact=True).check()
    await page.get_by_label("B, C").check()
    await button(page.get_by_role("group", name="Hue?"), "Send").click()
    await expect(page.get_by_text("Thanks.")).to_be_visible()
    assert answers == [None, "M", ["A", "B, C"]]
    await expect(button(page, "S")).to_be_disabled()


class Booking(BaseModel):
    name: str = Field(min_length=3)
    people: int = Field(ge=1, description="Children too.")
    day: date
    room: Literal["Garden", "Hall"]
    extras: list[Literal["Cake", "Wine"]] = []
    quiet: bool = False
    note: str | None = None
    pets: bool | None = None
    smoking: bool | None = None


async def test_a_form_is_filled_in_whole_and_mended_where_the_model_refuses_it(visit, page):
    turns = []

    async def agent(turn):
        turns.append(turn)
        return "Booked." if turn.answer else await turn.ask(Form(Booking, "Let's **book**."))

    await visit(bot := shop(agent))
    await say(page, "Hi")
    form = page.get_by_role("form", name="Booking")
    await form.get_by_label("Name").fill("Al")
    await form.get_by_label("People").fill("2")
    await bot.send(turns[0].conversation, "We close at ten.")
    await expect(page.get_by_text("We close at ten.")).to_be_visible()
    await form.get_by_label("Day").fill("2031-03-04")
    await form.get_by_label("Room").select_option("Hall")
    await form.get_by_label("Wine").check()
    await form.get_by_label("Smoking").select_option("No")
    await button(form, "Send").click()

    await expect(form.get_by_label("Name")).to_have_attribute("aria-invalid", "true")
    await expect(form.get_by_label("Name")).to_have_value("Al")
    assert await violations(page) == []
    await form.get_by_label("Name").fill("Ana")
    await page.keyboard.press("Enter")
    await expect(page.get_by_text("Booked.")).to_be_visible()
    await expect(form).to_have_count(0)
    booked = Booking(
        name="Ana", people=2, day=date(2031, 3, 4), room="Hall", extras=["Wine"], smoking=False
    )
    assert [turn.answer for turn in turns] == [None, booked]


async def test_files_go_both_ways_and_are_downloads_after_a_reload(visit, page):
    turns = []

    async def agent(turn):
        turns.append(turn)
        await turn.send_file(File(b"<script>", "fatura ç.html"))

    await visit(bot := shop(agent, bounds=Bounds(media_bytes=2**20)))
    picker = page.locator("input[type=file]")
    await picker.set_input_files({"name": "big", "mimeType": "", "buffer": bytes(2**20 + 1)})
    await expect(page.get_by_role("alert")).to_contain_text("of 1 MB in all")
    await picker.set_input_files({"name": PNG.name, "mimeType": "image/png", "buffer": PNG.data})
    await button(page, "Send").click()
    await expect(button(page, "Download fatura ç.html 1 kB")).to_be_visible()
    await bot.send(turns[0].conversation, File(b"Terms", "terms.txt", caption="Ours"), staff=True)
    await expect(button(page.locator(".staff"), "Download terms.txt 1 kB")).to_be_visible()
    assert [(each.name, each.data) for each in turns[0].attachments] == [(PNG.name, PNG.data)]

    await page.reload()
    files = {PNG.name: PNG.data, "fatura ç.html": b"<script>", "terms.txt": b"Terms"}
    for name, data in files.items():
        async with page.expect_download() as started:
            await button(page, f"Download {name} 1 kB").click()
        saved = await started.value
        assert (saved.suggested_filename, (await saved.path()).read_bytes()) == (name, data)
    pixel = "(canvas) => [...canvas.getContext('2d').getImageData(280, 180, 1, 1).data]"
    assert await page.locator("canvas").evaluate(pixel) == [255, 0, 0, 255]
    assert await violations(page) == []


async def test_an_answer_is_stopped_and_regenerated(visit, page):
    await visit(shop(agent := Halting()))
    await say(page, "Hi")
    await expect(page.get_by_text("One", exact=True)).to_be_visible()
    await button(page, "Stop").click()
    await expect(button(page, "Regenerate")).to_be_visible()
    await expect(page.locator(".bubble")).to_have_text(["Hi! How can we help?", "Hi", "One"])
    agent.go.set()
    await button(page, "Regenerate").click()
    await expect(page.locator(".bubble")).to_have_text(["Hi! How can we help?", "Hi", "One two"])


async def test_a_reader_who_scrolls_up_stays_there_and_gets_earlier_pages(visit, page):
    pieces = asyncio.Queue()

    async def agent(turn):
        yield "Said."
        while turn.text == "Go" and (piece := await pieces.get()):
            yield piece

    site = await visit(bot := shop(agent))
    for number in range(30):
        await bot.runs.start(f"Number {number}", actor=ANA, thread="main")
    await site.settle()
    await page.reload()
    await say(page, "Go")
    pieces.put_nowait("\n\nFirst" * 20)
    await expect(page.get_by_text("First").last).to_be_in_viewport()
    await expect(page.get_by_text("Number 4", exact=True)).to_have_count(0)

    scroller = page.locator(".scroller")
    top = await scroller.evaluate("e => e.scrollTop -= 30")
    pieces.put_nowait("\n\nMore" * 20 + "\n\nEnd")
    pieces.put_nowait("")
    await expect(button(page, "Regenerate")).to_be_attached()
    assert await scroller.evaluate("e => e.scrollTop") == top

    await scroller.evaluate("e => e.scrollTop = 0")
    await expect(page.get_by_text("Number 0", exact=True)).to_be_attached()
    await expect(page.get_by_text("Number 5", exact=True)).to_be_in_viewport()
    await button(page, "Go to the latest message").click()
    await page.get_by_role("textbox").fill("Many\nlines\n" * 3)
    await page.keyboard.type("and more")
    await expect(button(page, "Regenerate")).to_be_in_viewport()


async def test_the_launcher_works_on_another_site_by_keyboard_and_in_portuguese(run, page):
    bot, app, port = shop(agent := Recorder(), language="pt"), FastAPI(), free_port()
    origin = f"http://shop.test:{port}"
    app.include_router(bot.router)
    app.include_router(chat_router(bot, actor=anonymous_browser, origins=[origin]))
    site = await run(bot, app=app)
    script = "for (const type of ['submit', 'keydown']) addEventListener(type, (e) => seen.push(e))"
    host = with_page(FastAPI(), bot=site.url, script=f"window.seen = []; {script}")
    launcher = button(page, "Abrir o chat")

    async with serve(host, port=port):
        await page.goto(f"{origin}/?attributes=launcher")
        await launcher.press("Enter")
        await expect(page.get_by_role("textbox", name="Mensagem")).to_be_focused()
        await page.keyboard.type("Oi\n")
        await expect(page.get_by_text("You said Oi")).to_be_visible()
        # An answer that ends after the chat was closed would count as unread.
        await expect(button(page, "Gerar de novo")).to_be_visible()
        await page.keyboard.press("Escape")
        await expect(launcher).to_be_focused()
        assert await page.evaluate("seen.length") == 0

        await page.reload()
        await bot.send(agent.turns[0].conversation, "Novidade")
        await button(page, "Abrir o chat. Novas mensagens").click()
        await expect(page.get_by_text("You said Oi")).to_be_visible()
    assert await page.context.cookies() == []


async def test_all_that_it_loads_is_under_30_kb_gzipped(visit, page):
    loaded = []
    page.on("response", lambda response: loaded.append(response))
    await visit(shop(echo))
    await expect(page.get_by_text("How can we help?")).to_be_visible()
    ours = [e for e in loaded if "/agent/" in e.url and e.url.endswith((".js", ".css"))]
    assert {each.headers["content-encoding"] for each in ours} == {"gzip"}
    assert sum([len(gzip.compress(await each.body())) for each in ours]) < 30_000
