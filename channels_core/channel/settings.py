"""A channel's settings: the argument if it was given, else the environment."""

import os
from collections.abc import Callable
from typing import NamedTuple
from urllib.parse import urlsplit

from channels_core.errors import ConfigError


def setting(given: str | None, variable: str, default: str = "") -> str:
    """The argument, else the variable, else the default. Raises ConfigError if all are blank."""
    if value := (given or os.environ.get(variable, "")).strip() or default:
        return value
    raise ConfigError(f"{variable} is not set. Set it, or pass its value to the channel.")


def token_setting(given: str | None, variable: str) -> str:
    """A setting that travels in a header or a URL."""
    value = setting(given, variable)
    if not (value.isascii() and value.isprintable()):
        raise ConfigError(f"{variable} holds a character that no token has. Copy it again.")
    return value


def url_setting(given: str | None, variable: str, default: str = "", *, path: bool = False) -> str:
    """An origin, or with `path` any base URL, with no slash at its end."""
    value = setting(given, variable, default).rstrip("/")
    try:
        url = urlsplit(value)
        valid = url.scheme in ("http", "https") and url.hostname and url.port != 0
    except ValueError:
        valid = False
    if not valid or url.query or (url.path and not path):
        shape = "a URL" if path else "an origin with no path"
        raise ConfigError(f"{variable} must be {shape}, such as https://api.example.com.")
    return value


class Setting(NamedTuple):
    """The variable that stands in for a channel's argument, and the function that reads both."""

    variable: str
    read: Callable[[str | None, str], str] = setting
    shared: bool = False
    """Whether a tenant's channel may take it from the environment too."""
