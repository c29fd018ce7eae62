"""What an earlier release stored must open whole. Never regenerate a dump: add a migration."""

import itertools
import sqlite3
import time
from contextlib import closing
from pathlib import Path

from alembic import command
from alembic.config import Config
from sqlalchemy import MetaData, NullPool
from sqlalchemy.ext.asyncio import create_async_engine

from channels_core import DataTable
from channels_core.store import migrations
from channels_core.testing import USER, simulate
from tests.helpers import ANA, OTHER, PNG, make_bot, texts


def shop():
    async def agent(turn):
        if turn.text == "refund":
            await turn.emit_ui(DataTable.from_rows([{"order": "A-1"}]))
            return await turn.call_tool("refund", order="A-1") and None
        return f"You said {turn.text}"

    bot = make_bot(agent)

    @bot.action(confirm="Refund {order}?")
    def refund(order: str) -> str:
        return f"Refunded {order}."

    return bot


def copy_to_postgres(connection, raw):
    """Make version 1's tables, and fill them with the rows of a SQLite database."""
    run = connection.exec_driver_sql
    run("CREATE SCHEMA agent_channels")
    run("SET search_path = agent_channels")
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(Path(migrations.__file__).parent))
    command.upgrade(config, "1")
    run(f"DELETE FROM {migrations.VERSION_TABLE}")
    tables = MetaData()
    tables.reflect(connection)
    for table in tables.sorted_tables:
        for row in raw.execute(f"SELECT {', '.join(table.columns.keys())} FROM {table.name}"):
            connection.execute(table.insert().values(row))
    for name, last in raw.execute("SELECT name, seq FROM sqlite_sequence"):
        run(f"SELECT setval(pg_get_serial_sequence('{name}', 'id'), {last})")


async def restored(dump, database):
    """The bot that wrote a dump, with that data in `database` and its clock put back to then."""
    in_file = database.startswith("sqlite:///")
    with closing(sqlite3.connect(database.removeprefix("sqlite:///") if in_file else "")) as raw:
        raw.executescript(Path(__file__).with_name(dump).read_text())
        ((written_at,),) = raw.execute("SELECT max(at) FROM seen")
        if not in_file:
            engine = create_async_engine(database.replace("://", "+asyncpg://"), poolclass=NullPool)
            async with engine.begin() as connection:
                await connection.run_sync(copy_to_postgres, raw)
    bot = shop()
    bot.runtime.skew = written_at - time.time()
    return bot


async def test_version_1_opens_with_its_history_proposal_queues_and_dead_letter(database):
    bot = await restored("version_1.sql", database)
    async with simulate(bot, database=database) as sim:
        await sim.settle()
        assert {(each.chat, each.text, each.file and each.file.data) for each in sim.sent} == {
            (OTHER, "Unsent", PNG.data),
            (USER, "You said waiting", None),
        }
        entries = await bot.conversations.history(f"telegram:{USER}")
        assert [each.role for each in entries] == ["user", *["assistant"] * 2, "tool", "assistant"]
        assert bot.catalog.restore(entries[1].component).rows == [{"order": "A-1"}]
        (proposal,) = await bot.proposals.open()
        assert texts(await sim.settle(bot.proposals.approve(proposal.id))) == ["Refunded A-1."]
        (letter,) = await bot.dead_letters.list()
        assert texts(await sim.settle(bot.dead_letters.retry(letter.id))) == ["You said refused"]
        assert texts((await bot.runs.thread("t", actor=ANA)).entries) == ["hi", "You said hi"]


async def test_version_1_opens_with_all_that_was_waiting_for_a_person(database):
    bot = await restored("version_1_waiting.sql", database)
    async with simulate(bot, database=database) as sim:
        telegram, whatsapp = sim["telegram"], sim["whatsapp"]
        telegram.platform.ids = itertools.count(5000)
        assert await sim.settle() == []
        (waiting,) = await bot.conversations.list(waiting=True)
        assert waiting.id == (await bot.conversations.get("telegram:2")).id
        assert texts(await telegram.say("yes", user="1")) == ["Refunded A-1."]

        assert await telegram.say("anyone?", user="2") == []
        await bot.conversations.resume("telegram:2")
        assert texts(await telegram.say("back", user="2")) == ["You said back"]

        (letter,) = await bot.dead_letters.list()
        assert texts(await sim.settle(bot.dead_letters.retry(letter.id))) == ["You said refused"]

        assert not await bot.send(f"whatsapp:+{USER}", "Again", key="held")
        assert texts(await whatsapp.say("here")) == ["Held for you", "You said here"]
