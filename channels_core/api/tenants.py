"""Many businesses in one bot."""

import asyncio
import re
from collections.abc import Iterable, Mapping
from copy import deepcopy
from typing import Any

from channels_core import vault
from channels_core.accounts import FRESH_SECONDS, account_name
from channels_core.api.business import Business
from channels_core.channel import Channel
from channels_core.config import by_name
from channels_core.errors import ConfigError, NotFound
from channels_core.runtime.runtime import Runtime
from channels_core.store import tenants, upkeep, usage
from channels_core.store.database import ERASED

TENANT_ID = re.compile(r"[A-Za-z0-9][\w.-]{0,63}", re.ASCII)


class Tenant(Business):
    """One of the businesses that a bot serves, with its own channels, people and history.

    It has the calls of `Business`, such as `send` and `conversations`, for its own data alone.
    """

    def __init__(self, runtime: Runtime, id: str, profile: vault.Profile) -> None:
        super().__init__(runtime, id)
        self.id = id
        self.settings: dict[str, Any] = deepcopy(dict(profile.settings))
        """The app's own data about it. To change them, `put` the tenant again."""
        self.channels = list(profile.channels)

    def __repr__(self) -> str:
        return f"Tenant({self.id!r})"


class Tenants:
    """`bot.tenants`: the businesses that the bot serves. Every process sees a change in seconds."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime

    async def put(
        self,
        id: str,
        *,
        channels: Iterable[Channel] = (),
        settings: Mapping[str, Any] | None = None,
    ) -> Tenant:
        """Add a tenant, or replace its channels and settings. Raises ConfigError."""
        if not (isinstance(id, str) and TENANT_ID.fullmatch(id)):
            raise ConfigError(f"A tenant's id is up to 64 letters, digits and _.-, not {id!r}.")
        runtime = self._runtime
        try:
            sealed = vault.seal(id, vault.Profile([*by_name(channels).values()], settings or {}))
            if other := await tenants.any_other(runtime.db, id):  # All must have the one key.
                vault.unseal(other.id, other.sealed)
            # What is checked is what the other processes will rebuild.
            accounts = await self._accounts(vault.unseal(id, sealed).channels)
            async with runtime.db.transaction() as tx:
                await tenants.put(tx, id, sealed, accounts)
        except ConfigError as error:
            raise ConfigError(f"Can't store the tenant {id}. {error}") from None
        runtime.accounts.forget(id)
        if runtime.config.stand_in:  # A simulation makes its phones as it connects.
            await runtime.accounts.named("", id)
        return await self.get(id)

    async def get(self, id: str | None) -> Tenant:
        """Find a tenant by its id, quickly enough to call in every turn. Raises NotFound."""
        if not (
            id and TENANT_ID.fullmatch(id) and (profile := await self._runtime.accounts.profile(id))
        ):
            raise NotFound(f"There is no tenant {id!r}.")
        return Tenant(self._runtime, id, profile)

    async def list(self) -> list[Tenant]:
        """List the tenants, in the order of their ids."""
        found = []
        for each in await tenants.everyone(self._runtime.db):
            found.append(Tenant(self._runtime, each.id, vault.unseal(each.id, each.sealed)))
            await asyncio.sleep(0)
        return found

    async def remove(self, id: str, *, erase: bool = False) -> None:
        """Delete a tenant's credentials and stop answering for it. `erase` deletes its chats."""
        runtime = self._runtime
        async with runtime.db.transaction() as tx:
            removed = await tenants.remove(tx, id)
        runtime.accounts.forget(id)
        if erase:
            await asyncio.sleep(1.5 * FRESH_SECONDS * removed)  # Until no process takes its events.
            removed |= await upkeep.erase_tenant(runtime.db, id)
            await usage.erase_tenant(runtime.db, id)
            runtime.histories.clear()
        if not removed:
            raise NotFound(f"There is no tenant {id!r}.")

    async def rotate_key(self) -> int:
        """Encrypt every tenant again with AGENT_CHANNELS_KEY. Returns how many there are."""
        stored = await tenants.everyone(db := self._runtime.db)
        for start in range(0, len(stored), 100):
            async with db.transaction() as tx:
                for each in stored[start : start + 100]:
                    again = vault.seal(each.id, vault.unseal(each.id, each.sealed))
                    await tenants.reseal(tx, each, again)
                tx.signal(ERASED)
        return len(stored)

    async def _accounts(self, channels: Iterable[Channel]) -> dict[str, str]:
        """Check that each channel's settings are whole, and name its account."""
        accounts: dict[str, str] = {}
        for channel in channels:
            if getattr(channel, "polling", False):
                raise ConfigError("A tenant's channel takes webhooks, and can't poll.")
            async with channel.connect():
                account = account_name(channel)
            own = (each for each in self._runtime.accounts if each.platform == channel.platform)
            if account and (account in accounts or account in map(account_name, own)):
                raise ConfigError(f"The account of its channel {channel.name} is in use.")
            accounts |= {account: channel.name} if account else {}
        return accounts
