"""Who a sender is to the app, and whether they may talk."""

import re
from collections.abc import Iterable

from channels_core.errors import ConfigError
from channels_core.messages import Actor, Message
from channels_core.runtime.app import App
from channels_core.store.conversations import Conversation


def allow_list(entries: Iterable[str]) -> frozenset[str]:
    """Each entry in the form that `_names` gives."""

    def normal(entry: object) -> str:
        text = str(entry).strip()
        if text.startswith("+"):
            return "+" + re.sub(r"\D", "", text)
        if text.startswith("@"):
            return text.lower()
        if ":" in text:
            return text
        raise ConfigError(
            f"allow= can't tell what {text!r} is. Write '+15550100', '@name' or 'telegram:123'."
        )

    return frozenset(map(normal, [entries] if isinstance(entries, str) else entries))


def default_actor(conversation: Conversation, message: Message) -> Actor:
    sender, platform = message.sender, conversation.person.partition(":")[0]
    id = f"{platform}:{sender.id}" if message.chat.group else conversation.person
    return Actor(id, sender.name, sender.language, sender.phone)


async def identify(app: App, actor: Actor, message: Message) -> Actor | None:
    """None turns the sender away."""
    if app.allow is not None and app.allow.isdisjoint(_names(actor, message)):
        return None
    if not app.hooks.identify:
        return actor
    found = await app.call_hook(app.hooks.identify, actor, message)
    if found is not None and not isinstance(found, Actor):
        raise TypeError(f"The identify hook returns an Actor or None, not {type(found).__name__}.")
    return found


def _names(actor: Actor, message: Message) -> list[str]:
    sender, platform = message.sender, actor.id.partition(":")[0]
    names = [actor.id, f"{platform}:{sender.id}"]
    if sender.phone:
        names += [f"+{sender.phone}", f"{platform}:{sender.phone}"]
    return [*names, f"@{sender.username.lower()}"] if sender.username else names
