import json
from base64 import b64decode

import pytest
from mcp import MCPError

from channels_core import Actor, File
from tests.helpers import PNG, echo
from tests.surfaces.support import ORDER, mcp_client, shop

LIST = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}


async def tools_of(client):
    return {tool.name: tool for tool in (await client.list_tools()).tools}


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_the_sdks_client_lists_and_calls_tools(web, mode):
    ana = await web(bot := shop(echo))
    async with mcp_client(ana.site, mode=mode) as client:
        tools = await tools_of(client)
        one = await client.call_tool("order", {"order_id": "A1"})
        many = await client.call_tool("orders")
        with pytest.raises(MCPError, match="Unknown tool: refund"):
            await client.call_tool("refund", {"order_id": "A1"})

    assert list(tools) == ["order", "orders", "broken"]
    assert tools["order"].input_schema["required"] == ["order_id"]
    assert (tools["order"].annotations.read_only_hint, tools["order"].meta) == (True, None)
    assert (one.structured_content, "OrderSummary" in one.model_dump_json()) == (ORDER, False)
    assert [json.loads(each.text)[0] for each in many.content] == [ORDER]
    assert bot.ran == [("order", "ana")]


async def test_enabled_actions_still_pass_their_checks(web):
    bot = shop(echo)

    @bot.action(confirm="Close?", approvers=lambda approver, asker: approver.id == "boss")
    async def close_shop() -> None: ...

    @bot.tool(allow=lambda actor: actor == Actor("boss"))
    async def takings() -> None: ...

    ana = await web(bot, actions=True)
    async with mcp_client(ana.site) as client:
        assert (await tools_of(client))["refund"].annotations.destructive_hint
        denied = await client.call_tool("refund", {"order_id": "Z9"})
        assert (denied.is_error, denied.content[0].text, bot.ran) == (True, "Z9 is too old.", [])
        assert not (await client.call_tool("refund", {"order_id": "A1"})).is_error
        assert bot.ran == [("refund", "ana")]
        for name in ("close_shop", "takings"):
            assert name not in await tools_of(client)
            with pytest.raises(MCPError, match="Unknown tool"):
                await client.call_tool(name)
    async with mcp_client(ana.site, "boss") as client:
        assert {"close_shop", "takings"} <= set(await tools_of(client))


async def test_errors_name_bad_arguments_and_hide_faults(web):
    async with mcp_client((await web(shop(echo))).site) as client:
        bad, broken = await client.call_tool("order", {}), await client.call_tool("broken")
    assert (bad.is_error, "order_id" in bad.content[0].text) == (True, True)
    assert (broken.is_error, broken.content[0].text) == (True, "Sorry, that didn't work.")


async def test_an_action_that_breaks_midway_has_an_unknown_outcome(web):
    bot = shop(echo, texts={"outcome_unknown": "It may have run."})

    @bot.action(confirm="Pay?")
    async def pay() -> None:
        raise ConnectionResetError

    async with mcp_client((await web(bot, actions=True)).site) as client:
        result = await client.call_tool("pay")
    assert (result.is_error, result.content[0].text) == (True, "It may have run.")


async def test_a_file_comes_with_the_result(web):
    bot = shop(echo)

    @bot.tool
    async def logo() -> File:
        return PNG

    async with mcp_client((await web(bot)).site) as client:
        _, attached = (await client.call_tool("logo")).content
    assert (b64decode(attached.resource.blob), attached.resource.mime_type) == (
        PNG.data,
        "image/png",
    )


async def test_a_public_host_works_after_a_restart_and_only_listed_pages_do(web):
    ana = await web(shop(echo), origins=["https://app.example.com"])
    await ana.site.restart()

    async def status(**headers):
        headers |= {"host": "bot.example.com", "accept": "application/json, text/event-stream"}
        async with ana.request("POST", "/mcp", json=LIST, headers=headers) as response:
            return response.status

    assert await status() == await status(origin="https://app.example.com") == 200
    # After DNS rebinding, a page's origin matches the Host.
    assert await status(origin="http://bot.example.com") == 403


async def test_presenting_tools_link_one_static_view(web):
    async with mcp_client((await web(shop(echo), apps=True)).site) as client:
        tools = await tools_of(client)
        (listed,) = (await client.list_resources()).resources
        (view,) = (await client.read_resource(listed.uri)).contents
        result = await client.call_tool("order", {"order_id": "A1"})
        assert "io.modelcontextprotocol/ui" in client.server_capabilities.extensions
    linked = {name: tool.meta["ui"]["resourceUri"] for name, tool in tools.items() if tool.meta}
    assert linked == {"order": view.uri, "orders": view.uri}
    assert tools["order"].meta["openai/outputTemplate"] == view.uri
    assert view.meta["openai/widgetCSP"] == {"connect_domains": [], "resource_domains": []}
    assert (view.uri[:5], view.mime_type) == ("ui://", "text/html;profile=mcp-app")
    assert [json.loads(each.text) for each in result.content] == [ORDER]
