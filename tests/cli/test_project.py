import pytest
from fastapi import FastAPI

from channels_core import Bot
from channels_core.cli.project import Project
from channels_core.surfaces import anonymous_browser, chat_router
from tests.helpers import echo


@pytest.mark.parametrize(
    "router", [lambda b: b.router, lambda b: chat_router(b, actor=anonymous_browser)]
)
def test_a_bot_with_no_channels_is_served_by_its_own_app(router):
    bot, unrelated, own = Bot(echo), FastAPI(), FastAPI()
    own.include_router(router(bot))
    assert Project.of(bot, unrelated, own).app is own
