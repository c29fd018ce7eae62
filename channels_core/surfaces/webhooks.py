"""The routes that the platforms call."""

import logging
from collections.abc import Awaitable, Callable
from datetime import UTC, datetime, timedelta

from fastapi import APIRouter, FastAPI, Request, Response
from fastapi.responses import PlainTextResponse
from fastapi.routing import APIRoute
from starlette.routing import Match
from starlette.types import Scope

from channels_core import vault
from channels_core.accounts import feature
from channels_core.api.tenants import TENANT_ID
from channels_core.channel import Answered, Channel, Handshakes, Links, Webhook
from channels_core.errors import ConfigError, StoreUnavailable, WebhookError
from channels_core.runtime import intake
from channels_core.runtime.runtime import Alert, Runtime
from channels_core.store import attachments, links
from channels_core.surfaces.bodies import received
from channels_core.surfaces.files import download

logger = logging.getLogger(__name__)

LARGEST_BODY = 4 * 2**20
_ALL_METHODS = ["GET", "HEAD", "POST"]


def webhook_router(runtime: Runtime) -> APIRouter:
    router = APIRouter(lifespan=runtime.lifespan, include_in_schema=False)
    for name, channel in runtime.config.channels.items():
        methods = _ALL_METHODS if isinstance(channel, Handshakes | Links) else ["POST"]
        path, endpoint = f"/webhooks/{name}", _endpoint(runtime, name)
        router.add_api_route(path, endpoint, methods=methods, name=f"{name}_webhook")

    async def for_tenant(request: Request) -> Response:
        tenant, name = request.path_params["tenant"], request.path_params["channel"]
        return await _answer(runtime, request, name, tenant)

    router.add_api_route(
        "/webhooks/{tenant}/{channel}",
        for_tenant,
        methods=_ALL_METHODS,
        name="tenants_route",
        route_class_override=_TenantsRoute,
    )

    @router.get("/webhooks/health")
    async def health() -> Response:
        ok = (await runtime.health()).ok
        return PlainTextResponse("ok" if ok else "unhealthy", 200 if ok else 503)

    return router


def route(app: FastAPI, channel: str, tenant: str | None = None) -> str:
    """The path of a channel's webhook in an app that includes the bot's router."""
    if tenant:
        return app.url_path_for("tenants_route", tenant=tenant, channel=channel)
    return app.url_path_for(f"{channel}_webhook")


class _TenantsRoute(APIRoute):
    """In a bot with no tenants, it leaves such paths as /webhooks/stripe/events to the app."""

    def matches(self, scope: Scope) -> tuple[Match, Scope]:
        return super().matches(scope) if vault.has_key() else (Match.NONE, {})


def _endpoint(runtime: Runtime, name: str) -> Callable[[Request], Awaitable[Response]]:
    async def webhook(request: Request) -> Response:
        return await _answer(runtime, request, name, None)

    return webhook


async def _answer(runtime: Runtime, request: Request, name: str, tenant: str | None) -> Response:
    runtime.db  # noqa: B018  # Says what to do if the lifespan hasn't run.
    query = request.query_params if request.method != "POST" else None
    if query is not None:
        request.scope["query_string"] = b""  # Keeps the token out of the access log.
    try:
        valid = tenant is None or TENANT_ID.fullmatch(tenant)
        if not (valid and (channel := await runtime.accounts.named(name, tenant))):
            return PlainTextResponse("There is no such channel.", 404)
        if query is not None:
            if "file" in query and isinstance(channel, Links):
                return await _file(runtime, channel, query["file"])
            shakes = feature(channel, Handshakes)
            return PlainTextResponse(shakes.handshake(query)) if shakes else Response(None, 405)
        async with received(request, LARGEST_BODY) as body:
            now = datetime.now(UTC) + timedelta(seconds=runtime.db.skew)
            webhook = Webhook(request.headers, body, str(request.url), now)
            events = await intake.receive(runtime, channel, tenant, webhook)
    except WebhookError as error:
        logger.warning("Refused a request to %s: %s", request.url.path, error)
        return PlainTextResponse(str(error), error.status)
    except StoreUnavailable as error:
        logger.error("Could not store a %s webhook, so it will come again: %s", name, error)
        return PlainTextResponse("The store is unavailable.", 503)
    except ConfigError as error:
        tenant = error.tenant if isinstance(error, vault.Unreadable) else tenant
        await runtime.alert(Alert("account", "", str(error), tenant=tenant, lasting=str(error)))
        return PlainTextResponse("The tenant can't be read.", 503)
    if isinstance(events, Answered):
        return Response(events.body, media_type=events.media_type)
    return Response()


async def _file(runtime: Runtime, channel: Channel, token: str) -> Response:
    """A file that was sent by its address. Only media that the platform shows keeps its type."""
    id = await links.file_of(runtime.db, token)
    if not (id and (kept := await attachments.read(runtime.db, id))):
        return PlainTextResponse("This link has expired.", 404)
    file, media_type = kept.as_file(), kept.media_type.partition(";")[0]
    response = download(file, media_type) if media_type in channel.limits.media else download(file)
    response.headers["cache-control"] = "no-store"
    return response
