"""PostgreSQL as people reach it: through a pooler, by a pasted URL, beside their own tables."""

import asyncio
import sys
from pathlib import Path

import pytest
from alembic import command
from alembic.config import Config
from sqlalchemy import NullPool
from sqlalchemy.ext.asyncio import create_async_engine

from channels_core import Bot
from channels_core.errors import ConfigError
from channels_core.store import migrations, open_database
from tests.helpers import ANA, echo
from tests.postgres import Postgres, connected, pgbouncer


@pytest.fixture
def url(postgres):
    return postgres.new_database()


@pytest.fixture(params=["session", "transaction"])
async def pooled(request, url):
    async with pgbouncer(url, request.param) as address:
        yield address


async def ask(url):
    async with Bot(echo, database=url) as bot:
        return (await bot.ask("hi", actor=ANA)).text


async def rows(url, sql):
    async with connected(url) as connection, connection.transaction():
        return [tuple(row) for row in await connection.fetch(sql)]


async def public_tables(url):
    sql = "SELECT tablename FROM pg_tables WHERE schemaname = 'public'"
    return {name for (name,) in await rows(url, sql)}


async def version_1_in_public(url):
    """What 0.1 made behind a pooler that ignored its `search_path`."""

    def upgrade(connection):
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", str(Path(migrations.__file__).parent))
        command.upgrade(config, "1")

    engine = create_async_engine(url.replace("://", "+asyncpg://"), poolclass=NullPool)
    async with engine.begin() as connection:
        await connection.exec_driver_sql("CREATE SCHEMA IF NOT EXISTS agent_channels")
        await connection.run_sync(upgrade)


async def test_two_processes_work_together_behind_pgbouncer(pooled):
    web, worker = Bot(None, database=pooled, worker=False), Bot(echo, database=pooled)
    async with web, worker:
        answers = await asyncio.gather(*(web.ask(str(n), actor=ANA) for n in range(15)))
        assert (await web.health()).ok
    assert [each.text for each in answers] == [f"You said {n}" for n in range(15)]
    assert await public_tables(pooled) == set()
    assert await rows(pooled, "SHOW search_path") == [('"$user", public',)]


async def test_a_signal_crosses_pgbouncer(pooled):
    db, other = open_database(pooled), open_database(pooled)
    async with db.connect(), other.connect(), asyncio.timeout(8):
        with other.listen("it's") as news:
            await news.wait()  # Connecting wakes every listener once.
            news.clear()
            async with db.transaction() as tx:
                tx.signal("it's")
            await news.wait()


async def test_processes_that_start_together_behind_pgbouncer_all_start(pooled):
    code = f"""if True:
        import asyncio
        from channels_core.store import open_database
        async def main():
            async with open_database({pooled!r}).connect(): pass
        asyncio.run(main())"""
    started = [await asyncio.create_subprocess_exec(sys.executable, "-c", code) for _ in range(3)]
    assert [await each.wait() for each in started] == [0, 0, 0]


async def test_tables_that_landed_in_public_are_moved_with_their_data(url, pooled):
    await version_1_in_public(url)
    await rows(url, "INSERT INTO files VALUES (7, 'kept')")
    await rows(url, "CREATE TABLE orders (id int)")
    assert await ask(pooled) == "You said hi"
    assert await rows(url, "SELECT id, data FROM agent_channels.files") == [(7, b"kept")]
    assert await public_tables(url) == {"orders"}


async def test_another_apps_tables_of_the_same_names_are_left_alone(url, pooled):
    names = {"conversations", "jobs", "files", "alembic_version"}
    for name in names:
        await rows(url, f"CREATE TABLE {name} AS SELECT 'theirs' AS id")
    assert await ask(pooled) == "You said hi"
    assert await public_tables(url) == names
    for name in names:
        assert await rows(url, f"SELECT * FROM {name}") == [("theirs",)]


async def test_two_sets_of_tables_are_not_chosen_between_in_silence(url):
    await ask(url)
    await version_1_in_public(url)
    with pytest.raises(ConfigError, match="agent_channels and public"):
        await ask(url)


@pytest.fixture(scope="module")
def secured():
    with Postgres() as server:
        yield server, server.use_tls()


@pytest.mark.parametrize(
    ("scheme", "query"),
    [
        ("postgresql", "sslmode=require&channel_binding=require"),
        ("postgresql", "sslmode=verify-full&sslrootcert=system&connect_timeout=15"),
        ("postgres", "sslmode=require&supa=base-pooler.x&pgbouncer=true"),
        ("postgresql", "schema=public&connection_limit=1&pool_timeout=20&sslaccept=strict"),
        ("postgresql+asyncpg", "ssl=require&prepared_statement_cache_size=0"),
        ("postgresql+psycopg", "ssl=true&keepalives=1&options=-c%20work_mem%3D8MB"),
    ],
)
async def test_a_pasted_url_works_and_is_encrypted(secured, monkeypatch, scheme, query):
    server, certificate = secured
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    url = server.new_database().replace("postgresql", scheme)
    async with Bot(echo, database=f"{url}?{query}") as bot:
        assert (await bot.ask("hi", actor=ANA)).text == "You said hi"
        sql = "SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()"
        assert await bot.runtime.db.execute(sql) == [(True,)]


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("sslmode=require&channel_binding=require", "certificate"),
        ("connect_timeout=soon", "connect_timeout"),
        ("gssencmode=require", "gssencmode"),
        ("schema=tenant", "schema"),
        ("sslmode=always", "sslmode"),
        ("colour=blue", "colour"),
    ],
)
async def test_an_option_that_cannot_be_honoured_is_named(secured, query, message):
    url = secured[0].new_database().replace("bot@", "bot:hunter2@")
    with pytest.raises(ConfigError, match=message) as caught:
        await ask(f"{url}?{query}")
    assert "hunter2" not in str(caught.value)
