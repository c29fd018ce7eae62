"""An answer that is kept from everyone until the app's `before_reply` hooks have seen it."""

from dataclasses import dataclass, replace

from channels_core.catalog import Capabilities, Catalog, Presentation
from channels_core.events import Event
from channels_core.messages import File
from channels_core.output.writer import Writer
from channels_core.tools import Effect


@dataclass(frozen=True, slots=True)
class _Applied:
    effect: Effect
    call_id: str | None


class HeldAnswer(Writer):
    """Notes what is written to it, and later passes that on to the output behind it."""

    def __init__(self, behind: Writer) -> None:
        super().__init__(behind.texts)
        self.capabilities, self.streaming = behind.capabilities, False
        self._behind, self.orders = behind, behind.orders
        self._steps: list[str | _Applied | Event] = []

    @property
    def text(self) -> str:
        """All that the person would read: passages, components, captions and the question."""
        said = [entry.text for entry in self.entries if entry.role == "assistant"]
        if question := self.question:
            said.append("\n".join([question.text, *(f"- {each}" for each in question.choices)]))
        return "\n\n".join(filter(None, said))

    async def apply(self, effect: Effect, call_id: str | None = None) -> str:
        note = await super().apply(effect, call_id)
        if isinstance(effect, Presentation | File):
            self._steps.append(_Applied(effect, call_id))
        return note

    async def release(self) -> None:
        """Pass everything on, in its order."""
        behind, earlier = self._behind, list(self._behind.entries)
        for step in self._steps:
            if isinstance(step, str):
                await behind.tell(step)
            elif isinstance(step, _Applied):
                await behind.apply(step.effect, step.call_id)
            else:
                behind.emit(step)
        # A file is kept under the id that it was given as it went on.
        sent = (entry.files for entry in behind.entries[len(earlier) :] if entry.files)
        ours = [replace(each, files=next(sent)) if each.files else each for each in self.entries]
        behind.entries = [*earlier, *ours]
        behind.proposals, behind.question = self.proposals, self.question
        behind.handoff = self.handoff

    async def rewrite(self, text: str) -> None:
        """Replace all that the person would have read. Files, cards and a handoff stay."""
        effects = [step.effect for step in self._steps if isinstance(step, _Applied)]
        self.withdraw()
        for file in (each for each in effects if isinstance(each, File)):
            await self.apply(replace(file, caption=""))
        await self.tell(text)

    def withdraw(self) -> None:
        """What is left is which tools ran."""
        self._unfinished = []
        self._steps = [step for step in self._steps if not isinstance(step, str | _Applied)]
        self.question = None
        self._keep_only_tools()

    def drawable(self, *, on_channels: bool) -> Capabilities | None:
        return self._behind.drawable(on_channels=on_channels)

    def emit(self, event: Event) -> None:
        self._steps.append(event)

    async def preview(self, call_id: str, arguments: str, catalog: Catalog) -> None:
        """Nothing is shown early."""

    async def _prose(self, markdown: str) -> bool:
        self._steps.append(markdown)
        return True

    async def _component(self, component: Presentation, drawn: bool, call_id: str | None) -> str:
        return "part of the answer"

    def _file(self, file: File) -> None:
        """`apply` notes it."""
