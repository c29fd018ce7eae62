from datetime import timedelta

from channels_core.testing import USER, ScriptedModel, use_tool
from tests.docs.support import on_phones
from tests.helpers import OTHER, texts

DAY = timedelta(days=1)


async def check(page):
    code = await page.run()
    tea = use_tool("remind_me", text="Time for tea.", minutes=5)
    model = ScriptedModel("Hello! Did your parcel come?", tea, "I will.")
    async with on_phones(code.bot, agent=model) as simulation:
        await code.follow_up(f"telegram:{USER}", simulation.now - 2 * DAY)
        await simulation.settle()
        assert page.shows(simulation.transcript)

        await simulation["telegram"].say("Remind me of tea in five minutes")
        for days in (2, 3):
            await code.remind(f"whatsapp:{USER}", "A1", simulation.now + days * DAY)
        assert texts(await simulation.advance(1.5 * DAY)) == ["Time for tea."]
        assert page.shows("\n".join(simulation.log[1:]))
        assert texts(await simulation.advance(DAY)) == ["[template reminder]"]

        await simulation["whatsapp"].say("/new")
        await code.order_shipped(f"+{USER}", "A1")
        await code.order_shipped(f"+{USER}", "A1")
        assert len(await simulation.settle()) == 1
        assert page.shows(simulation.log[-1])

        await code.remind(f"whatsapp:{USER}", "B2", simulation.now + DAY)
        await simulation.settle()
        assert page.shows(simulation.log[-1])

        await simulation["whatsapp"].say("STOP")
        assert page.shows("\n".join(simulation.log[-2:]))
        await code.on_unsubscribe_form("+15550100003")
        await code.spring_offer({USER: "Ana", OTHER: "Bia", "+15550100003": "Caio"})
        assert [each.chat for each in await simulation.settle()] == [OTHER]
