"""`mcp_router(actions="ask")`, with the SDK's client."""

import asyncio
import json

import pytest
from mcp import MCPError, types
from mcp.client.extension import advertise

from channels_core import Actor, Bounds, Context
from channels_core.errors import ConfigError
from channels_core.surfaces import mcp_router
from tests.helpers import PNG, echo
from tests.surfaces.support import app_of, by_header, mcp_client, shop

A1 = {"order_id": "A1"}
YES = types.ElicitResult(action="accept", content={"approved": True})
NO = types.ElicitResult(action="decline")
DRAWS = [advertise("io.modelcontextprotocol/ui", {"mimeTypes": ["text/html;profile=mcp-app"]})]
DECIDE = "agent_channels_decide"
OUTCOME = "agent_channels_outcome"


def asked(site, answer=YES, user="ana"):
    """A client whose person always gives this answer."""

    async def person(context, form):
        return answer

    return mcp_client(site, user, elicitation_callback=person)


async def propose(client, name="refund", arguments=A1):
    form = await client.session.call_tool(name, arguments, allow_input_required=True)
    return form.request_state


async def reply(client, id, answer=YES, arguments=A1):
    responses = {"approval": answer} if answer else None
    return await client.call_tool("refund", arguments, request_state=id, input_responses=responses)


def told(result):
    return result.is_error, result.content[0].text


def parts_of(result):
    return json.loads(result.meta["agent-channels/view"])["parts"]


async def test_an_action_is_a_stored_proposal_until_the_person_says_yes(web):
    ana, seen = await web(bot := shop(echo), actions="ask"), []

    async def person(context, form):
        seen.append((form.message, [*bot.ran], await bot.proposals.open()))
        return YES

    async with mcp_client(ana.site, elicitation_callback=person) as client:
        result = await client.call_tool("refund", A1)

    ((question, ran_before, (proposal,)),) = seen
    assert (question, ran_before, proposal.arguments) == ("Refund A1?", [], A1)
    assert (told(result), bot.ran) == ((False, "A1"), [("refund", "ana")])
    proposal = await bot.proposals.get(proposal.id)
    assert (proposal.state, proposal.decided_by) == ("done", "ana")
    assert await ana.json("GET", "/threads") == (200, {"threads": []})


@pytest.mark.parametrize(
    "answer",
    [
        NO,
        types.ElicitResult(action="cancel"),
        types.ElicitResult(action="accept", content={"approved": False}),
    ],
)
async def test_a_no_is_final(web, answer):
    ana = await web(bot := shop(echo), actions="ask")
    async with asked(ana.site) as client:
        id = await propose(client)
        assert told(await reply(client, id, answer)) == (True, "OK, I won't do that.")
        assert told(await reply(client, id, YES)) == (True, "That is already decided.")
    assert bot.ran == []


async def test_a_repeated_yes_gets_the_first_result_even_after_a_restart(web, database):
    ana = await web(bot := shop(echo), actions="ask")
    async with asked(ana.site) as client:
        id = await propose(client)
    await ana.site.restart()
    async with asked(ana.site) as client:
        results = await asyncio.gather(*[reply(client, id) for _ in range(4)])
        results.append(await reply(client, id))
    assert {told(each) for each in results} == {(False, "A1")}
    assert bot.ran == [("refund", "ana")]


async def test_a_yes_counts_only_if_it_is_clear_and_for_this_call_of_this_person(web):
    ana = await web(bot := shop(echo), actions="ask")
    async with asked(ana.site) as client, asked(ana.site, user="bob") as bobs:
        id = await propose(client)
        for content in (None, {}, {"approved": "true"}, {"approved": 1}):
            with pytest.raises(MCPError, match="true or false"):
                await reply(client, id, types.ElicitResult(action="accept", content=content))
        with pytest.raises(MCPError, match="true or false"):
            await reply(client, id, None)
        other = await reply(client, id, arguments={"order_id": "B2"})
        assert told(other) == (True, "That proposal is for another call.")
        assert told(await reply(bobs, id)) == (True, "There is no such proposal.")
        assert told(await reply(client, "x\0")) == (True, "There is no such proposal.")
    assert (await ana.json("POST", f"/proposals/{id}", json={"approved": True}))[0] == 404
    assert ([each.id for each in await bot.proposals.open()], bot.ran) == ([id], [])


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_a_client_that_cannot_ask_is_refused_in_the_persons_language(run, mode):
    bot = shop(echo, language="auto")
    app = app_of(bot, lambda: Actor("ana", language="pt"), actions="ask", apps=True)
    async with mcp_client(await run(bot, app=app), mode=mode) as client:
        failed, words = told(await client.call_tool("refund", A1))
        assert DECIDE not in [each.name for each in (await client.list_tools()).tools]
        with pytest.raises(MCPError, match="Unknown tool"):
            await client.call_tool(DECIDE, {"proposal": "x", "approved": True})
    assert (failed, words.endswith("Nada foi feito.")) == (True, True)
    assert (await bot.proposals.open(), bot.ran) == ([], [])


async def test_nobody_is_asked_about_a_call_that_fails_its_checks(web):
    bot = shop(echo)

    @bot.action(confirm="Pay?", preflight=lambda: 1 / 0)
    async def pay() -> None: ...

    async with asked((await web(bot, actions="ask")).site, NO) as client:
        old = await client.call_tool("refund", {"order_id": "Z9"})
        long = await client.call_tool("refund", {"order_id": "A" * 100_000})
        assert told(old) == (True, "Z9 is too old.")
        assert told(long) == (True, "The arguments are over 100000 characters.")
        assert "order_id" in told(await client.call_tool("refund"))[1]
        assert told(await client.call_tool("pay")) == (True, "Sorry, that didn't work.")


async def test_the_result_has_the_output_and_files_but_no_fault(web):
    bot = shop(echo, texts={"outcome_unknown": "It may have run."})

    @bot.action(confirm="Ship?")
    async def ship(ctx: Context) -> dict:
        await ctx.send_file(PNG)
        return {"parcel": 7}

    @bot.action(confirm="Pay?")
    async def pay() -> None:
        raise ConnectionResetError("the vault's code is 4321")

    async with asked((await web(bot, actions="ask")).site) as client:
        shipped, paid = await client.call_tool("ship"), await client.call_tool("pay")
    assert shipped.structured_content == {"parcel": 7}
    assert shipped.content[1].resource.mime_type == "image/png"
    assert told(paid) == (True, "It may have run.")


async def test_what_staff_decide_is_never_the_callers_to_approve(run):
    bot = shop(echo)

    @bot.action(confirm="Waive the fee?", ask="staff")
    async def waive() -> None:
        bot.ran.append("waive")

    site = await run(bot, app=app_of(bot, actions="ask", apps=True))
    async with asked(site) as client, mcp_client(site, extensions=DRAWS) as host:
        assert "approval from our team" in told(await client.call_tool("waive"))[1]
        (proposal,) = await bot.proposals.open()
        pressed = await host.call_tool(DECIDE, {"proposal": proposal.id, "approved": True})
    assert (pressed.is_error, bot.ran) == (True, [])
    assert "Waive the fee?" not in pressed.model_dump_json()
    await bot.proposals.approve(proposal.id)
    await site.settle()
    assert bot.ran == ["waive"]


async def test_what_staff_decide_is_not_offered_to_run_at_once(web):
    bot = shop(echo)

    @bot.action(confirm="Waive the fee?", ask="staff")
    async def waive() -> None: ...

    async with mcp_client((await web(bot, actions=True)).site) as client:
        with pytest.raises(MCPError, match="Unknown tool"):
            await client.call_tool("waive")


async def test_proposals_count_against_the_callers_hour(web):
    ana = await web(bot := shop(echo, bounds=Bounds(turns_per_hour=1)), actions="ask")
    async with asked(ana.site) as client:
        assert told(await client.call_tool("refund", A1)) == (False, "A1")
        assert "try again later" in told(await client.call_tool("refund", A1))[1]
    assert bot.ran == [("refund", "ana")]


async def test_the_model_never_reads_what_a_cards_button_needs(web):
    site = (await web(bot := shop(echo), actions="ask", apps=True)).site
    async with mcp_client(site, extensions=DRAWS) as host:
        tools = {each.name: each for each in (await host.list_tools()).tools}
        result = await host.call_tool("refund", A1)
        assert (await host.call_tool(DECIDE, {"proposal": 1})).is_error
    (card,) = parts_of(result)
    async with mcp_client(site, "bob", extensions=DRAWS) as host:
        pressed = await host.call_tool(DECIDE, {"proposal": card["proposalId"], "approved": True})

    assert card["proposalId"] not in result.model_dump_json(exclude={"meta"})
    assert told(result) == (False, "The person is being asked to approve this. It has not run.")
    assert tools[DECIDE].meta["ui"] == {"visibility": ["app"]}
    assert tools[DECIDE].meta["openai/visibility"] == "private"
    assert (told(pressed), bot.ran) == ((True, "There is no such proposal."), [])


def test_a_misspelt_mode_does_not_run_actions_at_once():
    with pytest.raises(ConfigError, match='True or "ask"'):
        mcp_router(shop("test"), actor=by_header, actions="Ask")


async def test_the_caller_can_read_how_a_request_to_staff_ended(web):
    bot = shop(echo)

    @bot.action(confirm="Waive the fee?", ask="staff")
    async def waive(ctx: Context) -> dict:
        await ctx.send_file(PNG)
        return {"waived": 5}

    site = (await web(bot, actions="ask")).site
    async with asked(site) as client, asked(site, user="bob") as bobs:
        assert OUTCOME in [each.name for each in (await client.list_tools()).tools]
        _, words = told(await client.call_tool("waive"))
        (proposal,) = await bot.proposals.open()
        assert (OUTCOME in words, proposal.id in words) == (True, True)
        request = {"request": proposal.id}
        assert told(await client.call_tool(OUTCOME, request))[1] == "[The action waive is open.]"

        await bot.proposals.approve(proposal.id)
        await site.settle()
        ended = await client.call_tool(OUTCOME, request)
        assert told(await bobs.call_tool(OUTCOME, request)) == (True, "There is no such proposal.")
    assert told(ended) == (False, '[The action waive is done. {"waived":5}]')
    assert ended.content[1].resource.mime_type == "image/png"


async def test_a_read_is_whole_and_an_approved_actions_output_says_where_it_was_cut(web):
    bot = shop(echo, bounds=Bounds(tool_output=1000))
    long, cut = {"order_id": "A" * 2000}, "A" * 1000 + "\n[Cut: this is the first 1000 of 2000"

    @bot.action(confirm="Say it?")
    async def say(order_id: str) -> str:
        return order_id

    async with asked((await web(bot, actions="ask")).site) as client:
        read = await client.call_tool("order", long)
        assert json.loads(told(read)[1]) == read.structured_content
        assert "A" * 2000 in told(read)[1]
        assert told(await client.call_tool("say", long))[1].startswith(cut)


async def test_no_tool_runs_for_a_tenant_that_does_not_exist(run):
    bot = shop(echo)
    app = app_of(bot, lambda: Actor("ana", tenant="gone"))
    async with mcp_client(await run(bot, app=app)) as client:
        result = await client.call_tool("order", A1)
    assert (told(result), bot.ran) == ((True, "There is no tenant 'gone'."), [])
