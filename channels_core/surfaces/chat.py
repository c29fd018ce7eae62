"""The native chat: a run's events as numbered SSE frames."""

import re
from collections.abc import AsyncIterator
from contextlib import aclosing
from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, ConfigDict
from pydantic.alias_generators import to_camel
from pydantic_core import to_json

from channels_core.api.runs import Run
from channels_core.catalog import Capabilities
from channels_core.errors import BadRequest
from channels_core.events import Event
from channels_core.surfaces import frames
from channels_core.surfaces.routing import (
    ActorDependency,
    Caller,
    Served,
    agent_router,
    caller_of,
    read_json,
)

LARGEST_BODY = 2 * 2**20


class _Body(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, alias_generator=to_camel)


class _Message(_Body):
    message: str
    thread_id: str | None = None
    ui_capabilities: Any = None

    @property
    def capabilities(self) -> Capabilities | None:
        declared = "ui_capabilities" in self.model_fields_set
        return Capabilities.parse(self.ui_capabilities) if declared else None


class _Decision(_Body):
    approved: bool


def _numbered(number: int, event: Event) -> bytes:
    return b"".join((b"id: %d\ndata: " % number, to_json(frames.frame(event)), b"\n\n"))


def chat_router(bot: Served, *, actor: ActorDependency) -> APIRouter:
    """`/agent/chat`, `/agent/threads` and `/agent/proposals`."""
    router, who = agent_router(bot.runtime.lifespan), caller_of(bot, actor)

    async def follow(caller: Caller, run: Run, after: int = 0) -> AsyncIterator[bytes]:
        meta = {"type": "meta", "runId": run.id, "threadId": run.thread}
        yield b"data: %b\n\n" % to_json(meta)
        async with aclosing(caller.runs.follow(run, after=after)) as events:
            async for number, event in events:
                yield await frames.encode(event, partial(_numbered, number, event))

    @router.post("/chat")
    async def send_message(request: Request, caller: Annotated[Caller, who]) -> Response:
        body = await read_json(request, _Message, LARGEST_BODY)
        run = await caller.runs.start(
            body.message, actor=caller.actor, thread=body.thread_id, capabilities=body.capabilities
        )
        return caller.stream(run, follow(caller, run))

    @router.get("/chat/{run_id}/stream")
    async def follow_run(
        request: Request, run_id: str, caller: Annotated[Caller, who], after: str = "0"
    ) -> Response:
        # An EventSource reconnects to the same URL, so its header is the newer of the two.
        after = request.headers.get("last-event-id") or after
        if not re.fullmatch("[0-9]{1,9}", after):
            raise BadRequest("`after` and Last-Event-ID are the id of a frame.")
        run = await caller.runs.find(run_id, actor=caller.actor)
        if await caller.runs.exhausted(run, after=int(after)):
            return Response(status_code=204)  # Only this stops an EventSource from coming back.
        return caller.stream(run, follow(caller, run, int(after)))

    @router.post("/chat/{run_id}/cancel", status_code=202)
    async def cancel_run(run_id: str, caller: Annotated[Caller, who]) -> frames.Json:
        await caller.runs.cancel(await caller.runs.find(run_id, actor=caller.actor))
        return {"runId": run_id}

    @router.get("/threads")
    async def list_threads(caller: Annotated[Caller, who]) -> frames.Json:
        return {"threads": [{"id": each} for each in await caller.runs.threads(actor=caller.actor)]}

    @router.get("/threads/{thread_id}")
    async def read_thread(thread_id: str, caller: Annotated[Caller, who]) -> frames.Json:
        return frames.thread(await caller.runs.thread(thread_id, actor=caller.actor))

    @router.post("/proposals/{proposal_id}")
    async def decide_proposal(
        request: Request, proposal_id: str, caller: Annotated[Caller, who]
    ) -> Response:
        body = await read_json(request, _Decision, LARGEST_BODY)
        run = await caller.runs.decide(proposal_id, body.approved, actor=caller.actor)
        return caller.stream(run, follow(caller, run))

    return router
