"""The native chat: runs and threads as SSE frames, and the element that draws them."""

import re
import time
from collections.abc import AsyncGenerator, AsyncIterator, Iterable
from contextlib import aclosing, suppress
from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, ConfigDict, Field
from pydantic.alias_generators import to_camel

from channels_core.api.pages import Live, Page
from channels_core.api.runs import Run
from channels_core.calling import call
from channels_core.catalog import BUILTINS, Capabilities
from channels_core.errors import BadRequest, NotFound, StoreUnavailable
from channels_core.events import Event
from channels_core.messages import Attachment
from channels_core.store.pages import END
from channels_core.surfaces import frames
from channels_core.surfaces.assets import asset
from channels_core.surfaces.files import MOST_FILES, download, is_upload, read_upload
from channels_core.surfaces.frames import sse
from channels_core.surfaces.html_frames import HtmlFrames
from channels_core.surfaces.messages import page_json
from channels_core.surfaces.routing import (
    ActorDependency,
    Caller,
    Served,
    agent_router,
    caller_of,
    parse_json,
    read_json,
    visitor_of,
)

LARGEST_BODY = 2 * 2**20
PAGE = 25
LARGEST_PAGE = 200
LIVE_SECONDS = 600
"""A live stream this old ends at the next change, so that its caller is checked again."""


class _Body(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, alias_generator=to_camel)

    key: Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]{1,64}$")] | None = None

    @property
    def run_key(self) -> str | None:
        """Apart from the app's own keys, which a browser could otherwise use up."""
        return self.key and f"browser {self.key}"


class _Message(_Body):
    message: str = ""
    thread_id: str | None = None
    ui_capabilities: Any = None
    previews: bool = False
    regenerate: bool = False
    values: dict[str, Any] | None = None

    @property
    def capabilities(self) -> Capabilities | None:
        declared = "ui_capabilities" in self.model_fields_set
        return Capabilities.parse(self.ui_capabilities) if declared else None


class _Decision(_Body):
    approved: bool


def chat_router(bot: Served, *, actor: ActorDependency, origins: Iterable[str] = ()) -> APIRouter:
    """Serve the web chat: the script of `<agent-chat>` at `/agent/chat.js`, and its routes.

    Args:
        actor: A FastAPI dependency that gives the caller's `Actor`, or None for a 401.
            `anonymous_browser` admits every visitor.
        origins: The other sites whose pages may embed the chat, such as `https://example.com`.
    """
    router, who = agent_router(bot.runtime.lifespan, origins), caller_of(bot, actor)
    live = Live(bot.runtime)

    @router.get("/chat.js", include_in_schema=False)
    async def element(request: Request) -> Response:
        return asset(request, "chat.js")

    @router.get("/client/{name}", include_in_schema=False)
    async def module(request: Request, name: str) -> Response:
        return asset(request, f"client/{name}")

    @router.get("/settings")
    async def read_settings(caller: Annotated[Caller, who]) -> frames.Json:
        return _settings(bot, caller)

    @router.post("/chat")
    async def send_message(
        request: Request, caller: Annotated[Caller, who], html: bool = False
    ) -> Response:
        body, attachments = await _read_message(bot, request)
        run = await caller.runs.start(
            body.message,
            actor=caller.actor,
            thread=body.thread_id,
            capabilities=body.capabilities,
            attachments=attachments,
            key=body.run_key,
            client_key=body.key,
            previews=body.previews,
            regenerate=body.regenerate,
            values=body.values,
        )
        return caller.stream(run, _follow(caller, run, html))

    @router.get("/chat/{run_id}/stream")
    async def follow_run(
        request: Request, run_id: str, caller: Annotated[Caller, who], html: bool = False
    ) -> Response:
        after = _after(request) or 0
        run = await caller.runs.find(run_id, actor=caller.actor)
        if await caller.runs.exhausted(run, after=after):
            return Response(status_code=204)  # Only this stops an EventSource from coming back.
        return caller.stream(run, _follow(caller, run, html, after))

    @router.post("/chat/{run_id}/cancel", status_code=202)
    async def cancel_run(run_id: str, caller: Annotated[Caller, who]) -> frames.Json:
        await caller.runs.cancel(await caller.runs.find(run_id, actor=caller.actor))
        return {"runId": run_id}

    @router.get("/threads")
    async def list_threads(caller: Annotated[Caller, who]) -> frames.Json:
        return {"threads": [{"id": each} for each in await caller.runs.threads(actor=caller.actor)]}

    @router.get("/threads/{thread_id}")
    async def read_thread(
        request: Request, thread_id: str, caller: Annotated[Caller, who], html: bool = False
    ) -> Response:
        limit, before = _limit(request) or END, _number(request, "before") or END
        page = await caller.runs.page(thread_id, limit, before=before, actor=caller.actor)
        return await caller.json(lambda: {"id": thread_id, **page_json(page, html=html)})

    @router.get("/threads/{thread_id}/live")
    async def follow_thread(
        request: Request, thread_id: str, caller: Annotated[Caller, who], html: bool = False
    ) -> Response:
        limit, after = _limit(request) or PAGE, _after(request)
        pages = caller.runs.watch(live, thread_id, limit, after=after, actor=caller.actor)
        return caller.stream(None, await _live_frames(pages, html=html))

    @router.get("/files/{file_id}")
    async def download_file(file_id: str, caller: Annotated[Caller, who]) -> Response:
        return caller.respond(download(await caller.runs.file(file_id, actor=caller.actor)))

    @router.post("/proposals/{proposal_id}")
    async def decide_proposal(
        request: Request, proposal_id: str, caller: Annotated[Caller, who], html: bool = False
    ) -> Response:
        body = await read_json(request, _Decision, LARGEST_BODY)
        run = await caller.runs.decide(
            proposal_id, body.approved, actor=caller.actor, key=body.run_key, client_key=body.key
        )
        return caller.stream(run, _follow(caller, run, html))

    return router


async def _live_frames(pages: AsyncGenerator[Page], *, html: bool) -> AsyncIterator[bytes]:
    """A live stream. The first page is read here, so that its failure is the response's status."""

    def encode(page: Page) -> bytes:
        json = page_json(page, html=html)
        return sse({"type": "thread", **json}, json["position"] or 0)

    async def stream(frame: bytes) -> AsyncIterator[bytes]:
        until = time.monotonic() + LIVE_SECONDS
        async with aclosing(pages):
            with suppress(StoreUnavailable, NotFound):  # The client's next attempt is told why.
                while time.monotonic() < until:
                    yield frame
                    frame = await call(encode, await anext(pages))

    return stream(await call(encode, await anext(pages)))


async def _follow(caller: Caller, run: Run, html: bool, after: int = 0) -> AsyncIterator[bytes]:
    def encode(number: int, event: Event) -> bytes:
        return sse(frames.frame(event, html=html), number)

    yield sse({"type": "meta", "runId": run.id, "threadId": run.thread})
    drawing = HtmlFrames()
    # A passage may have begun before the frame that the client goes on from.
    async with aclosing(caller.runs.follow(run, after=0 if html else after)) as events:
        async for number, event in events:
            ended = await drawing.before(event) if html else ()
            grown = await drawing.after(event) if html else ()
            if number > after:
                frame = await frames.in_thread_if_heavy(event, partial(encode, number, event))
                yield b"".join([*map(sse, ended), frame, *map(sse, grown)])


async def _read_message(bot: Served, request: Request) -> tuple[_Message, list[Attachment]]:
    if not is_upload(request):
        return await read_json(request, _Message, LARGEST_BODY), []
    most = bot.runtime.config.bounds.media_bytes
    json, attachments = await read_upload(request, json_bytes=LARGEST_BODY, file_bytes=most)
    return parse_json(json, _Message), attachments


def _settings(bot: Served, caller: Caller) -> frames.Json:
    config = bot.runtime.config
    texts = config.languages.pick(caller.actor.language, caller.actor.phone)
    return {
        "visitor": visitor_of(caller.actor),
        "language": texts.language,
        "texts": frames.labels(texts),
        "builtins": [{"name": e.component_name, "version": e.component_version} for e in BUILTINS],
        "files": {"count": MOST_FILES, "bytes": config.bounds.media_bytes},
    }


def _after(request: Request) -> int | None:
    # An EventSource reconnects to the same URL, so its header is the newer of the two.
    return _number(request, "after", request.headers.get("last-event-id"))


def _limit(request: Request) -> int | None:
    if (limit := _number(request, "limit")) is not None and not 0 < limit <= LARGEST_PAGE:
        raise BadRequest(f"`limit` is from 1 to {LARGEST_PAGE}.")
    return limit


def _number(request: Request, name: str, given: str | None = None) -> int | None:
    if (given := given or request.query_params.get(name)) is None:
        return None
    if not re.fullmatch("[0-9]{1,15}", given):
        raise BadRequest(f"`{name}` is a whole number, from 0.")
    return int(given)
