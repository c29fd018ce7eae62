"""The Bot: it collects what the app declares, and hands the work to the runtime."""

from __future__ import annotations

import inspect
import logging
import re
from collections.abc import Awaitable, Callable, Collection, Iterable, Mapping
from dataclasses import replace
from datetime import timedelta
from decimal import Decimal
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeAlias, TypeVar, overload

from channels_core import vault
from channels_core.agents import Agent, Turn
from channels_core.allowing import AllowList
from channels_core.api.business import Business
from channels_core.api.runs import Answer, Runs
from channels_core.api.tenants import Tenants
from channels_core.catalog import Capabilities, Catalog, Component, Pictures, Renderers
from channels_core.channel import Channel
from channels_core.config import Bounds, Config, by_name, cap
from channels_core.errors import ConfigError
from channels_core.messages import Actor, Attachment, File, Message, time_zone
from channels_core.runtime.runtime import Alert, Health, Runtime
from channels_core.runtime.worker import working
from channels_core.store.inbox import Handover
from channels_core.surfaces.webhooks import webhook_router
from channels_core.texts import Languages
from channels_core.tools import Approval, Present, Tool
from channels_core.tools.toolset import Toolset
from channels_core.tools.ui import Mode
from channels_core.tools.ui import ui_tools as build_ui_tools

if TYPE_CHECKING:
    from pydantic_ai.agent import AbstractAgent
    from pydantic_ai.models import Model
    from pydantic_ai.settings import ModelSettings
    from pydantic_ai.toolsets import AbstractToolset

logger = logging.getLogger(__name__)

T = TypeVar("T")
F = TypeVar("F", bound=Callable[..., Any])
Maybe: TypeAlias = T | Awaitable[T]
"""What a hook returns: each may be sync or async."""


class Bot(Business):
    """An agent, with the tools that it may use and the channels on which it answers.

    Add tools and hooks with its decorators. It runs under `agent-channels serve`, in a FastAPI app
    that includes `bot.router`, or inside `async with bot:`. The manual's Settings page describes
    the options that aren't listed here.

    Args:
        agent: What answers: a pydantic-ai model, its name or an `Agent`, a function of a `Turn`,
            or a remote agent.
        instructions: What the model is told of its job, or a function of the `Actor` that gives it.
        channels: The accounts on which it answers, such as `[Telegram(), WhatsApp()]`.
        images: `Images()` sends tables and charts as pictures, in place of text.
        database: The URL of the SQLite file or PostgreSQL database that holds all its state.
        bounds: The limits on time, size and rate.
    """

    def __init__(
        self,
        agent: str | Model | AbstractAgent[Any, Any] | Agent,
        *,
        instructions: str | Callable[[Actor], Maybe[str]] = "",
        channels: Iterable[Channel] = (),
        model_settings: ModelSettings | None = None,
        fallback: str | Model | None = None,
        toolsets: Iterable[str | AbstractToolset[Any] | Toolset] = (),
        daily_cap: float | Decimal | None = None,
        tenant_daily_cap: float | Decimal | Callable[[str], Maybe[float | None]] | None = None,
        components: Iterable[type[Component]] = (),
        images: Pictures | None = None,
        image_hosts: Iterable[str] = (),
        database: str = "sqlite:///bot.db",
        burst_window: float = 1,
        head_start: bool = True,
        allow: Iterable[str] | None = None,
        language: str = "en",
        timezone: str | None = None,
        memory: bool = False,
        texts: Mapping[str, str | Mapping[str, str]] | None = None,
        ui_tools: Collection[Mode] = (),
        channel_ui: bool = False,
        catalog_for: Callable[[Actor], Iterable[type[Component]]] | None = None,
        retention: timedelta | None = None,
        keep_files: timedelta = timedelta(days=30),
        file_store: str | None = None,
        bounds: Bounds | None = None,
        worker: bool = True,
        record: str | Path | None = None,
        name: str | None = None,
    ) -> None:
        catalog = Catalog(components)
        build_ui_tools(catalog, ui_tools)  # An unknown mode is an error now, not in a turn.
        if burst_window < 0 or (retention is not None and retention <= timedelta(0)):
            raise ConfigError("burst_window can't be negative, and retention must be above zero.")
        if isinstance(toolsets, str) or not isinstance(toolsets, Iterable):
            raise ConfigError("toolsets= is a list of URLs or toolsets.")
        if not isinstance(model_settings, Mapping | None):
            raise ConfigError('model_settings= is a dict, such as {"temperature": 0.2}.')
        if not isinstance(keep_files, timedelta) or keep_files < timedelta(0):
            raise ConfigError("keep_files is a timedelta of zero or more. Zero keeps none.")
        try:
            timezone = timezone and time_zone(str(timezone)).key
        except ValueError as error:
            raise ConfigError(str(error)) from None
        config = Config(
            agent=agent,
            instructions=instructions,
            channels=by_name(channels),
            model_settings=model_settings,
            fallback=fallback,
            toolsets=[each if isinstance(each, Toolset) else Toolset(each) for each in toolsets],
            daily_cap=cap("daily_cap", daily_cap),
            tenant_daily_cap=tenant_daily_cap
            if callable(tenant_daily_cap)
            else cap("tenant_daily_cap", tenant_daily_cap),
            database=database,
            catalog=catalog,
            catalog_for=catalog_for,
            pictures=images,
            renderers=Renderers(catalog, images, _photos(image_hosts)),
            ui_tools=ui_tools,
            channel_ui=channel_ui,
            languages=Languages(language, texts or {}),
            allow=None if allow is None else AllowList(allow),
            burst_window=burst_window,
            head_start=head_start,
            retention=retention.total_seconds() if retention else None,
            keep_files=keep_files.total_seconds(),
            file_store=file_store,
            memory=memory,
            timezone=timezone,
            bounds=bounds or Bounds(),
            worker=worker,
            record=Path(record) if record else None,
            origin=name or _origin(),
        )
        self.runtime = Runtime(config, working)
        """For the framework's own surfaces and tools."""
        self.catalog = catalog
        """The components that can be shown: the builtins and yours."""
        self.router = webhook_router(self.runtime)
        """The webhook routes. An app that includes them also starts and stops the bot."""
        self.runs = Runs(self.runtime)
        """Turns that your own code starts, and follows as they stream."""
        self.tenants = Tenants(self.runtime)
        """The other businesses that the bot serves."""
        super().__init__(self.runtime, None)

    async def __aenter__(self) -> Self:
        await self.runtime.start()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.runtime.stop()

    async def ask(
        self,
        message: str,
        *,
        actor: Actor,
        thread: str | None = None,
        capabilities: Capabilities | Mapping[str, Any] | None = None,
    ) -> Answer:
        """Send the agent a message from your own code, as `actor`, and wait for the answer.

        Pass an earlier answer's `thread` to go on in it; no browser can reach such a thread.
        Components that `capabilities` leaves out come as text. Raises AgentError if the turn fails.
        """
        run = await self.runs.start(
            message,
            actor=actor,
            thread=thread,
            capabilities=capabilities,
            stream=False,
            private=True,
        )
        return await self.runs.answer(run)

    async def health(self) -> Health:
        """Report whether the database answers and work is being done, and how much is waiting."""
        return await self.runtime.health()

    @overload
    def tool(self, function: F, /) -> F: ...

    @overload
    def tool(
        self,
        /,
        *,
        name: str | None = None,
        present: Present | None = None,
        allow: Callable[[Actor], Maybe[bool]] | None = None,
        public: bool = False,
        timeout: float | None = None,
    ) -> Callable[[F], F]: ...

    def tool(self, function: Any = None, /, **options: Any) -> Any:
        """Offer the agent a function that only reads. After a crash it may run again.

        Its signature is the tool's schema, and its docstring is the description.

        Keyword Args:
            name: The tool's name, in place of the function's.
            present: Turns the output into a component, which the person is shown.
            allow: Says which actors are offered the tool.
            public: Show the arguments and the output to web clients too.
            timeout: The seconds that it may take, in place of `Bounds.tool_seconds`.
        """
        return self._offer(function, **options) if function else lambda f: self._offer(f, **options)

    def action(
        self,
        *,
        confirm: str | Callable[..., Maybe[str]],
        ask: str | Callable[..., Maybe[str | None]] | None = None,
        preflight: Callable[..., Any] | None = None,
        approvers: Callable[[Actor, Actor], Maybe[bool]] | None = None,
        replaces: str | None = None,
        expires_in: timedelta = timedelta(hours=24),
        idempotent: bool = False,
        name: str | None = None,
        present: Present | None = None,
        allow: Callable[[Actor], Maybe[bool]] | None = None,
        public: bool = False,
        timeout: float | None = None,
    ) -> Callable[[F], F]:
        """Offer the agent a function that changes something. It runs once a person says yes.

        The options that aren't listed here are those of `tool`.

        Args:
            confirm: The question, with `{argument}` placeholders, or a function that returns it.
            ask: Who decides, if not the person: an address, "staff", or a function that gives one.
            preflight: Runs before the question and again before the action. Raise `Denied` to stop.
            approvers: Says whether an actor, given first, may decide the second one's request.
            replaces: A template such as "{order_id}". A proposal replaces an open one of its value.
            expires_in: How long the question stays open.
            idempotent: Run it again if a crash interrupts it. By default it runs at most once.
            timeout: The seconds until its outcome is unknown; by default `Bounds.turn_seconds`.
        """
        seconds = expires_in.total_seconds()
        approval = Approval(confirm, preflight, approvers, replaces, seconds, idempotent, ask)
        return partial(
            self._offer,
            approval=approval,
            name=name,
            present=present,
            allow=allow,
            public=public,
            timeout=timeout,
        )

    def renderer(self, component: type[Component], *, channel: str) -> Callable[[F], F]:
        """Decide how a component looks on one channel, or on all those of one platform."""
        known = {name for each in self.runtime.accounts for name in (each.name, each.platform)}
        if channel not in known and not vault.has_key():  # A tenant may have it.
            logger.warning("The renderer for %r is unused: this bot has no such channel.", channel)

        def register(function: F) -> F:
            self.runtime.config.renderers.add(component, channel, function)
            return function

        return register

    def command(self, name: str) -> Callable[[F], F]:
        """Answer `/name` with this function of a Turn, in place of the agent."""
        if not (isinstance(name, str) and re.fullmatch(r"/?\w{1,32}", name)):
            raise ConfigError('A command needs a name of one word, as in @bot.command("hours").')

        def register(function: F) -> F:
            added = {name.removeprefix("/").lower(): function}
            self.runtime.configure(commands={**self.runtime.config.commands, **added})
            return function

        return register

    def identify(self, hook: Callable[[Actor, Message], Maybe[Actor | None]]) -> Any:
        """Register the hook that maps a sender to your own `Actor`. None turns them away."""
        return self._hook("identify", hook)

    def transcriber(self, hook: Callable[[Attachment], Maybe[str]]) -> Any:
        """Register the hook that turns voice notes and audio into text."""
        return self._hook("transcribe", hook)

    def synthesizer(self, hook: Callable[[str], Maybe[File]]) -> Any:
        """Register the hook that turns text into Ogg Opus, to answer a voice note by voice."""
        return self._hook("synthesize", hook)

    def before_turn(self, hook: Callable[[Turn], Maybe[str | None]]) -> Any:
        """Add a hook that runs before the agent. If it returns text, that is the answer instead."""
        return self._hook("before_turn", hook)

    def before_reply(self, hook: Callable[[Turn, str], Maybe[str | None]]) -> Any:
        """Add a hook that sees each answer before anyone does. Text that it returns replaces it."""
        return self._hook("before_reply", hook)

    def after_turn(self, hook: Callable[[Turn], object]) -> Any:
        """Add a hook that is called once a turn and its answer are stored."""
        return self._hook("after_turn", hook)

    def on_error(self, hook: Callable[[Turn, Exception], object]) -> Any:
        """Add a hook that is called with the turn and the exception when the agent fails."""
        return self._hook("on_error", hook)

    def on_handoff(self, hook: Callable[[Handover], object]) -> Any:
        """Add a hook that is called when a chat is paused for staff, and for each later message."""
        return self._hook("on_handoff", hook)

    def on_alert(self, hook: Callable[[Alert], object]) -> Any:
        """Add a hook that is called with what the operator should know, such as a dead letter."""
        return self._hook("on_alert", hook)

    def _offer(self, function: F, **options: Any) -> F:
        if not callable(function):
            raise ConfigError(f"To name a tool, write @bot.tool(name={function!r}).")
        tool = Tool.from_function(function, **options)
        if tool.name in (tools := self.runtime.config.tools):
            raise ConfigError(f"There are two tools named {tool.name}. Give one a name=.")
        self.runtime.configure(tools={**tools, tool.name: tool})
        return function

    def _hook(self, name: str, hook: T) -> T:
        """Add a hook of a kind that there may be several of, or else replace it."""
        hooks = self.runtime.config.hooks
        new: Any = (*old, hook) if isinstance(old := getattr(hooks, name), tuple) else hook
        self.runtime.configure(hooks=replace(hooks, **{name: new}))
        return hook


def _photos(hosts: Iterable[str]) -> Callable[[str], Awaitable[File | None]] | None:
    if not hosts:
        return None
    from channels_core.photos import Photos

    return Photos(hosts).fetch


def _origin() -> str:
    frame = inspect.currentframe()
    while frame and frame.f_back and frame.f_globals is globals():
        frame = frame.f_back
    return Path(frame.f_code.co_filename).stem if frame else ""
