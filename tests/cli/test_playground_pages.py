import asyncio
import sys

import aiohttp
from playwright.async_api import expect

from channels_core.cli.playground.options import Options
from channels_core.cli.playground.server import playground
from channels_core.testing import simulate
from scripts.screenshot import open_page
from tests.cli.test_playground import Handset
from tests.helpers import texts

TRUTHS = """
from channels_core import Question

bot.runtime.config.channels["telegram"].streaming = True
bot.runtime.config.channels["telegram"].rich = True

@bot.tool
async def look_up(id: int) -> dict:
    "Look something up."
    return {"id": 1234567890123456789 // id * id}

@bot.before_turn
async def truths(turn):
    if turn.text.isdigit():
        await turn.call_tool("look_up", id=int(turn.text))
    if turn.text == "eight":
        await turn.ask(Question("Which?", choices=tuple(f"Tree {n}" for n in "ABCDEFGH")))
    if turn.text == "table":
        return "# Trees\\n\\n| Name | Age |\\n|---|---|\\n| Ash | 12 |"
    if turn.text == "mixed":
        return "# Both\\n\\nمرحبا بالعالم وبكل من فيه\\nhello!"
    if turn.text == "slow":
        turn.write("Half an answer")
    if turn.text == "person":
        await turn.handoff("They asked for one")
"""
ENDS_ON_THE_RIGHT = """paragraph => {
    const text = [...paragraph.childNodes].findLast(each => each.length);
    const range = new Range();
    const left = back => {
        range.setStart(text, text.length - back);
        range.setEnd(text, text.length - back + 1);
        return range.getBoundingClientRect().left;
    };
    return left(1) > left(2);
}"""


async def test_the_page_shows_what_was_sent_and_what_ran(app, folder):
    app(TRUTHS)
    async with playground(Options("app:bot", port=0)) as url, open_page() as page:
        await page.goto(url)
        await page.get_by_label("Type on every phone").uncheck()
        telegram, panel = Handset(page, "Telegram"), page.get_by_role("complementary")
        step = panel.locator(".step").last

        await telegram.type("1")
        await expect(step).to_contain_text('"id": 1234567890123456789')
        await telegram.type("0")
        await expect(panel.get_by_text("1234567890123456789 // id")).to_be_attached()

        await telegram.type("refund")
        await telegram.screen.get_by_role("button", name="Reject").click()
        await expect(step).to_contain_text('refund(order="A-1")rejectedIt didn\'t run.')
        await telegram.type("refund")
        await telegram.screen.get_by_role("button", name="Approve").click()
        await expect(step).to_contain_text("approved, doneRefunded A-1.")

        letter = {"name": "letter.txt", "mimeType": "text/plain", "buffer": b"Dear"}
        await telegram.screen.locator("[type=file]").set_input_files(letter)
        await telegram.type("See https://example.com/a.\nשלום!")
        await expect(panel.get_by_role("link", name="letter.txt")).to_be_visible()
        link = telegram.received.get_by_role("link")
        await expect(link).to_have_attribute("href", "https://example.com/a")

        await telegram.type("table")
        await expect(telegram.received.get_by_role("heading")).to_have_text("Trees")
        await expect(telegram.received.get_by_role("cell")).to_have_text(["Ash", "12"])

        await telegram.type("mixed")
        mixed = telegram.received.get_by_text("hello!")
        assert await mixed.evaluate(ENDS_ON_THE_RIGHT)

        await telegram.type("eight")
        await expect(telegram.screen.locator(".row")).to_have_count(8)

        await telegram.type("slow")
        await expect(telegram.screen.locator(".draft")).to_contain_text("Half an answer")

        # Starting over doesn't wait for that turn, and what is typed meanwhile stays.
        await telegram.screen.get_by_role("textbox").fill("Unsent")
        await page.get_by_role("button", name="Start over").click()
        await expect(telegram.received).to_have_count(0)
        await expect(telegram.screen.get_by_role("textbox")).to_have_value("Unsent")

        await telegram.type("person")
        await expect(telegram.screen.get_by_role("status")).to_contain_text("They asked for one")

        await page.get_by_role("tab", name="Web chat").click()
        await page.locator("agent-chat").get_by_role("textbox").fill("1")
        await page.keyboard.press("Enter")
        await expect(page.locator("agent-chat").get_by_text("You said 1").first).to_be_visible()
        await expect(panel.get_by_role("listitem").last).to_contain_text("look_up(id=1)")
        await page.get_by_role("button", name="Save as fixture").click()
        await expect(page.get_by_text("It ends where the desk or the web chat")).to_be_visible()


async def test_open_pages_hold_none_of_a_browsers_six_connections(app):
    async with playground(Options("app:bot", port=0)) as url, aiohttp.ClientSession(url) as http:
        first = await (await http.get("/events")).json()
        asked = {"run": first["run"], "seen": first["seen"]}
        assert await (await http.get("/events", params=asked)).json() == {**asked, "events": []}


async def test_a_module_that_exits_gives_its_reason(app):
    app("raise SystemExit('Set SHOP_KEY first.')")
    async with playground(Options("app:bot", port=0)) as url, aiohttp.ClientSession(url) as http:
        (event,) = (await (await http.get("/events")).json())["events"]
    assert event["summary"] == "The module exited as it was imported: Set SHOP_KEY first."


async def test_what_is_sent_while_starting_over_is_taken(app):
    async with playground(Options("app:bot", port=0)) as url, aiohttp.ClientSession(url) as http:
        said = {"channel": "telegram", "text": "hi"}
        answers = await asyncio.gather(http.post("/reset"), http.post("/say", data=said))
    assert [each.status for each in answers] == [200, 200]


async def test_three_phones_leave_the_desk_in_full_view(app):
    app(
        "from channels_slack import Slack\n"
        "bot = Bot(agent, channels=[Telegram(), WhatsApp(), Slack()])"
    )
    async with playground(Options("app:bot", port=0)) as url, open_page() as page:
        await page.goto(url)
        await expect(page.locator(".phone")).to_have_count(3)
        for width in (1400, 1500, 1750):
            await page.set_viewport_size({"width": width, "height": 860})
            await expect(page.locator("iframe")).to_be_in_viewport(ratio=0.99)


STAFFED = """
@bot.action(confirm="Give a credit?", ask="telegram:15550100002")
async def credit() -> str:
    "Give store credit."
    return "You have a credit."

@bot.before_turn
async def staffed(turn):
    if turn.text == "person":
        await turn.handoff("They asked for one")
    if turn.text == "credit":
        await turn.call_tool("credit")
"""


async def test_a_handoff_and_a_managers_approval_are_played_through(app):
    app(STAFFED)
    async with playground(Options("app:bot", port=0)) as url, open_page() as page:
        await page.goto(url)
        await page.get_by_label("Type on every phone").uncheck()
        customer, manager = Handset(page, "WhatsApp"), Handset(page, "Telegram +15550100002")
        desk, paused = page.frame_locator("iframe"), customer.screen.get_by_role("status")

        await customer.type("credit")
        await page.get_by_role("tab", name="Telegram +15550100002").click()
        await manager.screen.get_by_role("button", name="Approve").click()
        await customer.shows("You have a credit.")

        await customer.type("credit")
        await desk.get_by_role("link", name="Approvals").click()
        await desk.get_by_role("button", name="Reject").click()
        await customer.shows("wasn't approved")

        await customer.type("person")
        await expect(paused).to_contain_text("They asked for one")
        await desk.get_by_role("link", name="Inbox").click()
        await desk.get_by_role("link", name="They asked for one").click()
        await desk.get_by_role("button", name="Take over").click()
        await desk.get_by_role("textbox", name="Reply").fill("How can I help?")
        await page.keyboard.press("Enter")
        await customer.shows("How can I help?")
        await desk.get_by_role("button", name="Hand back to bot").click()
        await expect(paused).to_be_hidden()

        page.once("dialog", lambda dialog: dialog.accept("+1 555 010 0003"))
        await page.get_by_role("button", name="Add a person").last.click()
        await (third := Handset(page, "WhatsApp +15550100003")).type("hi")
        await third.shows("You said hi")
        await page.get_by_role("button", name="Save as fixture").click()
        await expect(page.get_by_text("It ends where the desk")).to_be_visible()

    async with simulate(sys.modules["app"].bot) as simulation:
        said = texts(await simulation.replay("fixtures"))
    assert said.count("You have a credit.") == 1


async def test_quick_replies_go_with_the_next_message_and_buttons_stay(app, folder):
    app("""
from channels_meta import Instagram, Messenger

bot = Bot(agent, channels=[Messenger(), Instagram()], burst_window=0)

@bot.action(confirm="Refund {order}?")
async def refund(order: str) -> str:
    "Refund an order."
    return f"Refunded {order}."
""")
    async with playground(Options("app:bot", port=0)) as url, open_page() as page:
        await page.goto(url)
        await Handset(page, "Messenger").type("refund")
        for name, left in (("Messenger", 1), ("Instagram", 0)):
            phone = Handset(page, name)
            await phone.screen.get_by_role("button", name="Approve").click()
            await phone.shows("Refunded A-1.")
            await expect(phone.screen.get_by_role("button", name="Approve")).to_have_count(left)


ON_SLACK = """
from channels_slack import Slack

async def slowly(turn):
    if turn.text == "refund":
        await turn.call_tool("refund")
        return
    yield "Half"
    while not Path("go").exists():
        await asyncio.sleep(0.01)
    yield " and whole."

bot = Bot(slowly, channels=[Slack()], burst_window=0)

@bot.action(confirm="Refund?", ask="slack:U0BOSS")
async def refund() -> str:
    "Refund an order."
    return "Refunded."
"""


async def test_on_slack_an_answer_grows_in_place_and_a_manager_has_a_phone(app, folder):
    app(ON_SLACK)
    async with playground(Options("app:bot", port=0)) as url, open_page() as page:
        await page.goto(url)
        slack = Handset(page, "Slack")
        await slack.type("go")
        await expect(slack.received).to_contain_text("Half", timeout=30_000)
        (folder / "go").touch()
        await slack.shows("Half and whole.")
        await expect(slack.received).to_have_count(1)

        await slack.type("refund")
        await page.get_by_role("tab", name="Slack U0BOSS").click()
        await slack.screen.get_by_role("button", name="Approve").click()
        await page.get_by_role("tab", name="Slack", exact=True).click()
        await slack.shows("Refunded.")


async def test_a_card_that_waits_for_its_manager_is_explained(app):
    app(STAFFED.replace("telegram:", "whatsapp:+"))
    async with playground(Options("app:bot", port=0)) as url, open_page() as page:
        await page.goto(url)
        await page.get_by_label("Type on every phone").uncheck()
        await Handset(page, "Telegram").type("credit")
        await page.get_by_role("tab", name="WhatsApp +15550100002").click()
        manager = Handset(page, "WhatsApp +15550100002")
        await expect(manager.screen).to_contain_text("waits until its decider writes")
        await manager.type("hi")
        await expect(manager.screen.get_by_role("button", name="Approve")).to_be_visible()
