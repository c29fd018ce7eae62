"""A bot with every surface, which watches its own event loop. A message is a verb and a size."""

import asyncio
import gc
import json
import os
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from fastapi import FastAPI
from pydantic_ai.messages import (
    BinaryContent,
    ModelMessage,
    ModelResponse,
    TextPart,
    ToolCallPart,
    ToolReturnPart,
    UserPromptPart,
)
from pydantic_ai.models.function import AgentInfo, DeltaToolCall, DeltaToolCalls, FunctionModel

from benchmarks.bots import work
from benchmarks.bots.channels import CHANNELS
from benchmarks.bots.model import prompt, response
from channels_core import Actor, Bot, Bounds, DataTable, File
from channels_core.surfaces import (
    a2a_router,
    ag_ui_router,
    ai_sdk_router,
    chat_router,
    desk_router,
    mcp_router,
)
from renderers import Images

TICK = 0.001


def step(messages: list[ModelMessage]) -> TextPart | ToolCallPart:
    last = messages[-1].parts[-1]
    if isinstance(last, ToolReturnPart):
        return TextPart(work.END)
    if isinstance(last, UserPromptPart) and not isinstance(last.content, str):
        size = sum(len(e.data if isinstance(e, BinaryContent) else e) for e in last.content[1:])
        return TextPart(f"{size} bytes. {work.END}")
    verb, number = prompt(messages).split()[-2:]
    if verb == "write":
        return TextPart(work.essay(int(number)))
    return ToolCallPart(verb, {"size": int(number)})


async def respond(messages: list[ModelMessage], _: AgentInfo) -> ModelResponse:
    return response(step(messages))


async def stream(messages: list[ModelMessage], _: AgentInfo) -> AsyncIterator[str | DeltaToolCalls]:
    if isinstance(part := step(messages), ToolCallPart):
        yield {0: DeltaToolCall(part.tool_name, json.dumps(part.args))}
        return
    for start in range(0, len(part.content), 4):  # About a token.
        yield part.content[start : start + 4]
        await asyncio.sleep(0)


bot = Bot(
    FunctionModel(respond, stream_function=stream),
    channels=CHANNELS,
    images=Images(),
    database=os.environ["DATABASE"],
    burst_window=0,
    bounds=Bounds(turns_per_hour=10_000),
)
for number in range(int(os.environ.get("TOOLS", 0))):
    bot.tool(name=f"list_orders_{number}")(work.list_orders)


@bot.tool(present=DataTable.from_rows)
async def table(size: int) -> list[dict[str, Any]]:
    """List orders."""
    return [
        {"order": f"A{n}", "item": "Desk lamp", "count": n % 7, "total": n * 1.25, "paid": "yes"}
        for n in range(size)
    ]


@bot.tool
async def file(size: int) -> File:
    """Fetch a report."""
    return File(await asyncio.to_thread(os.urandom, size), "report.pdf")


@bot.action(confirm="Refund order {size}?")
async def refund(size: int) -> str:
    """Refund an order."""
    return f"Refunded. {work.END}"


@bot.action(confirm="Give a credit of {size}?", ask=f"telegram:{work.MANAGER}")
async def credit(size: int) -> str:
    """Give store credit."""
    return f"Credited. {work.END}"


longest = {"stall": 0.0, "busy": 0.0, "collection": 0.0}
collections: list[float] = []


def time_collection(phase: str, _: object) -> None:
    if phase == "start":
        collections.append(time.thread_time())
    else:
        longest["collection"] = max(longest["collection"], time.thread_time() - collections.pop())


async def watch() -> None:
    """`busy` is CPU time in the loop's thread, which other work on the machine doesn't inflate."""
    while True:
        clock, cpu = time.perf_counter(), time.thread_time()
        await asyncio.sleep(TICK)
        longest["stall"] = max(longest["stall"], time.perf_counter() - clock - TICK)
        longest["busy"] = max(longest["busy"], time.thread_time() - cpu)


@asynccontextmanager
async def lifespan(_: FastAPI) -> AsyncIterator[None]:
    gc.callbacks.append(time_collection)
    watcher = asyncio.create_task(watch())
    yield
    watcher.cancel()


async def caller() -> Actor:
    return Actor("ana")


async def owner() -> Actor:
    return Actor("bea", roles=frozenset({"owner"}))


app = FastAPI(lifespan=lifespan)
app.include_router(bot.router)
app.include_router(desk_router(bot, staff=owner))
for router in (chat_router, ag_ui_router, mcp_router, ai_sdk_router, a2a_router):
    app.include_router(router(bot, actor=caller))


@app.post("/stalls")
async def stalls() -> dict[str, float]:
    """The longest since the last call."""
    await asyncio.sleep(2 * TICK)
    found = dict(longest)
    longest.update(dict.fromkeys(longest, 0))
    return found


@app.post("/ask")
async def ask(calls: int) -> list[str]:
    asking = (bot.ask("write 600", actor=Actor(f"user{number}")) for number in range(calls))
    return [answer.text for answer in await asyncio.gather(*asking)]
