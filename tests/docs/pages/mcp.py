from mcp import types

from channels_core import Actor
from channels_core.testing import simulate
from tests.helpers import echo
from tests.surfaces.support import mcp_client


async def check(page):
    code, questions = await page.run(), []
    code.sessions["token"] = Actor("ana")

    async def person(context, form):
        questions.append(form.message)
        return types.ElicitResult(action="accept", content={"approved": True})

    options = {"headers": {"authorization": "Bearer token"}, "elicitation_callback": person}
    async with (
        simulate(code.bot, app=code.app, agent=echo) as simulation,
        mcp_client(simulation, **options) as client,
    ):
        orders = await client.call_tool("orders")
        refund = await client.call_tool("refund", {"order": "A1"})
    assert "<table" in orders.meta["agent-channels/view"]
    assert (questions, refund.content[0].text) == (["Refund order A1?"], "Order A1 is refunded.")
