"""Telegram, through the Bot API."""

from channels_telegram.channel import Telegram
from channels_telegram.markup import to_telegram

__all__ = ["Telegram", "to_telegram"]
