"""A bot with the web chat, whose visitor is named by a header, and a page that has the chat."""

from os import environ
from typing import Annotated

from fastapi import FastAPI, Header
from fastapi.responses import HTMLResponse

from benchmarks.bots import work
from channels_core import Actor, Bot, Turn
from channels_core.surfaces import chat_router


async def fixed(turn: Turn) -> str:
    return work.answer(turn.text)


async def visitor(x_user: Annotated[str, Header()] = "reader") -> Actor:
    return Actor(x_user)


bot = Bot(fixed, database=environ["DATABASE"])
app = FastAPI()
app.include_router(chat_router(bot, actor=visitor))


@app.get("/", response_class=HTMLResponse)
async def page(thread: str) -> str:
    tag = f'<agent-chat thread="{int(thread)}"></agent-chat>'
    return f'<!doctype html><script type="module" src="/agent/chat.js"></script>{tag}'
