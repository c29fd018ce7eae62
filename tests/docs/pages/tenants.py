from channels_core.testing import ScriptedModel, simulate, use_tool


async def check(page, monkeypatch):
    monkeypatch.setenv("AGENT_CHANNELS_KEY", "a long and random string")
    code = await page.run()
    await code.test_the_shop_writes_from_its_own_account()
    model = ScriptedModel(use_tool("opening_hours"), "Oak & Co is open from 9 to 5.")
    async with simulate(code.bot, agent=model) as simulation:
        await code.sign_up("4242:made-up", "made-up-secret")
        phone = simulation["shop42/telegram"]
        assert phone.url.endswith("/webhooks/shop42/telegram")
        await phone.say("When do you open?")
        assert page.shows(simulation.transcript)
    assert "9 to 5" in model.read[-1]
