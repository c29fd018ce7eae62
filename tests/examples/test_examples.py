import os
import subprocess
import sys
from pathlib import Path

import pytest

from channels_core.testing import ScriptedModel, use_tool
from examples import existing_app, per_channel, shop, table_pictures, test_replay
from tests.helpers import texts

PNG_START = b"\x89PNG"


@pytest.fixture(autouse=True)
def fresh_orders():
    shop.orders.clear()


def statuses():
    return [order.status for orders in shop.orders.values() for order in orders]


@pytest.mark.parametrize("channel", ["telegram", "evolution"])
async def test_the_shop_refunds_once_across_a_restart(run, channel):
    simulation = await run(shop.bot, agent=shop.clerk)
    phone = simulation[channel]
    (question,) = await phone.say("Refund A-1001")
    assert question.text.startswith("Refund order A-1001?")
    assert statuses() == ["delivered", "shipped", "packing"]
    await simulation.restart()
    (answer,) = await (phone.tap("Approve") if channel == "telegram" else phone.say("yes"))
    assert answer.text.replace("*", "") == "Done. $49.00 is on its way back to you."
    assert statuses() == ["refunded", "shipped", "packing"]
    assert texts(await phone.say("Refund A-1001")) == ["Order A-1001 is already refunded."]


async def test_a_model_can_drive_the_shop(run):
    model = ScriptedModel(use_tool("order_status", order_id="A-1002"), "Anything else?")
    (sent,) = await (await run(shop.bot, agent=model))["telegram"].say("My grinder?")
    assert sent.text == "Order A-1002: shipped\nBurr grinder, $129.00\n\nAnything else?"


def test_the_demo_plays_saves_and_exits_with_no_terminal(tmp_path):
    env = {**os.environ, "PYTHONPATH": str(Path(shop.__file__).parent.parent), "MODEL": ""}
    command = [sys.executable, "-m", "examples.demo"]
    ran = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True, timeout=90)
    assert (ran.returncode, ran.stderr) == (0, "")
    assert ran.stdout.startswith("No model is set")
    assert "Ana: In pain, wants a visit today" in ran.stdout
    for name in ("telegram", "whatsapp", "evolution"):
        assert f"{name} < Done." in ran.stdout
        assert (tmp_path / f"demo-output/{name}-Your-orders.png").read_bytes()[:4] == PNG_START


async def test_routes_in_an_existing_app(run):
    simulation = await run(existing_app.bot, app=existing_app.app)
    assert simulation["telegram"].url.endswith("/bot/webhooks/telegram")
    assert texts(await simulation["telegram"].say("Kettle?")) == ["We have 4."]
    async with simulation.http.get(f"{simulation.url}/stock") as response:
        assert await response.json() == {"kettle": 4, "grinder": 0}


async def test_a_renderer_for_one_channel(run):
    simulation = await run(per_channel.bot)
    (whatsapp,) = await simulation["whatsapp"].say("Where is it?")
    (telegram,) = await simulation["telegram"].say("Where is it?")
    assert whatsapp.text == "🚚 *P-77* arrives on Friday"
    assert whatsapp.link.value == "https://example.com/P-77"
    assert (telegram.text, telegram.link) == ("Parcel P-77 arrives on Friday. Track it", None)


async def test_a_table_as_a_picture(run):
    (sent,) = await (await run(table_pictures.bot))["whatsapp"].say("Next trains?")
    assert sent.file.data[:4] == PNG_START


@pytest.mark.parametrize("name", [name for name in vars(test_replay) if name.startswith("test_")])
def test_replaying_fixtures(replay, name):
    getattr(test_replay, name)(replay)
