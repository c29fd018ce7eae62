"""Our contender: every default but the burst window and the pacing."""

import cProfile
import signal
from os import environ

from fastapi import FastAPI

from benchmarks.bots import work
from channels_core import Bot, Bounds, Turn


async def fixed(turn: Turn) -> str:
    return work.answer(turn.text)


if whole_job := environ["JOB"] == "whole":
    from benchmarks.bots.model import stub_model

channels = []  # A bot imports only those that it has.
if environ.get("CHANNEL") != "whatsapp":
    from channels_telegram import Telegram

    channels.append(Telegram(pace=False))
if environ.get("CHANNEL") != "telegram":
    from channels_whatsapp import WhatsApp

    channels.append(WhatsApp(pace=False))

bot = Bot(
    stub_model(float(environ.get("MODEL_SECONDS", 0))) if whole_job else fixed,
    instructions=work.INSTRUCTIONS,
    channels=channels,
    database=environ["DATABASE"],
    burst_window=float(environ.get("WINDOW", 0)),
    head_start=environ.get("HEAD_START") != "",
    bounds=Bounds(concurrent_turns=int(environ["TURNS"])) if "TURNS" in environ else None,
    worker="WEB_ONLY" not in environ,
)
for tool in work.TOOLS if whole_job else ():
    bot.tool(tool)

app = FastAPI()
app.include_router(bot.router)

if "PROFILE" in environ:
    profile = cProfile.Profile()
    signal.signal(signal.SIGUSR1, lambda *_: profile.enable())
    # uvicorn raises SIGTERM again once it has shut down.
    signal.signal(signal.SIGTERM, lambda *_: profile.dump_stats(environ["PROFILE"]))
