"""The part of an output that an agent and its tools write to."""

import time
from abc import ABC, abstractmethod
from dataclasses import replace

from channels_core.catalog import Capabilities, Catalog, Presentation
from channels_core.events import Event
from channels_core.history import Entry, ToolCall, clip
from channels_core.messages import File
from channels_core.proposal import Proposal
from channels_core.store import attachments
from channels_core.store.timers import Timer, Unsend
from channels_core.text import strip_reasoning, unwrapped
from channels_core.texts import Texts
from channels_core.tools import Effect, Handoff, Question


class Writer(ABC):
    """Collects passages, effects and tool calls, as the history will keep them."""

    capabilities: Capabilities | None
    """The components that the person's client draws itself. None is all of them."""
    streaming: bool
    """Whether anything shows text before it is complete."""

    def __init__(self, texts: Texts) -> None:
        self.texts = texts
        self.entries: list[Entry] = []
        self.spoke = False
        """Whether there is anything for the person to see."""
        self.proposals: dict[str, Proposal] = {}
        self.question: Question | None = None
        self.handoff: Handoff | None = None
        self.orders: list[Timer | Unsend] = []
        """What its tools have set for later, or withdrawn."""
        self.written_at = 0.0
        """When text was last written, by the steady clock."""
        self._unfinished: list[str] = []

    @property
    def ended(self) -> bool:
        """Whether the answer now waits for a person: an approval, an answer or staff."""
        return bool(self.proposals or self.question or self.handoff)

    def write(self, markdown: str) -> None:
        """Add to the passage that is being written."""
        self._unfinished.append(markdown)
        self.written_at = time.monotonic()

    async def flush(self, calls: tuple[ToolCall, ...] = ()) -> None:
        """End the passage that is being written, with the tool calls that follow it."""
        text = ""
        if self._unfinished:
            text = "".join(self._unfinished)
            text = strip_reasoning(text if calls else unwrapped(text)).strip("\n").rstrip()
            self._end_passage(text)
        if text and await self._prose(text):
            self.spoke = True
        if text or calls:
            self.entries.append(Entry("assistant", text, calls=calls))

    async def tell(self, markdown: str) -> None:
        """A whole passage."""
        await self.flush()
        self.write(markdown)
        await self.flush()

    async def apply(self, effect: Effect, call_id: str | None = None) -> str:
        """Carry out what a tool or the agent asked for. Returns a note of it for the model."""
        match effect:
            case Presentation():
                await self.flush()
                drawn = self.capabilities is None or self.capabilities.draws(effect)
                self._add(Entry("assistant", effect.fallback_text, component=effect, drawn=drawn))
                form = await self._component(effect, drawn, call_id)
                gist = clip(effect.fallback_text, 500)
                return (
                    f"[The person gets {effect.name} as {form}. Don't repeat it. It says: {gist}]"
                )
            case File():
                await self.flush()
                file = replace(effect, id=attachments.new_id())
                note, label = f"[Sent the file {file.name}.]", file.as_attachment().label
                self._add(Entry("assistant", file.caption, note, files=(label,)))
                self._file(file)
                return f"[The person gets the file {effect.name}.]"
            case Question():
                self.question = effect
            case Handoff():
                self.handoff = effect
        return ""

    def abandon(self) -> None:
        """The agent has failed: drop its half-written passage, and what it meant to ask."""
        self._end_passage("")
        self.proposals, self.question = {}, None

    def _add(self, entry: Entry) -> None:
        self.entries.append(entry)
        self.spoke = True

    def _keep_only_tools(self) -> None:
        self.entries = [
            Entry("assistant", calls=entry.calls) if entry.calls else entry
            for entry in self.entries
            if entry.calls or entry.role != "assistant"
        ]

    def _end_passage(self, kept: str) -> None:
        """`kept` is what the history has of it."""
        self._unfinished = []

    # What each surface does in its own way.

    @abstractmethod
    def drawable(self, *, on_channels: bool) -> Capabilities | None:
        """The components that the model's UI tools may offer. `on_channels` is `channel_ui`."""

    @abstractmethod
    def emit(self, event: Event) -> None:
        """Report a step to a client that follows the work."""

    @abstractmethod
    async def preview(self, call_id: str, arguments: str, catalog: Catalog) -> None:
        """Show a client that follows the work the tree that these unfinished arguments begin."""

    @abstractmethod
    def withdraw(self) -> None:
        """Drop whatever hasn't reached the person yet."""

    @abstractmethod
    async def _prose(self, markdown: str) -> bool:
        """Returns whether there was anything to see."""

    @abstractmethod
    async def _component(self, component: Presentation, drawn: bool, call_id: str | None) -> str:
        """Returns the form in which the person gets it."""

    @abstractmethod
    def _file(self, file: File) -> None: ...
