import json
import subprocess
import sys

import pytest
from a2a.helpers import get_data_parts

from channels_core.errors import ConfigError
from channels_core.surfaces import a2a_router, ag_ui_router, mcp_router
from channels_core.testing import ScriptedModel, use_tool
from tests.surfaces.clients import a2a_client, a2a_task, a2a_texts, app_with_a2a, use_chat
from tests.surfaces.support import (
    CARD,
    ORDER,
    ORDER_TEXT,
    TEXT_ONLY,
    Client,
    by_header,
    mcp_client,
    of_type,
    said,
    shop,
)

QUESTION = "Where is A1?"
BASIC_CATALOG = "https://a2ui.org/specification/v1_0/catalogs/basic/catalog.json"


async def test_one_tool_answers_on_every_surface(run):
    bot = shop(ScriptedModel(*[use_tool("order", order_id="A1"), "It is on its way."] * 9))
    ana = Client(await run(bot, app=app_with_a2a(bot, apps=True)))
    ui = {"component": "OrderSummary", "version": 1, "props": ORDER, "fallbackText": ORDER_TEXT}

    for channel in ("telegram", "whatsapp"):
        sent = await ana.site[channel].say(QUESTION)
        received = "\n\n".join(each.text for each in sent).replace("*", "")
        assert received == "Order A1: shipped\n\nIt is on its way."

    frames = await ana.chat(QUESTION, uiCapabilities=CARD)
    assert of_type(frames, "ui")[0].items() >= ui.items()
    assert said(frames) == "It is on its way."

    frames = await ana.chat(QUESTION, uiCapabilities=TEXT_ONLY)
    assert not of_type(frames, "ui")
    assert said(frames) == f"{ORDER_TEXT}\n\nIt is on its way."

    events = await ana.ag_ui(QUESTION, forwardedProps={"uiCapabilities": CARD})
    (custom,) = of_type(events, "CUSTOM")
    assert custom["name"] == "agora.ui"
    assert custom["value"].items() >= ui.items()
    assert said(events) == "It is on its way."

    events = await ana.ag_ui(QUESTION, threadId="u", forwardedProps={"uiCapabilities": TEXT_ONLY})
    assert not of_type(events, "CUSTOM")
    assert said(events) == f"{ORDER_TEXT}\n\nIt is on its way."

    renderer = {"a2uiRendererCapabilities": {"1.0": {"supportedCatalogIds": [BASIC_CATALOG]}}}
    events = await ana.ag_ui(QUESTION, threadId="v", forwardedProps=renderer)
    (message,) = of_type(events, "ACTIVITY_SNAPSHOT")[0]["content"]["a2ui_operations"]
    assert message["createSurface"]["components"][1]["text"] == "**Order A1**: shipped"
    assert said(events) == "It is on its way."

    async with use_chat(ana.site, uiCapabilities=CARD) as chat:
        _, data, text = await chat.say(QUESTION)
    assert data["data"].items() >= ui.items()
    assert text["text"] == "It is on its way."

    async with a2a_client(ana.site) as client:
        (artifact,) = (await a2a_task(client, QUESTION)).artifacts
    assert get_data_parts(artifact.parts) == [ui]
    assert a2a_texts(artifact) == ["**Order A1**: shipped\n\nIt is on its way."]

    async with mcp_client(ana.site) as client:
        result = await client.call_tool("order", {"order_id": "A1"})
    assert [json.loads(each.text) for each in result.content] == [ORDER]
    (part,) = json.loads(result.meta["agent-channels/view"])["parts"]
    assert part.items() >= ui.items()
    assert [name for name, _ in bot.ran] == ["order"] * 10


async def test_every_route_needs_an_actor(run):
    bot = shop(ScriptedModel())
    nobody = Client(await run(bot, app=app_with_a2a(bot)), user=None)
    paths = nobody.site.app.openapi()["paths"]
    routes = [(method, path) for path, methods in paths.items() for method in methods]
    assert len(routes) == 14
    for method, path in routes:
        assert (await nobody.json(method, path.removeprefix("/agent"), json={}))[0] == 401


async def test_the_webhook_router_exposes_no_surface(run):
    ana = Client(await run(shop(ScriptedModel())))
    for path in ("/chat", "/ag-ui", "/ai-sdk", "/a2a", "/mcp"):
        assert (await ana.json("POST", path, json={}))[0] == 404


@pytest.mark.parametrize(
    ("router", "module", "extra"),
    [(ag_ui_router, "ag_ui", "ag-ui"), (mcp_router, "mcp", "mcp"), (a2a_router, "a2a", "a2a")],
)
def test_a_missing_sdk_is_named_by_its_extra(monkeypatch, router, module, extra):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(ConfigError, match=rf"agent-channels\[{extra}\]"):
        router(shop("test"), actor=by_header)


def test_a_bot_with_only_webhooks_imports_no_other_surface():
    code = "import sys; from channels_core import Bot; Bot('test'); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "channels_core.surfaces.webhooks" in loaded
    assert not {"mcp", "a2a", "ag_ui", "sse_starlette", "pydantic_ai"} & set(loaded)
