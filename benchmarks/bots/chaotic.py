"""The bot that gets killed. Each message is a verb and a name, such as "refund m12".

It writes what it does to a ledger outside the store.
"""

import asyncio
import os
import signal
import time
from collections.abc import AsyncIterator
from datetime import UTC, datetime, timedelta
from pathlib import Path

from fastapi import FastAPI
from pydantic_ai.exceptions import ModelHTTPError
from pydantic_ai.messages import (
    ModelMessage,
    ModelResponse,
    TextPart,
    ToolCallPart,
    ToolReturnPart,
)
from pydantic_ai.models.function import AgentInfo, DeltaToolCall, DeltaToolCalls, FunctionModel

from benchmarks.bots.channels import CHANNELS
from benchmarks.bots.model import prompt, response
from benchmarks.verdict import DELAYED, UNKNOWN, requests
from channels_core import Bot, Bounds, Context, Turn
from channels_core.channel import Streams
from channels_core.runtime import lane
from channels_core.store import jobs

FOLDER = Path(os.environ["FOLDER"])
WORK_SECONDS = float(os.environ.get("WORK_SECONDS", 0))
"""How long a model call and an action take, which is when a kill does most harm."""

for channel in CHANNELS:
    if isinstance(channel, Streams):
        channel.draft_interval = lambda chat: WORK_SECONDS / 2
FILLER = "and so on, " * (min(each.limits.text for each in CHANNELS) // 9)
"""Enough to need a second message."""

if "LEASE" in os.environ:
    jobs.LEASE_SECONDS = float(os.environ["LEASE"])
    lane.RENEW_SECONDS = min(lane.RENEW_SECONDS, jobs.LEASE_SECONDS / 5)


def note(event: str, name: str) -> None:
    with (FOLDER / "ledger").open("a") as ledger:
        ledger.write(f"{event} {name} {os.getpid()} {time.time()}\n")


start_job = lane.Lane.start


def note_claim(self: lane.Lane, lease: jobs.Lease, known: object = None) -> asyncio.Task[None]:
    note("takeover" if lease.crashes else "claim", f"{lease.lane}:{lease.conversation}")
    return start_job(self, lease, known)


lane.Lane.start = note_claim  # type: ignore[method-assign]


async def respond(messages: list[ModelMessage], _: AgentInfo) -> ModelResponse:
    asked = requests(prompt(messages))
    await asyncio.sleep(WORK_SECONDS)
    if (FOLDER / "outage").exists():
        note("refused", asked[0][1])
        raise ModelHTTPError(529, "chaotic", "Overloaded")
    for verb, name in asked:
        if verb == "hold":
            note("held", name)
            while not (FOLDER / f"release-{name}").exists():
                await asyncio.sleep(0.01)
        elif verb == "poison":
            os.kill(os.getpid(), signal.SIGKILL)

    def calls(tool: str) -> list[ToolCallPart]:
        return [ToolCallPart(tool, {"name": name}) for verb, name in asked if verb == tool]

    if (reads := calls("find") + calls("remind")) and not isinstance(
        messages[-1].parts[-1], ToolReturnPart
    ):
        return response(*reads)
    paragraphs = [
        f"Got {name}. {FILLER} End {name}." if verb == "long" else f"Got {name}."
        for verb, name in asked
    ]
    return response(TextPart("\n\n".join(paragraphs)), *calls("refund"))


async def stream(
    messages: list[ModelMessage], info: AgentInfo
) -> AsyncIterator[str | DeltaToolCalls]:
    """The same, with a pause after its first letter, in which a draft is shown."""
    for number, part in enumerate((await respond(messages, info)).parts):
        if isinstance(part, TextPart):
            yield part.content[0]
            await asyncio.sleep(WORK_SECONDS)
            yield part.content[1:]
        elif isinstance(part, ToolCallPart):
            yield {number: DeltaToolCall(part.tool_name, part.args_as_json_str())}


bot = Bot(
    FunctionModel(respond, stream_function=stream),
    channels=CHANNELS,
    database=os.environ["DATABASE"],
    burst_window=0,
    texts={"outcome_unknown": UNKNOWN, "delayed": DELAYED},
    bounds=Bounds(drain_seconds=float(os.environ["DRAIN"])) if "DRAIN" in os.environ else None,
)


@bot.before_turn
async def note_turn(turn: Turn) -> None:
    note("turn", requests(turn.text)[0][1])


@bot.tool
async def find(name: str) -> str:
    """Look up an order."""
    return "shipped"


@bot.tool
async def remind(ctx: Context, name: str) -> str:
    """Set a timer, with no key that could hide a second one."""
    await ctx.send(f"Timer {name}.", at=datetime.now(UTC) + timedelta(seconds=3 * WORK_SECONDS))
    return "set"


@bot.action(confirm="Confirm {name}?")
async def refund(name: str) -> str:
    """Refund an order."""
    note("refund", name)
    await asyncio.sleep(WORK_SECONDS)
    return f"Refunded {name}."


app = FastAPI()
app.include_router(bot.router)
