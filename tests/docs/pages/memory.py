from datetime import UTC, datetime, timedelta

from channels_core.testing import USER, ScriptedModel, use_tool
from tests.docs.support import on_phones


async def check(page):
    code = await page.run()
    model = ScriptedModel(use_tool("remember_fact", topic="diet", fact="Is vegan"), "Ok", "Yes")
    async with on_phones(code.bot, agent=model) as simulation:
        simulation.advance(datetime(2040, 1, 3, 1, 30, tzinfo=UTC) - simulation.now)
        await simulation["telegram"].say("I am vegan")
        simulation.advance(timedelta(days=20))
        await simulation["telegram"].say("Can I come tomorrow at 2?")
        facts = await code.note_delivery(f"telegram:{USER}")
    first, *_, last = model.requests[-1]
    assert page.shows(first.parts[0].content.splitlines()[0])
    assert page.shows(last.parts[0].content)
    assert facts == {"delivery": "Wants parcels left at the door"}
