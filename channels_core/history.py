"""What a conversation remembers. These fields and their defaults are the stored format."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from channels_core.catalog import Presentation
from channels_core.messages import Attachment, Option
from channels_core.tools import Question

BY_STAFF = "[Written by a member of staff.]"
ATTACHED = r"\[Attached \w+: (.*?)\](?= \[|$)"
"""Finds a file's name in a note, which is all that is left of a file that wasn't kept."""

_BYTES = re.compile(r"data:([\w/+.=;-]{1,99});base64,[\w+/=%-]{64,}(?:\n[\w+/=%-]{16,})*", re.ASCII)


@dataclass(frozen=True, slots=True)
class ToolCall:
    """A model's, or a function's, request to run a tool."""

    id: str
    name: str
    arguments: Mapping[str, Any] | str
    """Text if the model wrote something other than a JSON object."""


@dataclass(frozen=True, slots=True)
class Prompt:
    """What a message asked of an actor. Only the very next message can answer it in a word."""

    actor: str
    proposals: tuple[str, ...] = ()
    question: Question | None = None
    options: tuple[Option, ...] = ()
    repeated: bool = False
    after: float = 0
    """By the platform's clock, when the message that led to it was sent."""
    marks: tuple[str, ...] | None = None
    """What the choices' lines began with. None is 1, 2, 3; buttons and lists have no marks."""
    referred: tuple[str, ...] = ()
    """Those of `proposals` that someone else decides, and that no bare word answers."""

    @property
    def asks(self) -> bool:
        """Whether there is anything to answer."""
        return bool(self.proposals or self.question or self.options)


@dataclass(frozen=True, slots=True)
class Entry:
    """One item of a conversation: something said or shown, or a tool's result."""

    role: Literal["user", "assistant", "tool", "staff"]
    text: str = ""
    note: str = ""
    """What a model needs besides the words: who spoke, what they quoted, what they attached."""
    id: str | None = None
    """The platform's id of a user's message, or the id of the call that a tool entry answers."""
    calls: tuple[ToolCall, ...] = ()
    failed: bool = False
    component: Presentation | None = None
    drawn: bool = False
    """Whether a web client got the component itself, and not its text."""
    prompt: Prompt | None = None
    typed: str = ""
    """The person's own words, where `text` has the choice that they stand for, or a transcript."""
    files: tuple[Attachment, ...] = ()
    """Those that came or went with it, without their data. `bot.files.get` takes an `id`."""
    at: float = field(default=0, compare=False)
    """When it came or was stored, in seconds since 1970. Only what opens a turn is sure to say."""
    mrkdwn: bool = field(default=False, compare=False)
    """Whether the text is mrkdwn and not Markdown. A component's always is."""
    run: str | None = field(default=None, compare=False)
    """On the first entry of a run, its id."""
    key: str | None = field(default=None, compare=False)
    """There too, what the run's client calls it."""
    proposal: str | None = field(default=None, compare=False)
    """On the note that begins an action's outcome, the proposal's id."""
    by: str = ""
    """The name of the member of staff who wrote it, where that is known."""

    @property
    def content(self) -> str:
        """The entry as a model reads it, with a note in place of a file's bytes."""
        text = self.text
        if self.role == "assistant" and ";base64," in text:
            text = _BYTES.sub(r"[\1, sent]", text)
        return f"{self.note}\n{text}".strip() if self.note else text


def clip(text: str, limit: int) -> str:
    """`text` cut to `limit` characters for a model, with a notice of the cut."""
    if len(text) <= limit:
        return text
    return f"{text[:limit]}\n[Cut: this is the first {limit} of {len(text)} characters.]"


def crowded(text: str, room: int) -> str:
    """`text` cut to the `room` that is left for it in a turn's prompt, with a notice of that."""
    if len(text) <= room:
        return text
    return f"{text[:room]}\n[Cut: too much came at once. Tell the person that you read only part.]"
