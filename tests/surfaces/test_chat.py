import asyncio
import signal
import socket
import sys
from base64 import b64decode
from io import BytesIO
from types import SimpleNamespace

import aiohttp
import pytest

from channels_core import Bounds, File, Question
from channels_core.surfaces import anonymous_browser, routing
from channels_core.testing import ScriptedModel, serve, use_tool
from tests.helpers import ANA, PNG, Recorder, echo, until
from tests.surfaces.support import (
    CARD,
    ORDER,
    TEXT_ONLY,
    Client,
    Halting,
    app_of,
    of_type,
    said,
    shop,
)


async def proposed(client, **fields):
    (proposal,) = of_type(await client.chat("Refund A1", **fields), "proposal")
    return proposal


async def test_a_run_is_numbered_frames_and_reads_the_same_later(web, database):
    script = [["Looking.", use_tool("order", order_id="A1"), use_tool("orders")], "Done."]
    ana = await web(shop(ScriptedModel(*script)))
    meta, *frames = await ana.chat("Where is A1?", uiCapabilities=CARD)

    assert [each["#"] for each in frames] == list(range(1, len(frames) + 1))
    kinds = [each["type"] for each in frames if each["type"] != "text"]
    assert kinds == ["tool-call", "tool-call", "tool-result", "ui", "tool-result", "done"]
    call, ui = of_type(frames, "tool-call")[0], of_type(frames, "ui")[0]
    assert (call["arguments"], ui["toolCallId"]) == ({"order_id": "A1"}, call["id"])
    assert "packing" in said(frames)

    assert await ana.json("GET", "/threads") == (200, {"threads": [{"id": meta["threadId"]}]})
    _, thread = await ana.json("GET", f"/threads/{meta['threadId']}")
    shown = [each for each in thread["messages"] if each["role"] != "tool"]
    assert [each["ui"]["props"] for each in shown if "ui" in each] == [ORDER]
    words = [each["text"] for each in shown if "ui" not in each]
    assert "\n\n".join(words) == f"Where is A1?\n\n{said(frames)}"


@pytest.mark.parametrize(
    ("declared", "drawn"),
    [
        ({}, True),
        ({"uiCapabilities": {"components": [{"name": "OrderSummary", "version": 2}]}}, False),
    ],
)
async def test_only_an_omitted_or_exact_declaration_draws(web, declared, drawn):
    ana = await web(shop(ScriptedModel(use_tool("order", order_id="A1"), "Done.")))
    frames = await ana.chat("A1?", **declared)
    assert bool(of_type(frames, "ui")) is drawn
    assert said(frames) == ("Done." if drawn else "*Order A1*: shipped\n\nDone.")


async def test_malformed_capabilities_are_refused(web):
    ana = await web(shop(agent := Recorder()))
    one = {"name": "Chart", "version": 1}
    entries = [one | {"version": v} for v in (0, "1", True, 1.5)] + [one | {"x": 1}, {"name": "A"}]
    shapes = [None, [], {}, TEXT_ONLY | {"x": 1}, {"components": [one, one]}]
    for shape in shapes + [{"components": [each]} for each in entries]:
        status, body = await ana.json(
            "POST", "/chat", json={"message": "Hi", "uiCapabilities": shape}
        )
        assert (status, body["detail"][:23]) == (400, "Invalid UI capabilities"), shape
    await ana.site.settle()
    assert not agent.turns


async def test_a_bad_request_names_its_fault(web):
    ana = await web(shop(echo))
    as_json = {"content-type": "application/json"}
    for body, status, words in [
        (b"{", 400, "JSON"),
        (b"[" * 10_000, 400, "JSON"),
        (b'{"message": "\\ud83d"}', 400, "JSON"),
        (b"{}", 400, "message is empty"),
        (b'{"message": " "}', 400, "empty"),
        (b'{"message": "Hi", "thread": "a"}', 400, "thread"),
        (b'{"message": "Hi", "threadId": "a/b"}', 400, "thread id"),
        (b'{"message": "%b"}' % (b"a" * 100_001), 400, "100000"),
    ]:
        got, reply = await ana.json("POST", "/chat", data=body, headers=as_json)
        assert (got, words in reply["detail"]) == (status, True), reply
    assert (await ana.json("GET", "/chat/r1/stream?after=-1"))[0] == 400
    huge = BytesIO(b" " * 3 * 2**20)
    assert (await ana.json("POST", "/chat", data=huge, headers=as_json))[0] == 413


async def test_a_dropped_client_goes_on_from_another_process(web, database):
    ana = await web(shop(agent := Halting()))
    async with ana.stream("POST", "/chat", json={"message": "Hi", "threadId": "t"}) as frames:
        meta, first = await anext(frames), await anext(frames)
    path = f"/chat/{meta['runId']}/stream"

    async with serve(app_of(shop(echo, channels=[], database=database, worker=False))) as url:
        there = Client(SimpleNamespace(url=url, http=ana.site.http))
        _, thread = await there.json("GET", "/threads/t")
        assert thread["runs"] == [{"id": meta["runId"], "message": "Hi"}]
        seen = {"last-event-id": str(first["#"])}
        async with there.stream("GET", f"{path}?after=0", headers=seen) as frames:
            agent.go.set()
            rest = [frame async for frame in frames]
        assert (first["text"], said(rest), rest[-1]["type"]) == ("One", " two", "done")
        assert said(await there.frames("GET", path)) == "One two"
        async with there.request("GET", f"{path}?after={rest[-1]['#']}") as response:
            assert response.status == 204


async def test_a_restart_tells_the_client_to_begin_again(web):
    ana = await web(shop(agent := Halting(), bounds=Bounds(drain_seconds=0.01)))
    async with ana.stream("POST", "/chat", json={"message": "Hi"}) as frames:
        meta, first = await anext(frames), await anext(frames)
    await ana.site.stop()
    agent.go.set()
    await ana.site.start()
    _, *rest = await ana.frames("GET", f"/chat/{meta['runId']}/stream?after={first['#']}")
    assert (rest[0]["type"], said(rest)) == ("restart", "One two")


async def test_a_cancelled_run_ends_and_a_quiet_one_is_kept_alive(web, monkeypatch):
    monkeypatch.setattr(routing, "KEEP_ALIVE_SECONDS", 0.01)
    ana = await web(shop(Recorder(held=True)))
    async with ana.request("POST", "/chat", json={"message": "Hi"}) as response:
        await response.content.readuntil(b"\n: ping")
        assert (await ana.json("POST", f"/chat/{response.headers['x-run-id']}/cancel"))[0] == 202
        assert b'{"type":"done","status":"cancelled"}' in await response.read()


async def test_queued_messages_and_proposals_keep_their_capabilities(web):
    go = asyncio.Event()

    async def agent(turn):
        await go.wait()
        await turn.call_tool(turn.text, order_id="A1")

    ana = await web(bot := shop(agent))
    first = {"message": "order", "threadId": "t", "uiCapabilities": CARD}
    async with (
        ana.stream("POST", "/chat", json=first) as drawn,
        ana.stream("POST", "/chat", json=first | {"uiCapabilities": TEXT_ONLY}) as written,
    ):
        go.set()
        assert of_type([each async for each in drawn], "ui")
        assert said([each async for each in written]) == "*Order A1*: shipped"

    (proposal,) = of_type(await ana.chat("refund", uiCapabilities=TEXT_ONLY), "proposal")
    path, yes = f"/proposals/{proposal['id']}", {"approved": True}
    assert said(await ana.frames("POST", path, json=yes)) == "*Order A1*: refunded"
    assert said(await ana.frames("POST", path, json=yes)) == "That is already decided."
    assert bot.ran.count(("refund", "ana")) == 1


async def test_only_a_plain_yes_approves(web):
    ana = await web(bot := shop(ScriptedModel(use_tool("refund", order_id="A1"))))
    path = f"/proposals/{(await proposed(ana, threadId='t'))['id']}"
    for body in ({}, {"approved": "false"}, {"approved": 1}):
        assert (await ana.json("POST", path, json=body))[0] == 400
    # What a form on another site can send.
    assert (await ana.json("POST", path, data='{"approved": true}'))[0] == 415
    await ana.frames("POST", path, json={"approved": False})
    _, thread = await ana.json("GET", "/threads/t")
    assert ([each["state"] for each in thread["proposals"]], bot.ran) == (["rejected"], [])


async def test_nobody_reaches_what_is_anothers(web):
    model = ScriptedModel(*[use_tool("refund", order_id="A1")] * 2, *["Hello."] * 3)
    ana = await web(bot := shop(model))
    meta, *frames = await ana.chat("Refund A1", threadId="t")
    await ana.site["telegram"].say("Refund A1")
    on_web, on_telegram = await bot.proposals.open()
    assert on_web.id == of_type(frames, "proposal")[0]["id"]

    # Even the same person, on the web, has no way into their chat on a channel.
    other = Client(ana.site, on_telegram.actor.id)
    for method, path in [
        ("GET", "/threads/t"),
        ("GET", f"/threads/{on_web.conversation}"),
        ("GET", f"/threads/{on_telegram.conversation}"),
        ("GET", f"/chat/{meta['runId']}/stream"),
        ("POST", f"/chat/{meta['runId']}/cancel"),
        ("POST", f"/proposals/{on_web.id}"),
        ("POST", f"/proposals/{on_telegram.id}"),
    ]:
        assert (await other.json(method, path, json={"approved": True}))[0] == 404, path
    assert await other.json("GET", "/threads") == (200, {"threads": []})
    for thread in ("t", on_telegram.conversation):
        assert said(await other.chat("yes", threadId=thread)) == "Hello."
        assert len(model.requests[-1]) == 1
    await other.chat(f"yes #{on_web.id}")
    assert (len(await bot.proposals.open()), bot.ran) == (2, [])


async def test_failures_reach_the_client_without_their_causes(web):
    model = ScriptedModel(use_tool("broken"), RuntimeError("the code is 4321"))
    ana = await web(shop(model))
    frames = await ana.chat("Hi", threadId="t")
    assert "vault" in model.read[-1]
    assert of_type(frames, "tool-result")[0]["failed"]
    assert frames[-1]["message"].startswith("Sorry")
    _, thread = await ana.json("GET", "/threads/t")
    assert "tool" in [each["role"] for each in thread["messages"]]
    assert "code is" not in f"{frames} {thread}"


async def test_files_and_questions_have_frames(web):
    async def agent(turn):
        await turn.send_file(PNG)
        await turn.ask(Question("Size?", choices=("S", "M")))

    frames = await (await web(shop(agent))).chat("Hi")
    assert b64decode(of_type(frames, "file")[0]["data"]) == PNG.data
    assert of_type(frames, "question")[0]["choices"] == ["S", "M"]


async def test_each_browser_is_an_actor_of_its_own(web):
    browser = await web(shop(agent := Recorder()), actor=anonymous_browser)
    hello = {"message": "Hi", "threadId": "t"}

    async def visit(**headers):
        async with browser.request("POST", "/chat", json=hello, headers=headers) as response:
            await response.read()
            assert response.headers.getall("cache-control") == ["no-store"]
            return response.cookies["agent_channels"]

    cookie = await visit(**{"accept-language": "pt-BR,en;q=0.8"})
    assert (cookie["httponly"], cookie["samesite"]) == (True, "lax")
    await visit(cookie=f"agent_channels={cookie.value}")
    await visit(cookie=f"agent_channels={agent.turns[0].actor.id}")
    first, again, guesser = [turn.actor for turn in agent.turns]
    assert first.id == again.id != guesser.id
    assert (first.language, cookie.value[:32] in first.id) == ("pt-BR", False)

    # A refused post from another site, which has no cookie, mustn't replace the visitor's.
    for path, status in (("/chat", 415), ("/ag-ui", 415), ("/mcp", 400)):
        async with browser.request("POST", path, data="{}") as response:
            assert (response.status, response.cookies) == (status, {})


SERVER = """
import socket, sys, uvicorn
from fastapi import FastAPI
from channels_core import Actor, Bot
from channels_core.surfaces import chat_router

app, bot = FastAPI(), Bot(print, database=sys.argv[1], worker=False)
app.include_router(chat_router(bot, actor=lambda: Actor("ana")))
uvicorn.Server(uvicorn.Config(app, log_level="error")).run([socket.socket(fileno=int(sys.argv[2]))])
"""


async def test_an_open_stream_does_not_hold_up_a_shutdown(tmp_path):
    database = f"sqlite:///{tmp_path}/bot.db"
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url, fd = f"http://127.0.0.1:{listener.getsockname()[1]}", listener.fileno()
        command = [sys.executable, "-c", SERVER, database, str(fd)]
        server = await asyncio.create_subprocess_exec(*command, pass_fds=[fd])
    try:
        async with asyncio.timeout(60), aiohttp.ClientSession() as http:
            ana = Client(SimpleNamespace(url=url, http=http))
            async with ana.stream("POST", "/chat", json={"message": "Hi"}) as frames:
                meta = await anext(frames)
                server.send_signal(signal.SIGTERM)
                assert [frame async for frame in frames] == []
            await until(lambda: server.returncode is not None)
    finally:
        if server.returncode is None:
            server.kill()
        await server.wait()

    async with shop(echo, channels=[], database=database) as bot:
        answer = await bot.runs.answer(await bot.runs.find(meta["runId"], actor=ANA))
    assert answer.text == "You said Hi"


async def test_a_file_of_megabytes_arrives_whole(web):
    data = bytes(range(251)) * 8000
    ana = await web(shop(lambda turn: turn.send_file(File(data, "report.bin"))))
    [native] = of_type(await ana.chat("Report?"), "file")
    [custom] = of_type(await ana.ag_ui("Report?"), "CUSTOM")
    assert b64decode(native["data"], validate=True) == data
    assert custom["value"]["data"] == native["data"]


async def test_a_thread_that_no_url_could_name_is_refused(web):
    ana = await web(shop(echo))
    status, reply = await ana.json("POST", "/chat", json={"message": "Hi", "threadId": ".."})
    assert status == 400
    assert "thread id" in reply["detail"]
