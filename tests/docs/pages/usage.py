from decimal import Decimal

from channels_core import Actor
from channels_core.testing import ScriptedModel, simulate
from tests.agents.providers import Anthropic, Reply, serving
from tests.docs.support import on_phones


async def check(page, monkeypatch):
    monkeypatch.setenv("AGENT_CHANNELS_KEY", "a long and random string")
    code = await page.run()
    async with serving(Anthropic(), monkeypatch) as provider, simulate(code.bot):
        provider.script = [Reply("At nine.", tokens=(1000, 100, 400))]
        assert page.shows(await code.report())
        assert (1, 1, Decimal("0.00224")) in [row[1:] for row in await code.chart()]

    async with simulate(code.bot, agent=code.agent):
        assert await code.report() == "1 turn, 900 tokens read, $0.003"

    async with simulate(code.platform, agent=ScriptedModel("Hello.", cost=5)) as simulation:
        oak = await code.platform.tenants.put("oak")
        for text in "Hi", "Again":
            await simulation.settle(code.platform.runs.start(text, actor=Actor("a", tenant="oak")))
        (letter,) = await oak.dead_letters.list()
        assert "daily cap of $5" in letter.reason

    async with on_phones(code.bot, agent=ScriptedModel("Yes, until five.", cost=20)) as simulation:
        await simulation["telegram"].say("Are you open?")
        await simulation["telegram"].say("And tomorrow?")
    assert page.shows(simulation.transcript)
