"""MCP Apps: one static view, which draws the document that comes with a tool's result."""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import fields, is_dataclass
from functools import cache
from importlib.resources import files
from typing import Any, get_args

from mcp import MCPError, types
from mcp.server import Server
from mcp.server.apps import APP_MIME_TYPE, EXTENSION_ID

from channels_core.catalog import Catalog, Component, DataWidget, Presentation
from channels_core.text import Block, parse_mrkdwn
from channels_core.tools import Tool


@cache
def _view() -> types.TextResourceContents:
    html = files(__package__).joinpath("view.html").read_text("utf-8")
    # Hosts keep and review a view by its URI, so other HTML must have another.
    uri = f"ui://agent-channels/{hashlib.sha256(html.encode()).hexdigest()[:12]}"
    meta = {"ui": {"csp": {"connectDomains": []}, "prefersBorder": True}}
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
    # The view calls no tool, and a host needn't ask the person before one that a view calls.
    return {"ui": {"resourceUri": _view().uri, "visibility": ["model"]}}


def result_meta(shown: Iterable[Presentation], catalog: Catalog) -> dict[str, Any]:
    """A result's `_meta` reaches the view, and not the model."""
    blocks: list[Block] = []
    for each in shown:
        if component := catalog.restore(each):
            blocks += [block for part in component.walk() for block in part.document()]
        else:
            blocks += parse_mrkdwn(each.fallback_text)
    # As one string: the SDK walks a result several times, on the event loop.
    return {"agent-channels/document": json.dumps(_tagged(blocks), separators=(",", ":"))}


def _tagged(node: Any) -> Any:
    if isinstance(node, list | tuple):
        return [_tagged(each) for each in node]
    if not is_dataclass(node):
        return node
    tagged = {"type": type(node).__name__}
    for each in fields(node):
        if (value := getattr(node, each.name)) != each.default:
            tagged[each.name] = _tagged(value)
    return tagged
