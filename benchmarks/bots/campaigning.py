"""A bot that keeps to WhatsApp's rates, answers after THINK seconds, and starts campaigns."""

import asyncio
import os

from fastapi import FastAPI

from channels_core import Bot, Option, Template, Turn
from channels_whatsapp import WhatsApp

THINK = float(os.environ["THINK"])


async def agent(turn: Turn) -> str:
    await asyncio.sleep(THINK)
    return f"You said {turn.text}"


bot = Bot(agent, channels=[WhatsApp()], database=os.environ["DATABASE"], burst_window=0)
app = FastAPI()
app.include_router(bot.router)


def offer(number: int) -> Template:
    buttons = [Option("Tell me more", f"more:{number}")]
    return Template("offer", "en", [f"Customer {number}"], buttons=buttons, marketing=True)


@app.post("/broadcast")
async def broadcast(count: int) -> int:
    recipients = ((f"whatsapp:{5531_9_6000_0000 + n}", offer(n)) for n in range(count))
    return (await (await bot.broadcast("spring", recipients)).progress()).total
