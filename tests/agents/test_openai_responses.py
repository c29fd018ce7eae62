"""ResponsesAgent against an endpoint that relays the stream of OpenAI's own client."""

import pytest
from fastapi.responses import StreamingResponse
from openai import AsyncOpenAI
from openai.types.responses.response_create_params import ResponseCreateParamsStreaming
from pydantic import TypeAdapter

from channels_core import Attachment
from channels_core.agents import ResponsesAgent
from tests.agents.providers import Call, Reply, Responses, events, serving
from tests.helpers import ANA, PNG, collect, texts
from tests.surfaces.support import ORDER, shop

CREATED = {"type": "response.created", "response": {}}
COMPLETED = {"type": "response.completed", "response": {}}


@pytest.fixture
async def model(monkeypatch):
    async with serving(Responses(), monkeypatch) as provider:
        yield provider


@pytest.fixture
async def agent(model, endpoint):
    async def relayed(arguments):
        async with AsyncOpenAI() as client, await client.responses.create(**arguments) as stream:
            async for event in stream:
                yield f"data: {event.to_json(indent=None, warnings=False)}\n\n"

    async def relay(request):
        return StreamingResponse(relayed(await request.json()), media_type="text/event-stream")

    return ResponsesAgent(await endpoint(relay), body={"model": "shop"})


def delta(text):
    return {"type": "response.output_text.delta", "delta": text}


def item(kind, **fields):
    return {"type": "response.output_item.done", "item": {"type": kind, "call_id": "c", **fields}}


async def test_the_bots_tools_files_and_approvals_work_through_it(run, model, agent):
    arguments = '{"order_id": "A1"}'
    model.script += [Reply(Call("order", arguments)), Reply(["It is ", "on its way."])]
    model.script += [Reply(Call("refund", arguments))]
    await run(bot := shop(agent, instructions="Sell."))
    picture = Attachment("image", "image/png", data=PNG.data)
    answer = await bot.runs.answer(await bot.runs.start("A1?", actor=ANA, attachments=[picture]))
    assert (answer.text, answer.components[0].props) == ("It is on its way.", ORDER)

    request = TypeAdapter(ResponseCreateParamsStreaming).validate_python(model.requests[-1])
    instructions, question, _, result = request["input"]
    assert (request["model"], request["store"]) == ("shop", False)
    assert instructions == {"role": "system", "content": "Sell."}
    assert [each["type"] for each in question["content"]] == ["input_text", "input_image"]
    assert "shipped" in result["output"]

    assert (await bot.ask("Refund it", actor=ANA, thread="t")).text == "Refund A1?"
    assert bot.ran == [("order", "ana")]
    await bot.ask("yes", actor=ANA, thread="t")
    assert bot.ran[-1] == ("refund", "ana")


async def test_an_endpoint_may_run_its_own_tools_between_responses(run, endpoint):
    call = item("function_call", name="hours", arguments="{}")
    result = item("function_call_output", output="9 to 5")

    async def two(request):
        return events(CREATED, call, COMPLETED, result, CREATED, delta("At 9."), COMPLETED)

    await run(bot := shop(ResponsesAgent(await endpoint(two))))
    assert (await bot.ask("Open?", actor=ANA, thread="t")).text == "At 9."
    entries = (await bot.runs.thread("t", actor=ANA)).entries
    assert [each.text for each in entries if each.role == "tool"] == ["9 to 5"]


@pytest.mark.parametrize(
    ("ending", "reason"),
    [
        ([], "before its last event"),
        ([{"type": "error", "message": "No such prompt"}], "No such prompt"),
        ([{"type": "response.failed", "response": {"error": {"message": "Bad"}}}], "Bad"),
        (
            [COMPLETED | {"response": {"incomplete_details": {"reason": "content_filter"}}}],
            "content filter",
        ),
    ],
)
async def test_half_an_answer_is_never_sent(run, endpoint, ending, reason):
    async def broken(request):
        return events(CREATED, delta("Half"), *ending)

    errors = collect((bot := shop(ResponsesAgent(await endpoint(broken)))).on_error)
    (apology,) = texts(await (await run(bot))["telegram"].say("Hi"))
    assert apology.startswith("Sorry")
    assert reason in str(errors[0])


async def test_a_call_to_an_unknown_tool_gets_an_error_as_its_result(run, model, agent):
    model.script += [Reply(Call("nope")), Reply("I can't.")]
    await run(bot := shop(agent))
    assert (await bot.ask("Hi", actor=ANA)).text == "I can't."
    assert model.requests[-1]["input"][-1]["output"] == "Unknown tool: nope."
