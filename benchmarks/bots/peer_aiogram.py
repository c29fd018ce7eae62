"""aiogram on its own aiohttp server, with telegramify-markdown. It stores nothing."""

import sys
from os import environ

import uvloop
from aiogram import Bot, Dispatcher
from aiogram.client.session.aiohttp import AiohttpSession
from aiogram.client.telegram import TelegramAPIServer
from aiogram.webhook.aiohttp_server import SimpleRequestHandler, setup_application
from aiohttp import web
from telegramify_markdown import markdownify

from benchmarks.bots import work

agent = None
if environ["JOB"] == "whole":
    from pydantic_ai import Agent

    from benchmarks.bots.model import stub_model

    agent = Agent(stub_model(), instructions=work.INSTRUCTIONS, tools=work.TOOLS)

session = AiohttpSession(api=TelegramAPIServer.from_base(environ["TELEGRAM_API_URL"]))
bot, dispatcher = Bot(environ["TELEGRAM_BOT_TOKEN"], session=session), Dispatcher()


@dispatcher.message()
async def reply(message):
    text = (await agent.run(message.text)).output if agent else work.answer(message.text)
    await message.answer(markdownify(text), parse_mode="MarkdownV2")


app = web.Application()
handler = SimpleRequestHandler(dispatcher, bot, secret_token=environ["TELEGRAM_WEBHOOK_SECRET"])
handler.register(app, path="/webhooks/telegram")
setup_application(app, dispatcher, bot=bot)
port, loop = int(sys.argv[1]), uvloop.new_event_loop()
web.run_app(app, host="127.0.0.1", port=port, access_log=None, backlog=2048, loop=loop)
