"""The bot's real web chat and desk, with their visitor and their member of staff signed in."""

from collections.abc import Callable

from fastapi import Depends, FastAPI, Request
from starlette.types import ASGIApp

from channels_core.api.business import Business
from channels_core.bot import Bot
from channels_core.messages import Actor
from channels_core.store.passes import Member
from channels_core.surfaces import chat_router, desk_router


def office(bot: Bot, tenant: str | None, changed: Callable[[], None]) -> ASGIApp:
    """An app with both. It calls `changed` before a request that may change a conversation."""

    async def visitor() -> Actor:
        return Actor("web:visitor", "Web visitor", tenant=tenant)

    async def staff() -> Member:
        """The owner, who stands in for whoever is being asked to approve something."""
        waiting = await Business(bot.runtime, tenant).proposals.open()
        asked = next(
            (each.asked for each in waiting if each.asked not in ("", None, "staff")), None
        )
        return Member(Actor("staff:owner", "Owner", roles=("owner",), tenant=tenant), asked)

    async def notice(request: Request) -> None:
        if request.method == "POST":
            changed()

    app = FastAPI(openapi_url=None, dependencies=[Depends(notice)])
    app.include_router(chat_router(bot, actor=visitor))
    app.include_router(desk_router(bot, staff=staff))
    return app
