"""The list of those who may talk to the bot."""

import re
from collections.abc import Iterable

from channels_core import phones
from channels_core.errors import ConfigError
from channels_core.messages import Actor, Sender


class AllowList:
    """Phone numbers, usernames and ids, as `Bot(allow=…)` takes them."""

    def __init__(self, entries: Iterable[str]) -> None:
        self._names = frozenset(map(_normal, [entries] if isinstance(entries, str) else entries))

    def admits(self, actor: Actor, sender: Sender) -> bool:
        """Whether the list has the sender under any of their names."""
        platform = actor.id.partition(":")[0]
        names = [actor.id, f"{platform}:{sender.id}"]
        for phone in phones.forms(sender.phone) if sender.phone else ():
            names += [f"+{phone}", f"{platform}:{phone}"]
        if sender.username:
            names.append(f"@{sender.username.lower()}")
        return not self._names.isdisjoint(names)


def _normal(entry: object) -> str:
    text = str(entry).strip()
    if text.startswith("+"):
        return "+" + re.sub(r"\D", "", text)
    if text.startswith("@"):
        return text.lower()
    if ":" in text:
        platform, _, id = text.partition(":")
        return f"{platform}:{_normal(id)[1:]}" if id.startswith("+") else text
    raise ConfigError(
        f"allow= can't tell what {text!r} is. Write '+15550100', '@name' or 'telegram:123'."
    )
