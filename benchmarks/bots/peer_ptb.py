"""python-telegram-bot on FastAPI. It stores nothing, and sends the markdown as it is."""

from contextlib import asynccontextmanager
from os import environ

from fastapi import FastAPI, Request, Response
from telegram import Update
from telegram.ext import Application, MessageHandler, filters

from benchmarks.bots import work


async def reply(update, _):
    await update.message.reply_text(work.answer(update.message.text))


builder = Application.builder().token(environ["TELEGRAM_BOT_TOKEN"]).updater(None)
bot = builder.base_url(environ["TELEGRAM_API_URL"] + "/bot").concurrent_updates(True).build()
bot.add_handler(MessageHandler(filters.TEXT, reply))


@asynccontextmanager
async def lifespan(_):
    async with bot:
        await bot.start()
        yield
        await bot.stop()


app = FastAPI(lifespan=lifespan)


@app.post("/webhooks/telegram")
async def webhook(request: Request):
    if request.headers["x-telegram-bot-api-secret-token"] != environ["TELEGRAM_WEBHOOK_SECRET"]:
        return Response(status_code=403)
    await bot.update_queue.put(Update.de_json(await request.json(), bot.bot))
    return Response()
