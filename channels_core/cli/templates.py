"""Listing the message templates that an account has."""

from textwrap import indent

from channels_core.channel import Listed, Templates
from channels_core.cli.project import Project
from channels_core.errors import ConfigError


async def list_all(project: Project, name: str | None) -> None:
    channels = [each for each in project.channels(name) if isinstance(each, Templates)]
    if not channels:
        raise ConfigError("None of these channels has templates. WhatsApp() has.")
    for channel in channels:
        async with channel.connect():
            found = await channel.templates()
        for each in sorted(found, key=lambda each: (each.name, each.language)):
            print(f"{channel.name}  {each.name}  {each.language}  {each.status}  {each.category}")
            print(indent(_contents(each), "    "))
        if not found:
            print(f"{channel.name} has no templates.")


def _contents(template: Listed) -> str:
    buttons = " ".join(f"[{each}]" for each in template.buttons)
    return "\n".join(
        filter(None, [template.header and f"({template.header})", template.text, buttons])
    )
