"""The model is asked while the burst window is open, and nothing comes of that until it closes."""

import asyncio
from datetime import timedelta
from decimal import Decimal

import pytest

from channels_core import Bounds
from channels_core.store import jobs
from channels_core.testing import USER, ScriptedModel, use_tool
from tests.helpers import PNG, collect, make_bot, texts, until

WINDOW = 10
"""Long, so that it is the test that closes it."""


class SlowModel(ScriptedModel):
    """Its first answer waits for `go`."""

    def __init__(self, *steps):
        super().__init__(*steps, cost=0.25)
        self.go = asyncio.Event()

    async def _respond(self, messages, info):
        response = await super()._respond(messages, info)
        if len(self.requests) == 1:
            await self.go.wait()
        return response


def opening_hours() -> str:
    """When the shop is open."""
    return "9 to 5"


@pytest.fixture
def start(run):
    async def start(model, prepare=None, **bounds):
        bot = make_bot(model, burst_window=WINDOW, bounds=Bounds(burst_seconds=60, **bounds))
        if prepare:
            prepare(bot)
        sim = await run(bot)
        bot.runtime.configure(head_start=True)
        return sim

    return start


async def guessed(sim, model, channel="telegram"):
    """The model has answered a message, and the bot has had its chance to act on that."""
    await sim[channel].write("one")
    await until(lambda: model.requests)
    await sim.bot.send("telegram:99", "A marker")
    await until(lambda: "A marker" in texts(sim.sent))


async def close(sim):
    sim.advance(timedelta(seconds=WINDOW))
    return [each for each in texts(await sim.settle()) if each != "A marker"]


async def test_a_lone_message_costs_one_call_which_begins_at_once(start, database, channel):
    sim = await start(model := ScriptedModel("Hello"))
    await guessed(sim, model, channel)
    assert texts(sim.sent) == ["A marker"]
    assert await sim.bot.conversations.history(f"{channel}:{USER}") == []

    assert await close(sim) == ["Hello"]
    assert model.read == ["one"]


async def test_a_burst_costs_one_more_call_which_usage_counts(start, database):
    sim = await start(model := ScriptedModel("Too soon", "Hello", cost=0.25))
    await guessed(sim, model)
    await sim["telegram"].write("two")
    await sim["telegram"].write("three")

    assert await close(sim) == ["Hello"]
    assert model.read == ["one", "one\ntwo\nthree"]
    assert "Hello" in repr(sim["telegram"].platform.requests)
    assert "Too" not in repr(sim["telegram"].platform.requests)  # Not as a draft either.
    used = await sim.bot.usage()
    assert (used.model_calls, used.turns, used.cost) == (2, 1, Decimal("0.5"))


async def test_the_answer_to_a_burst_does_not_wait_for_the_dropped_call(start):
    sim = await start(model := SlowModel("Too soon", "Hello"), concurrent_turns=1)
    await guessed(sim, model)
    await sim["telegram"].write("two")
    sim.advance(timedelta(seconds=WINDOW))
    await until(lambda: "Hello" in texts(sim.sent))
    model.go.set()

    assert await close(sim) == ["Hello"]
    assert (await sim.bot.usage()).cost == Decimal("0.5")


@pytest.mark.parametrize("again", [False, True])
async def test_no_tool_or_hook_runs_on_a_guess(start, again):
    ran = []

    def prepare(bot):
        @bot.tool
        def look() -> str:
            """Look it up."""
            ran.append("tool")
            return "Found"

        bot.before_reply(lambda turn, text: ran.append("guard"))
        bot.after_turn(lambda turn: ran.append("after"))

    sim = await start(model := ScriptedModel(use_tool("look"), "Hello"), prepare)
    await guessed(sim, model)
    assert ran == []
    if again:
        await sim["telegram"].write("two")

    assert await close(sim) == ["Hello"]
    assert ran == ["tool", "guard", "after"][again:]


async def test_a_guess_that_fails_is_not_told_of_if_they_write_again(start):
    sim = await start(model := ScriptedModel(ValueError("Broken"), "Hello"))
    errors = collect(sim.bot.on_error)
    await guessed(sim, model)
    await sim["telegram"].write("two")
    assert await close(sim) == ["Hello"]
    assert errors == []


async def test_staff_who_take_over_in_the_window_get_the_message(start, database):
    sim = await start(model := ScriptedModel("Too soon"))
    handed = collect(sim.bot.on_handoff)
    await guessed(sim, model)
    await sim.bot.conversations.pause(f"telegram:{USER}")
    assert await close(sim) == []
    assert [each.message for each in handed] == [None, "one"]


async def test_a_command_does_not_wait_for_the_window(start, database):
    sim = await start(model := ScriptedModel("Too soon"))
    await guessed(sim, model)
    await sim["telegram"].write("/stop")
    await until(lambda: "Stopped." in texts(sim.sent), seconds=WINDOW * 0.8)
    assert await close(sim) == ["Stopped."]


async def test_messages_that_are_deleted_buy_no_calls_past_the_budget(start):
    sim = await start(model := ScriptedModel(*["Too soon"] * 4), turns_per_hour=2)
    phone = sim["evolution"]
    for number in range(4):
        message = phone.platform.message("one")
        await phone.post(message)
        await until(lambda number=number: len(model.requests) >= min(number + 1, 2))
        await phone.post(phone.platform.deletion(message))
        assert await close(sim) == []
    assert len(model.requests) == 2


async def test_a_person_erased_in_the_window_leaves_nothing(start, database):
    sim = await start(model := ScriptedModel("Too soon"))
    await guessed(sim, model)
    await sim.bot.conversations.erase(f"telegram:{USER}")
    assert await close(sim) == []
    assert len(await sim.bot.conversations.list()) == 1


async def test_a_worker_in_another_process_has_the_head_start_too(start, database):
    sim = await start(model := ScriptedModel("Too soon", "Hello"))
    lanes, sim.bot.runtime.lanes = sim.bot.runtime.lanes, None  # Intake finds no worker here.
    await guessed(sim, model)
    await sim["telegram"].write("two")
    sim.bot.runtime.lanes = lanes
    assert await close(sim) == ["Hello"]
    assert model.read == ["one", "one\ntwo"]


async def test_a_stream_of_messages_is_still_answered_at_the_limit(run):
    bounds = Bounds(burst_seconds=WINDOW + 2)
    model = ScriptedModel("Too soon", "Hello")
    sim = await run(make_bot(model, burst_window=WINDOW, bounds=bounds))
    sim.bot.runtime.configure(head_start=True)
    await guessed(sim, model)
    sim.advance(timedelta(seconds=WINDOW / 2))
    await sim["telegram"].write("two")
    sim.advance(timedelta(seconds=WINDOW / 2))
    await until(lambda: not sim.bot.runtime.lanes.turns.active)
    await sim["telegram"].write("three")
    assert (await jobs.next_due(sim.bot.runtime.db, "turn", bool) or 0) <= 2
    assert "Hello" in texts(await sim.settle())


@pytest.mark.parametrize(
    "prepare",
    [
        lambda bot: bot.identify(lambda actor, message: actor),
        lambda bot: bot.before_turn(lambda turn: None),
        lambda bot: bot.runtime.configure(instructions=lambda actor: "Be kind."),
        lambda bot: bot.runtime.configure(catalog_for=lambda actor: []),
        lambda bot: bot.tool(allow=bool)(opening_hours),
    ],
)
async def test_a_bot_whose_own_code_comes_first_waits(start, prepare):
    sim = await start(model := ScriptedModel("Hello"), prepare)
    await sim["telegram"].write("one")
    assert await jobs.idle_for(sim.bot.runtime.db, bool) > 0
    await sim["telegram"].write("two")
    assert await close(sim) == ["Hello"]
    assert model.read == ["one\ntwo"]


async def test_a_file_waits(start):
    sim = await start(ScriptedModel("Hello"))
    await sim["telegram"].write("one", file=PNG)
    assert await jobs.idle_for(sim.bot.runtime.db, bool) > 0
    assert await close(sim) == ["Hello"]
