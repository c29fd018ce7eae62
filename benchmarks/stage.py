"""Processes of one bot on one database, with simulated platforms that redeliver as real ones do."""

import asyncio
import random
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from pathlib import Path

import aiohttp

from benchmarks.harness import CHANNELS, Server, scratch, settings_of, simulators
from channels_core import Bot
from channels_core.testing import Body, Sent, serve

PATIENCE = 120
"""Seconds after which anything that is waited for has failed."""
_UNFINISHED = """SELECT EXISTS (SELECT 1 FROM jobs)
    OR EXISTS (SELECT 1 FROM timers WHERE ended_at IS NULL)"""


class Stage:
    observer: Bot
    """Shares the database, and does no work."""

    def __init__(
        self, bot: str, folder: Path, http: aiohttp.ClientSession, channels: Sequence[str]
    ) -> None:
        self.folder, self.http = folder, http
        self.platforms = simulators(channels)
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
        request = self.platforms[channel].signed(body)
        raw, headers = request.body, request.headers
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
async def stage_for(
    bot: str, database: str, *, channels: Sequence[str] = CHANNELS, **settings: object
) -> AsyncIterator[Stage]:
    """No process runs until one is started, and the database isn't touched."""
    async with AsyncExitStack() as stack:
        folder = stack.enter_context(scratch())
        http = await stack.enter_async_context(aiohttp.ClientSession())
        stage = Stage(bot, folder, http, channels)
        urls = {
            each: await stack.enter_async_context(serve(each)) for each in stage.platforms.values()
        }
        twins = [platform.channel_at(url) for platform, url in urls.items()]
        stage.observer = Bot("test", channels=twins, database=database, worker=False)
        stage.settings |= settings_of(*twins)
        stage.settings |= {"DATABASE": database, "CHANNELS": " ".join(channels)}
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
