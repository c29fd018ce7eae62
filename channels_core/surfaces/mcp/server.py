"""The bot's tools as an MCP server. No conversation is behind a call."""

import json
import secrets
from collections.abc import Iterator
from importlib.metadata import version
from typing import Any
from urllib.parse import quote

from mcp import MCPError, types
from mcp.server import Server, ServerRequestContext

from channels_core.calling import call
from channels_core.catalog import Presentation
from channels_core.messages import Actor, File
from channels_core.runtime import tools
from channels_core.runtime.runtime import Runtime
from channels_core.surfaces import frames
from channels_core.surfaces.mcp import apps
from channels_core.tools import Context, Effect, Handoff, Question, Tool

Request = ServerRequestContext[Any, Any]


class Tools:
    """Lists and calls the bot's tools for MCP callers."""

    def __init__(self, runtime: Runtime, *, actions: bool, apps: bool) -> None:
        self._runtime, self._actions, self._apps = runtime, actions, apps

    def server(self) -> Server[Any]:
        """The SDK's server, with these handlers."""
        server: Server[Any] = Server(
            "agent-channels",
            version=version("agent-channels"),
            on_list_tools=self._list,
            on_call_tool=self._call,
        )
        if self._apps:
            apps.serve_view(server)
        return server

    async def _list(self, request: Request, _: object) -> types.ListToolsResult:
        actor = _actor(request)
        offered = [
            tool for tool in self._runtime.config.tools.values() if await self._offers(tool, actor)
        ]
        return types.ListToolsResult(tools=[self._describe(tool) for tool in offered])

    async def _call(
        self, request: Request, params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        config, actor = self._runtime.config, _actor(request)
        tool, texts = config.tools.get(params.name), config.languages[actor.language]
        if tool is None or not await self._offers(tool, actor):
            raise MCPError(types.INVALID_PARAMS, f"Unknown tool: {params.name:.64}.")
        context = Context(
            actor, secrets.token_hex(16), await tools.catalog_of(config, actor, texts)
        )
        usual = config.bounds.turn_seconds if tool.approval else config.bounds.tool_seconds
        arguments, seconds = params.arguments or {}, tool.timeout or usual
        ran = await tools.attempt(tool, context, arguments, texts, seconds=seconds)
        if failure := ran.failure:
            apology = texts("outcome_unknown" if ran.state == "unknown" else "action_failed")
            reason = failure.reason if failure.deliberate else apology
            return types.CallToolResult(content=[types.TextContent(text=reason)], is_error=True)
        result: types.CallToolResult = await call(self._result, tool, ran.output, context.effects)
        return result

    def _result(self, tool: Tool, output: object, effects: list[Effect]) -> types.CallToolResult:
        text = tools.as_text(output)
        result = types.CallToolResult(content=[types.TextContent(text=text), *_besides(effects)])
        if not isinstance(output, str) and (fields := _object(text)) is not None:
            result.structured_content = fields
        if self._apps and apps.presents(tool):
            shown = [each for each in effects if isinstance(each, Presentation)]
            result.meta = apps.result_meta(shown, self._runtime.config.catalog)
        return result

    async def _offers(self, tool: Tool, actor: Actor) -> bool:
        if tool.approval:
            # The caller stands in for the approver, so must be one.
            approvers = tool.approval.approvers
            if not self._actions or (approvers and not await call(approvers, actor, actor)):
                return False
        return await tools.may_use(tool, actor)

    def _describe(self, tool: Tool) -> types.Tool:
        hints = types.ToolAnnotations(read_only_hint=not tool.approval)
        if tool.approval:
            hints.destructive_hint = True
        return types.Tool(
            name=tool.name,
            description=tool.description,
            input_schema=tool.schema,
            annotations=hints,
            _meta=apps.tool_meta() if self._apps and apps.presents(tool) else None,
        )


def _actor(request: Request) -> Actor:
    assert request.request
    actor: Actor = request.request.state.agent_actor
    return actor


def _object(text: str) -> dict[str, Any] | None:
    try:
        value = json.loads(text)
    except ValueError:
        return None
    return value if isinstance(value, dict) else None


def _besides(effects: list[Effect]) -> Iterator[types.ContentBlock]:
    """What a tool did that is neither its output nor a component."""
    for effect in effects:
        match effect:
            case File():
                contents = types.BlobResourceContents(
                    uri=f"attachment:///{quote(effect.name)}",
                    mime_type=effect.media_type,
                    blob=frames.base64(effect.data),
                )
                yield types.EmbeddedResource(resource=contents)
            case Question():
                words = " / ".join([effect.text, *effect.choices])
                yield types.TextContent(text=f"[Ask the person: {words}]")
            case Handoff():
                yield types.TextContent(text="[This needs staff. Nobody has been told.]")
