"""What a browser may see, and how much it may ask."""

import json
from datetime import timedelta

import pytest

from channels_core import Bounds
from channels_core.surfaces import anonymous_browser
from channels_core.testing import ScriptedModel, use_tool
from tests.helpers import ANA, echo, make_bot
from tests.surfaces.support import Client, OrderSummary, of_type, run_input, shop


@pytest.mark.parametrize("public", [False, True])
async def test_a_tools_arguments_and_output_are_shown_only_where_it_says_so(web, public):
    script = [use_tool("order", ledger="L-77"), use_tool("refund", ledger="L-77")]
    bot = make_bot(ScriptedModel(*script * 2), components=[OrderSummary])

    @bot.tool(present=lambda row: OrderSummary(id=row["id"], status=row["status"]), public=public)
    def order(ledger: str) -> dict:
        return {"id": "A1", "status": "shipped", "cost_price": 12}

    bot.action(name="refund", confirm=lambda: "Refund it?", public=public)(order)
    ana = await web(bot)
    native = await ana.chat("go", threadId="n")
    seen = [native, await ana.ag_ui("go"), await ana.json("GET", "/threads/n")]
    for each in map(json.dumps, seen):
        assert ["cost_price" in each, "L-77" in each, "shipped" in each] == [public, public, True]


async def test_a_thread_that_the_app_asked_in_is_out_of_a_browsers_reach(web):
    bot = shop(echo)
    ana = await web(bot)
    await bot.ask("Is this customer a fraud risk?", actor=ANA, thread="risk")
    assert await ana.json("GET", "/threads") == (200, {"threads": []})
    assert (await ana.json("GET", "/threads/risk"))[0] == 404
    assert (await ana.json("POST", "/chat", json={"message": "hi", "threadId": "risk"}))[0] == 404
    assert (await ana.json("POST", "/ag-ui", json=run_input("hi", threadId="risk")))[0] == 404
    assert len((await bot.runs.thread("risk", actor=ANA)).entries) == 2


async def test_an_actor_is_limited_but_can_still_decide_and_others_go_on(web, database):
    model = ScriptedModel("One.", use_tool("refund", order_id="A1"), "Bo.", "Later.")
    ana = await web(shop(model, bounds=Bounds(turns_per_hour=2)))
    await ana.chat("one")
    (card,) = of_type(await ana.chat("two"), "proposal")
    for path, body in (("/chat", {"message": "three"}), ("/ag-ui", run_input("three"))):
        async with ana.request("POST", path, json=body) as response:
            assert response.status == 429
            assert 1700 < int(response.headers["retry-after"]) <= 1800

    decided = await ana.frames("POST", f"/proposals/{card['id']}", json={"approved": True})
    assert decided[-1]["status"] == "done"
    await Client(ana.site, "bo").chat("hello")
    ana.site.advance(timedelta(minutes=30))
    await ana.chat("again")
    assert not model.steps


async def test_a_new_cookie_is_no_way_round_the_limit(web):
    visitor = await web(shop(echo, bounds=Bounds(turns_per_address=3)), actor=anonymous_browser)
    statuses = []
    for number in range(4):
        cookie = {"cookie": f"agent_channels={number:064x}"}
        async with visitor.request("POST", "/chat", json={"message": "hi"}, headers=cookie) as sent:
            statuses.append(sent.status)
    assert statuses == [200, 200, 200, 429]


async def test_a_clients_tools_have_a_size_limit(web):
    ana = await web(shop(echo))
    tool = {"name": "big", "description": "x" * 200_000, "parameters": {"type": "object"}}
    status, body = await ana.json("POST", "/ag-ui", json=run_input("hi", tools=[tool]))
    assert (status, "at most 100000 characters" in body["detail"]) == (400, True)
