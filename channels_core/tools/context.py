"""What a tool knows of the turn that called it, and what it can do there."""

from dataclasses import dataclass, field

from channels_core.catalog import Catalog, Component, Presentation
from channels_core.messages import Actor, File
from channels_core.tools.question import Kind, Question


@dataclass(frozen=True, slots=True)
class Handoff:
    """A request that people take the conversation over."""

    reason: str = ""


Effect = Presentation | File | Question | Handoff


@dataclass(slots=True)
class Context:
    """Given to a tool that has a parameter of this type."""

    actor: Actor
    idempotency_key: str
    """The same whenever this call is run again after a crash."""
    catalog: Catalog = field(repr=False)
    conversation: str | None = None
    """None for a call with no conversation behind it, as over MCP."""
    effects: list[Effect] = field(default_factory=list, repr=False)

    async def emit_ui(self, component: Component) -> None:
        """Show a component. Raises if the catalog lacks it or its props are invalid."""
        self.effects.append(self.catalog.present(component))

    async def send_file(self, file: File) -> None:
        """Send a picture, a document or audio."""
        self.effects.append(file)

    async def ask(self, question: Question) -> None:
        """End the turn with a question. The answer starts the next one."""
        self.effects.append(question)

    async def handoff(self, reason: str = "") -> None:
        """End the turn, and pause the bot in this conversation until staff resume it."""
        self.effects.append(Handoff(reason))


async def ask(ctx: Context, text: str, kind: Kind = "text", choices: tuple[str, ...] = ()) -> None:
    """Ask the person one question, and wait for the answer, which is their next message.

    Args:
        text: The question.
        kind: The kind of answer. "choice" is one of `choices`, and "choices" is several.
        choices: Short labels to choose from.
    """
    await ctx.ask(Question(text, kind, choices))
