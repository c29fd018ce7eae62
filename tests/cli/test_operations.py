"""The commands that call the platforms, against simulators that the settings point to."""

import asyncio
import json
import os
import signal
import socket
import sys
from contextlib import asynccontextmanager

import aiohttp
import pytest

from channels_core.testing import serve, simulate
from channels_telegram import Telegram
from channels_whatsapp import WhatsApp
from tests.helpers import make_bot, texts, until


@pytest.fixture
async def telegram(app):
    telegram, whatsapp = Telegram().simulator(), WhatsApp().simulator()
    async with serve(telegram) as telegram_url, serve(whatsapp) as whatsapp_url:
        twin = telegram.channel_at(telegram_url)
        token, secret, verify_token = whatsapp.secrets
        os.environ.update(
            TELEGRAM_API_URL=telegram_url,
            TELEGRAM_BOT_TOKEN=twin.token,
            TELEGRAM_WEBHOOK_SECRET=twin.webhook_secret,
            WHATSAPP_API_URL=whatsapp_url,
            WHATSAPP_ACCESS_TOKEN=token,
            WHATSAPP_APP_SECRET=secret,
            WHATSAPP_VERIFY_TOKEN=verify_token,
            WHATSAPP_PHONE_NUMBER_ID=whatsapp.number,
        )
        yield telegram


@asynccontextmanager
async def process(*arguments):
    started = await asyncio.create_subprocess_exec(
        sys.executable, "-m", "channels_core.cli", *arguments, stderr=asyncio.subprocess.PIPE
    )
    try:
        async with asyncio.timeout(90):
            yield started
    finally:
        if started.returncode is None:
            started.kill()
        await started.communicate()


async def logs(started, words):
    while words not in (line := (await started.stderr.readline()).decode()):
        assert line, "The process has ended."


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


async def test_doctor_names_the_fix_and_is_content_after_it(telegram, command):
    before = await command("doctor")
    assert before.status == 1
    assert "FAIL  telegram  No webhook is set.\n" in before.out
    assert "FAIL  whatsapp  The app isn't subscribed" in before.out
    assert before.out.count("Fix: Run `agent-channels webhook set`") == 3

    assert (await command("webhook", "set", "https://bot.example.com/")).out.splitlines() == [
        "telegram: https://bot.example.com/webhooks/telegram",
        "whatsapp: https://bot.example.com/webhooks/whatsapp",
    ]
    after = await command("doctor")
    assert (after.status, after.out.splitlines()[-1]) == (0, "All is well.")

    assert (await command("doctor", "--polling")).status == 1
    assert (await command("webhook", "delete")).status == 0
    assert (await command("doctor", "--polling")).status == 0


async def test_doctor_reports_every_fault_and_no_secret(telegram, command, app):
    app("""
from renderers import Images
bot = Bot("nobody:model", channels=[Telegram(), WhatsApp()], images=Images(), database="mysql://")
""")
    os.environ.update(TELEGRAM_BOT_TOKEN="1:hunter2", WHATSAPP_APP_SECRET="", CHROMIUM_PATH="none")
    ran = await command("doctor")
    failed = {line.split()[1] for line in ran.out.splitlines() if line.startswith("FAIL")}
    assert failed - {"fonts"} == {"agent", "database", "browser", "telegram", "whatsapp"}
    assert "Telegram refuses the token." in ran.out
    assert "WHATSAPP_APP_SECRET is not set." in ran.out
    assert "hunter2" not in ran.out + ran.err


async def test_one_channels_fault_does_not_keep_the_other_from_being_set(telegram, command):
    os.environ["TELEGRAM_BOT_TOKEN"] = "1:wrong"
    ran = await command("webhook", "set", "app:bot", "https://bot.example.com")
    assert ran.error.startswith("telegram: ")
    assert ran.out == "whatsapp: https://bot.example.com/webhooks/whatsapp\n"


async def test_a_port_in_use_is_one_line(telegram, command):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        for name in ("serve", "dev"):
            ran = await command(name, "--port", taken.getsockname()[1])
            assert ran.error.endswith("Address already in use. Try another --port.")


async def test_dead_letters_are_listed_retried_and_discarded_with_no_secrets(app, command):
    assert (await command("dead-letters", "list")).out == "There are no dead letters.\n"
    async with simulate(make_bot(), database="sqlite:///bot.db") as simulation:
        for text in ("one", "two"):
            simulation["telegram"].platform.fail("refused")
            await simulation["telegram"].say(text)
    listed = (await command("dead-letters", "list")).out.splitlines()
    first, second = (line.split("\t")[0] for line in listed)
    assert "MESSAGE_INVALID" in listed[0]
    shown = json.loads((await command("dead-letters", "show", first)).out)
    assert shown["content"]["text"] == "You said one"
    assert "Dead letters: 2." in (await command("doctor")).out

    assert (await command("dead-letters", "discard", second)).status == 0
    assert (await command("dead-letters", "retry", "app:bot", first)).status == 0
    async with simulate(make_bot(), database="sqlite:///bot.db") as simulation:
        await simulation.settle()
        assert texts(simulation.sent) == ["You said one"]
        assert await simulation.bot.dead_letters.list() == []


async def test_a_worker_serves_a_web_only_bot_and_drains_on_sigterm(telegram, app, folder):
    app("bot = Bot(agent, channels=[Telegram()], burst_window=0, worker=False)")
    port, body = free_port(), json.dumps(telegram.message("slow")).encode()
    async with (
        process("serve", "--port", str(port), "--record", "taped") as web,
        process("worker") as worker,
        aiohttp.ClientSession() as http,
    ):
        await logs(web, url := f"http://127.0.0.1:{port}/webhooks/telegram")
        async with http.post(url, data=body, headers=telegram.sign(body)) as response:
            assert response.status == 200
        await until((folder / "started").exists, 60)
        worker.send_signal(signal.SIGTERM)
        await logs(worker, "Finishing the work under way")
        (folder / "go").touch()
        assert await worker.wait() == 0
        web.send_signal(signal.SIGINT)
        await web.wait()
        assert b"Traceback" not in await web.stderr.read()
    assert texts(telegram.sent) == ["You said slow"]
    assert json.loads((folder / "taped/telegram.jsonl").read_text())["message"]["text"] == "slow"


async def test_serve_polls_with_no_webhook_secret(telegram):
    del os.environ["TELEGRAM_WEBHOOK_SECRET"]
    telegram.queue(telegram.message("hi"))
    async with process("serve", "--polling", "--port", str(free_port())):
        await until(lambda: telegram.sent, 60)
    assert texts(telegram.sent) == ["You said hi"]


async def test_doctor_says_when_the_model_is_retired(command, app):
    app('bot = Bot("anthropic:claude-sonnet-4-5")')
    os.environ.update(ANTHROPIC_API_KEY="unused", ANTHROPIC_BASE_URL="http://127.0.0.1:9")
    ran = await command("doctor")
    assert (ran.status, "retired" in ran.out) == (1, True)
