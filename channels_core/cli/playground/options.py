"""What the playground was started with."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Options:
    """The arguments of `agent-channels dev`."""

    target: str
    port: int
    model: str | None = None
    user: str | None = None
    tenant: str | None = None
    suggestions: tuple[str, ...] = ()
    """First messages that an empty phone offers."""
