import asyncio
from decimal import Decimal

import pytest
from pydantic import BaseModel

from channels_core import Bounds, Context, ToolError
from channels_core.testing import ScriptedModel, use_tool
from tests.helpers import ANA, PNG, make_bot, texts, until

QUICK = Bounds(drain_seconds=0.05)


async def test_a_generator_streams_and_none_is_silence(run):
    async def agent(turn):
        for word in ("one ", "two"):
            yield word

    assert texts(await (await run(make_bot(agent)))["telegram"].say("go")) == ["one two"]
    quiet = make_bot(lambda turn: asyncio.sleep(0))
    assert await (await run(quiet))["telegram"].say("go") == []


async def test_call_tool_returns_the_object_or_raises(run):
    async def agent(turn):
        with pytest.raises(ToolError, match="valid integer"):
            await turn.call_tool("price", count="many")
        return f"{(await turn.call_tool('price', count=3))['total']:.2f}"

    @(bot := make_bot(agent)).tool
    def price(count: int) -> dict:
        return {"total": Decimal("1.5") * count}

    assert texts(await (await run(bot))["telegram"].say("go")) == ["4.50"]


async def test_half_an_emoji_or_a_nul_loses_nothing_else(run, database):
    async def agent(turn):
        return f"{await turn.call_tool('cut')} b\x00c \ud83d d"

    (bot := make_bot(agent)).tool(name="cut")(lambda: {"a": "\ud83d"}["a"] + "a")
    sim = await run(bot)
    (sent,) = await sim["telegram"].say("go")
    assert [letter for letter in sent.text if letter.isalpha()] == list("abcd")
    assert (await bot.ask("x\x00\ud83d", actor=ANA)).text.endswith(" d")


async def test_a_tool_sends_a_file_and_the_text_after_it_is_its_caption(run, channel, database):
    bot = make_bot(ScriptedModel(use_tool("plan"), "Here is the plan."))

    @bot.tool
    async def plan(ctx: Context) -> None:
        await ctx.send_file(PNG)

    (sent,) = await (await run(bot))[channel].say("go")
    assert (sent.file.data, sent.text) == (PNG.data, "Here is the plan.")


async def test_a_resumed_function_repeats_no_finished_tool(run, database):
    class Order(BaseModel):
        total: Decimal

    calls, keys, go = [], [], asyncio.Event()

    async def agent(turn):
        found = await turn.call_tool("order")
        await turn.call_tool("slow")
        return f"{turn.text}: {found.total:.2f}"

    @(bot := make_bot(agent, bounds=QUICK, burst_window=0)).tool
    def order() -> Order:
        calls.append("order")
        return Order(total=3)

    @bot.tool
    async def slow(ctx: Context) -> None:
        keys.append(ctx.idempotency_key)
        await go.wait()

    sim = await run(bot)
    await sim["telegram"].write("first")
    await until(lambda: keys)
    await sim["telegram"].write("second")
    await sim.stop()
    go.set()
    await sim.start()
    await sim.settle()
    assert texts(sim.sent) == ["first: 3.00", "second: 3.00"]
    assert calls == ["order", "order"]
    assert keys[0] == keys[1] != keys[2]


async def test_a_resumed_model_turn_repeats_no_finished_step(run, database):
    model = ScriptedModel(["Wait.", use_tool("photo")], use_tool("slow"), "Done.")
    bot, calls, go = make_bot(model, bounds=QUICK, burst_window=0), [], asyncio.Event()

    @bot.tool
    async def photo(ctx: Context) -> None:
        calls.append("photo")
        await ctx.send_file(PNG)

    @bot.tool
    async def slow() -> None:
        calls.append("slow")
        await go.wait()

    sim = await run(bot)
    await sim["whatsapp"].write("go")
    await until(lambda: "slow" in calls)
    await sim.stop()
    go.set()
    await sim.start()
    await sim.settle()
    assert [(each.text, each.file and each.file.data) for each in sim.sent] == [
        ("Wait.", None),
        ("Done.", PNG.data),
    ]
    assert (calls, len(model.requests)) == (["photo", "slow", "slow"], 3)
