from channels_core import Actor
from channels_core.testing import ScriptedModel, use_tool
from tests.docs.support import on_phones


async def check(page):
    code = await page.run("def my_orders")
    model = ScriptedModel(*[use_tool("my_orders"), "You have one order."] * 2)
    async with on_phones(code.bot, agent=model) as simulation:
        await simulation["telegram"].say("My orders?")
        assert page.shows(simulation.transcript)
        (table,) = (await code.bot.ask("My orders?", actor=Actor("ana"))).components
        assert table.props["rows"] == [{"order": "A-1001", "total": "129.00"}]

    await page.run()
    status = use_tool("order_status", order_id="A-1001")
    calls = [status, status, use_tool("weekly_report")]
    model = ScriptedModel(*(step for call in calls for step in (call, "It is on its way.")))
    async with on_phones(code.bot, agent=model) as simulation:
        (text,) = await simulation["telegram"].say("Where is it?")
        assert text.html == "<b>Order A-1001</b>: shipped\n\nIt is on its way."
        assert page.shows(simulation.transcript)
        await simulation["whatsapp"].say("Where is it?")
        assert page.shows("\n".join(simulation.log[-3:]))

        chart, link = (await code.bot.ask("The week?", actor=Actor("ana"))).components
        assert (chart.name, link.name, link.props["text"]) == ("Chart", "Link", "Full report")

    present = code.bot.catalog.present
    assert present(code.table).props["rows"] == [{"order": "A-1001", "total": "1249.5"}]
    assert present(code.card).name == "genui:tree"
    assert present(code.nested) == present(code.flat)

    await only_staff_see_the_summary(code)


async def only_staff_see_the_summary(code):
    code.staff_bot.tool(code.order_status)
    model = ScriptedModel(*[use_tool("order_status", order_id="A-1001"), "There."] * 2)
    async with on_phones(code.staff_bot, agent=model):
        staff = await code.staff_bot.ask("Where is it?", actor=Actor("ben", roles=("staff",)))
        customer = await code.staff_bot.ask("Where is it?", actor=Actor("ana"))
    assert [each.name for each in staff.components] == ["OrderSummary"]
    assert (customer.components, customer.text) == ([], "There.")
