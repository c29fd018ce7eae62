"""What the built-in channels share: their settings, their connection, and copies for a test."""

import copy
import inspect
import os
import pkgutil
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from functools import cache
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
    platform: str
    limits: Limits
    pace: bool
    _connection: C | None = None

    def __post_init__(self) -> None:
        self._apply_pace()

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

    def realm(self) -> str:
        """Where the account's id is unique."""
        return self.platform

    def arguments(self) -> dict[str, Any]:
        """All that makes this channel, as JSON data. Raises ConfigError if that isn't enough."""
        arguments = self._arguments()
        again = vars(self.restore(arguments).copy_with())
        if lost := [
            name for name, value in vars(self.copy_with()).items() if again.get(name) != value
        ]:
            raise ConfigError(f"The {lost[0]} of its {type(self).__name__} can't be stored.")
        return arguments

    @classmethod
    def restore(cls, arguments: Mapping[str, Any]) -> Self:
        """A tenant's channel, which has to name its own account."""
        # The operator's secrets are for the operator's server alone.
        urls = (arguments.get("api_url"), os.environ.get(cls.SETTINGS["api_url"].variable))
        elsewhere = urls[0] and len({(each or "").strip().rstrip("/") for each in urls}) > 1
        for name, each in cls.SETTINGS.items():
            if not ((arguments.get(name) or "").strip() or (each.shared and not elsewhere)):
                raise ConfigError(f"Its {cls.__name__} needs a {name} of its own.")
        channel = cls.__new__(cls)
        cls._kind().__init__(channel, **arguments)
        return channel

    def simulator(self) -> Any:
        """A new stand-in for this channel's platform.

        That of a channel `Foo` is `FooSimulator`, in the module `simulator` of the same package.
        It is looked up here, so that the channel needn't know of it, nor a running bot load it.
        """
        kind = self._kind()
        package = kind.__module__.rpartition(".")[0]
        return pkgutil.resolve_name(f"{package}.simulator:{kind.__name__}Simulator")(self)

    @classmethod
    def _kind(cls) -> Any:
        """The platform's own class, of which this may be an app's subclass."""
        return next(each for each in cls.__mro__ if "SETTINGS" in vars(each))

    def _arguments(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in _parameters(self._kind())}

    @abstractmethod
    def _open(self, session: aiohttp.ClientSession) -> C:
        """Make the connection from the settings, reading every one that is required."""

    @property
    def _live(self) -> C:
        if self._connection is None:
            raise ConfigError(f"The channel {self.name!r} is not connected. Start the bot first.")
        return self._connection

    def _setting(self, name: str) -> str:
        setting = self.SETTINGS[name]
        return setting.read(getattr(self, name), setting.variable)

    def _apply_pace(self) -> None:
        if not self.pace:
            self.limits = self.limits.unpaced()


@cache
def _parameters(kind: Any) -> list[str]:
    return list(inspect.signature(kind).parameters)
