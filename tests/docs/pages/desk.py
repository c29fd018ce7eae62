from channels_core import Actor
from channels_core.testing import USER, simulate
from tests.desk.support import Client
from tests.helpers import echo, texts


async def check(page):
    code = await page.run()
    code.sessions["secret"] = bea = Actor("bea", "Bea")
    async with simulate(code.bot, app=code.app, agent=echo) as simulation:
        await simulation["telegram"].say("Hello")
        await code.bot.conversations.pause(f"telegram:{USER}", reason="A complaint")
        assert await Client(simulation).status("/news") == 401
        assert (await Client(simulation, cookie="session=secret").get("/news"))["waiting"] == 1
        sent = await simulation.settle(code.answer_the_longest_wait(bea))
    assert texts(sent) == ["Hello Ana, how can I help?"]
