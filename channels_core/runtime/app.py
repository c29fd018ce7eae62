"""Everything that a Bot was given, for the runtime to work from."""

import asyncio
import logging
from collections.abc import Callable, Collection, Iterable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, fields
from functools import cache
from pathlib import Path
from typing import Any, Literal, TypeVar, cast

from channels_core import telemetry
from channels_core.agents import Agent
from channels_core.calling import call
from channels_core.catalog import Catalog, Component, Pictures, Renderers
from channels_core.channel import Channel
from channels_core.errors import ConfigError
from channels_core.messages import Actor
from channels_core.runtime.lane import Lane, Vacancy
from channels_core.store import Database
from channels_core.texts import Languages
from channels_core.tools import Tool

logger = logging.getLogger(__name__)

T = TypeVar("T")
Hook = Callable[..., Any]


@dataclass(frozen=True, slots=True, kw_only=True)
class Bounds:
    """Limits that keep one chat, tool or model from taking the whole bot."""

    concurrent_turns: int = 200
    """In each process."""
    turns_per_hour: int = 100
    """In each chat, against loops with other bots."""
    steps: int = 10
    """Model calls in a turn."""
    turn_seconds: float = 120
    tool_output: int = 20_000
    """Characters of a tool's output that a model reads."""
    history: int = 60_000
    """Characters of earlier turns that an agent is given."""
    media_bytes: int = 20 * 2**20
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
class Alert:
    """Something that the operator should know. It holds no message text."""

    kind: Literal["dead_letter", "account", "over_budget", "outcome_unknown", "delivery_failed"]
    conversation: str
    reason: str
    dead_letter: int | None = None


@dataclass(slots=True)
class Hooks:
    identify: Hook | None = None
    transcribe: Hook | None = None
    before_turn: list[Hook] = field(default_factory=list)
    after_turn: list[Hook] = field(default_factory=list)
    on_error: list[Hook] = field(default_factory=list)
    on_handoff: list[Hook] = field(default_factory=list)
    on_alert: list[Hook] = field(default_factory=list)


@dataclass(slots=True, kw_only=True, repr=False)
class App:
    agent: Any
    instructions: str | Hook
    channels: dict[str, Channel]
    database: str
    catalog: Catalog
    catalog_for: Callable[[Actor], Iterable[type[Component]]] | None
    pictures: Pictures | None
    renderers: Renderers
    ui_tools: Collection[Any]
    channel_ui: bool
    languages: Languages
    allow: frozenset[str] | None
    burst_window: float
    retention: float | None
    bounds: Bounds
    worker: bool
    record: Path | None
    tools: dict[str, Tool] = field(default_factory=dict)
    commands: dict[str, Agent] = field(default_factory=dict)
    hooks: Hooks = field(default_factory=Hooks)
    connected: Database | None = None
    turns: Lane | None = None
    """While this process works."""
    skew: float = 0
    """Of the database's clock, kept over a restart."""

    @property
    def db(self) -> Database:
        if self.connected is None:
            raise ConfigError(
                "The bot isn't running. Include bot.router in an app whose lifespan runs, or use "
                "`async with bot:`."
            )
        return self.connected

    def vacancy(self) -> AbstractContextManager[Vacancy]:
        return self.turns.vacancy() if self.turns else nullcontext(Vacancy())

    async def alert(self, alert: Alert) -> None:
        logger.error("%s in conversation %s: %s", alert.kind, alert.conversation, alert.reason)
        telemetry.alerts.add(1, {"kind": alert.kind})
        await self.notify(self.hooks.on_alert, alert)

    async def call_hook(self, hook: Hook, *arguments: Any) -> Any:
        """Outside a turn's time limit, a hook that hangs would hold its chat for ever."""
        async with asyncio.timeout(self.bounds.turn_seconds):
            return await call(hook, *arguments)

    async def notify(self, hooks: Iterable[Hook], *arguments: Any) -> None:
        """Call hooks that only watch. Their failure changes nothing."""
        for hook in hooks:
            try:
                await self.call_hook(hook, *arguments)
            except Exception:
                logger.exception("The hook %r failed", hook)


def feature(channel: Channel, protocol: Callable[..., T]) -> T | None:
    """The channel, if it implements an optional protocol."""
    return cast(T, channel) if _implements(type(channel), protocol) else None


@cache
def _implements(kind: type, protocol: Any) -> bool:
    # isinstance() on a protocol takes tens of microseconds, several times for each message.
    return issubclass(kind, protocol)
