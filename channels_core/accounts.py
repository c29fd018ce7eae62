"""The bot's accounts on the platforms. The runtime finds every channel here, when it needs it."""

from collections.abc import AsyncIterator, Callable, Iterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from functools import cache
from typing import Any, TypeVar, cast

from channels_core.channel import Channel
from channels_core.messages import Chat

T = TypeVar("T")


class Accounts:
    """Finds the channel behind a route, a stored chat or an address."""

    def __init__(self, channels: Mapping[str, Channel]) -> None:
        self._channels = channels

    def __iter__(self) -> Iterator[Channel]:
        return iter(self._channels.values())

    @asynccontextmanager
    async def connect(self) -> AsyncIterator[None]:
        """Hold every channel's connection."""
        async with AsyncExitStack() as stack:
            for channel in self:
                await stack.enter_async_context(channel.connect())
            yield

    def at(self, route: str) -> Channel:
        """The channel whose webhooks come to /webhooks/{route}."""
        return self._channels[route]

    def of(self, chat: Chat | None) -> Channel | None:
        """The channel that a chat is on, if this process has it."""
        return self._channels.get(chat.channel) if chat else None

    def chat(self, address: str) -> Chat | None:
        """The chat that an address such as "whatsapp:+15550100" names, if it names a channel."""
        name, _, id = address.partition(":")
        return self._channels[name].chat(id) if id and name in self._channels else None


def feature(channel: Channel | None, protocol: Callable[..., T]) -> T | None:
    """The channel, if it implements an optional protocol."""
    kind: type = type(channel)
    return cast(T, channel) if _implements(kind, protocol) else None


@cache
def _implements(kind: type, protocol: Any) -> bool:
    # isinstance() on a protocol takes tens of microseconds, several times for each message.
    return issubclass(kind, protocol)
