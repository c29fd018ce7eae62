"""A clinic's desk, with a morning's patients on simulated phones: `python -m examples.desk`."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from datetime import timedelta

from fastapi import FastAPI

from channels_core import Actor, Bot, Context, DataTable, Handover, Template, Turn
from channels_core.surfaces import desk_router
from channels_core.testing import Simulation, simulate
from channels_telegram import Telegram
from channels_whatsapp import WhatsApp

PRICES = [{"treatment": "Check-up", "price": "$60"}, {"treatment": "Cleaning", "price": "$85"}]


async def receptionist(turn: Turn) -> str | None:
    """Calls the same tools that a model would, by keyword."""
    text = turn.text.lower()
    if "price" in text:
        await turn.call_tool("prices")
    elif "twice" in text:
        await turn.call_tool("refund", visit="V-2041", dollars=85)
    elif "hurts" in text:
        await turn.call_tool("call_staff", reason="In pain, wants a visit today")
    elif "insurance" in text:
        await turn.call_tool("call_staff", reason="A question about insurance")
    else:
        return "We are open **Monday to Friday**, from 8 to 6."
    return None


bot = Bot(receptionist, channels=[Telegram(), WhatsApp()])


@bot.tool(present=DataTable.from_rows)
def prices() -> list[dict[str, str]]:
    """What each treatment costs."""
    return PRICES


@bot.tool
async def call_staff(ctx: Context, reason: str) -> str:
    """Pass the conversation to a person."""
    await ctx.handoff(reason)
    return "Staff are called."


@bot.action(confirm="Refund ${dollars} for visit {visit}?", ask="staff")
def refund(visit: str, dollars: int) -> str:
    """Refund a visit. Staff decide, at the desk."""
    return f"${dollars} for {visit} is on its way back to you."


@bot.on_handoff
def at_the_desk(_: Handover) -> None:
    """Staff hear of it at the desk. Without a hook, each handoff is a warning in the log."""


app = FastAPI()
app.include_router(bot.router)
app.include_router(desk_router(bot))


@asynccontextmanager
async def morning() -> AsyncIterator[Simulation]:
    """The clinic, once some made-up patients have written."""
    async with simulate(bot, app=app) as clinic:
        whatsapp, telegram = clinic["whatsapp"], clinic["telegram"]
        wording = "Hello {{1}}, this is the clinic. May we go on with your question?"
        whatsapp.platform.approve(Template("follow_up", "en", ["Ana"], text=wording))
        late = {"user": "15550100005", "name": "Elif"}
        await whatsapp.say("When are you open?", sent_at=clinic.now - timedelta(days=2), **late)
        await bot.broadcast("Autumn check-ups", [("telegram:104", "It's time for your check-up.")])
        await telegram.say("What are your prices?", user="104", name="Davi")
        await bot.send("telegram:104", "See you at 9.", at=clinic.now + timedelta(1), key="visit")
        await whatsapp.say("I was charged twice", user="15550100003", name="Carla")
        await whatsapp.say("What are your prices?", name="Ana")
        (sent,) = await whatsapp.say("My tooth hurts. Can someone see me today?", name="Ana")
        await whatsapp.deliver(whatsapp.platform.status(sent, "read"))
        await telegram.say("Do you take my insurance?", user="102", name="Bruno")
        await bot.runs.start("Are you open on Saturdays?", actor=Actor("visitor", "Farah"))
        await clinic.settle()
        yield clinic


async def main() -> None:
    async with morning() as clinic:
        print("The desk:", await bot.staff.invite("Reception", url=clinic.url, owner=True))
        await asyncio.Event().wait()


if __name__ == "__main__":
    with suppress(KeyboardInterrupt):
        asyncio.run(main())
