import asyncio

import aiohttp
from fastapi import FastAPI
from fastapi.responses import JSONResponse

from channels_core.testing import serve
from tests.helpers import make_bot, until


async def check(page):
    code = await page.run()
    await the_pager_answers_through_an_outage(code.Pager)
    await asyncio.to_thread(code.TestMyChannel().test_a_message_arrives_as_it_was_written)


async def the_pager_answers_through_an_outage(pager):
    service, posts = FastAPI(), []

    @service.post("/{to}")
    async def take(to: str, body: dict):
        posts.append((to, body))
        return JSONResponse({"id": "sent-1"}, 503 if len(posts) == 1 else 200)

    async with serve(service) as api_url:
        bot = make_bot(channels=[pager(api_url=api_url, secret="ours")], burst_window=0)
        app = FastAPI()
        app.include_router(bot.router)
        async with serve(app) as url, aiohttp.ClientSession(url) as http:
            for secret, status in (("wrong", 403), ("ours", 200)):
                body = {"id": secret, "from": "ana", "text": f"**{secret}**"}
                post = http.post("/webhooks/pager", json=body, headers={"x-secret": secret})
                async with post as response:
                    assert response.status == status
            await until(lambda: len(posts) == 2)
            await bot.send("pager:ana", "Bye")
            await until(lambda: len(posts) == 3)
    assert posts == [("ana", {"text": text}) for text in ["You said ours"] * 2 + ["Bye"]]
