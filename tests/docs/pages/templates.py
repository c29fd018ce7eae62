from channels_core.testing import simulate


async def check(page):
    code = await page.run("reminder = ")
    async with simulate(code.bot) as simulation:
        await page.run("bot.send")
        await simulation.settle()
        await simulation["whatsapp"].tap("Confirm")
        assert page.shows(simulation.transcript)
