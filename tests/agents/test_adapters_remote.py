import json

import pytest
from fastapi import Request, Response
from fastapi.responses import StreamingResponse
from pydantic_ai import Agent, DeferredToolRequests
from pydantic_ai.ui.ag_ui import AGUIAdapter
from pydantic_ai.ui.vercel_ai import VercelAIAdapter

from channels_core import Attachment
from channels_core.agents import AgUiAgent, HttpAgent, VercelAgent
from channels_core.errors import AgentError, ConfigError
from channels_core.testing import ScriptedModel, use_tool
from tests.helpers import ANA, PNG, collect, texts
from tests.surfaces.support import ORDER, shop

SSE, NDJSON, JSON = "text/event-stream", "application/x-ndjson", "application/json"
DONE = {"type": "done", "reason": "complete"}


def scripted(kind, *answers):
    """A handler that sends each answer's events in pieces of seven bytes."""
    left = list(answers)

    async def handle(request: Request):
        handle.requests.append(await request.json() | {"key": request.headers.get("x-key")})
        line = ": ping\r\n\r\ndata: {}\r\n\r\n" if kind == SSE else "{}\n"
        body = "".join(line.format(json.dumps(each, ensure_ascii=False)) for each in left.pop(0))

        async def pieces(raw=body.encode()):  # noqa: B008
            for start in range(0, len(raw), 7):
                yield raw[start : start + 7]

        return StreamingResponse(pieces(), media_type=kind)

    handle.requests = []
    return handle


def delta(text):
    return {"type": "message-delta", "messageId": "m", "delta": {"type": "text", "text": text}}


def started(name, **arguments):
    return {"type": "tool-start", "toolCall": {"id": "c1", "name": name, "input": arguments}}


async def hours() -> str:
    return "9 to 5"


def served(adapter, agent):
    async def handle(request):
        return await adapter.dispatch_request(request, agent=agent)

    return handle


async def test_pydantic_ais_ag_ui_server_uses_its_tools_and_ours(run, endpoint):
    both = ["Looking.", use_tool("hours"), use_tool("order", order_id="A1")]
    model = ScriptedModel(both, "Shipped.", use_tool("refund", order_id="A1"), "Welcome.")
    url = await endpoint(served(AGUIAdapter, Agent(model, tools=[hours])))
    phone = (await run(bot := shop(AgUiAgent(url))))["telegram"]

    reply = "\n\n".join(texts(await phone.say("A1?")))
    assert reply.replace("*", "") == "Looking.\n\nOrder A1: shipped\n\nShipped."
    assert ["9 to 5" in str(model.requests[1]), "shipped" in str(model.requests[1])] == [True] * 2
    assert texts(await phone.say("Refund it")) == ["Refund A1?"]
    await phone.tap("Approve")
    assert [name for name, _ in bot.ran] == ["order", "refund"]
    assert texts(await phone.say("Thanks")) == ["Welcome."]
    assert "9 to 5" in str(model.requests[-1])


@pytest.mark.parametrize(
    ("server", "client"), [(AGUIAdapter, AgUiAgent), (VercelAIAdapter, VercelAgent)]
)
async def test_history_tools_and_pictures_reach_a_real_server(run, endpoint, server, client):
    model = ScriptedModel(["Looking.", use_tool("hours")], "Nine to five.", "A red dot.")
    await run(bot := shop(client(await endpoint(served(server, Agent(model, tools=[hours]))))))
    answer = await bot.ask("Hours?", actor=ANA)
    assert answer.text == "Looking.\n\nNine to five."

    picture = Attachment("image", "image/png", data=PNG.data)
    again = await bot.runs.start("This?", actor=ANA, thread=answer.thread, attachments=[picture])
    assert (await bot.runs.answer(again)).text == "A red dot."
    assert model.read[-1][-1].data == PNG.data
    assert all(each in str(model.requests[-1]) for each in ("Hours?", "9 to 5", "Nine to five."))


async def test_a_remote_agents_own_approval_is_never_granted(run, endpoint):
    agent = Agent(ScriptedModel(use_tool("hours")), output_type=[str, DeferredToolRequests])
    agent.tool_plain(requires_approval=True)(hours)
    await run(bot := shop(AgUiAgent(await endpoint(served(AGUIAdapter, agent)))))
    errors = collect(bot.on_error)
    with pytest.raises(AgentError):
        await bot.ask("Hi", actor=ANA)
    assert "one of the bot's actions" in str(errors[0])


async def test_ag_ui_chunks_are_read(run, endpoint):
    finished = {"type": "RUN_FINISHED"}
    call = [
        {
            "type": "TOOL_CALL_CHUNK",
            "toolCallId": "c",
            "toolCallName": "order",
            "delta": '{"order_',
        },
        {"type": "TOOL_CALL_CHUNK", "delta": 'id": "A1"}'},
    ]
    chunks = [{"messageId": "a", "delta": "O"}, {"delta": "ne"}, {"messageId": "b", "delta": "Two"}]
    words = [{"type": "TEXT_MESSAGE_CHUNK", **each} for each in chunks]
    await run(
        bot := shop(AgUiAgent(await endpoint(scripted(SSE, [*call, finished], [*words, finished]))))
    )
    answer = await bot.ask("Hi", actor=ANA)
    assert (answer.text, answer.components[0].props) == ("One\n\nTwo", ORDER)


async def test_an_endpoint_may_answer_with_text(run, endpoint):
    handle = scripted(JSON, [{"text": "Hello."}], [{"text": "Again."}])
    agent = HttpAgent(await endpoint(handle), headers={"x-key": "k"})
    await run(bot := shop(agent, instructions="Sell."))
    assert (await bot.ask("Hi", actor=ANA, thread="t")).text == "Hello."
    await bot.ask("More", actor=ANA, thread="t")
    first, second = handle.requests
    assert (second["prompt"], second["key"], second["metadata"]["actor"]["id"]) == (
        "More",
        "k",
        "ana",
    )
    assert [m["content"][0]["text"] for m in second["messages"]] == [
        "Sell.",
        "Hi",
        "Hello.",
        "More",
    ]
    assert (first["threadId"], first["messages"]) == (second["threadId"], second["messages"][:2])


@pytest.mark.parametrize("kind", [SSE, NDJSON])
async def test_an_endpoint_may_stream_events(run, endpoint, kind):
    table = {"columns": [{"key": "n", "label": "N"}], "rows": [{"n": 34}]}
    whole = {"id": "m", "role": "assistant", "content": [{"type": "text", "text": "Bye."}]}
    events = [
        {"type": "message-start", "message": {"id": "m", "role": "assistant", "content": []}},
        {"type": "message-delta", "delta": {"type": "reasoning", "text": "Hmm."}},
        delta("Olá\u2028"),
        delta("🙂"),
        {"type": "message-done", "message": whole},
        {"type": "status", "message": "Working"},
        started("query"),
        {
            "type": "tool-done",
            "toolCallId": "c1",
            "result": {"widget": "data-table", "table": table},
        },
        {"type": "artifact", "artifact": {"title": "Report", "url": "https://example.com/a_b"}},
        {"type": "message-done", "message": whole},
        DONE,
    ]
    await run(bot := shop(HttpAgent(await endpoint(scripted(kind, events)))))
    answer = await bot.ask("Hi", actor=ANA)
    assert answer.text == "Olá\u2028🙂\n\nReport: <https://example.com/a_b>\n\nBye."
    assert answer.components[0].props["rows"] == [{"n": 34}]


async def test_an_endpoint_calls_our_tools_by_leaving_the_call_open(run, endpoint):
    asks = {"type": "approval-request", "toolCallId": "c2"}
    refund = started("refund", order_id="A1")
    refund["toolCall"]["id"] = "c2"
    handle = scripted(NDJSON, [started("order", order_id="A1"), DONE], [refund, asks, DONE])
    await run(bot := shop(HttpAgent(await endpoint(handle))))
    answer = await bot.ask("Refund A1", actor=ANA)
    (result,) = [each for each in handle.requests[1]["messages"] if each["role"] == "tool"]
    assert "shipped" in result["content"][0]["resultText"]
    assert handle.requests[1]["messages"][-1] == result
    assert (answer.proposals[0].tool, bot.ran) == ("refund", [("order", "ana")])


async def test_a_call_id_that_is_used_again_keeps_each_result(run, endpoint):
    def answer(output):
        done = {"type": "tool-done", "toolCallId": "c1", "resultText": output}
        return [started("query"), done, delta("Found."), DONE]

    handle = scripted(NDJSON, *map(answer, "abc"))
    await run(bot := shop(HttpAgent(await endpoint(handle))))
    for _ in range(3):
        await bot.ask("Hi", actor=ANA, thread="t")
    results = [each for each in handle.requests[-1]["messages"] if each["role"] == "tool"]
    assert [each["content"][0]["resultText"] for each in results] == ["a", "b"]


async def test_a_vercel_stream_may_hold_a_file_and_be_cut_short(run, endpoint):
    events = [
        {"type": "file", "mediaType": "text/plain", "url": "data:text/plain;base64,SGk="},
        {"type": "text-delta", "id": "a", "delta": "Once upon"},
        {"type": "finish", "finishReason": "length"},
    ]
    await run(bot := shop(VercelAgent(await endpoint(scripted(SSE, events)))))
    answer = await bot.ask("Hi", actor=ANA)
    assert (answer.text, answer.files[0].data) == (
        "Once upon\n\n(This answer was cut short.)",
        b"Hi",
    )


def vercel_stream(*events):
    lines = [*map(json.dumps, events), "[DONE]"]
    return Response("".join(f"data: {each}\n\n" for each in lines), media_type=SSE)


@pytest.mark.parametrize("finish", [[], [{"type": "finish"}]])
async def test_a_vercel_stream_is_read_to_its_end_however_many_times_it_finishes(
    run, endpoint, finish
):
    one, two = ([{"type": "start"}, {"type": "text-delta", "delta": e}, *finish] for e in "AB")
    await run(bot := shop(VercelAgent(await endpoint(vercel_stream(*one, *two)))))
    assert (await bot.ask("Hi", actor=ANA)).text == "A\n\nB"


@pytest.mark.parametrize(
    ("client", "answer", "cause"),
    [
        (HttpAgent, [delta("Half")], "before its last event"),
        (
            HttpAgent,
            [delta("Half"), {"type": "error", "error": "Bad key hunter2hunter2"}],
            "Bad key",
        ),
        (HttpAgent, [{"answer": "Half"}], "before its last event"),
        (HttpAgent, Response("<html>"), "JSONDecodeError"),
        (HttpAgent, Response(status_code=307, headers={"location": "/"}), "HTTP 307"),
        (
            AgUiAgent,
            [{"type": "TEXT_MESSAGE_CHUNK", "messageId": "m", "delta": "Half"}],
            "last event",
        ),
        (AgUiAgent, [{"type": "RUN_ERROR", "message": "No such city"}], "No such city"),
        (VercelAgent, vercel_stream({"choices": []}), "before its last event"),
        (VercelAgent, [{"type": "error", "errorText": "No such city"}], "No such city"),
    ],
)
async def test_a_broken_answer_is_an_apology_and_an_error_with_no_secret(
    run, endpoint, caplog, client, answer, cause
):
    url = await endpoint(scripted(SSE, answer) if isinstance(answer, list) else answer)
    bot = shop(
        client(f"{url}/?key=swordfish99", headers={"authorization": "Bearer hunter2hunter2"})
    )
    errors = collect(bot.on_error)
    (sent,) = await (await run(bot))["telegram"].say("Hi")
    assert (sent.text[:5], cause in str(errors[0])) == ("Sorry", True)
    assert not any(secret in caplog.text for secret in ("swordfish", "hunter2"))


def test_a_url_must_be_whole():
    with pytest.raises(ConfigError, match="http"):
        HttpAgent("/api/chat")
