"""`<agent-chat>` in Chromium, with other writers, hasty hands and a bad network."""

from datetime import timedelta

from playwright.async_api import expect

from channels_core import Bounds
from channels_core.testing import serve
from tests.helpers import Recorder, until
from tests.postgres import free_port
from tests.surfaces.browser import button, nginx, say, site_of
from tests.surfaces.support import Halting, shop


async def refunds(turn):
    for id in turn.text.split():
        await turn.call_tool("refund", order_id=id)


def cards(page):
    return page.locator(".approval")


async def test_a_double_click_approves_one_card_and_each_keeps_its_own_state(visit, page):
    await page.set_viewport_size({"width": 400, "height": 480})
    site = await visit(bot := shop(refunds))
    await say(page, "A1 B2")
    await expect(cards(page)).to_have_count(2)
    place = await button(cards(page).first, "Approve").bounding_box()
    await page.mouse.move(place["x"] + 20, place["y"] + 20)
    await page.mouse.down()
    await page.mouse.up()
    await expect(page.get_by_text("Order A1: refunded")).to_be_attached()
    # However the page has moved, the second click of two must do nothing.
    await button(cards(page).last, "Approve").dispatch_event("click", {"detail": 2})

    await say(page, "C3 D4 E5")
    await button(cards(page).nth(2), "Reject").click()
    await expect(cards(page).nth(2)).to_contain_text("Rejected")
    by_order = {each.arguments["order_id"]: each.id for each in await bot.proposals.open()}
    assert bot.ran == [("refund", "ana")]
    await bot.proposals.approve(by_order["D4"])
    await say(page, "E5")
    states = [
        "Approval Refund A1? Approved",
        "Needs approval Refund B2? Reject Approve",
        "Approval Refund C3? Rejected",
        "Decided by staff Refund D4? Approved",
        "Approval Refund E5? Replaced",
        "Needs approval Refund E5? Reject Approve",
    ]
    await expect(cards(page)).to_have_text(states, use_inner_text=True)
    await page.reload()
    await expect(cards(page)).to_have_text(states, use_inner_text=True)
    site.advance(timedelta(days=2))
    await page.reload()
    await expect(cards(page).nth(1)).to_contain_text("Expired")


async def test_staff_and_other_tabs_appear_at_once_however_many_tabs_there_are(visit, page):
    conversations = []

    async def agent(turn):
        conversations.append(turn.conversation)
        await turn.handoff()

    site = await visit(bot := shop(agent))
    for _ in range(6):  # A browser has six connections to a host.
        other = await page.context.new_page()
        await other.goto(site.url)
    await say(other, "A person, please")
    await expect(page.locator(".user .bubble")).to_have_text("A person, please")
    await expect(page.get_by_role("status")).to_have_text("A person will answer you here.")

    await bot.send(conversations[0], "Hello, **Ana**.", staff=True)
    for tab in (page, other):
        await expect(tab.locator(".staff")).to_have_text("Staff Hello, Ana.", use_inner_text=True)
    await bot.conversations.resume(conversations[0])
    await expect(page.get_by_role("status")).to_be_empty()


async def test_an_answer_resumes_after_a_restart_behind_nginx(page, tmp_path):
    agent, port, statuses = Halting(), free_port(), []
    page.on("response", lambda response: statuses.append((response.status, response.url)))

    def server():
        database, bounds = f"sqlite:///{tmp_path}/bot.db", Bounds(drain_seconds=0.01)
        return serve(site_of(shop(agent, channels=[], database=database, bounds=bounds)), port=port)

    async with nginx(f"http://127.0.0.1:{port}", tmp_path) as proxy:
        async with server():
            await page.goto(proxy)
            await say(page, "Hi")
            await expect(page.get_by_text("One", exact=True)).to_be_visible()
        await until(lambda: any(code == 502 and "/stream" in url for code, url in statuses))
        await expect(page.get_by_role("status")).to_have_text("Reconnecting…")
        async with server():
            await expect(page.get_by_role("status")).to_be_empty()
            agent.go.set()
            await expect(button(page, "Regenerate")).to_be_visible()
            await expect(page.locator(".bubble").last).to_have_text("One two")
            await expect(page.locator(".bubble")).to_have_count(3)


async def test_a_lost_answer_to_a_message_or_an_approval_repeats_nothing(visit, page):
    async def lose(route):
        await route.fetch()
        await route.abort()

    site = await visit(bot := shop(refunds))
    await page.route("**/agent/chat?*", lose, times=2)
    await page.route("**/agent/proposals/*", lose, times=1)
    await say(page, "A1")
    await button(page, "Approve").click()
    await expect(cards(page)).to_contain_text("Approved")
    await say(page, "B2")  # It is posted after every retry of the others.
    await expect(cards(page)).to_have_count(2)
    await site.settle()
    said = ["Hi! How can we help?", "A1", "Order A1: refunded", "B2"]
    await expect(page.locator(".bubble")).to_have_text(said)
    assert bot.ran == [("refund", "ana")]


async def test_what_is_sent_or_approved_offline_goes_once_when_it_can(visit, page):
    await visit(bot := shop(refunds))
    await say(page, "A1")
    await expect(cards(page)).to_be_visible()
    await page.context.set_offline(True)
    await button(page, "Approve").click()
    await say(page, "B2")
    await expect(page.get_by_text("Waiting for a connection…")).to_have_count(2)
    await expect(button(page, "Approve")).to_be_visible()
    await page.context.set_offline(False)
    await expect(cards(page)).to_contain_text(["Approved", "Refund B2?"])
    assert bot.ran == [("refund", "ana")]


async def test_nothing_typed_is_lost_to_an_outage_a_reload_or_a_refusal(visit, page):
    await visit(shop(agent := Recorder(), bounds=Bounds(turns_per_hour=2)))
    await say(page, "First")
    await expect(page.get_by_text("You said First")).to_be_visible()
    await page.route("**/agent/{chat?*,threads/**}", lambda route: route.fulfill(status=503))
    await say(page, "Second")
    await page.keyboard.type("Third")
    await page.reload()
    await expect(page.get_by_role("status")).to_have_text("Reconnecting…")
    await expect(page.locator(".bubble")).to_have_text(["Second"])
    await expect(page.get_by_role("textbox")).to_have_value("Third")

    await page.unroute_all()
    await expect(page.get_by_text("You said Second")).to_be_visible()
    await button(page, "Send").click()
    await expect(page.locator(".user").last).to_contain_text("ThirdNot sent. Too many messages.")
    await page.reload()
    await button(page, "Try again").click()
    await button(page, "Remove").click()
    await expect(page.locator(".user .bubble")).to_have_text(["First", "Second"])
    assert agent.texts == ["First", "Second"]
