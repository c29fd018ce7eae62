import io
import json
import os
import re
import signal
import subprocess
import sys

import pytest

from channels_telegram import Telegram


def say(text):
    return json.dumps(Telegram().simulator().message(text))


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "channels_core.cli", "--help"]
    ran = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in ran.stderr.splitlines()}
    assert "dead-letters" in ran.stdout
    assert "typer" in imported
    assert not imported & {"fastapi", "pydantic", "aiohttp", "rich", "channels_core.bot"}


def test_a_new_project_passes_its_tests_with_no_key(cli, folder):
    assert cli("init", "shop").status == 0
    assert (folder / "shop/.env").stat().st_mode & 0o077 == 0
    assert ".env" in (folder / "shop/.gitignore").read_text().split()
    env = (folder / "shop/.env").read_text()
    assert "<random>" not in env
    assert len(set(re.findall(r"=([0-9a-f]{48})$", env, re.MULTILINE))) == 2
    ran = subprocess.run(
        [sys.executable, "-m", "pytest", "-q"], cwd=folder / "shop", capture_output=True, text=True
    )
    assert ran.returncode == 0, ran.stdout
    assert "2 passed" in ran.stdout


def test_init_overwrites_nothing(cli, folder):
    (folder / ".env").write_text("export TELEGRAM_WEBHOOK_SECRET = mine")
    assert cli("init").status == 0
    env = (folder / ".env").read_text()
    assert env.startswith("export TELEGRAM_WEBHOOK_SECRET = mine\n")
    assert env.count("TELEGRAM_WEBHOOK_SECRET") == env.count("WHATSAPP_VERIFY_TOKEN") == 1
    (folder / "app.py").write_text("mine")
    assert cli("init").error == "app.py is already there. Name another folder."
    assert (folder / "app.py").read_text() == "mine"


@pytest.mark.parametrize(
    ("more", "arguments", "said"),
    [
        ("", ["chat", "shop:bot"], "There is no module shop in this folder."),
        ("", ["dev", "shop:bot"], "There is no module shop in this folder."),
        ("", ["chat", "/app.py"], "Name the bot as module:name"),
        ("", ["chat", "app:agent"], "The module app has no Bot named agent. Try app:bot."),
        ("", ["chat", "--channel", "sms"], "no channel 'sms'. It has telegram, whatsapp."),
        ("", ["chat", "--user", "ana"], "--user is a phone number"),
        ("", ["replay", "none.json"], "none.json: No such file or directory."),
        ("", ["serve"], "TELEGRAM_BOT_TOKEN is not set."),
        ("", ["worker"], "TELEGRAM_BOT_TOKEN is not set."),
        ("", ["webhook", "set", "bot.example.com"], "Give the app's URL without the route"),
        ("", ["webhook", "set", "https://x.example/webhooks/telegram"], "without the route"),
        ("", ["dead-letters", "show", "4"], "There is no dead letter 4."),
        ("bot = Bot(agent)", ["chat"], "The bot has no channels."),
        ("1 / 0", ["doctor"], "ZeroDivisionError: division by zero (app.py, line 28)"),
        ("def", ["doctor"], "SyntaxError: invalid syntax (app.py, line 28)"),
    ],
)
def test_an_error_is_one_line(cli, app, more, arguments, said):
    app(more)
    assert said in cli(*arguments).error


def test_a_worker_that_ends_gives_the_signals_back(cli, app):
    before = [*map(signal.getsignal, (signal.SIGINT, signal.SIGTERM))]
    assert cli("worker").status == 1
    assert [*map(signal.getsignal, (signal.SIGINT, signal.SIGTERM))] == before


def test_chat_types_and_taps(cli, app, monkeypatch):
    app("bot.runtime.configure(allow=Bot(agent, allow=[]).runtime.config.allow)")
    monkeypatch.setattr(sys, "stdin", io.StringIO("hello\n\nrefund\napprove\n"))
    assert cli("chat", "app.py", "--channel", "whatsapp").out.splitlines() == [
        "bot > You said hello",
        "bot > Refund A-1?",
        "      [Approve] [Reject]",
        "bot > Refunded A-1.",
    ]


def test_replay_prints_the_conversation_and_leaves_no_database(cli, app, folder):
    (folder / "hi.json").write_text(say("hi"))
    expected = "telegram > hi\ntelegram < You said hi\n"
    assert cli("replay", "hi.json").out == cli("replay", "app:bot", "hi.json").out == expected
    assert not (folder / "bot.db").exists()


def test_a_narrow_encoding_gets_escapes(cli, app, folder, monkeypatch):
    (folder / "hi.json").write_text(say("olá"))
    monkeypatch.setattr(sys, "stdout", out := io.TextIOWrapper(io.BytesIO(), "ascii"))
    assert cli("replay", "hi.json").status == 0
    out.flush()
    assert rb"You said ol\xe1" in out.buffer.getvalue()


def test_replay_fails_if_the_agent_does(cli, app, folder):
    (folder / "crash.json").write_text(say("crash"))
    assert "The agent failed in 1 of the turns" in cli("replay", "crash.json").error


def test_the_modules_own_app_is_started(cli, app, folder):
    app("""
from contextlib import asynccontextmanager
from fastapi import FastAPI

@asynccontextmanager
async def lifespan(app):
    os.environ["GREETING"] = "Open."
    yield

web = FastAPI(lifespan=lifespan)
web.include_router(bot.router, prefix="/bot")
""")
    (folder / "hi.json").write_text(say("hi"))
    assert "telegram < Open. hi" in cli("replay", "hi.json").out


@pytest.mark.parametrize(
    "content",
    [b"GREETING=Ol\xc3\xa1", b'\xef\xbb\xbfexport GREETING = "Ol\xc3\xa1" # hello\r\n\r\n'],
)
def test_the_env_file_is_read(cli, app, folder, content):
    (folder / ".env").write_bytes(content + b"\nTELEGRAM_API_URL=http://127.0.0.1:7")
    (folder / "hi.json").write_text(say("hi"))
    assert "telegram < Olá hi" in cli("replay", "hi.json").out
    assert os.environ["TELEGRAM_API_URL"] == "http://127.0.0.1:9"


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (b"A=1\n\nTOKEN: hunter2\n", ".env, line 3: expected NAME=value."),
        (b"A=1\nhunter2\n", ".env, line 2: expected NAME=value."),
        (b'A="hunter2\n', ".env, line 1: expected NAME=value."),
        ("A=1".encode("utf-16"), ".env is not UTF-8. Save it again in that encoding."),
    ],
)
def test_a_bad_env_file_is_named_without_its_values(cli, app, folder, content, said):
    (folder / ".env").write_bytes(content)
    assert cli("doctor").error == said
