from channels_core.testing import ScriptedModel, use_tool
from tests.agents.servers import Orders
from tests.docs.support import on_phones


async def check(page):
    code = await page.run("def my_orders")
    calls = [use_tool("my_orders"), use_tool("my_orders", since="2027-01-03")]
    reply = "You have one order."
    model = ScriptedModel(*(step for call in [*calls, calls[0]] for step in (call, reply)))
    async with on_phones(code.bot, agent=model) as simulation:
        phone = simulation["telegram"]
        await phone.say("My orders?", user="42", name="Ana")
        assert page.shows(simulation.transcript)
        assert "You are helping Ana." in model.instructions[-1]

        await phone.say("And since Sunday?", user="42")
        assert model.read[-1].startswith("[]")

        await phone.say("My orders?", user="43")
        assert "This customer has no orders." in model.read[-1]

    async with Orders() as server:
        await page.run(ORDERS_URL=server.url)
        model = ScriptedModel(use_tool("cancel_order", order="A1"))
        async with on_phones(code.bot, agent=model) as simulation:
            await simulation["telegram"].say("Cancel A1")
            await simulation["telegram"].tap("Approve")
    assert page.shows(simulation.transcript)
    assert server.calls == ["cancel A1"]
