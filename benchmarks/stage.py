"""Processes of one bot on one database, with simulated platforms that redeliver as real ones do."""

import asyncio
import json
import random
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from pathlib import Path

import aiohttp

from benchmarks.harness import Server, platform_settings, scratch, simulators
from channels_core import Bot
from channels_core.testing import Body, Sent, serve

PATIENCE = 120
"""Seconds after which anything that is waited for has failed."""
_UNFINISHED = """SELECT EXISTS (SELECT 1 FROM jobs)
    OR EXISTS (SELECT 1 FROM timers WHERE ended_at IS NULL)"""


class Stage:
    observer: Bot
    """Shares the database, and does no work."""

    def __init__(self, bot: str, folder: Path, http: aiohttp.ClientSession) -> None:
        self.folder, self.http = folder, http
        self.platforms = simulators()
        self.settings = {"FOLDER": str(folder)}
        self.servers: list[Server] = []
        self.redeliveries = 0
        self._bot = bot

    @property
    def ready(self) -> list[Server]:
        return [server for server in self.servers if server.ready]

    def spawn(self, *, workers: int = 1) -> Server:
        self.servers.append(Server(self._bot, self.settings, self.folder, workers=workers))
        return self.servers[-1]

    async def start(self, *, workers: int = 1) -> Server:
        return await self.spawn(workers=workers).__aenter__()

    async def say(self, channel: str, user: str, text: str) -> None:
        await self.deliver(channel, self.platforms[channel].message(text, user=user))

    async def deliver(self, channel: str, body: Body) -> None:
        """Post a webhook to any process, again and again until one answers 200."""
        raw = json.dumps(body).encode()
        headers = self.platforms[channel].sign(raw)
        async with asyncio.timeout(PATIENCE):
            while True:
                if ready := self.ready:
                    url = f"{random.choice(ready).url}/webhooks/{channel}"
                    with suppress(aiohttp.ClientError):
                        async with self.http.post(url, data=raw, headers=headers) as response:
                            if response.status == 200:
                                return
                    self.redeliveries += 1
                await asyncio.sleep(0.1)

    def sent(self, channel: str, user: str) -> list[Sent]:
        return [each for each in self.platforms[channel].sent if each.chat == user]

    async def settle(self) -> None:
        """Wait until the database holds no job, no timer and no campaign's recipient."""
        async with asyncio.timeout(PATIENCE), self.observer:
            while (await self.observer.runtime.db.execute(_UNFINISHED))[0][0]:
                await asyncio.sleep(0.02)


@asynccontextmanager
async def stage_for(bot: str, database: str, **settings: object) -> AsyncIterator[Stage]:
    """No process runs until one is started, and the database isn't touched."""
    async with AsyncExitStack() as stack:
        folder = stack.enter_context(scratch())
        stage = Stage(bot, folder, await stack.enter_async_context(aiohttp.ClientSession()))
        urls = {
            each: await stack.enter_async_context(serve(each)) for each in stage.platforms.values()
        }
        channels = [platform.channel_at(url) for platform, url in urls.items()]
        stage.observer = Bot("test", channels=channels, database=database, worker=False)
        stage.settings |= platform_settings(*urls.values()) | {"DATABASE": database}
        stage.settings |= {name.upper(): str(value) for name, value in settings.items()}
        try:
            yield stage
        except Exception as error:
            for server in stage.servers[-3:]:
                error.add_note(
                    f"The log of process {server.pid}:\n{server.log.read_text()[-2000:]}"
                )
            raise
        finally:
            await asyncio.gather(*(server.stop() for server in stage.servers))
