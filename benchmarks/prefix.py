"""How much of each request repeats the beginning of the one before, which a provider can cache.

Run `python -m benchmarks.prefix`. One person has 30 turns over several weeks, through each
provider's real client and a loopback server. The model looks up orders, keeps facts, and is sent
a document that it opens again later. It exits with 1 if any share is under 85%.
"""

import asyncio
import json
import sys
from datetime import timedelta
from itertools import pairwise
from os.path import commonprefix

import pytest

from channels_core import Bot, File
from channels_core.testing import USER, simulate
from channels_telegram import Telegram
from tests.agents.providers import Anthropic, Call, Google, OpenAI, Reply, Responses, serving

TURNS = 30
TARGET = 0.85
INSTRUCTIONS = "You help the customers of Oak & Co, a furniture shop. Be brief and exact."
FACTS = {2: "name", 11: "address", 21: "address"}
"""The turns in which the model keeps or corrects a fact, which rewrites the prompt's start."""
DOCUMENT, OPENED = 6, 16


def prompt(request: dict) -> str:
    """In the order that a provider reads it: tools, instructions, then the conversation."""
    order = (
        "tools",
        "system",
        "instructions",
        "systemInstruction",
        "messages",
        "input",
        "contents",
    )
    return json.dumps([request[key] for key in order if key in request], ensure_ascii=False)


async def share(provider) -> float:
    bot = Bot(
        provider.model,
        instructions=INSTRUCTIONS,
        channels=[Telegram()],
        timezone="America/Sao_Paulo",
        memory=True,
    )

    @bot.tool
    def order(number: int) -> dict:
        """Look up an order."""
        return {"number": number, "status": "shipped", "items": ["oak chair", "pine table"]}

    async with simulate(bot) as simulation:
        for turn in range(TURNS):
            calls = [("order", {"number": turn})] if turn % 4 == 0 else []
            if turn in FACTS:
                calls.append(("remember_fact", {"topic": FACTS[turn], "fact": f"As of {turn}"}))
            if turn == OPENED:
                (kept,) = await bot.files.list(f"telegram:{USER}")
                calls.append(("open_earlier_file", {"id": kept.id}))
            provider.script = [Reply(Call(name, json.dumps(values))) for name, values in calls]
            provider.script.append(Reply(f"Order {turn} left our workshop and comes on Friday."))
            file = File(b"One oak chair, 120.00\n" * 40, "bill.txt") if turn == DOCUMENT else None
            await simulation["telegram"].say(f"When does my order {turn} come?", file=file)
            assert not provider.script
            simulation.advance(timedelta(days=3) if turn % 5 == 0 else timedelta(minutes=7))
    prompts = [prompt(each) for each in provider.requests]
    repeated = sum(len(commonprefix(pair)) for pair in pairwise(prompts))  # noqa: RUF071
    return repeated / sum(map(len, prompts))


async def main() -> bool:
    shares = []
    for kind in OpenAI, Responses, Anthropic, Google:
        with pytest.MonkeyPatch.context() as patch:
            async with serving(kind(), patch) as provider:
                shares.append(await share(provider))
        print(f"{kind.__name__:10} {shares[-1]:.1%} of {len(provider.requests)} requests' input")
    return min(shares) >= TARGET


if __name__ == "__main__":
    sys.exit(not asyncio.run(main()))
