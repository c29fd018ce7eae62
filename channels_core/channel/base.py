"""What the built-in channels share: their settings, their connection, and copies for a test."""

import copy
import pkgutil
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from typing import Any, ClassVar, Generic, Self, TypeVar

import aiohttp

from channels_core.channel.http import http_session
from channels_core.channel.limits import Limits
from channels_core.channel.settings import Setting
from channels_core.errors import ConfigError

C = TypeVar("C")


class ApiChannel(ABC, Generic[C]):
    """The base of a channel that calls an HTTP API. `C` is what it holds while it is connected."""

    SETTINGS: ClassVar[Mapping[str, Setting]]
    """The attributes that name the account, `api_url` among them, and how each is read."""

    name: str
    limits: Limits
    pace: bool
    _connection: C | None = None

    @asynccontextmanager
    async def connect(self) -> AsyncIterator[None]:
        """Read the settings and hold the API client. It opens no socket and makes no request."""
        async with http_session(self._setting("api_url")) as session:
            self._connection = self._open(session)
            try:
                yield
            finally:
                self._connection = None

    def copy_with(self, **attributes: object) -> Self:
        """A shallow copy that is not connected. A subclass's `__init__` doesn't run again."""
        twin = copy.copy(self)
        for name, value in {**attributes, "_connection": None}.items():
            setattr(twin, name, value)
        twin._apply_pace()
        return twin

    def simulator(self) -> Any:
        """A new stand-in for this channel's platform.

        That of a channel `Foo` is `FooSimulator`, in the module `simulator` of the same package.
        It is looked up here, so that the channel needn't know of it, nor a running bot load it.
        """
        kind = next(each for each in type(self).__mro__ if ApiChannel in each.__bases__)
        package = kind.__module__.rpartition(".")[0]
        return pkgutil.resolve_name(f"{package}.simulator:{kind.__name__}Simulator")(self)

    @abstractmethod
    def _open(self, session: aiohttp.ClientSession) -> C:
        """Make the connection from the settings, reading every one that is required."""

    @property
    def _live(self) -> C:
        if self._connection is None:
            raise ConfigError(f"The channel {self.name!r} is not connected. Start the bot first.")
        return self._connection

    def _setting(self, name: str) -> str:
        variable, read = self.SETTINGS[name]
        return read(getattr(self, name), variable)

    def _apply_pace(self) -> None:
        if not self.pace:
            self.limits = self.limits.unpaced()
