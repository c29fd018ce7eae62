from channels_core import Actor
from channels_core.agents import A2aAgent
from channels_core.testing import simulate
from tests.agents.travel import travel_agent
from tests.docs.support import on_phones
from tests.helpers import Recorder
from tests.surfaces.clients import a2a_client, a2a_task, a2a_texts


async def check(page):
    code = await page.run()
    code.partners["token"] = Actor("partner")
    async with (
        simulate(code.bot, app=code.app, agent=Recorder()) as site,
        a2a_client(site, headers={"authorization": "Bearer token"}) as client,
    ):
        assert a2a_texts(*(await a2a_task(client, "Hi")).artifacts) == ["You said Hi"]

    async with travel_agent() as remote:
        code.travel.runtime.configure(agent=A2aAgent(remote.url))
        async with on_phones(code.travel) as simulation:
            await simulation["telegram"].say("Book")
            await simulation["telegram"].say("Lisbon")
    assert page.shows(simulation.transcript)
