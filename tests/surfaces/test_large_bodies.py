"""Large requests take turns in memory."""

import asyncio
import base64

from channels_core import Attachment, Bounds
from channels_core.errors import ModelUnavailable
from channels_core.store import inbox
from channels_core.surfaces import bodies
from tests.helpers import ANA, Recorder, echo, make_bot, until
from tests.surfaces.support import run_input, shop

DATA = b"x" * bodies.SMALL


def with_files(count=1, data=DATA):
    source = {"type": "data", "mimeType": "text/plain", "value": base64.b64encode(data).decode()}
    content = [{"type": "text", "text": "Look"}, *[{"type": "document", "source": source}] * count]
    return run_input("Look") | {"messages": [{"id": "1", "role": "user", "content": content}]}


async def test_a_large_body_waits_for_room_and_a_small_one_does_not(web, monkeypatch):
    monkeypatch.setattr(bodies, "IN_MEMORY", 1)
    monkeypatch.setattr(bodies, "PATIENCE", 0.01)
    release, holding = asyncio.Event(), []

    async def hold(text: str) -> str:
        holding.append(text)
        await release.wait()
        return "Done."

    (bot := shop(echo)).tool(hold)
    ana = await web(bot)
    params = {"name": "hold", "arguments": {"text": DATA.decode()}}
    call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
    first = asyncio.create_task(ana.json("POST", "/mcp", json=call))
    await until(lambda: holding)
    assert (await ana.json("POST", "/ag-ui", json=with_files()))[0] == 503
    assert (await ana.chat("hi"))[-1]["status"] == "done"
    release.set()
    await first
    assert (await ana.frames("POST", "/ag-ui", json=with_files()))[-1]["type"] == "RUN_FINISHED"


async def test_a_slow_upload_shuts_nobody_out(web, monkeypatch):
    monkeypatch.setattr(bodies, "IN_MEMORY", 1)
    ana = await web(shop(echo))
    begun, finish = asyncio.Event(), asyncio.Event()

    async def trickle():
        yield b'"' + DATA * 2
        begun.set()
        await finish.wait()

    kind = {"content-type": "application/json"}
    slow = asyncio.create_task(ana.json("POST", "/ag-ui", data=trickle(), headers=kind))
    await begun.wait()
    assert (await ana.frames("POST", "/ag-ui", json=with_files()))[-1]["type"] == "RUN_FINISHED"
    finish.set()
    assert (await slow)[0] == 400


async def test_a_message_takes_only_so_many_files(web):
    ana = await web(shop(echo))
    status, body = await ana.json("POST", "/ag-ui", json=with_files(250, b"x"))
    assert (status, body["detail"]) == (400, "A message takes at most 100 attachments.")


async def test_a_runs_files_are_read_only_by_its_turn_and_go_with_it(run, database):
    sim = await run(bot := make_bot(agent := Recorder(held=True)))
    files = [Attachment("document", "text/plain", data=DATA)]
    started = await bot.runs.start("Look", actor=ANA, attachments=files)
    await until(lambda: agent.turns)
    (row,) = (await inbox.read(bot.runtime.db, started.conversation)).waiting
    assert [each.data for each in row.work.attachments] == [b""]
    assert [each.data for each in agent.turns[0].attachments] == [DATA]
    agent.go.set()
    await sim.settle()
    assert not await bot.runtime.db.execute("SELECT 1 FROM journal")


async def test_a_dead_letter_keeps_a_runs_files(run):
    async def agent(turn):
        seen.append(turn.attachments[0].data)
        if len(seen) == 1:
            raise ModelUnavailable("Down.")

    seen, bot = [], make_bot(agent, bounds=Bounds(wait_seconds=1e-9))
    sim = await run(bot)
    await bot.runs.start("Look", actor=ANA, attachments=[Attachment("image", "a/b", data=DATA)])
    await sim.settle()
    (letter,) = await bot.dead_letters.list()
    await sim.settle(bot.dead_letters.retry(letter.id))
    assert seen == [DATA, DATA]
