import asyncio
from datetime import timedelta

import pytest
from fastapi import FastAPI
from pydantic_ai import Agent, ApprovalRequired, FunctionToolset, ModelRetry, RunContext
from pydantic_ai.mcp import MCPToolset

from channels_core import Bounds, Toolset
from channels_core.agents import PydanticAgent
from channels_core.errors import ConfigError, ModelUnavailable
from channels_core.testing import USER, ScriptedModel, serve, use_tool
from tests.agents.providers import Call, Reply, each_provider
from tests.agents.servers import Orders
from tests.helpers import OTHER, collect, make_bot, texts, until

CANCEL = use_tool("cancel_order", order="A1")


@pytest.fixture
async def orders():
    async with Orders() as server:
        yield server


@each_provider
async def test_a_listed_read_runs_and_any_other_tool_is_approved(orders, run, provider, agent):
    provider.script = [
        Reply(Call("order_status", '{"order": "A1"}')),
        Reply(Call("cancel_order", '{"order": "A1"}')),
    ]
    bot = make_bot(agent, toolsets=[Toolset(orders.url, reads=["order_status"])])
    phone = (await run(bot))["whatsapp"]

    (card,) = await phone.say("Cancel A1")
    assert card.text == "Cancel order?\norder: A1"
    assert "A1 has shipped" in provider.sent()
    assert orders.calls == ["status A1"]

    assert texts(await phone.tap("Approve")) == ["Done."]
    await phone.tap("Approve", on=card)
    assert orders.calls == ["status A1", "cancel A1"]


async def test_a_bare_url_has_only_actions_and_a_rejected_one_never_runs(orders, run):
    model = ScriptedModel(use_tool("order_status", order="A1"))
    phone = (await run(make_bot(model, toolsets=[orders.url])))["telegram"]
    await phone.say("Where is A1?")
    assert await phone.tap("Reject")
    assert orders.calls == []


async def test_allow_hides_a_toolset(orders, run):
    staff = Toolset(orders.url, allow=lambda actor: actor.id.endswith(OTHER))
    model = ScriptedModel("Hello.", CANCEL, "I can't.")
    phone = (await run(make_bot(model, toolsets=[staff])))["telegram"]
    await phone.say("Hi", user=OTHER)
    await phone.say("Cancel A1", user=USER)
    assert model.offered[:2] == [["order_status", "cancel_order"], []]
    assert "Unknown tool" in model.read[-1]


async def test_a_read_is_journaled(orders, run):
    steps = use_tool("order_status", order="A1"), ModelUnavailable("Down."), "Shipped."
    bot = make_bot(ScriptedModel(*steps), toolsets=[Toolset(orders.url, reads=["order_status"])])
    sim = await run(bot)
    assert texts(await sim["telegram"].say("Where is A1?")) == ["Shipped."]
    assert orders.calls == ["status A1"]


async def test_a_server_that_is_down_costs_only_its_tools(orders, run):
    await orders.stop()
    model = ScriptedModel("One.", "Two.", "Three.")
    bot = make_bot(model, toolsets=[f"{orders.url}?key=swordfish"])
    alerts = collect(bot.on_alert)
    phone = (await run(bot))["telegram"]
    assert texts(await phone.say("Hi")) == ["One."]
    await phone.say("Hello")
    await orders.start()
    await phone.say("Now?")

    assert model.offered == [[], [], ["order_status", "cancel_order"]]
    assert [each.kind for each in alerts] == ["toolset"]
    assert "swordfish" not in repr(alerts)


async def test_a_server_that_hangs_is_left_alone_for_a_while(run):
    app, asked = FastAPI(), []

    @app.post("/mcp")
    async def hang():
        asked.append(True)
        await asyncio.Event().wait()

    async with serve(app) as url:
        model = ScriptedModel("One.", "Two.", "Three.")
        sim = await run(make_bot(model, toolsets=[f"{url}/mcp"], bounds=Bounds(tool_seconds=1)))
        await sim["telegram"].say("Hi")
        before = len(asked)
        assert texts(await sim["telegram"].say("Hello")) == ["Two."]
        assert len(asked) == before
        sim.advance(timedelta(minutes=1))
        await sim["telegram"].say("Now?")
        assert len(asked) > before


async def test_an_approval_waits_for_its_own_server_over_a_restart(orders, run, database):
    twin = FunctionToolset()
    twin.add_function(lambda order: pytest.fail("It went to another toolset."), name="cancel_order")
    bot = make_bot(ScriptedModel(CANCEL), toolsets=[orders.url, twin])
    sim = await run(bot)
    await sim["telegram"].say("Cancel A1")
    await orders.stop()
    await sim.restart()
    alerts = collect(bot.on_alert)

    await sim["telegram"].write("yes")
    await until(lambda: alerts)
    await orders.start()
    assert texts(await sim.settle())[-1] == "Done."
    assert orders.calls == ["cancel A1"]


@pytest.mark.parametrize(("order", "state"), [("shipped", "failed"), ("slow", "unknown")])
async def test_only_the_servers_refusal_says_that_nothing_happened(orders, run, order, state):
    model = ScriptedModel(use_tool("cancel_order", order=order), "Sorry.")
    bot = make_bot(model, toolsets=[MCPToolset(orders.url, read_timeout=1)])
    phone = (await run(bot))["telegram"]
    await phone.say("Cancel it")
    (told,) = await phone.tap("Approve")
    await phone.say("Why?")
    assert f"cancel_order is {state}" in repr(model.requests[-1])
    assert ("Row 7" in repr(model.requests[-1])) == (state == "failed")
    assert "Row 7" not in told.text


@pytest.mark.parametrize(
    ("arguments", "fault"),
    [({}, "missing: order"), ({"order": "A1", "dry_run": True}, "unknown: dry_run")],
)
async def test_nobody_is_asked_about_a_call_with_the_wrong_arguments(orders, run, arguments, fault):
    model = ScriptedModel(use_tool("cancel_order", **arguments), "Which order?")
    sim = await run(make_bot(model, toolsets=[orders.url]))
    assert texts(await sim["telegram"].say("Cancel")) == ["Which order?"]
    assert fault in model.read[-1]


async def test_a_pydantic_ai_toolset_gets_the_context_and_the_apps_wording(run):
    tools, refunded = FunctionToolset(), []

    @tools.tool
    def whoami(ctx: RunContext) -> str:
        return ctx.deps.actor.id

    @tools.tool_plain(requires_approval=True)
    def refund(amount: int) -> None:
        refunded.append(amount)

    @tools.tool_plain(name="status")
    def shadowed() -> None:
        pytest.fail("It took the place of the bot's own tool.")

    terms = Toolset(tools, reads=["whoami", "refund"], confirm={"refund": "Refund ${amount}?"})
    calls = use_tool("whoami"), use_tool("status"), use_tool("refund", amount="many")
    model = ScriptedModel(calls, use_tool("refund", amount=5))
    bot = make_bot(model, toolsets=[terms])
    bot.tool(name="status")(lambda: "ours")
    phone = (await run(bot))["telegram"]

    assert texts(await phone.say("Refund me")) == ["Refund $5?"]
    assert model.read[1:3] == [f"telegram:{USER}", "ours"]
    assert "Invalid arguments" in model.read[3]
    await phone.tap("Approve")
    assert refunded == [5]


@pytest.mark.parametrize(
    "toolsets", [lambda: "http://127.0.0.1/mcp", lambda: ["server.py"], lambda: [print]]
)
def test_what_is_no_toolset_is_refused(toolsets):
    with pytest.raises(ConfigError, match="URL"):
        make_bot(toolsets=toolsets())


def careful(model):
    """An Agent whose own tools ask for approval, and the refunds that it has made."""
    agent, made = Agent(model, deps_type=str), []

    @agent.tool(requires_approval=True)
    def cancel_order(ctx: RunContext[str], order: str) -> str:
        if order == "shipped":
            raise ModelRetry("It has shipped.")
        made.append((ctx.deps, order))
        return "cancelled"

    @agent.tool
    def refund(ctx: RunContext[str], amount: int) -> str:
        if amount > 10 and not ctx.tool_call_approved:
            raise ApprovalRequired
        made.append((ctx.deps, amount))
        return "refunded"

    return PydanticAgent(agent, deps=lambda turn: turn.actor.id), made


@each_provider
async def test_an_agents_own_approval_is_a_card(run, provider):
    provider.script = [Reply(Call("cancel_order", '{"order": "A1"}')), Reply("Yes.")]
    agent, made = careful(provider.model)
    sim = await run(make_bot(agent))
    (card,) = await sim["whatsapp"].say("Cancel A1")
    assert card.text.startswith("Cancel order?\norder: A1")
    assert made == []

    await sim.restart()
    assert texts(await sim["whatsapp"].say("yes")) == ["Done."]
    assert [order for _, order in made] == ["A1"]
    await sim["whatsapp"].say("Is it cancelled?")
    assert "cancel_order is done. cancelled" in provider.sent()


async def test_an_agent_may_ask_about_one_call_and_run_another(run):
    calls = use_tool("refund", amount=5), use_tool("refund", amount=50)
    agent, made = careful(model := ScriptedModel(calls, "Both."))
    phone = (await run(make_bot(agent)))["telegram"]
    assert texts(await phone.say("Refund both")) == ["Refund?\namount: 50"]
    await phone.tap("Approve")
    assert made == [(f"telegram:{USER}", 5), (f"telegram:{USER}", 50)]
    await phone.say("Done?")
    assert repr(model.requests[-1]).count("ToolReturnPart") == 2


async def test_an_agents_approved_tool_may_refuse(run):
    agent, _ = careful(model := ScriptedModel(use_tool("cancel_order", order="shipped"), "No."))
    phone = (await run(make_bot(agent)))["telegram"]
    await phone.say("Cancel it")
    await phone.tap("Approve")
    await phone.say("Why?")
    assert "cancel_order is failed. It has shipped." in repr(model.requests[-1])
