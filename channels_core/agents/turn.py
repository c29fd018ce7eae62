"""What an agent is given."""

from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from typing import Any, Protocol, TypeVar

from channels_core.catalog import Component
from channels_core.history import Entry, ToolCall
from channels_core.messages import Actor, Attachment, File, Message
from channels_core.texts import Texts
from channels_core.tools import Form, Question, Tool
from channels_core.usage import Usage

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Command:
    """A slash command that a person sent.

    `/start promo` has the name "start" and the argument "promo".
    """

    name: str
    argument: str = ""


class Turn(Protocol):
    """What a person said, and the means to answer it. An agent is a function of one."""

    text: str
    """The person's words: every message of a burst, with captions and transcripts."""
    prompt: str
    """The words with notes on what else came: a quote, a location, a file, a late arrival."""
    actor: Actor
    history: Sequence[Entry]
    """Earlier turns, oldest first."""
    attachments: Sequence[Attachment]
    messages: Sequence[Message]
    """What came from the channel, in full. Empty on the web."""
    command: Command | None
    answer: Any
    """The value that the person gave to the last question or chose with a button, else None."""
    conversation: str
    channel: str
    """The channel's name, or "web"."""

    @property
    def now(self) -> datetime:
        """The current date and time, in the person's time zone or else in the bot's."""

    memory: Mapping[str, str]
    """The facts on this actor, by topic, as the turn began. Empty in a group."""

    async def file(self, id: str) -> File:
        """Return a kept file of this conversation, by an id from `Entry.files`.

        Raises ToolError if there is no such file.
        """

    @property
    def usage(self) -> Usage:
        """The tokens and the cost of this turn's model calls so far."""

    async def call_tool(self, name: str, /, **arguments: Any) -> Any:
        """Run a tool and return its output, or raise ToolError. An action is only proposed."""

    async def emit_ui(self, component: Component) -> None:
        """Show a component, in the best form that the surface has for it."""

    async def send_file(self, file: File) -> None:
        """Send a file to the person."""

    async def ask(self, question: Question | Form) -> None:
        """Ask a question, or ask for a form. What the person gives is the next turn's `answer`."""

    async def handoff(self, reason: str = "") -> None:
        """Pause the bot in this conversation, and pass it to staff."""

    # The rest is for agents that drive a model.

    instructions: str
    tools: Mapping[str, Tool]
    """Those on offer to this actor, on this surface."""
    texts: Texts
    steps: int
    """How many model calls the turn may make."""

    @property
    def entries(self) -> Sequence[Entry]:
        """The history entries of this turn so far, beginning with what the person sent."""

    @property
    def streaming(self) -> bool:
        """Whether anything shows text before it is complete."""

    @property
    def ended(self) -> bool:
        """Whether the turn now waits for a person: an approval, an answer or staff."""

    def write(self, text: str) -> None:
        """Add to the answer, as markdown."""

    async def preview(self, call_id: str, arguments: str) -> None:
        """Show what there is of a call to `ui__render`, whose JSON the model is still writing."""

    async def run_tools(self, calls: Sequence[ToolCall]) -> list[Entry]:
        """Run a model's calls side by side. Each result, or error, is worded for the model."""

    async def report_tool(self, call: ToolCall, output: Any, *, failed: bool = False) -> None:
        """Enter a tool that the agent ran itself in the history, and show any widget it gave."""

    async def propose(self, call: ToolCall, action: Tool) -> Entry:
        """Propose a call to an action that is the agent's own, and not among `tools`.

        The result is worded for the model, as those of `run_tools` are.
        """

    def report_usage(
        self,
        *,
        input_tokens: int = 0,
        output_tokens: int = 0,
        cached_tokens: int = 0,
        cost: Decimal | float | None = None,
    ) -> None:
        """Count one call to a model. `cost` is in US dollars, and None if it isn't known."""

    def recall(self, step: str, kind: type[T]) -> T | None:
        """Return what `remember` stored for this step before the turn was interrupted, or None."""

    async def remember(self, step: str, value: Any) -> None:
        """Journal a finished step, so that it isn't repeated after a crash."""


Agent = Callable[[Turn], Awaitable[str | None] | AsyncIterator[str]]
