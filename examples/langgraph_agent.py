"""A LangGraph graph behind a bot. It keeps its own tools, and gains the bot's.

Needs `pip install langgraph langchain-openai` and OPENAI_API_KEY. Ask it something with
`python examples/langgraph_agent.py "Refund order A1" yes`.
"""

import asyncio
import sys
from collections.abc import AsyncIterator

from langchain_core.messages import ToolMessage
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.runtime import Runtime

from channels_core import Actor, Bot, Turn
from channels_core.history import ToolCall

model = ChatOpenAI(model="gpt-6.1-sol")


@tool
def opening_hours() -> str:
    """When the shop is open."""
    return "Monday to Friday, 9 to 5."


async def think(state: MessagesState, runtime: Runtime[Turn]) -> dict:
    lent = [
        {"name": each.name, "description": each.description, "parameters": each.schema}
        for each in runtime.context.tools.values()
    ]
    return {"messages": await model.bind_tools([opening_hours, *lent]).ainvoke(state["messages"])}


async def act(state: MessagesState, runtime: Runtime[Turn]) -> dict:
    """The bot runs its own tools, so they are journaled, and an action waits for a yes."""
    results = []
    for call in state["messages"][-1].tool_calls:
        if call["name"] == opening_hours.name:
            results.append(await opening_hours.ainvoke(call))
        else:
            made = ToolCall(call["id"], call["name"], call["args"])
            (result,) = await runtime.context.run_tools([made])
            results.append(ToolMessage(result.text, tool_call_id=call["id"]))
    return {"messages": results}


def after_thinking(state: MessagesState) -> str:
    return "act" if state["messages"][-1].tool_calls else END


def after_acting(state: MessagesState, runtime: Runtime[Turn]) -> str:
    """Once the person is asked something, the model has no more to say."""
    return END if runtime.context.ended else "think"


graph = (
    StateGraph(MessagesState)
    .add_node(think)
    .add_node(act)
    .add_edge(START, "think")
    .add_conditional_edges("think", after_thinking)
    .add_conditional_edges("act", after_acting)
    .compile()
)


async def answer(turn: Turn) -> AsyncIterator[str]:
    messages = [("system", turn.instructions)] + [
        ("user" if entry.role == "user" else "assistant", entry.content)
        for entry in [*turn.history, *turn.entries]
        if entry.role != "tool" and entry.content
    ]
    limit = {"recursion_limit": 2 * turn.steps}
    stream = graph.astream({"messages": messages}, limit, context=turn, stream_mode="messages")
    async for chunk, about in stream:
        if about["langgraph_node"] == "think":
            yield str(chunk.text)


bot = Bot(answer, instructions="You help Acme's customers.")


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
