"""The bot's routes inside an app that you already have: `uvicorn examples.existing_app:app`."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from fastapi import FastAPI

from channels_core import Bot, Turn
from channels_telegram import Telegram

stock: dict[str, int] = {}


@asynccontextmanager
async def lifespan(app: FastAPI) -> AsyncIterator[None]:
    """Yours starts before the bot and stops after it, so the agent can rely on it."""
    stock.update(kettle=4, grinder=0)
    yield
    stock.clear()


async def storekeeper(turn: Turn) -> str:
    item = turn.text.lower().strip(" ?")
    return f"We have {stock[item]}." if item in stock else f"Ask me about: {', '.join(stock)}."


bot = Bot(storekeeper, channels=[Telegram()])

app = FastAPI(lifespan=lifespan)
app.include_router(bot.router, prefix="/bot")  # The route is /bot/webhooks/telegram.


@app.get("/stock")
async def read_stock() -> dict[str, int]:
    return stock
