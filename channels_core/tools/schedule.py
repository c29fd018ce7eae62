"""What the app may send, and the rules by which it does or doesn't go."""

from collections.abc import Awaitable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Protocol

from channels_core.catalog import Buttons, Component, LinkButton, Template
from channels_core.messages import File
from channels_core.text import Block

Content = str | Component | Template | File | Buttons | LinkButton | Block | Sequence["Content"]
"""Markdown, a component, a template, or anything that a renderer may return."""


@dataclass(frozen=True, slots=True)
class Rules:
    """The options of `Bot.send` and `Bot.wake`, as they were given."""

    at: datetime | None = None
    expires: datetime | None = None
    unless_reply: bool = False
    template: Template | None = None
    key: str | None = None


class Schedule(Protocol):
    """Where a tool's timers go. A sync tool calls these from its thread, without `await`."""

    def send(self, content: Content, rules: Rules) -> Awaitable[object]:
        """See `Context.send`."""

    def wake(self, prompt: str, rules: Rules) -> Awaitable[object]:
        """See `Context.wake`."""

    def unsend(self, key: str) -> None:
        """See `Context.unsend`."""
