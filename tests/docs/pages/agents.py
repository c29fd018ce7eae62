from channels_core.agents import VercelAgent
from tests.agents.providers import Google, Reply, error, serving
from tests.docs.support import on_phones


async def check(page, monkeypatch):
    code = await page.run("async def agent")
    async with on_phones(code.bot) as simulation:
        await simulation["telegram"].say("My orders?")
    assert page.shows(simulation.transcript)

    # The next block starts the bot outside a simulation, where a channel would need an account.
    code.bot.runtime.configure(channels={})
    await page.run("bot.ask")
    assert code.answer.components == []

    await page.run("with_deps")
    seen = []

    @code.with_deps.instructions
    def note_the_deps(context):
        seen.append(context.deps)

    async with code.bot:
        await code.bot.ask("Hello", actor=code.Actor("ana"))
    assert seen == ["ana"]

    await page.run()
    assert isinstance(code.bot.runtime.config.agent, VercelAgent)

    async with serving(Google(), monkeypatch) as api, on_phones(code.careful) as simulation:
        api.script = [error(529), Reply("Take 90% off.")]
        await simulation["telegram"].say("Any deals?")
    assert page.shows(simulation.transcript)
    assert api.requests[1]["generationConfig"]["maxOutputTokens"] == 800
