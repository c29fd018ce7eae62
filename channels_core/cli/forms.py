"""Publishing a form on the channels that have forms of their own."""

import pkgutil

from channels_core.channel import Forms
from channels_core.cli.locating import locate
from channels_core.cli.project import Project
from channels_core.errors import ConfigError
from channels_core.tools import Form


async def publish(project: Project, target: str, name: str | None) -> None:
    form = _find(target)
    channels = [each for each in project.channels(name) if isinstance(each, Forms)]
    if not channels:
        raise ConfigError("These channels ask field by field, and need nothing published.")
    for channel in channels:
        async with channel.connect():
            print(f"{channel.name}: {await channel.publish_form(form.sheet)} is published.")


def _find(target: str) -> Form:
    if ":" not in target:
        raise ConfigError(f"Name the model as module:name, such as app:Booking, not {target!r}.")
    try:
        found = pkgutil.resolve_name(":".join(locate(target)))
        return found if isinstance(found, Form) else Form(found)
    except (ImportError, AttributeError, TypeError, ValueError) as error:
        raise ConfigError(f"Can't publish {target}: {error}") from None
