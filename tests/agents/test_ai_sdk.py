"""VercelAgent against npm's `ai` package."""

import asyncio
import json
from pathlib import Path

import pytest

from channels_core import Attachment
from channels_core.agents import VercelAgent
from tests.helpers import ANA, PNG
from tests.surfaces.support import ORDER, shop


@pytest.fixture
async def route():
    program = Path(__file__).parent / "ai_sdk_server" / "serve.js"
    node = await asyncio.create_subprocess_exec("node", program, stdout=asyncio.subprocess.PIPE)
    yield f"http://127.0.0.1:{int(await node.stdout.readline())}"
    node.terminate()
    await node.communicate()


async def test_instructions_files_and_tool_results_reach_the_sdks_model(run, route):
    await run(bot := shop(VercelAgent(route), instructions="Sell."))
    files = [
        Attachment("image", "image/png", data=PNG.data),
        Attachment("document", "text/csv", data="nome\nJoão".encode("utf-16")),
    ]
    started = await bot.runs.start("Where is A1?", actor=ANA, attachments=files)
    answer = await bot.runs.answer(started)

    instructions, question, _, result = json.loads(answer.text)
    assert instructions["content"][0]["text"].endswith("\nSell.")
    words, picture = question["content"]
    assert words["text"].endswith("nome\nJoão")
    assert picture["mediaType"] == "image/png"
    assert "shipped" in result["content"][0]["output"]["value"]
    assert answer.components[0].props == ORDER
