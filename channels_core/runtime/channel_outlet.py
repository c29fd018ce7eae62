"""An answer for a channel: collected as forms, then rendered as a whole into the fewest parts."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeVar

from channels_core.calling import call
from channels_core.catalog import Buttons, Form, Presentation
from channels_core.channel import Channel, Reply, verbatim
from channels_core.history import Prompt
from channels_core.messages import File, Option, Part
from channels_core.proposal import Proposal
from channels_core.runtime.app import App
from channels_core.runtime.outlet import PICK, Outlet, unsaid
from channels_core.text import Document, Item, Items, parse_markdown
from channels_core.texts import Texts
from channels_core.tools import Question

T = TypeVar("T")

_QUICK = 5_000
"""Characters that even the worst markdown gets through without holding up the event loop."""


class ChannelOutlet(Outlet):
    def __init__(self, app: App, channel: Channel, texts: Texts) -> None:
        super().__init__(texts)
        self.channel = channel
        self.names = (channel.name, channel.platform)
        self._app = app
        self._forms: list[Form] = []

    async def parts(self) -> list[Part]:
        if not self._forms:
            return []
        size = sum(len(entry.text) for entry in self.entries if entry.role == "assistant")
        return await _compute(size, self.channel.render, Reply(self._forms, self.texts))

    def withdraw(self) -> None:
        self._forms, self.entries, self.prompt = [], unsaid(self.entries), Prompt(actor="")

    async def draft(self) -> Document:
        """The passage that is being written."""
        text = "".join(self._unfinished)
        return await _compute(len(text), parse_markdown, text)

    async def _prose(self, markdown: str) -> bool:
        document = await _compute(len(markdown), parse_markdown, markdown)
        if document:
            self._forms += await self._app.renderers.illustrate(document)
        return bool(document)

    async def _component(self, component: Presentation, drawn: bool, call_id: str | None) -> str:
        forms = await self._app.renderers.render(component, self.names)
        self._forms += forms
        for form in forms:
            if isinstance(form, Buttons):
                self.prompt = replace(self.prompt, options=tuple(form.options))
        return " and ".join(dict.fromkeys(map(_described, forms))) or "nothing"

    def _file(self, file: File) -> None:
        self._forms.append(file)

    def _card(self, card: Buttons, proposal: Proposal) -> None:
        self._forms.append(card)

    def _question(self, question: Question, text: str) -> None:
        document = parse_markdown(question.text)
        if question.kind == "choices":
            items = [
                Item(verbatim(each), number) for number, each in enumerate(question.choices, 1)
            ]
            self._forms.append(
                (*document, Items(tuple(items)), *verbatim(self.texts("need_choices")))
            )
        elif question.kind == "boolean":
            options = _options(self.texts("yes"), self.texts("no"))
            self._forms.append(Buttons(document, options, self.texts("need_boolean")))
        elif question.kind == "choice":
            self._forms.append(Buttons(document, _options(*question.choices)))
        else:
            self._forms.append(document)


async def _compute(size: int, function: Callable[[Any], T], argument: object) -> T:
    result: T = function(argument) if size <= _QUICK else await call(function, argument)
    return result


def _options(*labels: str) -> list[Option]:
    return [Option(label, f"{PICK}{number}") for number, label in enumerate(labels, 1)]


def _described(form: Form) -> str:
    if isinstance(form, File):
        return "a picture" if form.media_type.startswith("image/") else "a file"
    return "a choice" if isinstance(form, Buttons) else "text"
