from tests.agents.providers import Call, Reply, each_provider
from tests.helpers import make_bot


@each_provider
async def test_each_providers_client_calls_a_tool_and_answers(run, provider, agent, ask):
    bot = make_bot(agent, channels=[])

    @bot.tool
    async def status(order: str) -> str:
        return f"{order} has shipped"

    provider.script = [Reply(Call("status", '{"order": "A1"}')), Reply(["On its ", "way."])]
    await run(bot)
    assert await ask(bot) == "On its way."
    assert "A1 has shipped" in provider.sent()
