"""The user's project: its .env, its bot, and its web app if it has one."""

import asyncio
import io
import os
import re
import traceback
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, replace
from importlib import import_module
from pathlib import Path
from typing import Self

from dotenv import dotenv_values
from dotenv.parser import parse_stream
from fastapi import FastAPI
from starlette.routing import NoMatchFound

from channels_core import vault
from channels_core.agents import resolve
from channels_core.api.business import Business
from channels_core.api.tenants import Tenant
from channels_core.bot import Bot
from channels_core.channel import Channel, Polls, SharesWebhook
from channels_core.cli.locating import locate
from channels_core.config import Config, by_name
from channels_core.errors import ChannelsError, ConfigError
from channels_core.runtime.metering import require_prices
from channels_core.surfaces.webhooks import route
from channels_core.testing import USER, Simulation, simulate


@dataclass(frozen=True, slots=True)
class Project:
    """A bot that a command has loaded."""

    bot: Bot
    app: FastAPI
    """The module's own app, where that has a router of the bot: tools may need its lifespan."""
    tenant: Tenant | None = None
    """The one that the command is about."""

    @classmethod
    def of(cls, bot: Bot, *candidates: object) -> Self:
        """With the first of `candidates` that is an app serving the bot, else with a new app."""
        for each in candidates:
            if isinstance(each, FastAPI) and _serves(each, bot):
                return cls(bot, each)
        (app := FastAPI(openapi_url=None)).include_router(bot.router)
        return cls(bot, app)

    @property
    def config(self) -> Config:
        """The bot's configuration, as it is now."""
        return self.bot.runtime.config

    @property
    def business(self) -> Business:
        """The tenant, or else the bot."""
        return self.tenant or self.bot

    def channels(self, name: str | None = None) -> list[Channel]:
        """The one of that name, or all."""
        known = by_name(self.tenant.channels) if self.tenant else self.config.channels
        if not known and self.tenant:
            raise ConfigError(f"The tenant {self.tenant.id} has no channels.")
        if not known:
            fix = (
                "Name a tenant with --tenant"
                if vault.has_key()
                else "Give it channels=[Telegram()]"
            )
            raise ConfigError(f"The bot has no channels. {fix}.")
        if name and name not in known:
            whose = f"The tenant {self.tenant.id}" if self.tenant else "The bot"
            raise ConfigError(f"{whose} has no channel {name!r}. It has {', '.join(known)}.")
        return [known[name]] if name else list(known.values())

    def route(self, channel: str) -> str:
        """The path of a channel's webhook in the app."""
        if not self.tenant:
            return route(self.app, channel)
        own = self.shared_with(channel)
        return route(self.app, own.name) if own else route(self.app, channel, self.tenant.id)

    def shared_with(self, channel: str) -> Channel | None:
        """The bot's own channel whose webhook also brings this channel's messages."""
        (theirs,) = self.channels(channel)
        if not isinstance(theirs, SharesWebhook):
            return None
        return next(filter(theirs.shares_webhook, self.config.channels.values()), None)

    @property
    def has_desk(self) -> bool:
        """Whether the app serves the staff's page."""
        return _has_route(self.app, "desk_page")

    def add_desk(self) -> None:
        """Serve the desk, with invitations, unless the app has one of its own."""
        from channels_core.surfaces import desk_router

        if not self.has_desk:
            self.app.include_router(desk_router(self.bot))

    def simulate(self) -> AbstractAsyncContextManager[Simulation]:
        """The bot, or its tenant, on simulated phones."""
        return simulate(self.bot, app=self.app, tenant=self.tenant)

    def check_agent(self) -> None:
        """Raises now what would otherwise be a traceback from inside a server's start-up."""
        config = self.config
        agent = resolve(config.agent, settings=config.model_settings, fallback=config.fallback)
        require_prices(config, agent)

    def rehearse(self, model: str | None = None) -> Self:
        """Make it ready for simulated people, who are on nobody's allow list."""
        self.channels()
        self.bot.runtime.configure(allow=None, **self.config.instead(model))
        self.check_agent()
        return self


def load(target: str, *, polling: bool = False, tenant: str | None = None) -> Project:
    """Import `module:name`, after reading .env."""
    module_name, name = locate(target)
    for variable, value in read_env(Path(".env")).items() if Path(".env").is_file() else ():
        os.environ.setdefault(variable, value)
    try:
        module = import_module(module_name)
    except Exception as error:
        raise ConfigError(f"Can't import {module_name}: {_explained(error)}") from error
    if not isinstance(bot := getattr(module, name, None), Bot):
        bots = [f"{module_name}:{k}" for k, value in vars(module).items() if isinstance(value, Bot)]
        hint = f" Try {bots[0]}." if bots else ""
        raise ConfigError(f"The module {module_name} has no Bot named {name}.{hint}")
    project = Project.of(bot, *vars(module).values())
    if tenant:
        project = replace(project, tenant=asyncio.run(_read_tenant(bot, tenant)))
    if polling:
        if not (pollers := [each for each in project.channels() if isinstance(each, Polls)]):
            raise ConfigError("None of the bot's channels can poll. Telegram can.")
        for each in pollers:
            each.polling = True
    return project


async def _read_tenant(bot: Bot, id: str) -> Tenant:
    async with bot.runtime.store():
        return await bot.tenants.get(id)


def user_or_default(user: str | None) -> str:
    digits = (user or USER).removeprefix("+")
    if not re.fullmatch(r"[1-9][0-9]{0,14}", digits):
        raise ConfigError(f"--user is a phone number or an id in digits, not {user!r}.")
    return digits


def read_env(path: Path, *, expand: bool = True) -> dict[str, str]:
    """The variables in a file such as .env. `expand` fills `${NAME}` from the environment."""
    try:
        text = path.read_text("utf-8-sig")
    except OSError as error:
        raise ConfigError(f"{path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise ConfigError(f"{path} is not UTF-8. Save it again in that encoding.") from None
    for each in parse_stream(io.StringIO(text)):
        # The library would skip such a line, and the setting would look as if it were missing.
        if each.error or (each.key and each.value is None) or "\0" in each.original.string:
            blank = len(each.original.string) - len(each.original.string.lstrip("\n"))
            raise ConfigError(f"{path}, line {each.original.line + blank}: expected NAME=value.")
    found = dotenv_values(stream=io.StringIO(text), interpolate=expand)
    return {name: value or "" for name, value in found.items()}


def _explained(error: Exception) -> str:
    """With the last line of the user's own code that it passed through."""
    said = str(error) if isinstance(error, ChannelsError) else f"{type(error).__name__}: {error}"
    for frame in reversed(traceback.extract_tb(error.__traceback__)):
        file = Path(frame.filename)
        if frame.name == "<module>" and file.is_relative_to(Path.cwd()):
            if isinstance(error, SyntaxError) or "site-packages" in file.parts:
                continue
            return f"{said} ({file.relative_to(Path.cwd())}, line {frame.lineno})"
    return said


def _serves(app: FastAPI, bot: Bot) -> bool:
    if names := bot.runtime.config.channels:
        return all(_has_route(app, f"{name}_webhook") for name in names)
    on_the_web = any(_has_route(app, name) for name in ("send_message", "run_agent", "call_mcp"))
    return on_the_web or _has_route(app, "tenants_route", tenant="any", channel="any")


def _has_route(app: FastAPI, name: str, **parameters: str) -> bool:
    try:
        return bool(app.url_path_for(name, **parameters))
    except NoMatchFound:
        return False
