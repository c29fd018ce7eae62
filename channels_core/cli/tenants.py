"""Tenants from the command line. Credentials come from a file, which no shell history keeps."""

import json
from importlib.metadata import entry_points
from pathlib import Path

from channels_core.bot import Bot
from channels_core.channel import Channel
from channels_core.cli.project import read_env
from channels_core.errors import ConfigError, NotFound


async def list_all(bot: Bot) -> None:
    """Print each tenant's id, channels and settings."""
    async with bot.runtime.store():
        found = await bot.tenants.list()
    for each in found:
        channels = ",".join(channel.name for channel in each.channels)
        print(each.id, channels, json.dumps(each.settings, ensure_ascii=False), sep="\t")
    if not found:
        print("There are no tenants.")


async def add(bot: Bot, id: str, env: Path | None, settings: list[str]) -> None:
    """Add a tenant. Of one that exists, only the channels and settings that are given change."""
    if bad := [each for each in settings if "=" not in each]:
        raise ConfigError(f"A setting is NAME=value, not {bad[0]!r}.")
    channels = {each.name: each for each in (_channels_in(env) if env else ())}
    values = dict(each.split("=", 1) for each in settings)
    async with bot.runtime.store():
        try:
            old = await bot.tenants.get(id)
            channels = {each.name: each for each in old.channels} | channels
            values = old.settings | values
        except NotFound:
            pass
        await bot.tenants.put(id, channels=channels.values(), settings=values)
    print(f"The tenant {id} is stored, with {', '.join(channels) or 'no channels'}.")


async def remove(bot: Bot, id: str, *, erase: bool) -> None:
    """See `Tenants.remove`."""
    async with bot.runtime.store():
        await bot.tenants.remove(id, erase=erase)
    print(f"The tenant {id} is {'erased' if erase else 'removed'}.")


async def rotate_key(bot: Bot) -> None:
    """See `Tenants.rotate_key`."""
    async with bot.runtime.store():
        print(f"Tenants encrypted with the new key: {await bot.tenants.rotate_key()}.")


def _channels_in(path: Path) -> list[Channel]:
    """One of each installed kind that the file has a variable of."""
    values = {name: value for name, value in read_env(path, expand=False).items() if value}
    channels = []
    for point in entry_points(group="agent_channels.channels"):
        if any(name.startswith(f"{point.name.upper()}_") for name in values):
            kind = point.load()
            arguments = {name: values.get(each.variable) for name, each in kind.SETTINGS.items()}
            channels.append(kind(**arguments))
    if not channels:
        raise ConfigError(f"{path} has no channel's variables, such as TELEGRAM_BOT_TOKEN.")
    return channels
