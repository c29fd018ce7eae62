import json
import logging
import subprocess
import sys
from datetime import timedelta
from pathlib import Path

import pytest

from channels_core import Actor, Bot
from channels_core.errors import ConfigError, NotFound
from channels_core.store import upkeep
from channels_core.testing import USER
from tests.helpers import ANA, GROUP, OTHER, PNG, Recorder, echo, make_bot, texts

TABLES = "aliases conversations dead_letters files frames history inbox jobs journal outbox "
TABLES += "proposals receipts runs"


async def dump(bot, tables=TABLES):
    db = bot.runtime.db
    return {
        t: [tuple(row) for row in await db.execute(f"SELECT * FROM {t}")] for t in tables.split()
    }


async def test_no_secret_or_message_text_is_logged_or_stored_in_an_error(run, channel, caplog):
    caplog.set_level(logging.DEBUG)
    sim = await run(bot := make_bot(agent := Recorder()))
    phone = sim[channel]
    for fault in ("drop", 500, "refused"):
        phone.platform.fail(fault)
    phone.platform.fail("refused", on="download")
    await phone.say("my private words", file=PNG)
    (letter,) = await bot.dead_letters.list()
    shown = (
        caplog.text + letter.reason + repr([bot, bot.runtime.config.channels, bot.runtime.config])
    )
    assert "failed" in caplog.text
    assert "private words" not in shown
    everything = shown + repr(await dump(bot)) + agent.turns[0].prompt
    assert [secret for secret in phone.platform.secrets if secret in everything] == []


async def test_one_call_exports_a_person_and_one_erases_them(run, database):
    async def agent(turn):
        await turn.send_file(PNG)
        await turn.call_tool("note", text=turn.text)

    bot = make_bot(agent)
    bot.identify(lambda actor, message: ANA if message.sender.id.endswith(USER) else actor)

    @bot.action(confirm="Note {text}?")
    def note(text: str) -> None: ...

    sim = await run(bot)
    await sim["telegram"].say("kept", user=OTHER, group=GROUP)
    before = await dump(bot)
    sim["whatsapp"].platform.fail("refused")
    await sim["whatsapp"].say("secret 1")
    await sim["telegram"].say("secret 2", group=GROUP)
    await bot.ask("secret 3", actor=ANA)
    await sim.settle()
    exported = json.dumps(await bot.conversations.export(f"whatsapp:+{USER}"))
    assert [word in exported for word in ("secret 1", "secret 2", "secret 3", "kept")] == [
        *[True] * 3,
        False,
    ]
    await bot.conversations.erase("ana")
    after = await dump(bot)
    assert len(after.pop("conversations")) == len(before.pop("conversations"))
    assert after == before


async def test_finished_work_is_purged_and_history_only_with_a_retention(run, database):
    sim = await run(bot := make_bot())
    phone, db = sim["whatsapp"], bot.runtime.db
    body = phone.platform.message("hi")
    (sent,) = await phone.deliver(body)
    await phone.deliver(phone.platform.status(sent, "read"))
    await sim.settle(bot.send(f"whatsapp:{USER}", PNG))
    await bot.ask("hi", actor=ANA)
    sim.advance(timedelta(days=7.5))
    await upkeep.purge(db, None)
    assert await phone.deliver(body) == []
    sim.advance(timedelta(days=1))
    await upkeep.purge(db, None)
    left = {table for table, rows in (await dump(bot, f"{TABLES} seen")).items() if rows}
    assert left == {"aliases", "conversations", "files", "history"}  # Files have 30 days.
    await phone.say("recent")
    await upkeep.purge(db, timedelta(days=5).total_seconds())
    assert texts(await bot.conversations.history(f"whatsapp:{USER}")) == [
        "recent",
        "You said recent",
    ]


async def test_health_fails_when_nobody_works(tmp_path):
    bot = Bot(echo, database=f"sqlite:///{tmp_path}/bot.db", worker=False)
    assert not (await bot.health()).ok
    async with bot:
        await bot.runs.start("hi", actor=ANA)
        assert (await bot.health()).ok
        bot.runtime.db.skew += 301
        health = await bot.health()
    assert (health.ok, health.backlog.turns) == (False, 1)


async def test_a_bot_that_is_not_running_says_how_to_start_it():
    with pytest.raises(ConfigError, match="async with bot"):
        await Bot(echo).ask("hi", actor=Actor("a"))


async def test_an_unknown_conversation_is_not_found(run):
    await run(bot := make_bot())
    with pytest.raises(NotFound):
        await bot.conversations.history("telegram:1")


TRACED = """
import asyncio, json
from opentelemetry import metrics, trace
from opentelemetry.sdk.metrics import MeterProvider
from opentelemetry.sdk.metrics.export import InMemoryMetricReader
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from channels_core import Bot
from channels_core.testing import ScriptedModel, simulate, use_tool
from channels_telegram import Telegram

trace.set_tracer_provider(provider := TracerProvider())
provider.add_span_processor(SimpleSpanProcessor(spans := InMemorySpanExporter()))
metrics.set_meter_provider(MeterProvider([reader := InMemoryMetricReader()]))
bot = Bot(ScriptedModel(use_tool("look"), use_tool("act")), channels=[Telegram()])
bot.tool(name="look")(lambda: 1)
bot.action(name="act", confirm="Sure?")(lambda: 2)

async def main():
    async with simulate(bot) as sim:
        await sim["telegram"].say("hi")
        await sim["telegram"].tap("Approve")

asyncio.run(main())
traces = {}
for span in sorted(spans.get_finished_spans(), key=lambda span: span.start_time):
    if span.instrumentation_scope.name == "agent-channels":
        traces.setdefault(span.context.trace_id, []).append(span.name)
scopes = reader.get_metrics_data().resource_metrics[0].scope_metrics
names = [m.name for s in scopes if s.scope.name == "agent-channels" for m in s.metrics]
print(json.dumps([list(traces.values()), sorted(names)]))
"""


def test_one_trace_runs_from_the_webhook_to_the_send():
    # In a process of its own, since a provider can't be uninstalled.
    done = subprocess.run(
        [sys.executable, "-c", TRACED], capture_output=True, text=True, check=True
    )
    traces, metrics = json.loads(done.stdout)
    assert traces == [
        ["webhook", "turn", "model", "tool", "model", "approval.propose", "send"],
        ["webhook", "turn", "approval.decide", "tool", "send"],
    ]
    names = ("received", "response.duration", "sends", "tokens", "turn.duration", "unpriced")
    assert metrics == [f"agent_channels.{name}" for name in names]
    assert done.stderr == ""


async def test_erasing_finds_a_person_who_was_since_turned_away_and_leaves_no_bytes(run):
    bot, customers = make_bot(), [None, ANA]
    bot.identify(lambda actor, message: customers.pop())
    phone = (await run(bot))["telegram"]
    await phone.say("confidential")
    await phone.say("hello?")
    await bot.conversations.erase("ana")
    folder = Path(bot.runtime.config.database.removeprefix("sqlite:///")).parent
    # In another process, since closing a database file would drop this one's locks on it.
    found = subprocess.run(["grep", "-rl", "confidential", folder], capture_output=True)
    assert (found.returncode, found.stdout) == (1, b"")


async def test_erasing_finds_a_person_who_only_ever_wrote_to_staff(run, database):
    bot = make_bot()
    bot.identify(lambda actor, message: ANA)
    phone = (await run(bot))["whatsapp"]
    await phone.deliver(phone.platform.echo("Owner here."))
    await phone.say("confidential")
    assert "confidential" in json.dumps(await bot.conversations.export("ana"))
    await bot.conversations.erase("ana")
    assert "confidential" not in repr(await dump(bot))
