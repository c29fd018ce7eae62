"""The channels of the bot and of each tenant. The runtime finds each here, when it needs it."""

import asyncio
import gc
import time
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any, TypeVar, cast

from channels_core import vault
from channels_core.channel import Channel, Identifies
from channels_core.config import Config
from channels_core.errors import NotFound
from channels_core.messages import Chat
from channels_core.store import Database, tenants

T = TypeVar("T")

FRESH_SECONDS = 1.0
"""How long tenants are used before the database is asked whether any has changed."""
_FREEZE_EVERY = 250
_RETIRED_SECONDS = 600
"""How long replaced channels stay connected, for the work that was using them."""


@dataclass(slots=True, repr=False)
class _Tenant:
    version: int
    profile: vault.Profile
    checked: int
    """How many changes to tenants there had been when this one was last read."""
    channels: list[Channel] | None = None
    """Once they are connected."""
    connections: AsyncExitStack = field(default_factory=AsyncExitStack)


class Accounts:
    """Finds channels. A tenant is read and connected when it is first used, not at start-up."""

    def __init__(self, config: Config, db: Callable[[], Database]) -> None:
        self._own, self._stand_in, self._db = config.channels, config.stand_in, db
        self._tenants: dict[str, _Tenant] = {}
        self._retired: list[tuple[float, _Tenant]] = []
        self._connecting = asyncio.Lock()
        self._freeze_at = _FREEZE_EVERY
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
        """A connected channel, if there is one. Raises Unreadable."""
        if tenant is None:
            return self._own.get(name)
        return await self._find(tenant, lambda each: each.name == name)

    async def chat(self, address: str, tenant: str | None) -> Chat | None:
        """The chat that an address such as "whatsapp:+15550100" names, if it names a channel.

        Raises ValueError if the rest is no id on that channel.
        """
        name, _, id = address.partition(":")
        channel = await self.named(name, tenant) if id and name != "staff" else None
        return replace(channel.chat(id), tenant=tenant) if channel else None

    async def of(self, chat: Chat | None) -> Channel | None:
        """The channel that a chat is on. None if a tenant no longer has that account."""
        if not (chat and chat.tenant):
            return self._own.get(chat.channel) if chat else None
        return await self._find(
            chat.tenant, lambda each: each.name == chat.channel and owns(each, chat)
        )

    async def owner(
        self, door: Channel, tenant: str | None, chat: Chat
    ) -> tuple[str | None, Channel | None]:
        """Whose account a chat is with, given the channel and tenant at whose route it came up.

        There is no channel if that tenant lacks the account, or if its owner has given it up.
        """
        if not (identifies := feature(door, Identifies)) or owns(door, chat):
            return tenant, door
        name = f"{identifies.realm()}/{chat.account}"
        if not tenant:
            found = await tenants.owner(self._db(), name)
            if not found or any(type(each) is type(door) and owns(each, chat) for each in self):
                return None, door
            tenant = found
        return tenant, await self._find(tenant, lambda each: account_name(each) == name)

    async def profile(self, tenant: str) -> vault.Profile | None:
        """None if there is no such tenant."""
        found = await self._tenant(tenant)
        return found.profile if found else None

    async def require(self, tenant: str | None) -> None:
        """Raise NotFound for a tenant that has been removed, or never was."""
        if tenant and not await self.profile(tenant):
            raise NotFound(f"There is no tenant {tenant!r}.")

    def forget(self, tenant: str) -> None:
        """Read the tenant afresh when it is next used."""
        if (known := self._tenants.pop(tenant, None)) and known.channels:
            self._retired.append((time.monotonic() + _RETIRED_SECONDS, known))

    async def _find(self, id: str, fits: Callable[[Channel], bool]) -> Channel | None:
        """A miss is final only by what the database says now: the channel may be a moment old."""
        for _ in range(2):
            if tenant := await self._tenant(id):
                if tenant.channels is None:
                    async with self._connecting:
                        tenant.channels = tenant.channels or await self._connect(id, tenant)
                if found := next(filter(fits, tenant.channels), None):
                    return found
            self._fresh_until = 0
        return None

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

    async def _connect(self, id: str, tenant: _Tenant) -> list[Channel]:
        channels = []
        async with AsyncExitStack() as stack:
            for channel in tenant.profile.channels:
                channel = await self._stand_in(id, channel) if self._stand_in else channel
                await stack.enter_async_context(channel.connect())
                channels.append(channel)
            tenant.connections = stack.pop_all()
        # Each full collection would walk every tenant's clients: 90 ms for 5,000. Only a new
        # high is frozen, so what replaced tenants leave behind is bounded.
        if len(self._tenants) >= self._freeze_at:
            self._freeze_at = len(self._tenants) + _FREEZE_EVERY
            gc.collect()
            gc.freeze()
        return channels

    async def _disconnect_tenants(self) -> None:
        for id in list(self._tenants):
            self.forget(id)
        while self._retired:
            await self._retired.pop()[1].connections.aclose()


def account_name(channel: Channel) -> str | None:
    """What names a channel's account among those of every platform."""
    identifies = feature(channel, Identifies)
    return f"{identifies.realm()}/{identifies.account_id()}" if identifies else None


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
