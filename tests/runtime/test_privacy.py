"""Export, erasure and retention miss nothing."""

import json
from datetime import timedelta

import pytest

from channels_core.store import upkeep
from channels_core.store.schema import TABLES
from channels_core.testing import USER
from tests.helpers import ANA, GROUP, OTHER, Recorder, make_bot, texts, until
from tests.runtime.test_operations import dump

EVERY_TABLE = " ".join(table.name for table in TABLES)


@pytest.mark.parametrize(
    ("name", "person"),
    [("telegram", "ana"), ("telegram", f"telegram:{USER}"), ("evolution", f"evolution:+{USER}")],
)
async def test_someone_who_only_spoke_in_a_group_is_found_by_any_name(run, database, name, person):
    bot = make_bot()
    bot.identify(lambda actor, message: ANA if USER in message.sender.id else actor)
    phone = (await run(bot, pace=True))[name]
    await phone.say("confidential", group=GROUP)
    await phone.say("kept", group=GROUP, user=OTHER)

    assert "confidential" in json.dumps(await bot.conversations.export(person))
    await bot.conversations.erase(person)
    left = repr(await dump(bot, EVERY_TABLE))
    assert [word in left for word in ("confidential", USER, "kept")] == [False, False, True]


async def test_erasing_reaches_group_messages_that_wait_or_run(run, database):
    agent = Recorder(held=True)
    bot = make_bot(agent, burst_window=0)
    sim = await run(bot)
    await sim["telegram"].write("confidential 1", group=GROUP)
    await until(lambda: agent.turns)
    await sim["telegram"].write("kept", group=GROUP, user=OTHER)
    await sim["telegram"].write("confidential 2", group=GROUP)

    assert "confidential 2" in json.dumps(await bot.conversations.export(f"telegram:{USER}"))
    await bot.conversations.erase(f"telegram:{USER}")
    agent.go.set()
    assert texts(await sim.settle()) == ["You said kept"]
    assert "confidential" not in repr(await dump(bot, EVERY_TABLE))


async def test_erasing_reaches_a_group_reply_that_went_again_as_plain_text(run, database):
    phone = (await run(bot := make_bot()))["telegram"]
    phone.platform.fail("markup")
    (sent,) = await phone.say("**confidential**", group=GROUP)
    assert (sent.text, sent.entities) == ("You said confidential", ())
    await bot.conversations.erase(f"telegram:{USER}")
    assert "confidential" not in repr(await dump(bot, EVERY_TABLE))


async def test_a_paced_chat_leaves_no_id_behind(run):
    bot = make_bot()
    await (await run(bot, pace=True))["telegram"].say("hi")
    await bot.conversations.erase(f"telegram:{USER}")
    tables = await dump(bot, EVERY_TABLE)
    assert (len(tables["paces"]), USER in repr(tables)) == (2, False)


async def test_retention_covers_conversations_and_threads(run, database):
    bot = make_bot()
    sim = await run(bot)
    await sim["whatsapp"].say("old")
    await sim["telegram"].say("old", group=GROUP)
    await bot.runs.answer(await bot.runs.start("old", actor=ANA))
    sim.advance(timedelta(days=31))
    await sim["telegram"].say("new", user=OTHER)

    await upkeep.purge(bot.runtime.db, timedelta(days=30).total_seconds())
    left = repr(await dump(bot, EVERY_TABLE))
    assert [word in left for word in (USER, GROUP, "'ana'", OTHER)] == [False, False, False, True]
    assert await bot.runs.threads(actor=ANA) == []
