"""Figures, sources, tasks and events."""

from typing import Literal

from pydantic import Field

from channels_core.catalog.builtins.base import Builtin, Props, Url, Words
from channels_core.catalog.builtins.values import Cell, write
from channels_core.catalog.component import titled
from channels_core.text import Document, Item, Items, Paragraph, Span

_ARROWS = {"up": "▲", "down": "▼", "flat": "→", None: ""}


def _line(*parts: tuple[str, Span]) -> Paragraph:
    """The spans that have text, each after its separator."""
    spans = [each for glue, span in parts if span.text for each in (Span(glue), span)]
    return Paragraph(tuple(spans[1:]))


class Kpi(Props):
    """One key figure."""

    label: str
    value: Cell
    delta: Cell = Field(default=None, description="The change, such as +12%.")
    trend: Literal["up", "down", "flat"] | None = None
    hint: str | None = None

    @property
    def figure(self) -> str:
        """The value, written as text."""
        return write(self.value)

    @property
    def change(self) -> str:
        """The trend's arrow and the delta as text, which is empty if there is neither."""
        return f"{_ARROWS[self.trend]} {'' if self.delta is None else write(self.delta)}".strip()


class KpiCards(Builtin):
    """A few key figures."""

    title: str | None = None
    items: list[Kpi] = Field(min_length=1)

    def document(self) -> Document:
        """Return the title, and a list with one line for each figure."""
        lines = (
            _line(
                ("", Span(each.label)),
                (": ", Span(each.figure, bold=True)),
                (" ", Span(each.change)),
                (" · ", Span(each.hint or "", italic=True)),
            )
            for each in self.items
        )
        return (*titled(self.title), Items(tuple(Item((each,)) for each in lines)))


class Source(Props):
    """One page or document that is cited."""

    title: Words
    url: Url | None = None
    snippet: str | None = None
    source: str | None = None


class SourceCards(Builtin):
    """The pages or documents that an answer rests on."""

    title: str | None = None
    items: list[Source] = Field(min_length=1)

    def document(self) -> Document:
        """Return the title, and a numbered paragraph for each source."""
        cards = (
            _line(
                ("", Span(f"{number}.")),
                (" ", Span(each.title, bold=True, url=each.url)),
                ("\n", Span(each.source or "", italic=True)),
                ("\n", Span(each.snippet or "")),
            )
            for number, each in enumerate(self.items, 1)
        )
        return (*titled(self.title), *cards)


class Task(Props):
    """One step of a checklist."""

    label: Words
    done: bool = False
    note: str | None = None


class Checklist(Builtin):
    """Steps, each done or not."""

    title: str | None = None
    items: list[Task] = Field(min_length=1)

    def document(self) -> Document:
        """Return the title, and a list with a box before each step."""
        items = tuple(
            Item(
                (_line(("", Span(each.label)), (" · ", Span(each.note or "", italic=True))),),
                checked=each.done,
            )
            for each in self.items
        )
        return (*titled(self.title), Items(items))


class TimelineEvent(Props):
    """One event of a timeline."""

    date: Cell = None
    title: Words
    description: str | None = None

    @property
    def when(self) -> str:
        """The date as text, which is empty if there is no date."""
        return "" if self.date is None else write(self.date)


class Timeline(Builtin):
    """Events in the order in which they happened."""

    title: str | None = None
    events: list[TimelineEvent] = Field(min_length=1)

    def document(self) -> Document:
        """Return the title and the events: a list, or paragraphs if any has a description."""
        lines = (
            _line(
                ("", Span(each.when, bold=True)),
                (" · ", Span(each.title)),
                ("\n", Span(each.description or "")),
            )
            for each in self.events
        )
        if any(each.description for each in self.events):
            return (*titled(self.title), *lines)
        return (*titled(self.title), Items(tuple(Item((each,)) for each in lines)))
