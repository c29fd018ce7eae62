import os

import pytest
from playwright.async_api import expect

from channels_core import Option, Template
from channels_core.cli.playground.options import Options
from channels_core.cli.playground.server import playground
from channels_core.testing import serve
from channels_whatsapp import WhatsApp
from scripts.screenshot import open_page

FORMS = """
from datetime import date
from typing import Literal

from pydantic import BaseModel

from channels_core import Form, Option, Template

class Order(BaseModel):
    day: date
    size: Literal["Small", "Large"]
    extras: list[Literal["Tea", "Jam"]] = []

@bot.before_turn
async def order(turn):
    if turn.answer:
        return f"Got {turn.answer}"
    if turn.text == "remind":
        template = Template("r", "en", ["9:00"], text="At {{1}}?", buttons=[Option("OK", "ok:7")])
        await bot.send(turn.conversation, template)
    else:
        await turn.ask(Form(Order))
    return ""
"""


@pytest.fixture
async def whatsapp(app):
    app(FORMS)
    simulator = WhatsApp().simulator()
    token, secret, verify_token = simulator.secrets
    async with serve(simulator) as url:
        os.environ.update(
            WHATSAPP_API_URL=url,
            WHATSAPP_ACCESS_TOKEN=token,
            WHATSAPP_APP_SECRET=secret,
            WHATSAPP_VERIFY_TOKEN=verify_token,
            WHATSAPP_PHONE_NUMBER_ID=simulator.number,
        )
        yield simulator


async def test_templates_are_listed_with_their_state(whatsapp, command):
    assert (await command("templates")).out == "whatsapp has no templates.\n"
    whatsapp.approve(Template("hi", "en", ["x"], text="Hi {{1}}", buttons=[Option("OK")]), "paused")
    assert (await command("templates")).out == (
        "whatsapp  hi  en  paused  utility\n    Hi {{1}}\n    [OK]\n"
    )
    assert "has templates" in (await command("templates", "--channel", "telegram")).error


async def test_a_tenants_templates_and_forms_use_its_own_token(whatsapp, command, folder):
    os.environ["AGENT_CHANNELS_KEY"] = "k" * 40
    token = os.environ.pop("WHATSAPP_ACCESS_TOKEN")
    whatsapp.account = "777"
    (folder / "shop.env").write_text(f"WHATSAPP_ACCESS_TOKEN={token}\nWHATSAPP_PHONE_NUMBER_ID=777")
    assert (await command("tenants", "add", "shop", "--env", "shop.env")).status == 0
    whatsapp.approve(Template("theirs", "en"))

    assert "theirs" in (await command("templates", "--tenant", "shop")).out
    assert (await command("forms", "publish", "app:Order", "--tenant", "shop")).status == 0
    assert "WHATSAPP_ACCESS_TOKEN" in (await command("templates")).error


async def test_a_form_is_published_once(whatsapp, command):
    first, second = [await command("forms", "publish", "app:Order") for _ in range(2)]
    assert first.out == second.out
    assert first.out.startswith("whatsapp: order_")
    assert [each.method for each in whatsapp.requests].count("publish") == 1
    assert "pydantic model" in (await command("forms", "publish", "app:bot")).error
    assert "app:Booking" in (await command("forms", "publish", "Order")).error
    assert "Missing" in (await command("forms", "publish", "app:Missing")).error


async def test_the_playground_fills_in_a_flow_and_taps_a_template(app):
    app(FORMS)
    async with playground(Options("app:bot", port=0)) as url, open_page() as page:
        await page.goto(url)
        await page.get_by_label("Type on every phone").uncheck()
        screen = page.get_by_role("region", name="WhatsApp")
        box = screen.locator("textarea")
        await box.fill("order")
        await box.press("Enter")

        await screen.get_by_text("Fill in").click()
        await screen.get_by_role("button", name="Submit").click()
        await expect(page.locator("#toast")).to_contain_text("without 'day'", timeout=60_000)
        await screen.get_by_label("Day").fill("2027-03-31")
        await screen.get_by_label("Size").select_option("Large")
        await screen.get_by_label("Jam").check()
        await screen.get_by_role("button", name="Submit").click()
        await expect(screen).to_contain_text("size='Large' extras=['Jam']", timeout=60_000)

        await box.fill("remind")
        await box.press("Enter")
        await screen.get_by_role("button", name="OK", exact=True).click()
        await expect(screen).to_contain_text("Got ok:7", timeout=60_000)
