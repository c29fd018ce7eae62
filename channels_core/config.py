"""What a bot was given. Nothing here changes: a new tool or hook makes a new `Config`."""

import re
from collections.abc import Awaitable, Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from datetime import UTC, tzinfo
from decimal import Decimal
from pathlib import Path
from typing import Any

from channels_core.agents import Agent
from channels_core.allowing import AllowList
from channels_core.catalog import Catalog, Component, Pictures, Renderers
from channels_core.channel import Channel
from channels_core.errors import ConfigError
from channels_core.messages import Actor, time_zone
from channels_core.texts import Languages
from channels_core.tools import Tool
from channels_core.tools.toolset import Toolset
from channels_core.tools.ui import Mode
from channels_core.usage import dollars

Hook = Callable[..., Any]


@dataclass(frozen=True, slots=True, kw_only=True)
class Bounds:
    """Limits that keep one chat, tool or model from taking the whole bot."""

    concurrent_turns: int = 200
    """In each process."""
    turns_per_hour: int = 100
    """For each person in each chat, and for each actor on the web."""
    turns_per_address: int = 300
    """In an hour, for all the anonymous visitors at one client address."""
    steps: int = 10
    """Model calls in a turn."""
    turn_seconds: float = 120
    tool_seconds: float = 20
    """How long a tool that only reads may take."""
    wait_seconds: float = 3600
    """How long work waits for a model that is down, or for a worker that has its action."""
    hold_seconds: float = 3 * 24 * 3600
    """How long a message waits for the person to write, where the platform's window has closed."""
    tool_output: int = 20_000
    """Characters of a tool's output that a model reads."""
    history: int = 60_000
    """Characters of earlier turns that an agent is given."""
    media_bytes: int = 20 * 2**20
    turn_bytes: int = 40 * 2**20
    """Of all the files in one turn."""
    process_bytes: int = 60 * 2**20
    """Of the files in all of a process's running turns. A model call makes several copies."""
    burst_seconds: float = 10
    """The longest that a stream of messages can put off its turn."""
    handoff_seconds: float = 24 * 3600
    """How long the bot stays paused after the last word from staff."""
    drain_seconds: float = 8
    """How long shutdown waits for work under way. Container runtimes usually allow 10."""

    def __post_init__(self) -> None:
        for each in fields(self):
            if not getattr(self, each.name) > 0:
                raise ConfigError(f"Bounds.{each.name} must be above zero.")


@dataclass(frozen=True, slots=True)
class Hooks:
    """The app's functions that the bot calls. `Bot` has a decorator for each."""

    identify: Hook | None = None
    transcribe: Hook | None = None
    synthesize: Hook | None = None
    before_turn: tuple[Hook, ...] = ()
    before_reply: tuple[Hook, ...] = ()
    after_turn: tuple[Hook, ...] = ()
    on_error: tuple[Hook, ...] = ()
    on_handoff: tuple[Hook, ...] = ()
    on_alert: tuple[Hook, ...] = ()


@dataclass(frozen=True, slots=True, kw_only=True, repr=False)
class Config:
    """The arguments of `Bot`, checked, and what its decorators have added."""

    agent: Any
    instructions: str | Hook
    channels: Mapping[str, Channel]
    database: str
    catalog: Catalog
    catalog_for: Callable[[Actor], Iterable[type[Component]]] | None
    pictures: Pictures | None
    renderers: Renderers
    ui_tools: Collection[Mode]
    channel_ui: bool
    languages: Languages
    allow: AllowList | None
    burst_window: float
    head_start: bool
    retention: float | None
    keep_files: float = 30 * 24 * 3600
    file_store: str | None = None
    memory: bool = False
    timezone: str | None = None
    bounds: Bounds
    worker: bool
    record: Path | None
    origin: str
    """The name of the file that built the bot."""
    model_settings: Mapping[str, Any] | None = None
    fallback: Any = None
    toolsets: Sequence[Toolset] = ()
    daily_cap: Decimal | None = None
    tenant_daily_cap: Decimal | Hook | None = None
    tools: Mapping[str, Tool] = field(default_factory=dict)
    commands: Mapping[str, Agent] = field(default_factory=dict)
    hooks: Hooks = Hooks()
    stand_in: Callable[[str, Channel], Awaitable[Channel]] | None = None
    """In a simulation: gives the channel to use in place of a tenant's."""

    def instead(self, agent: Any) -> dict[str, Any]:
        """The changes that put a stand-in, if there is one, in place of all the bot's models."""
        settings = None if callable(agent) else self.model_settings
        return {"agent": agent, "fallback": None, "model_settings": settings} if agent else {}

    @property
    def capped(self) -> bool:
        """Whether a day's spending has a limit."""
        return self.daily_cap is not None or self.tenant_daily_cap is not None

    @property
    def zone(self) -> tzinfo:
        """Where the bot's days begin."""
        return time_zone(self.timezone) if self.timezone else UTC


def cap(name: str, amount: object) -> Decimal | None:
    """Raises ConfigError for what isn't an amount of money."""
    try:
        return None if amount is None else dollars(amount)
    except ValueError as error:
        raise ConfigError(f"{name} can't be used. {error}") from None


def by_name(channels: Iterable[Channel]) -> dict[str, Channel]:
    """Raises ConfigError for a name that can't be a route, or is used twice."""
    named: dict[str, Channel] = {}
    for channel in channels:
        if not re.fullmatch(r"[\w-]+", channel.name) or channel.name in ("web", "app", "health"):
            raise ConfigError(f"A channel can't be named {channel.name!r}.")
        if channel.name in named:
            raise ConfigError(f"There are two channels named {channel.name}. Give one a name=.")
        named[channel.name] = channel
    return named
