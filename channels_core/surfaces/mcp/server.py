"""The bot's tools as an MCP server."""

import json
import secrets
from collections.abc import Iterator
from importlib.metadata import version
from typing import Any, Literal
from urllib.parse import quote

from mcp import MCPError, types
from mcp.server import Server, ServerRequestContext

from channels_core.api.calls import Calls, call_of
from channels_core.calling import call, compute
from channels_core.errors import BadRequest, NotFound, RateLimited
from channels_core.history import clip
from channels_core.messages import Actor, File
from channels_core.runtime import tools
from channels_core.runtime.agent_turn import PROPOSED
from channels_core.runtime.runtime import Runtime
from channels_core.surfaces import frames
from channels_core.surfaces.anonymous import address_of
from channels_core.surfaces.mcp import apps, asking
from channels_core.texts import Texts
from channels_core.tools import Context, Effect, Handoff, Question, Tool

Request = ServerRequestContext[Any, Any]
Result = types.CallToolResult | types.InputRequiredResult


class Tools:
    """Lists and calls the bot's tools for MCP callers."""

    def __init__(self, runtime: Runtime, *, actions: bool | Literal["ask"], apps: bool) -> None:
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
        actor, cards = _actor(request), self._way(request) == "card"
        offered = [t for t in self._runtime.config.tools.values() if await self._offers(t, actor)]
        listed = [self._describe(tool, cards) for tool in offered]
        if any(tool.approval and tool.approval.ask for tool in offered):
            listed.append(asking.OUTCOME)
        return types.ListToolsResult(tools=[*listed, apps.decide_tool()] if cards else listed)

    async def _call(self, request: Request, params: types.CallToolRequestParams) -> Result:
        config, actor = self._runtime.config, _actor(request)
        tool, arguments = config.tools.get(params.name), params.arguments or {}
        texts = config.languages.pick(actor.language, actor.phone)
        try:
            await self._runtime.accounts.require(actor.tenant)
            if params.name == asking.OUTCOME.name and self._actions == "ask":
                end = await self._calls(request).outcome(str(arguments.get("request")), actor=actor)
                said = clip(end.said, config.bounds.tool_output)
                return await compute(_told, f"{end.output}\n{said}".strip(), end.effects)
            if params.name == apps.DECIDE and self._way(request) == "card":
                return await self._press(request, arguments, texts)
            if tool is None or not await self._offers(tool, actor):
                raise MCPError(types.INVALID_PARAMS, f"Unknown tool: {params.name:.64}.")
            if tool.approval and self._actions == "ask":
                return await self._ask(request, tool, params, texts)
        except (BadRequest, NotFound, RateLimited) as error:
            return _plain(str(error), failed=True)
        context = Context(
            actor, secrets.token_hex(16), await tools.catalog_of(config, actor, texts)
        )
        usual = config.bounds.turn_seconds if tool.approval else config.bounds.tool_seconds
        ran = await tools.attempt(tool, context, arguments, texts, seconds=tool.timeout or usual)
        if failure := ran.failure:
            apology = texts("outcome_unknown" if ran.state == "unknown" else "action_failed")
            reason = clip(failure.reason, config.bounds.tool_output)
            return _plain(reason if failure.deliberate else apology, failed=True)
        text = await compute(tools.as_text, ran.output)  # Whole, since a program may read it.
        is_json = not isinstance(ran.output, str)
        return await compute(self._result, tool, text, is_json, context.effects, texts)

    async def _ask(
        self, request: Request, tool: Tool, params: types.CallToolRequestParams, texts: Texts
    ) -> Result:
        """A call to an action makes a proposal. Repeated with the answer, it decides that."""
        if not (way := self._way(request)):
            return _plain(texts("cannot_ask"), failed=True)
        actor, made = _actor(request), call_of(tool.name, params.arguments or {})
        if id := params.request_state:
            approved = asking.verdict(params)
            end = await self._calls(request).conclude(id, approved, actor=actor, call=made)
            if end.output is None:
                return _plain(end.said, failed=True)
            return await compute(self._result, tool, end.output, True, end.effects, texts)
        proposal = await self._calls(request).propose(made, actor=actor)
        if isinstance(proposal, str):
            return _plain(proposal, failed=True)
        if proposal.asked:
            how = f'[To learn how it ends, call {asking.OUTCOME.name} with "{proposal.id}" later.]'
            return _plain(f"{texts('with_staff')}\n{how}")
        if way == "form":
            return asking.form(proposal, texts)
        return _plain(PROPOSED, meta=apps.result_meta((), texts, proposal))

    async def _press(self, request: Request, arguments: dict[str, Any], texts: Texts) -> Result:
        """A button on a card. The view passes this result's words on to the model."""
        match arguments:
            case {"proposal": str(id), "approved": bool(approved)}:
                end = await self._calls(request).conclude(id, approved, actor=_actor(request))
            case _:
                raise BadRequest("It takes `proposal`, an id, and `approved`, true or false.")
        card = end.proposal
        note = f"[The action {card.tool} is {card.state}. The person was asked: {card.text}]"
        result = await compute(_told, f"{note}\n{end.output or end.said}", end.effects)
        result.is_error = end.output is None
        result.meta = await compute(apps.result_meta, end.effects, texts, card, end.said)
        return result

    def _result(
        self, tool: Tool, text: str, is_json: bool, effects: list[Effect], texts: Texts
    ) -> types.CallToolResult:
        result = _told(text, effects)
        if is_json and (fields := _object(text)) is not None:
            result.structured_content = fields
        if self._apps and apps.presents(tool):
            result.meta = apps.result_meta(effects, texts)
        return result

    async def _offers(self, tool: Tool, actor: Actor) -> bool:
        if approval := tool.approval:
            # Another person's decision needs a proposal. Any other is the caller's, if it may be.
            if not self._actions or (approval.ask and self._actions != "ask"):
                return False
            policy = None if approval.ask else approval.approvers
            if policy and not await call(policy, actor, actor):
                return False
        return await tools.may_use(tool, actor)

    def _describe(self, tool: Tool, cards: bool) -> types.Tool:
        hints = types.ToolAnnotations(read_only_hint=not tool.approval)
        if tool.approval:
            hints.destructive_hint = True
        drawn = self._apps and (apps.presents(tool) or (cards and tool.approval))
        return types.Tool(
            name=tool.name,
            description=tool.description,
            input_schema=tool.schema,
            annotations=hints,
            _meta=apps.tool_meta() if drawn else None,
        )

    def _way(self, request: Request) -> asking.Way:
        return asking.way_of(request, apps=self._apps) if self._actions == "ask" else None

    def _calls(self, request: Request) -> Calls:
        assert request.request
        return Calls(self._runtime, address_of(request.request, _actor(request)))


def _plain(
    text: str, *, failed: bool = False, meta: dict[str, Any] | None = None
) -> types.CallToolResult:
    return types.CallToolResult(content=[types.TextContent(text=text)], is_error=failed, _meta=meta)


def _told(text: str, effects: list[Effect]) -> types.CallToolResult:
    return types.CallToolResult(content=[types.TextContent(text=text), *_besides(effects)])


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
