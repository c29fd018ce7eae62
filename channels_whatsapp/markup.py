"""A model's markdown as WhatsApp text."""

from channels_core.text import parse_markdown
from channels_core.text.whatsapp import WhatsAppMarkup

__all__ = ["WhatsAppMarkup", "to_whatsapp"]


def to_whatsapp(markdown: str) -> list[str]:
    """A model's markdown as the bodies of as few WhatsApp messages as hold it."""
    return WhatsAppMarkup().split(parse_markdown(markdown), limit=4096)
