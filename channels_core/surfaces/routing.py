"""What the routers for web clients share: the caller, errors, JSON bodies and event streams."""

import hashlib
import re
from collections.abc import AsyncIterator, Callable, Coroutine, Iterable
from contextlib import suppress
from dataclasses import dataclass
from math import ceil
from typing import Annotated, Any, Protocol, TypeVar

from fastapi import APIRouter, Depends, HTTPException, Request, Response
from fastapi.middleware.cors import CORSMiddleware
from fastapi.routing import APIRoute
from pydantic import BaseModel, ValidationError
from pydantic_core import to_json
from sse_starlette import EventSourceResponse
from starlette.types import Receive, Scope, Send

from channels_core.api.browser import BrowserRuns
from channels_core.api.pages import Page
from channels_core.api.runs import Run
from channels_core.calling import compute
from channels_core.catalog import explain
from channels_core.errors import (
    BadRequest,
    ConfigError,
    InvalidCapabilities,
    NotFound,
    RateLimited,
    StoreUnavailable,
    TooLarge,
    WebhookError,
)
from channels_core.messages import Actor
from channels_core.runtime.runtime import Runtime
from channels_core.surfaces.anonymous import address_of
from channels_core.surfaces.bodies import holding_bodies, read_body

M = TypeVar("M", bound=BaseModel)
ActorDependency = Callable[..., Any]
"""A FastAPI dependency that gives an Actor, or None for a caller who isn't known."""

_ORIGIN = re.compile(r"https?://([a-z0-9.-]+|\[[0-9a-f:]+\])(:[0-9]+)?")

MOST_STRUCTURE = 200_000
"""Characters of a JSON body that are outside its strings."""
KEEP_ALIVE_SECONDS = 15
SHUTDOWN_SECONDS = 1
"""A server waits for open streams before it lets the bot drain, so they get little time."""


class Served(Protocol):
    """What a router needs of a Bot."""

    runtime: Runtime


@dataclass(frozen=True, slots=True)
class Caller:
    """Who made a web request, and the headers that the response owes them."""

    actor: Actor
    runs: BrowserRuns
    headers: list[tuple[bytes, bytes]]
    """What dependencies set, such as a cookie. FastAPI drops these from a response of our own."""

    async def page(self, thread: str, limit: int) -> Page:
        """The last exchanges of one of the caller's threads, which need not have begun."""
        with suppress(NotFound):
            return await self.runs.page(thread, limit, actor=self.actor)
        return Page(None)

    def stream(self, run: Run | None, frames: AsyncIterator[bytes]) -> Response:
        """Answer with frames as server-sent events, kept alive while it is quiet."""
        response = EventSourceResponse(
            frames,
            headers={"x-run-id": run.id} if run else None,
            ping=KEEP_ALIVE_SECONDS,
            sep="\n",
            shutdown_grace_period=SHUTDOWN_SECONDS,
        )
        del response.headers["cache-control"]  # Ours is among the others.
        return self.respond(response)

    async def json(self, build: Callable[[], object]) -> Response:
        """Answer with JSON that may be large, and so is built in a thread."""
        body = await compute(lambda: to_json(build()))
        return self.respond(Response(body, media_type="application/json"))

    def respond(self, response: Response) -> Response:
        """The response, with the headers that it owes."""
        response.raw_headers += self.headers
        return response


def visitor_of(actor: Actor) -> str:
    """What a page knows an actor by, without learning their id."""
    return hashlib.sha256(ascii((actor.tenant, actor.id)).encode()).hexdigest()[:16]


def caller_of(bot: Served, actor: ActorDependency) -> Any:
    """A dependency that gives the Caller."""

    async def caller(
        request: Request, response: Response, found: Annotated[object, Depends(actor)]
    ) -> Caller:
        if found is None:
            raise HTTPException(401, "Not authenticated.")
        if not (isinstance(found, Actor) and isinstance(found.id, str) and found.id):
            raise ConfigError("The `actor` dependency must return an Actor whose id is text.")
        if request.headers.get("agent-expected-visitor") not in (None, visitor_of(found)):
            raise HTTPException(412, "The caller is not the visitor that the request expects.")
        response.headers["cache-control"] = "no-store"
        return Caller(
            found, BrowserRuns(bot.runtime, address_of(request, found)), response.raw_headers
        )

    return Depends(caller)


def agent_router(lifespan: Callable[[Any], Any], origins: Iterable[str] = ()) -> APIRouter:
    """A router at `/agent`, whose routes the pages of `origins` may call too."""
    route = _shared_with(listed) if (listed := list(origins)) else Route
    return APIRouter(prefix="/agent", lifespan=lifespan, route_class=route)


async def read_json(request: Request, model: type[M], limit: int) -> M:
    # Another site's page can post a form or plain text with the visitor's cookies, but not JSON.
    kind = request.headers.get("content-type", "").partition(";")[0]
    if kind.strip().lower() != "application/json":
        raise HTTPException(415, "Send the body as application/json.")
    return parse_json(await read_body(request, limit), model)


def parse_json(body: bytes, model: type[M]) -> M:
    if _structure(body) > MOST_STRUCTURE:
        raise TooLarge(f"The body has over {MOST_STRUCTURE} characters outside its strings.")
    try:
        return model.model_validate_json(body)
    except ValidationError as error:
        raise BadRequest(f"Invalid request. {explain(error)}") from None


def _structure(json: bytes) -> int:
    """Parsing holds up the event loop for each value, while a long string costs next to nothing."""
    parts = json.replace(b"\\\\", b"").replace(b'\\"', b"").split(b'"', MOST_STRUCTURE)
    return len(parts) + sum(map(len, parts[::2]))


class Route(APIRoute):
    """Answers each of the framework's errors with its status."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def with_statuses(request: Request) -> Response:
            try:
                async with holding_bodies(request):
                    return await handle(request)
            except (BadRequest, InvalidCapabilities) as error:
                raise HTTPException(400, str(error)) from None
            except NotFound as error:
                raise HTTPException(404, str(error)) from None
            except RateLimited as error:
                raise HTTPException(
                    429, str(error), {"retry-after": str(ceil(error.after))}
                ) from None
            except WebhookError as error:
                raise HTTPException(error.status, str(error)) from None
            except StoreUnavailable as error:
                raise HTTPException(503, "The store is unavailable.") from error

        return with_statuses


def _shared_with(origins: list[str]) -> type[APIRoute]:
    """A router has no middleware, and the app's would open the app's own routes too."""
    if not all(map(_ORIGIN.fullmatch, origins)):
        raise ConfigError(
            '`origins` is a list such as ["https://example.com"]: in lower case, with no path and '
            "no wildcard."
        )

    class SharedRoute(Route):
        async def handle(self, scope: Scope, receive: Receive, send: Send) -> None:
            await CORSMiddleware(
                super().handle,
                allow_origins=origins,
                allow_methods=("GET", "POST"),
                allow_headers=("*",),
                allow_credentials=True,
                expose_headers=("x-run-id", "retry-after"),
            )(scope, receive, send)

    return SharedRoute
