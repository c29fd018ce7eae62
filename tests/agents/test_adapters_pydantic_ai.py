import pytest
from pydantic import BaseModel
from pydantic_ai import Agent, ModelRetry, RunContext

from channels_core import Bounds
from channels_core.agents import PydanticAgent
from channels_core.agents.briefing import unbriefed
from channels_core.errors import AgentError, ConfigError
from channels_core.testing import ScriptedModel, use_tool
from tests.helpers import ANA, texts
from tests.surfaces.support import ORDER, OrderSummary, shop


async def hours() -> str:
    return "9 to 5"


async def test_an_agent_keeps_its_tools_and_prompts_and_gains_ours(run):
    both = ["Looking.", use_tool("hours"), use_tool("order", order_id="A1")]
    model, prompts = ScriptedModel(both, "Shipped.", "Welcome."), []
    agent = Agent(model, system_prompt="Be brief.", instructions="Be kind.", tools=[hours])

    @agent.instructions
    def dynamic(context: RunContext) -> str:
        prompts.append(context.prompt)
        return ""

    await run(bot := shop(agent, instructions="Sell."))
    answer = await bot.ask("A1?", actor=ANA)
    assert (answer.text, answer.components[0].props) == ("Looking.\n\nShipped.", ORDER)
    assert (model.offered[0][:2], bot.ran) == (["hours", "order"], [("order", "ana")])
    assert model.instructions[0].split() == ["Be", "kind.", "Sell."]

    await bot.ask("Thanks", actor=ANA, thread=answer.thread)
    remembered = str(model.requests[-1])
    assert [remembered.count(each) for each in ("Be brief.", "9 to 5", "A1?", "Thanks")] == [1] * 4
    assert unbriefed(prompts[-1]) == "Thanks"


async def test_an_action_ends_the_agents_run_and_waits_for_a_yes(run):
    model = ScriptedModel(use_tool("refund"), ["One moment.", use_tool("refund", order_id="A1")])
    phone = (await run(bot := shop(Agent(model))))["telegram"]
    assert "".join(texts(await phone.say("Refund A1"))).replace("\n", "") == "One moment.Refund A1?"
    assert ("order_id" in model.read[-1], bot.ran) == (True, [])
    await phone.tap("Approve")
    assert [name for name, _ in bot.ran] == ["refund"]


async def test_text_that_a_validator_refuses_is_never_shown(run):
    agent = Agent(ScriptedModel("The code is 4321.", "no comment"))

    @agent.output_validator
    def discreet(text: str) -> str:
        if "4321" in text:
            raise ModelRetry("Don't.")
        return text.capitalize()

    await run(bot := shop(agent))
    assert (await bot.ask("The code?", actor=ANA)).text == "No comment"


class Plain(BaseModel):
    id: str
    status: str


@pytest.mark.parametrize(("kind", "name"), [(OrderSummary, "OrderSummary"), (Plain, "CodeBlock")])
async def test_structured_output_is_shown(run, kind, name):
    await run(
        bot := shop(Agent(ScriptedModel(use_tool("final_result", **ORDER)), output_type=kind))
    )
    (shown,) = (await bot.ask("A1?", actor=ANA)).components
    assert (shown.name, "shipped" in shown.fallback_text) == (name, True)


async def test_deps_are_made_for_each_turn(run):
    agent = Agent(model := ScriptedModel("Hi."), deps_type=str, instructions=lambda ctx: ctx.deps)
    with pytest.raises(ConfigError, match="deps="):
        PydanticAgent(agent)
    await run(bot := shop(PydanticAgent(agent, deps=lambda turn: turn.actor.id)))
    await bot.ask("Hi", actor=ANA)
    assert model.instructions == ["ana"]


async def test_the_bots_limit_on_steps_holds(run):
    model = ScriptedModel(*[use_tool("hours") for _ in range(5)])
    await run(bot := shop(Agent(model, tools=[hours]), bounds=Bounds(steps=2)))
    with pytest.raises(AgentError):
        await bot.ask("Hi", actor=ANA)
    assert len(model.requests) == 2
