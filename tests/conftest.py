from contextlib import AsyncExitStack

import pytest

from channels_core.testing import simulate
from tests.postgres import Postgres


@pytest.fixture(scope="session")
def postgres():
    with Postgres() as server:
        yield server


@pytest.fixture(params=["sqlite", "postgresql"])
def database(request, tmp_path):
    """The URL of an empty database of each kind."""
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path}/bot.db"
    return request.getfixturevalue("postgres").new_database()


@pytest.fixture(params=["telegram", "whatsapp", "evolution"])
def channel(request):
    """The name of each channel."""
    return request.param


@pytest.fixture
async def run(request):
    """Starts a bot against simulators until the test ends, on `database` if the test uses it."""
    url = request.getfixturevalue("database") if "database" in request.fixturenames else None
    async with AsyncExitStack() as stack:
        yield lambda bot, **options: stack.enter_async_context(
            simulate(bot, database=url, **options)
        )
