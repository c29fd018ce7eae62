"""An OpenAI Agents SDK agent behind a bot. It keeps its own tools, and gains the bot's.

Needs `pip install openai-agents` and OPENAI_API_KEY. Ask it something with
`python examples/openai_agents.py "Refund order A1" yes`.
"""

import asyncio
import json
import sys
from collections.abc import AsyncIterator

from agents import Agent, FunctionTool, Runner, ToolsToFinalOutputResult, function_tool
from agents.tool_context import ToolContext

from channels_core import Actor, Bot, Turn
from channels_core.history import ToolCall
from channels_core.tools import Tool


@function_tool
def opening_hours() -> str:
    """When the shop is open."""
    return "Monday to Friday, 9 to 5."


support = Agent("Support", instructions="You help Acme's customers.", tools=[opening_hours])


def lend(tool: Tool, turn: Turn) -> FunctionTool:
    """The bot runs its own tools, so they are journaled, and an action waits for a yes."""

    async def run(context: ToolContext, arguments: str) -> str:
        call = ToolCall(context.tool_call_id, tool.name, json.loads(arguments or "{}"))
        (result,) = await turn.run_tools([call])
        return result.text

    return FunctionTool(tool.name, tool.description, tool.schema, run, strict_json_schema=False)


async def answer(turn: Turn) -> AsyncIterator[str]:
    agent = support.clone(
        tools=[*support.tools, *(lend(tool, turn) for tool in turn.tools.values())],
        # Once the person is asked something, the model has no more to say.
        tool_use_behavior=lambda *_: ToolsToFinalOutputResult(turn.ended, ""),
    )
    messages = [
        {"role": "user" if entry.role == "user" else "assistant", "content": entry.content}
        for entry in [*turn.history, *turn.entries]
        if entry.role != "tool" and entry.content
    ]
    run = Runner.run_streamed(agent, messages, max_turns=turn.steps)
    try:
        async for event in run.stream_events():
            if (
                event.type == "raw_response_event"
                and event.data.type == "response.output_text.delta"
            ):
                yield event.data.delta
    finally:
        run.cancel()  # The SDK runs the agent in a task, which would outlive a stopped turn.


bot = Bot(answer)


@bot.action(confirm="Refund order {order_id}?")
async def refund(order_id: str) -> str:
    """Refund one order."""
    return f"Order {order_id} is refunded."


async def main() -> None:
    async with bot:
        for message in sys.argv[1:]:
            print((await bot.ask(message, actor=Actor("me"), thread="terminal")).text)


if __name__ == "__main__":
    asyncio.run(main())
