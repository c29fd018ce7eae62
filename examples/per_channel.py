"""One component, with its own look on each channel: `agent-channels dev examples.per_channel`."""

from channels_core import Bot, Component, LinkButton, Turn
from channels_telegram import Telegram
from channels_whatsapp import WhatsApp


class Parcel(Component):
    """A parcel on its way."""

    id: str
    arrives: str
    url: str

    def fallback_text(self) -> str:
        """For every channel that has no renderer, and for the history."""
        return f"*Parcel {self.id}* arrives {self.arrives}. <{self.url}|Track it>"


async def courier(turn: Turn) -> None:
    await turn.emit_ui(Parcel(id="P-77", arrives="on Friday", url="https://example.com/P-77"))


bot = Bot(courier, channels=[Telegram(), WhatsApp()], components=[Parcel])


@bot.renderer(Parcel, channel="whatsapp")
def parcel_on_whatsapp(parcel: Parcel) -> LinkButton:
    return LinkButton(f"🚚 *{parcel.id}* arrives {parcel.arrives}", "Track it", parcel.url)
