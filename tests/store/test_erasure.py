"""What is erased from SQLite leaves its files, whoever was reading."""

import sqlite3
from contextlib import closing, contextmanager

import pytest

from channels_core.store import open_database
from channels_core.store.database import ERASED
from tests.helpers import until


@pytest.fixture
def file(tmp_path):
    return tmp_path / "bot.db"


@contextmanager
def reading(file):
    with closing(sqlite3.connect(file)) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT * FROM files").fetchall()
        yield


async def write(db):
    sql = "INSERT INTO files (id, data) VALUES (1, :data)"
    await db.insist(lambda tx: tx.execute(sql, data=b"my secret"))


async def erase(db):
    async with db.transaction() as tx:
        await tx.execute("DELETE FROM files")
        tx.signal(ERASED)


def in_log(file):
    """Only the log is read while SQLite is open: closing its main file would drop its locks."""
    return b"my secret" in file.with_name("bot.db-wal").read_bytes()


async def test_the_log_is_emptied_once_a_reader_has_left(file):
    db = open_database(f"sqlite:///{file}")
    async with db.connect():
        await write(db)
        with reading(file):
            await erase(db)
            assert in_log(file)
        await until(lambda: not in_log(file), 5)
    assert b"my secret" not in file.read_bytes()


async def test_a_process_that_stays_finishes_the_erasure_of_one_that_has_gone(file):
    server, command = open_database(f"sqlite:///{file}"), open_database(f"sqlite:///{file}")
    async with server.connect():
        await write(server)
        with reading(file):
            async with command.connect():
                await erase(command)
            assert in_log(file)
        await until(lambda: not in_log(file), 5)
    assert b"my secret" not in file.read_bytes()
