from channels_core.testing import simulate
from tests.helpers import echo
from tests.surfaces.support import Client


async def check(page):
    code = await page.run()
    headers = {"origin": "https://shop.example.com", "accept-language": "pt-BR"}
    async with simulate(code.bot, app=code.app, agent=echo) as simulation:
        visitor = Client(simulation, user=None)
        async with visitor.request("GET", "/chat.js", headers=headers) as response:
            assert response.headers["access-control-allow-origin"] == headers["origin"]
            assert 'customElements.define("agent-chat"' in await response.text()
        _, settings = await visitor.json("GET", "/settings", headers=headers)
    assert settings["texts"]["send"] == "Enviar"
