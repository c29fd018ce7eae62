from types import SimpleNamespace

from channels_core.testing import USER, ScriptedModel, use_tool
from tests.docs.support import on_phones
from tests.helpers import OTHER, Recorder, texts


async def by_phone(phone):
    ana = SimpleNamespace(id="customer-7", name="Ana", roles=("gold",))
    return ana if phone.endswith(USER) else None


async def check(page):
    customers = SimpleNamespace(by_phone=by_phone)
    code = await page.run("def identify", customers=customers)
    agent = Recorder()
    async with on_phones(code.bot, agent=agent) as simulation:
        phone = simulation["whatsapp"]
        await phone.say("/hours")
        assert page.shows(simulation.transcript)
        await phone.say("Hello")
        await phone.say("Let me in", user=OTHER)
        assert page.shows("\n".join(simulation.log[-2:]))
        (turn,) = agent.turns
        assert turn.text == "Hello"
        assert (turn.actor.id, turn.actor.roles) == ("customer-7", ("gold",))

    await page.run()
    await each_person_reads_their_language(page, code.bot)


async def each_person_reads_their_language(page, bot):
    @bot.action(confirm="Jetzt zahlen?")
    async def pay() -> str:
        return "Bezahlt."

    async with on_phones(bot, agent=ScriptedModel(use_tool("pay"), RuntimeError())) as simulation:
        phone = simulation["telegram"]
        await phone.say("Zahlen", language="de")
        await phone.say("ja", language="de")
        assert page.shows(simulation.transcript)
        assert texts(await phone.say("Olá", language="pt")) == ["Oops. Please try again."]
