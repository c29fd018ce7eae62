"""Documents as Telegram text with entities."""

from dataclasses import dataclass
from typing import Any

from channels_core.text import Markup, parse_markdown


@dataclass(frozen=True, slots=True)
class Formatted:
    text: str
    entities: list[dict[str, Any]]


class TelegramMarkup(Markup[Formatted]):
    def wrap(self, text: str) -> Formatted:
        return Formatted(text, [])


def to_telegram(markdown: str) -> list[Formatted]:
    return TelegramMarkup().split(parse_markdown(markdown), limit=4096)
