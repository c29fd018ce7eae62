"""One chat, tool or surface against the rest."""

import asyncio
import threading

import pytest

from channels_core import Actor, Bounds, File, ToolError, calling
from channels_core.testing import USER, ScriptedModel, use_tool
from tests.helpers import GROUP, OTHER, Recorder, make_bot, texts, until
from tests.runtime.test_approvals import only_proposal, shop

MB = 2**20


async def test_a_flood_on_one_surface_queues_behind_itself(run, database):
    flood, running = asyncio.Event(), []

    async def agent(turn):
        if turn.channel == "web":
            running.append(turn)
            await flood.wait()
        return "Hello."

    bot = make_bot(agent, burst_window=0, bounds=Bounds(concurrent_turns=10))
    sim = await run(bot)
    for number in range(30):
        await bot.runs.start("hi", actor=Actor(f"visitor {number}"))
    await until(lambda: len(running) == 10)
    await sim["telegram"].write("hi")
    await until(lambda: sim.sent)
    assert len(running) == 10
    flood.set()
    await sim.settle()
    assert len(running) == 30


@pytest.mark.parametrize("kind", ["async", "sync"])
async def test_a_hung_tool_runs_out_of_time_and_the_model_reads_so(run, kind):
    model, never = ScriptedModel(use_tool("stock"), "I can't check now."), threading.Event()
    bot = make_bot(model, bounds=Bounds(tool_seconds=0.05))
    hang = (lambda: never.wait(30)) if kind == "sync" else (lambda: asyncio.Event().wait())
    bot.tool(name="stock")(hang)
    assert texts(await (await run(bot))["telegram"].say("go")) == ["I can't check now."]
    assert model.read[1].startswith("TimeoutError: It gave no answer within 0.05 seconds.")
    never.set()


@pytest.mark.parametrize("function", ["preflight", "ask", "confirm"])
@pytest.mark.parametrize("own", [None, 0.06])
async def test_an_actions_hung_function_runs_out_of_time_as_a_tool_does(run, function, own):
    async def hang():
        await asyncio.Event().wait()

    model = ScriptedModel(use_tool("refund", order="A-1"), "I can't now.")
    settings = {"bounds": Bounds(tool_seconds=0.05)}
    bot, _ = shop(model, settings=settings, timeout=own, **{function: hang})
    assert texts(await (await run(bot))["telegram"].say("go")) == ["I can't now."]
    assert model.read[1].startswith(f"TimeoutError: It gave no answer within {own or 0.05} seconds")


async def test_hung_threads_hold_up_no_other_function_and_stop_multiplying():
    release, started = threading.Event(), []

    def hang():
        started.append(1)
        return release.wait(30)

    calls = [asyncio.create_task(calling.call(hang)) for _ in range(300)]
    await until(lambda: len(started) == 300)
    assert await calling.call(lambda: "free") == "free"
    for each in calls:
        each.cancel()
    await asyncio.wait(calls)
    with pytest.raises(TimeoutError, match="300 earlier calls"):
        await calling.call(hang)
    release.set()


async def test_a_crash_in_call_tool_gives_no_words_that_could_leak(run):
    async def agent(turn):
        try:
            await turn.call_tool("orders")
        except ToolError as error:
            return str(error)

    def orders():
        raise RuntimeError('password authentication failed for user "acme_admin"')

    bot = make_bot(agent)
    bot.tool(orders)
    assert texts(await (await run(bot))["telegram"].say("go")) == ["Sorry, that didn't work."]


async def test_a_turn_reads_only_so_many_bytes_and_says_so(run, channel):
    agent = Recorder()
    bounds = Bounds(media_bytes=MB, turn_bytes=2 * MB, burst_seconds=60)
    phone = (await run(make_bot(agent, burst_window=60, bounds=bounds)))[channel]
    for number in range(4):
        await phone.write(file=File(b"x" * (MB - 10), f"{number}.pdf"))
    (sent,) = await phone.say("compare")
    assert [each.name for each in agent.turns[0].attachments] == ["0.pdf", "1.pdf"]
    assert sent.text.startswith("Those are more files than I can read at once.")


async def test_a_process_holds_only_so_many_bytes_and_the_rest_wait(run):
    agent = Recorder(held=True)
    bounds = Bounds(media_bytes=MB, turn_bytes=MB, process_bytes=2 * MB)
    sim = await run(make_bot(agent, burst_window=0, bounds=bounds))
    for number in range(5):
        await sim["whatsapp"].write(
            file=File(b"x" * (MB - 10), "a.pdf"), user=f"1555010100{number}"
        )
    await sim["whatsapp"].write("no file")
    await until(lambda: len(agent.turns) >= 3 and "no file" in agent.texts)
    assert sum(len(turn.attachments) for turn in agent.turns) == 2
    agent.go.set()
    await sim.settle()
    assert sum(len(turn.attachments) for turn in agent.turns) == 5


async def test_one_member_uses_up_only_their_own_budget(run, database):
    phone = (await run(make_bot(bounds=Bounds(turns_per_hour=2))))["telegram"]
    sent = [await phone.say(f"spam {number}", group=GROUP) for number in range(4)]
    assert [len(each) for each in sent] == [1, 1, 1, 0]
    assert texts(await phone.say("hello", group=GROUP, user=OTHER)) == ["You said hello"]


async def test_verdicts_that_decide_nothing_count_against_the_budget(run):
    bot, _ = shop(settings={"bounds": Bounds(turns_per_hour=3)})
    phone = (await run(bot))["telegram"]
    await phone.say("refund A-1")
    id = (await only_proposal(bot)).id
    answers = [texts(await phone.say(f"no #{id}")) for _ in range(6)]
    assert [each[0][:9] for each in answers if each] == ["OK, I won", *["That is a"] * 3]
    assert answers[3][0].startswith("That is a lot")


async def test_messages_over_the_budget_are_not_stored_without_end(run):
    bot = make_bot(bounds=Bounds(turns_per_hour=1))
    phone = (await run(bot))["telegram"]
    for number in range(20):
        await phone.say(f"message {number}")
    assert len(await bot.conversations.history(f"telegram:{USER}")) == 2 + 1 + 10


async def test_a_long_burst_is_several_turns_and_loses_nothing(run):
    turns = []

    async def agent(turn):
        turns.append(turn.text)

    sim = await run(make_bot(agent, burst_window=60, bounds=Bounds(burst_seconds=600)))
    written = [letter * 4000 for letter in "abcdefghijkl"]
    for text in written:
        await sim["telegram"].write(text)
    await sim.settle()
    assert [len(each.split()) for each in turns] == [5, 5, 2]
    assert "\n".join(turns).split() == written
