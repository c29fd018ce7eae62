from channels_core.testing import ScriptedModel, simulate, use_tool


async def check(page, monkeypatch):
    code = await page.run()
    await code.test_the_shop_writes_from_its_own_account(monkeypatch)
    model = ScriptedModel(use_tool("opening_hours"), "Oak & Co is open from 9 to 5.")
    async with simulate(code.bot, agent=model) as simulation:
        await code.sign_up("4242:made-up", "made-up-secret")
        phone = simulation["shop42/telegram"]
        assert phone.url.endswith("/webhooks/shop42/telegram")
        await phone.say("When do you open?")
        assert page.shows(simulation.transcript)
    assert "9 to 5" in model.read[-1]

    model = ScriptedModel(use_tool("opening_hours"), "Until 5.")
    async with simulate(code.bot, agent=model, app=code.app) as simulation:
        await code.sign_up("4242:made-up", "made-up-secret")
        url = f"{simulation.url}/shop42/agent/chat"
        async with simulation.http.post(url, json={"message": "When do you close?"}) as response:
            assert "Until 5." in await response.text()
    assert model.read[-1] == "9 to 5"
