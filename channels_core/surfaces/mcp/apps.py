"""MCP Apps: one static view, made of the web chat's own code, which draws a result's `_meta`.

Each `openai/…` key is ChatGPT's older name for the standard one beside it.
"""

import hashlib
import re
from collections.abc import Sequence
from functools import cache
from typing import Any, get_args

from mcp import MCPError, types
from mcp.server import Server
from mcp.server.apps import APP_MIME_TYPE, EXTENSION_ID
from pydantic_core import to_json

from channels_core.catalog import Component, DataWidget, Presentation
from channels_core.messages import File
from channels_core.proposal import Proposal
from channels_core.surfaces import assets, frames
from channels_core.texts import Texts
from channels_core.tools import Effect, Tool
from channels_core.views import text_html

DECIDE = "agent_channels_decide"
"""The tool that a card's buttons call."""

_IMPORT = re.compile(r"^import .*;$", re.MULTILINE)
_PAGE = """<!doctype html><meta charset="utf-8"><title>Result</title>
<style>{}</style><main class="root themed"></main><script type="module">{}</script>"""


@cache
def _view() -> types.TextResourceContents:
    # A view may fetch nothing, so its modules are joined into one.
    script = assets.joined("client/dom.js", "client/parts.js", "mcp/view.js")
    html = _PAGE.format(assets.joined("client/chat.css", "mcp/view.css"), _IMPORT.sub("", script))
    # Hosts keep and review a view by its URI, so other HTML must have another.
    uri = f"ui://agent-channels/{hashlib.sha256(html.encode()).hexdigest()[:12]}"
    meta = {
        "ui": {"csp": {"connectDomains": [], "resourceDomains": []}, "prefersBorder": False},
        "openai/widgetCSP": {"connect_domains": [], "resource_domains": []},
        "openai/widgetPrefersBorder": False,
    }
    return types.TextResourceContents(uri=uri, mime_type=APP_MIME_TYPE, text=html, _meta=meta)


def serve_view(server: Server[Any]) -> None:
    view = _view()

    async def list_resources(*_: object) -> types.ListResourcesResult:
        listed = types.Resource(name="view", uri=view.uri, mime_type=APP_MIME_TYPE, _meta=view.meta)
        return types.ListResourcesResult(resources=[listed])

    async def read(_: object, params: types.ReadResourceRequestParams) -> types.ReadResourceResult:
        if params.uri != view.uri:
            raise MCPError(types.INVALID_PARAMS, "There is no such resource.")
        return types.ReadResourceResult(contents=[view])

    server.extensions[EXTENSION_ID] = {}
    server.add_request_handler("resources/list", types.PaginatedRequestParams, list_resources)
    server.add_request_handler("resources/read", types.ReadResourceRequestParams, read)


def presents(tool: Tool) -> bool:
    returned = (tool.returns, *get_args(tool.returns))
    drawn = (isinstance(t, type) and issubclass(t, Component | DataWidget) for t in returned)
    return bool(tool.present) or any(drawn)


def tool_meta() -> dict[str, Any]:
    # The view never calls these, and a host needn't ask the person before one that a view calls.
    uri = _view().uri
    return {"ui": {"resourceUri": uri, "visibility": ["model"]}, "openai/outputTemplate": uri}


def decide_tool() -> types.Tool:
    """Hosts hide it from the model, which also never reads the id that it takes."""
    fields = {"proposal": {"type": "string"}, "approved": {"type": "boolean"}}
    return types.Tool(
        name=DECIDE,
        description="Passes on the person's press of a button on an approval card.",
        input_schema={"type": "object", "properties": fields, "required": [*fields]},
        annotations=types.ToolAnnotations(destructive_hint=True, idempotent_hint=True),
        _meta={
            "ui": {"visibility": ["app"]},
            "openai/visibility": "private",
            "openai/widgetAccessible": True,
        },
    )


def result_meta(
    effects: Sequence[Effect], texts: Texts, card: Proposal | None = None, said: str = ""
) -> dict[str, Any]:
    """The parts of a message in the web chat. `_meta` reaches the view, and not the model."""
    shown = (each for each in effects if isinstance(each, Presentation))
    parts = [{"type": "ui", **frames.component(each, html=True)} for each in shown]
    files = [each for each in effects if isinstance(each, File)]
    parts += [{"type": "file", "file": frames.file(each, data=False)} for each in files]
    if card:
        words = {"text": card.text, "html": text_html(card.text, "mrkdwn")}
        parts.insert(0, {"type": "proposal", "proposalId": card.id, "state": card.state, **words})
    if said:
        parts.append({"type": "text", "text": said, "html": text_html(said)})
    labels = frames.labels(texts, "outcome_unknown") if card or files else {}
    # As one string: the SDK walks a result several times, on the event loop.
    view = {"parts": parts, "texts": labels, "language": texts.language}
    return {"agent-channels/view": to_json(view).decode()}
