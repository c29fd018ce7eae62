"""The routes of the owner's pages."""

from dataclasses import asdict
from datetime import UTC, datetime
from typing import Annotated, Literal

from fastapi import APIRouter, Depends, HTTPException, Query, Request, Response
from pydantic_core import to_json

from channels_core.api.campaigns import Campaign
from channels_core.calling import call
from channels_core.errors import BadRequest, NotFound
from channels_core.messages import File, Part
from channels_core.store import listing
from channels_core.store.dead_letters import DeadLetter
from channels_core.store.timers import Scheduled
from channels_core.surfaces.desk import shown
from channels_core.surfaces.desk.guard import LARGEST_BODY, Body, Number, Seat
from channels_core.surfaces.desk.overview import overview
from channels_core.surfaces.desk.sheet import sheet
from channels_core.surfaces.files import download
from channels_core.surfaces.frames import Json
from channels_core.surfaces.routing import read_json

PAGE = 100
_CAMPAIGNS = 10
"""On a page: each one's recipients are counted."""


class _Named(Body):
    name: str


class _Keyed(Body):
    key: str


class _Settling(Body):
    retry: bool


def add_routes(router: APIRouter, anyone: object) -> None:
    """`anyone` is the dependency that gives the Seat of any member of staff."""

    async def owners(seat: Annotated[Seat, anyone]) -> Seat:
        if not seat.member.owner:
            raise HTTPException(403, "This is for the owner.")
        return seat

    who = Depends(owners)

    @router.get("/api/overview")
    async def read_overview(
        seat: Annotated[Seat, who], days: Annotated[int, Query(ge=1, le=90)] = 7
    ) -> Json:
        return await overview(seat, days)

    @router.get("/api/campaigns")
    async def list_campaigns(seat: Annotated[Seat, who], after: Number = 0) -> Json:
        found = [each for each in await seat.business.campaigns.list() if seat.owns(each.tenant)]
        end = after + _CAMPAIGNS
        rows = [await _campaign(each) for each in found[after:end]]
        return {"rows": rows, "next": end if found[end:] else None}

    @router.post("/api/campaigns/cancel", status_code=204)
    async def cancel_campaign(request: Request, seat: Annotated[Seat, who]) -> None:
        body = await read_json(request, _Named, LARGEST_BODY)
        await (await seat.business.campaigns.get(body.name)).cancel()

    @router.get("/api/scheduled")
    async def list_scheduled(seat: Annotated[Seat, who], after: str | None = None) -> Json:
        found = await seat.business.scheduled(after=_place(after) if after else None, limit=PAGE)
        return {
            "rows": [await _scheduled(seat, each) for each in found if seat.owns(each.tenant)],
            "next": f"{found[-1].id} {found[-1].at.timestamp()}" if len(found) == PAGE else None,
        }

    @router.post("/api/conversations/{id}/unsend", status_code=204)
    async def withdraw(request: Request, id: str, seat: Annotated[Seat, who]) -> None:
        body, known = await read_json(request, _Keyed, LARGEST_BODY), await seat.conversation(id)
        if not await seat.business.unsend(known.id, key=body.key):
            raise BadRequest("It was already sent or withdrawn.")

    @router.get("/api/undelivered")
    async def list_letters(seat: Annotated[Seat, who], after: Number = 0) -> Json:
        found = await seat.business.dead_letters.list(after=after, limit=PAGE)
        return {
            "rows": [await _letter(seat, each) for each in found if seat.owns(each.tenant)],
            "next": found[-1].id if len(found) == PAGE else None,
        }

    @router.post("/api/undelivered/{id}", status_code=204)
    async def settle_letter(request: Request, id: Number, seat: Annotated[Seat, who]) -> None:
        body, letters = (
            await read_json(request, _Settling, LARGEST_BODY),
            seat.business.dead_letters,
        )
        if not seat.owns((await letters.get(id)).tenant):
            raise NotFound(f"There is no dead letter {id}.")
        await (letters.retry if body.retry else letters.discard)(id)

    @router.get("/api/conversations/{id}/export.{format}")
    async def export_person(
        id: str, format: Literal["json", "csv"], seat: Annotated[Seat, who]
    ) -> Response:
        found = await seat.business.conversations.export((await seat.conversation(id)).id)
        data = await call(
            lambda: sheet(found, seat.words) if format == "csv" else to_json(found, indent=2)
        )
        return download(File(data, f"export-{id}.{format}"))

    @router.post("/api/conversations/{id}/erase", status_code=204)
    async def erase_person(request: Request, id: str, seat: Annotated[Seat, who]) -> None:
        await read_json(request, Body, LARGEST_BODY)
        await seat.business.conversations.erase((await seat.conversation(id)).id)


def _place(after: str) -> Scheduled:
    """Only its id and time count, as the end of a page."""
    try:
        id, at = after.split()
        return Scheduled(
            int(id[:18]),
            "",
            "",
            False,
            datetime.fromtimestamp(float(at), UTC),
            None,
            False,
            None,
            None,
        )
    except (ValueError, OverflowError, OSError):
        raise BadRequest("`after` is the `next` of the page before.") from None


async def _campaign(campaign: Campaign) -> Json:
    counts = asdict(await campaign.progress())
    cancelled = counts.pop("cancelled")
    return {
        "name": campaign.name,
        "at": campaign.created_at,
        "cancelled": cancelled,
        "counts": counts,
    }


async def _scheduled(seat: Seat, timer: Scheduled) -> Json:
    return {
        **await _about(seat, timer.conversation),
        "id": timer.id,
        "at": timer.at,
        "text": timer.text,
        "key": timer.key,
        "wakes": timer.wakes,
        "unlessReply": timer.unless_reply,
    }


async def _about(seat: Seat, conversation: str) -> Json:
    found = await listing.summary(seat.runtime.db, conversation)
    return {"conversation": conversation, "name": shown.name_of(found, seat.words) if found else ""}


async def _letter(seat: Seat, letter: DeadLetter) -> Json:
    outgoing = isinstance(letter.content, Part)
    return {
        **await _about(seat, letter.conversation),
        "id": letter.id,
        "at": letter.at,
        "reason": letter.reason,
        "advice": seat.words.failure(letter.failure or "refused") if outgoing else None,
        "text": getattr(letter.content, "text", "")[:500],
    }
