"""The routes that `useChat` calls."""

from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Annotated

from fastapi import APIRouter, Request, Response

from channels_core.api.runs import Run
from channels_core.errors import NotFound
from channels_core.surfaces.ai_sdk.inbound import ChatRequest, start
from channels_core.surfaces.ai_sdk.outbound import Translator
from channels_core.surfaces.routing import (
    ActorDependency,
    Caller,
    Served,
    agent_router,
    caller_of,
    read_json,
)

LARGEST_BODY = 8 * 2**20
"""A client sends the whole conversation, with its pictures, every time."""


def ai_sdk_router(bot: Served, *, actor: ActorDependency) -> APIRouter:
    """Serve the bot to the AI SDK's `useChat`, as a UI message stream at `/agent/ai-sdk`.

    Args:
        actor: A FastAPI dependency that gives the caller's `Actor`, or None for a 401.
    """
    router, who = agent_router(bot.runtime.lifespan), caller_of(bot, actor)

    @router.post("/ai-sdk")
    async def send_ui_messages(request: Request, caller: Annotated[Caller, who]) -> Response:
        given = await read_json(request, ChatRequest, LARGEST_BODY)
        runs = await start(given, caller)
        translator = Translator(bot.runtime, caller, declared=given.capabilities is not None)
        decided = given.continued.decisions if given.continued else ()
        return _stream(caller, runs[-1], translator.follow(runs, decided))

    @router.get("/ai-sdk/{chat_id}/stream")
    async def resume_ui_message(chat_id: str, caller: Annotated[Caller, who]) -> Response:
        with suppress(NotFound):
            if pending := (await caller.runs.page(chat_id, 1, actor=caller.actor)).pending:
                runs = [await caller.runs.find(each.run, actor=caller.actor) for each in pending]
                declared = all(each.capabilities is not None for each in pending)
                translator = Translator(bot.runtime, caller, declared=declared)
                return _stream(caller, runs[-1], translator.follow(runs))
        return caller.respond(Response(status_code=204))

    return router


def _stream(caller: Caller, run: Run, frames: AsyncIterator[bytes]) -> Response:
    response = caller.stream(run, frames)
    response.raw_headers.append((b"x-vercel-ai-ui-message-stream", b"v1"))
    return response
