"""The routes that `useChat` calls."""

from collections.abc import AsyncIterator, Callable, Coroutine
from itertools import takewhile
from typing import Annotated, Any

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.responses import PlainTextResponse

from channels_core.api.pages import Page
from channels_core.api.runs import Run
from channels_core.errors import TooLarge
from channels_core.store import proposals
from channels_core.store.pages import Exchange
from channels_core.surfaces.ai_sdk.inbound import ChatRequest, start
from channels_core.surfaces.ai_sdk.old_files import LARGEST, without_old_files
from channels_core.surfaces.ai_sdk.outbound import Translator
from channels_core.surfaces.frames import Json
from channels_core.surfaces.routing import (
    ActorDependency,
    Caller,
    Route,
    Served,
    agent_router,
    caller_of,
    read_json,
)

EXCHANGES = 50
"""How far back an edited message, and what the page has missed, are looked for."""


def ai_sdk_router(bot: Served, *, actor: ActorDependency) -> APIRouter:
    """Serve the bot to the AI SDK's `useChat`, as a UI message stream at `/agent/ai-sdk`.

    Args:
        actor: A FastAPI dependency that gives the caller's `Actor`, or None for a 401.
    """
    router, who = agent_router(bot.runtime.lifespan), caller_of(bot, actor)
    router.route_class = _InSentences

    @router.post("/ai-sdk")
    async def send_ui_messages(request: Request, caller: Annotated[Caller, who]) -> Response:
        try:
            given = await read_json(without_old_files(request), ChatRequest, LARGEST)
        except TooLarge:
            raise TooLarge("This chat has grown too long. Please begin a new one.") from None
        page = await caller.page(given.id, EXCHANGES)
        home = page.conversation
        asked = await proposals.of_conversation(bot.runtime.db, home.id) if home else ()
        cards = given.cards({each.id for each in asked})
        runs = await start(given, caller, page, cards)
        translator = Translator(bot.runtime, caller, given.capabilities)
        if message := given.continued:
            return _stream(caller, runs, translator.follow({}, runs, (), cards, message.parts))
        position = page.exchanges[-1].position if page.exchanges else 0
        first = {
            "messageId": runs[-1].id,
            "messageMetadata": {"agentChannels": {"position": position}},
        }
        return _stream(caller, runs, translator.follow(first, runs, _missed(given, page), cards))

    @router.get("/ai-sdk/{chat_id}/stream")
    async def resume_ui_message(chat_id: str, caller: Annotated[Caller, who]) -> Response:
        page = await caller.page(chat_id, EXCHANGES)
        if page.pending:
            runs = [await caller.runs.find(each.run, actor=caller.actor) for each in page.pending]
            translator = Translator(bot.runtime, caller, page.pending[-1].capabilities)
            return _stream(caller, runs, translator.follow({"messageId": runs[-1].id}, runs))
        if not (news := _since_last_run(page)):
            return caller.respond(Response(status_code=204))
        # With the same id each time, the page replaces the message and doesn't add one.
        first: Json = {"messageId": f"news-{news[0].position}"}
        first["messageMetadata"] = {"agentChannels": {"news": [each.position for each in news]}}
        return _stream(caller, [], Translator(bot.runtime, caller, None).follow(first, news=news))

    return router


class _InSentences(Route):
    """`useChat` takes a refusal's whole body for its error's message."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def in_sentences(request: Request) -> Response:
            try:
                return await handle(request)
            except HTTPException as error:
                if error.status_code not in (400, 413, 429) or not isinstance(error.detail, str):
                    raise
                return PlainTextResponse(error.detail, error.status_code, error.headers)

        return in_sentences


def _since_last_run(page: Page) -> list[Exchange]:
    return [*takewhile(lambda each: not each.entries[0].run, reversed(page.exchanges))][::-1]


def _missed(given: ChatRequest, page: Page) -> list[Exchange]:
    """What was said outside any run, and is in none of the page's messages."""
    reached: list[int] = []
    had: set[int] = set()
    for message in given.messages:
        match message.metadata:
            case {"agentChannels": {"position": int(position)}}:
                reached.append(position)
            case {"agentChannels": {"news": list(positions)}}:
                had |= {each for each in positions if isinstance(each, int)}
    news = page.outside_runs() if reached else _since_last_run(page)
    after = max(reached, default=-1)
    return [each for each in news if each.position > after and each.position not in had]


def _stream(caller: Caller, runs: list[Run], frames: AsyncIterator[bytes]) -> Response:
    response = caller.stream(runs[-1] if runs else None, frames)
    response.raw_headers.append((b"x-vercel-ai-ui-message-stream", b"v1"))
    return response
