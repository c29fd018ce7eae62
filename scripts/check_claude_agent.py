"""Runs examples/claude_agent.py on the real SDK, against a scripted model on loopback.

The SDK is 300 MB, so the tests leave it out. From the repository's root:

    .venv/bin/uv pip install --python .venv claude-agent-sdk
    .venv/bin/python -m scripts.check_claude_agent
"""

import asyncio
import json
import os
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from channels_core import Actor
from channels_core.errors import AgentError
from channels_core.testing import serve, simulate
from examples.claude_agent import bot
from tests.agents.providers import Anthropic, Call, Reply, error
from tests.helpers import collect


def isolate(home: str, url: str) -> None:
    """The SDK's process inherits this environment, and must find no real key or host in it."""
    path = os.environ["PATH"]
    os.environ.clear()
    os.environ.update(PATH=path, HOME=home, ANTHROPIC_BASE_URL=url, ANTHROPIC_API_KEY="dummy")
    os.environ.update(HTTPS_PROXY=url, NO_PROXY="127.0.0.1")
    off = "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC DISABLE_TELEMETRY DISABLE_ERROR_REPORTING"
    os.environ.update(dict.fromkeys([*off.split(), "DISABLE_AUTOUPDATER"], "1"))


@bot.tool
async def opening_hours() -> str:
    """When the shop is open."""
    return "Nine to five."


async def check(model: Anthropic, home: Path) -> None:
    async with simulate(bot):

        async def say(text: str, *replies: object) -> str:
            model.script += replies
            answer = (await bot.ask(text, actor=Actor("ana"), thread="t")).text
            assert not model.script
            print(f"> {text}\n< {answer}")
            return answer

        hours = Reply(Call("mcp__bot__opening_hours"))
        assert await say("When?", hours, Reply(["At ", "nine."])) == "At nine."
        assert "Nine to five." in model.sent()
        used = await bot.usage()
        assert (used.model_calls, used.input_tokens, used.output_tokens) == (2, 2, 2), used
        assert used.cost
        offered = {tool["name"] for tool in model.requests[-1]["tools"]}
        assert offered == {"mcp__bot__refund", "mcp__bot__opening_hours"}, offered

        refund = Reply(Call("mcp__bot__refund", '{"order_id": "A1"}'))
        asked = len(model.requests)
        assert await say("Refund A1", refund) == "Refund order A1?"
        assert "At nine." in model.sent()
        assert await say("yes") == "Order A1 is refunded."
        assert len(model.requests) == asked + 1

        (note := home / "note.txt").write_text("The code is 4321.")
        read = Call("Read", json.dumps({"file_path": str(note)}))
        shell = Call("Bash", json.dumps({"command": f"cat {note}"}))
        assert await say(f"Read @{note}", Reply(read, shell), Reply("I can't.")) == "I can't."
        assert "4321" not in json.dumps(model.requests)

        for status in 401, 504, 529:
            assert await say("Still there?", error(status), Reply("Yes.")) == "Yes."
        errors = collect(bot.on_error)
        with suppress(AgentError):
            await say("And now?", *[error(404)] * 10)  # The SDK tries in several ways.
        assert "404" in str(errors[0])
        assert "hunter2" not in str(errors[0])  # The provider's words quote a key.
        assert [each for each in home.rglob("*") if each.is_file()] == [note]


async def main() -> None:
    model = Anthropic()
    with TemporaryDirectory() as home:
        async with serve(model.app) as url:
            isolate(home, url)
            await check(model, Path(home))
    print("All as expected.")


if __name__ == "__main__":
    asyncio.run(main())
