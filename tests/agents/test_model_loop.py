import asyncio
import json
from datetime import date
from functools import partial

import pytest
from fastapi import FastAPI, Request
from fastapi.responses import StreamingResponse
from pydantic import BaseModel
from pydantic_ai.exceptions import ModelHTTPError
from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import FunctionModel

from channels_core import Bounds, Context, ToolError
from channels_core.agents.briefing import unbriefed
from channels_core.errors import ConfigError
from channels_core.testing import ScriptedModel, serve, use_tool
from channels_core.tools import Tool
from tests.helpers import ANA, OTHER, PNG, collect, make_bot, texts

SORRY = "Sorry, something went wrong on our side. Please try again."


def shape(messages):
    return [[part.part_kind for part in message.parts] for message in messages]


def test_the_schema_comes_from_the_signature_and_the_docstring():
    def find(ctx: Context, json: str, since: date | None = None) -> str:
        """Find orders.

        Args:
            json: A filter.
        """

    tool = Tool.from_function(find)
    assert tool.description == "Find orders."
    assert (list(tool.schema["properties"]), tool.schema["required"]) == (
        ["json", "since"],
        ["json"],
    )
    assert tool.schema["properties"]["json"]["description"] == "A filter."
    assert tool.validate({"json": "x", "since": "2027-01-02"})["since"] == date(2027, 1, 2)


def test_a_parameter_without_a_type_is_named():
    with pytest.raises(ConfigError, match="'order' of the tool find needs a type"):
        Tool.from_function(lambda order: 1, name="find")


async def test_the_model_reads_a_tools_output_and_remembers_it(run, database):
    class Order(BaseModel):
        id: str
        owner: str

    model = ScriptedModel(["Looking.", use_tool("order", id="A-1")], "It shipped.", "Welcome.")
    bot = make_bot(model, instructions=lambda actor: f"Serve {actor.name}.")

    @bot.tool
    def order(ctx: Context, id: str) -> Order:
        return Order(id=id, owner=ctx.actor.id)

    phone = (await run(bot))["telegram"]
    assert texts(await phone.say("where?")) == ["Looking.\n\nIt shipped."]
    await phone.say("thanks")
    assert model.read == ["where?", '{"id":"A-1","owner":"telegram:15550100001"}', "thanks"]
    assert shape(model.requests[-1]) == [
        ["user-prompt"],
        ["text", "tool-call"],
        ["tool-return"],
        ["text"],
        ["user-prompt"],
    ]
    assert model.instructions == ["Serve Ana."] * 3


async def test_reads_run_side_by_side(run):
    bot = make_bot(model := ScriptedModel([use_tool("meet", n=1), use_tool("meet", n=2)], "Done."))
    both = asyncio.Barrier(2)

    @bot.tool
    async def meet(n: int) -> int:
        await both.wait()
        return n

    await (await run(bot))["telegram"].say("go")
    assert model.read == ["go", "1", "2"]


@pytest.mark.parametrize(
    ("call", "told"),
    [
        (use_tool("stock", count="many"), "count: Input should be a valid integer"),
        (use_tool("stock", count=1, colour="red"), "colour: Extra inputs are not permitted"),
        (ToolCallPart("stock", '{"count": '), "must be a JSON object"),
        (use_tool("nothing"), "Unknown tool: nothing."),
        (use_tool("stock", count=0), "None left."),
        (use_tool("stock", count=1), "OSError: [URL] refused [secret]"),
    ],
)
async def test_a_tools_error_is_a_result_for_the_model(run, monkeypatch, call, told):
    monkeypatch.setenv("SHOP_API_KEY", "sk-123456789")
    bot = make_bot(model := ScriptedModel(call, "No luck.", "Still here."))

    @bot.tool
    def stock(count: int) -> int:
        raise (
            OSError("https://a:b@shop/?k=1 refused sk-123456789")
            if count
            else ToolError("None left.")
        )

    phone = (await run(bot))["telegram"]
    assert texts(await phone.say("go")) == ["No luck."]
    assert told in model.read[1]
    assert texts(await phone.say("again")) == ["Still here."]


async def test_a_huge_output_is_capped_with_a_notice_and_the_chat_goes_on(run):
    bot = make_bot(model := ScriptedModel(use_tool("dump"), "Long.", "Welcome."))
    bot.tool(name="dump")(lambda: "x" * 400_000)
    phone = (await run(bot))["whatsapp"]
    await phone.say("go")
    assert model.read[1] == "x" * 20_000 + "\n[Cut: this is the first 20000 of 400000 characters.]"
    assert texts(await phone.say("thanks")) == ["Welcome."]


@pytest.mark.parametrize(
    "steps",
    [
        [ModelHTTPError(400, "gpt", "internal detail")],
        ["<think>Policy allows 30%, offer less first."],
        [""],
        [use_tool("spin")] * 3,
        [use_tool("hang")],
    ],
    ids=["error", "only reasoning", "empty", "step limit", "timeout"],
)
async def test_a_failed_turn_gets_one_apology_and_the_next_one_works(run, steps):
    model = ScriptedModel(*steps, "Back.")
    bot = make_bot(model, bounds=Bounds(steps=3, turn_seconds=1))
    errors = collect(bot.on_error)
    bot.tool(name="spin")(lambda: "again")
    bot.tool(name="hang")(lambda: asyncio.Event().wait())
    phone = (await run(bot))["telegram"]
    assert texts(await phone.say("go")) == [SORRY]
    assert len(errors) == 1
    assert texts(await phone.say("again")) == ["Back."]
    parts = [kind for message in shape(model.requests[-1]) for kind in message]
    assert parts.count("tool-call") == parts.count("tool-return")


async def test_an_answer_that_hit_the_token_limit_says_so(run):
    model = FunctionModel(lambda *_: ModelResponse([TextPart("The total")], finish_reason="length"))
    (sent,) = await (await run(make_bot(model)))["telegram"].say("go")
    assert sent.text == "The total\n\n(This answer was cut short.)"


async def test_history_is_trimmed_on_whole_turns_and_kept_apart(run, database):
    model = ScriptedModel(*[step for _ in range(13) for step in (use_tool("pad"), "ok")])
    bot = make_bot(model, bounds=Bounds(history=3000))
    bot.tool(name="pad")(lambda: "x" * 400)
    phone = (await run(bot))["telegram"]
    for number in range(12):
        await phone.say(f"message {number}")
    kept = [m.parts[0].content for m in model.requests[-1] if shape([m]) == [["user-prompt"]]]
    assert 4 <= len(kept) <= 6
    assert [*map(unbriefed, kept)] == [f"message {number}" for number in range(12 - len(kept), 12)]
    assert len(model.requests[-1]) == 4 * len(kept) - 1
    await phone.say("stranger", user=OTHER)
    assert shape(model.requests[-2]) == [["user-prompt"]]


async def test_a_tool_is_offered_only_to_those_allowed(run):
    bot = make_bot(model := ScriptedModel(use_tool("payroll"), "No."))
    bot.tool(name="payroll", allow=lambda actor: "staff" in actor.roles)(lambda: "secret")
    await (await run(bot))["telegram"].say("go")
    assert (model.offered[0], model.read[1]) == ([], "Unknown tool: payroll.")


async def test_an_unknown_model_stops_start_up(tmp_path):
    bot = make_bot("nobody:model", channels=[], database=f"sqlite:///{tmp_path}/bot.db")
    with pytest.raises(ConfigError, match="nobody:model"):
        await bot.__aenter__()


async def test_a_streamed_tool_call_through_the_real_openai_client(run, monkeypatch):
    requests, server = [], FastAPI()

    @server.post("/v1/chat/completions")
    async def complete(request: Request):
        requests.append(await request.json())
        opening = {"index": 0, "id": "c1", "type": "function", "function": {"name": "price"}}
        pieces = [{"index": 0, "function": {"arguments": each}} for each in ('{"sku"', ':"D-1"}')]
        deltas, reason = [{"tool_calls": [each]} for each in (opening, *pieces)], "tool_calls"
        if len(requests) > 1:
            deltas, reason = [{"content": "It costs "}, {"content": "$5."}], "stop"
        choices = [{"delta": each} for each in deltas] + [{"delta": {}, "finish_reason": reason}]
        chunk = {"id": "1", "object": "chat.completion.chunk", "created": 1, "model": "shop"}
        lines = [json.dumps(chunk | {"choices": [{"index": 0, **each}]}) for each in choices]
        events = [f"data: {line}\n\n" for line in (*lines, "[DONE]")]
        return StreamingResponse(iter(events), media_type="text/event-stream")

    bot = make_bot("openai-chat:shop", instructions="Be brief.")

    @bot.tool
    async def price(sku: str) -> dict:
        """The price of one item."""
        return {"sku": sku, "dollars": 5}

    async with serve(server) as url:
        monkeypatch.setenv("OPENAI_BASE_URL", f"{url}/v1")
        monkeypatch.setenv("OPENAI_API_KEY", "unused")
        await run(bot)
        started = await bot.runs.start("How much?", actor=ANA)
        assert (await bot.runs.answer(started)).text == "It costs $5."
    assert requests[0]["tools"][0]["function"]["description"] == "The price of one item."
    said = [(each["role"], each.get("content")) for each in requests[1]["messages"]]
    assert [(role, text and unbriefed(text)) for role, text in said] == [
        ("system", "Be brief."),
        ("user", "How much?"),
        ("assistant", None),
        ("tool", '{"sku":"D-1","dollars":5}'),
    ]


async def test_one_huge_turn_does_not_escape_the_history_bound(run):
    model = ScriptedModel([use_tool("pad") for _ in range(40)], "ok", "ok", "ok")
    (bot := make_bot(model)).tool(name="pad")(lambda: "x" * 20_000)
    phone = (await run(bot))["telegram"]
    for text in ("go", "thanks", "bye"):
        await phone.say(text)
    sizes = [repr(messages).count("xxxxxxxxxx") * 10 for messages in model.requests[2:]]
    assert 40_000 < sizes[0] <= 60_000
    assert sizes[1] == 0


class Row:
    password = "hash"


async def cancelled():
    (task := asyncio.create_task(asyncio.sleep(9))).cancel()
    await task


async def rows():
    yield 1


def unresolved(ctx: "Context | None", shop: str = "") -> "OnlyForTypeCheckers":  # noqa: F821
    return ctx.actor.name + shop


@pytest.mark.parametrize(
    ("function", "read"),
    [
        (cancelled, "RuntimeError: It awaited something that was cancelled."),
        (rows, "[1]"),
        (lambda: [float("nan")], "[null]"),
        (lambda: (n for n in (1, 2)), "[1,2]"),
        (lambda: [PNG], '{"files":["dot.png"]}'),
        (lambda: Row(), '"[An unreadable Row.'),
        (unresolved, "Ana"),
        (partial(unresolved, shop="@acme"), "Ana@acme"),
    ],
)
async def test_tools_as_people_write_them(run, function, read):
    (bot := make_bot(model := ScriptedModel(use_tool("it"), "ok"))).tool(name="it")(function)
    await (await run(bot))["telegram"].say("go")
    assert model.read[1].startswith(read)


def test_a_parameter_that_json_cannot_hold_is_named():
    def find(row: Row): ...

    with pytest.raises(ConfigError, match="'row' of the tool find has a type that JSON can't hold"):
        Tool.from_function(find)


async def test_a_missing_model_key_is_named(tmp_path, monkeypatch):
    monkeypatch.delenv("ANTHROPIC_API_KEY", raising=False)
    monkeypatch.delenv("ANTHROPIC_AUTH_TOKEN", raising=False)
    monkeypatch.setenv("ANTHROPIC_BASE_URL", "http://127.0.0.1:9")
    bot = make_bot("anthropic:claude", channels=[], database=f"sqlite:///{tmp_path}/bot.db")
    with pytest.raises(ConfigError, match=r": ANTHROPIC_API_KEY is not set\.$"):
        await bot.__aenter__()
