"""What hangs, or comes in bulk, leaves room for the rest."""

import asyncio
import gc
import threading
import weakref
from datetime import timedelta

import pytest

from channels_core import Actor, Attachment, Bounds, File
from channels_core.runtime import lane
from channels_core.store import jobs
from channels_core.testing import ScriptedModel, use_tool
from tests.helpers import ANA, OTHER, Recorder, make_bot, texts, until
from tests.runtime.test_approvals import shop

CUT = "Tell the person that you read only part."


async def test_a_file_is_read_while_the_apps_tools_fill_the_default_pool(run):
    phone = (await run(make_bot(ScriptedModel("Read."))))["telegram"]
    loop, release = asyncio.get_running_loop(), threading.Event()
    hung = [loop.run_in_executor(None, release.wait) for _ in range(32)]
    try:
        sent = await asyncio.wait_for(phone.say(file=File(b"hello there", "a.txt")), 20)
    finally:
        release.set()
        await asyncio.gather(*hung)
    assert texts(sent) == ["Read."]


async def test_turns_that_hang_in_a_tool_give_up_their_slots_up_to_a_bound(run, monkeypatch):
    monkeypatch.setattr(lane, "ASIDE_SECONDS", 0.01)
    release, hung = asyncio.Event(), []

    async def agent(turn):
        return await turn.call_tool("stock") if turn.text == "stock" else "Hello."

    async def stock() -> str:
        hung.append(1)
        await release.wait()
        return "None left."

    bot = make_bot(agent, bounds=Bounds(concurrent_turns=2, tool_seconds=100))
    bot.tool(stock)
    sim = await run(bot)
    for number in range(9):
        await bot.runs.start("stock", actor=Actor(f"visitor {number}"))
    await until(lambda: len(hung) == 9)
    assert (await bot.ask("hi", actor=ANA)).text == "Hello."

    for number in range(9, 15):
        await bot.runs.start("stock", actor=Actor(f"visitor {number}"))
    await until(lambda: len(hung) >= 10)
    assert bot.runtime.lanes.turns.room == 0
    release.set()
    await sim.settle()
    assert (len(hung), bot.runtime.lanes.turns.room) == (15, 2)


async def test_an_action_that_hangs_gives_up_its_slot(run, monkeypatch):
    monkeypatch.setattr(lane, "ASIDE_SECONDS", 0.01)
    hold = asyncio.Event()
    bot, refunds = shop(
        hold=hold, settings={"burst_window": 0, "bounds": Bounds(concurrent_turns=1)}
    )
    sim = await run(bot)
    phone = sim["telegram"]
    (card,) = await phone.say("refund A-1")
    await phone.post(phone.platform.tap(card, "Approve"))
    await until(lambda: refunds)
    await phone.write("hi", user=OTHER)
    await until(lambda: len(sim.sent) == 2)
    hold.set()
    assert texts(await sim.settle()) == ["You said hi", "Refunded A-1."]


async def test_a_burst_of_long_quotes_is_several_turns(run):
    agent = Recorder()
    sim = await run(make_bot(agent, burst_window=60, bounds=Bounds(burst_seconds=600)))
    phone = sim["telegram"]
    (long,) = await phone.say("y" * 4000)
    for number in range(10):
        await phone.write(str(number), quote=long)
    await sim.settle()
    assert agent.texts[1:] == ["0\n1\n2\n3", "4\n5\n6\n7", "8\n9"]


async def test_the_files_of_a_turn_share_its_prompt_and_the_model_reads_so(run):
    await run(bot := make_bot(model := ScriptedModel("Read."), channels=[]))
    contents = [b"A short note.", *[b"word " * 4000] * 20]
    files = [Attachment("document", "text/plain", data=each) for each in contents]
    await bot.runs.answer(await bot.runs.start("Look", actor=ANA, attachments=files))
    ((_, short, *long),) = model.read
    assert short.endswith("A short note.")
    assert [CUT in each for each in long] == [True] * 20
    assert 100_000 < sum(map(len, long)) < 105_000


async def test_tool_outputs_share_a_turns_prompt(run):
    model = ScriptedModel(*[use_tool("page")] * 12, "Done.")
    bot = make_bot(model, bounds=Bounds(steps=13, tool_output=1000))
    bot.tool(name="page")(lambda: "x" * 1000)
    await (await run(bot))["telegram"].say("go")
    assert [CUT in each for each in model.read[1:]] == [False] * 10 + [True] * 2


@pytest.mark.parametrize("held", [True, False], ids=["a lease", "a wait"])
async def test_a_step_back_while_no_process_ran_stalls_nothing(database, held):
    async def agent(turn):
        return "Here."

    web = make_bot(agent, channels=[], database=database, worker=False)
    web.runtime.skew = timedelta(hours=1).total_seconds()
    async with web:
        started = await web.runs.start("hi", actor=ANA)
        if held:
            (queue,) = (await jobs.queues(web.runtime.db, "turn"))[1]
            await web.runtime.db.insist(
                lambda tx: jobs.claim(tx, "turn", queue, 1, take_over_until=0)
            )

    async with make_bot(agent, channels=[], database=database) as bot, asyncio.timeout(20):
        db = bot.runtime.db
        while (await jobs.next_due(db, "turn", bool) or 0) > jobs.LEASE_SECONDS:
            await asyncio.sleep(0.01)
        db.skew += jobs.LEASE_SECONDS * held
        assert (await bot.runs.answer(started)).text == "Here."


async def test_what_a_turn_left_in_cycles_is_freed_before_the_next_large_file(run):
    class Copy:
        def __init__(self):
            self.itself = self

    async def agent(turn):
        left.append(len(copies))
        copies.add(Copy())
        return "Read."

    left, copies = [], weakref.WeakSet()
    await run(bot := make_bot(agent, channels=[]))
    files = [Attachment("document", "application/pdf", data=bytes(6 * 2**20))]
    gc.disable()
    try:
        for _ in range(2):
            await bot.runs.answer(await bot.runs.start("Look", actor=ANA, attachments=files))
    finally:
        gc.enable()
    assert left == [0, 0]
