"""A tenant's channels and settings, encrypted for the database."""

import base64
import hashlib
import json
import os
import pkgutil
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from channels_core.channel import Channel, Storable
from channels_core.errors import ConfigError

if TYPE_CHECKING:
    from cryptography.fernet import MultiFernet

KEY = "AGENT_CHANNELS_KEY"
OTHER_KEY = "AGENT_CHANNELS_OTHER_KEY"
"""Also decrypts, while the key is being replaced."""
_SHORTEST = 16


class Unreadable(ConfigError):
    """A tenant was stored under another key."""

    def __init__(self, tenant: str) -> None:
        super().__init__(f"{KEY} is not the key that the tenant {tenant} was stored with.")
        self.tenant = tenant


@dataclass(frozen=True, slots=True, repr=False)
class Profile:
    """What the app gave for a tenant."""

    channels: Sequence[Channel]
    settings: Mapping[str, Any]


def has_key() -> bool:
    """Whether this process is meant to have tenants."""
    return bool(os.environ.get(KEY))


def seal(tenant: str, profile: Profile) -> str:
    """Encrypt it. Raises ConfigError for anything that couldn't be rebuilt."""
    channels = [_described(each) for each in profile.channels]
    try:
        plain = json.dumps({"id": tenant, "channels": channels, "settings": dict(profile.settings)})
    except (TypeError, ValueError) as error:
        raise ConfigError(f"A tenant's settings must be JSON data: {error}") from None
    return _cipher().encrypt(plain.encode()).decode()


def unseal(tenant: str, sealed: str) -> Profile:
    """Rebuild what `seal` was given. The channels are new, and not connected."""
    from cryptography.fernet import InvalidToken

    try:
        plain = json.loads(_cipher().decrypt(sealed))
    except InvalidToken:
        plain = {}
    if plain.get("id") != tenant:
        raise Unreadable(tenant)
    channels = [_kind(each["kind"]).restore(each["arguments"]) for each in plain["channels"]]
    return Profile(channels, plain["settings"])


def _described(channel: Channel) -> dict[str, Any]:
    kind = type(channel)
    if not isinstance(channel, Storable):
        raise ConfigError(
            f"A tenant can't have a {kind.__name__}: it lacks arguments() and restore()."
        )
    # Where its package exports it, that name is the one that lasts.
    package = kind.__module__.partition(".")[0]
    exported = getattr(sys.modules[package], kind.__name__, None) is kind
    _kind(name := f"{package if exported else kind.__module__}:{kind.__qualname__}")
    return {"kind": name, "arguments": channel.arguments()}


def _kind(name: str) -> Any:
    try:
        return pkgutil.resolve_name(name)
    except (ImportError, AttributeError, ValueError):
        raise ConfigError(
            f"A tenant's channel must be a class that can be imported: {name}."
        ) from None


def _cipher() -> "MultiFernet":
    if len(key := os.environ.get(KEY, "").strip()) < _SHORTEST:
        raise ConfigError(
            f"Tenants need {KEY}: a random string of {_SHORTEST} characters or more, such as "
            "`openssl rand -hex 32` prints."
        )
    return _cipher_of(key, os.environ.get(OTHER_KEY, "").strip())


@lru_cache(maxsize=1)
def _cipher_of(*keys: str) -> "MultiFernet":
    from cryptography.fernet import Fernet, MultiFernet

    digests = (hashlib.sha256(each.encode()).digest() for each in keys if each)
    return MultiFernet([Fernet(base64.urlsafe_b64encode(each)) for each in digests])
