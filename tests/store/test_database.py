import asyncio
import sqlite3
import stat
import subprocess
import sys
from contextlib import AsyncExitStack, closing

import pytest

from channels_core import Bot
from channels_core.errors import ConfigError, StoreUnavailable
from channels_core.store import jobs, open_database, seen
from channels_core.testing import simulate
from tests.helpers import ANA, Recorder, echo, make_bot, texts, until
from tests.postgres import Postgres


@pytest.fixture
async def pair(database):
    """Two connections to one new database, as two processes that start together would have."""
    dbs = [open_database(database) for _ in range(2)]
    async with AsyncExitStack() as stack:
        await asyncio.gather(*[stack.enter_async_context(db.connect()) for db in dbs])
        yield dbs


async def claim(db, count=1):
    return await db.insist(lambda tx: jobs.claim(tx, "turn", "", count, take_over_until=1e12))


async def test_a_failed_transaction_leaves_its_neighbours_whole(pair):
    db, other = pair

    async def see(key):
        async with db.transaction() as tx:
            await seen.first_sight(tx, key)
            if key == "b":
                raise ValueError

    results = await asyncio.gather(*map(see, "abc"), return_exceptions=True)
    assert [type(each) for each in results] == [type(None), ValueError, type(None)]
    async with other.transaction() as tx:
        assert [await seen.first_sight(tx, key) for key in "abc"] == [False, True, False]


async def test_each_job_goes_to_one_claimant(pair):
    async with pair[0].transaction() as tx:
        for number in range(100):
            await jobs.want_turn(tx, str(number))
    batches = await asyncio.gather(*[claim(db, 7) for db in pair for _ in range(10)])
    claimed = [lease.conversation for batch in batches for lease in batch]
    assert sorted(map(int, claimed)) == list(range(100))


async def test_a_lease_lasts_while_renewed_and_is_fenced_once_lost(pair):
    db, other = pair
    await db.insist(lambda tx: jobs.want_turn(tx, "chat"))
    (first,) = await claim(db)
    db.skew = other.skew = 8
    await db.insist(lambda tx: jobs.renew(tx, [first]))
    db.skew = other.skew = 16
    assert await claim(other) == []
    db.skew = other.skew = 19
    (second,) = await claim(other)
    assert second.crashes == 1
    for write in (jobs.check, jobs.release):
        with pytest.raises(jobs.LeaseLost):
            await db.insist(lambda tx, write=write: write(tx, first))
    await other.insist(lambda tx: jobs.release(tx, second))
    assert await jobs.idle_for(db, lambda queue: True) is None


async def test_work_that_arrives_under_a_lease_is_not_lost_or_run_twice(pair):
    db, other = pair
    await db.insist(lambda tx: jobs.want_turn(tx, "chat"))
    (lease,) = await claim(db)
    await other.insist(lambda tx: jobs.want_turn(tx, "chat"))
    assert await claim(other) == []
    await db.insist(lambda tx: jobs.release(tx, lease))
    assert len(await claim(other)) == 1


async def test_a_signal_reaches_the_other_process(pair):
    db, other = pair
    # Connecting wakes every listener once. After a first signal has been heard, that is over.
    with other.listen("send") as news:
        await db.insist(lambda tx: jobs.want_send(tx, "another chat"))
        await asyncio.wait_for(news.wait(), 20)
    with other.listen("turn") as news:
        await db.insist(lambda tx: jobs.want_turn(tx, "chat"))
        await asyncio.wait_for(news.wait(), 20)
    assert [lease.conversation for lease in await claim(other)] == ["chat"]


async def test_a_web_process_is_answered_by_a_worker_process(database):
    web, worker = Bot(None, database=database, worker=False), Bot(echo, database=database)
    async with web, worker:
        assert (await web.ask("hi", actor=ANA)).text == "You said hi"


async def test_a_stalled_worker_cannot_answer_a_second_time(database):
    stalled, rescuer = Recorder(held=True), Recorder()
    async with Bot(stalled, database=database) as one:
        run = await one.runs.start("hi", actor=ANA, thread="t")
        await until(lambda: stalled.turns)
        (two := Bot(rescuer, database=database)).runtime.skew = 60
        async with two:
            await two.runs.answer(run)
        stalled.go.set()
        await until(lambda: not one.runtime.busy)
        assert texts((await one.runs.thread("t", actor=ANA)).entries) == ["hi", "You said hi"]


async def test_the_bot_rides_out_a_restart_of_postgresql():
    with Postgres() as server:
        bot = make_bot(agent := Recorder(held=True), burst_window=0)
        async with simulate(bot, database=server.new_database()) as sim:
            await sim["telegram"].write("before")
            await until(lambda: agent.turns)
            await asyncio.to_thread(server.stop)
            agent.go.set()
            with pytest.raises(AssertionError, match="503"):
                await sim["telegram"].write("during")
            with pytest.raises(StoreUnavailable):
                await bot.send("telegram:1", "hello")
            assert not (await bot.health()).ok
            await asyncio.to_thread(server.start)
            await sim["telegram"].say("after")
    assert (texts(sim.sent), agent.texts) == (
        ["You said before", "You said after"],
        ["before", "after"],
    )


async def test_the_sqlite_files_are_for_their_owner_only(tmp_path):
    async with Bot(echo, database=f"sqlite:///{tmp_path}/new/bot.db") as bot:
        await bot.ask("hi", actor=ANA)
        modes = [stat.S_IMODE(file.stat().st_mode) for file in (tmp_path / "new").iterdir()]
    assert modes == [0o600] * 3


@pytest.mark.parametrize(
    ("url", "message"),
    [
        ("bot.db", "sqlite:///bot.db"),
        ("sqlite:///:memory:", "must be a file"),
        ("mysql://bot:hunter2@127.0.0.1/bot", "postgresql://"),
        ("postgresql://bot:hunter2@127.0.0.1:1/bot", "Can't open the PostgreSQL database"),
        ("postgresql://bot:hunter2/x@127.0.0.1:1/bot", "malformed"),
        (f"sqlite:///{__file__}", "not a database"),
    ],
)
async def test_a_bad_database_is_named_without_its_password(url, message):
    with pytest.raises(ConfigError, match=message) as caught:
        await Bot(echo, database=url).__aenter__()
    assert "hunter2" not in str(caught.value)


async def test_a_database_from_a_newer_release_is_refused(tmp_path):
    bot = Bot(echo, database=f"sqlite:///{tmp_path}/bot.db")
    async with bot:
        pass
    with closing(sqlite3.connect(tmp_path / "bot.db")) as raw, raw:
        raw.execute("UPDATE agent_channels_version SET version_num = '99'")
    with pytest.raises(ConfigError, match="newer"):
        await bot.__aenter__()


def test_alembic_is_loaded_only_to_migrate(database):
    code = f"""if True:
        import asyncio, sys
        from channels_core.store import open_database
        async def main():
            async with open_database({database!r}).connect(): pass
        asyncio.run(main())
        print(*sorted({{"alembic", "sqlalchemy"}} & sys.modules.keys()))"""
    loaded = [subprocess.check_output([sys.executable, "-c", code]).split() for _ in range(2)]
    assert loaded == [[b"alembic", b"sqlalchemy"], []]


async def test_bots_of_one_process_start_at_once_on_new_databases(tmp_path, postgres):
    async def answer(database):
        async with Bot(echo, database=database) as bot:
            return (await bot.ask("Hi", actor=ANA)).text

    files = [f"sqlite:///{tmp_path}/{name}.db" for name in "ab"]
    databases = [*files, postgres.new_database(), postgres.new_database()]
    answers = await asyncio.gather(*map(answer, databases), return_exceptions=True)
    assert answers == ["You said Hi"] * 4
