"""A thread's pages and its live stream, regenerating, previews, and other sites."""

import asyncio
import json
from contextlib import aclosing
from types import SimpleNamespace

import pytest
from fastapi import FastAPI
from pydantic_ai.models.function import DeltaToolCall, FunctionModel

from channels_core import Actor
from channels_core.api.pages import Live
from channels_core.errors import ConfigError
from channels_core.history import ToolCall
from channels_core.surfaces import chat_router
from channels_core.testing import ScriptedModel, serve, use_tool
from tests.helpers import ANA, Recorder, echo, texts
from tests.surfaces.support import TEXT_ONLY, Client, app_of, by_header, of_type, said, shop

AGAIN = {"threadId": "t", "regenerate": True}
ROWS = [{"n": number} for number in range(20)]
TABLE = {"type": "DataTable", "props": {"columns": [{"key": "n", "label": "N"}], "rows": ROWS}}
TREE = {"type": "Card", "props": {}, "children": [{"type": "Text", "props": {"text": "Hi"}}, TABLE]}


def words(page):
    return [each["text"] for each in page["messages"]]


async def until_page(frames, condition):
    async with asyncio.timeout(20):
        return await anext(frame async for frame in frames if condition(frame))


async def test_a_thread_is_read_whole_or_by_the_pages_that_are_asked_for(web, database):
    ana = await web(shop(echo))
    for text in "ABC":
        await ana.chat(text, threadId="t")
    _, whole = await ana.json("GET", "/threads/t")
    _, last = await ana.json("GET", "/threads/t?limit=2")
    _, first = await ana.json("GET", f"/threads/t?limit=2&before={last['before']}")
    assert words(last) == ["B", "You said B", "C", "You said C"]
    assert first["messages"] + last["messages"] == whole["messages"]
    assert (first["before"], whole["before"]) == (None, None)
    for query in ("limit=0", "limit=201", "limit=x", "before=-1"):
        status, reply = await ana.json("GET", f"/threads/t?{query}")
        assert (status, query.partition("=")[0] in reply["detail"]) == (400, True)


async def test_another_process_streams_a_thread_from_before_it_begins_to_its_erasure(web, database):
    ana = await web(bot := shop(agent := Recorder(held=True)))
    async with serve(app_of(shop(echo, channels=[], database=database, worker=False))) as url:
        there = Client(SimpleNamespace(url=url, http=ana.site.http))
        async with there.stream("GET", "/threads/t/live") as frames:
            assert words(await anext(frames)) == []
            run = await bot.runs.start("Hi", actor=ANA, thread="t")
            assert (await anext(frames))["runs"] == [{"id": run.id, "message": "Hi"}]
            agent.go.set()
            answered = await anext(frames)
            assert (words(answered), answered["runs"]) == (["Hi", "You said Hi"], [])
            await bot.send(run.conversation, "Hello", staff=True)
            (staff,) = (await until_page(frames, words))["messages"]
            assert (staff["role"], staff["text"]) == ("staff", "Hello")

            seen = {"last-event-id": str(answered["#"])}
            async with there.stream("GET", "/threads/t/live", headers=seen) as again:
                assert words(await anext(again)) == ["Hello"]
            await bot.conversations.erase("ana")
            assert words(await until_page(frames, lambda page: page["after"] is None)) == []


async def test_a_live_stream_shows_no_more_than_a_browser_may_see(web):
    ana = await web(bot := shop(ScriptedModel(use_tool("refund", order_id="A1"), "Secret")))
    await ana.chat("Refund", threadId="t")
    async with ana.stream("GET", "/threads/t/live") as frames:
        page = await anext(frames)
    assert page["messages"][-1]["proposalId"] == page["proposals"][0]["id"]
    assert "order_id" not in str(page)
    async with Client(ana.site, "bia").stream("GET", "/threads/t/live") as frames:
        assert words(await anext(frames)) == []

    async with ana.stream("GET", "/threads/own/live") as frames:
        await anext(frames)
        await bot.ask("Hi", actor=ANA, thread="own")
        assert [frame async for frame in frames] == []
    assert (await ana.json("GET", "/threads/own/live"))[0] == 404


async def test_a_channels_conversation_can_be_followed_too(run):
    site = await run(bot := shop(agent := Recorder()))
    await site["telegram"].say("One")
    async with aclosing(Live(bot.runtime).follow(agent.turns[0].conversation, 10)) as pages:
        await anext(pages)
        await site["telegram"].say("Two")
        (exchange,) = (await anext(pages)).exchanges
    assert texts(exchange.entries) == ["Two", "You said Two"]


async def test_a_key_starts_one_run_and_is_not_the_apps(web):
    ana = await web(bot := shop(agent := Recorder()))
    first = await ana.chat("Hi", threadId="t", key="k")
    assert await ana.chat("Hi", threadId="t", key="k") == first
    await bot.runs.answer(await bot.runs.start("Ours", actor=ANA, thread="t", key="k"))
    _, thread = await ana.json("GET", "/threads/t")
    assert [each.get("key") for each in thread["messages"]] == ["k", "k", None, None]
    assert agent.texts == ["Hi", "Ours"]


async def test_text_says_its_format_and_comes_as_html_on_request(web):
    script = [["**Look** at *this*", use_tool("order", order_id="A1")], "Done."]
    ana = await web(shop(ScriptedModel(*script)))
    meta, *frames = await ana.chat("Hi", uiCapabilities=TEXT_ONLY)
    formats = {each["text"].strip(): each["format"] for each in of_type(frames, "text")}
    assert (formats["*Order A1*: shipped"], formats["Done."]) == ("mrkdwn", "markdown")
    assert not of_type(frames, "html")

    frames = await ana.frames("GET", f"/chat/{meta['runId']}/stream?html=1")
    html = "".join(each["html"] for each in of_type(frames, "html"))
    assert "<b>Look</b> at <i>this</i>" in html
    assert "<b>Order A1</b>" in html


async def test_the_run_that_hands_off_ends_as_paused(web):
    ana = await web(shop(lambda turn: turn.handoff()))
    assert (await ana.chat("Help"))[-1]["status"] == "paused"


async def test_regenerating_replaces_the_last_answer_for_the_model_too(web, database):
    ana = await web(shop(model := ScriptedModel("A", use_tool("orders"), "B", "C")))
    await ana.chat("One", threadId="t")
    await ana.chat("Two", threadId="t")
    _, old = await ana.json("GET", "/threads/t")
    for _ in range(2):
        assert said(await ana.frames("POST", "/chat", json=AGAIN | {"key": "k"})) == "C"
    assert (len(model.requests[-1]), model.read[-1]) == (3, "Two")
    async with ana.stream("GET", f"/threads/t/live?after={old['position']}") as frames:
        page = await anext(frames)
    assert (words(page), page["after"]) == (["One", "A", "Two", "C"], None)


async def test_an_answer_that_proposed_ran_or_may_have_run_an_action_is_not_regenerated(web):
    async def agent(turn):
        if turn.text == "Refund":
            return await turn.call_tool("refund", order_id="A1")
        await turn.report_tool(ToolCall("1", "the_agents_own", {}), "Paid.")
        return "Paid."

    ana = await web(bot := shop(agent))
    assert (await ana.json("POST", "/chat", json=AGAIN))[0] == 400
    for message in ("Refund", "yes", "Pay"):
        await ana.chat(message, threadId="t")
        status, reply = await ana.json("POST", "/chat", json=AGAIN)
        assert (status, "action" in reply["detail"]) == (400, True)
    assert bot.ran == [("refund", "ana")]


async def test_a_yes_that_came_before_a_card_does_not_approve_it_when_regenerated(web):
    go = asyncio.Event()

    async def agent(turn):
        await go.wait()
        return (
            "Yes to what?" if turn.text == "yes" else await turn.call_tool("refund", order_id="A1")
        )

    ana = await web(bot := shop(agent))
    for message in ("Refund", "yes"):
        await bot.runs.start(message, actor=Actor("ana"), thread="t")
    go.set()
    await ana.site.settle()
    assert said(await ana.frames("POST", "/chat", json=AGAIN)) == "Yes to what?"
    assert bot.ran == []


async def writes_a_tree(messages, info):
    if len(messages) > 1:
        yield "There."
        return
    yield {0: DeltaToolCall("ui__render", "", tool_call_id="call")}
    for character in json.dumps(TREE):
        yield {0: DeltaToolCall(json_args=character)}


async def test_a_tree_is_previewed_for_a_client_that_asks_and_draws_it(web):
    ana = await web(shop(FunctionModel(stream_function=writes_a_tree), ui_tools=["tree"]))
    meta, *frames = await ana.chat("Hi", previews=True)
    *previews, final = of_type(frames, "ui")
    assert {(each["id"], each["partial"]) for each in previews} == {(final["id"], True)}
    assert "partial" not in final
    assert not any("–" in each["fallbackText"] for each in previews)  # No half-written row.
    lengths = [each["fallbackText"].count("\n") for each in previews]
    assert lengths == sorted(lengths)
    assert len(set(lengths)) > 3
    _, thread = await ana.json("GET", f"/threads/{meta['threadId']}")
    assert [each["ui"]["props"] for each in thread["messages"] if "ui" in each] == [final["props"]]

    assert len(of_type(await ana.chat("Hi"), "ui")) == 1
    only_text = {"components": [{"name": "Text", "version": 1}]}
    assert of_type(await ana.chat("Hi", previews=True, uiCapabilities=only_text), "ui") == []


async def test_only_listed_sites_may_call_and_they_can_read_errors(run):
    bot, app, ours = shop(echo), FastAPI(), "https://shop.example"
    app.include_router(bot.router)
    app.include_router(chat_router(bot, actor=by_header, origins=[ours]))
    nobody = Client(await run(bot, app=app), user=None)
    for origin, allowed in ((ours, ours), ("https://other.example", None)):
        headers = {"origin": origin, "access-control-request-method": "POST"}
        for method, status in (("OPTIONS", 200 if allowed else 400), ("POST", 401)):
            async with nobody.request(method, "/chat", headers=headers) as response:
                assert response.status == status
                assert response.headers.get("access-control-allow-origin") == allowed
    for origins in (["*"], ["https://shop.example/"], ours):
        with pytest.raises(ConfigError, match="origins"):
            chat_router(bot, actor=by_header, origins=origins)
