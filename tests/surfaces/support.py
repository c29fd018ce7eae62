"""A shop on every web surface, and a client for it."""

import asyncio
import json
from contextlib import asynccontextmanager
from typing import Annotated

import aiohttp
from fastapi import FastAPI, Header

from channels_core import Actor, Component, Context, DataTable, Denied
from channels_core.surfaces import ag_ui_router, ai_sdk_router, chat_router, mcp_router
from tests.helpers import make_bot

CARD = {"components": [{"name": "OrderSummary", "version": 1}]}
TEXT_ONLY = {"components": []}
ORDER = {"id": "A1", "status": "shipped"}
ORDER_TEXT = "*Order A1*: shipped"


class OrderSummary(Component):
    id: str
    status: str

    def fallback_text(self):
        return f"*Order {self.id}*: {self.status}"


class Halting:
    """Says one word, and the next when it may."""

    def __init__(self):
        self.go = asyncio.Event()

    async def __call__(self, turn):
        yield "One"
        await self.go.wait()
        yield " two"


def shop(agent, **options):
    """`bot.ran` lists each tool that ran, and for whom."""
    bot = make_bot(agent, components=[OrderSummary], **options)
    bot.ran = []

    def refundable(order_id):
        if order_id == "Z9":
            raise Denied("Z9 is too old.")

    @bot.tool(present=OrderSummary.model_validate, public=True)
    async def order(ctx: Context, order_id: str) -> dict:
        """Look up an order."""
        bot.ran.append(("order", ctx.actor.id))
        return {"id": order_id, "status": "shipped"}

    @bot.tool(present=DataTable.from_rows)
    async def orders() -> list[dict]:
        return [ORDER, {"id": "B2", "status": "packing"}]

    @bot.tool
    async def broken() -> None:
        raise RuntimeError("the vault's code is 4321")

    @bot.action(
        confirm="Refund {order_id}?",
        preflight=refundable,
        present=lambda id: OrderSummary(id=id, status="refunded"),
    )
    async def refund(ctx: Context, order_id: str) -> str:
        bot.ran.append(("refund", ctx.actor.id))
        return order_id

    return bot


async def by_header(x_user: Annotated[str, Header()] = ""):
    return Actor(x_user) if x_user else None


def app_of(bot, actor=by_header, **mcp):
    app = FastAPI()
    app.include_router(bot.router)
    app.include_router(chat_router(bot, actor=actor))
    app.include_router(ag_ui_router(bot, actor=actor))
    app.include_router(ai_sdk_router(bot, actor=actor))
    app.include_router(mcp_router(bot, actor=actor, **mcp))
    return app


class Client:
    def __init__(self, site, user="ana"):
        """`site` has a `url` and an `http` session, as a Simulation does."""
        self.site, self.user = site, user

    def request(self, method, path, *, headers=None, **options):
        headers = ({"x-user": self.user} if self.user else {}) | (headers or {})
        url = f"{self.site.url}/agent{path}"
        return self.site.http.request(method, url, headers=headers, **options)

    async def json(self, method, path, **options):
        async with self.request(method, path, **options) as response:
            return response.status, await response.json()

    @asynccontextmanager
    async def stream(self, method, path, **options):
        async with self.request(method, path, **options) as response:
            assert response.status == 200, await response.text()
            assert response.content_type == "text/event-stream"
            yield frames_of(response)

    async def frames(self, method, path, **options):
        async with self.stream(method, path, **options) as frames:
            return [frame async for frame in frames]

    async def chat(self, message, **fields):
        return await self.frames("POST", "/chat", json={"message": message, **fields})

    async def ag_ui(self, *messages, **fields):
        return await self.frames("POST", "/ag-ui", json=run_input(*messages, **fields))


async def frames_of(response: aiohttp.ClientResponse):
    """Each frame's JSON, with its SSE id under "#"."""
    number = {}
    while line := await response.content.readline(max_line_length=2**24):
        if line.startswith(b"id:"):
            number = {"#": int(line[3:])}
        elif line.startswith(b"data:"):
            yield json.loads(line[5:]) | number


def run_input(*messages, **fields):
    listed = [{"role": "user", "content": m} if isinstance(m, str) else m for m in messages]
    listed = [{"id": f"m{number}", **each} for number, each in enumerate(listed)]
    return {"threadId": "t", "runId": "r", "messages": listed, **fields}


def of_type(frames, kind):
    return [frame for frame in frames if frame["type"] == kind]


def said(frames):
    pieces = [*of_type(frames, "text"), *of_type(frames, "TEXT_MESSAGE_CONTENT")]
    return "".join(each.get("text") or each["delta"] for each in pieces)


@asynccontextmanager
async def mcp_client(site, user="ana", *, headers=None, **options):
    import httpx2
    import mcp
    from mcp.client.streamable_http import streamable_http_client

    headers = {"x-user": user, **(headers or {})}
    async with httpx2.AsyncClient(headers=headers, trust_env=False, verify=False) as http:
        transport = streamable_http_client(f"{site.url}/agent/mcp", http_client=http)
        async with mcp.Client(transport, **options) as client:
            yield client
