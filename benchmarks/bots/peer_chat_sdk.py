"""chat-sdk on FastAPI, with its state in memory."""

from os import environ

from chat_sdk import Chat, MemoryStateAdapter, PostableMarkdown
from chat_sdk.adapters.telegram import create_telegram_adapter
from chat_sdk.adapters.telegram.types import TelegramAdapterConfig
from chat_sdk.adapters.whatsapp import create_whatsapp_adapter
from fastapi import FastAPI, Request, Response

from benchmarks.bots import work

telegram = create_telegram_adapter(
    TelegramAdapterConfig(
        api_base_url=environ["TELEGRAM_API_URL"],
        secret_token=environ["TELEGRAM_WEBHOOK_SECRET"],
        mode="webhook",
    )
)
whatsapp = create_whatsapp_adapter()
whatsapp._graph_api_url = environ["WHATSAPP_API_URL"] + "/v21.0"  # It has no setting for this.
chat = Chat(
    adapters={"telegram": telegram, "whatsapp": whatsapp},
    state=MemoryStateAdapter(),
    user_name="bot",
    concurrency="concurrent",
)


@chat.on_direct_message
async def reply(thread, message, *_):
    await thread.post(PostableMarkdown(markdown=work.answer(message.text)))


app = FastAPI()


@app.post("/webhooks/{name}")
async def webhook(name: str, request: Request):
    result = await chat.webhooks[name](request)
    return Response(result["body"], result["status"])
