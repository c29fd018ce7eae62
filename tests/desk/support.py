"""A clinic's bot with a desk, and a member of its staff as an HTTP client."""

import secrets

from fastapi import FastAPI, Request

from channels_core import Actor, Context
from channels_core.surfaces import anonymous_browser, chat_router, desk_router
from channels_core.testing import USER
from tests.helpers import make_bot

TELEGRAM, WHATSAPP = f"telegram:{USER}", f"whatsapp:+{USER}"
BEA, CAIO = Actor("bea", "Bea"), Actor("caio", "Caio")


def clinic(**options):
    """It calls staff when it is asked for a person. Only a manager approves its refunds."""

    async def agent(turn):
        if tool := {"person": "call_staff", "refund": "refund", "cancel": "cancel"}.get(turn.text):
            await turn.call_tool(
                tool, **({"order": 1234567890123456789} if tool == "refund" else {})
            )
            return None
        return f"You said {turn.text}"

    bot = make_bot(agent, **options)

    @bot.tool
    def call_staff(ctx: Context) -> str:
        ctx.handoff("Wants to move a visit")
        return "Called."

    @bot.action(confirm="Refund {order}?", approvers=lambda decider, _: "manager" in decider.roles)
    def refund(order: int) -> str:
        return f"Refunded {order}."

    @bot.action(confirm="Cancel your visit?")
    def cancel() -> str:
        return "Cancelled."

    return bot


def by_header(request: Request):
    """An app's own sign-in: `name[,role]`, and a tenant."""
    if "x-staff" not in request.headers:
        return None
    name, *roles = request.headers["x-staff"].split(",")
    return Actor(name.lower(), name, roles=roles, tenant=request.headers.get("x-tenant"))


def app_of(bot, staff=None):
    app = FastAPI()
    app.include_router(bot.router)
    app.include_router(chat_router(bot, actor=anonymous_browser))
    app.include_router(desk_router(bot, staff=staff))
    return app


class Client:
    def __init__(self, simulation, staff=None, **headers):
        self.simulation = simulation
        self.headers = {name.replace("_", "-"): value for name, value in headers.items()}
        self.headers |= {"x-staff": staff} if staff else {}

    async def request(self, method, path, **options):
        url = f"{self.simulation.url}/desk/api{path}"
        response = await self.simulation.http.request(method, url, headers=self.headers, **options)
        await response.read()
        return response

    async def get(self, path, **query):
        response = await self.request("GET", path, params=query)
        assert response.status == 200, await response.text()
        return await response.json()

    async def status(self, path):
        return (await self.request("GET", path)).status

    async def post(self, path, **json):
        return await self.request("POST", path, json=json)

    async def reply(self, id, text, key=None):
        return await self.post(
            f"/conversations/{id}/replies", text=text, key=key or secrets.token_hex(8)
        )

    async def join(self, link):
        response = await self.post("/join", token=link.rpartition("/")[2])
        for name, cookie in response.cookies.items():
            self.headers["cookie"] = f"{name}={cookie.value}"
        return response
