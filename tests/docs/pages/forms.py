from channels_core.testing import simulate


async def check(page):
    code = await page.run("class Visit")
    async with simulate(code.bot) as simulation:
        phone = simulation["telegram"]
        for message in ("Hello", "12", "2"):
            await phone.say(message)
        await phone.tap("Garden")
        await phone.say("skip")
        assert page.shows(simulation.transcript)
    assert list(code.form.sheet.fields[0].choices) == ["Monday 9:00", "Monday 14:30"]
