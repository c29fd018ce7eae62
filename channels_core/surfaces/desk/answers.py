"""The routes with which staff find conversations, read them and answer."""

import hashlib
import re
from typing import Annotated, Literal

from fastapi import APIRouter, Request, Response
from pydantic import Field
from pydantic_core import to_json

from channels_core.api.pages import read_page
from channels_core.calling import call
from channels_core.catalog import Template
from channels_core.channel import Listed
from channels_core.errors import BadRequest, NotFound
from channels_core.messages import File
from channels_core.output import has_templates
from channels_core.store import attachments, progress
from channels_core.store.pages import END
from channels_core.surfaces.desk import shown
from channels_core.surfaces.desk.guard import LARGEST_BODY, Body, Number, Seat
from channels_core.surfaces.desk.typed import as_typed
from channels_core.surfaces.files import download, is_upload, read_upload
from channels_core.surfaces.frames import Json
from channels_core.surfaces.routing import parse_json, read_json
from channels_core.text import Document

PAGE = 30
_PLAYABLE = re.compile(r"audio/(ogg|mpeg|mp4|aac|wav|webm|amr)")

Key = Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]{8,64}$")]
Show = Literal["all", "waiting", "paused"]


class _Filled(Body):
    name: str
    language: str
    values: dict[str, str]


class _Reply(Body):
    key: Key
    text: str = ""
    template: _Filled | None = None


class _Note(Body):
    key: Key
    text: str


class _Takeover(Body):
    force: bool = False


def add_routes(router: APIRouter, who: object) -> None:
    """`who` is the dependency that gives the Seat."""

    @router.get("/api/conversations")
    async def list_conversations(
        seat: Annotated[Seat, who], show: Show = "all", search: str = "", after: str | None = None
    ) -> Json:
        found = await seat.business.conversations.list(
            waiting=show == "waiting" or None,
            paused=show == "paused" or None,
            search=search,
            own=True,
            after=after,
            limit=PAGE + 1,
        )
        return {
            "conversations": [shown.summary(each, seat.words) for each in found[:PAGE]],
            "next": found[PAGE - 1].cursor if found[PAGE:] else None,
        }

    @router.get("/api/conversations/{id}")
    async def read_conversation(
        id: str,
        seat: Annotated[Seat, who],
        before: Number = END,
        stamp: str = "",
    ) -> Response:
        screen = await _screen(seat, id, before)
        # The page asks every second or so, and drawing is what costs.
        if stamp == (now := hashlib.sha256(ascii(screen).encode()).hexdigest()[:16]):
            return Response(status_code=204)
        json = await call(lambda: to_json({**shown.conversation(screen, seat.words), "stamp": now}))
        return Response(json, media_type="application/json")

    @router.post("/api/conversations/{id}/take", status_code=204)
    async def take_over(request: Request, id: str, seat: Annotated[Seat, who]) -> None:
        body, known = await read_json(request, _Takeover, LARGEST_BODY), await seat.conversation(id)
        await seat.business.conversations.take(known.id, by=seat.actor, force=body.force)

    @router.post("/api/conversations/{id}/resume", status_code=204)
    async def hand_back(request: Request, id: str, seat: Annotated[Seat, who]) -> None:
        await read_json(request, Body, LARGEST_BODY)
        await seat.business.conversations.resume((await seat.conversation(id)).id, by=seat.actor)

    @router.post("/api/conversations/{id}/replies", status_code=204)
    async def send_reply(request: Request, id: str, seat: Annotated[Seat, who]) -> None:
        known, (body, files) = await seat.conversation(id), await _read_reply(seat, request)
        channel = await seat.runtime.accounts.of(known.chat) if known.chat else None
        content: list[Document | File | Template] = [*files, as_typed(body.text, channel)]
        if body.template:
            content = [_fill(await seat.business.conversations.templates(known.id), body.template)]
        await seat.business.conversations.reply(known.id, content, by=seat.actor, key=body.key)

    @router.post("/api/conversations/{id}/notes", status_code=204)
    async def leave_note(request: Request, id: str, seat: Annotated[Seat, who]) -> None:
        body, known = await read_json(request, _Note, LARGEST_BODY), await seat.conversation(id)
        await seat.business.conversations.note(known.id, body.text, by=seat.actor, key=body.key)

    @router.get("/api/conversations/{id}/memory")
    async def read_memory(id: str, seat: Annotated[Seat, who]) -> Json:
        facts = await seat.business.memory.get((await seat.conversation(id)).id)
        return {"facts": [f"{topic}: {fact}" for topic, fact in facts.items()]}

    @router.get("/api/files/{id}")
    async def read_file(id: str, seat: Annotated[Seat, who]) -> Response:
        if not (found := await attachments.find(seat.runtime.db, id)):
            raise NotFound("There is no such file.")
        await seat.conversation(found[0])
        file = await seat.business.files.get(id)
        response, kind = download(file), file.media_type.partition(";")[0].strip()
        if _PLAYABLE.fullmatch(kind):  # Not every browser plays a sound whose type it must guess.
            response.headers["content-type"] = kind
        return response

    @router.get("/api/conversations/{id}/templates")
    async def list_templates(id: str, seat: Annotated[Seat, who]) -> Json:
        found = await seat.business.conversations.templates((await seat.conversation(id)).id)
        usable = filter(_is_fillable, found)
        return {
            "templates": [{"name": e.name, "language": e.language, "text": e.text} for e in usable]
        }

    @router.post("/api/conversations/{id}/letters/{letter}", status_code=204)
    async def send_again(
        request: Request, id: str, letter: Number, seat: Annotated[Seat, who]
    ) -> None:
        await read_json(request, Body, LARGEST_BODY)
        known, found = await seat.conversation(id), await seat.business.dead_letters.get(letter)
        if found.conversation != known.id:
            raise NotFound(f"There is no dead letter {letter}.")
        await seat.business.dead_letters.retry(letter)


async def _screen(seat: Seat, id: str, before: int) -> shown.Screen:
    runtime, calls, known = seat.runtime, seat.business.conversations, await seat.conversation(id)
    page = await read_page(runtime, known.id, PAGE, before=before)
    start = page.exchanges[0].position if page.exchanges else 0
    channel = await runtime.accounts.of(known.chat) if known.chat else None
    window = channel.limits.window_for(staff=True) if channel else None
    return shown.Screen(
        await calls.summary(known.id),
        page.exchanges,
        page.proposals,
        page.more,
        await progress.of_exchanges(runtime.db, known.id, start),
        await calls.notes(known.id),
        closed=window is not None and known.silence >= window,
        closing=window is not None and 0 < window - known.silence < 3600,
        templates=has_templates(channel),
    )


async def _read_reply(seat: Seat, request: Request) -> tuple[_Reply, list[File]]:
    if not is_upload(request):
        return await read_json(request, _Reply, LARGEST_BODY), []
    most = seat.runtime.config.bounds.media_bytes
    json, sent = await read_upload(request, json_bytes=LARGEST_BODY, file_bytes=most)
    return parse_json(json, _Reply), [File(e.data, e.name or "file", e.media_type) for e in sent]


def _is_fillable(template: Listed) -> bool:
    """Approved, with blanks in its body alone."""
    media = template.header in ("image", "video", "document", "location")
    blanks = "{{" in "".join((template.header, *template.buttons))
    return template.status == "approved" and not (media or blanks)


def _fill(listed: list[Listed], given: _Filled) -> Template:
    for each in filter(_is_fillable, listed):
        if (each.name, each.language) == (given.name, given.language):
            marketing = each.category == "marketing"
            try:
                return Template(
                    each.name, each.language, given.values, text=each.text, marketing=marketing
                )
            except ValueError as error:
                raise BadRequest(str(error)) from None
    raise BadRequest(f"The account has no approved template {given.name!r}.")
