import pytest

from tests.surfaces.browser import chromium, site_of
from tests.surfaces.support import Client, app_of


@pytest.fixture
def web(run):
    """Serves a bot on every surface, and gives Ana's client."""

    async def start(bot, **options):
        return Client(await run(bot, app=app_of(bot, **options)))

    return start


@pytest.fixture
async def page():
    async with chromium() as page:
        yield page


@pytest.fixture
def visit(run, page):
    """Serves a bot with its chat, opens that in `page`, and gives the simulation."""

    async def start(bot, query="", script=""):
        site = await run(bot, app=site_of(bot, script))
        await page.goto(f"{site.url}/?{query}")
        return site

    return start
