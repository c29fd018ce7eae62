"""The channels of the bot and of each tenant. The runtime finds each here, when it needs it."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field
from functools import cache
from typing import Any, TypeVar, cast

from channels_core import vault
from channels_core.channel import Channel, Identifies
from channels_core.config import Config
from channels_core.messages import Chat
from channels_core.store import Database, tenants

T = TypeVar("T")

FRESH_SECONDS = 1.0
"""How long tenants are used before the database is asked whether any has changed."""
_RETIRED_SECONDS = 600
"""How long replaced channels stay connected, for the work that was using them."""


@dataclass(slots=True, repr=False)
class _Tenant:
    version: int
    profile: vault.Profile
    checked: int
    """How many changes to tenants there had been when this one was last read."""
    channels: dict[str, Channel] | None = None
    """Once they are connected."""
    connections: AsyncExitStack = field(default_factory=AsyncExitStack)


class Accounts:
    """Finds channels. A tenant is read and connected when it is first used, not at start-up."""

    def __init__(self, config: Config, db: Callable[[], Database]) -> None:
        self._own, self._stand_in, self._db = config.channels, config.stand_in, db
        self._tenants: dict[str, _Tenant] = {}
        self._retired: list[tuple[float, _Tenant]] = []
        self._connecting = asyncio.Lock()
        self._changes, self._fresh_until = 0, 0.0

    def __iter__(self) -> Iterator[Channel]:
        """The bot's own channels."""
        return iter(self._own.values())

    @asynccontextmanager
    async def connect(self) -> AsyncIterator[None]:
        """Hold the connections of the bot's own channels, and of tenants' as they come."""
        async with AsyncExitStack() as stack:
            for channel in self:
                await stack.enter_async_context(channel.connect())
            stack.push_async_callback(self._disconnect_tenants)
            yield

    async def named(self, name: str, tenant: str | None = None) -> Channel | None:
        """A connected channel, if there is one. Raises ConfigError if a tenant can't be read."""
        if tenant is None:
            return self._own.get(name)
        if not (found := await self._tenant(tenant)):
            return None
        if found.channels is None:
            async with self._connecting:
                found.channels = found.channels or await self._connect(tenant, found)
        return found.channels.get(name)

    async def of(self, chat: Chat | None) -> Channel | None:
        """The channel that a chat is on. None if a tenant no longer has that account."""
        channel = await self.named(chat.channel, chat.tenant) if chat else None
        return channel if chat and channel and (not chat.tenant or owns(channel, chat)) else None

    async def owner(self, own: Channel, chat: Chat) -> tuple[str, Channel | None] | None:
        """The tenant, now or once, of an account that came up at one of the bot's own routes."""
        if not (identifies := feature(own, Identifies)) or owns(own, chat):
            return None
        found = await tenants.owner(self._db(), f"{identifies.realm()}/{chat.account}")
        return found and (found[0], await self.named(found[1], found[0]))

    async def profile(self, tenant: str) -> vault.Profile | None:
        """None if there is no such tenant."""
        found = await self._tenant(tenant)
        return found.profile if found else None

    def forget(self, tenant: str) -> None:
        """Read the tenant afresh when it is next used."""
        if (known := self._tenants.pop(tenant, None)) and known.channels:
            self._retired.append((time.monotonic() + _RETIRED_SECONDS, known))

    async def _tenant(self, id: str) -> _Tenant | None:
        if (now := time.monotonic()) > self._fresh_until:
            self._changes = await tenants.changes(self._db())
            self._fresh_until = now + FRESH_SECONDS
        known, changes = self._tenants.get(id), self._changes
        if known and known.checked == changes:
            return known
        stored = await tenants.get(self._db(), id)
        if stored and (known := self._tenants.get(id)) and known.version == stored.version:
            known.checked = changes
            return known
        self.forget(id)
        if stored:
            self._tenants[id] = _Tenant(stored.version, vault.unseal(id, stored.sealed), changes)
        while self._retired and self._retired[0][0] < now:
            await self._retired.pop(0)[1].connections.aclose()
        return self._tenants.get(id)

    async def _connect(self, id: str, tenant: _Tenant) -> dict[str, Channel]:
        channels = {}
        async with AsyncExitStack() as stack:
            for channel in tenant.profile.channels:
                channel = await self._stand_in(id, channel) if self._stand_in else channel
                await stack.enter_async_context(channel.connect())
                channels[channel.name] = channel
            tenant.connections = stack.pop_all()
        return channels

    async def _disconnect_tenants(self) -> None:
        for id in list(self._tenants):
            self.forget(id)
        while self._retired:
            await self._retired.pop()[1].connections.aclose()


def owns(channel: Channel, chat: Chat) -> bool:
    """Whether a chat is with the very account that the channel was given."""
    identifies = feature(channel, Identifies)
    return not identifies or identifies.account_id() == chat.account


def feature(channel: Channel | None, protocol: Callable[..., T]) -> T | None:
    """The channel, if it implements an optional protocol."""
    kind: type = type(channel)
    return cast(T, channel) if _implements(kind, protocol) else None


@cache
def _implements(kind: type, protocol: Any) -> bool:
    # isinstance() on a protocol takes tens of microseconds, several times for each message.
    return issubclass(kind, protocol)
