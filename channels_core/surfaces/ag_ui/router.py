"""The AG-UI route."""

from functools import partial
from typing import Annotated

from ag_ui.core import RunAgentInput
from fastapi import APIRouter, Request, Response

from channels_core.surfaces.ag_ui import a2ui
from channels_core.surfaces.ag_ui.inbound import forwarded, start
from channels_core.surfaces.ag_ui.outbound import Translator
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


def router(bot: Served, actor: ActorDependency) -> APIRouter:
    router, who = agent_router(bot.runtime.lifespan), caller_of(bot, actor)

    @router.post("/ag-ui")
    async def run_agent(request: Request, caller: Annotated[Caller, who]) -> Response:
        given = await read_json(request, RunAgentInput, LARGEST_BODY)
        version = a2ui.requested(forwarded(given))
        runs = await start(bot, given, caller)
        draw = partial(a2ui.activity, version, bot.runtime.config.catalog) if version else None
        translator = Translator(given, draw)
        return caller.stream(runs[-1], translator.follow(caller.runs, runs))

    return router
