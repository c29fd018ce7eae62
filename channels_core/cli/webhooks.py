"""Telling the platforms where the bot is."""

from urllib.parse import urlsplit

from channels_core.channel import Channel, Diverts, Polls, Registers
from channels_core.cli.project import Project
from channels_core.errors import ChannelsError, ConfigError


async def register(project: Project, url: str, name: str | None) -> None:
    base = _base(url)
    channels = [each for each in project.channels(name) if not getattr(each, "polling", False)]
    await _point(project, [(each, base + project.route(each.name)) for each in channels])


async def remove(project: Project, name: str | None) -> None:
    await _point(
        project, [(each, "") for each in project.channels(name) if isinstance(each, Polls)]
    )


async def _point(project: Project, urls: list[tuple[Channel, str]]) -> None:
    """One channel's failure doesn't keep the others from being set."""
    failures, tried = [], False
    for channel, url in urls:
        if isinstance(channel, Registers):
            tried = True
            try:
                async with channel.connect():
                    left = await channel.register_webhook(url)
                    if project.tenant and isinstance(channel, Diverts):
                        await channel.divert("" if project.shared_with(channel.name) else url)
            except ChannelsError as error:
                failures.append(f"{channel.name}: {error}")
            else:
                print(f"{channel.name}: {url or 'the webhook is removed'}")
                if left:
                    print(f"  One step is left. {left}")
    if failures or not tried:
        raise ConfigError("; ".join(failures) or "There is no channel that this applies to.")


def _base(url: str) -> str:
    try:
        parts = urlsplit(url)
        valid = parts.scheme in ("http", "https") and parts.hostname
    except ValueError:
        valid = False
    if not valid or parts.query or parts.fragment or "/webhooks/" in f"{parts.path}/":
        raise ConfigError("Give the app's URL without the route, such as https://bot.example.com.")
    return url.rstrip("/")
