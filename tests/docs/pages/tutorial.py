import runpy
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

from channels_core import Actor
from channels_core.cli import scaffold
from channels_core.testing import USER, ScriptedModel, simulate, use_tool
from tests.docs.support import blocks

MONDAY = "2040-03-12"
A_WEEK_BEFORE = datetime(2040, 3, 5, 12, tzinfo=UTC)


async def check(page, monkeypatch):
    transcripts = [await try_the_starter(), *await grow_the_bot(page)]
    assert transcripts == [each.removesuffix("\n") for each in blocks(page.path, "text").values()]

    monkeypatch.setitem(sys.modules, "app", page.module)
    code = await page.run()
    await code.test_a_booking_survives_a_restart_and_is_reminded()


async def try_the_starter():
    scaffold.write(Path())
    starter = runpy.run_path("app.py")
    async with simulate(starter["bot"], agent=starter["rules"]) as simulation:
        await simulation["telegram"].say("Hi")
    return simulation.transcript


async def grow_the_bot(page):
    """Play steps 2 to 7, each with only the code that the reader has by then."""
    bot = (await page.run("# app.py")).bot
    model, transcripts = ScriptedModel(), []

    def end_transcript():
        transcripts.append(simulation.transcript)
        simulation.log.clear()

    async with simulate(bot, agent=model) as simulation:
        phone = simulation["whatsapp"]
        simulation.advance(A_WEEK_BEFORE - simulation.now)

        model.steps.append("Every day, **from 9 to 5**.")
        await phone.say("When are you open?")
        end_transcript()

        await page.run("def free_hours")
        model.steps += [use_tool("free_hours", day=MONDAY), "Yes: 10:00, 13:00 or 15:00."]
        await phone.say("Any time on Monday the 12th?")
        assert model.read[-1].replace(" ", "") == "[10,13,15]"
        end_transcript()

        await page.run("def prices")
        model.steps += [use_tool("prices"), "Here are our prices."]
        await phone.say("What do you charge?")
        end_transcript()

        await page.run("def book")
        model.steps.append(use_tool("book", repair="brake service", day=MONDAY, hour=10))
        await phone.say("A brake service at 10, please")
        await phone.tap("Approve")
        end_transcript()

        tools = bot.runtime.config.tools
        bot.runtime.configure(tools={name: tools[name] for name in tools if name != "book"})
        await page.run("def book")
        model.steps.append(use_tool("book", repair="full service", day=MONDAY, hour=13))
        await phone.say("Book a full service on Monday the 12th at 1")
        await phone.tap("Approve")
        await simulation.advance(timedelta(days=7))
        end_transcript()

        await page.run("def call_staff")
        model.steps.append(use_tool("call_staff", reason="A complaint"))
        await phone.say("My brakes still squeak after your repair")
        await phone.say("It's the front one")
        end_transcript()

        apology = "Sorry about that! Bring it in today and we'll fix it for free."
        await bot.conversations.reply(f"whatsapp:{USER}", apology, by=Actor("bea", "Bea"))
        await simulation.settle()
        end_transcript()
    return transcripts
