"""Documents as WhatsApp text."""

from channels_core.text import Markup, parse_markdown


class WhatsAppMarkup(Markup[str]):
    def wrap(self, text: str) -> str:
        return text


def to_whatsapp(markdown: str) -> list[str]:
    return WhatsAppMarkup().split(parse_markdown(markdown), limit=4096)
