"""Documents as Telegram's rich messages, and back."""

from collections.abc import Mapping
from typing import Any

from channels_core.text import Document, Markup, Paragraph, Span


class RichMarkup(Markup[dict[str, Any]]):
    def wrap(self, text: str) -> dict[str, Any]:
        return {"blocks": [{"type": "paragraph", "text": text}]}


def unrich(rich_message: Mapping[str, Any]) -> Document:
    return tuple(Paragraph((Span(str(b.get("text", ""))),)) for b in rich_message["blocks"])
