"""The routers that need an extra. Their SDKs are imported when they are asked for."""

from collections.abc import Iterable, Mapping
from importlib.util import find_spec
from typing import Literal

from fastapi import APIRouter

from channels_core.errors import ConfigError
from channels_core.surfaces.routing import ActorDependency, Served


def a2a_router(
    bot: Served,
    *,
    actor: ActorDependency,
    actions: bool = False,
    card: Mapping[str, object] | None = None,
) -> APIRouter:
    """Let other agents call the bot, over A2A 1.0 at `/agent/a2a`. It needs the extra `a2a`.

    The bot's card is public, at `/.well-known/agent-card.json`.

    Args:
        actor: A FastAPI dependency that gives the caller's `Actor`, or None for a 401.
        actions: Offer actions too. Each waits for a person, on the desk or in the app.
        card: Fields of the card as JSON, such as `name`, `description` and `skills`.
    """
    _require("a2a", extra="a2a")
    from channels_core.surfaces.a2a.router import router

    return router(bot, actor, "refer" if actions else "off", card or {})


def ag_ui_router(bot: Served, *, actor: ActorDependency) -> APIRouter:
    """Serve the bot to AG-UI 1.0 clients, at `/agent/ag-ui`. It needs the extra `ag-ui`.

    Args:
        actor: A FastAPI dependency that gives the caller's `Actor`, or None for a 401.
    """
    _require("ag_ui", extra="ag-ui")
    from channels_core.surfaces.ag_ui.router import router

    return router(bot, actor)


def mcp_router(
    bot: Served,
    *,
    actor: ActorDependency,
    actions: bool | Literal["ask"] = False,
    apps: bool = False,
    origins: Iterable[str] = (),
) -> APIRouter:
    """Serve the bot's tools to MCP clients, at `/agent/mcp`. It needs the extra `mcp`.

    Args:
        actor: A FastAPI dependency that gives the caller's `Actor`, or None for a 401.
        actions: Offer actions too. With "ask", each runs only after the person's yes, and at most
            once. With True it runs at once: asking the person is up to the client.
        apps: Show the components of presenting tools in hosts that support MCP Apps.
        origins: The web pages that may call it. Clients outside a browser send no origin.
    """
    if actions not in (False, True, "ask"):
        raise ConfigError(f'`actions` is False, True or "ask", not {actions!r}.')
    _require("mcp", extra="mcp")
    from channels_core.surfaces.mcp.router import router
    from channels_core.surfaces.mcp.server import Tools

    tools = Tools(bot.runtime, actions=actions, apps=apps)
    return router(bot, actor, tools.server(), list(origins))


def _require(module: str, *, extra: str) -> None:
    if find_spec(module) is None:
        raise ConfigError(f"This router needs an extra. Install agent-channels[{extra}].")
