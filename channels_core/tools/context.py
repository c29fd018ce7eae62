"""What a tool knows of the turn that called it, and what it can do there."""

import asyncio
from collections.abc import Awaitable, Callable, Generator
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, TypeVar

from channels_core.calling import call
from channels_core.catalog import Catalog, Component, Presentation, Template
from channels_core.errors import ToolError
from channels_core.messages import Actor, File
from channels_core.tools.form import Form
from channels_core.tools.question import Kind, Question
from channels_core.tools.schedule import Content, Rules, Schedule

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Handoff:
    """A request that people take the conversation over."""

    reason: str = ""


Effect = Presentation | File | Question | Handoff


@dataclass(slots=True)
class Context:
    """What a tool knows of the call that it is serving, and what it can do in the conversation.

    A tool gets one by having a parameter of this type, which the model doesn't see. An async tool
    awaits the methods. A sync tool calls all but `file` without `await`.
    """

    actor: Actor
    idempotency_key: str
    """The same whenever this call is run again after a crash."""
    catalog: Catalog = field(repr=False)
    conversation: str | None = None
    """None for a call with no conversation behind it, as over MCP."""
    effects: list[Effect] = field(default_factory=list, repr=False)
    schedule: Schedule | None = field(default=None, repr=False)
    files: Callable[[str], Awaitable[File]] | None = field(default=None, repr=False, kw_only=True)

    async def file(self, id: str) -> File:
        """Return a kept file of this conversation, by the id that the model read.

        Raises ToolError if there is no such file.
        """
        if not self.files:
            raise ToolError("There is no conversation here, and so no file.")
        return await self.files(id)

    # A sync tool, which runs in a thread, calls these without `await`.

    def emit_ui(self, component: Component) -> Awaitable[None]:
        """Show a component. Raises if the catalog lacks it or its props are invalid."""

        def emit() -> Awaitable[None]:
            return self._add(self.catalog.present(component))

        try:
            asyncio.get_running_loop()
        except RuntimeError:
            return emit()
        return call(emit)  # A table of thousands of rows takes a while.

    def send_file(self, file: File) -> Awaitable[None]:
        """Send a picture, a document or audio."""
        return self._add(_expect(file, File))

    def ask(self, question: Question | Form) -> Awaitable[None]:
        """End the turn with a question or a form. The answer starts the next one."""
        asked = question.question if isinstance(question, Form) else question
        return self._add(_expect(asked, Question))

    def handoff(self, reason: str | None = None) -> Awaitable[None]:
        """End the turn, and pause the bot in this conversation until staff resume it."""
        return self._add(Handoff(str(reason or "")))

    def send(
        self,
        *content: Content,
        at: datetime,
        expires: datetime | None = None,
        unless_reply: bool = False,
        template: Template | None = None,
        key: str | None = None,
    ) -> Awaitable[object]:
        """Send a message in this conversation at the time `at`.

        The options are those of `Bot.send`. The message is stored together with the turn's answer.
        """
        return self._scheduled().send(content, Rules(at, expires, unless_reply, template, key))

    def wake(
        self,
        prompt: str,
        *,
        at: datetime,
        expires: datetime | None = None,
        unless_reply: bool = False,
        template: Template | None = None,
        key: str | None = None,
    ) -> Awaitable[object]:
        """Give the agent a turn in this conversation at the time `at`, and tell it `prompt` then.

        The options are those of `Bot.wake`. The timer is stored together with the turn's answer.
        """
        return self._scheduled().wake(prompt, Rules(at, expires, unless_reply, template, key))

    def unsend(self, *, key: str) -> Awaitable[None]:
        """Cancel what is scheduled in this conversation under `key`, as `Bot.unsend` does.

        It takes effect with the turn's answer, in order with the calls to `send` and `wake`.
        """
        self._scheduled().unsend(key)
        return _Done()

    def _scheduled(self) -> Schedule:
        if not self.schedule:
            raise ToolError("There is no conversation here in which to write later.")
        return self.schedule

    def _add(self, effect: Effect) -> Awaitable[None]:
        self.effects.append(effect)
        return _Done()


class _Done:
    def __await__(self) -> Generator[Any, None, None]:
        yield from ()


def _expect(value: object, kind: type[T]) -> T:
    if not isinstance(value, kind):
        raise TypeError(f"Expected a {kind.__name__}, not {type(value).__name__}.")
    return value


async def ask(ctx: Context, text: str, kind: Kind = "text", choices: tuple[str, ...] = ()) -> None:
    """Ask the person one question, and wait for the answer, which is their next message.

    Args:
        text: The question.
        kind: The kind of answer. "choice" is one of `choices`, and "choices" is several.
        choices: Short labels to choose from.
    """
    await ctx.ask(Question(text, kind, choices))
