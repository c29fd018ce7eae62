"""The commands that manage tenants, and those that take one."""

import json
import os

import pytest

from channels_core.testing import serve
from channels_telegram import Telegram
from channels_whatsapp import WhatsApp

SOURCE = """
from channels_core import Bot

async def agent(turn):
    shop = await bot.tenants.get(turn.actor.tenant)
    return f"Welcome to {shop.settings['name']}."

bot = Bot(agent, burst_window=0)
"""


@pytest.fixture
async def platform(app, folder, command):
    """Telegram, as the tenant oak has it."""
    app(source=SOURCE)
    platform = Telegram().simulator()
    async with serve(platform) as url:
        twin = platform.channel_at(url)
        os.environ.update(AGENT_CHANNELS_KEY="a long and random string", TELEGRAM_API_URL=url)
        (folder / "oak.env").write_text(
            f"TELEGRAM_BOT_TOKEN={twin.token}\nTELEGRAM_WEBHOOK_SECRET={twin.webhook_secret}\n"
        )
        added = await command("tenants", "add", "oak", "--env", "oak.env", "--setting", "name=Oak")
        assert added.out == "The tenant oak is stored, with telegram.\n"
        yield platform


async def test_a_tenant_is_listed_changed_and_removed(platform, command):
    await command("tenants", "add", "oak", "--setting", "city=Évora")
    listed = await command("tenants", "list")
    assert listed.out == 'oak\ttelegram\t{"name": "Oak", "city": "Évora"}\n'
    assert "another tenant" in (await command("tenants", "add", "elm", "--env", "oak.env")).error
    assert (await command("tenants", "rotate-key")).out.endswith(": 1.\n")

    assert (await command("tenants", "remove", "oak")).status == 0
    assert (await command("tenants", "list")).out == "There are no tenants.\n"
    assert (await command("doctor", "--tenant", "oak")).error == "There is no tenant 'oak'."


async def test_doctor_and_webhook_set_take_a_tenant(platform, command):
    assert "FAIL  telegram  No webhook is set." in (await command("doctor", "--tenant", "oak")).out
    ran = await command("webhook", "set", "https://bot.example.com", "--tenant", "oak")
    assert ran.out == "telegram: https://bot.example.com/webhooks/oak/telegram\n"
    assert (await command("doctor", "--tenant", "oak")).out.endswith("All is well.\n")


async def test_a_command_with_no_tenant_points_to_the_option(platform, command):
    assert "Tenants: 1. Only --tenant ID checks" in (await command("doctor")).out
    ran = await command("webhook", "set", "https://bot.example.com")
    assert ran.error == "The bot has no channels. Name a tenant with --tenant."


async def test_replay_takes_a_tenant_and_reaches_no_platform(platform, command, folder):
    (folder / "hello.jsonl").write_text(json.dumps(platform.message("hello")))
    ran = await command("replay", "hello.jsonl", "--tenant", "oak")
    assert ran.out.splitlines()[-1] == "telegram < Welcome to Oak."
    assert platform.sent == []


async def test_a_number_on_an_app_that_is_not_the_bots_gets_its_own_callback(
    platform, command, folder
):
    meta = WhatsApp().simulator()
    token, secret, verify_token = meta.secrets
    async with serve(meta) as url:
        os.environ.update(
            WHATSAPP_API_URL=url, WHATSAPP_APP_SECRET=secret, WHATSAPP_VERIFY_TOKEN=verify_token
        )
        (folder / "elm.env").write_text(
            f"WHATSAPP_ACCESS_TOKEN={token}\nWHATSAPP_PHONE_NUMBER_ID={meta.number}\n"
        )
        await command("tenants", "add", "elm", "--env", "elm.env")
        await command("webhook", "set", "https://bot.example.com", "--tenant", "elm")
        async with (neighbour := meta.channel_at(url)).connect():
            await neighbour.register_webhook("https://bot.example.com/webhooks/ash/whatsapp")
        ran = await command("doctor", "--tenant", "elm")
    assert "Updates go to https://bot.example.com/webhooks/elm/whatsapp." in ran.out


async def test_a_tenants_file_cannot_quote_the_operators_environment(platform, command, folder):
    os.environ["OPERATORS"] = "5:secret"
    (folder / "elm.env").write_text("TELEGRAM_BOT_TOKEN=${OPERATORS}\nTELEGRAM_WEBHOOK_SECRET=s\n")
    assert (
        "TELEGRAM_BOT_TOKEN" in (await command("tenants", "add", "elm", "--env", "elm.env")).error
    )
