import asyncio
import os
import sys
from dataclasses import dataclass
from unittest import mock

import pytest

from channels_core.cli.main import main

APP = """
import asyncio
import os
from pathlib import Path

from channels_core import Bot
from channels_telegram import Telegram
from channels_whatsapp import WhatsApp

async def agent(turn):
    if turn.text == "crash":
        raise RuntimeError("The agent is broken.")
    if turn.text == "slow":
        Path("started").touch()
        while not Path("go").exists():
            await asyncio.sleep(0.01)
    if turn.text == "refund":
        await turn.call_tool("refund", order="A-1")
        return None
    return f"{os.environ.get('GREETING', 'You said')} {turn.text}"

bot = Bot(agent, channels=[Telegram(), WhatsApp()], burst_window=0)

@bot.action(confirm="Refund {order}?")
async def refund(order: str) -> str:
    "Refund an order."
    return f"Refunded {order}."
"""


@dataclass
class Ran:
    status: int
    out: str
    err: str

    @property
    def error(self):
        """The one line of a command that failed."""
        assert self.status == 1
        (line,) = self.err.splitlines()
        return line.removeprefix("Error: ")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """An empty project, from which no client can reach past loopback."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    ours = ("SLACK", "TELEGRAM", "WHATSAPP", "EVOLUTION", "ANTHROPIC", "OPENAI", "MODEL")
    env = {name: value for name, value in os.environ.items() if not name.startswith(ours)}
    for name in (
        "SLACK_API",
        "TELEGRAM_API",
        "WHATSAPP_API",
        "EVOLUTION_API",
        "ANTHROPIC_BASE",
        "OPENAI_BASE",
    ):
        env[f"{name}_URL"] = "http://127.0.0.1:9"
    with mock.patch.dict(os.environ, env, clear=True):
        yield tmp_path
    sys.modules.pop("app", None)


@pytest.fixture
def app(folder):
    """Writes app.py, with `more` at its end."""

    def write(more="", *, source=APP):
        (folder / "app.py").write_text(source + more)

    write()
    return write


@pytest.fixture
def cli(capsys, monkeypatch):
    """Runs the command in this process, which saves a second or two of imports."""

    def run(*arguments):
        sys.modules.pop("app", None)
        sys.path_importer_cache.pop(os.getcwd(), None)  # noqa: PTH109
        monkeypatch.setattr(sys, "argv", ["agent-channels", *map(str, arguments)])
        with pytest.raises(SystemExit) as exit:
            main()
        return Ran(exit.value.code, *capsys.readouterr())

    return run


@pytest.fixture
def command(cli):
    """`cli`, for a test whose own event loop must go on serving meanwhile."""
    return lambda *arguments: asyncio.to_thread(cli, *arguments)
