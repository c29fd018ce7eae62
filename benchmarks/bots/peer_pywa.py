"""pywa on FastAPI. It stores nothing, and sends the markdown as it is."""

from os import environ

import httpx
from fastapi import FastAPI
from pywa_async import WhatsApp, filters

from benchmarks.bots import work

app, session = FastAPI(), httpx.AsyncClient()
whatsapp = WhatsApp(
    phone_id=environ["WHATSAPP_PHONE_NUMBER_ID"],
    token=environ["WHATSAPP_ACCESS_TOKEN"],
    app_secret=environ["WHATSAPP_APP_SECRET"],
    verify_token=environ["WHATSAPP_VERIFY_TOKEN"],
    server=app,
    webhook_endpoint="/webhooks/whatsapp",
    session=session,
)
session.base_url = (
    environ["WHATSAPP_API_URL"] + session.base_url.path
)  # It has no setting for this.


@whatsapp.on_message(filters.text)
async def reply(_, message):
    await message.reply(work.answer(message.text))
