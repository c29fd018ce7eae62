from channels_core.testing import ScriptedModel, simulate, use_tool


async def check(page):
    code = await page.run()
    script = (use_tool("my_orders"), "Here they are.", use_tool("refund", order_id="A-1001"))
    async with simulate(code.bot, app=code.app, agent=ScriptedModel(*script * 2)) as simulation:
        for phone in simulation["telegram"], simulation["whatsapp"]:
            simulation.log.clear()
            (table,) = await phone.say("My orders?")
            assert table.file.data[:4] == b"\x89PNG"
            await phone.say("Refund it")
            await phone.tap("Approve")
            assert page.shows(simulation.transcript.replace("telegram", "whatsapp"))
