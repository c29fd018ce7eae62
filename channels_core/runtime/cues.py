"""What a message is by its form alone, which decides whether it waits and what it may join."""

import re

from channels_core.agents import Command
from channels_core.config import Config
from channels_core.messages import Message
from channels_core.texts import Texts

BUILT_IN = ("start", "new", "stop")

_COMMAND = re.compile(r"/(\w{1,32})(?:\s+(.*))?", re.DOTALL)
_SIGNS = re.compile("[🛑⛔🚫✋❌]")
_NAMED = re.compile(r"(.{1,60}?)\s*#(\w{8})[.!]*")


def command_in(config: Config, message: Message) -> Command | None:
    """Only a command that the bot knows: "/etc is full" is for the agent."""
    found = None if message.forwarded else _COMMAND.fullmatch(message.text.strip())
    if found and ((name := found[1].lower()) in BUILT_IN or name in config.commands):
        return Command(name, found[2] or "")
    return None


def opting_in(texts: Texts, message: Message) -> bool | None:
    """False for a typed STOP and nothing else, in a private chat. True for the way back."""
    if message.subscribes is not None:
        return message.subscribes
    if message.chat.group or message.tap or message.forwarded or message.attachments:
        return None
    kinds = texts.opting.kinds(_SIGNS.sub(" ", message.text))
    return kinds == {"opt_in"} if len(kinds) == 1 else None


def is_urgent(config: Config, language: str | None, message: Message) -> bool:
    """Whether it waits for no burst window, as a tap, a command and a STOP don't."""
    if message.tap or command_in(config, message):
        return True
    return opting_in(config.languages[language], message) is False


def named_proposal(text: str, texts: Texts) -> tuple[str, str] | None:
    """The id and the word of a message such as "yes #k3f7m2pq"."""
    found = _NAMED.fullmatch(text.strip()) if "#" in text else None
    return (found[2].lower(), found[1]) if found and texts.vocabulary.kinds(found[1]) else None
