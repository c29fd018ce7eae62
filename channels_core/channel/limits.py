"""How platforms differ, as data."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Literal


@dataclass(frozen=True, slots=True)
class Rate:
    """One message every `interval` seconds, after a `burst` that may go at once."""

    interval: float
    burst: int
    slots: Callable[[str], int] | None = None
    """How many messages one counts as, by its text, where a platform counts segments."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Choice:
    """What fits in buttons, or in a list. A `value` is counted in bytes, the rest in UTF-16."""

    count: int
    label: int
    value: int
    body: int
    description: int = 0


@dataclass(frozen=True, slots=True, kw_only=True)
class Limits:
    """What a platform takes in one message, and how fast. Core lays out and paces by these."""

    text: int
    text_bytes: int | None = None
    """Where a platform counts UTF-8: the most bytes in a message. `PlainMarkup` keeps to it."""
    segments: int | None = None
    """The most that one reply's text may cost, by `Markup.cost`. The rest is cut, and says so."""
    caption: int
    """0 where a file can carry no text."""
    audio_caption: bool = True
    buttons: Choice | None = None
    menu: Choice | None = None
    link: Choice | None = None
    """For a link button; `value` is its URL."""
    shortcuts: Choice | None = None
    """For suggested answers that may not show, or not stay. They go with a choice's lines."""
    media: Mapping[str, int] = field(default_factory=dict)
    """The most bytes of each media type that is shown in place."""
    other_files: Literal["document", "link", "none"] = "document"
    """How any other file goes. "link" is for a channel that `Links`; "none" says it can't go."""
    tables: bool = False
    """Whether it draws a table itself, so that none need go as a picture."""
    typing_seconds: float = 5
    """How long the platform shows typing after one call."""
    typing_after: float = 0
    """An answer that is ready within so many seconds shows no typing, and needn't wait for that
    call. Leave it at 0 where the call is also the read receipt."""
    window: float | None = None
    """Seconds after the person's last message in which free-form messages are allowed."""
    staff_window: float | None = None
    """The same for what staff write, where that is longer."""
    media_lag: float = 0
    """Seconds to wait for a file's receipt, where later text could overtake it."""
    chat_rate: Rate | None = None
    group_rate: Rate | None = None
    account_rate: Rate | None = None

    def window_for(self, *, staff: bool) -> float | None:
        """The window that applies to staff, or to the bot."""
        return (staff and self.staff_window) or self.window

    def unpaced(self) -> "Limits":
        """The same, with no rates to keep to."""
        return replace(self, chat_rate=None, group_rate=None, account_rate=None)
