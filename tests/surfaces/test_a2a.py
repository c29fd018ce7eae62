"""The bot as an A2A agent, called by the SDK's client."""

import json

import pytest
from a2a import types as a2a
from a2a.helpers import get_data_parts, new_data_part
from a2a.types import TaskState
from a2a.utils import errors
from a2a.utils.proto_utils import validate_proto_required_fields
from google.protobuf.json_format import ParseDict
from pydantic_ai import Agent

from channels_core import Actor, Bounds, Context, File, Question
from channels_core.errors import AgentError, ConfigError
from channels_core.surfaces import a2a_router
from channels_core.testing import ScriptedModel, use_tool
from tests.helpers import ANA, PNG, Recorder
from tests.surfaces.clients import a2a_client, a2a_message, a2a_task, a2a_texts, app_with_a2a
from tests.surfaces.support import ORDER, Client, Halting, OrderSummary, by_header, shop

REFUND = use_tool("refund", order_id="A1")
VERSION = {"a2a-version": "1.0"}


@pytest.fixture
def serve(run):
    return lambda bot, **options: run(bot, app=app_with_a2a(bot, **options))


def fetch(client, task):
    return client.get_task(a2a.GetTaskRequest(id=task.id))


async def test_the_card_is_public_and_names_no_tool(serve):
    site = await serve(shop(Recorder()), card={"name": "Acme"})
    for base in site.url, f"{site.url}/agent/a2a":
        async with site.http.get(f"{base}/.well-known/agent-card.json") as response:
            card = ParseDict(await response.json(), a2a.AgentCard())
        validate_proto_required_fields(card)
        assert (card.name, card.supported_interfaces[0].url) == ("Acme", f"{site.url}/agent/a2a")
        assert "refund" not in str(card)
    with pytest.raises(ConfigError, match="title"):
        a2a_router(shop(Recorder()), actor=by_header, card={"title": "Acme"})


async def test_a_context_is_its_callers_own_thread_and_a_message_counts_once(serve):
    site = await serve(shop(agent := Recorder()))
    async with a2a_client(site) as ana, a2a_client(site, "bob") as bob:
        first = await a2a_task(ana, "A", message_id="m")
        assert first.status.state == TaskState.TASK_STATE_COMPLETED
        assert await a2a_task(ana, "A", message_id="m") == first == await fetch(ana, first)

        await a2a_task(ana, new_data_part({"sku": "ñ"}), context_id=first.context_id)
        await a2a_task(bob, "C", context_id=first.context_id)
        with pytest.raises(errors.TaskNotFoundError):
            await fetch(bob, first)
        with pytest.raises(errors.TaskNotFoundError):
            await a2a_task(bob, "D", task_id=first.id)
    heard = [(turn.text, len(turn.history)) for turn in agent.turns]
    assert heard == [("A", 0), ('{"sku": "ñ"}', 2), ("C", 0)]


async def test_a_stream_has_the_answer_as_it_is_written_and_can_be_cancelled(serve):
    site = await serve(shop(Halting()))
    async with a2a_client(site, streaming=True) as ana:
        stream = ana.send_message(a2a_message("Hi"))
        task = (await anext(stream)).task
        assert a2a_texts((await anext(stream)).artifact_update.artifact) == ["One"]
        assert (await fetch(ana, task)).status.state == TaskState.TASK_STATE_WORKING

        cancelled = await ana.cancel_task(a2a.CancelTaskRequest(id=task.id))
        assert cancelled.status.state == TaskState.TASK_STATE_CANCELED
        assert [each.status_update.status async for each in stream] == [cancelled.status]
        with pytest.raises(errors.TaskNotCancelableError):
            await ana.cancel_task(a2a.CancelTaskRequest(id=task.id))


async def test_a_task_that_was_not_waited_for_can_be_followed(serve):
    site = await serve(shop(agent := Halting()))
    async with a2a_client(site) as ana, a2a_client(site, streaming=True) as follower:
        task = await a2a_task(ana, "Hi", now=True)
        stream = follower.subscribe(a2a.SubscribeToTaskRequest(id=task.id))
        assert (await anext(stream)).task == task
        agent.go.set()
        *updates, end = [each async for each in stream]
    assert "".join(a2a_texts(*(each.artifact_update.artifact for each in updates))) == "One two"
    assert end.status_update.status.state == TaskState.TASK_STATE_COMPLETED


async def test_a_failure_replaces_half_an_answer(serve):
    async def agent(turn):
        yield "To pick the lock,"
        raise AgentError("The filter stopped it.")

    site, text = await serve(shop(agent)), ""
    async with a2a_client(site, streaming=True) as ana:
        _, *updates, end = [each async for each in ana.send_message(a2a_message("Hi"))]
    for update in (each.artifact_update for each in updates):
        text = (text if update.append else "") + "".join(a2a_texts(update.artifact))
    assert text.startswith("Sorry")
    assert end.status_update.status.state == TaskState.TASK_STATE_FAILED


async def test_a_question_is_answered_within_its_task(serve):
    async def agent(turn):
        if turn.answer:
            return f"{turn.answer} it is."
        await turn.send_file(File(turn.attachments[0].data, "copy.png", "image/png"))
        return await turn.ask(Question("Which size?", choices=("Small", "Large")))

    async with a2a_client(await serve(shop(agent))) as ana:
        asked = await a2a_task(ana, a2a.Part(raw=PNG.data, media_type="image/png"))
        assert asked.status.state == TaskState.TASK_STATE_INPUT_REQUIRED
        assert a2a_texts(asked.status.message) == ["Which size?\n1. Small\n2. Large"]
        assert asked.artifacts[0].parts[0].raw == PNG.data

        done = await a2a_task(ana, "2", task_id=asked.id)
        assert (done.id, done.status.state) == (asked.id, TaskState.TASK_STATE_COMPLETED)
        assert a2a_texts(*done.artifacts) == ["Large it is."]
        with pytest.raises(errors.UnsupportedOperationError):
            await a2a_task(ana, "1", task_id=asked.id)


async def test_actions_are_off_by_default_and_so_are_an_agents_own(serve):
    own = Agent(ScriptedModel([REFUND], [use_tool("wipe")], "I can't."))
    own.tool_plain(name="wipe", requires_approval=True)(lambda: "Wiped.")
    site = await serve(bot := shop(own))
    async with a2a_client(site) as ana:
        task = await a2a_task(ana, "Refund A1")
    assert a2a_texts(*task.artifacts) == ["I can't."]
    assert (await bot.proposals.open(), bot.ran) == ([], [])


async def test_an_action_waits_for_a_person_whatever_the_caller_writes(serve, database):
    site = await serve(bot := shop(ScriptedModel(REFUND, "Wait.", "Wait.")), actions=True)
    async with a2a_client(site) as ana:
        task = await a2a_task(ana, "Refund A1")
        (proposal,) = await bot.proposals.waiting_for(Actor("clerk"))
        await a2a_task(ana, "yes", task_id=task.id)
        task = await a2a_task(ana, f"yes #{proposal.id}", task_id=task.id)
        await Client(site).frames("POST", f"/proposals/{proposal.id}", json={"approved": True})
        assert (task.status.state, bot.ran) == (TaskState.TASK_STATE_AUTH_REQUIRED, [])

        await bot.proposals.decide(proposal.id, True, by=Actor("clerk"))
        await site.settle()
        task = await fetch(ana, task)
    assert (task.status.state, bot.ran) == (TaskState.TASK_STATE_COMPLETED, [("refund", "ana")])
    assert a2a_texts(task.artifacts[-1]) == ["**Order A1**: refunded"]


async def test_a_callers_yes_does_not_decide_the_card_of_the_person_that_it_acts_for(serve):
    site = await serve(bot := shop(ScriptedModel(REFUND, "Ask her.")))
    await Client(site).chat("Refund A1", threadId="t")
    async with a2a_client(site) as ana:
        task = await a2a_task(ana, "yes", context_id="t")
    assert (a2a_texts(*task.artifacts), bot.ran) == (["Ask her."], [])


async def test_an_action_with_approvers_waits_for_them_alone(serve):
    bot = shop(ScriptedModel(use_tool("close")))

    @bot.action(confirm="Close?", approvers=lambda approver, _: "boss" in approver.roles)
    async def close() -> str:
        return "Closed."

    site, boss = await serve(bot, actions=True), Actor("eva", roles=("boss",))
    async with a2a_client(site) as ana:
        task = await a2a_task(ana, "Close it")
        assert await bot.proposals.waiting_for(Actor("clerk")) == []
        (proposal,) = await bot.proposals.waiting_for(boss)
        await bot.proposals.decide(proposal.id, False, by=boss)
        await site.settle()
        assert (await fetch(ana, task)).status.state == TaskState.TASK_STATE_REJECTED


async def test_a_task_that_hands_off_has_the_replies_of_staff(serve):
    async def agent(turn):
        await turn.handoff()

    site = await serve(bot := shop(agent))
    async with a2a_client(site) as ana:
        task = await a2a_task(ana, "A person, please")
        assert task.status.state == TaskState.TASK_STATE_INPUT_REQUIRED
        thread = await bot.runs.thread(task.context_id, actor=ANA)
        await bot.send(thread.conversation, "How can I help?", staff=True)
        assert a2a_texts(*(await fetch(ana, task)).history) == ["How can I help?"]


async def test_a_caller_sees_no_tools_output(serve):
    calls = [use_tool("order", order_id="A1"), use_tool("broken")]
    async with a2a_client(await serve(shop(ScriptedModel(calls, "Done.")))) as ana:
        task = await a2a_task(ana, "Hi")
    assert [each["props"] for each in get_data_parts(task.artifacts[0].parts)] == [ORDER]
    assert "4321" not in str(task)


async def test_bad_calls_are_refused_with_their_cause(serve):
    ana = Client(await serve(shop(Recorder(), bounds=Bounds(turns_per_hour=1))))

    def sending(*parts, **fields):
        message = {"messageId": "m", "role": "ROLE_USER", "parts": parts, **fields}
        return {"method": "SendMessage", "params": {"message": message}}

    async def call(fields, headers=VERSION):
        call = {"jsonrpc": "2.0", "id": 1, **fields}
        return await ana.json("POST", "/a2a", json=call, headers=headers)

    for fields, code, reason in [
        ({"method": "message/send"}, -32601, "not found"),
        ({"method": "ListTasks"}, -32004, "not supported"),
        ({"method": "CreateTaskPushNotificationConfig"}, -32003, "not supported"),
        ({"method": "GetTask", "params": {"id": "no\0"}}, -32001, "not found"),
        ({"method": "SendMessage"}, -32602, "message"),
        ({"method": "SendMessage", "params": {"message": 1}}, -32602, ""),
        (sending({"text": 1}), -32602, "text"),
        (sending({"text": "Hi"}, {"raw": ""}), -32602, "file is empty"),
        (sending({"data": 10**400}), -32602, ""),
        (sending({"data": {"a": float("inf")}}), -32602, "number"),
        (sending({"data": json.loads("[" * 150 + "]" * 150)}), -32602, "deep"),
        (sending({"text": " "}), -32602, "empty"),
        (sending({"url": "http://127.0.0.1/a"}), -32602, "not fetched"),
        (sending({"text": "Hi"}, contextId="a/b"), -32602, "thread id"),
    ]:
        _, answer = await call(fields)
        assert answer["error"]["code"] == code, fields
        assert reason in str(answer["error"])
    assert (await call(sending({"text": "Hi"}), {}))[1]["error"]["code"] == -32009
    assert "result" in (await call(sending({"text": "Hi"})))[1]
    assert (await call(sending({"text": "More"})))[0] == 429


async def test_a_waiting_task_is_cancelled_and_its_action_withdrawn(serve, database):
    site = await serve(bot := shop(ScriptedModel(REFUND)), actions=True)
    async with a2a_client(site) as ana:
        task = await a2a_task(ana, "Refund A1")
        (proposal,) = await bot.proposals.open()
        cancelled = await ana.cancel_task(a2a.CancelTaskRequest(id=task.id))
        assert cancelled.status.state == TaskState.TASK_STATE_CANCELED
        assert not await bot.proposals.approve(proposal.id)
        await site.settle()
        assert (await fetch(ana, task)).status.state == TaskState.TASK_STATE_CANCELED
    assert bot.ran == []


async def test_a_task_that_asks_a_question_is_cancelled_for_good(serve):
    async def agent(turn):
        await turn.ask(Question("Which size?"))

    async with a2a_client(await serve(shop(agent))) as ana:
        task = await a2a_task(ana, "A shirt")
        cancelled = await ana.cancel_task(a2a.CancelTaskRequest(id=task.id))
        assert cancelled.status == a2a.TaskStatus(state=TaskState.TASK_STATE_CANCELED)
        with pytest.raises(errors.UnsupportedOperationError):
            await a2a_task(ana, "Small", task_id=task.id)


async def test_an_actions_whole_outcome_goes_to_its_own_task_alone(serve):
    bot = shop(ScriptedModel(REFUND, use_tool("invoice")))

    @bot.action(confirm="Invoice?")
    async def invoice(ctx: Context) -> str:
        await ctx.send_file(PNG)
        await ctx.emit_ui(OrderSummary(**ORDER))
        return "Invoiced."

    site = await serve(bot, actions=True)
    async with a2a_client(site) as ana:
        waiting = await a2a_task(ana, "Refund A1")
        task = await a2a_task(ana, "An invoice", context_id=waiting.context_id)
        await bot.proposals.approve((await bot.proposals.open())[-1].id)
        await site.settle()
        assert await fetch(ana, waiting) == waiting
        file, table, words = (await fetch(ana, task)).artifacts[-1].parts
    assert (file.raw, get_data_parts([table])[0]["props"]) == (PNG.data, ORDER)
    assert words.text.endswith("Invoiced.")


async def test_a_task_with_a_yes_and_a_no_is_complete_and_says_which_ran(serve):
    bot = shop(ScriptedModel([REFUND, use_tool("void")]))

    @bot.action(confirm="Void?")
    async def void() -> None: ...

    site = await serve(bot, actions=True)
    async with a2a_client(site) as ana:
        task = await a2a_task(ana, "Both")
        for each in await bot.proposals.open():
            await bot.proposals.decide(each.id, each.tool == "refund", by=Actor("clerk"))
        await site.settle()
        status = (await fetch(ana, task)).status
    assert status.state == TaskState.TASK_STATE_COMPLETED
    assert a2a_texts(status.message) == ["refund: done\nvoid: rejected"]
