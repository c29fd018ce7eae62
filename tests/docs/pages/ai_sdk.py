from channels_core import Actor
from channels_core.surfaces import anonymous_browser
from channels_core.testing import ScriptedModel, simulate, use_tool
from tests.surfaces.clients import texts_in, use_chat


async def check(page):
    code = await page.run()
    code.app.dependency_overrides[anonymous_browser] = lambda: Actor("ana")  # Node keeps no cookie.
    model = ScriptedModel(*[use_tool("refund", order_id="A1")] * 2)
    async with simulate(code.bot, app=code.app, agent=model) as site, use_chat(site) as chat:
        card, words = await chat.say("Refund A1")
        assert (card["type"], card["state"]) == ("tool-refund", "approval-requested")
        assert texts_in(await chat.decide(card, True)) == [words["text"], "Order A1 is refunded."]
        await chat.say("Refund A1")
        assert texts_in(await chat.say("yes")) == ["Order A1 is refunded."]
