"""Where an answer goes. The base keeps the history; each surface adds its own delivery."""

from dataclasses import replace

from channels_core.catalog import Buttons, Capabilities, Presentation
from channels_core.events import Event
from channels_core.history import Entry, Prompt, ToolCall
from channels_core.messages import File, Option
from channels_core.proposal import Proposal
from channels_core.text import escape, strip_reasoning
from channels_core.texts import Texts
from channels_core.tools import Question

OURS = "ac:"
"""Begins the value of every button that the framework makes."""
PICK = f"{OURS}pick:"


class Outlet:
    capabilities: Capabilities | None = Capabilities()
    streaming = False

    def __init__(self, texts: Texts) -> None:
        self.texts = texts
        self.entries: list[Entry] = []
        self.prompt = Prompt(actor="")
        self.spoke = False
        self._unfinished: list[str] = []

    def write(self, markdown: str) -> None:
        self._unfinished.append(markdown)

    async def flush(self, calls: tuple[ToolCall, ...] = ()) -> None:
        """End the passage that is being written, with the tool calls that follow it."""
        text = strip_reasoning("".join(self._unfinished)).strip("\n").rstrip()
        self.discard()
        if text and await self._prose(text):
            self.spoke = True
        if text or calls:
            self.entries.append(Entry("assistant", text, calls=calls))

    def discard(self) -> None:
        """Drop the passage that is being written."""
        self._unfinished = []

    def withdraw(self) -> None:
        """Drop whatever hasn't reached the person yet."""

    async def say(self, key: str, **values: object) -> None:
        """One of the framework's own sentences."""
        await self.tell(self.texts(key, **values))

    async def tell(self, markdown: str) -> None:
        await self.flush()
        self.write(markdown)
        await self.flush()

    async def show(self, component: Presentation, call_id: str | None = None) -> str:
        """Returns the form in which the person gets it."""
        await self.flush()
        drawn = self.capabilities is None or self.capabilities.draws(component)
        self._add(Entry("assistant", component.fallback_text, component=component, drawn=drawn))
        return await self._component(component, drawn, call_id)

    async def send_file(self, file: File) -> None:
        await self.flush()
        self._add(Entry("assistant", file.caption, f"[Sent the file {file.name}.]"))
        self._file(file)

    async def propose(self, proposal: Proposal) -> None:
        await self.flush()
        options = [
            Option(self.texts("approve"), f"{OURS}yes:{proposal.id}"),
            Option(self.texts("reject"), f"{OURS}no:{proposal.id}"),
        ]
        self._add(Entry("assistant", proposal.text))
        self.prompt = replace(self.prompt, proposals=(*self.prompt.proposals, proposal.id))
        hint = self.texts("type_verdict", id=proposal.id)
        self._card(Buttons(proposal.text, options, hint), proposal)

    async def ask(self, question: Question) -> None:
        await self.flush()
        numbered = [f"{number}. {escape(each)}" for number, each in enumerate(question.choices, 1)]
        self._add(Entry("assistant", "\n".join([question.text, *numbered])))
        self.prompt = replace(self.prompt, question=question)
        self._question(question, self.entries[-1].text)

    def emit(self, event: Event) -> None:
        """For a client that follows the run."""

    def _add(self, entry: Entry) -> None:
        self.entries.append(entry)
        self.spoke = True

    async def _prose(self, markdown: str) -> bool:
        """Returns whether there was anything to see."""
        return True

    async def _component(self, component: Presentation, drawn: bool, call_id: str | None) -> str:
        return "text"

    def _file(self, file: File) -> None: ...

    def _card(self, card: Buttons, proposal: Proposal) -> None: ...

    def _question(self, question: Question, text: str) -> None: ...


def unsaid(entries: list[Entry]) -> list[Entry]:
    """The turn without its reply: what the person wrote, and which tools ran."""
    return [
        Entry("assistant", calls=entry.calls) if entry.calls else replace(entry, prompt=None)
        for entry in entries
        if entry.calls or entry.role != "assistant"
    ]
