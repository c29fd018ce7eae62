from channels_core import Actor
from channels_core.testing import simulate
from tests.helpers import Recorder
from tests.surfaces.support import Client, mcp_client, run_input, said


async def check(page):
    code = await page.run()
    code.sessions["token"] = Actor("ana")
    signed_in = {"authorization": "Bearer token"}

    @code.bot.tool
    async def stock() -> str:
        return "Four"

    agent = Recorder()
    async with simulate(code.bot, app=code.app, agent=agent) as simulation:
        client = Client(simulation, user=None)
        assert said(await client.chat("Hi")) == "You said Hi"
        for path in ("/ag-ui", "/mcp"):
            status, _ = await client.json("POST", path, json=run_input("Hi"))
            assert status == 401
        events = await client.frames("POST", "/ag-ui", json=run_input("Hi"), headers=signed_in)
        assert said(events) == "You said Hi"
        async with mcp_client(simulation, headers=signed_in) as mcp:
            assert (await mcp.call_tool("stock")).content[0].text == "Four"
    assert [turn.actor.id.partition(":")[0] for turn in agent.turns] == ["browser", "ana"]
