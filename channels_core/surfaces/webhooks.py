"""The routes that the platforms call."""

import logging
from collections.abc import Awaitable, Callable
from typing import cast

from fastapi import APIRouter, Request, Response
from fastapi.responses import PlainTextResponse

from channels_core.channel import Handshakes, Webhook
from channels_core.errors import StoreUnavailable, WebhookError
from channels_core.runtime import intake
from channels_core.runtime.runtime import Runtime
from channels_core.surfaces.bodies import read_body

logger = logging.getLogger(__name__)

LARGEST_BODY = 4 * 2**20


def webhook_router(runtime: Runtime) -> APIRouter:
    router = APIRouter(lifespan=runtime.lifespan, include_in_schema=False)
    for name, channel in runtime.config.channels.items():
        methods = ["GET", "POST"] if isinstance(channel, Handshakes) else ["POST"]
        path, endpoint = f"/webhooks/{name}", _endpoint(runtime, name)
        router.add_api_route(path, endpoint, methods=methods, name=f"{name}_webhook")

    @router.get("/webhooks/health")
    async def health() -> Response:
        ok = (await runtime.health()).ok
        return PlainTextResponse("ok" if ok else "unhealthy", 200 if ok else 503)

    return router


def _endpoint(runtime: Runtime, name: str) -> Callable[[Request], Awaitable[Response]]:
    async def webhook(request: Request) -> Response:
        runtime.db  # noqa: B018  # Says what to do if the lifespan hasn't run.
        channel = runtime.accounts.at(name)
        try:
            if request.method == "GET":
                query = request.query_params
                request.scope["query_string"] = b""  # Keeps the token out of the access log.
                return PlainTextResponse(cast(Handshakes, channel).handshake(query))
            body = await read_body(request, LARGEST_BODY)
            await intake.receive(runtime, channel, Webhook(request.headers, body))
        except WebhookError as error:
            logger.warning("Refused a request to the %s webhook: %s", name, error)
            return PlainTextResponse(str(error), error.status)
        except StoreUnavailable as error:
            logger.error("Could not store a %s webhook, so it will come again: %s", name, error)
            return PlainTextResponse("The store is unavailable.", 503)
        return Response()

    return webhook
