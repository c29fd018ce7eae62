"""A tool's rows, sent as a picture: `agent-channels dev examples.table_pictures`."""

from channels_core import Bot, DataTable, Turn
from channels_telegram import Telegram
from channels_whatsapp import WhatsApp
from renderers import Images


async def conductor(turn: Turn) -> None:
    await turn.call_tool("departures")


# Without images=, or if the browser fails, the same table arrives as text.
bot = Bot(conductor, channels=[Telegram(), WhatsApp()], images=Images())


@bot.tool(present=DataTable.from_rows)
async def departures() -> list[dict[str, str | int]]:
    """The next trains. The agent reads these rows; the person sees the picture."""
    return [
        {"time": "09:05", "to": "Porto", "platform": 3, "status": "On time"},
        {"time": "09:20", "to": "Faro", "platform": 1, "status": "10 min late"},
        {"time": "09:45", "to": "Coimbra", "platform": 4, "status": "On time"},
    ]
