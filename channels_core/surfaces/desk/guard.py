"""Who may use the desk, from where, and what a browser may do with its answers."""

from collections.abc import Callable, Coroutine
from dataclasses import dataclass
from typing import Annotated, Any

from fastapi import APIRouter, Depends, HTTPException, Request, Response
from pydantic import BaseModel, ConfigDict, Field

from channels_core.api.business import Business
from channels_core.errors import ConfigError, DeliveryError, NotFound, WindowClosed
from channels_core.messages import Actor
from channels_core.runtime.runtime import Runtime
from channels_core.store import passes
from channels_core.store.conversations import Conversation
from channels_core.store.passes import Member
from channels_core.surfaces.anonymous import is_anonymous
from channels_core.surfaces.desk.words import Words
from channels_core.surfaces.routing import ActorDependency, Route, read_json

COOKIE = "agent_channels_desk"
SESSION_SECONDS = 30 * 24 * 3600
LARGEST_BODY = 2**17

Number = Annotated[int, Field(ge=0, le=2**62)]
"""An id or a position that both databases can hold."""

_HEADERS = {
    "content-security-policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
        "img-src 'self'; media-src 'self'; worker-src 'self'; base-uri 'none'; "
        "form-action 'none'; frame-ancestors 'self'"
    ),
    "x-frame-options": "SAMEORIGIN",
    "x-content-type-options": "nosniff",
    "cross-origin-resource-policy": "same-origin",
    "referrer-policy": "no-referrer",
    "cache-control": "no-store",
}


class Body(BaseModel):
    """The JSON of a request."""

    model_config = ConfigDict(extra="forbid", strict=True)


class _Invitation(Body):
    token: Annotated[str, Field(max_length=200)]


class GuardedRoute(Route):
    """Refuses what another site's page asks for, whatever the app's own CORS allows."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle, is_api = super().get_route_handler(), "/api/" in self.path.rpartition("/desk")[2]

        async def guarded(request: Request) -> Response:
            site = request.headers.get("sec-fetch-site", "same-origin")
            if is_api and site not in ("same-origin", "none"):
                raise HTTPException(403, "Only the desk's own page may ask for this.")
            if "\0" in "".join((*request.path_params.values(), *request.query_params.values())):
                raise HTTPException(400, "The address has a null character.")
            try:
                response = await handle(request)
            except WindowClosed:
                raise HTTPException(400, Words.of(request).failure("closed")) from None
            except DeliveryError as error:
                raise HTTPException(400, str(error)) from None
            for name, value in _HEADERS.items():
                response.headers.setdefault(name, value)
            return response

        return guarded


@dataclass(frozen=True, slots=True)
class Seat:
    """A member of staff at the desk of their own business."""

    member: Member
    business: Business
    runtime: Runtime
    words: Words

    @property
    def actor(self) -> Actor:
        """Who they are."""
        return self.member.actor

    def owns(self, tenant: str | None) -> bool:
        """The bot's own calls reach every tenant, and its own staff must not."""
        return tenant == self.actor.tenant

    async def conversation(self, id: str) -> Conversation:
        """By its id, and never by an address. Raises NotFound."""
        known = await self.business.conversations.get(id) if id.isalnum() else None
        if not known or known.private or not self.owns(known.tenant):
            raise NotFound("There is no such conversation.")
        return known


def seat_of(runtime: Runtime, staff: ActorDependency | None) -> Any:
    """A dependency that gives the Seat."""

    async def invited(request: Request) -> Member | None:
        return await passes.member_of(runtime.db, request.cookies.get(COOKIE, ""))

    async def seat(request: Request, found: Annotated[object, Depends(staff or invited)]) -> Seat:
        if found is None:
            raise HTTPException(401, "You aren't signed in.")
        if not isinstance(member := Member(found) if isinstance(found, Actor) else found, Member):
            raise ConfigError("The `staff` dependency must return an Actor, or None.")
        if is_anonymous(member.actor):
            raise HTTPException(403, "A visitor is not a member of staff.")
        return Seat(member, Business(runtime, member.actor.tenant), runtime, Words.of(request))

    return Depends(seat)


def add_signing_in(router: APIRouter, runtime: Runtime) -> None:
    """The routes that turn an invitation into a cookie, and end it."""

    @router.post("/api/join", status_code=204)
    async def join_desk(request: Request, response: Response) -> None:
        body = await read_json(request, _Invitation, LARGEST_BODY)
        async with runtime.db.transaction() as tx:
            session = await passes.accept(tx, body.token, SESSION_SECONDS)
        if not session:
            raise HTTPException(403, "This link has been used or has expired. Ask for a new one.")
        response.set_cookie(
            COOKIE,
            session,
            max_age=SESSION_SECONDS,
            path=None,  # That is this route's folder, under whatever prefix a proxy adds.
            secure="https:" in (f"{request.url.scheme}:", request.headers.get("origin", "")[:6]),
            httponly=True,
            samesite="strict",
        )

    @router.post("/api/leave", status_code=204)
    async def leave_desk(request: Request) -> None:
        await read_json(request, Body, LARGEST_BODY)
        async with runtime.db.transaction() as tx:
            await passes.end(tx, request.cookies.get(COOKIE, ""))
