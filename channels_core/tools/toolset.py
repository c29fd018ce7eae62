"""Tools that the app borrows from an MCP server or a pydantic-ai toolset, and on what terms."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Collection, Mapping
from dataclasses import KW_ONLY, dataclass, field
from typing import TYPE_CHECKING, Any

from channels_core.errors import ConfigError
from channels_core.messages import Actor

if TYPE_CHECKING:
    from pydantic_ai.toolsets import AbstractToolset


@dataclass(frozen=True, slots=True)
class Toolset:
    """Tools that the bot borrows from an MCP server's URL or from a pydantic-ai toolset.

    Each tool is an action that a person must approve, unless its name is in `reads`. `allow`,
    `approvers` and `timeout` apply to all of them, as they do to the bot's own tools.
    """

    source: str | AbstractToolset[Any] = field(repr=False)
    _: KW_ONLY
    reads: Collection[str] = ()
    """The names of the tools that change nothing, and so run with nobody asked."""
    allow: Callable[[Actor], bool | Awaitable[bool]] | None = None
    confirm: Mapping[str, str | Callable[..., Any]] = field(default_factory=dict)
    """The question on an action's card, by the tool's name."""
    approvers: Callable[[Actor, Actor], bool | Awaitable[bool]] | None = None
    timeout: float | None = None

    def __post_init__(self) -> None:
        if isinstance(self.source, str):
            if not self.source.startswith(("http://", "https://")):
                raise ConfigError("An MCP server's URL begins with http:// or https://.")
        elif not hasattr(self.source, "get_tools"):
            kind = type(self.source).__name__
            raise ConfigError(f"A toolset is a URL or a pydantic-ai toolset, not {kind}.")
        if isinstance(self.reads, str):  # Any part of it would pass for a name.
            raise ConfigError(f"reads= is a list of names, such as [{self.reads!r}].")
        if not isinstance(self.confirm, Mapping):
            raise ConfigError("A toolset's confirm= maps the names of tools to their questions.")
