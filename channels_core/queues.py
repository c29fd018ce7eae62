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
from channels_core.store.conversations import Via


class Queues:
    """The queues of one configuration."""

    def __init__(self, config: Config) -> None:
        self._config = config

    def via(self, channel: Channel) -> Via:
        """What a conversation on this channel is stored with."""
        return Via(channel.platform, f"{channel.name} {self._accounts[channel.name]}")

    def of_threads(self, share: str) -> str:
        """A thread has no account, so its bot is known by its first, its tools, or its file."""
        config = self._config
        origin = [self._origin] if config.worker else []  # A worker may be built elsewhere.
        needs = [*self._accounts.values()][:1] or self._tools[:32] or origin
        return " ".join([share, *needs])

    def serves(self, queue: str) -> bool:
        """Whether this bot has all that the queue needs."""
        return self._has.issuperset(queue.split(" ")[1:])

    @cached_property
    def _accounts(self) -> dict[str, str]:
        return {name: _account(channel) for name, channel in self._config.channels.items()}

    @cached_property
    def _tools(self) -> list[str]:
        return sorted(f"#{zlib.crc32(name.encode()):x}" for name in self._config.tools)

    @cached_property
    def _has(self) -> set[str]:
        return {*self._accounts, *self._accounts.values(), *self._tools, self._origin}

    @property
    def _origin(self) -> str:
        return f"@{quote(self._config.origin)}"


def _account(channel: Channel) -> str:
    with suppress(ConfigError):  # Only a command that opens the store alone gets this far.
        if identifies := feature(channel, Identifies):
            return f"{channel.name}/{quote(identifies.account_id())}"
    return channel.name
