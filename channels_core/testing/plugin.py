"""The pytest plugin. It is loaded by every pytest run, so it imports the framework only on use."""

import asyncio
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pytest


@pytest.fixture
def replay(tmp_path: Path) -> Callable[..., Any]:
    """`replay(bot, path)` posts recorded webhooks to the bot's routes and returns what it sent.

    Calls in one test share a database, so each is also a restart. `agent=` stands in for the bot's
    own, `fail=429` makes each platform refuse the first send, and `restart=True` restarts the bot
    between the bodies.
    """
    from channels_core.testing.simulation import simulate

    async def play(
        bot: Any, path: str | Path, *, fail: Any = None, restart: bool = False, **options: Any
    ) -> Any:
        async with simulate(bot, database=f"sqlite:///{tmp_path}/bot.db", **options) as simulation:
            for phone in simulation.phones.values() if fail else ():
                phone.platform.fail(fail)
            sent = await simulation.replay(path, restart=restart)
        print(simulation.transcript)  # pytest shows this if the test fails.
        return sent

    return lambda bot, path, **options: asyncio.run(play(bot, path, **options))
