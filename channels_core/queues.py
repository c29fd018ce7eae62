"""Whose work a job is. Each conversation is in a queue, whose name says what its worker needs.

A name is a share and then the needs, with spaces between: "web telegram/7000000001". Workers divide
their slots among queues, and leave alone those whose needs they lack, which are another bot's.
"""

import zlib
from contextlib import suppress
from functools import cached_property
from urllib.parse import quote

from channels_core.accounts import feature
from channels_core.channel import Channel, Identifies
from channels_core.config import Config
from channels_core.errors import ConfigError
from channels_core.store.aliases import Via

_MOST_TOOLS = 32


class Queues:
    """The queues of one configuration."""

    def __init__(self, config: Config) -> None:
        self._config = config
        self._met: dict[str, bool] = {}

    def via(self, channel: Channel, tenant: str | None) -> Via:
        """What a conversation on this channel is stored with."""
        if tenant:
            return Via(channel.platform, f"{tenant}:chats{self._mark}")
        return Via(channel.platform, f"{channel.name} {self._accounts[channel.name]}")

    def of_threads(self, share: str, tenant: str | None) -> str:
        """`share` says who started them."""
        return f"{tenant}:{share}{self._mark}" if tenant else f"{share}{self._mark}"

    def serves(self, queue: str) -> bool:
        """Whether this bot has what the queue needs."""
        share, _, needs = queue.partition(" ")
        # A tenant's work doesn't need the bot's own accounts, which may have changed.
        return self._meets(needs) or (":" in share and self.origin in needs.split())

    def is_ours(self, queue: str) -> bool:
        """Whether this bot may read the queue's threads, even if its accounts or tools changed."""
        return self.serves(queue) or self.origin in queue.split()

    def _meets(self, needs: str) -> bool:
        if needs not in self._met:
            names = set(needs.split())
            tools = {each for each in names if each.startswith("#")}
            accounts = {each for each in names - tools if not each.startswith("@")}
            if tools:  # A deploy may change some of the tools, or the file, and it is the same bot.
                some = self.origin in names and not tools.isdisjoint(self._tools)
                self._met[needs] = some or tools == set(self._tools[:_MOST_TOOLS])
            else:
                self._met[needs] = self._has.issuperset(accounts or names)
        return self._met[needs]

    @cached_property
    def _mark(self) -> str:
        """For work on none of the bot's accounts: its file, and its first account or its tools."""
        needs = [*self._accounts.values()][:1] or self._tools[:_MOST_TOOLS]
        if not (needs or self._config.worker):  # Its worker may be built in another file.
            return ""
        return "".join(f" {each}" for each in (*needs, self.origin))

    @cached_property
    def _accounts(self) -> dict[str, str]:
        return {name: _account(channel) for name, channel in self._config.channels.items()}

    @cached_property
    def _tools(self) -> list[str]:
        return sorted(f"#{zlib.crc32(name.encode()):x}" for name in self._config.tools)

    @cached_property
    def _has(self) -> set[str]:
        return {*self._accounts, *self._accounts.values(), self.origin}

    @property
    def origin(self) -> str:
        """The bot's name, which by default is that of the file that builds it."""
        return f"@{quote(self._config.origin)}"


def _account(channel: Channel) -> str:
    with suppress(ConfigError):  # Only a command that opens the store alone gets this far.
        if identifies := feature(channel, Identifies):
            return f"{channel.name}/{quote(identifies.account_id())}"
    return channel.name
