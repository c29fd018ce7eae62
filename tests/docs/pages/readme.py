import asyncio
import sys
from pathlib import Path

from channels_core.cli import scaffold
from channels_core.testing import ScriptedModel, simulate, use_tool


async def check(page, monkeypatch, replay):
    code = await page.run("app = FastAPI()")
    script = (use_tool("my_orders"), "Here they are.", use_tool("refund", order_id="A-1001"))
    async with simulate(code.bot, app=code.app, agent=ScriptedModel(*script * 2)) as simulation:
        for phone in simulation["telegram"], simulation["whatsapp"]:
            (table,) = await phone.say("My orders?")
            assert (table.file.data[:4], table.text) == (b"\x89PNG", "Here they are.")
            (card,) = await phone.say("Refund it")
            assert card.text == "Refund order A-1001?"
            (outcome,) = await phone.tap("Approve")
            assert outcome.text == "Order A-1001 is refunded."

    scaffold.write(Path())
    monkeypatch.setitem(sys.modules, "app", code)
    await page.run()
    await asyncio.to_thread(code.test_orders_arrive_as_a_picture, replay)
