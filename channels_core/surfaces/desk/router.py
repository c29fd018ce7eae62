"""The desk's router: its page, and what every one of its screens needs."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Annotated

from fastapi import APIRouter, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse
from pydantic_core import to_json

from channels_core.errors import NotFound, StoreUnavailable
from channels_core.proposal import Proposal
from channels_core.runtime.runtime import Runtime
from channels_core.store import listing, notes, search
from channels_core.surfaces.assets import STATIC, asset
from channels_core.surfaces.desk import answers, owner, shown
from channels_core.surfaces.desk.guard import (
    LARGEST_BODY,
    Body,
    GuardedRoute,
    Seat,
    add_signing_in,
    seat_of,
)
from channels_core.surfaces.desk.words import Words
from channels_core.surfaces.files import MOST_FILES
from channels_core.surfaces.frames import Json, labels
from channels_core.surfaces.routing import ActorDependency, Served, read_json
from channels_core.texts import Texts

logger = logging.getLogger(__name__)

INDEX_SECONDS = 60


class _Decision(Body):
    approved: bool


def desk_router(bot: Served, *, staff: ActorDependency | None = None) -> APIRouter:
    """Serve the desk, the page on which staff answer, at `/desk`.

    Args:
        staff: A FastAPI dependency that gives an Actor for a member of staff, and None for anyone
            else. The role "owner" adds the owner's pages. Without it, invitations sign people in.
    """
    runtime = bot.runtime

    @asynccontextmanager
    async def lifespan(_: object) -> AsyncIterator[None]:
        async with runtime.lifespan():
            indexing = asyncio.create_task(_keep_index(runtime))
            try:
                yield
            finally:
                indexing.cancel()
                await asyncio.wait([indexing])

    router = APIRouter(
        prefix="/desk", lifespan=lifespan, route_class=GuardedRoute, include_in_schema=False
    )
    who, page = seat_of(runtime, staff), (STATIC / "desk/index.html").read_text()

    @router.get("")
    async def to_desk() -> Response:
        return RedirectResponse("desk/")

    @router.get("/")
    async def desk_page(request: Request) -> Response:
        words = Words.of(request)
        spoken = page.replace('lang="en"', f'lang="{words.language}"')
        return HTMLResponse(spoken.replace("{}", to_json(words.table).decode()))

    @router.get("/static/{folder}/{name}")
    async def desk_asset(request: Request, folder: str, name: str) -> Response:
        return asset(request, f"{folder}/{name}")

    @router.get("/api/me")
    async def read_me(seat: Annotated[Seat, who]) -> Json:
        return {
            "id": seat.actor.id,
            "name": seat.actor.name or seat.actor.id,
            "business": seat.actor.tenant,
            "owner": seat.member.owner,
            "invited": staff is None,
            "texts": labels(Texts(seat.words.language)),
            "files": {"count": MOST_FILES, "bytes": runtime.config.bounds.media_bytes},
        }

    @router.get("/api/news")
    async def read_news(seat: Annotated[Seat, who]) -> Json:
        count, latest = await listing.waits(runtime.db, seat.actor.tenant)
        theirs = await seat.business.proposals.waiting_for(seat.actor, address=seat.member.address)
        return {
            "waiting": count,
            "latest": latest,
            "approvals": [shown.approval(each, seat.words) for each in theirs],
            "now": (time.time() + runtime.db.skew) * 1000,
        }

    @router.get("/api/approvals/{id}")
    async def read_ending(id: str, seat: Annotated[Seat, who]) -> Json:
        found = await seat.business.proposals.get(id)
        if not seat.owns(found.actor.tenant):
            raise NotFound(f"There is no proposal {id!r}.")
        return await _ending(runtime, found)

    @router.post("/api/approvals/{id}")
    async def decide_approval(request: Request, id: str, seat: Annotated[Seat, who]) -> Json:
        body, proposals = await read_json(request, _Decision, LARGEST_BODY), seat.business.proposals
        decided = await proposals.decide(
            id, body.approved, by=seat.actor, address=seat.member.address
        )
        return {"decided": decided, **await _ending(runtime, await proposals.get(id))}

    if staff is None:
        add_signing_in(router, runtime)
    answers.add_routes(router, who)
    owner.add_routes(router, who)
    return router


async def _ending(runtime: Runtime, proposal: Proposal) -> Json:
    by = await notes.decider(runtime.db, proposal.conversation, proposal.id)
    return {"state": "withdrawn" if proposal.withdrawn else proposal.state, "by": by}


async def _keep_index(runtime: Runtime) -> None:
    """A search indexes what is new by itself. This keeps that little."""
    while True:
        try:
            await search.catch_up(runtime.db)
        except StoreUnavailable:
            pass
        except Exception:
            logger.exception("Indexing conversations for the desk's search failed")
        await asyncio.sleep(INDEX_SECONDS)
