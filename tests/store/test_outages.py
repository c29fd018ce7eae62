"""A database that is locked, full, read-only or out of reach, and one that is merely busy."""

import asyncio
import sqlite3
from contextlib import asynccontextmanager, closing

import aiohttp
import asyncpg
import pytest

from channels_core.errors import StoreUnavailable
from channels_core.store import open_database, seen
from channels_core.testing import simulate
from tests.helpers import echo, make_bot, texts
from tests.postgres import Network, connected
from tests.surfaces.support import app_of


@asynccontextmanager
async def serving(database):
    bot = make_bot(echo, burst_window=0)
    async with simulate(bot, app=app_of(bot), database=database) as sim:
        assert await health(sim) == 200
        yield sim


async def health(sim):
    async with sim.http.get(f"{sim.url}/webhooks/health") as response:
        return response.status


async def assert_refuses_a_crowd_in_time(sim):
    async def webhook():
        with pytest.raises(AssertionError, match="503"):
            await sim["telegram"].write("during")

    async def request(method, path, **options):
        async with http.request(method, path, headers={"x-user": "ana"}, **options) as response:
            assert response.status == 503

    async def write():
        with pytest.raises(StoreUnavailable):
            await sim.bot.send("telegram:1", "hello")

    async with aiohttp.ClientSession(sim.url) as http, asyncio.timeout(5):
        await asyncio.gather(
            *(write() for _ in range(300)),
            *(webhook() for _ in range(10)),
            request("GET", "/webhooks/health"),
            request("POST", "/agent/chat", json={"message": "during"}),
        )


async def assert_recovers(sim):
    async with asyncio.timeout(20):
        while await health(sim) != 200:
            await asyncio.sleep(0.05)
    assert texts(await sim["telegram"].say("after"))[-1] == "You said after"


@asynccontextmanager
async def locked(database):
    if database.startswith("sqlite"):
        file = database.removeprefix("sqlite:///")
        with closing(sqlite3.connect(file, check_same_thread=False)) as other:
            await asyncio.to_thread(other.execute, "BEGIN IMMEDIATE")
            yield
    else:
        async with connected(database) as other, other.transaction():
            await other.execute("LOCK agent_channels.conversations")
            yield


async def test_under_a_lock_everyone_is_refused_in_time(database):
    async with serving(database) as sim:
        async with locked(database):
            await assert_refuses_a_crowd_in_time(sim)
        await assert_recovers(sim)


async def test_on_a_silent_network_everyone_is_refused_in_time(postgres):
    async with Network(postgres.new_database()) as network, serving(network.url) as sim:
        network.silent = True
        await assert_refuses_a_crowd_in_time(sim)
        network.silent = False
        await assert_recovers(sim)


async def test_a_read_only_server_is_unhealthy(postgres):
    async def read_only(value):
        name = url.rpartition("/")[2]
        await admin.execute(f"ALTER DATABASE {name} SET default_transaction_read_only = {value}")

    url = postgres.new_database()
    async with serving(url) as sim, connected(url) as admin:
        await read_only("on")
        await admin.execute(
            """SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity
            WHERE datname = current_database() AND application_name = 'agent-channels'"""
        )
        await assert_refuses_a_crowd_in_time(sim)
        assert await health(sim) == 503
        await read_only("off")
        await assert_recovers(sim)


async def test_a_full_disk_is_unhealthy(tmp_path):
    async def limit(pages):
        await sim.bot.runtime.db.insist(lambda tx: tx.execute(f"PRAGMA max_page_count = {pages}"))

    async def fill():
        for _ in range(1000):
            await sim["telegram"].write("x" * 4000)

    bot = make_bot(echo, worker=False)
    async with simulate(bot, database=f"sqlite:///{tmp_path}/bot.db") as sim:
        ((empty,),) = await bot.runtime.db.execute("PRAGMA page_count")
        await limit(empty + 50)
        assert await health(sim) == 200
        with pytest.raises(AssertionError, match="503"):
            await fill()
        assert await health(sim) == 503
        await limit(10_000)
        assert await health(sim) == 200
        await sim["telegram"].write("after")
        assert await bot.runtime.db.execute("SELECT id FROM files") == []


@pytest.mark.parametrize("sql", ["SELEC 1", "SELECT nothing FROM jobs", "SELECT 1 FROM nowhere"])
async def test_a_mistake_in_sql_is_an_error_and_is_not_retried(database, sql):
    db = open_database(database)
    async with db.connect(), asyncio.timeout(10):
        with pytest.raises((sqlite3.OperationalError, asyncpg.SyntaxOrAccessError)):
            await db.insist(lambda tx: tx.execute(sql))
        assert await db.insist(lambda tx: seen.first_sight(tx, "key"))


async def test_a_long_queue_that_moves_refuses_nobody(postgres):
    db = open_database(f"{postgres.new_database()}?connection_limit=1")
    async with db.connect():
        answers = await asyncio.gather(*(db.execute("SELECT pg_sleep(0.1)") for _ in range(40)))
    assert len(answers) == 40
