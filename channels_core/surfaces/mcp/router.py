"""The MCP route: the SDK's transport behind the app's `actor` dependency."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Annotated, Any

from fastapi import APIRouter, Request, Response
from mcp.server import Server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp.server.transport_security import TransportSecuritySettings
from starlette.types import Message, Receive, Scope, Send

from channels_core.errors import WebhookError
from channels_core.surfaces.bodies import received
from channels_core.surfaces.routing import ActorDependency, Caller, Served, agent_router, caller_of

LARGEST_BODY = 4 * 2**20


def router(
    bot: Served, actor: ActorDependency, server: Server[Any], origins: list[str]
) -> APIRouter:
    # The SDK answers 421 to a Host that it wasn't told of, against DNS rebinding. That attack needs
    # a browser, and a browser's POST names its Origin, so checking that is enough.
    security = TransportSecuritySettings(validate_host=False, allowed_origins=origins)
    managers: list[StreamableHTTPSessionManager] = []

    @asynccontextmanager
    async def lifespan(_: object) -> AsyncIterator[None]:
        # A manager runs only once. Without sessions, any process can answer any request.
        manager = StreamableHTTPSessionManager(
            server, stateless=True, json_response=True, security_settings=security
        )
        async with bot.runtime.lifespan(), manager.run():
            managers.append(manager)
            try:
                yield
            finally:
                managers.remove(manager)

    router, who = agent_router(lifespan), caller_of(bot, actor)

    @router.post("/mcp")
    async def call_mcp(request: Request, caller: Annotated[Caller, who]) -> Response:
        bot.runtime.db  # noqa: B018  # Says what to do if the lifespan hasn't run.
        request.state.agent_actor = caller.actor
        return _SdkResponse(managers[0], caller)

    return router


class _SdkResponse(Response):
    """Lets the SDK write the response."""

    def __init__(self, manager: StreamableHTTPSessionManager, caller: Caller) -> None:
        super().__init__()
        self._manager, self._caller = manager, caller

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start" and message["status"] < 400:
                message = {**message, "headers": [*message["headers"], *self._caller.headers]}
            await send(message)

        unread: list[Message] = []

        async def again() -> Message:
            return unread.pop() if unread else await receive()

        try:
            async with received(Request(scope, receive), LARGEST_BODY) as body:
                unread.append({"type": "http.request", "body": body})
                await self._manager.handle_request(scope, again, with_headers)
        except WebhookError as error:
            await Response(str(error), error.status)(scope, receive, send)
