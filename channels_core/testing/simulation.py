"""A bot, running for real against simulated platforms on loopback."""

import asyncio
import tempfile
from collections.abc import AsyncIterator, Awaitable, Callable, Generator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from copy import copy
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import cache
from itertools import groupby
from pathlib import Path
from typing import Any

import aiohttp
from fastapi import FastAPI
from pydantic import ValidationError

from channels_core import vault
from channels_core.api.tenants import Tenant
from channels_core.bot import Bot
from channels_core.calling import compute
from channels_core.catalog import explain
from channels_core.channel import Channel, Identifies, Storable
from channels_core.errors import ConfigError, WebhookError
from channels_core.runtime import clock
from channels_core.store import jobs, timers
from channels_core.store.migrations import migrate_sqlite
from channels_core.surfaces.webhooks import route
from channels_core.testing import saved
from channels_core.testing.fixtures import BadFixture, read_bodies
from channels_core.testing.offline import Offline
from channels_core.testing.replaying import Replayer
from channels_core.testing.server import serve
from channels_core.testing.simulator import Body, Call, Sent, Simulated, Simulator

SETTLE_SECONDS = 150
"""Longer than a turn may take by default."""


class Phone:
    """The customers' side of one simulated channel: write to the bot, and tap its buttons.

    `phone.platform` is the channel's `Simulator`, which builds webhooks and injects faults.
    """

    def __init__(
        self, simulation: "Simulation", platform: Simulator, channel: Channel, tenant: str | None
    ) -> None:
        self._simulation = simulation
        self.platform = platform
        self.channel, self.tenant = channel, tenant
        """What stands in for the bot's channel, and whose it is."""
        platform.clock = lambda: simulation.now.timestamp()
        platform.route = lambda: self.url

    async def say(self, text: str = "", **options: Any) -> list[Sent]:
        """Send a message, and return the answer. The options are those of `Simulator.message`."""
        return await self._simulation.settle(self.write(text, **options))

    async def write(self, text: str = "", **options: Any) -> None:
        """Send a message without waiting for the answer."""
        self.note(text or "(a file)")
        await self.post(self.platform.message(text, **options))

    async def tap(
        self, label: str, *, on: Sent | None = None, user: str | None = None
    ) -> list[Sent]:
        """Choose an option of the message `on`, or of the latest one that has it."""
        if not self.platform.sent:
            raise LookupError(f"Nothing was sent on {self.platform.name} to tap {label!r} on.")
        offers = (s for s in reversed(self.platform.sent) if label in [o.label for o in s.options])
        body = self.platform.tap(on or next(offers, self.platform.sent[-1]), label, user=user)
        self.note(f"[{label}]")
        return await self.deliver(body)

    async def fill(self, values: Mapping[str, Any], *, on: Sent | None = None) -> list[Sent]:
        """Fill in the platform's own form that `on` opens, or the latest one, and send it."""
        if not (on := on or next((s for s in reversed(self.platform.sent) if s.form), None)):
            raise LookupError("No form was sent. One that isn't published is asked field by field.")
        body = self.platform.fill(on, values)
        self.note(f"(form) {', '.join(values)}")
        return await self.deliver(body)

    async def deliver(self, body: Body) -> list[Sent]:
        """Post a webhook body, and return what was sent in answer."""
        return await self._simulation.settle(self.post(body))

    async def post(self, body: Body) -> None:
        """Sign a webhook body, and post it to the bot's route."""
        request, http = self.platform.signed(body), self._simulation.http
        async with http.post(self.url, data=request.body, headers=request.headers) as response:
            if response.status != 200:
                raise AssertionError(f"The webhook got {response.status}: {await response.text()}")

    def note(self, *said: str) -> None:
        """Put in the transcript what the person wrote, as `write` does and `post` doesn't."""
        self._simulation.log += [_indented(f"{self.platform.name} > {each}") for each in said]

    @property
    def url(self) -> str:
        """The channel's webhook route."""
        return self._simulation.url + route(self._simulation.app, self.channel.name, self.tenant)


class _Later:
    """Does its work only if it is awaited."""

    def __init__(self, work: Callable[[], Awaitable[list[Sent]]]) -> None:
        self._work = work

    def __await__(self) -> Generator[Any, None, list[Sent]]:
        return self._work().__await__()


class Simulation:
    """A bot that is running against simulated platforms, as `simulate` gives it.

    `simulation["telegram"]` is that channel's `Phone`, and `["shop42/telegram"]` is a tenant's.
    """

    def __init__(self, bot: Bot, app: FastAPI, http: aiohttp.ClientSession) -> None:
        self.bot, self.app, self.http = bot, app, http
        self.phones: dict[str, Phone] = {}
        self.sent: list[Sent] = []
        """Every message that has reached a phone, in order."""
        self.log: list[str] = []
        self.url = ""
        self._server = AsyncExitStack()
        self._returned = 0
        self._replayer = Replayer(bot)

    def __getitem__(self, channel: str) -> Phone:
        if channel not in self.phones and channel in self.bot.runtime.config.channels:
            raise ConfigError(f"The channel {channel} has no simulator, so nobody can write on it.")
        if channel not in self.phones:
            raise KeyError(f"There is no phone {channel}. There are: {[*self.phones]}.")
        return self.phones[channel]

    @property
    def now(self) -> datetime:
        """The time by the bot's clock, which `advance` moves."""
        return datetime.now(UTC) + timedelta(seconds=self.bot.runtime.db.skew)

    @property
    def transcript(self) -> str:
        """The conversation so far: `>` marks what people wrote, and `<` what the bot sent."""
        return "\n".join(self.log)

    async def replay(self, path: str | Path, *, restart: bool = False) -> list[Sent]:
        """Deliver recorded bodies one after another, each to the channel that it came from.

        With `restart`, the bot is stopped and started between them.
        """
        bodies = await compute(read_bodies, Path(path))
        sent = []
        parts = groupby(bodies, lambda each: (each[0], saved.KEY in each[1]))
        for number, ((file, noted), part) in enumerate(parts):
            if restart and number:
                await self.restart()
            ours = [body for _, body in part]
            try:
                if noted:
                    sent += await saved.Player(self).play(self._steps(file, ours), restart=restart)
                else:
                    sent += await self._replay_recorded(file, ours, restart)
            except WebhookError as error:
                raise BadFixture(f"{file}: {error}") from None
        return sent

    async def _replay_recorded(self, file: Path, bodies: list[Body], restart: bool) -> list[Sent]:
        phones, sent = [self._phone_for(file, body) for body in bodies], []
        for number, (body, phone) in enumerate(zip(bodies, phones, strict=True)):
            if restart and number:
                await self.restart()
            body, said = await self._replayer.prepare(
                phone.platform, phone.channel, phone.tenant, body
            )
            phone.note(*said)
            sent += await phone.deliver(body)
        return sent

    async def settle(self, after: Awaitable[object] | None = None) -> list[Sent]:
        """Wait until the bot has nothing left to do, and return what it sent that is new.

        That is all that no earlier call returned. Burst windows and pauses between retries are
        skipped by moving the bot's clock, but a timer waits for `advance`.
        """
        runtime, already = self.bot.runtime, self._returned
        if after:
            await after
        async with asyncio.timeout(SETTLE_SECONDS):
            while True:
                db, serves = runtime.db, runtime.queues.serves
                # Timers and jobs turn into each other, so timers are looked for on both sides.
                idle_for = (
                    0 if await clock.has_work(db, serves) else await jobs.idle_for(db, serves)
                )
                if idle_for != 0 and not (runtime.busy or await clock.has_work(db, serves)):
                    if idle_for is None:
                        self._returned = len(self.sent)
                        return self.sent[already:]
                    self.advance(timedelta(seconds=idle_for))
                await asyncio.sleep(0.001)

    def advance(self, time: timedelta) -> Awaitable[list[Sent]]:
        """Move the bot's clock forward, while it is idle.

        With `await`, each timer on the way fires at its own time, and what was sent is returned.
        Without, the clock leaps, as if the bot had been down, and those timers are late.
        """
        db = self.bot.runtime.db

        def leap(seconds: float) -> None:
            db.skew += seconds
            db.wake()

        async def step_by_step() -> list[Sent]:
            end, db.skew = db.skew, db.skew - time.total_seconds()  # Nothing has run since.
            sent = await self.settle()
            while db.skew < end:
                wait = await timers.next_in(db)
                leap(end - db.skew if wait is None else min(max(wait, 0), end - db.skew))
                sent += await self.settle()
            return sent

        leap(time.total_seconds())
        return _Later(step_by_step)

    async def restart(self) -> None:
        """Stop the bot as a deploy would, and start it again on the same database."""
        await self.stop()
        self.log.append("(restart)")
        await self.start()

    async def start(self, *, port: int = 0) -> None:
        """Start the bot again after `stop`, on any free port unless one is given."""
        self.url = await self._server.enter_async_context(serve(self.app, port=port))
        for each in await self.bot.tenants.list() if vault.has_key() else ():
            await self.bot.runtime.accounts.named("", each.id)  # Connecting makes its phones.

    async def stop(self) -> None:
        """Stop the bot as a deploy would."""
        await self._server.aclose()

    def record(self, call: Call) -> None:
        """Note a platform's API call in `sent` and the transcript, if it changed a chat."""
        if call.sent:
            self.sent.append(call.sent)
            self.log.append(_line(call.sent))
        elif call.was:
            at, now = self.sent.index(call.was), [call.edited] if call.edited else []
            self.sent[at : at + 1] = now
            self._returned -= at < self._returned and not now
            at = len(self.log) - 1 - self.log[::-1].index(_line(call.was))
            self.log[at : at + 1] = map(_line, now)

    def _steps(self, file: Path, bodies: list[Body]) -> list[saved.Step]:
        try:
            steps = [saved.step(body) for body in bodies]
        except ValidationError as error:
            raise BadFixture(
                f"{file}: a note under {saved.KEY!r} is wrong. {explain(error)}"
            ) from None
        for note, body in steps:
            if body and note.channel not in self.phones:
                note.channel = self._phone_for(file, body).platform.name
        return steps

    def _phone_for(self, file: Path, body: Body) -> Phone:
        # A recording is named after its channel, which tells two accounts on a platform apart.
        for phone in sorted(self.phones.values(), key=lambda each: each.platform.name != file.stem):
            if phone.platform.recognises(body):
                return phone
        raise BadFixture(
            f"{file}: a body with the keys {list(body)[:5]} is not a webhook of any of this bot's "
            f"channels ({', '.join(self.phones)})."
        )


class _Twins:
    """Gives each channel a simulator, a phone, and a copy that talks to that simulator."""

    def __init__(
        self, simulation: Simulation, servers: AsyncExitStack, main: str | None, pace: bool
    ) -> None:
        self._simulation, self._servers, self._main, self._pace = simulation, servers, main, pace
        self._given: dict[str, object] = {}

    async def of(self, tenant: str | None, channel: Channel) -> Channel:
        simulation = self._simulation
        if not isinstance(channel, Simulated):
            return Offline(channel, simulation.record)
        name = channel.name if tenant == self._main else f"{tenant or ''}/{channel.name}"
        known, before = simulation.phones.get(name), self._given.get(name)
        self._given[name] = tenant and isinstance(channel, Storable) and channel.arguments()
        if known and before == self._given[name]:  # The tenant was read again, unchanged.
            known.channel = copy(known.channel)
            return known.channel
        platform = channel.simulator()
        platform.name, platform.ids = name, known.platform.ids if known else platform.ids
        if tenant and isinstance(channel, Identifies):
            platform.account = channel.account_id()
        platform.subscribe(simulation.record)
        url = await self._servers.enter_async_context(serve(platform))
        twin = platform.channel_at(url, pace=self._pace)
        if not self._pace:
            twin.limits = replace(twin.limits, media_lag=0)
        if tenant or not self._main:
            simulation.phones[name] = Phone(simulation, platform, twin, tenant)
        return twin


def _line(sent: Sent) -> str:
    file = f" ({sent.file.name})" if sent.file else ""
    text = f" {sent.text}" if sent.text else ""
    buttons = "".join(f" [{each.label}]" for each in (*sent.options, sent.link) if each)
    buttons += f" [{sent.form}]" if sent.form else ""
    return _indented(f"{sent.channel} <{file}{text}{buttons}")


def _indented(line: str) -> str:
    return line.replace("\n", "\n    ")


def _new_database(folder: Path) -> str:
    (folder / "bot.db").write_bytes(_empty_database())
    return f"sqlite:///{folder}/bot.db"


@cache
def _empty_database() -> bytes:
    """Made once, since the migrations take longer than most tests."""
    with tempfile.TemporaryDirectory() as folder:
        migrate_sqlite(path := Path(folder, "bot.db"))
        return path.read_bytes()


@asynccontextmanager
async def simulate(
    bot: Bot,
    *,
    agent: Any = None,
    app: FastAPI | None = None,
    database: str | None = None,
    pace: bool = False,
    record: str | Path | None = None,
    tenant: Tenant | None = None,
) -> AsyncIterator[Simulation]:
    """Run `bot` with simulators in place of its platforms, for the length of an `async with`.

    A channel with no simulator has no phone, but what is sent on it is kept.

    Args:
        bot: A bot that isn't running.
        agent: Stands in for the bot's own agent, as a `ScriptedModel` does.
        app: Your FastAPI app, which includes `bot.router`, if the tools need its lifespan.
        database: A URL to use in place of a throw-away database.
        pace: Keep the waits that the platforms' rate limits and slow media call for.
        record: A folder in which to record the webhooks. Otherwise nothing is recorded.
        tenant: A tenant to copy from another database. The phones are then that tenant's.
    """
    runtime = bot.runtime
    if runtime.connected:
        raise ConfigError("The bot is already running.")
    if app is None:
        (app := FastAPI()).include_router(bot.router)
    async with AsyncExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        simulation = Simulation(bot, app, await stack.enter_async_context(aiohttp.ClientSession()))
        servers = await stack.enter_async_context(AsyncExitStack())
        twin_of = _Twins(simulation, servers, tenant.id if tenant else None, pace).of
        twins = {name: await twin_of(None, each) for name, each in runtime.config.channels.items()}
        stack.callback(setattr, runtime, "skew", runtime.skew)
        stack.enter_context(
            runtime.configured(
                **runtime.config.instead(agent),
                channels=twins,
                database=database or await compute(_new_database, Path(folder)),
                head_start=False,  # Or a burst would use up a step of the model's script.
                record=Path(record) if record else None,
                stand_in=twin_of,
                worker=True,
            )
        )
        stack.push_async_callback(simulation.stop)
        await simulation.start()
        if tenant:
            await bot.tenants.put(tenant.id, channels=tenant.channels, settings=tenant.settings)
        try:
            yield simulation
        except Exception as error:
            error.add_note(f"\nThe conversation:\n{simulation.transcript}")
            raise
