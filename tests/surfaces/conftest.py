import pytest

from tests.surfaces.support import Client, app_of


@pytest.fixture
def web(run):
    """Serves a bot on every surface, and gives Ana's client."""

    async def start(bot, **options):
        return Client(await run(bot, app=app_of(bot, **options)))

    return start
